//! One loop with its edges and values, found from its header alone.

use super::{Dominance, Flow};
use rivus_ir_cfg::analysis::{Dominators, EdgeRef, FlowGraph};
use rivus_ir_cfg::{Block, Function, Symbols, Terminator, Value};
use rivus_pass_manager::{Analysis, Context};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// The edges and dominators of a function, from cached analyses or from a [`Cloner`](crate::cloner::Cloner).
pub trait Shape {
    /// The edges that lead to a block.
    fn predecessors(&self, block: Block) -> &[EdgeRef];

    /// The immediate dominator. The entry and unreachable blocks have none.
    fn dominator(&self, block: Block) -> Option<Block>;
}

impl Shape for (&FlowGraph, &Dominators) {
    fn predecessors(&self, block: Block) -> &[EdgeRef] {
        self.0.predecessors(block)
    }

    fn dominator(&self, block: Block) -> Option<Block> {
        self.1.parent(block)
    }
}

/// A header, and the blocks that it dominates and that lead back to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NaturalLoop {
    /// Where it is entered.
    pub header: Block,
    /// The header, then each block after those that lead to it, as far as inner cycles allow.
    pub blocks: SmallVec<[Block; 8]>,
    /// The blocks that run in every iteration that goes on to another, in the order in which they do.
    pub spine: SmallVec<[Block; 4]>,
    /// The edges from outside to the header.
    pub entries: SmallVec<[EdgeRef; 2]>,
    /// The edges from inside to the header.
    pub back_edges: SmallVec<[EdgeRef; 2]>,
    /// The edges from inside to outside.
    pub exits: SmallVec<[EdgeRef; 2]>,
    /// The number of instructions and edges.
    pub size: usize,
    /// Whether every cycle in it passes the header, so that no block runs twice in an iteration.
    pub is_innermost: bool,
    /// Whether the search is done with each block.
    members: FxHashMap<Block, bool>,
    /// Sorted.
    values: Vec<Value>,
}

/// Why [`NaturalLoop::find`] gives no loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoLoop {
    /// No edge leads back to the block from one that it dominates.
    NoBackEdge,
    /// The search reached its limit.
    TooLarge,
}

impl NaturalLoop {
    /// The loop that a block heads, if its size is within the limit. The time follows that size.
    pub fn find(function: &Function, shape: &impl Shape, header: Block, limit: usize) -> Result<NaturalLoop, NoLoop> {
        let mut found = NaturalLoop {
            header,
            blocks: SmallVec::new(),
            spine: SmallVec::new(),
            entries: SmallVec::new(),
            back_edges: SmallVec::new(),
            exits: SmallVec::new(),
            size: 0,
            is_innermost: true,
            members: FxHashMap::default(),
            values: Vec::new(),
        };
        found.sort_edges(shape, limit)?;
        found.collect_blocks(function, shape, limit)?;
        found.values.reserve(found.size);
        for &block in &found.blocks {
            let data = &function.blocks[block];
            found.values.extend(data.params.iter().chain(&data.insts));
            let leaving = function.edge_refs(block).filter(|(_, target)| !found.members.contains_key(target));
            found.exits.extend(leaving.map(|(edge, _)| edge));
        }
        found.values.sort_unstable();
        Ok(found)
    }

    /// Whether a block is part of it.
    pub fn contains(&self, block: Block) -> bool {
        self.members.contains_key(&block)
    }

    /// Whether a value is a parameter or an instruction of one of its blocks.
    pub fn defines(&self, value: Value) -> bool {
        self.values.binary_search(&value).is_ok()
    }

    /// The parameters and instructions of its blocks.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// The same loop, as it would be if these values were computed before it.
    #[must_use]
    pub fn without_values(&self, moved: &[Value]) -> NaturalLoop {
        let mut rest = self.clone();
        rest.values.retain(|value| !moved.contains(value));
        rest
    }

    /// Its instructions, in the order of [`NaturalLoop::blocks`].
    pub fn insts<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = Value> + 'a {
        self.blocks.iter().flat_map(|&block| function.blocks[block].insts.iter().copied())
    }

    /// The block that alone enters it, by a jump.
    pub fn preheader(&self, function: &Function) -> Option<Block> {
        let [EdgeRef { from, .. }] = self.entries[..] else { return None };
        matches!(function.blocks[from].terminator, Terminator::Jump(_)).then_some(from)
    }

    /// Tells back edges from entries by the dominators of their sources, and keeps those that the back edges share.
    fn sort_edges(&mut self, shape: &impl Shape, limit: usize) -> Result<(), NoLoop> {
        let outside = shape.dominator(self.header);
        for &edge in shape.predecessors(self.header) {
            let mut chain: SmallVec<[Block; 16]> = SmallVec::new();
            let mut above = Some(edge.from);
            while let Some(block) = above.filter(|_| above != outside) {
                if chain.len() >= limit {
                    return Err(NoLoop::TooLarge);
                }
                chain.push(block);
                above = shape.dominator(block);
            }
            if chain.last() != Some(&self.header) {
                self.entries.push(edge);
                continue;
            }
            if self.back_edges.is_empty() {
                self.spine.extend(chain.into_iter().rev());
            } else {
                let shared = self.spine.iter().zip(chain.iter().rev()).take_while(|(a, b)| a == b).count();
                self.spine.truncate(shared);
            }
            self.back_edges.push(edge);
        }
        if self.back_edges.is_empty() { Err(NoLoop::NoBackEdge) } else { Ok(()) }
    }

    /// Searches backwards from the back edges, depth first. A block is listed when all that leads to it has been.
    fn collect_blocks(&mut self, function: &Function, shape: &impl Shape, limit: usize) -> Result<(), NoLoop> {
        let size = |block: Block| function.blocks[block].insts.len() + function.edges(block).len();
        self.size = size(self.header);
        self.members.insert(self.header, true);
        self.blocks.push(self.header);
        let mut stack: SmallVec<[(Block, &[EdgeRef]); 8]> = smallvec![(self.header, &self.back_edges[..])];
        while let Some((block, unvisited)) = stack.last_mut() {
            if self.size > limit {
                return Err(NoLoop::TooLarge);
            }
            match unvisited.split_off_first().map(|edge| (edge.from, self.members.get(&edge.from))) {
                Some((_, Some(&is_done))) => self.is_innermost &= is_done,
                Some((source, None)) => {
                    self.members.insert(source, false);
                    self.size += size(source);
                    stack.push((source, shape.predecessors(source)));
                }
                None => {
                    if self.members.insert(*block, true) == Some(false) {
                        self.blocks.push(*block);
                    }
                    stack.pop();
                }
            }
        }
        Ok(())
    }
}

/// Asks for the loops that are small enough for loop passes to look at, and for the headers of the others.
pub struct SmallLoops;

impl SmallLoops {
    /// The most instructions and edges that such a loop has.
    pub const LIMIT: usize = 200;
}

impl Analysis<Symbols> for SmallLoops {
    type Form = Function;
    type Output = Vec<Result<NaturalLoop, Block>>;
    const NAME: &'static str = "small-loops";

    fn compute(function: &Function, cx: &mut Context<'_, Symbols>) -> Self::Output {
        let graph = cx.analysis::<Flow>(function);
        let mut headers = graph.order().iter().copied().filter(|&block| graph.is_header(block)).peekable();
        if headers.peek().is_none() {
            return Vec::new();
        }
        let dominators = cx.analysis::<Dominance>(function);
        let find = |header| match NaturalLoop::find(function, &(&*graph, &*dominators), header, SmallLoops::LIMIT) {
            Ok(found) => Some(Ok(found)),
            Err(NoLoop::TooLarge) => Some(Err(header)),
            Err(NoLoop::NoBackEdge) => None,
        };
        headers.filter_map(find).collect()
    }
}
