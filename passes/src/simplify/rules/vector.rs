//! Rules for vectors. A lane that only moves from one vector to another becomes a shuffle, and shuffles merge.

use super::Simplifier;
use rivus_ir_cfg::{Dfg, Emit, EmitVector, FloatCond, Inst, IntCond, Lanes, Op, Type, Value, ZERO_BYTE};
use std::array::from_fn;

/// How many insertions and shuffles one instruction looks through, which is enough for one in each lane.
const MAX_STEPS: usize = 16;

pub(super) fn logic(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let &Inst { op, ty, args: [x, y, _], .. } = inst;
    match (op, s.constant(y)) {
        _ if ty != Type::V128 => None,
        (Op::Xor, _) if x == y => Some(s.int(ty, 0)),
        _ if x == y => Some(x),
        (Op::And, Some(u128::MAX)) | (Op::Or | Op::Xor, Some(0)) => Some(x),
        (Op::And, Some(0)) => Some(s.int(ty, 0)),
        (Op::Or, Some(u128::MAX)) => Some(y),
        (Op::Xor, Some(mask)) => s.with_constant(op, x).filter(|&(_, first)| first == mask).map(|(x, _)| x),
        _ => None,
    }
}

pub(super) fn operation(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let [x, y, z] = inst.args;
    let source = s.dfg[x];
    match inst.op {
        Op::Shuffle => {
            let is_undefined = s.dfg[y].op == Op::Undef;
            let stays = |(at, index): (u8, u8)| index == at || (is_undefined && index / 16 == 1);
            (0..).zip(s.dfg.const_bits(z)?.to_le_bytes()).all(stays).then_some(x)
        }
        Op::ExtractLane => {
            let scalar = match source.op {
                Op::Splat => source.args[0],
                Op::InsertLane if source.lane() == inst.lane() => source.args[1],
                Op::Load => return super::memory::lane_of_load(s, inst),
                _ => return None,
            };
            (source.lanes().bits() == inst.ty.bits()).then(|| s.bitcast(inst.ty, scalar))
        }
        Op::InsertLane => {
            let (vector, lane) = extracted(s, y)?;
            let count = inst.lanes().count();
            Some(s.shuffle_lanes(inst.lanes(), x, vector, |at| if at == inst.lane() { count + lane } else { at }))
        }
        Op::Splat => extracted(s, x).map(|(vector, lane)| s.shuffle_lanes(inst.lanes(), vector, vector, |_| lane)),
        Op::VSelect => select(s, x, y, z),
        Op::VShl | Op::VLShr | Op::VAShr => (s.constant(y)? % u128::from(inst.lanes().bits()) == 0).then_some(x),
        Op::VAdd | Op::VSub if !inst.lanes().is_float() => (s.constant(y)? == 0).then_some(x),
        Op::VSigns => without_sign_test(s, inst.lanes(), x).map(|tested| s.vsigns(inst.lanes(), tested)),
        // A lane of a mask is negative exactly if it is all ones.
        Op::VIcmp if let Some(tested) = lowest_bit_test_of_sign(s, inst) => {
            let zero = s.vector_constant(0);
            Some(s.vicmp(inst.lanes(), IntCond::Slt, tested, zero))
        }
        Op::VIcmp => without_sign_test_of(s, inst).filter(|&tested| is_mask(&s.dfg[tested], inst.lanes())),
        _ => None,
    }
}

/// The vector and the lane that a scalar was taken from.
fn extracted(s: &Simplifier<'_>, scalar: Value) -> Option<(Value, usize)> {
    let inst = &s.dfg[s.operands(Op::Bitcast, scalar).map_or(scalar, |[bits, ..]| bits)];
    (inst.op == Op::ExtractLane).then(|| (inst.args[0], inst.lane()))
}

/// For `(x >> (width - 1)) & 1 == 1` on each lane, `x`.
fn lowest_bit_test_of_sign(s: &Simplifier<'_>, compare: &Inst) -> Option<Value> {
    let (lanes, ones) = (compare.lanes(), compare.lanes().splat(1));
    let (shifted, mask) = s.with_constant(Op::And, compare.args[0])?;
    let (x, count) = s.with_constant(Op::VLShr, shifted).filter(|_| s.dfg[shifted].lanes() == lanes)?;
    let tests_one = compare.int_cond() == IntCond::Eq && s.dfg.const_bits(compare.args[1]) == Some(ones);
    (tests_one && mask == ones && count == u128::from(lanes.bits() - 1)).then_some(x)
}

fn is_mask(inst: &Inst, lanes: Lanes) -> bool {
    matches!(inst.op, Op::VIcmp | Op::VFcmp) && inst.lanes().bits() >= lanes.bits()
}

/// For `x < 0` on these lanes, `x`.
fn without_sign_test(s: &Simplifier<'_>, lanes: Lanes, mask: Value) -> Option<Value> {
    let inst = &s.dfg[mask];
    (inst.op == Op::VIcmp && inst.lanes() == lanes).then(|| without_sign_test_of(s, inst))?
}

fn without_sign_test_of(s: &Simplifier<'_>, compare: &Inst) -> Option<Value> {
    (compare.int_cond() == IntCond::Slt && s.dfg.const_bits(compare.args[1]) == Some(0)).then_some(compare.args[0])
}

fn select(s: &mut Simplifier<'_>, mask: Value, x: Value, y: Value) -> Option<Value> {
    if let Some(bytes) = s.dfg.const_bits(mask).map(u128::to_le_bytes) {
        let pattern = from_fn(|at| at as u8 + if bytes[at] == 0 { 16 } else { 0 });
        return bytes.iter().all(|byte| matches!(byte, 0 | 0xff)).then(|| s.shuffle_bytes(x, y, pattern));
    }
    match (s.dfg.const_bits(x), s.dfg.const_bits(y)) {
        _ if x == y => Some(x),
        (_, Some(0)) => Some(s.binary(Op::And, mask, x)),
        (Some(u128::MAX), _) => Some(s.binary(Op::Or, mask, y)),
        (Some(0), _) => {
            let opposite = s.not(mask);
            Some(s.binary(Op::And, opposite, y))
        }
        _ => {
            let test = s.dfg[mask];
            extreme(&test, x, y).map(|op| s.on_lanes(op, test.lanes(), &[x, y]))
        }
    }
}

/// The minimum or maximum that `test ? x : y` is.
fn extreme(test: &Inst, x: Value, y: Value) -> Option<Op> {
    let is_swapped = [[x, y], [y, x]].iter().position(|operands| *operands == test.args[..2])? == 1;
    match test.op {
        Op::VIcmp => match if is_swapped { test.int_cond().swapped() } else { test.int_cond() } {
            IntCond::Slt | IntCond::Sle => Some(Op::VSMin),
            IntCond::Sgt | IntCond::Sge => Some(Op::VSMax),
            IntCond::Ult | IntCond::Ule => Some(Op::VUMin),
            IntCond::Ugt | IntCond::Uge => Some(Op::VUMax),
            IntCond::Eq | IntCond::Ne => None,
        },
        Op::VFcmp => match if is_swapped { test.float_cond().swapped() } else { test.float_cond() } {
            FloatCond::Olt => Some(Op::VFMin),
            FloatCond::Ogt => Some(Op::VFMax),
            _ => None,
        },
        _ => None,
    }
}

/// Makes a `shuffle` or an `extractlane` read from where its bytes first came. Returns whether that changed it.
pub(super) fn trace_to_sources(dfg: &mut Dfg, inst: &mut Inst) -> bool {
    let before = *inst;
    if inst.op == Op::ExtractLane {
        let lanes = inst.lanes();
        let earlier = |&(vector, lane): &(Value, usize)| earlier_lane(dfg, lanes, vector, lane);
        let steps = std::iter::successors(Some((inst.args[0], inst.lane())), earlier);
        let (vector, lane) = steps.take(MAX_STEPS + 1).last().expect("there is a first");
        (inst.args[0], inst.imm) = (vector, lanes.immediate(lane));
    } else if let Some(mut bytes) = origins(dfg, inst) {
        for _ in 0..MAX_STEPS {
            let Some(earlier) = earlier_origins(dfg, &bytes) else { break };
            bytes = earlier;
        }
        inst.args = shuffle_operands(dfg, &bytes);
    }
    *inst != before
}

fn earlier_lane(dfg: &Dfg, lanes: Lanes, vector: Value, lane: usize) -> Option<(Value, usize)> {
    let (inst, size) = (&dfg[vector], lanes.bytes());
    if inst.op == Op::InsertLane {
        let start = inst.lane() * inst.lanes().bytes();
        let is_apart = start + inst.lanes().bytes() <= lane * size || (lane + 1) * size <= start;
        return is_apart.then_some((inst.args[0], lane));
    }
    let bytes = &origins(dfg, inst)?[lane * size..][..size];
    let Origin::In(source, start) = bytes[0] else { return None };
    let is_whole = start % size == 0 && (start..).zip(bytes).all(|(at, &byte)| byte == Origin::In(source, at));
    is_whole.then_some((source, start / size))
}

/// Where a byte comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    In(Value, usize),
    Zero,
    Undefined,
}

type Origins = [Origin; 16];

/// The bytes of a shuffle with a constant pattern.
fn origins(dfg: &Dfg, inst: &Inst) -> Option<Origins> {
    let pattern = (inst.op == Op::Shuffle).then(|| dfg.const_bits(inst.args[2]))??;
    Some(pattern.to_le_bytes().map(usize::from).map(|index| match inst.args[..2].get(index / 16) {
        Some(&source) if dfg[source].op == Op::Undef => Origin::Undefined,
        Some(&source) if dfg.const_bits(source) != Some(0) => Origin::In(source, index % 16),
        _ => Origin::Zero,
    }))
}

/// The same bytes with one or both of the shuffles that they come from bypassed, if two vectors still hold them all.
fn earlier_origins(dfg: &Dfg, bytes: &Origins) -> Option<Origins> {
    let [first, second] = sources(bytes)?;
    let inner = [first, second].map(|source| origins(dfg, &dfg[source?]));
    let bypass = |inner: [Option<Origins>; 2]| {
        let earlier = bytes.map(|byte| match byte {
            Origin::In(source, at) => inner[usize::from(Some(source) != first)].map_or(byte, |inner| inner[at]),
            _ => byte,
        });
        (earlier != *bytes && sources(&earlier).is_some()).then_some(earlier)
    };
    [inner, [inner[0], None], [None, inner[1]]].into_iter().find_map(bypass)
}

/// The vectors that hold the bytes, if there are at most two.
fn sources(bytes: &Origins) -> Option<[Option<Value>; 2]> {
    let mut sources = [None; 2];
    for byte in bytes {
        if let Origin::In(source, _) = *byte {
            *sources.iter_mut().find(|known| known.is_none_or(|known| known == source))? = Some(source);
        }
    }
    Some(sources)
}

fn shuffle_operands(dfg: &mut Dfg, bytes: &Origins) -> [Value; 3] {
    let sources = sources(bytes).expect("a shuffle has two sources");
    let [first, second] = sources.map(|source| source.unwrap_or_else(|| dfg.undef(Type::V128)));
    let pattern = from_fn(|at| match bytes[at] {
        Origin::In(source, index) => index as u8 + if source == first { 0 } else { 16 },
        Origin::Zero => ZERO_BYTE,
        Origin::Undefined => at as u8 + if sources[1].is_none() { 16 } else { 0 },
    });
    [first, second, dfg.constant(Type::V128, u128::from_le_bytes(pattern))]
}
