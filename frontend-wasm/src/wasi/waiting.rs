//! `poll_oneoff`: the guest *subscribes* to times and descriptors, and gets an *event* for each that is ready.

use super::Wasi;
use super::abi::{Errno, Guest, Result, checked, fail};
use crate::runtime::is_out_of_time;
use std::time::{Duration, Instant};

/// The kinds of subscription.
const CLOCK: u8 = 0;
const READABLE: u8 = 1;
const WRITABLE: u8 = 2;

const SUBSCRIPTION_SIZE: usize = 48;
const EVENT_SIZE: usize = 32;
const MOST_SUBSCRIPTIONS: u32 = 1 << 16;

struct Subscription {
    /// The guest's own name for it, which its event repeats.
    user_data: u64,
    kind: u8,
    wait: Wait,
}

/// What a subscription waits for.
enum Wait {
    Time(Duration),
    /// The entry of this index among the polled descriptors.
    Descriptor(usize),
    /// It is ready at once, or has failed.
    Nothing(Option<Errno>),
}

impl Wasi {
    pub(super) fn poll_oneoff(
        &mut self,
        guest: &mut Guest<'_>,
        subscriptions: u32,
        events: u32,
        count: u32,
        out: u32,
    ) -> Result {
        if !(1..=MOST_SUBSCRIPTIONS).contains(&count) {
            return fail(libc::EINVAL);
        }
        guest.range(events, EVENT_SIZE * count as usize)?;
        let (start, mut polled) = (Instant::now(), Vec::new());
        let (subscriptions, _) = guest.bytes(subscriptions, SUBSCRIPTION_SIZE * count as usize)?.as_chunks();
        let subscriptions: Vec<_> = subscriptions.iter().map(|bytes| self.subscribe(bytes, &mut polled)).collect();
        poll(&mut polled, subscriptions.iter().filter_map(Subscription::longest_wait).min())?;

        let (waited, mut happened) = (start.elapsed(), 0);
        for event in subscriptions.iter().filter_map(|subscription| subscription.event(waited, &polled)) {
            guest.put_words(events + (EVENT_SIZE * happened) as u32, event)?;
            happened += 1;
        }
        guest.put_size(out, happened)
    }

    /// Reads a subscription, and adds its descriptor to `polled` if the system has to watch it.
    fn subscribe(&self, bytes: &[u8; SUBSCRIPTION_SIZE], polled: &mut Vec<libc::pollfd>) -> Subscription {
        const ABSOLUTE: u64 = 1;
        let [user_data, kind, clock_or_fd, time, _precision, flags] =
            std::array::from_fn(|index| u64::from_le_bytes(bytes.as_chunks().0[index]));
        let mut watch = |events| {
            let Some(fd) = self.descriptors.get(clock_or_fd as u32)?.pollable() else { return Ok(Wait::Nothing(None)) };
            polled.push(libc::pollfd { fd, events, revents: 0 });
            Ok(Wait::Descriptor(polled.len() - 1))
        };
        let (kind, time) = (kind as u8, Duration::from_nanos(time));
        let time_from = |now| if flags & ABSOLUTE != 0 { time.saturating_sub(now) } else { time };
        let wait = match kind {
            CLOCK => self.now(clock_or_fd as u32).map(time_from).map(Wait::Time),
            READABLE => watch(libc::POLLIN),
            WRITABLE => watch(libc::POLLOUT),
            _ => fail(libc::EINVAL),
        };
        Subscription { user_data, kind, wait: wait.unwrap_or_else(|error| Wait::Nothing(Some(error))) }
    }
}

impl Subscription {
    fn longest_wait(&self) -> Option<Duration> {
        match self.wait {
            Wait::Time(time) => Some(time),
            Wait::Descriptor(_) => None,
            Wait::Nothing(_) => Some(Duration::ZERO),
        }
    }

    /// The words of its event, if that has happened.
    fn event(&self, waited: Duration, polled: &[libc::pollfd]) -> Option<[u64; 4]> {
        let (error, has_hung_up) = match self.wait {
            Wait::Time(time) if time <= waited => (None, false),
            Wait::Descriptor(index) if polled[index].revents != 0 => (None, polled[index].revents & libc::POLLHUP != 0),
            Wait::Nothing(error) => (error, false),
            _ => return None,
        };
        let outcome = u64::from(error.map_or(0, |error| error.0)) | u64::from(self.kind) << 16;
        // How many bytes are ready is not known, so it says one.
        Some([self.user_data, outcome, u64::from(self.kind != CLOCK), has_hung_up.into()])
    }
}

/// Only the guest's time limit cuts the wait short.
fn poll(descriptors: &mut [libc::pollfd], longest: Option<Duration>) -> Result {
    let start = Instant::now();
    loop {
        let left = longest.map(|longest| longest.saturating_sub(start.elapsed()));
        let left =
            left.map(|left| libc::timespec { tv_sec: left.as_secs() as i64, tv_nsec: left.subsec_nanos().into() });
        let timeout = left.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: the array has this length, and the other pointers are valid or null.
        let ready = unsafe { libc::ppoll(descriptors.as_mut_ptr(), descriptors.len() as _, timeout, std::ptr::null()) };
        match checked(ready as isize) {
            Err(error) if error == Errno::of(libc::EINTR) && !is_out_of_time() => {}
            outcome => return outcome.map(drop),
        }
    }
}
