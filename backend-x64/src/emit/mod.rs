//! Turns an arranged function into bytes.
//!
//! The bodies of the blocks are encoded first, without the jumps between them. [`relax`] then finds the size of each
//! jump, and [`assemble`] puts the pieces together.

mod assemble;
mod encode;
mod operand;
mod protection;
mod relax;
mod sequences;
#[cfg(test)]
mod tests;
mod upper_halves;
mod vector;

pub(crate) use protection::ENDBR64;

use crate::Measures;
use crate::layout::frame::{Frame, Stage};
use crate::layout::{ArrangedFunction, Placed};
use crate::mir::{Alu, Block, Cond, Inst, MachineFunction, Op, Place};
use crate::output::{CompiledFunction, LiveSite, Relocation, UnwindStep};
use cranelift_entity::EntityRef;
use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynasmApi, VecAssembler};
use relax::{Jump, Piece};
use rivus_ir_cfg::SourceLoc;

/// What fills the room between functions and before tables.
pub(crate) const INT3: u8 = 0xcc;

/// The recommended no-operation of each length.
const NOPS: [&[u8]; 9] = [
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

/// Encodes a function.
pub fn emit(arranged: &ArrangedFunction) -> CompiledFunction {
    let ArrangedFunction { function, frame, order, kept_jumps } = arranged;
    let mut emitter = Emitter {
        function,
        frame,
        asm: VecAssembler::new(0),
        pieces: Vec::with_capacity(order.len()),
        has_frame: false,
        described: Described { frame: false, saves: false },
        notes: Vec::new(),
        loc: SourceLoc::NONE,
        locations: Vec::with_capacity(function.size()),
        upper_halves: Vec::new(),
        scratch: Vec::new(),
        nops: function.hardening.rng(Measures::NOPS),
    };
    emitter.asm.reserve_ops(function.size() * 5);
    let is_marked = protection::landing_pads(function);
    for (place, &Placed { block, is_aligned }) in order.iter().enumerate() {
        let start = emitter.offset();
        if is_marked.get(block.index()) == Some(&true) {
            emitter.describe_frame(frame.stages[block.index()] == Stage::Within);
            emitter.landing_pad();
        }
        emitter.emit_body(block);
        let next = order.get(place + 1).filter(|_| kept_jumps.get(block.index()) != Some(&true));
        let jumps = emitter.jumps(block, next.map(|next| next.block));
        emitter.end_piece(Placed { block, is_aligned }, start, jumps);
    }
    emitter.canary_failure();
    let bodies = emitter.asm.finalize().expect("the fixed sequences are short enough for their own jumps");
    assemble::assemble(function, &bodies, emitter.pieces, emitter.notes, &emitter.locations)
}

/// Something about an offset in the bodies, which must be adjusted once the jumps are in.
struct Note {
    /// The place of the block in the order.
    piece: u32,
    offset: u32,
    kind: NoteKind,
}

enum NoteKind {
    Relocation(Relocation),
    Unwind(UnwindStep),
    /// A field for the distance to a block.
    Jump(Block),
    /// A call with live values returns here.
    Return(LiveSite),
    /// In a function with handlers, a call returns here.
    CallSite,
    /// The last call unwinds to this block, by this action.
    Landing(Block, u32),
    /// A field for the distance to a constant, a table or a label of this function, plus an addend.
    Reference(Place, u32, i32),
}

/// What the unwind steps so far say.
struct Described {
    /// Whether the frame exists.
    frame: bool,
    /// Whether the saved registers are in it.
    saves: bool,
}

struct Emitter<'a> {
    function: &'a MachineFunction,
    frame: &'a Frame,
    asm: VecAssembler<X64Relocation>,
    pieces: Vec<Piece>,
    /// Whether the prologue has run when the current instruction does.
    has_frame: bool,
    described: Described,
    notes: Vec<Note>,
    /// The location that was last noted.
    loc: SourceLoc,
    /// Each change of location, with its offset in the bodies. There are too many for them to be notes.
    locations: Vec<(u32, SourceLoc)>,
    /// The instructions that wait for the next call or return.
    upper_halves: Vec<Inst>,
    /// Room for the bytes of one instruction.
    scratch: Vec<u8>,
    /// What decides on random no-operations, if there are to be any.
    nops: Option<fastrand::Rng>,
}

impl Emitter<'_> {
    fn emit_body(&mut self, block: Block) {
        let stage = self.frame.stages[block.index()];
        let insts = self.function.code.insts(block);
        // A prologue that was moved past an early exit belongs to the line that needs it.
        let is_within_lines = block != Block::ENTRY && !self.function.locations.is_empty();
        self.locate(if is_within_lines { insts[0].loc } else { SourceLoc::NONE });
        self.describe_frame(stage == Stage::Within);
        if stage == Stage::Prologue {
            self.prologue();
        }
        self.has_frame = stage != Stage::Before;
        for (at, inst) in insts.iter().enumerate() {
            if self.nops.is_some() {
                self.random_nop();
            }
            self.locate(inst.loc);
            match inst.op {
                Op::MovImm => self.constant(inst, are_flags_live(&insts[at + 1..])),
                Op::Landing => self.note(NoteKind::Landing(self.function.code.edges(block)[0].to, inst.imm as u32)),
                Op::CmpImm if at > 0 && repeats_flags(&insts[at - 1], inst, &insts[at + 1..]) => {}
                Op::Arguments | Op::Call | Op::TailCall | Op::Return if !self.upper_halves.is_empty() => {
                    self.transfer_with_upper_halves(inst)
                }
                _ => self.encode(inst),
            }
        }
    }

    #[cold]
    fn random_nop(&mut self) {
        const LONGEST: usize = 5;
        if let Some(rng) = &mut self.nops
            && rng.u8(..100) < self.function.hardening.nop_percent
        {
            self.asm.extend(NOPS[rng.usize(..LONGEST)]);
        }
    }

    /// The jumps that end a block, given the one that follows it.
    fn jumps(&self, block: Block, next: Option<Block>) -> [Option<Jump>; 3] {
        let edges = self.function.code.edges(block);
        let jump = |cond, target| Some(Jump::new(cond, target));
        let finally = |target| if Some(target) == next { None } else { jump(None, target) };
        match self.function.code.terminator(block).op {
            Op::Jump => [finally(edges[0].to), None, None],
            Op::Landing => [finally(edges[1].to), None, None],
            Op::Branch(cond) => {
                let is_first_last =
                    Some(edges[0].to) == next || (Some(edges[1].to) != next && edges[0].frequency < edges[1].frequency);
                let (cond, taken, other) = if is_first_last {
                    (cond.inverse(), edges[1].to, edges[0].to)
                } else {
                    (cond, edges[0].to, edges[1].to)
                };
                match cond {
                    Cond::NeOrP => [jump(Some(Cond::Ne), taken), jump(Some(Cond::P), taken), finally(other)],
                    Cond::EAndNp => [jump(Some(Cond::Ne), other), jump(Some(Cond::Np), taken), finally(other)],
                    _ => [jump(Some(cond), taken), finally(other), None],
                }
            }
            _ => [None; 3],
        }
    }

    /// Makes a piece of all that was written from `start` on.
    #[inline]
    fn end_piece(&mut self, Placed { block, is_aligned }: Placed, start: u32, jumps: [Option<Jump>; 3]) {
        let (body, locations) = (start..self.offset(), self.locations.len() as u32);
        self.pieces.push(Piece { block, body, locations, is_aligned, jumps });
    }

    #[inline]
    fn offset(&self) -> u32 {
        self.asm.offset().0 as u32
    }

    /// Says where the code from here on came from.
    #[inline]
    fn locate(&mut self, loc: SourceLoc) {
        if std::mem::replace(&mut self.loc, loc) != loc {
            self.locations.push((self.offset(), loc));
        }
    }

    fn note(&mut self, kind: NoteKind) {
        self.notes.push(Note { piece: self.pieces.len() as u32, offset: self.offset(), kind });
    }
}

/// Whether the flags are tested before they are next set. They never live beyond a block.
fn are_flags_live(following: &[Inst]) -> bool {
    /// Keeps a long run of constants from taking quadratic time.
    const MAX_LOOKAHEAD: usize = 32;
    following.iter().take(MAX_LOOKAHEAD).find(|inst| !inst.op.is_move()).is_none_or(|inst| inst.op.tested().is_some())
}

fn next_test(following: &[Inst]) -> Option<Cond> {
    following.iter().find(|inst| !inst.op.is_move())?.op.tested()
}

/// Whether a comparison with zero tells its user nothing that the arithmetic before it has not.
fn repeats_flags(before: &Inst, compare: &Inst, following: &[Inst]) -> bool {
    let sets_flags = match before.op {
        // Otherwise it is a `lea`.
        Op::Alu(Alu::Add) | Op::AluImm(Alu::Add) => before.dst == before.src,
        Op::Alu(_) | Op::AluImm(_) | Op::Neg => true,
        _ => false,
    };
    sets_flags
        && (compare.imm, compare.size, compare.rm) == (0, before.size, before.dst.into())
        && matches!(next_test(following), Some(Cond::E | Cond::Ne | Cond::S | Cond::Ns))
}
