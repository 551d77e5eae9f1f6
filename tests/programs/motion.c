/* Code that an optimiser wants to hoist, merge or copy, and may not. */
#include "test.h"

NOINLINE static i32 guarded_division(i32 n, i32 a, i32 b) {
    i32 sum = 0;
    for (i32 i = 0; i < n; i++)
        if (b != 0 && (b != -1 || a != INT32_MIN))
            sum += a / b % 100;
    return sum;
}

NOINLINE static u32 sibling_divisions(u32 which, u32 a, u32 b) {
    if (which == 1)
        return a / b + 1;
    if (which == 2)
        return a / b + 2;
    return 0;
}

NOINLINE static u32 load_in_empty_loop(u32 n, const u32 *maybe_null) {
    u32 sum = 0;
    for (u32 i = 0; i < n; i++)
        sum += *maybe_null + i;
    return sum;
}

NOINLINE static void store_if_asked(u32 n, u32 *maybe_read_only, _Bool write) {
    for (u32 i = 0; i < n; i++)
        if (write)
            *maybe_read_only += i;
}

static void speculation(void) {
    static const u32 read_only = 4;
    note(guarded_division(OPAQUE(3), 7, OPAQUE(0))), note(guarded_division(3, OPAQUE(INT32_MIN), OPAQUE(-1)));
    note(guarded_division(3, 700, OPAQUE(3)));
    note(sibling_divisions(OPAQUE(0), 1, OPAQUE(0))), note(sibling_divisions(OPAQUE(2), 9, OPAQUE(2)));
    note(load_in_empty_loop(OPAQUE(0), OPAQUE((u32 *)NULL))), note(load_in_empty_loop(OPAQUE(3), &read_only));
    store_if_asked(OPAQUE(5), OPAQUE((u32 *)&read_only), OPAQUE(0));
}

/* The signed sum promises not to wrap, and the unsigned one makes no promise. */
NOINLINE static u64 merged_promise(i32 x, _Bool is_small) {
    u64 result = 0;
    if (is_small)
        result = (u64)(i64)(x + 1);
    i32 wrapped = (i32)((u32)x + 1);
    return result + (wrapped > x) + (u64)(i64)wrapped;
}

NOINLINE static u32 unset_condition(u32 n, _Bool is_set) {
    _Bool condition;
    u32 sum = 0;
    if (is_set)
        condition = n > 2;
    for (u32 i = 0; i < n; i++)
        sum += is_set && condition ? 2 : 1;
    return sum;
}

static void promises(void) {
    note(merged_promise(OPAQUE(INT32_MAX), OPAQUE(0))), note(merged_promise(OPAQUE(5), OPAQUE(1)));
    note(unset_condition(OPAQUE(4), OPAQUE(0))), note(unset_condition(OPAQUE(4), OPAQUE(1)));
}

static u32 calls;
NOINLINE static u32 next(void) { return ++calls; }

static void effects(void) {
    u32 first = next(), second = next();
    for (u32 i = 0; i < 3; i++)
        note(first), note(next());
    next();
    note(second), note(calls);
}

static void loop_shapes(void) {
    u32 n = OPAQUE(4), i = 0, last = 99;
    do note(i); while (++i < n);
    do note(i); while (!(--i == 0));
    /* The last trip skips the store. */
    u32 *cell = OPAQUE(&last);
    do {
        if (++i < n)
            *cell = i;
    } while (i < n);
    note(last);
    do note(n * n + i); while (OPAQUE(0));
    for (u8 wraps = (u8)(n + 246); wraps != 3; wraps++)
        note(wraps);
}

/* `a` and `b` are equal on the first outer trip, and never change in the inner loop. */
static void nested_invariants(void) {
    u32 a = OPAQUE(1), b = a;
    for (u32 outer = OPAQUE(3); outer > 0; outer--) {
        for (u32 inner = OPAQUE(2); inner > 0; inner--)
            note(a * 5), note(b * 5);
        a += 1, b *= 3;
    }
}

static u32 is_odd(u32 n);
static u32 is_even(u32 n) { return n == 0 ? 1 : is_odd(n - 1); }
static u32 is_odd(u32 n) { return n == 0 ? 0 : is_even(n - 1); }

typedef struct { u32 items[4]; } Box;

/* Once inlined into a loop, each call still gets a fresh copy and a freshly initialised local. */
static u32 spoil(Box box, u32 index) {
    u32 fresh[4] = {0};
    return (box.items[index % 4] += 10) + ++fresh[index % 2];
}

static void inlining(void) {
    Box box = {{1, 2, 3, 4}};
    for (u32 i = 0; i < OPAQUE(6); i++)
        note(spoil(box, i)), note(is_even(i));
    note(box.items[0]);
}

NOINLINE static void stop_if(_Bool stop) {
    if (stop) {
        puts("stopped before dividing");
        exit(0);
    }
}

/* The division runs on every trip, but only after a call that may not return. */
NOINLINE static void divide_after_call(u32 a, u32 b) {
    for (;;)
        stop_if(b == 0), note(a / b);
}

int main(void) {
    RUN(speculation);
    RUN(promises);
    RUN(effects);
    RUN(loop_shapes);
    RUN(nested_invariants);
    RUN(inlining);
    divide_after_call(OPAQUE(1), OPAQUE(0));
}
