/* The intrinsics of SSE up to 4.2. */
#include "vectors.h"

#include <nmmintrin.h>

#define INTS(name) NOTE(_mm_##name(a, b))
#define SINGLES(name) NOTE(_mm_##name(s, t))
#define DOUBLES(name) NOTE(_mm_##name(d, e))
#define FLOATS(name) (SINGLES(name##_ps), SINGLES(name##_ss), DOUBLES(name##_pd), DOUBLES(name##_sd))
#define MASKS(name) \
    (NOTE((__m128i)_mm_##name##_ps(s, t)), NOTE((__m128i)_mm_##name##_ss(s, t)), NOTE((__m128i)_mm_##name##_pd(d, e)))
#define FLAGS(name) (note(_mm_comi##name##_ss(s, t)), note(_mm_ucomi##name##_sd(d, e)))

/* Lanes of every width get their own edge values in turn. */
NOINLINE static __m128i any_integers(int round) {
    __m128i choices[] = {(__m128i)ANY(i8x16), (__m128i)ANY(i16x8), (__m128i)ANY(i32x4), (__m128i)ANY(i64x2)};
    return choices[round % 4];
}

static void arithmetic(void) {
    ROUNDS {
        __m128i a = any_integers(round), b = any_integers(round);
        INTS(adds_epi8), INTS(adds_epu16), INTS(subs_epi16), INTS(subs_epu8), INTS(avg_epu8), INTS(avg_epu16);
        INTS(madd_epi16), INTS(maddubs_epi16), INTS(mulhi_epi16), INTS(mulhi_epu16), INTS(mulhrs_epi16);
        INTS(mul_epu32), INTS(mul_epi32), INTS(mullo_epi32), INTS(sad_epu8), INTS(min_epu8), INTS(max_epi32);
        INTS(sign_epi8), INTS(sign_epi16), INTS(sign_epi32), INTS(cmpgt_epi64), INTS(andnot_si128);
        INTS(hadd_epi16), INTS(hadd_epi32), INTS(hadds_epi16), INTS(hsub_epi16), INTS(hsub_epi32), INTS(hsubs_epi16);
        NOTE(_mm_abs_epi8(a)), NOTE(_mm_abs_epi32(a));
    }
}

static void shifts(void) {
    static const u64 counts[] = {0, 1, 15, 16, 31, 32, 63, 64, 256, 0x100000001};
    EACH(at, counts) {
        int count = counts[OPAQUE(at)];
        __m128i a = any_integers(at), b = _mm_set_epi64x(5, counts[OPAQUE(at)]);
        INTS(sll_epi16), INTS(sll_epi32), INTS(sll_epi64), INTS(srl_epi16), INTS(srl_epi32), INTS(srl_epi64);
        INTS(sra_epi16), INTS(sra_epi32);
        NOTE(_mm_slli_epi16(a, count)), NOTE(_mm_srli_epi64(a, count)), NOTE(_mm_srai_epi32(a, count));
        NOTE(_mm_slli_epi32(a, 7)), NOTE(_mm_srli_epi16(a, 16)), NOTE(_mm_srai_epi16(a, 99));
        NOTE(_mm_slli_si128(a, 3)), NOTE(_mm_srli_si128(a, 9));
    }
}

static void moves(void) {
    ROUNDS {
        __m128i a = any_integers(round), b = any_integers(round), c = any_integers(round + 1);
        INTS(packs_epi16), INTS(packs_epi32), INTS(packus_epi16), INTS(packus_epi32), INTS(shuffle_epi8);
        INTS(unpacklo_epi8), INTS(unpackhi_epi16), INTS(unpacklo_epi32), INTS(unpackhi_epi64);
        NOTE(_mm_alignr_epi8(a, b, 5)), NOTE(_mm_blend_epi16(a, b, 0x6b)), NOTE(_mm_blendv_epi8(a, b, c));
        NOTE((__m128i)_mm_blendv_ps((__m128)a, (__m128)b, (__m128)c));
        NOTE((__m128i)_mm_blendv_pd((__m128d)a, (__m128d)b, (__m128d)c));
        NOTE((__m128i)_mm_insert_ps((__m128)a, (__m128)b, 0x94)), NOTE(_mm_shufflelo_epi16(a, 0x1b));
        NOTE(_mm_cvtepi8_epi32(a)), NOTE(_mm_cvtepu8_epi64(a)), NOTE(_mm_cvtepi32_epi64(a)), NOTE(_mm_set1_epi8(round));
        NOTE(_mm_insert_epi8(a, round, 13)), note(_mm_extract_epi16(a, 5)), note(_mm_cvtsi128_si64(a));
        note(_mm_movemask_epi8(a)), note(_mm_movemask_epi8(_mm_cmpeq_epi8(a, b)));
        note(_mm_movemask_ps((__m128)a)), note(_mm_movemask_pd((__m128d)a));
        note(_mm_testz_si128(a, b)), note(_mm_testz_si128(a, ~a & b)), note(_mm_testc_si128(a, a & b));
        note(_mm_testc_si128(a, b)), note(_mm_testnzc_si128(a, b)), note(_mm_testnzc_si128(a, a));

        __m128i buffer[3] = {a, b, c};
        _mm_stream_si128(&buffer[1], a), _mm_sfence(), _mm_lfence(), _mm_mfence(), _mm_pause();
        _mm_storel_epi64((__m128i *)((char *)buffer + 3), c);
        NOTE(_mm_lddqu_si128((__m128i *)((char *)buffer + round))), NOTE(_mm_loadl_epi64(&buffer[2]));
    }
}

static void floats(void) {
    ROUNDS {
        __m128 s = (__m128)ANY(f32x4), t = (__m128)ANY(f32x4);
        __m128d d = (__m128d)ANY(f64x2), e = (__m128d)ANY(f64x2);
        FLOATS(min), FLOATS(max), FLOATS(add), FLOATS(div), SINGLES(addsub_ps), DOUBLES(addsub_pd);
        SINGLES(hadd_ps), SINGLES(hsub_ps), DOUBLES(hadd_pd), SINGLES(movehl_ps), DOUBLES(move_sd);
        MASKS(cmpeq), MASKS(cmplt), MASKS(cmpge), MASKS(cmpneq), MASKS(cmpnlt), MASKS(cmpngt), MASKS(cmpunord);
        FLAGS(eq), FLAGS(lt), FLAGS(le), FLAGS(gt), FLAGS(ge), FLAGS(neq);
        NOTE(_mm_round_ps(s, _MM_FROUND_TO_NEAREST_INT)), NOTE(_mm_floor_pd(d)), NOTE(_mm_ceil_ss(s, t));
        NOTE(_mm_round_sd(d, e, _MM_FROUND_TO_ZERO)), NOTE(_mm_sqrt_ps(s)), NOTE(_mm_sqrt_ss(s));
        NOTE(_mm_cvtps_epi32(s)), NOTE(_mm_cvttps_epi32(s)), NOTE(_mm_cvtpd_epi32(d)), NOTE(_mm_cvttpd_epi32(d));
        NOTE(_mm_cvtpd_ps(d)), NOTE(_mm_cvtps_pd(s)), NOTE(_mm_cvtsd_ss(s, d)), NOTE(_mm_cvtepi32_pd((__m128i)s));
        note(_mm_cvtss_si32(s)), note(_mm_cvttss_si64(s)), note(_mm_cvtsd_si64(d)), note(_mm_cvttsd_si32(d));

        /* These two are only promised to about twelve bits. */
        __m128 root = _mm_set_ps(1, 2, 3, 4) + (f32)round;
        NOTE(_mm_cvtps_epi32(_mm_rcp_ps(root) * root * 500)), NOTE(_mm_cvtps_epi32(_mm_rsqrt_ps(root * root) * root * 500));
    }
}

static void checksums(void) {
    ROUNDS {
        u64 state = next_bits(), data = next_bits();
        note(_mm_crc32_u8(state, data)), note(_mm_crc32_u16(state, data)), note(_mm_crc32_u32(state, data));
        note(_mm_crc32_u64(state, data)), note(_mm_crc32_u32(0x1234, 0x89abcdef));
    }
}

int main(void) { RUN(arithmetic), RUN(shifts), RUN(moves), RUN(floats), RUN(checksums); }
