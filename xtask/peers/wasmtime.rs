//! Wasmtime with Cranelift, as the benchmark's peer. It compiles on one thread, at `speed`, with no verifier.
//!
//! ```text
//! wasmtime-peer build MODULE CPU OUT
//! wasmtime-peer run OUT CPU [ARGS]
//! ```

use std::io::Write;
use std::time::UNIX_EPOCH;

use wasmtime::{Caller, Config, Engine, Linker, Module, OptLevel, Result, Store, Val, bail};

const V2: &[&str] = &["has_sse3", "has_ssse3", "has_sse41", "has_sse42", "has_popcnt", "has_cmpxchg16b"];
const V3: &[&str] = &["has_avx", "has_avx2", "has_fma", "has_bmi1", "has_bmi2", "has_lzcnt"];
const BAD_DESCRIPTOR: i32 = 8;

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match &args[..] {
        [command, module, cpu, out] if command == "build" => {
            Ok(std::fs::write(out, engine(cpu)?.precompile_module(&std::fs::read(module)?)?)?)
        }
        [command, built, cpu, rest @ ..] if command == "run" => {
            run(&engine(cpu)?, built, [built].into_iter().chain(rest).map(|arg| format!("{arg}\0")).collect())
        }
        _ => bail!("expected `build MODULE CPU OUT` or `run OUT CPU [ARGS]`"),
    }
}

fn engine(cpu: &str) -> Result<Engine> {
    let mut config = Config::new();
    // With a target, Cranelift assumes only the features that it is told of.
    config.target("x86_64-unknown-linux-gnu")?.cranelift_opt_level(OptLevel::Speed).cranelift_debug_verifier(false);
    for feature in V2.iter().chain(if cpu == "x86-64-v3" { V3 } else { &[] }) {
        // SAFETY: Wasmtime checks the features against the host's when it loads the code.
        unsafe { config.cranelift_flag_enable(feature) };
    }
    Engine::new(&config)
}

fn run(engine: &Engine, built: &str, args: Vec<String>) -> Result<()> {
    // SAFETY: the benchmark passes what `build` wrote.
    let module = unsafe { Module::deserialize_file(engine, built) }?;
    let mut linker = Linker::new(engine);
    for import in module.imports() {
        let (name, ty) = (import.name().to_owned(), import.ty().unwrap_func().clone());
        linker.func_new(
            import.module(),
            import.name(),
            ty,
            move |mut caller: Caller<'_, Vec<String>>, params, out| {
                let memory = caller.get_export("memory").and_then(|export| export.into_memory());
                let (memory, args) = memory.expect("a WASI command exports its memory").data_and_store_mut(&mut caller);
                let params: Vec<usize> = params.iter().map(|param| param.i32().unwrap_or(0) as u32 as usize).collect();
                out[0] = Val::I32(system_call(&name, &params, memory, args)?);
                Ok(())
            },
        )?;
    }
    let mut store = Store::new(engine, args);
    linker.instantiate(&mut store, &module)?.get_typed_func::<(), ()>(&mut store, "_start")?.call(&mut store, ())
}

/// As much of WASI as the workloads use: arguments, an empty environment, the time, output and the exit.
fn system_call(name: &str, params: &[usize], memory: &mut [u8], args: &[String]) -> Result<i32> {
    let word = |memory: &[u8], at: usize| u32::from_le_bytes(std::array::from_fn(|byte| memory[at + byte])) as usize;
    let put = |memory: &mut [u8], at: usize, bytes: &[u8]| memory[at..][..bytes.len()].copy_from_slice(bytes);
    let put_word = |memory: &mut [u8], at: usize, word: usize| put(memory, at, &(word as u32).to_le_bytes());
    let strings = if name.starts_with("args") { args } else { &[] };
    match (name, params) {
        ("args_sizes_get" | "environ_sizes_get", &[count, size]) => {
            put_word(memory, count, strings.len());
            put_word(memory, size, strings.concat().len());
        }
        ("args_get" | "environ_get", &[pointers, mut text]) => {
            for (index, string) in strings.iter().enumerate() {
                put_word(memory, pointers + 4 * index, text);
                put(memory, text, string.as_bytes());
                text += string.len();
            }
        }
        ("clock_time_get", &[_, _, time]) => {
            put(memory, time, &(UNIX_EPOCH.elapsed()?.as_nanos() as u64).to_le_bytes())
        }
        ("fd_write", &[descriptor, vectors, count, written]) => {
            let piece = |index| &memory[word(memory, vectors + 8 * index)..][..word(memory, vectors + 8 * index + 4)];
            let bytes = (0..count).map(piece).collect::<Vec<_>>().concat();
            if descriptor == 1 { std::io::stdout().write_all(&bytes) } else { std::io::stderr().write_all(&bytes) }?;
            put_word(memory, written, bytes.len());
        }
        ("proc_exit", &[status]) => std::process::exit(status as i32),
        _ => return Ok(BAD_DESCRIPTOR),
    }
    Ok(0)
}
