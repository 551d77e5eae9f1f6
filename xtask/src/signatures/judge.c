/* Joins each compiler's callers to each compiler's callees. Every pair must see the same values. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    void (*caller)(void *callee);
    void *callee;
} Signature;

enum { GCC, CLANG, RIVUS };
extern const Signature gcc[], clang[], rivus[];
static const Signature *const sides[] = {gcc, clang, rivus};
static const char *const names[] = {"gcc", "clang", "rivus"};

static unsigned long state, digest;

unsigned long next(void) {
    state = state * 6364136223846793005 + 1442695040888963407;
    return state ^ state >> 32;
}

void note(unsigned long value) { digest = (digest ^ value ^ digest >> 31) * 0x9e3779b97f4a7c15 + 1; }

void fill_bytes(void *bytes, int count) {
    for (int i = 0; i < count; i++) ((unsigned char *)bytes)[i] = next();
}

void note_bytes(const void *bytes, int count) {
    for (int i = 0; i < count; i++) note(((const unsigned char *)bytes)[i]);
}

static unsigned long call(int index, int from, int to) {
    state = index, digest = 0;
    sides[from][index].caller(sides[to][index].callee);
    return digest;
}

/* Whether all pairs of the sides up to `last` agree. A mismatch may crash, so the calls run in a child. */
static int agree(int index, int last) {
    fflush(stdout);
    if (fork() == 0) {
        unsigned long expected = call(index, GCC, GCC);
        for (int from = GCC; from <= last; from++)
            for (int to = GCC; to <= last; to++)
                if (call(index, from, to) != expected) {
                    if (last == RIVUS) fprintf(stderr, "%s calling %s: ", names[from], names[to]);
                    exit(1);
                }
        exit(0);
    }
    int status;
    return wait(&status) > 0 && status == 0;
}

int main(void) {
    int failed = 0;
    for (int index = 0; gcc[index].caller; index++)
        if (!agree(index, CLANG))
            printf("callee%d disputed\n", index);
        else if (agree(index, RIVUS))
            printf("callee%d agreed\n", index);
        else
            failed = 1, fprintf(stderr, "callee%d went wrong\n", index);
    return failed;
}
