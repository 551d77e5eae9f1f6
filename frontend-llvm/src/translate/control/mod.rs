//! Terminators, and the edges that they make.

mod exceptions;
mod hints;
pub mod phis;

use super::globals::data::label_number;
use super::{Translator, require_same, require_type};
use crate::error::{Result, refuse};
use crate::records::{NONE, Operand, Span, TypeId, Val};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Block, Case, Edge, Emit, IntCond, Label, Op, Terminator, Type, Value, Values, Weight};

const NOT_A_CASE: &str = "a case must be a constant integer";

/// Where a switch goes for one value.
#[derive(Clone, Copy)]
struct Arm {
    value: u128,
    target: Block,
    weight: Option<u32>,
}

impl Translator<'_> {
    pub fn ret(&mut self, operand: Option<&Operand>) -> Result<()> {
        require_same(self.types, self.result, operand.map_or(TypeId::VOID, |operand| operand.ty))?;
        let mut results = Values::new();
        if let Some(tail_results) = self.tail_results.take() {
            results = tail_results;
        } else if let Some(operand) = operand {
            let passing = self.function.signature.results.first().map(|result| result.passing);
            self.append_for_abi(operand, passing.unwrap_or_default(), self.traits, &mut results)?;
        }
        self.terminate(Terminator::Return(results));
        Ok(())
    }

    #[inline]
    pub fn branch(&mut self, operands: &[Operand], weights: Span) -> Result<()> {
        let [condition, if_true, if_false] = operands else {
            let edge = self.edge(self.target(&operands[0])?, 0);
            self.terminate(Terminator::Jump(edge));
            return Ok(());
        };
        require_same(self.types, TypeId::I1, condition.ty)?;
        let cond = self.scalar(condition)?;
        // The arm that `llvm.is.constant` rules out may hold assembly that cannot be compiled, so it goes at any level.
        if let (Val::Local(_), Some(known)) = (condition.value, self.dfg().const_bits(cond)) {
            let [taken, other] = if known != 0 { [if_true, if_false] } else { [if_false, if_true] };
            self.note_arrival(self.target(other)?, None);
            let edge = self.edge(self.target(taken)?, 0);
            self.terminate(Terminator::Jump(edge));
            return Ok(());
        }
        let mut edges = [self.edge(self.target(if_true)?, 0), self.edge(self.target(if_false)?, 1)];
        if let &[if_true, if_false] = weights.of(&self.body.weights) {
            (edges[0].weight, edges[1].weight) = (Weight(if_true), Weight(if_false));
        } else if let Some(expected) = self.expected_value(condition) {
            edges[usize::from(expected == 0)].weight = Weight::LIKELY;
        }
        self.terminate(Terminator::Branch { cond, edges });
        Ok(())
    }

    pub fn switch(&mut self, operands: &[Operand], weights: Span) -> Result<()> {
        let (tested, cases) = (&operands[0], operands[2..].as_chunks().0);
        if self.types.is_wide_int(tested.ty) {
            return self.wide_switch(tested, &operands[1], cases);
        }
        require_type(self.types, tested.ty.is_int(), "an integer", tested.ty)?;
        let weights = Some(weights.of(&self.body.weights)).filter(|weights| weights.len() == cases.len() + 1);
        let mut default = Arm { value: 0, target: self.target(&operands[1])?, weight: weights.map(|all| all[0]) };
        let mut arms = Vec::with_capacity(cases.len());
        for (index, [case, target]) in cases.iter().enumerate() {
            require_same(self.types, tested.ty, case.ty)?;
            let Some(value) = self.body.number(case) else { refuse!("{NOT_A_CASE}") };
            arms.push(Arm { value, target: self.target(target)?, weight: weights.map(|all| all[index + 1]) });
        }
        if let (None, Some(expected)) = (weights, self.expected_value(tested)) {
            arms.iter_mut().find(|arm| arm.value == expected).unwrap_or(&mut default).weight = Some(Weight::LIKELY.0);
        }

        let value = self.scalar(tested)?;
        let mut value = self.widen(value, tested.ty.bits(), false);
        if self.dfg().ty(value) == Type::I128 {
            value = self.number_arms(value, &mut arms)?;
        }
        self.end_in_switch(value, default, &arms)
    }

    fn wide_switch(&mut self, tested: &Operand, default: &Operand, cases: &[[Operand; 2]]) -> Result<()> {
        let (value, mut chosen, mut blocks) = (self.bits(tested)?, self.int(Type::I32, 0), vec![*default]);
        let mut all_limbs = Vec::with_capacity(cases.len());
        for [case, block] in cases {
            require_same(self.types, tested.ty, case.ty)?;
            let (case, number) = (self.bits(case)?, self.int(Type::I32, blocks.len() as i64));
            let limbs: Option<Vec<_>> = case.pieces.iter().map(|&limb| self.dfg().const_bits(limb)).collect();
            let Some(limbs) = limbs else { refuse!("{NOT_A_CASE}") };
            all_limbs.push(limbs);
            let matches = self.wide_compare(IntCond::Eq, &value, &case);
            chosen = self.select(matches, number, chosen);
            blocks.push(*block);
        }
        all_limbs.sort_unstable();
        check_distinct(all_limbs.iter())?;
        self.switch_on_index(chosen, &blocks)
    }

    /// Turns a 128-bit value into the number of the arm that it chooses, counting from 1.
    fn number_arms(&mut self, value: Value, arms: &mut [Arm]) -> Result<Value> {
        let mut sorted: Vec<_> = arms.iter().map(|arm| arm.value).collect();
        sorted.sort_unstable();
        check_distinct(sorted.into_iter())?;
        let mut chosen = self.int(Type::I32, 0);
        for (number, arm) in (1..).zip(arms) {
            let case = self.int_constant(128, std::mem::replace(&mut arm.value, number));
            let (matches, number) = (self.icmp(IntCond::Eq, value, case), self.int_constant(32, number));
            chosen = self.select(matches, number, chosen);
        }
        Ok(chosen)
    }

    /// Arms with one target share one edge.
    fn end_in_switch(&mut self, value: Value, default: Arm, arms: &[Arm]) -> Result<()> {
        let mut edges: Vec<Edge> = Vec::new();
        let mut choose = |arm: &Arm| {
            if self.work.marks[arm.target.index()] == NONE {
                self.work.marks[arm.target.index()] = edges.len() as u32;
                edges.push(Edge { weight: Weight(0), ..self.edge(arm.target, edges.len()) });
            }
            let choice = self.work.marks[arm.target.index()];
            let Weight(sum) = &mut edges[choice as usize].weight;
            *sum = arm.weight.map_or(Weight::default().0.max(*sum), |weight| sum.saturating_add(weight));
            choice
        };
        choose(&default);
        let mut cases: Box<[Case]> =
            arms.iter().map(|arm| Case { value: arm.value as u64, choice: choose(arm) }).collect();
        edges.iter().for_each(|edge| self.work.marks[edge.target.index()] = NONE);
        cases.sort_unstable();
        check_distinct(cases.iter().map(|case| case.value))?;
        self.terminate(Terminator::Switch { value, cases, edges });
        Ok(())
    }

    /// Goes to the one of `blocks` whose index `value` is.
    pub fn switch_on_index(&mut self, value: Value, blocks: &[Operand]) -> Result<()> {
        let arm = |(value, block)| Ok(Arm { value, target: self.target(block)?, weight: None });
        let arms = (0..).zip(blocks).map(arm).collect::<Result<Vec<_>>>()?;
        self.end_in_switch(value, arms[0], &arms[1..])
    }

    pub fn indirect_branch(&mut self, operands: &[Operand]) -> Result<()> {
        let address = self.pointer(&operands[0])?;
        let mut listed = operands[1..].iter().map(|operand| self.target(operand)).collect::<Result<Vec<_>>>()?;
        listed.sort_unstable();
        listed.dedup();
        let block_of = |local: u32| Block::from_u32(self.body.locals[local as usize].block);
        let labelled = (0..).map(Label::from_u32).zip(self.body.labels.iter().map(|&local| block_of(local)));
        let (labels, mut targets): (Vec<_>, Vec<_>) =
            labelled.filter(|(_, block)| listed.binary_search(block).is_ok()).unzip();

        if targets.is_empty() {
            self.flush();
        } else if self.numbers_labels {
            let arm = |(&label, &target)| Arm { value: label_number(label) as u128, target, weight: None };
            let arms: Vec<_> = labels.iter().zip(&targets).map(arm).collect();
            let number = self.cast(Op::Bitcast, Type::I64, address);
            self.end_in_switch(number, arms[0], &arms[1..])?;
        } else {
            let edges = targets.iter().enumerate().map(|(index, &target)| self.edge(target, index)).collect();
            self.terminate(Terminator::Goto { address, labels: labels.into(), edges });
        }
        // No address leads to a block that has no label, but its phis still list this one.
        targets.sort_unstable();
        listed
            .into_iter()
            .filter(|block| targets.binary_search(block).is_err())
            .for_each(|block| self.note_arrival(block, None));
        Ok(())
    }

    /// The block that an ordinary edge leads to.
    #[inline]
    pub fn target(&self, operand: &Operand) -> Result<Block> {
        let block = self.block_named(operand)?;
        if self.landing_pad(block).is_some() {
            refuse!("only an exception may lead to a `landingpad`");
        }
        Ok(block)
    }

    #[inline]
    pub fn block_named(&self, operand: &Operand) -> Result<Block> {
        match self.body.block(operand).map(Block::from_u32) {
            Some(block) if block != Block::ENTRY => Ok(block),
            _ => refuse!("nothing may branch to the entry block"),
        }
    }

    /// The edge at `index` of the current block's terminator. Its arguments come later.
    #[inline]
    pub fn edge(&mut self, target: Block, index: usize) -> Edge {
        self.note_arrival(target, Some(index as u32));
        Edge { target, weight: Weight::default(), args: Values::new() }
    }
}

fn check_distinct(sorted: impl Iterator<Item: PartialOrd>) -> Result<()> {
    if !sorted.is_sorted_by(|a, b| a < b) {
        refuse!("this switch has two cases with one value");
    }
    Ok(())
}
