/* Integer operations at every width, with operands in registers, in memory and as constants. */
#include "test.h"

#define WIDTHS(X) X(8) X(16) X(32) X(64)

#define ARITHMETIC(W)                                                                       \
    static inline __attribute__((always_inline)) void operate_##W(u##W a, u##W b) {         \
        i##W x = (i##W)a, y = (i##W)b;                                                      \
        note((u##W)(a + b)), note((u##W)(a - b)), note((u##W)(1u * a * b)), note((u##W)-a); \
        note((i##W)(a + b)), note((i##W)(1u * a * b)), note((u##W)(a & ~b)), note(x ^ y);   \
        note((a < b) | (a <= b) << 1 | (x < y) << 2 | (x >= y) << 3 | (a == b) << 4);       \
        note((u##W)(a + b) < a), note((i##W)(a - b) < 0), note((i##W)(a - b) > 0);          \
        note(a < b ? a : b), note(x > y ? x : y), note(x < 0 ? (u##W)-a : a);               \
        if ((a & b) != 0)                                                                   \
            note(1);                                                                        \
    }                                                                                       \
    static void arithmetic_##W(void) {                                                      \
        EACH(i, edges) {                                                                    \
            u##W a = (u##W)edges[i];                                                        \
            EACH(j, edges) operate_##W(a, (u##W)edges[j]);                                  \
            operate_##W(a, 0), operate_##W(1, a), operate_##W(a, (u##W)-1);                 \
            operate_##W(a, 128), operate_##W(a, (u##W)0x80000000), operate_##W(a, a);       \
        }                                                                                   \
        operate_##W(200, 100), operate_##W((u##W)-1, (u##W)-1), operate_##W((u##W)1 << (W - 1), 1); \
    }

#define SHIFT(W, a, n)                                                                 \
    (note((u##W)((u64)a << (n))), note(a >> (n)), note((i##W)a >> (n)),                \
     note((u##W)((u64)a << (n) | a >> (-(n) & (W - 1)))), note((u##W)((u64)a << (n)) >> (n)))
#define ROTATE(W, a, n) (note(__builtin_rotateleft##W(a, n)), note(__builtin_rotateright##W(a, n)))
#define SHIFTS(W)                                                                      \
    static void shifts_##W(void) {                                                     \
        EACH(i, edges) {                                                               \
            u##W a = (u##W)edges[i];                                                   \
            for (u32 n = 0; n < W + 2; n++)                                            \
                SHIFT(W, a, n & (W - 1)), ROTATE(W, a, n);                             \
            SHIFT(W, a, 0), SHIFT(W, a, 1), SHIFT(W, a, 3), SHIFT(W, a, W - 1);        \
            ROTATE(W, a, 0), ROTATE(W, a, 1), ROTATE(W, a, W), ROTATE(W, a, W + 1);    \
        }                                                                              \
    }

/* The operands are used again afterwards, so they must survive in registers other than rax and rdx. */
#define DIVIDE(W, a, divisor) ({                                                \
    u##W d = (u##W)(divisor);                                                   \
    if (d != 0) {                                                               \
        note((u##W)(a / d) + (u64)a), note((u##W)(a % d) + (u64)d);             \
        if ((i##W)a != INT##W##_MIN || (i##W)d != -1)                           \
            note((i##W)((i##W)a / (i##W)d)), note((i##W)((i##W)a % (i##W)d));   \
    }                                                                           \
})
#define DIVISION(W)                                                                                  \
    static void division_##W(void) {                                                                 \
        EACH(i, edges) {                                                                             \
            u##W a = (u##W)edges[i];                                                                 \
            EACH(j, edges) DIVIDE(W, a, edges[j]);                                                   \
            DIVIDE(W, a, 0), DIVIDE(W, a, 1), DIVIDE(W, a, -1), DIVIDE(W, a, 2), DIVIDE(W, a, -2);   \
            DIVIDE(W, a, 3), DIVIDE(W, a, 7), DIVIDE(W, a, -7), DIVIDE(W, a, 10), DIVIDE(W, a, 14);  \
            DIVIDE(W, a, 64), DIVIDE(W, a, -64), DIVIDE(W, a, 641), DIVIDE(W, a, 1000000007);        \
            DIVIDE(W, a, INT##W##_MIN), DIVIDE(W, a, INT##W##_MAX), DIVIDE(W, a, INT##W##_MIN + 1);  \
        }                                                                                            \
    }

/* Selecting zero invites a flag-clobbering xor between the operation and its consumer. */
#define CHECKED(T, operation) ({                                   \
    T result;                                                      \
    _Bool overflowed = __builtin_##operation##_overflow((T)a, (T)b, &result); \
    note(overflowed ? 0 : result), note(result), note(overflowed); \
})
#define OVERFLOW(W)                                                     \
    static void overflow_##W(void) {                                    \
        EACH(i, edges) EACH(j, edges) {                                 \
            u64 a = edges[i], b = edges[j];                             \
            CHECKED(i##W, add), CHECKED(i##W, sub), CHECKED(i##W, mul); \
            CHECKED(u##W, add), CHECKED(u##W, sub), CHECKED(u##W, mul); \
        }                                                               \
    }

#define IN_MEMORY(W)                                                            \
    NOINLINE static void update_##W(u##W *cell, u##W x) {                       \
        cell[1] += x, cell[2] -= 1, cell[3] &= x, cell[4] ^= (u##W)0x80000080;  \
        cell[5] >>= x & 7, cell[6] = (u##W)-cell[6], cell[7] = x - cell[7];     \
        if (--cell[8] == 0 || cell[1] > 100)                                    \
            cell[9] |= 2;                                                       \
    }                                                                           \
    static void in_memory_##W(void) {                                           \
        EACH(i, edges) {                                                        \
            u##W cells[11];                                                     \
            EACH(j, cells) cells[j] = (u##W)edges[(i + j) % COUNT(edges)];      \
            update_##W(cells, (u##W)edges[i]);                                  \
            EACH(j, cells) note(cells[j]);                                      \
        }                                                                       \
    }

WIDTHS(ARITHMETIC) WIDTHS(SHIFTS) WIDTHS(DIVISION) WIDTHS(OVERFLOW) WIDTHS(IN_MEMORY)

#if !__has_builtin(__builtin_clzg)
#define __builtin_clzg(x, width) ((x) ? __builtin_clz(x) - (32 - width) : width)
#define __builtin_ctzg(x, width) ((x) ? __builtin_ctz(x) : width)
#endif

static void bits(void) {
    EACH(i, edges) {
        u64 a = edges[i];
        u32 b = (u32)a;
        note(__builtin_popcountll(a)), note(__builtin_popcount(b)), note(__builtin_parity(b));
        note(__builtin_bswap64(a)), note(__builtin_bswap32(b)), note(__builtin_bswap16((u16)a));
        note(a ? __builtin_clzll(a) : 64), note(b ? __builtin_ctz(b) : 32), note(__builtin_ffsll((i64)a));
        note(__builtin_clzg((u8)a, 8)), note(__builtin_ctzg((u16)a, 16)), note(a & (a - 1)), note(b & -b);
    }
}

/* More values than registers live across calls, so some come back from spill slots. */
static void upper_bits(void) {
    u32 a = (u32)edges[26], b = a + 0x10000000, c = ~a ^ 0x80000000, d = a * 3, e = a | 5, f = b - 1, g = (u32)edges[20];
    u8 h = (u8)(a + 250);
    u16 k = (u16)(a * 9);
    note(0);
    note(a), note(b), note(c), note(d), note(e), note(f), note(g), note(h), note(k), note((i32)a), note((i8)h);
}

#define RUN_ALL(W) RUN(arithmetic_##W), RUN(shifts_##W), RUN(division_##W), RUN(overflow_##W), RUN(in_memory_##W);

int main(void) {
    WIDTHS(RUN_ALL)
    RUN(bits);
    RUN(upper_bits);
    return 0;
}
