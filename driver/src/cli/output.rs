//! Writes a result whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use tempfile::NamedTempFile;

use crate::Error;

const USUAL_MODE: u32 = 0o666;

/// Gives a finished temporary file the name that it was made for.
type Install = fn(NamedTempFile, &Path) -> io::Result<()>;

/// Writes `bytes` to `path`, or to standard output if there is none or it is `-`.
pub fn write(path: Option<&Path>, bytes: &[u8]) -> Result<(), Error> {
    write_anywhere(path, bytes, rename)
}

/// Like [`write`], and quicker, for what can be made again if the power fails.
pub fn write_object(path: Option<&Path>, bytes: &[u8]) -> Result<(), Error> {
    write_anywhere(path, bytes, swap)
}

/// Writes `bytes` to `path`, which gets these permissions, less the umask, if it is made anew.
pub fn write_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<(), Error> {
    replace(path, bytes, mode, rename).map_err(Error::io(path.display()))
}

/// Whether two paths lead to one regular file.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

fn write_anywhere(path: Option<&Path>, bytes: &[u8], install: Install) -> Result<(), Error> {
    match path.filter(|path| *path != Path::new("-")) {
        Some(path) => replace(path, bytes, USUAL_MODE, install).map_err(Error::io(path.display())),
        None => match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
            // The reader has all that it wants, as with `| head`.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.map_err(Error::io("<stdout>")),
        },
    }
}

fn replace(path: &Path, bytes: &[u8], mode: u32, install: Install) -> io::Result<()> {
    // A device, a pipe or a link such as /dev/stdout must be written through, not replaced.
    if fs::symlink_metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return File::options().write(true).create(true).truncate(true).mode(mode).open(path)?.write_all(bytes);
    }
    install(write_beside(path, bytes, mode)?, path)
}

fn rename(file: NamedTempFile, path: &Path) -> io::Result<()> {
    Ok(file.persist(path).map(drop)?)
}

/// ext4 sends a file to the disk at once if it is renamed over another, which takes a fifth of a small build. It does
/// not if the two are swapped.
fn swap(file: NamedTempFile, path: &Path) -> io::Result<()> {
    match renameat_with(CWD, file.path(), CWD, path, RenameFlags::EXCHANGE) {
        Ok(()) => file.close(),
        // There is no old file, or the file system cannot swap.
        Err(_) => rename(file, path),
    }
}

/// A temporary file with these bytes, in the folder of `path`.
fn write_beside(path: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut builder = tempfile::Builder::new();
    builder.prefix(".rivus-").permissions(Permissions::from_mode(mode));
    // The temporary name would only confuse a message.
    let mut file = builder.tempfile_in(folder).map_err(|error| io::Error::from(error.kind()))?;
    file.as_file_mut().write_all(bytes)?;
    Ok(file)
}
