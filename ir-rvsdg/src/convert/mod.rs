//! Conversion from and to the CFG.
//!
//! The round trip is free: for every CFG, irreducible ones too, it adds no conditional branch and no block parameter.

mod from_cfg;
mod paths;
mod shape;
mod threading;
mod to_cfg;

pub use to_cfg::Threading;

use crate::{Lambda, Module};
use rivus_ir_cfg as cfg;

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
