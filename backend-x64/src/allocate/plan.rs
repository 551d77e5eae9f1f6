//! Chooses a home register for each web, from the most valuable down.
//!
//! There are only 32 registers, so one word says which are taken in a gap, and one for each block sums them up. A web
//! takes the register whose conflicts cost least. If there are any, [`region`](super::region) says which spans to
//! give up; those that a loop still uses get another turn with another register.
//!
//! Two things are held back. Local values get no home, but room is left for them. And a web does not carry its
//! register through a loop that does not use it, if the webs which that loop does use are going to need it.

use super::liveness::{Home, Liveness, Span};
use super::region::{Conflict, Region};
use super::webs::Webs;
use super::{Predecessors, group_indices};
use crate::mir::{Block, MachineFunction, Op, Reg, RegSet, Run};
use cranelift_entity::EntityRef;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter::successors;

/// Costs are in units of one reload. This is the cost of a copy between registers.
const COPY_COST: f32 = 0.3;
/// The cost of saving and restoring a callee-saved register.
const SAVE_COST: f32 = 1.5;
/// The cost of making a constant again.
pub const CONSTANT_COST: f32 = 0.4;
/// Up to about this many gaps, the length of a web hardly counts against it.
const SHORT_AREA: f32 = 16.0;
/// A use counts for this many of the loops around it.
const MAX_NESTING: usize = 16;
/// How many registers a web may try.
const MAX_TURNS: u32 = 3;

/// Caller-saved registers come first, and of those the ones that local values and instructions want least.
const PREFERENCE: [u8; 15] = [6, 7, 2, 8, 9, 1, 10, 11, 0, 3, 5, 14, 15, 12, 13];

/// The registers between one instruction and the next.
#[derive(Clone, Copy, Default)]
struct Gap {
    taken: RegSet,
    /// What the instruction before it overwrites or insists on.
    clobbered: RegSet,
    /// How many more general and vector registers may be given away.
    room: [i8; 2],
}

/// The gaps of one block, taken together.
#[derive(Clone, Copy, Default)]
struct Summary {
    /// The registers that are taken or clobbered anywhere in the block.
    busy: RegSet,
    /// The least room of its gaps.
    room: [i8; 2],
    /// How many webs without a home yet are live on entry and are used in the block's loop.
    waiting: [u32; 2],
}

/// The registers that homes take. Without planning it is empty.
#[derive(Default)]
pub struct Plan {
    gaps: Vec<Gap>,
    /// The registers that cost nothing more to use.
    pub opened: RegSet,
}

impl Plan {
    /// Those of `regs` that stay free for longest from the gap `from` on, and whether they last until `to`.
    #[inline]
    pub fn longest_free(&self, mut regs: RegSet, from: u32, to: u32) -> (RegSet, bool) {
        const MAX_LOOKAHEAD: usize = 64;
        let gaps = self.gaps.get(from as usize..to as usize).unwrap_or_default();
        for (offset, gap) in gaps.iter().take(MAX_LOOKAHEAD).enumerate() {
            let left = regs - gap.taken - if offset == 0 { RegSet::EMPTY } else { gap.clobbered };
            if left.is_empty() {
                return (regs, false);
            }
            regs = left;
        }
        (regs, true)
    }
}

struct Planner<'a> {
    function: &'a MachineFunction,
    liveness: &'a mut Liveness,
    available: RegSet,
    /// The registers that cost nothing more to use.
    opened: RegSet,
    gaps: Vec<Gap>,
    blocks: Vec<Summary>,
    /// For each loop, the last request that was found to be used in it, counted from one.
    used_by: Vec<u32>,
    requests: Vec<Request>,
    /// The bits of a priority, and a request.
    queue: BinaryHeap<(u32, Reverse<u32>)>,
    wishes: Vec<Wish>,
}

/// One turn of a web.
#[derive(Clone, Copy)]
struct Request {
    leader: Reg,
    turn: u32,
    /// In [`Planner::wishes`].
    wishes: Run,
    worth: Worth,
}

/// A span that has no home yet.
#[derive(Clone, Copy)]
struct Wish {
    span: u32,
    /// The registers that it cannot have throughout.
    barred: RegSet,
    /// Whether it is in a loop that does not use its web.
    passes_through: bool,
    /// Whether it is counted in [`Summary::waiting`].
    is_waiting: bool,
}

/// What it is worth to keep some spans in a register.
#[derive(Clone, Copy, Default)]
struct Worth {
    /// The cost of reading them from memory.
    uses: f32,
    /// The cost of storing them after each definition.
    defs: f32,
    is_in_loop: bool,
}

impl Worth {
    fn total(&self) -> f32 {
        self.uses + self.defs
    }
}

/// Fills in the home of each span, and says which registers that takes.
pub fn plan(
    function: &MachineFunction,
    predecessors: &Predecessors,
    webs: &Webs,
    liveness: &mut Liveness,
    available: RegSet,
) -> Plan {
    let mut planner = Planner {
        function,
        wishes: Vec::with_capacity(liveness.spans.len() + liveness.spans.len() / 4),
        liveness,
        available,
        opened: available - RegSet::CALLEE_SAVED,
        gaps: Vec::new(),
        blocks: Vec::with_capacity(function.code.blocks.len()),
        used_by: vec![0; function.loops.len()],
        requests: Vec::new(),
        queue: BinaryHeap::new(),
    };
    planner.reserve_for_locals();
    if !planner.liveness.spans.is_empty() {
        planner.place_webs(predecessors, webs);
    }
    Plan { gaps: planner.gaps, opened: planner.opened }
}

impl Planner<'_> {
    fn place_webs(&mut self, predecessors: &Predecessors, webs: &Webs) {
        let values = self.function.virtuals.len();
        let members = group_indices(values, (0..values).map(|value| webs.leader(Reg::new(value)).index()));
        for leader in Reg::REAL..values {
            if !self.liveness.lives[leader].spans.is_empty() && !members.get(leader).is_empty() {
                self.request(Reg::new(leader), members.get(leader), 1);
            }
        }

        let mut region = Region::new(self.function, predecessors, webs);
        while let Some((_, Reverse(request))) = self.queue.pop() {
            let request = self.requests[request as usize];
            let members = members.get(request.leader.index());
            if self.place(&request, members, &mut region) && request.turn < MAX_TURNS {
                self.request(request.leader, members, request.turn + 1);
            }
        }
    }

    /// Starts each gap with what its instruction overwrites, and with the room that the local values leave.
    fn reserve_for_locals(&mut self) {
        let function = self.function;
        let mut changes = vec![[0i32; 2]; function.code.insts.len() + 1];
        for (life, data) in self.liveness.lives.iter().zip(&function.virtuals) {
            if life.spans.is_empty() && life.start < life.end {
                let start = if data.recipe.is_some() { life.end - 1 } else { life.start };
                changes[start as usize][usize::from(data.class.is_xmm())] += 1;
                changes[life.end as usize][usize::from(data.class.is_xmm())] -= 1;
            }
        }
        let limits = [RegSet::GENERAL, RegSet::XMM].map(|bank| (self.available & bank).len() as i32);
        let mut locals = [0; 2];
        self.gaps.reserve(function.code.insts.len());
        for block in function.code.blocks.values() {
            let mut summary = Summary { room: [i8::MAX; 2], ..Summary::default() };
            for (inst, change) in function.code.insts[block.insts.range()].iter().zip(&changes[block.insts.range()]) {
                let mut gap = Gap::default();
                if let Some(constraint) = function.constraint(inst).filter(|_| inst.op != Op::Return) {
                    gap.clobbered = constraint.clobbers;
                    function.fixed(constraint.uses).iter().for_each(|fixed| gap.clobbered.insert(fixed.reg));
                }
                for bank in 0..2 {
                    locals[bank] += change[bank];
                    // One register always stays free, for reloads.
                    gap.room[bank] = (limits[bank] - locals[bank].max(1)).max(0) as i8;
                    summary.room[bank] = summary.room[bank].min(gap.room[bank]);
                }
                summary.busy |= gap.clobbered;
                self.gaps.push(gap);
            }
            self.blocks.push(summary);
        }
    }

    /// Queues the spans of a web that have no home.
    fn request(&mut self, leader: Reg, members: &[u32], turn: u32) {
        let (function, mark, first) = (self.function, self.requests.len() as u32 + 1, self.wishes.len());
        let (mut worth, mut hottest) = (Worth::default(), f32::MIN_POSITIVE);
        for life in members.iter().map(|&member| &self.liveness.lives[member as usize]) {
            let spans = (life.spans.start..).zip(&self.liveness.spans[life.spans.range()]);
            for (index, span) in spans.filter(|(_, span)| span.home.reg().is_none()) {
                self.wishes.push(Wish { span: index, barred: RegSet::EMPTY, passes_through: false, is_waiting: false });
                let Some(uses) = self.liveness.uses(span) else { continue };
                let block = &function.code.blocks[span.block];
                // An argument that joined no web is copied; the copies within a web vanish.
                worth.uses += uses.count as f32 * block.frequency + if members.len() == 1 { uses.passed } else { 0.0 };
                if span.from == life.start && span.from != block.insts.start {
                    worth.defs += block.frequency;
                }
                if uses.count > 0 {
                    hottest = hottest.max(block.frequency);
                    worth.is_in_loop |= block.in_loop.is_some();
                    let around = successors(block.in_loop.expand(), |&inner| function.loops[inner].parent.expand());
                    for outer in around.take(MAX_NESTING) {
                        if std::mem::replace(&mut self.used_by[outer.index()], mark) == mark {
                            break;
                        }
                    }
                }
            }
        }
        let is_constant = function.is_constant(leader);
        worth.uses *= if is_constant { CONSTANT_COST } else { 1.0 };
        let wishes = Run::new(first, self.wishes.len());
        self.requests.push(Request { leader, turn, wishes, worth });
        if turn > 1 && !worth.is_in_loop {
            return self.wishes.truncate(first);
        }

        let (mut area, bank) = (0.0, usize::from(function.class(leader).is_xmm()));
        for wish in &mut self.wishes[first..] {
            let span = &self.liveness.spans[wish.span as usize];
            let block = &function.code.blocks[span.block];
            area += (span.to - span.from) as f32 * block.frequency.min(hottest);
            if let Some(inner) = block.in_loop.expand() {
                wish.passes_through = self.used_by[inner.index()] != mark;
                wish.is_waiting = !wish.passes_through && span.from == block.insts.start && turn == 1 && !is_constant;
                self.blocks[span.block.index()].waiting[bank] += u32::from(wish.is_waiting);
            }
        }
        // Of two webs that save as much, the shorter leaves more for others.
        let priority = worth.total() / (area / hottest + SHORT_AREA).sqrt();
        self.queue.push((priority.to_bits(), Reverse(mark - 1)));
    }

    /// The registers that cannot hold a span in one of its gaps.
    #[inline]
    fn barred_in_gap(&self, span: &Span, gap: u32, bank: usize) -> RegSet {
        let Gap { taken, clobbered, room } = self.gaps[gap as usize];
        match room[bank] {
            ..=0 => RegSet::ALL,
            _ if gap == span.from => taken,
            _ => taken | clobbered,
        }
    }

    /// Stops once no candidate is left, which keeps a long, crowded block from taking quadratic time.
    #[inline]
    fn barred_in_span(&self, span: &Span, candidates: RegSet, bank: usize) -> RegSet {
        let mut left = candidates;
        for gap in span.from..span.to {
            left -= self.barred_in_gap(span, gap, bank);
            if left.is_empty() {
                break;
            }
        }
        candidates - left
    }

    /// Whether a span would take a register that its loop has a better use for.
    #[inline]
    fn is_in_the_way(&self, wish: &Wish, span: &Span, candidates: RegSet, bank: usize) -> bool {
        let Summary { busy, room, waiting } = self.blocks[span.block.index()];
        wish.passes_through
            && waiting[bank] > 0
            && waiting[bank] >= (room[bank].max(0) as u32).min((candidates - busy).len())
    }

    /// Finds the registers that each span cannot have. Gives all of them, and the frequency of the conflicts of each.
    fn survey(&mut self, wishes: Run, candidates: RegSet, bank: usize) -> (RegSet, [f32; Reg::REAL]) {
        let (mut contested, mut in_bank) = (RegSet::EMPTY, [[0.0f32; 4]; 4]);
        for at in wishes.range() {
            let wish = self.wishes[at];
            let span = &self.liveness.spans[wish.span as usize];
            let (block, summary) = (&self.function.code.blocks[span.block], &mut self.blocks[span.block.index()]);
            summary.waiting[bank] -= u32::from(wish.is_waiting);
            let Summary { busy, room, .. } = *summary;
            let barred = if self.is_in_the_way(&wish, span, candidates, bank) {
                RegSet::ALL
            } else if (span.from, span.to) == (block.insts.start, block.insts.end) {
                if room[bank] <= 0 { RegSet::ALL } else { busy }
            } else {
                self.barred_in_span(span, candidates, bank)
            } & candidates;
            self.wishes[at].barred = barred;
            contested |= barred;
            // A web can step around a loop that does not use it.
            let detour =
                block.in_loop.expand().filter(|_| wish.passes_through).map(|inner| &self.function.loops[inner]);
            let frequency =
                detour.map_or(block.frequency, |inner| block.frequency.min(inner.entries / inner.size as f32));
            add_to_each(&mut in_bank, barred.bits() >> (16 * bank), frequency);
        }
        let mut conflicts = [0.0; Reg::REAL];
        conflicts[16 * bank..][..16].copy_from_slice(in_bank.as_flattened());
        (contested, conflicts)
    }

    /// Gives the spans of a request a home. Says whether that helped some of them but not all.
    fn place(&mut self, request: &Request, members: &[u32], region: &mut Region) -> bool {
        let Request { leader, wishes, ref worth, .. } = *request;
        let class = self.function.class(leader);
        let (candidates, bank) = (self.available & class.bank(), usize::from(class.is_xmm()));
        let (contested, mut costs) = self.survey(wishes, candidates, bank);
        let reg = self.cheapest(members, worth, candidates, &mut costs);
        if !contested.contains(reg) {
            for at in wishes.range() {
                let span = &mut self.liveness.spans[self.wishes[at].span as usize];
                span.home = Home::new(reg, true, true);
                let Span { block, from, to, .. } = *span;
                self.claim(block, from, to, reg);
            }
            return false;
        } else if !worth.is_in_loop && costs[reg.index()] >= worth.total() {
            // Outside loops, the walk does as well by itself with a web that would keep losing its register.
            return false;
        }

        region.start(members);
        for wish in &self.wishes[wishes.range()] {
            let span = &self.liveness.spans[wish.span as usize];
            let conflict = wish.barred.contains(reg).then(|| {
                let mut bad = (span.from..span.to).filter(|&gap| self.barred_in_gap(span, gap, bank).contains(reg));
                match if self.is_in_the_way(wish, span, candidates, bank) { None } else { bad.next() } {
                    Some(first) => Conflict { first, last: bad.next_back().unwrap_or(first) },
                    None => Conflict { first: span.from, last: span.to - 1 },
                }
            });
            region.add(span, self.liveness.uses(span), conflict);
        }
        region.solve(self.wishes[wishes.range()].iter().map(|wish| &self.liveness.spans[wish.span as usize]));
        let mut housed = 0;
        for (piece, at) in wishes.range().enumerate() {
            let index = self.wishes[at].span as usize;
            let span = self.liveness.spans[index];
            let (head, tail) = region.claims(piece, &span, self.liveness.uses(&span));
            if head.is_some() || tail.is_some() {
                self.liveness.spans[index].home = Home::new(reg, head.is_some(), tail.is_some());
                for gaps in [head, tail].into_iter().flatten() {
                    self.claim(span.block, gaps.start, gaps.end, reg);
                }
                housed += 1;
            }
        }
        worth.is_in_loop && housed > 0 && housed < wishes.len()
    }

    /// The register with the least cost, given the frequency of the conflicts of each.
    fn cheapest(&self, members: &[u32], worth: &Worth, candidates: RegSet, costs: &mut [f32; Reg::REAL]) -> Reg {
        let is_constant = self.function.is_constant(Reg::new(members[0] as usize));
        for reg in candidates.iter() {
            let conflicts = costs[reg.index()];
            let detours = if is_constant { conflicts * CONSTANT_COST } else { conflicts + conflicts.min(worth.defs) };
            // No conflicts cost more than living in memory, but fewer are still better.
            let saving = if self.opened.contains(reg) { 0.0 } else { SAVE_COST };
            costs[reg.index()] = detours.min(worth.total() + detours / 64.0) + saving;
        }
        for life in members.iter().map(|&member| &self.liveness.lives[member as usize]) {
            if life.hint.is_some() {
                costs[life.hint.index()] -= life.hint_frequency * COPY_COST;
            }
        }
        let general =
            PREFERENCE.into_iter().map(|number| Reg::new(number.into())).filter(|&reg| candidates.contains(reg));
        let order = general.chain((candidates & RegSet::XMM).iter());
        order.min_by(|a, b| costs[a.index()].total_cmp(&costs[b.index()])).expect("each bank has a register")
    }

    #[inline]
    fn claim(&mut self, block: Block, from: u32, to: u32, reg: Reg) {
        let (summary, bank) = (&mut self.blocks[block.index()], usize::from(reg.is_xmm()));
        for gap in &mut self.gaps[from as usize..to as usize] {
            gap.taken.insert(reg);
            gap.room[bank] -= 1;
            summary.room[bank] = summary.room[bank].min(gap.room[bank]);
        }
        summary.busy.insert(reg);
        self.opened.insert(reg);
    }
}

/// Adds an amount to those of sixteen sums whose bits are set, four at a time.
#[inline]
fn add_to_each(sums: &mut [[f32; 4]; 4], bits: u32, amount: f32) {
    static NIBBLES: [[f32; 4]; 16] = {
        let (mut table, mut at) = ([[0.0; 4]; 16], 0);
        while at < 64 {
            table[at / 4][at % 4] = ((at / 4) >> (at % 4) & 1) as f32;
            at += 1;
        }
        table
    };
    for (nibble, four) in sums.iter_mut().enumerate() {
        let selected = &NIBBLES[(bits >> (4 * nibble)) as usize & 15];
        *four = std::array::from_fn(|lane| four[lane] + selected[lane] * amount);
    }
}
