/* Unwind tables: the unwinder walks frames of every shape, and finds the function that owns each. */
#include <execinfo.h>
#include <unwind.h>
#include "test.h"

typedef int Step(int);
static Step leaf, saves_registers, large_frame, stack_arguments, early_exit, through_library, start;

#define NAMED(function) {#function, function}
static const struct { const char *name; Step *function; } steps[] = {
    NAMED(leaf), NAMED(saves_registers), NAMED(large_frame), NAMED(stack_arguments),
    NAMED(early_exit), NAMED(through_library), NAMED(start),
};

/* Calls go through `OPAQUE`, and their results are used, so that every call keeps its frame. */
#define CALL(function, x) OPAQUE(OPAQUE(&function)(x))

static _Unwind_Reason_Code print_frame(struct _Unwind_Context *context, void *unused) {
    EACH(i, steps) if (_Unwind_GetRegionStart(context) == (_Unwind_Ptr)steps[i].function) printf(" %s", steps[i].name);
    return _URC_NO_REASON;
}

static int base_depth;

static int leaf(int x) {
    void *addresses[64];
    int depth = backtrace(addresses, COUNT(addresses));
    if (base_depth == 0)
        base_depth = depth;
    printf("%d deeper:", depth - base_depth);
    _Unwind_Backtrace(print_frame, NULL);
    printf("\n");
    return x + 1;
}

static int saves_registers(int x) {
    u64 a = edges[1], b = edges[2], c = edges[3], d = edges[4], e = edges[5], f = edges[6], g = edges[7];
    u64 y = (u64)CALL(leaf, x);
    return (int)((((((a * y + b) * y + c) * y + d) * y + e) * y + f) * y + g);
}

static int large_frame(int x) {
    volatile char bytes[50000];
    bytes[x] = 3;
    return CALL(saves_registers, x) + bytes[x];
}

static int nine(int a, int b, int c, int d, int e, int f, int g, int h, int i) {
    return CALL(large_frame, a) + b + c + d + e + f + g + h + i;
}

static int stack_arguments(int x) { return OPAQUE(OPAQUE(&nine)(x, 2, 3, 4, 5, 6, 7, 8, 9)); }

/* The second call lies after an epilogue in most layouts. */
static int early_exit(int x) {
    if (__builtin_expect(x < 3, 1))
        return CALL(leaf, x) * x;
    return CALL(stack_arguments, x) - x;
}

static int compare(const void *a, const void *b) { return CALL(early_exit, *(const int *)a + *(const int *)b) & 1; }

static int through_library(int x) {
    int pair[] = {x, 2};
    OPAQUE(&qsort)(pair, 2, sizeof(int), compare);
    return pair[0];
}

static int start(int x) {
    note(CALL(leaf, x));
    note(CALL(early_exit, x));
    note(CALL(early_exit, x + 2));
    return CALL(through_library, x);
}

int main(void) {
    note(CALL(start, 1));
    report("results");
    return 0;
}
