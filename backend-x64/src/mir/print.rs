//! The machine IR as text, for people.

use super::{Inst, MachineFunction, Op, Operand, Place, Reg, RegSet, Space};
use cranelift_entity::EntityRef;
use std::fmt::{self, Debug, Display, Formatter};

const GENERAL: [&str; 8] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];

impl Debug for Reg {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.index() {
            _ if self.is_none() => f.write_str("_"),
            index @ 0..8 => f.write_str(GENERAL[index]),
            index @ 8..16 => write!(f, "r{index}"),
            16..Reg::REAL => write!(f, "xmm{}", self.number()),
            index => write!(f, "v{index}"),
        }
    }
}

impl Debug for RegSet {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl Debug for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.place {
            Place::Reg => return self.base.fmt(f),
            Place::Callee => return Reg::new(self.entity as usize).fmt(f),
            Place::Memory if self.space != Space::Flat => write!(f, "{}:[{:?}", lowercase(self.space), self.base)?,
            Place::Memory => write!(f, "[{:?}", self.base)?,
            Place::Incoming | Place::Outgoing => write!(f, "[{}", lowercase(self.place))?,
            place => write!(f, "[{}{}", lowercase(place), self.entity)?,
        }
        if self.index.is_some() {
            write!(f, "+{:?}*{}", self.index, 1 << self.scale)?;
        }
        if self.disp != 0 {
            write!(f, "{:+}", self.disp)?;
        }
        f.write_str("]")
    }
}

impl Debug for Inst {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        use Op::*;
        if self.dst.is_some() {
            write!(f, "{:?} = ", self.dst)?;
        }
        write!(f, "{}.{}", lowercase(self.op), self.size.bits())?;
        if self.src.is_some() {
            write!(f, " {:?}", self.src)?;
        }
        if self.rm.place != Place::None {
            write!(f, " {:?}", self.rm)?;
        }
        match self.op {
            MovImm => write!(f, " {}", self.wide_imm() as i64),
            StoreImm | AluImm(_) | UpdateImm(_) | ImulImm | ShiftImm(_) | CmpImm | TestImm | BitTest | Round => {
                write!(f, " {}", self.imm)
            }
            Packed(packed) if packed.has_immediate() => write!(f, " {}", self.imm),
            _ => Ok(()),
        }
    }
}

/// For an allocated function, `{:#}` adds the registers that are live at the start of each block.
impl Display for MachineFunction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let live = f.alternate().then(|| live_registers(self));
        for (block, data) in &self.code.blocks {
            write!(f, "{block}{:?}:  ; frequency {:.3}", self.list(data.params), data.frequency)?;
            writeln!(
                f,
                "{}",
                live.as_ref().map(|live| format!(", live {:?}", live[block.index()])).unwrap_or_default()
            )?;
            for inst in self.code.insts(block).iter().filter(|inst| inst.op != Op::Begin) {
                write!(f, "    {inst:?}")?;
                if let Some(constraint) = self.constraint(inst) {
                    self.fixed(constraint.uses).iter().try_for_each(|u| write!(f, " {:?}<{:?}", u.reg, u.value))?;
                    self.fixed(constraint.defs).iter().try_for_each(|d| write!(f, " {:?}>{:?}", d.reg, d.value))?;
                }
                inst.loc.known().into_iter().try_for_each(|loc| write!(f, " !{loc}"))?;
                for constant in inst.reads().into_iter().filter(|reg| reg.is_some()) {
                    if let Some(recipe) = self.recipe(constant) {
                        write!(f, "  ; {:?}", recipe.dst(constant))?;
                    }
                }
                writeln!(f)?;
            }
            for edge in self.code.edges(block) {
                writeln!(f, "    -> {}{:?}", edge.to, self.list(edge.args))?;
            }
        }
        Ok(())
    }
}

/// By block. This goes by the instructions alone, and not by what the allocator believed.
fn live_registers(function: &MachineFunction) -> Vec<RegSet> {
    let (code, mut changed) = (&function.code, true);
    let mut live_in = vec![RegSet::EMPTY; code.blocks.len()];
    while std::mem::take(&mut changed) {
        for block in code.blocks.keys().rev() {
            let mut live = code.edges(block).iter().fold(RegSet::EMPTY, |live, edge| live | live_in[edge.to.index()]);
            for inst in code.insts(block).iter().rev() {
                live -= RegSet::only(inst.dst);
                if let Some(constraint) = function.constraint(inst) {
                    live -= constraint.clobbers;
                    function.fixed(constraint.uses).iter().for_each(|fixed| live |= RegSet::only(fixed.reg));
                }
                inst.reads().into_iter().for_each(|reg| live |= RegSet::only(reg));
            }
            changed |= std::mem::replace(&mut live_in[block.index()], live) != live;
        }
    }
    live_in
}

fn lowercase(item: impl Debug) -> String {
    format!("{item:?}").to_lowercase()
}
