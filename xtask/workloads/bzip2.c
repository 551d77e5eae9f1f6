/* bzip2: round trips over block sizes, both sorters and both decoders. */
#include "workload.h"
#include "bzlib.h"

enum { SAMPLE_SIZE = 800000, CHUNK = 8192 };
enum { FAST_DECODER, SMALL_DECODER };

static char *packed, *unpacked;
static unsigned capacity;

static void one_shot(Sample sample, int block_size, int decoder) {
    unsigned size = capacity, restored = capacity;
    REQUIRE(BZ2_bzBuffToBuffCompress(packed, &size, sample.data, (unsigned)sample.size, block_size, 0, 0) == BZ_OK);
    REQUIRE(BZ2_bzBuffToBuffDecompress(unpacked, &restored, packed, size, decoder, 0) == BZ_OK);
    require_restored(sample, unpacked, restored);
    report(sample, decoder == SMALL_DECODER ? "small" : "one-shot", block_size, packed, size);

    packed[size / 16 + 16] ^= 0x55;
    restored = CHUNK;
    printf("damaged: %d\n", BZ2_bzBuffToBuffDecompress(unpacked, &restored, packed, size / 8, decoder, 0));
}

static void streamed(Sample sample, int block_size) {
    bz_stream writer = {.next_in = sample.data, .next_out = packed, .avail_out = capacity};
    REQUIRE(BZ2_bzCompressInit(&writer, block_size, 0, 0) == BZ_OK);
    while (writer.total_in_lo32 < sample.size) {
        writer.avail_in = (unsigned)smaller(CHUNK, sample.size - writer.total_in_lo32);
        REQUIRE(BZ2_bzCompress(&writer, BZ_RUN) == BZ_RUN_OK);
    }
    REQUIRE(BZ2_bzCompress(&writer, BZ_FINISH) == BZ_STREAM_END);
    size_t size = writer.total_out_lo32;
    REQUIRE(BZ2_bzCompressEnd(&writer) == BZ_OK);

    bz_stream reader = {.next_in = packed, .next_out = unpacked};
    REQUIRE(BZ2_bzDecompressInit(&reader, 0, FAST_DECODER) == BZ_OK);
    int status;
    do {
        reader.avail_in = (unsigned)smaller(CHUNK / 4, size - reader.total_in_lo32);
        reader.avail_out = (unsigned)smaller(CHUNK, capacity - reader.total_out_lo32);
        status = BZ2_bzDecompress(&reader);
    } while (status == BZ_OK);
    REQUIRE(status == BZ_STREAM_END);
    require_restored(sample, unpacked, reader.total_out_lo32);
    REQUIRE(BZ2_bzDecompressEnd(&reader) == BZ_OK);
    report(sample, "streamed", block_size, packed, size);
}

/* Long repeats defeat the main sorter, which then hands over to the fallback. */
static void repetitive(Sample sample) {
    size_t period = sample.size / 50;
    for (size_t i = period; i < sample.size; i++)
        sample.data[i] = sample.data[i - period];
    one_shot(sample, 2, FAST_DECODER);
}

int main(int argc, char **argv) {
    size_t size = SAMPLE_SIZE * percent_argument(argc, argv) / 100;
    capacity = (unsigned)(2 * size + CHUNK);
    packed = allocate(capacity);
    unpacked = allocate(capacity);
    for (int kind = 0; kind < SAMPLE_KINDS; kind++) {
        Sample sample = make_sample(kind, size);
        one_shot(sample, 9, FAST_DECODER);
        streamed(sample, 1);
        one_shot(prefix(sample, size / 4), 3, SMALL_DECODER);
        repetitive(prefix(sample, size / 12));
        free(sample.data);
    }
    return 0;
}
