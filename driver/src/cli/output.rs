//! Writes a result whole or not at all.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::Error;

/// Writes `bytes` to `path`, or to standard output if there is none or it is `-`.
pub fn write(path: Option<&Path>, bytes: &[u8]) -> Result<(), Error> {
    match path.filter(|path| *path != Path::new("-")) {
        Some(path) => replace(path, bytes).map_err(Error::io(path.display())),
        None => match io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()) {
            // The reader has all that it wants, as with `| head`.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written.map_err(Error::io("<stdout>")),
        },
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A device, a pipe or a link such as /dev/stdout must be written through, not replaced.
    if fs::symlink_metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, bytes);
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut builder = tempfile::Builder::new();
    builder.prefix(".rivus-").permissions(Permissions::from_mode(0o666));
    // The temporary name would only confuse a message.
    let mut file = builder.tempfile_in(folder).map_err(|error| io::Error::from(error.kind()))?;
    file.as_file_mut().write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
