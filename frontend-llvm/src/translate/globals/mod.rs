//! The module's symbols.

pub(super) mod data;

use super::calls::abi;
use super::function::Remainder;
use super::intrinsics::Intrinsic;
use crate::error::{Fault, FirstFault, Result, excerpt, refuse};
use crate::lines::Lines;
use crate::records::{Body, Comdat, Header, ModuleFlags, Operand, Prototype, Traits, TypeId, Types, Val};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use data::{Folder, MISUSED_TABLE, Number, label_number};
use rivus_ir_cfg::{
    Attributes, CallingConvention, Data, Function, Initializer, Linkage, Signature, Symbol, SymbolData, SymbolKind,
    Symbols,
};
use std::sync::Arc;

/// Collects the globals, in the order of their symbols. Once they are all in, threads share it to translate bodies.
#[derive(Default)]
pub struct Globals {
    pub symbols: Symbols,
    pub lines: Option<Lines>,
    pub(super) traits: SecondaryMap<Symbol, Traits>,
    pub(super) intrinsics: Vec<Intrinsic>,
    /// The functions whose labels are small numbers rather than addresses, because data subtracts them.
    pub(super) numbered_labels: EntitySet<Symbol>,
    /// LLVM's lookup tables of 32-bit distances, which are rewritten to hold addresses.
    pub(super) absolute_tables: EntitySet<Symbol>,
    is_for_library: bool,
    positions: SecondaryMap<Symbol, u32>,
    /// What `llvm.compiler.used` or `llvm.used` lists.
    kept: Vec<Symbol>,
    /// What `llvm.used` lists, which the linker must keep too.
    retained: Vec<Symbol>,
}

pub struct Variable {
    pub header: Header,
    pub ty: TypeId,
    pub is_constant: bool,
    /// `externally_initialized`: the program may start with another value than the initialiser.
    pub is_set_elsewhere: bool,
    pub initializer: Option<Operand>,
}

/// The size of a process's address space.
const MAX_DATA_SIZE: u64 = 1 << 47;

const BAD_RESOLVER: &str = "an `ifunc` must name a function that is defined here";

impl Globals {
    pub fn new(flags: ModuleFlags) -> Globals {
        let mut globals = Globals { is_for_library: flags.is_for_library(), ..Globals::default() };
        globals.symbols.protection = flags.protection;
        globals
    }

    pub fn declare_function(
        &mut self,
        name: &str,
        header: Header,
        prototype: &Prototype,
        defined: bool,
        types: &Types,
    ) -> Result<()> {
        let traits = prototype.traits;
        if header.linkage != Linkage::Internal {
            abi::refuse_own_convention(traits)?;
        }
        if header.thread_local || header.linkage == Linkage::Common {
            refuse!("a function can be neither thread-local nor common");
        }
        if defined && traits.contains(Traits::AVX) && traits.convention() == CallingConvention::PreserveAll {
            refuse!("unsupported calling convention `preserve_allcc` with AVX");
        } else if defined && !matches!(header.linkage, Linkage::Internal | Linkage::AvailableExternally) {
            abi::refuse_zmm(types, prototype.params.iter().chain([&prototype.result]).map(|it| it.ty), traits)?;
        }
        let mut signature = Signature::default();
        abi::lower_signature(types, prototype.result, prototype.params.iter().copied(), traits, &mut signature)?;
        let mut attributes = traits.attributes();
        if attributes.contains(Attributes::STACK_PROTECT) && traits.contains(Traits::SMALL_BUFFERS) {
            attributes |= Attributes::STACK_PROTECT_STRONG;
        }
        let symbol =
            self.declare(name, header, SymbolKind::Function { signature: signature.into(), attributes }, defined)?;
        self.traits[symbol] = traits;
        Ok(())
    }

    pub fn declare_intrinsic(&mut self, name: &str, prototype: &Prototype, types: &Types) {
        self.intrinsics.push(Intrinsic::new(name, prototype, types));
    }

    pub fn declare_variable(&mut self, name: &str, variable: Variable, types: &Types, body: &Body) -> Result<()> {
        let Variable { mut header, ty, is_constant, is_set_elsewhere, initializer } = variable;
        let read_only = is_constant && !is_set_elsewhere;
        let mut data = Data { size: types[ty].size, read_only, ..Data::default() };
        if data.size >= MAX_DATA_SIZE {
            refuse!("this variable is larger than the address space");
        }
        if let Some(initializer) = &initializer {
            let (symbol, is_ours) = (Symbol::new(self.symbols.len()), read_only && header.linkage == Linkage::Internal);
            let mut folder = self.folder(types, body);
            if is_ours && let Some(table) = folder.absolute_table(symbol, initializer) {
                (data, header.align) = (table, header.align.max(8));
                self.absolute_tables.insert(symbol);
            } else {
                folder.write(&mut data, 0, initializer)?;
            }
        }
        if header.linkage == Linkage::Common && !(data.bytes.is_empty() && data.relocations.is_empty()) {
            refuse!("a common variable must be zero");
        }
        if header.align == 0 {
            header.align = types[ty].align;
        }
        let symbol = self.declare(name, header, SymbolKind::Data(data), initializer.is_some())?;
        // The optimiser takes a variable that it must keep to have uses which it cannot see.
        self.symbols[symbol].keep = is_set_elsewhere && initializer.is_some();
        Ok(())
    }

    pub fn declare_alias(
        &mut self,
        name: &str,
        header: Header,
        target: &Operand,
        types: &Types,
        body: &Body,
    ) -> Result<()> {
        match self.folder(types, body).fold(target)? {
            Number::Address { symbol, label: None, addend } if header.linkage != Linkage::Common => {
                self.declare(name, header, SymbolKind::Alias { target: symbol, offset: addend }, true).map(drop)
            }
            _ => refuse!("an alias must name a function or a variable"),
        }
    }

    pub fn declare_ifunc(
        &mut self,
        name: &str,
        header: Header,
        resolver: &Operand,
        types: &Types,
        body: &Body,
    ) -> Result<()> {
        match self.folder(types, body).fold(resolver)? {
            Number::Address { symbol, label: None, addend: 0 }
                if header.linkage != Linkage::Common && !header.thread_local =>
            {
                self.declare(name, header, SymbolKind::Indirect { resolver: symbol }, true).map(drop)
            }
            _ => refuse!("{BAD_RESOLVER}"),
        }
    }

    /// Acts on a variable whose name starts with `llvm.`.
    pub fn obey_reserved(&mut self, name: &str, variable: Variable, types: &Types, body: &Body) -> Result<()> {
        let members = |operand: &Operand| match operand.value {
            Val::Aggregate(members) => members.of(&body.members),
            _ => &[],
        };
        let entries = variable.initializer.as_ref().map_or(&[][..], members);
        let symbol = |globals: &mut Globals, operand| match globals.folder(types, body).fold(operand)? {
            Number::Address { symbol, label: None, addend: 0 } => Ok(symbol),
            _ => refuse!("`@{name}` must list globals"),
        };
        match name {
            "llvm.used" | "llvm.compiler.used" => {
                for entry in entries {
                    let kept = symbol(self, entry)?;
                    self.kept.push(kept);
                    self.retained.extend((name == "llvm.used").then_some(kept));
                }
            }
            "llvm.global_ctors" | "llvm.global_dtors" => {
                for entry in entries {
                    let [priority, function, rest @ ..] = members(entry) else {
                        refuse!("`@{name}` must list functions")
                    };
                    let Some(Ok(priority)) = body.number(priority).map(u16::try_from) else {
                        refuse!("a priority must be a number up to 65535");
                    };
                    let key = rest.first().filter(|key| body.number(key) != Some(0));
                    let key = key.map(|key| symbol(self, key)).transpose()?;
                    let initializer = Initializer { function: symbol(self, function)?, priority, key };
                    let Symbols { constructors, destructors, .. } = &mut self.symbols;
                    if name == "llvm.global_ctors" { constructors } else { destructors }.push(initializer);
                }
            }
            // Only tools that read IR see these.
            "llvm.global.annotations" => {}
            _ => refuse!("unsupported reserved variable `@{}`", excerpt(name.as_bytes())),
        }
        Ok(())
    }

    /// Fills the place of a global that was refused, so that the search for an earlier fault can go on.
    pub fn declare_stand_in(&mut self, symbol: Symbol) {
        if symbol.index() == self.symbols.len() {
            let mut data = SymbolData::function(&format!("\0{symbol}"), Arc::default());
            data.defined = true;
            self.symbols.declare(data).expect("no other name holds a zero byte");
        }
    }

    /// The same for an intrinsic.
    pub fn declare_intrinsic_stand_in(&mut self) {
        self.intrinsics.push(Intrinsic::STAND_IN);
    }

    /// Settles what depends on globals that come later in the input.
    pub fn finish_declarations(&mut self) -> Result<()> {
        let mut faults = FirstFault::default();
        for symbol in (0..self.symbols.len()).map(Symbol::new) {
            faults.note(self.settle(symbol).map_err(|fault| fault.at(self.positions[symbol])));
        }
        for initializer in self.symbols.constructors.iter().chain(&self.symbols.destructors) {
            let data = &self.symbols[initializer.function];
            if data.thread_local || matches!(data.kind, SymbolKind::Data(_)) {
                let fault = Fault::new("a variable cannot be a constructor or a destructor");
                faults.note::<()>(Err(fault.at(self.positions[initializer.function])));
            }
        }
        self.kept.iter().for_each(|&symbol| self.symbols[symbol].keep = true);
        self.retained.iter().for_each(|&symbol| self.symbols[symbol].retain = true);
        self.intrinsics.iter_mut().for_each(|intrinsic| intrinsic.declare_library_function(&mut self.symbols));
        faults.into_result()
    }

    /// Completes `symbols`, which are these or a copy, and gives the functions that have waited for that.
    pub fn complete(&self, symbols: &mut Symbols, mut remainders: Vec<Remainder>) -> Vec<Function> {
        // Threads finish their functions in any order.
        remainders.sort_by_key(|remainder| remainder.symbol);
        let (mut numbered_labels, mut numbers, mut functions) = (self.numbered_labels.clone(), 0.., Vec::new());
        for Remainder { symbol, numbers_labels, stubs, waiting } in remainders {
            if numbers_labels {
                numbered_labels.insert(symbol);
            }
            if let Some(mut function) = waiting {
                stubs.into_iter().zip(&mut numbers).for_each(|(stub, it)| stub.declare(it, &mut function, symbols));
                functions.push(function);
            }
        }
        self.lines.iter().for_each(|lines| lines.finish(&mut symbols.sources, &mut functions));
        if !numbered_labels.is_empty() {
            (0..symbols.len()).for_each(|index| number_labels_in(&mut symbols[Symbol::new(index)], &numbered_labels));
        }
        functions
    }

    fn folder<'a>(&'a mut self, types: &'a Types, body: &'a Body) -> Folder<'a> {
        Folder { types, body, numbered_labels: &mut self.numbered_labels }
    }

    fn declare(&mut self, name: &str, header: Header, kind: SymbolKind, defined: bool) -> Result<Symbol> {
        // A leading byte 1 asks for the name to be left as it is, which on ELF it always is.
        let name = name.strip_prefix('\x01').unwrap_or(name);
        if name.is_empty() || name.contains('\0') {
            refuse!("a name cannot be empty or hold a zero byte");
        } else if !defined && !matches!(header.linkage, Linkage::External | Linkage::Weak) {
            refuse!("a declaration cannot have this linkage");
        }
        let mut data = if name.bytes().all(|byte| byte.is_ascii_digit()) {
            SymbolData::new(&format!("__unnamed_{name}"), kind)
        } else {
            SymbolData::new(name, kind)
        };
        data.group = match header.comdat {
            None => None,
            // An `ifunc` goes with its resolver.
            Some(_) if matches!(data.kind, SymbolKind::Alias { .. } | SymbolKind::Indirect { .. }) => None,
            Some(_) if !defined || header.linkage == Linkage::Common => {
                refuse!("a declaration or a common variable cannot be in a comdat")
            }
            Some(Comdat::Own) => Some(data.name().into()),
            Some(Comdat::Named(group)) => Some(group),
        };
        let is_merged = data.group.is_some() && header.linkage == Linkage::External;
        data.linkage = if is_merged { Linkage::WeakOdr } else { header.linkage };
        (data.defined, data.visibility, data.dso_local) = (defined, header.visibility, header.dso_local);
        (data.thread_local, data.align, data.section) = (header.thread_local, header.align.max(1), header.section);
        data.dynamic_tls = header.thread_local && self.is_for_library && !header.has_exec_model;
        let symbol = self.symbols.declare(data).map_err(Fault::new)?;
        self.positions[symbol] = header.position;
        Ok(symbol)
    }

    /// Checks what a symbol refers to.
    fn settle(&mut self, symbol: Symbol) -> Result<()> {
        match self.symbols[symbol].kind {
            SymbolKind::Function { .. } => {}
            SymbolKind::Data(ref data) => {
                for relocation in &data.relocations {
                    let target = &self.symbols[relocation.symbol];
                    let has_code = target.defined && matches!(target.kind, SymbolKind::Function { .. });
                    if target.thread_local {
                        refuse!("the address of a thread-local variable is not a constant");
                    } else if self.absolute_tables.contains(relocation.symbol) {
                        refuse!("{MISUSED_TABLE}");
                    } else if relocation.label.is_some() && !has_code {
                        refuse!("`blockaddress` needs a function that is defined here");
                    }
                }
            }
            SymbolKind::Indirect { resolver } if self.symbols[resolver].has_own_code() => {}
            SymbolKind::Indirect { .. } => refuse!("{BAD_RESOLVER}"),
            SymbolKind::Alias { target, offset } => self.settle_alias(symbol, target, offset)?,
        }
        Ok(())
    }

    /// Makes an alias name the end of its chain.
    fn settle_alias(&mut self, symbol: Symbol, mut target: Symbol, mut offset: i64) -> Result<()> {
        const MAX_ALIAS_CHAIN: usize = 256;
        let mut links = 0;
        while let SymbolKind::Alias { target: next, offset: more } = self.symbols[target].kind {
            (target, offset, links) = (next, offset.wrapping_add(more), links + 1);
            if links == MAX_ALIAS_CHAIN {
                refuse!("this alias names itself, or leads through more than {MAX_ALIAS_CHAIN} others");
            }
        }
        let SymbolData { defined, linkage, thread_local, .. } = self.symbols[target];
        if !defined || linkage == Linkage::AvailableExternally {
            refuse!("an alias must name a definition");
        } else if self.absolute_tables.contains(target) {
            refuse!("{MISUSED_TABLE}");
        }
        match self.symbols[target].kind {
            SymbolKind::Indirect { .. } if offset != 0 => refuse!("an alias cannot point into an `ifunc`"),
            SymbolKind::Indirect { resolver } => self.symbols[symbol].kind = SymbolKind::Indirect { resolver },
            _ => {
                let alias = &mut self.symbols[symbol];
                (alias.kind, alias.thread_local) = (SymbolKind::Alias { target, offset }, thread_local);
            }
        }
        Ok(())
    }
}

/// Replaces the addresses of the labels of these functions by their numbers.
fn number_labels_in(data: &mut SymbolData, functions: &EntitySet<Symbol>) {
    let SymbolKind::Data(Data { bytes, relocations, .. }) = &mut data.kind else { return };
    relocations.retain(|relocation| {
        let label = relocation.label.filter(|_| functions.contains(relocation.symbol));
        let Some(label) = label else { return true };
        let place = relocation.offset as usize..relocation.offset as usize + 8;
        bytes.resize(bytes.len().max(place.end), 0);
        bytes[place].copy_from_slice(&label_number(label).wrapping_add(relocation.addend).to_le_bytes());
        false
    });
}
