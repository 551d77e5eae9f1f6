//! The tree of calls that were inlined into a function, with the code of each.

use super::Row;
use crate::output::CompiledFunction;
use rivus_ir_cfg::{Location, Locations, Scope, SourceLoc};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// An inlined call.
pub struct Frame {
    /// The index of the one around it, which comes earlier, unless the call is the function's own.
    pub parent: Option<usize>,
    pub callee: Scope,
    pub call: Location,
    /// Its code, with that of the frames inside it. The ranges rise, and do not touch.
    pub ranges: SmallVec<[Range<u32>; 2]>,
}

/// The frames, in the order of their first code.
pub fn frames(function: &CompiledFunction, rows: &[Row]) -> Vec<Frame> {
    let mut tree = Tree { table: &function.location_table, frames: Vec::new(), known: FxHashMap::default() };
    let mut open = None;
    for row in rows {
        let frame = tree.frame_of(row.location);
        tree.pass(open, frame, row.offset);
        open = frame;
    }
    tree.pass(open, None, function.code_size);
    tree.frames
}

struct Tree<'f> {
    table: &'f Locations,
    frames: Vec<Frame>,
    known: FxHashMap<(SourceLoc, Scope), usize>,
}

impl Tree<'_> {
    /// The table bounds the depth of the recursion.
    fn frame_of(&mut self, Location { scope, inlined_at, .. }: Location) -> Option<usize> {
        let call = self.table.get(inlined_at)?;
        if let Some(&known) = self.known.get(&(inlined_at, scope)) {
            return Some(known);
        }
        let parent = self.frame_of(call);
        self.known.insert((inlined_at, scope), self.frames.len());
        self.frames.push(Frame { parent, callee: scope, call, ranges: SmallVec::new() });
        Some(self.frames.len() - 1)
    }

    /// At an offset, leaves and enters the frames between two. The later of two is never around the other.
    fn pass(&mut self, mut from: Option<usize>, mut to: Option<usize>, offset: u32) {
        while let Some(later) = from.max(to).filter(|_| from != to) {
            let frame = &mut self.frames[later];
            if from > to {
                frame.ranges.last_mut().expect("the frame was entered").end = offset;
                from = frame.parent;
            } else {
                frame.ranges.push(offset..offset);
                to = frame.parent;
            }
        }
    }
}
