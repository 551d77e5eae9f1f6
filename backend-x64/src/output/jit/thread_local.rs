//! Thread-local variables. The dynamic linker knows nothing of a loaded module, so this stands in for its
//! `__tls_get_addr`.

use super::host::find_in_process;
use super::memory::Memory;
use std::ffi::CString;
use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

/// The thread-local storage of one module.
#[derive(Debug)]
pub(super) struct ThreadStorage {
    key: libc::pthread_key_t,
    /// The addresses of the first contents of a thread's block.
    template: Range<usize>,
    align: usize,
    /// The block of each thread that has used one. They live as long as the module.
    blocks: Mutex<Vec<Memory>>,
}

/// What code passes to [`address_of`], in place of an ELF `tls_index`.
#[derive(Clone, Debug)]
pub(super) enum Variable {
    /// At an offset in a loaded module's block.
    Own(Arc<ThreadStorage>, usize),
    /// Defined by the host.
    Host(CString),
}

impl ThreadStorage {
    pub fn new(template: Range<usize>, align: usize) -> io::Result<ThreadStorage> {
        let mut key = 0;
        // SAFETY: `key` can be written.
        match unsafe { libc::pthread_key_create(&mut key, None) } {
            0 => Ok(ThreadStorage { key, template, align, blocks: Mutex::default() }),
            error => Err(io::Error::from_raw_os_error(error)),
        }
    }

    /// The address of the calling thread's block.
    fn block(&self) -> usize {
        // SAFETY: the key lives as long as `self`.
        match unsafe { libc::pthread_getspecific(self.key) } as usize {
            0 => self.new_block(),
            block => block,
        }
    }

    #[cold]
    fn new_block(&self) -> usize {
        // As in the dynamic linker, running out of memory here can only end the process.
        let mut block = Memory::new(self.template.len(), self.align).expect("no memory for thread-local variables");
        // SAFETY: the template is in the module's mapping, which is there while its code runs.
        block.write(0, unsafe { std::slice::from_raw_parts(self.template.start as *const u8, self.template.len()) });
        let address = block.address();
        self.blocks.lock().unwrap_or_else(PoisonError::into_inner).push(block);
        // SAFETY: the key lives as long as `self`.
        let status = unsafe { libc::pthread_setspecific(self.key, address as *const _) };
        assert_eq!(status, 0, "no memory for thread-local variables");
        address
    }
}

impl Drop for ThreadStorage {
    fn drop(&mut self) {
        // SAFETY: the key is this object's own.
        unsafe { libc::pthread_key_delete(self.key) };
    }
}

/// The address of a variable in the calling thread. Code passes a table entry that points to its description.
pub(super) extern "C" fn address_of(entry: &&Variable) -> usize {
    match entry {
        Variable::Own(storage, offset) => storage.block() + offset,
        Variable::Host(name) => find_in_process(name).unwrap_or(0),
    }
}
