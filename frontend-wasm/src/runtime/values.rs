//! Values as the host sees them.

use super::Func;
use crate::ValType;
use std::fmt;
use std::num::NonZeroU32;

/// A value of any type.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "they are the specification's")]
pub enum Val {
    I32(i32),
    I64(i64),
    F32(f32),
    F64(f64),
    V128(u128),
    FuncRef(Option<Func>),
    /// A number that the host gives a meaning to, and that the guest can only pass around.
    ExternRef(Option<NonZeroU32>),
}

impl Val {
    /// Its type.
    pub fn ty(self) -> ValType {
        match self {
            Val::I32(_) => ValType::I32,
            Val::I64(_) => ValType::I64,
            Val::F32(_) => ValType::F32,
            Val::F64(_) => ValType::F64,
            Val::V128(_) => ValType::V128,
            Val::FuncRef(_) => ValType::FuncRef,
            Val::ExternRef(_) => ValType::ExternRef,
        }
    }

    /// Reads a number of a type, written as in the text form: `-7`, `0xff`, `1.5e3`, `nan`, or `i32x4 1 2 3 4`.
    /// The only reference is `null`.
    pub fn parse(ty: ValType, text: &str) -> Option<Val> {
        use wast::parser::{ParseBuffer, parse};
        use wast::token::{F32, F64};
        let buffer = ParseBuffer::new(text).ok()?;
        Some(match ty {
            ValType::I32 => Val::I32(parse(&buffer).ok()?),
            ValType::I64 => Val::I64(parse(&buffer).ok()?),
            ValType::F32 => Val::F32(f32::from_bits(parse::<F32>(&buffer).ok()?.bits)),
            ValType::F64 => Val::F64(f64::from_bits(parse::<F64>(&buffer).ok()?.bits)),
            ValType::V128 => {
                Val::V128(u128::from_le_bytes(parse::<wast::core::V128Const>(&buffer).ok()?.to_le_bytes()))
            }
            ValType::FuncRef => (text == "null").then_some(Val::FuncRef(None))?,
            ValType::ExternRef => (text == "null").then_some(Val::ExternRef(None))?,
        })
    }

    /// Its bits, extended with zeros. A null reference has none set.
    pub fn bits(self) -> u128 {
        match self {
            Val::I32(value) => value.into_cell(),
            Val::I64(value) => value.into_cell(),
            Val::F32(value) => value.into_cell(),
            Val::F64(value) => value.into_cell(),
            Val::V128(value) => value,
            Val::FuncRef(function) => function.map_or(0, |function| function.reference().into()),
            Val::ExternRef(number) => number.into_cell(),
        }
    }
}

impl fmt::Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Val::I32(value) => value.fmt(f),
            Val::I64(value) => value.fmt(f),
            Val::F32(value) => value.fmt(f),
            Val::F64(value) => value.fmt(f),
            Val::V128(bits) => write!(f, "{bits:#034x}"),
            Val::FuncRef(None) | Val::ExternRef(None) => f.write_str("null"),
            Val::FuncRef(Some(_)) => f.write_str("funcref"),
            Val::ExternRef(Some(number)) => write!(f, "externref {number}"),
        }
    }
}

/// A Rust type that stands for a type of WebAssembly. A `u128` is a `v128`, and an `Option<NonZeroU32>` an `externref`.
pub trait WasmType: Copy + sealed::Sealed {
    /// That type.
    const TYPE: ValType;

    #[doc(hidden)]
    fn into_cell(self) -> u128;

    /// The bits beyond the type's are ignored.
    #[doc(hidden)]
    fn from_cell(cell: u128) -> Self;
}

/// The parameters or results of a function: `()`, one [`WasmType`], or a tuple of up to twelve.
pub trait WasmTypes: Copy + sealed::Sealed {
    /// Their types.
    const TYPES: &[ValType];

    #[doc(hidden)]
    fn store(self, cells: &mut [u128]);

    #[doc(hidden)]
    fn load(cells: &[u128]) -> Self;
}

/// Compiled code trusts that a value has the type that it is said to have.
mod sealed {
    pub trait Sealed {}
}

macro_rules! single_types {
    ($($rust:ty: $wasm:ident, |$value:ident| $into:expr, |$cell:ident| $from:expr;)*) => {$(
        impl sealed::Sealed for $rust {}

        impl WasmType for $rust {
            const TYPE: ValType = ValType::$wasm;

            fn into_cell(self) -> u128 {
                let $value = self;
                $into
            }

            fn from_cell($cell: u128) -> Self {
                $from
            }
        }
    )*};
}

single_types! {
    i32: I32, |value| value.cast_unsigned().into(), |cell| cell as i32;
    u32: I32, |value| value.into(), |cell| cell as u32;
    i64: I64, |value| value.cast_unsigned().into(), |cell| cell as i64;
    u64: I64, |value| value.into(), |cell| cell as u64;
    f32: F32, |value| value.to_bits().into(), |cell| f32::from_bits(cell as u32);
    f64: F64, |value| value.to_bits().into(), |cell| f64::from_bits(cell as u64);
    u128: V128, |value| value, |cell| cell;
    Option<NonZeroU32>: ExternRef, |value| value.map_or(0, NonZeroU32::get).into(), |cell| NonZeroU32::new(cell as u32);
}

impl<T: WasmType> WasmTypes for T {
    const TYPES: &[ValType] = &[T::TYPE];

    fn store(self, cells: &mut [u128]) {
        cells[0] = self.into_cell();
    }

    fn load(cells: &[u128]) -> T {
        T::from_cell(cells[0])
    }
}

impl sealed::Sealed for () {}

impl WasmTypes for () {
    const TYPES: &[ValType] = &[];

    fn store(self, _: &mut [u128]) {}

    fn load(_: &[u128]) {}
}

/// Each tuple that starts with those in brackets and goes on with some of the others.
macro_rules! tuples {
    ([$($ty:ident $index:tt)*] $($next:ident $next_index:tt $($rest:tt)*)?) => {
        impl<$($ty: WasmType),*> sealed::Sealed for ($($ty,)*) {}

        impl<$($ty: WasmType),*> WasmTypes for ($($ty,)*) {
            const TYPES: &[ValType] = &[$($ty::TYPE),*];

            fn store(self, cells: &mut [u128]) {
                $(cells[$index] = self.$index.into_cell();)*
            }

            fn load(cells: &[u128]) -> Self {
                ($($ty::from_cell(cells[$index]),)*)
            }
        }

        tuples!(@grow [$($ty $index)*] $($next $next_index $($rest)*)?);
    };
    (@grow [$($all:tt)*] $next:ident $index:tt $($rest:tt)*) => { tuples!([$($all)* $next $index] $($rest)*); };
    (@grow [$($all:tt)*]) => {};
}

tuples!([A 0] B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
