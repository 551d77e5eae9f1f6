//! The rules for blocks, edges and dominance.

use super::{
    Fault, Place, VerifyError, verify_cases, verify_definition, verify_inst, verify_label, verify_locations,
    verify_operand, verify_operands,
};
use crate::analysis::{Dominators, FlowGraph};
use crate::{Block, Flags, Function, Label, Op, Symbols, Terminator, Type, Value, require};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

/// Checks one function. Unreachable blocks obey every rule but that of dominance.
pub fn verify_function(function: &Function, symbols: &Symbols) -> Result<(), VerifyError> {
    let mut verifier = Verifier {
        function,
        symbols,
        place: Place::Symbol,
        positions: vec![None; function.dfg.len()],
        labels: FxHashSet::default(),
    };
    verifier.run().map_err(|cause| VerifyError::new(symbols, function.symbol, verifier.place, cause))
}

struct Verifier<'a> {
    function: &'a Function,
    symbols: &'a Symbols,
    /// What is being checked.
    place: Place,
    /// Where each value is defined.
    positions: Vec<Option<Position>>,
    labels: FxHashSet<Label>,
}

#[derive(Clone, Copy)]
struct Position {
    block: Block,
    /// Parameters come first, and the terminator last.
    rank: u32,
}

impl Verifier<'_> {
    /// Each stage makes sure that the next can follow ids without leaving the tables.
    fn run(&mut self) -> Result<(), Fault> {
        let function = self.function;
        verify_definition(function.symbol, &function.signature, self.symbols)?;
        require!(!function.blocks.is_empty(), "it has no entry block");
        verify_locations(&function.dfg, self.symbols)?;
        function.blocks.keys().try_for_each(|block| self.note_definitions(block))?;

        self.place = Place::Block(Block::ENTRY);
        let expected = function.signature.params.iter().map(|param| param.ty);
        verify_operands(&function.dfg, function.params(), expected, "the parameters", self.symbols)?;
        function.blocks.keys().try_for_each(|block| self.check_types(block))?;

        let graph = FlowGraph::of(function);
        let dominators = Dominators::new(&graph);
        function
            .blocks
            .keys()
            .try_for_each(|block| self.check_uses(block, graph.is_reachable(block).then_some(&dominators)))
    }

    fn look_at(&mut self, value: Value) {
        let inst = &self.function.dfg[value];
        self.place = Place::Inst(value, inst.op, inst.loc);
    }

    fn note_definitions(&mut self, block: Block) -> Result<(), Fault> {
        self.place = Place::Block(block);
        let (data, dfg) = (&self.function.blocks[block], &self.function.dfg);
        for (rank, &value) in (0..).zip(data.params.iter().chain(&data.insts)) {
            let position = self.positions.get_mut(value.index()).ok_or_else(|| format!("{value} does not exist"))?;
            require!(position.replace(Position { block, rank }).is_none(), "{value} is defined twice");
        }
        for &param in &data.params {
            require!(dfg[param].op == Op::Param, "{param} is not a parameter");
            require!(dfg.ty(param) != Type::Void, "a parameter cannot be void");
        }
        Ok(())
    }

    fn check_types(&mut self, block: Block) -> Result<(), Fault> {
        let Function { dfg, signature, blocks, .. } = self.function;
        for (index, &value) in blocks[block].insts.iter().enumerate() {
            self.look_at(value);
            verify_inst(dfg, value, signature, self.symbols)?;
            if dfg[value].flags.contains(Flags::MUST_TAIL) {
                self.check_tail_call(block, index)?;
            }
        }

        self.place = Place::Terminator(block);
        let terminator = &blocks[block].terminator;
        let expect = |ty: Type, what| verify_operands(dfg, terminator.operands(), [ty].into_iter(), what, self.symbols);
        match terminator {
            Terminator::Jump(_) | Terminator::Unreachable => {}
            Terminator::Branch { .. } => expect(Type::Bool, "the condition")?,
            Terminator::Switch { value, cases, edges } => {
                verify_cases(cases, verify_operand(dfg, *value, self.symbols)?, edges.len())?;
            }
            Terminator::Goto { labels, edges, .. } => {
                expect(Type::Ptr, "the address")?;
                require!(labels.len() == edges.len(), "a goto needs one label for each edge");
                for &label in labels {
                    verify_label(label)?;
                    require!(self.labels.insert(label), "{label} belongs to two edges");
                }
            }
            Terminator::Return(values) => {
                let expected = signature.results.iter().map(|result| result.ty);
                verify_operands(dfg, values, expected, "the results", self.symbols)?;
            }
        }
        for edge in terminator.edges() {
            let target = blocks.get(edge.target).ok_or_else(|| format!("{} does not exist", edge.target))?;
            require!(edge.target != Block::ENTRY, "an edge leads to the entry block");
            let expected = target.params.iter().map(|&param| dfg.ty(param));
            verify_operands(dfg, &edge.args, expected, "the arguments of an edge", self.symbols)?;
        }
        Ok(())
    }

    fn check_tail_call(&self, block: Block, index: usize) -> Result<(), Fault> {
        let (data, dfg) = (&self.function.blocks[block], &self.function.dfg);
        let (call, rest) = (data.insts[index], &data.insts[index + 1..]);
        let picks = |value: Value| dfg[value].op == Op::Result && dfg[value].args[0] == call;
        let is_result = |(index, &value): (usize, &Value)| {
            value == call || value.index() < dfg.len() && picks(value) && dfg[value].result_index() == index
        };
        let count = dfg.signature(&dfg[call]).results.len();
        let returns_results = matches!(&data.terminator, Terminator::Return(values)
            if values.len() == count && values.iter().enumerate().all(is_result));
        require!(
            returns_results && rest.iter().all(|&value| picks(value)),
            "the function must return the results of a `must_tail` call straight after it"
        );
        Ok(())
    }

    /// Without `dominators`, the block is unreachable.
    fn check_uses(&mut self, block: Block, dominators: Option<&Dominators>) -> Result<(), Fault> {
        let (data, dfg) = (&self.function.blocks[block], &self.function.dfg);
        for (rank, &value) in (data.params.len() as u32..).zip(&data.insts) {
            self.look_at(value);
            self.check_available(dfg.args(value), Position { block, rank }, dominators)?;
            if dfg[value].op == Op::Result {
                let call = self.positions[dfg[value].args[0].index()];
                require!(call.is_some_and(|call| call.block == block), "a result must be in the block of its call");
            }
        }
        self.place = Place::Terminator(block);
        let end = Position { block, rank: u32::MAX };
        self.check_available(data.terminator.operands(), end, dominators)?;
        data.terminator.edges().iter().try_for_each(|edge| self.check_available(&edge.args, end, dominators))
    }

    fn check_available(&self, values: &[Value], at: Position, dominators: Option<&Dominators>) -> Result<(), Fault> {
        for (number, &value) in (1..).zip(values) {
            let op = self.function.dfg[value].op;
            if op.is_leaf() {
                continue;
            }
            let definition =
                self.positions[value.index()].ok_or_else(|| format!("operand {number} (`{op}`) is in no block"))?;
            let available = if definition.block == at.block {
                definition.rank < at.rank
            } else {
                dominators.is_none_or(|dominators| dominators.dominates(definition.block, at.block))
            };
            require!(available, "the definition of operand {number} (`{op}`) does not dominate its use");
        }
        Ok(())
    }
}
