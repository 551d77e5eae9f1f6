//! `--harden` and `--seed`.

use std::collections::BTreeSet;

use crate::support::*;

#[test]
fn a_seed_repeats_the_output_and_no_seed_does_not() {
    let sandbox = Sandbox::new();
    let text = |args: &[&str]| sandbox.rivus(&[&["build", RAYTRACE, "--emit=asm"], args].concat()).exited(0).stdout;
    for harden in ["blind", "nops", "blocks", "regs", "layout", "all"].map(|measure| format!("--harden={measure}")) {
        let first = text(&[&harden, "--seed=1", "-j1"]);
        assert!(first == text(&[&harden, "--seed=1", "-j3"]) && first != text(&[&harden, "--seed=2"]), "{harden}");
    }
    assert!(text(&["--harden=all"]) != text(&["--harden=all"]));
    assert!(text(&["--harden=endbr"]).contains(".note.gnu.property"));
    sandbox.rivus(&["run", SUM, "--harden=all", "--verify-each"]).exited(26);
    sandbox.rivus(&["build", SUM, "--harden=blind,more"]).exited(2);
}

#[test]
fn functions_and_data_are_shuffled_except_in_named_sections() {
    let items = |n| {
        format!("func @f{n}() {{\nb0:\nreturn\n}}\ndata @d{n} = {{\"a\"}}\ndata @s{n} section \"list\" = {{\"a\"}}\n")
    };
    let source = "rivus cfg 1\n".to_owned() + &(0..8).map(items).collect::<String>();
    let texts = ["1", "2", "3"].map(|seed| {
        let args = ["build", "-", "--emit=asm", "--harden=layout", "--seed", seed];
        Sandbox::new().rivus_reading(&args, source.as_bytes()).exited(0).stdout
    });
    let orders = |kind: char| {
        let order = |text: &String| text.lines().filter(|line| line.starts_with(kind)).collect::<String>();
        texts.iter().map(order).collect::<BTreeSet<_>>().len()
    };
    assert_eq!(['f', 'd', 's'].map(orders), [3, 3, 1]);
}
