//! Code before a loop that uses values from inside it.

use crate::analysis::NaturalLoop;
use crate::cloner::{Cloner, Inserter};
use rivus_ir_cfg::{Block, Dfg, Emit, Inst, SourceLoc, Value};
use rustc_hash::FxHashMap;

/// Places instructions before a loop. An operand that the loop defines is computed there too, as the first iteration
/// would. It must be safe to compute, and must not depend on a branch in the loop.
pub(super) struct Ahead<'a, 'f> {
    code: Inserter<'a, 'f>,
    body: &'a NaturalLoop,
    copies: FxHashMap<Value, Value>,
}

impl<'a, 'f> Ahead<'a, 'f> {
    /// Adds to a block that jumps to the loop's header.
    pub fn new(cloner: &'a mut Cloner<'f>, body: &'a NaturalLoop, block: Block, loc: SourceLoc) -> Ahead<'a, 'f> {
        let (params, firsts) = (&cloner.function().blocks[body.header].params, &cloner.function().edges(block)[0].args);
        let copies = params.iter().copied().zip(firsts.iter().copied()).collect();
        Ahead { code: cloner.at_end(block, loc), body, copies }
    }

    /// What stands for a value before the loop.
    pub fn value(&mut self, value: Value) -> Value {
        if !self.body.defines(value) {
            return value;
        } else if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        let copy = self.emit(self.dfg()[value]);
        self.copies.insert(value, copy);
        copy
    }
}

impl Emit for Ahead<'_, '_> {
    fn dfg(&self) -> &Dfg {
        self.code.dfg()
    }

    fn dfg_mut(&mut self) -> &mut Dfg {
        self.code.dfg_mut()
    }

    fn emit(&mut self, mut inst: Inst) -> Value {
        inst.args[..inst.op.arity()].iter_mut().for_each(|operand| *operand = self.value(*operand));
        self.code.emit(inst)
    }
}
