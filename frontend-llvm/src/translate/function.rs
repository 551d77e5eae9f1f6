//! The walk over one function.

use super::assembly::Stub;
use super::control::phis::Arrival;
use super::globals::Globals;
use super::vectors::Vector;
use crate::error::Result;
use crate::records::{Body, Instruction, NONE, Opcode, Traits, TypeId, Types};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::analysis::{Dominators, FlowGraph};
use rivus_ir_cfg::{
    Block, BlockData, Dfg, Emit, Function, Inst, Signature, SourceLoc, Symbol, SymbolKind, Terminator, Value, Values,
};
use rustc_hash::FxHashSet;
use std::cell::OnceCell;
use std::sync::Arc;

/// A translated function.
pub struct Translation {
    pub(super) function: Function,
    /// Whether data must hold numbers in place of the addresses of its labels.
    pub(super) numbers_labels: bool,
    pub(super) stubs: Vec<Stub>,
}

impl Translation {
    /// The function unless it must wait for the others, and what the module has to learn of it, if anything.
    pub fn split(self) -> (Option<Function>, Option<Remainder>) {
        let Translation { function, numbers_labels, stubs } = self;
        let symbol = function.symbol;
        // Stubs, files and scopes are numbered through the whole module.
        let is_ready = stubs.is_empty() && function.dfg.locations.is_empty();
        let (ready, waiting) = if is_ready { (Some(function), None) } else { (None, Some(function)) };
        (ready, (numbers_labels || waiting.is_some()).then_some(Remainder { symbol, numbers_labels, stubs, waiting }))
    }
}

/// What is left to do for a function when all have been translated.
pub struct Remainder {
    pub(super) symbol: Symbol,
    pub(super) numbers_labels: bool,
    pub(super) stubs: Vec<Stub>,
    /// Its code, if that lacks the symbols of the stubs or the numbers of its sources.
    pub(super) waiting: Option<Function>,
}

/// The buffers that one thread reuses from function to function.
#[derive(Default)]
pub struct Workspace {
    /// For each local: a scalar's value, or an index into `vectors`, or that of the first of its `parts`, or
    /// [`Value::NONE`] if it is not translated yet.
    pub(super) values: Vec<Value>,
    pub(super) parts: Vec<Value>,
    pub(super) vectors: Vec<Vector>,
    /// The instructions of the current block, which it gets in one allocation of the right size.
    pending: Vec<Value>,
    pub(super) arrivals: Vec<Arrival>,
    /// One entry for each block, all `NONE` between uses.
    pub(super) marks: Vec<u32>,
    /// That of the call which is being built.
    pub(super) signature: Signature,
    /// Those of earlier calls, so that equal ones are shared.
    pub(super) signatures: FxHashSet<Arc<Signature>>,
}

impl Workspace {
    /// Translates the body of `symbol`, whose result has type `result`.
    pub fn translate(
        &mut self,
        globals: &Globals,
        types: &Types,
        body: &Body,
        symbol: Symbol,
        result: TypeId,
    ) -> Result<Translation> {
        let SymbolKind::Function { signature, .. } = &globals.symbols[symbol].kind else {
            unreachable!("only functions have bodies");
        };
        self.reset(body);
        let mut function = Function::new(symbol, signature.clone());
        function.dfg.locations = body.locations.clone();
        function.dfg.reserve(body.instructions.len());
        function.blocks.reserve_exact(body.blocks.len() - 1);
        (1..body.blocks.len()).for_each(|_| _ = function.add_block());

        let graph = FlowGraph::new(body.blocks.len(), |block| {
            let operands = body.terminator(block).operands.of(&body.operands);
            operands.iter().filter_map(|operand| body.block(operand)).map(Block::from_u32)
        });
        let is_goto = |block: &&Block| body.terminator(**block).opcode == Opcode::IndirectBr;
        let numbers_labels = !body.labels.is_empty()
            && (globals.numbered_labels.contains(symbol) || graph.order().iter().filter(is_goto).count() > 1);

        let mut translator = Translator {
            globals,
            types,
            body,
            graph: &graph,
            dominators: OnceCell::new(),
            result,
            traits: globals.traits[symbol],
            numbers_labels,
            has_hints: false,
            is_unwinding: Vec::new(),
            function,
            source: Block::ENTRY,
            block: Block::ENTRY,
            loc: SourceLoc::NONE,
            tail_results: None,
            stubs: Vec::new(),
            work: self,
        };
        translator.run().map_err(|fault| match &globals.lines {
            Some(lines) => lines.explain(fault, body),
            None => fault,
        })?;
        if translator.function.is_huge() {
            // Its values are in this order already.
            translator.function.reorder_blocks(graph.order());
        }
        Ok(Translation { function: translator.function, numbers_labels, stubs: translator.stubs })
    }

    fn reset(&mut self, body: &Body) {
        self.values.clear();
        self.values.resize(body.locals.len(), Value::NONE);
        self.marks.clear();
        self.marks.resize(body.blocks.len(), NONE);
        self.parts.clear();
        self.vectors.clear();
        self.pending.clear();
        self.arrivals.clear();
    }
}

/// Block `n` of the input starts at block `n` of the function. Any further blocks that it needs come after those.
pub(super) struct Translator<'a> {
    pub globals: &'a Globals,
    pub types: &'a Types,
    pub body: &'a Body,
    /// Of the input's blocks.
    pub graph: &'a FlowGraph,
    pub dominators: OnceCell<Dominators>,
    /// The type that the function returns.
    pub result: TypeId,
    pub traits: Traits,
    /// A label belongs to one `Goto`. So where there are several `indirectbr`, or data holds the distance between two
    /// labels, each label is a small number and each `indirectbr` a switch.
    pub numbers_labels: bool,
    /// Whether `llvm.expect` has been seen.
    pub has_hints: bool,
    /// For each block, whether only an exception leads to it. It is empty if none can.
    pub is_unwinding: Vec<bool>,
    pub function: Function,
    /// The block of the input that is being translated.
    pub source: Block,
    /// The block that instructions are added to.
    pub block: Block,
    pub loc: SourceLoc,
    /// What a `musttail` call has given, for the `ret` after it.
    pub tail_results: Option<Values>,
    /// For its inline assembly.
    pub stubs: Vec<Stub>,
    pub work: &'a mut Workspace,
}

impl Translator<'_> {
    /// In reverse postorder, a definition comes before its uses, phis apart.
    fn run(&mut self) -> Result<()> {
        if self.traits.contains(Traits::NAKED) {
            return self.naked_function();
        }
        let graph = self.graph;
        self.is_unwinding = self.find_unwinding_blocks();
        self.bind_params();
        graph.order().iter().try_for_each(|&block| self.translate_block(block))?;
        if graph.order().len() < graph.block_count() {
            let unreachable = (0..graph.block_count()).map(Block::new).filter(|&block| !graph.is_reachable(block));
            unreachable.into_iter().try_for_each(|block| self.check_unreachable_block(block))?;
        }
        self.pass_phi_values()
    }

    fn translate_block(&mut self, block: Block) -> Result<()> {
        (self.source, self.block) = (block, block);
        let span = self.body.blocks[block.index()];
        let instructions = span.of(&self.body.instructions);
        let phis = &instructions[..phi_count(instructions)];
        let mut first = phis.len();
        if let Some(pad) = self.landing_pad(block) {
            self.add_pad_params(pad).map_err(|fault| fault.at(pad.position))?;
            first += 1;
        }
        for phi in phis {
            self.add_phi_params(phi).map_err(|fault| fault.at(phi.position))?;
        }
        for (index, instruction) in (span.start as usize + first..).zip(&instructions[first..]) {
            self.loc = self.body.loc(index);
            self.instruction(instruction).map_err(|fault| fault.at(instruction.position))?;
        }
        Ok(())
    }

    /// Translates a block for the sake of the checks, and leaves it empty.
    fn check_unreachable_block(&mut self, block: Block) -> Result<()> {
        let first_extra = self.function.blocks.len();
        self.translate_block(block)?;
        for block in (first_extra..self.function.blocks.len()).map(Block::new).chain([block]) {
            self.function.blocks[block] = BlockData::default();
        }
        Ok(())
    }

    /// Ends the current block.
    #[inline]
    pub fn terminate(&mut self, terminator: Terminator) {
        self.flush();
        self.function.terminate(self.block, terminator, self.loc);
    }

    /// Hands the current block the instructions that were emitted for it.
    #[inline]
    pub fn flush(&mut self) {
        self.function.blocks[self.block].insts.append(&mut self.work.pending);
    }
}

/// How many phis a block starts with.
#[inline]
pub(super) fn phi_count(instructions: &[Instruction]) -> usize {
    instructions.iter().take_while(|instruction| matches!(instruction.opcode, Opcode::Phi)).count()
}

impl Emit for Translator<'_> {
    #[inline]
    fn dfg(&self) -> &Dfg {
        &self.function.dfg
    }

    #[inline]
    fn dfg_mut(&mut self) -> &mut Dfg {
        &mut self.function.dfg
    }

    #[inline]
    fn emit(&mut self, mut inst: Inst) -> Value {
        inst.loc = self.loc;
        let value = self.function.dfg.push(inst);
        self.work.pending.push(value);
        value
    }
}
