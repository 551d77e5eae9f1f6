//! The code for traps, and for reaching the header, the context and the run-time support.

use crate::Trap;
use crate::contract::{Field, Service, header};
use crate::decode::Outline;
use rivus_ir_cfg::{Block, Builder, Edge, Emit, Flags, Inst, Op, Signature, Type, Value, Values, Weight};

pub const PLAIN: Flags = Flags::empty();

/// What translated functions and stubs both emit.
pub trait Sandboxed {
    /// Ends the block with a trap.
    fn trap(&mut self, trap: Trap);

    /// Goes on in a new block, unless the condition holds.
    fn trap_if(&mut self, cond: Value, trap: Trap);

    /// Ends the block with a branch that is rarely taken. Gives the blocks for the rare and the usual way.
    fn branch_rarely(&mut self, cond: Value) -> [Block; 2];

    fn header_load(&mut self, ty: Type, offset: i32) -> Value;

    fn header_store(&mut self, offset: i32, value: Value);

    fn context_load(&mut self, outline: &Outline, ty: Type, field: Field) -> Value;

    fn context_store(&mut self, outline: &Outline, field: Field, value: Value);

    /// Calls the function whose address is in the header. It gives at most one result.
    fn call_through(&mut self, offset: i32, args: &[Value], results: &[Type]) -> Values;

    /// Asks for a service that gives nothing, or else one `i32`.
    fn serve(&mut self, service: Service, indices: &[u32], operands: &[Value], results: &[Type]) -> Values;
}

impl Sandboxed for Builder<'_> {
    fn trap(&mut self, trap: Trap) {
        self.emit(Inst::new(Op::Trap, Type::Void, &[]).with_imm(trap.code().into()));
    }

    fn trap_if(&mut self, cond: Value, trap: Trap) {
        let [trapping, onward] = self.branch_rarely(cond);
        self.block = trapping;
        self.trap(trap);
        self.block = onward;
    }

    fn branch_rarely(&mut self, cond: Value) -> [Block; 2] {
        let [rare, usual] = [(); 2].map(|()| self.function.add_block());
        self.branch(cond, Edge::new(rare, &[]), Edge { weight: Weight::LIKELY, ..Edge::new(usual, &[]) });
        [rare, usual]
    }

    fn header_load(&mut self, ty: Type, offset: i32) -> Value {
        let start = self.int(Type::I32, 0);
        self.segment_load(ty, start, offset)
    }

    fn header_store(&mut self, offset: i32, value: Value) {
        let start = self.int(Type::I32, 0);
        self.segment_store(start, offset, value);
    }

    fn context_load(&mut self, outline: &Outline, ty: Type, field: Field) -> Value {
        if !outline.imports_memory {
            return self.header_load(ty, outline.offset_of(field));
        }
        let context = self.header_load(Type::Ptr, header!(context));
        self.load(ty, context, outline.offset_of(field), PLAIN)
    }

    fn context_store(&mut self, outline: &Outline, field: Field, value: Value) {
        if !outline.imports_memory {
            return self.header_store(outline.offset_of(field), value);
        }
        let context = self.header_load(Type::Ptr, header!(context));
        self.store(context, outline.offset_of(field), value, PLAIN);
    }

    fn call_through(&mut self, offset: i32, args: &[Value], results: &[Type]) -> Values {
        let params: Vec<Type> = args.iter().map(|&arg| self.dfg().ty(arg)).collect();
        let callee = self.header_load(Type::Ptr, offset);
        self.call(&Signature::new(&params, results), &[&[callee], args].concat(), PLAIN)
    }

    fn serve(&mut self, service: Service, indices: &[u32], operands: &[Value], results: &[Type]) -> Values {
        let constants = [service as u32].into_iter().chain(indices.iter().copied());
        let mut args: Vec<Value> = constants.map(|index| self.int(Type::I32, index.into())).collect();
        args.extend(operands);
        self.call_through(header!(serve), &args, results)
    }
}
