//! The live values of a call, which lie on the stack above all that the callee knows of.

use super::abi::{Convention, Location};
use super::on_stack;
use crate::mir::{Inst, Place, Reg};
use crate::output::{LivePlace, LiveValue};
use crate::select::{Selector, class_of};
use rivus_ir_cfg as ir;

impl Selector<'_> {
    /// Stores the live values of the call that is emitted next, and notes where they are. `results` are the registers
    /// that the call defines. A constant is not stored, so its result is taken from there and defined at once.
    pub(super) fn save_live_values(&mut self, call: &ir::Inst, convention: &Convention, results: &mut [Reg]) {
        let (passed, given) = self.dfg.signature(call).passed_counts();
        let mut results = results[given..].iter_mut();
        let mut values = Vec::new();
        for (&value, &location) in self.dfg.args_of(call)[1 + passed..].iter().zip(&convention.params[passed..]) {
            let Location::Stack(offset) = location else { unreachable!("live values are on the stack") };
            let (ty, result) = (self.dfg.ty(value), results.next().filter(|result| result.is_some()));
            let Some(bits) = self.dfg.const_bits(value).filter(|_| ty.bits() <= 64) else {
                self.store(on_stack(Place::Outgoing, offset), value);
                values.push(LiveValue { ty, place: LivePlace::Stack(offset) });
                continue;
            };
            values.push(LiveValue { ty, place: LivePlace::Constant(bits as u64) });
            if let Some(result) = result {
                let constant = self.reg(value);
                self.emit(Inst::copy(class_of(ty), std::mem::replace(result, Reg::NONE), constant));
            }
        }
        self.out.live_values.insert(self.out.constraints.len() as i32, values);
    }
}
