//! Nesting, the life cycle of a pass, and threads.

use rivus_pass_manager::{Changed, Declare, Pass, PassError, PassResult, RunOptions, targets};

use crate::support::*;

fn visitor<'r>(registry: &'r mut Registry, name: &'static str) -> Declare<'r, Log> {
    registry.pass_fn(name, "", move |_: &mut Low, cx| {
        cx.shared().push(format!("{name}:{}", cx.name()));
        Ok(Changed::Nothing)
    })
}

fn with_visitors() -> Registry {
    let mut registry = registry();
    for name in ["F1", "F2", "F3"] {
        visitor(&mut registry, name);
    }
    module_pass(&mut registry, "M");
    registry
}

#[test]
fn a_batch_finishes_one_function_before_the_next() {
    let mut registry = with_visitors();
    visitor(&mut registry, "needs-M").requires("M");
    let on_two = |pipeline| run_with(&registry, pipeline, &mut program(2), &serial());
    assert_eq!(on_two("F1,F2,M,F3"), "F1:f F2:f F1:g F2:g M F3:f F3:g");
    assert_eq!(on_two("function(F1),function(F2)"), "F1:f F1:g F2:f F2:g");
    assert_eq!(on_two("function(F1,needs-M)"), "M F1:f needs-M:f F1:g needs-M:g");
}

#[test]
fn one_function_can_be_run_alone() {
    let mut registry = with_visitors();
    pass(&mut registry, "add");
    let to_high = |pipeline| schedule(&registry, pipeline, "high");
    let mut program = program(3);
    assert!(to_high("F1,M,add").run_function(&mut program, 1, &serial()).unwrap());
    assert!(!to_high("F2").run_function(&mut program, 2, &serial()).unwrap());
    assert_eq!(program.shared.text(), "F1:g add up F2:h up");
    assert_eq!((program.get::<Low>(0), program.get::<High>(1).unwrap().0.value), (Some(&Low::default()), 1));
    assert_eq!((program.route(0), program.route(1)), (&[][..], &["high"][..]));
}

struct Lively;

impl Pass<Log> for Lively {
    type Form = Low;

    fn initialize(&mut self, log: &Log) -> Result<(), PassError> {
        log.push("initialize");
        Ok(())
    }

    fn run(&mut self, _: &mut Low, cx: &mut Context<'_>) -> PassResult {
        cx.shared().push(cx.setting::<&str>().ok_or("no setting")?);
        Ok(Changed::Nothing)
    }

    fn verify(&mut self, _: &Low, cx: &mut Context<'_>) -> Result<(), PassError> {
        cx.shared().push("verify");
        Ok(())
    }

    fn finalize(&mut self, log: &Log) -> Result<(), PassError> {
        log.push("finalize");
        Ok(())
    }
}

#[test]
fn each_use_of_a_pass_has_its_own_life_cycle() {
    let mut registry = registry();
    registry.pass("lively", "", || Lively);
    let log = |pipeline, functions, options| {
        let mut program = program(functions);
        program.set("run");
        run_with(&registry, pipeline, &mut program, &options)
    };
    assert_eq!(log("lively", 3, serial()), "initialize run run run finalize");
    let twice = log("lively,lively", 1, RunOptions { verify_each: true, ..serial() });
    assert_eq!(twice, "initialize run verify initialize run verify finalize finalize");
}

#[test]
fn loops_and_blocks_nest() {
    let mut registry = with_visitors();
    registry.level("loop", |_: &Low, _| vec![1, 2]);
    registry.level("block", |_: &Low, _| vec![0, 10, 11, 20]);
    registry.level_within("block", "loop", |_: &Low, cx| if cx.part::<i32>() == &1 { vec![10, 11] } else { vec![20] });
    for (name, level) in [("L", "loop"), ("K", "loop"), ("B", "block")] {
        let visit = move |_: &mut Low, cx: &mut Context<'_>| {
            cx.shared().push(format!("{name}{}", cx.part::<i32>()));
            Ok(Changed::Nothing)
        };
        registry.pass_fn(name, "", visit).on_each(level);
    }
    let delete_first = |_: &mut Low, cx: &mut Context<'_>| {
        if cx.part::<i32>() == &1 {
            cx.remove_part();
        }
        Ok(Changed::Yes)
    };
    registry.pass_fn("delete", "", delete_first).on_each("loop").requires("F2");

    assert_eq!(run(&registry, "L,K,F1,B"), "L1 K1 L2 K2 F1:f B0 B10 B11 B20");
    assert_eq!(run(&registry, "loop(L,block(B))"), "L1 B10 B11 L2 B20");
    assert_eq!(run(&registry, "loop(B,K)"), "B10 B11 K1 B20 K2");
    assert_eq!(run(&registry, "loop(L,delete,K)"), "F2:f L1 L2 K2");
    assert_eq!(run(&registry, "loop(F1)"), "`F1` cannot run inside `loop`");
    assert_eq!(run(&registry, "block(loop(L))"), "`loop` cannot run inside `block`");
}

#[test]
fn functions_really_run_at_the_same_time() {
    // Neither function can get past the barrier alone.
    let barrier = std::sync::Arc::new(std::sync::Barrier::new(2));
    let mut registry = registry();
    registry.pass_fn("meet", "", move |_: &mut Low, cx| {
        cx.shared().push(barrier.wait().is_leader());
        Ok(Changed::Nothing)
    });
    for pipeline in ["meet", "callees-first(meet)"] {
        let log = run_with(&registry, pipeline, &mut program(2), &on_threads(2));
        assert!(log == "true false" || log == "false true", "{log}");
    }
}

#[test]
fn the_callers_subscriber_hears_of_every_thread() {
    let registry = with_visitors();
    let options = on_threads(3);
    let mut spans = traced(targets::SPAN, || drop(run_with(&registry, "F1,M", &mut program(2), &options)));
    spans.sort();
    let expected = [
        "batch name=function step=0",
        "pass name=F1 step=1 function=f",
        "pass name=F1 step=1 function=g",
        "pass name=M step=2",
    ];
    assert_eq!(spans, expected);
}
