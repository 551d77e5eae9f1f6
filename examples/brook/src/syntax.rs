//! A program as a tree.

use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ty {
    Int,
    Float,
    Bool,
    Str,
    Ints,
    Floats,
    /// C's `int`. Only `extern` functions have it, and Brook sees an `int`.
    CInt,
}

impl Ty {
    pub const NAMES: [(&str, Ty); 7] = [
        ("int", Ty::Int),
        ("float", Ty::Float),
        ("bool", Ty::Bool),
        ("str", Ty::Str),
        ("ints", Ty::Ints),
        ("floats", Ty::Floats),
        ("c_int", Ty::CInt),
    ];
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Ty::NAMES.iter().find(|(_, ty)| ty == self).map_or("", |(name, _)| name))
    }
}

pub struct Function<'s> {
    pub line: u32,
    pub name: &'s str,
    pub params: Vec<(&'s str, Ty)>,
    pub variadic: bool,
    pub result: Option<Ty>,
    /// An `extern` function has none.
    pub body: Option<Vec<Statement<'s>>>,
}

pub enum Statement<'s> {
    Let(&'s str, Expression<'s>),
    Assign(Expression<'s>, Expression<'s>),
    If(Expression<'s>, Vec<Statement<'s>>, Vec<Statement<'s>>),
    While(Expression<'s>, Vec<Statement<'s>>),
    Return(u32, Option<Expression<'s>>),
    Evaluate(Expression<'s>),
}

pub struct Expression<'s> {
    pub line: u32,
    pub kind: Kind<'s>,
}

pub enum Kind<'s> {
    Int(i64),
    Float(f64),
    Bool(bool),
    Str(String),
    Name(&'s str),
    Unary(&'s str, Box<Expression<'s>>),
    Binary(&'s str, Box<[Expression<'s>; 2]>),
    /// An array and an index.
    Element(Box<[Expression<'s>; 2]>),
    Call(&'s str, Vec<Expression<'s>>),
}
