/* What the object writer and the JIT arrange: kinds of symbol, sections, start-up and exit, and threads' own data. */
#include "test.h"
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>

static int order;
__attribute__((constructor)) static void last_to_start(void) { order = order * 10 + 3; }
__attribute__((constructor(2000))) static void second_to_start(void) { order = order * 10 + 2; }
__attribute__((constructor(300))) static void first_to_start(void) { order = order * 10 + 1; }
__attribute__((destructor(300))) static void last_to_end(void) { puts("destructor 300"); }
__attribute__((destructor)) static void first_to_end(void) { puts("destructor"); }
static void at_exit(void) { puts("exit handler"); }

int original(int x) { return x + 1; }
int second_name(int) __attribute__((alias("original")));
int numbers[3] = {4, 5, 6};
extern int same_numbers[3] __attribute__((alias("numbers")));
__attribute__((weak)) int replaceable(void) { return 7; }
__attribute__((weak)) extern int missing_function(void);
__attribute__((weak)) extern int missing_data;
__attribute__((common)) int tentative[100];
__attribute__((visibility("hidden"))) int hidden_count = 8;
__attribute__((visibility("protected"))) int protected_count = 9;
__attribute__((aligned(8192))) char far_apart[3] = "ab";
__attribute__((cold, noinline)) static int rare(int x) { return x * 3; }
__attribute__((section("own_code"), noinline)) static int elsewhere(int x) { return rare(x) + 1; }
int oddly_named __asm__("a name with #odd $signs (+1)") = 10;
int like_a_register __asm__("rax") = 11;

static int thrice(int x) { return 3 * x; }
static int (*choose(void))(int) {
    __builtin_cpu_init();
    return __builtin_cpu_supports("sse2") ? thrice : NULL;
}
int chosen(int) __attribute__((ifunc("choose")));
static int chosen_privately(int) __attribute__((ifunc("choose")));
static int (*volatile to_chosen)(int) = chosen;

#define ENTRY(name, value) __attribute__((section("entries"), used)) static const int name = value
ENTRY(entry_a, 20);
ENTRY(entry_b, 0);
ENTRY(entry_c, 22);
extern const int __start_entries[], __stop_entries[];

static int (*const volatile absent)(void) = missing_function;
static double (*volatile from_libm)(double) = cbrt;
static FILE **volatile stream = &stdout;
static int *const volatile inside = &numbers[2];

static void symbols(void) {
    note(order);
    note(second_name(1));
    note(same_numbers[1] + *inside);
    note(replaceable());
    note(missing_function ? 1 : &missing_data ? 2 : absent ? 3 : 4);
    note(tentative[OPAQUE(99)]++ + hidden_count++ + protected_count++ + oddly_named++ + like_a_register++);
    note(OPAQUE((uintptr_t)far_apart) % 8192);
    note(elsewhere(OPAQUE(5)));
    note(chosen(1) + chosen_privately(10) + to_chosen(100) + OPAQUE(&chosen_privately)(1000));
    note(from_libm == cbrt);
    note_float(from_libm(27));
    note(*stream == stdout);
    int sum = 0;
    for (const int *entry = __start_entries; entry != __stop_entries; entry++) sum += *entry + 100;
    note(sum);
}

_Thread_local int counter = 40;
static _Thread_local char scratch[300] __attribute__((aligned(64)));
static _Thread_local const char *greeting = "hello";
extern _Thread_local int peer_counter;
int read_peer_counter(void);

static void *count(void *steps) {
    for (intptr_t step = 0; step < (intptr_t)steps; step++) counter++, scratch[299]++, peer_counter++;
    errno = 0;
    note(counter + scratch[299] + *greeting++ + read_peer_counter());
    note(OPAQUE((uintptr_t)scratch) % 64);
    return NULL;
}

static void threads(void) {
    count((void *)1);
    for (intptr_t steps = 2; steps < 5; steps++) {
        pthread_t thread;
        pthread_create(&thread, NULL, count, (void *)steps);
        pthread_join(thread, NULL);
    }
    count((void *)1);
}

int main(int argc, char **argv, char **envp) {
    extern char **environ;
    note(errno + fetestexcept(FE_ALL_EXCEPT));
    note(argc == 1 && !argv[1] && envp == environ);
    atexit(at_exit);
    RUN(symbols);
    RUN(threads);
}
