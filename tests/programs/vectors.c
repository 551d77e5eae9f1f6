/* Generic vectors that fill part of a register, one, or several; and vectors in memory and across calls. */
#include "vectors.h"

#include <sys/mman.h>

#define CONVERT __builtin_convertvector
#define AS __builtin_bit_cast
#define SHUFFLE __builtin_shufflevector

#define COMPARISONS(a, b) (NOTE(a == b), NOTE(a != b), NOTE(a < b), NOTE(a <= b), NOTE(a > b), NOTE(a >= b))

#define INTEGERS(type, unsigned_type)                                                                            \
    static void type##_integers(void) {                                                                          \
        ROUNDS {                                                                                                 \
            type a = ANY(type), b = ANY(type);                                                                   \
            unsigned_type x = (unsigned_type)a, y = (unsigned_type)b;                                            \
            const int most = 8 * sizeof a[0] - 1;                                                                \
            __typeof__(a[0]) count = next_bits() & most;                                                         \
            NOTE(x + y), NOTE(x - y), NOTE(x * y), NOTE(x * 10), NOTE(~x & y), NOTE(x | y), NOTE(x / 7);         \
            NOTE(x << 3), NOTE(a >> 3), NOTE(a >> most), NOTE(a >> count), NOTE(x << count);                     \
            NOTE(a >> (b & most)), NOTE(x << 5 | x >> (most - 4));                                               \
            COMPARISONS(a, b);                                                                                   \
            NOTE(a < b ? a : ~b), NOTE((a > 3) & (b < 100) ? b : a);                                             \
            NOTE(__builtin_elementwise_min(a, b)), NOTE(__builtin_elementwise_max(a, b));                        \
            NOTE(__builtin_elementwise_add_sat(a, b)), NOTE(__builtin_elementwise_sub_sat(a, b));                \
            note(__builtin_reduce_add(x)), note(__builtin_reduce_xor(x)), note(__builtin_reduce_max(a));         \
            note(__builtin_reduce_or(a == b)), note(__builtin_reduce_and(a != b));                               \
            a[1] = b[LANES(b) - 1], a[round % LANES(a)] = b[next_bits() % LANES(b)];                             \
            NOTE(a);                                                                                             \
        }                                                                                                        \
    }

#define INTEGER_TYPES(X)                                                                                         \
    X(i8x16, u8x16) X(u8x16, u8x16) X(i16x8, u16x8) X(u16x8, u16x8) X(i32x4, u32x4) X(u32x4, u32x4)              \
    X(i64x2, u64x2) X(u64x2, u64x2) X(i8x2, u8x2) X(u8x4, u8x4) X(i16x3, u16x3) X(i32x2, u32x2) X(u32x3, u32x3)  \
    X(i8x32, u8x32) X(u16x16, u16x16) X(i32x16, u32x16) X(i64x3, u64x3) X(u64x8, u64x8)
INTEGER_TYPES(INTEGERS)

#define FLOATS(type)                                                                                             \
    static void type##_floats(void) {                                                                            \
        ROUNDS {                                                                                                 \
            type a = ANY(type), b = ANY(type);                                                                   \
            NOTE(a + b), NOTE(a - b), NOTE(a * b), NOTE(a / b), NOTE(-a), NOTE(a * 3);                           \
            COMPARISONS(a, b);                                                                                   \
            NOTE(a < b ? a : b), NOTE(a > b ? a : b), NOTE(a < b ? b : a), NOTE((a < b) | (a > b));              \
            NOTE(__builtin_elementwise_abs(a)), NOTE(__builtin_elementwise_sqrt(a));                             \
            NOTE(__builtin_elementwise_floor(a)), NOTE(__builtin_elementwise_ceil(a));                           \
            NOTE(__builtin_elementwise_trunc(a)), NOTE(__builtin_elementwise_copysign(a, b));                    \
        }                                                                                                        \
    }

#define FLOAT_TYPES(X) X(f32x2) X(f32x3) X(f32x4) X(f32x8) X(f64x2) X(f64x3) X(f64x8)
FLOAT_TYPES(FLOATS)

#define FROM(lane, n)                                                                                            \
    ({                                                                                                           \
        lane##x##n a = ANY(lane##x##n);                                                                          \
        NOTE(CONVERT(a, i8x##n)), NOTE(CONVERT(a, i16x##n)), NOTE(CONVERT(a, i32x##n));                          \
        NOTE(CONVERT(a, i64x##n)), NOTE(CONVERT(a, f32x##n)), NOTE(CONVERT(a, f64x##n));                         \
        NOTE(CONVERT(a > 2, i8x##n)), NOTE(CONVERT(a > 2, i64x##n)), NOTE(CONVERT(a > 2, f32x##n));              \
    })

#define FROM_FLOAT(lane, n)                                                                                      \
    ({                                                                                                           \
        lane##x##n a = ANY(lane##x##n), small = (a >= 0) & (a < 127) ? a : 9, big = (a > -2e9f) & (a < 2e9f) ? a : 9;  \
        NOTE(CONVERT(a, f32x##n)), NOTE(CONVERT(a, f64x##n)), NOTE(CONVERT(big, i32x##n));                       \
        NOTE(CONVERT(big, i64x##n)), NOTE(CONVERT(-small, i8x##n)), NOTE(CONVERT(small * 500, u16x##n));  \
    })

#define CONVERSIONS(n)                                                                                           \
    static void conversions_of_##n(void) {                                                                       \
        ROUNDS {                                                                                                 \
            FROM(i8, n), FROM(u8, n), FROM(i16, n), FROM(u16, n), FROM(i32, n), FROM(u32, n), FROM(i64, n);      \
            FROM_FLOAT(f32, n), FROM_FLOAT(f64, n);                                                              \
        }                                                                                                        \
    }
CONVERSIONS(2) CONVERSIONS(3) CONVERSIONS(4) CONVERSIONS(16)

static void shuffles(void) {
    ROUNDS {
        i32x4 a = ANY(i32x4), b = ANY(i32x4);
        i16x16 c = ANY(i16x16), d = ANY(i16x16);
        f32x3 e = ANY(f32x3), f = ANY(f32x3);
        u8x8 g = ANY(u8x8);
        NOTE(a.wzyx), NOTE(a.yyyy), NOTE(a.hi), NOTE(SHUFFLE(a, b, 0, 4, 1, 5)), NOTE(SHUFFLE(a, b, 7, 1, 6, 0));
        NOTE(SHUFFLE(a, b, 1, 2, 3, 4)), NOTE(SHUFFLE(a, b, 0, 1, 2, 3, 4, 5, 6, 7)), NOTE(c.even), NOTE(c.odd);
        NOTE(SHUFFLE(c, d, 31, 0, 9, 17, 25, 3, 3, 12)), NOTE(SHUFFLE(e, f, 5, 3, 0, 2)), NOTE(g.s76543210);
        NOTE(((i32x4){b[2], a[0], b[2], a[3]})), NOTE(((i32x4){a[1], 7, round, b[0]})), NOTE(SHUFFLE(a, b, 2, 7) < 5);
        NOTE(((i16x4){c[15], d[0], g[3], c[8]})), NOTE((i8x16)a), NOTE((i32x8)c), note(AS(u64, g));
        NOTE(AS(i16x4, next_bits())), NOTE(AS(u8x4, round)), NOTE(AS(i64x2, (u128)next_bits() << 40));
        note_wide(AS(u128, a));
    }
}

/* No access may be wider than its vector, or need alignment. */
static void memory(void) {
    typedef f32x4 loose_floats __attribute__((aligned(1)));
    typedef i16x8 loose_shorts __attribute__((aligned(1)));
    char *pages = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *end = OPAQUE(pages + 4096);
    mprotect(end, 4096, PROT_NONE);
    ROUNDS {
        fill_lanes(end - 64, 64, 1, 0);
        NOTE(ANY(f32x4) * *(loose_floats *)(end - 63)), NOTE(ANY(i16x8) ^ *(loose_shorts *)(end - 17));
        NOTE((f32x4) * (f32 *)(end - 4)), NOTE((f64x2) * (f64 *)(end - 8)), NOTE((u8x16)(u8)end[-1]);
        NOTE((i16x8) * (i16 *)(end - 2)), NOTE(CONVERT(*(u8x4 *)(end - 4), i32x4)), NOTE(CONVERT(*(f32x2 *)(end - 8), f64x2));
        *(u8x2 *)(end - 2) += 3, *(u8x4 *)(end - 8) += 5, *(u16x4 *)(end - 24) *= 7;
        note_lanes(end - 32, 4, 8, 0);
    }
}

/* More vectors than registers stay alive across calls, next to scalars that came out of them. */
static void spills(void) {
#define TWENTY(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18) X(19)
#define DECLARE(n) f64x2 vector##n = ANY(f64x2); f64 scalar##n = vector##n[n & 1];
#define STEP(n) vector##n = next_bits() >> n & 1 ? vector##n.yx : (f64x2){scalar##n, round}, scalar##n = vector##n.x;
#define CHECK(n) NOTE(vector##n), note_float(scalar##n);
    TWENTY(DECLARE)
    ROUNDS { TWENTY(STEP) }
    TWENTY(CHECK)
}

static i32x8 wide_callback(i32x8 a, f32x2 b) { return a * (i32)b.x + (i32)b.y; }
static f32x2 narrow_callback(i16x8 a, i8x8 b) { return CONVERT((a * CONVERT(b, i16x8)).s27, f32x2); }

static void calls(void) {
    ROUNDS {
        i32x4 a = ANY(i32x4), b = ANY(i32x4);
        f32x4 c = ANY(f32x4), d = ANY(f32x4);
        NOTE(peer_many(a, c.x, d.hi, AS(i8x4, a.w), (i16x4)b.zw, c.yzw, b, ~a, a ^ b, a | b, (u8x16)b));
        i32x8 wide = ANY(i32x8);
        NOTE(peer_wide(a.x, wide, ANY(f64x8), b.y));
        struct mixed mixed = peer_mixed((struct mixed){c.lo, a.z}, ANY(i8x2));
        NOTE(mixed.pair), note(mixed.tag);
        NOTE(peer_variadic(10, c, d, c, c, d, d, c, d, -c, c.wzyx));
    }
    NOTE(peer_calls(wide_callback, narrow_callback));
}

int main(void) {
#define RUN_INTEGERS(type, unsigned_type) RUN(type##_integers);
#define RUN_FLOATS(type) RUN(type##_floats);
    INTEGER_TYPES(RUN_INTEGERS)
    FLOAT_TYPES(RUN_FLOATS)
    RUN(conversions_of_2), RUN(conversions_of_3), RUN(conversions_of_4), RUN(conversions_of_16);
    RUN(shuffles), RUN(memory), RUN(spills), RUN(calls);
}
