//! Runs the scripts that the specification's tests are written in.

use crate::decode::{parse_buffer, syntax_error};
use crate::{Bounds, Error, Extern, FuncType, Imports, InstanceId, Limits, Module, Result, Store, Val, ValType};
use rivus_ir_cfg::Lanes;
use rustc_hash::FxHashMap;
use std::num::NonZeroU32;
use wast::core::{AbstractHeapType, HeapType, NanPattern, V128Pattern, WastArgCore, WastRetCore};
use wast::token::Id;
use wast::{QuoteWat, QuoteWatTest, Wast, WastArg, WastDirective, WastExecute, WastInvoke, WastRet};

/// How a script went.
#[derive(Debug, Default)]
pub struct Report {
    /// How many assertions held.
    pub passed: usize,
    /// The line of each assertion or other command that failed, and why.
    pub failures: Vec<(usize, String)>,
}

/// Runs all of a script, whose modules `compile` is given in either form. The error is for one that is malformed.
///
/// The message of a trap or of a failure to link must be the expected one. That of an invalid module may differ.
pub fn run(text: &str, compile: &dyn Fn(&[u8]) -> Result<Module>) -> Result<Report> {
    let buffer = parse_buffer(text).map_err(|error| syntax_error(&error, text))?;
    let script: Wast = wast::parser::parse(&buffer).map_err(|error| syntax_error(&error, text))?;
    let mut store = Store::new(Limits::default());
    let imports = spectest(&mut store)?;
    let mut runner = Runner { text, compile, store, imports, named: FxHashMap::default(), current: None };
    let mut report = Report::default();
    for directive in script.directives {
        let span = directive.span();
        let is_assertion =
            !matches!(directive, WastDirective::Module(_) | WastDirective::Register { .. } | WastDirective::Invoke(_));
        match runner.directive(directive) {
            Ok(()) => report.passed += usize::from(is_assertion),
            Err(error) => report.failures.push((span.linecol_in(text).0 + 1, error.to_string())),
        }
    }
    Ok(report)
}

/// The module that scripts can import from. Its functions print nothing.
fn spectest(store: &mut Store) -> Result<Imports> {
    use ValType::*;
    let mut imports = Imports::default();
    for params in [&[][..], &[I32], &[I64], &[F32], &[F64], &[I32, F32], &[F64, F64]] {
        let name = params.iter().fold("print".to_owned(), |name, ty| format!("{name}_{ty}"));
        imports.dynamic_function("spectest", &name, FuncType::new(params, &[]), |_, _| Ok(Vec::new()));
    }
    for value in [Val::I32(666), Val::I64(666), Val::F32(666.6), Val::F64(666.6)] {
        imports.define("spectest", &format!("global_{}", value.ty()), Extern::Global(store.add_global(value, false)?));
    }
    imports.define("spectest", "table", Extern::Table(store.add_table(FuncRef, Bounds { min: 10, max: Some(20) })?));
    imports.define("spectest", "memory", Extern::Memory(store.add_memory(Bounds { min: 1, max: Some(2) })?));
    Ok(imports)
}

struct Runner<'a> {
    text: &'a str,
    compile: &'a dyn Fn(&[u8]) -> Result<Module>,
    store: Store,
    imports: Imports,
    named: FxHashMap<&'a str, InstanceId>,
    current: Option<InstanceId>,
}

impl<'a> Runner<'a> {
    fn directive(&mut self, directive: WastDirective<'a>) -> Result<()> {
        match directive {
            WastDirective::Module(module) => {
                let name = module.name();
                // What follows a module that fails must not reach an earlier one.
                self.current = None;
                name.and_then(|name| self.named.remove(name.name()));
                let instance = self.instantiate(module)?;
                self.current = Some(instance);
                self.named.extend(name.map(|name| (name.name(), instance)));
                Ok(())
            }
            WastDirective::Register { name, module, .. } => {
                let instance = self.find(module)?;
                self.store.instance(instance).offer_exports(name, &mut self.imports);
                Ok(())
            }
            WastDirective::Invoke(call) => self.invoke(&call).map(drop),
            WastDirective::AssertReturn { exec, results: expected, .. } => {
                let found = self.execute(exec)?;
                let are_expected = found.len() == expected.len()
                    && found.iter().zip(&expected).all(|(&value, it)| matches!(it, WastRet::Core(it) if is(value, it)));
                are_expected.then_some(()).ok_or_else(|| failure(format!("expected {expected:?}, got {found:?}")))
            }
            WastDirective::AssertTrap { exec, message, .. } => expect_trap(self.execute(exec), message),
            WastDirective::AssertExhaustion { call, message, .. } => expect_trap(self.invoke(&call), message),
            WastDirective::AssertMalformed { module, message, .. }
            | WastDirective::AssertInvalid { module, message, .. } => match self.compile(module) {
                Err(Error::Syntax { .. } | Error::Invalid { .. }) => Ok(()),
                other => Err(unexpected(message, other.map(|_| "a valid module"))),
            },
            WastDirective::AssertUnlinkable { module, message, .. } => match self.instantiate(QuoteWat::Wat(module)) {
                Err(Error::Link(cause)) if cause.starts_with(message) => Ok(()),
                other => Err(unexpected(message, other.map(|_| "an instance"))),
            },
            _ => Err(failure("unsupported: this command is not in WebAssembly 2.0")),
        }
    }

    fn compile(&self, mut module: QuoteWat<'_>) -> Result<Module> {
        match module.to_test().map_err(|error| syntax_error(&error, self.text))? {
            // It must not be taken for text.
            QuoteWatTest::Binary(bytes) if !crate::is_binary(&bytes) => {
                Err(Error::Invalid { offset: 0, cause: "magic header not detected".to_owned() })
            }
            QuoteWatTest::Binary(bytes) | QuoteWatTest::Text(bytes) => (self.compile)(&bytes),
        }
    }

    fn instantiate(&mut self, module: QuoteWat<'_>) -> Result<InstanceId> {
        let module = self.compile(module)?;
        self.store.instantiate(&module, &self.imports)
    }

    fn find(&self, name: Option<Id<'_>>) -> Result<InstanceId> {
        let found = name.map_or(self.current, |name| self.named.get(name.name()).copied());
        found.ok_or_else(|| failure("there is no such module"))
    }

    fn execute(&mut self, action: WastExecute<'_>) -> Result<Vec<Val>> {
        match action {
            WastExecute::Invoke(call) => self.invoke(&call),
            WastExecute::Wat(module) => self.instantiate(QuoteWat::Wat(module)).map(|_| Vec::new()),
            WastExecute::Get { module, global, .. } => {
                let instance = self.find(module)?;
                Ok(vec![self.store.instance(instance).global(global)?])
            }
        }
    }

    fn invoke(&mut self, call: &WastInvoke<'_>) -> Result<Vec<Val>> {
        let args = call.args.iter().map(argument).collect::<Option<Vec<_>>>();
        let args = args.ok_or_else(|| failure("unsupported: an argument is not in WebAssembly 2.0"))?;
        let instance = self.find(call.module)?;
        self.store.instance(instance).invoke(call.name, &args)
    }
}

fn expect_trap(outcome: Result<Vec<Val>>, message: &str) -> Result<()> {
    match outcome {
        // The expected message may be shorter, or add the index of an element.
        Err(Error::Trap { trap, .. })
            if message.starts_with(&trap.to_string()) || trap.to_string().starts_with(message) =>
        {
            Ok(())
        }
        other => Err(unexpected(message, other.map(|results| format!("{results:?}")))),
    }
}

fn unexpected(expected: &str, found: Result<impl ToString>) -> Error {
    let found = found.map_or_else(|error| error.to_string(), |found| found.to_string());
    failure(format!("expected the error \"{expected}\", got {found}"))
}

fn failure(cause: impl Into<String>) -> Error {
    Error::Mismatch(cause.into())
}

fn argument(arg: &WastArg<'_>) -> Option<Val> {
    let WastArg::Core(arg) = arg else { return None };
    Some(match arg {
        WastArgCore::I32(value) => Val::I32(*value),
        WastArgCore::I64(value) => Val::I64(*value),
        WastArgCore::F32(value) => Val::F32(f32::from_bits(value.bits)),
        WastArgCore::F64(value) => Val::F64(f64::from_bits(value.bits)),
        WastArgCore::V128(value) => Val::V128(u128::from_le_bytes(value.to_le_bytes())),
        WastArgCore::RefNull(ty) => null(ty)?,
        WastArgCore::RefExtern(number) => external(*number)?,
        WastArgCore::RefHost(_) => return None,
    })
}

fn null(ty: &HeapType<'_>) -> Option<Val> {
    match ty {
        HeapType::Abstract { ty: AbstractHeapType::Func, .. } => Some(Val::FuncRef(None)),
        HeapType::Abstract { ty: AbstractHeapType::Extern, .. } => Some(Val::ExternRef(None)),
        _ => None,
    }
}

fn external(number: u32) -> Option<Val> {
    NonZeroU32::MIN.checked_add(number).map(|number| Val::ExternRef(Some(number)))
}

fn is(value: Val, expected: &WastRetCore<'_>) -> bool {
    let bits = value.bits();
    let single = |bits, pattern| is_float(bits, pattern, 0x7fc0_0000, |it: &wast::token::F32| it.bits.into());
    let double = |bits, pattern| is_float(bits, pattern, 0x7ff8 << 48, |it: &wast::token::F64| it.bits.into());
    match (value, expected) {
        (Val::I32(value), WastRetCore::I32(expected)) => value == *expected,
        (Val::I64(value), WastRetCore::I64(expected)) => value == *expected,
        (Val::F32(_), WastRetCore::F32(pattern)) => single(bits, pattern),
        (Val::F64(_), WastRetCore::F64(pattern)) => double(bits, pattern),
        (Val::V128(_), WastRetCore::V128(pattern)) => match pattern {
            V128Pattern::I8x16(lanes) => bits == Lanes::I8x16.build(|lane| lanes[lane] as u128),
            V128Pattern::I16x8(lanes) => bits == Lanes::I16x8.build(|lane| lanes[lane] as u128),
            V128Pattern::I32x4(lanes) => bits == Lanes::I32x4.build(|lane| lanes[lane] as u128),
            V128Pattern::I64x2(lanes) => bits == Lanes::I64x2.build(|lane| lanes[lane] as u128),
            V128Pattern::F32x4(lanes) => (0..4).all(|lane| single(Lanes::F32x4.get(bits, lane), &lanes[lane])),
            V128Pattern::F64x2(lanes) => (0..2).all(|lane| double(Lanes::F64x2.get(bits, lane), &lanes[lane])),
        },
        (_, WastRetCore::RefNull(Some(ty))) => Some(value) == null(ty),
        (_, WastRetCore::RefExtern(Some(number))) => Some(value) == external(*number),
        (Val::FuncRef(None) | Val::ExternRef(None), WastRetCore::RefNull(None))
        | (Val::ExternRef(Some(_)), WastRetCore::RefExtern(None))
        | (Val::FuncRef(Some(_)), WastRetCore::RefFunc(None)) => true,
        (_, WastRetCore::Either(choices)) => choices.iter().any(|choice| is(value, choice)),
        _ => false,
    }
}

/// `nan` is the positive canonical NaN, whose highest bit is just below the sign.
fn is_float<T>(bits: u128, pattern: &NanPattern<T>, nan: u128, bits_of: impl Fn(&T) -> u128) -> bool {
    match pattern {
        NanPattern::CanonicalNan => bits & !(2 << nan.ilog2()) == nan,
        NanPattern::ArithmeticNan => bits & nan == nan,
        NanPattern::Value(expected) => bits == bits_of(expected),
    }
}
