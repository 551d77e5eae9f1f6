//! How WASI's values are numbered and laid out, and checked access to the guest's memory.

use cap_std::fs::{FileTypeExt, Metadata, MetadataExt};
use libc::*;
use std::io;
use std::ops::Range;
use std::path::Path;

pub type Result<T = ()> = std::result::Result<T, Errno>;

/// An error, by WASI's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub u16);

/// The system's errors in WASI's order, which starts at 1.
#[rustfmt::skip]
const ERRORS: [c_int; 75] = [
    E2BIG, EACCES, EADDRINUSE, EADDRNOTAVAIL, EAFNOSUPPORT, EAGAIN, EALREADY, EBADF, EBADMSG, EBUSY, ECANCELED, ECHILD,
    ECONNABORTED, ECONNREFUSED, ECONNRESET, EDEADLK, EDESTADDRREQ, EDOM, EDQUOT, EEXIST, EFAULT, EFBIG, EHOSTUNREACH,
    EIDRM, EILSEQ, EINPROGRESS, EINTR, EINVAL, EIO, EISCONN, EISDIR, ELOOP, EMFILE, EMLINK, EMSGSIZE, EMULTIHOP,
    ENAMETOOLONG, ENETDOWN, ENETRESET, ENETUNREACH, ENFILE, ENOBUFS, ENODEV, ENOENT, ENOEXEC, ENOLCK, ENOLINK, ENOMEM,
    ENOMSG, ENOPROTOOPT, ENOSPC, ENOSYS, ENOTCONN, ENOTDIR, ENOTEMPTY, ENOTRECOVERABLE, ENOTSOCK, ENOTSUP, ENOTTY,
    ENXIO, EOVERFLOW, EOWNERDEAD, EPERM, EPIPE, EPROTO, EPROTONOSUPPORT, EPROTOTYPE, ERANGE, EROFS, ESPIPE, ESRCH,
    ESTALE, ETIMEDOUT, ETXTBSY, EXDEV,
];

impl Errno {
    const NOT_CAPABLE: Errno = Errno(76);

    /// WASI's number for one of the system's.
    pub fn of(error: c_int) -> Errno {
        ERRORS.iter().position(|&known| known == error).map_or_else(|| Errno::of(EIO), |index| Errno(index as u16 + 1))
    }
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Errno {
        match (error.raw_os_error(), error.kind()) {
            (Some(number), _) => Errno::of(number),
            // This is how `cap-std` refuses a path that leads out of its folder.
            (None, io::ErrorKind::PermissionDenied) => Errno::NOT_CAPABLE,
            (None, io::ErrorKind::InvalidInput) => Errno::of(EINVAL),
            (None, _) => Errno::of(EIO),
        }
    }
}

pub fn fail<T>(error: c_int) -> Result<T> {
    Err(Errno::of(error))
}

/// The result of a system call that gives a negative number when it fails.
pub fn checked(status: isize) -> Result<usize> {
    usize::try_from(status).map_err(|_| io::Error::last_os_error().into())
}

/// The bits that say what may be done with a descriptor.
pub mod rights {
    pub const READ: u64 = 1 << 1;
    pub const SEEK: u64 = 1 << 2;
    pub const TELL: u64 = 1 << 5;
    pub const WRITE: u64 = 1 << 6;
    pub const ALL: u64 = (1 << 30) - 1;
}

/// Each flag of a descriptor, and the system's for it.
pub const DESCRIPTOR_FLAGS: [(u32, c_int); 5] =
    [(APPEND, O_APPEND), (DSYNC, O_DSYNC), (NONBLOCK, O_NONBLOCK), (RSYNC, O_RSYNC), (SYNC, O_SYNC)];
pub const APPEND: u32 = 1;
const DSYNC: u32 = 2;
pub const NONBLOCK: u32 = 4;
const RSYNC: u32 = 8;
const SYNC: u32 = 16;

/// The system's flags from those rows of a table whose WASI flags are all set.
pub fn system_flags(table: &[(u32, c_int)], flags: u32) -> c_int {
    table.iter().filter(|&&(wasi, _)| flags & wasi == wasi).fold(0, |all, (_, system)| all | system)
}

/// What WASI calls a `filetype`.
#[derive(Clone, Copy)]
pub enum Kind {
    Unknown = 0,
    BlockDevice = 1,
    CharacterDevice = 2,
    Directory = 3,
    RegularFile = 4,
    StreamSocket = 6,
    SymbolicLink = 7,
}

impl Kind {
    pub fn of(file: &Metadata) -> Kind {
        match file.file_type() {
            ty if ty.is_file() => Kind::RegularFile,
            ty if ty.is_dir() => Kind::Directory,
            ty if ty.is_symlink() => Kind::SymbolicLink,
            ty if ty.is_char_device() => Kind::CharacterDevice,
            ty if ty.is_block_device() => Kind::BlockDevice,
            ty if ty.is_socket() => Kind::StreamSocket,
            _ => Kind::Unknown,
        }
    }
}

/// The words of a `filestat`.
pub fn filestat(file: &Metadata) -> [u64; 8] {
    let times =
        [(file.atime(), file.atime_nsec()), (file.mtime(), file.mtime_nsec()), (file.ctime(), file.ctime_nsec())];
    let [accessed, modified, changed] =
        times.map(|(seconds, nanos)| seconds.saturating_mul(1_000_000_000).saturating_add(nanos).max(0) as u64);
    [file.dev(), file.ino(), Kind::of(file) as u64, file.nlink(), file.len(), accessed, modified, changed]
}

/// The memory of the guest that has called. Every address that it passes goes through [`Guest::range`].
pub struct Guest<'a>(pub &'a mut [u8]);

impl Guest<'_> {
    pub fn range(&self, at: u32, length: usize) -> Result<Range<usize>> {
        let range = at as usize..at as usize + length;
        if range.end <= self.0.len() { Ok(range) } else { fail(EFAULT) }
    }

    pub fn bytes(&self, at: u32, length: usize) -> Result<&[u8]> {
        Ok(&self.0[self.range(at, length)?])
    }

    pub fn bytes_mut(&mut self, at: u32, length: usize) -> Result<&mut [u8]> {
        let range = self.range(at, length)?;
        Ok(&mut self.0[range])
    }

    pub fn path(&self, at: u32, length: u32) -> Result<&Path> {
        let bytes = self.bytes(at, length as usize)?;
        if length > PATH_MAX as u32 {
            return fail(ENAMETOOLONG);
        }
        str::from_utf8(bytes).map(Path::new).or(fail(EILSEQ))
    }

    /// The buffers that an array of `iovec` names. The system takes no more than these at once either.
    pub fn buffers(&self, at: u32, count: u32) -> Result<Vec<Range<usize>>> {
        let (vectors, _) = self.bytes(at, 8 * count as usize)?.as_chunks::<8>();
        let vectors = vectors.iter().map(|&vector| u64::from_le_bytes(vector)).take(UIO_MAXIOV as usize);
        vectors.map(|vector| self.range(vector as u32, (vector >> 32) as usize)).collect()
    }

    pub fn put(&mut self, at: u32, bytes: &[u8]) -> Result {
        self.bytes_mut(at, bytes.len()).map(|place| place.copy_from_slice(bytes))
    }

    pub fn put_size(&mut self, at: u32, size: usize) -> Result {
        self.put(at, &u32::try_from(size).or(fail(EOVERFLOW))?.to_le_bytes())
    }

    /// Every structure of WASI is a row of 64-bit words.
    pub fn put_words<const N: usize>(&mut self, at: u32, words: [u64; N]) -> Result {
        self.put(at, words.map(u64::to_le_bytes).as_flattened())
    }
}
