//! How likely the outcomes of a test are, for both IRs.
//!
//! Weights decide if there are any. Otherwise the guess follows the heuristics of Ball and Larus (1993).

use crate::{Attributes, Dfg, Flags, IntCond, Op, Symbols, Type, Value, Weight};

/// The odds of a way that leads only to rare code, beside one that does not.
const RARE_ODDS: f32 = 1.0 / 2000.0;
/// The odds of leaving a loop.
const EXIT_ODDS: f32 = 1.0 / 15.0;
/// The odds of finding two things equal, or a number negative.
const SPECIAL_CASE_ODDS: f32 = 0.6;
/// The odds of going somewhere only to make a call.
const CALL_ODDS: f32 = 0.6;
/// The most iterations that a loop is expected to make if nothing was counted.
const MAX_GUESSED_TRIPS: f64 = 64.0;

/// What lies behind one outcome of a test. Where several apply, the last one counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Prospect {
    /// Nothing telling.
    #[default]
    Plain,
    /// A call that runs for this outcome alone.
    Call,
    /// The end of the loop around the test.
    LoopExit,
    /// Only code that is rare, or cannot go on.
    Rare,
}

impl Prospect {
    /// What a value says about the code that it is in.
    #[inline]
    pub fn of(dfg: &Dfg, value: Value, symbols: &Symbols) -> Prospect {
        if dfg[value].op != Op::Call {
            return Prospect::Plain;
        }
        let is_rare = |callee| symbols[callee].attributes().intersects(Attributes::COLD | Attributes::NO_RETURN);
        match dfg[value].flags.contains(Flags::COLD) || dfg.direct_callee(value).is_some_and(is_rare) {
            true => Prospect::Rare,
            false => Prospect::Call,
        }
    }
}

/// Fills in the probability of each outcome of a test. `cond` is what it tests, if that is a `bool`.
#[inline]
pub fn estimate_probabilities(
    dfg: &Dfg,
    cond: Option<Value>,
    weights: impl Iterator<Item = Weight> + Clone,
    mut prospect: impl FnMut(usize) -> Prospect,
    probabilities: &mut [f32],
) {
    if Weight::are_known(weights.clone()) {
        probabilities.iter_mut().zip(weights).for_each(|(odds, weight)| *odds = (weight.0 as f32).max(RARE_ODDS));
    } else {
        for (index, odds) in probabilities.iter_mut().enumerate() {
            *odds = match prospect(index) {
                Prospect::Plain => 1.0,
                Prospect::Call => CALL_ODDS,
                Prospect::LoopExit => EXIT_ODDS,
                Prospect::Rare => RARE_ODDS,
            };
        }
        cond.into_iter().for_each(|cond| probabilities[0] *= odds_of_true(dfg, cond));
    }
    let total: f32 = probabilities.iter().sum();
    probabilities.iter_mut().for_each(|odds| *odds /= total);
}

/// How often the body of a loop runs for each entry, if it repeats with this probability. `counted` is the largest
/// weight in the loop if the function has a profile, and bounds a loop that was never seen to end.
#[inline]
pub fn expected_trips(repeats: f64, counted: Option<Weight>) -> f32 {
    let most = counted.map_or(0.0, |weight| f64::from(weight.0)).max(MAX_GUESSED_TRIPS);
    (1.0 / (1.0 - repeats).max(1.0 / most)) as f32
}

fn odds_of_true(dfg: &Dfg, cond: Value) -> f32 {
    let inst = &dfg[cond];
    if inst.op != Op::Icmp {
        return 1.0;
    }
    let constant = dfg.const_i64(inst.args[1]);
    let can_be_special = constant.is_some() || dfg.ty(inst.args[0]) == Type::Ptr;
    match (inst.int_cond(), constant) {
        (IntCond::Eq, _) if can_be_special => SPECIAL_CASE_ODDS,
        (IntCond::Ne, _) if can_be_special => 1.0 / SPECIAL_CASE_ODDS,
        (IntCond::Slt, Some(0 | 1)) | (IntCond::Sle, Some(-1 | 0)) => SPECIAL_CASE_ODDS,
        (IntCond::Sge, Some(0 | 1)) | (IntCond::Sgt, Some(-1 | 0)) => 1.0 / SPECIAL_CASE_ODDS,
        _ => 1.0,
    }
}
