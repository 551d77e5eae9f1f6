/* Loops with several entries, and other flow that no nest of `if` and `while` describes. */
#include "test.h"

static u32 two_entries(u32 n, u32 x) {
    u32 y = 1;
    if (n & 1)
        goto second;
first:
    x = x * 3 + y;
    if (n-- == 0)
        return x;
second:
    y += x >> 2;
    if (n-- != 0)
        goto first;
    return y;
}

static void copy_unrolled(u8 *to, const u8 *from, int count) {
    int rounds = (count + 3) / 4;
    switch (count % 4) {
    case 0: do { *to++ = *from++;
    case 3:      *to++ = *from++ + 1;
    case 2:      *to++ = *from++ + 2;
    case 1:      *to++ = *from++ + 3;
            } while (--rounds > 0);
    }
}

/* Every state can be the first, and can follow every other. */
static u64 clique(u64 path) {
    u64 a = 1, b = 2, c = 3;
#define STEP switch (path /= 4, path ? path % 4 : 4) { case 0: goto w; case 1: goto x; case 2: goto y; case 3: goto z; }
    STEP return 0;
w:  a += b;
    STEP return a;
x:  b ^= c << 1;
    STEP return b + a;
y:  { u64 t = a; a = c, c = t; }
    STEP goto out;
z:  note(c++);
    STEP
out:
    return a * 5 + b * 7 + c;
}

/* A jump into the inner loop from outside both, and out of both from inside. */
static u32 into_nest(u32 start, u32 limit) {
    u32 i = start, j = start / 2, sum = 0;
    if (start % 3 == 0)
        goto inside;
    for (i = 0; i < 6; i++) {
        for (j = 0; j < i; j++) {
            sum += 100;
        inside:
            sum += i * j;
            if (sum > limit)
                goto escaped;
            if (sum % 7 == 0)
                goto next_outer;
        }
        sum ^= 5;
    next_outer:;
    }
    return sum;
escaped:
    return sum * 1000 + i * 10 + j;
}

/* The arms share tails without nesting. */
static u32 crossed(u32 x) {
    u32 r = x;
    if (x & 1) {
        if (x & 2) goto left;
        r += 10;
        if (x & 8) goto last;
        goto right;
    }
    r *= 3;
    if (x & 4) goto right;
left:
    note(r += 100);
    if (x & 16) goto last;
right:
    note(r ^= 0x55);
last:
    return r;
}

static void entries(void) {
    for (u32 n = 0; n < 12; n++)
        note(two_entries(OPAQUE(n), n + 5));
    for (int count = 1; count < 14; count++) {
        u8 to[16] = {0};
        copy_unrolled(to, (const u8 *)"abcdefghijklmnop", OPAQUE(count));
        EACH(i, to) note(to[i]);
    }
}

static void states(void) {
    for (u64 path = 0; path < 2000; path++)
        note(clique(path));
    EACH(i, edges) note(clique(edges[i]));
}

static void jumps(void) {
    for (u32 start = 0; start < 10; start++)
        for (u32 limit = 0; limit < 2000; limit += 130)
            note(into_nest(start, limit));
    for (u32 x = 0; x < 32; x++)
        note(crossed(OPAQUE(x)));
}

int main(void) {
    RUN(entries);
    RUN(states);
    RUN(jumps);
    return 0;
}
