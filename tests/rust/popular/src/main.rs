//! Popular crates that detect the processor, and use its intrinsics or assembly.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::Ordering::SeqCst;

use aes_gcm::aead::{Aead, KeyInit};
use base64::Engine;
use half::slice::HalfFloatSliceExt;
use num_bigint::BigUint;
use rand::{RngExt, SeedableRng};
use sha2::Digest;

fn show(what: &str, value: impl Hash) {
    let mut sum = DefaultHasher::new();
    value.hash(&mut sum);
    println!("{what}: {:016x}", sum.finish());
}

fn main() {
    let mut random = rand_chacha::ChaCha12Rng::seed_from_u64(1);
    let data = Vec::from_iter((0..100_003).map(|_| random.random_range(b'a'..=b'k')));
    show("rand", (&data, rand::rngs::StdRng::seed_from_u64(2).random::<[u64; 32]>()));
    show("sha", (&sha1::Sha1::digest(&data)[..], &sha2::Sha256::digest(&data)[..], &sha2::Sha512::digest(&data)[..]));
    show("blake3", blake3::hash(&data).as_bytes());
    show("checksums", (crc32fast::hash(&data), simd_adler32::adler32(&&data[..])));
    show("hashes", (ahash::RandomState::with_seeds(1, 2, 3, 4).hash_one(&data), twox_hash::XxHash3_64::oneshot(&data)));
    show("aes-gcm", aes_gcm::Aes128Gcm::new(&[7; 16].into()).encrypt(&[9; 12].into(), &data[..]).unwrap());
    show("base64", base64::prelude::BASE64_STANDARD.encode(&data));
    show("text", (simdutf8::basic::from_utf8(&data).is_ok(), bytecount::count(&data, b'c')));
    show("constant_time_eq", constant_time_eq::constant_time_eq(&data[..500], &data[1..501]));

    let (mut packed, mut unpacked) = (vec![0; zlib_rs::compress_bound(data.len())], vec![0; data.len()]);
    let (packed, _) = zlib_rs::compress_slice(&mut packed, &data, Default::default());
    show("zlib-rs", (&packed, zlib_rs::decompress_slice(&mut unpacked, packed, Default::default()).0));

    let text = b"GET /a/rather/long/path/to/a/page.html?with=a&query HTTP/1.1\r\nAccept: text/html,application/xhtml+xml\r\n\r\n";
    let mut headers = [httparse::EMPTY_HEADER; 2];
    let mut request = httparse::Request::new(&mut headers);
    show("httparse", (request.parse(text).unwrap().unwrap(), request.path, request.headers[0].value));

    let big = BigUint::from_bytes_le(&data[..900]);
    show("num-bigint", ((&big * &big - 5u8) / (&big >> 2000u32), BigUint::from(3u8).modpow(&big, &(&big >> 6000u32))));

    let floats =
        Vec::from_iter((1..100).map(|n| libm::fma(libm::sqrt(n.into()), libm::rint(n as f64 / 3.0), 0.1) as f32));
    let mut halves = [half::f16::ZERO; 99];
    halves.convert_from_f32_slice(&floats);
    show("half", halves.map(|half| (half * half).to_bits()));

    let (wide, total) = (portable_atomic::AtomicU128::new(1 << 70), parking_lot::Mutex::new(0));
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| (0..1000).for_each(|_| *total.lock() += wide.fetch_add(u64::MAX.into(), SeqCst)));
        }
    });
    show("atomics", (wide.load(SeqCst), total.into_inner()));
    show("rustix", rustix::process::getpid().as_raw_pid() as u32 == std::process::id());
}
