//! The shape of a CFG, cached by the pass manager.

use rivus_ir_cfg::analysis::{Dominators, FlowGraph, Frequencies};
use rivus_ir_cfg::{Function, Symbols};
use rivus_pass_manager::{Analysis, Changed, Context};

const CONTROL_FLOW: &[&str] = &["control-flow"];

/// What a pass reports that may have changed instructions and parameters, but no edge.
pub fn kept_control_flow(changed: bool) -> Changed {
    if changed { Changed::AllBut(CONTROL_FLOW) } else { Changed::Nothing }
}

/// Asks for the [`FlowGraph`].
pub struct Flow;

impl Analysis<Symbols> for Flow {
    type Form = Function;
    type Output = FlowGraph;
    const NAME: &'static str = "flow-graph";
    const READS: &'static [&'static str] = CONTROL_FLOW;

    fn compute(function: &Function, _: &mut Context<'_, Symbols>) -> FlowGraph {
        FlowGraph::of(function)
    }
}

/// Asks for the [`Dominators`].
pub struct Dominance;

impl Analysis<Symbols> for Dominance {
    type Form = Function;
    type Output = Dominators;
    const NAME: &'static str = "dominators";
    const READS: &'static [&'static str] = CONTROL_FLOW;

    fn compute(function: &Function, cx: &mut Context<'_, Symbols>) -> Dominators {
        Dominators::new(&cx.analysis::<Flow>(function))
    }
}

/// Asks for the [`Frequencies`] of blocks and edges.
pub struct Frequency;

impl Analysis<Symbols> for Frequency {
    type Form = Function;
    type Output = Frequencies;
    const NAME: &'static str = "frequencies";

    fn compute(function: &Function, cx: &mut Context<'_, Symbols>) -> Frequencies {
        let graph = cx.analysis::<Flow>(function);
        Frequencies::new(function, cx.shared(), &graph)
    }
}
