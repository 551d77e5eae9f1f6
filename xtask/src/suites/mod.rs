//! `cargo xtask test` and `cargo xtask bless`: the named suites.

mod bitcode;
mod cargo;
mod cc;
mod corpus;
mod csmith;
mod cxx;
mod debugger;
mod docs;
mod examples;
mod files;
mod harness;
mod instructions;
mod older;
mod packaging;
mod programs;
mod signatures;
mod torture;
mod unit;
mod wasm;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{Args, ValueEnum};

use self::files::Expectation;
use self::harness::Tally;
use crate::rivus::{Rivus, Route};
use crate::tools::{self, CC, CLANG, Tool};

#[derive(Args)]
pub struct TestOptions {
    /// The suites to run [default: unit, files, examples].
    #[arg(conflicts_with = "all")]
    suites: Vec<Suite>,
    /// Also run the suites that need outside tools.
    #[arg(long)]
    all: bool,
    /// Leave these suites out.
    #[arg(long, value_delimiter = ',', value_name = "SUITES")]
    skip: Vec<Suite>,
    /// How the csmith and torture suites run their programs.
    #[arg(long, default_value = "object")]
    route: Route,
    /// The folder of the WebAssembly 2.0 scripts [default: $RIVUS_WASM_SPEC, or else ../shared/wasm-spec-2.0].
    #[arg(long, value_name = "DIR")]
    wasm_spec: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Args)]
pub struct BlessOptions {
    /// The suite whose expectations to rewrite: files or instructions.
    #[arg(default_value = "files", hide_possible_values = true)]
    suite: Suite,
    #[command(flatten)]
    selection: Selection,
}

/// Which tests to run, and on which compiler.
#[derive(Args)]
pub struct Selection {
    /// Run only the tests whose names contain this text.
    #[arg(long, short, value_name = "TEXT")]
    filter: Option<String>,
    /// Print each test's name as it runs.
    #[arg(long, short)]
    verbose: bool,
    /// Test this executable instead of making a debug build.
    #[arg(long, value_name = "PATH")]
    rivus: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Suite {
    /// The tests inside the crates.
    Unit,
    /// The .riv and .ll files under tests/.
    Files,
    /// The programs in examples/.
    Examples,
    /// The C programs in tests/programs, against clang's builds.
    Programs,
    /// The same programs in the text of LLVM 14 and 19.
    Older,
    /// The same programs as bitcode, against their text.
    Bitcode,
    /// The ten programs of the benchmark.
    Corpus,
    /// `rivus cc`, alone and under make, CMake, ccache and distcc.
    Cc,
    /// `rivus c++` on the programs in tests/cxx, on GoogleTest's samples and under CMake.
    Cxx,
    /// GDB on programs in the JIT, and on those built with -g.
    Debugger,
    /// `cargo rivus` on small projects.
    Cargo,
    /// `cargo rivus` on the tests of published crates, and on Rivus. It is long, so --all leaves it out.
    Crates,
    /// Random C programs, against cc's builds.
    Csmith,
    /// Generated signatures, called to and from gcc's and clang's code.
    Signatures,
    /// GCC's gcc.c-torture/execute.
    Torture,
    /// The packages, installed and depended on outside the checkout.
    Packaging,
    /// The scripts of the WebAssembly specification.
    WasmSpec,
    /// Generated WebAssembly modules, against wasmi.
    WasmSmith,
    /// C programs for WASI: the corpus, and one that tries the system's functions.
    Wasi,
    /// The commands that the README and docs/ show.
    Docs,
    /// The instructions that compiling and running take, against the stored counts.
    Instructions,
}

impl Suite {
    /// These need only Rust and `cc`.
    const DEFAULT: &[Suite] = &[Suite::Unit, Suite::Files, Suite::Examples];

    fn tools(self) -> &'static [Tool] {
        match self {
            Suite::Unit | Suite::Files | Suite::Examples => &[CC],
            Suite::Programs => &[CC, CLANG],
            Suite::Older | Suite::Bitcode => older::TOOLS,
            Suite::Corpus | Suite::Crates => crate::corpus::TOOLS,
            Suite::Cc => cc::TOOLS,
            Suite::Cxx => cxx::TOOLS,
            Suite::Debugger => debugger::TOOLS,
            Suite::Cargo => cargo::TOOLS,
            Suite::Csmith => crate::csmith::TOOLS,
            Suite::Signatures => crate::signatures::TOOLS,
            Suite::Torture => torture::TOOLS,
            Suite::Packaging => &[CC, tools::GIT],
            Suite::WasmSpec | Suite::WasmSmith => &[],
            Suite::Wasi => wasm::WASI_TOOLS,
            Suite::Docs => docs::TOOLS,
            Suite::Instructions => instructions::TOOLS,
        }
    }

    fn run(self, rivus: &Rivus, options: &TestOptions) -> Result<Tally> {
        let cases = match self {
            Suite::Unit => return unit::run(&options.selection),
            Suite::Files => files::cases(Expectation::Check)?,
            Suite::Examples => examples::cases()?,
            Suite::Programs => programs::cases()?,
            Suite::Older => older::cases()?,
            Suite::Bitcode => bitcode::cases()?,
            Suite::Corpus => corpus::cases()?,
            Suite::Cc => cc::cases(),
            Suite::Cxx => cxx::cases()?,
            Suite::Debugger => debugger::cases(),
            Suite::Cargo => cargo::cases(&rivus.cargo()?),
            Suite::Crates => cargo::published_cases(&rivus.cargo()?),
            Suite::Csmith => csmith::cases(options.route),
            Suite::Signatures => signatures::cases(),
            Suite::Torture => torture::cases(options.route)?,
            Suite::Packaging => packaging::cases()?,
            Suite::WasmSpec => wasm::spec_cases(options.wasm_spec.as_deref())?,
            Suite::WasmSmith => wasm::generated_cases()?,
            Suite::Wasi => wasm::wasi_cases()?,
            Suite::Docs => docs::cases(rivus)?,
            Suite::Instructions => instructions::cases(Expectation::Check),
        };
        let rivus = if self == Suite::Instructions { &rivus.repeatable()? } else { rivus };
        harness::run(cases, rivus, &options.selection)
    }
}

/// Runs the chosen suites, and returns whether they passed.
pub fn test(options: &TestOptions) -> Result<bool> {
    let mut suites = match &options.suites[..] {
        [] if options.all => Suite::value_variants().iter().copied().filter(|&it| it != Suite::Crates).collect(),
        [] => Suite::DEFAULT.to_vec(),
        named => named.to_vec(),
    };
    suites.retain(|suite| !options.skip.contains(suite));
    tools::require(suites.iter().flat_map(|suite| suite.tools()).copied())?;

    let rivus = options.selection.rivus()?;
    let mut tally = Tally::default();
    for suite in suites {
        println!("\n== {} ==", suite.to_possible_value().expect("every suite has a name").get_name());
        tally += suite.run(&rivus, options)?;
    }
    conclude(tally)
}

/// Runs a suite, and writes what it finds as what it expects.
pub fn bless(BlessOptions { suite, selection }: &BlessOptions) -> Result<bool> {
    tools::require(suite.tools().iter().copied())?;
    let (cases, rivus) = match suite {
        Suite::Files => (files::cases(Expectation::Rewrite)?, selection.rivus()?),
        Suite::Instructions => (instructions::cases(Expectation::Rewrite), selection.rivus()?.repeatable()?),
        _ => bail!("only the suites `files` and `instructions` store what they expect"),
    };
    conclude(harness::run(cases, &rivus, selection)?)
}

impl Selection {
    fn rivus(&self) -> Result<Rivus> {
        Rivus::given_or_built(self.rivus.as_deref(), "dev")
    }
}

fn conclude(tally: Tally) -> Result<bool> {
    ensure!(tally != Tally::default(), "no test was selected");
    println!("{} passed, {} failed", tally.passed, tally.failed);
    Ok(tally.failed == 0)
}
