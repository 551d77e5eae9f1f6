//! Calls to and from C, with structs by value and variable arguments, as the System V ABI for x86-64 has them.
//!
//! Describe a function with [`CType`]s, and a [`Prototype`] works out which registers each value takes. A scalar is a
//! value of its type; a struct, union or array is the *address* of its bytes. All of it works in either IR's builder.
//!
//! ```
//! use rivus_ir_cfg::c::{CType, Prototype};
//! use rivus_ir_cfg::{Emit, FunctionBuilder, Module, Op, Type};
//!
//! // struct scaled { int count; double unit; };  double total(struct scaled);
//! let scaled = CType::structure(&[CType::I32, CType::F64]);
//! let total = Prototype::new(&[scaled.clone()], Some(CType::F64));
//! let types: Vec<_> = total.signature().params.iter().map(|param| param.ty).collect();
//! assert_eq!(types, [Type::I64, Type::F64]);
//!
//! let mut module = Module::default();
//! let symbol = module.symbols.declare_function("total", total.signature().clone())?;
//! let mut b = FunctionBuilder::new(&mut module, symbol);
//! let params = b.params().to_vec();
//! let argument = total.receive(&mut b, &params)[0];
//! let count = scaled.field(&mut b, argument, 0);
//! let count = b.cast(Op::SToF, Type::F64, count);
//! let unit = scaled.field(&mut b, argument, 1);
//! let product = b.binary(Op::FMul, count, unit);
//! let results = total.give(&mut b, &params, Some(product));
//! b.ret(&results);
//! b.finish()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod classify;
mod fields;
mod prototype;
mod types;
pub(crate) mod va_layout;
mod va_list;

pub use prototype::Prototype;
pub use types::CType;
pub use va_list::VaList;
