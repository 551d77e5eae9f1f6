//! The intrinsics of `std::arch` that crates for searching, hashing and big numbers use.

use std::arch::x86_64::*;
use std::hint::black_box;
use std::mem::transmute;

macro_rules! show {
    ($($result:expr),* $(,)?) => {$( print(stringify!($result), &$result); )*};
}

#[inline(never)]
fn print(what: &str, result: &dyn std::fmt::Debug) {
    println!("{what} = {result:x?}");
}

fn bytes<const N: usize>(seed: u8) -> [u8; N] {
    black_box(std::array::from_fn(|index| (index as u8).wrapping_mul(seed).rotate_left(index as u32) ^ 0x21))
}

#[target_feature(enable = "sse4.2")]
fn narrow(a: __m128i, b: __m128i) {
    let (x, y) = (_mm_cvtepi32_ps(a), _mm_cvtepi32_ps(b));
    show!(
        _mm_movemask_epi8(_mm_cmpeq_epi8(a, b)),
        _mm_movemask_epi8(a),
        _mm_cmpgt_epi8(a, b),
        _mm_andnot_si128(a, b),
        _mm_shuffle_epi8(a, b),
        _mm_alignr_epi8::<5>(a, b),
        _mm_shuffle_epi32::<0x4e>(a),
        _mm_srli_si128::<3>(a),
        _mm_srli_epi16::<4>(a),
        _mm_slli_epi32::<7>(a),
        _mm_srai_epi32::<31>(a),
        _mm_srl_epi64(a, _mm_cvtsi32_si128(9)),
        _mm_mul_epu32(a, b),
        _mm_mulhi_epi16(a, b),
        _mm_mulhi_epu16(a, b),
        _mm_madd_epi16(a, b),
        _mm_maddubs_epi16(a, b),
        _mm_sad_epu8(a, b),
        _mm_avg_epu8(a, b),
        _mm_adds_epu8(a, b),
        _mm_subs_epi16(a, b),
        _mm_min_epu8(a, b),
        _mm_abs_epi8(a),
        _mm_packus_epi16(a, b),
        _mm_packs_epi32(a, b),
        _mm_unpackhi_epi8(a, b),
        _mm_hadd_epi32(a, b),
        _mm_blendv_epi8(a, b, a),
        _mm_blend_epi16::<0xa5>(a, b),
        _mm_testz_si128(a, b),
        _mm_testc_si128(a, a),
        _mm_cvtepu8_epi32(a),
        _mm_extract_epi16::<3>(a),
        _mm_insert_epi64::<1>(a, 5),
        _mm_cmpistri::<0>(a, b),
        _mm_crc32_u64(1, _mm_cvtsi128_si64(a) as u64),
        _mm_min_ps(x, y),
        _mm_movemask_ps(_mm_cmplt_ps(x, y)),
        _mm_cvttps_epi32(_mm_div_ps(x, y)),
        _mm_round_ps::<9>(_mm_div_ps(x, y)),
        _mm_sqrt_pd(_mm_cvtepi32_pd(_mm_abs_epi32(a))),
    );
    let (mut sum, mut difference, mut streamed) = (0, 0, a);
    show!(
        (_addcarry_u64(1, black_box(!0), 5, &mut sum), sum),
        (_subborrow_u32(1, black_box(2), 2, &mut difference), difference)
    );
    unsafe { _mm_stream_si128(&mut streamed, b) };
    _mm_sfence();
    _mm_prefetch::<_MM_HINT_T0>((&raw const streamed).cast());
    show!(streamed);
}

#[target_feature(enable = "avx2,bmi1,bmi2,fma,lzcnt,f16c")]
fn wide(a: __m256i, b: __m256i) {
    let (x, y, n) = (_mm256_cvtepi32_ps(a), _mm256_cvtepi32_ps(b), _mm256_extract_epi64::<2>(a) as u64);
    let indices = _mm256_and_si256(a, _mm256_set1_epi32(7));
    show!(
        _mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b)),
        _mm256_movemask_epi8(a),
        _mm256_shuffle_epi8(a, b),
        _mm256_alignr_epi8::<15>(a, b),
        _mm256_permute2x128_si256::<0x21>(a, b),
        _mm256_permute4x64_epi64::<0x1b>(a),
        _mm256_permutevar8x32_epi32(a, b),
        _mm256_broadcastsi128_si256(_mm256_extracti128_si256::<1>(a)),
        _mm256_srli_epi16::<4>(a),
        _mm256_sllv_epi32(a, indices),
        _mm256_srav_epi32(a, b),
        _mm256_add_epi64(a, b),
        _mm256_mul_epu32(a, b),
        _mm256_madd_epi16(a, b),
        _mm256_maddubs_epi16(a, b),
        _mm256_sad_epu8(a, b),
        _mm256_testz_si256(a, b),
        _mm256_unpacklo_epi32(a, b),
        _mm256_packus_epi32(a, b),
        _mm256_blendv_epi8(a, b, b),
        _mm256_cvtepu8_epi16(_mm256_castsi256_si128(a)),
        _mm256_fmadd_ps(x, y, x), (n as f64).mul_add(0.1, -3.0), _mm256_permutevar_ps(x, a),
        _mm256_fmaddsub_ps(x, y, x),
        _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_GE_OQ>(x, y)),
        _mm256_hadd_ps(x, y),
        _mm256_floor_ps(_mm256_div_ps(x, y)),
        _mm256_cvtph_ps(_mm256_cvtps_ph::<0>(_mm256_div_ps(x, y))),
        unsafe { _mm256_i32gather_epi32::<4>((&raw const b).cast(), indices) },
        unsafe { _mm256_maskload_epi32((&raw const b).cast(), a) },
        _pext_u64(n, n >> 7),
        _pdep_u32(n as u32, 0xf0f0),
        _bzhi_u64(n, 13),
        _bextr_u64(n, 5, 9),
        _lzcnt_u64(n >> 9),
    );
}

#[target_feature(enable = "aes,pclmulqdq")]
fn ciphers(a: __m128i, b: __m128i) {
    show!(
        _mm_aesenc_si128(a, b),
        _mm_aesdeclast_si128(a, b),
        _mm_aeskeygenassist_si128::<1>(a),
        _mm_clmulepi64_si128::<0x11>(a, b)
    );
}

#[target_feature(enable = "vaes,vpclmulqdq")]
fn wide_ciphers(a: __m256i, b: __m256i) {
    show!(_mm256_aesenc_epi128(a, b), _mm256_clmulepi64_epi128::<1>(a, b));
}

#[target_feature(enable = "sha")]
fn digests(a: __m128i, b: __m128i) {
    show!(_mm_sha256rnds2_epu32(a, b, _mm_add_epi8(a, b)), _mm_sha256msg1_epu32(a, b), _mm_sha1rnds4_epu32::<2>(a, b));
}

#[target_feature(enable = "avx512bw,avx512cd,avx512ifma,avx512vbmi,avx512vnni,vaes,vpclmulqdq")]
fn widest(a: __m512i, b: __m512i, c: __m512i) {
    show!(
        _mm512_shuffle_epi8(a, b),
        _mm512_madd_epi16(a, b),
        _mm512_maddubs_epi16(a, b),
        _mm512_sad_epu8(a, b),
        _mm512_packus_epi16(a, b),
        _mm512_sra_epi64(a, _mm_cvtsi32_si128(9)),
        _mm512_mulhrs_epi16(a, b),
        _mm512_cmplt_epu8_mask(a, b),
        _mm512_mask_add_epi32(a, 0x5a3c, b, c),
        _mm512_rol_epi32::<7>(a),
        _mm512_reduce_add_epi32(a),
    );
    show!(
        _mm512_ternarylogic_epi64::<0xca>(a, b, c),
        _mm512_dpbusd_epi32(a, b, c),
        _mm512_madd52hi_epu64(a, b, c),
        _mm512_permutexvar_epi8(a, b),
        _mm512_permutex2var_epi32(a, b, c),
        _mm512_multishift_epi64_epi8(a, b),
        _mm512_srlv_epi16(a, b),
        _mm512_conflict_epi32(a),
        _mm512_aesenc_epi128(a, b),
        _mm512_clmulepi64_epi128::<1>(a, b),
    );
}

fn main() {
    unsafe {
        let (a, b) = (transmute(bytes::<16>(37)), transmute(bytes::<16>(101)));
        narrow(a, b);
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            wide(transmute(bytes::<32>(37)), transmute(bytes::<32>(101)));
        }
        if is_x86_feature_detected!("aes") && is_x86_feature_detected!("pclmulqdq") {
            ciphers(a, b);
        }
        if is_x86_feature_detected!("vaes") && is_x86_feature_detected!("vpclmulqdq") {
            wide_ciphers(transmute(bytes::<32>(37)), transmute(bytes::<32>(101)));
        }
        if is_x86_feature_detected!("sha") {
            digests(a, b);
        }
        if is_x86_feature_detected!("avx512vbmi") && is_x86_feature_detected!("avx512vnni") {
            widest(transmute(bytes::<64>(37)), transmute(bytes::<64>(101)), transmute(bytes::<64>(59)));
        }
    }
}
