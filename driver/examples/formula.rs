//! A JIT for formulas in one complex number, which calls back into its host. Structs go both ways by value.
//!
//! `cargo run --example formula -- z z '*' exp` prints exp(z * z) at 1 + 2i.

use std::error::Error;

use rivus::prelude::*;

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
struct Complex {
    re: f64,
    im: f64,
}

/// The first parameter is the host's own state, which the code only hands on. Here it counts calls.
type Formula = extern "C" fn(&mut u64, Complex) -> Complex;

extern "C" fn exp(calls: &mut u64, Complex { re, im }: Complex) -> Complex {
    *calls += 1;
    Complex { re: re.exp() * im.cos(), im: re.exp() * im.sin() }
}

fn main() -> Result<(), Box<dyn Error>> {
    let text = std::env::args().skip(1).collect::<Vec<_>>().join(" ");
    let (Complex { re, im }, calls) = evaluate(&text, Complex { re: 1.0, im: 2.0 })?;
    println!("{re}{im:+}i; calls of the host: {calls}");
    Ok(())
}

fn evaluate(text: &str, z: Complex) -> Result<(Complex, u64), Box<dyn Error>> {
    let mut host = HostSymbols::empty();
    host.define("exp", exp as *const _);
    let jit = Compiler::default().jit(translate(text)?, &host)?;
    // SAFETY: the function has this type, and `jit` outlives the call.
    let formula: Formula = unsafe { jit.function("formula") }.ok_or("the function is missing")?;
    let mut calls = 0;
    Ok((formula(&mut calls, z), calls))
}

/// The text is in reverse Polish notation.
fn translate(text: &str) -> Result<Module, Box<dyn Error>> {
    let complex = CType::structure(&[CType::F64, CType::F64]);
    let prototype = Prototype::new(&[CType::PTR, complex.clone()], Some(complex.clone()));
    let mut module = Module::default();
    let exp = module.symbols.declare_function("exp", prototype.signature().clone())?;
    let formula = module.symbols.declare_function("formula", prototype.signature().clone())?;

    let mut b = FunctionBuilder::new(&mut module, formula);
    let params = b.params().to_vec();
    let [state, z] = prototype.receive(&mut b, &params)[..] else { unreachable!("there are two parameters") };
    // A struct is the address of its bytes. The optimiser keeps them in registers.
    let mut stack = Vec::new();
    for word in text.split_whitespace() {
        let mut pop = || stack.pop().ok_or(format!("`{word}` lacks an operand"));
        let value = match word {
            "z" => z,
            "exp" => {
                let callee = b.symbol_address(exp);
                prototype.call(&mut b, callee, &[state, pop()?]).expect("it has a result")
            }
            "+" | "*" => {
                let [[p, q], [r, s]] = [pop()?, pop()?].map(|it| [0, 1].map(|part| complex.field(&mut b, it, part)));
                let parts = if word == "+" {
                    [b.binary(Op::FAdd, p, r), b.binary(Op::FAdd, q, s)]
                } else {
                    let [pr, qs, ps, qr] = [(p, r), (q, s), (p, s), (q, r)].map(|(x, y)| b.binary(Op::FMul, x, y));
                    [b.binary(Op::FSub, pr, qs), b.binary(Op::FAdd, ps, qr)]
                };
                complex.build(&mut b, &parts)
            }
            number => {
                let parts = [b.f64(number.parse()?), b.f64(0.0)];
                complex.build(&mut b, &parts)
            }
        };
        stack.push(value);
    }
    let [result] = stack[..] else { return Err("a formula must leave one value".into()) };
    let results = prototype.give(&mut b, &params, Some(result));
    b.ret(&results);
    b.finish()?;
    Ok(module)
}

#[test]
fn a_formula_gives_what_the_host_would() {
    let z = Complex { re: 1.0, im: 2.0 };
    assert_eq!(evaluate("z z * 0.5 +", z).unwrap(), (Complex { re: -2.5, im: 4.0 }, 0));
    assert_eq!(evaluate("z exp exp", z).unwrap(), (exp(&mut 0, exp(&mut 0, z)), 2));
}
