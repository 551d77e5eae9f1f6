//! Runs several iterations of a small loop for each test of its counter, and the remainder in the original.
//!
//! ```text
//! while (i < n) body;    becomes    end = start + (count & ~3) * step;
//!                                   while (i != end) { body; body; body; body; }
//!                                   while (i < n) body;
//! ```
//!
//! The count need only be a lower bound. Other exits stay in every copy.

use super::{Job, Miss, Site, Transformation};
use crate::analysis::{CountedExit, Linear, View};
use crate::cloner::{Cloner, Request};
use rivus_ir_cfg::analysis::EdgeRef;
use rivus_ir_cfg::{Emit, IntCond, Op, Weight};

/// The factors that are tried. Each is a power of two.
const FACTORS: [usize; 2] = [4, 2];

/// What a branch counts for, beside its size. Copies of it compete for the processor's predictor.
const BRANCH_COST: usize = 32;

/// The pass `unroll`. `size` limits the unrolled loop.
pub(super) struct Unroll;

pub(super) struct Plan {
    /// The exit whose tests are saved.
    exit: CountedExit,
    factor: usize,
}

impl Transformation for Unroll {
    type Plan = Plan;
    const DONE: &'static str = "unrolled";
    const SIZE: Option<usize> = Some(64);

    fn plan(site: &Site<'_, '_>) -> Result<Plan, Miss> {
        let exit = site.induction()?.counted_exits().find(|exit| site.body.spine.contains(&exit.edge.from));
        let exit = exit.ok_or(Miss::Unsuited)?;
        site.has_no_calls()?;
        let trips = exit.constant.map(|count| count as f32).or(site.usage.trips).unwrap_or(f32::INFINITY);
        let size = site.body.size + BRANCH_COST * site.branches().skip(1).count();
        let mut miss = Miss::Because("it runs too few times");
        for factor in FACTORS.into_iter().filter(|&factor| trips >= 2.0 * factor as f32) {
            match site.affords(factor * size) {
                Ok(()) => return Ok(Plan { exit, factor }),
                Err(cause) => miss = cause,
            }
        }
        Err(miss)
    }

    fn apply(job: &mut Job<'_, '_>, Plan { exit, factor }: Plan) -> Result<(), Miss> {
        let Job { cloner, body, preheader, loc } = job;
        let weights = weights_of(cloner, &exit);
        let ty = cloner.function().dfg.ty(exit.counter.param);
        let code = &mut cloner.at_end(*preheader, *loc);
        let count = exit.emit_count(code);
        let rounded = code.binary_imm(Op::And, count, -(factor as i64));
        let end = Linear::of_counter(exit.counter, View::Low).emit_after(code, rounded, ty);
        let always = code.dfg_mut().bool(true);

        // A new header, the guard, forks. In the copy one way leads to the body, and the other to the remainder.
        let guard = cloner.split_edges(&[&body.entries[..], &body.back_edges].concat());
        let counter = cloner.function().edges(guard)[0].args[exit.counter.index];
        let [_, to_remainder] = cloner.fork(guard, always, [Weight::default(); 2]);
        let blocks = &[&[guard], &body.blocks[..]].concat();
        let request = Request { blocks, incoming: &body.entries, copy_internal: &[to_remainder], ..Request::default() };
        let main = cloner.run(&request)?;
        cloner.decide(main.block(exit.edge.from), exit.staying());
        let guard = main.block(guard);
        for _ in 0..factor.ilog2() {
            cloner.unroll(guard)?;
        }

        // The original might have left by another exit before it tested a counter that is poison.
        let code = &mut cloner.at_end(guard, *loc);
        let goes_on = code.icmp(IntCond::Ne, main.copy_of_value(counter).expect("the guard has a counter"), end);
        let goes_on = code.unary(Op::Freeze, goes_on);
        cloner.set_test(guard, goes_on);
        weigh_batches(cloner, [0, 1].map(|index| EdgeRef { from: guard, index }), weights, factor);
        weigh_remainder(cloner, &exit, factor);
        Ok(())
    }
}

/// The weights with which a loop stays and leaves at an exit.
pub(super) fn weights_of(cloner: &Cloner<'_>, exit: &CountedExit) -> [Weight; 2] {
    [exit.staying_edge(), exit.edge].map(|edge| cloner.function().edge(edge).weight)
}

/// Gives such weights to the edges of a loop that runs `factor` of those iterations at a time.
pub(super) fn weigh_batches(
    cloner: &mut Cloner<'_>,
    edges: [EdgeRef; 2],
    [staying, leaving]: [Weight; 2],
    factor: usize,
) {
    if Weight::are_known([staying, leaving]) {
        cloner.set_weight(edges[0], Weight(staying.0.div_ceil(factor as u32)));
        cloner.set_weight(edges[1], leaving);
    }
}

/// What such a loop leaves to the original is `(factor - 1) / 2` iterations on average.
pub(super) fn weigh_remainder(cloner: &mut Cloner<'_>, exit: &CountedExit, factor: usize) {
    cloner.set_weight(exit.staying_edge(), Weight(factor as u32 - 1));
    cloner.set_weight(exit.edge, Weight(2));
}
