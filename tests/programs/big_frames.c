/* Frames around one and several pages: arguments survive the probes, and no guard page is jumped over. */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include "test.h"

enum { PAGE = 4096, STACK = 128 * PAGE, BELOW = 128 * PAGE };

static char *volatile escaped;

#define SIZES(X) X(3960) X(4080) X(4096) X(4112) X(8184) X(8192) X(8208) X(20000) X(70000) X(300000)

/* `descend` touches only the top of its array, so only a probe can hit the guard page for certain. */
#define FUNCTIONS(size)                                                                       \
    NOINLINE static u64 frame_##size(u64 a, u64 b, u64 c, u64 d, u64 e, u64 f, u64 g, double x) { \
        char bytes[size];                                                                     \
        memset(escaped = bytes, (int)a, size);                                                \
        return bytes[0] + bytes[size - 1] + a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + (u64)x; \
    }                                                                                         \
    NOINLINE static void descend_##size(void) {                                               \
        char bytes[size];                                                                     \
        (escaped = bytes)[size - 1] = 1;                                                      \
        if (OPAQUE(1))                                                                        \
            descend_##size();                                                                 \
        escaped = bytes;                                                                      \
    }
SIZES(FUNCTIONS)

static void arguments(void) {
#define CALL(size) note(frame_##size(edges[1], edges[2], edges[3], edges[4], edges[5], edges[6], edges[7], edges[8]));
    SIZES(CALL)
}

typedef struct { u32 words[5000]; } Huge;

NOINLINE static u32 take_huge(u32 first, Huge huge, u32 last) { return huge.words[first]++ + huge.words[last]; }

static void outgoing(void) {
    static Huge huge;
    EACH(i, huge.words) huge.words[i] = (u32)i * 3;
    note(take_huge(OPAQUE(1), huge, OPAQUE(4999))), note(huge.words[1]);
}

static sigjmp_buf overflowed;

static void on_fault(int signal) { siglongjmp(overflowed, signal); }

/* Overflows a stack of our own, which has one guard page and writable memory below that. */
static void overflow(void (*descend)(void)) {
    char *below = mmap(NULL, BELOW + PAGE + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (below == MAP_FAILED || mprotect(below + BELOW, PAGE, PROT_NONE))
        abort();
    if (sigsetjmp(overflowed, 1) == 0) {
        static ucontext_t context;
        getcontext(&context);
        context.uc_stack = (stack_t){.ss_sp = below + BELOW + PAGE, .ss_size = STACK};
        makecontext(&context, descend, 0);
        setcontext(&context);
    }
    size_t written = 0;
    for (size_t i = 0; i < BELOW; i++)
        written += below[i] != 0;
    printf("bytes written below the guard: %zu\n", written);
    munmap(below, BELOW + PAGE + STACK);
}

int main(void) {
    RUN(arguments);
    RUN(outgoing);

    static char handler_stack[16 * PAGE];
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault, .sa_flags = SA_ONSTACK}, NULL);
#define OVERFLOW(size) overflow(descend_##size);
    SIZES(OVERFLOW)
    return 0;
}
