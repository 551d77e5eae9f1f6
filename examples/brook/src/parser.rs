//! Recursive descent from tokens to the tree.

use crate::lexer::Token;
use crate::syntax::{Expression, Function, Kind, Statement, Ty};
use crate::{Error, Result, error};

/// Keeps the recursion here and in lowering off the end of the stack.
const MAX_DEPTH: u32 = 200;
/// The loosest first.
const OPERATORS: [&[&str]; 5] = [&["||"], &["&&"], &["==", "!=", "<", "<=", ">", ">="], &["+", "-"], &["*", "/", "%"]];

pub fn program(tokens: Vec<Token<'_>>) -> Result<Vec<Function<'_>>> {
    let (mut parser, mut functions) = (Parser { tokens, next: 0, depth: 0 }, Vec::new());
    while !parser.peek().text.is_empty() {
        functions.push(parser.function()?);
    }
    Ok(functions)
}

struct Parser<'s> {
    tokens: Vec<Token<'s>>,
    next: usize,
    depth: u32,
}

impl<'s> Parser<'s> {
    fn function(&mut self) -> Result<Function<'s>> {
        let (line, is_extern) = (self.peek().line, self.eat("extern"));
        self.expect("fn")?;
        let name = self.name()?;
        self.expect("(")?;
        let (mut params, mut variadic) = (Vec::new(), false);
        self.list(|this| {
            if is_extern && this.eat("...") {
                variadic = true;
                return if this.peek().text == ")" { Ok(()) } else { Err(this.expected("`)`")) };
            }
            let name = this.name()?;
            this.expect(":")?;
            this.ty(is_extern).map(|ty| params.push((name, ty)))
        })?;
        let result = self.eat("->").then(|| self.ty(is_extern)).transpose()?;
        let body = if is_extern { self.expect(";").map(|()| None)? } else { Some(self.block()?) };
        Ok(Function { line, name, params, variadic, result, body })
    }

    fn ty(&mut self, is_extern: bool) -> Result<Ty> {
        let found = Ty::NAMES.iter().find(|&&(name, ty)| (is_extern || ty != Ty::CInt) && self.eat(name));
        found.map(|&(_, ty)| ty).ok_or_else(|| self.expected("a type"))
    }

    fn block(&mut self) -> Result<Vec<Statement<'s>>> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}") {
            statements.push(self.nested(Self::statement)?);
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Statement<'s>> {
        let line = self.peek().line;
        let statement = if self.eat("if") {
            let (condition, then) = (self.expression()?, self.block()?);
            let otherwise = match self.eat("else") {
                true if self.peek().text == "if" => vec![self.nested(Self::statement)?],
                true => self.block()?,
                false => Vec::new(),
            };
            return Ok(Statement::If(condition, then, otherwise));
        } else if self.eat("while") {
            return Ok(Statement::While(self.expression()?, self.block()?));
        } else if self.eat("let") {
            let name = self.name()?;
            self.expect("=")?;
            Statement::Let(name, self.expression()?)
        } else if self.eat("return") {
            Statement::Return(line, (self.peek().text != ";").then(|| self.expression()).transpose()?)
        } else {
            let first = self.expression()?;
            if self.eat("=") { Statement::Assign(first, self.expression()?) } else { Statement::Evaluate(first) }
        };
        self.expect(";").map(|()| statement)
    }

    fn expression(&mut self) -> Result<Expression<'s>> {
        self.nested(|this| this.binary(0))
    }

    fn binary(&mut self, level: usize) -> Result<Expression<'s>> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Token { line, text } = self.peek()
            && operators.iter().any(|operator| self.eat(operator))
        {
            self.deepen()?;
            left = Expression { line, kind: Kind::Binary(text, Box::new([left, self.binary(level + 1)?])) };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression<'s>> {
        let Token { line, text } = self.peek();
        if self.eat("-") || self.eat("!") {
            return Ok(Expression { line, kind: Kind::Unary(text, Box::new(self.nested(Self::unary)?)) });
        }
        let operand = self.primary()?;
        if !self.eat("[") {
            return Ok(operand);
        }
        let kind = Kind::Element(Box::new([operand, self.expression()?]));
        self.expect("]").map(|()| Expression { line, kind })
    }

    fn primary(&mut self) -> Result<Expression<'s>> {
        let Token { line, text } = self.peek();
        let kind = if self.eat("(") {
            let inner = self.expression()?;
            return self.expect(")").map(|()| inner);
        } else if self.eat("true") || self.eat("false") {
            Kind::Bool(text == "true")
        } else if text.starts_with('"') {
            self.next += 1;
            Kind::Str(text[1..text.len() - 1].replace("\\n", "\n"))
        } else if text.starts_with(|c: char| c.is_ascii_digit()) {
            self.next += 1;
            let number =
                if text.contains('.') { text.parse().ok().map(Kind::Float) } else { text.parse().ok().map(Kind::Int) };
            number.ok_or_else(|| error(line, format!("`{text}` is not a number that fits")))?
        } else {
            let name = self.name().map_err(|_| self.expected("an expression"))?;
            if self.eat("(") { Kind::Call(name, self.list(Self::expression)?) } else { Kind::Name(name) }
        };
        Ok(Expression { line, kind })
    }

    /// Items with commas between them, up to a `)`.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(")") {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.depth;
        let parsed = self.deepen().and_then(|()| parse(self));
        self.depth = outer;
        parsed
    }

    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(error(self.peek().line, "this is nested too deeply")) } else { Ok(()) }
    }

    fn name(&mut self) -> Result<&'s str> {
        let text = self.peek().text;
        if !text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            return Err(self.expected("a name"));
        }
        self.next += 1;
        Ok(text)
    }

    fn peek(&self) -> Token<'s> {
        self.tokens[self.next]
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek().text == text;
        self.next += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&self, what: &str) -> Error {
        match self.peek() {
            Token { line, text: "" } => error(line, format!("expected {what}, found the end")),
            Token { line, text } => error(line, format!("expected {what}, found `{text}`")),
        }
    }
}
