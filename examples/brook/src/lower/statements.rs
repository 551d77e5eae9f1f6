//! Statements become blocks and branches.

use rivus::prelude::*;

use super::Lowering;
use crate::syntax::{Expression, Kind, Statement, Ty};
use crate::{Result, error};

impl<'a> Lowering<'a> {
    pub(super) fn block(&mut self, statements: &'a [Statement<'a>]) -> Result<()> {
        let outer = self.scope.len();
        for statement in statements {
            if self.b.has_ended() {
                return Err(error(line_of(statement), "this is never reached"));
            }
            self.statement(statement)?;
        }
        self.scope.truncate(outer);
        Ok(())
    }

    fn statement(&mut self, statement: &'a Statement<'a>) -> Result<()> {
        match statement {
            Statement::Let(name, initial) => {
                let (value, ty) = self.expression(initial)?;
                self.scope.push((name, self.b.variable(value), ty));
            }
            Statement::Assign(Expression { kind: Kind::Name(name), line }, new) => {
                let (variable, ty) = self.variable(name, *line)?;
                let value = self.expect(new, ty)?;
                self.b.set(variable, value);
            }
            Statement::Assign(Expression { kind: Kind::Element(parts), .. }, new) => {
                let (address, ty) = self.element(parts)?;
                let value = self.expect(new, ty)?;
                self.b.store(address, 0, value, Flags::empty());
            }
            Statement::Assign(other, _) => return Err(error(other.line, "this cannot be assigned to")),
            Statement::If(condition, then, otherwise) => self.if_else(condition, [then, otherwise])?,
            Statement::While(condition, body) => self.while_loop(condition, body)?,
            Statement::Return(line, value) => {
                let result = match (value, self.function.result) {
                    (Some(value), Some(ty)) => Some(self.expect(value, ty)?),
                    (None, None) => None,
                    _ => return Err(error(*line, "this does not match the function's result")),
                };
                self.b.ret(result.as_slice());
            }
            Statement::Evaluate(Expression { kind: Kind::Call(name, args), line }) => {
                self.call(name, args, *line)?;
            }
            Statement::Evaluate(other) => return Err(error(other.line, "this does nothing")),
        }
        Ok(())
    }

    fn while_loop(&mut self, condition: &Expression<'_>, body: &'a [Statement<'a>]) -> Result<()> {
        let (header, inside, exit) = (self.b.block(), self.b.block(), self.b.block());
        self.b.jump(header, &[]);

        self.b.switch_to(header);
        let goes_on = self.expect(condition, Ty::Bool)?;
        self.b.branch(goes_on, inside, exit);

        self.b.switch_to(inside);
        self.block(body)?;
        if !self.b.has_ended() {
            self.b.jump(header, &[]);
        }
        self.b.switch_to(exit);
        Ok(())
    }

    fn if_else(&mut self, condition: &Expression<'_>, arms: [&'a [Statement<'a>]; 2]) -> Result<()> {
        let holds = self.expect(condition, Ty::Bool)?;
        let starts = [self.b.block(), self.b.block()];
        self.b.branch(holds, starts[0], starts[1]);

        // If both arms return there is no join, and the builder is left in a block that has ended.
        let mut join = None;
        for (start, arm) in starts.into_iter().zip(arms) {
            self.b.switch_to(start);
            self.block(arm)?;
            if !self.b.has_ended() {
                let join = *join.get_or_insert_with(|| self.b.block());
                self.b.jump(join, &[]);
            }
        }
        join.into_iter().for_each(|join| self.b.switch_to(join));
        Ok(())
    }
}

fn line_of(statement: &Statement<'_>) -> u32 {
    use Statement::*;
    match statement {
        Let(_, first) | Assign(first, _) | If(first, ..) | While(first, _) | Evaluate(first) => first.line,
        Return(line, _) => *line,
    }
}
