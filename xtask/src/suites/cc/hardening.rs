//! The flags that distributions harden their packages with.

use anyhow::{Result, ensure};

use super::{Check, Project};
use crate::process::Run;
use crate::tools::{CC, OBJDUMP};
use crate::workspace;

pub const ALL: &[(&str, Check)] = &[
    ("distribution-flags", distribution_flags),
    ("stack-protector", stack_protector),
    ("cf-protection", cf_protection),
    ("fortify", fortify),
];

/// Those of Debian 13 and Ubuntu 24.04 together.
const DISTRIBUTION: &str = "-g -O2 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -ffile-prefix-map=/build=. \
    -fstack-protector-strong -fstack-clash-protection -Wformat -Werror=format-security -fcf-protection \
    -flto=auto -ffat-lto-objects \
    -Werror=implicit-function-declaration -Wdate-time -D_FORTIFY_SOURCE=3 -Wl,-Bsymbolic-functions -Wl,-z,relro -Wl,-z,now";

fn distribution_flags(project: &Project) -> Result<()> {
    for name in ["setjmp", "tail_calls", "computed_goto", "switches", "variadics", "unwinding", "big_frames"] {
        let source = workspace::root().join(format!("tests/programs/{name}.c"));
        let output_of = |flags| {
            project.cc(flags).arg(&source).arg("-lm").succeed()?;
            project.program("a.out").succeed()
        };
        let expected = output_of("-O0")?.stdout;
        output_of(DISTRIBUTION)?.printed(&expected)?;
        output_of("-O1 -fstack-protector-all")?.printed(&expected)?;
    }
    Ok(())
}

/// The program writes past a buffer if it has an argument.
fn stack_protector(project: &Project) -> Result<()> {
    project.write(
        "a.c",
        "__attribute__((noinline)) void fill(volatile char *to, int count) { while (count--) *to++ = 1; }
        static int copy(int size, int extra) { BUFFER; fill(buffer, sizeof buffer + extra); return buffer[0]; }
        int main(int count, char **arguments) { return copy(16 * count, count > 1 ? EXTRA : 0) - 1; }",
    )?;
    for (flags, buffer, extra) in [
        ("-O0 -fstack-protector", "char buffer[24]", 1),
        ("-O2 -fstack-protector", "char buffer[size]", 80),
        ("-O2 -fstack-protector-strong", "char buffer[4]", 5),
        ("-O2 -fstack-protector --param=ssp-buffer-size=4", "char buffer[4]", 5),
        ("-O2 -fstack-protector-all -D_FORTIFY_SOURCE=2", "_Alignas(64) char buffer[64]", 64),
    ] {
        project.cc(flags).args([&format!("-DBUFFER={buffer}"), &format!("-DEXTRA={extra}"), "a.c"]).succeed()?;
        project.program("a.out").succeed()?;
        let run = project.program("a.out").arg("overflow").finish()?;
        ensure!(run.stderr.contains("stack smashing detected"), "`{flags}` missed an overflow: {}", run.describe());
    }

    project.write("b.c", "void use(void *); WHERE int f(int x) { BODY; return x; }")?;
    for (flags, is_guarded) in [
        ("-DWHERE= -DBODY=use(&x) -fstack-protector", false),
        ("-DWHERE= -DBODY=use(&x) -fstack-protector-strong", true),
        ("-DWHERE= -DBODY=x++ -fstack-protector-strong", false),
        ("-DWHERE= -DBODY=x++ -fstack-protector-all", true),
        ("-DWHERE=__attribute__((no_stack_protector)) -DBODY=use(&x) -fstack-protector-all", false),
    ] {
        let text = project.cc(flags).args(["-S", "b.c", "-o", "-"]).succeed()?.stdout;
        ensure!(text.contains("__stack_chk_fail") == is_guarded, "with `{flags}`:\n{text}");
    }
    Ok(())
}

fn cf_protection(project: &Project) -> Result<()> {
    project.write(
        "a.c",
        "#include <setjmp.h>
        void use(int);
        void entry(void) {}
        __attribute__((nocf_check)) void exempt(void) {}
        void untracked(void (*to)(void) __attribute__((nocf_check))) { to(); use(0); }
        int twice(jmp_buf buffer) { return setjmp(buffer); }
        void labels(int i) { static void *to[] = {&&a, &&b}; goto *to[i]; a: use(1); b: use(2); }
        void table(int i) {
            switch (i) { case 0: use(0); case 1: use(1); case 2: use(2); case 3: use(3); case 4: use(4); case 5: use(5); }
        }",
    )?;
    project.cc("-O2 -fcf-protection -S a.c").succeed()?;
    for input in ["a.c", "a.s"] {
        project.cc("-O2 -fcf-protection -fPIC -c").arg(input).succeed()?;
        for (function, pads) in [("entry", 1), ("exempt", 0), ("twice", 2), ("labels", 3), ("table", 7)] {
            let code = project.command(OBJDUMP.path).args([&format!("--disassemble={function}"), "a.o"]).succeed()?;
            ensure!(code.stdout.matches("endbr64").count() == pads, "expected {pads} pads:\n{}", code.stdout);
        }
        let code = project.command(OBJDUMP.path).args(["--disassemble=untracked", "a.o"]).succeed()?.stdout;
        ensure!(code.matches("notrack").count() == 1, "expected one untracked call:\n{code}");
        project.command(CC.path).args(["-r", "-nostdlib", "-Wl,-z,cet-report=error", "a.o", "-o", "b.o"]).succeed()?;
    }
    project.cc("-w -fcf-protection=return -c a.c").succeed()?;
    project.refuses("-shared -nostdlib -Wl,-z,cet-report=error a.o", &["missing IBT property"]).map(drop)
}

fn fortify(project: &Project) -> Result<()> {
    project.write(
        "a.c",
        "#include <string.h>
        char global[12];
        static void copy(char *to, const char *from) { strcpy(to, from); }
        int main(int count, char **arguments) {
            char local[12];
            if (*arguments[1] == 'l') copy(local + 4, arguments[2]);
            else memcpy(global + 4, arguments[2], strlen(arguments[2]) + 1);
            return strlen(*arguments[1] == 'l' ? local + 4 : global + 4) != 7;
        }",
    )?;
    project.cc("-O2 -D_FORTIFY_SOURCE=2 a.c").succeed()?;
    for target in ["local", "global"] {
        project.program("a.out").args([target, "1234567"]).succeed()?;
        let run = project.program("a.out").args([target, "12345678"]).finish()?;
        ensure!(run.stderr.contains("buffer overflow detected"), "an overflow was missed: {}", run.describe());
    }

    project.write(
        "b.c",
        "#include <string.h>
        int get(char *p) { int x; memcpy(&x, p, 4); return x; }
        void put(char *p, int x) { memcpy(p, &x, 4); memset(p + 4, x, 4); }",
    )?;
    let text = project.cc("-O2 -D_FORTIFY_SOURCE=2 -S b.c -o -").succeed()?.stdout;
    ensure!(!text.contains("_chk"), "a check that cannot fail is left:\n{text}");
    Ok(())
}
