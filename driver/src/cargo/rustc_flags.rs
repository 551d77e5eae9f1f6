//! What a command line of rustc or rustdoc asks for, and the flags that make it write bitcode instead.

use std::path::{Path, PathBuf};

use super::objects::Settings;
use crate::Level;

/// The options of `-C` that need LLVM itself, or code that Rivus does not write.
const REFUSED: [&str; 6] =
    ["instrument-coverage", "llvm-args", "no-redzone", "passes", "profile-generate", "profile-use"];

/// The arguments of rustc or rustdoc, which spell these options alike.
pub struct Flags {
    /// All but those for link-time optimisation, for which the crates that Rivus has compiled hold no bitcode.
    pub kept: Vec<String>,
}

impl Flags {
    pub fn new(args: Vec<String>) -> Flags {
        let mut kept = Vec::new();
        let mut args = args.into_iter();
        while let Some(arg) = args.next() {
            let joined = arg.strip_prefix("-C").or(arg.strip_prefix("--codegen=")).map(str::to_owned);
            let option = match arg.as_str() {
                "-C" | "--codegen" => args.next(),
                "-O" => Some("opt-level=3".into()),
                "-g" => Some("debuginfo=2".into()),
                _ => joined,
            };
            match option {
                Some(option) if matches!(&*split(&option).0, "lto" | "linker-plugin-lto") => {}
                Some(option) => kept.extend(["-C".into(), option]),
                None => kept.push(arg),
            }
        }
        Flags { kept }
    }

    /// The values of `flag`, in order.
    fn values<'s>(&'s self, flag: &'s str) -> impl Iterator<Item = &'s str> {
        self.kept.iter().enumerate().filter_map(move |(index, arg)| match arg.strip_prefix(flag)? {
            "" => self.kept.get(index + 1).map(String::as_str),
            joined => joined.strip_prefix('='),
        })
    }

    /// The members of the lists that `flag` is given.
    fn members<'s>(&'s self, flag: &'s str) -> impl Iterator<Item = &'s str> {
        self.values(flag).flat_map(|list| list.split(','))
    }

    /// The values of an option of `-C`. A bare name has an empty one.
    pub fn all_codegen(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.values("-C").map(split).filter(move |(it, _)| it == name).map(|(_, value)| value)
    }

    /// The one that counts.
    pub fn codegen(&self, name: &'static str) -> Option<&str> {
        self.all_codegen(name).last()
    }

    fn is_on(&self, name: &'static str) -> bool {
        self.codegen(name).is_some_and(|value| !matches!(value, "n" | "no" | "off" | "false"))
    }

    pub fn crate_name(&self) -> &str {
        self.values("--crate-name").last().unwrap_or_default()
    }

    /// Where the files go, if this is cargo's command to build a crate, and no query or build script's probe.
    pub fn out_dir(&self) -> Option<&Path> {
        let emits = |kind| self.members("--emit").any(|it| it == kind);
        let is_build = emits("link") && emits("dep-info") && !self.crate_name().is_empty();
        self.values("--out-dir").last().filter(|_| is_build).map(Path::new)
    }

    /// The name of one of the crate's files.
    pub fn file(&self, prefix: &str, extension: &str) -> String {
        format!("{prefix}{}{}.{extension}", self.crate_name(), self.codegen("extra-filename").unwrap_or_default())
    }

    /// The names of the archives that rustc writes itself.
    pub fn archives(&self) -> impl Iterator<Item = String> {
        self.members("--crate-type").filter_map(|kind| match kind {
            "lib" | "rlib" => Some(self.file("lib", "rlib")),
            "staticlib" => Some(self.file("lib", "a")),
            _ => None,
        })
    }

    /// Whether rustc writes anything but archives. A test has no `--crate-type`.
    pub fn links(&self) -> bool {
        let archives = self.archives().count();
        archives == 0 || archives < self.members("--crate-type").count()
    }

    /// The linker that rustc would run.
    pub fn linker(&self) -> PathBuf {
        let of_flavour = match self.codegen("linker-flavor") {
            Some("ld") => "ld",
            Some("ld.lld") => "lld",
            _ => "cc",
        };
        self.codegen("linker").unwrap_or(of_flavour).into()
    }

    /// Why Rivus cannot do what these flags ask.
    pub fn refusal(&self) -> Option<String> {
        let is_ours = |target: &&str| matches!(*target, "x86_64-unknown-linux-gnu" | "x86_64-unknown-linux-musl");
        if let Some(target) = self.values("--target").find(|target| !is_ours(target)) {
            return Some(format!("unsupported target `{target}`: Rivus compiles for x86-64 Linux"));
        }
        let output = self.members("--emit").find(|kind| kind.starts_with("asm") || kind.starts_with("obj"));
        let model = self.codegen("code-model").filter(|&model| model != "small");
        let flag = (REFUSED.iter().find(|name| self.is_on(name)).map(|name| format!("-C {name}")))
            .or(output.map(|kind| format!("--emit={kind}")))
            .or(model.map(|model| format!("-C code-model={model}")))?;
        Some(format!("unsupported flag `{flag}`"))
    }

    pub fn settings(&self) -> Settings {
        // Rust needs an inliner at every level but the lowest, and only -O2 has one.
        let level = if self.codegen("opt-level").is_none_or(|level| level == "0") { Level::O0 } else { Level::O2 };
        Settings { level, frame_pointers: self.is_on("force-frame-pointers") }
    }

    /// The flags to add, so that each object that rustc writes is bitcode that no pass has touched.
    pub fn for_bitcode(&self) -> Vec<String> {
        let mut options = vec!["no-prepopulate-passes", "linker-plugin-lto", "split-debuginfo=off"];
        if self.settings().level != Level::O0 {
            // The inliner sees one unit at a time. Rivus's threads share out functions, and need no units.
            options.push("codegen-units=1");
        }
        if matches!(self.codegen("debuginfo"), Some("2" | "full")) {
            // Types and variables would be written only to be skipped.
            options.push("debuginfo=limited");
        }
        options.into_iter().map(|option| format!("-C{option}")).collect()
    }
}

/// The name and the value in an option of `-C`.
fn split(option: &str) -> (String, &str) {
    let (name, value) = option.split_once('=').unwrap_or((option, ""));
    (name.replace('_', "-"), value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(text: &str) -> Flags {
        Flags::new(text.split(' ').map(str::to_owned).collect())
    }

    #[test]
    fn the_last_option_counts_in_any_spelling() {
        assert_eq!(flags("-C opt-level=0 -O").settings().level, Level::O2);
        assert_eq!(flags("-Copt-level=s --codegen opt_level=0").settings().level, Level::O0);
        assert_eq!(flags("-C lto=fat x.rs --codegen=linker-plugin-lto").kept, ["x.rs"]);
    }

    #[test]
    fn a_flag_that_is_taken_back_is_not_refused() {
        assert!(flags("-Cinstrument-coverage").refusal().is_some());
        assert_eq!(flags("-Cinstrument-coverage -Cinstrument-coverage=off").refusal(), None);
    }
}
