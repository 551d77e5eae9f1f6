//! Where the [live values](rivus_ir_cfg::Passing::Live) of calls lie, for collectors and deoptimisers.

use super::CompiledFunction;
use super::image::is_emitted;
use rivus_ir_cfg::{Data, DataRelocation, Label, Linkage, SymbolData, SymbolKind, Symbols, Type};

/// A call that has live values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveSite {
    /// Where in its function the call returns to.
    pub offset: u32,
    /// How far above the stack pointer at this call the one at the caller's call is. The word below that is the return
    /// address. A function that keeps a frame pointer has no fixed size: its return address is at `rbp + 8`.
    pub frame_size: Option<u32>,
    /// In the order of the call's operands.
    pub values: Vec<LiveValue>,
}

/// One live value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveValue {
    /// Its type.
    pub ty: Type,
    /// Where it is.
    pub place: LivePlace,
}

/// Where a live value is. It is never in a register, so whoever walks the stack needs to restore none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LivePlace {
    /// This many bytes above the stack pointer at the call, which is just above the return address.
    Stack(u32),
    /// Nowhere: it is the constant with these bits.
    Constant(u64),
}

/// The linker defines `__start_` and `__stop_` symbols for a section with such a name.
const SECTION: &str = "rivus_live_values";
const VERSION: u64 = 1;

/// Adds a table of the live values to a module that has any, so that an object carries them. It consists of 64-bit
/// words, which `docs/embedding.md` describes.
pub fn tabulate_live_values(symbols: &mut Symbols, functions: &mut [CompiledFunction]) {
    let (mut words, mut relocations) = (vec![VERSION, 0], Vec::new());
    for function in functions.iter_mut().filter(|function| is_emitted(&symbols[function.symbol])) {
        // Labels keep the addresses right even where an assembler chooses other encodings.
        let first_free = function.labels.last().map_or(0, |(label, _)| label.as_u32() + 1);
        for (label, site) in (first_free..).map(Label::from_u32).zip(&function.live_sites) {
            function.labels.push((label, site.offset));
            let offset = 8 * words.len() as u64;
            relocations.push(DataRelocation { offset, symbol: function.symbol, label: Some(label), addend: 0 });
            words.extend([0, site.frame_size.unwrap_or(0).into(), site.values.len() as u64]);
            for &LiveValue { ty, place } in &site.values {
                let (is_constant, number) = match place {
                    LivePlace::Stack(offset) => (false, offset.into()),
                    LivePlace::Constant(bits) => (true, bits),
                };
                let kind = u64::from(ty.bytes()) | u64::from(ty == Type::Ptr) << 8 | u64::from(is_constant) << 9;
                words.extend([kind, number]);
            }
        }
    }
    if relocations.is_empty() {
        return;
    }
    words[1] = relocations.len() as u64;
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let data = Data { size: bytes.len() as u64, read_only: true, bytes, relocations };
    let mut name = SECTION.to_owned() + ".table";
    while symbols.find(&name).is_some() {
        name.push('_');
    }
    let mut table = SymbolData::new(&name, SymbolKind::Data(data));
    (table.defined, table.linkage, table.align, table.section) = (true, Linkage::Internal, 8, Some(SECTION.into()));
    symbols.declare(table).expect("the name is free");
}
