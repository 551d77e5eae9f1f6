//! Tells debuggers and profilers the names of loaded functions, and debuggers their lines.

use super::link::Linked;
use crate::output::Error;
use crate::output::elf::object_error;
use object::write::{Object, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, SectionFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf,
};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

/// Appends to the file in which `perf` looks for the names of generated code.
pub fn write_perf_map<N: AsRef<str>>(functions: impl Iterator<Item = (N, std::ops::Range<usize>)>) -> io::Result<()> {
    let line = |(name, code): (N, std::ops::Range<usize>)| {
        format!("{:x} {:x} {}\n", code.start, code.len(), name.as_ref().escape_debug())
    };
    let mut options = std::fs::File::options();
    // Anyone can leave a link in that folder.
    options.append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
    let mut file = options.open(format!("/tmp/perf-{}.map", std::process::id()))?;
    file.write_all(functions.map(line).collect::<String>().as_bytes())
}

/// A module in the list that GDB and LLDB read, until this is dropped.
#[derive(Debug)]
pub(super) struct DebuggerEntry {
    /// The address of a boxed [`CodeEntry`].
    entry: usize,
    _object: Vec<u8>,
}

// The layouts and names from here on are those of the "JIT Compilation Interface" in GDB's manual.
#[repr(C)]
struct CodeEntry {
    next: *mut CodeEntry,
    previous: *mut CodeEntry,
    object: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut CodeEntry,
    first: *mut CodeEntry,
}

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[unsafe(export_name = "__jit_debug_descriptor")]
static mut DESCRIPTOR: Descriptor = Descriptor { version: 1, action: 0, relevant: null_mut(), first: null_mut() };
/// Guards the descriptor and its list.
static LOCK: Mutex<()> = Mutex::new(());

/// The debugger has a breakpoint here.
#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn notify() {
    std::hint::black_box(&raw const DESCRIPTOR);
}

impl DebuggerEntry {
    pub fn new(linked: &Linked) -> Result<DebuggerEntry, Error> {
        let object = describe(linked)?;
        let entry =
            CodeEntry { next: null_mut(), previous: null_mut(), object: object.as_ptr(), size: object.len() as u64 };
        let entry = Box::into_raw(Box::new(entry));
        let _guard = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, and an entry stays allocated while it is in the list.
        unsafe {
            (*entry).next = DESCRIPTOR.first;
            if let Some(next) = (*entry).next.as_mut() {
                next.previous = entry;
            }
            (DESCRIPTOR.first, DESCRIPTOR.relevant, DESCRIPTOR.action) = (entry, entry, REGISTER);
        }
        notify();
        Ok(DebuggerEntry { entry: entry as usize, _object: object })
    }
}

impl Drop for DebuggerEntry {
    fn drop(&mut self) {
        let entry = self.entry as *mut CodeEntry;
        let _guard = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, and `new` has boxed the entry and put it in the list.
        unsafe {
            let CodeEntry { next, previous, .. } = *entry;
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => DESCRIPTOR.first = next,
            }
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            (DESCRIPTOR.relevant, DESCRIPTOR.action) = (entry, UNREGISTER);
            notify();
            (DESCRIPTOR.relevant, DESCRIPTOR.action) = (null_mut(), 0);
            drop(Box::from_raw(entry));
        }
    }
}

/// An object with the module's functions, unwind table and lines, whose sections have the addresses that they are
/// loaded at.
fn describe(linked: &Linked) -> Result<Vec<u8>, Error> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let text = object.add_section(Vec::new(), b".text".to_vec(), SectionKind::UninitializedData);
    let sh_flags = elf::SHF_ALLOC | elf::SHF_EXECINSTR;
    object.section_mut(text).flags = SectionFlags::Elf { sh_type: elf::SHT_NOBITS, sh_flags };
    object.append_section_bss(text, linked.code.len() as u64, 1);
    let frames = object.add_section(Vec::new(), b".eh_frame".to_vec(), SectionKind::ReadOnlyData);
    // SAFETY: the table is in the module's mapping, which the owner of `linked` holds.
    let table =
        unsafe { std::slice::from_raw_parts(linked.unwind_table.start as *const u8, linked.unwind_table.len()) };
    object.set_section_data(frames, table, 8);
    for (name, contents) in &linked.debug_sections {
        let section = object.add_section(Vec::new(), name.as_bytes().into(), SectionKind::Debug);
        object.set_section_data(section, &contents[..], 1);
    }
    for (name, code) in linked.functions() {
        object.add_symbol(Symbol {
            name: name.into(),
            value: (code.start - linked.code.start) as u64,
            size: code.len() as u64,
            kind: SymbolKind::Text,
            scope: SymbolScope::Dynamic,
            weak: false,
            section: SymbolSection::Section(text),
            flags: SymbolFlags::None,
        });
    }

    let mut bytes = object.write().map_err(object_error)?;
    // The writer has no way to give a section an address. These two follow the null section.
    type Header = elf::SectionHeader64<Endianness>;
    let field = std::mem::offset_of!(elf::FileHeader64<Endianness>, e_shoff);
    let headers = usize::from_le_bytes(*bytes[field..].first_chunk().expect("the file has a header"));
    for (index, address) in (1..).zip([linked.code.start, linked.unwind_table.start]) {
        let field = headers + index * size_of::<Header>() + std::mem::offset_of!(Header, sh_addr);
        bytes[field..][..8].copy_from_slice(&address.to_le_bytes());
    }
    Ok(bytes)
}
