//! Measures what the manager itself costs, with passes that do nothing.
//!
//! Run it with `cargo run --release -p rivus-pass-manager --example overhead`.

use std::time::Instant;

use rivus_pass_manager::{Changed, PassError, Program, Registry, RunOptions};

/// About as many as in SQLite at -O2.
const FUNCTIONS: usize = 2500;
const PASSES: usize = 25;

fn main() -> Result<(), PassError> {
    let mut registry = Registry::<()>::new();
    registry.form::<usize>("index").references(|&index, out| out.extend((2..8).map(|step| index * step % FUNCTIONS)));
    registry.pass_fn("nothing", "Does nothing.", |_: &mut usize, _| Ok(Changed::Yes));
    let mut program = Program::new(());
    (0..FUNCTIONS).for_each(|index| program.insert(index, "f", index));

    for batch in ["function", "callees-first"] {
        let pipeline = format!("{batch}({})", ["nothing"; PASSES].join(","));
        let schedule = registry.schedule(&pipeline.parse()?, "index", "index")?;
        let mut best = f64::INFINITY;
        for _ in 0..50 {
            let start = Instant::now();
            schedule.run(&mut program, &RunOptions { threads: 1, ..RunOptions::default() })?;
            best = best.min(start.elapsed().as_secs_f64());
        }
        println!("{batch}: {:.2} ms, {:.0} ns for each pass run", best * 1e3, best * 1e9 / (FUNCTIONS * PASSES) as f64);
    }
    Ok(())
}
