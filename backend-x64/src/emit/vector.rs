//! The encoding of vector instructions, and of `crc32`. All their operands are registers.
#![allow(clippy::useless_conversion, reason = "`dynasm!` converts every register number")]

use super::Emitter;
use crate::mir::{Inst, Op, Packed, Size, packed_instructions};
use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, VecAssembler, dynasm};

impl Emitter<'_> {
    /// The first operand of a two-address instruction is in `dst` already.
    pub(super) fn vector(&mut self, inst: &Inst) {
        let (asm, dst, rm) = (&mut self.asm, inst.dst.number(), inst.rm.base.number());
        match inst.op {
            Op::Packed(packed) => encode(asm, packed, dst, rm, inst.imm as i8),
            Op::Blend => dynasm!(asm; .arch x64; pblendvb Rx(dst), Rx(rm)),
            Op::Crc32(Size::S8) => dynasm!(asm; .arch x64; crc32 Rd(dst), Rb(rm)),
            Op::Crc32(Size::S16) => dynasm!(asm; .arch x64; crc32 Rd(dst), Rw(rm)),
            Op::Crc32(Size::S32) => dynasm!(asm; .arch x64; crc32 Rd(dst), Rd(rm)),
            Op::Crc32(_) => dynasm!(asm; .arch x64; crc32 Rq(dst), Rq(rm)),
            op => unreachable!("{op:?} is not a vector instruction"),
        }
    }
}

macro_rules! encoder {
    (
        commutative: $($commutative:ident $c:ident),*;
        binary: $($binary:ident $b:ident),*;
        binary_imm: $($binary_imm:ident $bi:ident),*;
        shift: $($shift:ident $s:ident),*;
        insert: $($insert:ident $i:ident $from:ident),*;
        unary: $($unary:ident $u:ident $to:ident),*;
        unary_imm: $($unary_imm:ident $ui:ident $into:ident),*;
    ) => {
        fn encode(asm: &mut VecAssembler<X64Relocation>, packed: Packed, dst: u8, rm: u8, imm: i8) {
            match packed {
                $(Packed::$commutative => dynasm!(asm; .arch x64; $c Rx(dst), Rx(rm)),)*
                $(Packed::$binary => dynasm!(asm; .arch x64; $b Rx(dst), Rx(rm)),)*
                $(Packed::$binary_imm => dynasm!(asm; .arch x64; $bi Rx(dst), Rx(rm), imm),)*
                $(Packed::$shift => dynasm!(asm; .arch x64; $s Rx(dst), imm),)*
                $(Packed::$insert => dynasm!(asm; .arch x64; $i Rx(dst), $from(rm), imm),)*
                $(Packed::$unary => dynasm!(asm; .arch x64; $u $to(dst), Rx(rm)),)*
                $(Packed::$unary_imm => dynasm!(asm; .arch x64; $ui $into(dst), Rx(rm), imm),)*
            }
        }
    };
}
packed_instructions!(encoder);
