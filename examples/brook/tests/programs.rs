//! The `brook` command on the example programs, and on wrong ones.

use std::path::Path;
use std::process::{Command, Output};

fn run(program: impl AsRef<Path>, folder: &Path, args: &[&str]) -> Output {
    Command::new(program.as_ref()).current_dir(folder).args(args).output().unwrap()
}

fn brook(folder: &Path, args: &[&str]) -> Output {
    run(env!("CARGO_BIN_EXE_brook"), folder, args)
}

#[test]
fn the_programs_print_their_results_in_the_jit_and_as_objects() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    for (name, size, expected) in [
        ("fibonacci", "20", "6765"),
        ("sieve", "1000", "168"),
        ("sort", "1000", "48271 1094978870 2142103145"),
        ("mandelbrot", "30", "341"),
        ("matrix", "20", "3.644894"),
    ] {
        let file = format!("{}/programs/{name}.brook", env!("CARGO_MANIFEST_DIR"));
        assert!(brook(folder, &["build", &file, "out.o"]).status.success());
        assert!(run("cc", folder, &["out.o", "-lm"]).status.success());
        for output in [brook(folder, &["run", &file, size]), run(folder.join("a.out"), folder, &[size])] {
            assert!(output.status.success() && output.stdout == format!("{expected}\n").as_bytes(), "{output:?}");
        }
    }
}

#[test]
fn mistakes_name_their_lines() {
    let folder = tempfile::tempdir().unwrap();
    for (body, message) in [
        ("let a = ints(3); a[3] = 1;", "the index is out of bounds"),
        ("let a = floats(3); let x = a[-1];", "the index is out of bounds"),
        ("let a = ints(n - 1);", "the length is negative"),
        ("if !(n > 0 || false) { n = int(1.5) / n; }", "the divisor is not positive"),
        ("n = 1.5;", "expected int, found float"),
        ("if true { let x = 1; } n = x;", "`x` is not defined"),
        ("main();", "`main` takes 1 arguments"),
        ("n = main(1);", "`main` has no result"),
        ("return; n = 1;", "this is never reached"),
        ("n = ;", "expected an expression, found `;`"),
        (&format!("n = {}", "(".repeat(100_000)), "this is nested too deeply"),
    ] {
        std::fs::write(folder.path().join("wrong.brook"), format!("fn main(n: int) {{\n{body}\n}}")).unwrap();
        let output = brook(folder.path(), &["run", "wrong.brook"]);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && said.ends_with(&format!("line 2: {message}\n")), "{output:?}");
    }
}

#[test]
fn the_tutorial_quotes_the_sources() {
    let sources = [
        include_str!("../src/main.rs"),
        include_str!("../src/lower/mod.rs"),
        include_str!("../src/lower/statements.rs"),
        include_str!("../src/lower/expressions.rs"),
        include_str!("../src/lower/calls.rs"),
        include_str!("../programs/fibonacci.brook"),
    ];
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let blocks = include_str!("../../../docs/tutorial.md").split("```").skip(1).step_by(2);
    let quotes: Vec<_> = blocks.filter_map(|it| it.strip_prefix("rust").or(it.strip_prefix("brook"))).collect();
    assert!(quotes.len() > 5);
    for quote in quotes {
        assert!(squeezed(&sources.concat()).contains(&squeezed(quote)), "{quote}");
    }
}
