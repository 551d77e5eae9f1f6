//! Arguments, the environment, clocks, random numbers and waiting.

use super::Wasi;
use super::abi::{Errno, Guest, Result, checked, fail};
use crate::runtime::is_out_of_time;
use std::time::{Duration, Instant, UNIX_EPOCH};

const REALTIME: u32 = 0;
const MONOTONIC: u32 = 1;
const PROCESS_TIME: u32 = 2;
const THREAD_TIME: u32 = 3;

/// The kinds of subscription.
const CLOCK: u8 = 0;
const READABLE: u8 = 1;
const WRITABLE: u8 = 2;
const SUBSCRIPTION_SIZE: usize = 48;
const EVENT_SIZE: usize = 32;
const MOST_SUBSCRIPTIONS: u32 = 1 << 16;

/// What a subscription waits for.
enum Wait {
    Time(Duration),
    /// The entry of this index among the polled descriptors.
    Descriptor(usize),
    Nothing(Option<Errno>),
}

impl Wasi {
    pub(super) fn args_sizes_get(&mut self, guest: &mut Guest<'_>, count: u32, size: u32) -> Result {
        put_sizes(guest, &self.args, count, size)
    }

    pub(super) fn args_get(&mut self, guest: &mut Guest<'_>, pointers: u32, text: u32) -> Result {
        put_strings(guest, &self.args, pointers, text)
    }

    pub(super) fn environ_sizes_get(&mut self, guest: &mut Guest<'_>, count: u32, size: u32) -> Result {
        put_sizes(guest, &self.env, count, size)
    }

    pub(super) fn environ_get(&mut self, guest: &mut Guest<'_>, pointers: u32, text: u32) -> Result {
        put_strings(guest, &self.env, pointers, text)
    }

    pub(super) fn clock_res_get(&mut self, guest: &mut Guest<'_>, clock: u32, out: u32) -> Result {
        self.now(clock)?;
        guest.put_words(out, [1])
    }

    pub(super) fn clock_time_get(&mut self, guest: &mut Guest<'_>, clock: u32, _: u64, out: u32) -> Result {
        guest.put_words(out, [self.now(clock)?.as_nanos() as u64])
    }

    pub(super) fn random_get(&mut self, guest: &mut Guest<'_>, buffer: u32, length: u32) -> Result {
        let mut rest = guest.bytes_mut(buffer, length as usize)?;
        while !rest.is_empty() && !is_out_of_time() {
            // SAFETY: the buffer has this length.
            match checked(unsafe { libc::getrandom(rest.as_mut_ptr().cast(), rest.len(), 0) }) {
                Err(error) if error == Errno::of(libc::EINTR) => {}
                filled => rest = &mut rest[filled?..],
            }
        }
        Ok(())
    }

    pub(super) fn sched_yield(&mut self, _: &mut Guest<'_>) -> Result {
        std::thread::yield_now();
        Ok(())
    }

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
        let (start, mut polled, mut waits) = (Instant::now(), Vec::new(), Vec::new());
        for subscription in guest.bytes(subscriptions, SUBSCRIPTION_SIZE * count as usize)?.chunks(SUBSCRIPTION_SIZE) {
            let words = std::array::from_fn(|index| u64::from_le_bytes(subscription.as_chunks().0[index]));
            let wait = self.subscribe(words, &mut polled).unwrap_or_else(|error| Wait::Nothing(Some(error)));
            waits.push((words[0], words[1] as u8, wait));
        }
        let soonest = waits.iter().filter_map(|(_, _, wait)| match wait {
            Wait::Time(time) => Some(*time),
            Wait::Descriptor(_) => None,
            Wait::Nothing(_) => Some(Duration::ZERO),
        });
        poll(&mut polled, soonest.min())?;

        let (waited, mut happened) = (start.elapsed(), 0);
        for (user_data, kind, wait) in waits {
            let (error, has_hung_up) = match wait {
                Wait::Time(time) if time <= waited => (None, false),
                Wait::Descriptor(index) if polled[index].revents != 0 => {
                    (None, polled[index].revents & libc::POLLHUP != 0)
                }
                Wait::Nothing(error) => (error, false),
                _ => continue,
            };
            let outcome = u64::from(error.map_or(0, |error| error.0)) | u64::from(kind) << 16;
            // How many bytes are ready is not known, so it says one.
            let words = [user_data, outcome, u64::from(kind != CLOCK), has_hung_up.into()];
            guest.put_words(events + (EVENT_SIZE * happened) as u32, words)?;
            happened += 1;
        }
        guest.put_size(out, happened)
    }

    fn subscribe(&self, [_, kind, subject, time, _, flags]: [u64; 6], polled: &mut Vec<libc::pollfd>) -> Result<Wait> {
        const ABSOLUTE: u64 = 1;
        let events = match kind as u8 {
            CLOCK => {
                let (now, time) = (self.now(subject as u32)?, Duration::from_nanos(time));
                return Ok(Wait::Time(if flags & ABSOLUTE != 0 { time.saturating_sub(now) } else { time }));
            }
            READABLE => libc::POLLIN,
            WRITABLE => libc::POLLOUT,
            _ => return fail(libc::EINVAL),
        };
        let Some(fd) = self.descriptors.get(subject as u32)?.pollable() else { return Ok(Wait::Nothing(None)) };
        polled.push(libc::pollfd { fd, events, revents: 0 });
        Ok(Wait::Descriptor(polled.len() - 1))
    }

    /// A guest has one thread, whose time is that of the host's thread that runs it.
    fn now(&self, clock: u32) -> Result<Duration> {
        match clock {
            REALTIME => Ok(UNIX_EPOCH.elapsed().unwrap_or_default()),
            MONOTONIC => Ok(self.start.elapsed()),
            PROCESS_TIME | THREAD_TIME => {
                let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
                // SAFETY: it only fills in the structure.
                checked(unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) } as isize)?;
                Ok(Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
            }
            _ => fail(libc::EINVAL),
        }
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

fn put_sizes(guest: &mut Guest<'_>, strings: &[Vec<u8>], count: u32, size: u32) -> Result {
    guest.put_size(count, strings.len())?;
    guest.put_size(size, strings.iter().map(Vec::len).sum())
}

fn put_strings(guest: &mut Guest<'_>, strings: &[Vec<u8>], pointers: u32, text: u32) -> Result {
    guest.put(text, &strings.concat())?;
    let mut next = text;
    for (pointer, string) in guest.bytes_mut(pointers, 4 * strings.len())?.as_chunks_mut().0.iter_mut().zip(strings) {
        *pointer = next.to_le_bytes();
        next = next.wrapping_add(string.len() as u32);
    }
    Ok(())
}
