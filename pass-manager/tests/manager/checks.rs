//! Failures, verification, bisection and printing.

use rivus_pass_manager::{Activity, Changed, ModuleContext, Pipeline, Remark, RunOptions, Task, targets};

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
        let message = run_with(
            &registry,
            "picky,callees-first(buggy,add),whole",
            &mut program,
            &RunOptions { threads, ..serial() },
        );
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
fn only_what_is_selected_or_changed_is_printed() {
    let mut registry = registry();
    pass(&mut registry, "add");
    registry.pass_fn("idle", "", |_: &mut Low, _| Ok(Changed::Nothing));
    let printed = |options: RunOptions| {
        let options = RunOptions { only: vec!["g".into()], ..options };
        traced(targets::IR, || drop(run_with(&registry, "idle,add", &mut program(2), &options)))
    };
    assert_eq!(
        printed(RunOptions { print_before: vec!["add".into()], print_after: vec!["add".into()], ..serial() }),
        [
            r"when=before pass=add function=g form=low text=value 0\n",
            r"when=after pass=add function=g form=low text=value 1\n"
        ]
    );
    assert_eq!(
        printed(RunOptions { print_changed: true, ..serial() }),
        [
            r"when=start function=g form=low text=value 0\n",
            r"when=diff pass=add function=g form=low text=@@ -1 +1 @@\n-value 0\n+value 1\n"
        ]
    );
}

#[test]
fn counters_remarks_and_sizes_are_events() {
    let mut registry = registry();
    registry.pass_fn("talk", "", |low: &mut Low, cx| {
        low.value = 4;
        cx.count("words", 2);
        cx.remark(Remark::Missed, format_args!("too {}", "big"));
        Ok(Changed::Yes)
    });
    let heard = |target| traced(target, || drop(run(&registry, "talk")));
    assert_eq!(heard(targets::COUNTER), ["counter=words amount=2"]);
    assert_eq!(heard(targets::REMARK), ["message=too big kind=missed pass=talk function=f"]);
    assert_eq!(heard(targets::RUN), ["message=started size=0", "message=finished size=4 changed=true"]);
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
fn a_printer_that_is_attached_twice_runs_twice() {
    let mut registry = registry();
    registry.printer::<Low>("show");
    pass(&mut registry, "a");
    pass(&mut registry, "b");
    let mut pipeline: Pipeline = "a,b".parse().unwrap();
    pipeline.insert_before("a", &"show".parse().unwrap());
    pipeline.insert_after("b", &"show{label=end}".parse().unwrap());
    assert_eq!(
        traced(targets::IR, || drop(run(&registry, &pipeline.to_string()))),
        [
            r"when=at pass=show function=f form=low text=value 0\n",
            r"when=at pass=end function=f form=low text=value 2\n"
        ]
    );
}

#[test]
fn a_schedule_stops_after_a_pass_in_any_form() {
    let mut registry = registry();
    pass(&mut registry, "a");
    high_pass(&mut registry, "h");
    let stopped = |pass, nth: usize| {
        let schedule = registry.schedule(&"a,repeat{max=3}(h,a),a".parse().unwrap(), "low", "low").unwrap();
        let mut program = program(1);
        schedule.up_to(pass, nth.try_into().unwrap())?.run(&mut program, &serial()).unwrap();
        Some((program.shared.text(), program.get::<High>(0).is_some()))
    };
    assert_eq!(stopped("h", 1), Some(("a up h".to_owned(), true)));
    assert_eq!(stopped("a", 2), Some(("a up h down a".to_owned(), false)));
    assert_eq!(stopped("h", 2), None);
}

#[test]
fn a_print_of_the_module_is_in_one_form() {
    let mut registry = registry();
    registry.form::<High>("high").print(|high, _, _| format!("high {}", high.0.value));
    high_pass(&mut registry, "h");
    let texts = |pipeline| {
        let options = RunOptions { print_module: true, print_after: vec!["up".into(), "h".into()], ..serial() };
        let events = traced(targets::IR, || drop(run_with(&registry, pipeline, &mut program(2), &options)));
        Vec::from_iter(events.iter().map(|event| event.split_once("text=").unwrap().1.replace(r"\n\n", ", ")))
    };
    assert_eq!(texts("h"), ["high 0, high 0", "high 1, high 0", "high 1, high 1"]);
    assert_eq!(texts("callees-first(up,h,down)")[1], "high 1, ; `g` is in the form low at this point");
}
