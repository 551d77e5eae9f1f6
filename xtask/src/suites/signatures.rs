//! A few batches of generated signatures.

use super::harness::Case;
use crate::signatures;

const BATCHES: u64 = 6;

pub fn cases() -> Vec<Case> {
    let case = |seed| {
        Case::new(format!("signatures/{seed}"), move |rivus, scratch| signatures::check(rivus, seed, scratch).map(drop))
    };
    (1..=BATCHES).map(case).collect()
}
