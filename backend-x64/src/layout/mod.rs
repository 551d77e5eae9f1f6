//! Arranges an allocated function for encoding: its [`frame`], and the order of its blocks.
//!
//! Useless blocks are [pruned](prune), the others are linked into [`chains`] that fall through, and some of the jumps
//! that remain give way to [`copies`] of their targets. Without optimisation the blocks keep the order of the source.

mod chains;
mod copies;
pub mod frame;
mod locations;
mod prune;

use crate::allocate::AllocatedFunction;
use crate::harden::shuffle::shuffle_blocks;
use crate::mir::{Block, MachineFunction};
use crate::{Settings, Unsupported};
use frame::Frame;

/// A function that is ready to be encoded.
#[derive(Clone)]
pub struct ArrangedFunction {
    pub(crate) function: MachineFunction,
    pub(crate) frame: Frame,
    /// The blocks that can run.
    pub(crate) order: Vec<Placed>,
    /// By block: whether its jump stays even if it leads to the next. It is empty if none does.
    pub(crate) kept_jumps: Vec<bool>,
}

/// A block in the order of the code.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    pub block: Block,
    /// Whether padding may come before it, because a hot loop starts over there.
    pub is_aligned: bool,
}

/// Lays out the frame and orders the blocks.
pub fn arrange(allocated: AllocatedFunction, settings: &Settings) -> Result<ArrangedFunction, Unsupported> {
    let (mut function, original_blocks) = (allocated.function, allocated.input.blocks.len());
    let frame = Frame::of(&mut function, settings)?;
    let kept_jumps = if settings.optimize { Vec::new() } else { prune::lone_jumps(&function.code, original_blocks) };
    let mut order = match function.code.is_straight() {
        true => vec![Placed { block: Block::ENTRY, is_aligned: false }],
        false => order_blocks(&mut function, original_blocks, &frame, &kept_jumps, settings.optimize),
    };
    shuffle_blocks(&function, &mut order);
    if !function.locations.is_empty() {
        locations::inherit_locations(&mut function.code);
    }
    Ok(ArrangedFunction { function, frame, order, kept_jumps })
}

fn order_blocks(
    function: &mut MachineFunction,
    original_blocks: usize,
    frame: &Frame,
    kept_jumps: &[bool],
    optimize: bool,
) -> Vec<Placed> {
    let mut blocks = chains::source_order(function, original_blocks);
    prune::bypass_empty_blocks(&mut function.code, frame, kept_jumps);
    if function.exceptions.personality.is_some() {
        prune::share_landing_pads(&mut function.code);
    }
    if optimize {
        copies::copy_dispatch(&mut function.code, frame);
    }
    prune::keep_reachable(&function.code, &mut blocks);
    if !optimize {
        return blocks.into_iter().map(|block| Placed { block, is_aligned: false }).collect();
    }
    let order = chains::chain(function, &blocks);
    copies::copy_short_targets(&mut function.code, frame, &order, function.hot_frequency);
    chains::with_alignment(&function.code, &order, function.hot_frequency)
}
