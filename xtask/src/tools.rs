//! The outside tools that some suites and the benchmark need, and how each is called.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::Run;

/// The instruction set that both compilers target.
pub const CPU: &str = "x86-64-v2";

/// A program on the search path, or a file at an absolute path, with the Debian package that holds it.
#[derive(Clone, Copy)]
pub struct Tool {
    pub path: &'static str,
    package: &'static str,
}

pub const CC: Tool = Tool { path: "cc", package: "gcc" };
pub const CXX: Tool = Tool { path: "c++", package: "g++" };
pub const GIT: Tool = Tool { path: "git", package: "git" };
pub const CLANG: Tool = Tool { path: "clang-22", package: "clang-22" };
pub const CLANG_14: Tool = Tool { path: "clang-14", package: "clang-14" };
pub const CLANG_19: Tool = Tool { path: "clang-19", package: "clang-19" };
pub const LLC: Tool = Tool { path: "llc-22", package: "llvm-22" };
pub const LLVM_AS: Tool = Tool { path: "llvm-as-22", package: "llvm-22" };
pub const LLVM_LINK: Tool = Tool { path: "llvm-link-22", package: "llvm-22" };
pub const DWARFDUMP: Tool = Tool { path: "llvm-dwarfdump-22", package: "llvm-22" };
pub const SYMBOLIZER: Tool = Tool { path: "llvm-symbolizer-22", package: "llvm-22" };
pub const LLD: Tool = Tool { path: "ld.lld-22", package: "lld-22" };
pub const SIZE: Tool = Tool { path: "size", package: "binutils" };
pub const AR: Tool = Tool { path: "ar", package: "binutils" };
pub const OBJDUMP: Tool = Tool { path: "objdump", package: "binutils" };
pub const MAKE: Tool = Tool { path: "make", package: "make" };
pub const CMAKE: Tool = Tool { path: "cmake", package: "cmake" };
pub const CCACHE: Tool = Tool { path: "ccache", package: "ccache" };
pub const DISTCC: Tool = Tool { path: "distcc", package: "distcc" };
pub const GDB: Tool = Tool { path: "gdb", package: "gdb" };
pub const VALGRIND: Tool = Tool { path: "valgrind", package: "valgrind" };
pub const PERF: Tool = Tool { path: "perf", package: "linux-perf" };
pub const CSMITH: Tool = Tool { path: "csmith", package: "csmith" };
pub const CSMITH_HEADER: Tool = Tool { path: "/usr/include/csmith/csmith.h", package: "libcsmith-dev" };
pub const GCC_SOURCE: Tool = Tool { path: "/usr/src/gcc-12/gcc-12.2.0-dfsg.tar.xz", package: "gcc-12-source" };
pub const WASM_LD: Tool = Tool { path: "wasm-ld-22", package: "lld-22" };
pub const WASI_LIBC: Tool = Tool { path: "/usr/lib/wasm32-wasi/libc.a", package: "wasi-libc" };
pub const WASI_BUILTINS: Tool = Tool {
    path: "/usr/lib/llvm-22/lib/clang/22/lib/wasi/libclang_rt.builtins-wasm32.a",
    package: "libclang-rt-22-dev-wasm32",
};
pub const CLANG_CXX: Tool = Tool { path: "clang++-22", package: "clang-22" };
pub const GOOGLETEST: Tool = Tool { path: "/usr/src/googletest/googletest/src/gtest-all.cc", package: "googletest" };
pub const JSON_HEADER: Tool = Tool { path: "/usr/include/nlohmann/json.hpp", package: "nlohmann-json3-dev" };
pub const TAR: Tool = Tool { path: "tar", package: "tar" };
pub const XZ: Tool = Tool { path: "xz", package: "xz-utils" };

impl Tool {
    pub fn command(self) -> Command {
        Command::new(self.path)
    }

    pub fn version(self) -> Result<String> {
        Ok(self.command().arg("--version").succeed()?.stdout)
    }

    pub fn find(self) -> Option<PathBuf> {
        // Joining an absolute path gives that path.
        env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .map(|folder| folder.join(self.path))
            .find(|path| path.is_file())
    }
}

/// Fails, naming the packages to install, unless all of `tools` are there.
pub fn require(tools: impl IntoIterator<Item = Tool>) -> Result<()> {
    let mut missing: Vec<_> = tools.into_iter().filter(|tool| tool.find().is_none()).map(|tool| tool.package).collect();
    missing.sort_unstable();
    missing.dedup();
    ensure!(missing.is_empty(), "tools are missing; on Debian, run `apt-get install {}`", missing.join(" "));
    Ok(())
}

/// Which of clang's two kinds of unoptimised IR a module is. No LLVM pass has touched either.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    /// What clang hands to LLVM at -O2, with lifetimes, alias tags and inline definitions.
    ForOptimiser,
    /// What clang hands to LLVM at -O0.
    Plain,
}

impl Flavour {
    pub const ALL: [Flavour; 2] = [Flavour::ForOptimiser, Flavour::Plain];

    /// Where this flavour of the program at `path` is kept.
    pub fn module(self, path: &Path) -> PathBuf {
        path.with_extension(match self {
            Flavour::ForOptimiser => "ll",
            Flavour::Plain => "O0.ll",
        })
    }
}

/// Translates a C file into both flavours of IR, which go where [`Flavour::module`] says for `program`.
pub fn translate(source: &Path, flags: &[&str], program: &Path) -> Result<()> {
    for flavour in Flavour::ALL {
        front_end(flavour).args(flags).arg("-S").arg(source).arg("-o").arg(flavour.module(program)).succeed()?;
    }
    Ok(())
}

/// Clang as a front end alone. The caller adds `-c` or `-S`, and the files.
pub fn front_end(flavour: Flavour) -> Command {
    let mut clang = CLANG.command();
    clang.args(match flavour {
        Flavour::ForOptimiser => ["-O2", "-Xclang", "-disable-llvm-passes"],
        Flavour::Plain => ["-O0", "-Xclang", "-disable-O0-optnone"],
    });
    // The processor is named here because LLVM takes it from each function's attributes.
    clang.args(["-w", "-fPIE", "-emit-llvm"]).arg(format!("-march={CPU}"));
    clang
}

/// Writes a module's text as bitcode. Like clang's, it has no order of uses, which would cost LLVM time to read.
pub fn write_bitcode(text: &Path, bitcode: &Path) -> Result<()> {
    LLVM_AS.command().arg("--preserve-bc-uselistorder=false").arg(text).arg("-o").arg(bitcode).succeed().map(drop)
}

/// LLVM's -O2, from a module to an object.
pub fn llvm_compile(module: &Path, object: &Path) -> Command {
    let mut clang = CLANG.command();
    clang.args(["-O2", "-c"]).arg(format!("-march={CPU}")).arg(module).arg("-o").arg(object);
    clang
}

/// Links `inputs` with the C and maths libraries. Code that is not position independent is an error, and so is
/// a warning from the assembler or the linker, except the C library's advice against a function such as `tmpnam`.
pub fn link(inputs: &[&Path], executable: &Path) -> Result<()> {
    let flags = ["-lm", "-Wl,-z,text", "-Wa,--fatal-warnings", "-o"];
    let link = CC.command().env("LC_ALL", "C").args(inputs).args(flags).arg(executable).succeed()?;
    let warns = |line: &str| line.contains("warning:") && !line.contains("is dangerous");
    ensure!(!link.stderr.lines().any(warns), "{}", link.describe());
    Ok(())
}

/// The bytes of machine code in an object.
pub fn text_size(object: &Path) -> Result<u64> {
    let mut total = 0;
    for line in SIZE.command().arg("-A").arg(object).succeed()?.stdout.lines() {
        if let [section, size, _address] = line.split_whitespace().collect::<Vec<_>>()[..]
            && section.starts_with(".text")
        {
            total += size.parse::<u64>()?;
        }
    }
    ensure!(total > 0, "{} has no code", object.display());
    Ok(total)
}
