//! Line information: its text, and what inlining makes of it.

use rivus_ir_cfg::text::{parse_module, print_module};
use rivus_ir_cfg::{InlinedLocations, Location, Locations, MAX_SOURCE_DEPTH, SourceLoc};

const TEXT: &str = r#"rivus cfg 1
language cpp
file0 = "a.cpp" in "/src"
scope0 = namespace ""
scope1 = function "f" in scope0 file0:1 linkage "_Z1fv"

func @f() {
    !1 = scope1 file0:1:0
    !2 = scope1 file0:2:3
    !3 = scope1 file0:4:5 inlined !2
b0:
    trap !3
    return !2
}
"#;

#[test]
fn the_text_survives_and_its_faults_are_refused() {
    assert_eq!(print_module(&parse_module(TEXT).unwrap()), TEXT);
    let faults = [
        ("scope0 = namespace", "scope1 = namespace", "numbered from 0 in order"),
        ("in scope0", "in scope1", "its parent is not a namespace"),
        ("file0:1 linkage", "file1:1 linkage", "its file does not exist"),
        ("!2 = scope1", "!2 = scope0", "not a function"),
        ("file0:2:3", "file7:2:3", "does not exist"),
        ("inlined !2", "inlined !3", "does not come before it"),
        ("!3 = ", "!4 = ", "numbered from 1 in order"),
        ("return !2", "return !4", "this location is not defined"),
    ];
    for (from, to, expected) in faults {
        let message = parse_module(&TEXT.replace(from, to)).unwrap_err().message;
        assert!(message.contains(expected), "{to}: {message}");
    }
}

#[test]
fn endless_inlining_keeps_the_outer_frames() {
    let module = parse_module(TEXT).unwrap();
    let fresh = &module.functions().next().unwrap().dfg.locations;
    let (mut table, mut loc) = (fresh.clone(), SourceLoc(3));
    for _ in 0..2 * MAX_SOURCE_DEPTH {
        let mut caller = fresh.clone();
        loc = InlinedLocations::new(&table, &caller, SourceLoc(2)).copy(loc, &mut caller);
        table = caller;
    }
    let frames = std::iter::successors(table.get(loc), |it: &Location| table.get(it.inlined_at));
    assert_eq!(frames.count() as u32, MAX_SOURCE_DEPTH + 1);
    assert!(table.len() as u32 <= MAX_SOURCE_DEPTH + 3);
}

#[test]
fn a_callee_without_lines_stands_at_its_call() {
    let module = parse_module(TEXT).unwrap();
    let (mut caller, none) = (module.functions().next().unwrap().dfg.locations.clone(), Locations::default());
    assert_eq!(InlinedLocations::new(&none, &caller, SourceLoc(3)).copy(SourceLoc(2), &mut caller), SourceLoc(3));
    assert_eq!(InlinedLocations::new(&none, &none, SourceLoc(3)).copy(SourceLoc(2), &mut none.clone()), SourceLoc(2));
}
