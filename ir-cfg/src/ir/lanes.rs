//! How vector operations divide a `v128`.

use crate::{Inst, Op, Type};

/// The lanes of a `v128`. Lane 0 is in the lowest bits, and first in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lanes {
    /// Sixteen `i8`.
    I8x16,
    /// Eight `i16`.
    I16x8,
    /// Four `i32`.
    I32x4,
    /// Two `i64`.
    I64x2,
    /// Four `f32`.
    F32x4,
    /// Two `f64`.
    F64x2,
}

impl Lanes {
    /// Every division, in the order of their numbers.
    pub const ALL: &[Lanes] = &[Lanes::I8x16, Lanes::I16x8, Lanes::I32x4, Lanes::I64x2, Lanes::F32x4, Lanes::F64x2];

    /// The lanes of a type.
    pub fn of(ty: Type) -> Option<Lanes> {
        Lanes::ALL.iter().copied().find(|lanes| lanes.ty() == ty)
    }

    /// The integer lanes of 1, 2, 4 or 8 bytes.
    pub const fn int(bytes: usize) -> Lanes {
        assert!(bytes.is_power_of_two() && bytes <= 8);
        Lanes::ALL[bytes.ilog2() as usize]
    }

    /// The name in the text form.
    pub const fn name(self) -> &'static str {
        ["i8x16", "i16x8", "i32x4", "i64x2", "f32x4", "f64x2"][self as usize]
    }

    /// The type of one lane.
    pub const fn ty(self) -> Type {
        [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64][self as usize]
    }

    /// The width of one lane.
    pub const fn bits(self) -> u32 {
        self.ty().bits()
    }

    /// The size of one lane.
    pub const fn bytes(self) -> usize {
        self.ty().bytes() as usize
    }

    /// How many there are.
    pub const fn count(self) -> usize {
        16 / self.bytes()
    }

    /// Whether they are floats.
    pub const fn is_float(self) -> bool {
        self.ty().is_float()
    }

    /// One lane of a vector.
    pub const fn get(self, vector: u128, lane: usize) -> u128 {
        vector >> (lane as u32 * self.bits()) & self.ty().mask()
    }

    /// The vector whose lanes are the low bits of what `lane` gives for their numbers.
    pub fn build(self, mut lane: impl FnMut(usize) -> u128) -> u128 {
        (0..self.count()).fold(0, |vector, at| vector | (lane(at) & self.ty().mask()) << (at as u32 * self.bits()))
    }

    /// The vector with the same bits in every lane.
    pub fn splat(self, bits: u128) -> u128 {
        self.build(|_| bits)
    }

    /// The immediate of an operation on these lanes. `detail` is its condition or the number of its lane, if it has one.
    pub const fn immediate(self, detail: usize) -> u64 {
        (self as u64) << 8 | detail as u64
    }
}

/// What the pattern of a `shuffle` holds for a byte that is to be zero. Any number from 32 on does the same.
pub const ZERO_BYTE: u8 = 0x80;

impl Op {
    /// The lanes that a vector operation can work on. There are none if its immediate does not name any.
    pub const fn lanes(self) -> &'static [Lanes] {
        use Lanes::*;
        use Op::*;
        match self {
            VAdd | VSub | VMul | Splat | ExtractLane | InsertLane => Lanes::ALL,
            VSMin | VSMax | VUMin | VUMax | VAbs | VShl | VLShr | VAShr | VIcmp | VSigns => {
                &[I8x16, I16x8, I32x4, I64x2]
            }
            VSAddSat | VUAddSat | VSSubSat | VUSubSat | VAverage => &[I8x16, I16x8],
            VDistance => &[I8x16],
            VSMulHi | VUMulHi | VDot => &[I16x8],
            VSMulHalves | VUMulHalves => &[I64x2],
            VSExt => &[I8x16, I16x8, I32x4],
            VSNarrow | VUNarrow => &[I16x8, I32x4],
            VDiv | VFMin | VFMax | VSqrt | VFloor | VCeil | VTrunc | VNearest | VFcmp => &[F32x4, F64x2],
            VSToF | VFToS | VFConvert => &[F32x4, F64x2],
            _ => &[],
        }
    }
}

impl Inst {
    /// The lanes of a vector operation.
    #[inline]
    pub fn lanes(&self) -> Lanes {
        Lanes::ALL[(self.imm >> 8) as usize]
    }

    /// The number of the lane of an `extractlane` or `insertlane`.
    #[inline]
    pub fn lane(&self) -> usize {
        (self.imm as u8).into()
    }
}
