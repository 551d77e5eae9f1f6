//! Writes an instruction that has a ModRM byte, in its shortest form.
//!
//! `dynasm!` fixes the form of an instruction when the macro expands, so with registers chosen at run time it must
//! assume the longest: a REX prefix, a SIB byte and a displacement, whether they are needed or not.

use super::{Emitter, NoteKind};
use crate::mir::{Operand, Place, Reg, Size, Space};
use crate::output::{Relocation, RelocationKind, Target};
use dynasmrt::DynasmApi;
use rivus_ir_cfg::{Routine, Symbol};

/// The bytes of an instruction before its operands.
#[derive(Clone, Copy)]
pub struct Opcode {
    /// `66`, `f2` or `f3`, or zero.
    prefix: u8,
    /// One to three bytes, the first in the highest place.
    bytes: u32,
    is_wide: bool,
    /// Whether the `reg` field and the `rm` field name byte registers.
    byte_operands: [bool; 2],
}

impl Opcode {
    pub const fn new(prefix: u8, bytes: u32) -> Opcode {
        Opcode { prefix, bytes, is_wide: false, byte_operands: [false; 2] }
    }

    /// An integer instruction. Its byte form has the opcode before `bytes`.
    #[inline]
    pub const fn sized(size: Size, bytes: u32) -> Opcode {
        match size {
            Size::S8 => Opcode { byte_operands: [true; 2], ..Opcode::new(0, bytes - 1) },
            Size::S16 => Opcode::new(0x66, bytes),
            _ => Opcode::new(0, bytes).wide_if(size),
        }
    }

    /// An SSE instruction on one `f32` or `f64`.
    pub const fn scalar(size: Size, byte: u8) -> Opcode {
        Opcode::new(if matches!(size, Size::S32) { 0xf3 } else { 0xf2 }, 0x0f00 | byte as u32)
    }

    pub const fn wide_if(self, size: Size) -> Opcode {
        Opcode { is_wide: matches!(size, Size::S64), ..self }
    }

    /// The same with a byte register in `rm` only.
    pub const fn byte_rm_if(self, size: Size) -> Opcode {
        Opcode { byte_operands: [false, matches!(size, Size::S8)], ..self }
    }
}

/// An immediate of some size.
#[derive(Clone, Copy)]
pub struct Immediate(pub i32, pub u8);

impl Immediate {
    pub const NONE: Immediate = Immediate(0, 0);

    pub const fn byte(value: i32) -> Immediate {
        Immediate(value, 1)
    }

    /// The longest one that an instruction of this size takes.
    pub fn full(value: i32, size: Size) -> Immediate {
        Immediate(value, size.bytes().min(4) as u8)
    }
}

pub fn fits_byte(value: i32) -> bool {
    i8::try_from(value).is_ok()
}

impl Emitter<'_> {
    /// An instruction with a register in its `reg` field.
    #[inline]
    pub(super) fn write(&mut self, opcode: Opcode, reg: Reg, rm: &Operand) {
        self.write_fields(opcode, reg.number(), rm, Immediate::NONE);
    }

    /// An instruction whose `reg` field extends its opcode.
    #[inline]
    pub(super) fn write_group(&mut self, mut opcode: Opcode, extension: u8, rm: &Operand, imm: Immediate) {
        opcode.byte_operands[0] = false;
        self.write_fields(opcode, extension, rm, imm);
    }

    pub(super) fn write_fields(&mut self, opcode: Opcode, reg: u8, rm: &Operand, imm: Immediate) {
        let rm = self.resolve(rm);
        self.write_space(rm.space);
        if opcode.prefix != 0 {
            self.asm.push(opcode.prefix);
        }
        // Without a REX prefix, byte registers 4 to 7 would be `ah` to `bh`.
        let needs_rex =
            (opcode.byte_operands[0] && reg >= 4) || (opcode.byte_operands[1] && rm.is_reg() && rm.base.number() >= 4);
        let rex = u8::from(opcode.is_wide) << 3 | extension_bits(reg, &rm);
        if rex != 0 || needs_rex {
            self.asm.push(0x40 | rex);
        }
        if opcode.bytes > 0xff {
            if opcode.bytes > 0xffff {
                self.asm.push((opcode.bytes >> 16) as u8);
            }
            self.asm.push((opcode.bytes >> 8) as u8);
        }
        self.asm.push(opcode.bytes as u8);
        self.write_modrm(reg, &rm, imm.1);
        self.write_immediate(imm);
    }

    /// An SSE instruction, or its AVX form if the function may use that. Only that form names its `first` source, which
    /// may be absent; in the other it must be in the result already.
    #[inline]
    pub(super) fn write_sse(&mut self, opcode: Opcode, reg: u8, first: Reg, rm: &Operand, imm: Immediate) {
        if self.function.has_avx {
            self.write_vex(opcode, reg, first, rm, imm)
        } else {
            self.write_fields(opcode, reg, rm, imm)
        }
    }

    /// An instruction on at most 128 bits with a VEX prefix, which stands for the other prefixes and the escape bytes.
    pub(super) fn write_vex(&mut self, opcode: Opcode, reg: u8, first: Reg, rm: &Operand, imm: Immediate) {
        let rm = self.resolve(rm);
        self.write_space(rm.space);
        let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&known| known == opcode.prefix).unwrap_or_default() as u8;
        let map = match opcode.bytes >> 8 {
            0x0f38 => 2,
            0x0f3a => 3,
            _ => 1,
        };
        let source = if first.is_some() { !first.number() & 15 } else { 15 };
        let (extensions, last) = (extension_bits(reg, &rm), source << 3 | prefix);
        // The short prefix has only the R bit.
        if map == 1 && !opcode.is_wide && extensions & 0b11 == 0 {
            self.asm.extend([0xc5, !extensions << 5 & 0x80 | last]);
        } else {
            self.asm.extend([0xc4, !extensions << 5 | map, u8::from(opcode.is_wide) << 7 | last]);
        }
        self.asm.push(opcode.bytes as u8);
        self.write_modrm(reg, &rm, imm.1);
        self.write_immediate(imm);
    }

    /// An AVX instruction from the `66 0f 3a` map that moves the upper half of a 256-bit register.
    pub(super) fn write_on_upper_half(&mut self, opcode: u8, reg: Reg, source: Reg, rm: &Operand) {
        let rm = self.resolve(rm);
        let second = (!source.number() & 15) << 3 | 0b101;
        self.asm.extend([0xc4, !extension_bits(reg.number(), &rm) << 5 | 3, second, opcode]);
        self.write_modrm(reg.number(), &rm, 1);
        self.asm.push(1);
    }

    /// An instruction that has its register in the low bits of the opcode.
    pub(super) fn write_short(&mut self, opcode: &[u8], reg: Reg, is_wide: bool) {
        let rex = u8::from(is_wide) << 3 | reg.number() >> 3;
        if rex != 0 {
            self.asm.push(0x40 | rex);
        }
        let (last, escape) = opcode.split_last().expect("an opcode has a byte");
        self.asm.extend(escape);
        self.asm.push(last | reg.number() & 7);
    }

    #[inline]
    pub(super) fn write_immediate(&mut self, Immediate(value, bytes): Immediate) {
        match bytes {
            0 => {}
            1 => self.asm.push(value as u8),
            2 => self.asm.push_i16(value as i16),
            _ => self.asm.push_i32(value),
        }
    }

    #[inline]
    fn write_space(&mut self, space: Space) {
        match space {
            Space::Flat => {}
            Space::Segment => self.asm.push(0x65),
            Space::Segment32 => self.asm.extend([0x65, 0x67]),
        }
    }

    /// Turns a place in the frame into plain memory.
    #[inline]
    fn resolve(&self, rm: &Operand) -> Operand {
        match rm.place {
            Place::Slot | Place::Spill | Place::Incoming | Place::Outgoing => {
                let (base, disp) = self.frame.locate(rm, self.has_frame);
                Operand { place: Place::Memory, base, disp, ..*rm }
            }
            // As a base, `rbp` and `r13` need a displacement.
            Place::Memory if rm.base.number() & 7 == 5 && rm.index.is_some() && rm.scale == 0 && rm.disp == 0 => {
                Operand { base: rm.index, index: rm.base, ..*rm }
            }
            _ => *rm,
        }
    }

    /// `trailing` is the number of bytes that the instruction has after its displacement.
    #[inline]
    fn write_modrm(&mut self, reg: u8, rm: &Operand, trailing: u8) {
        let (reg, base) = ((reg & 7) << 3, rm.base.number() & 7);
        match rm.place {
            Place::Reg => self.asm.push(0xc0 | reg | base),
            Place::Memory if rm.base.is_none() => {
                let index = if rm.index.is_some() { rm.index.number() & 7 } else { 4 };
                self.asm.extend([reg | 4, rm.scale << 6 | index << 3 | 5]);
                self.asm.push_i32(rm.disp);
            }
            Place::Memory => {
                let (mode, bytes) = match rm.disp {
                    0 if base != 5 => (0x00, 0),
                    disp if fits_byte(disp) => (0x40, 1),
                    _ => (0x80, 4),
                };
                if rm.index.is_some() || base == 4 {
                    let index = if rm.index.is_some() { rm.index.number() & 7 } else { 4 };
                    self.asm.push(mode | reg | 4);
                    self.asm.push(rm.scale << 6 | index << 3 | base);
                } else {
                    self.asm.push(mode | reg | base);
                }
                self.write_immediate(Immediate(rm.disp, bytes));
            }
            place => {
                self.asm.push(reg | 5);
                let addend = rm.disp - 4 - i32::from(trailing);
                match place {
                    Place::Symbol => self.write_field(RelocationKind::Relative, rm, addend),
                    Place::Got => self.write_field(RelocationKind::Got, rm, addend),
                    Place::ThreadOffset => self.write_field(RelocationKind::TlsInitialExec, rm, addend),
                    _ => {
                        self.note(NoteKind::Reference(place, rm.entity, addend));
                        self.asm.push_u32(0);
                    }
                }
            }
        }
    }

    /// Leaves four bytes for the linker.
    pub(super) fn write_field(&mut self, kind: RelocationKind, to: &Operand, addend: i32) {
        let target = match to.place {
            Place::Routine => Target::Routine(Routine::ALL[to.entity as usize]),
            _ => Target::Symbol(Symbol::from_u32(to.entity)),
        };
        self.note(NoteKind::Relocation(Relocation { offset: 0, kind, target, addend: addend.into() }));
        self.asm.push_u32(0);
    }
}

/// The R, X and B bits of a prefix.
#[inline]
fn extension_bits(reg: u8, rm: &Operand) -> u8 {
    let high = |reg: Reg| u8::from(reg.is_some()) & reg.number() >> 3;
    (reg >> 3) << 2 | high(rm.index) << 1 | high(rm.base)
}
