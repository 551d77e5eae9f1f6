/* zstd: every match finder, streaming with long-distance matching, and small messages with a dictionary. */
#include "workload.h"
#include "zstd.h"

enum { SAMPLE_SIZE = 1200000, CHUNK = 16384, MESSAGE = 1500, READS_PER_WRITE = 3 };

static char *packed, *unpacked;
static size_t capacity;
static ZSTD_CCtx *writer;
static ZSTD_DCtx *reader;

static size_t checked(size_t result) {
    if (ZSTD_isError(result)) {
        fprintf(stderr, "zstd: %s\n", ZSTD_getErrorName(result));
        exit(1);
    }
    return result;
}

static void one_shot(Sample sample, int level) {
    size_t size = checked(ZSTD_compressCCtx(writer, packed, capacity, sample.data, sample.size, level));
    for (int i = 0; i < READS_PER_WRITE; i++)
        require_restored(sample, unpacked, checked(ZSTD_decompressDCtx(reader, unpacked, capacity, packed, size)));
    report(sample, "one-shot", level, packed, size);
}

static void streamed(Sample sample, int level, int long_distance) {
    checked(ZSTD_CCtx_reset(writer, ZSTD_reset_session_and_parameters));
    checked(ZSTD_CCtx_setParameter(writer, ZSTD_c_compressionLevel, level));
    checked(ZSTD_CCtx_setParameter(writer, ZSTD_c_checksumFlag, 1));
    checked(ZSTD_CCtx_setParameter(writer, ZSTD_c_windowLog, long_distance ? 21 : 17));
    checked(ZSTD_CCtx_setParameter(writer, ZSTD_c_enableLongDistanceMatching, long_distance));
    ZSTD_inBuffer plain = {sample.data, 0, 0};
    ZSTD_outBuffer out = {packed, capacity, 0};
    while (plain.pos < sample.size) {
        plain.size = smaller(plain.pos + CHUNK, sample.size);
        checked(ZSTD_compressStream2(writer, &out, &plain, random_below(8) ? ZSTD_e_continue : ZSTD_e_flush));
    }
    REQUIRE(ZSTD_compressStream2(writer, &out, &plain, ZSTD_e_end) == 0);

    checked(ZSTD_DCtx_reset(reader, ZSTD_reset_session_only));
    ZSTD_inBuffer in = {packed, 0, 0};
    ZSTD_outBuffer restored = {unpacked, capacity, 0};
    do
        in.size = smaller(in.pos + CHUNK / 4, out.pos);
    while (checked(ZSTD_decompressStream(reader, &restored, &in)) != 0);
    require_restored(sample, unpacked, restored.pos);
    report(sample, long_distance ? "long" : "streamed", level, packed, out.pos);
}

/* The start of the sample serves as the dictionary for messages cut from all of it. */
static void messages(Sample sample, int level) {
    ZSTD_CDict *write_dictionary = ZSTD_createCDict(sample.data, sample.size / 16, level);
    ZSTD_DDict *read_dictionary = ZSTD_createDDict(sample.data, sample.size / 16);
    REQUIRE(write_dictionary && read_dictionary);
    size_t total = 0;
    for (size_t done = 0; done < sample.size;) {
        size_t length = smaller(100 + random_below(2 * MESSAGE), sample.size - done);
        size_t size = checked(ZSTD_compress_usingCDict(writer, packed + total, capacity - total, sample.data + done,
                                                       length, write_dictionary));
        done += checked(
            ZSTD_decompress_usingDDict(reader, unpacked + done, length, packed + total, size, read_dictionary));
        total += size;
    }
    ZSTD_freeCDict(write_dictionary);
    ZSTD_freeDDict(read_dictionary);
    require_restored(sample, unpacked, sample.size);
    report(sample, "dictionary", level, packed, total);
}

int main(int argc, char **argv) {
    size_t size = SAMPLE_SIZE * percent_argument(argc, argv) / 100;
    capacity = 2 * size;
    packed = allocate(capacity);
    unpacked = allocate(capacity);
    writer = ZSTD_createCCtx();
    reader = ZSTD_createDCtx();
    REQUIRE(writer && reader);
    for (int kind = 0; kind < SAMPLE_KINDS; kind++) {
        Sample sample = make_sample(kind, size);
        one_shot(sample, -3);
        one_shot(sample, 1);
        one_shot(sample, 3);
        one_shot(sample, 5);
        one_shot(prefix(sample, size / 2), 7);
        one_shot(prefix(sample, size / 2), 9);
        one_shot(prefix(sample, size / 6), 12);
        one_shot(prefix(sample, size / 12), 14);
        one_shot(prefix(sample, size / 24), 19);
        streamed(sample, 2, 0);
        streamed(sample, 3, 1);
        messages(prefix(sample, size / 2), 3);
        messages(prefix(sample, size / 4), 6);
        free(sample.data);
    }
    ZSTD_freeCCtx(writer);
    ZSTD_freeDCtx(reader);
    return 0;
}
