/* Training for bzip2: an archiver that packs files of mixed sizes, the smallest with the decoder that saves memory. */
#include "data.h"
#include "bzlib.h"

enum { LARGEST = 150000, CAPACITY = 2 * LARGEST };

int main(void) {
    char *packed = allocate(CAPACITY), *unpacked = allocate(CAPACITY);
    for (int kind = 0; kind < FILE_KINDS; kind++)
        for (size_t size = LARGEST; size > 1000; size /= 5) {
            Sample file = make_file(kind, size);
            unsigned length = CAPACITY, restored = CAPACITY;
            REQUIRE(BZ2_bzBuffToBuffCompress(packed, &length, file.data, (unsigned)size, 5, 0, 30) == BZ_OK);
            REQUIRE(BZ2_bzBuffToBuffDecompress(unpacked, &restored, packed, length, size < LARGEST, 0) == BZ_OK);
            require_restored(file, unpacked, restored);
            free(file.data);
        }
    return 0;
}
