// What both halves of `exceptions` know.
#include <cstdio>
#include <exception>

struct Guard {
    int number;
    ~Guard() { std::printf("~%d with %d in flight\n", number, std::uncaught_exceptions()); }
};

struct Base {
    int code;
    virtual ~Base() {}
};

struct Padding {
    long padding = 0;
    virtual ~Padding() {}
};

struct Derived : Padding, virtual Base {
    explicit Derived(int code) { this->code = code; }
};

void peer_throw(int code);
// Calls the function with a guard of its own, and catches only `Base`.
int peer_call(void (*function)(int), int code);
