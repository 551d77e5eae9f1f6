//! The rules for symbols and data.

use super::inst::{verify_alignment, verify_label, verify_reference, verify_signature};
use super::{Fault, Place, VerifyError};
use crate::{Data, Linkage, Signature, Symbol, SymbolData, SymbolKind, Symbols, require};

/// Checks everything in a module but its code.
pub fn verify_symbols(symbols: &Symbols) -> Result<(), VerifyError> {
    let error = |symbol, cause: Fault| VerifyError::new(symbols, symbol, Place::Symbol, cause);
    for (symbol, data) in symbols.iter().filter(|(_, data)| !data.is_removed()) {
        verify_symbol(data, symbols).map_err(|cause| error(symbol, cause))?;
    }
    for initializer in symbols.constructors.iter().chain(&symbols.destructors) {
        verify_initializer(initializer.function, symbols).map_err(|cause| error(initializer.function, cause))?;
        if initializer.key.is_some_and(|key| symbols.get(key).is_none_or(SymbolData::is_removed)) {
            return Err(error(initializer.function, "its key is not a symbol of the module".into()));
        }
    }
    Ok(())
}

/// Checks that code with this signature can be the definition of `symbol`.
pub fn verify_definition(symbol: Symbol, signature: &Signature, symbols: &Symbols) -> Result<(), Fault> {
    let declared = symbols.signature(symbol).ok_or("it has code but is not a function")?;
    // Lowering splits values that are wider than a register, in the code alone.
    let is_same = **declared == *signature || declared.in_halves() == *signature;
    require!(is_same, "the code and the symbol have different signatures");
    verify_signature(signature)
}

fn verify_symbol(data: &SymbolData, symbols: &Symbols) -> Result<(), Fault> {
    for name in [Some(data.name()), data.section.as_deref(), data.group.as_deref()].into_iter().flatten() {
        require!(!name.is_empty() && !name.contains('\0'), "a name cannot be empty or hold a zero byte");
    }
    verify_alignment(data.align.into())?;
    let is_declared_function = !data.defined && matches!(data.kind, SymbolKind::Function { .. });
    require!(data.assembly.is_none() || is_declared_function, "only a function without a body can have assembly");
    if data.group.is_some() {
        let has_contents = data.defined && matches!(data.kind, SymbolKind::Function { .. } | SymbolKind::Data(_));
        require!(has_contents, "only a defined function or data object can name a group");
        require!(
            !matches!(data.linkage, Linkage::External | Linkage::Common),
            "a member of a group may be replaced, so it must be weak, link-once or internal"
        );
    }
    if data.linkage == Linkage::Common {
        let is_zeroed = |data: &Data| data.relocations.is_empty() && data.bytes.iter().all(|&byte| byte == 0);
        require!(matches!(&data.kind, SymbolKind::Data(data) if is_zeroed(data)), "only zeroed data can be common");
    }
    match &data.kind {
        SymbolKind::Function { signature, .. } => {
            require!(!data.thread_local, "a function cannot be thread-local");
            require!(!signature.has_live_values(), "only a call has live values");
            require!(signature.handler().is_none(), "only a call has a handler");
            verify_signature(signature)
        }
        SymbolKind::Data(contents) if data.defined => verify_data(contents, symbols),
        SymbolKind::Data(_) => Ok(()),
        &SymbolKind::Indirect { resolver } => {
            require!(data.defined && !data.thread_local, "an indirect function must be defined, and not thread-local");
            verify_reference(resolver, false, symbols)?;
            require!(symbols[resolver].has_own_code(), "a resolver must be a function that is defined here");
            Ok(())
        }
        &SymbolKind::Alias { target, .. } => {
            require!(data.defined, "an alias must be defined");
            verify_reference(target, data.thread_local, symbols)?;
            let target = &symbols[target];
            require!(
                target.defined && matches!(target.kind, SymbolKind::Function { .. } | SymbolKind::Data(_)),
                "the target of an alias must be a defined function or data object"
            );
            Ok(())
        }
    }
}

fn verify_data(data: &Data, symbols: &Symbols) -> Result<(), Fault> {
    require!(data.size < 1 << 47, "it is larger than the address space");
    require!(data.bytes.len() as u64 <= data.size, "it has more bytes than its size");
    let mut free_from = 0;
    for relocation in &data.relocations {
        let offset = relocation.offset;
        require!(offset >= free_from, "the address at {offset} is out of order or overlaps another");
        free_from = offset.saturating_add(8);
        require!(free_from <= data.size, "the address at {offset} lies past the end");
        let mut covered = data.bytes.iter().skip(offset as usize).take(8);
        require!(covered.all(|&byte| byte == 0), "the bytes under the address at {offset} are not zero");
        verify_reference(relocation.symbol, false, symbols)?;
        if let Some(label) = relocation.label {
            verify_label(label)?;
            let owner = &symbols[relocation.symbol];
            require!(
                owner.defined && matches!(owner.kind, SymbolKind::Function { .. }),
                "`{}` has no labels, as it is not a defined function",
                owner.name()
            );
        }
    }
    Ok(())
}

fn verify_initializer(function: Symbol, symbols: &Symbols) -> Result<(), Fault> {
    verify_reference(function, false, symbols)?;
    require!(!matches!(symbols[function].kind, SymbolKind::Data(_)), "data cannot be a constructor or destructor");
    Ok(())
}
