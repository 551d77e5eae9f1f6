//! From WebAssembly to the CFG. Functions are validated and translated in one pass each, in parallel.
//!
//! The result has no undefined behaviour. An access to memory is a `segload` or a `segstore`, whose fault is the trap.
//! Every other trap is a branch to a `trap` instruction. So
//! `(i32.div_u (i32.load offset=8 (local.get 0)) (local.get 1))` becomes
//!
//! ```text
//! b0(v0: i32, v1: i32):
//!     v2: i32 = segload v0[8]
//!     v3: bool = icmp eq v1, 0
//!     branch v3, b1, b2 weight 2000
//! b1:
//!     trap 7
//!     unreachable
//! b2:
//!     v4: i32 = udiv v2, v1
//! ```
//!
//! `function` walks a body, and hands each instruction to `control`, `numeric`, `memory`, `calls` or `vector`.

mod bodies;
mod calls;
mod control;
mod emitter;
mod function;
mod memory;
mod numeric;
mod stubs;
mod vector;

use crate::contract::Role;
use crate::decode::{self, Outline};
use crate::object::{self, CODE_SECTION, OUTLINE};
use crate::{FuncType, Result, ValType};
use bodies::Code;
use rivus_ir_cfg::{
    AbiParam, Attributes, LazyModule, Module, Passing, Signature, Symbol, SymbolData, SymbolKind, Type, Visibility,
};
use std::sync::Arc;

/// Validates a module in the binary or the text form, and translates it on the current rayon pool.
///
/// The function with index 3 and the name `main` has the symbol `main.3`. A location is an offset in the binary form.
pub fn translate(bytes: &[u8]) -> Result<Module> {
    open(bytes, |module, code| code.into_module(module))
}

/// Like [`translate`], but each function is validated and translated only when `work` asks for it. If one is invalid,
/// the error takes the place of the result.
pub fn stream<T>(bytes: &[u8], work: impl FnOnce(LazyModule<'_>) -> T) -> Result<T> {
    open(bytes, |module, code| {
        let result = work(LazyModule { module, bodies: &code });
        code.close().map(|()| result)
    })
}

/// Makes all of a module but the functions that its code section defines, and leaves those to `go_on`.
fn open<T>(bytes: &[u8], go_on: impl FnOnce(Module, Code<'_>) -> Result<T>) -> Result<T> {
    let bytes = &*decode::to_binary(bytes)?;
    let result = decode::decode(bytes).and_then(|(outline, bodies)| {
        let mut module = Module::default();
        let declarations = Declarations::new(&outline, &mut module);
        bodies.iter().for_each(|(function, _)| module.symbols[Symbol::from_u32(function.index)].defined = true);
        stubs::define(&declarations, &mut module);
        let outline = object::constant(OUTLINE, decode::without_code(bytes)?);
        module.symbols.declare(outline).expect("no function is so named");
        go_on(module, Code::new(&declarations, bodies))
    });
    result.map_err(|error| decode::name_proposals(error, bytes))
}

/// What the functions of a module share. The symbol of a function has the function's own index.
struct Declarations<'a> {
    outline: &'a Outline,
    /// By type.
    signatures: Vec<Arc<Signature>>,
    /// The [`Role::Exit`] of each canonical type, if there is a table.
    exits: Vec<Option<Symbol>>,
    /// The helper for each [`Bulk`], if there is a memory.
    bulk: Option<[Symbol; 2]>,
    /// The signature of both.
    bulk_signature: Arc<Signature>,
}

/// `memory.copy` or `memory.fill`. Unless its length is a small constant, it calls a helper that the module defines.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bulk {
    Copy,
    Fill,
}

impl<'a> Declarations<'a> {
    fn new(outline: &'a Outline, module: &mut Module) -> Declarations<'a> {
        let signatures: Vec<_> = outline.types.iter().map(signature).collect();
        for (index, &ty) in (0..).zip(&outline.functions) {
            declare(module, &Role::Function(index).symbol_name(outline), &signatures[ty as usize], KEEPS_FRAME);
        }
        let exit = |(ty, &canonical): (u32, &u32)| {
            (ty == canonical && !outline.tables.is_empty())
                .then(|| declare(module, &Role::Exit(ty).symbol_name(outline), &signatures[ty as usize], KEEPS_FRAME))
        };
        let exits = (0..).zip(&outline.canonical_types).map(exit).collect();
        let bulk_signature = signature(&FuncType::new(&[ValType::I32; 3], &[]));
        let helper = |name| declare(module, name, &bulk_signature, Attributes::NO_INLINE);
        let bulk = outline.memory.is_some().then(|| ["rivus.memory.copy", "rivus.memory.fill"].map(helper));
        Declarations { outline, signatures, exits, bulk, bulk_signature }
    }

    fn signature_of(&self, function: u32) -> &Arc<Signature> {
        &self.signatures[self.outline.functions[function as usize] as usize]
    }
}

/// So that a backtrace shows the function.
const KEEPS_FRAME: Attributes = Attributes::NO_INLINE.union(Attributes::NO_TAIL_CALLS);

fn declare(module: &mut Module, name: &str, signature: &Arc<Signature>, attributes: Attributes) -> Symbol {
    let mut symbol = SymbolData::new(name, SymbolKind::Function { signature: signature.clone(), attributes });
    (symbol.visibility, symbol.section) = (Visibility::Hidden, Some(CODE_SECTION.into()));
    module.symbols.declare(symbol).expect("each name has its own index")
}

/// An `i32` is passed with zeros above it, so that it can be an address as it is.
fn signature(ty: &FuncType) -> Arc<Signature> {
    let passed = |&ty: &ValType| match ir_type(ty) {
        Type::I32 => AbiParam::new(Type::I32, Passing::ZeroExtend64),
        ty => ty.into(),
    };
    let (params, results) = (ty.params.iter().map(passed).collect(), ty.results.iter().map(passed).collect());
    Arc::new(Signature { params, results, ..Signature::default() })
}

fn ir_type(ty: ValType) -> Type {
    match ty {
        ValType::I32 | ValType::FuncRef | ValType::ExternRef => Type::I32,
        ValType::I64 => Type::I64,
        ValType::F32 => Type::F32,
        ValType::F64 => Type::F64,
        ValType::V128 => Type::V128,
    }
}
