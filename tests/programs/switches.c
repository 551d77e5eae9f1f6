/* Switches of every density and width, and jumps on both sides of the 8-bit limit. */
#include "test.h"

#define CASE(value) case value: note(__COUNTER__); break;
#define RUN_OF_FIVE(first) CASE(first) CASE(first + 1) CASE(first + 2) CASE(first + 3) CASE(first + 4)

/* An index with high bits set must not land in the table. */
NOINLINE static void dense_64(u64 x) {
    switch (x) { RUN_OF_FIVE(0) RUN_OF_FIVE(6) default: note(99); }
}

NOINLINE static void extremes_64(u64 x) {
    switch (x) { RUN_OF_FIVE(0x7ffffffffffffffeu) RUN_OF_FIVE(-5ull) CASE(0) CASE(0x80000000) CASE(0x100000000) }
}

NOINLINE static void signed_32(i32 x) {
    switch (x) { RUN_OF_FIVE(-2) RUN_OF_FIVE(INT32_MIN) RUN_OF_FIVE(INT32_MAX - 4) CASE(100) CASE(0x8000) }
}

NOINLINE static void narrow(u64 x) {
    switch ((i8)x) { RUN_OF_FIVE(-128) RUN_OF_FIVE(123) CASE(-1) }
    switch ((u8)(x + 250)) { RUN_OF_FIVE(251) RUN_OF_FIVE(0) }
    switch ((u16)x) { case 0x7ffe ... 0x8003: note(1); break; case 0 ... 200: note(2); }
    switch (x & 3) { CASE(0) CASE(1) CASE(2) CASE(3) default: __builtin_unreachable(); }
    switch (x) {}
    switch (x) { default: note(3); }
}

/* Several cases, and the default, share targets and carry different values to them. */
NOINLINE static u32 shared_targets(u32 x) {
    u32 result = 1;
    switch (x) {
    case 1: result = 5;
    case 2: result *= 3;
    default: result += 7;
    case 4: case 6: case 8: break;
    case 3: case 127: return 40;
    case 0: case 7: result = x + 50;
    }
    return result;
}

static void switches(void) {
    EACH(i, edges) for (u64 x = edges[i] - 6; x != edges[i] + 7; x++) {
        dense_64(x), extremes_64(x), signed_32((i32)x), narrow(x), note(shared_targets((u32)x));
    }
}

/* Bodies of `n` stores of one kind and `m` of another take nearly every length around 128 bytes. */
#define TIMES_0(s)
#define TIMES_1(s) s
#define TIMES_2(s) s s
#define TIMES_3(s) s s s
#define TIMES_4(s) s s s s
#define BODY(n, m) TIMES_4(TIMES_##n(p[1] = 1;)) TIMES_4(TIMES_4(p[2] = 2;)) TIMES_##m(p[0] = 3;) TIMES_##n(p[0] = 4;)
#define SPAN(n, m)                                           \
    NOINLINE static void span_##n##_##m(volatile u8 *p) {    \
        do { BODY(n, m) } while (--p[3]);                    \
        if (p[4]++ & 1) { BODY(n, m) }                       \
    }
#define ROW(X, n) X(n, 0) X(n, 1) X(n, 2) X(n, 3) X(n, 4)
#define GRID(X) ROW(X, 0) ROW(X, 1) ROW(X, 2) ROW(X, 3) ROW(X, 4)
GRID(SPAN)

static void jump_lengths(void) {
    u8 bytes[5] = {0};
#define TRY(n, m) bytes[3] = 2, span_##n##_##m(bytes), span_##n##_##m(bytes); EACH(i, bytes) note(bytes[i]);
    GRID(TRY)
}

int main(void) {
    RUN(switches);
    RUN(jump_lengths);
    return 0;
}
