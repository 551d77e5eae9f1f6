//! `records.bc` is `records.ll` after `llvm-as-22`.

use rivus_frontend_llvm::parse_bitcode;
use rivus_ir_cfg::text::print_module;
use rivus_ir_cfg::verify::verify_module;

const BITCODE: &[u8] = include_bytes!("../data/records.bc");

#[test]
fn both_forms_give_one_module() {
    let text = print_module(&crate::read(include_str!("../data/records.ll")));
    let is_location = |word: &str| word.parse::<u32>().is_ok();
    let lines = text.lines().map(|line| line.rsplit_once(" !").filter(|it| is_location(it.1)).map_or(line, |it| it.0));
    let bitcode = print_module(&parse_bitcode(BITCODE).unwrap());
    assert_eq!(bitcode.lines().collect::<Vec<_>>(), lines.collect::<Vec<_>>());
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for end in 4..BITCODE.len() {
        let cause = parse_bitcode(&BITCODE[..end]).unwrap_err().cause;
        assert!(cause.starts_with("damaged bitcode: "), "{end}: {cause}");
    }
    assert_eq!(parse_bitcode(b"define").unwrap_err().to_string(), "byte 0: this is not LLVM bitcode");
}

/// `RIVUS_MUTATIONS` asks for a longer run.
#[test]
fn damage_is_refused_or_gives_valid_ir() {
    let rounds = std::env::var("RIVUS_MUTATIONS").map_or(5000, |rounds| rounds.parse().unwrap());
    let mut causes = String::new();
    for seed in 0..rounds {
        let (mut rng, mut bytes) = (fastrand::Rng::with_seed(seed), BITCODE.to_vec());
        for _ in 0..rng.u8(1..3) {
            *rng.choice(&mut bytes).unwrap() ^= rng.u8(1..8) << rng.u8(..8);
        }
        match std::panic::catch_unwind(|| parse_bitcode(&bytes)).unwrap_or_else(|_| panic!("seed {seed}")) {
            Ok(module) => verify_module(&module).unwrap_or_else(|error| panic!("seed {seed}: {error}")),
            Err(error) => causes += &error.cause,
        }
    }
    for cause in ["unsupported record", "damaged bitcode", "in function `flow`"] {
        assert!(causes.contains(cause), "nothing was refused with `{cause}`");
    }
}
