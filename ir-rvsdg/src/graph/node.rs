//! Regions, and the nodes in them.

use cranelift_entity::entity_impl;
use cranelift_entity::packed_option::PackedOption;
use rivus_ir_cfg::{Case, Label, SourceLoc, Value, Values, Weight};
use smallvec::SmallVec;

/// A region of a lambda.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Region(u32);
entity_impl!(Region, "region");

impl Region {
    /// The lambda's own region.
    pub const BODY: Region = Region(0);
}

/// A choice among regions.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Gamma(u32);
entity_impl!(Gamma, "gamma");

/// A loop that is tested at the bottom.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Theta(u32);
entity_impl!(Theta, "theta");

/// A state edge: memory and the outside world at one moment.
///
/// A node with an ordered effect *consumes* a state and produces the next; so do every theta, and a gamma with such a
/// node or with an arm that diverges. A node with any other effect, and any other gamma, only *reads* one. Every
/// reader of a state, nested ones included, runs before the node that consumes it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct State(u32);
entity_impl!(State, "s");

impl State {
    /// The state in which the lambda is called.
    pub const ENTRY: State = State(0);
}

/// A node, with its state edges. Its value edges are in the lambda's `Dfg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    /// What it does.
    pub kind: NodeKind,
    /// The state that it reads or consumes. Only a pure simple node has none.
    pub input: PackedOption<State>,
    /// The state that it produces, if it consumes its input.
    pub output: PackedOption<State>,
}

/// What a node does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    /// One operation.
    Simple(Value),
    /// A choice.
    Gamma(Gamma),
    /// A loop.
    Theta(Theta),
}

/// A node whose state edges [`Lambda::thread_states`](crate::Lambda::thread_states) has yet to draw.
impl From<NodeKind> for Node {
    #[inline]
    fn from(kind: NodeKind) -> Node {
        Node { kind, input: None.into(), output: None.into() }
    }
}

/// Says where control goes on after a structural node: a result of its own type, which can never become data.
///
/// At most one selector is *pending* at a time, so its edge needs no name. It is pending after a gamma whose returning
/// arms all give one, after a theta whose body gives one, at the start of an arm of a gamma that tests it, and at the
/// start of a theta's body if the theta has an [`entry`](ThetaData::entry). Only the very next node can use it, or, if
/// there is none, the end of the region. Any other node drops it. This is the predicate continuation form of Bahmann,
/// Reissmann, Jahre and Meyer (2015): a producer and its tests are one unit, which nothing may come between.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selector {
    /// This number.
    Constant(u32),
    /// The selector that is pending.
    Pending,
}

/// Gives a value to an exit variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// One of the outputs of the node that owns the region.
    pub output: Value,
    /// A value that is in scope at the end of the region.
    pub value: Value,
}

/// The nodes of a region, and what it gives to the node that owns it.
#[derive(Clone, Debug)]
pub struct RegionData {
    /// The nodes, in an order that respects their edges.
    pub nodes: Vec<Node>,
    /// Whether control never gets to the end. Such a region gives no results, selector or state.
    pub diverges: bool,
    /// The values of the owner's exit variables. One that is not listed may be anything, even poison.
    pub results: SmallVec<[Binding; 2]>,
    /// The selector that it gives.
    pub selector: Option<Selector>,
    /// The state at its end.
    pub state: State,
}

impl RegionData {
    /// Whether it diverges with no test or loop on the way, as code that reports a failure does.
    #[inline]
    pub fn is_dead_end(&self) -> bool {
        self.diverges && self.nodes.iter().all(|node| matches!(node.kind, NodeKind::Simple(_)))
    }
}

impl Default for RegionData {
    fn default() -> RegionData {
        RegionData { nodes: Vec::new(), diverges: false, results: SmallVec::new(), selector: None, state: State::ENTRY }
    }
}

/// How a gamma chooses its arm.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    /// The first of two arms if the `bool` is true.
    Bool(Value),
    /// By an integer of at most 64 bits and a sorted table. The first arm is the default.
    Switch(Value, Box<[Case]>),
    /// By a pointer, which must be the address of one of these labels. Each arm owns one.
    Goto(Value, Box<[Label]>),
    /// By the pending selector and a sorted table. The first arm is the default.
    Selector(SmallVec<[Case; 1]>),
}

impl Test {
    /// The value that is tested, unless it is a selector.
    #[inline]
    pub fn value(&self) -> Option<Value> {
        match *self {
            Test::Bool(value) | Test::Switch(value, _) | Test::Goto(value, _) => Some(value),
            Test::Selector(_) => None,
        }
    }

    /// [`Test::value`], for changing.
    #[inline]
    pub fn value_mut(&mut self) -> Option<&mut Value> {
        match self {
            Test::Bool(value) | Test::Switch(value, _) | Test::Goto(value, _) => Some(value),
            Test::Selector(_) => None,
        }
    }

    /// The arm that runs when the tested value or selector has these bits. A goto's cannot be told from bits.
    pub fn choose(&self, bits: u64) -> Option<usize> {
        match self {
            Test::Bool(_) => Some(usize::from(bits == 0)),
            Test::Switch(_, cases) => Some(Case::choose(cases, bits)),
            Test::Selector(cases) => Some(Case::choose(cases, bits)),
            Test::Goto(..) => None,
        }
    }
}

/// One region of a gamma.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arm {
    /// What it runs.
    pub region: Region,
    /// How likely it is.
    pub weight: Weight,
}

/// A choice among regions.
#[derive(Clone, Debug)]
pub struct GammaData {
    /// What chooses.
    pub test: Test,
    /// What it chooses from.
    pub arms: SmallVec<[Arm; 2]>,
    /// The exit variables, which the arms' results bind.
    pub outputs: Values,
    /// Where the test came from, if the lambda has line information.
    pub loc: SourceLoc,
}

/// A value that changes from one iteration to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopVar {
    /// Its name inside the body.
    pub param: Value,
    /// Its value in the first iteration.
    pub init: Value,
    /// Its value in the next one, which is in scope at the end of the body.
    pub next: Value,
}

/// When a theta runs its body again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Repeat {
    /// If this `bool`, which is in scope at the end of the body, is true.
    While(Value),
    /// If the body gives one of these selectors, which are sorted.
    On(SmallVec<[u32; 2]>),
}

/// A loop whose body runs at least once. It may never end, so it always consumes a state.
#[derive(Clone, Debug)]
pub struct ThetaData {
    /// What it repeats. Its results are those of the last iteration.
    pub body: Region,
    /// When it repeats.
    pub repeat: Repeat,
    /// For a loop with several entries, the selector that is pending when the first iteration starts. Each later one
    /// starts with the selector that made it repeat. It is one of those of [`Repeat::On`].
    pub entry: Option<Selector>,
    /// The loop variables that change.
    pub vars: Vec<LoopVar>,
    /// The exit variables, which the body's results bind.
    pub outputs: Values,
    /// The state at the start of an iteration.
    pub state: State,
}
