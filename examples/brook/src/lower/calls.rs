//! Calls: of Brook's functions, of C's, and of the five that are built in.

use rivus::prelude::*;

use super::{Callee, Lowering, Typed, c_type};
use crate::syntax::{Expression, Ty};
use crate::{Result, error};

impl Lowering<'_> {
    pub(super) fn call(&mut self, name: &str, args: &[Expression<'_>], line: u32) -> Result<Option<Typed>> {
        let Some(Callee { function, prototype, symbol }) = self.callees.get(name) else {
            return self.built_in(name, args, line).map(Some);
        };
        let (fixed_args, variable_args) = args
            .split_at_checked(function.params.len())
            .filter(|(_, rest)| function.variadic || rest.is_empty())
            .ok_or_else(|| error(line, format!("`{name}` takes {} arguments", function.params.len())))?;

        let (mut fixed, mut variable) = (Vec::new(), Vec::new());
        for (arg, &(_, ty)) in fixed_args.iter().zip(&function.params) {
            let value = self.expect(arg, if ty == Ty::CInt { Ty::Int } else { ty })?;
            fixed.push(if ty == Ty::CInt { self.b.cast(Op::Trunc, Type::I32, value) } else { value });
        }
        for arg in variable_args {
            let (value, ty) = self.expression(arg)?;
            variable.push((c_type(ty), value));
        }
        self.b.loc = SourceLoc(line);
        let address = self.b.symbol_address(*symbol);
        let result = prototype.call_variadic(&mut self.b, address, &fixed, &variable);
        Ok(result.zip(function.result).map(|(value, ty)| match ty {
            Ty::CInt => (self.b.cast(Op::SExt, Type::I64, value), Ty::Int),
            _ => (value, ty),
        }))
    }

    fn built_in(&mut self, name: &str, args: &[Expression<'_>], line: u32) -> Result<Typed> {
        Ok(match (name, args) {
            ("float", [number]) => {
                let number = self.expect(number, Ty::Int)?;
                (self.b.cast(Op::SToF, Type::F64, number), Ty::Float)
            }
            ("int", [number]) => {
                // A number that does not fit gives poison, which `freeze` turns into some integer.
                let number = self.expect(number, Ty::Float)?;
                let whole = self.b.cast(Op::FToS, Type::I64, number);
                (self.b.unary(Op::Freeze, whole), Ty::Int)
            }
            ("len", [array]) => {
                let (start, _) = self.array(array)?;
                (self.b.load(Type::I64, start, 0, Flags::empty()), Ty::Int)
            }
            ("ints", [length]) => (self.new_array(length)?, Ty::Ints),
            ("floats", [length]) => (self.new_array(length)?, Ty::Floats),
            _ => return Err(error(line, format!("there is no function `{name}` that takes these arguments"))),
        })
    }

    /// An array of zeros, which lasts until the program ends.
    fn new_array(&mut self, length: &Expression<'_>) -> Result<Value> {
        let length = self.expect(length, Ty::Int)?;
        let is_length = self.b.icmp_imm(IntCond::Sge, length, 0);
        self.guard(is_length, "the length is negative");
        let (words, word) = (self.b.binary_imm(Op::Add, length, 1), self.b.int(Type::I64, 8));
        let start = self.b.call_function(self.runtime.calloc, &[words, word])[0];
        let is_allocated = self.b.icmp_imm(IntCond::Ne, start, 0);
        self.guard(is_allocated, "there is no memory for the array");
        self.b.store(start, 0, length, Flags::empty());
        Ok(start)
    }
}
