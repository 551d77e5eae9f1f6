//! Where each part of a module goes in its mapping.
//!
//! The mapping holds code, stubs, the offset table and the unwind table; then constants and the first contents of
//! thread-locals; then variables. Each of the three starts on a page of its own, so a small function takes one page.

use super::needs::{Import, Needs};
use crate::output::image::section::SectionKind;
use crate::output::image::{Image, MAX_SIZE};
use crate::output::jit::host::STUB_SIZE;
use crate::output::jit::memory::{Access, PAGE};
use crate::output::{Error, unwind};
use std::ops::Range;

/// Offsets into the mapping.
#[derive(Default)]
pub struct Layout {
    pub size: usize,
    pub align: usize,
    pub segments: Vec<(Range<usize>, Access)>,
    pub sections: Vec<usize>,
    pub stubs: usize,
    pub offset_table: usize,
    pub unwind_table: usize,
    pub thread_template: Range<usize>,
    /// What resolvers choose, by import.
    pub choices: usize,
}

impl Layout {
    pub fn new(image: &Image<'_>, needs: &Needs, unwind_size: usize) -> Result<Layout, Error> {
        use SectionKind::*;
        let align = image.sections().map(|section| section.align as usize).fold(PAGE, usize::max);
        let mut layout = Layout { align, sections: vec![0; image.sections().count()], ..Layout::default() };

        layout.place(image, &[Code]);
        layout.stubs = layout.reserve(needs.imports.len() * STUB_SIZE, STUB_SIZE);
        layout.offset_table = layout.reserve(needs.offset_table.len() * 8, 8);
        // A zero length ends the table.
        layout.unwind_table = layout.reserve(unwind_size + 4, unwind::ALIGN as usize);
        layout.end_segment(Access::Execute);

        layout.place(image, &[Constants, RelocatedConstants, Constructors, Destructors]);
        let start = layout.reserve(0, thread_alignment(image));
        layout.place(image, &[ThreadVariables, ThreadZeros]);
        layout.thread_template = start..layout.size;
        layout.end_segment(Access::Read);

        layout.place(image, &[Variables, Zeros]);
        let indirect_functions = needs.imports.values().take_while(|import| matches!(import, Import::Indirect(_)));
        layout.choices = layout.reserve(indirect_functions.count() * 8, 8);
        layout.end_segment(Access::Write);
        if layout.size as u64 > MAX_SIZE { Err(Error::TooLarge) } else { Ok(layout) }
    }

    fn place(&mut self, image: &Image<'_>, kinds: &[SectionKind]) {
        for (index, section) in image.sections().enumerate().filter(|(_, section)| kinds.contains(&section.kind)) {
            self.sections[index] = self.reserve(section.size as usize, section.align as usize);
        }
    }

    fn reserve(&mut self, size: usize, align: usize) -> usize {
        let start = self.size.next_multiple_of(align);
        self.size = start + size;
        start
    }

    fn end_segment(&mut self, access: Access) {
        let start = self.segments.last().map_or(0, |(pages, _)| pages.end);
        let end = self.reserve(0, PAGE);
        self.segments.push((start..end, access));
    }
}

pub fn thread_alignment(image: &Image<'_>) -> usize {
    let sections = image.sections().filter(|section| section.kind.is_thread_local());
    sections.map(|section| section.align as usize).fold(1, usize::max)
}
