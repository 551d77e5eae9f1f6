//! One mapping for a whole module, so that all of it is within reach of its code.

use std::io;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

pub(super) const PAGE: usize = 4096;

/// Zeroed, writable pages. Most small modules need one, and asking the system for it costs more than compiling them.
static SPARE_PAGES: Mutex<Vec<usize>> = Mutex::new(Vec::new());
/// How many are taken from the system at once. Twice as many may be kept.
const BATCH: usize = 16;

/// What a program may do with some memory. Nothing is both writable and executable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Execute,
    Read,
    Write,
}

/// Zeroed, writable pages at a fixed address, freed on drop.
#[derive(Debug)]
pub(super) struct Memory {
    mapping: Range<usize>,
    start: usize,
}

impl Memory {
    pub fn new(size: usize, align: usize) -> io::Result<Memory> {
        let length = (size.max(1) + align.saturating_sub(PAGE)).next_multiple_of(PAGE);
        let base = if length == PAGE { spare_page()? } else { map(length, 0)? };
        Ok(Memory { mapping: base..base + length, start: base.next_multiple_of(align) })
    }

    pub fn address(&self) -> usize {
        self.start
    }

    /// Some bytes that have not been protected.
    pub fn bytes(&mut self, offset: usize, length: usize) -> &mut [u8] {
        assert!(self.start + offset + length <= self.mapping.end);
        // SAFETY: the bytes are in this mapping, which is borrowed.
        unsafe { std::slice::from_raw_parts_mut((self.start + offset) as *mut u8, length) }
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.bytes(offset, bytes.len()).copy_from_slice(bytes);
    }

    /// Changes the permissions of whole pages.
    pub fn protect(&mut self, pages: Range<usize>, access: Access) -> io::Result<()> {
        let protection = match access {
            Access::Execute => libc::PROT_READ | libc::PROT_EXEC,
            Access::Read => libc::PROT_READ,
            Access::Write => libc::PROT_READ | libc::PROT_WRITE,
        };
        assert!(self.start + pages.end <= self.mapping.end);
        // SAFETY: the pages belong to this mapping, and the loader writes nothing to those that it has protected.
        match unsafe { libc::mprotect((self.start + pages.start) as *mut _, pages.len(), protection) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.mapping.len() == PAGE && self.protect(0..PAGE, Access::Write).is_ok() {
            self.bytes(0, PAGE).fill(0);
            let mut spare = SPARE_PAGES.lock().unwrap_or_else(PoisonError::into_inner);
            if spare.len() < 2 * BATCH {
                return spare.push(self.start);
            }
        }
        // SAFETY: the mapping is this object's own.
        unsafe { libc::munmap(self.mapping.start as *mut _, self.mapping.len()) };
    }
}

fn spare_page() -> io::Result<usize> {
    let mut spare = SPARE_PAGES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(page) = spare.pop() {
        return Ok(page);
    }
    let first = map(BATCH * PAGE, libc::MAP_POPULATE)?;
    spare.extend((1..BATCH).rev().map(|page| first + page * PAGE));
    Ok(first)
}

fn map(length: usize, flags: libc::c_int) -> io::Result<usize> {
    let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | flags);
    // SAFETY: a new mapping at an address of the system's choice touches nothing else.
    match unsafe { libc::mmap(std::ptr::null_mut(), length, protection, flags, -1, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        address => Ok(address as usize),
    }
}
