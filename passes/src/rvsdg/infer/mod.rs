//! Tells each call what its callee was seen to do: what it reads and writes, whether it returns or unwinds, and which
//! pointers it keeps.
//!
//! If `@get` only loads through its parameter, `call @get(p)` becomes
//! `call read_only (ptr no_capture read_only) -> i32 no_unwind to @get(p)`. The facts are flags and promises of the
//! call, so they serve every later pass in either IR. [`behaviour`] finds them.

mod behaviour;

pub(crate) use behaviour::Behave;

use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Op, SourceLoc, Substitution, Symbols, Type, Value, Values, Weight};
use rivus_ir_rvsdg::{Arm, GammaData, Lambda, Node, NodeKind, Region, RegionData, Test};
use rivus_pass_manager::{Context, PassResult};
use rustc_hash::FxHashSet;
use smallvec::smallvec;

/// The pass `infer`.
pub(crate) fn infer(lambda: &mut Lambda, cx: &mut Context<'_, Symbols>) -> PassResult {
    let mut improved = 0;
    // The calls that control does not get past, and those that have just lost their handlers.
    let (mut last_calls, mut uncaught) = (FxHashSet::default(), FxHashSet::default());
    // Going through the rows is quicker than walking the regions, and telling a dead call does no harm.
    for call in lambda.dfg.values() {
        let Some(callee) = lambda.dfg.direct_callee(call) else { continue };
        if let Some(Some(behaviour)) = cx.callee_analysis::<Behave>(callee.index()) {
            let caught = lambda.dfg.handler(call).is_some();
            improved += usize::from(behaviour.tell(&mut lambda.dfg, call));
            if lambda.dfg.handler(call).is_none() {
                last_calls.extend(behaviour.never_returns.then_some(call));
                uncaught.extend(caught.then_some(call));
            }
        }
    }
    if !uncaught.is_empty() {
        drop_caught_results(lambda, &uncaught);
    }
    if !last_calls.is_empty() {
        improved += mark_dead_ends(lambda, &last_calls);
    }
    if improved > 0 {
        lambda.thread_states();
        cx.count("calls", improved);
    }
    Ok((improved > 0).into())
}

/// Replaces the nodes that pick results which these calls have lost along with their handlers.
fn drop_caught_results(lambda: &mut Lambda, calls: &FxHashSet<Value>) {
    let (dfg, mut substitution) = (&mut lambda.dfg, Substitution::default());
    for region in lambda.regions.values_mut() {
        region.nodes.retain(|node| {
            let NodeKind::Simple(value) = node.kind else { return true };
            let (inst, call) = (dfg[value], dfg[value].args[0]);
            if inst.op != Op::Result || !calls.contains(&call) {
                return true;
            }
            let replacement = match dfg.signature(&dfg[call]).results.len() {
                count if inst.result_index() >= count => dfg.int(inst.ty, 0),
                1 => call,
                _ => return true,
            };
            if !substitution.is_replaced(value) {
                substitution.replace(value, replacement);
            }
            false
        });
    }
    lambda.map_uses(|value| substitution.resolve(value));
}

/// Puts a gamma whose one arm diverges after each of these calls. `cne` then drops all that follows.
fn mark_dead_ends(lambda: &mut Lambda, calls: &FxHashSet<Value>) -> usize {
    let (mut marked, mut work) = (0, vec![Region::BODY]);
    while let Some(region) = work.pop() {
        let data = &lambda.regions[region];
        work.extend(data.nodes.iter().flat_map(|node| lambda.subregions(node.kind)));
        let is_last = |node: &Node| matches!(node.kind, NodeKind::Simple(value) if calls.contains(&value));
        let after = data.nodes.iter().position(is_last).map(|index| index + 1);
        if let Some(after) = after.filter(|&after| !data.diverges || after < data.nodes.len()) {
            let never = lambda.regions.push(RegionData { diverges: true, ..RegionData::default() });
            let test = Test::Switch(lambda.dfg.int(Type::I8, 0), Box::default());
            let arms = smallvec![Arm { region: never, weight: Weight::default() }];
            let gamma = lambda.gammas.push(GammaData { test, arms, outputs: Values::new(), loc: SourceLoc::NONE });
            lambda.regions[region].nodes.insert(after, NodeKind::Gamma(gamma).into());
            marked += 1;
        }
    }
    marked
}
