//! Replaces calls by the bodies of their callees, where the [cost](cost) model says that it pays.
//!
//! It runs callees first, so a callee has been through the whole batch, its own calls included, before it is measured
//! or copied. Calls in a copied body are therefore not looked at again, which also ends recursion.

mod copy;
mod cost;

pub(crate) use cost::Summarize;

use crate::analysis::SoleUses;
use cost::{Heat, Site, Summary};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Op, Substitution, Symbol, Symbols, Value};
use rivus_ir_rvsdg::{Lambda, Node, NodeKind, Region};
use rivus_pass_manager::{Context, Pass, PassError, PassOptions, PassResult, Remark};

/// A chain of functions that each have one caller is cut this often, since each link copies all those below it.
const LONGEST_MOVED_CHAIN: u32 = 12;

/// The pass `inline`.
#[derive(Default)]
pub(crate) struct Inline {
    /// The growth that an ordinary call may cause, in instructions.
    threshold: u32,
    substitution: Substitution,
}

impl Pass<Symbols> for Inline {
    type Form = Lambda;

    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        self.threshold = options.get("threshold", cost::DEFAULT_THRESHOLD)?;
        Ok(())
    }

    fn run(&mut self, lambda: &mut Lambda, cx: &mut Context<'_, Symbols>) -> PassResult {
        self.substitution.clear();
        let mut inlined = 0;
        let mut work = vec![(Region::BODY, Heat::Normal)];
        while let Some((region, heat)) = work.pop() {
            // The new list is only started at the first call that goes.
            let mut rebuilt: Option<Vec<Node>> = None;
            for index in 0..lambda.regions[region].nodes.len() {
                let node = lambda.regions[region].nodes[index];
                if let NodeKind::Simple(value) = node.kind {
                    if let Some(callee) = self.callee_to_inline(lambda, value, heat, cx) {
                        let nodes = rebuilt.get_or_insert_with(|| lambda.regions[region].nodes[..index].to_vec());
                        let results = copy::copy_call(lambda, value, callee, nodes);
                        self.replace_results(lambda, region, index, value, &results);
                        inlined += 1;
                        continue;
                    } else if self.substitution.is_replaced(value) {
                        continue;
                    }
                }
                work.extend(heat.within(lambda, node.kind));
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
        Ok((inlined > 0).into())
    }
}

impl Inline {
    #[inline]
    fn callee_to_inline<'a>(
        &self,
        caller: &Lambda,
        call: Value,
        heat: Heat,
        cx: &Context<'a, Symbols>,
    ) -> Option<&'a Lambda> {
        let symbol: Symbol = caller.dfg.direct_callee(call)?;
        let callee = cx.callee::<Lambda>(symbol.index()).or_else(|| cx.callee_in_cycle(symbol.index()))?;
        let summary: &Summary = cx.callee_analysis::<Summarize>(symbol.index())?;
        let declaration = &cx.shared()[symbol];
        let is_last_use = !cx.module_analysis::<SoleUses>()[symbol].is_multiple_of(LONGEST_MOVED_CHAIN);
        let verdict = Site { caller, call, heat, callee, declaration, summary, is_last_use }.judge(self.threshold);
        match verdict {
            Ok(()) => cx.remark(Remark::Passed, format_args!("inlined `{}`", declaration.name())),
            Err(reason) => cx.remark(Remark::Missed, format_args!("`{}` is not inlined: {reason}", declaration.name())),
        }
        verdict.is_ok().then_some(callee)
    }

    /// Replaces the value of the call at `index`, or else the nodes that pick out its results.
    fn replace_results(&mut self, lambda: &Lambda, region: Region, index: usize, call: Value, results: &[Value]) {
        match results {
            [] => {}
            &[only] => self.substitution.replace(call, only),
            _ => {
                for node in &lambda.regions[region].nodes[index..] {
                    if let NodeKind::Simple(value) = node.kind
                        && lambda.dfg[value].op == Op::Result
                        && lambda.dfg[value].args[0] == call
                    {
                        self.substitution.replace(value, results[lambda.dfg[value].result_index()]);
                    }
                }
            }
        }
    }
}
