/* Loops of the kinds that vectorisers take, at every length around their remainders. */
#include "vectors.h"

enum { SIZE = 1024 };

NOINLINE void scale_and_add(f32 *restrict y, const f32 *restrict x, f32 factor, int n) {
    for (int i = 0; i < n; i++) y[i] += factor * x[i];
}

NOINLINE i32 dot(const i16 *a, const i16 *b, int n) {
    u32 sum = 0;
    for (int i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

NOINLINE void blend(u8 *restrict out, const u8 *a, const u8 *b, u8 alpha, int n) {
    for (int i = 0; i < n; i++) out[i] = (a[i] * alpha + b[i] * (255 - alpha)) >> 8;
}

NOINLINE void clamp(i16 *restrict out, const i32 *in, int n) {
    for (int i = 0; i < n; i++) out[i] = in[i] < -1000 ? -1000 : in[i] > 1000 ? 1000 : in[i];
}

NOINLINE int count(const u8 *bytes, u8 wanted, int n) {
    int found = 0;
    for (int i = 0; i < n; i++) found += bytes[i] == wanted;
    return found;
}

NOINLINE u32 distance(const u8 *a, const u8 *b, int n) {
    u32 sum = 0;
    for (int i = 0; i < n; i++) sum += abs(a[i] - b[i]);
    return sum;
}

NOINLINE void hash(u32 *words, int n) {
    for (int i = 0; i < n; i++) words[i] = (words[i] ^ words[i] >> 15) * 0x2c1b3c6d + i;
}

NOINLINE void threshold(f64 *restrict out, const i32 *in, const f32 *weights, int n) {
    for (int i = 0; i < n; i++) out[i] = (weights[i] > 0.5f ? 2.0 : 0.25) * in[i];
}

NOINLINE void sum_pairs(u32 *restrict out, const u32 *in, int n) {
    for (int i = 0; i < n / 2; i++) out[i] = in[2 * i] + 3 * in[2 * i + 1];
}

int main(void) {
    static u8 a[SIZE], b[SIZE], bytes[SIZE];
    static i16 shorts[SIZE];
    static u32 words[SIZE], sums[SIZE];
    static f32 x[SIZE], y[SIZE];
    static f64 doubles[SIZE];
    fill_lanes(a, SIZE, 1, 0), fill_lanes(b, SIZE, 1, 0), fill_lanes(words, SIZE, 4, 0), fill_lanes(x, SIZE, 4, 1);
    for (int n = 0; n < SIZE; n += 1 + n / 40 * 97) {
        scale_and_add(y, x, 0.75f, n), blend(bytes, a, b + 1, n, n), clamp(shorts, (i32 *)words, n), hash(words, n);
        threshold(doubles, (i32 *)words, x, n), sum_pairs(sums, words + 1, n);
        note(dot(shorts, shorts + 1, n)), note(count(a, 0xff, n)), note(distance(a + 1, bytes, n));
        note_lanes(y, n, 4, 1), note_lanes(doubles, n, 8, 1), note_lanes(sums, n, 4, 0);
    }
    report("loops");
}
