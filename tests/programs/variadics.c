/* Variadic calls and definitions: registers running out, structs, copied and forwarded lists. */
#include <stdarg.h>
#include "test.h"

typedef struct { i64 a, b; } Integers;
typedef struct { double a; i32 b; } Mixed;
typedef struct { double a, b; } Doubles;
typedef struct { i64 a[5]; } Large;

static void consume(const char *types, va_list list) {
    for (; *types; types++)
        switch (*types) {
        case 'i': note(va_arg(list, int)); break;
        case 'l': note(va_arg(list, i64)); break;
        case 'd': note_float(va_arg(list, double)); break;
        case 's': note(strlen(va_arg(list, char *))); break;
        case 'w': note_wide(va_arg(list, u128)); break;
        case 'I': { Integers s = va_arg(list, Integers); note(s.a), note(s.b); break; }
        case 'M': { Mixed s = va_arg(list, Mixed); note_float(s.a), note(s.b); break; }
        case 'D': { Doubles s = va_arg(list, Doubles); note_float(s.a), note_float(s.b); break; }
        case 'L': { Large s = va_arg(list, Large); note(s.a[0]), note(s.a[4]); break; }
        }
}

static void take(const char *types, ...) {
    va_list list;
    va_start(list, types);
    consume(types, list);
    va_end(list);
}

static void take_twice(const char *types, ...) {
    va_list list, copy;
    va_start(list, types);
    note(va_arg(list, int));
    va_copy(copy, list);
    consume(types, list);
    consume(types, copy);
    va_end(copy);
    va_end(list);
    va_start(list, types);
    note(va_arg(list, int));
    va_end(list);
}

/* The named arguments take some float registers, all integer registers, and a stack slot. */
static void take_late(double x, float y, int a, int b, int c, int d, int e, int f, const char *types, ...) {
    note_float(x + y);
    note(a + b + c + d + e + f);
    va_list list;
    va_start(list, types);
    consume(types, list);
    va_end(list);
}

static Large return_large(int count, ...) {
    Large result = {{0}};
    va_list list;
    va_start(list, count);
    for (int i = 0; i < count; i++)
        result.a[i % 5] += va_arg(list, int);
    va_end(list);
    return result;
}

static void print(const char *format, ...) {
    va_list list;
    va_start(list, format);
    vprintf(format, list);
    va_end(list);
}

static void scalars(void) {
    take("");
    take("iiis", (i8)-3, (u16)65535, 7 > OPAQUE(2), "text");
    take("llllllll", 1L, -2L, 3L << 40, 4L, 5L, 6L, 7L, -8L);
    take("dddddddddd", 1.5f, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, -0.0);
    take("idididididididididid", 1, .1, 2, .2, 3, .3, 4, .4, 5, .5, 6, .6, 7, .7, 8, .8, 9, .9, 10, 1.);
    take("wi", (u128)5 << 70 | 9, 4);
    take("iiiiiiw", 1, 2, 3, 4, 5, 6, (u128)3 << 100 | 1);
}

static void structs(void) {
    take("IMDL", (Integers){1, 2}, (Mixed){.5, 3}, (Doubles){4, 5}, (Large){{6, 7, 8, 9, 10}});
    take("iiiiIi", 1, 2, 3, 4, (Integers){5, 6}, 7);
    take("dddddddDd", 1., 2., 3., 4., 5., 6., 7., (Doubles){8, 9}, 10.);
    Large sums = return_large(7, 1, 2, 3, 4, 5, 6, 7);
    EACH(i, sums.a) note(sums.a[i]);
}

static void lists(void) {
    take_twice("dlsiiiii", 9, 2.5, -1L, "abc", 1, 2, 3, 4, 5);
    take_late(1, 2, 3, 4, 5, 6, 7, 8, "idl", 9, 10., 11L);
    void (*volatile indirect)(const char *, ...) = take;
    indirect("dis", 0.25, 1, "indirect");
}

int main(void) {
    RUN(scalars);
    RUN(structs);
    RUN(lists);
    printf("%g %d %g %g %g %g %g %g %g %g %s\n", 1., 2, 3., 4., 5., 6., 7., 8., 9., 10., "direct");
    print("%s %.3f %d %d %d %d %d %lld %c\n", "forwarded", 2.125, 1, 2, 3, 4, 5, -6LL, 'x');
    return 0;
}
