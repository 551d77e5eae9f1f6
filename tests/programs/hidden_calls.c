/* Calls that the source does not show. A function that makes one is no leaf, and its values must outlast the call. */
#include "test.h"

#define ARGUMENTS u64 a, u64 b, u64 c, u64 d, u64 e, u64 f, double x, double y
/* A leaf may keep `frame` below the stack pointer, and the arguments in registers that a call destroys. */
#define AROUND(name, hidden_call)                                                     \
    NOINLINE static u64 name(ARGUMENTS) {                                             \
        volatile u64 frame[3] = {a, b, c};                                            \
        u64 result = (hidden_call);                                                   \
        result += a + 3 * b + 5 * c + 7 * d + 11 * e + 13 * f + (u64)(i64)(x - y);    \
        return result + frame[0] + 2 * frame[1] + 3 * frame[2];                       \
    }

__attribute__((tls_model("global-dynamic"))) _Thread_local u64 own = 9;
static u8 from[1000] = {1, 2, 3}, to[1000];

AROUND(thread_local_lookup, own += a)
AROUND(wide_division, (u64)(((u128)a << 64 | b) / ((u128)c << 20 | 1)))
AROUND(wide_conversion, (u64)((u128)(x * 1e25) >> 40))
AROUND(float_remainder, (u64)__builtin_fmod(x * 100, y))
AROUND(copy, (memcpy(to, from, 900 + a), to[b]))

int main(void) {
    u64 (*const volatile functions[])(ARGUMENTS) = {thread_local_lookup, wide_division, wide_conversion, float_remainder, copy};
    EACH(i, functions) {
        note(functions[i](1, 2, 3, 4, 5, 6, 70.5, 8));
        report("call");
    }
    return 0;
}
