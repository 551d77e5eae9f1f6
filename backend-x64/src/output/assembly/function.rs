//! Disassembles a function, with a name for every address in it, so that the assembler may choose other encodings.

use super::Printer;
use super::names::plus;
use crate::output::dwarf::rows;
use crate::output::unwind::dwarf_register;
use crate::output::{CompiledFunction, Error, JumpTable, Relocation, RelocationKind, Target, UnwindStep};
use iced_x86::{
    Decoder, DecoderOptions, Formatter, GasFormatter, Instruction, Mnemonic, OpKind, SymbolResolver, SymbolResult,
};
use rivus_ir_cfg::Symbols;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;

/// The length of the sequence of [`RelocationKind::TlsGeneralDynamic`], which the linker rewrites as a whole.
const GENERAL_DYNAMIC_LENGTH: u32 = 16;

impl Printer<'_, '_> {
    pub(super) fn function(&mut self, function: &CompiledFunction) -> Result<(), Error> {
        let code = &function.bytes[..function.code_size as usize];
        let instructions: Vec<Instruction> = Decoder::new(64, code, DecoderOptions::NONE).into_iter().collect();
        let mut targets = inner_targets(function, &instructions);
        targets.extend(self.lines.labels_in(function.symbol));
        let mut rows = rows(function).into_iter().peekable();
        let mut steps = function.unwind.iter().peekable();
        let mut printed = 0;
        self.start_unwind_entry(function);
        for instruction in &instructions {
            let start = instruction.ip32();
            if start < printed {
                continue;
            }
            while let Some(&(_, step)) = steps.next_if(|&&(offset, _)| offset <= start) {
                self.unwind_step(step);
            }
            if targets.contains(&start) {
                put!(self, "{}:", self.labels.at(function.symbol, start));
            }
            while let Some(row) = rows.next_if(|row| row.offset <= start) {
                self.line_directive(&row);
            }
            printed = start + self.instruction(function, instruction)?;
        }
        put!(self, "\t.cfi_endproc");
        self.pool(function, &targets);
        function.exceptions.as_deref().map_or(Ok(()), |table| self.exception_table(function, table))
    }

    /// Prints an instruction, or a sequence that starts with it, and returns the number of bytes that this covers.
    fn instruction(&mut self, function: &CompiledFunction, instruction: &Instruction) -> Result<u32, Error> {
        let length = instruction.len() as u32;
        let address = match relocation_in(function, instruction) {
            _ if instruction.mnemonic() == Mnemonic::Nop => {
                put!(self, "\t.nops {length}");
                return Ok(length);
            }
            Some(relocation) if relocation.kind == RelocationKind::TlsGeneralDynamic => {
                put!(self, "\t.byte 0x66\n\tlea {}(%rip), %rdi", self.relocated(relocation, instruction)?);
                put!(self, "\t.byte 0x66, 0x66, 0x48\n\tcall __tls_get_addr@PLT");
                return Ok(GENERAL_DYNAMIC_LENGTH);
            }
            Some(relocation) => Some(self.relocated(relocation, instruction)?),
            None => relative_target(instruction).map(|target| self.labels.at(function.symbol, target)),
        };
        self.text.push('\t');
        self.disassembler.format(instruction, address, &mut self.text);
        self.text.push('\n');
        Ok(length)
    }

    fn relocated(&mut self, relocation: &Relocation, instruction: &Instruction) -> Result<String, Error> {
        Ok(format!("{}{}", self.mention(relocation.target)?, suffix_and_offset(relocation, instruction)))
    }

    pub(super) fn unwind_step(&mut self, step: UnwindStep) {
        match step {
            UnwindStep::FrameAddress { register, offset } => {
                put!(self, "\t.cfi_def_cfa {}, {offset}", dwarf_register(register).0);
            }
            UnwindStep::FrameOffset(offset) => put!(self, "\t.cfi_def_cfa_offset {offset}"),
            UnwindStep::Saved { register, depth } => {
                put!(self, "\t.cfi_offset {}, -{depth}", dwarf_register(register).0)
            }
            UnwindStep::Restored(register) => put!(self, "\t.cfi_restore {}", dwarf_register(register).0),
        }
    }

    /// The jump tables and constants, each of which starts at a target.
    fn pool(&mut self, function: &CompiledFunction, targets: &BTreeSet<u32>) {
        let last = function.exceptions.as_ref().map_or(function.bytes.len(), |table| table.offset as usize);
        let mut starts = targets.range(function.code_size..).copied().peekable();
        while let Some(start) = starts.next() {
            let end = starts.peek().map_or(last, |&next| next as usize);
            let label = self.labels.at(function.symbol, start);
            if (start as usize) < end {
                put!(self, "\t.balign {}", 1 << (start | function.align).trailing_zeros());
            }
            put!(self, "{label}:");
            match function.jump_tables.binary_search_by_key(&start, |table| table.offset) {
                Ok(index) => table_targets(function, &function.jump_tables[index])
                    .for_each(|target| put!(self, "\t.long {}-{label}", self.labels.at(function.symbol, target))),
                Err(_) => self.bytes(&function.bytes[start as usize..end]),
            }
        }
    }
}

/// The instructions of one function with their offsets, bytes and source locations, for people.
pub fn write_listing(function: &CompiledFunction, symbols: &Symbols) -> String {
    let (mut text, mut disassembler) = (String::new(), Disassembler::new());
    for instruction in Decoder::new(64, &function.bytes[..function.code_size as usize], DecoderOptions::NONE) {
        let bytes = &function.bytes[instruction.ip() as usize..][..instruction.len()];
        let bytes: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        text += &format!("  0x{:04x}  0x{bytes:22}", instruction.ip());
        let relocated = relocation_in(function, &instruction).map(|relocation| {
            let name = match relocation.target {
                Target::Symbol(symbol) => symbols[symbol].name(),
                Target::Routine(routine) => routine.name(),
            };
            format!("@{}{}", name.escape_debug(), suffix_and_offset(relocation, &instruction))
        });
        let address = relocated.or_else(|| relative_target(&instruction).map(|target| format!("0x{target:04x}")));
        disassembler.format(&instruction, address, &mut text);
        text.extend(function.location_at(instruction.ip32()).known().map(|loc| format!(" !{loc}")));
        text.push('\n');
    }
    text
}

/// What follows the name of a relocation's target.
fn suffix_and_offset(relocation: &Relocation, instruction: &Instruction) -> String {
    let to_end = i64::from(instruction.next_ip32() - relocation.offset);
    let suffix = match relocation.kind {
        RelocationKind::Relative => "",
        RelocationKind::Call => "@PLT",
        RelocationKind::Got | RelocationKind::GotDistance => "@GOTPCREL",
        RelocationKind::TlsInitialExec => "@GOTTPOFF",
        RelocationKind::TlsGeneralDynamic => "@TLSGD",
    };
    format!("{suffix}{}", plus(relocation.addend + to_end))
}

/// Every offset in the function that its code or the module's data may refer to.
fn inner_targets(function: &CompiledFunction, instructions: &[Instruction]) -> BTreeSet<u32> {
    let resolved = instructions.iter().filter(|instruction| relocation_in(function, instruction).is_none());
    let from_tables = function.jump_tables.iter().flat_map(|table| table_targets(function, table));
    let labels = function.labels.iter().map(|&(_, offset)| offset);
    let sites = function.exceptions.iter().flat_map(|table| &table.sites).flat_map(|site| [site.end, site.landing_pad]);
    resolved.filter_map(relative_target).chain(from_tables).chain(labels).chain(sites).chain([0]).collect()
}

fn table_targets<'f>(function: &'f CompiledFunction, table: &'f JumpTable) -> impl Iterator<Item = u32> + 'f {
    let (entries, _) = function.bytes[table.offset as usize..].as_chunks();
    entries[..table.entries as usize].iter().map(|&entry| table.offset.wrapping_add(u32::from_le_bytes(entry)))
}

fn relocation_in<'f>(function: &'f CompiledFunction, instruction: &Instruction) -> Option<&'f Relocation> {
    let index = function.relocations.partition_point(|relocation| relocation.offset < instruction.ip32());
    function.relocations.get(index).filter(|relocation| relocation.offset < instruction.next_ip32())
}

fn relative_target(instruction: &Instruction) -> Option<u32> {
    if instruction.op0_kind() == OpKind::NearBranch64 {
        Some(instruction.near_branch_target() as u32)
    } else {
        instruction.is_ip_rel_memory_operand().then(|| instruction.ip_rel_memory_address() as u32)
    }
}

/// A formatter that can be told what to print for an instruction's address operand.
pub(super) struct Disassembler {
    formatter: GasFormatter,
    address: NextAddress,
}

#[derive(Clone, Default)]
struct NextAddress(Rc<Cell<Option<String>>>);

impl Disassembler {
    pub fn new() -> Disassembler {
        let address = NextAddress::default();
        let mut formatter = GasFormatter::with_options(Some(Box::new(address.clone())), None);
        let options = formatter.options_mut();
        options.set_rip_relative_addresses(true);
        options.set_space_after_operand_separator(true);
        options.set_uppercase_hex(false);
        options.set_signed_immediate_operands(true);
        Disassembler { formatter, address }
    }

    fn format(&mut self, instruction: &Instruction, address: Option<String>, text: &mut String) {
        self.address.0.set(address);
        self.formatter.format(instruction, text);
    }
}

impl SymbolResolver for NextAddress {
    /// The address is the memory operand if there is one, and otherwise the only number.
    fn symbol(
        &mut self,
        at: &Instruction,
        _: u32,
        operand: Option<u32>,
        value: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let has_memory = at.op_kinds().any(|kind| kind == OpKind::Memory);
        if has_memory && at.op_kind(operand?) != OpKind::Memory {
            return None;
        }
        Some(SymbolResult::with_string(value, self.0.take()?))
    }
}
