/* 128-bit integers, on pairs of edge values. */
#include "test.h"

#define WIDE(high, low) ((u128)(high) << 64 | (low))

static u128 values[64];

static void arithmetic(void) {
    EACH(i, values) EACH(j, values) {
        u128 a = values[i], b = values[j];
        note_wide(a + b), note_wide(a - b), note_wide(a * b), note_wide(-a);
        note_wide(a & b), note_wide(a | ~b), note_wide(a ^ b);
        note_wide((u128)(u64)a * (u64)b), note_wide((i128)(i64)a * (i64)b);
        note((u64)((u128)(u64)a * (u64)b >> 64));
    }
}

static void division(void) {
    EACH(i, values) EACH(j, values) {
        u128 a = values[i], b = values[j];
        if (b == 0)
            continue;
        note_wide(a / b), note_wide(a % b), note_wide(a / 10), note_wide((i128)a / 16), note_wide((i128)a % -8);
        if (a != (u128)1 << 127 || (i128)b != -1)
            note_wide((i128)a / (i128)b), note_wide((i128)a % (i128)b);
    }
}

static void comparison(void) {
    EACH(i, values) EACH(j, values) {
        u128 a = values[i], b = values[j];
        i128 x = (i128)a, y = (i128)b;
        note((a == b) | (a != b) << 1 | (a < b) << 2 | (a <= b) << 3 | (a > b) << 4 | (a >= b) << 5);
        note((x < y) | (x <= y) << 1 | (x > y) << 2 | (x >= y) << 3 | (x < 0) << 4 | !a << 5);
        note_wide(a < b ? a : b), note_wide(x > y ? x : y), note_wide(i & 1 ? a : 0);
        if (x <= y)
            note(1);
    }
}

#define SHIFT(a, n) (note_wide(a << (n)), note_wide(a >> (n)), note_wide((i128)a >> (n)))

static void shifts(void) {
    EACH(i, values) {
        u128 a = values[i];
        for (unsigned n = 0; n < 128; n++)
            SHIFT(a, n), note_wide(a << n | a >> (-n & 127));
        SHIFT(a, 0), SHIFT(a, 1), SHIFT(a, 63), SHIFT(a, 64), SHIFT(a, 65), SHIFT(a, 127);
    }
    SHIFT(WIDE(0x8000000000000001, 3), 1), SHIFT(WIDE(0x8000000000000001, 3), 64), SHIFT((u128)-5, 65);
}

static void conversions(void) {
    EACH(i, values) {
        u128 a = values[i];
        note_wide((i128)(i8)a), note_wide((u16)a), note_wide((i128)(i32)a), note_wide((u32)a), note_wide((i128)(i64)a);
        note_float((double)a), note_float((double)(i128)a), note_float((float)a);
        note_wide((u128)((double)(a >> 1))), note_wide((i128)((double)((i128)a >> 2)));
    }
    note_wide((i128)(i8)-3), note_wide((i128)INT64_MIN);
}

static void overflow(void) {
    EACH(i, values) EACH(j, values) {
        u128 u;
        i128 s;
        note(__builtin_add_overflow(values[i], values[j], &u)), note_wide(u);
        note(__builtin_sub_overflow((i128)values[i], (i128)values[j], &s)), note_wide(s);
    }
}

static void loop_variables(void) {
    u128 a = 0, b = 1;
    for (int i = OPAQUE(180); i > 0; i--) {
        u128 next = a + b;
        a = b, b = next;
    }
    note_wide(a), note_wide(b);
}

int main(void) {
    static const u64 halves[] = {0, 1, 10, 0x7fffffffffffffff, 0x8000000000000000, -1ull, 0xffffffff, 0xdeadbeefcafef00d};
    EACH(i, values) values[i] = WIDE(OPAQUE(halves[i / 8]), halves[i % 8]);
    RUN(arithmetic);
    RUN(division);
    RUN(comparison);
    RUN(shifts);
    RUN(conversions);
    RUN(overflow);
    RUN(loop_variables);
    return 0;
}
