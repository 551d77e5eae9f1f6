//! Vector arithmetic, mostly in terms of the scalar arithmetic of each lane.

use super::{Outcome, eval, float};
use crate::{FloatCond, Inst, IntCond, Lanes, Op, Type};

/// The operands that an operation does not have are zero.
pub(super) fn compute(inst: &Inst, [a, b, c]: [u128; 3]) -> u128 {
    use Op::*;
    match inst.op {
        VSelect => return a & b | !a & c,
        Shuffle => {
            let bytes = [a.to_le_bytes(), b.to_le_bytes()];
            let pick = |index: u8| bytes.as_flattened().get(usize::from(index)).copied().unwrap_or(0);
            return u128::from_le_bytes(c.to_le_bytes().map(pick));
        }
        _ => {}
    }
    let lanes = inst.lanes();
    let (ty, count) = (lanes.ty(), lanes.count());
    let signed = |vector, at| ty.signed(lanes.get(vector, at));
    match inst.op {
        Splat => lanes.splat(a),
        ExtractLane => lanes.get(a, inst.lane()),
        InsertLane => lanes.build(|at| if at == inst.lane() { b } else { lanes.get(a, at) }),
        VSigns => (0..count).map(|at| u128::from(signed(a, at) < 0) << at).sum(),
        VSExt => Lanes::int(2 * lanes.bytes()).build(|at| signed(a, at) as u128),
        VSNarrow | VUNarrow => {
            let narrow = Lanes::int(lanes.bytes() / 2);
            narrow.build(|at| saturate(narrow.ty(), inst.op == VSNarrow, signed([a, b][at / count], at % count)))
        }
        VDot => {
            Lanes::I32x4.build(|at| (2 * at..2 * at + 2).map(|at| signed(a, at) * signed(b, at)).sum::<i128>() as u128)
        }
        VDistance => {
            Lanes::I64x2.build(|at| (8 * at..8 * at + 8).map(|at| lanes.get(a, at).abs_diff(lanes.get(b, at))).sum())
        }
        VSToF => convert(SToF, Lanes::I32x4, lanes, a),
        VFToS => convert(FToS, lanes, Lanes::I32x4, a),
        VFConvert => convert(FConvert, lanes, if lanes == Lanes::F32x4 { Lanes::F64x2 } else { Lanes::F32x4 }, a),
        VShl | VLShr | VAShr => lanes.build(|at| lane(inst, ty, lanes.get(a, at), b)),
        _ => lanes.build(|at| lane(inst, ty, lanes.get(a, at), lanes.get(b, at))),
    }
}

/// One lane of an operation that keeps its lanes apart.
fn lane(inst: &Inst, ty: Type, a: u128, b: u128) -> u128 {
    use Op::*;
    let scalar = |op: Op| bits(eval(&Inst::new(op, ty, &[]), ty, &[a, b][..op.arity()]));
    let holds = |cond: FloatCond| bits(eval(&Inst::new(Fcmp, Type::Bool, &[]).with_imm(cond as u64), ty, &[a, b])) == 1;
    let first_if = |is_first: bool| if is_first { a } else { b };
    match inst.op {
        VAdd => scalar(if ty.is_float() { FAdd } else { Add }),
        VSub => scalar(if ty.is_float() { FSub } else { Sub }),
        VMul => scalar(if ty.is_float() { FMul } else { Mul }),
        VDiv => scalar(FDiv),
        VSMulHi => scalar(SMulHi),
        VUMulHi => scalar(UMulHi),
        VShl => scalar(Shl),
        VLShr => scalar(LShr),
        VAShr => scalar(AShr),
        VSqrt => scalar(FSqrt),
        VFloor => scalar(FFloor),
        VCeil => scalar(FCeil),
        VTrunc => scalar(FTrunc),
        VNearest => bits(float::eval(inst, ty, &[a])),
        VSMin => first_if(IntCond::Slt.holds(ty, a, b)),
        VSMax => first_if(IntCond::Sgt.holds(ty, a, b)),
        VUMin => a.min(b),
        VUMax => a.max(b),
        VFMin => first_if(holds(FloatCond::Olt)),
        VFMax => first_if(holds(FloatCond::Ogt)),
        VAbs => ty.signed(a).unsigned_abs(),
        VSAddSat => saturate(ty, true, ty.signed(a) + ty.signed(b)),
        VSSubSat => saturate(ty, true, ty.signed(a) - ty.signed(b)),
        VUAddSat => (a + b).min(ty.mask()),
        VUSubSat => a.saturating_sub(b),
        VAverage => (a + b).div_ceil(2),
        VSMulHalves => (Type::I32.signed(a) * Type::I32.signed(b)) as u128,
        VUMulHalves => (a & Type::I32.mask()) * (b & Type::I32.mask()),
        VIcmp => u128::from(inst.int_cond().holds(ty, a, b)).wrapping_neg(),
        VFcmp => u128::from(holds(inst.float_cond())).wrapping_neg(),
        op => unreachable!("`{op}` is not lane-wise"),
    }
}

/// Converts as many of the lowest lanes as both sides have. The rest are zero.
fn convert(op: Op, from: Lanes, to: Lanes, vector: u128) -> u128 {
    let scalar = Inst::new(op, to.ty(), &[]);
    to.build(|at| if at < from.count() { bits(eval(&scalar, from.ty(), &[from.get(vector, at)])) } else { 0 })
}

fn saturate(ty: Type, signed: bool, value: i128) -> u128 {
    let greatest = (ty.mask() >> u32::from(signed)) as i128;
    value.clamp(if signed { -greatest - 1 } else { 0 }, greatest) as u128
}

fn bits(outcome: Outcome) -> u128 {
    outcome.bits().expect("no operation on a lane can fail")
}
