/* Calling conventions other than C's, naked functions, and a stack that the caller has not aligned. */
#include "conventions.h"

CONVENTIONS(own_)

__attribute__((naked)) static i64 seventh_plus_first(i64 a, i64 b, i64 c, i64 d, i64 e, i64 f, i64 g) {
    __asm__("mov 8(%rsp), %rax");
    __asm__("lea %c0(%%rax,%%rdi), %%rax; ret" : : "i"(1000));
}

/* Calls its argument with the stack 8 bytes off, and with 7 as the first argument on the stack. */
__attribute__((naked)) static i64 call_misaligned(i64 (*function)(i64, i64, i64, i64, i64, i64, i64)) {
    __asm__("push $0; push $7; call *%rdi; add $16, %rsp; ret");
}

NOINLINE static i64 misalignment(void) { return (uintptr_t)__builtin_frame_address(0) % 16; }

__attribute__((force_align_arg_pointer)) static i64 realigned(i64 a, i64 b, i64 c, i64 d, i64 e, i64 f, i64 g) {
    _Alignas(16) char local[16];
    return OPAQUE((uintptr_t)local) % 16 * 100 + misalignment() * 10 + g;
}

int main(void) {
    static const Functions own = {own_mixed, own_structs, own_variadic, own_most, own_all};
    call_all(&own);
    call_all(peer_functions());
    peer_call_all(&own);
    printf("%ld %ld\n", seventh_plus_first(1, 2, 3, 4, 5, 6, 70), call_misaligned(realigned));
}
