//! All that a front end usually needs: `use rivus::prelude::*`. Its [`Module`] is that of the control-flow graph.

pub use rivus_backend_x64::output::{HostSymbols, Jit, Namespace};
pub use rivus_ir_cfg::c::{CType, Prototype, VaList};
pub use rivus_ir_cfg::{
    Block, BuildError, Data, Edge, Emit, Flags, FloatCond, FunctionBuilder, IntCond, Module, Op, Signature, SourceLoc,
    Symbol, Type, Value, Variable,
};

pub use crate::{Compiler, Level, Options};
