//! Calls, references and tables.

use super::emitter::{PLAIN, Sandboxed};
use super::function::Translator;
use crate::Trap;
use crate::contract::{Element, Field, Service, TableView, header};
use rivus_ir_cfg::{Emit, IntCond, Op, Signature, Symbol, Type, Value};
use std::sync::Arc;
use wasmparser::Operator;

impl Translator<'_> {
    /// Translates an instruction of these kinds, and says whether it is one.
    pub fn reference(&mut self, operator: &Operator<'_>) -> bool {
        use Operator::*;
        match *operator {
            Call { function_index } => {
                let callee = self.dfg_mut().symbol_addr(Symbol::from_u32(function_index), 0);
                self.call_with_stack(callee, self.declarations.signature_of(function_index));
            }
            CallIndirect { type_index, table_index } => {
                self.call_indirect(self.outline.canonical_types[type_index as usize], table_index)
            }
            RefNull { .. } => self.apply(|this, []| this.int(Type::I32, 0)),
            RefIsNull => self.apply(|this, [reference]| this.icmp_imm(IntCond::Eq, reference, 0)),
            RefFunc { function_index } => self.serve(Service::RefFunc, &[function_index], 0, &[Type::I32]),
            TableGet { table } => self.apply(|this, [index]| {
                let element = this.element(table, index, Trap::TableOutOfBounds);
                this.load(Type::I32, element, Element::REFERENCE, PLAIN)
            }),
            TableSize { table } => self.apply(|this, []| {
                let view = this.builder.context_load(this.outline, Type::Ptr, Field::Table(table));
                this.table_length(table, view)
            }),
            TableSet { table } => self.serve(Service::TableSet, &[table], 2, &[]),
            TableGrow { table } => self.serve(Service::TableGrow, &[table], 2, &[Type::I32]),
            TableFill { table } => self.serve(Service::TableFill, &[table], 3, &[]),
            TableCopy { dst_table, src_table } => self.serve(Service::TableCopy, &[dst_table, src_table], 3, &[]),
            TableInit { elem_index, table } => self.serve(Service::TableInit, &[table, elem_index], 3, &[]),
            ElemDrop { elem_index } => self.serve(Service::ElemDrop, &[elem_index], 0, &[]),
            _ => return false,
        }
        true
    }

    /// Leaves an instruction with this many operands to the run-time support.
    pub fn serve(&mut self, service: Service, indices: &[u32], operands: usize, results: &[Type]) {
        let operands = self.pop_many(operands);
        let results = self.builder.serve(service, indices, &operands, results);
        self.stack.extend(results);
    }

    pub fn call_with_stack(&mut self, callee: Value, signature: &Arc<Signature>) {
        let mut operands = self.pop_many(signature.params.len());
        operands.insert(0, callee);
        let results = self.call(signature, &operands, PLAIN);
        self.stack.extend(results);
    }

    /// A function of this instance with the right type is called directly. For anything else, be it null, of the wrong
    /// type, or of the host or another instance, the call goes to a stub.
    fn call_indirect(&mut self, ty: u32, table: u32) {
        let [index] = self.pop();
        let element = self.element(table, index, Trap::UndefinedElement);
        let first_key = self.builder.context_load(self.outline, Type::I32, Field::FirstKey);
        let expected = self.binary_imm(Op::Add, first_key, ty.into());
        let key = self.load(Type::I32, element, Element::KEY, PLAIN);
        let differs = self.icmp(IntCond::Ne, key, expected);
        let [other, own] = self.builder.branch_rarely(differs);
        let join = self.builder.function.add_block();

        self.builder.block = other;
        let reference = self.load(Type::I32, element, Element::REFERENCE, PLAIN);
        self.builder.header_store(header!(callee), reference);
        let stub = self.declarations.exits[ty as usize].expect("the module has a table");
        let stub = self.dfg_mut().symbol_addr(stub, 0);
        self.builder.jump(join, &[stub]);

        self.builder.block = own;
        let code = self.load(Type::Ptr, element, Element::CODE, PLAIN);
        self.builder.jump(join, &[code]);

        self.builder.block = join;
        let callee = self.builder.function.add_param(join, Type::Ptr);
        self.call_with_stack(callee, &self.declarations.signatures[ty as usize]);
    }

    /// The address of an element, after a check of its index.
    fn element(&mut self, table: u32, index: Value, trap: Trap) -> Value {
        let view = self.builder.context_load(self.outline, Type::Ptr, Field::Table(table));
        let length = self.table_length(table, view);
        let is_outside = self.icmp(IntCond::Uge, index, length);
        self.builder.trap_if(is_outside, trap);
        let elements = self.load(Type::Ptr, view, TableView::ELEMENTS, PLAIN);
        let index = self.cast(Op::ZExt, Type::I64, index);
        let offset = self.binary_imm(Op::Shl, index, size_of::<Element>().ilog2().into());
        self.binary(Op::PtrAdd, elements, offset)
    }

    fn table_length(&mut self, table: u32, view: Value) -> Value {
        let (_, bounds) = self.outline.tables[table as usize];
        if bounds.max == Some(bounds.min) {
            return self.int(Type::I32, bounds.min.into());
        }
        self.load(Type::I32, view, TableView::LENGTH, PLAIN)
    }
}
