//! What the settings of a module mean, and which of them are for x86-64 Linux.

use crate::error::{Result, excerpt, refuse};
use crate::records::Types;

pub const SYMBOL_IN_SEGMENT: &str = "unsupported variable or function in another address space";

pub fn check_triple(triple: &[u8]) -> Result<()> {
    if !is_our_triple(triple) {
        refuse!("unsupported target `{}`: Rivus compiles for x86-64 Linux", excerpt(triple));
    }
    Ok(())
}

/// The scalar types as a data layout has them. It may be empty.
pub fn scalar_types(layout: &[u8]) -> Result<Types> {
    let mut rules = layout.split(|&byte| byte == b'-');
    if layout.is_empty() {
        return Ok(Types::new(16));
    } else if let Some(rule) = rules.clone().find(|rule| !is_our_layout_rule(rule)) {
        refuse!("unsupported data layout: `{}` is not x86-64 Linux's", excerpt(rule));
    }
    Ok(Types::new(if rules.any(|rule| rule.starts_with(b"i128:")) { 16 } else { 8 }))
}

/// Adds a line of module-level assembly.
pub fn add_assembly(line: &[u8], assembly: &mut String) -> Result<()> {
    match str::from_utf8(line) {
        Ok(line) if line.trim_ascii().is_empty() => {}
        Ok(line) => assembly.extend([line, "\n"]),
        Err(_) => refuse!("unsupported assembly that is not UTF-8"),
    }
    Ok(())
}

/// Whether a named list of metadata holds requests to the linker.
pub fn asks_the_linker(name: &[u8]) -> bool {
    matches!(name, b"llvm.linker.options" | b"llvm.dependent-libraries")
}

fn is_our_triple(triple: &[u8]) -> bool {
    let mut parts = triple.split(|&byte| byte == b'-');
    let is_linux = |rest: &[&[u8]]| rest.contains(&&b"linux"[..]) && !triple.ends_with(b"x32");
    let is_neutral = |rest: &[&[u8]]| rest.iter().all(|part| matches!(*part, b"" | b"unknown" | b"pc"));
    let (processor, rest) = (parts.next(), parts.collect::<Vec<_>>());
    triple.is_empty() || matches!(processor, Some(b"x86_64" | b"amd64")) && (is_linux(&rest) || is_neutral(&rest))
}

fn is_our_layout_rule(rule: &[u8]) -> bool {
    const RULES: &str = "e m:e p:64:64 p:64:64:64 p270:32:32 p271:32:32 p272:64:64 i64:64 i64:64:64 i128:128 f80:128 \
        f80:128:128 n8:16:32:64 S128";
    RULES.split(' ').any(|ours| ours.as_bytes() == rule)
}
