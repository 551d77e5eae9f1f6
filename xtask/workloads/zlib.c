/* zlib: one-shot and streaming round trips over the levels, strategies and wrappers. */
#include "workload.h"
#include "zlib.h"

enum { SAMPLE_SIZE = 1000000, CHUNK = 16384, READS_PER_WRITE = 3 };
enum { ZLIB_WRAPPER = 15, GZIP_WRAPPER = 15 + 16, NO_WRAPPER = -15 };

static Bytef *packed, *unpacked;
static size_t capacity;

static void one_shot(Sample sample, int level) {
    uLongf size = capacity;
    REQUIRE(compress2(packed, &size, (Bytef *)sample.data, sample.size, level) == Z_OK);
    for (int i = 0; i < READS_PER_WRITE; i++) {
        uLongf restored = capacity;
        REQUIRE(uncompress(unpacked, &restored, packed, size) == Z_OK);
        require_restored(sample, (char *)unpacked, restored);
    }
    report(sample, "one-shot", level, packed, size);
}

static void streamed(Sample sample, const char *mode, int level, int wrapper, int strategy) {
    z_stream writer = {.next_in = (Bytef *)sample.data, .next_out = packed, .avail_out = (uInt)capacity};
    REQUIRE(deflateInit2(&writer, level, Z_DEFLATED, wrapper, 8, strategy) == Z_OK);
    while (writer.total_in < sample.size) {
        writer.avail_in = (uInt)smaller(CHUNK, sample.size - writer.total_in);
        REQUIRE(deflate(&writer, random_below(8) ? Z_NO_FLUSH : Z_SYNC_FLUSH) == Z_OK);
    }
    REQUIRE(deflate(&writer, Z_FINISH) == Z_STREAM_END);
    size_t size = writer.total_out;
    REQUIRE(deflateEnd(&writer) == Z_OK);

    z_stream reader = {.next_in = packed, .next_out = unpacked};
    REQUIRE(inflateInit2(&reader, wrapper) == Z_OK);
    int status;
    do {
        reader.avail_in = (uInt)smaller(CHUNK / 4, size - reader.total_in);
        reader.avail_out = (uInt)smaller(CHUNK, capacity - reader.total_out);
        status = inflate(&reader, Z_NO_FLUSH);
    } while (status == Z_OK);
    REQUIRE(status == Z_STREAM_END);
    require_restored(sample, (char *)unpacked, reader.total_out);
    REQUIRE(inflateEnd(&reader) == Z_OK);
    report(sample, mode, level, packed, size);
}

static void damaged(Sample sample) {
    uLongf size = capacity, restored = capacity;
    REQUIRE(compress(packed, &size, (Bytef *)sample.data, sample.size) == Z_OK);
    packed[size / 2] ^= 0x55;
    printf("damaged: %s\n", zError(uncompress(unpacked, &restored, packed, size)));
}

int main(int argc, char **argv) {
    size_t size = SAMPLE_SIZE * percent_argument(argc, argv) / 100;
    capacity = 2 * size;
    packed = allocate(capacity);
    unpacked = allocate(capacity);
    for (int kind = 0; kind < SAMPLE_KINDS; kind++) {
        Sample sample = make_sample(kind, size);
        one_shot(sample, 1);
        one_shot(sample, 6);
        one_shot(prefix(sample, size / 4), 9);
        streamed(sample, "gzip", 4, GZIP_WRAPPER, Z_DEFAULT_STRATEGY);
        streamed(sample, "raw-fixed", 2, NO_WRAPPER, Z_FIXED);
        streamed(prefix(sample, size / 2), "filtered", 5, ZLIB_WRAPPER, Z_FILTERED);
        streamed(prefix(sample, size / 2), "run-length", 6, ZLIB_WRAPPER, Z_RLE);
        streamed(prefix(sample, size / 2), "huffman", 6, GZIP_WRAPPER, Z_HUFFMAN_ONLY);
        streamed(sample, "stored", 0, GZIP_WRAPPER, Z_DEFAULT_STRATEGY);
        damaged(prefix(sample, CHUNK));
        printf("crc32 %08lx adler32 %08lx\n", crc32_z(0, (Bytef *)sample.data, size),
               adler32_z(1, (Bytef *)sample.data, size));
        free(sample.data);
    }
    return 0;
}
