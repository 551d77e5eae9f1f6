//! Loads compiled code into this process.

mod entries;
mod host;
mod link;
mod memory;
mod namespace;
mod resident;
mod stack_walk;
mod thread_local;
mod tools;

pub use host::HostSymbols;
pub use namespace::Namespace;
pub use stack_walk::{LiveFrame, live_frames};
pub use tools::write_perf_map;

use super::{CompiledFunction, Error};
use link::{Binding, Linked, Surroundings};
use namespace::Exports;
use resident::Resident;
use rivus_ir_cfg::Symbols;
use std::convert::Infallible;
use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::Arc;
use tools::DebuggerEntry;

const ALL_FLOAT_EXCEPTIONS: c_int = 0x3d;

unsafe extern "C" {
    static environ: *mut *mut c_char;
    fn feclearexcept(exceptions: c_int) -> c_int;
    fn __cxa_atexit(function: usize, argument: usize, owner: usize) -> c_int;
}

/// A module in memory, ready to be called.
///
/// Dropping it runs what it registered with `atexit` and its destructors, and then frees it. By then nothing may be
/// running its code or pointing into it. A module that others in its [`Namespace`] use lasts until they have gone too.
#[derive(Debug)]
pub struct Jit {
    linked: Linked,
    // Both of these must go before the memory does.
    _exports: Option<Exports>,
    debugger_entry: Option<DebuggerEntry>,
    resident: Arc<Resident>,
}

impl Jit {
    /// Loads functions that were compiled for the JIT, and the data of `symbols`. It runs none of the code.
    pub fn load(symbols: &Symbols, functions: &[CompiledFunction], host: &HostSymbols) -> Result<Jit, Error> {
        let alone = Surroundings { host, replaced: Vec::new(), find: &mut |_| None };
        let (memory, mut linked) = link::link(symbols, functions, alone)?;
        Ok(Jit::new(Arc::new(Resident::new(memory, &mut linked, None)), linked, None))
    }

    fn new(resident: Arc<Resident>, linked: Linked, exports: Option<Exports>) -> Jit {
        Jit { linked, _exports: exports, debugger_entry: None, resident }
    }

    /// The address of a function or of data that the module defines, and that is not thread-local.
    pub fn address(&self, name: &str) -> Option<*const c_void> {
        match self.linked.symbols.get(name)?.binding {
            Binding::Address(address) => Some(address as *const c_void),
            Binding::ThreadLocal(_) => None,
        }
    }

    /// Gives GDB and LLDB the module's names, unwind table and lines, whether they are attached now or later.
    pub fn announce_to_debugger(&mut self) -> Result<(), Error> {
        self.debugger_entry = Some(DebuggerEntry::new(&self.linked)?);
        Ok(())
    }

    /// Appends the module's functions to `/tmp/perf-PID.map`, where `perf report` looks for them. The format cannot say
    /// that code was freed, so samples are ambiguous where another module has had the same address.
    pub fn announce_to_perf(&self) -> std::io::Result<()> {
        write_perf_map(self.linked.functions())
    }

    /// A function that the module defines, as a pointer of the type `F`, such as `extern "C" fn(i32) -> i32`.
    ///
    /// # Safety
    ///
    /// `F` must be the function's type, and must not be called once the module has been dropped.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<usize>(), "`F` must be a function pointer") };
        // SAFETY: the caller vouches for the type.
        self.address(name).map(|address| unsafe { std::mem::transmute_copy(&address) })
    }

    /// Chooses the indirect functions, runs the constructors, and arranges for the destructors to run on drop or at
    /// exit. Later calls do nothing.
    ///
    /// # Safety
    ///
    /// This runs the module's code, which may do anything.
    pub unsafe fn initialize(&mut self) {
        // SAFETY: the caller vouches for the code.
        unsafe { self.initialize_with(0, [ptr::null_mut()].as_mut_ptr()) }
    }

    /// Runs the constructors and then `main`, and returns its status. `args` starts with the program's name.
    ///
    /// # Safety
    ///
    /// This runs the module's code, which may do anything.
    pub unsafe fn run_main(&mut self, args: &[CString]) -> Result<i32, Error> {
        let main = self.address("main").ok_or_else(|| Error::Unresolved(vec!["main".into()]))?;
        // A program may keep and change its arguments until the process ends, so they are never freed.
        let argv = args.iter().map(|arg| arg.clone().into_raw()).chain([ptr::null_mut()]);
        let (argc, argv) = (args.len() as c_int, argv.collect::<Vec<_>>().leak().as_mut_ptr());
        // SAFETY: the caller vouches for the code.
        unsafe {
            self.initialize_with(argc, argv);
            Ok(call_entry(main as usize, argc, argv))
        }
    }

    /// Becomes the program: runs `main` in the state that a C program starts in, and exits as it does.
    ///
    /// # Safety
    ///
    /// This runs the module's code, which may do anything.
    pub unsafe fn exec_main(mut self, args: &[CString]) -> Result<Infallible, Error> {
        // SAFETY: these only undo what Rust's runtime and the compiler have left, and the caller vouches for the code.
        let status = unsafe {
            for signal in [libc::SIGPIPE, libc::SIGSEGV, libc::SIGBUS] {
                libc::signal(signal, libc::SIG_DFL);
            }
            feclearexcept(ALL_FLOAT_EXCEPTIONS);
            *libc::__errno_location() = 0;
            self.run_main(args)?
        };
        // The module stays mapped: other threads may still run it, and a stream may have its buffer there.
        std::process::exit(status)
    }

    unsafe fn initialize_with(&mut self, argc: c_int, argv: *mut *mut c_char) {
        for (resolver, choice) in self.linked.resolvers.drain(..) {
            type Resolver = unsafe extern "C" fn() -> usize;
            // SAFETY: the caller vouches for the code, and the choice is an aligned variable of the module.
            unsafe { *(choice as *mut usize) = std::mem::transmute::<usize, Resolver>(resolver)() };
        }
        // Handlers run in reverse, so destructors come last to first, and after all that the program registers.
        for destructor in self.linked.destructors.drain(..) {
            // SAFETY: `drop` runs the handlers of this owner before their code is unmapped.
            unsafe { __cxa_atexit(destructor, 0, self.resident.memory.address()) };
        }
        for constructor in self.linked.constructors.drain(..) {
            // SAFETY: the caller vouches for the code.
            unsafe { call_entry(constructor, argc, argv) };
        }
    }
}

/// Calls `main` or a constructor as the C library does. The convention lets it ignore arguments, or give no result.
unsafe fn call_entry(address: usize, argc: c_int, argv: *mut *mut c_char) -> c_int {
    type Entry = unsafe extern "C" fn(c_int, *mut *mut c_char, *mut *mut c_char) -> c_int;
    // SAFETY: the address is that of a function, for which the caller vouches.
    unsafe { std::mem::transmute::<usize, Entry>(address)(argc, argv, environ) }
}

/// Code that goes to an address from any distance.
pub(super) fn jump_to(address: usize) -> Vec<u8> {
    host::HostSymbol::Address(address).stub(0)
}
