//! One mapping for a whole module, so that all of it is within reach of its code.

use memmap2::MmapMut;
use std::io;
use std::ops::Range;

pub(super) const PAGE: usize = 4096;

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
    map: MmapMut,
    start: usize,
}

impl Memory {
    pub fn new(size: usize, align: usize) -> io::Result<Memory> {
        let map = MmapMut::map_anon(size.max(1) + align.saturating_sub(PAGE))?;
        let start = map.as_ptr().align_offset(align);
        Ok(Memory { map, start })
    }

    pub fn address(&self) -> usize {
        self.map.as_ptr() as usize + self.start
    }

    /// Some bytes that have not been protected.
    pub fn bytes(&mut self, offset: usize, length: usize) -> &mut [u8] {
        &mut self.map[self.start + offset..][..length]
    }

    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.bytes(offset, bytes.len()).copy_from_slice(bytes);
    }

    /// Gives whole pages their final permissions.
    pub fn protect(&mut self, pages: Range<usize>, access: Access) -> io::Result<()> {
        let protection = match access {
            Access::Execute => libc::PROT_READ | libc::PROT_EXEC,
            Access::Read => libc::PROT_READ,
            Access::Write => return Ok(()),
        };
        let pages = self.bytes(pages.start, pages.len());
        // SAFETY: the pages belong to this mapping, and the loader writes nothing after it protects them.
        match unsafe { libc::mprotect(pages.as_mut_ptr().cast(), pages.len(), protection) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}
