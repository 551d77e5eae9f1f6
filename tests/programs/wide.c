/* Integers of more than 128 bits. */
#include "test.h"

#define WIDTH(bits) \
    typedef _BitInt(bits) s##bits; \
    typedef unsigned _BitInt(bits) w##bits; \
    NOINLINE static void note##bits(w##bits value) { \
        for (; value; value >>= 64) note(value); \
    } \
    NOINLINE static void pair##bits(w##bits a, w##bits b) { \
        s##bits c = a, d = b; \
        if (b != 0 && d != -1) note##bits(a / b), note##bits(a % b), note##bits(c / d), note##bits(c % d); \
        note##bits(a < b ? a : b), note##bits(c > d ? c : d), note##bits(c < 0 ? -a : a), note##bits(a > b ? a - b : 0); \
        note##bits(a << 70 | b >> (bits - 70)), note((c > d) - (c < d)); \
        note(__builtin_popcountg(a)), note(__builtin_clzg(a, bits)), note(__builtin_ctzg(a, bits)); \
        note_float((double)a), note_float((double)c), note_float((float)(c >> 50 >> (bits - 170))); \
        note##bits((s##bits)((double)(c / 4) * 1.5)), note##bits((w##bits)((long double)(a >> (bits - 100) << (bits - 101)))); \
        switch (a) { \
        case 0: note(5); break; \
        case (w##bits)1 << 128: note(6); break; \
        } \
    } \
    static void width##bits(void) { \
        w##bits last = 3; \
        EACH(i, edges) for (int shift = 0; shift < bits; shift += 32) { \
            w##bits next = (w##bits)(i64)edges[i] << shift ^ edges[shift % 5 * 6] * (i & 2); \
            pair##bits(next, last), last = next >> (i % 3 * 60); \
        } \
    }

WIDTH(193)
WIDTH(256)

int main(void) {
    RUN(width193), RUN(width256);
}
