//! Response files: `@FILE` stands for the arguments in FILE, quoted as GCC has them.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use crate::Error;

/// Stops files that name each other.
const MAX_FILES: usize = 2000;

/// Replaces each `@FILE`, also in those files. As in `cc`, it stays as it is if there is no such file.
pub fn expand(mut pending: Vec<OsString>) -> Result<Vec<OsString>, Error> {
    let (mut args, mut files) = (Vec::new(), 0);
    pending.reverse();
    while let Some(arg) = pending.pop() {
        let path = arg.as_bytes().strip_prefix(b"@").map(|name| Path::new(OsStr::from_bytes(name)));
        match path.filter(|path| path.exists()) {
            None => args.push(arg),
            Some(_) if files == MAX_FILES => {
                return Err(Error::Usage(format!("{}: more than {MAX_FILES} response files were read", arg.display())));
            }
            Some(path) => {
                files += 1;
                pending.extend(split(&fs::read(path).map_err(Error::io(path.display()))?).into_iter().rev());
            }
        }
    }
    Ok(args)
}

/// Puts arguments in a file, and gives the argument that stands for them.
pub fn write(args: impl Iterator<Item = OsString>, path: &Path) -> Result<OsString, Error> {
    let escaped = |arg: OsString| arg.into_vec().into_iter().flat_map(|byte| [b'\\', byte]).chain([b'\n']);
    fs::write(path, Vec::from_iter(args.flat_map(escaped))).map_err(Error::io(path.display()))?;
    Ok(OsString::from_iter(["@".as_ref(), path.as_os_str()]))
}

/// Unlike in a shell, a backslash escapes the next byte inside either kind of quotes too.
fn split(text: &[u8]) -> Vec<OsString> {
    let (mut args, mut current, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => current.get_or_insert_default().extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => (quote, current) = (Some(byte), current.or(Some(Vec::new()))),
            _ if quote.is_none() && byte.is_ascii_whitespace() => args.extend(current.take()),
            _ => current.get_or_insert_default().push(byte),
        }
    }
    args.into_iter().chain(current).map(OsString::from_vec).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn quotes_and_backslashes_group_words() {
        let text = b" -c\t\"a b.c\"\r\n-DX='\"it\\'s\"' c\\ d '' last";
        assert_eq!(super::split(text), ["-c", "a b.c", "-DX=\"it's\"", "c d", "", "last"]);
    }
}
