// When static and thread-local objects are made and destroyed.
#include <cstdio>
#include <new>
#include <pthread.h>

struct Noisy {
    const char *name;
    int uses = 0;
    Noisy(const char *name) : name(name) { std::printf("+%s\n", name); }
    ~Noisy() { std::printf("-%s after %d\n", name, uses); }
};

Noisy plain("plain");
Noisy late __attribute__((init_priority(2000))) ("late");
Noisy early __attribute__((init_priority(200))) ("early");
const Noisy &extended = Noisy("extended");
Noisy array[2] = {"first", "second"};
thread_local Noisy per_thread("per thread");
template <int N> thread_local Noisy templated("templated");

[[gnu::constructor(1000)]] static void between() { std::puts("between"); }
[[gnu::weak]] void absent();
extern "C" int original() { return 5; }
int renamed() __attribute__((alias("original")));

static Noisy &local() {
    static Noisy object("local");
    return object;
}

static void *work(void *) {
    thread_local Noisy inner("inner");
    per_thread.uses++, inner.uses += 2, templated<1>.uses += 3, local().uses++;
    return nullptr;
}

int main() {
    std::printf("main %d %d\n", absent != nullptr, renamed());
    per_thread.uses = 10;
    for (int round = 0; round < 2; round++) {
        pthread_t thread;
        pthread_create(&thread, nullptr, work, nullptr);
        pthread_join(thread, nullptr);
    }
    struct alignas(128) Aligned : Noisy {};
    Aligned *aligned = new Aligned{"aligned"};
    std::printf("%zu\n", reinterpret_cast<size_t>(aligned) % 128);
    aligned->~Aligned();
    delete std::launder(new (aligned) Aligned{"again"});
}
