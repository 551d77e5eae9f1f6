//! The order of the blocks, and which of them are aligned.
//!
//! Blocks are linked into chains along their most frequent edges (Pettis and Hansen, 1990). That also rotates loops,
//! since a cycle is left open at its rarest edge. Chains then keep the order of the source, the cold ones last.
//! Frequencies from a profile are trusted further than guessed ones, and put the hot chains first.

use super::Placed;
use crate::mir::{Block, Code, Edge, Loop, MachineFunction, Op};
use cranelift_entity::EntityRef;
use std::cmp::Reverse;

/// An edge is cold if it is taken less often than this.
const COLD_PROBABILITY: f32 = 1.0 / 500.0;
/// The same if a profile says so.
const MEASURED_COLD_PROBABILITY: f32 = 1.0 / 100.0;
/// Falling through in place of a jump saves an instruction as well as a taken branch.
const JUMP_BONUS: f32 = 2.0;
const MEASURED_JUMP_BONUS: f32 = 1.3;
/// The share of a join's frequency with which an edge may overtake the other ways there. Guesses are often wrong.
const OVERTAKING_SHARE: f32 = 0.75;
/// A loop is aligned if it runs this many times for each time that control falls into it, and for each call.
const ALIGNED_TRIPS: f32 = 4.0;

/// Reverse postorder, but with each loop in one piece. A block that was added follows one that leads to it.
pub fn source_order(function: &MachineFunction, original_blocks: usize) -> Vec<Block> {
    let (code, loops) = (&function.code, &function.loops);
    let mut blocks: Vec<Block> = code.blocks.keys().collect();
    if blocks.len() > original_blocks {
        let mut anchors = blocks.clone();
        for edge in code.edges.iter().filter(|edge| edge.to.index() >= original_blocks) {
            anchors[edge.to.index()] = anchors[edge.from.index()];
        }
        blocks.sort_by_key(|block| anchors[block.index()]);
    }
    if loops.is_empty() {
        return blocks;
    }

    // The last entry stands for the function itself.
    let level = |around: Option<Loop>| around.map_or(loops.len(), Loop::index);
    let mut sizes = vec![0; loops.len() + 1];
    code.blocks.values().for_each(|block| sizes[level(block.in_loop.expand())] += 1);
    loops.iter().for_each(|(inner, data)| sizes[level(data.parent.expand())] += sizes[inner.index()]);
    let mut next_place: Vec<Option<usize>> = vec![None; loops.len() + 1];
    next_place[loops.len()] = Some(0);
    let mut order = blocks.clone();
    let mut unplaced = Vec::new();
    for block in blocks {
        let mut around = code.blocks[block].in_loop.expand();
        while let Some(inner) = around.filter(|inner| next_place[inner.index()].is_none()) {
            unplaced.push(inner);
            around = loops[inner].parent.expand();
        }
        let mut place = next_place[level(around)].unwrap_or_default();
        for inner in unplaced.drain(..).rev() {
            next_place[level(around)] = Some(place + sizes[inner.index()]);
            around = Some(inner);
        }
        order[place] = block;
        place += 1;
        next_place[level(around)] = Some(place);
    }
    order
}

/// A block as part of a chain.
#[derive(Clone, Copy)]
struct Link {
    /// Its place in the source order.
    rank: u32,
    is_cold: bool,
    /// The last warm block before it that leads to it.
    last_source: Option<Block>,
    next: Option<Block>,
    has_previous: bool,
    /// For the first and the last block of a chain, the other one.
    other_end: Block,
}

/// The order for `blocks`, which are in that of the source.
pub fn chain(function: &MachineFunction, blocks: &[Block]) -> Vec<Block> {
    let mut links = unlinked_blocks(function, blocks);
    link_blocks(function, blocks, &mut links);
    order_chains(function, blocks, &links)
}

/// Makes each block a chain of its own, and finds the cold ones: those that only cold edges or cold blocks lead to.
fn unlinked_blocks(function: &MachineFunction, blocks: &[Block]) -> Vec<Link> {
    let code = &function.code;
    let unlinked =
        |other_end| Link { rank: 0, is_cold: true, last_source: None, next: None, has_previous: false, other_end };
    let mut links: Vec<Link> = code.blocks.keys().map(unlinked).collect();
    (0..).zip(blocks).for_each(|(rank, block)| links[block.index()].rank = rank);
    links[0].is_cold = false;
    for &block in blocks {
        let own = links[block.index()];
        let is_indirect = code.terminator(block).op == Op::JumpIndirect;
        for edge in code.edges(block).iter().filter(|_| !own.is_cold) {
            let target = &mut links[edge.to.index()];
            if !is_cold(function, block, edge) {
                target.is_cold = false;
                target.last_source =
                    if own.rank < target.rank && !is_indirect { Some(block) } else { target.last_source };
            }
        }
    }
    links
}

/// Joins chains end to start, along the edges that gain most by falling through.
fn link_blocks(function: &MachineFunction, blocks: &[Block], links: &mut [Link]) {
    let (code, is_guessed) = (&function.code, function.hot_frequency.is_none());
    let mut candidates = Vec::with_capacity(blocks.len() * 2);
    for &block in blocks {
        let op = code.terminator(block).op;
        let bonus = match op {
            Op::Jump | Op::Landing if is_guessed => JUMP_BONUS,
            Op::Jump | Op::Landing => MEASURED_JUMP_BONUS,
            Op::Branch(_) => 1.0,
            _ => continue,
        };
        for edge in &code.edges(block)[usize::from(op == Op::Landing)..] {
            let (from, to) = (&links[block.index()], &links[edge.to.index()]);
            let overtakes = from.rank < to.rank && to.last_source.is_some_and(|last| last != block);
            let is_minor = edge.frequency < code.blocks[edge.to].frequency * OVERTAKING_SHARE;
            if from.is_cold == to.is_cold && !(is_guessed && overtakes && is_minor) {
                candidates.push((Reverse((edge.frequency * bonus).to_bits()), to.rank, block, edge.to));
            }
        }
    }
    candidates.sort_unstable();
    for (_, _, from, to) in candidates {
        let (tail, head) = (links[from.index()], links[to.index()]);
        if tail.next.is_none() && !head.has_previous && tail.other_end != to {
            links[from.index()].next = Some(to);
            links[to.index()].has_previous = true;
            links[tail.other_end.index()].other_end = head.other_end;
            links[head.other_end.index()].other_end = tail.other_end;
        }
    }
}

fn order_chains(function: &MachineFunction, blocks: &[Block], links: &[Link]) -> Vec<Block> {
    let code = &function.code;
    let members = |head: Block| std::iter::successors(Some(head), |block| links[block.index()].next);
    let is_hot = |block: Block| {
        block == Block::ENTRY || function.hot_frequency.is_none_or(|hot| code.blocks[block].frequency >= hot)
    };
    let key = |head: Block| {
        let rank = members(head).map(|block| links[block.index()].rank).min();
        (links[head.index()].is_cold, !members(head).any(is_hot), rank, head)
    };
    let mut chains: Vec<_> =
        blocks.iter().copied().filter(|block| !links[block.index()].has_previous).map(key).collect();
    chains.sort_unstable();
    chains.into_iter().flat_map(|(.., head)| members(head)).collect()
}

/// Whether an edge is taken too rarely to keep its target among the blocks around it.
fn is_cold(function: &MachineFunction, from: Block, edge: &Edge) -> bool {
    let (code, loops) = (&function.code, &function.loops);
    let frequency = code.blocks[from].frequency;
    if function.hot_frequency.is_none() {
        return code.terminator(from).op != Op::JumpIndirect && edge.frequency < frequency * COLD_PROBABILITY;
    }
    // The way out of a long loop is rare for the loop, but not for the code that it leads to.
    let mut around =
        std::iter::successors(code.blocks[edge.to].in_loop.expand(), |&inner| loops[inner].parent.expand());
    let header = around.find_map(|inner| Some(loops[inner].header).filter(|&header| header != edge.to));
    let usual = header.map_or(1.0, |header| code.blocks[header].frequency);
    edge.frequency < frequency.min(usual) * MEASURED_COLD_PROBABILITY
}

/// Marks the blocks where hot loops start over.
pub fn with_alignment(code: &Code, order: &[Block], hot_frequency: Option<f32>) -> Vec<Placed> {
    let mut places = vec![0; code.blocks.len()];
    order.iter().enumerate().for_each(|(place, block)| places[block.index()] = place);
    // How often each block is reached by a backward jump, and by falling into it.
    let mut arrivals = vec![(0.0f32, 0.0f32); order.len()];
    for (place, &block) in order.iter().enumerate().filter(|(_, block)| code.edges(**block).len() <= 2) {
        for edge in code.edges(block) {
            match places[edge.to.index()] {
                target if target <= place => arrivals[target].0 += edge.frequency,
                target if target == place + 1 => arrivals[target].1 += edge.frequency,
                _ => {}
            }
        }
    }
    let least = hot_frequency.unwrap_or(ALIGNED_TRIPS);
    let is_aligned = |(backward, falling): (f32, f32)| backward >= least.max(ALIGNED_TRIPS * falling);
    order.iter().zip(arrivals).map(|(&block, arrivals)| Placed { block, is_aligned: is_aligned(arrivals) }).collect()
}
