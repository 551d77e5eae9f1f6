//! Gives each jump its shortest form, and each block its place.
//!
//! Every jump starts short, and those that do not reach grow until all do.

use crate::mir::{Block, Cond, MachineFunction};
use cranelift_entity::EntityRef;
use std::ops::Range;

const ALIGN: u32 = 16;
/// The processor fetches code in lines of this size, and a short loop that spans one more than it must is far slower.
const LINE: u32 = 64;
/// The longest loop that is moved for that reason, and the most blocks in it.
const LONGEST_FITTED: u32 = 2 * LINE;
const MOST_FITTED_BLOCKS: usize = 16;
/// Each round can make another jump grow. After this many, all do.
const MAX_ROUNDS: usize = 12;

#[derive(Clone, Copy)]
pub struct Jump {
    cond: Option<Cond>,
    pub target: Block,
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

    pub fn write(self, bytes: &mut Vec<u8>, target: u32) {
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
    pub block: Block,
    /// In the bodies.
    pub body: Range<u32>,
    /// How many changes of location there are up to its end.
    pub locations: u32,
    pub is_aligned: bool,
    pub jumps: [Option<Jump>; 3],
}

impl Piece {
    fn length(&self) -> u32 {
        self.body.len() as u32 + self.jumps.iter().flatten().map(|jump| u32::from(jump.length)).sum::<u32>()
    }
}

/// Where the pieces go.
pub struct Placement {
    /// By block. One more is for the code that reports a changed canary.
    starts: Vec<u32>,
    /// The size of all the code, and the alignment that its padding assumes.
    pub size: u32,
    pub alignment: u32,
}

impl Placement {
    #[inline]
    pub fn start_of(&self, block: Block) -> u32 {
        self.starts[block.index()]
    }
}

/// Sizes the jumps of the pieces, which are in the order of the code.
pub fn relax(function: &MachineFunction, pieces: &mut [Piece]) -> Placement {
    let mut starts = vec![0; function.code.blocks.len() + 1];
    // Without a profile most loops seem hot, so only the shortest get padding, and half as much.
    let line = if function.hot_frequency.is_some() { LINE } else { LINE / 2 };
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
            return Placement { starts, size, alignment };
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
