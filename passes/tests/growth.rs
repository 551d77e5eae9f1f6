//! Inputs that tempt a pass to grow the code, the frame or its own stack without bound.

mod support;

use rivus_ir_cfg::interpret::run;
use rivus_ir_cfg::text::parse_module;
use rivus_ir_cfg::{Function, Module};
use support::Optimizer;

fn optimize(text: &str) -> Module {
    Optimizer::new(rivus_passes::pipeline(2)).run(&parse_module(&format!("rivus cfg 1\n{text}")).unwrap()).unwrap()
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

fn frame(module: &Module, name: &str) -> u32 {
    let function = module.functions[module.symbols.find(name).unwrap()].as_ref().unwrap();
    function.dfg.slots.values().map(|slot| slot.size).sum()
}

#[test]
fn a_rule_that_follows_a_long_chain_ends() {
    let chain = lines(30_000, |link| format!("x{}: i32 = or x{link}, high", link + 1));
    let module = optimize(&format!(
        "func @f(i32, i32) -> i32 {{\nb0(x0: i32, y: i32):\nhigh = shl y, 8\n{chain}low = and x30000, 255\nreturn low\n}}"
    ));
    assert_eq!(run(&module, "f", &[0x1234, 0x77]), Ok(vec![0x34]));
}

#[test]
fn nodes_that_make_no_code_still_count_against_inlining() {
    let level = |depth: usize| {
        let calls = format!("a: i64 = call @f{depth}(x)\nb: i64 = call @f{depth}(a)");
        format!("func @f{}(i64) -> i64 {{\nb0(x: i64):\n{calls}\nreturn b\n}}", depth + 1)
    };
    let leaf = "a: f64 = bitcast x\nb = freeze a\nc: i64 = bitcast b";
    let module = optimize(&format!("func @f0(i64) -> i64 {{\nb0(x: i64):\n{leaf}\nreturn c\n}}\n{}", lines(14, level)));
    assert!(module.functions().map(Function::size).sum::<usize>() < 5000);
}

#[test]
fn inlined_frames_do_not_add_up() {
    let module = optimize(&format!(
        "func @use(ptr)
        func @buffered() {{\nslot0 = slot 400, align 8\nb0:\ncall @use(slot0)\nreturn\n}}
        func @copied(ptr byval(100000, align 8)) {{\nb0(p: ptr):\ncall @use(p)\nreturn\n}}
        func @f(ptr) {{\nb0(p: ptr):\n{}return\n}}",
        lines(20, |_| "call @copied(p)\ncall @buffered()".into())
    ));
    assert_eq!(frame(&module, "f"), 800);
}

#[test]
fn an_empty_block_does_not_give_its_many_arguments_to_its_many_edges() {
    const COUNT: usize = 1000;
    let list = |item: fn(usize) -> String| (0..COUNT).map(item).collect::<Vec<_>>().join(", ");
    let text = format!(
        "rivus cfg 1\nfunc @use(i32)\nfunc @f(i32) {{\nb0(x: i32):\nswitch x, [default] wide({}), {}\n{}\
         funnel:\njump wide({})\nwide({}):\n{}return\n}}",
        list(|_| "x".into()),
        list(|case| format!("[{case}] c{case}")),
        lines(COUNT, |case| format!("c{case}:\ncall @use({case})\njump funnel")),
        list(|index| index.to_string()),
        list(|index| format!("p{index}: i32")),
        lines(COUNT, |index| format!("call @use(p{index})")),
    );
    let cleaned = Optimizer::new("clean").run(&parse_module(&text).unwrap()).unwrap();
    let edges = cleaned.functions().flat_map(|function| function.blocks.values()).flat_map(|it| it.terminator.edges());
    assert_eq!(edges.map(|edge| edge.args.len()).sum::<usize>(), 2 * COUNT);
}

#[test]
fn a_huge_tangle_keeps_its_meaning_when_it_is_renumbered() {
    const STATES: usize = 4200;
    let states = lines(STATES, |state| {
        let [near, far] = [state + 1, state * 7 + 3].map(|next| format!("s{}(y{state})", next % STATES));
        format!(
            "s{state}(x{state}: i32):\ny{state} = add x{state}, {state}\nover{state} = icmp ugt y{state}, 900000\n\
             branch over{state}, done(y{state}), m{state}\nm{state}:\nodd{state}: bool = trunc y{state}\n\
             branch odd{state}, {near}, {far}"
        )
    });
    let entries = lines(STATES, |state| format!("[{state}] s{state}(1),"));
    let text = format!(
        "func @f(i32) -> i32 {{\nb0(at: i32):\nswitch at, [default] done(0),\n{entries}[{STATES}] done(1)\n{states}done(r: i32):\nreturn r\n}}"
    );
    let (original, optimized) = (parse_module(&format!("rivus cfg 1\n{text}")).unwrap(), optimize(&text));
    for start in [5, 1234, 4199] {
        assert_eq!(run(&optimized, "f", &[start]), Ok(run(&original, "f", &[start]).unwrap()));
    }
}
