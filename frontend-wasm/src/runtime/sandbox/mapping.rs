//! Ranges of addresses.

use std::io;
use std::ops::Range;
use std::ptr::null_mut;

/// Pages of zeros that have no access at first, and are given back on drop.
pub struct Mapping {
    range: Range<usize>,
}

impl Mapping {
    pub const PAGE: usize = 4096;

    pub fn reserve(size: usize) -> io::Result<Mapping> {
        let size = size.max(1).checked_next_multiple_of(Mapping::PAGE).ok_or(io::ErrorKind::OutOfMemory)?;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the system chooses addresses that nothing uses.
        match unsafe { libc::mmap(null_mut(), size, libc::PROT_NONE, flags, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Mapping { range: start as usize..start as usize + size }),
        }
    }

    /// A copy of machine code, which can run but not be written.
    pub fn of_code(code: &[u8]) -> io::Result<Mapping> {
        let mapping = Mapping::reserve(code.len())?;
        mapping.open(mapping.range())?;
        // SAFETY: the pages are new, writable and long enough.
        unsafe { (mapping.range.start as *mut u8).copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        mapping.protect(mapping.range(), libc::PROT_READ | libc::PROT_EXEC)?;
        Ok(mapping)
    }

    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// Lets whole pages be read and written.
    pub fn open(&self, pages: Range<usize>) -> io::Result<()> {
        self.protect(pages, libc::PROT_READ | libc::PROT_WRITE)
    }

    fn protect(&self, pages: Range<usize>, protection: i32) -> io::Result<()> {
        assert!(self.range.start <= pages.start && pages.end <= self.range.end);
        // SAFETY: the pages are this mapping's, and access is only taken from code that has not been handed out.
        match unsafe { libc::mprotect(pages.start as *mut _, pages.len(), protection) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: whatever points into the mapping is owned by its owner, or borrows from that.
        unsafe { libc::munmap(self.range.start as *mut _, self.range.len()) };
    }
}
