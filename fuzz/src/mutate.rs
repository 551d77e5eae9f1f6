//! Changes that, unlike those to bytes, often leave an input that still parses.

use fastrand::Rng;

const EDGE_NUMBERS: &str = "0 1 2 3 7 8 9 16 31 32 33 63 64 65 127 128 129 255 256 4096 65535 65536 2147483647 \
    2147483648 4294967295 4294967296 9223372036854775807 9223372036854775808 18446744073709551615";

/// `text` with one change, or nothing if the change is left to libFuzzer.
pub fn by_tokens(text: &[u8], seed: u32) -> Option<Vec<u8>> {
    let rng = &mut Rng::with_seed(seed.into());
    let mut words: Vec<_> = text.chunk_by(|&a, &b| class(a) == class(b) && class(a) != Class::Other).collect();
    let mut lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
    let (line, other_line) = (rng.choice(0..lines.len())?, rng.usize(..lines.len()));
    let kind = if rng.bool() { Class::Letters } else { Class::Digits };
    let places = Vec::from_iter((0..words.len()).filter(|&index| class(words[index][0]) == kind));
    let (&place, &other_place) = (rng.choice(&places)?, rng.choice(&places)?);
    let replacement = match kind {
        Class::Digits if rng.bool() => rng.choice(Vec::from_iter(EDGE_NUMBERS.split(' ')))?.as_bytes(),
        _ => words[other_place],
    };
    match rng.u8(..10) {
        0..=2 => words[place] = replacement,
        // Changing a type or a name everywhere keeps the text consistent.
        3..=4 => {
            let old = [words[place.saturating_sub(1)], words[place]];
            for index in 1..words.len() {
                if words[index - 1..=index] == old {
                    words[index] = replacement;
                }
            }
        }
        5..=6 => {
            match rng.u8(..3) {
                0 => lines[line] = b"",
                1 => lines.insert(line, lines[other_line]),
                _ => lines.swap(line, other_line),
            }
            return Some(lines.concat());
        }
        _ => return None,
    }
    Some(words.concat())
}

/// The same for bitcode, where a change of length would only break the block around it.
pub fn by_bits(bytes: &[u8], seed: u32) -> Option<Vec<u8>> {
    let (mut rng, mut bytes) = (Rng::with_seed(seed.into()), bytes.to_vec());
    let change = rng.u8(1..16) << rng.u8(..8);
    *rng.choice(&mut bytes)? ^= change;
    (rng.u8(..8) > 0).then_some(bytes)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Letters,
    Digits,
    Other,
}

fn class(byte: u8) -> Class {
    match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'_' => Class::Letters,
        b'0'..=b'9' => Class::Digits,
        _ => Class::Other,
    }
}
