//! The memory of a loaded module, and all that must last as long as its code can run.

use super::link::Linked;
use super::memory::Memory;
use super::namespace::Ties;
use super::stack_walk;
use super::thread_local::Variable;
use std::sync::Arc;

unsafe extern "C" {
    fn __cxa_finalize(owner: usize);
    fn __register_frame(table: usize);
    fn __deregister_frame(table: usize);
}

/// It is shared by a module's [`Jit`](super::Jit) and by the modules that were linked against it.
#[derive(Debug)]
pub(super) struct Resident {
    pub memory: Memory,
    unwind_table: usize,
    /// The addresses that its calls with live values return to.
    live_sites: Vec<usize>,
    /// What entries of the offset table point to.
    _thread_variables: Vec<Variable>,
    ties: Option<Ties>,
}

impl Resident {
    pub fn new(memory: Memory, linked: &mut Linked, ties: Option<Ties>) -> Resident {
        let unwind_table = linked.unwind_table.start;
        // SAFETY: the table is complete and ends with a zero length, and `drop` takes it back before it is unmapped.
        unsafe { __register_frame(unwind_table) };
        let live_sites = stack_walk::register(std::mem::take(&mut linked.live_sites));
        let thread_variables = std::mem::take(&mut linked.thread_variables);
        Resident { memory, unwind_table, live_sites, _thread_variables: thread_variables, ties }
    }

    fn take_providers(&mut self) -> Vec<Arc<Resident>> {
        self.ties.as_mut().map(|ties| std::mem::take(&mut ties.providers)).unwrap_or_default()
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        // SAFETY: only code that the user chose to run has registered handlers, and `new` registered the table.
        unsafe {
            __cxa_finalize(self.memory.address());
            __deregister_frame(self.unwind_table);
        }
        stack_walk::unregister(&self.live_sites);
        // A long session makes a chain of modules that is too long to free by recursion.
        let mut providers = self.take_providers();
        while let Some(provider) = providers.pop() {
            providers.extend(Arc::into_inner(provider).map(|mut last| last.take_providers()).unwrap_or_default());
        }
    }
}
