//! The fixed addresses of functions that can be redefined. Each is a jump through a variable, so a redefinition writes
//! no code, and other threads may be running meanwhile.

use super::memory::{Access, Memory, PAGE};
use crate::emit::{ENDBR64, INT3};
use crate::output::builtin::assemble;
use dynasmrt::{DynasmApi, dynasm};
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

const ENTRY_SIZE: usize = 16;

/// The address of an entry. Its variable is one page further on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry(pub usize);

#[derive(Debug, Default)]
pub(super) struct Entries {
    pages: Vec<Memory>,
    free: Vec<Entry>,
}

impl Entries {
    /// An entry that leads nowhere yet.
    pub fn take(&mut self) -> io::Result<Entry> {
        if self.free.is_empty() {
            self.grow()?;
        }
        let entry = self.free.pop().expect("a new page has entries");
        self.lead(entry, None);
        Ok(entry)
    }

    pub fn give_back(&mut self, entry: Entry) {
        self.free.push(entry);
    }

    /// Says where calls go from now on.
    pub fn lead(&self, entry: Entry, to: Option<usize>) {
        // SAFETY: the variable is aligned and in one of the pages, and machine code only ever reads it whole.
        let variable = unsafe { AtomicUsize::from_ptr((entry.0 + PAGE) as *mut usize) };
        variable.store(to.unwrap_or(undefined as *const () as usize), Ordering::Release);
    }

    fn grow(&mut self) -> io::Result<()> {
        /// The length of `endbr64` and the jump, from whose end the variable's distance counts.
        const LENGTH: usize = 10;
        let mut code = assemble(|code| {
            code.extend(ENDBR64);
            dynasm!(code; .arch x64; jmp QWORD [rip + (PAGE - LENGTH) as i32]);
        });
        debug_assert_eq!(code.len(), LENGTH);
        code.resize(ENTRY_SIZE, INT3);
        let mut memory = Memory::new(2 * PAGE, PAGE)?;
        memory.write(0, &code.repeat(PAGE / ENTRY_SIZE));
        memory.protect(0..PAGE, Access::Execute)?;
        self.free.extend((memory.address()..memory.address() + PAGE).step_by(ENTRY_SIZE).map(Entry));
        self.pages.push(memory);
        Ok(())
    }
}

extern "C" fn undefined() -> ! {
    eprintln!("rivus: a function was called after its last definition was freed");
    std::process::abort()
}
