//! The shapes of generated code that make compilers quadratic. Each defines the function `work`.

use super::writer::Writer;

pub struct Shape {
    pub name: &'static str,
    /// The large size. For a shape of many blocks, it gives about 200,000 of them.
    pub largest: usize,
    write: fn(&mut Writer, usize),
}

pub const SHAPES: &[Shape] = &[
    Shape { name: "straight", largest: 100_000, write: straight },
    Shape { name: "ladder", largest: 100_000, write: ladder },
    Shape { name: "early-exits", largest: 200_000, write: early_exits },
    Shape { name: "nested-ifs", largest: 100_000, write: nested_ifs },
    Shape { name: "nested-loops", largest: 100_000, write: nested_loops },
    Shape { name: "fall-through", largest: 200_000, write: fall_through },
    Shape { name: "state-machine", largest: 100_000, write: state_machine },
    Shape { name: "loop-exits", largest: 100_000, write: loop_exits },
    Shape { name: "state-chain", largest: 100_000, write: state_chain },
    Shape { name: "live-values", largest: 20_000, write: live_values },
    Shape { name: "loops", largest: 100_000, write: loops },
    Shape { name: "breaks", largest: 60_000, write: breaks },
    Shape { name: "call-chain", largest: 50_000, write: call_chain },
    Shape { name: "data", largest: 4_000_000, write: data },
];

impl Shape {
    pub fn text(&self, size: usize) -> String {
        let mut writer = Writer::default();
        (self.write)(&mut writer, size);
        writer.finish()
    }
}

fn straight(w: &mut Writer, size: usize) {
    w.function("work", []);
    for _ in 0..size {
        let input = w.input();
        w.mix("sum", input);
    }
    w.end();
}

/// Each step may leave early, for the clean-up of all the steps before it.
fn ladder(w: &mut Writer, size: usize) {
    w.function("work", []);
    steps(w, size, |step| format!("undo{step}"));
    clean_up(w, size);
}

/// The same with the steps in a loop, so that all the clean-up labels are pending at its end.
fn loop_exits(w: &mut Writer, size: usize) {
    w.function("work", []);
    w.jump("again");
    w.label("again");
    steps(w, size, |step| format!("undo{step}"));
    w.jump("again");
    w.label("never");
    clean_up(w, size);
}

fn clean_up(w: &mut Writer, size: usize) {
    for step in (0..size).rev() {
        w.jump(format_args!("undo{step}"));
        w.label(format_args!("undo{step}"));
        w.mix("sum", step);
    }
    w.end();
}

/// All the exits meet at the end, so they are all under way at once.
fn early_exits(w: &mut Writer, size: usize) {
    w.function("work", []);
    steps(w, size, |_| "done".into());
    w.jump("done");
    w.label("done");
    w.end();
}

fn steps(w: &mut Writer, size: usize, exit: fn(usize) -> String) {
    for step in 0..size {
        let input = w.input();
        w.mix("sum", &input);
        w.branch((&input, "eq", size - step), exit(step), format_args!("step{step}"));
        w.label(format_args!("step{step}"));
    }
}

fn nested_ifs(w: &mut Writer, size: usize) {
    w.function("work", []);
    for depth in 0..size {
        let input = w.input();
        w.branch((&input, "ne", size - depth), format_args!("then{depth}"), format_args!("join{depth}"));
        w.label(format_args!("then{depth}"));
        w.mix("sum", input);
    }
    for depth in (0..size).rev() {
        w.jump(format_args!("join{depth}"));
        w.label(format_args!("join{depth}"));
        let input = w.input();
        w.mix("sum", input);
    }
    w.end();
}

fn nested_loops(w: &mut Writer, size: usize) {
    w.function("work", []);
    for depth in 0..size {
        w.jump(format_args!("head{depth}"));
        w.label(format_args!("head{depth}"));
        w.mix("sum", depth);
    }
    for depth in (0..size).rev() {
        let input = w.input();
        w.branch((&input, "eq", 0), format_args!("head{depth}"), format_args!("after{depth}"));
        w.label(format_args!("after{depth}"));
    }
    w.end();
}

fn fall_through(w: &mut Writer, size: usize) {
    w.function("work", []);
    w.switch("case", size, &format!("case{size}"));
    for case in 0..size {
        w.label(format_args!("case{case}"));
        w.mix("sum", case);
        w.jump(format_args!("case{}", case + 1));
    }
    w.label(format_args!("case{size}"));
    w.end();
}

/// It can start in any state, so its one loop has as many entries as states.
fn state_machine(w: &mut Writer, size: usize) {
    w.function("work", ["steps".into()]);
    w.switch("state", size, "done");
    states(w, size, |state| [(state + 1) % size, (state * 7 + 3) % size]);
}

/// Each state leads one back or two on. Without the two entries of its loop, what is left is such a loop again.
fn state_chain(w: &mut Writer, size: usize) {
    w.function("work", ["steps".into()]);
    w.switch("state", 2, "done");
    states(w, size, |state| [state.saturating_sub(1), (state + 2).min(size - 1)]);
}

fn states(w: &mut Writer, size: usize, successors: impl Fn(usize) -> [usize; 2]) {
    for state in 0..size {
        w.label(format_args!("state{state}"));
        w.mix("sum", state);
        let steps = w.get("steps");
        let steps = w.value(format_args!("add i32 {steps}, 1"));
        w.set("steps", &steps);
        w.branch((&steps, "ugt", 1000), "done", format_args!("move{state}"));
        w.label(format_args!("move{state}"));
        let sum = w.get("sum");
        let [near, far] = successors(state);
        w.branch((&sum, "slt", 0), format_args!("state{near}"), format_args!("state{far}"));
    }
    w.label("done");
    w.end();
}

/// All the variables live from the start to the end, across a branch for every tenth of them and round a loop.
fn live_values(w: &mut Writer, size: usize) {
    w.function("work", (0..size).map(|index| format!("live{index}")));
    for index in 0..size {
        let input = w.input();
        w.set(format_args!("live{index}"), input);
    }
    w.jump("again");
    w.label("again");
    for index in (0..size).step_by(10) {
        let input = w.input();
        w.branch((&input, "ugt", index % 13), format_args!("then{index}"), format_args!("join{index}"));
        w.label(format_args!("then{index}"));
        let input = w.input();
        w.mix(format_args!("live{index}"), input);
        w.jump(format_args!("join{index}"));
        w.label(format_args!("join{index}"));
    }
    let input = w.input();
    w.branch((&input, "eq", 0), "again", "done");
    w.label("done");
    for index in 0..size {
        let live = w.get(format_args!("live{index}"));
        w.mix("sum", live);
    }
    w.end();
}

/// One after the other, each with a counter of its own and something to hoist.
fn loops(w: &mut Writer, size: usize) {
    w.function("work", (0..size).map(|index| format!("i{index}")));
    for index in 0..size {
        w.set(format_args!("i{index}"), 0);
        w.jump(format_args!("loop{index}"));
        w.label(format_args!("loop{index}"));
        let x = w.get("x");
        let invariant = w.value(format_args!("mul i32 {x}, {index}"));
        w.mix("sum", invariant);
        let counter = w.get(format_args!("i{index}"));
        let counter = w.value(format_args!("add i32 {counter}, 1"));
        w.set(format_args!("i{index}"), &counter);
        w.branch((&counter, "ult", 100), format_args!("loop{index}"), format_args!("after{index}"));
        w.label(format_args!("after{index}"));
    }
    w.end();
}

/// Each loop is left by its first edge, so all later code comes between its test and its body in reverse postorder.
fn breaks(w: &mut Writer, size: usize) {
    w.function("work", []);
    for index in 0..size {
        w.jump(format_args!("test{index}"));
        w.label(format_args!("test{index}"));
        let input = w.input();
        w.branch((&input, "ne", 0), format_args!("after{index}"), format_args!("body{index}"));
        w.label(format_args!("after{index}"));
    }
    let sum = w.get("sum");
    w.line(format_args!("  ret i32 {sum}"));
    for index in 0..size {
        w.label(format_args!("body{index}"));
        w.mix("sum", index);
        w.jump(format_args!("test{index}"));
    }
    w.line("}");
}

/// Each function has one caller, which tempts the inliner to copy the whole chain at every level.
fn call_chain(w: &mut Writer, size: usize) {
    for depth in 0..size {
        w.function(if depth == 0 { "work".into() } else { format!("level{depth}") }, []);
        let input = w.input();
        w.mix("x", &input);
        if depth + 1 < size {
            let x = w.get("x");
            let result = w.value(format_args!("call i32 @level{}(i32 {x})", depth + 1));
            w.set("sum", result);
        }
        w.mix("sum", input);
        w.end();
    }
}

fn data(w: &mut Writer, size: usize) {
    let numbers: Vec<String> = (0..size).map(|index| format!("i32 {}", index * 7919 % 100_003)).collect();
    w.line(format_args!("@numbers = internal constant [{size} x i32] [{}]", numbers.join(", ")));
    let pointers = (0..size / 100).map(|index| format!("ptr getelementptr (i32, ptr @numbers, i64 {index})"));
    w.line(format_args!(
        "@pointers = internal constant [{} x ptr] [{}]",
        size / 100,
        pointers.collect::<Vec<_>>().join(", ")
    ));
    w.function("work", []);
    let x = w.get("x");
    let entry = w.value(format_args!("getelementptr ptr, ptr @pointers, i32 {x}"));
    let pointer = w.value(format_args!("load ptr, ptr {entry}"));
    let number = w.value(format_args!("load i32, ptr {pointer}"));
    w.set("sum", number);
    w.end();
}
