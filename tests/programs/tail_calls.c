/* Guaranteed tail calls: the target's address and every argument survive, and the stack does not grow. */
#include "test.h"

#define TAIL __attribute__((musttail)) return
/* Far more frames than the stack could hold. */
enum { TRIPS = 2000001 };

/* Every argument register is in use, and so are four stack slots. */
#define PARAMETERS                                                                                       \
    u64 n, u64 a, u64 b, u64 c, u64 d, u64 e, u64 f, u64 g, u64 h, double p, double q, double r, double s, \
        double t, double u, double v, double w, double x
typedef u64 Step(PARAMETERS);
static Step rotate, swap, finish;
static Step *volatile steps[] = {rotate, swap, finish};

NOINLINE static u64 rotate(PARAMETERS) {
    TAIL steps[n ? 1 : 2](n - 1, b, c, d, e, f, g, h, a + n, q, r, s, t, u, v, w, x, p);
}

/* The call makes this function save registers, which it must restore without losing the target. */
NOINLINE static u64 swap(PARAMETERS) {
    Step *next = steps[n ? 0 : 2];
    note(a ^ h);
    TAIL next(n - 1, a, b, c, e, d, g, f, h * 3, x, q, r, s, t, u, v, w, p + 1);
}

NOINLINE static u64 finish(PARAMETERS) {
    note(a), note(b), note(c), note(d), note(e), note(f), note(g), note(h);
    note_float(p), note_float(q), note_float(r), note_float(s), note_float(t);
    note_float(u), note_float(v), note_float(w), note_float(x);
    return n;
}

static void full_registers(void) { note(steps[0](TRIPS, 1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8, 9)); }

/* The hidden pointer to the result is handed on. */
typedef struct { u64 items[4]; } Large;
static Large odd(u64 n, u64 sum);

NOINLINE static Large even(u64 n, u64 sum) {
    if (n == 0)
        return (Large){{sum, 1, 2, 3}};
    TAIL odd(n - 1, sum + n);
}

NOINLINE static Large odd(u64 n, u64 sum) {
    if (n == 0)
        return (Large){{4, 5, 6, sum}};
    volatile u8 frame[100];
    frame[n % 100] = (u8)n;
    TAIL even(n - 1, sum * 3 + frame[n % 100]);
}

static void result_in_memory(void) {
    Large result = even(OPAQUE(TRIPS), 0);
    EACH(i, result.items) note(result.items[i]);
}

/* Structs on the stack change places, stay where they are, and come from the frame that is about to go. */
typedef struct { u64 items[40]; } Huge;

NOINLINE static u64 juggle(u64 n, Large a, Large b, Huge c, Large stays, long double x, Huge d) {
    if (n == 0)
        return a.items[0] + 3 * b.items[3] + 5 * c.items[39] + 7 * d.items[1] + 11 * stays.items[2] + (u64)x;
    a.items[n % 4] += n, c.items[n % 40] ^= b.items[0], stays.items[2]++;
    if (n % 3)
        TAIL juggle(n - 1, b, a, d, stays, x + 1, c);
    Large fresh = {{b.items[1], n, a.items[0], a.items[3]}};
    TAIL juggle(n - 1, fresh, a, c, stays, x, d);
}

static void structs_by_value(void) {
    Large a = {{1, 2, 3, 4}}, b = {{5, 6, 7, 8}};
    note(juggle(OPAQUE(TRIPS / 10), a, b, (Huge){{9, [39] = 10}}, b, 0.5, (Huge){{11, 12}}));
}

int main(void) {
    RUN(structs_by_value);
    RUN(full_registers);
    RUN(result_in_memory);
    return 0;
}
