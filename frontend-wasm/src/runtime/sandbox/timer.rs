//! Time limits. When one has passed, a timer sends the thread a signal, a *tick*, and then one every millisecond.
//!
//! A tick that finds the thread in a guest's code stops that guest. One that finds it in the host only interrupts a
//! system call, and the guest is stopped when the host returns to it. The deadline belongs to the thread and not to a
//! call, so it holds for all the guests that are entered through the host before the timer is dropped.

use super::signals::{check, handle_ticks};
use libc::{c_int, siginfo_t};
use std::cell::Cell;
use std::io;
use std::mem::zeroed;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

/// Few programs use it, and by default it does nothing.
pub(super) const TICK: c_int = libc::SIGURG;
const TICK_INTERVAL: Duration = Duration::from_millis(1);
/// Tells the ticks of our timers from other signals of that number.
const TICK_MARK: usize = usize::from_le_bytes(*b"rivuswsm");

thread_local! {
    /// The earliest of this thread's timers.
    static DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Until it is dropped: stops whatever guest this thread runs once the time has passed.
pub struct Timer {
    id: libc::timer_t,
    outer_mask: libc::sigset_t,
    outer_deadline: Option<Instant>,
}

impl Timer {
    pub fn start(limit: Duration) -> io::Result<Timer> {
        handle_ticks();
        let timespec = |time: Duration| libc::timespec {
            tv_sec: time.as_secs().try_into().unwrap_or(i64::MAX),
            tv_nsec: time.subsec_nanos().into(),
        };
        // A time of zero would switch the timer off.
        let it_value = timespec(limit.max(Duration::from_nanos(1)));
        // It is reckoned before the timer starts, so it has passed by the first tick.
        let deadline = DEADLINE.get().into_iter().chain(Instant::now().checked_add(limit)).min();
        // SAFETY: zeros are valid for all these structures, and the signal has its handler.
        unsafe {
            let mut event: libc::sigevent = zeroed();
            (event.sigev_notify, event.sigev_notify_thread_id) = (libc::SIGEV_THREAD_ID, libc::gettid());
            (event.sigev_signo, event.sigev_value.sival_ptr) = (TICK, TICK_MARK as *mut _);
            let mut id = null_mut();
            check(libc::timer_create(libc::CLOCK_MONOTONIC, &mut event, &mut id))?;
            let mut timer = Timer { id, outer_mask: zeroed(), outer_deadline: DEADLINE.replace(deadline) };
            let mut only_tick = zeroed();
            libc::sigaddset(&mut only_tick, TICK);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &only_tick, &mut timer.outer_mask);
            let times = libc::itimerspec { it_value, it_interval: timespec(TICK_INTERVAL) };
            check(libc::timer_settime(id, 0, &times, null_mut()))?;
            Ok(timer)
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is ours, and the mask is the one that this thread had.
        unsafe {
            libc::timer_delete(self.id);
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.outer_mask, null_mut());
        }
        DEADLINE.set(self.outer_deadline);
    }
}

/// Whether a time limit of this thread has passed. Without one, it does not read the clock.
pub fn is_out_of_time() -> bool {
    DEADLINE.get().is_some_and(|deadline| Instant::now() >= deadline)
}

pub(super) fn is_tick(info: &siginfo_t) -> bool {
    // SAFETY: a timer's signal has a value.
    info.si_signo == TICK
        && info.si_code == libc::SI_TIMER
        && unsafe { info.si_value() }.sival_ptr as usize == TICK_MARK
}
