//! The order of the blocks.
//!
//! Blocks are linked into chains along their most frequent edges (Pettis and Hansen, 1990). That also rotates loops,
//! since a cycle is left open at its rarest edge. Chains then keep the order of the source, the cold ones last.
//! Frequencies from a profile are trusted further than guessed ones, and put the hot chains first.

use crate::Settings;
use crate::allocate::AllocatedFunction;
use crate::frame::{Frame, Stage};
use crate::harden::shuffle::shuffle_blocks;
use crate::inherit::inherit_locations;
use crate::legalize::Unsupported;
use crate::mir::{Block, Code, Edge, Inst, Loop, MachineFunction, Op, Run};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::SourceLoc;
use rustc_hash::FxHashMap;

/// An edge is cold if it is taken less often than this.
const COLD_PROBABILITY: f32 = 1.0 / 500.0;
/// The same if a profile says so.
const MEASURED_COLD_PROBABILITY: f32 = 1.0 / 100.0;
/// Falling through in place of a jump saves an instruction as well as a taken branch.
const JUMP_BONUS: f32 = 2.0;
const MEASURED_JUMP_BONUS: f32 = 1.3;
/// The share of a join's frequency with which an edge may overtake the other ways there. Guesses are often wrong.
const OVERTAKING_SHARE: f32 = 0.75;
/// A block that ends in an indirect jump is copied into its predecessors if it has at most this many instructions.
const MAX_DISPATCH: usize = 8;
/// That is not done for a predecessor with less than this share of its frequency.
const MIN_DISPATCH_SHARE: f32 = 1.0 / 16384.0;
/// A jump is replaced by a test of this many instructions if it can fall through afterwards, or this many if not.
const MAX_TEST: usize = 5;
const MAX_DISTANT_TEST: usize = 2;
/// A jump is replaced by a return of this many instructions, counting the pops.
const MAX_RETURN: usize = 4;
/// A hot jump is replaced by a test or a return of this many instructions.
const MAX_HOT_COPY: usize = 12;
/// None of this is done for a jump that runs less often than this, relative to its target or to the function.
const MIN_COPY_SHARE: f32 = 0.03;
/// A loop is aligned if it runs this many times for each time that control falls into it, and for each call.
const ALIGNED_TRIPS: f32 = 4.0;

/// A function that is ready to be encoded.
#[derive(Clone)]
pub struct ArrangedFunction {
    pub(crate) function: MachineFunction,
    pub(crate) frame: Frame,
    /// The blocks that can run, and whether each should be aligned.
    pub(crate) order: Vec<(Block, bool)>,
    /// By block: whether its jump stays even if it leads to the next. It is empty if none does.
    pub(crate) kept_jumps: Vec<bool>,
}

impl ArrangedFunction {
    /// The function itself.
    pub fn function(&self) -> &MachineFunction {
        &self.function
    }
}

/// Lays out the frame and orders the blocks.
pub fn arrange(allocated: AllocatedFunction, settings: &Settings) -> Result<ArrangedFunction, Unsupported> {
    let (mut function, original_blocks) = (allocated.function, allocated.input.blocks.len());
    let frame = Frame::of(&mut function, settings)?;
    let mut blocks = source_order(&function, original_blocks);
    let kept = if settings.optimize { Vec::new() } else { lone_jumps(&function.code, original_blocks) };
    bypass_empty_blocks(&mut function.code, &frame, &kept);
    if function.exceptions.personality.is_some() {
        share_landing_pads(&mut function.code);
    }
    if settings.optimize {
        copy_dispatch(&mut function.code, &frame);
    }
    keep_reachable(&function.code, &mut blocks);
    let mut order = match settings.optimize {
        true => {
            let order = chain(&function, &blocks);
            copy_short_targets(&mut function.code, &frame, &order, function.hot_frequency);
            with_alignment(&function.code, &order, function.hot_frequency)
        }
        false => blocks.into_iter().map(|block| (block, false)).collect(),
    };
    shuffle_blocks(&function, &mut order);
    if !function.locations.is_empty() {
        inherit_locations(&mut function.code);
    }
    Ok(ArrangedFunction { function, frame, order, kept_jumps: kept })
}

/// Reverse postorder, but with each loop in one piece. A block that was added follows one that leads to it.
fn source_order(function: &MachineFunction, original_blocks: usize) -> Vec<Block> {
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

/// Sweeps in the order of the blocks, and turns back only for one that it has passed as unreached.
fn keep_reachable(code: &Code, blocks: &mut Vec<Block>) {
    let (mut is_reached, mut is_passed) = (vec![false; blocks.len()], vec![false; blocks.len()]);
    is_reached[Block::ENTRY.index()] = true;
    let mut work = Vec::new();
    for &next in &*blocks {
        is_passed[next.index()] = true;
        work.extend(is_reached[next.index()].then_some(next));
        while let Some(block) = work.pop() {
            for edge in code.edges(block) {
                if !std::mem::replace(&mut is_reached[edge.to.index()], true) && is_passed[edge.to.index()] {
                    work.push(edge.to);
                }
            }
        }
    }
    blocks.retain(|block| is_reached[block.index()]);
}

/// Which blocks of the input only jump, and are one arm of a test. That is what `break;` or `return;` becomes, and
/// without optimisation it stays, so that a debugger can stop there.
fn lone_jumps(code: &Code, original_blocks: usize) -> Vec<bool> {
    let mut is_arm = vec![false; original_blocks];
    let mut is_entered = vec![false; original_blocks];
    for edge in code.edges.iter().filter(|edge| edge.to.index() < original_blocks) {
        let is_first = !std::mem::replace(&mut is_entered[edge.to.index()], true);
        let is_tested = matches!(code.terminator(edge.from).op, Op::Branch(_) | Op::JumpIndirect);
        is_arm[edge.to.index()] = is_first && is_tested && matches!(code.insts(edge.to), [Inst { op: Op::Jump, .. }]);
    }
    is_arm
}

fn bypass_empty_blocks(code: &mut Code, frame: &Frame, kept: &[bool]) {
    /// Also what ends the search in a loop of empty blocks.
    const MAX_HOPS: usize = 8;
    for edge in (0..code.edges.len()).rev() {
        for _ in 0..MAX_HOPS {
            let to = code.edges[edge].to;
            let is_empty = matches!(after_arrival(code, to), [Inst { op: Op::Jump, .. }]);
            if !is_empty || kept.get(to.index()) == Some(&true) || frame.stages[to.index()] == Stage::Prologue {
                break;
            }
            code.edges[edge].to = code.edges(to)[0].to;
        }
    }
}

/// The instructions of a block, without a first one that only names the registers in which values arrive.
fn after_arrival(code: &Code, block: Block) -> &[Inst] {
    let insts = code.insts(block);
    &insts[usize::from(insts[0].op == Op::Arguments)..]
}

/// Lets calls unwind to one block, where their own would make the same moves and the same jump.
fn share_landing_pads(code: &mut Code) {
    /// How many of the earlier pads with the same jump each is compared with.
    const MAX_COMPARED: usize = 8;
    let mut pads: FxHashMap<Block, Vec<Block>> = FxHashMap::default();
    for block in code.blocks.keys() {
        let (Op::Landing, [Edge { to: pad, .. }, _]) = (code.terminator(block).op, code.edges(block)) else { continue };
        let (pad, Op::Jump, [onward]) = (*pad, code.terminator(*pad).op, code.edges(*pad)) else { continue };
        let earlier = pads.entry(onward.to).or_default();
        let moves = |block: Block| after_arrival(code, block).iter().map(|&inst| Inst { loc: SourceLoc::NONE, ..inst });
        match earlier.iter().rev().take(MAX_COMPARED).find(|&&other| moves(other).eq(moves(pad))) {
            Some(&same) => code.edges[code.blocks[block].edges.start as usize].to = same,
            None => earlier.push(pad),
        }
    }
}

/// Gives each handler of an interpreter its own indirect jump, which saves a jump and is easier to predict.
fn copy_dispatch(code: &mut Code, frame: &Frame) {
    if !code.blocks.keys().any(|block| code.terminator(block).op == Op::JumpIndirect) {
        return;
    }
    for block in code.blocks.keys() {
        let (own, [edge]) = (code.blocks[block], code.edges(block)) else { continue };
        let (target, dispatch) = (edge.to, code.blocks[edge.to]);
        if code.terminator(block).op == Op::Jump
            && code.terminator(target).op == Op::JumpIndirect
            && dispatch.insts.len() <= MAX_DISPATCH
            && frame.stages[target.index()] != Stage::Prologue
            && own.frequency > dispatch.frequency * MIN_DISPATCH_SHARE
        {
            replace_jump(code, block, target);
        }
    }
}

/// Replaces a jump to a short test or return by a copy of it. At the entry of a loop, this is loop inversion.
fn copy_short_targets(code: &mut Code, frame: &Frame, order: &[Block], hot_frequency: Option<f32>) {
    for (place, &block) in order.iter().enumerate() {
        let (own, [edge]) = (code.blocks[block], code.edges(block)) else { continue };
        let (target, next) = (edge.to, order.get(place + 1).copied());
        let is_warm = own.frequency >= code.blocks[target].frequency.min(1.0) * MIN_COPY_SHARE;
        if code.terminator(block).op != Op::Jump
            || Some(target) == next
            || !is_warm
            || frame.stages[target.index()] == Stage::Prologue
        {
            continue;
        }
        let length = code.blocks[target].insts.len();
        let is_hot = hot_frequency.is_some_and(|hot| own.frequency >= hot);
        let is_short = match code.terminator(target).op {
            Op::Branch(_) | Op::Return if is_hot && length <= MAX_HOT_COPY => true,
            Op::Branch(_) if code.edges(target).iter().any(|edge| Some(edge.to) == next) => length <= MAX_TEST,
            Op::Branch(_) => length <= MAX_DISTANT_TEST && own.in_loop.is_some(),
            Op::Return => length + frame.saved.len() as usize <= MAX_RETURN,
            _ => false,
        };
        if is_short {
            replace_jump(code, block, target);
        }
    }
}

/// Ends a block with the instructions and the edges of the one that it jumps to.
fn replace_jump(code: &mut Code, block: Block, target: Block) {
    let (own, copied, start) = (code.blocks[block], code.blocks[target], code.insts.len());
    code.insts.extend_from_within(own.insts.start as usize..own.insts.end as usize - 1);
    code.insts.extend_from_within(copied.insts.range());
    code.blocks[block].insts = Run::new(start, code.insts.len());
    code.blocks[block].edges = copied.edges;
    // The many edges of an indirect jump are shared, since nothing asks for their frequencies.
    if copied.edges.len() == 2 {
        let share = own.frequency / copied.frequency;
        let edges = [0, 1].map(|at| code.edges(target)[at]).map(|edge| Edge {
            from: block,
            frequency: edge.frequency * share,
            ..edge
        });
        code.blocks[block].edges = Run::append(&mut code.edges, edges);
    }
}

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

fn chain(function: &MachineFunction, blocks: &[Block]) -> Vec<Block> {
    let (code, is_guessed) = (&function.code, function.hot_frequency.is_none());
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
                candidates.push((std::cmp::Reverse((edge.frequency * bonus).to_bits()), to.rank, block, edge.to));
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

/// Marks the blocks where hot loops start over.
fn with_alignment(code: &Code, order: &[Block], hot_frequency: Option<f32>) -> Vec<(Block, bool)> {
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
    order.iter().copied().zip(arrivals.into_iter().map(is_aligned)).collect()
}
