//! Each fault is reported with its place and cause.

#[track_caller]
fn check(text: &str, expected: &str) {
    let error = rivus_frontend_llvm::parse(text.as_bytes()).map(drop).expect_err(text).to_string();
    assert!(error.starts_with(expected), "`{error}` is not `{expected}`, for:\n{text}");
}

/// The body starts on line 2.
#[track_caller]
fn check_body(body: &str, expected: &str) {
    check(
        &format!("define i32 @f(i32 %x, i1 %c, ptr %p) {{\n{body}\n}}\ndeclare void @llvm.x86.tilerelease()"),
        expected,
    );
}

#[test]
fn malformed_modules() {
    check("int main() {}", "1:1: expected LLVM IR, found `int`");
    check("define void @f() {\n  ret void\n", "1:1: the input ends inside this function");
    check("@a = global i32 0\n@a = global i32 1", "2:1: `@a` is defined twice");
    check("@a = global ptr @b", "1:17: `@b` is not defined");
    check("@a = global [2 x i8] [i8 1]", "1:27: expected `,`, found `]`");
    check("@a = global [2 x i8] c\"abc\"", "1:22: a string of 3 bytes is not a `[2 x i8]`");
    check("@a = global float 0.1", "1:19: expected a constant of type `float`, found `0.1`");
    check("@a = global i8 0, align 3", "1:25: an alignment must be a power of two");
    check("%t = type { i8, %t }", "1:1: a type contains itself");
    check("%t = type opaque\n@a = global %t undef", "2:1: `%t` has no size");
    check("@a = alias i8, ptr @b\n@b = alias i8, ptr @a", "1:1: this alias names itself");
    check("@t = thread_local global i8 0\n@a = global ptr @t", "2:1: the address of a thread-local variable");
    check("declare void @f() #3", "1:19: `#3` is not defined");
    check("define void @f() {\n  ret i8 0\n}\n@a = global oops", "2:3: expected `void`, found `i8`");
}

#[test]
fn malformed_code() {
    check_body("%y = add i32 %x, %z\nret i32 %y", "2:18: `%z` is not defined");
    check_body("%y = add i64 %x, 1\nret i32 0", "2:14: `%x` has type `i32`, but is used as `i64`");
    check_body("%x = add i32 1, 1\nret i32 %x", "2:1: `%x` is defined twice");
    check_body("%y = add i32 %x, 1", "3:1: expected a terminator to end the block, found `}`");
    check_body("%y = frob i32 %x", "2:6: expected an instruction, found `frob`");
    check_body("%y = fadd i32 %x, %x\nret i32 %y", "2:6: expected a floating-point type, found `i32`");
    check_body("%y = zext i32 %x to i8\nret i32 0", "2:6: this cast cannot turn `i32` into `i8`");
    check_body("%y = load i32, i32 %x\nret i32 %y", "2:6: expected a pointer, found `i32`");
    check_body("%y = getelementptr { i8 }, ptr %p, i32 0, i32 1\nret i32 0", "2:6: an index into a struct");
    check_body(
        "switch i32 %x, label %a [ i32 1, label %a i32 1, label %a ]\na: ret i32 0",
        "2:1: this switch has two cases",
    );
    check_body(
        "switch i200 0, label %a [ i200 1, label %a i200 1, label %a ]\na: ret i32 0",
        "2:1: this switch has two cases",
    );
    let tail_call = "%y = musttail call i32 @f(i32 %x, i1 %c, ptr %p)";
    check_body(&format!("{tail_call}\nret i32 %x"), "2:6: `ret` must return the result of a `musttail` call");
    check_body(&format!("{tail_call}\nfence seq_cst\nret i32 %y"), "2:6: `ret` must follow a `musttail` call");
    check_body("a: br label %a", "2:4: nothing may branch to the entry block");
    check_body("ret i32 0\n%y = fneg i32 %x\nret i32 0", "3:6: expected a floating-point type");
}

#[test]
fn broken_ssa() {
    let undominated = "the definition of an operand does not dominate this use";
    let diamond = "e: br i1 %c, label %a, label %b\na: %y = add i32 %x, 1\nbr label %b\nb:";
    check_body("%y = add i32 %y, 1\nret i32 %y", &format!("2:6: {undominated}"));
    check_body(&format!("{diamond} ret i32 %y"), &format!("5:4: {undominated}"));
    check_body(&format!("{diamond} %z = phi i32 [%y, %a], [%y, %e]\nret i32 %z"), &format!("5:9: {undominated}"));
    check_body(
        &format!("{diamond} %z = phi i32 [%y, %a]\nret i32 %z"),
        "5:9: this phi has no value for the branch on line 2",
    );
    check_body(
        &format!("{diamond} %z = phi i32 [0, %a], [0, %e], [0, %b]\nret i32 %z"),
        "5:9: this phi lists a block that",
    );
    check_body(
        &format!("{diamond} %z = phi i32 [0, %a], [0, %e], [1, %e]\nret i32 %z"),
        "5:9: this phi has two values",
    );
}

#[test]
fn unsupported_constructs() {
    check("target triple = \"aarch64-unknown-linux-gnu\"", "1:1: unsupported target `aarch64-unknown-linux-gnu`");
    check("target triple = \"x86_64-pc-windows-msvc\"", "1:1: unsupported target");
    check("target datalayout = \"E-m:e\"", "1:1: unsupported data layout: `E`");
    let table = crate::SAMPLES[0].replace("load i32, ptr @distance", "load i32, ptr @names.rel");
    assert!(rivus_frontend_llvm::parse(table.as_bytes()).unwrap_err().cause.contains("table of relative addresses"));
    check("module asm \"\\FF\"", "1:1: unsupported assembly that is not UTF-8");
    check("declare swiftcc void @f()", "1:9: unsupported calling convention `swiftcc`");
    check("declare win64cc void @f(<4 x float>)", "1:1: unsupported type of a parameter or a result");
    check(r#"define void @f(<8 x i64>) "target-features"="+avx512f" { ret void }"#, "1:1: unsupported 512-bit vector");
    check("define void @f() naked {\nret void\n}", "2:1: unsupported code other than assembly in a naked function");
    check("declare coldcc void @f()", "1:1: unsupported calling convention");
    check("declare void @f(ptr nest)", "1:21: unsupported attribute `nest`");
    check("attributes #0 = { nounwind noredzone }", "1:28: unsupported attribute `noredzone`");
    check(r#"declare void @f() "no_callee_saved_registers""#, "1:19: unsupported attribute");
    check(r#"attributes #0 = { "target-features"="+sse2,+lvi-cfi" }"#, "1:19: unsupported target feature `+lvi-cfi`");
    check(
        "!llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"override-stack-alignment\", i32 8}",
        "2:6: unsupported stack alignment",
    );
    check("attributes #0 = { novel }", "1:19: unsupported attribute `novel`");
    check("@a = global ptr addrspace(270) null", "1:17: unsupported address space 270");
    check("@a = addrspace(256) global i8 0", "1:6: unsupported variable or function in another address space");
    check("@f = ifunc void (), ptr @f", "1:1: an `ifunc` must name a function that is defined here");
    check_body("call void @llvm.x86.tilerelease()\nret i32 0", "2:1: unsupported intrinsic `@llvm.x86.tilerelease`");
    check_body("%y = load [5000 x i8], ptr %p\nret i32 0", "2:11: unsupported value of type `[5000 x i8]`");
}

#[test]
fn assembly_that_cannot_be_outlined_is_refused() {
    let check = |call: &str, cause: &str| check_body(&format!("call {call}\nret i32 0"), &format!("2:1: {cause}"));
    check(r#"void asm "ret", ""()"#, "unsupported inline assembly that returns");
    check(r#"i64 asm "mov 8(%rbp), $0", "=r"()"#, "unsupported inline assembly that uses its function's frame");
    check(r#"void asm "push $$0", "~{rsp}"()"#, "unsupported inline assembly that changes the stack pointer");
    check(r#"i64 asm inteldialect "mov $0, [rbp+8]", "=r"()"#, "unsupported inline assembly that uses its function's");
    check(r#"i64 asm "", "={rsp}"()"#, "unsupported inline assembly that reads its function's stack");
    check(r#"void asm "nop", "y"(i64 0)"#, "unsupported constraint `y`");
    check(r#"void asm "nop", "r"(i128 0)"#, "unsupported constraint `r`");
    check(r#"void asm "nop $1", "r"(i64 0)"#, "unsupported operand `${1}`");
    check(r#"void asm "nop ${0:h}", "{si}"(i64 0)"#, "unsupported operand `${0:h}`");
    check(r#"void asm "nop", "{ax},{ax}"(i64 0, i64 1)"#, "inline assembly needs more registers");
    check(r#"void asm "nop", "{st(1)}"(double 1.0)"#, "the x87 operands of inline assembly must be on top");
    check(r#"void asm "nop", "3"(i64 0)"#, "operand 0 of this inline assembly cannot be tied");
    check(r#"void asm "nop", "r"()"#, "the constraints of this inline assembly do not match");
}

#[test]
fn exceptions_go_only_from_invokes_to_landing_pads() {
    let function = |body: &str| format!("define void @f() personality ptr @f {{\n{body} }}");
    let (invoke, pad) = ("invoke void @f() to label %a unwind label %b\na: ret void\n", "landingpad { ptr, i32 }");
    check(&function(&format!("{invoke}b: ret void")), "2:1: an `invoke` must unwind to a `landingpad`");
    check(&function(&format!("br label %b\nb: {pad} cleanup ret void")), "2:1: only an exception may lead to");
    check(&function(&format!("{invoke}b: {pad} ret void")), "4:4: a `landingpad` needs a clause or `cleanup`");
    check(&function(&format!("{invoke}b: landingpad i32 cleanup ret void")), "4:4: expected `{ ptr, i32 }`");
    check(&function("%p = cleanuppad within none [] ret void"), "2:6: unsupported exception handling of Windows");
}
