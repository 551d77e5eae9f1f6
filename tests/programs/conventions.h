/* Functions in the other calling conventions. Each side defines them, with its own prefix, and calls the other's. */
#include "test.h"

#define WINDOWS __attribute__((ms_abi, noinline))

typedef struct { i64 a, b, c; } Large;
typedef struct { float x, y; } Small;

#define CONVENTIONS(prefix) \
    WINDOWS double prefix##mixed(i32 a, double b, i8 c, float d, i64 e, double f, i16 g) { \
        char text[80]; \
        snprintf(text, sizeof text, "%d %g %d %g %ld %g %d", a, b, c, d, e, f, g); \
        puts(text); \
        return b * f + g; \
    } \
    WINDOWS Large prefix##structs(Small small, Large large, i32 x, i32 y) { \
        return (Large){large.c + x, large.a * small.x, small.y - y}; \
    } \
    WINDOWS double prefix##variadic(i32 count, ...) { \
        __builtin_ms_va_list list; \
        __builtin_ms_va_start(list, count); \
        double sum = 0; \
        while (count-- > 0) { \
            sum = sum * 3 + __builtin_va_arg(list, double); \
            sum += __builtin_va_arg(list, i32); \
        } \
        __builtin_ms_va_end(list); \
        return sum; \
    } \
    __attribute__((preserve_most, noinline)) i64 prefix##most(i64 a, i64 b) { return printf("%ld %g\n", a, b / 3.0); } \
    __attribute__((preserve_all, noinline)) void prefix##all(i64 a, double b) { printf("%ld %g\n", a, b); }

WINDOWS double own_mixed(i32, double, i8, float, i64, double, i16), peer_mixed(i32, double, i8, float, i64, double, i16);
WINDOWS Large own_structs(Small, Large, i32, i32), peer_structs(Small, Large, i32, i32);
WINDOWS double own_variadic(i32, ...), peer_variadic(i32, ...);
__attribute__((preserve_most)) i64 own_most(i64, i64), peer_most(i64, i64);
__attribute__((preserve_all)) void own_all(i64, double), peer_all(i64, double);

/* As pointers, since lazy binding does not keep the registers that these do. */
typedef struct {
    __typeof__(own_mixed) *mixed;
    __typeof__(own_structs) *structs;
    __typeof__(own_variadic) *variadic;
    __typeof__(own_most) *most;
    __typeof__(own_all) *all;
} Functions;

/* Many values live across the calls, in whichever registers the conventions let them. */
static inline void call_all(const Functions *to) {
    i64 a = edges[2], b = edges[3], c = edges[4], d = edges[5], e = edges[6], f = edges[7], g = edges[8], h = edges[9];
    double p = edges[10], q = edges[11], r = edges[12], s = edges[13], t = edges[14], u = edges[15];
    for (int round = 0; round < 3; round++) {
        if (round == 0) {
            p += to->mixed(1, 2.5, -3, 4.25f, 5, 6.5, -7) + to->variadic(3, 1.5, 2, 3.5, 4, 5.5, 6);
            Large large = to->structs((Small){2, 9}, (Large){10, 20, 30}, 4, 5);
            a += large.a + large.b * 100 + large.c * 10000;
        } else if (round == 1) {
            b += to->most(c, d);
        } else {
            to->all(e, q);
        }
        a += b, b ^= c, c += d, d ^= e, e += f, f ^= g, g += h, h ^= a;
        p += q, q -= r, r += s, s -= t, t += u, u -= p;
    }
    printf("%ld %ld %ld %ld %ld %ld %ld %ld %g %g %g %g %g %g\n", a, b, c, d, e, f, g, h, p, q, r, s, t, u);
}

const Functions *peer_functions(void);
void peer_call_all(const Functions *);
