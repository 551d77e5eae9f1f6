//! A function of machine instructions.

use super::{Class, Inst, Operand, Place, Reg, RegSet};
use crate::Hardening;
use crate::output::{ExceptionTable, LiveValue};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use indexmap::IndexSet;
use rivus_ir_cfg::{Label, Locations, SlotData, Symbol};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::ops::Range;

/// A block of machine code. Selection numbers them in reverse postorder.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

impl Block {
    pub const ENTRY: Block = Block(0);
}

/// A cycle of blocks. Inner ones have lower numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

/// A stretch of one of the function's flat arrays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub start: u32,
    pub end: u32,
}

impl Run {
    #[inline]
    pub const fn new(start: usize, end: usize) -> Run {
        Run { start: start as u32, end: end as u32 }
    }

    /// Appends items to an array, and names them.
    #[inline]
    pub fn append<T>(array: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Run {
        let start = array.len();
        array.extend(items);
        Run::new(start, array.len())
    }

    #[inline]
    pub const fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub const fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.start == self.end
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BlockData {
    /// In [`Code::insts`]. The last one is its terminator.
    pub insts: Run,
    /// In [`Code::edges`].
    pub edges: Run,
    /// In [`MachineFunction::lists`].
    pub params: Run,
    /// How often it is expected to run for each call of the function.
    pub frequency: f32,
    /// The innermost loop around it.
    pub in_loop: PackedOption<Loop>,
    /// Whether it lies on a way out of the function that should get by without a frame.
    pub early: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: Block,
    pub to: Block,
    /// In [`MachineFunction::lists`].
    pub args: Run,
    pub frequency: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct LoopData {
    pub header: Block,
    pub parent: PackedOption<Loop>,
    /// The number of blocks in it and in the loops inside it.
    pub size: u32,
    /// How often it is entered.
    pub entries: f32,
}

/// Instructions, and the blocks and edges that arrange them.
#[derive(Clone, Default)]
pub struct Code {
    pub insts: Vec<Inst>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub edges: Vec<Edge>,
}

impl Code {
    /// Whether it is one block with no edge.
    #[inline]
    pub fn is_straight(&self) -> bool {
        self.blocks.len() == 1 && self.edges.is_empty()
    }

    #[inline]
    pub fn insts(&self, block: Block) -> &[Inst] {
        &self.insts[self.blocks[block].insts.range()]
    }

    #[inline]
    pub fn edges(&self, block: Block) -> &[Edge] {
        &self.edges[self.blocks[block].edges.range()]
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> &Inst {
        &self.insts[self.blocks[block].insts.end as usize - 1]
    }
}

/// What is known of a virtual register.
#[derive(Clone, Copy, Debug)]
pub struct Virtual {
    pub class: Class,
    /// For a constant, which of [`MachineFunction::recipes`] makes it. No instruction defines a constant: the
    /// allocator makes it wherever it needs it.
    pub recipe: Option<u32>,
    /// The header of the loop throughout which a constant may stay in a register. Otherwise one block uses it.
    pub scope: PackedOption<Block>,
}

/// A virtual register that an instruction needs, or leaves, in a certain real one.
#[derive(Clone, Copy, Debug)]
pub struct Fixed {
    pub value: Reg,
    pub reg: Reg,
}

/// The demands of an instruction on real registers. Its other operands keep out of all that are named here.
#[derive(Clone, Copy, Debug)]
pub struct Constraint {
    /// In [`MachineFunction::fixed`].
    pub uses: Run,
    /// In [`MachineFunction::fixed`].
    pub defs: Run,
    /// The registers that it overwrites, those of `defs` included.
    pub clobbers: RegSet,
}

impl Constraint {
    /// Whether it is that of a call like `setjmp`, the only instruction that no register survives.
    #[inline]
    pub fn returns_twice(&self) -> bool {
        self.clobbers == RegSet::ALL
    }
}

/// A function on its way from selection to emission.
#[derive(Clone)]
pub struct MachineFunction {
    pub(crate) symbol: Symbol,
    pub(crate) code: Code,
    pub(crate) locations: Locations,
    pub(crate) loops: PrimaryMap<Loop, LoopData>,
    /// By [`Reg::index`]. The entries of real registers mean nothing.
    pub(crate) virtuals: Vec<Virtual>,
    pub(crate) recipes: Vec<Inst>,
    /// The parameters of blocks and the arguments of edges.
    pub(crate) lists: Vec<Reg>,
    pub(crate) constraints: Vec<Constraint>,
    pub(crate) fixed: Vec<Fixed>,
    /// The slots of the input function, then those that selection added.
    pub(crate) slots: Vec<SlotData>,
    /// The size, which is also the alignment, of each spill slot.
    pub(crate) spill_slots: Vec<u32>,
    /// Constants in memory, each with its size.
    pub(crate) pool: IndexSet<(u128, u32), FxBuildHasher>,
    /// For each jump table, the edge of each entry.
    pub(crate) tables: Vec<Vec<u32>>,
    /// The edge of each label.
    pub(crate) labels: Vec<(Label, u32)>,
    /// The bytes that calls need for their arguments.
    pub(crate) outgoing_bytes: u32,
    /// Whether `rbp` must point to the frame, because the stack pointer moves or the code asks for it.
    pub(crate) has_frame_pointer: bool,
    /// Whether the prologue must align the stack pointer.
    pub(crate) realigns_stack: bool,
    /// What its calling convention asks it to keep, besides [`RegSet::CALLEE_SAVED`].
    pub(crate) also_preserved: RegSet,
    /// Whether float and vector instructions take their AVX forms, which have three operands.
    pub(crate) has_avx: bool,
    /// If a canary guards the frame, which of the input's slots are buffers.
    pub(crate) guarded_buffers: Option<Vec<bool>>,
    /// Whether the entry starts with `endbr64`, and whether the other targets of indirect branches do.
    pub(crate) marks_entry: bool,
    pub(crate) marks_targets: bool,
    /// With this function's own seed.
    pub(crate) hardening: Hardening,
    /// How many constants and offsets were blinded.
    pub(crate) blinded: usize,
    /// Where the live values of a call are, by the number of its constraint.
    pub(crate) live_values: FxHashMap<i32, Vec<LiveValue>>,
    /// All but its call sites.
    pub(crate) exceptions: ExceptionTable,
    /// If the frequencies come from a profile, the least one of a hot block.
    pub(crate) hot_frequency: Option<f32>,
}

impl MachineFunction {
    /// An empty function, with room for this many values.
    pub(crate) fn new(symbol: Symbol, values: usize) -> MachineFunction {
        let mut virtuals = Vec::with_capacity(Reg::REAL + values);
        virtuals.resize(Reg::REAL, Virtual { class: Class::Int64, recipe: None, scope: None.into() });
        MachineFunction {
            symbol,
            code: Code::default(),
            locations: Locations::default(),
            loops: PrimaryMap::new(),
            virtuals,
            recipes: Vec::new(),
            lists: Vec::new(),
            constraints: Vec::new(),
            fixed: Vec::new(),
            slots: Vec::new(),
            spill_slots: Vec::new(),
            pool: IndexSet::default(),
            tables: Vec::new(),
            labels: Vec::new(),
            outgoing_bytes: 0,
            has_frame_pointer: false,
            realigns_stack: false,
            also_preserved: RegSet::EMPTY,
            has_avx: false,
            guarded_buffers: None,
            marks_entry: false,
            marks_targets: false,
            hardening: Hardening::default(),
            blinded: 0,
            live_values: FxHashMap::default(),
            exceptions: ExceptionTable::default(),
            hot_frequency: None,
        }
    }

    /// The symbol that it defines.
    pub fn symbol(&self) -> Symbol {
        self.symbol
    }

    /// The number of instructions.
    pub fn size(&self) -> usize {
        self.code.insts.len()
    }

    #[inline]
    pub(crate) fn new_virtual(&mut self, class: Class) -> Reg {
        self.virtuals.push(Virtual { class, recipe: None, scope: None.into() });
        Reg::new(self.virtuals.len() - 1)
    }

    /// Adds a slot to the frame, and gives its start.
    pub(crate) fn new_slot(&mut self, slot: SlotData) -> Operand {
        self.slots.push(slot);
        Operand::at(Place::Slot, self.slots.len() as u32 - 1, 0)
    }

    #[inline]
    pub(crate) fn class(&self, value: Reg) -> Class {
        self.virtuals[value.index()].class
    }

    /// The instruction that makes a constant.
    #[inline]
    pub(crate) fn recipe(&self, value: Reg) -> Option<&Inst> {
        self.virtuals[value.index()].recipe.map(|recipe| &self.recipes[recipe as usize])
    }

    #[inline]
    pub(crate) fn is_constant(&self, value: Reg) -> bool {
        self.virtuals[value.index()].recipe.is_some()
    }

    #[inline]
    pub(crate) fn list(&self, run: Run) -> &[Reg] {
        &self.lists[run.range()]
    }

    #[inline]
    pub(crate) fn constraint(&self, inst: &Inst) -> Option<&Constraint> {
        inst.op.is_constrained().then(|| &self.constraints[inst.imm as usize])
    }

    #[inline]
    pub(crate) fn fixed(&self, run: Run) -> &[Fixed] {
        &self.fixed[run.range()]
    }
}
