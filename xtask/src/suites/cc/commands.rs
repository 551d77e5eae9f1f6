//! What single commands must do.

use std::fs::File;

use anyhow::{Result, ensure};

use super::{Check, Project};
use crate::process::Run;
use crate::tools::{AR, CC, OBJDUMP};
use crate::workspace;

pub const ALL: &[(&str, Check)] = &[
    ("stages", stages),
    ("link-order", link_order),
    ("dependencies", dependencies),
    ("shared-library", shared_library),
    ("through-the-assembler", through_the_assembler),
    ("late-library", late_library),
    ("sections", sections),
    ("instruction-set", instruction_set),
    ("intel-syntax", intel_syntax),
    ("levels", levels),
    ("probes", probes),
    ("failures", failures),
    ("fallback", fallback),
];

const HELLO: &str = "#include <stdio.h>\nint main(void) { puts(WORD); }\n";

fn stages(project: &Project) -> Result<()> {
    project.write("src/hello.c", HELLO)?;
    project.write("outer", "'-DWORD=\"two words\"' @inner")?;
    project.write("inner", "-E src/hello.c\n-ohello.i")?;
    for step in ["@outer", "-S -O2 hello.i", "-c hello.s", "hello.o"] {
        project.cc(step).succeed()?;
    }
    project.program("a.out").finish()?.printed("two words\n")?;
    project.require_made_by_rivus("a.out")?;

    let mut piped = project.cc("-x c - -DWORD=\"piped\" -static -o piped");
    ensure!(piped.stdin(File::open(project.folder.join("src/hello.c"))?).status()?.success(), "stdin was refused");
    project.program("piped").finish()?.printed("piped\n")?;

    project.write("word.h", "#define WORD \"precompiled\"\n")?;
    project.cc("-fno-pie word.h").succeed()?;
    project.cc("-include-pch word.h.gch -no-pie -fno-pie src/hello.c").succeed()?;
    project.program("a.out").finish()?.printed("precompiled\n").map(drop)
}

/// The first archive that defines a symbol after its use wins. Two sources have one name.
fn link_order(project: &Project) -> Result<()> {
    for name in ["first", "second"] {
        project.write(&format!("{name}.c"), &format!("const char *word(void) {{ return \"{name}\"; }}"))?;
    }
    project.cc("-c first.c second.c").succeed()?;
    for name in ["first", "second"] {
        project.command(AR.path).args(["rc", &format!("lib{name}.a"), &format!("{name}.o")]).succeed()?;
    }
    let main = "#include <stdio.h>\nconst char *word(void); int sum(void);\n\
        int main(void) { printf(\"%s %d\\n\", word(), sum()); }";
    project.write("a/part.c", main)?;
    project.write("b/part.txt", "int seven(void); int sum(void) { return seven() + 1; }")?;
    project
        .write("seven.S", ".globl seven\nseven: mov $SEVEN, %eax\nret\n.section .note.GNU-stack,\"\",@progbits\n")?;
    project.cc("-L . -lfirst a/part.c -l second -x c b/part.txt -x none -D SEVEN=7 seven.S libfirst.a").succeed()?;
    project.program("a.out").finish()?.printed("second 8\n").map(drop)
}

fn dependencies(project: &Project) -> Result<()> {
    project.write("src/a.c", "#include \"a.h\"\n")?;
    project.write("src/a.h", "")?;
    project.write("out/keep", "")?;
    for (args, file, target) in [
        ("-MMD -c", "a.d", "a.o"),
        ("-MMD -c -o out/b.c.o", "out/b.c.d", "out/b.c.o"),
        ("-MMD -MF rules -MT goal -c -o out/c.o", "rules", "goal"),
        ("-Wp,-MMD,.d.o.d -c -o out/d.o", ".d.o.d", "out/d.o"),
        ("-MM -o listed", "listed", "a.o"),
    ] {
        project.cc(args).arg("src/a.c").succeed()?;
        let rule = project.read(file)?;
        ensure!(rule == format!("{target}: src/a.c src/a.h\n"), "`{args}` wrote the rule {rule:?}");
    }
    Ok(())
}

/// The program replaces a function and copies a variable of the library, and both sides use each other's thread-locals.
fn shared_library(project: &Project) -> Result<()> {
    project.write(
        "library.c",
        "__thread int exported = 10; static __thread int private = 100; extern __thread int imported;
        int counter = 1; int *const table[] = {&counter};
        __attribute__((weak)) int replaced(void) { return 0; }
        void *own_address(void) { return own_address; }
        int step(void) { return ++exported + ++private + ++imported + ++*table[0] + counter + replaced(); }",
    )?;
    project.write(
        "main.c",
        "#include <pthread.h>\n#include <stdio.h>
        __thread int imported = 1000; extern __thread int exported; extern int counter;
        int step(void); int replaced(void) { return 10000; } void *own_address(void);
        void *work(void *unused) { int sum = step(); printf(\"%d %d %d %d\\n\", sum, exported, imported, counter); return 0; }
        int main(void) {
            pthread_t thread;
            work(0), work(0), pthread_create(&thread, 0, work, 0), pthread_join(thread, 0);
            return own_address() != own_address;
        }",
    )?;
    for (level, position) in [("-O0", "-fPIE -pie"), ("-O2", "-fno-pie -no-pie")] {
        project.cc("-fPIC -shared library.c -Wl,-z,text -o liblibrary.so").arg(level).succeed()?;
        for mut compiler in [project.cc(""), project.command(CC.path)] {
            compiler.args([level, "main.c", "-pthread", "-L.", "-llibrary", "-Wl,-rpath,$ORIGIN"]);
            compiler.args(position.split(' ')).succeed()?;
            project.program("a.out").finish()?.printed("11117 11 1001 2\n11122 12 1002 3\n11121 11 1001 4\n")?;
        }
    }
    Ok(())
}

/// These thread-locals are too large for the room that the C library keeps for libraries that it loads late.
fn late_library(project: &Project) -> Result<()> {
    project.write("late.c", "MORE static __thread char big[1 << 20] = {6}; int next(int i) { return ++big[i]; }")?;
    project.write(
        "main.c",
        "#include <dlfcn.h>
        int main(void) {
            void *library = dlopen(\"./late.so\", RTLD_NOW);
            return !library || ((int (*)(int))dlsym(library, \"next\"))(0) != 7;
        }",
    )?;
    project.cc("main.c -ldl").succeed()?;
    for more in ["-DMORE=", "-DMORE=__asm__(\".text\");"] {
        project.cc("-O2 -fPIC -shared late.c -o late.so").arg(more).succeed()?;
        project.program("a.out").succeed()?;
    }
    Ok(())
}

/// A module with assembly takes another way to its object. The programs have each kind of symbol and reference.
fn through_the_assembler(project: &Project) -> Result<()> {
    project.write("assembly.h", "__asm__(\".text\");")?;
    let programs = workspace::root().join("tests/programs");
    for sources in [&["linkage.c", "linkage.peer.c"][..], &["computed_goto.c"], &["unwinding.c"], &["switches.c"]] {
        let output_of = |args| {
            project.cc(args).args(sources.iter().map(|source| programs.join(source))).arg("-lm").succeed()?;
            project.program("a.out").succeed()
        };
        output_of("-O2 -fPIC -include assembly.h")?.printed(&output_of("-O2 -fPIC")?.stdout)?;
    }
    Ok(())
}

/// The program links only if all that names the missing symbol is dropped.
fn sections(project: &Project) -> Result<()> {
    project.write(
        "a.c",
        "int missing(void); int unused(void) { __asm__(\"call missing\"); return missing(); }
        int (*unused_pointer)(void) = missing;
        int zeros[1 << 24], one = 1, *pointer = &one;
        int main(void) { __asm__(\"nop\"); return zeros[9] + --*pointer; }",
    )?;
    project.write("b.c", "__attribute__((used, retain)) static const char note[] = \"retained\";")?;
    for partial in ["-ffunction-sections", "-fdata-sections"] {
        project.refuses(&format!("a.c -Wl,--gc-sections {partial}"), &["missing"])?;
    }
    project.cc("a.c b.c -Wl,--gc-sections -ffunction-sections -fdata-sections").succeed()?;
    let program = project.read("a.out")?;
    ensure!(program.len() < 1 << 20, "zeros are stored in the program");
    ensure!(program.contains("retained"), "a variable with the `retain` attribute was dropped");
    project.program("a.out").succeed().map(drop)
}

fn instruction_set(project: &Project) -> Result<()> {
    project.write("a.c", "WHERE long shift(long x, long count) { return x << count; }")?;
    for (args, text, is_wanted) in [
        ("-DWHERE=", "shlx", false),
        ("-DWHERE= -march=haswell", "shlx", true),
        ("-DWHERE= -march=haswell -mno-bmi2", "shlx", false),
        ("-DWHERE=__attribute__((target(\"arch=x86-64-v3\")))", "shlx", true),
        ("-DWHERE=", "%rsp,%rbp", false),
        ("-DWHERE= -fno-omit-frame-pointer", "%rsp,%rbp", true),
    ] {
        project.cc(args).args(["-O2", "-c", "a.c"]).succeed()?;
        let code = project.command(OBJDUMP.path).args(["-d", "a.o"]).succeed()?.stdout;
        ensure!(code.contains(text) == is_wanted, "with `{args}`, `{text}` is wrongly there or missing:\n{code}");
    }
    Ok(())
}

fn intel_syntax(project: &Project) -> Result<()> {
    project.write(
        "a.c",
        r#"#include <stdio.h>
        __asm__(".pushsection .text\nseven: mov eax, 7\nret\n.popsection"); int seven(void);
        int main(void) {
            int x = seven(), cells[4] = {10, 20, 30, 40}, y;
            __asm__("lea %0, [%q1 + 1]; add %0, %2; add %0, %H2; {addl %3, %0|imul %0, %3}; inc dword ptr %2"
                    : "=&r"(y), "+r"(x), "+m"(cells) : "i"(2));
            __asm__ goto("cmp %0, 96; je %l1" : : "r"(y) : : right);
            return 1;
        right:
            printf("%d %d\n", y, cells[0]);
        }"#,
    )?;
    project.cc("-O2 -masm=intel a.c").succeed()?;
    project.program("a.out").finish()?.printed("96 11\n").map(drop)
}

/// The function has no external definition, and the statement that cannot be compiled is never reached.
fn levels(project: &Project) -> Result<()> {
    project.write(
        "a.c",
        "#include <stdio.h>\ninline __attribute__((always_inline)) int shift(int x, int count) {
            if (__builtin_constant_p(count)) __asm__(\"shl %1, %0\" : \"+r\"(x) : \"I\"(count));
            else __asm__(\"shl %%cl, %0\" : \"+r\"(x) : \"c\"(count));
            return x;
        }
        int main(int count, char **arguments) { printf(\"%d %d\\n\", shift(3, count), __FINITE_MATH_ONLY__); }",
    )?;
    for level in ["-O0", "-O", "-Og", "-Os", "-O3", "-Ofast"] {
        project.cc("-Werror -g a.c").arg(level).succeed()?;
        project.program("a.out").finish()?.printed(if level == "-Ofast" { "6 1\n" } else { "6 0\n" })?;
    }
    Ok(())
}

fn probes(project: &Project) -> Result<()> {
    for (args, answer) in [
        ("--version", "rivus cc"),
        ("--version", "clang version"),
        ("-v", "Target: x86_64"),
        ("-dumpmachine", "x86_64"),
        ("-print-file-name=libc.so", "/libc.so"),
        ("-Wl,--version", "GNU ld"),
        ("-E -dM -x c /dev/null", "__x86_64__"),
    ] {
        let run = project.cc(args).succeed()?;
        ensure!((run.stdout + &run.stderr).contains(answer), "`{args}` does not say `{answer}`");
    }
    Ok(())
}

/// What Rivus refuses goes to clang, and nothing else does.
fn fallback(project: &Project) -> Result<()> {
    project.write("main.c", "#include <stdio.h>\nint seven(void); int main(void) { printf(\"%d\\n\", seven()); }")?;
    project.write("swift.c", "__attribute__((swiftcall)) int f(void) { return 7; } int seven(void) { return f(); }")?;
    project.write("syntax.c", "int main( {")?;
    project.refuses("-c swift.c", &["swift.c: unsupported calling convention"])?;

    let said = project.cc("--fallback -O2 -MD -c main.c swift.c").succeed()?.stderr;
    let is_clear = said.starts_with("warning: swift.c: unsupported")
        && said.ends_with("; falling back to clang\n")
        && said.lines().count() == 1;
    ensure!(is_clear, "unexpected messages:\n{said}");
    project.require_made_by_rivus("main.o")?;
    ensure!(project.read("swift.d")?.starts_with("swift.o: swift.c"), "the make rule is wrong");
    for (args, cause) in
        [("main.o swift.o", ""), ("main.c swift.c", "swift.c"), ("main.c swift.c -mretpoline", "-mretpoline")]
    {
        let said = project.cc("--fallback").args(args.split(' ')).succeed()?.stderr;
        ensure!(said.contains(cause) && said.is_empty() == cause.is_empty(), "with `{args}`:\n{said}");
        project.program("a.out").finish()?.printed("7\n")?;
    }
    let said = project.refuses("--fallback -c syntax.c", &["syntax.c:1:"])?.stderr;
    ensure!(!said.contains("falling back"), "an error in the source is no refusal:\n{said}");
    Ok(())
}

/// Each error names its cause, and none touches the earlier output.
fn failures(project: &Project) -> Result<()> {
    project.write("good.c", "int missing(void); int main(void) { return missing(); }")?;
    project.write("syntax.c", "int main( {")?;
    project.write("include.c", "#include \"missing.h\"\n")?;
    project.write("naked.c", "int f(int x) { __asm__(\"ret\"); return x; }")?;
    project.write("text.c", "void g(void) { __asm__(\"no_such_instruction\"); }")?;
    project.write("variable.c", "void h(int x) { __asm__(\"int %0\" : : \"i\"(x)); }")?;
    project.write("bad.s", "no_such_instruction\n")?;
    project.write("other.m", "")?;
    project.write("output", "earlier")?;
    for (args, words) in [
        ("-c syntax.c", &["syntax.c:1:"][..]),
        ("-E include.c", &["include.c:1:"]),
        ("-c naked.c", &["naked.c: unsupported", "in function `f`"]),
        ("-c text.c", &["text.c", "g.asm", "no_such_instruction"]),
        ("-c variable.c", &["variable.c", "not a constant"]),
        ("-c bad.s", &["bad.s:1:"]),
        ("-c other.m", &["other.m: unsupported language"]),
        ("-c absent.c", &["absent.c"]),
        ("good.c", &["undefined reference", "good."]),
        ("syntax.c naked.c", &["error: syntax.c", "error: naked.c"]),
        ("-c good.c text.c", &["-o names one file"]),
        ("-c good.c -fsanitize=address", &["unsupported option `-fsanitize=address`"]),
        ("-c good.c -flto", &["unsupported option `-flto`"]),
        ("-c good.c -mretpoline", &["unsupported option `-mretpoline`"]),
        ("-c good.c -mstack-protector-guard=global", &["good.c: unsupported place for the stack protector"]),
        ("-c good.c -m32", &["unsupported option `-m32`"]),
        ("-c good.c -mno-red-zone", &["good.c: unsupported"]),
    ] {
        project.refuses(&format!("{args} -o output"), words)?;
        ensure!(project.read("output")? == "earlier", "`{args}` changed the output");
    }
    project.cc("-c good.c -flto -fno-lto").succeed().map(drop)
}
