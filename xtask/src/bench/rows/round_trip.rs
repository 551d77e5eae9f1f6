//! The row that compares a build that goes through the RVSDG, and does nothing there, with one that does not.

use super::{Bench, race};
use crate::bench::measured::Measured;
use crate::bench::report::{Column, Report};
use crate::corpus::round_trip::{self, Shape, WITH_TRIP, WITHOUT_TRIP};
use crate::tools::{self, Flavour};

const MAX_RATIO: f64 = 1.02;
/// A difference of 2% is close to the noise, so this row takes more runs than the others.
const RUNS_FACTOR: u32 = 3;

pub fn measure(bench: &Bench, report: &mut Report) {
    shapes(bench, report);
    costs(bench, report);
}

fn shapes(bench: &Bench, report: &mut Report) {
    let trips = bench.each("round-trip-shape", |program, scratch| round_trip::measure(&bench.rivus, program, scratch));
    let mut table = |title, count: fn(Shape) -> usize| {
        let columns = [
            Column::new("without", &trips, |trip| count(trip.without).to_string()),
            Column::new("with", &trips, |trip| count(trip.in_memory).to_string()),
            Column::new("through text", &trips, |trip| count(trip.through_text).to_string()),
        ];
        report.table(title, &columns);
    };
    table("Round trip: conditional branches", |shape| shape.branches);
    table("Round trip: block parameters", |shape| shape.block_parameters);

    let result = trips.complete().map(|trips| {
        let free = trips.iter().filter(|trip| trip.is_free()).count();
        (format!("{free} of {}", trips.len()), free == trips.len())
    });
    report.target("the round trip adds no branch or block parameter, also through text", result);
}

fn costs(bench: &Bench, report: &mut Report) {
    let costs = bench.each("round-trip-cost", |program, scratch| {
        let build = |passes, name| {
            let executable = scratch.join(name);
            bench.rivus.link(&program.module(Flavour::ForOptimiser), &[passes], &executable)?;
            anyhow::Ok((tools::text_size(&executable.with_extension("o"))? as f64 / 1e3, executable))
        };
        let (size_without, without) = build(WITHOUT_TRIP, "without")?;
        let (size_with, with) = build(WITH_TRIP, "with")?;
        Ok(([size_without, size_with], race(program, [&without, &with], bench.runs * RUNS_FACTOR)?))
    });
    compare(report, "code size", "kB", &costs.map(|(sizes, _)| *sizes));
    compare(report, "run time", "CPU seconds", &costs.map(|(_, seconds)| *seconds));
}

fn compare(report: &mut Report, what: &str, unit: &str, pairs: &Measured<[f64; 2]>) {
    let ratios = pairs.map(|[without, with]| with / without);
    let [without, with] = Column::sides(["without", "with"], pairs, 3);
    report.table(&format!("Round trip: {what}, {unit}"), &[without, with, Column::ratios("ratio", &ratios)]);
    let target = format!("the round trip's {what} is at most {MAX_RATIO} on each program");
    report.at_most(&target, ratios.largest(), MAX_RATIO);
}
