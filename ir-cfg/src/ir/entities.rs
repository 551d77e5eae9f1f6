//! The 32-bit ids of everything in a module. Each prints as it does in the text form.

use cranelift_entity::entity_impl;
use smallvec::SmallVec;

/// An instruction and its result, a parameter or a constant: one row of a [`Dfg`](crate::Dfg).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

impl Value {
    /// Fills unused operand fields, and the entries of side tables that have no value yet.
    pub const NONE: Value = Value(u32::MAX);
}

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

impl Block {
    /// Where every function starts. No edge leads here.
    pub const ENTRY: Block = Block(0);
}

/// A stack slot of fixed size.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

/// A place in a function that a computed goto can reach, and whose address code and data can hold.
///
/// A label belongs to one edge of one [`Terminator::Goto`](crate::Terminator::Goto). If no edge has it, its address is
/// some non-null address that nothing may jump to.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(u32);
entity_impl!(Label, "label");

/// A function, a data object or an alias in a module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(u32);
entity_impl!(Symbol, "sym");

/// Where an instruction came from: a row of its function's [`Locations`](crate::Locations). In a function that has
/// none, the front end chooses the meaning, and the LLVM reader uses the line of its input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SourceLoc(pub u32);

impl SourceLoc {
    /// An unknown location.
    pub const NONE: SourceLoc = SourceLoc(0);

    /// In a function with line information, where the function itself opens.
    pub const OPENING: SourceLoc = SourceLoc(1);

    /// The number, if the location is known.
    pub fn known(self) -> Option<u32> {
        (self != SourceLoc::NONE).then_some(self.0)
    }
}
