//! Copies the body of one lambda into another.

use rivus_ir_cfg::{Handler, Importer, InlinedLocations, Inst, Op, Passing, SlotData, Type, Unwinding, Value, Values};
use rivus_ir_rvsdg::{
    Arm, Binding, Gamma, Lambda, LoopVar, Node, NodeKind, Region, RegionData, Repeat, Theta, ThetaData, descend,
};
use std::sync::Arc;

/// Appends to `nodes` what a call would run, and returns its results. The state edges are left undrawn.
pub(super) fn copy_call(caller: &mut Lambda, call: Value, callee: &Lambda, nodes: &mut Vec<Node>) -> Values {
    caller.dfg.reserve(callee.dfg.len());
    let outer = caller.dfg.handler(call).cloned();
    let locations = InlinedLocations::new(&callee.dfg.locations, &caller.dfg.locations, caller.dfg[call].loc);
    let mut copier = Copier { importer: Importer::new(&callee.dfg), locations, from: callee, to: caller, outer };
    for (index, (&param, abi)) in callee.params.iter().zip(&callee.signature.params).enumerate() {
        let dfg = &mut copier.to.dfg;
        let mut argument = dfg.args(call)[index + 1];
        if let Passing::ByValue { size, align } = abi.passing {
            let slot = dfg.slots.push(SlotData { size, align });
            let operands = [dfg.slot_addr(slot, 0), argument, dfg.int(Type::I64, size.into())];
            nodes.push(
                NodeKind::Simple(dfg.push(Inst::new(Op::MemCopy, Type::Void, &operands).at(dfg[call].loc))).into(),
            );
            argument = operands[0];
        }
        copier.importer.bind(param, argument);
    }
    copier.nodes(Region::BODY, nodes);
    let mut results: Values = callee.results.iter().map(|&result| copier.value(result)).collect();
    // A callee that never unwinds has nothing to say of exceptions.
    let signature = caller.dfg.signature(&caller.dfg[call]).clone();
    let missing = &signature.results[results.len()..];
    results.extend(missing.iter().map(|result| caller.dfg.int(result.ty, 0)));
    results
}

struct Copier<'a> {
    importer: Importer<'a>,
    locations: InlinedLocations<'a>,
    from: &'a Lambda,
    to: &'a mut Lambda,
    /// The handler of the call, which those of the callee's calls are within.
    outer: Option<Arc<Handler>>,
}

impl Copier<'_> {
    fn nodes(&mut self, region: Region, nodes: &mut Vec<Node>) {
        nodes.extend(self.from.regions[region].nodes.iter().map(|node| {
            Node::from(match node.kind {
                NodeKind::Simple(value) => NodeKind::Simple(self.simple(value)),
                NodeKind::Gamma(gamma) => NodeKind::Gamma(descend(|| self.gamma(gamma))),
                NodeKind::Theta(theta) => NodeKind::Theta(descend(|| self.theta(theta))),
            })
        }));
    }

    #[inline]
    fn simple(&mut self, original: Value) -> Value {
        let (copy, dfg) = (self.define(original), &mut self.to.dfg);
        if let Some(outer) = &self.outer
            && let Some(inner) = dfg.handler(copy)
        {
            let signature = dfg.signature(&dfg[copy]).with_unwinding(Unwinding::Stops(inner.within(outer).into()));
            dfg.set_signature(copy, signature);
        }
        copy
    }

    fn region(&mut self, region: Region) -> Region {
        let original = &self.from.regions[region];
        let mut nodes = Vec::new();
        self.nodes(region, &mut nodes);
        let binding =
            |binding: &Binding| Binding { output: self.value(binding.output), value: self.value(binding.value) };
        let results = original.results.iter().map(binding).collect();
        self.to.regions.push(RegionData { nodes, results, ..*original })
    }

    fn gamma(&mut self, gamma: Gamma) -> Gamma {
        let mut copy = self.from.gammas[gamma].clone();
        copy.loc = self.locations.copy(copy.loc, &mut self.to.dfg.locations);
        copy.test.value_mut().into_iter().for_each(|value| *value = self.value(*value));
        copy.outputs.iter_mut().for_each(|output| *output = self.define(*output));
        copy.arms.iter_mut().for_each(|Arm { region, .. }| *region = self.region(*region));
        self.to.gammas.push(copy)
    }

    fn theta(&mut self, theta: Theta) -> Theta {
        let mut copy: ThetaData = self.from.thetas[theta].clone();
        copy.outputs.iter_mut().for_each(|output| *output = self.define(*output));
        for LoopVar { param, init, .. } in &mut copy.vars {
            (*param, *init) = (self.define(*param), self.value(*init));
        }
        copy.body = self.region(copy.body);
        copy.vars.iter_mut().for_each(|var| var.next = self.value(var.next));
        if let Repeat::While(cond) = &mut copy.repeat {
            *cond = self.value(*cond);
        }
        self.to.thetas.push(copy)
    }

    #[inline]
    fn define(&mut self, original: Value) -> Value {
        let (copy, dfg) = (self.importer.copy(original, &mut self.to.dfg), &mut self.to.dfg);
        dfg[copy].loc = self.locations.copy(dfg[copy].loc, &mut dfg.locations);
        copy
    }

    #[inline]
    fn value(&mut self, original: Value) -> Value {
        self.importer.value(original, &mut self.to.dfg)
    }
}
