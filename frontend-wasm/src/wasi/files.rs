//! The functions on open files and streams.

use super::Wasi;
use super::abi::{self, APPEND, Guest, Kind, NONBLOCK, Result, checked, fail, rights};
use super::descriptors::{Descriptor, Inherited};
use cap_fs_ext::{DirExt, SystemTimeSpec};
use cap_std::fs::FileExt;
use cap_std::time::SystemTime;
use std::io::{self, IoSlice, Read, Seek, SeekFrom, Write};
use std::os::fd::AsRawFd;
use std::time::{Duration, UNIX_EPOCH};

impl Wasi {
    pub(super) fn fd_read(&mut self, guest: &mut Guest<'_>, fd: u32, vectors: u32, count: u32, out: u32) -> Result {
        match self.descriptors.get_mut(fd)? {
            Descriptor::Input(input, _) => scatter(guest, vectors, count, out, |buffer| input.read(buffer)),
            Descriptor::File(open) => scatter(guest, vectors, count, out, |buffer| open.file.read(buffer)),
            Descriptor::Output(..) | Descriptor::Folder(_) => fail(libc::EBADF),
        }
    }

    pub(super) fn fd_write(&mut self, guest: &mut Guest<'_>, fd: u32, vectors: u32, count: u32, out: u32) -> Result {
        let output: &mut dyn Write = match self.descriptors.get_mut(fd)? {
            Descriptor::Output(output, _) => output,
            Descriptor::File(open) => &mut open.file,
            Descriptor::Input(..) | Descriptor::Folder(_) => return fail(libc::EBADF),
        };
        gather(guest, vectors, count, out, |pieces| output.write_vectored(pieces))?;
        Ok(output.flush()?)
    }

    pub(super) fn fd_pread(
        &mut self,
        guest: &mut Guest<'_>,
        fd: u32,
        vectors: u32,
        count: u32,
        at: u64,
        out: u32,
    ) -> Result {
        let file = &self.descriptors.file(fd)?.file;
        scatter(guest, vectors, count, out, |buffer| file.read_at(buffer, at))
    }

    pub(super) fn fd_pwrite(
        &mut self,
        guest: &mut Guest<'_>,
        fd: u32,
        vectors: u32,
        count: u32,
        at: u64,
        out: u32,
    ) -> Result {
        let fd = self.descriptors.file(fd)?.file.as_raw_fd();
        gather(guest, vectors, count, out, |pieces| {
            // SAFETY: an `IoSlice` is an `iovec`.
            let written = unsafe { libc::pwritev(fd, pieces.as_ptr().cast(), pieces.len() as i32, at as i64) };
            written.try_into().map_err(|_| io::Error::last_os_error())
        })
    }

    pub(super) fn fd_seek(&mut self, guest: &mut Guest<'_>, fd: u32, offset: i64, whence: u32, out: u32) -> Result {
        let place = match whence {
            0 => SeekFrom::Start(offset as u64),
            1 => SeekFrom::Current(offset),
            2 => SeekFrom::End(offset),
            _ => return fail(libc::EINVAL),
        };
        guest.put_words(out, [self.descriptors.file(fd)?.file.seek(place)?])
    }

    pub(super) fn fd_tell(&mut self, guest: &mut Guest<'_>, fd: u32, out: u32) -> Result {
        guest.put_words(out, [self.descriptors.file(fd)?.file.stream_position()?])
    }

    pub(super) fn fd_close(&mut self, _: &mut Guest<'_>, fd: u32) -> Result {
        self.descriptors.remove(fd).map(drop)
    }

    pub(super) fn fd_renumber(&mut self, _: &mut Guest<'_>, fd: u32, to: u32) -> Result {
        self.descriptors.get(to)?;
        self.descriptors.remove(fd).map(|descriptor| self.descriptors.set(to, descriptor))
    }

    pub(super) fn fd_sync(&mut self, _: &mut Guest<'_>, fd: u32) -> Result {
        match self.descriptors.get(fd)? {
            Descriptor::File(open) => Ok(open.file.sync_all()?),
            Descriptor::Folder(folder) => Ok(folder.dir.open(".")?.sync_all()?),
            Descriptor::Input(..) | Descriptor::Output(..) => fail(libc::EINVAL),
        }
    }

    pub(super) fn fd_datasync(&mut self, guest: &mut Guest<'_>, fd: u32) -> Result {
        match self.descriptors.get(fd)? {
            Descriptor::File(open) => Ok(open.file.sync_data()?),
            _ => self.fd_sync(guest, fd),
        }
    }

    /// Advice need not be taken.
    pub(super) fn fd_advise(&mut self, _: &mut Guest<'_>, fd: u32, _: u64, _: u64, advice: u32) -> Result {
        const KINDS: u32 = 6;
        self.descriptors.file(fd)?;
        if advice < KINDS { Ok(()) } else { fail(libc::EINVAL) }
    }

    pub(super) fn fd_allocate(&mut self, _: &mut Guest<'_>, fd: u32, offset: u64, length: u64) -> Result {
        let fd = self.descriptors.file(fd)?.file.as_raw_fd();
        // SAFETY: the call takes only numbers.
        match unsafe { libc::posix_fallocate(fd, offset as i64, length as i64) } {
            0 => Ok(()),
            error => fail(error),
        }
    }

    pub(super) fn fd_fdstat_get(&mut self, guest: &mut Guest<'_>, fd: u32, out: u32) -> Result {
        // The C library takes a character device that cannot seek for a terminal.
        const STREAM: u64 = rights::ALL & !(rights::SEEK | rights::TELL);
        let (kind, flags, own, inherited) = match self.descriptors.get(fd)? {
            Descriptor::Input(_, known) => (stream_kind(*known), 0, STREAM & !rights::WRITE, 0),
            Descriptor::Output(_, known) => (stream_kind(*known), 0, STREAM & !rights::READ, 0),
            Descriptor::File(open) => (Kind::of(&open.file.metadata()?), open.flags, open.rights, 0),
            Descriptor::Folder(_) => (Kind::Directory, 0, STREAM & !(rights::READ | rights::WRITE), rights::ALL),
        };
        guest.put_words(out, [kind as u64 | u64::from(flags) << 16, own, inherited])
    }

    /// The host's own streams keep their flags.
    pub(super) fn fd_fdstat_set_flags(&mut self, _: &mut Guest<'_>, fd: u32, flags: u32) -> Result {
        let Descriptor::File(open) = self.descriptors.get_mut(fd)? else { return fail(libc::ENOTSUP) };
        if (flags ^ open.flags) & !(APPEND | NONBLOCK) != 0 {
            return fail(libc::ENOTSUP);
        }
        let new = abi::system_flags(&abi::DESCRIPTOR_FLAGS, flags);
        // SAFETY: the call takes only numbers.
        checked(unsafe { libc::fcntl(open.file.as_raw_fd(), libc::F_SETFL, new) } as isize)?;
        open.flags = flags;
        Ok(())
    }

    pub(super) fn fd_filestat_get(&mut self, guest: &mut Guest<'_>, fd: u32, out: u32) -> Result {
        let words = match self.descriptors.get(fd)? {
            Descriptor::File(open) => abi::filestat(&open.file.metadata()?),
            Descriptor::Folder(folder) => abi::filestat(&folder.dir.dir_metadata()?),
            Descriptor::Input(_, known) | Descriptor::Output(_, known) => {
                [0, 0, stream_kind(*known) as u64, 0, 0, 0, 0, 0]
            }
        };
        guest.put_words(out, words)
    }

    pub(super) fn fd_filestat_set_size(&mut self, _: &mut Guest<'_>, fd: u32, size: u64) -> Result {
        Ok(self.descriptors.file(fd)?.file.set_len(size)?)
    }

    pub(super) fn fd_filestat_set_times(
        &mut self,
        _: &mut Guest<'_>,
        fd: u32,
        accessed: u64,
        modified: u64,
        which: u32,
    ) -> Result {
        let times = new_times(accessed, modified, which)?;
        match self.descriptors.get(fd)? {
            Descriptor::Folder(folder) => {
                let [accessed, modified] = times.map(time_spec);
                Ok(folder.dir.set_times(".", accessed, modified)?)
            }
            Descriptor::File(open) => {
                let mut new = std::fs::FileTimes::new();
                new = times[0].map_or(new, |time| new.set_accessed(time));
                new = times[1].map_or(new, |time| new.set_modified(time));
                Ok(open.file.try_clone()?.into_std().set_times(new)?)
            }
            Descriptor::Input(..) | Descriptor::Output(..) => fail(libc::EBADF),
        }
    }
}

/// The times of access and of modification that are to be set. `which` has two bits for each: as given, and now.
pub fn new_times(accessed: u64, modified: u64, which: u32) -> Result<[Option<std::time::SystemTime>; 2]> {
    let time = |nanoseconds, bits| match bits {
        0 => Ok(None),
        1 => Ok(Some(UNIX_EPOCH + Duration::from_nanos(nanoseconds))),
        2 => Ok(Some(std::time::SystemTime::now())),
        _ => fail(libc::EINVAL),
    };
    Ok([time(accessed, which & 3)?, time(modified, which >> 2)?])
}

pub fn time_spec(time: Option<std::time::SystemTime>) -> Option<SystemTimeSpec> {
    time.map(|time| SystemTimeSpec::Absolute(SystemTime::from_std(time)))
}

fn stream_kind(known: Option<Inherited>) -> Kind {
    if known.is_some_and(|known| known.is_terminal) { Kind::CharacterDevice } else { Kind::Unknown }
}

/// Fills the buffers that an array of `iovec` names, and puts the number of bytes at `out`.
///
/// It reads once, so as not to wait for more when something has come.
fn scatter(
    guest: &mut Guest<'_>,
    vectors: u32,
    count: u32,
    out: u32,
    read: impl FnOnce(&mut [u8]) -> io::Result<usize>,
) -> Result {
    /// Several buffers may overlap, so they are filled from one of the host's, which is no longer than this.
    const LONGEST_COPY: usize = 1 << 24;
    let buffers = guest.buffers(vectors, count)?;
    guest.range(out, 4)?;
    if let [only] = &buffers[..] {
        let length = read(&mut guest.0[only.clone()])?;
        return guest.put_size(out, length);
    }
    let mut all = vec![0; buffers.iter().map(|buffer| buffer.len()).sum::<usize>().min(LONGEST_COPY)];
    let length = read(&mut all)?;
    let mut rest = &all[..length];
    for buffer in buffers {
        _ = rest.read(&mut guest.0[buffer])?;
    }
    guest.put_size(out, length)
}

/// Writes from the buffers that an array of `iovec` names, and puts the number of bytes at `out`.
fn gather(
    guest: &mut Guest<'_>,
    vectors: u32,
    count: u32,
    out: u32,
    write: impl FnOnce(&[IoSlice<'_>]) -> io::Result<usize>,
) -> Result {
    guest.range(out, 4)?;
    let pieces: Vec<_> =
        guest.buffers(vectors, count)?.into_iter().map(|piece| IoSlice::new(&guest.0[piece])).collect();
    let length = write(&pieces)?;
    guest.put_size(out, length)
}
