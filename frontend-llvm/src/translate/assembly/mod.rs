//! Inline assembly. A statement with instructions becomes a call to a *stub*: a function, as text for the system's
//! assembler, that moves its arguments to where the constraints want them, runs the template and returns the outputs.
//!
//! Operands in general registers cross the call as `i64` arguments and results. The others, and the outputs after the
//! second, cross in a buffer, whose address is then the first argument, unless the stub is [`direct`].
//! When registers run short, the template works on the buffer itself for all the operands that may be in memory.

mod constraints;
mod direct;
mod empty;
mod naked;
mod placement;
mod registers;
mod spelling;
mod stub;
mod template;

pub use self::spelling::for_gnu_assembler;

use self::constraints::{Constraint, Role};
use self::placement::{Class, Constant, Place, Plan, Request};
use self::template::Template;
use super::Translator;
use super::numbers::bits::Bits;
use crate::error::{Result, refuse};
use crate::records::{Assembly, Instruction, Operand, ParamTraits, Shape, Traits, TypeId, Val};
use rivus_ir_cfg::{Emit, Flags, Function, Op, Symbol, SymbolData, Symbols, Type, Value, Values, Visibility};

/// Far more than the 30 operands and the clobbers that C allows.
const MAX_CONSTRAINTS: usize = 256;

/// A stub that has no symbol yet, because symbols are shared while functions are translated.
pub struct Stub {
    call: Value,
    text: String,
    /// The symbols that operands put in the text.
    mentioned: Vec<Symbol>,
}

impl Stub {
    /// Gives the stub a symbol, and its call in `function` a callee.
    pub fn declare(self, number: usize, function: &mut Function, symbols: &mut Symbols) {
        let owner = symbols[function.symbol].name().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut name = format!("{owner}.asm.{number}");
        while symbols.find(&name).is_some() {
            name.push('_');
        }
        let mut data = SymbolData::function(&name, function.dfg.signature(&function.dfg[self.call]).clone());
        (data.visibility, data.assembly) = (Visibility::Hidden, Some(self.text.into()));
        data.section = symbols[function.symbol].section.clone();
        let callee = function.dfg.symbol_addr(symbols.declare(data).expect("the name is free"), 0);
        function.dfg.args_mut(self.call)[0] = callee;
        self.mentioned.into_iter().for_each(|symbol| symbols[symbol].keep = true);
    }
}

/// A constraint, with what it constrains.
struct Bound<'a> {
    constraint: Constraint<'a>,
    /// The type of the value that goes in or comes out. For an operand in memory, that is its address.
    ty: TypeId,
    /// The parts of its argument, if it has one.
    parts: Values,
    /// For an operand in memory, an integer of its size, if that is known and would fit a register.
    element: Option<TypeId>,
}

impl Translator<'_> {
    pub fn assembly(
        &mut self,
        assembly: &Assembly,
        traits: Traits,
        result: TypeId,
        args: &[Operand],
        passings: &[ParamTraits],
    ) -> Result<Values> {
        let mut operands = self.bind_constraints(assembly.constraints.of(&self.body.bytes), result, args, 0)?;
        for (operand, passing) in operands.iter_mut().filter(|it| it.constraint.takes_argument()).zip(passings) {
            operand.element = passing.element_size.map(|size| TypeId::int(8 * u32::from(size.get())));
        }
        let text = self.template_of(assembly)?;
        if template::is_empty(text.as_bytes()) {
            return self.empty_assembly(&operands);
        }
        let is_pure = !assembly.has_effects && traits.contains(Traits::NO_READS | Traits::NO_WRITES);
        self.call_stub(&text, assembly.is_intel, &operands, is_pure).map(|(outputs, _)| outputs)
    }

    /// A statement that is not from the input.
    pub fn own_assembly(
        &mut self,
        template: &str,
        constraints: &'static str,
        result: TypeId,
        args: &[Operand],
    ) -> Result<Values> {
        let operands = self.bind_constraints(constraints.as_bytes(), result, args, 0)?;
        self.call_stub(template, false, &operands, false).map(|(outputs, _)| outputs)
    }

    /// `asm goto`. The stub says which way the template left it.
    pub fn assembly_goto(
        &mut self,
        assembly: &Assembly,
        call: &Instruction,
        args: &[Operand],
        blocks: &[Operand],
    ) -> Result<()> {
        let operands =
            self.bind_constraints(assembly.constraints.of(&self.body.bytes), call.ty, args, blocks.len() - 1)?;
        let (outputs, exit) = self.call_stub(&self.template_of(assembly)?, assembly.is_intel, &operands, false)?;
        self.bind(call.result, call.ty, &outputs);
        let exit = exit.unwrap_or_else(|| self.int(Type::I64, 0));
        self.switch_on_index(exit, blocks)
    }
}

impl<'a> Translator<'a> {
    fn template_of(&self, assembly: &Assembly) -> Result<String> {
        match str::from_utf8(assembly.template.of(&self.body.bytes)) {
            Ok(template) => Ok(for_gnu_assembler(template)),
            Err(_) => refuse!("unsupported assembly that is not UTF-8"),
        }
    }

    fn bind_constraints(
        &mut self,
        constraints: &'a [u8],
        result: TypeId,
        mut args: &[Operand],
        labels: usize,
    ) -> Result<Vec<Bound<'a>>> {
        let mut constraints = constraints::parse(constraints)?;
        // LLVM 14 has no constraint for a label. It passes their addresses as the last inputs.
        if constraints.iter().all(|it| it.role != Role::Label)
            && let Some((inputs, addresses)) = args.split_at_checked(args.len().wrapping_sub(labels))
            && addresses.iter().all(|address| matches!(address.value, Val::BlockAddress(..)))
        {
            let last_inputs = constraints.iter_mut().rev().filter(|it| it.role == Role::Input).take(labels);
            last_inputs.for_each(|it| it.role = Role::Label);
            args = inputs;
        }
        let count = |wanted: fn(&Constraint) -> bool| constraints.iter().filter(|it| wanted(it)).count();
        let returned = count(|it| it.is_returned());
        let results: Vec<_> = match self.types[result].shape {
            Shape::Struct { fields, .. } if returned > 1 => self.types.fields(fields).iter().map(|it| it.ty).collect(),
            _ => Some(result).filter(|&ty| ty != TypeId::VOID).into_iter().collect(),
        };
        if constraints.len() > MAX_CONSTRAINTS {
            refuse!("unsupported inline assembly with more than {MAX_CONSTRAINTS} constraints");
        } else if (returned, count(|it| it.takes_argument()), count(|it| it.role == Role::Label))
            != (results.len(), args.len(), labels)
        {
            refuse!("the constraints of this inline assembly do not match its operands");
        }

        let (mut results, mut args) = (results.into_iter(), args.iter());
        let mut bound = Vec::new();
        for constraint in constraints {
            let (mut ty, mut parts) = (TypeId::VOID, Values::new());
            if let Some(returned) = constraint.is_returned().then(|| results.next()).flatten() {
                ty = returned;
            } else if let Some(arg) = constraint.takes_argument().then(|| args.next()).flatten() {
                self.types.check_sized(arg.ty)?;
                (ty, parts) = (arg.ty, self.parts(arg)?);
            }
            if constraint.is_indirect && matches!(ty, TypeId::GS_PTR | TypeId::FS_PTR) {
                refuse!("unsupported operand of inline assembly in another address space");
            } else if constraint.is_indirect && ty != TypeId::PTR {
                refuse!("an indirect operand of inline assembly must be a pointer");
            }
            bound.push(Bound { constraint, ty, parts, element: None });
        }
        Ok(bound)
    }

    /// Gives the parts of the result and, if there are labels, the number of the exit.
    fn call_stub(
        &mut self,
        template: &str,
        is_intel: bool,
        operands: &[Bound],
        is_pure: bool,
    ) -> Result<(Values, Option<Value>)> {
        let requests: Vec<_> = operands.iter().map(|operand| self.request(operand)).collect();
        let plan = Plan::new(&requests)?;
        let text = stub::write(Template::new(template, is_intel, self.statement_id(self.stubs.len())), &plan)?;

        let buffer = (plan.buffer_size > 0).then(|| self.new_slot(plan.buffer_size, 16));
        let mut args = Values::from_iter(buffer);
        for (operand, placed) in operands.iter().zip(&plan.operands) {
            self.pass_operand(operand, placed, buffer, &mut args);
        }
        let touches_memory = buffer.is_some() || plan.operands.iter().any(|it| matches!(it.place, Place::Memory(_)));
        let flags = if is_pure && !touches_memory { Flags::READ_NONE } else { Flags::empty() };
        let results = &[Type::I64; stub::RESULTS.len()][..plan.outputs().len().min(stub::RESULTS.len())];
        let call = self.emit_stub(text, plan.mentioned().collect(), &args, results, flags);

        let mut words = self.results_of(call);
        for index in words.len()..plan.outputs().len() {
            let buffer = buffer.expect("the plan has room for these");
            words.push(self.load(Type::I64, buffer, plan.word_offset(index) as i32, Flags::empty()));
        }
        let (mut words, mut parts) = (words.into_iter(), Values::new());
        for (operand, placed) in operands.iter().zip(&plan.operands).filter(|(_, placed)| placed.is_output) {
            let ty = match (operand.constraint.is_indirect, placed.tied_input) {
                (false, _) => operand.ty,
                (true, Some(input)) => operands[input].ty,
                (true, None) => operand.element.expect("only an output of a known size leaves its own memory"),
            };
            let mut output = Values::new();
            if let (Some(buffer), Some(offset)) = (buffer, placed.offset) {
                self.load_parts(buffer, offset.into(), ty, Flags::empty(), &mut output);
            } else {
                let pieces: Values = words.by_ref().take(placed.place.general_registers().count()).collect();
                output = self.parts_from(&Bits { len: 64 * pieces.len() as u32, pieces, stride: 64 }, 0, ty);
            }
            match operand.constraint.is_indirect {
                true => self.store_parts(operand.parts[0], 0, ty, &output, Flags::empty()),
                false => parts.extend(output),
            }
        }
        Ok((parts, words.next()))
    }

    /// Gives the call of a new stub.
    fn emit_stub(
        &mut self,
        text: String,
        mentioned: Vec<Symbol>,
        args: &[Value],
        results: &[Type],
        flags: Flags,
    ) -> Value {
        let signature = self.plain_signature(args, results);
        let operands = Values::from_iter([self.dfg_mut().undef(Type::Ptr)].into_iter().chain(args.iter().copied()));
        let call = self.dfg_mut().call_inst(signature, &operands).with_flags(flags);
        let call = self.emit(call);
        self.stubs.push(Stub { call, text, mentioned });
        call
    }

    fn request<'b>(&self, operand: &Bound<'b>) -> Request<'b>
    where
        'a: 'b,
    {
        let symbols: &'a Symbols = &self.globals.symbols;
        let constant = match operand.parts[..] {
            [only] if !operand.constraint.is_indirect => match &self.dfg()[only] {
                inst if inst.op == Op::SymbolAddr => {
                    let symbol = inst.symbol();
                    Some(Constant::Address { symbol, name: symbols[symbol].name(), offset: inst.offset() })
                }
                _ if !operand.ty.is_scalar() || operand.ty.bits() > 64 => None,
                _ => self.dfg().const_bits(only).map(|bits| {
                    let width = operand.ty.bits();
                    // As in LLVM, `true` is 1.
                    let value = if width == 1 { bits as i64 } else { operand.ty.sign_extend(bits) as i64 };
                    Constant::Number { value, width }
                }),
            },
            _ => None,
        };
        let class = match operand.ty {
            ty if ty.is_float() && ty.bits() >= 32 && ty != TypeId::FP128 => Class::Float,
            ty if ty.is_int() || ty.is_pointer() => Class::Integer,
            _ => Class::Other,
        };
        let (bits, points_to_word) = (self.types.bits(operand.ty).unwrap_or(0), operand.element.is_some());
        Request { constraint: operand.constraint, bits, class, constant, points_to_word }
    }

    fn pass_operand(&mut self, operand: &Bound, placed: &placement::Placed, buffer: Option<Value>, args: &mut Values) {
        match (&placed.place, buffer.zip(placed.offset)) {
            (Place::Memory(_), _) if operand.constraint.is_indirect => args.push(operand.parts[0]),
            (Place::Memory(_), _) => {
                let layout = self.types[operand.ty];
                let copy = self.new_slot(layout.size as u32, layout.align);
                self.store_parts(copy, 0, operand.ty, &operand.parts, Flags::empty());
                args.push(copy);
            }
            _ if placed.is_output => {}
            (_, Some((buffer, offset))) => {
                self.store_parts(buffer, offset.into(), operand.ty, &operand.parts, Flags::empty())
            }
            (place, None) => {
                for (index, _) in (0..).zip(place.general_registers()) {
                    let bits = self.bits_of(operand.ty, operand.parts.clone());
                    args.push(self.bit_field(&bits, 64 * index, 64));
                }
            }
        }
    }

    /// Unique in the module, by Cantor's pairing. It can serve as a local label: small, and not one that people choose.
    fn statement_id(&self, index: usize) -> u64 {
        const FIRST: u64 = 100_000;
        let index = index as u64;
        let sum = u64::from(self.function.symbol.as_u32()) + index;
        FIRST + sum * (sum + 1) / 2 + index
    }
}
