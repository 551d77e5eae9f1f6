//! Options that single out functions, and the counters that describe their code.

use crate::support::*;

/// `@f0` to `@f5`, each with a slot that only the mid-end removes. `@f1` has a frame of 4,096 bytes and more.
fn sandbox() -> Sandbox {
    let function = |n| {
        let (size, flag) = if n == 1 { (4096, "volatile") } else { (8, "") };
        format!(
            "func @f{n}(i64) -> i64 {{\nslot0 = slot {size}, align 8\nb0(x: i64):\nstore {flag} slot0, x\n\
             y: i64 = load slot0\nz: i64 = add y, {n}\nreturn z\n}}\n"
        )
    };
    let sandbox = Sandbox::new();
    sandbox.write("a.riv", "rivus cfg 1\n".to_owned() + &(0..6).map(function).collect::<String>());
    sandbox
}

/// The numbers of the functions for which `text` has a line that starts so.
fn listed(text: &str, start: &str) -> String {
    text.lines().filter_map(|line| line.strip_prefix(start)?.chars().next()).collect()
}

#[test]
fn filters_take_names_numbers_ranges_and_exclusions() {
    let sandbox = sandbox();
    for (filter, expected) in [("2:5,-3", "24"), ("-f1,-4:", "023"), ("f5,:1", "05"), ("3,-f3,0", "0")] {
        let text = sandbox.rivus(&["build", "a.riv", "--emit=asm", "--compile-only", filter]).exited(0).stdout;
        assert_eq!(listed(&text, "f"), expected);
        let printed =
            sandbox.rivus(&["build", "a.riv", "-j1", "--print-after=emit", "--only", filter]).exited(0).stderr;
        assert_eq!(listed(&printed, "@f"), expected);
    }
    for bad in ["--compile-only=f9", "--only=7:", "--level-of=2=0,,1", "--level-of=3=f0"] {
        sandbox.rivus(&["build", "a.riv", bad]).exited(2);
    }
}

#[test]
fn each_function_is_compiled_at_its_own_level() {
    let sandbox = sandbox();
    let code_of = |args: &[&str]| {
        let text = sandbox.rivus(&[&["build", "a.riv", "--emit=asm", "--verify-each"], args].concat()).exited(0).stdout;
        text.split(".cfi_startproc")
            .skip(1)
            .map(|code| code.split(".cfi_endproc").next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let alone = ["-O0", "-O1", "-O2"].map(|level| code_of(&[level]));
    assert_ne!(alone[0][2], alone[2][2]);
    for usual in 0..3 {
        let mixed = code_of(&[&format!("-O{usual}"), "--level-of=2=2:5", "--level-of=0=f3", "--level-of=1=4"]);
        let expected: Vec<_> =
            [usual, usual, 2, 0, 1, usual].iter().zip(0..).map(|(&it, n)| alone[it][n].clone()).collect();
        assert_eq!(mixed, expected);
    }
}

#[test]
fn one_refused_function_leaves_the_others_compiled() {
    let sandbox = sandbox();
    sandbox.rivus(&["build", "a.riv", "--max-frame=4096"]).exited(1);
    assert_eq!(sandbox.files(), ["a.riv"]);
    let stderr = sandbox.rivus(&["build", "a.riv", "--max-frame=4096", "--keep-going"]).exited(1).stderr;
    assert!(stderr.lines().count() == 1 && stderr.contains("larger than the limit, in function `f1`"), "{stderr}");

    let main =
        "long f0(long), f5(long); long f1(long x) { return 30; } int main(void) { return f0(1) + f1(0) + f5(2); }";
    sandbox.write("main.c", main);
    sandbox.link_and_run(&["main.c", "a.o"]).exited(38);
}

#[test]
fn counters_match_the_code() {
    let source = "rivus cfg 1\nfunc @g()\nfunc @f(ptr, f64) {\nb0(p: ptr, x: f64):\ncall @g()\nstore p, x\n\
        store p[8], i32 0x12345678\nreturn\n}";
    let args = ["build", "-", "--emit=asm", "--stats", "--harden=blind"];
    let outcome = Sandbox::new().rivus_reading(&args, source.as_bytes()).exited(0);
    let is_instruction = |line: &&str| line.starts_with('\t') && !line.starts_with("\t.");
    let instructions = outcome.stdout.lines().filter(is_instruction).count();
    assert!(outcome.stdout.contains("sub $0x10, %rsp"), "{}", outcome.stdout);
    for (counter, amount) in [
        ("instructions", instructions),
        ("saved-registers", 1),
        ("frame-bytes", 16),
        ("spills", 1),
        ("fills", 1),
        ("blinded", 1),
    ] {
        let expected = [format!("emit.{counter}"), amount.to_string()];
        assert!(
            outcome.stderr.lines().any(|line| line.split_whitespace().eq(&expected)),
            "{counter}: {}",
            outcome.stderr
        );
    }
}

#[test]
fn a_chain_of_inserts_becomes_one_shuffle() {
    let lane = |(lane, (from, index)): (usize, (&str, u8))| {
        format!(
            "e{lane}: i32 = extractlane i32x4 {from}, {index}\nv{}: v128 = insertlane i32x4 v{lane}, e{lane}, {lane}\n",
            lane + 1
        )
    };
    let chain: String = [("a", 0), ("b", 0), ("a", 1), ("b", 1)].into_iter().enumerate().map(lane).collect();
    let source = format!("rivus cfg 1\nfunc @f(v128, v128) -> v128 {{\nb0(a: v128, b: v128):\n{chain}return v4\n}}");
    let source = source.replace("v0,", "undef,");
    let text = Sandbox::new().rivus_reading(&["build", "-", "--emit=cfg"], source.as_bytes()).exited(0).stdout;
    assert!(text.matches("shuffle").count() == 1 && !text.contains("lane"), "{text}");
}
