//! Expressions become instructions.

use rivus::prelude::*;

use super::{Lowering, Typed};
use crate::syntax::{Expression, Kind, Ty};
use crate::{Result, error};

/// Each operator on `int` and on `float`.
const ARITHMETIC: [(&str, Op, Op); 5] = [
    ("+", Op::Add, Op::FAdd),
    ("-", Op::Sub, Op::FSub),
    ("*", Op::Mul, Op::FMul),
    ("/", Op::SDiv, Op::FDiv),
    ("%", Op::SRem, Op::FRem),
];
const COMPARISONS: [(&str, IntCond, FloatCond); 6] = [
    ("==", IntCond::Eq, FloatCond::Oeq),
    ("!=", IntCond::Ne, FloatCond::Une),
    ("<", IntCond::Slt, FloatCond::Olt),
    ("<=", IntCond::Sle, FloatCond::Ole),
    (">", IntCond::Sgt, FloatCond::Ogt),
    (">=", IntCond::Sge, FloatCond::Oge),
];

impl Lowering<'_> {
    /// The value of an expression that must have the type `expected`.
    pub(super) fn expect(&mut self, expression: &Expression<'_>, expected: Ty) -> Result<Value> {
        let (value, found) = self.expression(expression)?;
        if found == expected {
            Ok(value)
        } else {
            Err(error(expression.line, format!("expected {expected}, found {found}")))
        }
    }

    pub(super) fn expression(&mut self, &Expression { line, ref kind }: &Expression<'_>) -> Result<Typed> {
        self.b.loc = SourceLoc(line);
        Ok(match kind {
            Kind::Int(number) => (self.b.int(Type::I64, *number), Ty::Int),
            Kind::Float(number) => (self.b.f64(*number), Ty::Float),
            Kind::Bool(truth) => (self.b.int(Type::Bool, (*truth).into()), Ty::Bool),
            Kind::Str(text) => {
                let symbol = self.b.symbols().c_string(text);
                (self.b.symbol_address(symbol), Ty::Str)
            }
            Kind::Name(name) => self.variable(name, line).map(|(variable, ty)| (self.b.get(variable), ty))?,
            Kind::Unary(operator, operand) => match (*operator, self.expression(operand)?) {
                ("-", (value, Ty::Int)) => (self.b.binary_imm(Op::Mul, value, -1), Ty::Int),
                ("-", (value, Ty::Float)) => (self.b.unary(Op::FNeg, value), Ty::Float),
                ("!", (value, Ty::Bool)) => (self.b.binary_imm(Op::Xor, value, 1), Ty::Bool),
                (_, (_, ty)) => return Err(error(line, format!("`{operator}` does not work on {ty}"))),
            },
            Kind::Binary(operator @ ("&&" | "||"), operands) => (self.logical(*operator == "&&", operands)?, Ty::Bool),
            Kind::Binary(operator, operands) => self.binary(operator, operands, line)?,
            Kind::Element(parts) => {
                let (address, ty) = self.element(parts)?;
                (self.b.load(if ty == Ty::Int { Type::I64 } else { Type::F64 }, address, 0, Flags::empty()), ty)
            }
            Kind::Call(name, args) => {
                self.call(name, args, line)?.ok_or_else(|| error(line, format!("`{name}` has no result")))?
            }
        })
    }

    fn binary(&mut self, operator: &str, [left, right]: &[Expression<'_>; 2], line: u32) -> Result<Typed> {
        let (left, ty) = self.expression(left)?;
        let right = self.expect(right, ty)?;
        let arithmetic = ARITHMETIC.iter().find(|row| row.0 == operator);
        let comparison = COMPARISONS.iter().find(|row| row.0 == operator);
        Ok(match (ty, arithmetic, comparison) {
            (Ty::Int, Some(&(_, op, _)), _) => {
                if matches!(op, Op::SDiv | Op::SRem) {
                    // The IR leaves a division by zero undefined, and one by -1 that overflows.
                    let is_positive = self.b.icmp_imm(IntCond::Sgt, right, 0);
                    self.guard(is_positive, "the divisor is not positive");
                }
                (self.b.binary(op, left, right), ty)
            }
            (Ty::Float, Some(&(_, _, op)), _) => (self.b.binary(op, left, right), ty),
            (Ty::Int, _, Some(&(_, cond, _))) => (self.b.icmp(cond, left, right), Ty::Bool),
            (Ty::Float, _, Some(&(_, _, cond))) => (self.b.fcmp(cond, left, right), Ty::Bool),
            _ => return Err(error(line, format!("`{operator}` does not work on {ty}"))),
        })
    }

    /// The right operand runs only if the left one does not decide.
    fn logical(&mut self, is_and: bool, [left, right]: &[Expression<'_>; 2]) -> Result<Value> {
        let first = self.expect(left, Ty::Bool)?;
        let (result, undecided, join) = (self.b.variable(first), self.b.block(), self.b.block());
        let (if_true, if_false) = if is_and { (undecided, join) } else { (join, undecided) };
        self.b.branch(first, if_true, if_false);

        self.b.switch_to(undecided);
        let second = self.expect(right, Ty::Bool)?;
        self.b.set(result, second);
        self.b.jump(join, &[]);

        self.b.switch_to(join);
        Ok(self.b.get(result))
    }

    /// The address of an element, and its type. An array points at its length, which its elements follow.
    pub(super) fn element(&mut self, [array, index]: &[Expression<'_>; 2]) -> Result<Typed> {
        let (start, ty) = self.array(array)?;
        let index = self.expect(index, Ty::Int)?;
        let length = self.b.load(Type::I64, start, 0, Flags::empty());
        let is_inside = self.b.icmp(IntCond::Ult, index, length);
        self.guard(is_inside, "the index is out of bounds");

        let offset = self.b.binary_imm(Op::Mul, index, 8);
        let address = self.b.binary(Op::PtrAdd, start, offset);
        Ok((self.b.ptr_offset(address, 8), ty))
    }

    /// An array, and the type of its elements.
    pub(super) fn array(&mut self, expression: &Expression<'_>) -> Result<Typed> {
        match self.expression(expression)? {
            (start, Ty::Ints) => Ok((start, Ty::Int)),
            (start, Ty::Floats) => Ok((start, Ty::Float)),
            (_, ty) => Err(error(expression.line, format!("expected an array, found {ty}"))),
        }
    }

    /// Ends the program with a message unless a condition holds.
    pub(super) fn guard(&mut self, holds: Value, cause: &str) {
        let (fine, failed) = (self.b.block(), self.b.block());
        self.b.branch(holds, fine, failed);

        self.b.switch_to(failed);
        let message = format!("line {}: {cause}", self.b.loc.0);
        let message = self.b.symbols().c_string(message);
        let message = self.b.symbol_address(message);
        self.b.call_function(self.runtime.fail, &[message]);
        self.b.unreachable();

        self.b.switch_to(fine);
    }
}
