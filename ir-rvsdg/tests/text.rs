//! The text form, the verifier's rules as a writer of text meets them, and pictures.

use rivus_ir_cfg::generate::{self, for_each_seed};
use rivus_ir_cfg::text::{self as cfg_text, Kind};
use rivus_ir_cfg::{Emit, File, IntCond, Location, Op, Scope, Signature, SourceLoc, Type, Value};
use rivus_ir_rvsdg::interpret::run;
use rivus_ir_rvsdg::text::{parse_lambda, parse_module, print_lambda, print_module};
use rivus_ir_rvsdg::verify::{verify_lambda, verify_module};
use rivus_ir_rvsdg::{Builder, Gamma, Lambda, Module, Region, State, Test, dot};

const EVERYTHING: &str = include_str!("data/everything.riv");

#[track_caller]
fn parse(text: &str) -> Module {
    parse_module(text).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn every_construct_survives_and_runs() {
    let module = parse(EVERYTHING);
    assert_eq!(print_module(&module), EVERYTHING);
    for lambda in module.lambdas() {
        let text = print_lambda(lambda, &module.symbols);
        assert_eq!(print_lambda(&parse_lambda(&text, &module.symbols).unwrap(), &module.symbols), text);
    }
    assert_eq!(run(&module, "dispatch", &[1]), Ok(vec![5]));
    assert_eq!(run(&module, "two_entries", &[1]), Ok(vec![39]));
}

#[test]
fn an_undefined_condition_survives() {
    let text = EVERYTHING.replace("gamma if v0", "gamma if undef").replace("while false", "while undef");
    assert_eq!(print_module(&parse(&text)), text);
}

#[test]
fn a_tail_call_of_the_host_ends_the_lambda() {
    let module = parse(
        "rivus rvsdg 1
        func @putchar(i32) -> i32
        lambda @f() -> i32 {
            enter
            x = call must_tail @putchar(65)
            return 7
        }",
    );
    assert_eq!(run(&module, "f", &[]), Ok(vec![65]));
    assert_eq!(run(&module.into_cfg(), "f", &[]), Ok(vec![65]));
}

#[test]
fn states_and_phis_may_be_left_out() {
    let without_states = |line: &str| match line.split_once(" | ") {
        Some((node, states)) => format!("{node}{}\n", if states.ends_with('{') { " {" } else { "" }),
        None => format!("{line}\n"),
    };
    let bare: String = EVERYTHING.replace("phi {", "").replace("\n\n}", "").lines().map(without_states).collect();
    assert_eq!(print_module(&parse(&bare)), EVERYTHING);
}

#[test]
fn planted_faults_are_refused_at_their_line() {
    let faults = [
        ("rvsdg 1", "rvsdg 2", 1, "unsupported version 2"),
        ("rvsdg 1", "cfg 1", 1, "this is the other IR"),
        ("{@dispatch:label0}", "{zero 8}", 6, "a phi must hold symbols that all lead to each other"),
        ("delta @greeting", "data @greeting", 4, "defines symbols with `lambda` and `delta`"),
        ("enter v0: i32", "enter v0: i32, extra: i8", 8, "the parameters must be (i32)"),
        ("gamma goto v1", "gamma goto v0", 12, "the address must be (ptr)"),
        ("[label1]", "[label0]", 12, "a label belongs to two arms"),
        ("[label1]", "[label4000000000]", 12, "past the limit"),
        ("yield v2 = v3", "yield v2 = v1", 15, "the value of an exit variable must be (i32)"),
        ("yield v2 = v3", "yield v2 = v3, v2 = 0", 15, "binds a value twice"),
        ("yield v4 = v2", "yield v2 = v2", 22, "no exit variable of its owner"),
        ("yield v4 = v2", "yield v4 = v3", 22, "not in scope"),
        ("yield v4 = v2", "yield v4 = v4", 22, "not in scope"),
        ("[1, -1]", "[1, 1]", 20, "each value once"),
        ("return v4", "return", 26, "the results must be (i32)"),
        ("yield v2 = v3 | s2", "yield v2 = v3 | s0", 15, "expected the latest state, `s2`"),
        ("trap | s0 -> s3", "trap | s0 -> s2", 17, "`s2` names another state"),
        ("load @table | s0", "load @table | s0 -> s9", 11, "produces no state"),
        ("add v2, 1", "add v2, 1 | s2", 46, "this node is pure"),
        ("yield selector 2 | s0", "yield | s0", 42, "none is pending"),
        ("yield selector 2 | s0", "yield selector 3 | s0", 42, "a selector that does not repeat it"),
        ("v3: i32 = gamma selector", "x = freeze v2\nv3: i32 = gamma selector", 45, "none is pending"),
        ("yield v1 = v3 selector pending", "yield v1 = v3", 59, "must give the selector that it tests"),
        ("on [1, 2]", "on [2, 1]", 42, "must be sorted"),
        ("repeat v2 = v3", "repeat", 60, "the next value of each loop variable"),
        ("repeat v2 = v3", "repeat v2 = v0", 59, "the next value of a loop variable must be (i32)"),
        ("v2: i32 = 0", "v2: i32 = v0", 42, "the first value of a loop variable must be (i32)"),
        ("v2: i32 = 0", "v2: i32 = v2", 42, "not in scope"),
        ("repeat while false", "repeat while v1", 65, "the condition must be (bool)"),
        ("    [false]:\n        yield selector 2 | s0\n", "", 36, "a test of a bool has two arms"),
        ("trap | s0", "call must_tail () to @puts() | s0", 17, "must have the results of its caller"),
    ];
    for (right, wrong, line, cause) in faults {
        let error = parse_module(&EVERYTHING.replacen(right, wrong, 1)).expect_err(wrong);
        assert!(error.line == line && error.message.contains(cause), "`{wrong}` gives {error}");
    }
}

#[test]
fn faults_that_text_cannot_hold_are_refused() {
    type Plant = fn(&mut Lambda);
    let faults: [(Plant, &str); 10] = [
        (|lambda| lambda.regions[Region::BODY].nodes[0].input = None.into(), "exactly if it is not pure"),
        (|lambda| lambda.regions[Region::BODY].nodes[2].input = State::ENTRY.into(), "must use the latest state"),
        (|lambda| lambda.regions[Region::BODY].nodes[1].output = None.into(), "exactly if its effects are ordered"),
        (|lambda| lambda.regions[Region::BODY].nodes[1].output = State::ENTRY.into(), "produced twice"),
        (
            |lambda| {
                let (scope, file, inlined_at) = (Scope::from_u32(0), File::FIRST, SourceLoc::NONE);
                lambda.dfg.locations.add(Location { scope, file, line: 1, column: 1, inlined_at });
            },
            "scope0, which is not a function",
        ),
        (|lambda| lambda.regions[Region::BODY].state = State::ENTRY, "must end with the state"),
        (|lambda| lambda.regions[Region::from_u32(1)].diverges = true, "diverges, but gives results"),
        (|lambda| lambda.gammas[Gamma::from_u32(1)].arms[0].region = Region::BODY, "two owners"),
        (|lambda| lambda.gammas[Gamma::from_u32(1)].arms[0].region = Region::from_u32(99), "does not exist"),
        (
            |lambda| lambda.gammas[Gamma::from_u32(0)].test = Test::Goto(lambda.dfg.int(Type::Ptr, 0), [].into()),
            "one label for each arm",
        ),
    ];
    let module = parse(EVERYTHING);
    for (plant, cause) in faults {
        let mut lambda = module.lambdas().next().unwrap().clone();
        plant(&mut lambda);
        let error = verify_lambda(&lambda, &module.symbols).expect_err(cause);
        assert!(error.cause.contains(cause), "{error}");
    }
}

#[test]
fn mutated_text_is_refused_or_compiles_to_a_valid_cfg() {
    for_each_seed(5000, |seed| {
        if let Ok(module) = parse_module(&generate::mutate(EVERYTHING, seed)) {
            let text = print_module(&module);
            assert_eq!(print_module(&parse(&text)), text);
            rivus_ir_cfg::verify::verify_module(&module.into_cfg()).unwrap();
        }
    });
}

#[test]
fn deep_nesting_needs_no_deep_stack() {
    const DEPTH: usize = 5000;
    let (open, close) = ("gamma if v0 {\n[true]:\n".repeat(DEPTH), "yield\n[false]:\nyield\n}\n".repeat(DEPTH));
    let module = parse(&format!("rivus rvsdg 1\nlambda @f(bool) {{\nenter v0: bool\n{open}{close}return\n}}"));
    assert_eq!(run(&parse(&print_module(&module)), "f", &[1]), Ok(vec![]));
    assert_eq!(run(&module.into_cfg(), "f", &[1]), Ok(vec![]));
}

#[test]
fn the_builder_makes_valid_lambdas() {
    let mut module = Module::default();
    let signature = Signature::new(&[Type::I32], &[Type::I32]);
    let symbol = module.symbols.declare_function("f", signature).unwrap();
    let mut builder = Builder::new(&mut module, symbol);
    let x = builder.params()[0];
    let is_zero = builder.icmp_imm(IntCond::Eq, x, 0);
    builder.if_then(is_zero, Builder::diverge);
    let [chosen] =
        builder.switch(x, &[9, 4], |builder, case| [builder.binary_imm(Op::Mul, x, case.unwrap_or(1) as i64)]);
    builder.finish(&[chosen]).unwrap();

    verify_module(&module).unwrap();
    assert_eq!([9, 4, 5].map(|arg| run(&module, "f", &[arg]).unwrap()[0]), [81, 16, 5]);
    assert!(run(&module, "f", &[0]).is_err());
}

#[test]
fn the_builder_points_at_mistakes() {
    type Misuse = fn(&mut Builder<'_>, Value) -> Value;
    let misuses: [(&str, &str, Misuse); 5] = [
        ("`fadd` cannot take (i32, i32)", "fadd", |b, x| b.binary(Op::FAdd, x, x)),
        ("must be (bool), not (i32)", "gamma", |b, x| b.if_else(x, |_| [x], |_| [x])[0]),
        ("the region gives 2 values, not 1", "yield", |b, x| {
            let is_zero = b.icmp_imm(IntCond::Eq, x, 0);
            b.gamma(Test::Bool(is_zero), 2, |_, arm| vec![x; arm + 1])[0]
        }),
        ("the region gives 0 values, not 1", "yield", |b, x| b.theta(&[x], |b, _| (b.int(Type::Bool, 0), []))[0]),
        ("scope", "mul", |b, x| {
            let (mut inner, is_zero) = (x, b.icmp_imm(IntCond::Eq, x, 0));
            b.if_then(is_zero, |b| inner = b.binary(Op::Add, x, x));
            b.binary(Op::Mul, inner, x)
        }),
    ];
    for (cause, line, misuse) in misuses {
        let mut module = Module::default();
        let symbol = module.symbols.declare_function("f", Signature::new(&[Type::I32], &[Type::I32])).unwrap();
        let mut builder = Builder::new(&mut module, symbol);
        let x = builder.params()[0];
        let result = misuse(&mut builder, x);
        let message = builder.finish(&[result]).unwrap_err().to_string();
        let marked = message.lines().find(|it| it.ends_with("<-- here"));
        assert!(message.contains(cause) && marked.is_some_and(|it| it.contains(line)), "{message}");
        assert_eq!(module.lambdas().count(), 0);
    }
}

#[test]
fn pictures_show_derived_variables_and_keep_names_text() {
    let picture = dot::print_module(&parse(&EVERYTHING.replace("@puts", r#"@"a\22];&lt;""#)));
    for label in ["phi", "gamma", "theta", "delta @table", "context @table", "entry v2", "invariant v1", "exit v4: i32"]
    {
        assert!(picture.contains(&format!("label=\"{label}\"")), "no {label}");
    }
    assert!(picture.contains(r#"label="import @\"a\\22];&amp;lt;\"""#));
    for_each_seed(10, |seed| {
        assert!(dot::print_module(&Module::from_cfg(generate::module(seed))).contains("color=red"))
    });
}

#[test]
fn the_examples_in_the_manual_are_what_the_printers_give() {
    let manual = [
        include_str!("../../docs/cfg-ir.md"),
        include_str!("../../docs/rvsdg-ir.md"),
        include_str!("../../docs/exceptions.md"),
    ]
    .concat();
    let examples: Vec<&str> = manual.split("```").filter_map(|part| part.strip_prefix("riv\n")).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let printed = match cfg_text::kind_of(example).unwrap() {
            Kind::Cfg => cfg_text::print_module(&cfg_text::parse_module(example).unwrap()),
            Kind::Rvsdg => print_module(&parse(example)),
        };
        assert_eq!(printed, example);
    }
}
