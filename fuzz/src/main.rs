//! The libFuzzer target for the parsers. `RIVUS_FUZZ_LANGUAGE` is `llvm`, `bitcode` or `riv`.
#![no_main]

mod mutate;
mod properties;

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use rivus::Language;

/// An input that takes longer is a hang. libFuzzer's own limit is on the clock, which a busy machine runs out.
const CPU_SECONDS: libc::time_t = 5;

static LANGUAGE: LazyLock<Language> = LazyLock::new(|| match std::env::var("RIVUS_FUZZ_LANGUAGE").as_deref() {
    Ok("llvm") => Language::Llvm,
    Ok("bitcode") => Language::Bitcode,
    Ok("riv") => Language::Rivus,
    _ => panic!("set RIVUS_FUZZ_LANGUAGE to `llvm`, `bitcode` or `riv`"),
});

fuzz_target!(init: abort_when_the_timer_ends(), |text: &[u8]| {
    restart_timer();
    properties::check(*LANGUAGE, text);
});

fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mutate = if *LANGUAGE == Language::Bitcode { mutate::by_bits } else { mutate::by_tokens };
    match mutate(&buffer[..size], seed).filter(|text| text.len() <= max_size) {
        Some(text) => {
            buffer[..text.len()].copy_from_slice(&text);
            text.len()
        }
        None => fuzzer_mutate(buffer, size, max_size),
    }
});

/// libFuzzer saves the input of a run that aborts.
fn abort_when_the_timer_ends() {
    extern "C" fn report_hang(_signal: libc::c_int) {
        let message = "hang: the input used up its processor time\n";
        // SAFETY: the pointer and the length are those of a string, and a signal handler may call `write`.
        unsafe { libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len()) };
        std::process::abort();
    }
    // SAFETY: the handler has the type that `signal` expects.
    unsafe { libc::signal(libc::SIGPROF, report_hang as *const () as libc::sighandler_t) };
}

fn restart_timer() {
    let seconds = |tv_sec| libc::timeval { tv_sec, tv_usec: 0 };
    let timer = libc::itimerval { it_value: seconds(CPU_SECONDS), it_interval: seconds(0) };
    // SAFETY: the first pointer is to a live local, and the second may be null.
    unsafe { libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut()) };
}
