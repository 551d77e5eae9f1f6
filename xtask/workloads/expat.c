/* Expat: a catalogue with a DTD, entities and namespaces, parsed whole and in pieces, from UTF-8 and UTF-16. */
#include "expat.h"
#include "workload.h"

enum { DOCUMENT_SIZE = 2000000, PASSES = 10, DEEPEST = 6, SLACK = 65536 };

static char *put_element(char *out, const char *limit, int depth) {
    static const char *const tags[] = {"item", "title", "shop:price", "note", "meta:author", "section", "shop:stock"};
    static const char *const keys[] = {"id", "kind", "meta:lang", "shop:unit"};
    static const char *const references[] = {"&amp;", "&lt;", "&maker;", "&#233;", "&#x20AC;", "&notice;"};
    const char *tag = tags[random_below(COUNT(tags))];
    out += sprintf(out, "<%s", tag);
    for (uint32_t key = random_below(6); key < COUNT(keys); key += 1 + random_below(2))
        out += sprintf(out, " %s=\"%s\"", keys[key], random_below(12) ? random_word() : "a &amp; b");
    if (random_below(8) == 0)
        return stpcpy(out, "/>\n");
    *out++ = '>';
    for (uint32_t parts = 1 + random_below(4); parts > 0 && out < limit; parts--) {
        uint32_t kind = random_below(20);
        if (kind < 9 && depth < DEEPEST)
            out = put_element(out, limit, depth + 1);
        else if (kind < 13)
            out = put_sentence(out);
        else if (kind < 16)
            out = stpcpy(out, random_word());
        else if (kind < 18)
            out = stpcpy(out, references[random_below(COUNT(references))]);
        else if (kind < 19)
            out = stpcpy(put_log_line(stpcpy(out, "<![CDATA[")), "]]>");
        else
            out = stpcpy(put_sentence(stpcpy(out, "<!-- ")), " -->");
    }
    return out + sprintf(out, "</%s>\n", tag);
}

static Sample make_document(size_t size) {
    char *data = allocate(size + SLACK);
    char *end = stpcpy(data, "<!DOCTYPE catalogue [\n"
                             "<!ENTITY maker \"Smith &#38;#38; Daughters\">\n"
                             "<!ENTITY notice \"<note kind='legal'>Made by &maker;</note>\">\n"
                             "<!ATTLIST item kind NMTOKENS #IMPLIED state (new|used) \"new\">\n"
                             "]>\n<catalogue xmlns='urn:catalogue' xmlns:shop='urn:shop' xmlns:meta='urn:meta'>\n");
    while (end < data + size)
        end = put_element(end, data + size, 0);
    return (Sample){"UTF-8", data, stpcpy(end, "</catalogue>\n") - data};
}

static Sample widened(Sample narrow) {
    char *data = allocate(2 * narrow.size);
    for (size_t i = 0; i < narrow.size; i++) {
        data[2 * i] = narrow.data[i];
        data[2 * i + 1] = 0;
    }
    return (Sample){"UTF-16LE", data, 2 * narrow.size};
}

static struct {
    size_t elements, attributes, text;
    uint64_t sum;
} seen;

static void on_string(void *unused, const char *text) { seen.sum = checksum(seen.sum, text, strlen(text)); }

static void on_start(void *unused, const char *name, const char **attributes) {
    seen.elements++;
    on_string(NULL, name);
    for (; *attributes; attributes += 2, seen.attributes++)
        on_string(NULL, attributes[1]);
}

static void on_text(void *unused, const char *text, int size) {
    seen.text += size;
    seen.sum = checksum(seen.sum, text, size);
}

static void parse(Sample document, int has_namespaces, size_t piece, int passes) {
    enum XML_Error error = XML_ERROR_NONE;
    unsigned long line = 0;
    memset(&seen, 0, sizeof seen);
    for (int pass = 0; pass < passes; pass++) {
        XML_Parser parser = has_namespaces ? XML_ParserCreateNS(document.name, '|') : XML_ParserCreate(document.name);
        /* The salt would otherwise come from the clock. */
        REQUIRE(parser != NULL && XML_SetHashSalt(parser, 1));
        XML_SetElementHandler(parser, on_start, on_string);
        XML_SetCharacterDataHandler(parser, on_text);
        XML_SetCommentHandler(parser, on_string);
        for (size_t done = 0; done < document.size; done += piece) {
            size_t size = smaller(piece, document.size - done);
            if (XML_Parse(parser, document.data + done, (int)size, done + size == document.size) != XML_STATUS_OK)
                break;
        }
        error = XML_GetErrorCode(parser);
        line = XML_GetCurrentLineNumber(parser);
        XML_ParserFree(parser);
    }
    printf("%-8s by %7zu: %7zu elements %7zu attributes %8zu of text %016llx, line %lu: %s\n", document.name, piece,
           seen.elements, seen.attributes, seen.text, (unsigned long long)seen.sum, line,
           error ? XML_ErrorString(error) : "well-formed");
}

int main(int argc, char **argv) {
    Sample document = make_document(DOCUMENT_SIZE * percent_argument(argc, argv) / 100);
    parse(document, 0, document.size, PASSES);
    parse(document, 1, 65536, PASSES);
    parse(document, 1, 200, PASSES);
    parse(widened(document), 0, 4096, PASSES);
    document.data[document.size / 2] = 1;
    parse(document, 1, 4096, 1);
    return 0;
}
