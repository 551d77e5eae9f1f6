//! Runs IR, and reports undefined behaviour instead of acting on it. This is the reference for what a program means.
//!
//! ```
//! use rivus_ir_cfg::interpret::{Stop, run};
//!
//! let module = rivus_ir_cfg::text::parse_module(
//!     "rivus cfg 1
//!      func @ratio(i32, i32) -> i32 {
//!      b0(v0: i32, v1: i32):
//!          v2 = udiv v0, v1
//!          return v2
//!      }",
//! )
//! .unwrap();
//! assert_eq!(run(&module, "ratio", &[42, 6]), Ok(vec![7]));
//! assert_eq!(run(&module, "ratio", &[42, 0]).unwrap_err().stop, Stop::undefined("division by zero"));
//! ```
//!
//! The interpreter serves both IRs. Each says through [`Program`] and [`Code`] only which instruction is next.
//! The module must have passed its verifier. There is one thread.

mod arguments;
mod blocks;
mod calls;
mod execute;
mod frame;
mod libm;
mod library;
mod memory;
mod printf;
mod unwind;

pub use frame::{Datum, Frame};
pub use memory::Memory;

use crate::{Dfg, Signature, SourceLoc, Symbol, Symbols, Value};
use calls::{Activation, Checkpoint};
use rustc_hash::FxHashMap;

/// Runs the constructors of a fresh copy of a module, the function of this name, and the destructors.
/// Arguments and results are bits. A result that is poison is an error.
pub fn run(program: &impl Program, name: &str, args: &[u128]) -> Result<Vec<u128>, Error> {
    Interpreter::new(program)?.run(name, args)
}

/// The memory of a running program, and the calls that are under way.
pub struct Interpreter<'p, P: Program> {
    /// What host functions can see and change.
    pub world: World,
    /// How many more instructions and branches may run.
    pub fuel: u64,
    /// How many calls may be under way at once.
    pub max_depth: usize,
    program: &'p P,
    hosts: FxHashMap<String, HostFunction<'p>>,
    stack: Vec<Activation<'p, P::Code>>,
    /// What `setjmp` saved, by the address of its buffer.
    checkpoints: FxHashMap<u64, Checkpoint<'p, P::Code>>,
    calls_made: u64,
}

type HostFunction<'p> = Box<dyn FnMut(&mut World, &[u128]) -> Result<Vec<u128>, Stop> + 'p>;

/// The state that a program shares with its host.
#[derive(Debug)]
pub struct World {
    /// Its data, its stack and its heap.
    pub memory: Memory,
    /// What it has written to standard output.
    pub output: Vec<u8>,
}

impl<'p, P: Program> Interpreter<'p, P> {
    /// Loads a module's data, and gives it a hundred million units of fuel.
    pub fn new(program: &'p P) -> Result<Interpreter<'p, P>, Error> {
        Ok(Interpreter {
            world: World { memory: Memory::load(program.symbols())?, output: Vec::new() },
            fuel: 100_000_000,
            max_depth: 10_000,
            program,
            hosts: FxHashMap::default(),
            stack: Vec::new(),
            checkpoints: FxHashMap::default(),
            calls_made: 0,
        })
    }

    /// Supplies a function that the module only declares, in place of any that is built in.
    pub fn provide(&mut self, name: &str, host: impl FnMut(&mut World, &[u128]) -> Result<Vec<u128>, Stop> + 'p) {
        self.hosts.insert(name.into(), Box::new(host));
    }

    /// Does what [`run`] does, on this interpreter's memory.
    pub fn run(&mut self, name: &str, args: &[u128]) -> Result<Vec<u128>, Error> {
        let symbols = self.program.symbols();
        let entry = symbols.find(name).ok_or_else(|| Stop::Unsupported(format!("there is no function `{name}`")))?;
        let in_order = |list: &[crate::Initializer]| {
            let mut list = list.to_vec();
            list.retain(|initializer| initializer.key.is_none_or(|key| symbols[key].defined));
            list.sort_by_key(|initializer| initializer.priority);
            list.into_iter().map(|initializer| initializer.function)
        };
        in_order(&symbols.constructors).try_for_each(|function| self.call(function, &[]).map(drop))?;
        let results = self.call(entry, &args.iter().map(|&bits| bits.into()).collect::<Vec<_>>())?;
        in_order(&symbols.destructors).rev().try_for_each(|function| self.call(function, &[]).map(drop))?;
        results.iter().map(|result| Ok(result.defined("a result of the program")?)).collect()
    }

    /// Calls one function. Arguments and results may be poison.
    pub fn call(&mut self, function: Symbol, args: &[Datum]) -> Result<Vec<Datum>, Error> {
        self.enter_from_host(function, args).and_then(|()| self.run_to_return()).map_err(|stop| {
            let place = self.stack.last().map(|top| top.place(self.program.symbols()));
            self.unwind_to(0);
            Error { stop, place }
        })
    }
}

/// A module that can be interpreted.
pub trait Program {
    /// How it holds a function.
    type Code: Code;

    /// Its symbols and data.
    fn symbols(&self) -> &Symbols;

    /// The definition of a function.
    fn code(&self, symbol: Symbol) -> Option<&Self::Code>;
}

/// The control flow of one function.
pub trait Code {
    /// How far a call has got.
    type Cursor<'c>: Clone
    where
        Self: 'c;

    /// What it takes and gives.
    fn signature(&self) -> &Signature;

    /// Its values.
    fn dfg(&self) -> &Dfg;

    /// Its parameters.
    fn params(&self) -> &[Value];

    /// Where a call starts.
    fn start(&self) -> Self::Cursor<'_>;

    /// Moves past one instruction or takes one branch.
    fn advance<'c>(&'c self, cursor: &mut Self::Cursor<'c>, frame: &mut Frame<'_>) -> Result<Step<'c>, Stop>;
}

/// What [`Code::advance`] asks of the interpreter.
#[derive(Clone, Copy, Debug)]
pub enum Step<'c> {
    /// Run this instruction.
    Execute(Value),
    /// Nothing: control has moved.
    Continue,
    /// Leave the function with these results.
    Return(&'c [Value]),
}

/// Why a run gave no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// The program has no meaning from here on.
    #[error("undefined behaviour: {0}")]
    Undefined(String),
    /// It ran `trap` or called `abort`.
    #[error("the program trapped")]
    Trap,
    /// No call caught an exception.
    #[error("an exception was not caught")]
    Uncaught,
    /// It called `exit`.
    #[error("the program exited with status {0}")]
    Exit(i32),
    /// [`Interpreter::fuel`] is used up.
    #[error("out of fuel")]
    OutOfFuel,
    /// It went past [`Interpreter::max_depth`].
    #[error("calls nest too deeply")]
    TooDeep,
    /// It needs something that the interpreter does not have.
    #[error("unsupported: {0}")]
    Unsupported(String),
}

impl Stop {
    /// [`Stop::Undefined`].
    #[cold]
    pub fn undefined(cause: impl ToString) -> Stop {
        Stop::Undefined(cause.to_string())
    }
}

/// A [`Stop`], and where it happened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{stop}{}", place.as_ref().map_or(String::new(), Site::describe))]
pub struct Error {
    /// What happened.
    pub stop: Stop,
    /// Where, unless no function was running.
    pub place: Option<Site>,
}

/// A place in a running program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    /// The name of the innermost function.
    pub function: Box<str>,
    /// The origin of the last instruction that it started.
    pub loc: SourceLoc,
}

impl Site {
    fn describe(&self) -> String {
        match self.loc {
            SourceLoc::NONE => format!(", in `{}`", self.function),
            SourceLoc(loc) => format!(", in `{}` at !{loc}", self.function),
        }
    }
}

impl From<Stop> for Error {
    fn from(stop: Stop) -> Error {
        Error { stop, place: None }
    }
}
