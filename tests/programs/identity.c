/* What an optimiser may not conclude about which object an address names, or about the bytes beside a field. */
#include "test.h"

int left = 1, right = 2;
extern int other_name __attribute__((alias("right")));
__attribute__((weak)) extern int absent[4];
__attribute__((weak)) const int weak_constant = 3;
static const volatile int volatile_constant = 4;

/* An address that is computed as an integer may name any object whose address went into it. */
static void through_integers(void) {
    int a = 1, b = 2;
    uintptr_t distance = (uintptr_t)&b - (uintptr_t)&a;
    *(int *)((uintptr_t)&a + distance) = 10;
    note(a), note(b);
    right = 2;
    *(int *)((uintptr_t)&left + OPAQUE((uintptr_t)&right - (uintptr_t)&left)) = 20;
    note(left), note(right);
    uintptr_t both = (uintptr_t)&a ^ (uintptr_t)&b;
    *(int *)(both ^ (uintptr_t)&b) = 30;
    note(a), note(b);
}

static void second_names(void) {
    *(volatile int *)&other_name = 5;
    note(right);
    note(absent == NULL), note(!!absent), note((uintptr_t)absent < 8);
    for (int i = 0; i < OPAQUE(3); i++) note(absent ? absent[1] : i);
    note(weak_constant + volatile_constant);
}

typedef struct { i8 tag; i16 small; i32 large; } Padded;
typedef union { Padded fields; u64 word; double real; u8 bytes[8]; } Overlay;

NOINLINE static i32 tag_of(Padded padded) { return padded.tag; }
static Padded only_tag(i8 tag) { Padded padded; padded.tag = tag; return padded; }

/* Bytes that were never written, or that hold an overflowed result, must not spoil their neighbours. */
static void partly_written(void) {
    note(tag_of(only_tag(OPAQUE(-3))));
    note(only_tag(9).tag);
    Overlay first, second;
    first.fields.small = OPAQUE(0x1234);
    second = first;
    note(second.bytes[2]), note(second.bytes[3]);
    struct { u32 low : 3, middle : 9, high : 20; } bits, copy;
    bits.middle = OPAQUE(300);
    copy = bits;
    copy.low = 5;
    note(copy.middle), note(copy.low);
}

/* Copying a float must keep the bits of a signalling NaN. */
static void float_bits(void) {
    Overlay from = {.word = 0x7ff0000000000001}, to;
    to.real = from.real;
    note(to.word);
    union { long double real; u8 bytes[16]; } wide = {0}, wide_copy;
    memset(wide.bytes, OPAQUE(0x5a), 16);
    wide_copy = wide;
    note(wide_copy.bytes[9]), note(wide_copy.bytes[15]), note(wide_copy.real == wide.real);
}

static int *escaped;
NOINLINE static int read_escaped(void) { return *escaped; }
static int last_call_reads_frame(int x) {
    int local[2] = {x, x + 1};
    escaped = &local[x & 1];
    return read_escaped();
}

static void frames(void) {
    note(OPAQUE(&last_call_reads_frame)(7));
    for (int i = 0; i < 3; i++) {
        int sized[OPAQUE(i + 1)];
        sized[i] = i * 11;
        escaped = &sized[i];
        note(read_escaped());
    }
}

int main(void) {
    RUN(through_integers);
    RUN(second_names);
    RUN(partly_written);
    RUN(float_bits);
    RUN(frames);
}
