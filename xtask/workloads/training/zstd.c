/* Training for zstd: a backup tool that packs files at any level, and patches against an earlier file. */
#include "data.h"
#include "zstd.h"

enum { LARGEST = 400000, CAPACITY = 2 * LARGEST, PATCHES = 12, PATCH = 4000 };

int main(void) {
    char *packed = allocate(CAPACITY), *unpacked = allocate(CAPACITY);
    ZSTD_CCtx *packer = ZSTD_createCCtx();
    ZSTD_DCtx *unpacker = ZSTD_createDCtx();
    for (int level = -1; level <= 17; level += level < 8 ? 1 : 3)
        for (int kind = 0; kind < FILE_KINDS; kind++) {
            Sample file = make_file(kind, (LARGEST / 2 + roll(LARGEST / 2)) / (level < 10 ? 1 : (size_t)level - 8));
            ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, level);
            ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, (int)roll(2));
            ZSTD_CCtx_setParameter(packer, ZSTD_c_enableLongDistanceMatching, roll(8) == 0);
            size_t size = ZSTD_compress2(packer, packed, CAPACITY, file.data, file.size);
            require_restored(file, unpacked, ZSTD_decompressDCtx(unpacker, unpacked, CAPACITY, packed, size));

            ZSTD_CDict *base = ZSTD_createCDict(file.data, file.size / 10, level);
            for (int left = level < 10 ? PATCHES : 1; left > 0; left--) {
                Sample patch = make_file(kind, 200 + roll(PATCH));
                size = ZSTD_compress_usingCDict(packer, packed, CAPACITY, patch.data, patch.size, base);
                size = ZSTD_decompress_usingDict(unpacker, unpacked, CAPACITY, packed, size, file.data, file.size / 10);
                require_restored(patch, unpacked, size);
                free(patch.data);
            }
            ZSTD_freeCDict(base);
            free(file.data);
        }
    return 0;
}
