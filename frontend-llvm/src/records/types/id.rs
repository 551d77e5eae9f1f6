//! The ids of types. Those of scalars are the same in every module, so most questions about them need no table.

use crate::error::{Result, refuse};
use rivus_ir_cfg::Type;

/// An interned type. That of an integer of up to 128 bits is its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(pub(super) u32);

/// The fixed types other than integers: how LLVM spells each, and what holds it.
pub(super) const NAMED: [(TypeId, &str, Type); 12] = [
    (TypeId::VOID, "void", Type::Void),
    (TypeId::PTR, "ptr", Type::Ptr),
    (TypeId::HALF, "half", Type::F16),
    (TypeId::FLOAT, "float", Type::F32),
    (TypeId::DOUBLE, "double", Type::F64),
    (TypeId::X86_FP80, "x86_fp80", Type::F80),
    (TypeId::FP128, "fp128", Type::F128),
    (TypeId::BFLOAT, "bfloat", Type::F16),
    (TypeId::GS_PTR, "ptr addrspace(256)", Type::Ptr),
    (TypeId::FS_PTR, "ptr addrspace(257)", Type::Ptr),
    (TypeId::LABEL, "label", Type::Void),
    (TypeId::METADATA, "metadata", Type::Void),
];

impl TypeId {
    pub const VOID: TypeId = TypeId(0);
    pub const I1: TypeId = TypeId(1);
    pub const I8: TypeId = TypeId(8);
    pub const I32: TypeId = TypeId(32);
    pub const I64: TypeId = TypeId(64);
    pub const PTR: TypeId = TypeId(129);
    pub const HALF: TypeId = TypeId(130);
    pub const FLOAT: TypeId = TypeId(131);
    pub const DOUBLE: TypeId = TypeId(132);
    pub const X86_FP80: TypeId = TypeId(133);
    pub const FP128: TypeId = TypeId(134);
    /// The CFG has no such float. Its bits are held in an `f16`, which is passed in the same way.
    pub const BFLOAT: TypeId = TypeId(135);
    /// Offsets from the bases of two segments.
    pub const GS_PTR: TypeId = TypeId(136);
    pub const FS_PTR: TypeId = TypeId(137);
    pub const LABEL: TypeId = TypeId(138);
    pub const METADATA: TypeId = TypeId(139);

    /// How many ids every table starts with.
    pub(super) const FIXED: u32 = TypeId::METADATA.0 + 1;

    /// The type of pointers into an address space.
    pub fn pointer_in(space: u64) -> Result<TypeId> {
        match space {
            0 => Ok(TypeId::PTR),
            256 => Ok(TypeId::GS_PTR),
            257 => Ok(TypeId::FS_PTR),
            _ => refuse!("unsupported address space {space}"),
        }
    }

    /// The integer type of 1 to 128 bits.
    #[inline]
    pub fn int(bits: u32) -> TypeId {
        debug_assert!((1..=128).contains(&bits));
        TypeId(bits)
    }

    /// Whether it is an integer that one value can hold.
    #[inline]
    pub fn is_int(self) -> bool {
        (1..=128).contains(&self.0)
    }

    /// Whether it is a float that the CFG has too.
    #[inline]
    pub fn is_float(self) -> bool {
        (TypeId::HALF.0..=TypeId::FP128.0).contains(&self.0)
    }

    #[inline]
    pub fn is_any_float(self) -> bool {
        self.is_float() || self == TypeId::BFLOAT
    }

    /// Whether it is a pointer, into any address space.
    #[inline]
    pub fn is_pointer(self) -> bool {
        matches!(self, TypeId::PTR | TypeId::GS_PTR | TypeId::FS_PTR)
    }

    /// Whether one value holds it: an integer, a pointer or a float.
    #[inline]
    pub fn is_scalar(self) -> bool {
        (1..=TypeId::FS_PTR.0).contains(&self.0)
    }

    /// The type of the value that holds a scalar. An integer of an odd width takes the next larger one.
    #[inline]
    pub fn held_in(self) -> Type {
        const HELD_IN: [Type; TypeId::FIXED as usize] = {
            let mut table = [Type::Void; TypeId::FIXED as usize];
            let mut bits = 2u32;
            while bits <= 128 {
                table[bits as usize] = Type::int(if bits < 8 { 8 } else { bits.next_power_of_two() }).unwrap();
                bits += 1;
            }
            table[1] = Type::Bool;
            let mut index = 0;
            while index < NAMED.len() {
                let (ty, _, held_in) = NAMED[index];
                table[ty.0 as usize] = held_in;
                index += 1;
            }
            table
        };
        HELD_IN.get(self.0 as usize).copied().unwrap_or(Type::Void)
    }

    /// The width of a scalar.
    #[inline]
    pub fn bits(self) -> u32 {
        if self.is_int() { self.0 } else { self.held_in().bits() }
    }

    /// The low bits of a number that a scalar has room for.
    #[inline]
    pub fn truncate(self, bits: u128) -> u128 {
        bits & u128::MAX >> (128 - self.bits())
    }

    /// The bits of a scalar as a signed number.
    #[inline]
    pub fn sign_extend(self, bits: u128) -> i128 {
        let unused = 128 - self.bits();
        (bits << unused) as i128 >> unused
    }
}
