//! The superblock cloner: copies any set of blocks, and leads chosen edges into or out of the copy.
//!
//! A [`Request`] names a set of blocks and three sets of edges, as in ART's cloner. With X' for the copy of X, an edge
//! X→Y inside the set gives X'→Y', an edge X→Z that leaves it gives X'→Z, and edges that enter it stay, except:
//!
//! | an edge in | becomes |
//! |---|---|
//! | `original_internal` | X→Y' in place of X→Y |
//! | `copy_internal` | X'→Y in place of X'→Y' |
//! | `incoming` | P→Y' in place of P→Y |
//!
//! A [`Cloner`] walks the function once, to learn its edges, dominators and uses. It keeps these right from then on, so
//! that a request costs only what it copies and repairs. That is why all changes go through it while it lives.
//!
//! ```
//! use rivus_ir_cfg::analysis::EdgeRef;
//! use rivus_ir_cfg::{Block, text::parse_module};
//! use rivus_passes::cloner::{Cloner, Request};
//!
//! let mut module = parse_module(
//!     "rivus cfg 1
//!     func @f(bool) -> i32 {
//!     b0(c: bool):
//!         branch c, b1(1), b1(2)
//!     b1(x: i32):
//!         return x
//!     }",
//! )?;
//! let symbol = module.symbols.find("f").unwrap();
//! let function = module.functions[symbol].as_mut().unwrap();
//! let edge = EdgeRef { from: Block::ENTRY, index: 1 };
//! let join = function.edge(edge).target;
//!
//! let cloned = Cloner::new(function).run(&Request { blocks: &[join], incoming: &[edge], ..Request::default() })?;
//! assert_eq!(cloned.copy_of_block(join), Some(function.edge(edge).target));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod clean_up;
mod copy;
mod edit;
mod loops;
mod repair;
mod request;
mod uses;

pub use copy::Cloned;
pub use edit::Inserter;
pub use request::{EdgeSet, Refusal, Request, can_clone};

use crate::analysis::Shape;
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use indexmap::IndexSet;
use rivus_ir_cfg::analysis::{Dominators, EdgeRef, FlowGraph};
use rivus_ir_cfg::{Block, Function};
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;
use uses::Uses;

/// How many steps outside the cloned areas a pass may spend for each instruction of the function.
const STEPS_PER_INSTRUCTION: usize = 32;

type BlockSet = IndexSet<Block, FxBuildHasher>;

/// Changes one function, which is valid SSA after every step.
pub struct Cloner<'f> {
    function: &'f mut Function,
    links: SecondaryMap<Block, Links>,
    uses: Uses,
    steps: usize,
    budget: usize,
}

/// The tree has no depths or numbers, since a change would shift them for everything below it.
#[derive(Clone, Default)]
struct Links {
    predecessors: SmallVec<[EdgeRef; 2]>,
    dominator: PackedOption<Block>,
    /// The blocks that it immediately dominates, and some that it once did.
    children: SmallVec<[Block; 4]>,
}

impl<'f> Cloner<'f> {
    /// Starts on a function, and empties its unreachable blocks.
    pub fn new(function: &'f mut Function) -> Cloner<'f> {
        let graph = FlowGraph::of(function);
        Cloner::with_analyses(function, &graph, &Dominators::new(&graph))
    }

    /// [`Cloner::new`], for a caller that has these already.
    pub fn with_analyses(function: &'f mut Function, graph: &FlowGraph, dominators: &Dominators) -> Cloner<'f> {
        let mut cloner = Cloner {
            links: SecondaryMap::with_capacity(function.blocks.len()),
            uses: Uses::of(function, graph.order()),
            steps: 0,
            budget: STEPS_PER_INSTRUCTION * function.size().max(1000),
            function,
        };
        for block in cloner.function.blocks.keys() {
            cloner.links[block].predecessors = graph.predecessors(block).into();
            match dominators.parent(block) {
                Some(parent) => cloner.set_dominator(block, parent),
                None if block == Block::ENTRY => {}
                None => cloner.function.blocks[block] = Default::default(),
            }
        }
        cloner
    }

    /// Carries out a request. One that is refused changes nothing.
    pub fn run(&mut self, request: &Request<'_>) -> Result<Cloned, Refusal> {
        let checked = self.check(request)?;
        let cloned = self.copy(checked);
        self.repair(&cloned);
        Ok(cloned)
    }

    /// Gives these edges, which all lead to `block`, a copy of it.
    pub fn clone_block(&mut self, block: Block, incoming: &[EdgeRef]) -> Result<Cloned, Refusal> {
        self.run(&Request { blocks: &[block], incoming, ..Request::default() })
    }

    /// The function as it is now.
    pub fn function(&self) -> &Function {
        self.function
    }

    /// The steps taken so far outside the areas that were asked for: along dominators, and over distant uses and edges.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// Whether the [steps](Cloner::steps) are out of proportion to the function. A pass that stops then is linear.
    pub fn is_over_budget(&self) -> bool {
        self.steps > self.budget
    }

    fn is_reachable(&self, block: Block) -> bool {
        block == Block::ENTRY || self.dominator(block).is_some()
    }

    fn set_dominator(&mut self, block: Block, dominator: Block) {
        if std::mem::replace(&mut self.links[block].dominator, dominator.into()) != dominator.into() {
            self.links[dominator].children.push(block);
        }
    }

    /// The nearest block that dominates all of these. Two climbers take turns, so neither goes far beyond it.
    fn common_dominator(&mut self, blocks: impl IntoIterator<Item = Block>) -> Block {
        let mut passed = FxHashSet::default();
        let common = blocks.into_iter().reduce(|first, second| {
            passed.clear();
            let mut climbers = [Some(first), Some(second)];
            loop {
                if let Some(block) = climbers[0] {
                    if !passed.insert(block) {
                        self.steps += passed.len();
                        return block;
                    }
                    climbers[0] = self.dominator(block);
                }
                climbers.swap(0, 1);
            }
        });
        common.expect("there is a block")
    }
}

impl Shape for Cloner<'_> {
    fn predecessors(&self, block: Block) -> &[EdgeRef] {
        &self.links[block].predecessors
    }

    fn dominator(&self, block: Block) -> Option<Block> {
        self.links[block].dominator.expand()
    }
}
