//! The `.eh_frame` section, from which exceptions, debuggers and profilers walk the stack.

use super::image::section::Content;
use super::image::{Image, Place, Reference, Referent};
use super::relocating::RelocatingWriter;
use super::{RelocationKind, UnwindStep};
use gimli::write::{
    Address, CallFrameInstruction, CommonInformationEntry, EhFrame, FrameDescriptionEntry, FrameTable, Relocation,
    RelocationTarget,
};
use gimli::{DwEhPe, Encoding, Format, Register, X86_64};

pub(super) const ALIGN: u64 = 8;
/// A 32-bit distance.
pub(super) const POINTER: DwEhPe = DwEhPe(gimli::DW_EH_PE_pcrel.0 | gimli::DW_EH_PE_sdata4.0);
/// The same to a place that holds the address, which may be that of another shared object's symbol.
pub(super) const POINTER_TO_POINTER: DwEhPe = DwEhPe(gimli::DW_EH_PE_indirect.0 | POINTER.0);

/// The contents of the section, and the references from it to the code.
pub(super) fn unwind_table(image: &Image<'_>) -> (Vec<u8>, Vec<Reference>) {
    let encoding = Encoding { format: Format::Dwarf32, version: 1, address_size: 8 };
    let mut at_entry = CommonInformationEntry::new(encoding, 1, -8, X86_64::RA);
    at_entry.fde_address_encoding = POINTER;
    at_entry.add_instruction(CallFrameInstruction::Cfa(X86_64::RSP, 8));
    at_entry.add_instruction(CallFrameInstruction::Offset(X86_64::RA, -8));

    let mut table = FrameTable::default();
    let with_personality = |pointer: &Place| {
        let mut common = at_entry.clone();
        (common.personality, common.lsda_encoding) = (Some((POINTER_TO_POINTER, address(*pointer))), Some(POINTER));
        table.add_cie(common)
    };
    let with_personality: Vec<_> = image.personalities.values().map(with_personality).collect();
    let plain = table.add_cie(at_entry);
    for (index, section) in image.sections().enumerate() {
        for item in &section.items {
            let Content::Function(function) = item.content else { continue };
            let at = |offset: u32| address(Place { section: index, offset: item.offset + u64::from(offset) });
            let mut entry = FrameDescriptionEntry::new(at(0), function.code_size);
            let exceptions = function.exceptions.as_deref();
            entry.lsda = exceptions.map(|table| at(table.offset));
            let personality = exceptions.and_then(|table| image.personalities.get_index_of(&table.personality?));
            function.unwind.iter().for_each(|&(offset, step)| entry.add_instruction(offset, instruction(step)));
            table.add_fde(personality.map_or(plain, |index| with_personality[index]), entry);
        }
    }
    let mut writer = EhFrame(RelocatingWriter::new());
    table.write_eh_frame(&mut writer).expect("registers are saved at multiples of 8");
    (writer.0.bytes.into_vec(), writer.0.relocations.into_iter().map(reference).collect())
}

fn address(place: Place) -> Address {
    Address::Symbol { symbol: place.section, addend: place.offset as i64 }
}

/// The inverse of [`address`], for the field that is to hold it.
fn reference(Relocation { offset, target, addend, .. }: Relocation) -> Reference {
    let RelocationTarget::Symbol(section) = target else { unreachable!("the table names only places") };
    let to = Referent::Place(Place { section, offset: addend as u64 });
    Reference { offset: offset as u64, kind: Some(RelocationKind::Relative), to, addend: 0 }
}

/// DWARF's number for a general register.
pub(super) fn dwarf_register(hardware: u8) -> Register {
    const FIRST_EIGHT: [Register; 8] =
        [X86_64::RAX, X86_64::RCX, X86_64::RDX, X86_64::RBX, X86_64::RSP, X86_64::RBP, X86_64::RSI, X86_64::RDI];
    FIRST_EIGHT.get(usize::from(hardware)).copied().unwrap_or(Register(hardware.into()))
}

fn instruction(step: UnwindStep) -> CallFrameInstruction {
    match step {
        UnwindStep::FrameAddress { register, offset } => {
            CallFrameInstruction::Cfa(dwarf_register(register), offset as i32)
        }
        UnwindStep::FrameOffset(offset) => CallFrameInstruction::CfaOffset(offset as i32),
        UnwindStep::Saved { register, depth } => {
            CallFrameInstruction::Offset(dwarf_register(register), -(depth as i32))
        }
        UnwindStep::Restored(register) => CallFrameInstruction::Restore(dwarf_register(register)),
    }
}
