//! The tests inside the crates, run by cargo.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use anyhow::{Context, Result};

use super::Selection;
use super::harness::Tally;
use crate::workspace;

pub fn run(selection: &Selection) -> Result<Tally> {
    let mut cargo = workspace::cargo();
    cargo.arg("test").args(workspace::TESTED).args(["--no-fail-fast", "--color=never", "--"]).args(&selection.filter);
    cargo.args((!selection.verbose).then_some("--quiet"));
    let mut cargo = cargo.stdout(Stdio::piped()).spawn()?;

    let mut tally = Tally::default();
    for line in BufReader::new(cargo.stdout.take().context("cargo has no output")?).lines() {
        let line = line?;
        println!("{line}");
        tally += parse_summary(&line).unwrap_or_default();
    }
    // A crate that does not compile, or a test that aborts, prints no summary.
    if !cargo.wait()?.success() {
        tally.failed = tally.failed.max(1);
    }
    Ok(tally)
}

fn parse_summary(line: &str) -> Option<Tally> {
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        ["test", "result:", _, passed, "passed;", failed, "failed;", ..] => {
            Some(Tally { passed: passed.parse().ok()?, failed: failed.parse().ok()? })
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_summaries_are_counted() {
        let summary = "test result: FAILED. 12 passed; 3 failed; 0 ignored; 0 measured";
        assert_eq!(parse_summary(summary), Some(Tally { passed: 12, failed: 3 }));
        assert_eq!(parse_summary("test result::is_kept ... ok"), None);
    }
}
