/* What the test programs share. Each prints its results, and is compared with clang's build. */
#ifndef TEST_H
#define TEST_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef __int128 i128;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef unsigned __int128 u128;

#define NOINLINE __attribute__((noinline))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define EACH(index, array) for (size_t index = 0; index < COUNT(array); index++)

/* The value, hidden from the optimiser. */
#define OPAQUE(value) ({ volatile __auto_type hidden = (value); hidden; })

/* The edges of every width, and a few patterns. Not constant, so that their uses are not folded. */
__attribute__((unused)) static volatile u64 edges[] = {
    0, 1, 2, 3, 7, 100, 0x7f, 0x80, 0xff, 0x100, 0x7fff, 0x8000, 0xffff, 0x10000,
    0x7fffffff, 0x80000000, 0xffffffff, 0x100000000, 0x7fffffffffffffff, 0x8000000000000000,
    -1ull, -2ull, -128ull, -32768ull, -0x80000000ull, 0x0123456789abcdef, 0xdeadbeefcafef00d,
};

__attribute__((unused)) static u64 digest;

/* Adds a result to the digest. */
NOINLINE __attribute__((unused)) static void note(u64 value) {
    digest = (digest ^ value ^ (digest >> 31)) * 0x9e3779b97f4a7c15u + 1;
}

static inline void note_wide(u128 value) {
    note((u64)value);
    note((u64)(value >> 64));
}

/* C leaves the sign and payload of a NaN open, so all count as one. */
static inline void note_float(double value) {
    u64 bits;
    memcpy(&bits, &value, sizeof bits);
    note(bits << 1 > 0xffe0000000000000 ? 1 : bits);
}

/* Prints the digest of the results since the last call, so that a diff names the part that went wrong. */
static inline void report(const char *part) {
    printf("%-32s %016llx\n", part, (unsigned long long)digest);
    fflush(stdout);
    digest = 0;
}

#define RUN(part) (part(), report(#part))

#endif
