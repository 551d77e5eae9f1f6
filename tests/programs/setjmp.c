/* Calls that return twice: what was in the frame at the first return is still there at the second. */
#include <setjmp.h>
#include "test.h"

static jmp_buf *handler;
static char *volatile escaped;

NOINLINE static void throw_from(int depth, int code) {
    u64 a = OPAQUE(1), b = OPAQUE(2), c = OPAQUE(3), d = OPAQUE(4), e = OPAQUE(5), f = OPAQUE(6);
    note(depth);
    if (depth == 0)
        longjmp(*handler, code);
    throw_from(depth - 1, code);
    note(a + b * c + d * e + f);
}

static void counted(void) {
    jmp_buf here;
    volatile int returns = 0;
    handler = &here;
    switch (setjmp(here)) {
    case 0: returns++, throw_from(3, 2); break;
    case 2: returns += 10, throw_from(0, 0); break;
    case 1: returns += 100; break;
    }
    note(returns);
}

/* These values are dead on the first path, whose own values would fit in their spill slots. */
static void spill_slots(void) {
    jmp_buf here;
    handler = &here;
    u64 a = edges[3], b = edges[4], c = edges[5], d = edges[6], e = edges[7], f = edges[8], g = edges[9];
    double x = (double)edges[10];
    if (setjmp(here)) {
        note(a), note(b), note(c), note(d), note(e), note(f), note(g), note_float(x);
        return;
    }
    u64 h = edges[11], i = edges[12], j = edges[13], k = edges[14], l = edges[15], m = edges[16], n = edges[17];
    double y = (double)edges[2];
    note(0), note(h), note(i), note(j), note(k), note(l), note(m), note(n), note_float(y);
    throw_from(2, 1);
    abort();
}

/* No ordinary path has both arrays live at once. */
static void stack_slots(void) {
    jmp_buf here;
    char first[64];
    handler = &here;
    memset(escaped = first, 'a', sizeof first);
    if (setjmp(here)) {
        note(first[0] + first[63]);
        return;
    }
    char second[64];
    memset(escaped = second, 'b', sizeof second);
    throw_from(1, 1);
    abort();
}

static int global;

/* A load after the second return must not be answered from a store before the first. */
static void memory_changes(void) {
    jmp_buf here;
    handler = &here;
    global = 1;
    if (setjmp(here)) {
        note(global);
        return;
    }
    global = 2;
    throw_from(0, 1);
}

/* Small enough to tempt an inliner. */
static int protect(void (*body)(int), int argument) {
    jmp_buf here, *outer = handler;
    handler = &here;
    if (_setjmp(here) != 0) {
        handler = outer;
        return 1;
    }
    body(argument);
    handler = outer;
    return 0;
}

static void descend(int depth) {
    if (depth > 0)
        note(protect(descend, depth - 1));
    if (depth % 3 != 1)
        _longjmp(*handler, 1);
}

static void nested(void) {
    u64 failures = 0;
    for (int depth = 0; depth < 8; depth++)
        failures = failures * 3 + protect(descend, depth);
    note(failures);
}

static volatile int chosen = 2, rounds = 10;

__attribute__((noinline)) static void throw_at(int round, jmp_buf target) {
    if (round == 8)
        _longjmp(target, 1);
}

/* Neither variable changes after the setjmp, although the counter that they came from does.
 * An optimiser makes `copy` and the counter one value. */
NOINLINE static void unchanged_copies(void) {
    static jmp_buf each_round, chosen_round;
    int copy, derived;
    for (int round = 0; round < rounds; round++) {
        if (_setjmp(each_round))
            return;
        if (round == chosen) {
            copy = round;
            derived = round * 7 + 1;
            if (_setjmp(chosen_round)) {
                note(copy);
                note(derived);
                return;
            }
        }
        throw_at(round, chosen_round);
    }
}

int main(void) {
    RUN(counted);
    RUN(spill_slots);
    RUN(stack_slots);
    RUN(memory_changes);
    RUN(nested);
    RUN(unchanged_copies);
    return 0;
}
