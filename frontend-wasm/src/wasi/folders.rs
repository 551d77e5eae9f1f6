//! The functions on folders and paths. Every path is resolved by `cap-std`, which never leaves the folder.

#![expect(clippy::too_many_arguments, reason = "they are WASI's")]

use super::Wasi;
use super::abi::{self, DESCRIPTOR_FLAGS, Guest, Kind, Result, fail, rights, system_flags};
use super::descriptors::{Descriptor, Entry, Folder, OpenFile};
use super::files::{new_times, time_spec};
use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt};
use cap_std::fs::{Dir, MetadataExt, OpenOptions, OpenOptionsExt};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// The flag of a lookup that follows a symbolic link at the end of the path.
const FOLLOW: u32 = 1;

const CREATE: u32 = 1;
const ONLY_DIRECTORY: u32 = 2;
const EXCLUSIVE: u32 = 4;
const TRUNCATE: u32 = 8;
/// The ways to open a file, and the system's flag for each.
const OPEN_FLAGS: [(u32, i32); 3] =
    [(CREATE, libc::O_CREAT), (CREATE | EXCLUSIVE, libc::O_EXCL), (TRUNCATE, libc::O_TRUNC)];

impl Wasi {
    pub(super) fn fd_prestat_get(&mut self, guest: &mut Guest<'_>, fd: u32, out: u32) -> Result {
        guest.put_words(out, [(self.granted_name(fd)?.len() as u64) << 32])
    }

    pub(super) fn fd_prestat_dir_name(&mut self, guest: &mut Guest<'_>, fd: u32, buffer: u32, length: u32) -> Result {
        let name = self.granted_name(fd)?;
        if name.len() > length as usize { fail(libc::ENAMETOOLONG) } else { guest.put(buffer, name.as_bytes()) }
    }

    fn granted_name(&self, fd: u32) -> Result<&str> {
        match self.descriptors.get(fd)? {
            Descriptor::Folder(Folder { name: Some(name), .. }) => Ok(name),
            _ => fail(libc::EBADF),
        }
    }

    /// The cookie is the index of the first entry to give. The last one is cut where the buffer ends, which tells the
    /// guest to ask again.
    pub(super) fn fd_readdir(
        &mut self,
        guest: &mut Guest<'_>,
        fd: u32,
        buffer: u32,
        room: u32,
        cookie: u64,
        out: u32,
    ) -> Result {
        let Descriptor::Folder(folder) = self.descriptors.get_mut(fd)? else { return fail(libc::ENOTDIR) };
        if cookie == 0 || folder.listing.is_empty() {
            folder.listing = list(&folder.dir)?;
        }
        let rest = folder.listing.get(cookie as usize..).unwrap_or_default();
        let entries = rest.iter().zip(1..).flat_map(|(Entry { inode, kind, name }, count)| {
            let header = [cookie + count, *inode, name.len() as u64 | (*kind as u64) << 32];
            header.into_iter().flat_map(u64::to_le_bytes).chain(name.iter().copied())
        });
        let bytes: Vec<u8> = entries.take(room as usize).collect();
        guest.put(buffer, &bytes)?;
        guest.put_size(out, bytes.len())
    }

    pub(super) fn path_open(
        &mut self,
        guest: &mut Guest<'_>,
        fd: u32,
        lookup: u32,
        path: u32,
        length: u32,
        how: u32,
        rights: u64,
        _: u64,
        flags: u32,
        out: u32,
    ) -> Result {
        let (dir, path) = (self.descriptors.dir(fd)?, guest.path(path, length)?);
        guest.range(out, 4)?;
        let follows = lookup & FOLLOW != 0;
        let descriptor = match how {
            ONLY_DIRECTORY if follows => Descriptor::folder(dir.open_dir(path)?, None),
            ONLY_DIRECTORY => Descriptor::folder(dir.open_dir_nofollow(path)?, None),
            _ if how & ONLY_DIRECTORY != 0 => return fail(libc::EINVAL),
            _ => {
                let writes = rights & rights::WRITE != 0;
                let mut options = OpenOptions::new();
                options
                    .read(rights & rights::READ != 0 || !writes)
                    .write(writes)
                    .follow(FollowSymlinks::follow(follows));
                // The library's own options would refuse to create a file only to read it, or to truncate and append.
                options.custom_flags(system_flags(&OPEN_FLAGS, how) | system_flags(&DESCRIPTOR_FLAGS, flags));
                let file = dir.open_with(path, &options)?;
                match file.metadata()?.is_dir() {
                    true => Descriptor::folder(Dir::from_std_file(file.into_std()), None),
                    false => Descriptor::File(OpenFile { file, rights, flags }),
                }
            }
        };
        guest.put_size(out, self.descriptors.add(descriptor) as usize)
    }

    pub(super) fn path_filestat_get(
        &mut self,
        guest: &mut Guest<'_>,
        fd: u32,
        lookup: u32,
        path: u32,
        length: u32,
        out: u32,
    ) -> Result {
        let (dir, path) = (self.descriptors.dir(fd)?, guest.path(path, length)?);
        let metadata = if lookup & FOLLOW != 0 { dir.metadata(path) } else { dir.symlink_metadata(path) }?;
        guest.put_words(out, abi::filestat(&metadata))
    }

    pub(super) fn path_filestat_set_times(
        &mut self,
        guest: &mut Guest<'_>,
        fd: u32,
        lookup: u32,
        path: u32,
        length: u32,
        accessed: u64,
        modified: u64,
        which: u32,
    ) -> Result {
        let (dir, path) = (self.descriptors.dir(fd)?, guest.path(path, length)?);
        let [accessed, modified] = new_times(accessed, modified, which)?.map(time_spec);
        match lookup & FOLLOW {
            0 => Ok(dir.set_symlink_times(path, accessed, modified)?),
            _ => Ok(dir.set_times(path, accessed, modified)?),
        }
    }

    pub(super) fn path_create_directory(&mut self, guest: &mut Guest<'_>, fd: u32, path: u32, length: u32) -> Result {
        Ok(self.descriptors.dir(fd)?.create_dir(guest.path(path, length)?)?)
    }

    pub(super) fn path_remove_directory(&mut self, guest: &mut Guest<'_>, fd: u32, path: u32, length: u32) -> Result {
        Ok(self.descriptors.dir(fd)?.remove_dir(guest.path(path, length)?)?)
    }

    pub(super) fn path_unlink_file(&mut self, guest: &mut Guest<'_>, fd: u32, path: u32, length: u32) -> Result {
        Ok(self.descriptors.dir(fd)?.remove_file(guest.path(path, length)?)?)
    }

    pub(super) fn path_rename(
        &mut self,
        guest: &mut Guest<'_>,
        fd: u32,
        path: u32,
        length: u32,
        new_fd: u32,
        new_path: u32,
        new_length: u32,
    ) -> Result {
        let (new_dir, new_path) = (self.descriptors.dir(new_fd)?, guest.path(new_path, new_length)?);
        Ok(self.descriptors.dir(fd)?.rename(guest.path(path, length)?, new_dir, new_path)?)
    }

    pub(super) fn path_link(
        &mut self,
        guest: &mut Guest<'_>,
        fd: u32,
        lookup: u32,
        path: u32,
        length: u32,
        new_fd: u32,
        new_path: u32,
        new_length: u32,
    ) -> Result {
        let (dir, path) = (self.descriptors.dir(fd)?, guest.path(path, length)?);
        let path = if lookup & FOLLOW != 0 { &dir.canonicalize(path)? } else { path };
        Ok(dir.hard_link(path, self.descriptors.dir(new_fd)?, guest.path(new_path, new_length)?)?)
    }

    pub(super) fn path_symlink(
        &mut self,
        guest: &mut Guest<'_>,
        target: u32,
        target_length: u32,
        fd: u32,
        path: u32,
        length: u32,
    ) -> Result {
        Ok(self.descriptors.dir(fd)?.symlink(guest.path(target, target_length)?, guest.path(path, length)?)?)
    }

    pub(super) fn path_readlink(
        &mut self,
        guest: &mut Guest<'_>,
        fd: u32,
        path: u32,
        length: u32,
        buffer: u32,
        room: u32,
        out: u32,
    ) -> Result {
        let target = self.descriptors.dir(fd)?.read_link(guest.path(path, length)?)?;
        let target = target.as_os_str().as_bytes();
        let length = target.len().min(room as usize);
        guest.put(buffer, &target[..length])?;
        guest.put_size(out, length)
    }
}

/// The parent is given the folder's own inode, since it may be outside the sandbox.
fn list(dir: &Dir) -> Result<Vec<Entry>> {
    let inode = dir.dir_metadata()?.ino();
    let mut entries = Vec::from([".", ".."].map(|name| Entry { inode, kind: Kind::Directory, name: name.into() }));
    for entry in dir.entries()? {
        let entry = entry?;
        // It may have gone since it was listed.
        if let Ok(metadata) = entry.metadata() {
            entries.push(Entry {
                inode: metadata.ino(),
                kind: Kind::of(&metadata),
                name: entry.file_name().into_vec(),
            });
        }
    }
    Ok(entries)
}
