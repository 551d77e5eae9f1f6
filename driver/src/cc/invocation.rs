//! What a `cc` command line asks for.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Role;
use super::flags::{self, Refusals, is_among};
use crate::cli::is_same_file;
use crate::{Error, Level, Options, Profiling, clang};

pub struct Invocation {
    pub role: Role,
    /// Whether what Rivus refuses goes to clang.
    pub falls_back: bool,
    /// Under `--fallback`, why the whole command is clang's.
    pub refusal: Option<String>,
    pub stage: Stage,
    pub output: Option<PathBuf>,
    pub options: Options,
    pub profiling: Option<Profiling>,
    /// The inputs and the flags for clang, in the order given.
    pub arguments: Vec<Argument>,
    /// Whether assembly outside functions is in Intel syntax. Only that inside them says so in the IR.
    pub is_intel_syntax: bool,
    dependencies: Dependencies,
}

/// Where to stop. If several are asked for, the earliest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Query,
    Preprocess,
    Assembly,
    Object,
    Link,
}

pub enum Argument {
    /// A flag, or the value of the one before.
    Flag(OsString),
    Input(Input),
}

pub struct Input {
    pub path: PathBuf,
    pub language: Language,
    /// The `-x` in force.
    named_language: Option<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// These two are preprocessed or not.
    C,
    Cxx,
    Header,
    /// Preprocessed or not.
    Assembly,
    /// LLVM IR, or Rivus's own.
    Ir,
    /// One that clang could compile, and Rivus cannot.
    Foreign,
    ForLinker,
}

/// What was said about the make rule that is written beside the compilation.
#[derive(Default)]
struct Dependencies {
    wanted: bool,
    has_file: bool,
    has_target: bool,
}

impl Invocation {
    pub fn parse(role: Role, mut args: Vec<OsString>) -> Result<Invocation, Error> {
        // A fat object promises ordinary code beside the IR, so one with only that code serves every link.
        if args.iter().any(|arg| arg == "-ffat-lto-objects") {
            args.retain(|arg| !is_among(&arg.to_string_lossy(), "-flto -flto=* -ffat-lto-objects"));
        }
        let mut invocation = Invocation {
            role,
            falls_back: false,
            refusal: None,
            stage: Stage::Link,
            output: None,
            options: Options { level: Level::O0, ..Options::default() },
            profiling: None,
            arguments: Vec::new(),
            is_intel_syntax: false,
            dependencies: Dependencies::default(),
        };
        let (mut refusals, mut language, mut profile_flag) = (Refusals::default(), None, None);
        let mut args = args.into_iter();
        while let Some(arg) = args.next() {
            let flag = arg.to_string_lossy().into_owned();
            let mut value = || args.next().ok_or_else(|| Error::Usage(format!("`{flag}` needs a value")));
            let after = |length| OsStr::from_bytes(&arg.as_bytes()[length..]).to_owned();
            refusals.note(&flag);
            match flag.as_bytes() {
                b"-o" | b"--output" => invocation.output = Some(value()?.into()),
                [b'-', b'o', ..] => invocation.output = Some(after(2).into()),
                _ if flag.starts_with("--output=") => invocation.output = Some(after("--output=".len()).into()),
                b"-x" => language = Some(value()?),
                [b'-', b'x', ..] => language = Some(after(2)),
                b"-c" | b"--compile" => invocation.stop_at(Stage::Object),
                b"-S" | b"--assemble" => invocation.stop_at(Stage::Assembly),
                _ if flag == flags::FALLBACK => invocation.falls_back = true,
                _ if is_among(&flag, flags::PROFILE) => profile_flag = Some(arg),
                // Clang warns of this spelling.
                b"-Ofast" => ["-O3", "-ffast-math"].into_iter().for_each(|flag| invocation.add_flag(flag.into())),
                [b'-', _, ..] => {
                    let value = is_among(&flag, flags::WITH_VALUE).then(value).transpose()?;
                    invocation.add_flag(arg);
                    invocation.arguments.extend(value.map(Argument::Flag));
                }
                _ => invocation.arguments.push(Argument::Input(Input::new(arg.into(), language.as_deref()))),
            }
        }

        let has_input = invocation.inputs().next().is_some() || invocation.has_flag(flags::LINKER_INPUTS);
        if !has_input && invocation.has_flag("-v") {
            invocation.stage = Stage::Query;
        }
        match refusals.first() {
            _ if invocation.stage == Stage::Query => Ok(invocation),
            refusal @ Some(_) if invocation.falls_back => Ok(Invocation { refusal, ..invocation }),
            Some(refusal) => Err(Error::Usage(refusal)),
            None if !has_input => Err(Error::Usage("no input files".to_owned())),
            None => {
                invocation.check_files()?;
                let compiles = invocation.stage != Stage::Preprocess
                    && invocation
                        .inputs()
                        .any(|input| matches!(input.language, Language::C | Language::Cxx | Language::Ir));
                invocation.profiling = profile_flag.filter(|_| compiles).map_or(Ok(None), |flag| profiling(&flag))?;
                Ok(invocation)
            }
        }
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.arguments
            .iter()
            .filter_map(|argument| if let Argument::Input(input) = argument { Some(input) } else { None })
    }

    pub fn flags(&self) -> impl Iterator<Item = &OsString> {
        self.arguments.iter().filter_map(|argument| if let Argument::Flag(flag) = argument { Some(flag) } else { None })
    }

    /// Clang with all the flags. Each step takes those that it has a use for.
    pub fn clang(&self) -> Result<Command, Error> {
        let mut clang = self.role.clang()?;
        clang.arg("-Qunused-arguments").args(self.flags());
        Ok(clang)
    }

    /// The same with one input.
    pub fn clang_for(&self, input: &Input) -> Result<Command, Error> {
        let mut clang = self.clang()?;
        // Clang would derive these from its own output, which is not the user's.
        let Dependencies { wanted, has_file, has_target } = self.dependencies;
        if wanted && !has_file {
            clang.arg("-MF").arg(self.output.as_ref().map_or(input.stem_with(".d"), |path| path.with_extension("d")));
        }
        if wanted && !has_target {
            clang.arg("-MQ").arg(self.output.clone().unwrap_or_else(|| input.stem_with(".o")));
        }
        if let Some(language) = &input.named_language {
            clang.arg("-x").arg(language);
        }
        clang.arg(clang::file_argument(&input.path));
        Ok(clang)
    }

    /// Adds a flag for clang, and acts on what it means to Rivus.
    fn add_flag(&mut self, arg: OsString) {
        let (options, dependencies) = (&mut self.options, &mut self.dependencies);
        match &*arg.to_string_lossy() {
            "-E" | "--preprocess" | "-M" | "-MM" | "-fsyntax-only" => self.stop_at(Stage::Preprocess),
            "-O0" => options.level = Level::O0,
            "-O" | "-O1" | "-Og" => options.level = Level::O1,
            flag if flag.starts_with("-O") => options.level = Level::O2,
            "-ffunction-sections" => options.own_sections.functions = true,
            "-fno-function-sections" => options.own_sections.functions = false,
            "-fdata-sections" => options.own_sections.data = true,
            "-fno-data-sections" => options.own_sections.data = false,
            "-fno-omit-frame-pointer" => options.frame_pointers = true,
            "-fomit-frame-pointer" => options.frame_pointers = false,
            flag if flag.starts_with("-masm=") => self.is_intel_syntax = flag == "-masm=intel",
            "-MD" | "-MMD" => dependencies.wanted = true,
            flag if is_among(flag, "-Wp,-MD,* -Wp,-MMD,*") => {
                (dependencies.wanted, dependencies.has_file) = (true, true)
            }
            flag if flag.starts_with("-MF") => dependencies.has_file = true,
            flag if is_among(flag, "-MT* -MQ*") => dependencies.has_target = true,
            flag if is_among(flag, flags::QUERIES) => self.stop_at(Stage::Query),
            _ => {}
        }
        self.arguments.push(Argument::Flag(arg));
    }

    fn stop_at(&mut self, stage: Stage) {
        self.stage = self.stage.min(stage);
    }

    fn has_flag(&self, list: &str) -> bool {
        self.flags().any(|flag| is_among(&flag.to_string_lossy(), list))
    }

    fn check_files(&self) -> Result<(), Error> {
        for input in self.inputs().filter(|input| input.path != Path::new("-")) {
            input.path.metadata().map_err(Error::io(input.name()))?;
            if self.output.as_ref().is_some_and(|output| is_same_file(output, &input.path)) {
                return Err(Error::Usage(format!("{} is both an input and the output", input.name())));
            }
        }
        let sources = self.inputs().filter(|input| input.language != Language::ForLinker).count();
        if self.output.is_some() && sources > 1 && self.stage != Stage::Link {
            return Err(Error::Usage("-o names one file, and this command would write several".to_owned()));
        }
        Ok(())
    }
}

/// What one of [`flags::PROFILE`] asks for. Its value is a folder, or for `-fprofile-use` also a file.
fn profiling(flag: &OsStr) -> Result<Option<Profiling>, Error> {
    let mut parts = flag.as_bytes().splitn(2, |&byte| byte == b'=');
    let (name, path) = (parts.next(), parts.next().map(|value| Path::new(OsStr::from_bytes(value))));
    let file = path.unwrap_or(Path::new("")).join(Profiling::DEFAULT_FILE);
    Ok(match (name, path) {
        (Some(b"-fprofile-generate"), None) => Some(Profiling::Generate(file)),
        (Some(b"-fprofile-generate"), Some(folder)) => {
            let file = std::fs::create_dir_all(folder).and_then(|()| std::path::absolute(file));
            Some(Profiling::Generate(file.map_err(Error::io(folder.display()))?))
        }
        (Some(b"-fprofile-use"), _) => Some(Profiling::read(path.filter(|path| !path.is_dir()).unwrap_or(&file))?),
        _ => None,
    })
}

impl Input {
    fn new(path: PathBuf, named_language: Option<&OsStr>) -> Input {
        const FOREIGN: &str = "c++m ccm cl cppm cu cxxm f F f90 F90 hip iim m M mi mii mm pcm";
        let named_language = named_language.filter(|name| *name != "none");
        let language = match named_language.map(OsStr::as_bytes) {
            Some(b"c" | b"cpp-output") => Language::C,
            Some(b"c++" | b"c++-cpp-output") => Language::Cxx,
            Some(b"c-header" | b"c++-header") => Language::Header,
            Some(b"assembler" | b"assembler-with-cpp") => Language::Assembly,
            Some(b"ir") => Language::Ir,
            Some(_) => Language::Foreign,
            // Clang explains that this needs `-x`.
            None if path == Path::new("-") => Language::C,
            None => match &*path.extension().unwrap_or_default().to_string_lossy() {
                "c" | "i" => Language::C,
                "C" | "c++" | "C++" | "cc" | "CC" | "cp" | "cpp" | "CPP" | "cxx" | "CXX" | "ii" => Language::Cxx,
                "h" | "H" | "hh" | "hpp" | "hxx" => Language::Header,
                "s" | "S" | "sx" | "asm" => Language::Assembly,
                "ll" | "bc" | "riv" => Language::Ir,
                extension if is_among(extension, FOREIGN) => Language::Foreign,
                _ => Language::ForLinker,
            },
        };
        Input { path, language, named_language: named_language.map(OsStr::to_owned) }
    }

    /// What messages call it.
    pub fn name(&self) -> String {
        if self.path == Path::new("-") { "<stdin>".to_owned() } else { self.path.display().to_string() }
    }

    /// The name for a file made from this one, in the current folder.
    pub fn stem_with(&self, suffix: &str) -> PathBuf {
        let mut name = self.path.file_stem().unwrap_or_default().to_owned();
        name.push(suffix);
        name.into()
    }
}
