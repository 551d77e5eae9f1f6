//! Finds the symbols that a module leaves to the process around it.

use crate::emit::ENDBR64;
use crate::output::builtin::assemble;
use dynasmrt::{DynasmApi, dynasm};
use rustc_hash::FxHashMap;
use std::ffi::{CStr, CString, c_void};
use std::sync::LazyLock;

/// The symbols that a module may use without defining them.
#[derive(Clone, Debug)]
pub struct HostSymbols {
    table: FxHashMap<Box<str>, usize>,
    searches_process: bool,
}

/// What the process exports, and the libraries that `c++` links.
impl Default for HostSymbols {
    fn default() -> HostSymbols {
        HostSymbols { table: FxHashMap::default(), searches_process: true }
    }
}

impl HostSymbols {
    /// No symbols but those given to [`HostSymbols::define`], and the routines that the compiler itself calls.
    pub fn empty() -> HostSymbols {
        HostSymbols { searches_process: false, ..HostSymbols::default() }
    }

    /// Adds a function or data at any address. It hides a symbol of that name in the process.
    pub fn define(&mut self, name: &str, address: *const c_void) -> &mut HostSymbols {
        self.table.insert(name.into(), address as usize);
        self
    }

    /// Whether each name means just what it does in the process, so that `printf` is the C library's.
    pub fn is_only_the_process(&self) -> bool {
        self.searches_process && self.table.is_empty()
    }

    pub(super) fn find(&self, name: &str, is_routine: bool) -> Option<HostSymbol> {
        if let Some(&address) = self.table.get(name) {
            return Some(HostSymbol::Address(address));
        } else if !self.searches_process && !is_routine {
            return None;
        }
        // The C library links these statically, so that they know which shared object calls them.
        let (name, make): (&str, fn(usize) -> HostSymbol) = match name {
            "atexit" => ("__cxa_atexit", HostSymbol::TakesOwnerThird),
            "at_quick_exit" => ("__cxa_at_quick_exit", HostSymbol::TakesOwnerSecond),
            "pthread_atfork" => ("__register_atfork", HostSymbol::TakesOwnerFourth),
            "__stack_chk_fail_local" => ("__stack_chk_fail", HostSymbol::Address),
            "__dso_handle" => return Some(HostSymbol::Owner),
            _ => (name, HostSymbol::Address),
        };
        find_in_process(&CString::new(name).ok()?).map(make)
    }
}

/// What a name stands for. A module's *owner* address tells the C library whose handlers to drop when it is unloaded.
#[derive(Clone, Copy, Debug)]
pub(super) enum HostSymbol {
    Address(usize),
    Owner,
    /// A function to be called with the owner after one argument.
    TakesOwnerSecond(usize),
    /// The same after one argument and a null pointer.
    TakesOwnerThird(usize),
    /// The same after three arguments.
    TakesOwnerFourth(usize),
}

/// The room for one [`HostSymbol::stub`].
pub(super) const STUB_SIZE: usize = 32;

impl HostSymbol {
    /// Its address, unless only its stub does what it should.
    pub fn address(self, owner: usize) -> Option<usize> {
        match self {
            HostSymbol::Address(address) => Some(address),
            HostSymbol::Owner => Some(owner),
            _ => None,
        }
    }

    /// Code that goes to it from any distance. `r11` is the one register that no call passes anything in.
    pub fn stub(self, owner: usize) -> Vec<u8> {
        assemble(|code| {
            code.extend(ENDBR64);
            let target = match self {
                HostSymbol::Address(address) => address,
                HostSymbol::Owner => owner,
                HostSymbol::TakesOwnerSecond(function) => {
                    dynasm!(code; .arch x64; mov rsi, QWORD owner as i64);
                    function
                }
                HostSymbol::TakesOwnerThird(function) => {
                    dynasm!(code; .arch x64; xor esi, esi; mov rdx, QWORD owner as i64);
                    function
                }
                HostSymbol::TakesOwnerFourth(function) => {
                    dynasm!(code; .arch x64; mov rcx, QWORD owner as i64);
                    function
                }
            };
            dynasm!(code; .arch x64; mov r11, QWORD target as i64; jmp r11);
        })
    }
}

/// The address of an exported symbol; for a thread-local one, in the calling thread.
pub(super) fn find_in_process(name: &CStr) -> Option<usize> {
    fn open(name: &CStr) -> Option<usize> {
        // SAFETY: these are the system's own libraries, and they are never closed.
        Some(unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) } as usize).filter(|&library| library != 0)
    }
    static LIBRARIES: LazyLock<Vec<usize>> =
        LazyLock::new(|| [c"libm.so.6", c"libgcc_s.so.1"].into_iter().filter_map(open).collect());
    // It is slow to load, so it waits until a name is nowhere else.
    static CXX_RUNTIME: LazyLock<Option<usize>> = LazyLock::new(|| open(c"libstdc++.so.6"));
    // SAFETY: the name ends with a zero, and each handle is open.
    let find = |library| Some(unsafe { libc::dlsym(library, name.as_ptr()) } as usize).filter(|&address| address != 0);
    // What `__builtin_cpu_supports` reads is meant to be linked statically, and is exported only under this version.
    // SAFETY: as above.
    let find_cpu_model = |library| unsafe { libc::dlvsym(library, name.as_ptr(), c"GCC_4.8.0".as_ptr()) } as usize;
    let libraries = LIBRARIES.iter().map(|&library| library as *mut c_void);
    let exported = [libc::RTLD_DEFAULT].into_iter().chain(libraries.clone()).find_map(find);
    exported
        .or_else(|| libraries.map(find_cpu_model).find(|&address| address != 0))
        .or_else(|| find((*CXX_RUNTIME)? as *mut c_void))
}
