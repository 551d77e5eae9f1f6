//! How a block ends.

use crate::{Block, Label, Value, Values};

/// How likely an edge is, relative to the other edges of its block.
/// If all have the default weight, nothing is known, and the guess is left to heuristics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Weight(pub u32);

impl Default for Weight {
    fn default() -> Weight {
        Weight(1)
    }
}

impl Weight {
    /// The weight of the edge that a hint calls likely, beside default ones.
    pub const LIKELY: Weight = Weight(2000);

    /// The weight of the edge that an exception takes, beside a likely one.
    pub const UNWINDING: Weight = Weight(0);

    /// Whether the weights of a test come from a hint or a profile.
    #[inline]
    pub fn are_known(weights: impl IntoIterator<Item = Weight>) -> bool {
        weights.into_iter().any(|weight| weight != Weight::default())
    }
}

/// A way from one block to another, with an argument for each parameter of the target.
/// Several edges of one block may share a target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// Where it leads.
    pub target: Block,
    /// How likely it is.
    pub weight: Weight,
    /// The values of the target's parameters.
    pub args: Values,
}

impl Edge {
    /// An edge of default weight.
    pub fn new(target: Block, args: &[Value]) -> Edge {
        Edge { target, weight: Weight::default(), args: Values::from_slice(args) }
    }
}

/// An edge without arguments.
impl From<Block> for Edge {
    fn from(target: Block) -> Edge {
        Edge::new(target, &[])
    }
}

/// One entry of a switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Case {
    /// The tested value, extended with zeros.
    pub value: u64,
    /// The index of the edge or arm that is taken. Cases may share one.
    pub choice: u32,
}

impl Case {
    /// What a sorted table of cases chooses for a value. Choice 0 is the default.
    pub fn choose(cases: &[Case], value: u64) -> usize {
        cases.binary_search_by_key(&value, |case| case.value).map_or(0, |found| cases[found].choice as usize)
    }
}

/// The last instruction of a block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    /// Goes to one block.
    Jump(Edge),
    /// Goes one of two ways.
    Branch {
        /// A `bool`.
        cond: Value,
        /// The edge for true, then the one for false.
        edges: [Edge; 2],
    },
    /// Goes one of many ways.
    Switch {
        /// An integer of at most 64 bits.
        value: Value,
        /// Sorted by value, each value once.
        cases: Box<[Case]>,
        /// The default edge, then the others.
        edges: Vec<Edge>,
    },
    /// A computed goto: takes the edge whose label has this address. Any other address is undefined behaviour.
    /// Since it owns its labels, it is never duplicated.
    Goto {
        /// A pointer.
        address: Value,
        /// The label of each edge.
        labels: Box<[Label]>,
        /// Where each label leads.
        edges: Vec<Edge>,
    },
    /// Leaves the function with its results.
    Return(Values),
    /// Getting here is undefined behaviour.
    #[default]
    Unreachable,
}

impl Terminator {
    /// A jump along an edge of default weight.
    pub fn jump(target: Block, args: &[Value]) -> Terminator {
        Terminator::Jump(Edge::new(target, args))
    }

    /// The test of whether a call that catches has [unwound](crate::Caught::unwound), which is taken to be rare.
    pub fn after_catching_call(unwound: Value, unwinds: Edge, returns: Edge) -> Terminator {
        let edges = [Edge { weight: Weight::UNWINDING, ..unwinds }, Edge { weight: Weight::LIKELY, ..returns }];
        Terminator::Branch { cond: unwound, edges }
    }

    /// The outgoing edges.
    #[inline]
    pub fn edges(&self) -> &[Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_ref(edge),
            Terminator::Branch { edges, .. } => edges,
            Terminator::Switch { edges, .. } | Terminator::Goto { edges, .. } => edges,
            Terminator::Return(_) | Terminator::Unreachable => &[],
        }
    }

    /// The outgoing edges, for changing.
    #[inline]
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_mut(edge),
            Terminator::Branch { edges, .. } => edges,
            Terminator::Switch { edges, .. } | Terminator::Goto { edges, .. } => edges,
            Terminator::Return(_) | Terminator::Unreachable => &mut [],
        }
    }

    /// The tested value or the returned ones, but not the arguments of edges.
    #[inline]
    pub fn operands(&self) -> &[Value] {
        match self {
            Terminator::Branch { cond: value, .. }
            | Terminator::Switch { value, .. }
            | Terminator::Goto { address: value, .. } => std::slice::from_ref(value),
            Terminator::Return(values) => values,
            Terminator::Jump(_) | Terminator::Unreachable => &[],
        }
    }

    /// [`Terminator::operands`], for changing.
    #[inline]
    pub fn operands_mut(&mut self) -> &mut [Value] {
        match self {
            Terminator::Branch { cond: value, .. }
            | Terminator::Switch { value, .. }
            | Terminator::Goto { address: value, .. } => std::slice::from_mut(value),
            Terminator::Return(values) => values,
            Terminator::Jump(_) | Terminator::Unreachable => &mut [],
        }
    }

    /// Visits every value that it uses: operands, then the arguments of edges.
    #[inline]
    pub fn for_each_use(&self, mut visit: impl FnMut(Value)) {
        self.operands().iter().copied().for_each(&mut visit);
        self.edges().iter().for_each(|edge| edge.args.iter().copied().for_each(&mut visit));
    }

    /// Replaces every value that it uses.
    #[inline]
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        self.operands_mut().iter_mut().for_each(|value| *value = map(*value));
        for edge in self.edges_mut() {
            edge.args.iter_mut().for_each(|value| *value = map(*value));
        }
    }
}
