//! With `-g`, GDB stops at lines and shows inlined frames, by each way that code is delivered.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::gdb;
use crate::process::Run;
use crate::rivus::Rivus;
use crate::suites::harness::Case;
use crate::tools::{CC, CLANG, CLANG_14, CPU, DWARFDUMP, LLD, OBJDUMP, SYMBOLIZER};

const PROGRAM: &str = r#"#include "a.h"
volatile int seen;
__attribute__((noinline)) static void leaf(int k) {
    if (k == 1)
        return;
    seen = k;
}
static inline __attribute__((always_inline)) void middle(int k) {
    inner(k);
    seen++;
}
void unused(int k) { middle(k); middle(k + 1); }
int main(int argc, char **argv) {
    for (int i = argc - 1; i < 3; i++) {
        if (i == 2)
            break;
        middle(i);
    }
#ifdef WITH_ASSEMBLY
    __asm__ volatile("nop");
#endif
    return 0;
}
"#;

const HEADER: &str = "static void leaf(int);
extern volatile int seen;
static inline void inner(int k) {
    leaf(k);
    seen++;
}
";

const BACKTRACE: [&str; 4] = ["leaf a.c:6", "inner a.h:4", "middle a.c:9", "main a.c:17"];

/// Both files have a copy of `Box::peek`, so the linker drops one.
const SHARED: &str = "extern volatile int seen;
namespace store { struct Box {
    void touch() { seen++; }
    __attribute__((noinline)) void peek() {
        if (seen < 5) touch();
        seen = 7;
    }
}; }
";
const CXX_FILES: [(&str, &str); 2] = [
    ("one", "#include \"box.h\"\nvolatile int seen;\nvoid first() { store::Box().peek(); seen++; }\n"),
    ("two", "#include \"box.h\"\nvoid first();\nint main() {\n    store::Box().peek();\n    first();\n}\n"),
];

type Check = fn(&Rivus, &Path) -> Result<()>;

pub fn cases() -> impl Iterator<Item = Case> {
    let checks: [(&str, Check); 8] = [
        ("stepping", stepping),
        ("objects", objects),
        ("assembly", assembly),
        ("jit", jit),
        ("inlined-by-llvm", inlined_by_llvm),
        ("groups", groups),
        ("messages", messages),
        ("same-code", same_code),
    ];
    checks.into_iter().map(|(name, check)| {
        Case::new(format!("debugger/{name}"), move |rivus, scratch| {
            fs::write(scratch.join("a.c"), PROGRAM)?;
            fs::write(scratch.join("a.h"), HEADER)?;
            check(rivus, scratch)
        })
    })
}

/// At -O0 each line is a stop, even one that only jumps.
fn stepping(rivus: &Rivus, scratch: &Path) -> Result<()> {
    run(rivus, scratch, "cc -g a.c")?;
    let commands = [&["break main", "break a.c:5", "run"][..], &["next"; 12]].concat();
    let text = gdb(&commands).arg("./a.out").current_dir(scratch).succeed()?.stdout;
    let lines: Vec<u32> = text.lines().filter_map(|line| line.split_once('\t')?.0.parse().ok()).collect();
    ensure!(lines == [14, 15, 17, 14, 15, 17, 5, 7, 5, 6, 10, 11, 14], "GDB printed:\n{text}");
    let commands = ["break a.c:16", "run", "next"];
    let text = gdb(&commands).arg("./a.out").current_dir(scratch).succeed()?.stdout;
    ensure!(text.contains("\n16\t") && text.contains("\n22\t"), "GDB printed:\n{text}");
    Ok(())
}

fn objects(rivus: &Rivus, scratch: &Path) -> Result<()> {
    let pruned = "-O2 -ffunction-sections -Wl,--gc-sections";
    for flags in ["-O0", "-O1", "-O2", pruned, &format!("{pruned} --ld-path={}", LLD.path)] {
        run(rivus, scratch, &format!("cc -g a.c {flags}"))?;
        check_executable(scratch)?;
    }
    Ok(())
}

fn assembly(rivus: &Rivus, scratch: &Path) -> Result<()> {
    run(rivus, scratch, "cc -g -O2 -S a.c")?;
    CC.command().arg("a.s").current_dir(scratch).succeed()?;
    check_executable(scratch)?;
    run(rivus, scratch, "cc -g -O2 -DWITH_ASSEMBLY a.c")?;
    check_executable(scratch)
}

fn jit(rivus: &Rivus, scratch: &Path) -> Result<()> {
    let mut gdb = gdb(&["set breakpoint pending on", "break a.c:6", "run", "backtrace 4"]);
    gdb.arg("--args").arg(rivus.executable()).args(["run", "-g", "a.c"]);
    expect_frames(gdb.current_dir(scratch), &BACKTRACE)
}

/// Here LLVM has inlined first. Version 14 also marks variables with calls.
fn inlined_by_llvm(rivus: &Rivus, scratch: &Path) -> Result<()> {
    for (clang, form, file) in [(CLANG, "-c", "a.bc"), (CLANG_14, "-S", "a.ll")] {
        let flags = ["-g", "-O1", "-fPIE", "-fno-unroll-loops", "-emit-llvm", form, "a.c", "-o", file];
        clang.command().args(flags).current_dir(scratch).succeed()?;
        run(rivus, scratch, &format!("cc -O2 {file}"))?;
        check_executable(scratch)?;
    }
    Ok(())
}

fn groups(rivus: &Rivus, scratch: &Path) -> Result<()> {
    fs::write(scratch.join("box.h"), SHARED)?;
    for (name, text) in CXX_FILES {
        fs::write(scratch.join(format!("{name}.cpp")), text)?;
    }
    for linker in ["ld.bfd", LLD.path] {
        run(rivus, scratch, &format!("c++ -g -O2 one.cpp two.cpp -Wl,--fatal-warnings --ld-path={linker}"))?;
        let mut gdb = gdb(&["break store::Box::touch", "run", "backtrace"]);
        let frames = ["store::Box::touch box.h:3", "store::Box::peek box.h:5", "main two.cpp:4"];
        expect_frames(gdb.arg("./a.out").current_dir(scratch), &frames)?;
    }
    Ok(())
}

fn messages(rivus: &Rivus, scratch: &Path) -> Result<()> {
    let build = |flag| rivus.build(Path::new("a.c"), &["-g", flag], Path::new("a.o")).current_dir(scratch).finish();
    let remarks = build("--remarks=inline")?.successful()?;
    ensure!(remarks.stderr.contains("inlined `middle`, at a.c:17:9\n"), "{}", remarks.describe());
    let refusal = build("--max-frame=0")?;
    ensure!(refusal.stderr.contains(", at a.c:13, in function `main`"), "{}", refusal.describe());
    Ok(())
}

/// Lines change no instruction, and the number of threads changes no byte.
fn same_code(rivus: &Rivus, scratch: &Path) -> Result<()> {
    let programs = crate::suites::programs::sources()?;
    for (source, level) in programs.iter().step_by(4).zip(["-O2", "-O0", "-O2", "-O1"].iter().cycle()) {
        let [plain, with_lines] = ["-g0", "-g"].map(|flag| {
            let mut cc = Command::new(rivus.executable());
            cc.args(["cc", "-w", "-c", level, flag, &format!("-march={CPU}"), "-o", "a.o"]);
            cc.arg(source).current_dir(scratch).succeed()?;
            anyhow::Ok(OBJDUMP.command().args(["-dr", "a.o"]).current_dir(scratch).succeed()?.stdout)
        });
        ensure!(plain? == with_lines?, "-g changes the code of {} at {level}", source.display());
        let entries = DWARFDUMP.command().arg("a.o").current_dir(scratch).succeed()?.stdout;
        ensure!(entries.contains("DW_TAG_subprogram"), "{} has no line information", source.display());
        DWARFDUMP.command().args(["--verify", "a.o"]).current_dir(scratch).succeed()?;
    }
    let (source, object) = (crate::workspace::root().join("examples/raytrace.c"), scratch.join("a.o"));
    let [one, several] =
        ["-j1", "-j4"].map(|jobs| rivus.compile(&source, &["-g", jobs], &object).and_then(|()| Ok(fs::read(&object)?)));
    ensure!(one? == several?, "with -g, the object depends on the number of threads");
    Ok(())
}

fn run(rivus: &Rivus, scratch: &Path, args: &str) -> Result<()> {
    Command::new(rivus.executable()).args(args.split(' ')).current_dir(scratch).succeed().map(drop)
}

/// The DWARF is well formed, GDB walks the stack, and a symboliser says the same of the innermost call.
fn check_executable(scratch: &Path) -> Result<()> {
    DWARFDUMP.command().args(["--verify", "a.out"]).current_dir(scratch).succeed()?;
    expect_frames(gdb(&["break a.c:6", "run", "backtrace"]).arg("./a.out").current_dir(scratch), &BACKTRACE)?;

    let code = OBJDUMP.command().args(["-d", "a.out"]).current_dir(scratch).succeed()?.stdout;
    let calls = code.lines().filter(|line| line.contains("call") && line.ends_with("<leaf>"));
    let addresses = calls.filter_map(|line| Some(format!("0x{}", line.split_once(':')?.0.trim())));
    let mut symbolizer = SYMBOLIZER.command();
    symbolizer.args(["--obj=a.out", "--basenames", "--pretty-print"]).args(addresses);
    let text = symbolizer.current_dir(scratch).succeed()?.stdout;
    ensure!(text.starts_with("inner at a.h:4:5\n"), "the symboliser printed:\n{text}");
    Ok(())
}

/// Each frame is a function's name, then its file and line.
fn expect_frames(gdb: &mut Command, expected: &[&str]) -> Result<()> {
    let text = gdb.succeed()?.stdout;
    let frames = text.lines().filter(|line| line.starts_with('#')).filter_map(|line| {
        let name = line.split_once('(')?.0.split_whitespace().last()?;
        Some(format!("{name} {}", line.rsplit([' ', '/']).next()?))
    });
    ensure!(frames.eq(expected.iter().copied()), "expected the frames {expected:?}, but GDB printed:\n{text}");
    Ok(())
}
