//! The counters of `--stats` that describe finished code.

use crate::ArrangedFunction;
use crate::mir::{Op, Place};
use crate::output::CompiledFunction;
use iced_x86::{Decoder, DecoderOptions};

/// Each counter with its amount for one function.
pub fn of(arranged: &ArrangedFunction, code: &CompiledFunction) -> [(&'static str, usize); 7] {
    let ArrangedFunction { function, frame, order, .. } = arranged;
    let insts = order.iter().flat_map(|placed| function.code.insts(placed.block));
    let on_spill_slots = insts.filter(|inst| inst.rm.place == Place::Spill);
    let spills =
        on_spill_slots.clone().filter(|inst| matches!(inst.op, Op::Store | Op::StoreImm | Op::FloatStore)).count();
    let instructions = Decoder::new(64, &code.bytes[..code.code_size as usize], DecoderOptions::NONE).into_iter();
    [
        ("bytes", code.bytes.len()),
        ("instructions", instructions.count()),
        ("saved-registers", frame.saved.len() as usize + usize::from(frame.has_pointer)),
        ("frame-bytes", frame.size as usize),
        ("spills", spills),
        ("fills", on_spill_slots.count() - spills),
        ("blinded", function.blinded),
    ]
}
