//! A function as a control-flow graph in SSA form, with block parameters.

use crate::analysis::{EdgeRef, Groups};
use crate::{Block, Dfg, Edge, Op, Signature, SourceLoc, Symbol, Terminator, Type, Value, Values};
use cranelift_entity::{EntityRef, PrimaryMap};
use std::sync::Arc;

/// Parameters, instructions and a terminator.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// The values that each incoming edge gives.
    pub params: Values,
    /// The instructions, in order. Leaves and parameters are never listed.
    pub insts: Vec<Value>,
    /// How it ends.
    pub terminator: Terminator,
    /// Where the terminator came from, if the function has line information.
    pub loc: SourceLoc,
}

/// The code of one symbol. The order of its blocks has no meaning, and some may be unreachable.
#[derive(Clone, Debug)]
pub struct Function {
    /// The symbol that it defines.
    pub symbol: Symbol,
    /// The same as its symbol's.
    pub signature: Arc<Signature>,
    /// What it computes.
    pub dfg: Dfg,
    /// Where it computes it, starting at [`Block::ENTRY`].
    pub blocks: PrimaryMap<Block, BlockData>,
}

impl Function {
    /// A function whose entry block has the signature's parameters and nothing else.
    pub fn new(symbol: Symbol, signature: Arc<Signature>) -> Function {
        let mut dfg = Dfg::default();
        let params = signature.params.iter().map(|param| dfg.param(param.ty)).collect();
        let blocks = [BlockData { params, ..BlockData::default() }].into_iter().collect();
        Function { symbol, signature, dfg, blocks }
    }

    /// The function's own parameters.
    pub fn params(&self) -> &[Value] {
        &self.blocks[Block::ENTRY].params
    }

    /// Whether it is one block with no edge. Many functions are, and all work on control flow is wasted on them.
    #[inline]
    pub fn is_straight(&self) -> bool {
        self.blocks.len() == 1 && self.edges(Block::ENTRY).is_empty()
    }

    /// The parameters of each block, by its index.
    pub fn param_table(&self) -> Groups<Value> {
        Groups::of_lists(self.blocks.values().map(|block| &block.params[..]))
    }

    /// Adds an empty block that ends in `unreachable`.
    #[inline]
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Adds a parameter to a block. The caller adds an argument to each incoming edge.
    #[inline]
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.dfg.param(ty);
        self.blocks[block].params.push(param);
        param
    }

    /// Ends a block. The location is kept only for debuggers, so only if the function has line information.
    #[inline]
    pub fn terminate(&mut self, block: Block, terminator: Terminator, loc: SourceLoc) {
        let data = &mut self.blocks[block];
        data.terminator = terminator;
        if !self.dfg.locations.is_empty() {
            data.loc = loc;
        }
    }

    /// The edges that leave a block.
    #[inline]
    pub fn edges(&self, block: Block) -> &[Edge] {
        self.blocks[block].terminator.edges()
    }

    /// The name and the target of each edge that leaves a block.
    #[inline]
    pub fn edge_refs(&self, from: Block) -> impl Iterator<Item = (EdgeRef, Block)> + '_ {
        (0..).zip(self.edges(from)).map(move |(index, edge)| (EdgeRef { from, index }, edge.target))
    }

    /// One edge.
    #[inline]
    pub fn edge(&self, edge: EdgeRef) -> &Edge {
        &self.edges(edge.from)[edge.index as usize]
    }

    /// One edge, for changing.
    #[inline]
    pub fn edge_mut(&mut self, edge: EdgeRef) -> &mut Edge {
        &mut self.blocks[edge.from].terminator.edges_mut()[edge.index as usize]
    }

    /// The instructions of every block.
    pub fn insts(&self) -> impl Iterator<Item = Value> + '_ {
        self.blocks.values().flat_map(|block| block.insts.iter().copied())
    }

    /// The number of instructions and terminators.
    pub fn size(&self) -> usize {
        self.blocks.values().map(|block| block.insts.len() + 1).sum()
    }

    /// Visits each use of a value by an instruction, a terminator or an edge.
    #[inline]
    pub fn for_each_use(&self, mut visit: impl FnMut(Value)) {
        for block in self.blocks.values() {
            block.insts.iter().for_each(|&inst| self.dfg.args(inst).iter().copied().for_each(&mut visit));
            block.terminator.for_each_use(&mut visit);
        }
    }

    /// How often each value is used, by its index.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.dfg.len()];
        self.for_each_use(|value| counts[value.index()] += 1);
        counts
    }

    /// Visits the symbol of each use of an address, with repeats.
    pub fn for_each_reference(&self, mut visit: impl FnMut(Symbol)) {
        self.insts().for_each(|inst| self.dfg.for_each_own_reference(inst, &mut visit));
        self.for_each_use(|value| self.dfg[value].symbol_of(Op::SymbolAddr).into_iter().for_each(&mut visit));
    }

    /// Replaces each use of a value by an instruction, a terminator or an edge.
    #[inline]
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        for block in self.blocks.values_mut() {
            for &inst in &block.insts {
                self.dfg.args_mut(inst).iter_mut().for_each(|arg| *arg = map(*arg));
            }
            block.terminator.map_uses(&mut map);
        }
    }
}
