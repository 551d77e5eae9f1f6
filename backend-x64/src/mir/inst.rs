//! One machine instruction.
//!
//! Every instruction has the same fields, so the allocator needs to know little about any: it writes `dst`, and reads
//! `src` and the registers of `rm`. A two-address instruction is written with three; when `dst` and `src` end up in
//! different registers, the encoder puts a copy in front.

use super::{Class, Op, Operand, Place, Reg, Size};
use rivus_ir_cfg::SourceLoc;

/// A machine instruction. [`Op`] says which fields it uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub size: Size,
    pub dst: Reg,
    pub src: Reg,
    pub rm: Operand,
    pub imm: i32,
    /// That of the instruction that it was selected for. What later phases add has none.
    pub loc: SourceLoc,
}

impl Inst {
    #[inline]
    pub const fn new(op: Op, size: Size) -> Inst {
        Inst { op, size, dst: Reg::NONE, src: Reg::NONE, rm: Operand::NONE, imm: 0, loc: SourceLoc::NONE }
    }

    /// An instruction that has no width.
    #[inline]
    pub const fn bare(op: Op) -> Inst {
        Inst::new(op, Size::S64)
    }

    /// Makes a 64-bit constant. Its destination is left open.
    pub const fn constant(bits: u64) -> Inst {
        Inst { rm: Operand::at(Place::None, (bits >> 32) as u32, 0), imm: bits as i32, ..Inst::bare(Op::MovImm) }
    }

    /// Copies a value of a class from a register or its spill slot.
    #[inline]
    pub fn copy(class: Class, dst: Reg, from: impl Into<Operand>) -> Inst {
        let inst = match class {
            Class::Int32 => Inst::new(Op::Mov, Size::S32),
            Class::Int64 => Inst::new(Op::Mov, Size::S64),
            Class::Float => Inst::new(Op::FloatMov, Size::S64),
            Class::Vector => Inst::new(Op::FloatMov, Size::S128),
        };
        inst.dst(dst).rm(from)
    }

    /// Fills a whole spill slot, so that any instruction can read it in place of the register.
    #[inline]
    pub fn spill(class: Class, slot: Operand, src: Reg) -> Inst {
        let op = if class.is_xmm() { Op::FloatStore } else { Op::Store };
        Inst::new(op, if class == Class::Vector { Size::S128 } else { Size::S64 }).rm(slot).src(src)
    }

    #[inline]
    pub const fn dst(self, dst: Reg) -> Inst {
        Inst { dst, ..self }
    }

    #[inline]
    pub const fn src(self, src: Reg) -> Inst {
        Inst { src, ..self }
    }

    #[inline]
    pub fn rm(self, rm: impl Into<Operand>) -> Inst {
        Inst { rm: rm.into(), ..self }
    }

    #[inline]
    pub const fn imm(self, imm: i32) -> Inst {
        Inst { imm, ..self }
    }

    /// The constant of [`Op::MovImm`].
    #[inline]
    pub const fn wide_imm(&self) -> u64 {
        (self.rm.entity as u64) << 32 | self.imm as u32 as u64
    }

    /// The registers that it reads, apart from those of its constraint. Any may be absent.
    #[inline]
    pub const fn reads(&self) -> [Reg; 3] {
        [self.src, self.rm.base, self.rm.index]
    }

    /// The same instruction with its two register operands swapped, if there is one.
    #[inline]
    pub fn commuted(&self) -> Option<Inst> {
        let op = self.op.commuted().filter(|_| self.rm.is_reg())?;
        Some(Inst { op, src: self.rm.base, rm: self.src.into(), ..*self })
    }

    /// Whether `rm` can be the spill slot of a value of this class in place of its register.
    #[inline]
    pub fn can_read_slot(&self, class: Class) -> bool {
        self.size.bytes() <= class.slot_bytes()
            && !matches!(self.op, Op::BitTest | Op::FloatCmov(_) | Op::Packed(_) | Op::Blend | Op::Crc32(_))
    }
}
