/* Opus: its transform codec, CELT, in floating point. Round trips over frame sizes and bit rates, with lost packets. */
#include "opus_custom.h"
#include "workload.h"

enum { RATE = 48000, SAMPLES = 14 * RATE, LONGEST_FRAME = 960, PACKET_CAPACITY = 1275, VOICES = 4 };

/* Plucked strings, each a burst of noise in a damped delay line, over a little hiss. */
static float *make_music(size_t samples) {
    static struct {
        float line[512], pan;
        uint32_t length, position;
    } voices[VOICES];
    float *music = allocate(2 * samples * sizeof *music);
    for (size_t time = 0; time < samples; time++) {
        float left = (float)random_below(64) / 65536, right = -left;
        for (int index = 0; index < VOICES; index++) {
            __typeof__(voices[0]) *voice = &voices[index];
            if (voice->length == 0 || random_below(RATE / 2) == 0) {
                voice->length = 40 + random_below(COUNT(voice->line) - 40);
                voice->position = 0;
                voice->pan = (float)random_below(256) / 256;
                for (uint32_t i = 0; i < voice->length; i++)
                    voice->line[i] = ((float)random_below(2048) - 1024) / 4096;
            }
            uint32_t next = voice->position + 1 == voice->length ? 0 : voice->position + 1;
            float sample = voice->line[voice->position] = 0.498f * (voice->line[voice->position] + voice->line[next]);
            voice->position = next;
            left += sample * voice->pan;
            right += sample * (1 - voice->pan);
        }
        music[2 * time] = left;
        music[2 * time + 1] = right;
    }
    return music;
}

typedef struct {
    int channels, frame, bit_rate, is_variable, complexity, percent_lost;
} Stream;

static void round_trip(const OpusCustomMode *mode, Stream stream, const float *music, size_t samples) {
    OpusCustomEncoder *encoder = opus_custom_encoder_create(mode, stream.channels, NULL);
    OpusCustomDecoder *decoder = opus_custom_decoder_create(mode, stream.channels, NULL);
    REQUIRE(encoder != NULL && decoder != NULL);
    REQUIRE(opus_custom_encoder_ctl(encoder, OPUS_SET_BITRATE(stream.bit_rate)) == OPUS_OK);
    REQUIRE(opus_custom_encoder_ctl(encoder, OPUS_SET_VBR(stream.is_variable)) == OPUS_OK);
    REQUIRE(opus_custom_encoder_ctl(encoder, OPUS_SET_COMPLEXITY(stream.complexity)) == OPUS_OK);

    uint64_t packets = 0, sound = 0;
    size_t bytes = 0;
    for (size_t time = 0; time + stream.frame <= samples; time += stream.frame) {
        unsigned char packet[PACKET_CAPACITY];
        float input[2 * LONGEST_FRAME], output[2 * LONGEST_FRAME];
        int values = stream.frame * stream.channels;
        for (int i = 0; i < values; i++)
            input[i] = music[2 * time + (stream.channels == 1 ? 2 * i : i)];
        int size = opus_custom_encode_float(encoder, input, stream.frame, packet, sizeof packet);
        REQUIRE(size > 0);
        int is_lost = (int)random_below(100) < stream.percent_lost;
        REQUIRE(opus_custom_decode_float(decoder, is_lost ? NULL : packet, size, output, stream.frame) == stream.frame);
        bytes += size;
        packets = checksum(packets, packet, size);
        sound = checksum(sound, output, values * sizeof *output);
    }
    printf("%d x %3d at %6d: %7zu bytes %016llx, sound %016llx\n", stream.channels, stream.frame, stream.bit_rate, bytes,
           (unsigned long long)packets, (unsigned long long)sound);
    opus_custom_encoder_destroy(encoder);
    opus_custom_decoder_destroy(decoder);
}

int main(int argc, char **argv) {
    static const Stream streams[] = {
        {2, 960, 128000, 1, 10, 0}, {2, 960, 64000, 1, 10, 5}, {2, 480, 256000, 0, 8, 0}, {2, 240, 96000, 1, 5, 2},
        {1, 960, 32000, 1, 10, 10}, {1, 120, 96000, 0, 3, 1},  {2, 960, 48000, 0, 0, 0},
    };
    size_t samples = SAMPLES * percent_argument(argc, argv) / 100;
    float *music = make_music(samples);
    OpusCustomMode *mode = opus_custom_mode_create(RATE, LONGEST_FRAME, NULL);
    REQUIRE(mode != NULL);
    for (size_t i = 0; i < COUNT(streams); i++)
        round_trip(mode, streams[i], music, samples);
    return 0;
}
