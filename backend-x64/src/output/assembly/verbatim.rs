//! Prints a function as its bytes, for when only an assembler will read it.

use super::Printer;
use super::names::plus;
use crate::output::{CompiledFunction, Error, Relocation, RelocationKind, UnwindStep};

/// Something that is said at an offset in the code.
enum Mark<'f> {
    Unwind(UnwindStep),
    EndOfCode,
    Label,
    Relocation(&'f Relocation),
}

impl Printer<'_, '_> {
    pub(super) fn verbatim_function(&mut self, function: &CompiledFunction) -> Result<(), Error> {
        let steps = function.unwind.iter().map(|&(offset, step)| (offset, Mark::Unwind(step)));
        let mut marks: Vec<_> = steps.chain([(function.code_size, Mark::EndOfCode)]).collect();
        let mut labels: Vec<_> = function.labels.iter().map(|&(_, offset)| offset).chain([0]).collect();
        labels.extend(function.exceptions.as_ref().map(|table| table.offset));
        labels.sort_unstable();
        labels.dedup();
        marks.extend(labels.into_iter().map(|offset| (offset, Mark::Label)));
        marks.extend(function.relocations.iter().map(|relocation| (relocation.offset, Mark::Relocation(relocation))));
        marks.sort_by_key(|&(offset, _)| offset);

        self.start_unwind_entry(function);
        let mut printed = 0;
        for (offset, mark) in marks {
            self.bytes(&function.bytes[printed..offset as usize]);
            printed = offset as usize;
            match mark {
                Mark::Unwind(step) => self.unwind_step(step),
                Mark::EndOfCode => put!(self, "\t.cfi_endproc"),
                Mark::Label => put!(self, "{}:", self.labels.at(function.symbol, offset)),
                Mark::Relocation(&Relocation { kind, target, addend, .. }) => {
                    put!(self, "\t.reloc ., R_X86_64_{}, {}{}", elf_name(kind), self.mention(target)?, plus(addend));
                }
            }
        }
        self.bytes(&function.bytes[printed..]);
        Ok(())
    }
}

fn elf_name(kind: RelocationKind) -> &'static str {
    match kind {
        RelocationKind::Relative => "PC32",
        RelocationKind::Call => "PLT32",
        RelocationKind::Got => "REX_GOTPCRELX",
        RelocationKind::GotDistance => "GOTPCREL",
        RelocationKind::TlsInitialExec => "GOTTPOFF",
        RelocationKind::TlsGeneralDynamic => "TLSGD",
    }
}
