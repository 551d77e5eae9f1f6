#include <stdio.h>

unsigned util_double(unsigned);

int main(void) { printf("%u %u\n", util_double(4), util_double(0)); }
