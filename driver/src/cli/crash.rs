//! Fatal signals during compilation: a segmentation fault, an abort or a stack overflow.
//!
//! The thread that crashed has a small stack, and its allocator and thread-locals may be half way through a change. So
//! the handler only notes what it was doing, has a new thread report, and then lets the signal end the process.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use libc::{c_int, c_uint};
use rivus_pass_manager::Activity;

const SIGNALS: [(c_int, &str); 6] = [
    (libc::SIGSEGV, "SIGSEGV, perhaps a stack overflow"),
    (libc::SIGBUS, "SIGBUS"),
    (libc::SIGILL, "SIGILL"),
    (libc::SIGFPE, "SIGFPE"),
    (libc::SIGABRT, "SIGABRT"),
    (libc::SIGTRAP, "SIGTRAP"),
];

/// Starting a thread or reporting may need a lock that the crashed thread holds, so an alarm ends the wait.
const PATIENCE_SECONDS: c_uint = 30;

/// A process's first thread is started by way of the dynamic linker, for which the usual stack for signals is tight.
const SIGNAL_STACK_BYTES: usize = 64 << 10;

/// What went wrong first.
pub struct Crash {
    pub signal: &'static str,
    pub activity: Option<Activity>,
}

type Report<'a> = &'a (dyn Fn(&Crash) + Sync);

static HAS_CRASHED: AtomicBool = AtomicBool::new(false);
/// Null unless a [`Guard`] lives.
static REPORT: AtomicPtr<Report<'static>> = AtomicPtr::new(ptr::null_mut());

/// Does `work`. If a signal is about to end the process meanwhile, `report` is called first, on another thread.
pub fn guarded<T>(report: Report<'_>, work: impl FnOnce() -> T) -> T {
    REPORT.store(ptr::from_ref(&report).cast_mut().cast(), Ordering::SeqCst);
    let _guard = Guard::install();
    work()
}

/// While this lives, [`handle`] takes the signals.
struct Guard {
    previous: [libc::sigaction; SIGNALS.len()],
}

impl Guard {
    fn install() -> Guard {
        let stack = Box::leak(Box::<[u8; SIGNAL_STACK_BYTES]>::new_uninit());
        let stack = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: SIGNAL_STACK_BYTES };
        // SAFETY: the memory is never freed, and has no other use.
        unsafe { libc::sigaltstack(&stack, ptr::null_mut()) };
        // SAFETY: zeroes are a valid `sigaction`.
        let previous = SIGNALS.map(|(signal, _)| unsafe {
            let [mut action, mut previous]: [libc::sigaction; 2] = std::mem::zeroed();
            action.sa_sigaction = handle as *const () as libc::sighandler_t;
            // That stack outlasts an overflow of the first. The standard library gives one to each of its threads.
            action.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(signal, &action, &mut previous);
            previous
        });
        Guard { previous }
    }
}

impl Drop for Guard {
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
        REPORT.store(ptr::null_mut(), Ordering::SeqCst);
        // Another thread may be using the report. It ends the process when it is done.
        while HAS_CRASHED.load(Ordering::SeqCst) {
            std::thread::park();
        }
    }
}

extern "C" fn handle(number: c_int) {
    let is_first = !HAS_CRASHED.swap(true, Ordering::SeqCst);
    // SAFETY: the guard waits for whoever has found the report after saying that it has crashed, and the job outlives
    // its thread. POSIX does not allow `pthread_create` here, since it takes locks; the alarm covers those. A thread
    // that waited for a crash instead would cost each small compilation a tenth of its time.
    unsafe {
        if !is_first {
            libc::sleep(PATIENCE_SECONDS);
        } else if let Some(&report) = REPORT.load(Ordering::SeqCst).as_ref() {
            let signal = SIGNALS.iter().find(|(known, _)| *known == number).map_or("", |(_, name)| name);
            let (mut job, mut thread): (Job<'_>, _) = ((report, Crash { signal, activity: Activity::current() }), 0);
            libc::alarm(PATIENCE_SECONDS);
            if libc::pthread_create(&mut thread, ptr::null(), run_job, (&raw mut job).cast()) == 0 {
                libc::pthread_join(thread, ptr::null_mut());
            }
        }
        libc::signal(number, libc::SIG_DFL);
        libc::raise(number);
    }
}

type Job<'a> = (Report<'a>, Crash);

extern "C" fn run_job(job: *mut c_void) -> *mut c_void {
    // SAFETY: this is the job of `handle`, which waits.
    let (report, crash) = unsafe { &*job.cast::<Job<'_>>() };
    let _ = catch_unwind(AssertUnwindSafe(|| report(crash)));
    ptr::null_mut()
}
