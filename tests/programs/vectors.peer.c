#include "vectors.h"

#include <stdarg.h>

#define CONVERT __builtin_convertvector

i32x4 peer_many(i32x4 a, f64 b, f32x2 c, i8x4 d, i16x4 e, f32x3 f, i32x4 g, i32x4 h, i32x4 i, i32x4 j, u8x16 k) {
    i32x4 floats = {b > 1, c.x > c.y, f.x > f.y, f.z > 0};
    return a ^ floats ^ CONVERT(d, i32x4) << 3 ^ CONVERT(e, i32x4) ^ g >> 1 ^ h >> 2 ^ i >> 3 ^ j >> 4 ^ (i32x4)k;
}

i32x8 peer_wide(i32 before, i32x8 a, f64x8 b, i32 after) { return (a & before) ^ CONVERT(b > 0, i32x8) ^ after; }

struct mixed peer_mixed(struct mixed mixed, i8x2 small) {
    return (struct mixed){mixed.pair.yx, mixed.tag ^ small.x ^ small.y * 3};
}

f32x4 peer_variadic(int count, ...) {
    va_list list;
    va_start(list, count);
    f32x4 sum = 0;
    while (count--) sum = sum.yzwx + va_arg(list, f32x4);
    va_end(list);
    return sum;
}

i32x8 peer_calls(i32x8 (*wide)(i32x8, f32x2), f32x2 (*narrow)(i16x8, i8x8)) {
    f32x2 pair = narrow((i16x8){1, -2, 3, -4, 5, -6, 7, -8}, (i8x8){9, 10, -11, 12, 13, 14, 15, -16});
    return wide((i32x8){1, 20, 300, 4000, -5, -60, -700, -8000}, pair);
}
