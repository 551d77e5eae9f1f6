/* Arithmetic obeys the rounding mode and raises its exceptions, each where the program says. */
#pragma STDC FENV_ACCESS ON
#include "test.h"
#include <fenv.h>
#include <immintrin.h>
#include <math.h>

static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
static volatile double numbers[] = {0.0, -0.0, 1.0, -2.5, 0.1, 3.0, 1e-310, 1e308, 16777217.0, INFINITY, NAN};

/* The value, and the exceptions that it took to get it. */
#define OBSERVE(expression) do { \
    feclearexcept(FE_ALL_EXCEPT); \
    __auto_type value = (expression); \
    note(fetestexcept(FE_ALL_EXCEPT)); \
    note_float(value); \
    note_float(value - (double)value); \
} while (0)

#define ARITHMETIC(name, type, suffix) static void name(void) { \
    EACH(i, numbers) { \
        type a = numbers[i]; \
        OBSERVE(__builtin_sqrt##suffix(a)); OBSERVE(__builtin_rint##suffix(a)); \
        OBSERVE(__builtin_nearbyint##suffix(a)); OBSERVE(__builtin_floor##suffix(a)); \
        OBSERVE((float)a); OBSERVE((double)a); OBSERVE(-a); \
        if (a > -1e9 && a < 1e9) { OBSERVE((i32)a); OBSERVE((i64)a); OBSERVE(__builtin_lrint##suffix(a)); } \
        if (a >= 0 && a < 1e9) { OBSERVE((u32)a); OBSERVE((u64)(a * 1e10f)); } \
        EACH(j, numbers) { \
            type b = numbers[j]; \
            OBSERVE(a + b); OBSERVE(a - b); OBSERVE(a * b); OBSERVE(a / b); OBSERVE(a * b + a); \
            OBSERVE(a < b); OBSERVE(a >= b); OBSERVE(a == b); OBSERVE(a != b); OBSERVE(__builtin_isless(a, b)); \
            OBSERVE(__builtin_copysign##suffix(a, b)); \
        } \
    } \
    EACH(i, edges) { OBSERVE((type)edges[i]); OBSERVE((type)(i64)edges[i]); OBSERVE((type)(u32)edges[i]); } \
}

ARITHMETIC(singles, float, f)
ARITHMETIC(doubles, double, )
ARITHMETIC(extendeds, long double, l)

/* Nothing here may be folded, merged, hoisted or dropped. */
static void motion(void) {
    int mode = fegetround();
    double x = numbers[4], y = numbers[5];
    OBSERVE(1.0 / 3.0);
    OBSERVE(x - x);
    EACH(i, modes) {
        fesetround(modes[i]);
        note_float(x / y);
    }
    fesetround(mode);
    feclearexcept(FE_ALL_EXCEPT);
    (void)(y / 0.0);
    if (numbers[0] != 0)
        note_float(x * 1e308 * 1e308);
    note(fetestexcept(FE_ALL_EXCEPT));
}

static void vectors(void) {
    EACH(i, numbers) {
        __m128d a = {numbers[i], 1.5}, b = {3.0, numbers[i]};
        __m128 c = {numbers[i], 2.5, -0.5, 4};
        OBSERVE((a / b)[0]); OBSERVE((a + b)[1]); OBSERVE(_mm_sqrt_pd(a)[0]); OBSERVE(_mm_hadd_pd(a, b)[1]);
        OBSERVE(_mm_cvtsd_si32(a)); OBSERVE(_mm_cvtsd_si64(a)); OBSERVE(_mm_cvttss_si32(c));
        OBSERVE(_mm_cvtps_epi32(c)[0]); OBSERVE(_mm_cvtpd_ps(a)[0]); OBSERVE(_mm_cvtsd_ss(c, a)[0]);
        OBSERVE(_mm_round_pd(a, _MM_FROUND_CUR_DIRECTION)[1]); OBSERVE(_mm_round_ss(c, c, _MM_FROUND_RINT)[0]);
        OBSERVE(_mm_min_sd(a, b)[0]); OBSERVE(_mm_movemask_pd(_mm_cmplt_sd(b, a))); OBSERVE(_mm_rcp_ss(c)[1]);
        OBSERVE(_mm_comilt_sd(a, b)); OBSERVE(_mm_ucomieq_sd(a, b)); OBSERVE(_mm_comineq_ss(c, c));
    }
}

int main(void) {
    EACH(i, modes) {
        fesetround(modes[i]);
        RUN(singles);
        RUN(doubles);
        RUN(extendeds);
        RUN(motion);
        RUN(vectors);
    }
}
