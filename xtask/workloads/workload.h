/* What the workloads share: the scale argument, a checksum, and seeded sample data.
 *
 * Each workload takes one optional argument, the percentage of the full work to do. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static void fail(const char *condition, int line) {
    fprintf(stderr, "line %d: %s is false\n", line, condition);
    exit(1);
}

static size_t percent_argument(int argc, char **argv) {
    int percent = argc > 1 ? atoi(argv[1]) : 100;
    REQUIRE(percent > 0);
    return (size_t)percent;
}

static void *allocate(size_t size) {
    void *memory = malloc(size);
    REQUIRE(memory != NULL);
    return memory;
}

/* A word at a time, so that checking costs little beside the work that it checks. */
static uint64_t checksum(uint64_t sum, const void *data, size_t size) {
    const unsigned char *bytes = data;
    for (; size >= 8; size -= 8, bytes += 8) {
        uint64_t word;
        memcpy(&word, bytes, 8);
        sum = (sum ^ word ^ (sum >> 29)) * 0x9e3779b97f4a7c15u;
    }
    for (; size > 0; size--)
        sum = (sum ^ *bytes++ ^ (sum >> 29)) * 0x9e3779b97f4a7c15u;
    return sum;
}

static uint64_t random_state = 0x853c49e6748fea9bu;

static uint32_t random_below(uint32_t limit) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(((random_state >> 32) * limit) >> 32);
}

/* Favours small numbers, as word frequencies and the popularity of keys do. */
static uint32_t random_skewed(uint32_t limit) {
    return random_below(1 + random_below(1 + random_below(1 + random_below(limit))));
}

enum { VOCABULARY_SIZE = 8192, WORD_CAPACITY = 16 };

static const char *random_word(void) {
    static const char *const syllables[] = {
        "e",  "a",  "in", "th", "er", "on", "re", "an", "at", "en", "or",  "is",  "it",  "al",  "st",  "ou",
        "le", "ve", "co", "de", "ra", "ri", "me", "ch", "ly", "un", "ing", "ion", "ent", "pro", "qui", "zy",
    };
    static char vocabulary[VOCABULARY_SIZE][WORD_CAPACITY];
    uint32_t rank = random_skewed(VOCABULARY_SIZE);
    char *word = vocabulary[rank];
    if (word[0] == 0)
        for (uint32_t left = 1 + (rank > 30) + random_below(rank > 400 ? 4 : 2); left > 0; left--)
            strcat(word, syllables[random_below(COUNT(syllables))]);
    return word;
}

/* Each generator writes one record of at most RECORD_CAPACITY bytes and returns its end. */
enum { RECORD_CAPACITY = 1024 };

static char *put_sentence(char *out) {
    char *start = out;
    for (uint32_t left = 4 + random_below(16); left > 0; left--) {
        out = stpcpy(out, random_word());
        if (left > 1)
            out = stpcpy(out, random_below(9) ? " " : ", ");
    }
    *start += 'A' - 'a';
    return stpcpy(out, random_below(6) ? ". " : ".\n\n");
}

static char *put_log_line(char *out) {
    static const char *const methods[] = {"GET", "POST", "PUT", "DELETE", "HEAD"};
    static const int statuses[] = {200, 304, 404, 302, 500, 403};
    static unsigned now = 1700000000;
    now += random_below(3);
    const char *method = methods[random_skewed(COUNT(methods))];
    const char *folder = random_word();
    const char *page = random_word();
    unsigned host = random_skewed(65536);
    int status = statuses[random_skewed(COUNT(statuses))];
    unsigned size = random_skewed(900000);
    return out + sprintf(out,
                         "{\"time\":%u,\"client\":\"10.0.%u.%u\",\"method\":\"%s\","
                         "\"path\":\"/%s/%s.html\",\"status\":%d,\"bytes\":%u}\n",
                         now, host >> 8, host & 255, method, folder, page, status, size);
}

static char *put_table_row(char *out) {
    static struct {
        uint32_t id, owner;
        float reading;
        uint16_t kind, flags;
        char label[WORD_CAPACITY];
    } row;
    row.id += 1 + random_skewed(8);
    row.owner = random_skewed(5000);
    row.reading += ((float)random_below(64) - 32) / 8;
    row.kind = (uint16_t)random_skewed(12);
    row.flags = (uint16_t)(1 << random_skewed(16));
    strncpy(row.label, random_word(), sizeof row.label);
    memcpy(out, &row, sizeof row);
    return out + sizeof row;
}

/* Flat areas, noisy gradients and patches that do not compress at all. */
static char *put_image_span(char *out) {
    uint32_t length = 16 + random_below(240), shade = random_below(256), style = random_below(8);
    for (uint32_t i = 0; i < length; i++)
        out[i] = (char)(style < 3 ? shade : style < 7 ? shade + i / 4 + random_below(3) : random_below(256));
    return out + length;
}

typedef struct {
    const char *name;
    char *data;
    size_t size;
} Sample;

enum { SAMPLE_KINDS = 4 };

static Sample make_sample(int kind, size_t size) {
    static const struct {
        const char *name;
        char *(*put_record)(char *);
    } kinds[SAMPLE_KINDS] = {
        {"prose", put_sentence}, {"log", put_log_line}, {"table", put_table_row}, {"image", put_image_span}};
    char *data = allocate(size + RECORD_CAPACITY);
    for (char *end = data; end < data + size;)
        end = kinds[kind].put_record(end);
    return (Sample){kinds[kind].name, data, size};
}

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static Sample prefix(Sample sample, size_t size) {
    sample.size = smaller(sample.size, size);
    return sample;
}

/* Checks that `unpacked` is the sample again, and wipes it so that the next check is a real one. */
static void require_restored(Sample sample, char *unpacked, size_t size) {
    REQUIRE(size == sample.size && memcmp(unpacked, sample.data, size) == 0);
    memset(unpacked, 0, size);
}

static void report(Sample sample, const char *mode, int level, const void *packed, size_t size) {
    printf("%-6s %-10s %3d %8zu -> %8zu %016llx\n", sample.name, mode, level, sample.size, size,
           (unsigned long long)checksum(0, packed, size));
}

#endif
