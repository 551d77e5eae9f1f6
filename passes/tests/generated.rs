//! Passes keep the meaning of generated modules: alone, in the standard pipelines and in any order.

mod support;

use fastrand::Rng;
use rivus_ir_cfg::Module;
use rivus_ir_cfg::generate::{self, ENTRY, for_each_seed};
use rivus_ir_cfg::interpret::run;
use rivus_ir_cfg::text::print_module;
use support::Optimizer;

const CFG_PASSES: &[&str] = &[
    "thread",
    "sroa",
    "fold",
    "clean",
    "widen",
    "ranges",
    "promote",
    "if-convert",
    "thread-jumps",
    "expand{size=9}",
    "peel",
    "unroll-full",
    "unroll{size=400}",
    "version",
    "unswitch{size=200}",
    "rotate",
    "rotate{all}",
    "vectorize{all}",
    "forward",
    "reduce",
    "idioms",
    "delete-loops",
    "prune",
];
const RVSDG_PASSES: &[&str] = &[
    "inline",
    "inline{threshold=1000}",
    "inline{deferred}",
    "sroa",
    "cne",
    "dne",
    "dse",
    "infer",
    "propagate",
    "hoist",
    "hoist{all}",
    "sink",
    "prune",
];

/// On a failure, leaves the input in a file for `rivus build` and `rivus reduce`.
fn check(seed: u64, pipelines: impl IntoIterator<Item = String>) {
    let checksums = |module: &Module| [0, 5, u128::from(seed) << 20 | 0xf7e3].map(|arg| run(module, ENTRY, &[arg]));
    let module = generate::module(seed);
    let expected = checksums(&module).map(|checksum| Ok(checksum.unwrap()));
    for pipeline in pipelines {
        let found = Optimizer::new(&pipeline).run(&module).map(|optimized| checksums(&optimized));
        if found.as_ref() != Ok(&expected) {
            let path = format!("{}/seed-{seed}.riv", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&path, print_module(&module)).unwrap();
            panic!("{path} with --passes '{pipeline}' gives {found:?}, not {expected:?}");
        }
    }
}

#[test]
fn each_pass_alone() {
    for_each_seed(25, |seed| {
        let on_rvsdg = RVSDG_PASSES.iter().chain(&["to-cfg{thread}"]).map(|pass| format!("rvsdg({pass})"));
        check(seed, CFG_PASSES.iter().map(ToString::to_string).chain(on_rvsdg));
    });
}

#[test]
fn the_standard_pipelines() {
    for_each_seed(200, |seed| check(seed, [1, 2].map(|level| rivus_passes::pipeline(level).to_owned())));
}

#[test]
fn random_orders() {
    for_each_seed(200, |seed| {
        let mut rng = Rng::with_seed(seed);
        let mut step = || {
            if rng.bool() {
                return rng.choice(CFG_PASSES).unwrap().to_string();
            }
            let mut passes: Vec<&str> = (0..rng.u32(1..7)).map(|_| *rng.choice(RVSDG_PASSES).unwrap()).collect();
            passes.extend(rng.bool().then_some("to-cfg{thread}"));
            format!("rvsdg({})", passes.join(","))
        };
        check(seed, [[(); 5].map(|()| step()).join(",")]);
    });
}
