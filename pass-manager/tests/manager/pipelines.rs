//! Pipelines as text.

use rivus_pass_manager::{Pass, PassError, PassOptions, PassResult, Pipeline};

use crate::support::*;

/// Counts up to a limit, one step for each run.
#[derive(Default)]
struct Climb {
    limit: i64,
}

impl Pass<Log> for Climb {
    type Form = Low;

    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        self.limit = options.get("limit", 1)?;
        Ok(())
    }

    fn run(&mut self, low: &mut Low, cx: &mut Context<'_>) -> PassResult {
        cx.shared().push(low.value);
        let climbs = low.value < self.limit;
        low.value += i64::from(climbs);
        Ok(climbs.into())
    }
}

fn with_climb() -> Registry {
    let mut registry = registry();
    registry.pass("climb", "Counts up.", Climb::default);
    module_pass(&mut registry, "whole");
    registry
}

#[test]
fn repetition_ends_when_nothing_changes() {
    let registry = with_climb();
    assert_eq!(run(&registry, "repeat(climb{limit=3})"), "0 1 2 3");
    assert_eq!(run(&registry, "repeat{max=2}(climb{limit=3})"), "0 1");
    assert_eq!(run(&registry, "repeat{by-last}(climb{limit=3},climb{limit=0})"), "0 1");
    assert_eq!(run(&registry, "repeat{by-last}(climb{limit=0},climb{limit=2})"), "0 0 1 1 2 2");
    assert_eq!(run(&registry, "repeat(climb,whole)"), "0 whole 1 whole");
    assert_eq!(run(&registry, "repeat(climb,high())"), "0 up down 1 up down");
}

#[test]
fn mistakes_are_explained() {
    let registry = with_climb();
    for (pipeline, message) in [
        ("clibm", "unknown pass `clibm`; did you mean `climb`?"),
        ("zzzzzzzz", "unknown pass `zzzzzzzz`"),
        ("hihg(climb)", "unknown group `hihg`; did you mean `high`?"),
        ("high", "`high` is a group; write `high(...)`"),
        ("climb()", "`climb` is not a group, so it takes no parentheses"),
        ("climb{limt=2}", "`climb`: unknown option `limt`; did you mean `limit`?"),
        ("climb{limit=x}", "`climb`: bad value `x` for option `limit`: invalid digit found in string"),
        ("repeat{max=0}()", "`repeat`: `max` must be at least 1"),
        ("function(whole)", "`whole` cannot run inside `function`"),
        ("function(callees-first(climb))", "`callees-first` cannot run inside `function`"),
        ("climb,,climb", "bad pipeline at column 7: expected a name, found `,`"),
        ("high(climb", "bad pipeline at column 11: expected `,` or `)`, found the end"),
        ("climb)", "bad pipeline at column 6: expected `,`, found `)`"),
    ] {
        assert_eq!(run(&registry, pipeline), message);
    }
    assert!(run(&registry, &"high(".repeat(100_000)).ends_with("groups nest more than 64 deep"));
}

#[test]
fn named_pipelines_expand() {
    let mut registry = with_climb();
    registry.pipeline("twice", "", "climb{limit=9}, climb{limit=9}");
    registry.pipeline("endless", "", "climb,endless");
    assert_eq!(run(&registry, "twice,whole,twice"), "0 1 whole 2 3");
    assert!(run(&registry, "endless").contains("does a named pipeline contain itself?"));
}

#[test]
fn pipelines_can_be_edited() {
    let mut pipeline: Pipeline = "a,g(b,a,c),d".parse().unwrap();
    assert_eq!(pipeline.insert_after("a", &"print".parse().unwrap()), 2);
    assert_eq!(pipeline.insert_before("d", &"x,y".parse().unwrap()), 1);
    assert_eq!(pipeline.to_string(), "a,print,g(b,a,print,c),x,y,d");
    assert!(pipeline.contains("b") && !pipeline.contains("e"));
}

#[test]
fn a_schedule_splits_at_a_step() {
    let schedule = schedule(&with_climb(), "climb,whole,climb{limit=2},high()", "low");
    let split = |step| schedule.split_at(step).map(|(before, form, pass)| format!("{before} | {form} | {pass}"));
    assert_eq!(split(2).unwrap(), "function(climb) | low | whole");
    assert_eq!(split(6).unwrap(), "function(climb),whole,function(climb{limit=2},up) | high | down");
    assert_eq!((split(0), split(7)), (None, None));
}

#[test]
fn the_listing_gives_options_with_their_defaults() {
    let listing = with_climb().listing();
    assert!(
        listing.contains("Counts up.") && listing.contains("(function pass on low; options {limit=1})"),
        "{listing}"
    );
}

#[test]
fn a_cached_schedule_lasts_until_the_registry_changes() {
    let mut registry = registry();
    pass(&mut registry, "a");
    let cached = |registry: &Registry, to| registry.cached_schedule("a", "low", to).unwrap();
    assert!(std::sync::Arc::ptr_eq(&cached(&registry, "low"), &cached(&registry, "low")));
    assert_eq!(cached(&registry, "high").to_pipeline().to_string(), "function(a,up)");
    pass(&mut registry, "b").before("a");
    assert_eq!(cached(&registry, "low").to_pipeline().to_string(), "function(b,a)");
    registry.disable("b").unwrap();
    assert_eq!(cached(&registry, "low").to_pipeline().to_string(), "function(a)");
}
