//! Why a module could not be compiled or instantiated, or why a call ended early.

use std::fmt;

/// Everything that can go wrong with a module.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say what each field is")]
pub enum Error {
    /// The text form is malformed.
    #[error("{line}:{column}: {cause}")]
    Syntax { line: u32, column: u32, cause: String },
    /// The binary form is malformed or invalid, or needs a later proposal.
    #[error("at offset {offset:#x}: {cause}")]
    Invalid { offset: u64, cause: String },
    /// The module could not be compiled, or an object is not one that this version can run here.
    #[error("{0}")]
    Object(String),
    /// An import is missing, or has the wrong type.
    #[error("{0}")]
    Link(String),
    /// An export is missing, or a call has the wrong types.
    #[error("{0}")]
    Mismatch(String),
    /// The module starts out larger than the [`Limits`](crate::Limits) allow.
    #[error("{0}")]
    Limit(String),
    /// The guest did something that WebAssembly forbids, or ran out of stack or time.
    #[error("trap: {trap}{backtrace}")]
    Trap { trap: Trap, backtrace: CallStack },
    /// The guest called WASI's `proc_exit`.
    #[error("the program exited with status {0}")]
    Exit(u32),
    /// A host function failed.
    #[error(transparent)]
    Host(Box<dyn std::error::Error + Send + Sync>),
    /// The system refused memory or another resource.
    #[error("the system refused: {0}")]
    System(#[from] std::io::Error),
}

impl Error {
    /// The kind of trap, if it is one.
    pub fn trap(&self) -> Option<Trap> {
        match self {
            Error::Trap { trap, .. } => Some(*trap),
            _ => None,
        }
    }
}

impl From<wasmparser::Error> for Error {
    fn from(error: wasmparser::Error) -> Error {
        Error::Invalid { offset: error.offset(), cause: error.message().to_owned() }
    }
}

impl From<Trap> for Error {
    fn from(trap: Trap) -> Error {
        Error::Trap { trap, backtrace: CallStack::default() }
    }
}

macro_rules! traps {
    ($($variant:ident $message:literal)*) => {
        /// What stopped the guest. The messages are those of the specification's tests.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
        #[non_exhaustive]
        pub enum Trap { $(#[doc = concat!("\"", $message, "\"")] #[error($message)] $variant),* }

        impl Trap {
            const ALL: &[Trap] = &[$(Trap::$variant),*];
        }
    };
}

traps! {
    Unreachable "unreachable"
    MemoryOutOfBounds "out of bounds memory access"
    TableOutOfBounds "out of bounds table access"
    UndefinedElement "undefined element"
    UninitializedElement "uninitialized element"
    IndirectCallMismatch "indirect call type mismatch"
    DivideByZero "integer divide by zero"
    IntegerOverflow "integer overflow"
    InvalidConversion "invalid conversion to integer"
    StackExhausted "call stack exhausted"
    OutOfTime "time limit exceeded"
}

impl Trap {
    /// The immediate of its `trap` instruction, which is never zero.
    pub(crate) fn code(self) -> u8 {
        self as u8 + 1
    }

    pub(crate) fn from_code(code: u8) -> Option<Trap> {
        Trap::ALL.get(usize::from(code.checked_sub(1)?)).copied()
    }
}

/// The guest's functions that were running at a trap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallStack {
    /// Their names, the innermost first. One that the module does not name or export is `func[INDEX]`.
    pub functions: Vec<String>,
    /// Whether there were more than these.
    pub is_cut: bool,
}

impl CallStack {
    const LONGEST: usize = 64;

    pub(crate) fn extend(&mut self, mut functions: impl Iterator<Item = String>) {
        self.functions.extend(functions.by_ref().take(CallStack::LONGEST.saturating_sub(self.functions.len())));
        self.is_cut |= functions.next().is_some();
    }
}

/// Each function starts a new line.
impl fmt::Display for CallStack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, name) in self.functions.iter().enumerate() {
            write!(f, "\n{depth:4}: {}", name.escape_debug())?;
        }
        f.write_str(if self.is_cut { "\n      ..." } else { "" })
    }
}
