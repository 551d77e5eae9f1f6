/* Atomic operations: their results at each width, and that they are atomic and ordered between threads. */
#include <pthread.h>
#include <sched.h>
#include "test.h"

#define SEQ __ATOMIC_SEQ_CST
#define BOTH(operation, cell, x) \
    (note(__atomic_fetch_##operation(cell, x, SEQ)), note(__atomic_##operation##_fetch(cell, x + 1u, __ATOMIC_RELAXED)))

/* The cells on either side show an access that is too wide. */
#define RESULTS(T)                                                                                      \
    static void results_##T(void) {                                                                     \
        T cells[3] = {11, 0, 22}, *cell = &cells[1];                                                    \
        EACH(i, edges) {                                                                                \
            T x = (T)edges[i], expected = (T)edges[i / 2];                                              \
            BOTH(add, cell, (u64)x), BOTH(xor, cell, (u64)x), BOTH(sub, cell, (u64)x);                  \
            BOTH(or, cell, (u64)x), BOTH(nand, cell, (u64)x), BOTH(and, cell, ~(u64)x);                 \
            note(__atomic_fetch_max(cell, x, SEQ)), note(__atomic_fetch_min(cell, expected, SEQ));      \
            note(__atomic_exchange_n(cell, x, __ATOMIC_ACQ_REL));                                       \
            note(__atomic_compare_exchange_n(cell, &expected, 5, 0, SEQ, SEQ)), note(expected);         \
            note(__atomic_compare_exchange_n(cell, &expected, 6, 0, SEQ, SEQ)), note(expected);         \
            note(__atomic_load_n(cell, __ATOMIC_ACQUIRE));                                              \
            __atomic_store_n(cell, x, SEQ);                                                             \
            __atomic_thread_fence(SEQ);                                                                 \
            note(cells[0]), note(cells[1]), note(cells[2]);                                             \
        }                                                                                               \
    }

RESULTS(i8) RESULTS(u8) RESULTS(i16) RESULTS(u16) RESULTS(i32) RESULTS(u32) RESULTS(i64) RESULTS(u64)

enum { THREADS = 4, ROUNDS = 50000 };

static u64 added, swapped, guarded;
static u16 narrow;
static char lock;
static int started, payload;

static void *contend(void *unused) {
    /* Hoisting this load would hang, and moving the next one above it would read 0. */
    while (!__atomic_load_n(&started, __ATOMIC_ACQUIRE)) {}
    u64 step = (u64)payload;
    for (int i = 0; i < ROUNDS; i++) {
        __atomic_fetch_add(&added, step, __ATOMIC_RELAXED);
        __atomic_fetch_sub(&narrow, 1, __ATOMIC_RELAXED);
        u64 seen = __atomic_load_n(&swapped, __ATOMIC_RELAXED);
        while (!__atomic_compare_exchange_n(&swapped, &seen, seen * 3 + 1, 1, SEQ, __ATOMIC_RELAXED)) {}
        while (__atomic_test_and_set(&lock, __ATOMIC_ACQUIRE))
            sched_yield();
        guarded += step;
        __atomic_clear(&lock, __ATOMIC_RELEASE);
    }
    return unused;
}

static void threads(void) {
    pthread_t workers[THREADS];
    EACH(i, workers) if (pthread_create(&workers[i], NULL, contend, NULL)) abort();
    payload = 7;
    __atomic_store_n(&started, 1, __ATOMIC_RELEASE);
    EACH(i, workers) pthread_join(workers[i], NULL);
    note(added), note(narrow), note(swapped), note(guarded);
}

static void pointers(void) {
    static int a = 1, b = 2;
    int *cell = &a, *expected = &b;
    note(__atomic_compare_exchange_n(&cell, &expected, &b, 0, SEQ, SEQ)), note(*expected);
    note(*__atomic_exchange_n(&cell, &b, SEQ)), note(*__atomic_load_n(&cell, SEQ));
}

int main(void) {
    RUN(results_i8), RUN(results_u8), RUN(results_i16), RUN(results_u16);
    RUN(results_i32), RUN(results_u32), RUN(results_i64), RUN(results_u64);
    RUN(pointers);
    RUN(threads);
    return 0;
}
