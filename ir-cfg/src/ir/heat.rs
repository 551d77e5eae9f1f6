//! How much the speed of some code matters, with a profile or without.

use crate::{Attributes, Symbol, Symbols};

/// Without a profile, code is cold if it runs less often than this for each call of its function.
const COLD_FREQUENCY: f32 = 1.0 / 200.0;

/// What code should be optimised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heat {
    /// It did not run when the profile was made, or is not expected to. Keep it small.
    Cold,
    /// Nothing special is known.
    Warm,
    /// A profile says that the program spends its time in code like this. Speed is worth growth.
    Hot,
}

impl Symbols {
    /// The heat of code that runs `frequency` times for each call of `function`.
    pub fn heat(&self, function: Symbol, frequency: f32) -> Heat {
        match self.count(function, frequency) {
            Some(0) => Heat::Cold,
            Some(count) if self.hot_count.is_some_and(|hot| count >= hot) => Heat::Hot,
            Some(_) => Heat::Warm,
            None if frequency < COLD_FREQUENCY || self[function].attributes().contains(Attributes::COLD) => Heat::Cold,
            None => Heat::Warm,
        }
    }

    /// How often such code ran in all, if the function has a profile.
    pub fn count(&self, function: Symbol, frequency: f32) -> Option<u64> {
        self[function].calls.map(|calls| (calls as f64 * f64::from(frequency)).round() as u64)
    }
}
