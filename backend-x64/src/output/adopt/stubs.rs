//! Makes assembled stubs into compiled functions, so that the rest of their module need not go through the assembler.

use crate::output::assembly::used_stubs;
use crate::output::unwind::dwarf_register;
use crate::output::{CompiledFunction, UnwindStep};
use gimli::read::{BaseAddresses, CallFrameInstruction, CieOrFde, EhFrame, EndianSlice, UnwindSection};
use gimli::{LittleEndian, X86_64};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use rivus_ir_cfg::{Linkage, Symbol, Symbols};

/// Defines the stubs by their code in `object`, which is what an assembler made of
/// [`write_stubs_apart`](crate::output::write_stubs_apart).
///
/// Returns `false`, and changes nothing, unless all are plain: code that names no symbol, defines none, puts nothing
/// in other sections and describes its frame as compiled code does.
pub fn adopt_stubs(object: &[u8], symbols: &mut Symbols, functions: &mut Vec<CompiledFunction>) -> bool {
    let Some(stubs) = plain_stubs(object, symbols, &used_stubs(symbols, functions)) else { return false };
    for stub in &stubs {
        let symbol = &mut symbols[stub.symbol];
        (symbol.defined, symbol.linkage, symbol.assembly) = (true, Linkage::Internal, None);
    }
    functions.extend(stubs);
    true
}

fn plain_stubs(object: &[u8], symbols: &Symbols, stubs: &[Symbol]) -> Option<Vec<CompiledFunction>> {
    let object = ElfFile64::<object::LittleEndian>::parse(object).ok()?;
    let named: Vec<_> = object.symbols().filter(|symbol| symbol.kind() != SymbolKind::Section).collect();
    let filled = object.sections().filter(|section| section.size() > 0 && section.kind() != SectionKind::Metadata);
    let frames = frames(object.section_by_name(".eh_frame")?.data().ok()?)?;
    // The one further section is that of the frames.
    if [named.len(), frames.len(), filled.count() - 1] != [stubs.len(); 3] {
        return None;
    }

    let stubs = stubs.iter().zip(named).zip(frames).map(|((&stub, symbol), (size, unwind))| {
        let section = object.section_by_index(symbol.section_index()?).ok()?;
        let is_plain = symbol.name() == Ok(symbols[stub].name())
            && symbol.is_local()
            && [symbol.size(), section.size()] == [size; 2]
            && section.relocations().next().is_none();
        is_plain.then_some(CompiledFunction {
            bytes: section.data().ok()?.to_vec(),
            code_size: size.try_into().ok()?,
            align: section.align().try_into().ok()?,
            unwind,
            ..CompiledFunction::new(stub)
        })
    });
    stubs.collect()
}

type Steps = Vec<(u32, UnwindStep)>;

/// The size of the code and the unwind steps of each entry, if such steps can say all that it does.
fn frames(table: &[u8]) -> Option<Vec<(u64, Steps)>> {
    use CallFrameInstruction::*;
    const AT_ENTRY: [CallFrameInstruction<usize>; 2] =
        [DefCfa { register: X86_64::RSP, offset: 8 }, Offset { register: X86_64::RA, factored_offset: 1 }];
    let table: EhFrame<EndianSlice<'_, _>> = EhFrame::new(table, LittleEndian);
    let bases = BaseAddresses::default().set_eh_frame(0);
    let general = |register| (0..16).find(|&hardware| dwarf_register(hardware) == register);
    let (mut entries, mut frames) = (table.entries(&bases), Vec::new());
    while let Some(entry) = entries.next().ok()? {
        let CieOrFde::Fde(entry) = entry else { continue };
        let entry = entry.parse(EhFrame::cie_from_offset).ok()?;
        let common = entry.cie();
        let (mut initial, mut instructions) = (common.instructions(&table, &bases), entry.instructions(&table, &bases));
        let initial = std::iter::from_fn(|| initial.next().transpose()).filter(|it| *it != Ok(Nop));
        let is_usual = !common.has_lsda()
            && common.personality().is_none()
            && !common.is_signal_trampoline()
            && common.return_address_register() == X86_64::RA
            && (common.code_alignment_factor(), common.data_alignment_factor()) == (1, -8);
        if !is_usual || !initial.eq(AT_ENTRY.map(Ok)) {
            return None;
        }
        let (mut at, mut steps) = (0, Vec::new());
        while let Some(instruction) = instructions.next().ok()? {
            match instruction {
                Nop => {}
                AdvanceLoc { delta } => at += delta,
                DefCfaOffset { offset } => {
                    steps.push((at, UnwindStep::FrameOffset(u16::try_from(offset).ok()?.into())))
                }
                Offset { register, factored_offset } => {
                    let depth = 8 * u32::from(u16::try_from(factored_offset).ok()?);
                    steps.push((at, UnwindStep::Saved { register: general(register)?, depth }));
                }
                Restore { register } => steps.push((at, UnwindStep::Restored(general(register)?))),
                _ => return None,
            }
        }
        frames.push((entry.len(), steps));
    }
    Some(frames)
}
