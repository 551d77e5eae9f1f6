//! From a file, a pipe or a C or C++ source to a module.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rivus_ir_cfg::text::{Kind, ParseError, kind_of};

use crate::{Error, Input, Module, Options, phase};

/// How LLVM bitcode starts.
pub(crate) const BITCODE_MAGIC: &[u8] = b"BC\xc0\xde";

/// Text that a module can be parsed from, any number of times.
#[derive(Debug)]
pub struct Source {
    name: String,
    language: Language,
    text: Text,
}

/// The languages that Rivus reads itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// The text form of either of its IRs. The first line says which.
    Rivus,
    /// LLVM IR text.
    Llvm,
    /// LLVM bitcode.
    Bitcode,
    /// WebAssembly, in the binary or the text form.
    Wasm,
}

#[derive(Debug)]
enum Text {
    /// In memory only for as long as it is parsed.
    OnDisk(PathBuf),
    InMemory(Vec<u8>),
}

impl Source {
    /// A text that is in memory already. Messages call it `name`.
    pub fn new(name: &str, language: Language, text: impl Into<Vec<u8>>) -> Source {
        Source { name: name.to_owned(), language, text: Text::InMemory(text.into()) }
    }

    /// The file at `path`, in the language that its extension names. C and C++ go through clang, which is told the level
    /// and the processor of `options`, and is given `clang_args` too.
    ///
    /// The path `-` is standard input. That, like any other pipe, is Rivus IR or WebAssembly if it starts as such,
    /// and else LLVM IR.
    #[cfg_attr(not(feature = "llvm"), expect(unused_variables, reason = "only C needs the options"))]
    pub fn open(path: &Path, options: &Options, clang_args: &[String]) -> Result<Source, Error> {
        if path == Path::new("-") {
            return Source::from_pipe("<stdin>", io::stdin());
        }
        let name = path.display().to_string();
        let metadata = path.metadata().map_err(Error::io(&name))?;
        let extension = path.extension().map(|it| it.to_ascii_lowercase());
        let language = match extension.as_ref().and_then(|extension| extension.to_str()) {
            // What is named as a module must never run outside the sandbox, whatever it holds.
            Some("wasm" | "wat") => {
                return Ok(Source::new(&name, Language::Wasm, std::fs::read(path).map_err(Error::io(&name))?));
            }
            _ if !metadata.is_file() => {
                return Source::from_pipe(&name, std::fs::File::open(path).map_err(Error::io(&name))?);
            }
            Some("riv") => Language::Rivus,
            Some("ll") => Language::Llvm,
            Some("bc") => Language::Bitcode,
            #[cfg(feature = "llvm")]
            _ if is_for_clang(path) => {
                let text = crate::clang::llvm_ir_of(path, options, clang_args)?;
                return Ok(Source::new(&format!("{name} (as LLVM IR)"), Language::Llvm, text));
            }
            #[cfg(not(feature = "llvm"))]
            _ if is_for_clang(path) => return Err(Error::Feature { file: name, feature: "llvm" }),
            _ => {
                let cause = "unsupported kind of file; expected .riv, .ll, .bc, .wasm, .wat, .c or .cpp".to_owned();
                return Err(Error::Input { file: name, cause });
            }
        };
        Ok(Source { name, language, text: Text::OnDisk(path.to_owned()) })
    }

    fn from_pipe(name: &str, mut pipe: impl Read) -> Result<Source, Error> {
        let mut text = Vec::new();
        pipe.read_to_end(&mut text).map_err(Error::io(name))?;
        if text.starts_with(BITCODE_MAGIC) {
            return Ok(Source::new(name, Language::Bitcode, text));
        }
        let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with(b";")).unwrap_or_default();
        let language = match first {
            [0 | b'(', ..] => Language::Wasm,
            _ if first.starts_with(b"rivus") => Language::Rivus,
            _ => Language::Llvm,
        };
        Ok(Source::new(name, language, text))
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The language that it is in.
    pub fn language(&self) -> Language {
        self.language
    }

    /// The number of its bytes, unless its file has gone.
    pub fn size(&self) -> Option<u64> {
        match &self.text {
            Text::OnDisk(path) => path.metadata().ok().map(|file| file.len()),
            Text::InMemory(text) => Some(text.len() as u64),
        }
    }

    /// Its bytes.
    pub fn text(&self) -> Result<Cow<'_, [u8]>, Error> {
        match &self.text {
            Text::OnDisk(path) => std::fs::read(path).map(Cow::Owned).map_err(Error::io(&self.name)),
            Text::InMemory(text) => Ok(Cow::Borrowed(text)),
        }
    }

    /// Parses it, on the current rayon pool.
    pub fn parse(&self) -> Result<Module, Error> {
        self.read(false, |input| input.module)
    }

    /// Parses it for `work`. If `lazily`, functions are left for later where the front end can, and the error of one
    /// takes the place of the result.
    #[cfg_attr(not(any(feature = "llvm", feature = "wasm")), expect(unused_variables, reason = "only those can"))]
    pub(crate) fn read<T>(&self, lazily: bool, work: impl FnOnce(Input<'_>) -> T) -> Result<T, Error> {
        let reading = phase("read");
        let text = self.text()?;
        let go_on = |input: Input<'_>| {
            drop(reading);
            work(input)
        };
        let at = |line, column, cause| Error::Syntax { file: self.name.clone(), line, column, cause };
        let module: Module = match self.language {
            Language::Rivus => parse_rivus(&text).map_err(|error| at(error.line, error.column, error.message))?,
            #[cfg(feature = "llvm")]
            Language::Llvm => {
                let placed = |error: crate::llvm::Error| at(error.line, error.column, error.cause);
                if lazily {
                    return crate::llvm::stream(&text, |module| go_on(module.into())).map_err(placed);
                }
                crate::llvm::parse(&text).map_err(placed)?.into()
            }
            #[cfg(feature = "llvm")]
            Language::Bitcode => {
                let placed = |error: crate::llvm::BitcodeError| Error::Input {
                    file: self.name.clone(),
                    cause: error.to_string(),
                };
                if lazily {
                    return crate::llvm::stream_bitcode(&text, |module| go_on(module.into())).map_err(placed);
                }
                crate::llvm::parse_bitcode(&text).map_err(placed)?.into()
            }
            #[cfg(feature = "wasm")]
            Language::Wasm => {
                let placed = |error| Error::of_wasm(&self.name, error);
                if lazily {
                    return crate::wasm::stream(&text, |module| go_on(module.into())).map_err(placed);
                }
                crate::wasm::translate(&text).map_err(placed)?.into()
            }
            #[cfg(not(feature = "llvm"))]
            Language::Llvm | Language::Bitcode => {
                return Err(Error::Feature { file: self.name.clone(), feature: "llvm" });
            }
            #[cfg(not(feature = "wasm"))]
            Language::Wasm => return Err(Error::Feature { file: self.name.clone(), feature: "wasm" }),
        };
        drop(text);
        Ok(go_on(module.into()))
    }
}

/// Whether `path` is named as a C or C++ source.
pub(crate) fn is_for_clang(path: &Path) -> bool {
    path.extension().is_some_and(|own| ["c", "cc", "cpp", "cxx", "c++"].iter().any(|it| own.eq_ignore_ascii_case(it)))
}

fn parse_rivus(text: &[u8]) -> Result<Module, ParseError> {
    let text = str::from_utf8(text).map_err(|error| {
        let lines: Vec<_> = text[..error.valid_up_to()].split(|&byte| byte == b'\n').collect();
        let column = lines.last().map_or(0, |line| line.len()) + 1;
        ParseError { line: lines.len() as u32, column: column as u32, message: "the text is not UTF-8".to_owned() }
    })?;
    match kind_of(text)? {
        Kind::Cfg => rivus_ir_cfg::text::parse_module(text).map(Module::Cfg),
        Kind::Rvsdg => rivus_ir_rvsdg::text::parse_module(text).map(Module::Rvsdg),
    }
}
