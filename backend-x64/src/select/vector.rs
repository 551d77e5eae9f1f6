//! Vector operations. The helpers give an instruction whose destination is still open.

use super::float::logic;
use super::{Selector, size_of, word_size};
use crate::mir::Packed::{self, *};
use crate::mir::{Alu, Class, Inst, Op as M, Operand, Reg, RegSet, Rounding, Size, VectorLogic};
use rivus_ir_cfg::{self as ir, FloatCond, IntCond, Lanes, Op, Value};

impl Selector<'_> {
    pub(super) fn select_vector(&mut self, inst: &ir::Inst, dst: Reg) {
        let [a, b, _] = inst.args;
        let machine = match inst.op {
            Op::And => match (self.inverted(a), self.inverted(b)) {
                (Some(plain), _) => binary(Andnps, self.reg(plain), self.reg(b)),
                (_, Some(plain)) => binary(Andnps, self.reg(plain), self.reg(a)),
                _ => logic(VectorLogic::And, self.reg(a), self.reg(b)),
            },
            Op::Or => logic(VectorLogic::Or, self.reg(a), self.reg(b)),
            Op::Xor => logic(VectorLogic::Xor, self.reg(a), self.reg(b)),
            Op::VSelect => return self.select_bits(inst, dst),
            Op::Shuffle => self.shuffle(inst),
            Op::VShl | Op::VLShr | Op::VAShr => self.shift_lanes(inst),
            Op::VIcmp => {
                let (a, b) = if inst.int_cond() == IntCond::Slt { (b, a) } else { (a, b) };
                let (equal, greater) = ([Pcmpeqb, Pcmpeqw, Pcmpeqd, Pcmpeqq], [Pcmpgtb, Pcmpgtw, Pcmpgtd, Pcmpgtq]);
                let choices = if inst.int_cond() == IntCond::Eq { equal } else { greater };
                binary(for_lanes(inst, &choices), self.reg(a), self.reg(b))
            }
            Op::VFcmp => self.float_mask(for_lanes(inst, &[Cmpps, Cmppd]), inst),
            Op::VSExt => self.extend_signs(inst),
            Op::VSigns => self.signs(inst.lanes(), a),
            Op::Splat => {
                let scalar = if inst.lanes().is_float() { self.reg(a) } else { self.moved_to_xmm(a) };
                self.broadcast(scalar, inst.lanes(), 0)
            }
            Op::ExtractLane => self.extract_lane(inst),
            Op::InsertLane => self.insert_lane(inst),
            Op::VNearest => self.round_lanes(inst, Rounding::Nearest),
            Op::VFloor => self.round_lanes(inst, Rounding::Floor),
            Op::VCeil => self.round_lanes(inst, Rounding::Ceil),
            Op::VTrunc => self.round_lanes(inst, Rounding::Trunc),
            op if op.arity() == 1 => unary(instruction_for(inst), self.reg(a)),
            _ => binary(instruction_for(inst), self.reg(a), self.reg(b)),
        };
        self.emit(machine.dst(dst));
    }

    /// Emits an instruction into a new vector register.
    pub(super) fn vector(&mut self, inst: Inst) -> Reg {
        self.temporary(Class::Vector, inst)
    }

    /// A register for a constant that the function does not mention.
    pub(super) fn vector_constant(&mut self, bits: u128) -> Reg {
        let key = (bits, self.constant_scope().unwrap_or(self.block));
        if let Some(&known) = self.vector_constants.get(&key) {
            return known;
        }
        let recipe = if bits == 0 { Inst::bare(M::FloatZero) } else { self.pool_recipe(Class::Vector, bits) };
        let reg = self.constant(Class::Vector, recipe);
        self.vector_constants.insert(key, reg);
        reg
    }

    /// The operand of a bitwise `not`.
    fn inverted(&self, value: Value) -> Option<Value> {
        let inst = &self.dfg[value];
        (inst.op == Op::Xor && self.dfg.const_bits(inst.args[1]) == Some(u128::MAX)).then_some(inst.args[0])
    }

    fn select_bits(&mut self, inst: &ir::Inst, dst: Reg) {
        let [mask, if_set, if_clear] = inst.args;
        let (mask, if_set, if_clear) =
            self.inverted(mask).map_or((mask, if_set, if_clear), |plain| (plain, if_clear, if_set));
        let is_bytewise = self.has_uniform_bytes(mask, 3);
        let [mask, if_set, if_clear] = [mask, if_set, if_clear].map(|value| self.reg(value));
        if is_bytewise {
            return self.blend(dst, [mask, if_set, if_clear]);
        }
        let taken = self.vector(logic(VectorLogic::And, if_set, mask));
        let kept = self.vector(binary(Andnps, mask, if_clear));
        self.emit(logic(VectorLogic::Or, taken, kept).dst(dst));
    }

    pub(super) fn blend(&mut self, dst: Reg, [mask, if_set, if_clear]: [Reg; 3]) {
        let blend = Inst::new(M::Blend, Size::S128).dst(dst).src(if_clear).rm(if_set);
        self.emit_constrained(blend, &[(mask, Reg::xmm(0))], &[], RegSet::EMPTY);
    }

    /// Whether each byte is known to be all ones or all zeros.
    fn has_uniform_bytes(&self, value: Value, depth: u32) -> bool {
        let inst = &self.dfg[value];
        let operand = |index: usize| depth > 0 && self.has_uniform_bytes(inst.args[index], depth - 1);
        match inst.op {
            Op::VIcmp | Op::VFcmp => true,
            Op::Const => self
                .dfg
                .const_bits(value)
                .is_some_and(|bits| bits.to_le_bytes().iter().all(|byte| matches!(byte, 0 | 0xff))),
            Op::And | Op::Or | Op::Xor => operand(0) && operand(1),
            Op::Shuffle => operand(0) && (self.dfg[inst.args[1]].op == Op::Undef || operand(1)),
            _ => false,
        }
    }

    fn shift_lanes(&mut self, inst: &ir::Inst) -> Inst {
        let choices: &[[Packed; 2]] = match inst.op {
            Op::VShl => &[[Psllw, PsllwImm], [Pslld, PslldImm], [Psllq, PsllqImm]],
            Op::VLShr => &[[Psrlw, PsrlwImm], [Psrld, PsrldImm], [Psrlq, PsrlqImm]],
            _ => &[[Psraw, PsrawImm], [Psrad, PsradImm]],
        };
        let [by_register, by_immediate] = choices[inst.lanes() as usize - 1];
        let (vector, mask) = (self.reg(inst.args[0]), inst.lanes().bits() as i32 - 1);
        if let Some(count) = self.immediate(inst.args[1]) {
            return packed(by_immediate).src(vector).imm(count & mask);
        }
        let count = self.reg(inst.args[1]);
        let count = self.temporary(Class::Int32, Inst::new(M::AluImm(Alu::And), Size::S32).src(count).imm(mask));
        binary(by_register, vector, self.vector(Inst::new(M::ToXmm, Size::S32).rm(count)))
    }

    fn round_lanes(&mut self, inst: &ir::Inst, rounding: Rounding) -> Inst {
        unary(for_lanes(inst, &[Roundps, Roundpd]), self.reg(inst.args[0])).imm(rounding.immediate())
    }

    /// A comparison of floats, or of vectors of them, that gives all ones where it holds.
    pub(super) fn float_mask(&mut self, compare: Packed, inst: &ir::Inst) -> Inst {
        use FloatCond::*;
        let predicate = |cond| [Oeq, Olt, Ole, Uno, Une, Uge, Ugt, Ord].iter().position(|&known| known == cond);
        let ([a, b, _], cond) = (inst.args, inst.float_cond());
        let (a, b, cond) = if predicate(cond).is_some() { (a, b, cond) } else { (b, a, cond.swapped()) };
        let predicate = predicate(cond).expect("the condition is legal");
        binary(compare, self.reg(a), self.reg(b)).imm(predicate as i32)
    }

    /// One instruction does a chain of widenings.
    fn extend_signs(&mut self, inst: &ir::Inst) -> Inst {
        let mut first = inst;
        while let inner = &self.dfg[first.args[0]]
            && inner.op == Op::VSExt
            && inner.lanes().bits() * 2 == first.lanes().bits()
        {
            first = inner;
        }
        let choices: [&[Packed]; 3] = [&[Pmovsxbw], &[Pmovsxbd, Pmovsxwd], &[Pmovsxbq, Pmovsxwq, Pmovsxdq]];
        let loaded = self.loaded_bytes(first.args[0], first.lanes().bytes() * inst.lanes().count() / 2);
        let source = loaded.unwrap_or_else(|| self.reg(first.args[0]).into());
        unary(choices[inst.lanes() as usize][first.lanes() as usize], source)
    }

    /// The memory from which just the lowest bytes of a vector are loaded, for an instruction that reads no others.
    pub(super) fn loaded_bytes(&mut self, vector: Value, bytes: usize) -> Option<Operand> {
        let insert = self.absorbable(vector, Op::InsertLane)?;
        let (lanes, scalar) = (insert.lanes(), insert.args[1]);
        let is_loaded = insert.lane() == 0 && lanes.bytes() == bytes && self.is_absorbable_load(scalar);
        is_loaded.then(|| self.operand(scalar, size_of(lanes.ty())))
    }

    fn signs(&mut self, lanes: Lanes, vector: Value) -> Inst {
        let mut vector = self.reg(vector);
        if lanes == Lanes::I16x8 {
            let zero = self.vector_constant(0);
            vector = self.vector(binary(Packsswb, vector, zero));
        }
        unary([Pmovmskb, Pmovmskb, Movmskps, Movmskpd][lanes as usize], vector)
    }

    fn extract_lane(&mut self, inst: &ir::Inst) -> Inst {
        let (lanes, vector) = (inst.lanes(), self.reg(inst.args[0]));
        match inst.lane() {
            0 if lanes.is_float() => Inst::copy(Class::Float, Reg::NONE, vector),
            0 => Inst::new(M::FromXmm, word_size(inst.ty)).src(vector),
            lane if lanes.is_float() => self.broadcast(vector, lanes, lane),
            lane => unary([Pextrb, Pextrw, Pextrd, Pextrq][lanes as usize], vector).imm(lane as i32),
        }
    }

    fn insert_lane(&mut self, inst: &ir::Inst) -> Inst {
        let ([vector, scalar, _], lanes, lane) = (inst.args, inst.lanes(), inst.lane() as i32);
        let is_undefined = self.dfg[vector].op == Op::Undef;
        if lane == 0 && (is_undefined || (self.dfg.const_bits(vector) == Some(0) && lanes.bits() >= 32)) {
            return self.alone_in_vector(lanes, scalar);
        }
        let vector = self.reg(vector);
        match lanes {
            Lanes::F32x4 => binary(Insertps, vector, self.reg(scalar)).imm(lane << 4),
            Lanes::F64x2 if lane == 0 => binary(Pblendw, vector, self.reg(scalar)).imm(0x0f),
            Lanes::F64x2 => binary(Punpcklqdq, vector, self.reg(scalar)),
            _ => {
                let scalar = self.operand(scalar, size_of(lanes.ty()));
                packed([Pinsrb, Pinsrw, Pinsrd, Pinsrq][lanes as usize]).src(vector).rm(scalar).imm(lane)
            }
        }
    }

    /// A scalar in lane 0. If it has at least 32 bits, the other lanes are zero.
    fn alone_in_vector(&mut self, lanes: Lanes, scalar: Value) -> Inst {
        let size = word_size(lanes.ty());
        match (lanes, self.operand(scalar, size)) {
            (Lanes::F32x4, operand) if operand.is_reg() => binary(Insertps, operand.base, operand.base).imm(0b1110),
            (Lanes::F64x2, operand) if operand.is_reg() => unary(Movq, operand.base),
            (_, operand) => Inst::new(M::ToXmm, size).rm(operand),
        }
    }

    fn moved_to_xmm(&mut self, integer: Value) -> Reg {
        let lanes = Lanes::int(self.dfg.ty(integer).bytes() as usize);
        let inst = self.alone_in_vector(lanes, integer);
        self.vector(inst)
    }
}

/// The instruction for an operation that needs nothing else.
fn instruction_for(inst: &ir::Inst) -> Packed {
    let choices: &[Packed] = match inst.op {
        Op::VMul => return [Pmullw, Pmullw, Pmulld, Pmulld, Mulps, Mulpd][inst.lanes() as usize],
        Op::VAdd => &[Paddb, Paddw, Paddd, Paddq, Addps, Addpd],
        Op::VSub => &[Psubb, Psubw, Psubd, Psubq, Subps, Subpd],
        Op::VDiv => &[Divps, Divpd],
        Op::VSMin => &[Pminsb, Pminsw, Pminsd],
        Op::VSMax => &[Pmaxsb, Pmaxsw, Pmaxsd],
        Op::VUMin => &[Pminub, Pminuw, Pminud],
        Op::VUMax => &[Pmaxub, Pmaxuw, Pmaxud],
        Op::VFMin => &[Minps, Minpd],
        Op::VFMax => &[Maxps, Maxpd],
        Op::VAbs => &[Pabsb, Pabsw, Pabsd],
        Op::VSAddSat => &[Paddsb, Paddsw],
        Op::VUAddSat => &[Paddusb, Paddusw],
        Op::VSSubSat => &[Psubsb, Psubsw],
        Op::VUSubSat => &[Psubusb, Psubusw],
        Op::VAverage => &[Pavgb, Pavgw],
        Op::VSMulHi => &[Pmulhw],
        Op::VUMulHi => &[Pmulhuw],
        Op::VSMulHalves => &[Pmuldq],
        Op::VUMulHalves => &[Pmuludq],
        Op::VDot => &[Pmaddwd],
        Op::VDistance => &[Psadbw],
        Op::VSqrt => &[Sqrtps, Sqrtpd],
        Op::VSNarrow => &[Packsswb, Packssdw],
        Op::VUNarrow => &[Packuswb, Packusdw],
        Op::VSToF => &[Cvtdq2ps, Cvtdq2pd],
        Op::VFToS => &[Cvttps2dq, Cvttpd2dq],
        Op::VFConvert => &[Cvtps2pd, Cvtpd2ps],
        op => unreachable!("`{op}` is not legal on vectors"),
    };
    for_lanes(inst, choices)
}

/// Picks from instructions that are in the order of [`Op::lanes`].
fn for_lanes(inst: &ir::Inst, choices: &[Packed]) -> Packed {
    choices[inst.lanes() as usize - inst.op.lanes()[0] as usize]
}

pub(super) fn packed(instruction: Packed) -> Inst {
    Inst::new(M::Packed(instruction), Size::S128)
}

pub(super) fn unary(instruction: Packed, operand: impl Into<Operand>) -> Inst {
    packed(instruction).rm(operand)
}

pub(super) fn binary(instruction: Packed, first: Reg, second: Reg) -> Inst {
    packed(instruction).src(first).rm(second)
}
