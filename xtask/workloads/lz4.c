/* lz4: the fast and high-compression block formats, linked blocks, and frames. */
#include "workload.h"
#include "lz4.h"
#include "lz4frame.h"
#include "lz4hc.h"
#include "xxhash.h"

enum { SAMPLE_SIZE = 1500000, CHUNK = 8192, FAST_ROUNDS = 8, READS_PER_WRITE = 3 };

static char *packed, *unpacked;
static int capacity;

static void read_block(Sample sample, int size) {
    REQUIRE(size > 0);
    for (int i = 0; i < READS_PER_WRITE; i++)
        require_restored(sample, unpacked, (size_t)LZ4_decompress_safe(packed, unpacked, size, capacity));
}

static void fast_block(Sample sample, int acceleration) {
    int size = LZ4_compress_fast(sample.data, packed, (int)sample.size, capacity, acceleration);
    read_block(sample, size);
    report(sample, "fast", acceleration, packed, (size_t)size);
}

static void high_block(Sample sample, int level) {
    int size = LZ4_compress_HC(sample.data, packed, (int)sample.size, capacity, level);
    read_block(sample, size);
    report(sample, "high", level, packed, (size_t)size);

    int wanted = (int)sample.size / 3;
    int restored = LZ4_decompress_safe_partial(packed, unpacked, size, wanted, capacity);
    require_restored(prefix(sample, (size_t)wanted), unpacked, (size_t)restored);
}

/* Small messages, each of which may refer to those before it. */
static void linked_blocks(Sample sample) {
    LZ4_stream_t *writer = LZ4_createStream();
    LZ4_streamDecode_t *reader = LZ4_createStreamDecode();
    REQUIRE(writer && reader);
    int total = 0;
    for (size_t done = 0; done < sample.size;) {
        int length = (int)smaller(64 + random_below(CHUNK), sample.size - done);
        int size = LZ4_compress_fast_continue(writer, sample.data + done, packed + total, length, capacity - total, 1);
        REQUIRE(LZ4_decompress_safe_continue(reader, packed + total, unpacked + done, size, length) == length);
        total += size;
        done += (size_t)length;
    }
    LZ4_freeStream(writer);
    LZ4_freeStreamDecode(reader);
    require_restored(sample, unpacked, sample.size);
    report(sample, "linked", 1, packed, (size_t)total);
}

static void frame(Sample sample, int level, LZ4F_blockMode_t block_mode) {
    LZ4F_preferences_t preferences = {
        .frameInfo = {.blockMode = block_mode,
                      .contentChecksumFlag = LZ4F_contentChecksumEnabled,
                      .blockChecksumFlag = LZ4F_blockChecksumEnabled},
        .compressionLevel = level,
    };
    size_t size = LZ4F_compressFrame(packed, (size_t)capacity, sample.data, sample.size, &preferences);
    REQUIRE(!LZ4F_isError(size));

    LZ4F_dctx *reader;
    REQUIRE(!LZ4F_isError(LZ4F_createDecompressionContext(&reader, LZ4F_VERSION)));
    size_t consumed = 0, restored = 0, expected;
    do {
        size_t in = smaller(CHUNK, size - consumed), out = (size_t)capacity - restored;
        expected = LZ4F_decompress(reader, unpacked + restored, &out, packed + consumed, &in, NULL);
        REQUIRE(!LZ4F_isError(expected) && in + out > 0);
        consumed += in;
        restored += out;
    } while (expected != 0);
    LZ4F_freeDecompressionContext(reader);
    require_restored(sample, unpacked, restored);
    report(sample, "frame", level, packed, size);
}

int main(int argc, char **argv) {
    size_t size = SAMPLE_SIZE * percent_argument(argc, argv) / 100;
    capacity = (int)(2 * size);
    packed = allocate((size_t)capacity);
    unpacked = allocate((size_t)capacity);
    for (int kind = 0; kind < SAMPLE_KINDS; kind++) {
        Sample sample = make_sample(kind, size);
        for (int round = 0; round < FAST_ROUNDS; round++) {
            fast_block(sample, 1 + round);
            linked_blocks(sample);
            frame(sample, -round, round % 2 ? LZ4F_blockIndependent : LZ4F_blockLinked);
        }
        high_block(sample, 2);
        high_block(sample, 4);
        high_block(prefix(sample, size / 3), 9);
        high_block(prefix(sample, size / 8), 11);
        frame(prefix(sample, size / 2), 6, LZ4F_blockLinked);
        printf("xxh32 %08x xxh64 %016llx\n", XXH32(sample.data, size, 0), XXH64(sample.data, size, 0));
        free(sample.data);
    }
    return 0;
}
