/* Pointers that are offsets from the bases of `fs` and `gs`. */
#include "test.h"
#include <asm/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct { i32 count; double weights[4]; void *next; } Block;
static Block blocks[2] = {{1, {1, 2, 3, 4}}, {2, {5, 6, 7, 8}}};

NOINLINE static double update(__seg_gs Block *block, int index) {
    block->count += 10;
    __atomic_fetch_add(&block->count, 100, __ATOMIC_SEQ_CST);
    return block->weights[index] *= 2;
}

int main(void) {
    /* The ABI has the thread's block start with its own address. */
    printf("%d\n", *(void *volatile __seg_fs *)0 == __builtin_thread_pointer());
    EACH(i, blocks) {
        syscall(SYS_arch_prctl, ARCH_SET_GS, (char *)&blocks[i] - 64);
        __seg_gs Block *block = (__seg_gs Block *)64;
        blocks[i].count++;
        printf("%d %g\n", block->count, update(block, OPAQUE(i + 1)));
        printf("%d %g %lu\n", blocks[i].count, blocks[i].weights[i + 1], (uintptr_t)&block->next);
    }
}
