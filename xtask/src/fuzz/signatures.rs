//! Many batches of generated signatures.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

use super::campaign::{self, Options, Verdict};
use crate::signatures::{self, PER_SEED};
use crate::tools;

const BATCHES: u64 = 200;

pub fn run(options: &Options) -> Result<bool> {
    tools::require(signatures::TOOLS.iter().copied())?;
    let (agreed, disputed) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let passed = campaign::run("signatures", BATCHES, options, |rivus, seed, scratch| {
        let compared = signatures::check(rivus, seed, scratch)?;
        agreed.fetch_add(compared, Ordering::Relaxed);
        disputed.fetch_add(PER_SEED - compared, Ordering::Relaxed);
        Ok(Verdict::Agreed)
    })?;
    println!("{agreed:?} signatures agreed; {disputed:?} were left out because gcc and clang disagree on them");
    Ok(passed)
}
