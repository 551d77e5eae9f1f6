//! Estimates how often each block and edge runs.
//!
//! Branches get probabilities from hints and from the heuristics of Ball and Larus (1993). Those become frequencies as
//! in Wu and Larus (1994): each loop, inner ones first, learns how likely it is to repeat. Any retreating edge makes a
//! loop here, so that a cycle with several entries is still seen to be hot.

use crate::mir::{self, BlockData, Code, Loop, LoopData, MachineFunction, Run};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, PrimaryMap};
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::{Attributes, Block, Flags, Function, IntCond, Op, Symbols, Terminator, Type, Value};

/// The odds of an edge that leads only to rare code, beside one that does not.
const COLD_ODDS: f32 = 1.0 / 2000.0;
/// The odds of leaving a loop.
const EXIT_ODDS: f32 = 1.0 / 15.0;
/// The odds of finding two things equal, or a number negative.
const SPECIAL_CASE_ODDS: f32 = 0.6;
/// The odds of entering a block only to make a call.
const CALL_ODDS: f32 = 0.6;
/// The most iterations that a loop is expected to make.
const MAX_TRIPS: f32 = 64.0;
/// Loops with more levels than this inside them are not measured, which would take quadratic time.
const MAX_HEIGHT: u32 = 12;
const FREQUENCY_RANGE: (f32, f32) = (1e-9, 1e15);

/// Gives `out` a block for each reachable one, with its edges, its loop and the frequencies.
pub fn outline(function: &Function, symbols: &Symbols, graph: &FlowGraph, out: &mut MachineFunction) {
    let code = &mut out.code;
    code.blocks.reserve(graph.order().len());
    code.edges.reserve(graph.order().len() * 2);
    for &block in graph.order() {
        let from = code.blocks.next_key();
        let edge = |&to| mir::Edge { from, to: number(graph, to), args: Run::default(), frequency: 1.0 };
        let edges = Run::append(&mut code.edges, graph.successors(block).iter().map(edge));
        code.blocks.push(BlockData { edges, ..BlockData::default() });
    }
    let extents = find_loops(graph, code, &mut out.loops);
    guess_probabilities(function, symbols, graph, code, &extents);
    propagate(code, &mut out.loops, &extents);
}

pub fn number(graph: &FlowGraph, block: Block) -> mir::Block {
    mir::Block::from_u32(graph.position(block))
}

/// More about a loop than later phases need.
struct Extent {
    /// Its last block in reverse postorder.
    last: mir::Block,
    /// The number of levels of loops inside it.
    height: u32,
    header: mir::Block,
    parent: PackedOption<Loop>,
}

type Extents = PrimaryMap<Loop, Extent>;

fn contains(extents: &Extents, outer: Loop, block: &BlockData) -> bool {
    let mut around = std::iter::successors(block.in_loop.expand(), |&inner| extents[inner].parent.expand());
    around.by_ref().take(MAX_HEIGHT as usize + 1).take_while(|&inner| inner <= outer).any(|inner| inner == outer)
}

fn find_loops(graph: &FlowGraph, code: &mut Code, loops: &mut PrimaryMap<Loop, LoopData>) -> Extents {
    let sources = |block: mir::Block| {
        graph.predecessors(graph.order()[block.index()]).iter().map(|edge| number(graph, edge.from))
    };
    let mut extents = Extents::new();
    let mut outermost: PrimaryMap<Loop, Loop> = PrimaryMap::new();
    let mut work = Vec::new();
    for header in code.blocks.keys().rev() {
        work.extend(sources(header).rev().take_while(|&latch| latch >= header));
        if work.is_empty() {
            continue;
        }
        let new = outermost.push(loops.next_key());
        let mut extent = Extent { last: header, height: 0, header, parent: None.into() };
        let mut size = 1;
        code.blocks[header].in_loop = new.into();
        while let Some(block) = work.pop() {
            if let Some(mut inner) = code.blocks[block].in_loop.expand() {
                while outermost[inner] != inner {
                    outermost[inner] = outermost[outermost[inner]];
                    inner = outermost[inner];
                }
                if inner != new {
                    outermost[inner] = new;
                    (loops[inner].parent, extents[inner].parent) = (new.into(), new.into());
                    size += loops[inner].size;
                    extent.last = extent.last.max(extents[inner].last);
                    extent.height = extent.height.max(extents[inner].height + 1);
                    work.extend(sources(loops[inner].header).filter(|&source| source > header));
                }
            } else {
                code.blocks[block].in_loop = new.into();
                size += 1;
                extent.last = extent.last.max(block);
                work.extend(sources(block).filter(|&source| source > header));
            }
        }
        loops.push(LoopData { header, parent: None.into(), size, entries: 0.0 });
        extents.push(extent);
    }
    extents
}

#[derive(Clone, Copy, Default)]
struct Traits {
    /// Every path from here meets a rare call or cannot go on.
    cold: bool,
    /// It has one way in, and makes a call.
    guarded_call: bool,
}

/// Leaves the probability of each edge in its frequency.
fn guess_probabilities(function: &Function, symbols: &Symbols, graph: &FlowGraph, code: &mut Code, extents: &Extents) {
    let mut traits = vec![Traits::default(); code.blocks.len()];
    for (here, &block) in code.blocks.keys().zip(graph.order()).rev() {
        let data = &function.blocks[block];
        let mut own = Traits { cold: data.terminator == Terminator::Unreachable, guarded_call: false };
        for &call in data.insts.iter().filter(|&&inst| function.dfg[inst].op == Op::Call) {
            let callee = function.dfg.direct_callee(call).map(|callee| symbols[callee].attributes());
            own.cold |= function.dfg[call].flags.contains(Flags::COLD)
                || callee.is_some_and(|callee| callee.intersects(Attributes::COLD | Attributes::NO_RETURN));
            own.guarded_call = graph.predecessors(block).len() == 1;
        }
        let edges = &mut code.edges[code.blocks[here].edges.range()];
        own.cold |= !edges.is_empty() && edges.iter().all(|edge| traits[edge.to.index()].cold);
        traits[here.index()] = own;
        if edges.len() < 2 {
            continue;
        }

        let given = data.terminator.edges();
        let hinted = given.iter().any(|edge| edge.weight != given[0].weight);
        let in_loop = code.blocks[here].in_loop.expand();
        for (edge, given) in edges.iter_mut().zip(given) {
            let target = traits[edge.to.index()];
            if hinted {
                edge.frequency = (given.weight.0 as f32).max(COLD_ODDS);
            } else if target.cold {
                edge.frequency = COLD_ODDS;
            } else if in_loop.is_some_and(|inner| !contains(extents, inner, &code.blocks[edge.to])) {
                edge.frequency = EXIT_ODDS;
            } else if target.guarded_call {
                edge.frequency = CALL_ODDS;
            }
        }
        if let Terminator::Branch { cond, .. } = data.terminator
            && !hinted
        {
            edges[0].frequency *= odds_of_true(function, cond);
        }
        let total: f32 = edges.iter().map(|edge| edge.frequency).sum();
        edges.iter_mut().for_each(|edge| edge.frequency /= total);
    }
}

fn odds_of_true(function: &Function, cond: Value) -> f32 {
    let inst = &function.dfg[cond];
    if inst.op != Op::Icmp {
        return 1.0;
    }
    let constant = function.dfg.const_i64(inst.args[1]);
    let can_be_special = constant.is_some() || function.dfg.ty(inst.args[0]) == Type::Ptr;
    match (inst.int_cond(), constant) {
        (IntCond::Eq, _) if can_be_special => SPECIAL_CASE_ODDS,
        (IntCond::Ne, _) if can_be_special => 1.0 / SPECIAL_CASE_ODDS,
        (IntCond::Slt, Some(0 | 1)) | (IntCond::Sle, Some(-1 | 0)) => SPECIAL_CASE_ODDS,
        (IntCond::Sge, Some(0 | 1)) | (IntCond::Sgt, Some(-1 | 0)) => 1.0 / SPECIAL_CASE_ODDS,
        _ => 1.0,
    }
}

fn propagate(code: &mut Code, loops: &mut PrimaryMap<Loop, LoopData>, extents: &Extents) {
    let mut trips = vec![1.0f32; code.blocks.len()];
    let mut inflow = vec![0.0f32; code.blocks.len()];
    for (id, extent) in extents.iter().filter(|(_, extent)| extent.height <= MAX_HEIGHT) {
        let mut repeats = 0.0;
        inflow[extent.header.index()] = 1.0;
        for block in (extent.header.index()..=extent.last.index()).map(mir::Block::new) {
            let frequency = std::mem::take(&mut inflow[block.index()]) * trips[block.index()];
            if frequency == 0.0 || !contains(extents, id, &code.blocks[block]) {
                continue;
            }
            for edge in code.edges(block) {
                if edge.to == extent.header {
                    repeats += frequency * edge.frequency;
                } else if edge.to > block && edge.to <= extent.last {
                    inflow[edge.to.index()] += frequency * edge.frequency;
                }
            }
        }
        trips[extent.header.index()] = 1.0 / (1.0f32 - repeats).max(1.0 / MAX_TRIPS);
    }

    inflow[0] = 1.0;
    for (block, data) in &mut code.blocks {
        data.frequency = (inflow[block.index()] * trips[block.index()]).clamp(FREQUENCY_RANGE.0, FREQUENCY_RANGE.1);
        for edge in &mut code.edges[data.edges.range()] {
            edge.frequency *= data.frequency;
            if edge.to > block {
                inflow[edge.to.index()] += edge.frequency;
            }
        }
    }
    loops.values_mut().for_each(|data| data.entries = inflow[data.header.index()]);
}
