//! The walk over one function's instructions, with its operand stack, locals and globals.

use super::control::Frame;
use super::emitter::{PLAIN, Sandboxed};
use super::{Declarations, ir_type};
use crate::Result;
use crate::contract::Field;
use crate::decode::{Body, Constant, GlobalDeclaration, Outline, value_type};
use rivus_ir_cfg::{
    Block, Builder, Dfg, Emit, Function, Inst, IntCond, Op, SourceLoc, Symbol, Type, Value, Values, Variable, Variables,
};
use std::mem::take;
use wasmparser::{
    FuncToValidate, FuncValidator, FuncValidatorAllocations, FunctionBody, Operator, OperatorsReader,
    ValidatorResources,
};

/// The buffers that one function leaves to the next.
#[derive(Default)]
pub struct Scratch {
    validator: FuncValidatorAllocations,
    variables: Variables,
    locals: Vec<Option<Variable>>,
    stack: Vec<Value>,
}

/// Validates a body and translates it, one instruction at a time.
pub fn translate(
    declarations: &Declarations<'_>,
    (unchecked, body): &Body<'_>,
    scratch: &mut Scratch,
) -> Result<Function> {
    let index = unchecked.index;
    let mut function = Function::new(Symbol::from_u32(index), declarations.signature_of(index).clone());
    function.dfg.reserve(instructions_in(body));
    let Scratch { validator, variables, mut locals, stack } = take(scratch);
    let unchecked = FuncToValidate { resources: unchecked.resources.clone(), ..*unchecked };
    let (mut validator, mut reader) = (unchecked.into_validator(validator), body.get_binary_reader());
    validator.read_locals(&mut reader)?;
    locals.resize(validator.len_locals() as usize, None);

    let mut translator = Translator {
        builder: Builder::new(&mut function),
        declarations,
        outline: declarations.outline,
        frames: vec![Frame::body(declarations.outline.functions[index as usize])],
        dead_depth: None,
        validator,
        variables,
        locals,
        stack,
    };
    let mut operators = OperatorsReader::new(reader);
    while !operators.eof() {
        let (operator, offset) = operators.read_with_offset()?;
        translator.validator.op(offset, &operator)?;
        translator.builder.loc = SourceLoc(offset as u32);
        translator.operator(&operator)?;
    }
    operators.finish()?;

    let Translator { validator, mut variables, mut locals, mut stack, .. } = translator;
    variables.finish(&mut function);
    locals.clear();
    stack.clear();
    *scratch = Scratch { validator: validator.into_allocations(), variables, locals, stack };
    Ok(function)
}

/// Roughly how many instructions a body becomes.
pub fn instructions_in(body: &FunctionBody<'_>) -> usize {
    body.as_bytes().len() / 3
}

/// The state of the walk. The other files of this folder add its methods for each kind of instruction.
pub struct Translator<'a> {
    pub builder: Builder<'a>,
    pub declarations: &'a Declarations<'a>,
    pub outline: &'a Outline,
    /// An `i32` that a comparison gave is still a `bool` here.
    pub stack: Vec<Value>,
    pub frames: Vec<Frame>,
    /// In code that cannot be reached: how many constructs have been opened in it.
    pub dead_depth: Option<u32>,
    validator: FuncValidator<ValidatorResources>,
    variables: Variables,
    /// The variable of each local that has been named so far.
    locals: Vec<Option<Variable>>,
}

impl Translator<'_> {
    #[inline]
    fn operator(&mut self, operator: &Operator<'_>) -> Result<()> {
        use Operator::*;
        if self.dead_depth.is_some() {
            self.skip(operator);
            return Ok(());
        }
        match *operator {
            LocalGet { local_index } => {
                let variable = self.local(local_index);
                let value = self.variables.get(&mut self.builder, variable);
                self.stack.push(value);
            }
            LocalSet { local_index } => self.set_local(local_index),
            LocalTee { local_index } => {
                let value = *self.stack.last().expect("the instruction is valid");
                self.set_local(local_index);
                self.stack.push(value);
            }
            GlobalGet { global_index } => self.get_global(global_index),
            GlobalSet { global_index } => self.set_global(global_index),
            Nop => {}
            Drop => _ = self.stack.pop(),
            Select | TypedSelect { .. } => {
                let cond = self.pop_condition();
                self.apply(|this, [if_true, if_false]| this.select(cond, if_true, if_false));
            }

            Block { blockty } => self.open_block(blockty),
            Loop { blockty } => self.open_loop(blockty),
            If { blockty } => self.open_if(blockty),
            Else => self.open_else(),
            End => self.close(),
            Br { relative_depth } => self.br(relative_depth),
            BrIf { relative_depth } => self.br_if(relative_depth),
            BrTable { ref targets } => self.br_table(targets)?,
            Return => self.leave(),
            Unreachable => self.unreachable(),
            _ => {
                let is_known = self.numeric(operator)
                    || self.memory(operator)
                    || self.reference(operator)
                    || self.vector(operator);
                assert!(is_known, "the validator refuses {operator:?}");
            }
        }
        Ok(())
    }

    /// Replaces the top of the stack by what `make` emits for it.
    #[inline]
    pub fn apply<const N: usize>(&mut self, make: impl FnOnce(&mut Self, [Value; N]) -> Value) {
        let operands = self.pop();
        let result = make(self, operands);
        self.stack.push(result);
    }

    /// Takes operands, the deepest first.
    #[inline]
    pub fn pop<const N: usize>(&mut self) -> [Value; N] {
        let start = self.stack.len() - N;
        let operands = std::array::from_fn(|index| self.widened(self.stack[start + index]));
        self.stack.truncate(start);
        operands
    }

    /// The same for any number, which stay on the stack.
    pub fn peek(&mut self, count: usize) -> Values {
        (self.stack.len() - count..self.stack.len()).map(|index| self.widened(self.stack[index])).collect()
    }

    pub fn pop_many(&mut self, count: usize) -> Values {
        let operands = self.peek(count);
        self.stack.truncate(self.stack.len() - count);
        operands
    }

    /// Takes an `i32` as a `bool`.
    pub fn pop_condition(&mut self) -> Value {
        let value = self.stack.pop().expect("the instruction is valid");
        if self.dfg().ty(value) == Type::Bool { value } else { self.icmp_imm(IntCond::Ne, value, 0) }
    }

    #[inline]
    fn widened(&mut self, value: Value) -> Value {
        if self.dfg().ty(value) == Type::Bool { self.cast(Op::ZExt, Type::I32, value) } else { value }
    }

    #[inline]
    fn local(&mut self, index: u32) -> Variable {
        self.locals[index as usize].unwrap_or_else(|| self.declare_local(index))
    }

    /// A local gets its variable when it is first named, and its first value in the entry block.
    fn declare_local(&mut self, index: u32) -> Variable {
        let ty = ir_type(value_type(self.validator.get_local_type(index).expect("the instruction is valid")));
        let argument = self.builder.function.params().get(index as usize).copied();
        let initial = argument.unwrap_or_else(|| self.dfg_mut().constant(ty, 0));
        let variable = self.variables.declare(ty);
        let current = std::mem::replace(&mut self.builder.block, Block::ENTRY);
        self.variables.set(&self.builder, variable, initial);
        self.builder.block = current;
        *self.locals[index as usize].insert(variable)
    }

    #[inline]
    fn set_local(&mut self, index: u32) {
        let (variable, [value]) = (self.local(index), self.pop());
        self.variables.set(&self.builder, variable, value);
    }

    fn get_global(&mut self, index: u32) {
        let GlobalDeclaration { ty, is_mutable, initial } = self.outline.globals[index as usize];
        let value = match (is_mutable, initial) {
            (false, Some(Constant::Bits(bits))) => self.dfg_mut().constant(ir_type(ty), bits),
            (true, None) => {
                let address = self.builder.context_load(self.outline, Type::Ptr, Field::Global(index));
                self.load(ir_type(ty), address, 0, PLAIN)
            }
            _ => self.builder.context_load(self.outline, ir_type(ty), Field::Global(index)),
        };
        self.stack.push(value);
    }

    fn set_global(&mut self, index: u32) {
        let [value] = self.pop();
        if self.outline.globals[index as usize].initial.is_some() {
            return self.builder.context_store(self.outline, Field::Global(index), value);
        }
        let address = self.builder.context_load(self.outline, Type::Ptr, Field::Global(index));
        self.store(address, 0, value, PLAIN);
    }
}

impl Emit for Translator<'_> {
    #[inline]
    fn dfg(&self) -> &Dfg {
        self.builder.dfg()
    }

    #[inline]
    fn dfg_mut(&mut self) -> &mut Dfg {
        self.builder.dfg_mut()
    }

    #[inline]
    fn emit(&mut self, inst: Inst) -> Value {
        self.builder.emit(inst)
    }
}
