/* Chains long enough to overflow a recursive compiler's stack. */
#include "test.h"

#define TEN(s) s s s s s s s s s s
#define TIMES_2000(s) TEN(TEN(TEN(s s)))

NOINLINE static u32 selects(u32 x, u32 y) {
    TIMES_2000(x = x * 5 + (x & 64 ? 3 : 9) + y;)
    return x;
}

NOINLINE static u32 zero_tests(u32 x) {
    TIMES_2000(x = x == 0;)
    return x;
}

NOINLINE static u32 early_exits(u32 x) {
    TIMES_2000(if ((x = x * 33 + 7) % 1024 == 5) return x;)
    return 0;
}

int main(void) {
    EACH(i, edges) note(selects((u32)edges[i], (u32)i)), note(zero_tests((u32)edges[i])), note(early_exits((u32)edges[i]));
    report("chains");
    return 0;
}
