/* Included ahead of each zstd file to switch off its inline assembly, for which it has no option.
 *
 * The C library's headers come first, because they need both of the names that change below. */
#define _GNU_SOURCE
#include <assert.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The statements that compute something have a C form for other processors. */
#undef __x86_64__
/* The rest are empty, and only steer an optimiser. */
#define __asm__(...)
