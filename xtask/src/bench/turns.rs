//! Timing commands against each other. They take turns, so that a drift in the machine's speed hits all.

use std::process::Command;

use anyhow::Result;

use crate::process::{Finished, Run};

/// The least CPU seconds of each command, over `runs` rounds. Every run must print what the first did.
pub fn agreeing<const N: usize>(runs: u32, commands: impl Fn() -> [Command; N]) -> Result<[f64; N]> {
    let mut first_output = None;
    best(runs, || {
        let mut times = [0.0; N];
        for (mut command, seconds) in commands().into_iter().zip(&mut times) {
            let run = command.succeed()?;
            let expected = first_output.get_or_insert_with(|| run.stdout.clone());
            *seconds = run.printed(expected)?.cpu_time.as_secs_f64();
        }
        Ok(times)
    })
}

/// The least CPU seconds of each command, over `runs` rounds that run them all.
pub fn best_times<const N: usize>(runs: u32, mut round: impl FnMut() -> Result<[Finished; N]>) -> Result<[f64; N]> {
    best(runs, || Ok(round()?.map(|run| run.cpu_time.as_secs_f64())))
}

/// The least of each figure, over `runs` rounds.
pub fn best<const N: usize>(runs: u32, mut round: impl FnMut() -> Result<[f64; N]>) -> Result<[f64; N]> {
    let mut best = [f64::INFINITY; N];
    for _ in 0..runs {
        best.iter_mut().zip(round()?).for_each(|(best, figure)| *best = best.min(figure));
    }
    Ok(best)
}

/// The middle figure, or the larger of the two in the middle.
pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_keeps_its_own_best() {
        let mut rounds = [[3.0, 1.0], [2.0, 4.0]].into_iter();
        assert_eq!(best(2, || Ok(rounds.next().unwrap())).unwrap(), [2.0, 1.0]);
        assert_eq!(median(vec![9.0, 1.0, 2.0]), 2.0);
    }

    #[test]
    fn commands_that_print_different_things_give_no_time() {
        let echo = |word| crate::process::command("echo", [word]);
        assert!(agreeing(1, || ["a", "a"].map(echo)).is_ok() && agreeing(1, || ["a", "b"].map(echo)).is_err());
    }
}
