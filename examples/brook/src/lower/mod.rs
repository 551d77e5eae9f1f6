//! Checks the types of a program, and builds its IR.

mod calls;
mod expressions;
mod runtime;
mod statements;

use std::collections::HashMap;

use rivus::prelude::*;

use crate::syntax::{Function, Statement, Ty};
use crate::{Result, error};
use runtime::Runtime;

pub fn program(functions: &[Function<'_>]) -> Result<Module> {
    let mut module = Module::default();
    let runtime = Runtime::new(&mut module);

    // All are declared first, so that any can call any other.
    let mut callees = HashMap::new();
    for function in functions {
        let callee = Callee::declare(function, &mut module)?;
        if callees.insert(function.name, callee).is_some() {
            return Err(error(function.line, format!("`{}` is defined twice", function.name)));
        }
    }
    for function in functions {
        if let Some(body) = &function.body {
            let b = FunctionBuilder::new(&mut module, callees[function.name].symbol);
            Lowering { b, callees: &callees, runtime, function, scope: Vec::new() }.function(body)?;
        }
    }
    match callees.get("main") {
        Some(&Callee { function: Function { params, result: None, body: Some(_), .. }, symbol, .. })
            if matches!(params[..], [(_, Ty::Int)]) =>
        {
            runtime.define_entry(&mut module, symbol);
            Ok(module)
        }
        other => Err(error(other.map_or(1, |main| main.function.line), "a program needs `fn main(n: int)`")),
    }
}

/// A function that can be called. Brook's own follow C's convention too.
struct Callee<'a> {
    function: &'a Function<'a>,
    prototype: Prototype,
    symbol: Symbol,
}

impl<'a> Callee<'a> {
    fn declare(function: &'a Function<'a>, module: &mut Module) -> Result<Callee<'a>> {
        let params: Vec<_> = function.params.iter().map(|&(_, ty)| c_type(ty)).collect();
        let make = if function.variadic { Prototype::variadic } else { Prototype::new };
        let prototype = make(&params, function.result.map(c_type));
        let (symbols, signature) = (&mut module.symbols, prototype.signature().clone());
        let declared = match function.body {
            Some(_) => symbols.declare_internal(&format!("brook.{}", function.name), signature),
            // The run-time support may have declared it already.
            None => symbols.find(function.name).map_or_else(|| symbols.declare_function(function.name, signature), Ok),
        };
        let symbol = declared.map_err(|_| error(function.line, format!("`{}` is defined twice", function.name)))?;
        Ok(Callee { function, prototype, symbol })
    }
}

fn c_type(ty: Ty) -> CType {
    match ty {
        Ty::Int => CType::I64,
        Ty::CInt => CType::I32,
        Ty::Float => CType::F64,
        Ty::Bool => CType::BOOL,
        Ty::Str | Ty::Ints | Ty::Floats => CType::PTR,
    }
}

/// A value of the IR, with its type in Brook.
type Typed = (Value, Ty);

/// The state while one function is built.
struct Lowering<'a> {
    b: FunctionBuilder<'a>,
    callees: &'a HashMap<&'a str, Callee<'a>>,
    runtime: Runtime,
    function: &'a Function<'a>,
    /// The variables in scope, the innermost last.
    scope: Vec<(&'a str, Variable, Ty)>,
}

impl<'a> Lowering<'a> {
    fn function(mut self, body: &'a [Statement<'a>]) -> Result<()> {
        let Function { line, name, params, result, .. } = self.function;
        for (&(name, ty), value) in params.iter().zip(self.b.params().to_vec()) {
            self.scope.push((name, self.b.variable(value), ty));
        }
        self.block(body)?;
        match result {
            _ if self.b.has_ended() => {}
            None => self.b.ret(&[]),
            Some(_) => return Err(error(*line, format!("`{name}` can end without a result"))),
        }
        self.b.finish().map_err(|fault| error(*line, fault))
    }

    fn variable(&self, name: &str, line: u32) -> Result<(Variable, Ty)> {
        let found = self.scope.iter().rfind(|&&(known, ..)| known == name);
        found.map(|&(_, variable, ty)| (variable, ty)).ok_or_else(|| error(line, format!("`{name}` is not defined")))
    }
}
