//! The upper halves of 256-bit vectors, which are in their registers only at the moment of a call or a return.
//!
//! The allocator knows only the lower halves, and may move those right up to that moment. So the instructions that
//! fill or save an upper half come early, and wait here for the transfer that they belong to.

use super::Emitter;
use crate::mir::{Inst, Op, Reg, Size};
use dynasmrt::dynasm;

const VINSERTF128: u8 = 0x18;
const VEXTRACTF128: u8 = 0x19;

impl Emitter<'_> {
    /// Encodes `Arguments`, a call or a return, with the upper halves that wait for it.
    pub(super) fn transfer_with_upper_halves(&mut self, transfer: &Inst) {
        let waiting = std::mem::take(&mut self.upper_halves);
        for inst in &waiting {
            if let Op::FillUpper(number) = inst.op {
                let reg = Reg::xmm(number.into());
                self.write_on_upper_half(VINSERTF128, reg, reg, &inst.rm);
            }
        }
        self.encode(transfer);
        for inst in &waiting {
            if let Op::SaveUpper(number) = inst.op {
                // An unused second source is encoded as the first register is.
                self.write_on_upper_half(VEXTRACTF128, Reg::xmm(number.into()), Reg::xmm(0), &inst.rm);
            }
        }
        if matches!(transfer.op, Op::Arguments | Op::Call) && transfer.size != Size::S128 {
            // SSE instructions are slow while any upper half is in use.
            dynasm!(self.asm ; .arch x64 ; vzeroupper);
        }
    }
}
