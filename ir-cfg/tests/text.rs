//! The text form prints and parses back, and refuses what is wrong with its place and cause.

use rivus_ir_cfg::text::{parse_function, parse_module, print_function, print_module};

const EVERYTHING: &str = include_str!("data/everything.riv");

#[track_caller]
fn reprint(text: &str) -> String {
    print_module(&parse_module(text).unwrap_or_else(|error| panic!("{error}")))
}

#[test]
fn every_construct_survives() {
    assert_eq!(reprint(EVERYTHING), EVERYTHING);
}

#[test]
fn single_functions_survive() {
    let module = parse_module(EVERYTHING).unwrap();
    for function in module.functions() {
        let text = print_function(function, &module.symbols);
        assert!(EVERYTHING.contains(&text));
        assert_eq!(print_function(&parse_function(&text, &module.symbols).unwrap(), &module.symbols), text);
    }
}

#[test]
fn layout_changes_nothing() {
    let windows = format!("\u{feff}; A comment.\n\n{EVERYTHING}").replace('\n', "\r\n").replace("    ", "\t");
    assert_eq!(reprint(windows.trim_end()), EVERYTHING);
    assert_eq!(reprint(&EVERYTHING.replace('\n', " ; } \" ,\n\n")), EVERYTHING);
}

#[test]
fn handwritten_text_may_choose_names_and_omit_types() {
    let written = "rivus cfg 1
        func @f(i32) -> i32 {
        entry(n: i32):
            jump later
        done:
            same: i32 = add 0, sum
            return same
        later:
            sum = add n, 0xffffffff
            jump done
        }
        data @d = { i16 258, f32 1.0, f80 0.1, }";
    let printed = r#"rivus cfg 1

func @f(i32) -> i32 {
b0(v0: i32):
    jump b1
b1:
    v1: i32 = add v0, -1
    jump b2
b2:
    v2: i32 = add 0, v1
    return v2
}

data @d = {"\02\01\00\00\80?\cd\cc\cc\cc\cc\cc\cc\cc\fb?"}
"#;
    assert_eq!(reprint(written), printed);
}
