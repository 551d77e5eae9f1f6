//! Keeps memory that a loop updates in a register.
//!
//! `do *p += a[i]; while (c)` becomes `x = *p; do x += a[i]; while (c); *p = x`.
//!
//! The accesses to one location are turned to a new stack slot, which is loaded on the way in and stored on each way
//! out, and `sroa` makes that a value. Where a store on the way out could be one that the program never made, or
//! something in the loop may read the location, the loop's stores stay and only its loads go.

use super::edges::split_edge;
use super::sroa::Sroa;
use crate::analysis::{Aliasing, Dominance, Flow, Location, NaturalLoop, SmallLoops};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::analysis::{Dominators, EdgeRef};
use rivus_ir_cfg::{Block, Builder, Dfg, Effects, Emit, Flags, Function, Inst, Op, SlotData, Symbols, Type, Value};
use rivus_pass_manager::{Changed, Context, Pass, PassResult, Remark};
use smallvec::SmallVec;

/// The most locations that one loop keeps in registers.
const MOST_PROMOTED: usize = 6;

/// The pass `promote`.
#[derive(Default)]
pub(crate) struct Promote {
    sroa: Sroa,
}

impl Pass<Symbols> for Promote {
    type Form = Function;

    fn run(&mut self, function: &mut Function, cx: &mut Context<'_, Symbols>) -> PassResult {
        let loops = cx.analysis::<SmallLoops>(function);
        let has_store =
            |body: &&NaturalLoop| body.insts(function).any(|inst| is_invariant_store(&function.dfg, body, inst));
        let loops: Vec<&NaturalLoop> = loops.iter().flatten().filter(has_store).collect();
        if loops.is_empty() || function.insts().any(|inst| function.dfg[inst].flags.contains(Flags::RETURNS_TWICE)) {
            return Ok(Changed::Nothing);
        }
        let aliasing = Aliasing::of_function(function, &cx.analysis::<Flow>(function), cx.shared());
        let dominators = cx.analysis::<Dominance>(function);

        // Outer loops come first. What one has taken, those inside it leave alone.
        let mut promotions: Vec<Promotion<'_>> = Vec::new();
        let mut is_taken = vec![false; function.dfg.len()];
        for body in loops {
            let survey = Survey { function, body, aliasing: &aliasing, dominators: &dominators };
            let limit = promotions.len() + MOST_PROMOTED;
            for store in body.insts(function).filter(|&inst| is_invariant_store(&function.dfg, body, inst)) {
                if promotions.len() < limit
                    && !is_taken[store.index()]
                    && let Some(promotion) = survey.plan(store)
                {
                    promotion.accesses.iter().for_each(|(_, access)| is_taken[access.index()] = true);
                    promotions.push(promotion);
                }
            }
        }
        if promotions.is_empty() {
            return Ok(Changed::Nothing);
        }

        cx.count("locations", promotions.len());
        let mut transfers = Vec::new();
        for promotion in &promotions {
            let what = if promotion.sinks_stores { "loads and stores" } else { "loads" };
            cx.remark(Remark::Passed, format_args!("the {what} of one location leave a loop"));
            promotion.apply(function, &mut transfers);
        }
        place_on_edges(function, transfers);
        cx.invalidate(Changed::Yes);
        self.sroa.run(function, cx).map(|_| Changed::Yes)
    }
}

fn is_invariant_store(dfg: &Dfg, body: &NaturalLoop, value: Value) -> bool {
    dfg[value].op == Op::Store && dfg[value].flags.is_plain() && !body.defines(dfg[value].args[0])
}

struct Survey<'a, 'l> {
    function: &'a Function,
    body: &'l NaturalLoop,
    aliasing: &'a Aliasing<'a>,
    dominators: &'a Dominators,
}

struct Promotion<'l> {
    body: &'l NaturalLoop,
    /// One of the stores, as it was.
    store: Inst,
    ty: Type,
    accesses: SmallVec<[(Block, Value); 4]>,
    /// Whether the stores go too. Otherwise each writes both memory and the register.
    sinks_stores: bool,
}

impl<'l> Survey<'_, 'l> {
    /// How the location that a store writes can be promoted, if it can.
    fn plan(&self, store: Value) -> Option<Promotion<'l>> {
        let dfg = &self.function.dfg;
        let (location, ty) = (self.aliasing.accessed_by(dfg, &dfg[store]), dfg.ty(dfg[store].args[1]));
        let mut accesses = SmallVec::new();
        // Whether something else in the loop may read the location, and whether anything may stop or be seen.
        let (mut is_watched, mut is_observable, mut has_load) = (false, false, false);
        // Whether the first iteration is sure to load or store it, and to store it.
        let (mut is_accessed, mut is_stored) = (false, false);
        for &block in &self.body.blocks {
            for &value in &self.function.blocks[block].insts {
                let inst = &dfg[value];
                if self.is_access_to(inst, &location, ty) {
                    let is_certain = !is_observable && self.is_certain(block);
                    is_accessed |= is_certain;
                    is_stored |= is_certain && inst.op == Op::Store;
                    has_load |= inst.op == Op::Load;
                    accesses.push((block, value));
                    continue;
                }
                let mut is_overwritten = false;
                self.aliasing.writes(dfg, inst, |write| is_overwritten |= write.may_overlap(&location));
                if is_overwritten {
                    return None;
                }
                self.aliasing.reads(dfg, inst, |read| is_watched |= read.may_overlap(&location));
                is_observable |= inst.effects().contains(Effects::OBSERVABLE);
            }
        }
        let is_readable = is_accessed || self.aliasing.is_always_readable(dfg, &location);
        let sinks_stores = !is_watched && (location.is_private_slot() || is_stored && !is_observable);
        (is_readable && (sinks_stores || has_load && !is_observable)).then_some(Promotion {
            body: self.body,
            store: dfg[store],
            ty,
            accesses,
            sinks_stores,
        })
    }

    fn is_access_to(&self, inst: &Inst, location: &Location, ty: Type) -> bool {
        let dfg = &self.function.dfg;
        let has_type = match inst.op {
            Op::Load => inst.ty == ty,
            Op::Store => dfg.ty(inst.args[1]) == ty,
            _ => false,
        };
        has_type && inst.flags.is_plain() && self.aliasing.accessed_by(dfg, inst) == *location
    }

    /// Whether the first iteration gets to a block, unless an instruction stops it.
    fn is_certain(&self, block: Block) -> bool {
        let mut ends = self.body.exits.iter().chain(&self.body.back_edges);
        block == self.body.header
            || self.body.is_innermost && ends.all(|end| self.dominators.dominates(block, end.from))
    }
}

/// A load and a store that go on an edge.
struct Transfer {
    edge: EdgeRef,
    is_entry: bool,
    ty: Type,
    from: Address,
    to: Address,
}

#[derive(Clone, Copy)]
struct Address {
    base: Value,
    offset: i32,
}

impl Promotion<'_> {
    fn apply(&self, function: &mut Function, transfers: &mut Vec<Transfer>) {
        let dfg = &mut function.dfg;
        let slot = dfg.slots.push(SlotData { size: self.ty.bytes(), align: 1 });
        let memory = Address { base: self.store.args[0], offset: self.store.offset() };
        let register = Address { base: dfg.slot_addr(slot, 0), offset: 0 };
        for &(block, access) in &self.accesses {
            if dfg[access].op == Op::Store && !self.sinks_stores {
                let insts = &mut function.blocks[block].insts;
                let place = insts.iter().position(|&inst| inst == access).expect("an access is in its block");
                insts.insert(place, dfg.duplicate(access));
            }
            dfg[access].args[0] = register.base;
            dfg[access].set_offset(0);
        }
        let transfer = |edge, is_entry, from, to| Transfer { edge, is_entry, ty: self.ty, from, to };
        transfers.extend(self.body.entries.iter().map(|&edge| transfer(edge, true, memory, register)));
        transfers.extend(
            self.body.exits.iter().filter(|_| self.sinks_stores).map(|&edge| transfer(edge, false, register, memory)),
        );
    }
}

/// An edge may leave one loop and enter another, so its stores come before its loads.
fn place_on_edges(function: &mut Function, mut transfers: Vec<Transfer>) {
    transfers.sort_by_key(|transfer| (transfer.edge.from, transfer.edge.index, transfer.is_entry));
    for own in transfers.chunk_by(|a, b| a.edge == b.edge) {
        let block = split_edge(function, own[0].edge);
        let mut builder = Builder { block, ..Builder::new(function) };
        for &Transfer { ty, from, to, .. } in own {
            let value = builder.load(ty, from.base, from.offset, Flags::empty());
            builder.store(to.base, to.offset, value, Flags::empty());
        }
    }
}
