/* Vector types, and inputs for them. */
#ifndef VECTORS_H
#define VECTORS_H

#include "test.h"

typedef float f32;
typedef double f64;

#define VECTOR(lane, count) typedef lane lane##x##count __attribute__((ext_vector_type(count)));
#define VECTORS(lane) VECTOR(lane, 2) VECTOR(lane, 3) VECTOR(lane, 4) VECTOR(lane, 8) VECTOR(lane, 16) VECTOR(lane, 32)
VECTORS(i8) VECTORS(u8) VECTORS(i16) VECTORS(u16) VECTORS(i32) VECTORS(u32) VECTORS(i64) VECTORS(u64)
VECTORS(f32) VECTORS(f64)

#define LANES(vector) __builtin_vectorelements(vector)

/* Mixes edge values with repeats, so that lanes often compare equal. */
NOINLINE __attribute__((unused)) static u64 next_bits(void) {
    static u64 state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 62 == 0 ? state >> 7 ^ state << 9 : edges[(state >> 33) % COUNT(edges)];
}

NOINLINE __attribute__((unused)) static f64 next_float(void) {
    static const f64 specials[] = {0.0, -0.0, 0.5, -1.5, 2.5, 1e30, -1e-30, __builtin_inf(), __builtin_nan("")};
    u64 bits = next_bits();
    return bits % 3 == 0 ? specials[bits / 3 % COUNT(specials)] : (i32)bits / 64.0;
}

/* Fills or notes `count` lanes of `size` bytes. */
NOINLINE __attribute__((unused)) static void fill_lanes(void *lanes, size_t count, size_t size, int is_float) {
    for (size_t at = 0; at < count; at++) {
        union { u64 bits; f32 single; f64 wide; } lane = {next_bits()};
        if (is_float && size == 4) lane.single = next_float();
        if (is_float && size == 8) lane.wide = next_float();
        memcpy((char *)lanes + at * size, &lane, size);
    }
}

NOINLINE __attribute__((unused)) static void note_lanes(const void *lanes, size_t count, size_t size, int is_float) {
    for (size_t at = 0; at < count; at++) {
        union { u64 bits; f32 single; f64 wide; } lane = {0};
        memcpy(&lane, (const char *)lanes + at * size, size);
        is_float ? note_float(size == 4 ? lane.single : lane.wide) : note(lane.bits);
    }
}

#define LAYOUT(vector) LANES(vector), sizeof(vector[0]), (__typeof__(vector[0]))0.5 != 0
#define ANY(type) ({ type made; fill_lanes(&made, LAYOUT(made)); made; })
#define NOTE(value) ({ __auto_type noted = (value); note_lanes(&noted, LAYOUT(noted)); })
#define ROUNDS for (int round = 0; round < 24; round++)

/* Built by the other compiler. */
struct mixed { f32x2 pair; i32 tag; };
i32x4 peer_many(i32x4 a, f64 b, f32x2 c, i8x4 d, i16x4 e, f32x3 f, i32x4 g, i32x4 h, i32x4 i, i32x4 j, u8x16 k);
i32x8 peer_wide(i32 before, i32x8 a, f64x8 b, i32 after);
struct mixed peer_mixed(struct mixed mixed, i8x2 small);
f32x4 peer_variadic(int count, ...);
i32x8 peer_calls(i32x8 (*wide)(i32x8, f32x2), f32x2 (*narrow)(i16x8, i8x8));

#endif
