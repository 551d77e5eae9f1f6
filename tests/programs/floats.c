/* Floating point on NaN, infinities and both zeros: comparisons in every role, conversions, and folded loads. */
#include <math.h>
#include <sys/mman.h>
#include "test.h"

#pragma STDC FP_CONTRACT OFF

static volatile double values[] = {0.0, -0.0, 1, -1, 0.5, -2.5, 3.5, 0.1, 1e-310, 1e30, -1e300, INFINITY, -INFINITY, NAN};

/* As a value, a select, and a branch whose edges carry different values to one block. */
#define USE(condition) ({                          \
    note(condition), note((condition) ? 5 : 9);    \
    note_float((condition) ? a : b);               \
    u64 p = 1, q = 2;                              \
    if (condition)                                 \
        p = 2, q = 1, note(0);                     \
    note(p * 10 + q);                              \
})
#define BOTH_WAYS(condition) (USE(condition), USE(!(condition)))

#define TESTS(T, f)                                                                                        \
    static inline __attribute__((always_inline)) void compare_##T(T a, T b) {                              \
        BOTH_WAYS(a == b), BOTH_WAYS(a < b), BOTH_WAYS(a <= b), BOTH_WAYS(a > b), BOTH_WAYS(a >= b);       \
        BOTH_WAYS(__builtin_islessgreater(a, b)), BOTH_WAYS(__builtin_isunordered(a, b));                  \
    }                                                                                                      \
    static void comparisons_##T(void) {                                                                    \
        EACH(i, values) EACH(j, values) compare_##T((T)values[i], (T)values[j]);                           \
        EACH(i, values) { T a = (T)values[i]; compare_##T(a, a), compare_##T(a, 0), compare_##T(NAN, a); } \
        compare_##T(NAN, NAN), compare_##T(0.0, -0.0);                                                     \
    }                                                                                                      \
    static void arithmetic_##T(void) {                                                                     \
        EACH(i, values) {                                                                                  \
            T a = (T)values[i];                                                                            \
            EACH(j, values) {                                                                              \
                T b = (T)values[j];                                                                        \
                note_float(a + b), note_float(a - b), note_float(a * b), note_float(a / b);                \
                note_float(copysign##f(a, b)), note_float(fmod##f(a, b));                                  \
                /* C does not say which of two zeros is the smaller. */                                    \
                if (a != 0 || b != 0)                                                                      \
                    note_float(fmin##f(a, b)), note_float(fmax##f(a, b));                                  \
            }                                                                                              \
            /* None of these is the identity that it is for integers. */                                   \
            note_float(a + 0), note_float(0 - a), note_float(a * 0), note_float(a - a), note_float(a / a); \
            note_float(-a), note_float(a / 3), note_float(a / 4), note_float((a + (T)1e20) - (T)1e20);     \
            note_float(fabs##f(a)), note_float(sqrt##f(a)), note_float(floor##f(a));                       \
            note_float(ceil##f(a)), note_float(trunc##f(a)), note_float(rint##f(a));                       \
            note_float(round##f(a)), note(!!isnan(a) | !!isinf(a) << 1 | !!isfinite(a) << 2);              \
        }                                                                                                  \
    }                                                                                                      \
    static void conversions_##T(void) {                                                                    \
        EACH(i, edges) {                                                                                   \
            u64 n = edges[i];                                                                              \
            note_float((T)n), note_float((T)(i64)n), note_float((T)(u32)n), note_float((T)(i32)n);         \
            note_float((T)(u8)n), note_float((T)(i16)n), note_float((T)(n + 0x8000000401)), note(n);       \
            T x = (T)n * (T)0.75;                                                                          \
            note((u64)x), note_float(x), note((i64)(-x / 2));                                              \
            if (x < (T)4e9)                                                                                \
                note((u32)x), note((i32)(-x / 2)), note_float(x);                                          \
            if (x < 127)                                                                                   \
                note((u8)x), note((i8)-x), note((u16)x);                                                   \
        }                                                                                                  \
    }                                                                                                      \
    /* A load folded into a 16-byte operation would reach into the unmapped page. */                       \
    NOINLINE static void last_bytes_##T(const T *last, T other) {                                          \
        note_float(-*last), note_float(fabs##f(*last)), note_float(copysign##f(other, *last));             \
        note_float(copysign##f(*last, other)), note_float(floor##f(*last)), note_float(other * *last);     \
        note_float(other > 0 ? *last : other), note_float(*last < other ? *last : other);                  \
    }                                                                                                      \
    static void page_end_##T(void) {                                                                       \
        char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);        \
        if (pages == MAP_FAILED || mprotect(pages + 4096, 4096, PROT_NONE))                                \
            abort();                                                                                       \
        T *last = (T *)(pages + 4096) - 1;                                                                 \
        *last = -2.5;                                                                                      \
        last_bytes_##T(last, OPAQUE(3));                                                                   \
    }

TESTS(float, f)
TESTS(double, )

int main(void) {
    RUN(comparisons_float), RUN(arithmetic_float), RUN(conversions_float), RUN(page_end_float);
    RUN(comparisons_double), RUN(arithmetic_double), RUN(conversions_double), RUN(page_end_double);
    return 0;
}
