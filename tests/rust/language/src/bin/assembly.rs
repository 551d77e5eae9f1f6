//! Inline, global and naked assembly, which rustc writes in Intel's syntax.

use std::arch::x86_64::*;
use std::arch::{asm, global_asm, naked_asm};
use std::hint::black_box;

static FACTOR: u64 = 6;

extern "C" fn triple(x: u64) -> u64 {
    3 * x
}

extern "C" fn only_assembly_calls_this(x: u64) -> u64 {
    x + 100
}

global_asm!(
    ".globl scale",
    "scale: imul rdi, qword ptr [rip + {factor}]",
    "add rdi, {offset} // LLVM's kind of comment",
    "jmp {next}",
    factor = sym FACTOR,
    offset = const 4,
    next = sym only_assembly_calls_this,
);

unsafe extern "C" {
    safe fn scale(x: u64) -> u64;
}

#[unsafe(naked)]
extern "C" fn naked_sum(a: u64, b: u64) -> u64 {
    naked_asm!("lea rax, [rdi + rsi]", "ret")
}

fn is_zero(x: u32) -> bool {
    unsafe { asm!("test {0:e}, {0:e}", "jz {1}", in(reg) x, label { return true }) };
    false
}

#[cold]
fn exit(status: i32) -> ! {
    unsafe { asm!("syscall", in("rax") 231, in("edi") status, options(noreturn, nostack)) }
}

fn main() {
    println!("{} {} {} {}", scale(black_box(2)), naked_sum(3, 4), is_zero(black_box(0)), is_zero(black_box(8)));
    unsafe {
        let (low, high): (u64, u64);
        asm!("mul {}", in(reg) black_box(u64::MAX), inlateout("rax") 10u64 => low, out("rdx") high, options(pure, nomem));
        let (mut word, mut byte, mut float) = (0x1234u16, 7u8, 1.5f64);
        asm!("xchg {0:l}, {0:h}", "neg {1}", "addsd {2}, {2}", inout(reg_abcd) word, inout(reg_byte) byte, inout(xmm_reg) float);
        println!("{low:x} {high} {word:x} {byte} {float}");

        let (result, loaded): (u64, u64);
        asm!("call {}", sym triple, in("rdi") 14, lateout("rax") result, clobber_abi("C"));
        asm!("call {}", sym <u64 as Default>::default, clobber_abi("C"));
        asm!("mov {}, qword ptr [rip + {}]", out(reg) loaded, sym FACTOR);
        let (mut total, mut bytes) = (0u64, [0u8; 5]);
        asm!("2: add {0}, {1}", "dec {1}", "jnz 2b", inout(reg) total, inout(reg) 10u64 => _);
        asm!("rep stosb", inout("rdi") bytes.as_mut_ptr() => _, inout("rcx") 4 => _, in("al") 9u8);
        asm!("addq ${}, {}", const 100, inout(reg) total, options(att_syntax));
        asm!("/* {} stays as it is */", inout(reg) total, options(pure, nomem, nostack));
        asm!("// {}", inout(reg) total);
        asm!("inc {} // a comment", inout(reg) total);
        println!("{result} {loaded} {total} {bytes:?}");
    }
    println!(
        "{:x} {}",
        __cpuid(0).ebx,
        __cpuid_count(7, 0).ebx >> 5 & 1 == u32::from(is_x86_feature_detected!("avx2"))
    );
    exit(0)
}
