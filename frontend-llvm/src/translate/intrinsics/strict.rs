//! Constrained floating point, which obeys the rounding mode and raises exceptions where the program says.
//!
//! The operations are the usual ones, with their operands and results passed through `opaque`. That keeps them from
//! being folded, merged or dropped, and holds them in order with every call that could set the mode or test a flag.
//! What an intrinsic says of the mode and of exceptions only allows more freedom, so it is not read.

use super::instructions::Form;
use super::{Action, Intrinsic, table};
use crate::error::{Result, refuse};
use crate::records::{Cast, Operand, Traits, TypeId, Val};
use crate::translate::numbers::casts::check_cast;
use crate::translate::{Translator, exactly};
use rivus_ir_cfg::{Emit, Flags, FloatCond, Op, Type, Value, Values};

/// Like [`table::look_up`], for a name after `constrained.`. The pattern leaves out the metadata.
pub fn look_up(name: &str) -> Option<(Action, &'static str)> {
    use Action::*;
    Some(match name {
        "fadd" => (Float(Op::FAdd), "FFF"),
        "fsub" => (Float(Op::FSub), "FFF"),
        "fmul" => (Float(Op::FMul), "FFF"),
        "fdiv" => (Float(Op::FDiv), "FFF"),
        "frem" => (Library("fmod"), "FFF"),
        "fcmp" | "fcmps" => (Compare { signals: name == "fcmps" }, "iFF"),
        "fptosi" => (Convert(Cast::FpToSi), "iF"),
        "fptoui" => (Convert(Cast::FpToUi), "iF"),
        "sitofp" => (Convert(Cast::SiToFp), "Fi"),
        "uitofp" => (Convert(Cast::UiToFp), "Fi"),
        "fptrunc" => (Convert(Cast::FpTrunc), "Ff"),
        "fpext" => (Convert(Cast::FpExt), "Ff"),
        _ => return table::look_up(name).filter(|(action, _)| matches!(action, Float(_) | MulAdd | Library(_))),
    })
}

impl Translator<'_> {
    pub(super) fn constrained_intrinsic(
        &mut self,
        intrinsic: &Intrinsic,
        result: TypeId,
        args: &[Operand],
    ) -> Result<Values> {
        let (args, metadata) = args.split_at(args.iter().take_while(|arg| arg.ty != TypeId::METADATA).count());
        let (from, to) = (self.types.lane(args[0].ty), self.types.lane(result));
        match intrinsic.action {
            Action::Library("fma") if let Some(form) = self.fused_form(result) => {
                self.machine_instruction(&intrinsic.name, form, result, args)
            }
            Action::Library(_) => {
                let function = self.symbol_address(intrinsic.library.expect("its name is known"));
                let lanes = self.library_call(intrinsic.action, function, result, args, Flags::empty())?;
                Ok(lanes.into_iter().map(|lane| self.unary(Op::Opaque, lane)).collect())
            }
            Action::Float(op) if op.arity() == 1 => self.pinned(result, args, |t, [value]| t.unary(op, value)),
            Action::Float(op) => self.pinned(result, args, |t, [a, b]| t.binary(op, a, b)),
            Action::MulAdd => self.pinned(result, args, |t, [a, b, addend]| {
                let product = t.binary(Op::FMul, a, b);
                t.binary(Op::FAdd, product, addend)
            }),
            Action::Convert(cast) => {
                check_cast(self.types, cast, args[0].ty, result)?;
                self.pinned(result, args, |t, [value]| t.convert(cast, value, from, to))
            }
            Action::Compare { signals } => {
                let (Some(Val::Int(number)), TypeId::I1) = (metadata.first().map(|it| it.value), to) else {
                    refuse!("a constrained comparison needs a condition, and gives `i1`");
                };
                self.pinned(result, args, |t, [a, b]| {
                    if signals {
                        t.signal_if_unordered(a, b);
                    }
                    t.fcmp(FloatCond::ALL[number as usize], a, b)
                })
            }
            _ => unreachable!("no other action is constrained"),
        }
    }

    fn pinned<const N: usize>(
        &mut self,
        result: TypeId,
        args: &[Operand],
        compute: impl Fn(&mut Self, [Value; N]) -> Value,
    ) -> Result<Values> {
        self.lanewise(result, exactly(args).each_ref(), |t, operands| {
            let operands = operands.map(|operand| t.unary(Op::Opaque, operand));
            let value = compute(t, operands);
            t.unary(Op::Opaque, value)
        })
    }

    /// `fcmp` is quiet. Converting a NaN to an integer raises the invalid exception, and converting zero none.
    fn signal_if_unordered(&mut self, a: Value, b: Value) {
        let is_unordered = self.fcmp(FloatCond::Uno, a, b);
        let bits = self.cast(Op::SExt, Type::I32, is_unordered);
        let bits = self.unary(Op::Opaque, bits);
        let nan_or_zero = self.bitcast(Type::F32, bits);
        let converted = self.cast(Op::FToS, Type::I32, nan_or_zero);
        self.unary(Op::Opaque, converted);
    }

    /// The instruction of an `x86` intrinsic that rounds or raises, if this function cares. The operations that
    /// otherwise stand for it assume the default environment.
    pub(super) fn strict_form(&self, name: &str) -> Option<Form> {
        if !self.traits.contains(Traits::STRICT_FP) {
            return None;
        }
        let words: Vec<_> = name.strip_prefix("llvm.x86.")?.split('.').skip(1).filter(|word| *word != "256").collect();
        let has_avx = self.traits.contains(Traits::AVX);
        let op = format!("{}{}", if has_avx { "v" } else { "" }, words.concat().trim_end_matches("64"));
        let binary = |immediate: &str, [vex, legacy]: [&'static str; 2]| match has_avx {
            true => (format!("{op} {immediate}$2, $1, $0"), vex),
            false => (format!("{op} {immediate}$2, $0"), legacy),
        };
        Some(match words[..] {
            ["min" | "max" | "hadd" | "hsub" | "addsub", _] | ["cvtsd2ss"] => binary("", ["=x,x,x", "=x,0,x"]),
            ["cmp", _] | ["round", "ss" | "sd"] => binary("$3, ", ["=x,x,x,i", "=x,0,x,i"]),
            ["round", _] => (format!("{op} $2, $1, $0"), "=x,x,i"),
            ["rcp" | "rsqrt", "ss"] => (format!("{op} $0, $0{}", if has_avx { ", $0" } else { "" }), "=x,0"),
            ["rcp" | "rsqrt", _] => (format!("{op} $1, $0"), "=x,x"),
            [first, ..] if first.starts_with("cvt") => {
                (format!("{op} $1, $0"), if op.ends_with("si") { "=r,x" } else { "=x,x" })
            }
            [test, lane] if let Some((quiet, cond)) = test.split_once("comi") => {
                let (operands, set) = match cond {
                    "eq" => ("$2, $1", "sete %al; setnp %cl; and %cl, %al"),
                    "neq" => ("$2, $1", "setne %al; setp %cl; or %cl, %al"),
                    "gt" => ("$2, $1", "seta %al"),
                    "ge" => ("$2, $1", "setae %al"),
                    "lt" => ("$1, $2", "seta %al"),
                    _ => ("$1, $2", "setae %al"),
                };
                (format!("{quiet}comi{lane} {operands}; {set}; movzbl %al, %eax"), "={ax},x,x,~{cx}")
            }
            _ => return None,
        })
    }
}
