//! Instruction selection: from a legal function to the machine IR.
//!
//! Blocks and their instructions are visited backwards, so every use comes before its definition. A user either asks
//! for an operand's register or absorbs the operand's instruction; an instruction whose register nobody asked for is
//! skipped. Casts that change no bits share their operand's register.
//!
//! ```text
//! v2 = ptradd v0, 8
//! v3 = load v2           becomes     v4 = add v1, [v0+8]
//! v4 = add v1, v3
//! ```
//!
//! An integer narrower than its register may have junk above it. Whoever needs zeros or the sign there extends it,
//! unless [`facts`] knows that it is *clean*, with only zeros there.

mod address;
mod call;
mod canary;
mod condition;
mod control;
mod early_exits;
mod facts;
mod float;
mod frequency;
mod integer;
mod memory;
mod operands;
mod prepare;
mod schedule;
mod shuffle;
mod vector;

use crate::Unsupported;
use crate::harden::blind::blind_constants;
use crate::mir::{self, Class, Constraint, Fixed, Inst, MachineFunction, Op as M, Reg, RegSet, Run, Size};
use crate::{Cpu, Measures, Settings};
use call::abi::Convention;
use facts::Facts;
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::{Attributes, Block, Dfg, Function, Op, Protection, SourceLoc, Symbols, Type, Value, Values};
use rustc_hash::FxHashMap;

/// Selects the instructions of a [legal](crate::legalize) function, whose blocks it first rearranges.
pub fn select(function: &mut Function, symbols: &Symbols, settings: &Settings) -> Result<MachineFunction, Unsupported> {
    let settings = &settings.for_function(symbols[function.symbol].attributes());
    prepare::prepare(function, settings.optimize);
    let hardening = settings.hardening.for_function(symbols[function.symbol].name());
    let mut blinding = hardening.rng(Measures::BLIND);
    let blinded = blinding.as_mut().map_or(0, |rng| blind_constants(function, rng));

    let (graph, convention) = (FlowGraph::of(function), Convention::of(&function.signature));
    let mut out = MachineFunction::new(function.symbol, function.dfg.len());
    (out.hardening, out.blinded) = (hardening, blinded);
    out.also_preserved = convention.also_preserved(&function.signature);
    take_over_demands(function, symbols, settings, &mut out);
    out.code.insts.reserve(function.size() + function.size() / 4 + graph.order().len());
    frequency::outline(function, symbols, &graph, &mut out);
    let mut selector = Selector {
        function,
        dfg: &function.dfg,
        symbols,
        settings,
        facts: Facts::gather(function, &graph, settings.optimize, &mut out),
        convention,
        out,
        block: mir::Block::ENTRY,
        epoch: 0,
        absorbed_load: None,
        wanted_results: FxHashMap::default(),
        old_stacks: FxHashMap::default(),
        shared_divisions: Vec::new(),
        vector_constants: FxHashMap::default(),
        blinding,
        x87_slot: None,
        register_save_area: None,
        variable_arguments: call::Pins::new(),
        upper_halves_slot: None,
    };
    for &block in graph.order().iter().rev() {
        selector.select_block(block, &graph)?;
    }

    let mut out = selector.out;
    turn_forwards(&mut out.code);
    if settings.optimize {
        schedule::delay_updates(&mut out);
        early_exits::mark(&mut out.code);
    }
    Ok(out)
}

/// Notes what the function, its attributes and the settings demand of the later phases.
fn take_over_demands(function: &Function, symbols: &Symbols, settings: &Settings, out: &mut MachineFunction) {
    let attributes = symbols[function.symbol].attributes();
    out.realigns_stack = attributes.contains(Attributes::REALIGN_STACK);
    out.has_frame_pointer = settings.frame_pointer || out.realigns_stack;
    out.has_avx = settings.cpu >= Cpu::V3;
    out.guarded_buffers = canary::buffers_to_guard(function, attributes);
    out.marks_targets =
        symbols.protection.contains(Protection::BRANCHES) || settings.hardening.measures.contains(Measures::ENDBR);
    out.marks_entry = out.marks_targets && !attributes.contains(Attributes::NO_LANDING_PAD);
    out.locations = function.dfg.locations.clone();
    out.slots.extend(function.dfg.slots.values());
}

/// Puts instructions that were written from the last to the first in their order.
fn turn_forwards(code: &mut mir::Code) {
    code.insts.reverse();
    let total = code.insts.len() as u32;
    for block in code.blocks.values_mut() {
        block.insts = Run { start: total - block.insts.end, end: total - block.insts.start };
    }
}

struct Selector<'a> {
    function: &'a Function,
    dfg: &'a Dfg,
    symbols: &'a Symbols,
    settings: &'a Settings,
    facts: Facts,
    /// That of the function itself.
    convention: Convention,
    /// Its instructions are in reverse order until the end.
    out: MachineFunction,
    /// The block that is being selected.
    block: mir::Block,
    /// The [epoch](facts::Fact::epoch) of the instruction that is being selected.
    epoch: u32,
    /// With line information: the memory that it reads in place of a load, and where that load came from.
    absorbed_load: Option<(mir::Operand, SourceLoc)>,
    /// For each call that is still to come, the `result` instructions that are needed.
    wanted_results: FxHashMap<Value, Values>,
    /// Where the stack pointer waits during each call that aligns it further.
    old_stacks: FxHashMap<Value, Reg>,
    /// Divisions that are still to come, each with a later one that takes its other result.
    shared_divisions: Vec<(Value, Value)>,
    /// The registers of the patterns and masks that selection has made up, by the loop or block that uses them.
    vector_constants: FxHashMap<(u128, mir::Block), Reg>,
    /// The source of keys, if constants are blinded.
    blinding: Option<fastrand::Rng>,
    /// The memory through which values reach the x87 stack.
    x87_slot: Option<mir::Operand>,
    /// Where `va_arg` finds the arguments that came in registers.
    register_save_area: Option<mir::Operand>,
    /// The registers that are needed as they were on entry, besides those of the parameters.
    variable_arguments: call::Pins,
    /// Where the upper halves of 256-bit arguments and results pass through.
    upper_halves_slot: Option<mir::Operand>,
}

impl Selector<'_> {
    fn select_block(&mut self, block: Block, graph: &FlowGraph) -> Result<(), Unsupported> {
        let (data, number) = (&self.function.blocks[block], frequency::number(graph, block));
        let start = self.out.code.insts.len();
        self.block = number;
        self.epoch = self.facts.final_epochs[number.as_u32() as usize];
        let body = self.in_order(|this| this.select_terminator(data))?;
        // Without a location of its own, a terminator has that of the test that it absorbs.
        let tested = data.terminator.operands().first().filter(|_| !data.terminator.edges().is_empty());
        let tail_call = data.insts.get(body.len());
        let origin = tail_call.or(tested.filter(|_| data.loc == SourceLoc::NONE));
        self.locate(start, origin.map_or(data.loc, |&origin| self.dfg[origin].loc));
        for (position, &value) in body.iter().enumerate().rev() {
            if self.facts[value].reg.is_some()
                || (self.dfg[value].effects().is_ordered() && !self.facts[value].is_absorbed)
            {
                self.epoch = self.facts[value].epoch;
                let first = self.out.code.insts.len();
                self.in_order(|this| this.select_inst(value, &body[..position]))?;
                self.locate(first, self.dfg[value].loc);
            }
        }
        if let (Some(_), &[edge]) = (self.dfg.personality(), graph.predecessors(block)) {
            self.in_order(|this| this.start_arm(edge));
        }
        if block == Block::ENTRY {
            self.in_order(Selector::receive_arguments);
        } else {
            let start = self.out.lists.len();
            for &param in &data.params {
                let reg = self.own_reg(param);
                self.out.lists.push(reg);
            }
            self.out.code.blocks[number].params = Run::new(start, self.out.lists.len());
        }
        self.emit(Inst::bare(M::Begin));
        self.out.code.blocks[number].insts = Run::new(start, self.out.code.insts.len());
        Ok(())
    }

    /// Lets `select` emit a few instructions in the order in which they will run.
    #[inline]
    fn in_order<T>(&mut self, select: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.out.code.insts.len();
        let result = select(self);
        self.out.code.insts[start..].reverse();
        result
    }

    /// Gives the instructions from `first` on a source location.
    #[inline]
    fn locate(&mut self, first: usize, loc: SourceLoc) {
        self.out.code.insts[first..].iter_mut().for_each(|inst| inst.loc = loc);
        // A fault should be blamed on the load, which may be from another inlined function.
        if let Some((memory, loc)) = self.absorbed_load.take() {
            let is_reader = |inst: &&mut Inst| inst.rm == memory && !matches!(inst.op, M::Call | M::TailCall);
            self.out.code.insts[first..].iter_mut().filter(is_reader).for_each(|inst| inst.loc = loc);
        }
    }

    /// `earlier` are the instructions before this one in its block.
    fn select_inst(&mut self, value: Value, earlier: &[Value]) -> Result<(), Unsupported> {
        use Op::*;
        let inst = &self.dfg[value];
        match inst.op {
            Call => return self.select_call(value),
            Result if self.dfg.handler(inst.args[0]).is_some() => {}
            TypeId => self.select_type_id(value),
            Result => {
                self.own_reg(inst.args[0]);
                self.wanted_results.entry(inst.args[0]).or_default().push(value);
            }
            Store | SegmentStore => self.select_store(inst),
            Fence | Prefetch | StackRestore | Trap => self.select_effect(inst),
            VaStart => self.select_va_start(inst),
            SDiv | UDiv | SRem | URem => self.select_division(value, earlier),
            _ => {
                let dst = self.own_reg(value);
                match inst.op {
                    Load | SegmentLoad => self.select_load(inst, dst),
                    AtomicRmw | Cmpxchg => self.select_atomic(inst, dst),
                    Alloca | StackSave | FrameAddr | ThreadAddr => self.select_special_address(inst, dst),
                    Icmp | Fcmp | SMulOverflows | UMulOverflows => self.select_boolean(value, dst),
                    Select => self.select_select(value, dst),
                    Opaque => {
                        let operand = self.reg(inst.args[0]);
                        self.emit(Inst::copy(class_of(inst.ty), dst, operand));
                    }
                    Crc32 => self.select_crc32(inst, dst),
                    op if op.is_vector() || (inst.ty == Type::V128 && op != Bitcast) => self.select_vector(inst, dst),
                    FToS | Bitcast => self.select_float(inst, dst),
                    _ if class_of(inst.ty).is_xmm() => self.select_float(inst, dst),
                    _ => self.select_integer(value, dst),
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn emit(&mut self, inst: Inst) {
        self.out.code.insts.push(inst);
    }

    /// Emits an instruction into a new register.
    #[inline]
    fn temporary(&mut self, class: Class, inst: Inst) -> Reg {
        let dst = self.out.new_virtual(class);
        self.emit(inst.dst(dst));
        dst
    }

    /// Emits an instruction that needs certain registers, given as pairs of a virtual and a real one.
    fn emit_constrained(&mut self, inst: Inst, uses: &[(Reg, Reg)], defs: &[(Reg, Reg)], mut clobbers: RegSet) {
        defs.iter().for_each(|&(_, reg)| clobbers.insert(reg));
        let [uses, defs] = [uses, defs].map(|pairs| {
            let present = pairs.iter().filter(|(value, _)| value.is_some());
            Run::append(&mut self.out.fixed, present.map(|&(value, reg)| Fixed { value, reg }))
        });
        self.emit(inst.imm(self.out.constraints.len() as i32));
        self.out.constraints.push(Constraint { uses, defs, clobbers });
    }
}

#[inline]
fn class_of(ty: Type) -> Class {
    match ty {
        Type::Void | Type::Bool | Type::I8 | Type::I16 | Type::I32 => Class::Int32,
        Type::I64 | Type::Ptr => Class::Int64,
        Type::F16 | Type::F32 | Type::F64 => Class::Float,
        // An `f80` rests in a vector register, and visits the x87 stack for each operation.
        Type::F80 | Type::F128 | Type::V128 | Type::I128 | Type::V256 => Class::Vector,
    }
}

/// The size of a value in memory.
#[inline]
fn size_of(ty: Type) -> Size {
    match ty.bits() {
        ..=8 => Size::S8,
        16 => Size::S16,
        32 => Size::S32,
        64 => Size::S64,
        _ => Size::S128,
    }
}

/// The size at which to compute a value, if the bits above it do not matter.
#[inline]
fn word_size(ty: Type) -> Size {
    size_of(ty).max(Size::S32)
}
