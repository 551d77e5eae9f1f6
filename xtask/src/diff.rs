//! Compares text and shows where it differs.

use std::time::Duration;

use anyhow::{Result, bail};
use similar::TextDiff;

const SHOWN_LINES: usize = 60;
/// After this long the diff is still right, though no longer the shortest.
const SEARCH_TIME: Duration = Duration::from_secs(1);

/// Fails with the start of a diff unless the two texts are equal.
pub fn require_same(expected: &str, actual: &str) -> Result<()> {
    if expected == actual {
        return Ok(());
    }
    let diff = TextDiff::configure().timeout(SEARCH_TIME).diff_lines(expected, actual);
    let diff = diff.unified_diff().header("expected", "actual").to_string();
    bail!("the output differs\n{}", diff.lines().take(SHOWN_LINES).collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_line_is_shown_from_both_sides() {
        let message = require_same("a\nb\n", "a\nc\n").unwrap_err().to_string();
        assert!(message.ends_with("-b\n+c"), "{message}");
    }
}
