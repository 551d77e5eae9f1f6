/* The intrinsics beyond SSE's arithmetic: AVX, AVX2, FMA, BMI, AES and the string comparisons. */
#include "vectors.h"

#include <cpuid.h>
#include <immintrin.h>

#define PART __attribute__((target("avx2,bmi,bmi2,fma,f16c,aes,pclmul"), noinline)) static void
#define INTS(name) NOTE(_mm256_##name(a, b))
#define FLOATS(name) (NOTE(_mm256_##name##_ps(s, t)), NOTE(_mm256_##name##_pd(d, e)))
#define INPUTS \
    __m256i a = (__m256i)ANY(i16x16), b = (__m256i)ANY(i32x8); \
    __m256 s = ANY(f32x8), t = ANY(f32x8); \
    __m256d d = ANY(f64x4), e = ANY(f64x4); \
    __m128i x = (__m128i)ANY(i8x16), y = (__m128i)ANY(i8x16)

PART halves(void) {
    ROUNDS {
        INPUTS;
        INTS(madd_epi16), INTS(maddubs_epi16), INTS(mulhrs_epi16), INTS(sad_epu8), INTS(shuffle_epi8);
        INTS(packs_epi32), INTS(packus_epi16), INTS(hadd_epi32), INTS(sign_epi8), INTS(avg_epu8);
        FLOATS(min), FLOATS(hadd), FLOATS(addsub);
        NOTE(_mm256_sra_epi16(a, _mm_cvtsi32_si128(round))), NOTE(_mm256_slli_epi64(a, 3 * round));
        NOTE(_mm256_blendv_ps(s, t, (__m256)a)), NOTE((__m256i)_mm256_cmp_pd(d, e, _CMP_NLT_UQ));
        NOTE(_mm256_cvtpd_ps(d)), NOTE(_mm256_cvtpd_epi32(d)), NOTE(_mm256_floor_ps(s)), NOTE(_mm256_lddqu_si256(&a));
        note(_mm256_movemask_epi8(a)), note(_mm256_movemask_pd((__m256d)b));
        __m256i high = _mm256_set_epi64x(round & 1, 0, 0, round & 2);
        note(_mm256_testz_si256(a, high)), note(_mm256_testc_si256(a, high)), note(_mm256_testnzc_si256(a, high));
    }
}

PART across_lanes(void) {
    ROUNDS {
        INPUTS;
        INTS(permutevar8x32_epi32), INTS(sllv_epi32), INTS(srav_epi32), INTS(srlv_epi64);
        NOTE(_mm256_permutevar_ps(s, b)), NOTE(_mm256_mpsadbw_epu8(a, b, 0x2d)), NOTE(_mm_minpos_epu16(x));
        NOTE(_mm256_fmadd_ps(s, t, s)), NOTE(_mm256_fmaddsub_pd(d, e, d)), NOTE(_mm256_dp_ps(s, t, 0xf1));
        NOTE(_mm256_cvtph_ps(_mm256_cvtps_ph(s, _MM_FROUND_TO_ZERO))), note(_mm256_testnzc_ps((__m256)a, (__m256)b));

        int table[16];
        fill_lanes(table, 16, 4, 0);
        __m256i index = _mm256_and_si256(b, _mm256_set1_epi64x(7));
        NOTE(_mm256_mask_i32gather_epi32(b, table, index, a, 4)), NOTE(_mm256_i64gather_epi32(table, index, 8));
        _mm256_maskstore_epi32(table, a, b);
        _mm_maskmoveu_si128(x, y, (char *)table + 3);
        NOTE(_mm256_maskload_epi32(table, b));
    }
}

PART ciphers_and_strings(void) {
    ROUNDS {
        __m128i x = (__m128i)ANY(i8x16), y = (__m128i)ANY(i8x16);
        NOTE(_mm_aesenc_si128(x, y)), NOTE(_mm_aesdeclast_si128(x, y)), NOTE(_mm_aesimc_si128(x));
        NOTE(_mm_aeskeygenassist_si128(x, 0x80)), NOTE(_mm_clmulepi64_si128(x, y, 0x10));
        note(_mm_cmpistri(x, y, _SIDD_CMP_RANGES)), note(_mm_cmpestrc(x, round, y, 9, _SIDD_CMP_EQUAL_ANY));
        NOTE(_mm_cmpestrm(x, 5, y, round, _SIDD_UNIT_MASK));
    }
}

PART bits(void) {
    EACH(i, edges) EACH(j, edges) {
        u64 a = edges[i], b = edges[j];
        unsigned long long wide;
        unsigned narrow;
        note(_pdep_u64(a, b)), note(_pext_u32(a, b)), note(_bzhi_u64(a, 3 * j)), note(_bzhi_u32(a, b));
        note(_bextr_u64(a, 3 * i, 3 * j)), note(_bextr_u32(a, 2 * j, b));
        note(_addcarry_u64(i + j & 2, a, b, &wide)), note(wide);
        note(_subborrow_u32(i + j & 1, a, b, &narrow)), note(narrow);
    }
    unsigned control = _mm_getcsr();
    _mm_setcsr(control | _MM_FLUSH_ZERO_ON);
    note(_MM_GET_FLUSH_ZERO_MODE());
    _mm_setcsr(control);
    note(__rdtsc() != 0);
}

int main(void) {
    unsigned a, b, c, d, basic = bit_AES | bit_PCLMUL | bit_FMA | bit_F16C, extended = bit_AVX2 | bit_BMI2;
    __cpuid(1, a, b, c, d);
    if ((c & basic) != basic || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || (b & extended) != extended) {
        return puts("this processor cannot run the rest") < 0;
    }
    RUN(halves), RUN(across_lanes), RUN(ciphers_and_strings), RUN(bits);
}
