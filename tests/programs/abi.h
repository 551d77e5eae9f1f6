/* Functions and calls to them, compiled once by each compiler. abi.c joins each side's calls to each side's functions. */
#include <stdarg.h>
#include "test.h"

typedef struct { i8 a, b, c; } Bytes;
typedef struct { i32 a, b, c; } Words;
typedef struct { i64 a, b; } Pair;
typedef struct { double a, b; } Doubles;
typedef struct { double a; i64 b; } DoubleFirst;
typedef struct { i32 a; float b; double c; } Mixed;
typedef struct { i16 a[7]; } Odd;
typedef struct { i64 a[9]; } Large;
typedef struct { _Alignas(16) i64 a; i8 b[20]; } Aligned;
typedef struct { _Alignas(64) i64 a; } CacheLine;
typedef struct __attribute__((packed)) { i8 a; i64 b; } Packed;

/* Optimised code relies on its caller to extend these to 32 bits. */
static i32 narrow(_Bool a, i8 b, u8 c, i16 d, u16 e) { return a + 3 * b + 5 * c + 7 * d + 11 * e; }
static i8 narrow_result(i32 x) { return (i8)(x * 77); }
static _Bool bool_result(i32 x) { return x > 100; }

static double many(i8 a, double b, i16 c, float d, i32 e, double f, i64 g, float h, u8 i, double j, u16 k, float l,
                   i8 m, double n, i16 o, float p, i64 q, float r, double s, _Bool t) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j + 11 * k + 12 * l + 13 * m +
           14 * n + 15 * o + 16 * p + 17 * q + 18 * r + 19 * s + 20 * t;
}

static Bytes bytes(Bytes s) { return (Bytes){s.c, s.a, (i8)(s.b + 1)}; }
static Words words(Words s, Words t) { return (Words){s.c + t.a, s.a - t.b, s.b * t.c}; }
static Doubles doubles(Doubles s, float x) { return (Doubles){s.b * x, s.a - x}; }
static DoubleFirst mixed(Mixed s, DoubleFirst t) { return (DoubleFirst){s.b + s.c * t.a, s.a + t.b}; }
static Odd odd(Odd s) { s.a[6] += s.a[0]; return s; }

/* The callee owns its copy, so the caller must not see this write. */
static Large large(i32 before, Large s, i32 after) { s.a[0] += before, s.a[8] -= after; return s; }
static i64 in_memory(Packed p, Large l, Aligned s) { return p.a + p.b + l.a[8] + s.a + s.b[19]; }

/* One register is left, so the wide argument goes to the stack and the one after it takes the register. */
static Pair split_pair(i64 a, i64 b, i64 c, i64 d, i64 e, Pair s, i8 last) {
    return (Pair){a + b + c + d + e + s.a, s.b * last};
}
static i128 split_wide(i64 a, i64 b, i64 c, i64 d, i64 e, i128 wide, i8 last) {
    return a + b + c + d + e + wide * last;
}
static i128 aligned_wide(i64 a, i64 b, i64 c, i64 d, i64 e, i64 f, i32 g, i128 wide) {
    return wide - (a + b + c + d + e + f + g);
}

static double variadic(int count, ...) {
    va_list list;
    va_start(list, count);
    double sum = 0;
    while (count-- > 0) {
        sum = sum * 2 + va_arg(list, double);
        sum += va_arg(list, int);
    }
    va_end(list);
    return sum;
}

/* Only right if the caller kept the stack aligned. */
static u64 misalignment(void) {
    _Alignas(16) char local[16];
    return OPAQUE((u64)local) % 16;
}

/* `va_arg` finds such a struct only if the caller aligned the stack for it. */
static i64 cache_lines(Large first, CacheLine fixed, ...) {
    va_list list;
    va_start(list, fixed);
    i64 sum = first.a[8] + 3 * fixed.a + 5 * va_arg(list, Large).a[0];
    sum += 7 * va_arg(list, CacheLine).a;
    va_end(list);
    return sum;
}

/* Needs every callee-saved register. */
static u64 crowded(u64 x) {
    u64 a = OPAQUE(x + 1), b = OPAQUE(x * 3), c = OPAQUE(x ^ 5), d = OPAQUE(x - 7), e = OPAQUE(~x), f = OPAQUE(x << 2);
    u64 g = (u64)snprintf(NULL, 0, "%d", (int)x);
    return ((((a * g + b) * g + c) * g + d) * g + e) * g + f;
}

#define FUNCTIONS(X)                                                                                        \
    X(narrow) X(narrow_result) X(bool_result) X(many) X(bytes) X(words) X(doubles) X(mixed) X(odd) X(large) \
    X(in_memory) X(split_pair) X(split_wide) X(aligned_wide) X(variadic) X(misalignment) X(crowded) \
    X(cache_lines)
#define FIELD(name) __typeof__(name) *name;
#define ADDRESS(name) name,

typedef struct { FUNCTIONS(FIELD) } Functions;
static const Functions functions = {FUNCTIONS(ADDRESS)};

static void call_scalars(const Functions *f, i32 x) {
    note(f->narrow(x > 5, (i8)(x * 3), (u8)(x + 200), (i16)(x * 1000), (u16)-x));
    note(f->narrow_result(x) + f->bool_result(x));
    note_float(f->many((i8)x, .5, -3, 1.5f, x, 2, -9, 4, 250, 6, 65000, 8, -7, 9, -300, 10, 1L << 40, 11, 12, x & 1));
    note_wide(f->split_wide(1, 2, 3, 4, 5, (i128)x * ((i128)1 << 70) + 6, -7));
    note_wide(f->aligned_wide(1, 2, 3, 4, 5, 6, x, (i128)9 << 90));
    note_float(f->variadic(9, 1., 1, 2., 2, 3., 3, 4., 4, 5., 5, 6., 6, 7., 7, 8., 8, 9., x));
    note(f->misalignment());
    u64 a = f->crowded(x), b = f->crowded(a), c = f->crowded(b), d = f->crowded(c), e = f->crowded(d);
    note(f->crowded(e) + a + 2 * b + 3 * c + 4 * d + 5 * e);
}

static void call_structs(const Functions *f, i32 x) {
    Bytes b = f->bytes((Bytes){(i8)x, -2, 3});
    note(b.a), note(b.b), note(b.c);
    Words w = f->words((Words){x, 2, 3}, (Words){4, 5, -6});
    note(w.a), note(w.b), note(w.c);
    Doubles d = f->doubles((Doubles){x, 2.5}, 4);
    note_float(d.a), note_float(d.b);
    DoubleFirst m = f->mixed((Mixed){x, 1.5f, 2}, (DoubleFirst){3, 4});
    note_float(m.a), note(m.b);
    Odd o = f->odd((Odd){{(i16)x, 2, 3, 4, 5, 6, 7}});
    EACH(i, o.a) note(o.a[i]);
    Large before = {{1, 2, 3, 4, 5, 6, 7, 8, x}}, after = f->large(10, before, 20);
    EACH(i, after.a) note(before.a[i] * 1000 + after.a[i]);
    note(f->in_memory((Packed){1, x}, after, (Aligned){5, {[19] = 6}}));
    note(f->cache_lines(before, (CacheLine){x}, after, (CacheLine){-9}));
    Pair p = f->split_pair(1, 2, 3, 4, 5, (Pair){6, x}, -8);
    note(p.a), note(p.b);
}

static u64 call_all(const Functions *f) {
    digest = 0;
    for (i32 x = -1000; x < 1000; x += 171) {
        call_scalars(f, x);
        call_structs(f, x);
    }
    return digest;
}

const Functions *peer_functions(void);
u64 peer_call_all(const Functions *f);
