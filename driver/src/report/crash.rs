//! `--print-on-crash`: each thread keeps the input of its running pass, for a signal handler to write out.

use std::cell::{Cell, RefCell};
use std::ptr;

use rivus_pass_manager::targets;
use tracing::span::{Attributes, Id};
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use super::{Fields, place};

const SIGNALS: [libc::c_int; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT, libc::SIGTRAP];

thread_local! {
    /// The input of the pass that is about to start: one function, or all of them.
    static INPUT: RefCell<String> = const { RefCell::new(String::new()) };
    /// What to say for each pass that is running, the innermost last.
    static REPORTS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    /// The last of `REPORTS`. With no destructor and no lazy start, it can be read in a signal handler.
    static CURRENT: Cell<*const str> = const { Cell::new(ptr::from_ref("")) };
}

pub struct CrashReport(());

impl CrashReport {
    pub fn install() -> CrashReport {
        // SAFETY: zeroes are a valid `sigaction`, and the handler makes only calls that a handler may make.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = report as *const () as libc::sighandler_t;
            // The standard library gives each of its threads a second stack, which outlasts an overflow of the first.
            action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND;
            for signal in SIGNALS {
                libc::sigaction(signal, &action, ptr::null_mut());
            }
        }
        CrashReport(())
    }
}

/// Writes this thread's report, and lets the signal end the process.
extern "C" fn report(signal: libc::c_int) {
    // SAFETY: `CURRENT` is moved off a report before that is freed. `write` and `raise` are allowed in a handler.
    unsafe {
        let mut rest = (*CURRENT.get()).as_bytes();
        while let written @ 1.. = libc::write(libc::STDERR_FILENO, rest.as_ptr().cast(), rest.len()) {
            rest = &rest[written as usize..];
        }
        libc::raise(signal);
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for CrashReport {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if event.metadata().target() == targets::INPUT {
            INPUT.with_borrow_mut(|input| *input += &format!("{}\n\n", Fields::of(event).text("text").trim()));
        }
    }

    fn on_new_span(&self, attributes: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        if attributes.metadata().name() == "pass" {
            let fields = Fields::of(attributes);
            let (pass, place) = (fields.text("name"), place(fields.text("function")));
            let report =
                format!("error: pass `{pass}` crashed on {place}, whose text before it was:\n{}", INPUT.take());
            CURRENT.set(report.as_str());
            REPORTS.with_borrow_mut(|reports| reports.push(report));
        }
    }

    fn on_exit(&self, id: &Id, cx: Context<'_, S>) {
        if cx.span(id).is_some_and(|span| span.name() == "pass") {
            REPORTS.with_borrow_mut(|reports| {
                let _finished = reports.pop();
                CURRENT.set(ptr::from_ref(reports.last().map_or("", String::as_str)));
            });
        }
    }
}
