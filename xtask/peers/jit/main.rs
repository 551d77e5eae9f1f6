//! Rivus as a library, and `cranelift-jit` at `speed` with no verifier, on the same work. JIT is `rivus` or `cranelift`.
//!
//! ```text
//! jit-peer latency JIT INSTRUCTIONS   prints the seconds from building a function to its result, and that result
//! jit-peer cycles JIT COUNT           prints the resident KiB after a tenth of the cycles, and after all
//! jit-peer run JIT FILE NUMBER        runs a Brook program
//! ```

mod cranelift;
mod recipe;
mod rivus_side;
mod translate;

use std::ffi::{CString, c_char};

use anyhow::{Context, Result, bail};

use recipe::Recipe;

/// How many instructions one timing covers, so that the clock's own cost does not show.
const BATCH: usize = 5_000;
const TIMINGS: usize = 7;
const CYCLE_SIZE: usize = 30;

type Main = unsafe extern "C" fn(i32, *const *const c_char) -> i32;

/// A compiler, with all that it keeps from one function to the next.
trait Jit {
    /// Builds and compiles a function, which lives until `free`.
    fn define(&mut self, recipe: &Recipe) -> Result<recipe::Function>;
    /// Frees all functions.
    fn free(&mut self) -> Result<()>;
    /// Compiles a whole program as well as it can.
    fn load(&mut self, module: rivus::cfg::Module) -> Result<Main>;
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    let jit: &mut dyn Jit = match args.get(1) {
        Some(&"rivus") => &mut rivus_side::Rivus::new(),
        Some(&"cranelift") => &mut cranelift::Cranelift::new()?,
        _ => bail!("the second argument is `rivus` or `cranelift`"),
    };
    match args[..] {
        ["latency", _, size] => latency(jit, size.parse()?),
        ["cycles", _, count] => cycles(jit, count.parse()?),
        ["run", _, file, number] => {
            let main = jit.load(brook::compile(&std::fs::read_to_string(file)?)?)?;
            let number = CString::new(number)?;
            // SAFETY: the benchmark passes its own programs.
            unsafe { main(2, [c"brook".as_ptr(), number.as_ptr(), std::ptr::null()].as_ptr()) };
            Ok(())
        }
        _ => bail!("expected `latency JIT INSTRUCTIONS`, `cycles JIT COUNT` or `run JIT FILE NUMBER`"),
    }
}

fn latency(jit: &mut dyn Jit, size: usize) -> Result<()> {
    let recipes: Vec<_> = (0..BATCH.div_ceil(size)).map(|seed| Recipe::new(size, seed as u64)).collect();
    let (mut best, mut checksum) = (f64::INFINITY, 0u64);
    for _ in 0..TIMINGS.min(50 * BATCH / size).max(1) {
        let start = processor_seconds();
        for recipe in &recipes {
            checksum = checksum.rotate_left(1) ^ recipe::call(jit.define(recipe)?);
        }
        best = best.min((processor_seconds() - start) / recipes.len() as f64);
        jit.free()?;
    }
    println!("{best} {checksum}");
    Ok(())
}

fn cycles(jit: &mut dyn Jit, count: u64) -> Result<()> {
    let mut warm = 0;
    for cycle in 0..count {
        if cycle == count / 10 {
            warm = resident_kib()?;
        }
        std::hint::black_box(recipe::call(jit.define(&Recipe::new(CYCLE_SIZE, cycle))?));
        jit.free()?;
    }
    println!("{warm} {}", resident_kib()?);
    Ok(())
}

/// User and system time, on all threads.
///
/// `CLOCK_PROCESS_CPUTIME_ID` will not do: under the benchmark's limit on processor time it lags by up to a tick of the
/// kernel, which is as long as a batch.
fn processor_seconds() -> f64 {
    // SAFETY: an `rusage` holds only integers.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: the pointer is to a live local.
    unsafe { libc::getrusage(libc::RUSAGE_SELF, &mut usage) };
    [usage.ru_utime, usage.ru_stime].iter().map(|time| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6).sum()
}

fn resident_kib() -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("the kernel reports no size")?;
    Ok(line.trim_end_matches("kB").trim().parse()?)
}
