//! The `rivus` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How long freed memory stays with the process. What one pass frees the next one needs, and the system would have to
/// clear it again.
const PURGE_DELAY_MS: std::ffi::c_long = 10_000;
const NEVER: std::ffi::c_long = -1;

fn main() -> std::process::ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MS);
    let code = rivus::cli::main(rivus::registry());
    // The allocator would give it all back piece by piece, just before the exit takes it at once.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, NEVER);
    code
}
