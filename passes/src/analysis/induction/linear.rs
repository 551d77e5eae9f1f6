//! Values that change by a fixed stride in each iteration, as sums of products in 64 bits.
//!
//! An extension moves inwards through arithmetic that promises not to wrap, so `sext(row * n + i)` becomes
//! `sext(row) * sext(n) + sext(i)`. The sum equals the value wherever that is not poison, and has no flags of its own,
//! so it can be computed for any iteration, even one in which the value would not have been.

use super::{Counter, Induction, Step, is_countable};
use rivus_ir_cfg::{Dfg, Emit, Flags, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

/// How far back the operands of operands are followed.
const DEPTH: u32 = 8;
const MOST_TERMS: usize = 8;
const MOST_FACTORS: usize = 3;

/// How a narrow integer is read as one of 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// The upper bits do not matter.
    Low,
    /// Extended with its sign.
    Signed,
    /// Extended with zeros.
    Unsigned,
}

impl View {
    /// Brings an integer to 64 bits. A pointer stays one.
    pub fn extend(self, code: &mut impl Emit, value: Value) -> Value {
        code.resize(if self == View::Unsigned { Op::ZExt } else { Op::SExt }, Type::I64, value)
    }

    /// The flag without which arithmetic cannot be done in 64 bits instead.
    pub fn promise(self) -> Flags {
        match self {
            View::Low => Flags::empty(),
            View::Signed => Flags::NSW,
            View::Unsigned => Flags::NUW,
        }
    }

    fn constant(self, dfg: &Dfg, value: Value) -> Option<i64> {
        if self == View::Unsigned { dfg.const_bits(value).map(|bits| bits as i64) } else { dfg.const_i64(value) }
    }
}

/// A sum of terms. If it is an address, exactly one of them is a pointer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Linear(SmallVec<[Term; 2]>);

/// A constant, times values from outside the loop, times at most one counter.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Term {
    coefficient: i64,
    factors: SmallVec<[(Value, View); MOST_FACTORS]>,
    counter: Option<(Counter, View)>,
}

impl Induction<'_> {
    /// How an integer or a pointer follows the counters, if it does nothing else. The upper bits do not matter.
    pub fn linear(&self, value: Value) -> Option<Linear> {
        self.expand(value, View::Low, DEPTH)
    }

    fn expand(&self, value: Value, view: View, depth: u32) -> Option<Linear> {
        let dfg = &self.function.dfg;
        let inst = &dfg[value];
        if !is_countable(inst.ty) || inst.op == Op::Undef {
            return None;
        } else if let Some(constant) = view.constant(dfg, value).filter(|_| inst.ty != Type::Ptr) {
            return Some(Linear::of(Term::constant(constant)));
        } else if !self.body.defines(value) {
            return Some(Linear::of(Term { factors: smallvec![(value, view)], ..Term::constant(1) }));
        } else if let Some(counter) = self.counter(value) {
            return counter.promises.contains(view.promise()).then(|| Linear::of_counter(*counter, view));
        }
        let depth = depth.checked_sub(1)?;
        let operand = |index: usize, view: View| self.expand(inst.args[index], view, depth);
        let scaled = |linear: Linear, factor: i64| linear.times(&Linear::of(Term::constant(factor)));
        match inst.op {
            Op::SExt if view != View::Unsigned => operand(0, View::Signed),
            Op::ZExt => operand(0, View::Unsigned),
            Op::Trunc if view == View::Low => operand(0, view),
            _ if !inst.flags.contains(view.promise()) => None,
            Op::Add | Op::PtrAdd => operand(0, view)?.plus(operand(1, view)?),
            Op::Sub => operand(0, view)?.plus(scaled(operand(1, view)?, -1)?),
            Op::Mul => operand(0, view)?.times(&operand(1, view)?),
            Op::Shl => scaled(operand(0, view)?, 1 << (dfg.const_bits(inst.args[1])? as u32 % inst.ty.bits())),
            _ => None,
        }
    }
}

/// Questions.
impl Linear {
    /// A counter itself.
    pub fn of_counter(counter: Counter, view: View) -> Linear {
        Linear::of(Term { counter: Some((counter, view)), ..Term::constant(1) })
    }

    /// Whether it is the same in every iteration.
    pub fn is_invariant(&self) -> bool {
        self.varying().next().is_none()
    }

    /// If it is something invariant plus a constant times one counter: that counter, how it is read, and the constant.
    pub fn scaled_counter(&self) -> Option<(Counter, View, i64)> {
        let mut varying = self.varying();
        let (term, (counter, view)) = varying.next()?;
        (term.factors.is_empty() && varying.next().is_none()).then_some((counter, view, term.coefficient))
    }

    /// What it grows by in each iteration, if that is a constant.
    pub fn constant_stride(&self) -> Option<i64> {
        self.varying().try_fold(0, |sum: i64, (term, (counter, _))| match counter.step {
            Step::Constant(step) if term.factors.is_empty() => {
                Some(sum.wrapping_add(term.coefficient.wrapping_mul(step)))
            }
            _ => None,
        })
    }

    /// Its value in the first iteration, if that is a constant.
    pub fn constant_start(&self, dfg: &Dfg) -> Option<i64> {
        self.0.iter().try_fold(0, |sum: i64, term| {
            let start = term.counter.map_or(Some(1), |(counter, view)| view.constant(dfg, counter.start?))?;
            term.factors.is_empty().then(|| sum.wrapping_add(term.coefficient.wrapping_mul(start)))
        })
    }

    fn varying(&self) -> impl Iterator<Item = (&Term, (Counter, View))> {
        self.0.iter().filter_map(|term| Some((term, term.counter?)))
    }
}

/// Code, for the preheader of the loop. Each result is an `i64` or a pointer.
impl Linear {
    /// Computes the terms that have no counter.
    pub fn emit_invariant(&self, code: &mut impl Emit) -> Value {
        emit_sum(code, self.0.iter().filter(|term| term.counter.is_none()).cloned())
    }

    /// Computes its value in the first iteration.
    pub fn emit_start(&self, code: &mut impl Emit) -> Value {
        let at_start = |term: &Term| match term.counter {
            Some((counter, view)) => term.with_factor(counter.start.expect("the loop has a preheader"), view),
            None => term.clone(),
        };
        emit_sum(code, self.0.iter().map(at_start))
    }

    /// Computes what it grows by in each iteration.
    pub fn emit_stride(&self, code: &mut impl Emit) -> Value {
        let growth = |(term, (counter, view)): (&Term, (Counter, View))| match counter.step {
            Step::Constant(step) => Term { coefficient: term.coefficient.wrapping_mul(step), ..term.clone() },
            Step::Invariant(step) => term.with_factor(step, view),
        };
        emit_sum(code, self.varying().map(growth))
    }

    /// Computes its value after some iterations, and cuts an integer to `ty`. After the last, that is its exit value.
    pub fn emit_after(&self, code: &mut impl Emit, iterations: Value, ty: Type) -> Value {
        let (start, stride) = (self.emit_start(code), self.emit_stride(code));
        let growth = code.binary(Op::Mul, iterations, stride);
        let wide = emit_add(code, start, growth);
        code.resize(Op::ZExt, ty, wide)
    }
}

/// Arithmetic.
impl Linear {
    /// The same without its constant terms, and their sum.
    pub fn split_constant(self) -> (Linear, i64) {
        let is_constant = |term: &Term| term.factors.is_empty() && term.counter.is_none();
        let (constants, rest): (SmallVec<_>, _) = self.0.into_iter().partition(is_constant);
        (Linear(rest), constants.iter().fold(0, |sum, term| sum.wrapping_add(term.coefficient)))
    }

    fn of(term: Term) -> Linear {
        Linear(smallvec![term])
    }

    fn plus(mut self, other: Linear) -> Option<Linear> {
        self.0.extend(other.0);
        (self.0.len() <= MOST_TERMS).then_some(self)
    }

    fn times(&self, other: &Linear) -> Option<Linear> {
        let product = |a: &Term, b: &Term| {
            let fits = a.factors.len() + b.factors.len() <= MOST_FACTORS && a.counter.and(b.counter).is_none();
            fits.then(|| Term {
                coefficient: a.coefficient.wrapping_mul(b.coefficient),
                factors: a.factors.iter().chain(&b.factors).copied().collect(),
                counter: a.counter.or(b.counter),
            })
        };
        let products = self.0.iter().flat_map(|a| other.0.iter().map(move |b| product(a, b)));
        (self.0.len() * other.0.len() <= MOST_TERMS).then(|| products.collect::<Option<_>>())?.map(Linear)
    }
}

impl Term {
    fn constant(coefficient: i64) -> Term {
        Term { coefficient, factors: SmallVec::new(), counter: None }
    }

    fn with_factor(&self, factor: Value, view: View) -> Term {
        let mut term = self.clone();
        term.factors.push((factor, view));
        term
    }
}

/// Adds up terms, leaving out their counters.
fn emit_sum(code: &mut impl Emit, terms: impl Iterator<Item = Term>) -> Value {
    let (mut sum, mut constant) = (None, 0i64);
    for Term { mut coefficient, factors, .. } in terms {
        let mut product = None;
        for (factor, view) in factors {
            match view.constant(code.dfg(), factor).filter(|_| code.dfg().ty(factor) != Type::Ptr) {
                Some(known) => coefficient = coefficient.wrapping_mul(known),
                None => {
                    let wide = view.extend(code, factor);
                    product = Some(product.map_or(wide, |product| code.binary(Op::Mul, product, wide)));
                }
            }
        }
        match product.filter(|_| coefficient != 0) {
            Some(product) => {
                let term = if coefficient == 1 { product } else { code.binary_imm(Op::Mul, product, coefficient) };
                sum = Some(sum.map_or(term, |sum| emit_add(code, sum, term)));
            }
            None => constant = constant.wrapping_add(coefficient),
        }
    }
    let addend = code.int(Type::I64, constant);
    sum.map_or(addend, |sum| if constant == 0 { sum } else { emit_add(code, sum, addend) })
}

fn emit_add(code: &mut impl Emit, first: Value, second: Value) -> Value {
    match [first, second].map(|value| code.dfg().ty(value)) {
        [Type::Ptr, _] => code.binary(Op::PtrAdd, first, second),
        [_, Type::Ptr] => code.binary(Op::PtrAdd, second, first),
        _ => code.binary(Op::Add, first, second),
    }
}
