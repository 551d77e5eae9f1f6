/* Training for zlib: a server that compresses responses at any level, and a client that reads them in small pieces. */
#include "data.h"
#include "zlib.h"

enum { LARGEST = 120000, CAPACITY = 2 * LARGEST, PIECE = 6000, RESPONSES = 36 };

int main(void) {
    Bytef *packed = allocate(CAPACITY), *unpacked = allocate(CAPACITY);
    for (int response = 0; response < RESPONSES; response++) {
        Sample body = make_file(response % FILE_KINDS, 2000 + roll(LARGEST - 2000));
        int wrapper = response % 5 < 3 ? 15 + 16 : 15, strategy = roll(4) ? Z_DEFAULT_STRATEGY : 1 + (int)roll(4);
        z_stream server = {.next_in = (Bytef *)body.data, .avail_in = (uInt)body.size, .next_out = packed,
                           .avail_out = CAPACITY};
        REQUIRE(deflateInit2(&server, 1 + response % 9, Z_DEFLATED, wrapper, 9, strategy) == Z_OK);
        REQUIRE(deflate(&server, Z_FINISH) == Z_STREAM_END);

        z_stream client = {.next_in = packed, .avail_in = (uInt)server.total_out, .next_out = unpacked};
        REQUIRE(deflateEnd(&server) == Z_OK && inflateInit2(&client, wrapper) == Z_OK);
        int status;
        do {
            client.avail_out = PIECE;
            status = inflate(&client, Z_SYNC_FLUSH);
        } while (status == Z_OK);
        REQUIRE(status == Z_STREAM_END);
        require_restored(body, (char *)unpacked, client.total_out);
        inflateEnd(&client);
        free(body.data);
    }
    return 0;
}
