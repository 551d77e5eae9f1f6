//! Finding faults: failures, verification, bisection and stopping early.

use rivus_pass_manager::{Activity, Changed, ModuleContext, RunOptions, Task, targets};

use crate::analyses::{Sum, Value, reader, sum_reader};
use crate::support::*;

fn verified(registry: &Registry, pipeline: &str) -> String {
    run_with(registry, pipeline, &mut program(1), &RunOptions { verify_each: true, ..serial() })
}

#[test]
fn each_failing_function_is_reported_and_the_rest_go_on() {
    let mut registry = registry();
    registry.pass_fn(
        "picky",
        "",
        |_: &mut Low, cx| if cx.name() == "h" { Err("no".into()) } else { Ok(Changed::Nothing) },
    );
    registry.pass_fn("buggy", "", |_: &mut Low, cx| if cx.name() == "f" { panic!("oh") } else { Ok(Changed::Nothing) });
    registry.module_pass_fn("whole", "", |_: &mut ModuleContext<'_, Log, Low>| Err("not reached".into()));
    pass(&mut registry, "add");
    for threads in [1, 3] {
        let mut program = program(3);
        let message = run_with(&registry, "picky,callees-first(buggy,add),whole", &mut program, &on_threads(threads));
        assert_eq!(message, "pass `buggy` panicked on function `f`: oh\npass `picky` failed on function `h`: no");
        assert_eq!(program.into_parts().1, [(1, Low { value: 1, calls: Vec::new() })]);
    }
    assert_eq!(run(&registry, "whole"), "pass `whole` failed on the module: not reached");
}

#[test]
fn verification_names_the_culprit() {
    let mut registry = registry();
    pass(&mut registry, "add");
    registry.pass_fn("negate", "", |low: &mut Low, _| {
        low.value = -1;
        Ok(Changed::Yes)
    });
    registry.module_pass_fn("negate-all", "", |module: &mut ModuleContext<'_, Log, Low>| {
        module.parts_mut().1.for_each(|(_, low)| low.value = -1);
        Ok(Changed::Yes)
    });
    assert_eq!(verified(&registry, "add,negate,add"), "pass `negate` broke function `f`: negative");
    assert_eq!(verified(&registry, "negate-all"), "pass `negate-all` broke the module: in function `f`: negative");

    registry.module_pass_fn("idle", "", |_: &mut ModuleContext<'_, Log, Low>| Ok(Changed::Nothing));
    registry.verify_shared(|_| Err("bad symbols".into()));
    assert_eq!(verified(&registry, "idle"), "pass `idle` broke the module: bad symbols");

    let mut program = program(0);
    program.insert(0, "bad", Low { value: -1, calls: Vec::new() });
    let message = run_with(&registry, "add", &mut program, &RunOptions { verify_each: true, ..serial() });
    assert_eq!(message, "function `bad` is invalid before any pass: negative");
}

#[test]
fn false_claims_are_caught() {
    let mut registry = registry();
    reader::<Value>(&mut registry, "r");
    sum_reader(&mut registry, "sum-reader").requires_module_analysis::<Sum>();
    pass(&mut registry, "liar").preserves("value").preserves("sum");
    registry.pass_fn("sneak", "", |low: &mut Low, _| {
        low.value += 1;
        Ok(Changed::Nothing)
    });
    let preserves = |name| format!("it says that it preserves the analysis `{name}`, but a fresh result differs");
    assert_eq!(verified(&registry, "r,liar"), format!("pass `liar` broke function `f`: {}", preserves("value")));
    assert!(verified(&registry, "sum-reader,liar").ends_with(&preserves("sum")));
    assert!(verified(&registry, "sneak").ends_with("it says that it changed nothing, but the function is different"));
}

#[test]
fn bisecting_skips_only_what_nothing_needs() {
    let mut registry = registry();
    pass(&mut registry, "a");
    pass(&mut registry, "prepare");
    pass(&mut registry, "emit").mandatory().requires("prepare");
    let up_to = |limit| {
        let options = RunOptions { bisect: Some(limit), threads: 4, ..serial() };
        run_with(&registry, "a,prepare,a,emit", &mut program(2), &options)
    };
    assert_eq!(up_to(0), "prepare emit prepare emit");
    assert_eq!(up_to(3), "a prepare a emit a prepare emit");
    let log = traced(targets::BISECT, || drop(up_to(3)));
    assert_eq!(log[2..], ["number=3 runs=true pass=a function=g", "number=4 runs=false pass=a function=g"]);

    let mut program = program(2);
    program.skip_optional_passes(0);
    assert_eq!(run_with(&registry, "a,emit", &mut program, &serial()), "prepare emit a prepare emit");
}

#[test]
fn a_thread_knows_what_it_is_doing() {
    let mut registry = registry();
    registry.pass_fn("ask", "", |low: &mut Low, cx| {
        cx.analysis::<Value>(low);
        assert_eq!(Activity::current(), Some(Activity { pass: "ask", unit: Some(0), task: Task::Pass }));
        low.value += 1;
        Ok(Changed::Yes)
    });
    registry.form::<Low>("low").verify(|low, _, _| if low.value == 2 { panic!("oh") } else { Ok(()) });
    assert_eq!(verified(&registry, "ask,ask"), "pass `ask` panicked on function `f`: in the verifier: oh");
    registry.form::<Low>("low").verify(|_, _, _| panic!("oh"));
    assert_eq!(verified(&registry, "ask"), "function `f` is invalid before any pass: in the verifier: oh");
    assert_eq!(Activity::current(), None);
}

#[test]
fn a_schedule_stops_after_a_pass_in_any_form() {
    let mut registry = registry();
    pass(&mut registry, "a");
    high_pass(&mut registry, "h");
    let stopped = |pass, nth: usize| {
        let schedule = schedule(&registry, "a,repeat{max=3}(h,a),a", "low");
        let mut program = program(1);
        schedule.up_to(pass, nth.try_into().unwrap())?.run(&mut program, &serial()).unwrap();
        Some((program.shared.text(), program.get::<High>(0).is_some()))
    };
    assert_eq!(stopped("h", 1), Some(("a up h".to_owned(), true)));
    assert_eq!(stopped("a", 2), Some(("a up h down a".to_owned(), false)));
    assert_eq!(stopped("h", 2), None);
}
