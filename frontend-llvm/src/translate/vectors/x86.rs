//! The `llvm.x86.*` intrinsics of SSE and AVX, in terms of operations that any target could have.

use super::{Vector, lanes_of};
use crate::error::{Result, refuse};
use crate::records::{Operand, TypeId};
use crate::translate::Translator;
use crate::translate::values::one;
use rivus_ir_cfg::Lanes::{F32x4, I8x16, I16x8, I32x4, I64x2};
use rivus_ir_cfg::{AtomicOrdering, Emit, EmitVector, Flags, FloatCond, Inst, IntCond, Lanes, Op, Type, Value, Values};

/// What an intrinsic does. Its lanes are those of its first argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum X86 {
    /// One operation. If `only_low`, the other lanes of the result are those of the first argument.
    Plain {
        op: Op,
        only_low: bool,
    },
    /// A shift by a scalar or by the low 64 bits of a vector. A count is not taken modulo the width.
    Shift(Op),
    /// An operation on neighbouring lanes, first those of one argument and then those of the other.
    Horizontal(Op),
    AddSub,
    Compare {
        only_low: bool,
    },
    CompareLow(FloatCond),
    Round {
        only_low: bool,
    },
    Reciprocal {
        of_root: bool,
        only_low: bool,
    },
    ToIntegers {
        rounds: bool,
    },
    LowToSingle,
    InsertSingle,
    LookUp,
    Blend,
    ApplySign,
    MultiplyBytes,
    MultiplyRounding,
    /// Whether `a & b` and `!a & b` are zero, where that matters.
    Test([Option<IntCond>; 2]),
    Load,
    Crc32,
    Fence,
}

/// Looks up a name without `llvm.x86.`. In a pattern, `b`, `h`, `w` and `q` stand for 128 to 512 bits of integers with
/// 8, 16, 32 and 64 bits, and `s` and `d` for floats and doubles.
pub fn look_up_x86(name: &str) -> Option<(X86, &'static str)> {
    use Op::*;
    use X86::*;
    const QUARTERED: [&str; 8] = ["pack", "pavg", "pmul", "psad", "pshuf.", "psll", "psrl", "psra"];
    let (level, name) = name.split_once('.')?;
    let name = [".128", ".256", ".512"].iter().find_map(|width| name.strip_suffix(width)).unwrap_or(name);
    // Of AVX-512, these do to each quarter what SSE does.
    let (level, name) = match (level, name) {
        ("avx512", "pmaddw.d") => ("sse2", "pmadd.wd"),
        ("avx512", "pmaddubs.w") => ("ssse3", "pmadd.ub.sw"),
        ("avx512", _) if QUARTERED.iter().any(|stem| name.starts_with(stem)) => ("sse2", name),
        other => other,
    };
    let undotted = (name.starts_with("cvt") || name.starts_with("blendv")).then(|| name.replace('.', ""));
    let name = undotted.as_deref().unwrap_or(name);
    if !matches!(level, "sse" | "sse2" | "sse3" | "ssse3" | "sse41" | "sse42" | "avx" | "avx2") {
        return None;
    }
    let plain = |op| Plain { op, only_low: false };
    Some(match name {
        "sfence" | "lfence" | "mfence" => (X86::Fence, "v"),
        "ldu.dq" => (X86::Load, "bp"),
        "crc32.32.8" | "crc32.32.16" | "crc32.32.32" | "crc32.64.64" => (X86::Crc32, "nnn"),
        "pmovmskb" => (plain(VSigns), "nb"),
        "packsswb" => (plain(VSNarrow), "bhh"),
        "packuswb" => (plain(VUNarrow), "bhh"),
        "packssdw" => (plain(VSNarrow), "hww"),
        "packusdw" => (plain(VUNarrow), "hww"),
        "pmadd.wd" => (plain(VDot), "whh"),
        "pmulh.w" => (plain(VSMulHi), "hhh"),
        "pmulhu.w" => (plain(VUMulHi), "hhh"),
        "psad.bw" => (plain(VDistance), "qbb"),
        "pavg.b" => (plain(VAverage), "bbb"),
        "pavg.w" => (plain(VAverage), "hhh"),
        "pshuf.b" => (LookUp, "bbb"),
        "pmadd.ub.sw" => (MultiplyBytes, "hbb"),
        "pmul.hr.sw" => (MultiplyRounding, "hhh"),
        "phadd.sw" => (Horizontal(VSAddSat), "hhh"),
        "phsub.sw" => (Horizontal(VSSubSat), "hhh"),
        "pblendvb" => (Blend, "bbbb"),
        "blendvps" => (Blend, "ssss"),
        "blendvpd" => (Blend, "dddd"),
        "insertps" => (InsertSingle, "sssn"),
        "ptestz" => (Test([Some(IntCond::Eq), None]), "nqq"),
        "ptestc" => (Test([None, Some(IntCond::Eq)]), "nqq"),
        "ptestnzc" => (Test([Some(IntCond::Ne); 2]), "nqq"),
        "cvtpd2ps" => (plain(VFConvert), "sd"),
        "cvtsd2ss" => (LowToSingle, "ssd"),
        _ if let Some((from, to)) = name.strip_prefix("cvt").and_then(|rest| rest.split_once('2')) => {
            let pattern = match (from.strip_prefix('t').unwrap_or(from), to) {
                ("ps", "dq") => "ws",
                ("pd", "dq") => "wd",
                ("ss", "si" | "si64") => "ns",
                ("sd", "si" | "si64") => "nd",
                _ => return None,
            };
            (ToIntegers { rounds: !from.starts_with('t') }, pattern)
        }
        _ => return look_up_family(name),
    })
}

/// The intrinsics whose names end in the type of their lanes.
fn look_up_family(name: &str) -> Option<(X86, &'static str)> {
    use Op::*;
    use X86::*;
    let (stem, suffix) = name.split_once('.')?;
    let [unary, binary, unary_imm, binary_imm, test, low_test] = match suffix {
        "b" => ["", "bbb", "", "", "", ""],
        "w" => ["", "hhh", "hhn", "", "", ""],
        "d" => ["", "www", "wwn", "", "", ""],
        "q" => ["", "qqq", "qqn", "", "", ""],
        "ps" | "ss" => ["ss", "sss", "ssn", "sssn", "ns", "nss"],
        "pd" | "sd" => ["dd", "ddd", "ddn", "dddn", "nd", "ndd"],
        _ => return None,
    };
    let (is_float, only_low) = (suffix.len() == 2, suffix.starts_with('s'));
    Some(match (stem, is_float) {
        ("psll", false) => (Shift(VShl), binary),
        ("psrl", false) => (Shift(VLShr), binary),
        ("psra", false) => (Shift(VAShr), binary),
        ("pslli", false) if suffix != "b" => (Shift(VShl), unary_imm),
        ("psrli", false) if suffix != "b" => (Shift(VLShr), unary_imm),
        ("psrai", false) if suffix != "b" => (Shift(VAShr), unary_imm),
        ("psign", false) => (ApplySign, binary),
        ("phadd", false) | ("hadd", true) => (Horizontal(VAdd), binary),
        ("phsub", false) | ("hsub", true) => (Horizontal(VSub), binary),
        (_, false) => return None,
        ("addsub", _) => (AddSub, binary),
        ("min", _) => (Plain { op: VFMin, only_low }, binary),
        ("max", _) => (Plain { op: VFMax, only_low }, binary),
        ("movmsk", _) => (Plain { op: VSigns, only_low: false }, test),
        ("cmp", _) => (Compare { only_low }, binary_imm),
        ("round", _) => (Round { only_low }, if only_low { binary_imm } else { unary_imm }),
        ("rcp" | "rsqrt", _) if unary == "ss" => (Reciprocal { of_root: stem == "rsqrt", only_low }, unary),
        _ => {
            let cond = match stem.strip_prefix('u').unwrap_or(stem).strip_prefix("comi")? {
                "eq" => FloatCond::Oeq,
                "lt" => FloatCond::Olt,
                "le" => FloatCond::Ole,
                "gt" => FloatCond::Ogt,
                "ge" => FloatCond::Oge,
                "neq" => FloatCond::Une,
                _ => return None,
            };
            (CompareLow(cond), low_test)
        }
    })
}

impl Translator<'_> {
    /// A wide one does the same to each 128 bits.
    pub fn x86_intrinsic(&mut self, action: X86, result: TypeId, args: &[Operand]) -> Result<Values> {
        let mut operands = [(); 3].map(|()| one(Value::NONE));
        for (operand, arg) in operands.iter_mut().zip(args) {
            *operand = if arg.ty.is_scalar() { one(self.scalar(arg)?) } else { self.vector(arg)?.registers };
        }
        let halves = (0..operands[0].len()).map(|half| operands.each_ref().map(|it| it[half.min(it.len() - 1)]));
        let (first, lanes) = (operands[0][0], args.first().and_then(|first| lanes_of(self.types, first.ty)));
        let result_halves = self.types[result].size.div_ceil(16) as usize;
        let mut values: Values = match (action, lanes) {
            (X86::Test(conds), _) => one(self.test_bits(conds, halves)),
            (_, Some(lanes)) => {
                halves.map(|half| self.x86_on_lanes(action, lanes, result, args, half)).collect::<Result<_>>()?
            }
            (X86::Load, _) => {
                (0..result_halves).map(|half| self.load(Type::V128, first, 16 * half as i32, Flags::empty())).collect()
            }
            (X86::Crc32, _) if matches!(args[1].ty.bits(), 8 | 16 | 32 | 64) => {
                let state = self.int_resize(first, args[0].ty.bits(), 32, false);
                one(self.emit(Inst::new(Op::Crc32, Type::I32, &[operands[1][0], state])))
            }
            (X86::Fence, _) => return Ok(self.fence(Flags::atomic(AtomicOrdering::SeqCst))),
            _ => refuse!("`crc32` cannot read `{}`", self.types.name(args[1].ty)),
        };
        match (action, &values[..], lanes) {
            _ if values.len() == result_halves => {}
            (X86::Plain { op: Op::VSigns, .. }, &[low, high], Some(lanes)) => {
                let high = self.binary_imm(Op::Shl, high, lanes.count() as i64);
                values = one(self.binary(Op::Or, low, high));
            }
            // Each half has filled half a register.
            (X86::Plain { op: Op::VFConvert, .. } | X86::ToIntegers { .. }, &[low, high], _) if !result.is_scalar() => {
                values = one(self.shuffle_lanes(I64x2, low, high, |at| 2 * at));
            }
            _ => refuse!("the vectors of this intrinsic differ in width"),
        }
        if result.is_scalar() {
            return Ok(one(self.int_resize(values[0], self.dfg().ty(values[0]).bits(), result.bits(), false)));
        }
        Ok(self.unpack_lanes(&Vector { registers: values, ..Vector::empty(self.types, result) }, result))
    }

    fn test_bits(&mut self, conds: [Option<IntCond>; 2], halves: impl Iterator<Item = [Value; 3]> + Clone) -> Value {
        let (mut holds, zero) = (self.dfg_mut().bool(true), self.vector_constant(0));
        for (cond, inverts) in conds.into_iter().zip([false, true]) {
            let Some(cond) = cond else { continue };
            let tested = halves.clone().fold(zero, |so_far, [a, b, _]| {
                let mask = if inverts { self.binary_imm(Op::Xor, a, -1) } else { a };
                let tested = self.binary(Op::And, mask, b);
                if so_far == zero { tested } else { self.binary(Op::Or, so_far, tested) }
            });
            let zero_bytes = self.vicmp(I8x16, IntCond::Eq, tested, zero);
            let zero_bytes = self.vsigns(I8x16, zero_bytes);
            let this = self.icmp_imm(cond, zero_bytes, 0xffff);
            holds = self.binary(Op::And, holds, this);
        }
        holds
    }

    fn x86_on_lanes(
        &mut self,
        action: X86,
        lanes: Lanes,
        result: TypeId,
        args: &[Operand],
        [a, b, c]: [Value; 3],
    ) -> Result<Value> {
        let (count, integers, zero) = (lanes.count(), Lanes::int(lanes.bytes()), self.vector_constant(0));
        let immediate = |t: &Self| t.immediate(&args[args.len() - 1]).map(|bits| bits as usize);
        let (value, only_low) = match action {
            X86::Plain { op: Op::VSigns, .. } => return Ok(self.vsigns(integers, a)),
            X86::Plain { op, only_low } => (self.on_lanes(op, lanes, &[a, b][..op.arity()]), only_low),
            X86::Shift(op) => return self.unbounded_shift(op, lanes, a, &args[1]),
            X86::Horizontal(op) => {
                let sides = [0, 1].map(|side| self.shuffle_lanes(lanes, a, b, |at| 2 * at + side));
                (self.on_lanes(op, lanes, &sides), false)
            }
            X86::AddSub => {
                let [difference, sum] = [Op::VSub, Op::VAdd].map(|op| self.on_lanes(op, lanes, &[a, b]));
                (self.shuffle_lanes(lanes, difference, sum, |at| at + at % 2 * count), false)
            }
            X86::Compare { only_low } => {
                use FloatCond::*;
                // The next bit only says which NaNs signal.
                let conds = [Oeq, Olt, Ole, Uno, Une, Uge, Ugt, Ord, Ueq, Ult, Ule, False, One, Oge, Ogt, True];
                (self.vfcmp(lanes, conds[immediate(self)? % 16], a, b), only_low)
            }
            X86::CompareLow(cond) => {
                let [a, b] = [a, b].map(|vector| self.extract_lane(lanes, vector, 0));
                return Ok(self.fcmp(cond, a, b));
            }
            X86::Round { only_low } => {
                // With bit 2, it rounds in the current mode, which is taken to be the default.
                let op = [Op::VNearest, Op::VFloor, Op::VCeil, Op::VTrunc].get(immediate(self)? % 8);
                (self.on_lanes(*op.unwrap_or(&Op::VNearest), lanes, &[if only_low { b } else { a }]), only_low)
            }
            X86::Reciprocal { of_root, only_low } => {
                let divisor = if of_root { self.on_lanes(Op::VSqrt, lanes, &[a]) } else { a };
                let ones = self.vector_constant(F32x4.splat(1f32.to_bits().into()));
                (self.on_lanes(Op::VDiv, lanes, &[ones, divisor]), only_low)
            }
            X86::ToIntegers { rounds } => {
                let whole = if rounds { self.on_lanes(Op::VNearest, lanes, &[a]) } else { a };
                if !result.is_scalar() {
                    return Ok(self.on_lanes(Op::VFToS, lanes, &[whole]));
                }
                let low = self.extract_lane(lanes, whole, 0);
                let integer = self.cast(Op::FToS, if result == TypeId::I64 { Type::I64 } else { Type::I32 }, low);
                return Ok(self.unary(Op::Freeze, integer));
            }
            X86::LowToSingle => (self.on_lanes(Op::VFConvert, Lanes::F64x2, &[b]), true),
            X86::InsertSingle => {
                let control = immediate(self)?;
                let (from, to) = (control >> 6 & 3, control >> 4 & 3);
                let choose = |at| match at {
                    _ if control >> at & 1 == 1 => 2 * count,
                    _ if at == to => count + from,
                    _ => at,
                };
                (self.shuffle_lanes(lanes, a, b, choose), false)
            }
            X86::LookUp => {
                let pattern = self.mask_lanes(Op::And, lanes, b, 0x8f);
                (self.emit(Inst::new(Op::Shuffle, Type::V128, &[a, zero, pattern])), false)
            }
            X86::Blend => {
                let mask = self.vicmp(integers, IntCond::Slt, c, zero);
                (self.vselect(mask, b, a), false)
            }
            X86::ApplySign => {
                let [is_negative, is_nonzero] =
                    [IntCond::Slt, IntCond::Ne].map(|cond| self.vicmp(lanes, cond, b, zero));
                let flipped = self.binary(Op::Xor, a, is_negative);
                let signed = self.on_lanes(Op::VSub, lanes, &[flipped, is_negative]);
                (self.binary(Op::And, signed, is_nonzero), false)
            }
            X86::MultiplyBytes => {
                let raised = [a, b].map(|bytes| self.shift_lanes(Op::VShl, I16x8, bytes, 8));
                let products = [raised, [a, b]].map(|[a, b]| {
                    let factors = [self.shift_lanes(Op::VLShr, I16x8, a, 8), self.shift_lanes(Op::VAShr, I16x8, b, 8)];
                    self.on_lanes(Op::VMul, I16x8, &factors)
                });
                (self.on_lanes(Op::VSAddSat, I16x8, &products), false)
            }
            X86::MultiplyRounding => {
                // Twice the upper half of the product, plus half of the two bits below that, rounded up.
                let [low, high] = [Op::VMul, Op::VSMulHi].map(|op| self.on_lanes(op, lanes, &[a, b]));
                let (low, high) =
                    (self.shift_lanes(Op::VLShr, lanes, low, 14), self.shift_lanes(Op::VShl, lanes, high, 1));
                let rounding = self.on_lanes(Op::VAverage, lanes, &[low, zero]);
                (self.on_lanes(Op::VAdd, lanes, &[high, rounding]), false)
            }
            X86::Test(_) | X86::Load | X86::Crc32 | X86::Fence => unreachable!("they do not work half by half"),
        };
        Ok(if only_low { self.shuffle_lanes(lanes, a, value, |at| if at == 0 { count } else { at }) } else { value })
    }

    fn unbounded_shift(&mut self, op: Op, lanes: Lanes, vector: Value, count: &Operand) -> Result<Value> {
        let count = if count.ty.is_scalar() {
            self.int64(count, false)?
        } else {
            let counts = self.vector(count)?.registers[0];
            self.extract_lane(I64x2, counts, 0)
        };
        let most = self.int(Type::I32, (lanes.bits() - 1).into());
        let (fits, count) =
            (self.icmp_imm(IntCond::Ult, count, lanes.bits().into()), self.cast(Op::Trunc, Type::I32, count));
        if op == Op::VAShr {
            let count = self.select(fits, count, most);
            return Ok(self.on_lanes(op, lanes, &[vector, count]));
        }
        let (shifted, fits) = (self.on_lanes(op, lanes, &[vector, count]), self.cast(Op::SExt, Type::I32, fits));
        let kept = self.on_lanes(Op::Splat, I32x4, &[fits]);
        Ok(self.binary(Op::And, shifted, kept))
    }
}
