//! Calls.

use super::Parser;
use crate::error::{Result, refuse};
use crate::records::{Assembly, Global, Opcode, Operand, ParamTraits, Traits, TypeId, Val};

impl Parser<'_> {
    /// Reads what follows `call`.
    pub(super) fn call(&mut self, mut traits: Traits) -> Result<(Opcode, TypeId)> {
        let passings = self.body.passings.len() as u32;
        if self.at.starts_with(b"void ") {
            self.body.passings.push(ParamTraits::default());
        } else {
            self.flags();
            traits |= self.calling_convention()?;
            let passing = self.passing()?;
            self.body.passings.push(passing);
            self.address_space()?;
        }
        let (result, params) = self.type_or_function()?;
        if result != TypeId::VOID {
            self.types.check_first_class(result)?;
        }
        let callee = self.callee()?;
        self.body.operands.push(Operand { ty: TypeId::PTR, value: callee });

        let first = self.body.operands.len();
        self.at.expect(b'(')?;
        let mut more = !self.at.eat(b')');
        while more {
            // A `musttail` call in a variadic function always hands on the variable arguments.
            if traits.contains(Traits::MUST_TAIL) && self.at.eat_word(b"...") {
                self.at.expect(b')')?;
                break;
            }
            self.argument()?;
            more = self.at.list_continues(b')')?;
        }
        if let Some(params) = params {
            let args = &self.body.operands[first..];
            let count_fits = args.len() == params.fixed.len() || params.variadic && args.len() > params.fixed.len();
            if !count_fits || args.iter().zip(&params.fixed).any(|(arg, &ty)| arg.ty != ty) {
                refuse!("the arguments do not match the type of the call");
            }
            traits.set(Traits::VARIADIC, params.variadic);
        }
        traits |= self.function_attributes()?;
        if self.at.peek() == b'[' {
            // The bundles of an assumption go with it.
            if !matches!(callee, Val::Intrinsic(_)) {
                return Err(self.at.fault("unsupported operand bundle"));
            }
            self.at.skip_tree()?;
        }
        Ok((Opcode::Call { traits, passings }, result))
    }

    /// Reads what follows `callbr`.
    pub(super) fn call_and_branch(&mut self) -> Result<(Opcode, TypeId)> {
        let callee = self.body.operands.len();
        let (_, result) = self.call(Traits::empty())?;
        let opcode = self.body.call_and_branch(callee)?;
        self.at.expect_word(b"to")?;
        self.push_label()?;
        self.push_label_list()?;
        Ok((opcode, result))
    }

    /// Reads what follows `invoke`.
    pub(super) fn invoke(&mut self) -> Result<(Opcode, TypeId)> {
        let (call, result) = self.call(Traits::empty())?;
        self.at.expect_word(b"to")?;
        self.push_label()?;
        self.at.expect_word(b"unwind")?;
        self.push_label()?;
        Ok((call.invoked(), result))
    }

    /// Reads what follows `landingpad`.
    pub(super) fn landing_pad(&mut self) -> Result<(Opcode, TypeId)> {
        let (ty, cleans_up) = (self.value_type()?, self.at.eat_word(b"cleanup"));
        while self.at.eat_word(b"catch") || self.at.eat_word(b"filter") {
            let clause = self.typed_constant()?;
            self.body.operands.push(clause);
        }
        Ok((Opcode::LandingPad { cleans_up }, ty))
    }

    fn callee(&mut self) -> Result<Val> {
        let start = self.at;
        if start.peek() == b'@' {
            match self.global_name()? {
                Global::Symbol(symbol) => Ok(Val::Global(symbol)),
                Global::Intrinsic(index) => Ok(Val::Intrinsic(index)),
                Global::Reserved => Err(start.expected("a function")),
            }
        } else if self.at.eat_word(b"asm") {
            let has_effects = self.at.eat_word(b"sideeffect");
            // A stub's stack is always aligned.
            self.at.eat_word(b"alignstack");
            let is_intel = self.at.eat_word(b"inteldialect");
            if self.at.eat_word(b"unwind") {
                return Err(start.fault("unsupported inline assembly that unwinds"));
            }
            let template = self.string_span()?;
            self.at.expect(b',')?;
            let constraints = self.string_span()?;
            Ok(self.body.add_assembly(Assembly { template, constraints, has_effects, is_intel }))
        } else {
            Ok(self.operand_of(TypeId::PTR)?.value)
        }
    }

    #[inline]
    fn argument(&mut self) -> Result<()> {
        let (passing, operand) = match self.at.peek() {
            b'm' if self.at.eat_word(b"metadata") => {
                let mut string = self.at;
                self.skip_metadata_argument()?;
                let text = if string.starts_with(b"!\"") { string.sigil(b'!')?.raw_string()? } else { &[] };
                (ParamTraits::default(), Operand::metadata(text))
            }
            _ => {
                let ty = self.value_type()?;
                (self.passing()?, self.operand_of(ty)?)
            }
        };
        self.body.passings.push(passing);
        self.body.operands.push(operand);
        Ok(())
    }
}
