#include "abi.h"

const Functions *peer_functions(void) { return &functions; }

u64 peer_call_all(const Functions *f) { return call_all(f); }
