/* Loops that a vectoriser must treat with care: at the ends of mappings, with indices that wrap, and with stores that
 * change what seems invariant. */
#include "test.h"
#include <sys/mman.h>

enum { PAGE = 4096 };

/* Address space of which nothing may be touched yet. */
static u8 *reserve(size_t size) {
    u8 *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) abort();
    return start;
}

static u8 *open_page(u8 *page) {
    if (mprotect(page, PAGE, PROT_READ | PROT_WRITE)) abort();
    for (int i = 0; i < PAGE; i++) page[i] = digest + i * i / 7;
    return page;
}

static void note_page(const u8 *page) {
    for (int i = 0; i < PAGE; i++) note(page[i]);
}

NOINLINE void widen(i32 *to, const i8 *from, int n) {
    for (int i = 0; i < n; i++) to[i] = from[i] * 3;
}

NOINLINE void narrow_backwards(u8 *to, const u32 *from, int n) {
    while (n--) to[n] = from[n] >> 9;
}

NOINLINE void grey(u8 *to, const u8 *rgb, int n) {
    for (int i = 0; i < n; i++) to[i] = (rgb[3 * i] * 77 + rgb[3 * i + 1] * 150 + rgb[3 * i + 2] * 29) >> 8;
}

/* The last pair has no second half. */
NOINLINE u32 sum_of_even(const u32 *pairs, int n) {
    u32 sum = 0;
    for (int i = 0; i < n; i++) sum += pairs[2 * i] * 5 ^ i;
    return sum;
}

static void page_ends(void) {
    u8 *pages = reserve(5 * PAGE), *a = open_page(pages + PAGE), *b = open_page(pages + 3 * PAGE);
    for (int n = 0; n < 70; n++) {
        widen((i32 *)(a + PAGE) - n, (i8 *)b + PAGE - n, n);
        narrow_backwards(b, (u32 *)a, n);
        narrow_backwards(b + PAGE - n, (u32 *)(a + PAGE) - n, n);
        grey(a + PAGE - n, b + PAGE - 3 * n, n);
        note(sum_of_even((u32 *)(a + PAGE) - (2 * n - 1), n));
        note_page(a), note_page(b);
    }
}

NOINLINE void bump(u8 *bytes, u32 first, int n) {
    for (int i = 0; i < n; i++) bytes[first + i] += i;
}

NOINLINE void bump_signed(u8 *bytes, u32 first, int n) {
    for (int i = 0; i < n; i++) bytes[(i32)(first - i)] += i;
}

static void wrapping_indices(void) {
    const size_t size = 1ull << 32;
    u8 *low = open_page(reserve(size + PAGE)), *high = open_page(low + size - PAGE);
    for (u32 before = 1; before < 70; before++) {
        bump(low, -before, 100);
        bump_signed(low + size / 2, 0x7fffffff + before, 100);
        note_page(low), note_page(high);
    }
}

struct job {
    u32 before[40];
    u32 count, gain, after[40];
};

NOINLINE void run_job(struct job *job, u32 *to) {
    for (u32 i = 0; i < job->count; i++) to[i] = job->gain + i % 4;
}

static void changing_invariants(void) {
    for (int start = 0; start < 44; start++) {
        struct job job = {.count = 36, .gain = 20};
        run_job(&job, (u32 *)&job + start);
        EACH(i, job.before) note(job.before[i]), note(job.after[i]);
        note(job.count), note(job.gain);
    }
}

int main(void) {
    RUN(page_ends), RUN(wrapping_indices), RUN(changing_invariants);
    return 0;
}
