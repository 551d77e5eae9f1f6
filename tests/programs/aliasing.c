// Pointers that alias by roundabout ways, which forwarding, dead stores, hoisting and promotion must all respect.
#include <setjmp.h>
#include "test.h"

static int *kept;
static int counter;
static jmp_buf escape;
static volatile int one = 1;

NOINLINE static void keep(int *p) { kept = p; }
NOINLINE static void bump_kept(void) { ++*kept; }
NOINLINE static int *identity(int *p) { return p; }
NOINLINE static uintptr_t as_integer(int *p) { return (uintptr_t)p; }
NOINLINE static void set(int *p, int value) { *p = value; }
NOINLINE static void set_and_count(int *p, int value) { set(p, value), counter++; }
NOINLINE static void set_indirectly(int **p, int value) { **p = value; }
NOINLINE static int get(const int *p) { return *p; }
NOINLINE static int get_counter(void) { return counter; }
NOINLINE static void leave(int when) { if (when) longjmp(escape, 1); }

NOINLINE static void escapes(void) {
    int a = 1, b = 1, c = 1, d = 1, e = 1, *to_e = &e;
    keep(&a);
    int *same = identity(&b);
    uintptr_t address = as_integer(&c);
    a = b = c = d = e = 2;
    bump_kept();
    *same = 4;
    *(int *)address = 5;
    set_and_count(&d, 6);
    set_indirectly(&to_e, 7);
    printf("escapes %d %d %d %d %d\n", a, b, c, d, e);
}

NOINLINE static void variables(int which) {
    int a[4] = {1, 2, 3, 4}, b[4] = {5, 6, 7, 8}, *p = a;
    for (int i = 0; i < 4; i++) {
        p[i] += 10;
        p = i == which ? b : p;
    }
    a[0] = 20;
    int seen = get(a);
    a[0] = 21;
    printf("variables %d %d %d %d %d\n", seen, a[0], a[3], b[0], b[3]);
}

NOINLINE static int restricted(int *restrict p, int n) {
    *p = 1;
    keep(p);
    *p = 2;
    bump_kept();
    for (int *q = p; q < p + n; q++) *q += *p;
    return *p;
}

NOINLINE static void accumulate(int *total, const int *items, int n) {
    for (int i = 0; i < n; i++) *total += items[i];
}

NOINLINE static void count_until(int *restrict total, int stop) {
    for (int i = 0;; i++) {
        *total += i;
        leave(i == stop);
        *total += 100;
    }
}

// The store is to read-only memory if it is made when the program would not have.
NOINLINE static int store_if(int *restrict p, int n, int really) {
    int sum = 0;
    for (int i = 0; i < n; i++) {
        sum += *p;
        if (really) *p = sum;
    }
    return sum;
}

NOINLINE static void loops(void) {
    int items[4] = {1, 2, 3, 4}, watched = 0, writable = 3;
    accumulate(&items[2], items, 4);
    accumulate(NULL, items, one - 1);
    for (int i = 0; i < 5 * one; i++) counter += i, watched += get_counter();
    static int total;
    if (!setjmp(escape)) count_until(&total, 3);
    static const int fixed = 5;
    printf("loops %d %d %d %d %d\n", items[2], watched, total, store_if((int *)&fixed, 3 * one, !one), store_if(&writable, 3, one));
}

NOINLINE static void allocations(void) {
    int *a = malloc(2 * sizeof *a);
    a[0] = 1, a[1] = 2;
    int *b = realloc(a, 1000 * sizeof *b);
    b[1] += 5;
    char text[8] = "abc";
    size_t lengths = 0;
    for (int i = 0; i < 3 * one; i++) lengths += strlen(text), text[2 - i] = 0;
    printf("allocations %d %d %zu\n", b[0], b[1], lengths);
    free(b);
}

int main(void) {
    escapes();
    variables(one);
    int cells[3] = {0, 10, 20};
    int first = restricted(cells, 3 * one);
    printf("restricted %d %d\n", first, cells[2]);
    loops();
    allocations();
}
