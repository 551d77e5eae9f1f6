//! Shuffles. `pshufb` can do any, but it takes one vector, overwrites it, and needs its pattern in a register.

use super::Selector;
use super::float::logic;
use super::vector::{binary, packed, unary};
use crate::mir::Packed::{self, *};
use crate::mir::{Class, Inst, Op as M, Reg, VectorLogic};
use rivus_ir_cfg::{self as ir, Lanes, Op, ZERO_BYTE};
use std::array::from_fn;

/// Where a byte of the result comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Byte {
    /// 0 to 15 are in the first vector, and 16 to 31 in the second.
    At(usize),
    Zero,
    Any,
}

#[derive(Clone, Copy)]
struct Pattern([Byte; 16]);

impl Selector<'_> {
    pub(super) fn shuffle(&mut self, inst: &ir::Inst) -> Inst {
        let [first, second, indices] = inst.args;
        let Some(bits) = self.dfg.const_bits(indices) else {
            // `pshufb` ignores the bits that this mask clears.
            let [unmasked, mask, _] = self.dfg[indices].args;
            let is_implied = self.dfg.const_bits(mask) == Some(Lanes::I8x16.splat(0x8f));
            return binary(Pshufb, self.reg(first), self.reg(if is_implied { unmasked } else { indices }));
        };
        let pattern = Pattern(bits.to_le_bytes().map(usize::from).map(|index| match [first, second].get(index / 16) {
            Some(&source) if self.dfg[source].op == Op::Undef => Byte::Any,
            Some(&source) if self.dfg.const_bits(source) == Some(0) => Byte::Zero,
            Some(_) => Byte::At(if first == second { index % 16 } else { index }),
            None => Byte::Zero,
        }));
        let (source, pattern) = match [0, 1].map(|side| pattern.0.iter().any(|byte| byte.is_from(side))) {
            [false, false] => return Inst::bare(M::FloatZero),
            [true, false] => (first, pattern),
            [false, true] => (second, pattern.swapped()),
            [true, true] => {
                let sources = [self.reg(first), self.reg(second)];
                return self.merge(sources, pattern);
            }
        };
        if let Some((instruction, bytes)) = pattern.widening()
            && let Some(memory) = self.loaded_bytes(source, bytes)
        {
            return unary(instruction, memory);
        }
        let source = self.reg(source);
        self.permute(source, pattern)
    }

    /// One lane in all of them.
    pub(super) fn broadcast(&mut self, vector: Reg, lanes: Lanes, lane: usize) -> Inst {
        self.permute(vector, Pattern(from_fn(|at| Byte::At(lane * lanes.bytes() + at % lanes.bytes()))))
    }

    /// A shuffle of one vector.
    fn permute(&mut self, vector: Reg, pattern: Pattern) -> Inst {
        if pattern.fits(Byte::At) {
            return Inst::copy(Class::Vector, Reg::NONE, vector);
        } else if let Some(words) = pattern.words(from_fn(|at| at)) {
            return unary(Pshufd, vector).imm(word_selector(words));
        }
        if let Some((instruction, _)) = pattern.widening() {
            return unary(instruction, vector);
        }
        for count in 1..16 {
            if pattern.fits(|at| if at + count < 16 { Byte::At(at + count) } else { Byte::Zero }) {
                return packed(Psrldq).src(vector).imm(count as i32);
            } else if pattern.fits(|at| at.checked_sub(count).map_or(Byte::Zero, Byte::At)) {
                return packed(Pslldq).src(vector).imm(count as i32);
            }
        }
        if pattern.fits(|at| if pattern.0[at] == Byte::Zero { Byte::Zero } else { Byte::At(at) }) {
            let mask = u128::from_le_bytes(pattern.0.map(|byte| if byte == Byte::Zero { 0 } else { 0xff }));
            return logic(VectorLogic::And, vector, self.vector_constant(mask));
        }
        let indices = pattern.0.map(|byte| if let Byte::At(index) = byte { index as u8 } else { ZERO_BYTE });
        binary(Pshufb, vector, self.vector_constant(u128::from_le_bytes(indices)))
    }

    /// A shuffle of two vectors. If no one instruction does it, each is put in order by itself, and then they are joined.
    fn merge(&mut self, [first, second]: [Reg; 2], pattern: Pattern) -> Inst {
        // For each pair of bytes, whether a side has a part in it.
        let pairs = |side| from_fn::<_, 8, _>(|at| pattern.0[2 * at..][..2].iter().any(|byte| byte.is_from(side)));
        let (firsts, seconds) = (pairs(0), pairs(1));
        let can_blend = (0..8).all(|at| !(firsts[at] && seconds[at]));
        let is_in_place = pattern.fits(|at| Byte::At(at + 16 * usize::from(seconds[at / 2])));
        let single = || single_merge(first, second, pattern).or_else(|| single_merge(second, first, pattern.swapped()));
        if !is_in_place && let Some(inst) = single() {
            return inst;
        }

        let [first, second] = [(first, 0), (second, 1)].map(|(vector, side)| {
            let part = Pattern(from_fn(|at| match pattern.0[at] {
                Byte::At(index) if index / 16 == side => Byte::At(index % 16),
                _ if can_blend && usize::from(seconds[at / 2]) != side => Byte::Any,
                Byte::Any => Byte::Any,
                _ => Byte::Zero,
            }));
            if part.fits(Byte::At) {
                return vector;
            }
            let inst = self.permute(vector, part);
            self.vector(inst)
        });
        if can_blend {
            binary(Pblendw, first, second).imm((0..8).map(|at| i32::from(seconds[at]) << at).sum())
        } else {
            logic(VectorLogic::Or, first, second)
        }
    }
}

fn single_merge(first: Reg, second: Reg, pattern: Pattern) -> Option<Inst> {
    let interleavings =
        [[Punpcklbw, Punpckhbw], [Punpcklwd, Punpckhwd], [Punpckldq, Punpckhdq], [Punpcklqdq, Punpckhqdq]];
    for (size, halves) in [1, 2, 4, 8].into_iter().zip(interleavings) {
        for (start, instruction) in [0, 8].into_iter().zip(halves) {
            if pattern.fits(|at| Byte::At(at / size % 2 * 16 + start + at / size / 2 * size + at % size)) {
                return Some(binary(instruction, first, second));
            }
        }
    }
    if let Some(count) = (1..16).find(|count| pattern.fits(|at| Byte::At(at + count))) {
        return Some(binary(Palignr, second, first).imm(count as i32));
    }
    if let Some(words) = pattern.words([0, 1, 4, 5]).filter(|words| words.map(|word| word / 4) == [0, 0, 1, 1]) {
        return Some(binary(Shufps, first, second).imm(word_selector(words)));
    }
    let words = pattern.words([0, 1, 2, 3])?;
    let mut moved = (0..4).filter(|&at| words[at] != at);
    let only = moved.next().filter(|&at| words[at] >= 4 && moved.next().is_none())?;
    Some(binary(Insertps, first, second).imm(((words[only] % 4) << 6 | only << 4) as i32))
}

/// The immediate that picks four words, with two bits for each.
fn word_selector(words: [usize; 4]) -> i32 {
    (0..4).map(|at| (words[at] % 4) << (2 * at)).sum::<usize>() as i32
}

impl Byte {
    fn is_from(self, side: usize) -> bool {
        matches!(self, Byte::At(index) if index / 16 == side)
    }
}

impl Pattern {
    /// Whether an instruction that gives these bytes will do.
    fn fits(self, gives: impl Fn(usize) -> Byte) -> bool {
        self.0.iter().enumerate().all(|(at, &byte)| byte == Byte::Any || byte == gives(at))
    }

    /// The instruction that extends lanes with zeros in this way, and how many bytes it reads.
    fn widening(self) -> Option<(Packed, usize)> {
        let widenings = [
            (Pmovzxbw, 1, 2),
            (Pmovzxbd, 1, 4),
            (Pmovzxbq, 1, 8),
            (Pmovzxwd, 2, 4),
            (Pmovzxwq, 2, 8),
            (Pmovzxdq, 4, 8),
        ];
        let (instruction, from, to) = widenings.into_iter().find(|&(_, from, to)| {
            self.fits(|at| if at % to < from { Byte::At(at / to * from + at % to) } else { Byte::Zero })
        })?;
        Some((instruction, 16 / to * from))
    }

    /// The same with the two vectors the other way round.
    fn swapped(self) -> Pattern {
        Pattern(self.0.map(|byte| if let Byte::At(index) = byte { Byte::At(index ^ 16) } else { byte }))
    }

    /// The 32-bit words that it picks, if it keeps them whole. Where any will do, that is the `preferred` one.
    fn words(self, preferred: [usize; 4]) -> Option<[usize; 4]> {
        let word_of = |byte: &Byte| if let Byte::At(index) = byte { Some(index / 4) } else { None };
        let words = from_fn(|at| self.0[4 * at..][..4].iter().find_map(word_of).unwrap_or(preferred[at]));
        self.fits(|at| Byte::At(4 * words[at / 4] + at % 4)).then_some(words)
    }
}
