//! Damages text, for testing parsers.

use fastrand::Rng;

/// The text with a few words or lines dropped, repeated or replaced. It is often still well formed.
pub fn mutate(text: &str, seed: u64) -> String {
    const ODDITIES: [&str; 12] = [
        "\"",
        "\\",
        "{",
        "}",
        "\n",
        ";",
        "é",
        "-",
        "0",
        "4294967295 ",
        "1e999 ",
        "340282366920938463463374607431768211455 ",
    ];
    let mut rng = Rng::with_seed(seed);
    let mut text = text.to_owned();
    for _ in 0..rng.u32(1..4) {
        let separators: &[char] = if rng.u32(0..4) == 0 { &['\n'] } else { &[' ', ',', '\n', '(', ')', ':'] };
        let mut pieces: Vec<&str> = text.split_inclusive(separators).collect();
        let (Some(at), Some(&other)) = (rng.choice(0..pieces.len()), rng.choice(&pieces)) else { break };
        let ends = |piece: &str| (piece.chars().next(), piece.chars().next_back());
        match rng.u32(0..12) {
            0 => pieces.truncate(at),
            1 => pieces[at] = "",
            2 => pieces.insert(at, other),
            3 => pieces.insert(at, ODDITIES[rng.usize(..ODDITIES.len())]),
            4 => pieces[at] = ODDITIES[rng.usize(..ODDITIES.len())],
            _ => {
                let alike: Vec<&str> = pieces.iter().copied().filter(|piece| ends(piece) == ends(pieces[at])).collect();
                pieces[at] = alike[rng.usize(..alike.len())];
            }
        }
        text = pieces.concat();
    }
    text
}
