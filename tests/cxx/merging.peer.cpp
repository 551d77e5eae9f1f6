#include "merging.h"

Addresses peer_addresses() { return {&shared_object, &Holder<long>::member, &per_thread, text}; }
int peer_ticket() { return next_ticket() + through_labels(0) - 10 + name_of(constructions / 9)[4]; }
Shape *peer_shape() { return new Polygon<3>; }
