/* Labels as data: a threaded interpreter, labels chosen at run time, and labels that are also ordinary targets. */
#include "test.h"

enum { PUSH, ADD, MULTIPLY, DUPLICATE, SWAP, SCALE, LOOP, STOP };

static i64 interpret(const u8 *code, i64 rounds) {
    static const void *const handlers[] = {&&push, &&add, &&multiply, &&duplicate, &&swap, &&scale, &&loop, &&stop};
    u64 stack[8] = {0}, *top = stack, accumulator = 1;
    double factor = 1;
    const u8 *next = code;
#define NEXT goto *handlers[*next++]
    NEXT;
push:
    *++top = accumulator, accumulator = *next++;
    NEXT;
add:
    accumulator += *top--;
    NEXT;
multiply:
    accumulator *= *top--;
    NEXT;
duplicate:
    *++top = accumulator;
    NEXT;
swap: {
    u64 below = *top;
    *top = accumulator, accumulator = below;
    NEXT;
}
scale:
    factor = factor * 0.5 + (double)(accumulator & 15);
    note(accumulator);
    NEXT;
loop:
    if (--rounds == 0)
        goto stop;
    next = code;
    NEXT;
stop:
    note_float(factor);
    return (i64)accumulator;
}

static void threaded(void) {
    static const u8 code[] = {DUPLICATE, PUSH, 3, MULTIPLY, SWAP, ADD, PUSH, 7, ADD, SCALE, LOOP};
    note(interpret(code, 1));
    note(interpret(code, 1000));
    note(interpret((const u8[]){PUSH, 42, STOP}, 1));
}

/* Each label is reached both directly and through its address, with different values. */
static u32 collatz(u32 n) {
    u32 steps = 0, peak = n;
    void *resume = n & 1 ? &&odd : &&even;
    if (n == 1)
        goto done;
    goto *resume;
odd:
    n = 3 * n + 1, steps++;
    peak = n > peak ? n : peak;
even:
    n /= 2, steps++;
    if (n % 4 == 0)
        goto even;
    resume = n == 1 ? &&done : n & 1 ? &&odd : &&even;
    goto *resume;
done:
    return steps * 100000 + peak;
}

static void chosen(void) {
    for (u32 n = 1; n < 60; n++)
        note(collatz(n));
}

/* A label's address outlives the call that took it. */
static int generator(void **resume, int *state) {
    if (*resume)
        goto **resume;
    for (*state = 0; *state < 3; ++*state) {
        *resume = &&after_first;
        return *state;
    after_first:
        *resume = &&after_second;
        return *state * 10;
    after_second:;
    }
    return -1;
}

static void resumed(void) {
    void *resume = NULL;
    for (int state, value; (value = generator(&resume, &state)) >= 0;)
        note(value);
}

int main(void) {
    RUN(threaded);
    RUN(chosen);
    RUN(resumed);
    return 0;
}
