//! What every program has: the C library's functions that Brook needs, a way to fail, and the entry point.

use rivus::prelude::*;

const SOUND: &str = "the run-time support is built first, and rightly";
const STANDARD_ERROR: i64 = 2;

#[derive(Clone, Copy)]
pub struct Runtime {
    pub calloc: Symbol,
    /// Prints a message, and exits with 1.
    pub fail: Symbol,
    atol: Symbol,
    entry: Symbol,
}

impl Runtime {
    pub fn new(module: &mut Module) -> Runtime {
        use Type::{I32, I64, Ptr};
        let mut declare = |name, signature| module.symbols.declare_function(name, signature).expect(SOUND);
        let calloc = declare("calloc", Signature::new(&[I64, I64], &[Ptr]));
        let atol = declare("atol", Signature::new(&[Ptr], &[I64]));
        let exit = declare("exit", Signature::new(&[I32], &[]));
        let entry = declare("main", Signature::new(&[I32, Ptr], &[I32]));
        let dprintf =
            declare("dprintf", Prototype::variadic(&[CType::I32, CType::PTR], Some(CType::I32)).signature().clone());
        let fail = module.symbols.declare_internal("brook-fail", Signature::new(&[Ptr], &[])).expect(SOUND);

        let mut b = FunctionBuilder::new(module, fail);
        let (message, format) = (b.params()[0], b.symbols().c_string("error: %s\n"));
        let (file, format, status) = (b.int(I32, STANDARD_ERROR), b.symbol_address(format), b.int(I32, 1));
        b.call_function(dprintf, &[file, format, message]);
        b.call_function(exit, &[status]);
        b.unreachable();
        b.finish().expect(SOUND);
        Runtime { calloc, fail, atol, entry }
    }

    /// Builds C's `main`, which calls Brook's with its first argument, or with 0.
    pub fn define_entry(self, module: &mut Module, main: Symbol) {
        let mut b = FunctionBuilder::new(module, self.entry);
        let (count, args, zero) = (b.params()[0], b.params()[1], b.int(Type::I64, 0));
        let (number, given, start) = (b.variable(zero), b.block(), b.block());
        let has_argument = b.icmp_imm(IntCond::Sgt, count, 1);
        b.branch(has_argument, given, start);

        b.switch_to(given);
        let text = b.load(Type::Ptr, args, 8, Flags::empty());
        let parsed = b.call_function(self.atol, &[text])[0];
        b.set(number, parsed);
        b.jump(start, &[]);

        b.switch_to(start);
        let (number, success) = (b.get(number), b.int(Type::I32, 0));
        b.call_function(main, &[number]);
        b.ret(&[success]);
        b.finish().expect(SOUND);
    }
}
