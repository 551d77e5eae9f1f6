//! From operands to values, and from results to locals.

use super::globals::data::{MISUSED_TABLE, label_number};
use super::vectors::lanes_of;
use super::{Translator, require_type};
use crate::error::{Result, refuse};
use crate::records::{Instruction, NONE, Operand, TypeId, Val};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::analysis::Dominators;
use rivus_ir_cfg::{Block, Emit, Op, Symbol, Type, Value, Values};

impl Translator<'_> {
    /// The value of a scalar operand.
    #[inline]
    pub fn scalar(&mut self, operand: &Operand) -> Result<Value> {
        debug_assert!(operand.ty.is_scalar());
        match operand.value {
            Val::Local(local) => Ok(self.local(local)?.unwrap_or_else(|| self.undefined(operand.ty))),
            _ => self.scalar_constant(operand),
        }
    }

    #[inline]
    pub fn pointer(&mut self, operand: &Operand) -> Result<Value> {
        require_type(self.types, operand.ty == TypeId::PTR, "a pointer", operand.ty)?;
        self.scalar(operand)
    }

    /// Where a pointer of any address space leads.
    #[inline]
    pub fn accessed(&mut self, operand: &Operand) -> Result<Value> {
        let read_base = match operand.ty {
            TypeId::GS_PTR => "rdgsbase $0",
            TypeId::FS_PTR => "rdfsbase $0",
            _ => return self.pointer(operand),
        };
        // In integers, because the sum points into neither operand's object.
        let (base, offset) = (self.own_assembly(read_base, "=r", TypeId::I64, &[])?[0], self.scalar(operand)?);
        let offset = self.as_integer(offset);
        let address = self.binary(Op::Add, base, offset);
        Ok(self.bitcast(Type::Ptr, address))
    }

    /// An integer operand, brought to 64 bits.
    pub fn int64(&mut self, operand: &Operand, signed: bool) -> Result<Value> {
        require_type(self.types, operand.ty.is_int(), "an integer", operand.ty)?;
        let value = self.scalar(operand)?;
        Ok(self.int_resize(value, operand.ty.bits(), 64, signed))
    }

    /// The parts of any operand.
    pub fn parts(&mut self, operand: &Operand) -> Result<Values> {
        let mut parts = Values::new();
        self.append_parts(operand, &mut parts).map(|()| parts)
    }

    /// The lanes of a vector, or a scalar that many times.
    pub fn lanes(&mut self, operand: &Operand, count: u32) -> Result<Values> {
        if operand.ty.is_scalar() {
            Ok(Values::from_elem(self.scalar(operand)?, count as usize))
        } else {
            self.parts(operand)
        }
    }

    pub fn append_parts(&mut self, operand: &Operand, parts: &mut Values) -> Result<()> {
        let (types, body) = (self.types, self.body);
        match operand.value {
            _ if operand.ty.is_scalar() => parts.push(self.scalar(operand)?),
            Val::Local(local) if lanes_of(types, operand.ty).is_some() && self.local(local)?.is_some() => {
                let vector = self.vector(operand)?;
                parts.extend(self.unpack_lanes(&vector, operand.ty));
            }
            Val::Local(local) if let Some(first) = self.local(local)? => {
                parts.extend_from_slice(&self.work.parts[first.index()..][..types[operand.ty].parts as usize]);
            }
            Val::Aggregate(members) => {
                members.of(&body.members).iter().try_for_each(|member| self.append_parts(member, parts))?;
            }
            Val::Bytes(bytes) => {
                parts.extend(bytes.of(&body.bytes).iter().map(|&byte| self.int(Type::I8, byte.into())))
            }
            Val::Expression(index) => parts.extend(self.expression(index)?),
            Val::Zero => types.for_each_part(operand.ty, &mut |part| parts.push(self.int(part.held_in(), 0))),
            _ => types.for_each_part(operand.ty, &mut |part| parts.push(self.undefined(part))),
        }
        Ok(())
    }

    /// The spare bits of an odd integer must be zero even here.
    pub fn undefined(&mut self, ty: TypeId) -> Value {
        if ty.bits() == ty.held_in().bits() { self.dfg_mut().undef(ty.held_in()) } else { self.int(ty.held_in(), 0) }
    }

    pub fn symbol_address(&mut self, symbol: Symbol) -> Value {
        if self.globals.symbols[symbol].thread_local {
            self.thread_addr(symbol)
        } else {
            self.dfg_mut().symbol_addr(symbol, 0)
        }
    }

    /// Gives a local its parts.
    #[inline]
    pub fn bind(&mut self, local: u32, ty: TypeId, parts: &[Value]) {
        if ty.is_scalar() {
            self.work.values[local as usize] = parts[0];
        } else if let Some(lanes) = lanes_of(self.types, ty) {
            let vector = self.pack_lanes(lanes, parts);
            self.bind_vector(local, vector);
        } else if local != NONE {
            debug_assert_eq!(parts.len(), self.types[ty].parts as usize);
            self.work.values[local as usize] = Value::new(self.work.parts.len());
            self.work.parts.extend_from_slice(parts);
        }
    }

    /// Computes each lane of a result from the same lane of each operand. A scalar counts as one lane.
    #[inline]
    pub fn lanewise<const N: usize>(
        &mut self,
        result: TypeId,
        operands: [&Operand; N],
        mut compute: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Result<Values> {
        if !result.is_scalar() {
            return self.each_lane(self.types[result].parts, operands, &mut compute);
        }
        let mut values = [Value::NONE; N];
        for (value, operand) in values.iter_mut().zip(operands) {
            *value = self.scalar(operand)?;
        }
        Ok(one(compute(self, values)))
    }

    fn each_lane<const N: usize>(
        &mut self,
        count: u32,
        operands: [&Operand; N],
        compute: &mut dyn FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Result<Values> {
        let lanes = operands.iter().map(|operand| self.lanes(operand, count)).collect::<Result<Vec<_>>>()?;
        Ok((0..count as usize).map(|lane| compute(self, std::array::from_fn(|index| lanes[index][lane]))).collect())
    }

    /// A local's entry in the table. In unreachable code, where a use may come first, there may be none.
    #[inline]
    pub fn local(&self, local: u32) -> Result<Option<Value>> {
        let value = self.work.values[local as usize];
        let block = Block::from_u32(self.body.locals[local as usize].block);
        if value != Value::NONE && (block == self.source || block == Block::ENTRY) {
            return Ok(Some(value));
        }
        self.distant_local(value, block)
    }

    fn distant_local(&self, value: Value, block: Block) -> Result<Option<Value>> {
        let dominators = || self.dominators.get_or_init(|| Dominators::new(self.graph));
        if !self.graph.is_reachable(self.source) {
            return Ok(None);
        }
        let is_only_way_in = matches!(self.graph.predecessors(self.source), [only] if only.from == block);
        if value == Value::NONE || !(is_only_way_in || dominators().dominates(block, self.source)) {
            refuse!("the definition of an operand does not dominate this use");
        }
        Ok(Some(value))
    }

    fn scalar_constant(&mut self, operand: &Operand) -> Result<Value> {
        if let Some(bits) = self.body.number(operand) {
            return Ok(self.dfg_mut().constant(operand.ty.held_in(), bits));
        }
        Ok(match operand.value {
            Val::Global(symbol) if self.globals.absolute_tables.contains(symbol) => refuse!("{MISUSED_TABLE}"),
            Val::Global(symbol) => self.symbol_address(symbol),
            Val::BlockAddress(_, label) if self.numbers_labels => self.int(Type::Ptr, label_number(label)),
            Val::BlockAddress(_, label) => self.dfg_mut().label_addr(label),
            Val::Expression(index) => self.expression(index)?[0],
            _ => self.undefined(operand.ty),
        })
    }

    /// In code, a constant expression is computed where it is used.
    fn expression(&mut self, index: u32) -> Result<Values> {
        let expression: &Instruction = &self.body.expressions[index as usize];
        let operands = expression.operands.of(&self.body.members);
        self.compute(expression, operands).map_err(|fault| fault.at(expression.position))
    }
}

/// The parts of a scalar.
#[inline]
pub fn one(value: Value) -> Values {
    Values::from_buf_and_len([value; 4], 1)
}
