//! `rivus c++`: each program in `tests/cxx` prints what clang's build does, and GoogleTest's samples pass.
//!
//! `NAME.peer.cpp`, if there is one, is always built by g++, so that calls and exceptions cross between compilers.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::harness::Case;
use super::programs;
use crate::process::Run;
use crate::rivus::{Level, Rivus};
use crate::tools::{CLANG_CXX, CMAKE, CXX, GOOGLETEST, JSON_HEADER, LLD, MAKE, Tool};
use crate::workspace;

pub const TOOLS: &[Tool] = &[CXX, CLANG_CXX, LLD, CMAKE, MAKE, GOOGLETEST, JSON_HEADER];

const STANDARD: &str = "-std=c++20";
const RUN_SECONDS: u64 = 30;

pub fn cases() -> Result<Vec<Case>> {
    let mut cases = vec![
        Case::new("cxx/googletest".into(), googletest),
        Case::new("cxx/json".into(), json),
        Case::new("cxx/linkers".into(), linkers),
        Case::new("cxx/cmake".into(), cmake),
    ];
    cases.extend(Case::for_each("cxx", programs::sources_in(&folder(), "cpp")?, program));
    Ok(cases)
}

fn folder() -> PathBuf {
    workspace::root().join("tests/cxx")
}

fn program(rivus: &Rivus, source: &Path, scratch: &Path) -> Result<()> {
    let peer = build_peer(source, scratch)?;
    link(clang(scratch).arg(source).args(&peer))?;
    let expected = output_in(scratch)?;
    for level in Level::ALL.map(Level::flag) {
        link(cxx(rivus, scratch).arg(level).arg(source).args(&peer))?;
        built_in(scratch).finish_within(RUN_SECONDS)?.printed(&expected).context(level)?;
        let mut flags = vec![level, "--verify-each", "--std", STANDARD.trim_start_matches("-std=")];
        flags.extend(peer.iter().filter_map(|peer| peer.to_str()).flat_map(|peer| ["-l", peer]));
        rivus.jit(source, &flags).finish_within(RUN_SECONDS)?.printed(&expected)?;
    }
    Ok(())
}

fn build_peer(source: &Path, scratch: &Path) -> Result<Option<PathBuf>> {
    programs::build_peer(CXX.command().args([STANDARD, "-O1"]), &source.with_extension("peer.cpp"), scratch)
}

/// Whichever copy of each group comes first, from an object or from assembly text, under either linker.
fn linkers(rivus: &Rivus, scratch: &Path) -> Result<()> {
    let (source, peer) = (folder().join("merging.cpp"), folder().join("merging.peer.cpp"));
    cxx(rivus, scratch).args(["-O2", "-c"]).arg(&source).succeed()?;
    cxx(rivus, scratch).arg("-S").arg(&source).succeed()?;
    for (mut compiler, object) in
        [(CXX.command(), "gcc.o"), (clang(scratch), "clang.o"), (cxx(rivus, scratch), "rivus.o")]
    {
        compiler.current_dir(scratch).args([STANDARD, "-O2", "-c", "-o", object]).arg(&peer).succeed()?;
    }
    link(clang(scratch).arg(&source).arg("gcc.o"))?;
    let expected = output_in(scratch)?;
    let pairs = [["merging.o", "gcc.o"], ["merging.s", "gcc.o"], ["merging.o", "clang.o"], ["merging.s", "rivus.o"]];
    for linker in ["ld.bfd", LLD.path] {
        for inputs in pairs.into_iter().flat_map(|[ours, other]| [[ours, other], [other, ours]]) {
            link(cxx(rivus, scratch).arg(format!("--ld-path={linker}")).args(inputs))?;
            built_in(scratch)
                .finish_within(RUN_SECONDS)?
                .printed(&expected)
                .with_context(|| format!("{linker} {inputs:?}"))?;
            let copies = String::from_utf8_lossy(&fs::read(scratch.join("a.out"))?).matches("only one copy").count();
            ensure!(copies == 1, "{linker} kept {copies} copies of a variable from {inputs:?}");
        }
    }
    Ok(())
}

/// Each sample is linked as GoogleTest's own build links it, and must pass as many tests as it has.
fn googletest(rivus: &Rivus, scratch: &Path) -> Result<()> {
    const SAMPLES: [(&[&str], u32); 10] = [
        (&["gtest_main.o", "sample1.o"], 6),
        (&["gtest_main.o", "sample2.o"], 4),
        (&["gtest_main.o"], 3),
        (&["gtest_main.o", "sample4.o"], 1),
        (&["gtest_main.o", "sample1.o"], 4),
        (&["gtest_main.o"], 12),
        (&["gtest_main.o"], 6),
        (&["gtest_main.o"], 12),
        // A third is meant to fail.
        (&[], 2),
        (&[], 2),
    ];
    let library = Path::new(GOOGLETEST.path);
    let root = library.ancestors().nth(2).expect("it is in a folder of the sources");
    let mut compile = cxx(rivus, scratch);
    compile.args(["-std=c++14", "-O2", "-c", "-I"]).arg(root).arg("-I").arg(root.join("include"));
    compile
        .args([library, &root.join("src/gtest_main.cc")])
        .args(workspace::files(&root.join("samples"), "cc")?)
        .succeed()?;
    for (number, (objects, tests)) in (1..).zip(SAMPLES) {
        link(cxx(rivus, scratch).arg(format!("sample{number}_unittest.o")).args(objects).arg("gtest-all.o"))?;
        let output = output_in(scratch)?;
        ensure!(output.contains(&format!("[  PASSED  ] {tests} test")), "sample {number} printed:\n{output}");
    }
    Ok(())
}

/// The program checks itself, since a reference build would double the time.
fn json(rivus: &Rivus, scratch: &Path) -> Result<()> {
    let source = folder().join("json/settings.cpp");
    let peer = build_peer(&source, scratch)?;
    link(cxx(rivus, scratch).arg("-O2").arg(source).args(peer))?;
    built_in(scratch).finish_within(RUN_SECONDS)?.printed("all checks hold\n").map(drop)
}

/// CMake finds what the compiler links by itself, which it needs to link C++ into a program in C.
fn cmake(rivus: &Rivus, scratch: &Path) -> Result<()> {
    let project = "cmake_minimum_required(VERSION 3.16)\nproject(both C CXX)\nset(CMAKE_CXX_STANDARD 20)\n\
        add_library(peer SHARED ${SOURCES}/exceptions.peer.cpp)\nadd_executable(a.out ${SOURCES}/exceptions.cpp)\n\
        target_link_libraries(a.out peer)\nmessage(STATUS \"implicit ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES}\")\n";
    fs::write(scratch.join("CMakeLists.txt"), project)?;
    let mut cmake = CMAKE.command();
    cmake
        .current_dir(scratch)
        .args([".", "-DCMAKE_BUILD_TYPE=Release"])
        .arg(format!("-DSOURCES={}", folder().display()));
    for (language, name) in [("C", "rivus-cc"), ("CXX", "rivus-c++")] {
        symlink(rivus.executable(), scratch.join(name))?;
        cmake.arg(format!("-DCMAKE_{language}_COMPILER={}", scratch.join(name).display()));
    }
    let log = cmake.succeed()?.stdout;
    ensure!(log.contains("implicit stdc++;"), "CMake did not understand the compiler:\n{log}");
    CMAKE.command().arg("--build").arg(scratch).succeed()?;
    ensure!(output_in(scratch)?.ends_with("done\n"), "the program stopped early");
    Ok(())
}

fn cxx(rivus: &Rivus, scratch: &Path) -> Command {
    let mut cxx = Command::new(rivus.executable());
    cxx.current_dir(scratch).args(["c++", STANDARD, "-w"]);
    cxx
}

fn clang(scratch: &Path) -> Command {
    let mut clang = CLANG_CXX.command();
    clang.current_dir(scratch).args([STANDARD, "-w"]);
    clang
}

/// Makes `a.out`, with no complaint from the assembler or the linker.
fn link(compiler: &mut Command) -> Result<()> {
    compiler.args(["-Wa,--fatal-warnings", "-Wl,--fatal-warnings,-z,text"]).succeed().map(drop)
}

fn built_in(scratch: &Path) -> Command {
    Command::new(scratch.join("a.out"))
}

fn output_in(scratch: &Path) -> Result<String> {
    Ok(built_in(scratch).finish_within(RUN_SECONDS)?.successful()?.stdout)
}
