//! Arguments, the environment, clocks and random numbers.

use super::Wasi;
use super::abi::{Errno, Guest, Result, checked, fail};
use crate::runtime::is_out_of_time;
use std::time::{Duration, UNIX_EPOCH};

const REALTIME: u32 = 0;
const MONOTONIC: u32 = 1;
const PROCESS_TIME: u32 = 2;
const THREAD_TIME: u32 = 3;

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

    /// A guest has one thread, whose time is that of the host's thread that runs it.
    pub(super) fn now(&self, clock: u32) -> Result<Duration> {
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
