//! Appends code to the blocks of a function.

use crate::{Block, Dfg, Edge, Emit, Function, Inst, SourceLoc, Terminator, Value};

/// Appends to the blocks of a [`Function`], and checks nothing. [`Emit`] has the instructions.
///
/// It is for passes. Front ends have [`FunctionBuilder`](crate::FunctionBuilder).
#[derive(Debug)]
pub struct Builder<'f> {
    /// The function being built.
    pub function: &'f mut Function,
    /// The block that instructions are appended to.
    pub block: Block,
    /// The location that they are given.
    pub loc: SourceLoc,
}

impl<'f> Builder<'f> {
    /// A builder at the end of the entry block.
    pub fn new(function: &'f mut Function) -> Builder<'f> {
        Builder { function, block: Block::ENTRY, loc: SourceLoc::NONE }
    }

    /// A builder at the end of a block, with the location of its terminator.
    pub fn at_end(function: &'f mut Function, block: Block) -> Builder<'f> {
        Builder { block, loc: function.blocks[block].loc, function }
    }

    /// Ends the current block.
    #[inline]
    pub fn terminate(&mut self, terminator: Terminator) {
        self.function.terminate(self.block, terminator, self.loc);
    }

    /// Ends the current block with a jump.
    pub fn jump(&mut self, target: Block, args: &[Value]) {
        self.terminate(Terminator::jump(target, args));
    }

    /// Ends the current block with a two-way branch.
    pub fn branch(&mut self, cond: Value, if_true: Edge, if_false: Edge) {
        self.terminate(Terminator::Branch { cond, edges: [if_true, if_false] });
    }
}

impl Emit for Builder<'_> {
    #[inline]
    fn dfg(&self) -> &Dfg {
        &self.function.dfg
    }

    #[inline]
    fn dfg_mut(&mut self) -> &mut Dfg {
        &mut self.function.dfg
    }

    #[inline]
    fn emit(&mut self, inst: Inst) -> Value {
        let value = self.function.dfg.push(inst.at(self.loc));
        self.function.blocks[self.block].insts.push(value);
        value
    }
}
