//! The builder for front ends, used rightly and wrongly.

use rivus_ir_cfg::c::{CType, Prototype};
use rivus_ir_cfg::verify::Place;
use rivus_ir_cfg::{
    Block, BuildError, Data, Edge, Emit, Flags, FunctionBuilder, IntCond, Module, Op, Signature, SourceLoc, Type,
    Value, interpret, verify,
};

/// Builds `f(i32) -> i32` in a module that also declares `g(i32) -> i32`.
fn build(body: impl FnOnce(&mut FunctionBuilder<'_>, Value)) -> Result<Module, BuildError> {
    let (mut module, signature) = (Module::default(), Signature::new(&[Type::I32], &[Type::I32]));
    module.symbols.declare_function("g", signature.clone()).unwrap();
    let symbol = module.symbols.declare_internal("f", signature).unwrap();
    let mut b = FunctionBuilder::new(&mut module, symbol);
    let x = b.params()[0];
    body(&mut b, x);
    b.finish().map(|()| module)
}

#[test]
fn variables_cross_switches_and_recursive_calls() {
    // f(x) = switch x { 0 => 7, -1 => 8, _ => f(x - 1) + x }
    let module = build(|b, x| {
        let [zero, minus_one, other, join, _never_used] = [(); 5].map(|()| b.block());
        let seven = b.int(Type::I32, 7);
        let result = b.variable(seven);
        b.switch(x, &[(-1, minus_one), (0, zero)], other);

        b.switch_to(join);
        let value = b.get(result);
        b.ret(&[value]);
        b.switch_to(zero);
        b.jump(join, &[]);
        b.switch_to(minus_one);
        b.update(result, |b, old| b.binary_imm(Op::Add, old, 1));
        b.jump(join, &[]);
        b.switch_to(other);
        let (f, smaller) = (b.symbols().find("f").unwrap(), b.binary_imm(Op::Sub, x, 1));
        let rest = b.call_function(f, &[smaller])[0];
        b.update(result, |b, _| b.binary(Op::Add, rest, x));
        b.jump(join, &[]);
    })
    .unwrap();
    verify::verify_module(&module).unwrap();
    for (argument, expected) in [(0, 7), (u32::MAX, 8), (4, 17)] {
        assert_eq!(interpret::run(&module, "f", &[argument.into()]), Ok(vec![expected]));
    }
}

#[test]
fn variables_past_the_budget_of_tracing_live_in_slots() {
    // Variable `i` starts as `i`, and gains its predecessor if `x` is above `i`. Then all are summed.
    const COUNT: i64 = 800;
    let module = build(|b, x| {
        let variables: Vec<_> = (0..COUNT).map(|i| (i, b.int(Type::I32, i))).collect();
        let variables: Vec<_> = variables.into_iter().map(|(i, start)| (i, b.variable(start))).collect();
        for (&(_, previous), &(i, variable)) in variables.iter().zip(&variables[1..]) {
            let (then, join, is_above) = (b.block(), b.block(), b.icmp_imm(IntCond::Sgt, x, i));
            b.branch(is_above, then, join);
            b.switch_to(then);
            let gain = b.get(previous);
            b.update(variable, |b, old| b.binary(Op::Add, old, gain));
            b.jump(join, &[]);
            b.switch_to(join);
        }
        let values: Vec<_> = variables.iter().map(|&(_, variable)| b.get(variable)).collect();
        let sum = values.into_iter().reduce(|sum, value| b.binary(Op::Add, sum, value)).unwrap();
        b.ret(&[sum]);
    })
    .unwrap();
    let slots = module.functions().next().unwrap().dfg.slots.len();
    assert!(0 < slots && slots < COUNT as usize, "{slots}");
    for x in [0, 400, 799, 1000] {
        let expected: i64 = (0..COUNT).map(|i| if x > i { i * (i + 1) / 2 } else { i }).sum();
        assert_eq!(interpret::run(&module, "f", &[x as u128]), Ok(vec![expected as u128]));
    }
}

#[test]
fn a_block_has_its_own_parameters_before_those_of_variables() {
    // f(x) = x + (x - 1) + ... + 1
    let module = build(|b, x| {
        let (head, done, zero) = (b.block(), b.block(), b.int(Type::I32, 0));
        let (counter, sum) = (b.block_param(head, Type::I32), b.variable(zero));
        b.jump(head, &[x]);
        b.switch_to(head);
        let total = b.update(sum, |b, old| b.binary(Op::Add, old, counter));
        let next = b.binary_imm(Op::Sub, counter, 1);
        let goes_on = b.icmp_imm(IntCond::Ne, next, 0);
        b.branch(goes_on, Edge::new(b.current_block(), &[next]), done);
        b.switch_to(done);
        b.ret(&[total]);
    });
    assert_eq!(interpret::run(&module.unwrap(), "f", &[4]), Ok(vec![10]));
}

#[test]
fn an_unreachable_tail_call_keeps_its_return() {
    let module = build(|b, x| {
        let (variable, next, unreached) = (b.variable(x), b.block(), b.block());
        b.jump(next, &[]);
        b.switch_to(next);
        let value = b.get(variable);
        b.ret(&[value]);
        b.switch_to(unreached);
        let g = b.symbols().find("g").unwrap();
        let operands = [b.symbol_address(g), b.get(variable)];
        let results = b.call(&Signature::new(&[Type::I32], &[Type::I32]), &operands, Flags::MUST_TAIL);
        b.ret(&results);
    });
    assert_eq!(interpret::run(&module.unwrap(), "f", &[4]), Ok(vec![4]));
}

#[test]
fn an_error_shows_the_instruction_and_keeps_its_location() {
    let error = build(|b, x| {
        let wide = b.cast(Op::SExt, Type::I64, x);
        b.loc = SourceLoc(12);
        let sum = b.binary(Op::Add, x, wide);
        b.ret(&[sum]);
    })
    .unwrap_err();
    assert!(matches!(error.error.place, Place::Inst(_, Op::Add, SourceLoc(12))));
    let expected = "invalid IR in `f`: `add` cannot take (i32, i64) and give i32
func @f(i32) -> i32 internal {
b0(v0: i32):
    v1: i64 = sext v0
    v2: i32 = add v0, v1 !12  ; <-- here
    return v2
}";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn each_misuse_has_a_cause_and_a_line() {
    type Misuse = fn(&mut FunctionBuilder<'_>, Value);
    let misuses: [(&str, &str, Misuse); 12] = [
        ("the block has no end", "unreachable", |_, _| {}),
        ("the block is ended twice", "return v0", |b, x| {
            b.ret(&[x]);
            b.unreachable();
        }),
        ("after the end of its block", "mul v0, v0", |b, x| {
            b.ret(&[x]);
            b.binary(Op::Mul, x, x);
        }),
        ("var0 holds i32, and cannot be set to bool", "icmp eq", |b, x| {
            let variable = b.variable(x);
            b.update(variable, |b, old| b.icmp_imm(IntCond::Eq, old, 0));
        }),
        ("var0 is set after the end", "return v0", |b, x| {
            b.ret(&[x]);
            b.variable(x);
        }),
        ("the results must be (i32), not ()", "return", |b, _| b.ret(&[])),
        ("b9 does not exist", "unreachable", |b, _| b.jump(Block::from_u32(9), &[])),
        ("the condition must be (bool), not (i32)", "branch v0", |b, x| {
            let next = b.block();
            b.branch(x, next, next);
            b.switch_to(next);
            b.ret(&[x]);
        }),
        ("the arguments must be (i32), not (i32, i32)", "call @g", |b, x| {
            let g = b.symbols().find("g").unwrap();
            let results = b.call_function(g, &[x, x]);
            b.ret(&results);
        }),
        ("what is called is not a function", "b0(", |b, _| {
            let data = b.symbols().define_data("data", Data::default(), 1).unwrap();
            b.call_function(data, &[]);
        }),
        ("the arguments must be (i32), not (i32, i32)", "call @g", |b, x| {
            let g = b.symbols().find("g").unwrap();
            let g = b.symbol_address(g);
            Prototype::new(&[CType::I32], Some(CType::I32)).call_variadic(b, g, &[x], &[(CType::I32, x)]);
            b.ret(&[x]);
        }),
        ("does not dominate its use", "return v2", |b, x| {
            let (arm, join, is_zero) = (b.block(), b.block(), b.icmp_imm(IntCond::Eq, x, 0));
            b.branch(is_zero, arm, join);
            b.switch_to(arm);
            let square = b.binary(Op::Mul, x, x);
            b.jump(join, &[]);
            b.switch_to(join);
            b.ret(&[square]);
        }),
    ];
    for (cause, line, misuse) in misuses {
        let message = build(misuse).unwrap_err().to_string();
        let marked = message.lines().find(|it| it.ends_with("<-- here"));
        assert!(
            message.lines().next().unwrap().contains(cause) && marked.is_some_and(|it| it.contains(line)),
            "{message}"
        );
    }
}

#[test]
fn without_the_verifier_variables_are_still_resolved_and_blocks_checked() {
    let mut module = build(|b, x| b.ret(&[x])).unwrap();
    let g = module.symbols.find("g").unwrap();
    assert!(FunctionBuilder::new(&mut module, g).finish_unverified().unwrap_err().to_string().contains("no end"));
    let mut b = FunctionBuilder::new(&mut module, g);
    let (variable, next) = (b.variable(b.params()[0]), b.block());
    b.jump(next, &[]);
    b.switch_to(next);
    let value = b.get(variable);
    b.ret(&[value]);
    b.finish_unverified().unwrap();
    assert_eq!(interpret::run(&module, "g", &[5]), Ok(vec![5]));
}

#[test]
fn only_a_function_can_be_given_code() {
    let mut module = Module::default();
    let text = module.symbols.c_string("text");
    let mut b = FunctionBuilder::new(&mut module, text);
    b.ret(&[]);
    assert!(b.finish().unwrap_err().to_string().ends_with("it has code but is not a function"));
    verify::verify_module(&module).unwrap();
}

#[test]
fn fields_of_c_types_are_written_and_read() {
    let numbers = CType::array(CType::I16, 3);
    let record = CType::structure(&[CType::BOOL, numbers.clone(), CType::I64]);
    let module_with = |last: Type| {
        let mut module = Module::default();
        let signature = Signature::new(&[], &[Type::Bool, Type::I16, Type::I64, Type::I16]);
        let symbol = module.symbols.declare_function("f", signature).unwrap();
        let mut b = FunctionBuilder::new(&mut module, symbol);
        let elements = [5, 6, 7].map(|number| b.int(Type::I16, number));
        let fields = [b.int(Type::Bool, 1), numbers.build(&mut b, &elements), b.int(last, 9)];
        let address = record.build(&mut b, &fields);
        let [flag, inner, wide] = [0, 1, 2].map(|index| record.field(&mut b, address, index));
        let results = [flag, numbers.field(&mut b, inner, 2), wide, b.load(Type::I16, address, 4, Flags::empty())];
        b.ret(&results);
        b.finish().map(|()| module)
    };
    assert_eq!(interpret::run(&module_with(Type::I64).unwrap(), "f", &[]), Ok(vec![1, 7, 9, 6]));
    assert!(module_with(Type::I32).is_err());
}
