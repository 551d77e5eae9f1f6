//! Damaged input is refused or gives valid IR. It never panics.

use crate::SAMPLES;
use rivus_frontend_llvm::parse;
use rivus_ir_cfg::verify::verify_module;

/// `RIVUS_MUTATIONS` asks for a longer run.
#[test]
fn mutations() {
    let rounds = std::env::var("RIVUS_MUTATIONS").map_or(3000, |rounds| rounds.parse().unwrap());
    let samples = SAMPLES.map(|sample| sample.split_inclusive([' ', '\n', '(', ')', ',']).collect::<Vec<_>>());
    let types = [
        "i1",
        "i7",
        "i64",
        "i128",
        "i130",
        "ptr",
        "half",
        "x86_fp80",
        "{}",
        "<1 x ptr>",
        "<3 x i1>",
        "void",
        "metadata",
    ];
    let mut accepted = 0;
    for seed in 0..rounds {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut tokens = samples[usize::from(seed % 8 == 0)].clone();
        let (here, anywhere) = (rng.usize(..tokens.len()), rng.usize(..tokens.len()));
        let near = rng.usize(here.saturating_sub(40)..tokens.len().min(here + 40));
        let kind = rng.u8(..7);
        match kind {
            0 => tokens[here] = "",
            1 => tokens[here] = tokens[anywhere],
            2 => tokens[here] = tokens[near],
            3 => tokens.swap(here, near),
            _ => {}
        }
        let mut text = tokens.concat();
        if kind >= 5 {
            // Changing a type everywhere keeps much of the input consistent, which reaches the translator.
            let old =
                ["i64", "i32", "i8", "i16", "i1 ", "double", "float", "ptr ", "i129", "i200", "<4 x i64>", "<4 x i16>"];
            let old = rng.choice(old).unwrap();
            let new = format!("{} ", rng.choice(types).unwrap());
            let mut items: Vec<_> = text.split_inclusive("\n}\n").map(String::from).collect();
            let item = rng.usize(..items.len());
            for item in [item, items.len() - 1].into_iter().take(usize::from(kind - 4)) {
                items[item] = items[item]
                    .replace(&format!(" {old}"), &format!(" {new}"))
                    .replace(&format!("({old}"), &format!("({new}"));
            }
            text = items.concat();
        }
        let mut bytes = text.into_bytes();
        if kind == 4 {
            *rng.choice(&mut bytes).unwrap() = if rng.bool() { rng.u8(..) } else { rng.u8(b'0'..=b'9') };
        }
        let outcome = std::panic::catch_unwind(|| parse(&bytes)).unwrap_or_else(|_| panic!("seed {seed}"));
        if let Ok(module) = outcome {
            verify_module(&module).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            accepted += 1;
        }
    }
    assert!(0 < accepted && accepted < rounds);
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    let sample = SAMPLES[1].trim_end();
    for end in sample.find("define").unwrap() + 1..sample.len() {
        assert!(parse(&sample.as_bytes()[..end]).is_err(), "accepted:\n{}", &sample[..end]);
    }
}

#[test]
fn nesting_is_limited() {
    let nest = |open: &str, middle: &str, close: &str, depth| open.repeat(depth) + middle + &close.repeat(depth);
    let inputs = |depth| {
        let chain: String = (0..depth).map(|level| format!("%t{level} = type {{ %t{} }}\n", level + 1)).collect();
        let expression = nest("add (i64 1, i64 ", "1", ")", depth);
        [
            format!("@x = global {} zeroinitializer", nest("[1 x ", "i8", "]", depth)),
            format!("@x = global {} null", nest("void (", "i8", ")*", depth)),
            format!("@x = global i64 {expression}"),
            format!("define i64 @f() {{ ret i64 {expression} }}"),
            format!("{chain}%t{depth} = type {{ i8 }}\ndefine %t0 @f(%t0 %x) {{ ret %t0 %x }}"),
        ]
    };
    inputs(250).iter().for_each(|text| drop(crate::read(text)));
    for text in inputs(50_000) {
        assert!(parse(text.as_bytes()).unwrap_err().cause.contains("deeper than the limit of 256"));
    }
}
