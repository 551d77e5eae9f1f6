//! Proves that an allocation means what its input did.
//!
//! The checker runs the output symbolically. Each register and spill slot holds a set of names: the virtual registers
//! whose current value it is known to have. A copy copies the set. An input instruction must find each of its operands
//! among the names of the place that it reads, and gives its result's name to one place while taking it from all the
//! others. An edge does the same for parameters. Where paths meet, only what holds on all of them is kept, until
//! nothing changes. So if every operand is found, it is found on every path, however loops are taken.
//!
//! It uses none of the allocator's analyses, only its claim of where each instruction came from. It follows whole
//! values, not bits, so it does not see a copy that is too narrow.

use super::{AllocatedFunction, Origin};
use crate::mir::{Block, Inst, MachineFunction, Op, Operand, Place, Reg, RegSet, Size};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use std::collections::BTreeSet;

/// A way in which an allocation is wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("wrong register allocation in {block}, at `{inst}`: {cause}")]
pub struct Fault {
    block: String,
    inst: String,
    cause: String,
}

/// Checks an allocation.
pub fn check(allocated: &AllocatedFunction) -> Result<(), Fault> {
    let code = &allocated.function.code;
    let mut entries: Vec<Option<State>> = vec![None; allocated.input.blocks.len()];
    entries[0] = Some(State(vec![Names::new(); Reg::REAL + allocated.function.spill_slots.len()]));
    let mut work = BTreeSet::from([Block::ENTRY]);
    while let Some(block) = work.pop_first() {
        let mut state = entries[block.index()].clone().expect("a block is queued once it is reached");
        state.run(allocated, block)?;
        for (edge, original) in code.edges(block).iter().zip(allocated.input.edges(block)) {
            let mut state = state.clone();
            let mut target = edge.to;
            if target.index() >= entries.len() {
                state.run(allocated, target)?;
                target = code.edges(target)[0].to;
            }
            if target != original.to {
                return Err(fault(
                    block,
                    code.terminator(block),
                    format!("it leads to {target}, not to {}", original.to),
                ));
            }
            let function = &allocated.function;
            state.pass(function.list(original.args), function.list(allocated.input.blocks[target].params));
            let has_changed = match &mut entries[target.index()] {
                Some(known) => known.meet(&state),
                unreached => unreached.replace(state).is_none(),
            };
            if has_changed {
                work.insert(target);
            }
        }
    }
    Ok(())
}

fn fault(block: Block, inst: &Inst, cause: String) -> Fault {
    Fault { block: block.to_string(), inst: format!("{inst:?}"), cause }
}

/// Sorted, because one constant passed to many parameters gives many places many names.
type Names = SmallVec<[Reg; 4]>;

fn find(names: &[Reg], name: Reg) -> Option<usize> {
    names.binary_search_by_key(&name.index(), |name| name.index()).ok()
}

/// The names of the real registers, then those of the spill slots.
#[derive(Clone)]
struct State(Vec<Names>);

impl State {
    fn run(&mut self, allocated: &AllocatedFunction, block: Block) -> Result<(), Fault> {
        let function = &allocated.function;
        // The first instruction of an input block only marks its start.
        let mut expected = allocated.input.blocks.get(block).map_or(0..0, |data| data.insts.start + 1..data.insts.end);
        let range = function.code.blocks[block].insts.range();
        let mut named: FxHashSet<Reg> = self.0.iter().flatten().copied().collect();
        for (inst, &origin) in function.code.insts[range.clone()].iter().zip(&allocated.origins[range]) {
            match origin {
                Origin::Input(at) if expected.next() == Some(at) => {
                    self.execute(function, &allocated.input.insts[at as usize], inst, &mut named)
                }
                Origin::Input(_) => Err("it is out of order".into()),
                Origin::Constant(value) => self.make_constant(function, value, inst).map(|()| _ = named.insert(value)),
                Origin::Copy | Origin::Eviction(_) | Origin::Arrival(_) => self.copy(function, inst),
            }
            .map_err(|cause| fault(block, inst, cause))?;
        }
        match expected.next() {
            Some(at) => Err(fault(block, &allocated.input.insts[at as usize], "it is missing".into())),
            None => Ok(()),
        }
    }

    /// `named` has every name that some place may have, which spares most results a search of them all.
    fn execute(
        &mut self,
        function: &MachineFunction,
        input: &Inst,
        output: &Inst,
        named: &mut FxHashSet<Reg>,
    ) -> Result<(), String> {
        let read = self.read_operands(function, input, output);
        if input.commuted().is_none_or(|commuted| self.read_operands(function, &commuted, output).is_err()) {
            read?;
        }
        let others = [output.rm.base, output.rm.index];
        if output.op.is_two_address() && output.dst != output.src && others.contains(&output.dst) {
            return Err("the copy into its result destroys an operand".into());
        }
        let mut defined: SmallVec<[(Reg, Reg); 2]> = SmallVec::new();
        if let Some(constraint) = function.constraint(input) {
            let mut reserved = constraint.clobbers;
            for fixed in function.fixed(constraint.uses) {
                self.expect(fixed.value, fixed.reg.into())?;
                reserved.insert(fixed.reg);
            }
            if output.reads().into_iter().chain([output.dst]).any(|reg| reserved.contains(reg)) {
                return Err(format!("an operand is among {reserved:?}"));
            }
            constraint.clobbers.iter().for_each(|reg| self.0[reg.index()].clear());
            defined.extend(function.fixed(constraint.defs).iter().map(|fixed| (fixed.value, fixed.reg)));
        }
        defined.extend(input.dst.is_some().then_some((input.dst, output.dst)));
        for (value, reg) in defined {
            let unusable =
                RegSet::only(Reg::RSP) | RegSet::only(if function.has_frame_pointer { Reg::RBP } else { Reg::NONE });
            if !(function.class(value).bank() - unusable).contains(reg) {
                return Err(format!("{reg:?} cannot hold {value:?}"));
            }
            if !named.insert(value) {
                self.0.iter_mut().for_each(|names| names.retain(|name| *name != value));
            }
            self.0[reg.index()] = Names::from_slice(&[value]);
        }
        Ok(())
    }

    fn read_operands(&self, function: &MachineFunction, input: &Inst, output: &Inst) -> Result<(), String> {
        let shape = |inst: &Inst| (inst.op, inst.size, inst.imm, inst.dst.is_some(), inst.src.is_some());
        let blank = |rm: &Operand| {
            (Operand { base: Reg::NONE, index: Reg::NONE, ..*rm }, rm.base.is_some(), rm.index.is_some())
        };
        if shape(input) != shape(output) || (!input.rm.is_reg() && blank(&input.rm) != blank(&output.rm)) {
            return Err(format!("it differs from `{input:?}`"));
        }
        if input.src.is_some() {
            self.expect(input.src, output.src.into())?;
        }
        if !input.rm.is_reg() {
            let mut parts = [(input.rm.base, output.rm.base), (input.rm.index, output.rm.index)].into_iter();
            return parts
                .try_for_each(|(value, reg)| if value.is_some() { self.expect(value, reg.into()) } else { Ok(()) });
        }
        let value = input.rm.base;
        if !output.rm.is_reg() && !output.can_read_slot(function.class(value)) {
            return Err("it cannot read that operand from memory".into());
        }
        if output.rm.place == Place::Pool && function.recipe(value).is_some_and(|recipe| recipe.rm == output.rm) {
            return Ok(());
        }
        self.expect(value, output.rm)
    }

    fn expect(&self, value: Reg, operand: Operand) -> Result<(), String> {
        let names = &self.0[self.place(operand)?];
        if names.contains(&value) { Ok(()) } else { Err(format!("{operand:?} holds {names:?}, not {value:?}")) }
    }

    fn place(&self, operand: Operand) -> Result<usize, String> {
        match operand.place {
            Place::Reg if operand.base.is_real() => Ok(operand.base.index()),
            Place::Spill if Reg::REAL + (operand.entity as usize) < self.0.len() => {
                Ok(Reg::REAL + operand.entity as usize)
            }
            _ => Err(format!("{operand:?} is neither a real register nor a spill slot")),
        }
    }

    fn copy(&mut self, function: &MachineFunction, inst: &Inst) -> Result<(), String> {
        let (from, to) = match inst.op {
            Op::Mov | Op::FloatMov | Op::ToXmm => (inst.rm, inst.dst.into()),
            Op::Store | Op::FloatStore => (inst.src.into(), inst.rm),
            Op::FromXmm => (inst.src.into(), inst.dst.into()),
            Op::Jump => return Ok(()),
            _ => return Err("it is not a copy".into()),
        };
        if to.place == Place::Spill && inst.size.bytes() > function.spill_slots[self.place(to)? - Reg::REAL] {
            return Err("it is wider than its slot".into());
        }
        let (from, to) = (self.place(from)?, self.place(to)?);
        self.0[to] = self.0[from].clone();
        Ok(())
    }

    fn make_constant(&mut self, function: &MachineFunction, value: Reg, inst: &Inst) -> Result<(), String> {
        let place = match function.recipe(value) {
            Some(recipe) if recipe.dst(inst.dst) == *inst => self.place(inst.dst.into())?,
            Some(recipe)
                if (recipe.op, inst.op, inst.size) == (Op::MovImm, Op::StoreImm, Size::S64)
                    && recipe.wide_imm() == i64::from(inst.imm) as u64 =>
            {
                self.place(inst.rm)?
            }
            _ => return Err(format!("it does not make {value:?}")),
        };
        self.0[place] = Names::from_slice(&[value]);
        Ok(())
    }

    /// Names the places of arguments after their parameters too. An undefined argument is everywhere.
    fn pass(&mut self, args: &[Reg], params: &[Reg]) {
        let mut replaced = params.to_vec();
        replaced.sort_unstable_by_key(|param| param.index());
        for names in self.0.iter_mut().filter(|_| !params.is_empty()) {
            let arriving = params.iter().zip(args).filter(|&(_, &arg)| arg.is_none() || find(names, arg).is_some());
            let arriving: Names = arriving.map(|(&param, _)| param).collect();
            names.retain(|name| find(&replaced, *name).is_none());
            names.extend(arriving);
            names.sort_unstable_by_key(|name| name.index());
        }
    }

    /// Keeps what is also true of `other`, and says whether anything was lost.
    fn meet(&mut self, other: &State) -> bool {
        let mut has_changed = false;
        for (names, others) in self.0.iter_mut().zip(&other.0) {
            let before = names.len();
            names.retain(|name| find(others, *name).is_some());
            has_changed |= names.len() != before;
        }
        has_changed
    }
}
