//! The machine code of one function, as emission hands it to the object writer, the assembly printer and the JIT.

use super::{ExceptionTable, LiveSite};
use rivus_ir_cfg::{Label, Locations, Routine, SourceLoc, Symbol};

/// Position-independent machine code, and what is needed to place it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CompiledFunction {
    /// The symbol that it defines, whose address is the first byte.
    pub symbol: Symbol,
    /// Instructions, then jump tables, constants and the table of exceptions. References from one part to another are
    /// already resolved.
    pub bytes: Vec<u8>,
    /// Where the instructions end. Every byte before this belongs to one.
    pub code_size: u32,
    /// The alignment that the code and the constants assume of the first byte, a power of two.
    pub align: u32,
    /// References to other symbols, sorted by offset.
    pub relocations: Vec<Relocation>,
    /// Where each label is. One that is not listed stands for the start of the function.
    pub labels: Vec<(Label, u32)>,
    /// The jump tables, sorted by offset.
    pub jump_tables: Vec<JumpTable>,
    /// The calls that have live values, sorted by offset.
    pub live_sites: Vec<LiveSite>,
    /// Where exceptions stop, if any call catches.
    pub exceptions: Option<Box<ExceptionTable>>,
    /// How the frame changes, sorted by offset. A step holds from its offset on, so that is the *end* of the
    /// instruction that it describes. At the entry the frame address is `rsp + 8` and no register is saved.
    pub unwind: Vec<(u32, UnwindStep)>,
    /// Where the code came from, by rising offset, like the rows of a line table: each holds up to the next.
    pub locations: Vec<(u32, SourceLoc)>,
    /// What those stand for, if the function has line information.
    pub location_table: Locations,
}

impl CompiledFunction {
    /// A function with no code yet.
    pub fn new(symbol: Symbol) -> CompiledFunction {
        CompiledFunction {
            symbol,
            bytes: Vec::new(),
            code_size: 0,
            align: 1,
            relocations: Vec::new(),
            labels: Vec::new(),
            jump_tables: Vec::new(),
            live_sites: Vec::new(),
            exceptions: None,
            unwind: Vec::new(),
            locations: Vec::new(),
            location_table: Locations::default(),
        }
    }

    /// A function that jumps to code of the host, for the JIT to load in place of one that could not be compiled.
    pub fn jumping_to(symbol: Symbol, address: *const std::ffi::c_void) -> CompiledFunction {
        let bytes = super::jit::jump_to(address as usize);
        CompiledFunction { code_size: bytes.len() as u32, bytes, ..CompiledFunction::new(symbol) }
    }

    /// Whether there is anything to tell a debugger.
    pub(super) fn has_lines(&self) -> bool {
        !self.location_table.is_empty() && self.code_size > 0
    }

    /// The source location of the code at `offset`. Without line information, the allocator's moves have none.
    pub fn location_at(&self, offset: u32) -> SourceLoc {
        let rows = self.locations.partition_point(|&(start, _)| start <= offset);
        self.locations[..rows].last().map_or(SourceLoc::NONE, |&(_, loc)| loc)
    }
}

/// An array of 32-bit distances from its own start to places in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JumpTable {
    /// Where it starts in [`CompiledFunction::bytes`].
    pub offset: u32,
    /// How many distances it has.
    pub entries: u32,
}

/// A 32-bit field, left zero, that depends on where something else is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Where the field starts.
    pub offset: u32,
    /// What goes into it.
    pub kind: RelocationKind,
    /// What it refers to.
    pub target: Target,
    /// As in ELF: the offset into the target, less the distance from the start of the field to the end of the
    /// instruction. So it is -4 for a call.
    pub addend: i64,
}

/// What a relocation refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// A symbol of the module.
    Symbol(Symbol),
    /// A routine of the run-time libraries. Only calls refer to these.
    Routine(Routine),
}

/// How code reaches a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    /// A `rip`-relative operand that is the target itself. Only for a symbol that is local *and defined here*
    /// when the code is for the JIT, where the host's symbols may be at any distance.
    Relative,
    /// The distance of a `call` or `jmp`, which may go through a stub. It suits any function.
    Call,
    /// `mov r64, [rip + field]`, which loads the target's address from the global offset table. It suits any symbol.
    Got,
    /// Not in an instruction: the distance from the field to the target's entry in that table.
    GotDistance,
    /// `mov r64, [rip + field]` or `add r64, [rip + field]`, which loads the target's offset from the thread pointer.
    /// Not for the JIT.
    TlsInitialExec,
    /// The first field of `66 48 8d 3d <field> 66 66 48 e8 <call>`, which leaves the target's address in `rax`.
    /// The second is a [`RelocationKind::Call`] of [`Routine::TlsGetAddr`]. It suits every output, the JIT included.
    TlsGeneralDynamic,
}

/// One change to the rules for finding the caller's frame. Registers are general ones, by their hardware numbers.
/// The frame address is the value of `rsp` just before the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnwindStep {
    /// The frame address is this register plus this offset.
    FrameAddress {
        /// The register.
        register: u8,
        /// The offset in bytes.
        offset: u32,
    },
    /// The frame address is the same register as before, plus this offset.
    FrameOffset(u32),
    /// The caller's value of a register is in the frame.
    Saved {
        /// The register.
        register: u8,
        /// How far below the frame address, a multiple of 8. The first push goes to 16.
        depth: u32,
    },
    /// This register has the caller's value again.
    Restored(u8),
}
