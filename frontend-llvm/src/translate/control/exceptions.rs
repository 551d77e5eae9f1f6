//! `invoke`, `landingpad` and `resume`.
//!
//! An `invoke` becomes a call that catches, and a branch on whether it did. The value of a landing pad is the first two
//! parameters of its block.

use crate::error::{Result, refuse};
use crate::records::{Instruction, Opcode, Operand, Shape, Traits, TypeId, Val};
use crate::translate::function::phi_count;
use crate::translate::{Translator, require_type};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Block, Caught, Clause, Edge, Emit, Handler, Op, Symbol, Terminator, Type, Value, Values};

impl<'a> Translator<'a> {
    pub fn invoke(&mut self, invoke: &Instruction, operands: &[Operand], traits: Traits, passings: u32) -> Result<()> {
        let (call, [normal, unwind]) = operands.split_last_chunk().expect("the reader has seen both blocks");
        let (normal, unwind) = (self.target(normal)?, self.block_named(unwind)?);
        let Some(pad) = self.landing_pad(unwind) else { refuse!("an `invoke` must unwind to a `landingpad`") };
        let handler = self.handler_of(pad).map_err(|fault| fault.at(pad.position))?;
        let (parts, caught) = match call[0].value {
            Val::Intrinsic(_) | Val::Assembly(_) => (self.call_instruction(invoke, call, traits, passings)?, None),
            _ => self.function_call(invoke, call, traits, passings, Some(handler))?,
        };
        self.bind(invoke.result, invoke.ty, &parts);
        let terminator = match caught {
            Some(Caught { exception, selector, unwound }) => {
                let unwind = Edge { args: Values::from_slice(&[exception, selector]), ..self.edge(unwind, 0) };
                Terminator::after_catching_call(unwound, unwind, self.edge(normal, 1))
            }
            None => {
                self.note_arrival(unwind, None);
                Terminator::Jump(self.edge(normal, 0))
            }
        };
        self.terminate(terminator);
        Ok(())
    }

    /// The `landingpad` that follows the phis of a block, if one does.
    #[inline]
    pub fn landing_pad(&self, block: Block) -> Option<&'a Instruction> {
        self.body.personality?;
        let instructions = self.body.instructions_of(block);
        Some(&instructions[phi_count(instructions)]).filter(|first| matches!(first.opcode, Opcode::LandingPad { .. }))
    }

    pub fn add_pad_params(&mut self, pad: &Instruction) -> Result<()> {
        self.require_exception(pad.ty)?;
        if self.source == Block::ENTRY {
            refuse!("the entry block cannot have a `landingpad`");
        }
        let parts = [Type::Ptr, Type::I32].map(|ty| self.function.add_param(self.block, ty));
        self.bind(pad.result, pad.ty, &parts);
        Ok(())
    }

    pub fn resume(&mut self, operand: &Operand) -> Result<()> {
        self.require_exception(operand.ty)?;
        let parts = self.parts(operand)?;
        self.resume_unwinding(parts[0], parts[1]);
        self.flush();
        Ok(())
    }

    /// `llvm.eh.typeid.for`
    pub fn selector_of(&mut self, operand: &Operand) -> Result<Value> {
        let ty = self.named_type(operand)?;
        Ok(self.type_id(ty))
    }

    /// For each block, whether only an exception leads to it. It is empty if none can.
    pub fn find_unwinding_blocks(&self) -> Vec<bool> {
        if self.body.personality.is_none() {
            return Vec::new();
        }
        let mut is_unwinding = vec![true; self.body.blocks.len()];
        is_unwinding[Block::ENTRY.index()] = false;
        for &block in &self.graph.order()[1..] {
            is_unwinding[block.index()] = self.landing_pad(block).is_some()
                || self.graph.predecessors(block).iter().all(|edge| is_unwinding[edge.from.index()]);
        }
        is_unwinding
    }

    fn handler_of(&mut self, pad: &Instruction) -> Result<Handler> {
        let personality = self.body.personality.map(|operand| self.named_type(&operand)).transpose()?.flatten();
        let Some(personality) = personality else { refuse!("a function with a `landingpad` needs a `personality`") };
        let clauses = pad.operands.of(&self.body.operands).iter().map(|clause| self.clause(clause));
        let cleans_up = pad.opcode == Opcode::LandingPad { cleans_up: true };
        if !cleans_up && clauses.len() == 0 {
            refuse!("a `landingpad` needs a clause or `cleanup`");
        }
        Ok(Handler { personality, clauses: clauses.collect::<Result<_>>()?, cleans_up })
    }

    /// Only a filter is an array.
    fn clause(&mut self, operand: &Operand) -> Result<Clause> {
        let members = match (&self.types[operand.ty].shape, operand.value) {
            (Shape::Array { len: 0, .. }, _) => &[],
            (Shape::Array { .. }, Val::Aggregate(members)) => members.of(&self.body.members),
            _ => return self.named_type(operand).map(Clause::Catch),
        };
        let named = |member| match self.named_type(member)? {
            Some(ty) => Ok(ty),
            None => refuse!("unsupported null in a filter"),
        };
        members.iter().map(named).collect::<Result<_>>().map(Clause::Filter)
    }

    /// The symbol that a constant points to, unless it is null.
    fn named_type(&mut self, operand: &Operand) -> Result<Option<Symbol>> {
        let address = self.pointer(operand)?;
        match self.dfg()[address].symbol_of(Op::SymbolAddr) {
            Some(symbol) if self.dfg()[address].offset() == 0 => Ok(Some(symbol)),
            _ if self.dfg().const_bits(address) == Some(0) => Ok(None),
            _ => refuse!("the type of an exception, and a personality, must be a global or null"),
        }
    }

    fn require_exception(&self, ty: TypeId) -> Result<()> {
        let is_struct = matches!(self.types[ty].shape, Shape::Struct { .. });
        let is_pair = is_struct && self.types.members(ty).map(|member| member.ty).eq([TypeId::PTR, TypeId::I32]);
        require_type(self.types, is_pair, "`{ ptr, i32 }`", ty)
    }
}
