//! The encoding of vector instructions, and of `crc32`.
#![allow(clippy::useless_conversion, reason = "`dynasm!` converts every register number")]

use super::Emitter;
use super::operand::{Immediate, Opcode};
use crate::mir::{Inst, Op, Packed, Reg, Size, packed_instructions};
use dynasmrt::{DynasmApi, SimpleAssembler, dynasm};

impl Emitter<'_> {
    /// Without AVX, the first operand of a two-address instruction is in `dst` already.
    pub(super) fn vector(&mut self, inst: &Inst) {
        match inst.op {
            Op::Packed(packed) if self.function.has_avx || inst.rm.is_memory() => return self.recode(packed, inst),
            // The mask is in `xmm0`, which this form names in the upper half of an immediate.
            Op::Blend if self.function.has_avx => {
                let vpblendvb = Opcode::new(0x66, 0x0f3a4c);
                return self.write_vex(vpblendvb, inst.dst.number(), inst.src, &inst.rm, Immediate::byte(0));
            }
            _ => {}
        }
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

    /// The AVX form and a form that reads memory have the fields of the plain one, so those are read from its encoding.
    fn recode(&mut self, packed: Packed, inst: &Inst) {
        let is_shift = inst.rm.base.is_none() && !inst.rm.is_memory();
        // The `reg` field of a shift extends its opcode. The AVX form has the source in `rm`, and the result apart.
        let (operand, third) = if is_shift { (inst.src, inst.dst) } else { (inst.dst, inst.src) };
        let mut legacy = SimpleAssembler { ops: std::mem::take(&mut self.scratch) };
        legacy.ops.clear();
        encode(
            &mut legacy,
            packed,
            operand.number(),
            if inst.rm.is_reg() { inst.rm.base.number() } else { 0 },
            inst.imm as i8,
        );

        let (body, immediate) = legacy.ops.split_at(legacy.ops.len() - usize::from(packed.has_immediate()));
        let escape = body.iter().position(|&byte| byte == 0x0f).expect("every SSE opcode has an escape");
        let (prefixes, [opcode @ .., modrm]) = body.split_at(escape) else { unreachable!("the escape is there") };
        let is_rex = |byte: &u8| byte & 0xf0 == 0x40;
        let rex = prefixes.iter().copied().find(is_rex).unwrap_or(0);
        let prefix = prefixes.iter().copied().find(|byte| !is_rex(byte)).unwrap_or(0);
        let opcode = Opcode::new(prefix, opcode.iter().fold(0, |bytes, &byte| bytes << 8 | u32::from(byte)));
        let opcode = opcode.wide_if(if rex & 8 != 0 { Size::S64 } else { Size::S32 });
        let (reg, rm) = ((rex & 4) << 1 | modrm >> 3 & 7, Reg::new(usize::from((rex & 1) << 3 | modrm & 7)));
        let immediate = immediate.first().map_or(Immediate::NONE, |&byte| Immediate::byte(byte.into()));
        self.write_sse(opcode, reg, third, &if inst.rm.is_memory() { inst.rm } else { rm.into() }, immediate);
        self.scratch = legacy.ops;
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
        fn encode(asm: &mut impl DynasmApi, packed: Packed, dst: u8, rm: u8, imm: i8) {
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
