//! The routine that no standard library has, and that each module which needs it therefore carries.

use dynasmrt::x64::X64Relocation;
use dynasmrt::{VecAssembler, dynasm};
use std::sync::LazyLock;

/// [`Routine::CmpxchgI128`](rivus_ir_cfg::Routine::CmpxchgI128): `(address, expected, replacement) -> old`.
pub(super) static CMPXCHG_I128: LazyLock<Vec<u8>> = LazyLock::new(|| {
    assemble(|code| {
        dynasm!(code
            ; .arch x64
            ; mov r9, rbx
            ; mov rax, rsi
            ; mov rbx, rcx
            ; mov rcx, r8
            ; lock cmpxchg16b [rdi]
            ; mov rbx, r9
            ; ret
        )
    })
});

/// The bytes of a piece of code without labels.
pub(super) fn assemble(emit: impl FnOnce(&mut VecAssembler<X64Relocation>)) -> Vec<u8> {
    let mut code = VecAssembler::new(0);
    emit(&mut code);
    code.finalize().expect("only labels can fail")
}
