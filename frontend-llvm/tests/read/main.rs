//! Tests of the reader through `parse` and `parse_bitcode`.

mod arithmetic;
mod bitcode;
mod damage;
mod facts;
mod lines;
mod refusals;

use rivus_ir_cfg::{Module, interpret, verify};

const SAMPLES: [&str; 2] = [include_str!("../data/values.ll"), include_str!("../data/llvm14.ll")];

#[track_caller]
fn read(text: &str) -> Module {
    let module = rivus_frontend_llvm::parse(text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"));
    verify::verify_module(&module).unwrap_or_else(|error| panic!("{error}\n{text}"));
    module
}

#[test]
fn samples_give_their_values() {
    for sample in SAMPLES {
        let module = read(sample);
        let claims: Vec<_> = sample.split("\n; = ").skip(1).collect();
        assert!(!claims.is_empty());
        for claim in claims {
            let expected: i64 = claim.lines().next().unwrap().parse().unwrap();
            let name = claim.split(['@', '(']).nth(1).unwrap();
            assert_eq!(interpret::run(&module, name, &[]), Ok(vec![expected as u64 as u128]), "@{name}");
        }
    }
}

#[test]
fn spacing_changes_nothing() {
    for sample in SAMPLES {
        let print = |text: &str| rivus_ir_cfg::text::print_module(&read(text));
        // Lone carriage returns end comments but are not counted as lines, so locations differ.
        assert_eq!(read(&sample.replace('\n', "\r")).functions().count(), read(sample).functions().count());
        let variants = [
            sample.replace('\n', "\r\n"),
            sample.replace("  ", "\t").replace(", ", " ,\t"),
            sample.replace('\n', " ; a } or a \" in a comment\n   "),
            format!("\u{feff}{}", sample.trim_end()),
        ];
        variants.iter().for_each(|variant| assert_eq!(print(variant), print(sample)));
    }
}

#[test]
fn threads_change_neither_the_module_nor_the_error() {
    let function = |index: usize| {
        let ty = format!("{{ [{index} x i8], i32 }}");
        format!("define ptr @f{index}(ptr %p) {{\n  %q = getelementptr {ty}, ptr %p, i64 1, i32 1\n  ret ptr %q\n}}\n")
    };
    let good: String = (0..4000).map(function).collect();
    let bad = good.replace("500 x i8", "500 x j8") + "@late = global oops\n";
    let outcomes = [1, 2, 5].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            (rivus_ir_cfg::text::print_module(&read(&good)), rivus_frontend_llvm::parse(bad.as_bytes()).unwrap_err())
        })
    });
    assert_eq!(outcomes[0].1.to_string(), "2002:31: expected a type, found `j8`");
    assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
}
