//! Why an input is refused.

use std::fmt::Display;

/// The place and cause of a refusal. For valid IR that Rivus lacks, the cause starts with "unsupported".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {cause}")]
pub struct Error {
    /// The line, from 1.
    pub line: u32,
    /// The byte in that line, from 1.
    pub column: u32,
    /// What is wrong.
    pub cause: String,
}

/// The same for bitcode. For a file that is not intact, the cause starts with "damaged".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("byte {offset}: {cause}")]
pub struct BitcodeError {
    /// Where the record starts, or 0 for a fault of the whole module.
    pub offset: u32,
    /// What is wrong, and in which global.
    pub cause: String,
}

impl From<Fault> for BitcodeError {
    fn from(fault: Fault) -> BitcodeError {
        BitcodeError { offset: fault.position(), cause: fault.0.cause }
    }
}

pub(crate) type Result<T> = std::result::Result<T, Fault>;

/// An error on its way out. It is one pointer wide, so that results stay in registers.
#[derive(Clone, Debug)]
pub(crate) struct Fault(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    /// A byte of the input.
    position: Option<u32>,
    cause: String,
}

/// Returns a [`Fault`] with a formatted cause, which a caller places.
macro_rules! refuse {
    ($($format:tt)*) => { return Err($crate::error::Fault::new(format_args!($($format)*))) };
}
pub(crate) use refuse;

impl Fault {
    #[cold]
    pub fn new(cause: impl Display) -> Fault {
        Fault(Box::new(Details { position: None, cause: cause.to_string() }))
    }

    /// Places the fault at a byte of the input, unless it has a place already.
    #[cold]
    pub fn at(mut self, position: u32) -> Fault {
        self.0.position.get_or_insert(position);
        self
    }

    #[cold]
    pub fn followed_by(mut self, more: impl Display) -> Fault {
        self.0.cause += &more.to_string();
        self
    }

    pub fn position(&self) -> u32 {
        self.0.position.unwrap_or(0)
    }

    pub fn locate(self, text: &[u8]) -> Error {
        let before = &text[..text.len().min(self.position() as usize)];
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        Error { line: line as u32, column: (before.len() - line_start + 1) as u32, cause: self.0.cause }
    }
}

/// Keeps the fault that comes first in the input, in whatever order they are found.
#[derive(Default)]
pub(crate) struct FirstFault(Option<Fault>);

impl FirstFault {
    pub fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        result
            .map_err(|fault| {
                if fault.position() < self.position() {
                    self.0 = Some(fault);
                }
            })
            .ok()
    }

    /// Where the first fault is. Nothing from there on needs reading.
    pub fn position(&self) -> u32 {
        self.0.as_ref().map_or(u32::MAX, Fault::position)
    }

    pub fn any(&self) -> bool {
        self.0.is_some()
    }

    pub fn into_result(self) -> Result<()> {
        self.0.map_or(Ok(()), Err)
    }
}

pub(crate) const LONGEST_EXCERPT: usize = 100;

/// A piece of the input, made short and printable for a message.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_EXCERPT)]).replace(char::is_control, " ");
    if bytes.len() > LONGEST_EXCERPT { text + "..." } else { text }
}
