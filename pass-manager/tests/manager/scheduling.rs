//! What each declaration does to a schedule.

use rivus_pass_manager::{Conversion, PassError};

use crate::support::*;

fn derive(registry: &Registry, passes: &[&str]) -> String {
    let mut program = program(1);
    registry.schedule_set(passes, "low", "low").unwrap().run(&mut program, &serial()).unwrap();
    program.shared.text()
}

#[test]
fn requirements_run_first_and_once() {
    let mut registry = registry();
    pass(&mut registry, "C").requires("B");
    pass(&mut registry, "B").requires("A");
    pass(&mut registry, "A");
    assert_eq!(derive(&registry, &["C", "B", "A"]), "A B C");
    assert_eq!(run(&registry, "C,C"), "A B C C");
}

#[test]
fn destroying_is_transitive_and_modifying_spares_its_object() {
    let mut registry = registry();
    pass(&mut registry, "A");
    pass(&mut registry, "B").requires("A");
    pass(&mut registry, "D").destroys("A");
    pass(&mut registry, "M").modifies("A");
    pass(&mut registry, "U").requires("B");
    assert_eq!(derive(&registry, &["A", "B", "D", "U"]), "A B D A B U");
    assert_eq!(derive(&registry, &["A", "B", "M", "U"]), "A B M B U");
}

#[test]
fn runs_before_is_a_requirement_and_before_only_an_order() {
    for (is_requirement, expected) in [(true, "A V T V U"), (false, "A V T U")] {
        let mut registry = registry();
        pass(&mut registry, "A");
        let check = pass(&mut registry, "V").requires("A");
        let _ = if is_requirement { check.runs_before("U") } else { check.before("U") };
        pass(&mut registry, "T").modifies("A");
        pass(&mut registry, "U");
        assert_eq!(derive(&registry, &["A", "V", "T", "U"]), expected);
    }
}

#[test]
fn after_needs_one_earlier_run_whether_stale_or_not() {
    let mut registry = registry();
    pass(&mut registry, "X");
    pass(&mut registry, "T").destroys("X");
    pass(&mut registry, "P").after("X");
    assert_eq!(run(&registry, "X,T,P"), "X T P");
    assert_eq!(run(&registry, "P"), "X P");
}

#[test]
fn requirements_are_checked_again() {
    let mut registry = registry();
    pass(&mut registry, "P").requires("A").requires("B");
    pass(&mut registry, "A");
    pass(&mut registry, "B").destroys("A");
    assert_eq!(run(&registry, "P"), "A B A P");
}

#[test]
fn the_order_of_a_set_does_not_make_a_pass_run_twice() {
    let mut registry = registry();
    pass(&mut registry, "G");
    pass(&mut registry, "X").requires("G").modifies("G");
    pass(&mut registry, "Y").requires("G").modifies("G").after("X");
    assert_eq!(derive(&registry, &["X", "Y"]), "G X Y");
    assert_eq!(derive(&registry, &["Y", "X"]), "G X Y");
}

#[test]
fn a_disabled_pass_never_runs() {
    let mut registry = registry();
    pass(&mut registry, "print").runs_before("A").enabled(false);
    pass(&mut registry, "A").after("print");
    pass(&mut registry, "B").requires("print");
    assert_eq!(run(&registry, "print,A"), "A");
    assert_eq!(run(&registry, "B"), "`B` requires `print`, which is disabled");
    registry.disable("A").unwrap();
    assert_eq!(run(&registry, "A"), "");
    assert_eq!(registry.disable("up").unwrap_err().to_string(), "`up` is mandatory, so it cannot be disabled");
}

#[test]
fn a_cycle_is_named_in_full() {
    let mut registry = registry();
    pass(&mut registry, "P").requires("A");
    pass(&mut registry, "A").requires("B").before("C");
    pass(&mut registry, "B").after("C");
    pass(&mut registry, "C");
    assert_eq!(run(&registry, "P"), "dependency cycle: A -> B -> C -> A");
}

#[test]
fn requirements_that_undo_each_other_are_named() {
    let mut registry = registry();
    pass(&mut registry, "P").requires("A").requires("B");
    pass(&mut registry, "A").destroys("B");
    pass(&mut registry, "B").destroys("A");
    pass(&mut registry, "outer").requires("P");
    assert_eq!(run(&registry, "outer"), "the requirements of outer -> P undo each other for ever: A, B ...");

    pass(&mut registry, "G");
    pass(&mut registry, "X").requires("G").modifies("G").runs_before("E");
    pass(&mut registry, "Y").requires("G").modifies("G").runs_before("E");
    pass(&mut registry, "E");
    assert_eq!(run(&registry, "E"), "the requirements of E undo each other for ever: X, Y ...");
}

#[test]
fn a_missing_provider_is_an_error() {
    let mut registry = registry();
    pass(&mut registry, "P").requires("nothing");
    assert_eq!(run(&registry, "P"), "`P` depends on `nothing`, which is not registered");
}

#[test]
fn conversions_are_inserted() {
    let mut registry = registry();
    pass(&mut registry, "a");
    pass(&mut registry, "b");
    high_pass(&mut registry, "x");
    high_pass(&mut registry, "y");
    assert_eq!(run(&registry, "a,x,y,b,x"), "a up x y down b up x down");
    assert_eq!(run(&registry, "high(),high(x)"), "up down up x down");
    assert_eq!(run(&registry, "up,x,down"), "up x down");
    assert_eq!(derive(&registry, &["x", "a", "y", "b"]), "a b up x y down");

    registry.form::<String>("island");
    assert_eq!(run(&registry, "island()"), "no conversion leads from the form `low` to the form `island`");
}

#[test]
fn a_declined_function_skips_the_other_form_unless_that_is_needed() {
    struct Reluctant;
    impl Conversion<Log> for Reluctant {
        type From = Low;
        type To = High;

        fn accepts(&mut self, _: &Low, _: &mut Context<'_>) -> bool {
            false
        }

        fn run(&mut self, low: Low, _: &mut Context<'_>) -> Result<High, PassError> {
            Ok(High(low))
        }
    }
    let mut registry = registry();
    registry.conversion("try", "", || Reluctant);
    pass(&mut registry, "a");
    high_pass(&mut registry, "x");
    high_pass(&mut registry, "must").mandatory();
    registry.module_pass_fn::<High>("whole", "", |_| Err("it has run".into()));
    assert_eq!(run(&registry, "try,x,callees-first(repeat(x)),a"), "a");
    assert_eq!(run(&registry, "try,x,must,a"), "x must down a");
    assert_eq!(run(&registry, "try,x,whole,a"), "a");
    assert_eq!(run(&registry, "up,repeat{max=2}(must,a,try)"), "up must down a must down a down");
}

#[test]
fn a_round_trip_undoes_a_required_pass() {
    let mut registry = registry();
    pass(&mut registry, "split");
    pass(&mut registry, "use").requires("split");
    assert_eq!(run(&registry, "use,use,high(),use"), "split use use up down split use");
}

#[test]
fn one_name_can_serve_two_forms() {
    let mut registry = registry();
    pass(&mut registry, "fold");
    high_pass(&mut registry, "fold");
    assert_eq!(run(&registry, "fold,high(fold)"), "fold up fold down");
}

#[test]
fn a_repetition_restores_what_its_last_round_destroyed() {
    let mut registry = registry();
    pass(&mut registry, "A");
    pass(&mut registry, "U").requires("A");
    pass(&mut registry, "T").destroys("A");
    assert_eq!(run(&registry, "A,repeat{max=2}(U,T)"), "A A U T A U T");
    assert_eq!(run(&registry, "A,repeat{max=2}(U)"), "A U U");
}

#[test]
fn the_graph_has_every_relation() {
    let mut registry = Registry::new();
    pass(&mut registry, "P").requires("r").modifies("m").destroys("d").after("a").runs_before("b").before("s\"");
    let expected = r#"digraph passes {
  rankdir=LR;
  node [shape=plaintext];
  "P" [shape=box];
  "P" -> "r" [label="requires"];
  "P" -> "m" [label="modifies"];
  "P" -> "d" [label="destroys"];
  "b" -> "P" [label="runs before"];
  "P" -> "a" [label="scheduled after"];
  "s\"" -> "P" [label="scheduled before"];
}
"#;
    assert_eq!(registry.dependency_graph(), expected);
}
