//! Control flow in the CFG.

use super::{Code, Frame, Program, Step, Stop};
use crate::{Block, Case, Dfg, Function, Module, Signature, Symbol, Symbols, Terminator, Value};

impl Program for Module {
    type Code = Function;

    fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    fn code(&self, symbol: Symbol) -> Option<&Function> {
        self.functions[symbol].as_ref()
    }
}

impl Code for Function {
    /// The running block, and what is left of its instructions.
    type Cursor<'c> = (Block, &'c [Value]);

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn dfg(&self) -> &Dfg {
        &self.dfg
    }

    fn params(&self) -> &[Value] {
        Function::params(self)
    }

    fn start(&self) -> Self::Cursor<'_> {
        (Block::ENTRY, &self.blocks[Block::ENTRY].insts)
    }

    fn advance<'c>(&'c self, (block, rest): &mut Self::Cursor<'c>, frame: &mut Frame<'_>) -> Result<Step<'c>, Stop> {
        if let Some(&inst) = rest.split_off_first() {
            return Ok(Step::Execute(inst));
        }
        let edge = match &self.blocks[*block].terminator {
            Terminator::Jump(edge) => edge,
            Terminator::Branch { cond, edges } => &edges[usize::from(frame.test(*cond)? == 0)],
            Terminator::Switch { value, cases, edges } => &edges[Case::choose(cases, frame.test(*value)?)],
            Terminator::Goto { address, labels, edges } => &edges[frame.choose_label(*address, labels)?],
            Terminator::Return(values) => return Ok(Step::Return(values)),
            Terminator::Unreachable => return Err(Stop::undefined("`unreachable` is reached")),
        };
        let target = &self.blocks[edge.target];
        frame.assign(target.params.iter().copied().zip(edge.args.iter().copied()));
        (*block, *rest) = (edge.target, &target.insts);
        Ok(Step::Continue)
    }
}
