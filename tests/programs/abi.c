/* The calling convention, in both directions between Rivus and clang. */
#include "abi.h"

int main(void) {
    printf("we call ourselves   %016llx\n", (unsigned long long)call_all(&functions));
    printf("we call the peer    %016llx\n", (unsigned long long)call_all(peer_functions()));
    printf("the peer calls us   %016llx\n", (unsigned long long)peer_call_all(&functions));
    lldiv_t wide = lldiv(OPAQUE(-1000000000007LL), 13);
    div_t small = div(OPAQUE(107), 10);
    printf("%lld %lld %d %d\n", wide.quot, wide.rem, small.quot, small.rem);
    return 0;
}
