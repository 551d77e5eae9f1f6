//! The guest's open files.

use super::abi::{Kind, Result, fail};
use cap_std::fs::{Dir, File};
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsRawFd, RawFd};

/// What a number stands for. A stream can only be read or written, so the guest cannot seek in the host's or change it.
pub enum Descriptor {
    Input(Box<dyn Read + Send>, Option<Inherited>),
    Output(Box<dyn Write + Send>, Option<Inherited>),
    File(OpenFile),
    Folder(Folder),
}

/// What is known of a stream of the host.
#[derive(Clone, Copy)]
pub struct Inherited {
    pub fd: RawFd,
    pub is_terminal: bool,
}

impl Inherited {
    pub fn of(stream: &std::fs::File) -> Inherited {
        Inherited { fd: stream.as_raw_fd(), is_terminal: stream.is_terminal() }
    }
}

pub struct OpenFile {
    pub file: File,
    /// What the guest asked for. The rights to read and to write decide how the file is opened; no other is enforced.
    pub rights: u64,
    pub flags: u32,
}

pub struct Folder {
    pub dir: Dir,
    /// Its name, if it was granted.
    pub name: Option<String>,
    /// The entries as they were when the guest began to read them.
    pub listing: Vec<Entry>,
}

pub struct Entry {
    pub inode: u64,
    pub kind: Kind,
    pub name: Vec<u8>,
}

impl Descriptor {
    pub fn folder(dir: Dir, name: Option<String>) -> Descriptor {
        Descriptor::Folder(Folder { dir, name, listing: Vec::new() })
    }

    /// What to wait for, if it is not always ready.
    pub fn pollable(&self) -> Option<RawFd> {
        match self {
            Descriptor::Input(_, known) | Descriptor::Output(_, known) => known.map(|known| known.fd),
            Descriptor::File(open) => Some(open.file.as_raw_fd()),
            Descriptor::Folder(_) => None,
        }
    }
}

pub struct Descriptors(Vec<Option<Descriptor>>);

impl Default for Descriptors {
    fn default() -> Descriptors {
        let nowhere = || Some(Descriptor::Output(Box::new(io::sink()), None));
        Descriptors(vec![Some(Descriptor::Input(Box::new(io::empty()), None)), nowhere(), nowhere()])
    }
}

impl Descriptors {
    /// Gives it the lowest free number.
    pub fn add(&mut self, descriptor: Descriptor) -> u32 {
        let number = self.0.iter().position(Option::is_none).unwrap_or(self.0.len());
        self.0.resize_with(self.0.len().max(number + 1), || None);
        self.0[number] = Some(descriptor);
        number as u32
    }

    /// Replaces one whose number has been used.
    pub fn set(&mut self, fd: u32, descriptor: Descriptor) {
        self.0[fd as usize] = Some(descriptor);
    }

    pub fn remove(&mut self, fd: u32) -> Result<Descriptor> {
        self.0.get_mut(fd as usize).and_then(Option::take).map_or(fail(libc::EBADF), Ok)
    }

    pub fn get(&self, fd: u32) -> Result<&Descriptor> {
        self.0.get(fd as usize).and_then(Option::as_ref).map_or(fail(libc::EBADF), Ok)
    }

    pub fn get_mut(&mut self, fd: u32) -> Result<&mut Descriptor> {
        self.0.get_mut(fd as usize).and_then(Option::as_mut).map_or(fail(libc::EBADF), Ok)
    }

    pub fn file(&mut self, fd: u32) -> Result<&mut OpenFile> {
        match self.get_mut(fd)? {
            Descriptor::File(open) => Ok(open),
            Descriptor::Folder(_) => fail(libc::EBADF),
            Descriptor::Input(..) | Descriptor::Output(..) => fail(libc::ESPIPE),
        }
    }

    pub fn dir(&self, fd: u32) -> Result<&Dir> {
        match self.get(fd)? {
            Descriptor::Folder(folder) => Ok(&folder.dir),
            _ => fail(libc::ENOTDIR),
        }
    }
}
