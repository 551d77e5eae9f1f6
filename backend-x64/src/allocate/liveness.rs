//! Where each value is live.
//!
//! Positions are indices of instructions. A value that is defined at `d` and last used at `u` occupies the *gaps*
//! `d..u`, where gap `i` follows instruction `i`. So a result can take the register of an operand that dies.
//!
//! Most values live within one block and meet no call. They are *local*, and have only a start and an end. The others
//! have a [`Span`] in each block where they are live, found by walking from the uses up to the definition.

use super::Predecessors;
use crate::mir::{Block, MachineFunction, Op, Reg, Run};
use cranelift_entity::EntityRef;

const NONE: u32 = u32::MAX;
/// Thousands of values that live through thousands of blocks would take quadratic time. Few of them could have a
/// register anyway, so those beyond this budget are not traced.
const MAX_SPANS_PER_INST: usize = 32;

/// The life of a virtual register.
#[derive(Clone, Copy)]
pub struct Life {
    /// Where it is defined; for a local constant, just before its first use.
    pub start: u32,
    /// Its last use in the block that defines it, or `start` if there is none.
    pub end: u32,
    pub block: Block,
    /// Empty for a local value.
    pub spans: Run,
    /// The real register that an instruction wants it in or leaves it in, and how often.
    pub hint: Reg,
    pub hint_frequency: f32,
    /// The latest of its entries in [`Liveness::uses`].
    latest_uses: u32,
    /// How often its own block uses it.
    own_uses: u8,
    is_global: bool,
    /// Whether its spans are only those of the blocks that name it. It is then stored at once, in a slot of its own.
    pub is_untraced: bool,
}

/// The part of a value's life that lies in one block.
#[derive(Clone, Copy)]
pub struct Span {
    pub value: Reg,
    pub block: Block,
    /// The start of the block if the value is live on entry or is a parameter.
    pub from: u32,
    /// The end of the block if the value is live on exit or an edge passes it.
    pub to: u32,
    uses: u32,
    /// What the plan says.
    pub home: Home,
}

/// The register that a span should be in, and whether it should be there at its two ends.
#[derive(Clone, Copy)]
pub struct Home {
    reg: u8,
    pub at_start: bool,
    pub at_end: bool,
}

impl Home {
    pub const NONE: Home = Home { reg: u8::MAX, at_start: false, at_end: false };

    pub fn new(reg: Reg, at_start: bool, at_end: bool) -> Home {
        Home { reg: reg.index() as u8, at_start, at_end }
    }

    #[inline]
    pub fn reg(self) -> Reg {
        if self.reg == u8::MAX { Reg::NONE } else { Reg::new(self.reg.into()) }
    }
}

/// How one block uses one value.
#[derive(Clone, Copy)]
pub struct Uses {
    /// The first and the last instruction that reads or defines it. Without any, `first` is greater than `last`.
    pub first: u32,
    pub last: u32,
    /// How many instructions read it.
    pub count: u32,
    /// How often edges pass it as an argument.
    pub passed: f32,
    block: Block,
    /// The entry of an earlier block.
    previous: u32,
}

pub struct Liveness {
    /// By [`Reg::index`].
    pub lives: Vec<Life>,
    /// Those of one value are together.
    pub spans: Vec<Span>,
    /// The values that are [untraced](Life::is_untraced).
    pub untraced: Vec<Reg>,
    uses: Vec<Uses>,
}

impl Liveness {
    pub fn compute(function: &MachineFunction, predecessors: &Predecessors) -> Liveness {
        let unborn = Life {
            start: NONE,
            end: 0,
            block: Block::ENTRY,
            spans: Run::default(),
            hint: Reg::NONE,
            hint_frequency: 0.0,
            latest_uses: NONE,
            own_uses: 0,
            is_global: false,
            is_untraced: false,
        };
        let size = function.code.insts.len();
        let mut liveness = Liveness {
            lives: vec![unborn; function.virtuals.len()],
            spans: Vec::with_capacity(size * 2),
            untraced: Vec::new(),
            uses: Vec::with_capacity(size),
        };
        function.code.blocks.keys().for_each(|block| liveness.scan(function, block));

        let mut span_in_block = vec![NONE; function.code.blocks.len()];
        for value in (Reg::REAL..function.virtuals.len()).map(Reg::new) {
            if liveness.lives[value.index()].is_global {
                liveness.trace(function, predecessors, value, &mut span_in_block);
            }
        }
        liveness
    }

    /// How the block of a span uses its value, if it defines, reads or passes it.
    #[inline]
    pub fn uses(&self, span: &Span) -> Option<&Uses> {
        self.uses.get(span.uses as usize)
    }

    fn scan(&mut self, function: &MachineFunction, block: Block) {
        let data = &function.code.blocks[block];
        let mut last_call = 0;
        function.list(data.params).iter().for_each(|&param| self.define(param, block, data.insts.start));
        for (at, inst) in (data.insts.start..).zip(function.code.insts(block)) {
            for value in inst.reads().into_iter().filter(|value| value.is_some()) {
                self.read(function, value, block, at, last_call);
            }
            if let Some(constraint) = function.constraint(inst) {
                for fixed in function.fixed(constraint.uses) {
                    // A constant that is not at hand is made right in the register that needs it.
                    if !function.is_constant(fixed.value) {
                        self.read(function, fixed.value, block, at, last_call);
                        self.hint(fixed.value, fixed.reg, data.frequency);
                    }
                }
                for fixed in function.fixed(constraint.defs) {
                    self.define(fixed.value, block, at);
                    self.hint(fixed.value, fixed.reg, data.frequency * 0.9);
                }
                if inst.op.is_call() {
                    last_call = at;
                }
            }
            if inst.dst.is_some() {
                self.define(inst.dst, block, at);
            }
        }
        for edge in function.code.edges(block) {
            for &arg in function.list(edge.args).iter().filter(|&&arg| arg.is_some() && !function.is_constant(arg)) {
                self.uses_in(arg, block).passed += edge.frequency;
            }
        }
    }

    #[inline]
    fn define(&mut self, value: Reg, block: Block, at: u32) {
        let life = &mut self.lives[value.index()];
        (life.start, life.end, life.block) = (at, at, block);
    }

    fn hint(&mut self, value: Reg, reg: Reg, frequency: f32) {
        let life = &mut self.lives[value.index()];
        if frequency > life.hint_frequency {
            (life.hint, life.hint_frequency) = (reg, frequency);
        }
    }

    #[inline]
    fn read(&mut self, function: &MachineFunction, value: Reg, block: Block, at: u32, last_call: u32) {
        let life = &mut self.lives[value.index()];
        if life.start != NONE && life.block == block {
            (life.end, life.own_uses) = (at, life.own_uses.saturating_add(1));
            if last_call > life.start || function.code.blocks[block].insts.start == life.start {
                life.is_global |= !function.is_constant(value);
            }
        } else if life.start == NONE && function.virtuals[value.index()].scope.is_none() {
            debug_assert!(function.is_constant(value), "{value:?} is used before it is defined");
            (life.start, life.end, life.block) = (at - 1, at, block);
        } else {
            let uses = self.uses_in(value, block);
            (uses.first, uses.last, uses.count) = (uses.first.min(at), at, uses.count + 1);
        }
    }

    /// The entry of a value for the block that is being scanned.
    #[inline]
    fn uses_in(&mut self, value: Reg, block: Block) -> &mut Uses {
        let life = &mut self.lives[value.index()];
        life.is_global = true;
        if self.uses.get(life.latest_uses as usize).is_none_or(|latest| latest.block != block) {
            self.uses.push(Uses { first: NONE, last: 0, count: 0, passed: 0.0, block, previous: life.latest_uses });
            life.latest_uses = self.uses.len() as u32 - 1;
        }
        &mut self.uses[life.latest_uses as usize]
    }

    /// Gives a local value a span, so that it can join a web.
    pub fn promote(&mut self, value: Reg) {
        let life = &mut self.lives[value.index()];
        let Life { start, end, block, .. } = *life;
        let uses = self.uses.len() as u32;
        self.uses.push(Uses {
            first: start,
            last: end,
            count: life.own_uses.into(),
            passed: 0.0,
            block,
            previous: NONE,
        });
        life.spans =
            Run::append(&mut self.spans, [Span { value, block, from: start, to: end, uses, home: Home::NONE }]);
    }

    /// Makes the spans of a value. `span_in_block` has the latest span of any value in each block.
    fn trace(
        &mut self,
        function: &MachineFunction,
        predecessors: &Predecessors,
        value: Reg,
        span_in_block: &mut [u32],
    ) {
        let code = &function.code;
        let life = self.lives[value.index()];
        let first = self.spans.len();
        let is_defined = life.start != NONE;
        if is_defined {
            self.promote(value);
            span_in_block[life.block.index()] = first as u32;
        }
        let mut entry = life.latest_uses;
        while let Some(&uses) = self.uses.get(entry as usize) {
            let (block, insts) = (uses.block, code.blocks[uses.block].insts);
            let to = if uses.passed > 0.0 { insts.end } else { uses.last };
            if is_defined && block == life.block {
                self.spans[first].to = to;
                self.uses[self.spans[first].uses as usize].passed = uses.passed;
            } else {
                span_in_block[block.index()] = self.spans.len() as u32;
                self.spans.push(Span { value, block, from: insts.start, to, uses: entry, home: Home::NONE });
            }
            entry = uses.previous;
        }

        if self.spans.len() > MAX_SPANS_PER_INST * code.insts.len() {
            let life = &mut self.lives[value.index()];
            (life.spans, life.is_untraced) = (Run::new(first, self.spans.len()), is_defined);
            self.untraced.extend(is_defined.then_some(value));
            return;
        }
        // The new spans are their own worklist. A constant is live from the header of its loop on.
        let earliest = function.virtuals[value.index()].scope.expand().unwrap_or(Block::ENTRY);
        let mut next = first + usize::from(is_defined);
        while let Some(span) = self.spans.get(next) {
            next += 1;
            for &edge in predecessors.edges(span.block) {
                let block = code.edges[edge as usize].from;
                let (insts, known) = (code.blocks[block].insts, &mut span_in_block[block.index()]);
                if *known != NONE && *known as usize >= first {
                    self.spans[*known as usize].to = insts.end;
                } else if block >= earliest {
                    *known = self.spans.len() as u32;
                    self.spans.push(Span {
                        value,
                        block,
                        from: insts.start,
                        to: insts.end,
                        uses: NONE,
                        home: Home::NONE,
                    });
                }
            }
        }
        self.lives[value.index()].spans = Run::new(first, self.spans.len());
    }
}

impl Span {
    /// Whether it starts with its block.
    #[inline]
    pub fn is_live_in(&self, function: &MachineFunction) -> bool {
        function.code.blocks[self.block].insts.start == self.from
    }

    /// The instruction at which it dies, unless it lasts to the end of its block.
    pub fn killer<'f>(&self, function: &'f MachineFunction) -> Option<&'f crate::mir::Inst> {
        function.code.insts.get(self.to as usize).filter(|inst| inst.op != Op::Begin && self.to > self.from)
    }
}
