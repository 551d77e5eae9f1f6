/* Functions of the C library that become a few instructions, or cheaper calls. */
#include "test.h"
#include <fenv.h>
#include <float.h>
#include <math.h>

static volatile double numbers[] = {
    0.0, -0.0, 0.25, -0.25, 0.49999999999999994, 0.49999997f, 0.5, -0.5, 1.5, -1.5, 2.5, -2.5, 2.75, 8388607.5, 8388609.0,
    4503599627370495.5, -4503599627370495.5, 4503599627370497.0, 1e300, DBL_TRUE_MIN, -FLT_TRUE_MIN, INFINITY, -INFINITY, NAN,
};

static void rounding(void) {
    EACH(i, numbers) {
        note_float(round(numbers[i]));
        note_float(roundf(numbers[i]));
    }
}

NOINLINE static void round_in_this_mode(void) {
    EACH(i, numbers) {
        note_float(rint(numbers[i]));
        note_float(rintf(numbers[i]));
        note_float(nearbyint(numbers[i]));
    }
}

static void rounding_modes(void) {
    static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    EACH(i, modes) {
        fesetround(modes[i]);
        round_in_this_mode();
    }
    feclearexcept(FE_INEXACT);
    numbers[0] = nearbyint(numbers[2]);
    note(fetestexcept(FE_INEXACT));
}

/* C leaves open which of two zeros is the lesser, and adding a zero hides that. */
static void extremes(void) {
    EACH(i, numbers) {
        double x = numbers[i];
        note_float(fmin(x, 1.0));
        note_float(fmax(-1.0, x));
        note_float(fmaxf(x, NAN));
        EACH(j, numbers) {
            note_float(fmin(x, numbers[j]) + 0.0);
            note_float(fmaxf(x, numbers[j]) + 0.0f);
        }
    }
}

static void classes(void) {
    EACH(i, numbers) {
        double x = numbers[i];
        for (int repeat = 0; repeat < 2; repeat++, x = (float)x) {
            note(!isnan(x) | !isinf(x) << 1 | !isfinite(x) << 2 | !isnormal(x) << 3);
            note(!isnan((float)x) | !isfinite((float)x) << 1);
        }
    }
}

static void whole_arrays(void) {
    static double in[3 * COUNT(numbers)], out[COUNT(in)];
    EACH(i, in) in[i] = numbers[i % COUNT(numbers)];
    EACH(i, in) out[i] = fmin(round(in[i]), 2.0) + copysign(0.125, in[i]) + pow(in[i], 2);
    EACH(i, in) note_float(out[i]);
}

NOINLINE static void write_to(FILE *file) {
    note(fprintf(file, "%c", OPAQUE(0x141)) > 0);
    note(fprintf(file, "%c", 0xff) > 0);
    note(fprintf(file, "-") > 0);
    int length = fprintf(file, "some text\n");
    note(length < 0 ? -1 : length);
}

static void output(void) {
    char text[32] = "";
    FILE *file = fmemopen(text, sizeof text, "w");
    write_to(file);
    fclose(file);
    EACH(i, text) note(text[i]);

    FILE *read_only = fopen("/dev/null", "r");
    write_to(read_only);
    fclose(read_only);

    note(printf("%c", OPAQUE('A')));
    note(printf("\n"));
}

int main(void) {
    RUN(rounding);
    RUN(rounding_modes);
    RUN(extremes);
    RUN(classes);
    RUN(whole_arrays);
    RUN(output);
}
