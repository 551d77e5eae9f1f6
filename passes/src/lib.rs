//! Analyses, transformations and standard pipelines of the Rivus compiler.

pub mod analysis;
mod cfg;
mod forms;
mod slots;

use rivus_ir_cfg::Symbols;
use rivus_pass_manager::Registry;

/// Adds both IRs, the conversions between them and every pass.
pub fn register(registry: &mut Registry<Symbols>) {
    forms::register(registry);
    registry.pass("sroa", "Turns stack slots into SSA values.", cfg::sroa::Sroa::default);
    registry.pass(
        "clean",
        "Removes needless branches, blocks, parameters and instructions.",
        cfg::clean::Clean::default,
    );
    registry.pass_fn("if-convert", "Turns short branches into selects.", cfg::if_convert::if_convert);
}

/// The text of the standard mid-end for an optimisation level. Levels above 2 are 2.
pub fn pipeline(level: u8) -> &'static str {
    match level {
        0 => "",
        1 => "sroa,clean,if-convert,clean",
        _ => "sroa,clean,rvsdg(),if-convert,clean",
    }
}
