//! Gives each jump its shortest form, and joins blocks, padding, jump tables and constants.
//!
//! Every jump starts short, and those that do not reach grow until all do.

use super::{Note, NoteKind};
use crate::harden::shuffle;
use crate::mir::{Block, Cond, MachineFunction, Place};
use crate::output::{CallSite, CompiledFunction, JumpTable, LiveSite, Relocation};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::SourceLoc;
use std::ops::Range;

const ALIGN: u32 = 16;
/// The processor fetches code in lines of this size, and a short loop that spans one more than it must is far slower.
const LINE: u32 = 64;
/// The longest loop that is moved for that reason, and the most blocks in it.
const LONGEST_FITTED: u32 = 2 * LINE;
const MOST_FITTED_BLOCKS: usize = 16;
/// Each round can make another jump grow. After this many, all do.
const MAX_ROUNDS: usize = 12;
const INT3: u8 = 0xcc;

/// The recommended no-operation of each length.
pub const NOPS: [&[u8]; 9] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
];

#[derive(Clone, Copy)]
pub struct Jump {
    cond: Option<Cond>,
    target: Block,
    length: u8,
}

impl Jump {
    const SHORT: u8 = 2;

    pub fn new(cond: Option<Cond>, target: Block) -> Jump {
        Jump { cond, target, length: Jump::SHORT }
    }

    fn grow(&mut self) {
        self.length = 5 + u8::from(self.cond.is_some());
    }

    fn write(self, bytes: &mut Vec<u8>, target: u32) {
        let distance = target.wrapping_sub(bytes.len() as u32 + u32::from(self.length));
        match (self.length, self.cond) {
            (Jump::SHORT, None) => return bytes.extend([0xeb, distance as u8]),
            (Jump::SHORT, Some(cond)) => return bytes.extend([0x70 + cond as u8, distance as u8]),
            (_, None) => bytes.push(0xe9),
            (_, Some(cond)) => bytes.extend([0x0f, 0x80 + cond as u8]),
        }
        bytes.extend(distance.to_le_bytes());
    }
}

/// One block: its encoded body, and the jumps after it.
pub struct Piece {
    block: Block,
    body: Range<u32>,
    /// How many changes of location there are up to its end.
    locations: u32,
    is_aligned: bool,
    jumps: [Option<Jump>; 3],
}

impl Piece {
    pub fn new(block: Block, body: Range<u32>, locations: usize, is_aligned: bool, jumps: [Option<Jump>; 3]) -> Piece {
        Piece { block, body, locations: locations as u32, is_aligned, jumps }
    }

    fn length(&self) -> u32 {
        self.body.len() as u32 + self.jumps.iter().flatten().map(|jump| u32::from(jump.length)).sum::<u32>()
    }
}

pub fn assemble(
    function: &MachineFunction,
    bodies: &[u8],
    mut pieces: Vec<Piece>,
    notes: Vec<Note>,
    locations: &[(u32, SourceLoc)],
) -> CompiledFunction {
    // One more place is for the code that reports a changed canary.
    let mut starts = vec![0; function.code.blocks.len() + 1];
    // Without a profile most loops seem hot, so only the shortest get padding, and half as much.
    let line = if function.hot_frequency.is_some() { LINE } else { LINE / 2 };
    let (size, alignment) = relax(&mut pieces, &mut starts, line);
    let mut out = CompiledFunction { align: alignment, code_size: size, ..CompiledFunction::new(function.symbol) };
    out.location_table = function.locations.clone();
    out.bytes.reserve(size as usize);
    out.locations.reserve(locations.len());
    let mut located = 0;
    for piece in &pieces {
        while let padding @ 1.. = starts[piece.block.index()] as usize - out.bytes.len() {
            out.bytes.extend_from_slice(NOPS[padding.min(NOPS.len()) - 1]);
        }
        for &(offset, loc) in &locations[std::mem::replace(&mut located, piece.locations) as usize..located as usize] {
            let offset = offset - piece.body.start + out.bytes.len() as u32;
            // An instruction can take no bytes.
            out.locations.pop_if(|last| last.0 == offset);
            out.locations.push((offset, loc));
        }
        out.bytes.extend_from_slice(&bodies[piece.body.start as usize..piece.body.end as usize]);
        piece.jumps.iter().flatten().for_each(|jump| jump.write(&mut out.bytes, starts[jump.target.index()]));
    }

    let target_of = |edge: u32| starts[function.code.edges[edge as usize].to.index()];
    for entries in &function.tables {
        let offset = align(&mut out.bytes, 4);
        out.bytes.extend(entries.iter().flat_map(|&edge| target_of(edge).wrapping_sub(offset).to_le_bytes()));
        out.jump_tables.push(JumpTable { offset, entries: entries.len() as u32 });
    }
    let mut constants = vec![0; function.pool.len()];
    for index in shuffle::order_of_constants(function) {
        let (bits, size) = function.pool[index];
        constants[index] = align(&mut out.bytes, size);
        out.bytes.extend_from_slice(&bits.to_le_bytes()[..size as usize]);
    }
    out.labels = function.labels.iter().map(|&(label, edge)| (label, target_of(edge))).collect();
    out.labels.sort_unstable();

    let mut sites = Vec::new();
    for Note { piece, offset, kind } in notes {
        let piece = &pieces[piece as usize];
        let offset = offset - piece.body.start + starts[piece.block.index()];
        match kind {
            NoteKind::Relocation(relocation) => out.relocations.push(Relocation { offset, ..relocation }),
            NoteKind::Unwind(step) => out.unwind.push((offset, step)),
            NoteKind::Return(site) => out.live_sites.push(LiveSite { offset, ..site }),
            NoteKind::CallSite => sites.push(CallSite { end: offset, landing_pad: 0, action: 0 }),
            NoteKind::Landing(pad, action) => {
                let site = sites.last_mut().expect("a call comes first");
                (site.landing_pad, site.action) = (starts[pad.index()], action);
            }
            NoteKind::Jump(block) => {
                let distance = starts[block.index()].wrapping_sub(offset + 4);
                out.bytes[offset as usize..][..4].copy_from_slice(&distance.to_le_bytes());
            }
            NoteKind::Reference(place, entity, addend) => {
                let target = match place {
                    Place::Pool => constants[entity as usize],
                    Place::Table => out.jump_tables[entity as usize].offset,
                    _ => out
                        .labels
                        .binary_search_by_key(&entity, |(label, _)| label.as_u32())
                        .map_or(0, |at| out.labels[at].1),
                };
                let distance = target.wrapping_add_signed(addend).wrapping_sub(offset);
                out.bytes[offset as usize..][..4].copy_from_slice(&distance.to_le_bytes());
            }
        }
    }
    if !sites.is_empty() {
        function.exceptions.clone().append_to(sites, &mut out);
    }
    out
}

/// Sizes the jumps, fills in where each block starts, and gives the size of the code and its alignment.
fn relax(pieces: &mut [Piece], starts: &mut [u32], line: u32) -> (u32, u32) {
    let mut rounds = 0;
    loop {
        let (mut size, mut alignment) = (0u32, ALIGN);
        for (place, piece) in pieces.iter().enumerate() {
            if piece.is_aligned {
                size = size.next_multiple_of(ALIGN);
                if let Some(length) = loop_length(&pieces[place..]).filter(|&length| length <= line || line == LINE) {
                    let spans_too_many = (size % line + length).div_ceil(line) > length.div_ceil(line);
                    (size, alignment) = (if spans_too_many { size.next_multiple_of(line) } else { size }, line);
                }
            }
            starts[piece.block.index()] = size;
            size += piece.length();
        }
        let mut has_grown = false;
        for piece in &mut *pieces {
            let mut end = starts[piece.block.index()] + piece.body.len() as u32;
            for jump in piece.jumps.iter_mut().flatten() {
                end += u32::from(jump.length);
                let reaches = i8::try_from(starts[jump.target.index()].wrapping_sub(end) as i32).is_ok();
                if jump.length == Jump::SHORT && (!reaches || rounds == MAX_ROUNDS) {
                    jump.grow();
                    has_grown = true;
                }
            }
        }
        if !has_grown {
            return (size, alignment);
        }
        rounds += 1;
    }
}

/// The bytes from the first piece to the first jump back to it, if that is near.
fn loop_length(pieces: &[Piece]) -> Option<u32> {
    let mut length = 0;
    let closes = |piece: &Piece| {
        length += piece.length();
        piece.jumps.iter().flatten().any(|jump| jump.target == pieces[0].block)
    };
    (pieces.iter().take(MOST_FITTED_BLOCKS).any(closes) && length <= LONGEST_FITTED).then_some(length)
}

/// Pads to a multiple of `to`, and gives the new length.
fn align(bytes: &mut Vec<u8>, to: u32) -> u32 {
    bytes.resize(bytes.len().next_multiple_of(to as usize), INT3);
    bytes.len() as u32
}
