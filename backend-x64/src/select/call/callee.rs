//! The function's own side of the convention: the arrival of its arguments, `va_start`, and its returns.

use super::abi::{Convention, INT_ARGUMENTS, Location, WINDOWS_ARGUMENTS, XMM_ARGUMENTS};
use super::{Pins, on_stack};
use crate::mir::{Class, Inst, Op as M, Place, Reg, RegSet, Size};
use crate::select::Selector;
use rivus_ir_cfg::{self as ir, CallingConvention, Passing, SlotData, Value};
use smallvec::SmallVec;

/// Where the vector registers start in the area that `va_arg` reads.
const XMM_SAVE_OFFSET: u32 = 8 * INT_ARGUMENTS.len() as u32;

/// That area, which has room for all the registers of arguments.
const SAVE_AREA: SlotData = SlotData { size: XMM_SAVE_OFFSET + 16 * XMM_ARGUMENTS, align: 16 };

impl Selector<'_> {
    pub(in crate::select) fn receive_arguments(&mut self) {
        let mut defs = Pins::new();
        for (&param, &location) in self.function.params().iter().zip(&self.convention.params) {
            if let Location::Reg(reg) = location {
                defs.push((self.facts[param].reg, reg));
            }
        }
        let saves = self.save_variable_arguments();
        defs.extend_from_slice(&self.variable_arguments);
        self.save_upper_halves(&self.convention.params.clone());
        self.emit_constrained(Inst::bare(M::Arguments), &[], &defs, RegSet::EMPTY);
        self.out.code.insts.extend(saves);

        for (index, (&param, abi)) in self.function.params().iter().zip(&self.function.signature.params).enumerate() {
            let dst = self.facts[param].reg;
            match (self.convention.params[index], abi.passing) {
                _ if dst.is_none() => {}
                (Location::Stack(offset), Passing::ByValue { .. }) => {
                    self.emit(Inst::bare(M::Lea).dst(dst).rm(on_stack(Place::Incoming, offset)));
                }
                (Location::Stack(offset), _) => self.load(abi.ty, dst, on_stack(Place::Incoming, offset)),
                (Location::Upper(number), _) => self.load_upper_half(dst, number),
                _ => {}
            }
        }
    }

    /// The stores that put variable arguments where `va_arg` reads them, if it is used.
    fn save_variable_arguments(&mut self) -> SmallVec<[Inst; 16]> {
        let Some(area) = self.register_save_area else { return SmallVec::new() };
        let is_windows = self.function.signature.convention == CallingConvention::Windows;
        let mut saves = SmallVec::new();
        for reg in self.convention.spare_registers(&self.function.signature) {
            let ints = if is_windows { &WINDOWS_ARGUMENTS[..] } else { &INT_ARGUMENTS };
            let (class, offset) = match ints.iter().position(|&int| int == reg) {
                Some(index) => (Class::Int64, 8 * index as u32),
                // Windows has a copy of each float in a general register.
                None if is_windows => continue,
                None => (Class::Vector, XMM_SAVE_OFFSET + 16 * u32::from(reg.number())),
            };
            saves.push(Inst::spill(class, area.plus(offset as i32), self.variable_argument(reg)));
        }
        saves
    }

    /// What a register held when the function was entered.
    pub(super) fn variable_argument(&mut self, reg: Reg) -> Reg {
        if let Some(&(value, _)) = self.variable_arguments.iter().find(|(_, known)| *known == reg) {
            return value;
        }
        let value = self.out.new_virtual(if reg.is_xmm() { Class::Vector } else { Class::Int64 });
        self.variable_arguments.push((value, reg));
        value
    }

    pub(in crate::select) fn select_va_start(&mut self, inst: &ir::Inst) {
        let list = self.address(inst.args[0], 0);
        if self.function.signature.convention == CallingConvention::Windows {
            let area = *self.register_save_area.insert(on_stack(Place::Incoming, 0));
            let first = area.plus(8 * self.convention.params.len() as i32);
            let address = self.temporary(Class::Int64, Inst::bare(M::Lea).rm(first));
            return self.emit(Inst::bare(M::Store).rm(list).src(address));
        }
        let saved = *self.register_save_area.get_or_insert_with(|| self.out.new_slot(SAVE_AREA));
        let Convention { int_registers, xmm_registers, param_bytes, .. } = self.convention;
        for (field, offset) in [(0, 8 * int_registers), (4, XMM_SAVE_OFFSET + 16 * xmm_registers)] {
            self.emit(Inst::new(M::StoreImm, Size::S32).rm(list.plus(field)).imm(offset as i32));
        }
        for (field, area) in [(8, on_stack(Place::Incoming, param_bytes)), (16, saved)] {
            let address = self.temporary(Class::Int64, Inst::bare(M::Lea).rm(area));
            self.emit(Inst::bare(M::Store).rm(list.plus(field)).src(address));
        }
    }

    pub(in crate::select) fn select_return(&mut self, results: &[Value]) {
        let signature = &self.function.signature;
        let mut uses = Pins::new();
        // Backwards, so that the first `f80` ends up on top.
        for (index, (&result, abi)) in results.iter().zip(&signature.results).enumerate().rev() {
            let location = self.convention.results[index];
            self.pass(result, abi, location, Place::Incoming, &mut uses);
        }
        if let Some(index) = signature.params.iter().position(|param| param.passing == Passing::StructReturn)
            && uses.iter().all(|&(_, reg)| reg != Reg::RAX)
        {
            uses.push((self.reg(self.function.params()[index]), Reg::RAX));
        }
        self.emit_constrained(Inst::bare(M::Return), &uses, &[], RegSet::EMPTY);
    }
}
