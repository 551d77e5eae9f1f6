//! Merges variables that always hold the same value.
//!
//! Two exit variables do if every region binds them alike. Two loop variables do if they start alike and, supposing
//! that they are equal, their next values are computed alike: the optimistic rule, which no walk in order would find.

use super::{LARGEST_LOOP_SEARCHED, Routed, Walk};
use rivus_ir_cfg::{Op, Value};
use rivus_ir_rvsdg::{Binding, LoopVar, NodeKind, Region, Theta};
use smallvec::SmallVec;

/// Variables are compared in pairs, so a node with more of them, or with more regions, is left as it is.
const MOST_COMPARED: usize = 24;

/// The most pairs of values that are compared to prove two next values equal.
const LONGEST_PROOF: u32 = 32;

/// What each region gives to one exit variable.
type Bound = SmallVec<[Option<Value>; 2]>;

impl Walk<'_> {
    /// Replaces each exit variable by an earlier one that is bound alike.
    pub(super) fn merge_exit_variables(&mut self, node: NodeKind, regions: &[Region]) {
        let outputs = self.lambda.outputs(node);
        if !(2..=MOST_COMPARED).contains(&outputs.len()) || regions.len() > MOST_COMPARED {
            return;
        }
        let mut distinct: SmallVec<[(Value, Bound); 8]> = SmallVec::new();
        for &output in outputs.iter().filter(|&&output| !matches!(self.routed[output], Routed::Nothing)) {
            let bound = |&region: &Region| {
                let binding = self.lambda.regions[region].results.iter().find(|binding| binding.output == output);
                binding.map(|binding| self.simplifier.substitution.resolve(binding.value))
            };
            let values = regions.iter().map(bound).collect();
            match distinct.iter().find(|(_, known)| *known == values) {
                Some(&(earlier, _)) => self.simplifier.replace(output, earlier),
                None => distinct.push((output, values)),
            }
        }
    }

    /// Replaces each loop variable by an earlier one that it keeps step with. This comes before the walk of the body.
    pub(super) fn merge_loop_variables(&mut self, theta: Theta) {
        let data = &self.lambda.thetas[theta];
        let starts_like_earlier =
            |(index, var): (usize, &LoopVar)| data.vars[..index].iter().any(|it| it.init == var.init);
        if data.vars.len() > MOST_COMPARED || !data.vars.iter().enumerate().any(starts_like_earlier) {
            return;
        }
        let mut bindings = Vec::new();
        for (count, node) in self.lambda.nodes_within(data.body).enumerate() {
            if count > LARGEST_LOOP_SEARCHED || bindings.len() > LARGEST_LOOP_SEARCHED {
                return;
            }
            for region in self.lambda.subregions(node).filter(|_| matches!(node, NodeKind::Gamma(_))) {
                bindings.extend(self.lambda.regions[region].results.iter().map(|&binding| (region, binding)));
            }
        }
        bindings.sort_by_key(|(_, binding)| binding.output);

        let mut kept: Vec<LoopVar> = Vec::new();
        for var in std::mem::take(&mut self.lambda.thetas[theta].vars) {
            let twin = kept.iter().filter(|earlier| earlier.init == var.init).find(|earlier| {
                let mut proof = Proof { supposed: [earlier.param, var.param], bindings: &bindings, steps: 0 };
                proof.are_equal(self, [earlier.next, var.next])
            });
            match twin {
                Some(earlier) => self.simplifier.replace(var.param, earlier.param),
                None => kept.push(var),
            }
        }
        self.lambda.thetas[theta].vars = kept;
    }
}

struct Proof<'a> {
    supposed: [Value; 2],
    /// Those of every gamma in the loop, by exit variable and then by region.
    bindings: &'a [(Region, Binding)],
    steps: u32,
}

impl<'a> Proof<'a> {
    fn are_equal(&mut self, walk: &mut Walk<'_>, values: [Value; 2]) -> bool {
        let values = values.map(|value| walk.simplifier.substitution.resolve(value));
        if values[0] == values[1] || values == self.supposed {
            return true;
        }
        self.steps += 1;
        let [a, b] = values.map(|value| walk.simplifier.dfg[value]);
        if self.steps > LONGEST_PROOF || (a.op, a.ty, a.flags, a.imm) != (b.op, b.ty, b.flags, b.imm) {
            return false;
        }
        if a.op == Op::Param {
            let [a, b] = values.map(|output| self.bindings_of(output));
            return !a.is_empty()
                && a.len() == b.len()
                && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && self.are_equal(walk, [a.1.value, b.1.value]));
        }
        // Two freezes of one poison may differ.
        a.effects().is_empty()
            && a.op != Op::Freeze
            && (0..a.op.arity()).all(|index| self.are_equal(walk, [a.args[index], b.args[index]]))
    }

    fn bindings_of(&self, output: Value) -> &'a [(Region, Binding)] {
        let start = self.bindings.partition_point(|(_, binding)| binding.output < output);
        &self.bindings[start..self.bindings.partition_point(|(_, binding)| binding.output <= output)]
    }
}
