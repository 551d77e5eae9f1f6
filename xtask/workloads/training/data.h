/* The data of the training workloads. It has its own generator of random numbers and its own kinds of content, and so
 * nothing in common with the data that is timed. It uses the helpers of workload.h, but none of its data. */
#ifndef DATA_H
#define DATA_H

#include "workload.h"

static uint32_t roll(uint32_t sides) {
    static uint64_t state = 88172645463325252u;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return (uint32_t)(state >> 24) % sides;
}

/* A name such as `get_node_count`. Some are far more common than others. */
static char *put_name(char *out) {
    static const char *const parts[] = {
        "get",   "set",   "node",   "count", "buffer", "size",  "next",  "index", "value",  "table", "free",
        "list",  "state", "length", "open",  "file",   "error", "item",  "key",   "result", "start", "read",
        "write", "page",  "flags",  "hash",  "cursor", "token", "limit", "map",   "parent", "width", "zone",
    };
    for (uint32_t left = roll(3);; left--) {
        out = stpcpy(out, parts[roll(1 + roll(COUNT(parts)))]);
        if (left == 0)
            return out;
        *out++ = '_';
    }
}

static char *put_statement(char *out) {
    static const char *const forms[] = {"%s = %s + %u;\n",     "if (%s < %s[%u]) {\n", "%s(%s, %u);\n",
                                        "return %s->%s & %#x;\n}\n", "/* Keeps the %s of the %s below %u. */\n"};
    char first[32], second[32];
    put_name(first);
    put_name(second);
    out += sprintf(out, "%*s", 4 * (int)roll(4), "");
    return out + sprintf(out, forms[roll(COUNT(forms))], first, second, roll(1 + roll(300)));
}

static char *put_element(char *out) {
    char name[32];
    put_name(name);
    uint32_t id = roll(100000), degrees = roll(4), fraction = roll(100000);
    return out + sprintf(out, "<place id=\"%u\" lat=\"5%u.%05u\"><tag k=\"%s\"/></place>\n", id, degrees, fraction, name);
}

/* Something like machine code: a few common opcodes, small offsets and now and then an address. */
static char *put_instruction(char *out) {
    static const char *const opcodes[] = {"\x48\x8b\x45", "\x48\x89\x44\x24", "\x85\xc0\x74", "\x48\x83\xc4",
                                          "\x41\x5c\x5d\xc3\x90", "\x0f\xb6\x47", "\x4c\x8d\x6b", "\x39\xd1\x72"};
    if (roll(6) == 0) {
        uint32_t distance = roll(1 << 18) - (1 << 17);
        *out++ = (char)0xe8;
        memcpy(out, &distance, sizeof distance);
        return out + sizeof distance;
    }
    out = stpcpy(out, opcodes[roll(1 + roll(COUNT(opcodes)))]);
    *out++ = (char)(8 * roll(1 + roll(24)));
    return out;
}

/* 16-bit sound, with pauses. */
static char *put_sound(char *out) {
    static int level, slope;
    int is_silent = roll(4) == 0;
    for (uint32_t left = 8 + roll(200); left > 0; left--, out += 2) {
        slope += (int)roll(9) - 4 - level / 64 - slope / 16;
        level += slope;
        int16_t sample = is_silent ? 0 : (int16_t)level;
        memcpy(out, &sample, sizeof sample);
    }
    return out;
}

enum { FILE_KINDS = 4 };

static Sample make_file(int kind, size_t size) {
    static char *(*const writers[FILE_KINDS])(char *) = {put_statement, put_element, put_instruction, put_sound};
    char *data = allocate(size + 1024);
    for (char *end = data; end < data + size;)
        end = writers[kind](end);
    return (Sample){"file", data, size};
}

#endif
