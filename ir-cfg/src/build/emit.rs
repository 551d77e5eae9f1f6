//! The instruction constructors that every builder shares.

use crate::{
    AbiParam, Caught, Dfg, Flags, FloatCond, Handler, Inst, IntCond, Op, Passing, Signature, SlotData, Symbol, Type,
    Unwinding, Value, Values,
};
use std::sync::Arc;

/// Something that places new instructions: the builder of either IR, or a pass that rewrites one.
pub trait Emit {
    /// The table that the values are in.
    fn dfg(&self) -> &Dfg;

    /// The same, for making leaves.
    fn dfg_mut(&mut self) -> &mut Dfg;

    /// Places an instruction, and returns its value or an equal one.
    fn emit(&mut self, inst: Inst) -> Value;

    /// An integer constant, wrapped to the type. [`Op::Splat`] makes one for each lane of a vector.
    #[inline]
    fn int(&mut self, ty: Type, value: i64) -> Value {
        self.dfg_mut().int(ty, value)
    }

    /// An `f32` constant.
    fn f32(&mut self, value: f32) -> Value {
        self.dfg_mut().constant(Type::F32, value.to_bits().into())
    }

    /// An `f64` constant.
    fn f64(&mut self, value: f64) -> Value {
        self.dfg_mut().constant(Type::F64, value.to_bits().into())
    }

    /// The address of a function or a data object.
    fn symbol_address(&mut self, symbol: Symbol) -> Value {
        self.dfg_mut().symbol_addr(symbol, 0)
    }

    /// The address of a new stack slot, which lives as long as the frame. `align` is a power of two.
    fn stack_slot(&mut self, size: u32, align: u32) -> Value {
        let slot = self.dfg_mut().slots.push(SlotData { size, align });
        self.dfg_mut().slot_addr(slot, 0)
    }

    /// An operation whose result has the type of its one operand.
    #[inline]
    fn unary(&mut self, op: Op, operand: Value) -> Value {
        self.cast(op, self.dfg().ty(operand), operand)
    }

    /// An operation whose result has the type of its first operand.
    #[inline]
    fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.emit(Inst::new(op, self.dfg().ty(left), &[left, right]))
    }

    /// [`Emit::binary`] with a constant on the right.
    #[inline]
    fn binary_imm(&mut self, op: Op, left: Value, right: i64) -> Value {
        let right = self.int(self.dfg().ty(left), right);
        self.binary(op, left, right)
    }

    /// A conversion to `ty`.
    #[inline]
    fn cast(&mut self, op: Op, ty: Type, operand: Value) -> Value {
        self.emit(Inst::new(op, ty, &[operand]))
    }

    /// Brings an integer to `ty`: with `extend` if that is wider, by truncation if it is narrower.
    #[inline]
    fn resize(&mut self, extend: Op, ty: Type, operand: Value) -> Value {
        match self.dfg().ty(operand).bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Less => self.cast(extend, ty, operand),
            std::cmp::Ordering::Equal => operand,
            std::cmp::Ordering::Greater => self.cast(Op::Trunc, ty, operand),
        }
    }

    /// The same bits as `ty`, which may be the type that they already have.
    #[inline]
    fn bitcast(&mut self, ty: Type, operand: Value) -> Value {
        if self.dfg().ty(operand) == ty { operand } else { self.cast(Op::Bitcast, ty, operand) }
    }

    /// An integer or pointer comparison.
    #[inline]
    fn icmp(&mut self, cond: IntCond, left: Value, right: Value) -> Value {
        self.emit(Inst::new(Op::Icmp, Type::Bool, &[left, right]).with_imm(cond as u64))
    }

    /// [`Emit::icmp`] with a constant on the right.
    #[inline]
    fn icmp_imm(&mut self, cond: IntCond, left: Value, right: i64) -> Value {
        let right = self.int(self.dfg().ty(left), right);
        self.icmp(cond, left, right)
    }

    /// A floating-point comparison.
    #[inline]
    fn fcmp(&mut self, cond: FloatCond, left: Value, right: Value) -> Value {
        self.emit(Inst::new(Op::Fcmp, Type::Bool, &[left, right]).with_imm(cond as u64))
    }

    /// One of two values.
    #[inline]
    fn select(&mut self, cond: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Inst::new(Op::Select, self.dfg().ty(if_true), &[cond, if_true, if_false]))
    }

    /// An address plus a constant. For the address of a slot or symbol, that is another leaf.
    #[inline]
    fn ptr_offset(&mut self, address: Value, offset: i64) -> Value {
        if offset == 0 {
            return address;
        }
        self.dfg_mut().offset_leaf(address, offset).unwrap_or_else(|| {
            let offset = self.int(Type::I64, offset);
            self.binary(Op::PtrAdd, address, offset)
        })
    }

    /// The address of a thread-local symbol.
    fn thread_addr(&mut self, symbol: Symbol) -> Value {
        self.emit(Inst::new(Op::ThreadAddr, Type::Ptr, &[]).with_imm(Inst::pack_address(symbol.as_u32(), 0)))
    }

    /// A load from `address + offset`.
    #[inline]
    fn load(&mut self, ty: Type, address: Value, offset: i32, flags: Flags) -> Value {
        self.emit(Inst::new(Op::Load, ty, &[address]).with_imm(Inst::pack_address(0, offset)).with_flags(flags))
    }

    /// A store to `address + offset`.
    #[inline]
    fn store(&mut self, address: Value, offset: i32, value: Value, flags: Flags) {
        let store = Inst::new(Op::Store, Type::Void, &[address, value]);
        self.emit(store.with_imm(Inst::pack_address(0, offset)).with_flags(flags));
    }

    /// A load from `index + offset` in the segment.
    #[inline]
    fn segment_load(&mut self, ty: Type, index: Value, offset: i32) -> Value {
        self.emit(Inst::new(Op::SegmentLoad, ty, &[index]).with_imm(Inst::pack_address(0, offset)))
    }

    /// A store to `index + offset` in the segment.
    #[inline]
    fn segment_store(&mut self, index: Value, offset: i32, value: Value) {
        self.emit(Inst::new(Op::SegmentStore, Type::Void, &[index, value]).with_imm(Inst::pack_address(0, offset)));
    }

    /// Copies bytes between two ranges that are the same or do not overlap.
    fn copy_memory(&mut self, destination: Value, source: Value, size: u64) {
        let size = self.int(Type::I64, size as i64);
        self.emit(Inst::new(Op::MemCopy, Type::Void, &[destination, source, size]));
    }

    /// A direct call of a function with this signature, and its results. Variable arguments go as they are.
    fn call_symbol(&mut self, callee: Symbol, signature: &Arc<Signature>, args: &[Value]) -> Values {
        let operands: Values = [self.symbol_address(callee)].into_iter().chain(args.iter().copied()).collect();
        let mut signature = signature.clone();
        if let Some(variable) = args.get(signature.params.len()..).filter(|_| signature.variadic) {
            Arc::make_mut(&mut signature).params.extend(variable.iter().map(|&arg| self.dfg().ty(arg).into()));
        }
        self.call(&signature, &operands, Flags::empty())
    }

    /// A call, and its results. `operands` are the callee's address and then the arguments.
    fn call(&mut self, signature: &Arc<Signature>, operands: &[Value], flags: Flags) -> Values {
        let call = self.dfg_mut().call_inst(signature.clone(), operands).with_flags(flags);
        let call = self.emit(call);
        self.results_of(call)
    }

    /// A call during which a collector or a deoptimiser can find the `live` values; see [`Passing::Live`].
    /// Gives its results, and those values as they are afterwards.
    fn call_with_live(&mut self, signature: &Signature, operands: &[Value], live: &[Value]) -> (Values, Values) {
        let mut extended = signature.clone();
        let extra = live.iter().map(|&value| AbiParam::new(self.dfg().ty(value), Passing::Live));
        extended.params.extend(extra.clone());
        extended.results.extend(extra);
        let mut results = self.call(&Arc::new(extended), &[operands, live].concat(), Flags::empty());
        let updated = results.drain(signature.results.len()..).collect();
        (results, updated)
    }

    /// A call at which the exceptions that `handler` asks for stop. Gives its results, and how it ended. A branch on
    /// that costs nothing if it comes next; see
    /// [`Terminator::after_catching_call`](crate::Terminator::after_catching_call).
    fn call_catching(
        &mut self,
        signature: &Signature,
        handler: Arc<Handler>,
        operands: &[Value],
        flags: Flags,
    ) -> (Values, Caught<Value>) {
        let results = self.call(&signature.with_unwinding(Unwinding::Stops(handler)), operands, flags);
        let (returned, caught) = Caught::split(&results);
        (returned.into(), caught)
    }

    /// Lets an exception go on to the callers. Nothing after it runs.
    fn resume_unwinding(&mut self, exception: Value, selector: Value) {
        self.emit(Inst::new(Op::Resume, Type::Void, &[exception, selector]));
    }

    /// The selector of an exception that was caught as this type, or as any.
    fn type_id(&mut self, ty: Option<Symbol>) -> Value {
        let address = match ty {
            Some(ty) => self.symbol_address(ty),
            None => self.int(Type::Ptr, 0),
        };
        self.emit(Inst::new(Op::TypeId, Type::I32, &[address]))
    }

    /// The results of a call that has just been placed.
    fn results_of(&mut self, call: Value) -> Values {
        let results = self.dfg().signature(&self.dfg()[call]).results.clone();
        match &results[..] {
            [_] => Values::from_slice(&[call]),
            results => (0..)
                .zip(results)
                .map(|(index, result)| self.emit(Inst::new(Op::Result, result.ty, &[call]).with_imm(index)))
                .collect(),
        }
    }
}
