//! The encoding of each machine instruction.

use super::Emitter;
use super::operand::{Immediate, Opcode, fits_byte};
use crate::mir::{Alu, Count, Inst, Op, Operand, Place, Reg, Shift, Size, X87Format};
use dynasmrt::DynasmApi;

/// The opcode extension of `cmp` in the arithmetic group.
const CMP: u8 = 7;
const LOCK: u8 = 0xf0;

impl Emitter<'_> {
    pub(super) fn encode(&mut self, inst: &Inst) {
        let Inst { op, size, dst, src, ref rm, imm, .. } = *inst;
        if op.is_two_address() && dst != src {
            match op {
                Op::Alu(Alu::Add) if rm.is_reg() => return self.lea(size, dst, &Operand::indexed(src, rm.base, 0)),
                Op::AluImm(Alu::Add) => return self.lea(size, dst, &Operand::memory(src, imm)),
                Op::FloatAlu(_) | Op::VectorLogic(_) | Op::Packed(_) | Op::Blend if self.function.has_avx => {}
                _ => self.copy(size, dst, src),
            }
        }
        let sized = |bytes| Opcode::sized(size, bytes);
        let none = Immediate::NONE;
        let bmi = |prefix, byte: u32| Opcode::new(prefix, 0x0f3800 | byte).wide_if(size);
        match op {
            Op::Begin | Op::Arguments | Op::Jump | Op::Branch(_) | Op::Landing => {}
            Op::Mov => self.write(sized(0x8b), dst, rm),
            Op::MovImm => self.constant(inst, true),
            Op::Movzx(from @ (Size::S8 | Size::S16)) => {
                self.write(Opcode::new(0, 0x0fb6 + from as u32).byte_rm_if(from), dst, rm)
            }
            Op::Movzx(_) => self.write(Opcode::sized(Size::S32, 0x8b), dst, rm),
            Op::Movsx(from @ (Size::S8 | Size::S16)) => {
                self.write(sized(0x0fbe + from as u32).byte_rm_if(from), dst, rm)
            }
            Op::Movsx(_) => self.write(sized(0x63), dst, rm),
            Op::Lea => self.lea(size, dst, rm),
            Op::Store => self.write(sized(0x89), src, rm),
            Op::StoreImm => self.write_group(sized(0xc7), 0, rm, Immediate::full(imm, size)),
            Op::Alu(alu) => self.write(sized(8 * alu as u32 + 3), dst, rm),
            Op::AluImm(alu) => self.arithmetic(alu as u8, size, &dst.into(), imm),
            Op::Update(alu) => self.write(sized(8 * alu as u32 + 1), src, rm),
            Op::UpdateImm(alu) => self.arithmetic(alu as u8, size, rm, imm),
            Op::AndNot => self.write_vex(bmi(0, 0xf2), dst.number(), src, rm, none),
            Op::Imul => self.write(sized(0x0faf), dst, rm),
            Op::ImulImm if fits_byte(imm) => self.write_fields(sized(0x6b), dst.number(), rm, Immediate::byte(imm)),
            Op::ImulImm => self.write_fields(sized(0x69), dst.number(), rm, Immediate::full(imm, size)),
            Op::MulWide(sign) => self.write_group(sized(0xf7), 4 + sign as u8, rm, none),
            Op::Div(sign) => {
                self.extend_dividend(sign, size);
                self.write_group(sized(0xf7), 6 + sign as u8, rm, none);
            }
            Op::Not => self.write_group(sized(0xf7), 2, &dst.into(), none),
            Op::Neg => self.write_group(sized(0xf7), 3, &dst.into(), none),
            Op::Bswap => self.write_short(&[0x0f, 0xc8], dst, size == Size::S64),
            Op::ShiftImm(shift) if imm == 1 => self.write_group(sized(0xd1), shift as u8, &dst.into(), none),
            Op::ShiftImm(shift) => self.write_group(sized(0xc1), shift as u8, &dst.into(), Immediate::byte(imm)),
            Op::ShiftCl(shift) => self.write_group(sized(0xd3), shift as u8, &dst.into(), none),
            Op::ShiftX(Shift::Shl) => self.write_vex(bmi(0x66, 0xf7), dst.number(), src, rm, none),
            Op::ShiftX(Shift::Sar) => self.write_vex(bmi(0xf3, 0xf7), dst.number(), src, rm, none),
            Op::ShiftX(_) => self.write_vex(bmi(0xf2, 0xf7), dst.number(), src, rm, none),
            Op::Count(count) => {
                let opcode = match count {
                    Count::Bsr => Opcode::new(0, 0x0fbd),
                    Count::Lzcnt => Opcode::new(0xf3, 0x0fbd),
                    Count::Tzcnt => Opcode::new(0xf3, 0x0fbc),
                    Count::Popcnt => Opcode::new(0xf3, 0x0fb8),
                };
                self.write(opcode.wide_if(size), dst, rm);
            }

            Op::Cmp => self.write(sized(0x3b), src, rm),
            Op::CmpReversed => self.write(sized(0x39), src, rm),
            Op::CmpImm if imm == 0 && rm.is_reg() => self.write(sized(0x85), rm.base, rm),
            Op::CmpImm => self.arithmetic(CMP, size, rm, imm),
            Op::Test => self.write(sized(0x85), src, rm),
            Op::TestImm if *rm == Reg::RAX.into() => self.on_accumulator(0xa9, size, imm),
            Op::TestImm => self.write_group(sized(0xf7), 0, rm, Immediate::full(imm, size)),
            Op::BitTest if src.is_some() => self.write(sized(0x0fa3), src, rm),
            Op::BitTest => self.write_group(sized(0x0fba), 4, rm, Immediate::byte(imm)),
            Op::Set(cond) => {
                self.write_group(Opcode::new(0, 0x0f90 + cond as u32).byte_rm_if(Size::S8), 0, &dst.into(), none)
            }
            Op::Cmov(cond) => self.write(sized(0x0f40 + cond as u32), dst, rm),

            Op::Xchg => self.write(sized(0x87), dst, rm),
            Op::Xadd | Op::Cmpxchg => {
                self.asm.push(LOCK);
                let (opcode, reg) = if op == Op::Xadd { (0x0fc1, dst) } else { (0x0fb1, src) };
                self.write(sized(opcode), reg, rm);
            }
            Op::FillUpper(_) | Op::SaveUpper(_) => self.upper_halves.push(*inst),
            Op::Prefetch => self.write_group(Opcode::new(0, 0x0f18), 1, rm, none),
            Op::SaveStack => self.copy(Size::S64, dst, Reg::RSP),
            Op::FramePointer => self.copy(Size::S64, dst, Reg::RBP),
            Op::RestoreStack => self.copy(Size::S64, Reg::RSP, src),
            Op::JumpIndirect => self.write_group(Opcode::new(0, 0xff), 4, &src.into(), none),

            Op::FloatMov if rm.is_reg() => self.copy(size, dst, rm.base),
            Op::FloatMov => self.write_float(float_move(size, 0x10), dst, rm),
            Op::FloatStore => self.write_float(float_move(size, 0x11), src, rm),
            Op::FloatZero => self.clear_xmm(dst),
            Op::FloatAlu(alu) => self.write_sse(Opcode::scalar(size, alu as u8), dst.number(), src, rm, none),
            Op::VectorLogic(logic) => {
                self.write_sse(Opcode::new(0, 0x0f00 | logic as u32), dst.number(), src, rm, none)
            }
            Op::Packed(_) | Op::Blend | Op::Crc32(_) => self.vector(inst),
            Op::Sqrt => self.write_low_lane(Opcode::scalar(size, 0x51), dst, rm, none),
            Op::Round => self.write_low_lane(
                Opcode::new(0x66, 0x0f3a0a + u32::from(size == Size::S64)),
                dst,
                rm,
                Immediate::byte(imm),
            ),
            Op::FloatConvert => self.write_low_lane(Opcode::scalar(size, 0x5a), dst, rm, none),
            Op::IntToFloat(from) => self.write_low_lane(Opcode::scalar(size, 0x2a).wide_if(from), dst, rm, none),
            Op::FloatToInt(to) => self.write_float(Opcode::scalar(size, 0x2c).wide_if(to), dst, rm),
            Op::ToXmm => self.write_float(Opcode::new(0x66, 0x0f6e).wide_if(size), dst, rm),
            Op::FromXmm => self.write_float(Opcode::new(0x66, 0x0f7e).wide_if(size), src, &dst.into()),
            Op::FloatCmp => self.write_float(Opcode::new(if size == Size::S64 { 0x66 } else { 0 }, 0x0f2e), src, rm),
            Op::FloatCmov(cond) => {
                let copy_length = match self.function.has_avx {
                    true => 4 + u8::from(rm.base.number() >= 8),
                    false => 3 + u8::from(dst.number().max(rm.base.number()) >= 8),
                };
                self.asm.extend([0x70 + cond.inverse() as u8, copy_length]);
                self.copy(size, dst, rm.base);
            }
            Op::LoadF80 => {
                self.write_float(float_move(Size::S64, 0x10), dst, rm);
                self.write_sse(Opcode::new(0x66, 0x0fc4), dst.number(), dst, &rm.plus(8), Immediate::byte(4));
            }
            Op::StoreF80 => {
                self.write_float(float_move(Size::S64, 0x11), src, rm);
                self.write_sse(Opcode::new(0x66, 0x0f3a15), src.number(), Reg::NONE, &rm.plus(8), Immediate::byte(4));
            }
            Op::X87Push(format) | Op::X87Pop(format) => {
                let (opcode, push, pop) = match format {
                    X87Format::F32 => ([0xd9; 2], 0, 3),
                    X87Format::F64 => ([0xdd; 2], 0, 3),
                    X87Format::F80 => ([0xdb; 2], 5, 7),
                    X87Format::I32 => ([0xdb; 2], 0, 1),
                    X87Format::I64 => ([0xdf, 0xdd], 5, 1),
                };
                let (opcode, extension) =
                    if matches!(op, Op::X87Push(_)) { (opcode[0], push) } else { (opcode[1], pop) };
                self.write_group(Opcode::new(0, opcode), extension, rm, none);
            }

            Op::Fence | Op::CopyBytes | Op::ThreadPointer | Op::ThreadLookup | Op::GrowStack | Op::X87(_) => {
                self.sequence(inst)
            }
            Op::Trap | Op::Unreachable | Op::Call | Op::TailCall | Op::Return => self.sequence(inst),
        }
    }

    pub(super) fn constant(&mut self, inst: &Inst, are_flags_live: bool) {
        let (dst, bits) = (inst.dst, inst.wide_imm());
        if bits == 0 && !are_flags_live {
            self.write(Opcode::sized(Size::S32, 0x33), dst, &dst.into());
        } else if let Ok(bits) = u32::try_from(bits) {
            self.write_short(&[0xb8], dst, false);
            self.asm.push_u32(bits);
        } else if let Ok(bits) = i32::try_from(bits as i64) {
            self.write_group(Opcode::sized(Size::S64, 0xc7), 0, &dst.into(), Immediate(bits, 4));
        } else {
            self.write_short(&[0xb8], dst, true);
            self.asm.push_u64(bits);
        }
    }

    pub(super) fn copy(&mut self, size: Size, dst: Reg, src: Reg) {
        if dst.is_xmm() {
            self.write_float(Opcode::new(0, 0x0f28), dst, &src.into());
        } else {
            self.write(Opcode::sized(size.max(Size::S32), 0x8b), dst, &src.into());
        }
    }

    pub(super) fn lea(&mut self, size: Size, dst: Reg, address: &Operand) {
        if address.place != Place::Got {
            return self.write(Opcode::sized(size, 0x8d), dst, address);
        }
        self.write(Opcode::sized(Size::S64, 0x8b), dst, &Operand { disp: 0, ..*address });
        if address.disp != 0 {
            self.lea(Size::S64, dst, &Operand::memory(dst, address.disp));
        }
    }

    /// The arithmetic group with an immediate. Nothing reads the carry of an addition, so `inc` and `dec` will do.
    pub(super) fn arithmetic(&mut self, extension: u8, size: Size, rm: &Operand, imm: i32) {
        let is_addition = extension == Alu::Add as u8 || extension == Alu::Sub as u8;
        if is_addition && imm.unsigned_abs() == 1 {
            let decrements = (imm < 0) == (extension == Alu::Add as u8);
            self.write_group(Opcode::sized(size, 0xff), decrements.into(), rm, Immediate::NONE);
        } else if fits_byte(imm) && size != Size::S8 {
            self.write_group(Opcode::sized(size, 0x83), extension, rm, Immediate::byte(imm));
        } else if *rm == Reg::RAX.into() {
            self.on_accumulator(8 * extension + 5, size, imm);
        } else {
            self.write_group(Opcode::sized(size, 0x81), extension, rm, Immediate::full(imm, size));
        }
    }

    /// The form without a ModRM byte that some instructions have for `rax`.
    fn on_accumulator(&mut self, opcode: u8, size: Size, imm: i32) {
        if size == Size::S16 {
            self.asm.push(0x66);
        }
        self.write_short(&[opcode - u8::from(size == Size::S8)], Reg::RAX, size == Size::S64);
        self.write_immediate(Immediate::full(imm, size));
    }

    /// An SSE instruction that has two operands in its AVX form too.
    fn write_float(&mut self, opcode: Opcode, reg: Reg, rm: &Operand) {
        self.write_sse(opcode, reg.number(), Reg::NONE, rm, Immediate::NONE);
    }

    fn clear_xmm(&mut self, reg: Reg) {
        self.write_sse(Opcode::new(0, 0x0f57), reg.number(), reg, &reg.into(), Immediate::NONE);
    }

    /// An instruction that keeps the other lanes of its result, and so would wait for whatever last wrote them.
    fn write_low_lane(&mut self, opcode: Opcode, dst: Reg, rm: &Operand, imm: Immediate) {
        // The AVX form can take them from its operand, for which it waits anyway.
        let lanes = if self.function.has_avx && rm.is_reg() && rm.base.is_xmm() { rm.base } else { dst };
        if rm.base != lanes {
            self.clear_xmm(dst);
        }
        self.write_sse(opcode, dst.number(), lanes, rm, imm);
    }
}

/// `movss`, `movsd` or `movups`.
fn float_move(size: Size, byte: u8) -> Opcode {
    if size == Size::S128 { Opcode::new(0, 0x0f00 | u32::from(byte)) } else { Opcode::scalar(size, byte) }
}
