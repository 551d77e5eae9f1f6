//! The options of one use of a pass.

use std::fmt::Display;
use std::str::FromStr;

use crate::PassError;
use crate::error::suggestion;

/// The `key=value` pairs in braces after a pass's name. A key that the pass does not ask for is an error.
pub struct PassOptions<'a> {
    given: &'a [(String, String)],
    /// Each key that the pass asked for, with its default.
    pub(crate) known: Vec<(&'static str, String)>,
}

impl<'a> PassOptions<'a> {
    /// The value of `key`, or `default`. A key written without a value has the value `true`.
    pub fn get<T: FromStr<Err: Display> + Display>(&mut self, key: &'static str, default: T) -> Result<T, PassError> {
        self.known.push((key, default.to_string()));
        let Some((_, text)) = self.given.iter().rfind(|(given, _)| given == key) else { return Ok(default) };
        text.parse().map_err(|cause| format!("bad value `{text}` for option `{key}`: {cause}").into())
    }

    pub(crate) fn new(given: &'a [(String, String)]) -> Self {
        Self { given, known: Vec::new() }
    }

    pub(crate) fn refuse_unknown(&self) -> Result<(), PassError> {
        let known = || self.known.iter().map(|(key, _)| *key);
        match self.given.iter().find(|(key, _)| known().all(|known| known != key)) {
            Some((key, _)) => Err(format!("unknown option `{key}`{}", suggestion(key, known())).into()),
            None => Ok(()),
        }
    }
}
