//! `cargo xtask bench scaling`: generated code of awkward shapes, each at one size and at ten times that.

mod shapes;
mod writer;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use self::shapes::{SHAPES, Shape};
use super::measured::Measured;
use super::report::{Column, Report};
use super::{is_chosen, turns};
use crate::process::Run;
use crate::rivus::{Level, Rivus};
use crate::tools;

const FACTOR: usize = 10;
const MAX_GROWTH: f64 = 15.0;
/// A build that takes this long has missed its target by far, and is not worth waiting for.
const CPU_SECONDS: u64 = 30;

/// The least processor time and memory over the runs of one build.
#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    megabytes: f64,
}

/// The names of the shapes.
pub fn names() -> impl Iterator<Item = &'static str> {
    SHAPES.iter().map(|shape| shape.name)
}

/// Measures the chosen shapes, or all, and returns whether each met the target.
pub fn run(rivus: &Rivus, chosen: &[String], runs: u32) -> bool {
    let take = |shape: &Shape| {
        Measured::take(shape.name, "scaling", |scratch| {
            let at = |size| measure(rivus, shape, size, runs, scratch);
            Ok([at(shape.largest / FACTOR)?, at(shape.largest)?])
        })
    };
    let costs: Measured<_> = SHAPES.iter().filter(|shape| is_chosen(chosen, shape.name)).map(take).collect();

    let mut report = Report::default();
    for (index, level) in Level::ALL.map(Level::flag).into_iter().enumerate() {
        let times = costs.map(|[small, large]| large[index].seconds / small[index].seconds);
        let memories = costs.map(|[small, large]| large[index].megabytes / small[index].megabytes);
        let columns = [
            Column::new("seconds", &costs, |[_, large]| format!("{:.2}", large[index].seconds)),
            Column::new("growth", &times, |growth| format!("{growth:.1}")),
            Column::new("MB", &costs, |[_, large]| format!("{:.0}", large[index].megabytes)),
            Column::new("growth", &memories, |growth| format!("{growth:.1}")),
        ];
        report.table(&format!("{level} on the large size, and the growth from a tenth of it"), &columns);
        for (what, growths) in [("time", times), ("memory", memories)] {
            let worst = growths.largest().map(|growth| (format!("{growth:.1}"), growth <= MAX_GROWTH));
            report.target(&format!("{level}: {what} grows at most {MAX_GROWTH} times"), worst);
        }
    }
    report.finish(chosen.is_empty())
}

/// The cost of building one input at each level. The programs must all print the same.
fn measure(rivus: &Rivus, shape: &Shape, size: usize, runs: u32, scratch: &Path) -> Result<Vec<Cost>> {
    let input = scratch.join(format!("{size}.ll"));
    fs::write(&input, shape.text(size))?;
    let (object, executable) = (scratch.join("program.o"), scratch.join("program"));
    let (mut costs, mut outputs) = (Vec::new(), Vec::new());
    for level in Level::ALL.map(Level::flag) {
        let [seconds, megabytes] = turns::best(runs, || {
            let build = rivus.build(&input, &[level, "-j1"], &object).finish_within(CPU_SECONDS)?.successful()?;
            Ok([build.cpu_time.as_secs_f64(), build.peak_bytes as f64 / 1e6])
        })?;
        costs.push(Cost { seconds, megabytes });
        tools::link(&[&object], &executable)?;
        outputs.push(Command::new(&executable).succeed()?.stdout);
    }
    ensure!(outputs.iter().all(|output| *output == outputs[0]), "the levels print different results: {outputs:?}");
    Ok(costs)
}
