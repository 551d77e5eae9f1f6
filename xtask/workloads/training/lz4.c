/* Training for lz4: a store that packs files as single blocks or in pages, and frames some for export. */
#include "data.h"
#include "lz4.h"
#include "lz4frame.h"
#include "lz4hc.h"

enum { LARGEST = 300000, CAPACITY = 2 * LARGEST, PAGE = 16384 };

static char *packed, *unpacked;

static void store_whole(Sample file, int level) {
    int size = level == 0 ? LZ4_compress_default(file.data, packed, (int)file.size, CAPACITY)
                          : LZ4_compress_HC(file.data, packed, (int)file.size, CAPACITY, level);
    require_restored(file, unpacked, (size_t)LZ4_decompress_safe(packed, unpacked, size, CAPACITY));
}

static void store_pages(Sample file) {
    LZ4_stream_t stream;
    LZ4_initStream(&stream, sizeof stream);
    for (size_t done = 0; done < file.size; done += PAGE) {
        int length = (int)smaller(PAGE, file.size - done);
        int size = LZ4_compress_fast_continue(&stream, file.data + done, packed, length, CAPACITY, 2);
        REQUIRE(LZ4_decompress_safe_usingDict(packed, unpacked + done, size, length, unpacked, (int)done) == length);
    }
    require_restored(file, unpacked, file.size);
}

static void export(Sample file, int block_size) {
    LZ4F_preferences_t preferences = {.frameInfo = {.blockSizeID = block_size, .blockMode = roll(2),
                                                    .contentChecksumFlag = LZ4F_contentChecksumEnabled}};
    size_t size = LZ4F_compressFrame(packed, CAPACITY, file.data, file.size, &preferences), restored = CAPACITY;
    LZ4F_dctx *importer;
    REQUIRE(!LZ4F_isError(size) && !LZ4F_isError(LZ4F_createDecompressionContext(&importer, LZ4F_VERSION)));
    REQUIRE(LZ4F_decompress(importer, unpacked, &restored, packed, &size, NULL) == 0);
    LZ4F_freeDecompressionContext(importer);
    require_restored(file, unpacked, restored);
}

int main(void) {
    packed = allocate(CAPACITY);
    unpacked = allocate(CAPACITY);
    for (int level = LZ4HC_CLEVEL_MIN; level <= LZ4HC_CLEVEL_MAX; level++)
        for (int kind = 0; kind < FILE_KINDS; kind++) {
            Sample file = make_file(kind, 10000 + roll(LARGEST - 10000));
            store_whole(file, 0);
            store_pages(file);
            export(file, LZ4F_max64KB + (int)roll(2));
            store_whole(prefix(file, LARGEST / (size_t)(level * level / 4)), level);
            free(file.data);
        }
    return 0;
}
