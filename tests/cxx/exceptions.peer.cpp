#include "exceptions.h"

void peer_throw(int code) {
    Guard guard{100};
    if (code % 2)
        throw Derived(code);
    throw code;
}

int peer_call(void (*function)(int), int code) try {
    Guard guard{101};
    function(code);
    return 0;
} catch (const Base &base) {
    return base.code;
}
