/* Parallel moves and spills: loop variables that trade places, with and without registers to spare. */
#include "test.h"

static void swaps(void) {
    u64 a = edges[25], b = edges[26], old = 0, copy = 0;
    u32 c = 3;
    u8 d = 4;
    double x = 1.5, y = -2;
    float z = 7;
    for (u32 i = OPAQUE(7); i > 0; i--) {
        old = a, a = b, b = old, copy = a;
        u32 t = c;
        c = d, d = (u8)(t + 200);
        double u = x;
        x = y, y = z, z = (float)u;
    }
    note(a), note(b), note(old), note(copy), note(c), note(d), note_float(x), note_float(y), note_float(z);
}

#define TWENTY(X)                                                                       \
    X(0, 1) X(1, 2) X(2, 3) X(3, 4) X(4, 5) X(5, 6) X(6, 7) X(7, 8) X(8, 9) X(9, 10)    \
    X(10, 11) X(11, 12) X(12, 13) X(13, 14) X(14, 15) X(15, 16) X(16, 17) X(17, 18) X(18, 19) X(19, 20)
#define DECLARE(i, next) u64 n##i = edges[i]; double f##i = (double)edges[next];
#define ROTATE(i, next) n##i = n##next, f##i = f##next;
#define MIX(i, next) n##i += n##next >> (i & 7), f##i = f##i / 2 + f##next;
#define SHOW(i, next) note(n##i), note_float(f##i);

/* One cycle through more values than there are registers needs moves from stack to stack. */
static void long_cycle(void) {
    TWENTY(DECLARE)
    for (u32 i = OPAQUE(27); i > 0; i--) {
        u64 n20 = n0;
        double f20 = f0;
        TWENTY(ROTATE)
    }
    TWENTY(SHOW)
}

/* Calls on a rare path, a division and a shift all want particular registers while every one is taken. */
static void pressure(void) {
    TWENTY(DECLARE)
    for (u32 i = OPAQUE(50); i > 0; i--) {
        u64 n20 = n3 / (n7 | 1) + (n11 << (n13 & 63));
        double f20 = i;
        if (n20 % 5 == 0) {
            note(n20);
            TWENTY(ROTATE)
        } else {
            TWENTY(MIX)
        }
    }
    TWENTY(SHOW)
}

NOINLINE static u64 weigh(u64 a, u64 b, u64 c, u64 d, u64 e, u64 f, u64 g, u64 h) {
    return a + 3 * b + 5 * c + 7 * d + 11 * e + 13 * f + 17 * g + 19 * h;
}

NOINLINE static u64 permute(u64 a, u64 b, u64 c, u64 d, u64 e, u64 f, u64 g, u64 h) {
    return a & 1 ? weigh(b, a, d, e, c, h, f, g) : weigh(h, a, a, b, b, g, g, c);
}

static void arguments(void) {
    for (int i = 0; i < 2; i++)
        note(permute(edges[i], edges[2], edges[3], edges[4], edges[5], edges[6], edges[7], edges[8]));
}

int main(void) {
    RUN(swaps);
    RUN(long_cycle);
    RUN(pressure);
    RUN(arguments);
    return 0;
}
