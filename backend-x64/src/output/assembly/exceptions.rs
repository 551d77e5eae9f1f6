//! A function's table of exceptions, with a label for every address in it.

use super::Printer;
use crate::output::exceptions::{HEADER, SITE_ENCODING};
use crate::output::unwind::{POINTER, POINTER_TO_POINTER};
use crate::output::{CompiledFunction, Error, ExceptionTable, Target};

impl Printer<'_, '_> {
    /// Starts a function's entry in the unwind table.
    pub(super) fn start_unwind_entry(&mut self, function: &CompiledFunction) {
        put!(self, "\t.cfi_startproc");
        if let Some(ExceptionTable { personality: Some(personality), offset, .. }) = function.exceptions.as_deref() {
            put!(self, "\t.cfi_personality {:#x}, {}", POINTER_TO_POINTER.0, self.labels.pointer_to(*personality));
            put!(self, "\t.cfi_lsda {:#x}, {}", POINTER.0, self.labels.at(function.symbol, *offset));
        }
    }

    pub(super) fn exception_table(&mut self, function: &CompiledFunction, table: &ExceptionTable) -> Result<(), Error> {
        let start = self.labels.at(function.symbol, table.offset);
        put!(self, "{start}:");
        self.bytes(&HEADER);
        put!(self, "\t.uleb128 {start}_filters-{start}_header\n{start}_header:\n\t.byte {SITE_ENCODING}");
        put!(self, "\t.uleb128 {start}_actions-{start}_sites\n{start}_sites:");
        for (from, site) in table.stretches() {
            let [entry, from, end, pad] =
                [0, from, site.end, site.landing_pad].map(|at| self.labels.at(function.symbol, at));
            put!(self, "\t.uleb128 {from}-{entry}, {end}-{from}, {pad}-{entry}, {}", site.action);
        }
        put!(self, "{start}_actions:");
        self.bytes(&table.actions);
        for &ty in table.types.iter().rev() {
            match ty {
                Some(ty) => put!(self, "\t.long {}@GOTPCREL", self.mention(Target::Symbol(ty))?),
                None => put!(self, "\t.long 0"),
            }
        }
        put!(self, "{start}_filters:");
        self.bytes(&table.filters);
        Ok(())
    }
}
