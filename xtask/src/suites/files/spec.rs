//! Reads the directives in a file test's comments.

use anyhow::{Result, bail, ensure};

/// The line that parts a test's input from its expected output.
pub const MARKER: &str = "; ---- expect ----";

/// What a file test asks for.
#[derive(Debug, Default)]
pub struct Spec<'a> {
    /// Everything above the marker, comments included, so that line numbers stay true.
    pub input: &'a str,
    /// The form of output to compare, if any is.
    pub emit: Option<&'a str>,
    pub expected: &'a str,
    /// What follows each `run:`.
    pub calls: Vec<&'a str>,
    /// Pieces of the message with which the input must be refused.
    pub errors: Vec<&'a str>,
    options: Vec<&'a str>,
}

impl<'a> Spec<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut spec = match text.split_once(MARKER) {
            Some((input, below)) => Spec {
                input,
                emit: Some("cfg"),
                expected: below.strip_prefix('\n').unwrap_or(below),
                ..Spec::default()
            },
            None => Spec { input: text, ..Spec::default() },
        };
        for (key, value) in spec.input.lines().filter_map(directive) {
            match key {
                "passes" => spec.options.extend(["--passes", value]),
                "flags" => spec.options.extend(value.split_whitespace()),
                "emit" => spec.emit = Some(value),
                "run" => spec.calls.push(value),
                "error" if value.is_empty() => bail!("`error:` needs a piece of the message"),
                "error" => spec.errors.push(value),
                _ => bail!("unknown directive `{key}:`; there are passes, flags, emit, run and error"),
            }
        }
        let expects_success = spec.emit.is_some() || !spec.calls.is_empty();
        let expects_error = !spec.errors.is_empty();
        ensure!(expects_success || expects_error, "the test checks nothing; give it `emit:`, `run:` or `error:`");
        ensure!(!(expects_success && expects_error), "a test with `error:` has no output to compare or run");
        Ok(spec)
    }

    /// The options for `rivus build`.
    pub fn flags(&self) -> Vec<&'a str> {
        [&self.options[..], &["--verify-each"]].concat()
    }

    pub fn chooses_pipeline(&self) -> bool {
        self.options.iter().any(|option| option.starts_with("--passes") || option.starts_with("-O"))
    }
}

/// Any comment that starts with one lower-case word and a colon counts, however it is spaced, so that a misspelt key is
/// caught and no check is passed over.
fn directive(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.trim_start().strip_prefix(';')?.trim_start().split_once(':')?;
    key.bytes().all(|byte| byte.is_ascii_lowercase()).then_some((key, value.trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directives_are_read_only_above_the_marker() {
        let spec =
            Spec::parse("; A claim: prose.\n; passes: a,b\n; run: @f() == 1\n; ---- expect ----\n; run: x\n").unwrap();
        assert_eq!(spec.flags(), ["--passes", "a,b", "--verify-each"]);
        assert_eq!((spec.emit, spec.expected, &spec.calls[..]), (Some("cfg"), "; run: x\n", &["@f() == 1"][..]));
    }

    #[test]
    fn spacing_hides_no_directive() {
        assert_eq!(Spec::parse(";run: a\n  ;  run: b\n").unwrap().calls, ["a", "b"]);
    }

    #[test]
    fn a_test_that_could_not_fail_is_refused() {
        for text in ["; passes: sroa\n", "; emit: cfg\n; rnu: @f() == 1\n", "; error:\n", "; error: x\n; emit: asm\n"] {
            assert!(Spec::parse(text).is_err(), "{text}");
        }
    }
}
