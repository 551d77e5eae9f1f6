//! Fatal signals during compilation: a segmentation fault, an abort or a stack overflow.
//!
//! A handler may do next to nothing. So it only notes what its thread was doing, wakes a thread that has waited for
//! this, and lets the signal end the process once that has reported.

use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use libc::c_int;
use rivus_pass_manager::Activity;

const SIGNALS: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "SIGSEGV, perhaps a stack overflow"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGABRT, "SIGABRT"),
    (libc::SIGTRAP, "SIGTRAP"),
];

/// The report may need a lock that the crashed thread holds, so the wait for it has an end.
const PATIENCE_MS: c_int = 30_000;

/// What went wrong first.
pub struct Crash {
    pub signal: &'static str,
    pub activity: Option<Activity>,
}

static HAS_CRASHED: AtomicBool = AtomicBool::new(false);
static CRASH: OnceLock<Crash> = OnceLock::new();
/// The handlers' end of their line to the reporter.
static LINE: AtomicI32 = AtomicI32::new(-1);

/// Does `work`. If a signal is about to end the process meanwhile, `report` is called first, on another thread.
pub fn guarded<T>(report: impl FnOnce(&Crash) + Send, work: impl FnOnce() -> T) -> T {
    let Ok((handlers, mut reporter)) = UnixStream::pair() else { return work() };
    std::thread::scope(|scope| {
        let wait = move || {
            // The line is closed without a word if all goes well.
            if reporter.read_exact(&mut [0]).is_ok() {
                report(CRASH.wait());
                let _ = reporter.write_all(&[0]);
            }
        };
        let _handlers = std::thread::Builder::new().spawn_scoped(scope, wait).map(|_| Handlers::install(handlers));
        work()
    })
}

/// While this lives, [`handle`] takes the signals.
struct Handlers {
    previous: [libc::sigaction; SIGNALS.len()],
    _line: UnixStream,
}

impl Handlers {
    fn install(line: UnixStream) -> Handlers {
        LINE.store(line.as_raw_fd(), Ordering::SeqCst);
        // SAFETY: zeroes are a valid `sigaction`, and the handler makes only calls that a handler may make.
        let previous = SIGNALS.map(|(signal, _)| unsafe {
            let [mut action, mut previous]: [libc::sigaction; 2] = std::mem::zeroed();
            action.sa_sigaction = handle as *const () as libc::sighandler_t;
            // The standard library gives each of its threads a second stack, which outlasts an overflow of the first.
            action.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(signal, &action, &mut previous);
            previous
        });
        Handlers { previous, _line: line }
    }
}

impl Drop for Handlers {
    fn drop(&mut self) {
        for ((signal, _), previous) in SIGNALS.into_iter().zip(&self.previous) {
            // SAFETY: this puts back what was there, unless loaded code has since installed a handler of its own.
            unsafe {
                let mut current: libc::sigaction = std::mem::zeroed();
                libc::sigaction(signal, ptr::null(), &mut current);
                if current.sa_sigaction == handle as *const () as libc::sighandler_t {
                    libc::sigaction(signal, previous, ptr::null_mut());
                }
            }
        }
        LINE.store(-1, Ordering::SeqCst);
    }
}

extern "C" fn handle(number: c_int) {
    let line = LINE.load(Ordering::SeqCst);
    // SAFETY: these calls are allowed in a handler, and their buffers are valid. Only one thread ever sets `CRASH`,
    // which so never blocks.
    unsafe {
        if line >= 0 {
            if !HAS_CRASHED.swap(true, Ordering::SeqCst) {
                let signal = SIGNALS.iter().find(|(known, _)| *known == number).map_or("", |(_, name)| name);
                let _ = CRASH.set(Crash { signal, activity: Activity::current() });
                libc::write(line, [0u8].as_ptr().cast(), 1);
            }
            libc::poll(&mut libc::pollfd { fd: line, events: libc::POLLIN, revents: 0 }, 1, PATIENCE_MS);
        }
        libc::signal(number, libc::SIG_DFL);
        libc::raise(number);
    }
}
