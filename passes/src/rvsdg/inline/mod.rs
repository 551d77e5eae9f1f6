//! Replaces calls by the bodies of their callees, where the [cost](cost) model says that it pays.
//!
//! It runs callees first, so a callee has been through the whole batch, its own calls included, before it is measured
//! or copied. Calls in a copied body are therefore not looked at again, which also ends recursion.
//! An indirect call is marked as deferred. `inline{deferred}` looks at just those of them that have become direct.

mod catching;
mod copy;
mod cost;

pub(crate) use cost::Summarize;

use crate::analysis::SoleUses;
use cost::{Site, Summary, Urgency};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Flags, Inst, Op, Substitution, Symbol, Symbols, Value, Values};
use rivus_ir_rvsdg::{Frequencies, Lambda, Node, NodeKind, Region, Threading};
use rivus_pass_manager::{Changed, Context, Details, Pass, PassError, PassOptions, PassResult, Remark};
use rustc_hash::FxHashMap;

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
    /// The bytes of stack that inlining has added to the current function.
    added_frame: u64,
    /// How often the current region ran, if there is a profile.
    count: Option<u64>,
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
        self.added_frame = 0;
        let (mut inlined, mut has_marked, mut has_caught) = (0, false, false);
        let symbols = cx.shared();
        let measured = symbols[lambda.symbol].calls.map(|_| Frequencies::new(lambda, symbols));
        let mut work = vec![(Region::BODY, Urgency::Normal)];
        while let Some((region, guess)) = work.pop() {
            let urgency = measured.as_ref().map_or(guess, |it| Urgency::measured(lambda, region, it, symbols));
            self.count = measured.as_ref().and_then(|it| symbols.count(lambda.symbol, it.region(region)));
            // The new list is only started at the first call that goes.
            let mut rebuilt: Option<Vec<Node>> = None;
            for index in 0..lambda.regions[region].nodes.len() {
                let node = lambda.regions[region].nodes[index];
                if let NodeKind::Simple(value) = node.kind {
                    let was_deferred = lambda.dfg[value].flags.contains(Flags::DEFERRED);
                    if lambda.dfg[value].op == Op::Call && was_deferred == lambda.dfg.direct_callee(value).is_some() {
                        lambda.dfg[value].flags.toggle(Flags::DEFERRED);
                        has_marked = true;
                    }
                    if (was_deferred || !self.only_deferred)
                        && let Some(callee) = self.callee_to_inline(lambda, value, urgency, cx)
                    {
                        has_caught |=
                            callee.signature.results.len() > lambda.dfg.signature(&lambda.dfg[value]).returned().len();
                        let nodes = rebuilt.get_or_insert_with(|| lambda.regions[region].nodes[..index].to_vec());
                        self.replace_call(value, copy::copy_call(lambda, value, callee, nodes));
                        inlined += 1;
                        continue;
                    } else if self.replace_result(value, &lambda.dfg[value]) {
                        continue;
                    }
                }
                work.extend(guess.within(lambda, node.kind));
                rebuilt.iter_mut().for_each(|nodes| nodes.push(node));
            }
            if let Some(nodes) = rebuilt {
                lambda.regions[region].nodes = nodes;
            }
        }
        if inlined > 0 {
            lambda.map_uses(|value| self.substitution.resolve(value));
            lambda.thread_states();
            cx.count("calls", inlined);
        }
        // The ways on which a variant returns and unwinds meet only to part again, which would hide what is known on each.
        if has_caught && let Some(threaded) = Lambda::try_from_cfg(&lambda.to_cfg(Threading::On)) {
            *lambda = threaded;
        }
        Ok((inlined > 0 || has_marked).into())
    }
}

impl Inline {
    #[inline]
    fn callee_to_inline<'a>(
        &mut self,
        caller: &Lambda,
        call: Value,
        urgency: Urgency,
        cx: &Context<'a, Symbols>,
    ) -> Option<&'a Lambda> {
        let symbol: Symbol = caller.dfg.direct_callee(call)?;
        let callee = cx.callee::<Lambda>(symbol.index()).or_else(|| cx.callee_in_cycle(symbol.index()))?;
        let summary: &Summary = cx.callee_analysis::<Summarize>(symbol.index())?;
        let declaration = &cx.shared()[symbol];
        // The one use of a function that a pointer leads to may be in a table, or have been copied since.
        let is_last_use =
            !self.only_deferred && !cx.module_analysis::<SoleUses>()[symbol].is_multiple_of(LONGEST_MOVED_CHAIN);
        let (symbols, added_frame) = (cx.shared(), self.added_frame);
        let site = Site { symbols, caller, added_frame, call, urgency, callee, summary, is_last_use };
        let verdict = site.choose(self.threshold);
        self.added_frame += verdict.map_or(0, |_| summary.frame);
        let (name, location) = (declaration.name(), caller.dfg[call].loc.known());
        let outcome = if verdict.is_ok() { "inlined" } else { "not-inlined" };
        let hotness = self.count.unwrap_or(0);
        let arguments: [(&str, &dyn std::fmt::Display); 2] = [("callee", &name), (Details::HOTNESS, &hotness)];
        let arguments = &arguments[..1 + usize::from(self.count.is_some())];
        let source = caller.dfg.locations.describe(caller.dfg[call].loc, &symbols.sources);
        let details = Details { name: Some(outcome), location, source: source.as_ref().map(|it| it as _), arguments };
        match verdict {
            Ok(_) => cx.remark_with(Remark::Passed, details, format_args!("inlined `{name}`")),
            Err(reason) => cx.remark_with(Remark::Missed, details, format_args!("`{name}` is not inlined: {reason}")),
        }
        verdict.ok()
    }

    /// Replaces the value of an inlined call, or else keeps its results for the nodes that pick them out.
    fn replace_call(&mut self, call: Value, results: Values) {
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
