#include "conventions.h"

CONVENTIONS(peer_)

const Functions *peer_functions(void) {
    static const Functions functions = {peer_mixed, peer_structs, peer_variadic, peer_most, peer_all};
    return &functions;
}

void peer_call_all(const Functions *to) { call_all(to); }
