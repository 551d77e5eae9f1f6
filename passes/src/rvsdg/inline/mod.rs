//! Replaces calls by the bodies of their callees, where the [cost](cost) model says that it pays.
//!
//! It runs callees first, so a callee has been through the whole batch, its own calls included, before it is measured
//! or copied. Calls in a copied body are therefore not looked at again, which also ends recursion.
//!
//! An indirect call is marked as deferred. `inline{deferred}` looks at just those of them that have become direct.

mod catching;
mod copy;
mod cost;
mod summary;
mod urgency;

pub(crate) use summary::Summarize;

use crate::analysis::SoleUses;
use cost::{Refusal, Site};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Dfg, Flags, Inst, Op, Substitution, Symbols, Value, Values};
use rivus_ir_rvsdg::{Frequencies, Lambda, Node, NodeKind, Region, Threading};
use rivus_pass_manager::{Changed, Context, Details, Pass, PassError, PassOptions, PassResult, Remark};
use rustc_hash::FxHashMap;
use urgency::Urgency;

/// A chain of functions that each have one caller is cut this often, since each link copies all those below it.
const LONGEST_MOVED_CHAIN: u32 = 12;

/// The pass `inline`.
#[derive(Default)]
pub(crate) struct Inline {
    /// The growth that an ordinary call may cause, in instructions.
    threshold: u32,
    only_deferred: bool,
    substitution: Substitution,
    /// What each inlined call with several results gives.
    results: FxHashMap<Value, Values>,
    progress: Progress,
    /// How often the current region ran, if there is a profile.
    count: Option<u64>,
}

/// What has been done to the current function.
#[derive(Default)]
struct Progress {
    inlined: usize,
    /// The bytes of stack that the inlined calls have added.
    added_frame: u64,
    /// Whether the flag `deferred` of some call has changed.
    has_marked: bool,
    /// Whether a [catching] variant has been inlined.
    has_caught: bool,
}

impl Pass<Symbols> for Inline {
    type Form = Lambda;

    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        self.threshold = options.get("threshold", cost::DEFAULT_THRESHOLD)?;
        self.only_deferred = options.get("deferred", false)?;
        Ok(())
    }

    fn run(&mut self, lambda: &mut Lambda, cx: &mut Context<'_, Symbols>) -> PassResult {
        let is_due =
            |call: Value| lambda.dfg[call].flags.contains(Flags::DEFERRED) && lambda.dfg.direct_callee(call).is_some();
        if self.only_deferred && !lambda.dfg.values().any(is_due) {
            return Ok(Changed::Nothing);
        }
        self.substitution.clear();
        self.results.clear();
        self.progress = Progress::default();
        let symbols = cx.shared();
        let measured = symbols[lambda.symbol].calls.map(|_| Frequencies::new(lambda, symbols));
        let mut work = vec![(Region::BODY, Urgency::Normal)];
        while let Some((region, guess)) = work.pop() {
            let urgency = measured.as_ref().map_or(guess, |it| Urgency::measured(lambda, region, it, symbols));
            self.count = measured.as_ref().and_then(|it| symbols.count(lambda.symbol, it.region(region)));
            self.region(lambda, region, urgency, cx, |lambda, node| work.extend(guess.within(lambda, node)));
        }

        let Progress { inlined, has_marked, has_caught, .. } = self.progress;
        if inlined > 0 {
            lambda.map_uses(|value| self.substitution.resolve(value));
            lambda.thread_states();
            cx.count("calls", inlined);
        }
        // A variant's returns and unwinds meet only to part again, which would hide what is known on each way.
        if has_caught && let Some(threaded) = Lambda::try_from_cfg(&lambda.to_cfg(Threading::On)) {
            *lambda = threaded;
        }
        Ok((inlined > 0 || has_marked).into())
    }
}

impl Inline {
    /// Inlines the calls of one region, and visits the structural nodes that it had before.
    fn region(
        &mut self,
        lambda: &mut Lambda,
        region: Region,
        urgency: Urgency,
        cx: &Context<'_, Symbols>,
        mut visit: impl FnMut(&Lambda, NodeKind),
    ) {
        // The new list is only started at the first call that goes.
        let mut rebuilt: Option<Vec<Node>> = None;
        for index in 0..lambda.regions[region].nodes.len() {
            let node = lambda.regions[region].nodes[index];
            match node.kind {
                NodeKind::Simple(call) if lambda.dfg[call].op == Op::Call => {
                    let was_deferred = self.mark_if_indirect(&mut lambda.dfg, call);
                    if (was_deferred || !self.only_deferred)
                        && let Some(callee) = self.callee_to_inline(lambda, call, urgency, cx)
                    {
                        let nodes = rebuilt.get_or_insert_with(|| lambda.regions[region].nodes[..index].to_vec());
                        self.replace_call(lambda, call, callee, nodes);
                        continue;
                    }
                }
                NodeKind::Simple(value) if self.replace_result(value, &lambda.dfg[value]) => continue,
                NodeKind::Simple(_) => {}
                structural => visit(lambda, structural),
            }
            if let Some(nodes) = &mut rebuilt {
                nodes.push(node);
            }
        }
        if let Some(nodes) = rebuilt {
            lambda.regions[region].nodes = nodes;
        }
    }

    /// Makes a call `deferred` exactly if it is indirect. Returns whether it was before.
    fn mark_if_indirect(&mut self, dfg: &mut Dfg, call: Value) -> bool {
        let (was_deferred, is_indirect) =
            (dfg[call].flags.contains(Flags::DEFERRED), dfg.direct_callee(call).is_none());
        dfg[call].flags.set(Flags::DEFERRED, is_indirect);
        self.progress.has_marked |= was_deferred != is_indirect;
        was_deferred
    }

    /// The code to put in the place of a call, if it is to go.
    #[inline]
    fn callee_to_inline<'a>(
        &mut self,
        caller: &Lambda,
        call: Value,
        urgency: Urgency,
        cx: &Context<'a, Symbols>,
    ) -> Option<&'a Lambda> {
        let symbol = caller.dfg.direct_callee(call)?;
        let callee = cx.callee::<Lambda>(symbol.index()).or_else(|| cx.callee_in_cycle(symbol.index()))?;
        let summary = cx.callee_analysis::<Summarize>(symbol.index())?;
        // The one use of a function that a pointer leads to may be in a table, or have been copied since.
        let is_last_use = !self.only_deferred && moves_into_user(cx.module_analysis::<SoleUses>()[symbol]);
        let (symbols, added_frame) = (cx.shared(), self.progress.added_frame);
        let site = Site { symbols, caller, added_frame, call, urgency, callee, summary, is_last_use };
        let verdict = site.choose(self.threshold);
        self.progress.added_frame += verdict.map_or(0, |_| summary.frame);
        self.report(&site, verdict.err(), cx);
        verdict.ok()
    }

    fn report(&self, site: &Site<'_, '_>, refusal: Option<Refusal>, cx: &Context<'_, Symbols>) {
        let (dfg, name) = (&site.caller.dfg, site.symbols[site.callee.symbol].name());
        let hotness = self.count.unwrap_or(0);
        let arguments: [(&str, &dyn std::fmt::Display); 2] = [("callee", &name), (Details::HOTNESS, &hotness)];
        let source = dfg.locations.describe(dfg[site.call].loc, &site.symbols.sources);
        let details = Details {
            name: Some(if refusal.is_none() { "inlined" } else { "not-inlined" }),
            location: dfg[site.call].loc.known(),
            source: source.as_ref().map(|it| it as _),
            arguments: &arguments[..1 + usize::from(self.count.is_some())],
        };
        match refusal {
            None => cx.remark_with(Remark::Passed, details, format_args!("inlined `{name}`")),
            Some(reason) => cx.remark_with(Remark::Missed, details, format_args!("`{name}` is not inlined: {reason}")),
        }
    }

    /// Appends a copy of the callee to `nodes`. Several results are kept for the nodes that pick them out.
    fn replace_call(&mut self, caller: &mut Lambda, call: Value, callee: &Lambda, nodes: &mut Vec<Node>) {
        let expected = caller.dfg.signature(&caller.dfg[call]).returned().len();
        self.progress.has_caught |= callee.signature.results.len() > expected;
        self.progress.inlined += 1;
        let results = copy::copy_call(caller, call, callee, nodes);
        match results[..] {
            [] => {}
            [only] => self.substitution.replace(call, only),
            _ => _ = self.results.insert(call, results),
        }
    }

    /// Replaces a node if it picks out a result of an inlined call, and returns whether it does.
    fn replace_result(&mut self, node: Value, inst: &Inst) -> bool {
        let results = (inst.op == Op::Result).then(|| self.results.get(&inst.args[0])).flatten();
        results.inspect(|results| self.substitution.replace(node, results[inst.result_index()])).is_some()
    }
}

/// Whether a function at this [depth](SoleUses) is named only once, and is not where its chain is cut.
fn moves_into_user(depth: u32) -> bool {
    !depth.is_multiple_of(LONGEST_MOVED_CHAIN)
}
