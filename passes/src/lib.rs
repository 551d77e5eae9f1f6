#![doc = include_str!("../README.md")]
//!
//! [`register`] adds everything to a pass manager's registry, and [`pipeline`] gives the text of each level.

pub mod analysis;
mod cfg;
pub mod cloner;
mod forms;
pub mod profile;
mod prune;
mod rvsdg;
mod simplify;
mod slots;

use analysis::{Dominance, Flow, SoleUses};
use rivus_ir_cfg::Symbols;
use rivus_pass_manager::Registry;

/// Adds both IRs, the conversions between them and every pass.
pub fn register(registry: &mut Registry<Symbols>) {
    forms::register(registry);

    registry.pass_fn("thread", "Leads jumps past the switches that end scopes.", cfg::thread::thread);
    registry.pass("sroa", "Turns stack slots into SSA values.", cfg::sroa::Sroa::default);
    registry
        .pass_fn("fold", "Folds constants, applies algebraic rules and merges equal values.", cfg::fold::fold)
        .requires_analysis::<Flow>()
        .requires_analysis::<Dominance>();
    registry.pass(
        "clean",
        "Removes needless branches, blocks, parameters and instructions.",
        cfg::clean::Clean::default,
    );
    registry
        .pass_fn("widen", "Makes loop counters as wide as their uses.", cfg::widen::widen)
        .requires_analysis::<Flow>();
    registry
        .pass_fn(
            "ranges",
            "Propagates constants, ranges and known bits through branches and loops.",
            cfg::ranges::ranges,
        )
        .requires_analysis::<Flow>()
        .requires_analysis::<Dominance>();
    registry.pass_fn(
        "settle-sizes",
        "Gives up on the sizes of objects that are not known yet.",
        cfg::settle_sizes::settle_sizes,
    );
    registry.pass("promote", "Keeps memory that a loop updates in a register.", cfg::promote::Promote::default);
    registry
        .pass_fn("if-convert", "Turns short branches into selects.", cfg::if_convert::if_convert)
        .requires_analysis::<Flow>();
    registry.pass(
        "thread-jumps",
        "Copies a block for the edges that decide its test.",
        cfg::thread_jumps::ThreadJumps::default,
    );
    registry.pass("expand", "Gives jumps their own copies of short blocks.", cfg::expand::Expand::default);
    cfg::loops::register(registry);

    registry
        .pass("inline", "Replaces calls by their callees where that pays.", rvsdg::inline::Inline::default)
        .requires_of_callees::<rvsdg::inline::Summarize>()
        .requires_module_analysis::<SoleUses>();
    registry.pass("sroa", "Turns stack slots into value edges.", rvsdg::sroa::Sroa::default);
    registry.pass_fn("cne", "Simplifies nodes, merges common ones and forwards loads.", rvsdg::cne::cne);
    registry.pass("dne", "Removes dead nodes and variables.", rvsdg::dne::Dne::default);
    registry.pass_fn("dse", "Removes writes that nothing reads.", rvsdg::dse::dse);
    registry
        .pass_fn("infer", "Tells calls what their callees read, write and keep.", rvsdg::infer::infer)
        .requires_of_callees::<rvsdg::infer::Behave>();
    registry
        .module_pass_fn(
            "propagate",
            "Moves constants into functions and data, and removes dead arguments, results and variables.",
            rvsdg::propagate::propagate,
        )
        .requires_analysis::<rvsdg::propagate::Facts>();
    registry.pass("sink", "Moves nodes into the arms that use them.", rvsdg::sink::Sink::default);
    registry.pass("hoist", "Moves invariant nodes out of loops.", rvsdg::hoist::Hoist::default);

    registry
        .module_pass_fn("prune", "Removes functions and data that nothing uses.", prune::prune)
        .keeps_what_is_reached(prune::roots, analysis::add_data_references);
}

/// The text of the standard mid-end for an optimisation level. Levels above 2 are 2.
pub fn pipeline(level: u8) -> &'static str {
    match level {
        0 => "",
        1 => "thread,sroa,fold,clean,if-convert,clean,prune",
        _ => {
            "thread,sroa,clean,rotate,rvsdg(propagate,callees-first(infer,inline,\
             repeat{max=4,by-last}(repeat{max=3,by-last}(cne,dne,sroa),inline{deferred})),prune,\
             dse,hoist,sink,to-cfg{thread}),settle-sizes,promote,idioms,delete-loops,unroll-full,unswitch,version,peel,\
             vectorize,forward,reduce,unroll{hot},widen,ranges,if-convert,fold,clean"
        }
    }
}
