//! What a subscriber hears: prints of the IR, counters, remarks and sizes.

use rivus_pass_manager::{Changed, Pipeline, Remark, RunOptions, targets};

use crate::support::*;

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
