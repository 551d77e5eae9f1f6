//! Checks that lowering keeps the meaning of each operation. Every probe runs as legal IR in the interpreter,
//! and as machine code.

mod arithmetic;
mod control;
mod memory;
mod probe;

use rivus_backend_x64::legalize::legalize;
use rivus_ir_cfg::generate::{self, Features};
use rivus_ir_cfg::interpret::{Stop, run};
use rivus_ir_cfg::text::parse_module;

#[test]
fn generated_programs_keep_their_results() {
    generate::for_each_seed(200, |seed| {
        let module = generate::module_with(seed, Features::all() - Features::OTHER_FLOATS);
        match run(&probe::legalized(&module), generate::ENTRY, &[seed.into()]) {
            // The interpreter lacks most of the run-time routines.
            Err(error) if matches!(error.stop, Stop::Unsupported(_)) => {}
            result => assert_eq!(result, run(&module, generate::ENTRY, &[seed.into()])),
        }
    });
}

#[test]
fn a_wide_vector_in_a_signature_is_refused() {
    let module = parse_module("rivus cfg 1\nfunc @f(v256) {\nb0(v0: v256):\nreturn\n}").unwrap();
    let error = legalize(&mut module.functions().next().unwrap().clone()).unwrap_err();
    assert_eq!(error.to_string(), "unsupported: a 256-bit vector as an argument or a result");
}
