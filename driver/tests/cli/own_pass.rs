//! The example of a pass from outside the workspace.

#[path = "../../../examples/own-pass/src/main.rs"]
#[expect(dead_code, reason = "its `main` is not run")]
mod example;

use rivus::{Compiler, Language, Options, Source};

const DIVIDES_IN_A_LOOP: &str = "rivus cfg 1
func @shrink(f64, f64) -> f64 {
b0(v0: f64, v1: f64):
    jump b1(v0)
b1(v2: f64):
    v3 = fdiv v2, v1
    v4 = fcmp ogt v3, 1.0
    branch v4, b1(v3), b2
b2:
    return v3
}";

#[test]
fn it_joins_the_standard_pipeline() {
    let mut compiler = Compiler { registry: example::registry(), options: Options::default() };
    compiler.options.run.verify_each = true;
    let module = Source::new("shrink", Language::Rivus, DIVIDES_IN_A_LOOP).parse().unwrap();
    let module = compiler.optimize_to_rvsdg(module).unwrap();

    let text = rivus::rvsdg::text::print_module(&module);
    let (before, inside) = text.split_once("theta").unwrap();
    assert!(before.contains("fdiv 1.0") && inside.contains("fmul") && !inside.contains("fdiv"), "{text}");
    let bits = |number: f64| u128::from(number.to_bits());
    assert_eq!(rivus::cfg::interpret::run(&module, "shrink", &[bits(48.0), bits(4.0)]), Ok(vec![bits(0.75)]));
}
