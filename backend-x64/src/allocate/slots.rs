//! Numbers the spill slots. Two webs share one if the blocks of one are all before those of the other.

use super::assign::Assigner;
use super::moves::SPARE_SLOT;
use crate::mir::{Block, Code, Reg};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The first and the last block in which a slot is in use, and its size.
#[derive(Clone, Copy)]
struct Extent {
    first: u32,
    last: u32,
    bytes: u32,
    /// The slot that it gets in the end.
    number: u32,
}

impl Extent {
    const UNUSED: Extent = Extent { first: u32::MAX, last: 0, bytes: 0, number: 0 };

    fn is_used(&self) -> bool {
        self.bytes > 0
    }

    fn include(&mut self, block: Block) {
        (self.first, self.last) = (self.first.min(block.as_u32()), self.last.max(block.as_u32()));
    }

    fn include_all_blocks(&mut self) {
        (self.first, self.last) = (0, u32::MAX);
    }
}

/// Replaces the name of each slot, which is below `names`, by a number, and gives the size for each number. `touched`
/// has each instruction that names a slot, with the input block in which it runs.
pub fn number_slots(assigner: &Assigner, code: &mut Code, touched: &[(u32, Block)], names: usize) -> Vec<u32> {
    if touched.is_empty() {
        return Vec::new();
    }
    let (mut extents, mut used) = (vec![Extent::UNUSED; names], Vec::new());
    for &(at, block) in touched {
        let inst = &code.insts[at as usize];
        let extent = &mut extents[inst.rm.entity as usize];
        if !extent.is_used() {
            used.push(inst.rm.entity as usize);
        }
        extent.include(block);
        extent.bytes = extent.bytes.max(inst.size.bytes()).max(8);
    }
    include_lives(assigner, &mut extents);

    used.sort_unstable_by_key(|&name| (extents[name].first, name));
    let mut sizes = Vec::new();
    // For each of the two sizes, the last block and the number of each slot.
    let mut busy_until: [BinaryHeap<Reverse<(u32, u32)>>; 2] = Default::default();
    for name in used {
        let Extent { first, last, bytes, .. } = extents[name];
        let busy = &mut busy_until[usize::from(bytes > 8)];
        let number = match busy.peek() {
            Some(&Reverse((until, number))) if until < first => {
                busy.pop();
                number
            }
            _ => {
                sizes.push(bytes);
                sizes.len() as u32 - 1
            }
        };
        busy.push(Reverse((last, number)));
        extents[name].number = number;
    }
    for &(at, _) in touched {
        let name = &mut code.insts[at as usize].rm.entity;
        *name = extents[*name as usize].number;
    }
    sizes
}

/// A slot is also in use wherever a member of its web is live, and everywhere if that is not known.
fn include_lives(&Assigner { function, liveness, webs, .. }: &Assigner, extents: &mut [Extent]) {
    let (of_webs, of_calls) = extents.split_at_mut(function.virtuals.len());
    for (value, life) in liveness.lives.iter().enumerate().skip(Reg::REAL) {
        let extent = &mut of_webs[webs.leader(Reg::new(value)).index()];
        if extent.is_used() {
            liveness.spans[life.spans.range()].iter().for_each(|span| extent.include(span.block));
            if life.is_untraced {
                extent.include_all_blocks();
            }
        }
    }
    of_calls.iter_mut().for_each(Extent::include_all_blocks);
    let spare = &mut of_webs[SPARE_SLOT as usize];
    spare.include_all_blocks();
    spare.bytes = 16;
}
