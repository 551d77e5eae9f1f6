//! Conversion from and to the CFG.
//!
//! The round trip is free: for every CFG, irreducible ones too, it adds no conditional branch and no block parameter.
//!
//! On the way there, `shape` gives each block its place in the tree of regions, and `from_cfg` builds them. On the way
//! back, `survey` finds last uses, `to_cfg` leads pending edges through the regions, `paths` makes blocks where those
//! meet, and `threading` lets one skip a test whose outcome it knows.

mod from_cfg;
mod paths;
mod shape;
mod survey;
mod threading;
mod to_cfg;

pub use to_cfg::Threading;

use crate::{Lambda, Module};
use rivus_ir_cfg as cfg;

/// Each way may take this many steps, and some more for each instruction. A step moves one edge or variable past one
/// region's end.
const FREE_STEPS: usize = 1_000_000;
const STEPS_PER_INSTRUCTION: usize = 100;

/// With fewer blocks than this, and fewer steps on the way there, even the worst way back is short and is not tried.
const FEW_BLOCKS: usize = 4000;
const FEW_STEPS: usize = 100_000;

impl Lambda {
    /// Converts a function, unless the way there or back would take far more than linear time. That needs very many
    /// edges or values that each leave very many regions, or are pending beside very many others.
    pub fn try_from_cfg(function: &cfg::Function) -> Option<Lambda> {
        let budget = Budget(FREE_STEPS + STEPS_PER_INSTRUCTION * function.size());
        let (lambda, left) = from_cfg::structure(function, budget)?;
        let is_small = function.blocks.len() < FEW_BLOCKS && budget.0 - left.0 < FEW_STEPS;
        (is_small || to_cfg::flatten(&lambda, Threading::Off, budget).is_some()).then_some(lambda)
    }
}

impl Module {
    /// Converts every function of a module.
    pub fn from_cfg(module: cfg::Module) -> Module {
        let mut converted = Module::default();
        module.functions().for_each(|function| converted.lambdas[function.symbol] = Some(Lambda::from_cfg(function)));
        Module { symbols: module.symbols, ..converted }
    }

    /// Converts every lambda back.
    pub fn into_cfg(self) -> cfg::Module {
        let mut converted = cfg::Module::default();
        self.lambdas().for_each(|lambda| converted.functions[lambda.symbol] = Some(lambda.to_cfg(Threading::Off)));
        cfg::Module { symbols: self.symbols, ..converted }
    }
}

/// The steps that a conversion has left. Once they are spent, it winds up as if the remaining code were unreachable.
#[derive(Clone, Copy)]
struct Budget(usize);

impl Budget {
    const ENDLESS: Budget = Budget(usize::MAX);

    /// Returns whether any are left afterwards.
    #[inline]
    fn spend(&mut self, steps: usize) -> bool {
        self.0 = self.0.saturating_sub(steps);
        !self.is_spent()
    }

    #[inline]
    fn is_spent(self) -> bool {
        self.0 == 0
    }
}
