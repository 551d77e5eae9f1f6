// Exceptions, within Rivus's code and to and from that of g++.
#include "exceptions.h"
#include <cstdlib>
#include <typeinfo>

static volatile int zero = 0;

// Small enough to be inlined into its handlers.
static void raise(int kind) {
    Guard guard{kind};
    switch (kind) {
    case 1: throw Derived(11);
    case 2: throw 22;
    case 3: throw "text";
    case 4: throw 4.5L;
    }
}

static void inner(int kind) {
    Guard guard{10};
    try {
        raise(kind);
    } catch (int number) {
        Guard guard{11};
        throw Derived(number);
    } catch (const char *) {
        throw;
    }
}

static void handlers() {
    for (int kind = zero; kind < 5; kind++)
        try {
            inner(kind);
        } catch (Base &base) {
            std::printf("base %d\n", base.code);
        } catch (const char *text) {
            std::puts(text);
        } catch (...) {
            std::puts("something else");
        }
}

static void crossing() {
    for (int code = zero + 1; code < 3; code++)
        for (auto function : (void (*[])(int)){raise, peer_throw, [](int code) { Guard guard{12}; peer_throw(code); }})
            try {
                std::printf("the peer caught %d\n", peer_call(function, code));
                function(code);
            } catch (int number) {
                std::printf("number %d\n", number);
            } catch (Derived derived) {
                std::printf("derived %d\n", derived.code);
            }
}

// More values than there are registers, each changed between calls that may throw.
[[gnu::noinline]] static void registers(int which) {
    long a = zero, b = a + 1, c = a + 2, d = a + 3, e = a + 4, f = a + 5, g = a + 6, h = a + 7;
    double x = a + 0.5;
    char variable[which + 1];
    variable[which] = 9;
    try {
        for (int step = 0;; step++) {
            a += b, c ^= a, x *= 3;
            if (step == which)
                peer_throw(2);
            d += c, e -= d, f += e, g ^= f, h += g, b += h, variable[which]++;
            if (step * 2 == which)
                peer_throw(4);
        }
    } catch (int number) {
        std::printf("%d: %ld %ld %ld %ld %ld %ld %ld %ld %g %d\n", number, a, b, c, d, e, f, g, h, x, variable[which]);
    }
}

static void half_made() {
    struct Element {
        Guard guard;
        Element() : guard{20 + zero} { zero = zero + 1, raise(zero == 3 ? 2 : 0); }
    };
    for (int attempt = 0; attempt < 2; attempt++)
        try {
            static Element *elements = new Element[4];
            std::printf("made %d\n", elements[3].guard.number);
        } catch (int) {
            std::puts("it will be tried again");
        }
    zero = 0;
}

static void from_the_runtime() {
    std::exception_ptr saved;
    try {
        Base base, *volatile pointer = &base;
        (void)dynamic_cast<Derived &>(*pointer);
    } catch (...) {
        saved = std::current_exception();
    }
    try {
        struct Catches {
            ~Catches() { try { raise(2); } catch (int) { std::puts("caught while unwinding"); } }
        } catches;
        std::rethrow_exception(saved);
    } catch (const std::exception &error) {
        std::puts(error.what());
    }
}

int main() {
    handlers();
    crossing();
    for (int which = 0; which < 5; which++)
        registers(which);
    half_made();
    from_the_runtime();
    std::set_terminate([] { std::puts("done"), std::exit(0); });
    try {
        []() noexcept { peer_throw(1); }();
    } catch (...) {
    }
    return 1;
}
