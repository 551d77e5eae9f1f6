//! Checks that lowering keeps the meaning of each operation. Every probe runs as legal IR in the interpreter,
//! and as machine code.

mod arithmetic;
mod control;
mod memory;
mod probe;

use rivus_ir_cfg::generate::{self, Features};
use rivus_ir_cfg::interpret::{Stop, run};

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
