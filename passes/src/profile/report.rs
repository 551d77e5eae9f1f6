//! A profile as text: each function that ran, the busiest first, with the count of each of its blocks.

use super::{BlockCounts, Counts, Profile};
use std::fmt;

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = self.functions.iter().flat_map(|(name, shapes)| shapes.iter().map(move |counts| (name, counts)));
        let work = |counts: &Counts| counts.blocks.iter().map(|block| u128::from(block.runs)).sum::<u128>();
        let (mut ran, idle): (Vec<_>, Vec<_>) = all.partition(|(_, counts)| counts.calls() > 0);
        ran.sort_by_cached_key(|&(name, counts)| (std::cmp::Reverse(work(counts)), name));
        let total: u128 = ran.iter().map(|(_, counts)| work(counts)).sum();

        writeln!(f, "Functions that ran: {} of {}", ran.len(), ran.len() + idle.len())?;
        writeln!(f, "Blocks run in all: {total}")?;
        writeln!(f, "Hot from a count of: {}", self.hot_count)?;
        for (name, counts) in ran {
            let (name, share) = (name.escape_debug(), work(counts) as f64 * 100.0 / total as f64);
            writeln!(f, "\n{name}: calls {}, {share:.1}% of all blocks run", counts.calls())?;
            for (position, block) in counts.blocks.iter().enumerate() {
                write!(f, "  {:<6}{:>12}", format!("b{position}"), block.runs)?;
                write_outcomes(f, block)?;
            }
        }
        if !idle.is_empty() {
            writeln!(f, "\nNever called:")?;
        }
        idle.into_iter().try_for_each(|(name, _)| writeln!(f, "  {}", name.escape_debug()))
    }
}

/// Ends a block's line with where its indirect calls and its edges led.
fn write_outcomes(f: &mut fmt::Formatter<'_>, block: &BlockCounts) -> fmt::Result {
    for (name, calls) in block.callees.iter().flatten() {
        write!(f, "  calls {} ({calls})", name.escape_debug())?;
    }
    for (target, count) in block.edges.iter().filter(|&&(_, count)| count > 0) {
        write!(f, "  to b{target} ({count})")?;
    }
    writeln!(f)
}
