//! What a builder says of a mistake.

use crate::text::MARK;
use crate::verify::{Place, VerifyError};
use std::fmt;

/// How many lines before and after the faulty one a message shows.
const CONTEXT: usize = 3;

/// A function was built wrongly. The message gives the cause, and the text around the instruction at fault.
#[derive(Clone, PartialEq, Eq)]
pub struct BuildError {
    /// The cause and its place, with the instruction's source location.
    pub error: VerifyError,
    /// The whole function in its text form, with a comment on the line at fault.
    pub listing: String,
}

impl BuildError {
    /// For the builder of either IR. `print` gives the function's text with a place marked.
    #[doc(hidden)]
    pub fn new(error: VerifyError, print: impl FnOnce(Place) -> String) -> BuildError {
        BuildError { listing: if error.place == Place::Symbol { String::new() } else { print(error.place) }, error }
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.listing.lines().collect();
        let Some(marked) = lines.iter().position(|line| line.ends_with(MARK)) else { return self.error.fmt(f) };
        write!(f, "invalid IR in `{}`: {}", self.error.name, self.error.cause)?;
        lines
            .iter()
            .take(marked + CONTEXT + 1)
            .skip(marked.saturating_sub(CONTEXT))
            .try_for_each(|it| write!(f, "\n{it}"))
    }
}

/// The message, since this is what `unwrap` and a failing `main` show.
impl fmt::Debug for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for BuildError {}
