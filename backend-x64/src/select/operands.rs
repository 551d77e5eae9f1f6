//! The forms that a value can take as an operand: a register, an immediate or memory.

use super::{Selector, class_of, size_of, word_size};
use crate::mir::{self, Class, Inst, Op as M, Operand, Place, Reg, Sign, Size, Virtual};
use rivus_ir_cfg::{self as ir, Op, Symbol, Type, Value};

/// Constants may stay in registers throughout loops of at most this many blocks.
const MAX_CONSTANT_SCOPE: u32 = 48;

impl<'a> Selector<'a> {
    /// The register that holds a value, which makes its instruction needed.
    #[inline]
    pub(super) fn reg(&mut self, mut value: Value) -> Reg {
        loop {
            let inst = &self.dfg[value];
            let is_free = match inst.op {
                op if op.is_leaf() => return self.leaf_reg(value),
                Op::Freeze => true,
                Op::Trunc => inst.ty != Type::Bool,
                Op::Bitcast => class_of(inst.ty) == class_of(self.dfg.ty(inst.args[0])),
                Op::ZExt => self.facts.is_clean(self.dfg, inst.args[0]),
                _ => false,
            };
            if !is_free {
                return self.own_reg(value);
            }
            value = inst.args[0];
        }
    }

    /// The register that a value's own instruction defines.
    #[inline]
    pub(super) fn own_reg(&mut self, value: Value) -> Reg {
        if self.facts[value].reg.is_none() {
            self.facts[value].reg = self.out.new_virtual(class_of(self.dfg.ty(value)));
        }
        self.facts[value].reg
    }

    fn leaf_reg(&mut self, leaf: Value) -> Reg {
        let scope = self.constant_scope();
        let key = scope.unwrap_or(self.block);
        let known = self.facts[leaf];
        if known.reg.is_some() && known.block == key {
            return known.reg;
        }
        let reg = if known.reg.is_some() {
            self.out.virtuals.push(Virtual { scope: scope.into(), ..self.out.virtuals[known.reg.index()] });
            Reg::new(self.out.virtuals.len() - 1)
        } else {
            let recipe = self.recipe_for(leaf);
            self.constant(class_of(self.dfg.ty(leaf)), recipe)
        };
        (self.facts[leaf].reg, self.facts[leaf].block) = (reg, key);
        reg
    }

    pub(super) fn constant_scope(&self) -> Option<mir::Block> {
        let inner = &self.out.loops[self.out.code.blocks[self.block].in_loop.expand()?];
        (self.settings.optimize && inner.size <= MAX_CONSTANT_SCOPE).then_some(inner.header)
    }

    /// A register for a constant that the allocator makes with `recipe`.
    pub(super) fn constant(&mut self, class: Class, recipe: Inst) -> Reg {
        let scope = self.constant_scope().into();
        self.out.virtuals.push(Virtual { class, recipe: Some(self.out.recipes.len() as u32), scope });
        self.out.recipes.push(recipe);
        Reg::new(self.out.virtuals.len() - 1)
    }

    pub(super) fn int_constant(&mut self, bits: u64) -> Reg {
        self.constant(Class::Int64, Inst::constant(bits))
    }

    fn recipe_for(&mut self, leaf: Value) -> Inst {
        let inst = &self.dfg[leaf];
        let address = |place, entity| Operand::at(place, entity, inst.offset());
        match inst.op {
            Op::SlotAddr => Inst::bare(M::Lea).rm(address(Place::Slot, inst.slot().as_u32())),
            Op::LabelAddr => Inst::bare(M::Lea).rm(address(Place::Label, inst.label().as_u32())),
            Op::SymbolAddr if self.is_near(inst.symbol(), inst.offset()) => {
                Inst::bare(M::Lea).rm(address(Place::Symbol, inst.symbol().as_u32()))
            }
            Op::SymbolAddr => Inst::bare(M::Lea).rm(address(Place::Got, inst.symbol().as_u32())),
            _ => match (class_of(inst.ty), self.dfg.const_bits(leaf).unwrap_or(0)) {
                (Class::Int32 | Class::Int64, bits) => Inst::constant(bits as u64),
                (_, 0) => Inst::bare(M::FloatZero),
                (class, bits) => self.pool_recipe(class, bits),
            },
        }
    }

    pub(super) fn pool_recipe(&mut self, class: Class, bits: u128) -> Inst {
        let (index, _) = self.out.pool.insert_full((bits, class.slot_bytes()));
        Inst::copy(class, Reg::NONE, Operand::at(Place::Pool, index as u32, 0))
    }

    /// Whether an address can be reached relative to the instruction pointer.
    pub(super) fn is_near(&self, symbol: Symbol, offset: i32) -> bool {
        /// Beyond this, symbol and offset together might leave the range that the small code model promises.
        const MAX_OFFSET: u32 = 1 << 24;
        let data = &self.symbols[symbol];
        // In the JIT, another module's definition may take the place of a weak one, at any distance.
        let may_move = self.settings.jit && !matches!(data.linkage, ir::Linkage::Internal | ir::Linkage::External);
        let is_here = data.defined && data.linkage != ir::Linkage::AvailableExternally && !may_move;
        // Such a function may be in a shared library even if it is `dso_local`. The linker would then give its stub,
        // whose address differs from the one that the library sees.
        let may_be_stub =
            data.visibility == ir::Visibility::Default && matches!(data.kind, ir::SymbolKind::Function { .. });
        data.is_local() && (is_here || !(self.settings.jit || may_be_stub)) && offset.unsigned_abs() < MAX_OFFSET
    }

    /// A constant that fits the immediate of an instruction of its own size.
    #[inline]
    pub(super) fn immediate(&self, value: Value) -> Option<i32> {
        let inst = &self.dfg[value];
        match inst.ty {
            Type::Bool => (inst.op == Op::Const).then_some(inst.imm as i32),
            _ => self.dfg.const_i64(value)?.try_into().ok(),
        }
    }

    /// The instruction of a value that has this operation and no other user, if absorbing it here would not make it
    /// run more often.
    #[inline]
    pub(super) fn absorbable(&self, value: Value, op: Op) -> Option<&'a ir::Inst> {
        let inst = &self.dfg[value];
        (inst.op == op && self.facts[value].uses == 1 && self.is_as_hot(value)).then_some(inst)
    }

    /// Whether a value is computed about as often as the current block runs, and so was not hoisted away from it.
    #[inline]
    pub(super) fn is_as_hot(&self, value: Value) -> bool {
        let (there, blocks) = (self.facts[value].block, &self.out.code.blocks);
        there == self.block || blocks[there].frequency * 1.5 >= blocks[self.block].frequency
    }

    /// Whether a value is a load of either kind that the instruction being selected can do instead.
    #[inline]
    pub(super) fn is_absorbable_load(&self, value: Value) -> bool {
        let (inst, fact) = (&self.dfg[value], &self.facts[value]);
        let is_load = matches!(inst.op, Op::Load | Op::SegmentLoad);
        is_load && fact.uses == 1 && fact.epoch == self.epoch && inst.flags.is_plain()
    }

    /// Such a load, if it may be narrowed too.
    #[inline]
    pub(super) fn absorbable_load(&self, value: Value) -> Option<&'a ir::Inst> {
        (self.dfg[value].op == Op::Load && self.is_absorbable_load(value)).then(|| &self.dfg[value])
    }

    /// A value as the operand of an instruction that reads `size`, which is memory if a load can be absorbed.
    #[inline]
    pub(super) fn operand(&mut self, value: Value, size: Size) -> Operand {
        let load = &self.dfg[value];
        // A narrower load from the segment might miss a fault.
        let fits = size_of(load.ty) == size || (size_of(load.ty) > size && load.op == Op::Load);
        if !(fits && self.is_absorbable_load(value)) {
            return self.reg(value).into();
        }
        self.facts[value].is_absorbed = true;
        let operand = self.accessed(load);
        if !self.dfg.locations.is_empty() {
            self.absorbed_load = Some((operand, load.loc));
        }
        operand
    }

    /// The register of an integer, extended to at least 32 bits.
    pub(super) fn extended(&mut self, value: Value, sign: Sign) -> Reg {
        let ty = self.dfg.ty(value);
        if ty.bits() >= 32 || (sign == Sign::Unsigned && self.facts.is_clean(self.dfg, value)) {
            return self.reg(value);
        }
        let dst = self.out.new_virtual(Class::Int32);
        self.extend(dst, Type::I32, value, sign);
        dst
    }

    /// The register of an `i32`, with zeros above it.
    pub(super) fn clean(&mut self, value: Value) -> Reg {
        let reg = self.reg(value);
        if self.facts.is_clean(self.dfg, value) {
            return reg;
        }
        self.temporary(Class::Int32, Inst::new(M::Movzx(Size::S32), Size::S32).rm(reg))
    }

    pub(super) fn extend(&mut self, dst: Reg, to: Type, value: Value, sign: Sign) {
        let ty = self.dfg.ty(value);
        let from = size_of(ty);
        // The low bytes of a load are as good as a truncation of it.
        let source = self.absorbable(value, Op::Trunc).filter(|_| ty != Type::Bool).map_or(value, |cast| cast.args[0]);
        let operand = self.operand(source, from);
        let zero_extend = Inst::new(M::Movzx(from), Size::S32).rm(operand);
        if sign == Sign::Unsigned {
            self.emit(zero_extend.dst(dst));
        } else if ty == Type::Bool {
            let bit = self.temporary(Class::Int32, zero_extend);
            self.emit(Inst::new(M::Neg, word_size(to)).dst(dst).src(bit));
        } else {
            self.emit(Inst::new(M::Movsx(from), word_size(to)).dst(dst).rm(operand));
        }
    }
}
