//! A memory, with the header and the context below it.

use super::Mapping;
use super::activation::serve;
use crate::contract::{Header, RESERVATION};
use crate::{Bounds, PAGE_SIZE};
use std::io;
use std::ops::Range;

const MOST_PAGES: u32 = 1 << 16;

/// The addresses that `gs` points into while a guest runs. An instance without a memory of its own has one too, for its
/// context.
pub struct Segment {
    mapping: Mapping,
    base: usize,
    max_pages: Option<u32>,
}

impl Segment {
    /// Makes room for a context of this size, and for a memory if there is one.
    pub fn new(context_size: usize, memory: Option<Bounds>) -> io::Result<Segment> {
        let below = (size_of::<Header>() + context_size).next_multiple_of(Mapping::PAGE);
        let mapping = Mapping::reserve(below + memory.map_or(0, |_| RESERVATION))?;
        let base = mapping.range().start + below;
        let size = memory.map_or(0, |bounds| bounds.min as usize * PAGE_SIZE);
        mapping.open(base - below..base + size)?;
        let mut segment = Segment { mapping, base, max_pages: memory.and_then(|bounds| bounds.max) };
        let [serve, memmove, memset] =
            [serve as *const (), libc::memmove as *const (), libc::memset as *const ()].map(|code| code as usize);
        *segment.header_mut() = Header { base, size, serve, memmove, memset, ..Header::default() };
        Ok(segment)
    }

    pub fn base(&self) -> usize {
        self.base
    }

    /// Every address that an access to the memory can have.
    pub fn reach(&self) -> Range<usize> {
        self.base..self.mapping.range().end
    }

    pub fn header(&self) -> &Header {
        // SAFETY: the header is there, and the guest changes it only while the store is borrowed mutably.
        unsafe { &*(self.base as *const Header).sub(1) }
    }

    pub fn header_mut(&mut self) -> &mut Header {
        // SAFETY: as for `header`.
        unsafe { &mut *(self.base as *mut Header).sub(1) }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: these pages are open, and the guest changes them only while the store is borrowed mutably.
        unsafe { std::slice::from_raw_parts(self.base as *const u8, self.header().size) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `bytes`.
        unsafe { std::slice::from_raw_parts_mut(self.base as *mut u8, self.header().size) }
    }

    /// The size now, and the greatest.
    pub fn bounds(&self) -> Bounds {
        Bounds { min: (self.header().size / PAGE_SIZE) as u32, max: self.max_pages }
    }

    /// Adds pages, unless the memory would pass its maximum or `limit` bytes. Gives the old number.
    pub fn grow(&mut self, pages: u32, limit: usize) -> Option<u32> {
        let old = self.bounds().min;
        let new = old.checked_add(pages).filter(|&new| new <= self.max_pages.unwrap_or(MOST_PAGES).min(MOST_PAGES))?;
        let size = Some(new as usize * PAGE_SIZE).filter(|&size| size <= limit)?;
        self.mapping.open(self.base + self.header().size..self.base + size).ok()?;
        self.header_mut().size = size;
        Some(old)
    }
}
