//! Debug metadata becomes line information.

use rivus_frontend_llvm::{parse, parse_bitcode};
use rivus_ir_cfg::text::print_module;
use rivus_ir_cfg::verify::verify_module;

const TEXT: &str = include_str!("../data/lines.ll");
const BITCODE: &[u8] = include_bytes!("../data/lines.bc");

const EXPECTED: &str = r#"rivus cfg 1
language rust
file0 = "main.rs" in "/home/me"
file1 = "caf\c3\a9.rs" in "/lib"
scope0 = namespace "shapes"
scope1 = namespace "Square" in scope0
scope2 = function "area" in scope1 file0:3 linkage "_R4area"
scope3 = function "times" in scope0 file1:8
scope4 = function "plain" file0:20

func @area(i32) -> i32 {
    !1 = scope2 file0:4:0
    !2 = scope2 file0:5:9
    !3 = scope3 file1:9:2 inlined !2
    !4 = scope2 file1:40:1
b0(v0: i32):
    v1: i32 = mul v0, v0 !3
    v2: i32 = add v1, 1 !3
    v3: i32 = xor v2, v0
    return v3 !4
}

func @plain(i32) -> i32 {
    !1 = scope4 file0:20:0
    !2 = scope4 file0:21:0
    !3 = scope4 file0:0:0
b0(v0: i32):
    v1: i32 = call @area(v0) !2
    return v1 !3
}
"#;

#[test]
fn both_forms_give_the_tables() {
    assert_eq!(print_module(&crate::read(TEXT)), EXPECTED);
    assert_eq!(print_module(&parse_bitcode(BITCODE).unwrap()), EXPECTED);
    assert_eq!(print_module(&rivus_ir_cfg::text::parse_module(EXPECTED).unwrap()), EXPECTED);
}

#[test]
fn a_unit_may_ask_for_none() {
    let module = crate::read(&TEXT.replace("FullDebug", "NoDebug"));
    assert!(module.symbols.sources.is_empty() && module.functions().all(|it| it.dfg.locations.is_empty()));
}

#[test]
fn refusals_name_the_source() {
    let cause = parse(TEXT.replace("ret i32 %other", "ret i8 0").as_bytes()).unwrap_err().cause;
    assert_eq!(cause, "expected `i32`, found `i8`, at café.rs:40:1");
}

#[test]
fn metadata_that_leads_nowhere_is_refused() {
    let faults = [
        ("column: 9, scope: !12", "scope: !12, inlinedAt: !21", "leads back to itself"),
        ("DILexicalBlock(scope: !10", "DILexicalBlock(scope: !13", "leads back to itself"),
        ("\"shapes\", scope: null", "\"shapes\", scope: !5", "nested more than 256 deep"),
        ("line: 40, column: 1, scope: !13", "line: 40, scope: !2", "expected a subprogram or a lexical block"),
        ("inlinedAt: !20", "inlinedAt: !10", "expected a location"),
        ("file: !3, line: 8", "file: !4", "expected a file"),
    ];
    for (from, to, expected) in faults {
        let cause = parse(TEXT.replace(from, to).as_bytes()).unwrap_err().cause;
        assert!(cause.contains(expected), "{to}: {cause}");
    }
}

#[test]
fn damaged_metadata_is_refused_or_gives_valid_ir() {
    let tokens: Vec<_> = TEXT.split_inclusive([' ', '\n', '(', ')', ',']).collect();
    for seed in 0..3000 {
        let (mut rng, mut bytes, mut text) = (fastrand::Rng::with_seed(seed), BITCODE.to_vec(), tokens.clone());
        *rng.choice(&mut bytes).unwrap() ^= rng.u8(1..8) << rng.u8(..8);
        *rng.choice(&mut text).unwrap() = rng.choice(&tokens).unwrap();
        for module in [parse_bitcode(&bytes).ok(), parse(text.concat().as_bytes()).ok()].into_iter().flatten() {
            verify_module(&module).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        }
    }
}
