//! Writes a result whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use tempfile::NamedTempFile;

use crate::Error;

const USUAL_MODE: u32 = 0o666;

/// Writes `bytes` to `path`, or to standard output if there is none or it is `-`.
pub fn write(path: Option<&Path>, bytes: &[u8]) -> Result<(), Error> {
    match as_file(path) {
        Some(path) => write_with_mode(path, bytes, USUAL_MODE),
        None => match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
            // The reader has all that it wants, as with `| head`.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.map_err(Error::io("<stdout>")),
        },
    }
}

/// Like [`write`], for what can be made again if the power fails.
///
/// It swaps the new file with the old, since ext4 sends a file to the disk at once if it is renamed over another. That
/// takes a fifth of a small build.
pub fn write_object(path: Option<&Path>, bytes: &[u8]) -> Result<(), Error> {
    let Some(old) = as_file(path).filter(|path| fs::symlink_metadata(path).is_ok_and(|it| it.is_file())) else {
        return write(path, bytes);
    };
    let swap = |new: NamedTempFile| match renameat_with(CWD, new.path(), CWD, old, RenameFlags::EXCHANGE) {
        Ok(()) => new.close(),
        // Not every file system can swap.
        Err(_) => persist(new, old),
    };
    write_beside(old, bytes, USUAL_MODE).and_then(swap).map_err(Error::io(old.display()))
}

/// Writes `bytes` to `path`, which gets these permissions, less the umask, if it is made anew.
pub fn write_with_mode(path: &Path, bytes: &[u8], mode: u32) -> Result<(), Error> {
    replace(path, bytes, mode).map_err(Error::io(path.display()))
}

/// Whether two paths lead to one regular file.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
}

fn as_file(path: Option<&Path>) -> Option<&Path> {
    path.filter(|path| *path != Path::new("-"))
}

fn replace(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    // A device, a pipe or a link such as /dev/stdout must be written through, not replaced.
    if fs::symlink_metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return File::options().write(true).create(true).truncate(true).mode(mode).open(path)?.write_all(bytes);
    }
    persist(write_beside(path, bytes, mode)?, path)
}

fn persist(file: NamedTempFile, path: &Path) -> io::Result<()> {
    Ok(file.persist(path).map(drop)?)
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
