// Whichever object's copy of an inline function, a template or a vtable the linker keeps, there is one of each.
#include "merging.h"

int main() {
    Addresses peer = peer_addresses();
    std::printf("same: %d %d %d %d\n", peer.object == &shared_object, peer.member == &Holder<long>::member,
                peer.thread == &per_thread, peer.text == text);
    int first = next_ticket(), second = peer_ticket(), third = next_ticket();
    std::printf("tickets %d %d %d, after %d constructions\n", first, second, third, constructions);
    std::printf("%s %d\n", name_of(third), through_labels(first));
    Shape *shape = peer_shape();
    Polygon<3> own;
    std::printf("%d %d %d\n", shape->corners(), own.corners(), dynamic_cast<Polygon<3> *>(shape) != nullptr);
    delete shape;
}
