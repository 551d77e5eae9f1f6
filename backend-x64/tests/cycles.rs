//! Memory stays flat while functions come and go. This is a program of its own, so that no other test takes any.

use rivus_backend_x64::output::Namespace;
use rivus_backend_x64::{Settings, compile};
use rivus_ir_cfg::{Builder, Emit, Function, Linkage, Op, Signature, SymbolData, Symbols, Terminator, Type};

/// The pages that the process has mapped, and those that are in memory.
fn pages() -> [usize; 2] {
    let text = std::fs::read_to_string("/proc/self/statm").unwrap();
    let mut numbers = text.split(' ').map(|number| number.parse().unwrap());
    [(); 2].map(|()| numbers.next().unwrap())
}

fn define_call_and_free(namespace: &Namespace, cycle: i64) {
    let mut symbols = Symbols::default();
    let signature = Signature::new(&[Type::I64], &[Type::I64]);
    let mut data = SymbolData::function(&format!("f{cycle}"), signature.clone());
    (data.defined, data.linkage) = (true, if cycle % 2 == 0 { Linkage::Weak } else { Linkage::External });
    let mut function = Function::new(symbols.declare(data).unwrap(), signature);
    let mut builder = Builder::new(&mut function);
    let sum = builder.binary_imm(Op::Add, builder.function.params()[0], cycle);
    builder.terminate(Terminator::Return([sum].into_iter().collect()));

    let code = compile(function, &symbols, &Settings { jit: true, ..Settings::default() }).unwrap();
    let mut jit = namespace.load(&symbols, &[code]).unwrap();
    if cycle % 8 == 0 {
        jit.announce_to_debugger().unwrap();
    }
    // SAFETY: it has this signature, and `jit` outlives the call.
    let add: extern "C" fn(i64) -> i64 = unsafe { std::mem::transmute(jit.address(&format!("f{cycle}")).unwrap()) };
    assert_eq!(add(7), cycle + 7);
}

#[test]
fn memory_stays_flat_over_100_000_cycles() {
    /// A leak of three bytes in each cycle would be more.
    const SLACK: usize = 64;
    let namespace = Namespace::default();
    (0..1000).for_each(|cycle| define_call_and_free(&namespace, cycle));
    let before = pages();
    (1000..101_000).for_each(|cycle| define_call_and_free(&namespace, cycle));
    let after = pages();
    assert!(after[0] <= before[0] + SLACK && after[1] <= before[1] + SLACK, "from {before:?} pages to {after:?}");
}
