//! WASI preview 1. A guest has no arguments, environment, streams or files but those that it is given.

mod abi;
mod descriptors;
mod files;
mod folders;
mod process;
mod waiting;

use crate::{Caller, Error, Imports};
use abi::{Errno, Guest};
use cap_std::fs::Dir;
use descriptors::{Descriptor, Descriptors, Inherited};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

const MODULE: &str = "wasi_snapshot_preview1";

/// The system as one guest sees it. At first its input is empty and its output goes nowhere.
///
/// ```
/// # use rivus_frontend_wasm::{Imports, Wasi};
/// let mut imports = Imports::default();
/// let mut wasi = Wasi::default();
/// wasi.arg("app").env("LANG", "C").inherit_stdio()?.dir(std::env::temp_dir(), "/tmp")?;
/// wasi.add_to(&mut imports);
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Wasi {
    /// Each ends in a zero.
    args: Vec<Vec<u8>>,
    env: Vec<Vec<u8>>,
    descriptors: Descriptors,
    /// Where the monotonic clock counts from.
    start: Instant,
}

impl Default for Wasi {
    fn default() -> Wasi {
        Wasi { args: Vec::new(), env: Vec::new(), descriptors: Descriptors::default(), start: Instant::now() }
    }
}

impl Wasi {
    /// Adds an argument. The first is the program's name.
    pub fn arg(&mut self, arg: impl AsRef<OsStr>) -> &mut Wasi {
        self.args.push([arg.as_ref().as_bytes(), b"\0"].concat());
        self
    }

    /// Adds a variable to the environment.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Wasi {
        self.env.push([name.as_ref().as_bytes(), b"=", value.as_ref().as_bytes(), b"\0"].concat());
        self
    }

    /// Grants a folder and all below it, for reading and writing. The guest knows it as `name`.
    pub fn dir(&mut self, path: impl AsRef<Path>, name: &str) -> io::Result<&mut Wasi> {
        let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        self.descriptors.add(Descriptor::folder(dir, Some(name.to_owned())));
        Ok(self)
    }

    /// Gives it this process's standard streams, to read and to write but no more.
    pub fn inherit_stdio(&mut self) -> io::Result<&mut Wasi> {
        let copy = |stream: BorrowedFd<'_>| {
            let file = File::from(stream.try_clone_to_owned()?);
            io::Result::Ok((Some(Inherited::of(&file)), Box::new(file)))
        };
        let (known, input) = copy(io::stdin().as_fd())?;
        self.descriptors.set(0, Descriptor::Input(input, known));
        for (number, stream) in [(1, io::stdout().as_fd()), (2, io::stderr().as_fd())] {
            let (known, output) = copy(stream)?;
            self.descriptors.set(number, Descriptor::Output(output, known));
        }
        Ok(self)
    }

    /// Sets its standard input.
    pub fn stdin(&mut self, input: impl Read + Send + 'static) -> &mut Wasi {
        self.descriptors.set(0, Descriptor::Input(Box::new(input), None));
        self
    }

    /// Sets its standard output.
    pub fn stdout(&mut self, output: impl Write + Send + 'static) -> &mut Wasi {
        self.descriptors.set(1, Descriptor::Output(Box::new(output), None));
        self
    }

    /// Sets its standard error.
    pub fn stderr(&mut self, output: impl Write + Send + 'static) -> &mut Wasi {
        self.descriptors.set(2, Descriptor::Output(Box::new(output), None));
        self
    }

    /// Offers all its functions. `proc_exit` ends the guest's call with [`Error::Exit`].
    pub fn add_to(self, imports: &mut Imports) {
        let shared = Arc::new(Mutex::new(self));
        // Offers each method of `Wasi` under its own name. An argument is a `u32` unless it says otherwise.
        macro_rules! functions {
            (@type) => { u32 };
            (@type $ty:ty) => { $ty };
            (@unsupported $errno:expr; $($name:ident($($ty:ty),*))*) => {$(
                imports.function(MODULE, stringify!($name), |_: &mut Caller<'_>, _: ($($ty,)*)| Ok(u32::from($errno.0)));
            )*};
            ($($name:ident($($arg:ident $(: $ty:ty)?),*))*) => {$(
                let wasi = shared.clone();
                let call = move |caller: &mut Caller<'_>, ($($arg,)*): ($(functions!(@type $($ty)?),)*)| {
                    let mut wasi = wasi.lock().unwrap_or_else(PoisonError::into_inner);
                    let outcome = wasi.$name(&mut Guest(caller.memory_mut()), $($arg),*);
                    Ok(outcome.map_or_else(|errno| u32::from(errno.0), |()| 0))
                };
                imports.function(MODULE, stringify!($name), call);
            )*};
        }
        functions! {
            args_get(pointers, text)
            args_sizes_get(count, size)
            environ_get(pointers, text)
            environ_sizes_get(count, size)
            clock_res_get(clock, out)
            clock_time_get(clock, precision: u64, out)
            random_get(buffer, length)
            sched_yield()
            poll_oneoff(subscriptions, events, count, out)

            fd_advise(fd, offset: u64, length: u64, advice)
            fd_allocate(fd, offset: u64, length: u64)
            fd_close(fd)
            fd_datasync(fd)
            fd_fdstat_get(fd, out)
            fd_fdstat_set_flags(fd, flags)
            fd_filestat_get(fd, out)
            fd_filestat_set_size(fd, size: u64)
            fd_filestat_set_times(fd, accessed: u64, modified: u64, which)
            fd_pread(fd, vectors, count, offset: u64, out)
            fd_pwrite(fd, vectors, count, offset: u64, out)
            fd_read(fd, vectors, count, out)
            fd_renumber(fd, to)
            fd_seek(fd, offset: i64, whence, out)
            fd_sync(fd)
            fd_tell(fd, out)
            fd_write(fd, vectors, count, out)

            fd_prestat_get(fd, out)
            fd_prestat_dir_name(fd, buffer, length)
            fd_readdir(fd, buffer, length, cookie: u64, out)
            path_create_directory(fd, path, length)
            path_filestat_get(fd, lookup, path, length, out)
            path_filestat_set_times(fd, lookup, path, length, accessed: u64, modified: u64, which)
            path_link(fd, lookup, path, length, new_fd, new_path, new_length)
            path_open(fd, lookup, path, length, how, rights: u64, inherited: u64, flags, out)
            path_readlink(fd, path, length, buffer, room, out)
            path_remove_directory(fd, path, length)
            path_rename(fd, path, length, new_fd, new_path, new_length)
            path_symlink(target, target_length, fd, path, length)
            path_unlink_file(fd, path, length)
        }
        functions! { @unsupported Errno::of(libc::ENOTSUP); fd_fdstat_set_rights(u32, u64, u64) proc_raise(u32) }
        functions! { @unsupported Errno::of(libc::ENOTSOCK);
            sock_accept(u32, u32, u32)
            sock_recv(u32, u32, u32, u32, u32, u32)
            sock_send(u32, u32, u32, u32, u32)
            sock_shutdown(u32, u32)
        }
        imports.function(MODULE, "proc_exit", |_: &mut Caller<'_>, status: u32| Err::<(), _>(Error::Exit(status)));
    }
}
