//! Reads LLVM IR files, verifies the results and reports how long reading took.
//!
//! `cargo run --release -p rivus-frontend-llvm --example read -- FILE.ll...`

use std::process::ExitCode;
use std::time::Instant;

fn main() -> ExitCode {
    let mut status = ExitCode::SUCCESS;
    for path in std::env::args().skip(1) {
        if let Err(error) = read(&path) {
            eprintln!("{path}:{error}");
            status = ExitCode::FAILURE;
        }
    }
    status
}

fn read(path: &str) -> Result<(), Box<dyn std::error::Error>> {
    let text = std::fs::read(path)?;
    let start = Instant::now();
    let module = rivus_frontend_llvm::parse(&text)?;
    let elapsed = start.elapsed();
    rivus_ir_cfg::verify::verify_module(&module)?;
    let size: usize = module.functions().map(|function| function.size()).sum();
    println!("{path}: {size} instructions in {elapsed:.1?}");
    Ok(())
}
