//! The command line's grammar. The comments here are its `--help`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum};
use rivus_pass_manager::Pipeline;

use super::code_options::CodeOptions;
use super::wasm::{parse_seconds, parse_size};
use crate::{Cpu, Level};

/// An optimising compiler for LLVM IR, WebAssembly and its own IRs, to x86-64.
#[derive(Parser)]
#[command(name = "rivus", version, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
// Describing every command's options takes longer than parsing one's.
#[command(defer = true)]
pub enum Command {
    /// Compile into memory and run; exit as the program does
    Run(Run),
    /// Compile to an object file, or print a stage of the compilation
    Build(Build),
    /// Stand in for cc, with clang as the front end
    Cc {
        /// As for cc
        args: Vec<OsString>,
    },
    /// Stand in for c++, with clang as the front end
    #[command(name = "c++")]
    Cxx {
        /// As for c++
        args: Vec<OsString>,
    },
    /// List passes, analyses and pipelines
    Passes(Passes),
    /// Show the counts in a profile
    Profile {
        /// A file that a program built with --profile-generate has written
        file: PathBuf,
    },
    /// Shrink an input while a command still succeeds on it
    Reduce(Reduce),
    /// Run WebAssembly spec scripts; fail if any assertion does
    Wast(Wast),
}

#[derive(Args)]
pub struct Run {
    /// Interpret the mid-end's result, and report undefined behaviour
    #[arg(long, conflicts_with_all = ["libraries", "profile_generate"])]
    pub interpret: bool,
    /// Load a shared library for the program: a path, a file name, or NAME for libNAME.so
    #[arg(short = 'l', long = "library", value_name = "LIB")]
    pub libraries: Vec<String>,
    /// Write the functions' names to /tmp/perf-PID.map, for perf
    #[arg(long, conflicts_with = "interpret")]
    pub perf_map: bool,
    #[command(flatten)]
    pub compilation: Compilation,
    /// The program's arguments
    #[arg(last = true, help_heading = None)]
    pub args: Vec<OsString>,
    #[command(flatten)]
    pub sandbox: Sandbox,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "WebAssembly")]
pub struct Sandbox {
    /// Call this export with the arguments, and print its results
    #[arg(long, value_name = "NAME")]
    pub invoke: Option<String>,
    /// Grant a folder, under its own name or another
    #[arg(long = "dir", value_name = "DIR[::NAME]")]
    pub dirs: Vec<String>,
    /// Set a variable of the environment, or pass one on
    #[arg(long, value_name = "NAME[=VALUE]")]
    pub env: Vec<OsString>,
    /// Let the memory grow no larger, as in 64M [default: 4G]
    #[arg(long, value_name = "BYTES", value_parser = parse_size)]
    pub max_memory: Option<usize>,
    /// The size of the call stack [default: 8M]
    #[arg(long, value_name = "BYTES", value_parser = parse_size)]
    pub max_stack: Option<usize>,
    /// Stop the program with a trap after this time
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    pub timeout: Option<Duration>,
}

#[derive(Args)]
pub struct Wast {
    /// The scripts
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The number of threads [default: all cores]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    pub recipe: Recipe,
}

#[derive(Args)]
pub struct Build {
    /// Where to write; by default FILE's name with .o for an object, and standard output for text
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_enum, default_value_t, value_name = "KIND")]
    pub emit: Emit,
    /// If the backend refuses functions, fail but still write an object with the others
    #[arg(long, conflicts_with_all = ["emit", "stop_after"])]
    pub keep_going: bool,
    /// Stop after this pass or backend phase, and print the module as it then is; PASS:N is its Nth use
    #[arg(long, value_name = "PASS", conflicts_with = "emit", help_heading = "Debugging")]
    pub stop_after: Option<String>,
    #[command(flatten)]
    pub compilation: Compilation,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Emit {
    /// An ELF object
    #[default]
    Obj,
    /// Assembly text
    Asm,
    /// The module after the mid-end, as control-flow graphs
    Cfg,
    /// The module after the mid-end, as an RVSDG
    Rvsdg,
    /// That RVSDG for Graphviz
    Dot,
    /// A page that follows functions through every pass
    Html,
}

#[derive(Args)]
pub struct Passes {
    /// Draw the declared dependencies for Graphviz
    #[arg(long)]
    pub dot: bool,
}

#[derive(Args)]
pub struct Reduce {
    #[command(flatten)]
    pub input: Input,
    /// A shell command that succeeds on inputs of interest; the file is $1 or {}, or else its last argument
    #[arg(long, value_name = "CMD")]
    pub test: String,
    /// Where to write the result; by default standard output
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
    /// When to give up on one run of the command; by default ten times the first run, plus two seconds
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<u32>,
}

#[derive(Args)]
pub struct Input {
    /// A .riv, .ll, .bc, .wasm, .wat, .c or .cpp file, or - for standard input
    pub file: PathBuf,
    /// For C and C++: look for headers here too
    #[arg(short = 'I', value_name = "DIR")]
    pub includes: Vec<String>,
    /// For C and C++: define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
    /// For C and C++: the standard, such as c++20
    #[arg(long = "std", value_name = "NAME")]
    pub standard: Option<String>,
    /// For C and C++: give debuggers the lines of the source. Other inputs keep the line information that they have
    #[arg(short = 'g')]
    pub lines: bool,
}

/// What `run` and `build` share.
#[derive(Args)]
pub struct Compilation {
    #[command(flatten)]
    pub input: Input,
    /// The number of threads [default: all cores]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Count blocks, and add the counts at exit to the file that RIVUS_PROFILE names, or else to default.rivprof
    #[arg(long, conflicts_with = "profile_use")]
    pub profile_generate: bool,
    /// Optimise with the counts in this profile
    #[arg(long, value_name = "FILE")]
    pub profile_use: Option<PathBuf>,
    #[command(flatten)]
    pub recipe: Recipe,
    #[command(flatten)]
    pub debugging: Debugging,
}

/// All that decides what the passes do, and so all that a reproducer records.
#[derive(Parser, Clone)]
#[command(about = None, long_about = None)]
pub struct Recipe {
    /// The optimisation level [default: 2]
    #[arg(short = 'O', value_name = "LEVEL", hide_possible_values = true)]
    pub level: Option<Level>,
    /// The instruction set [default: x86-64-v2 for objects, native for `run`]
    #[arg(long)]
    pub cpu: Option<Cpu>,
    /// Replace the level's optional mid-end, as in 'sroa,rvsdg(inline,hoist)'
    #[arg(long, value_name = "PIPELINE")]
    pub passes: Option<Pipeline>,
    /// Leave these passes out
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    pub disable: Vec<String>,
    #[command(flatten)]
    pub code: CodeOptions,
    /// Check the IR after each pass, and all that the pass claims to preserve
    #[arg(long, help_heading = "Debugging")]
    pub verify_each: bool,
    /// Skip optional pass runs after the Nth, and list all of them; -1 skips none
    #[arg(long, value_name = "N", help_heading = "Debugging", allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(i64).range(-1..))]
    pub bisect: Option<i64>,
}

#[derive(Args)]
#[command(next_help_heading = "Debugging")]
pub struct Debugging {
    /// Show the schedule, and why each step is in it
    #[arg(long)]
    pub explain_schedule: bool,
    /// Print each function before these passes, or `all`; PASS:N is its Nth run on each function
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    pub print_before: Vec<String>,
    /// Print each function after these passes, or `all`; PASS:N is its Nth run on each function
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    pub print_after: Vec<String>,
    /// Widen --print-before and --print-after to the whole module
    #[arg(long)]
    pub print_module: bool,
    /// Print each function once, and then a diff for each pass that changes it
    #[arg(long)]
    pub print_changed: bool,
    /// Put each print into a file of its own in this folder
    #[arg(long, value_name = "DIR")]
    pub print_dir: Option<PathBuf>,
    /// When to colour diffs
    #[arg(long, value_name = "WHEN", default_value_t)]
    pub color: ColorChoice,
    /// With --bisect N: write the module as the Nth run leaves it to this .riv file
    #[arg(long, value_name = "FILE", requires = "bisect")]
    pub bisect_save: Option<PathBuf>,
    /// If a signal such as SIGSEGV ends a pass, print its input too
    #[arg(long)]
    pub print_on_crash: bool,
    /// Run a shell command on each function and on each change to it; $1 is a file, $2 the pass and $3 the function
    #[arg(long, value_name = "CMD")]
    pub exec_on_change: Option<String>,
    /// Limit printing, remarks, --emit dot and --emit html to these functions
    #[arg(long, value_name = "FUNCS", value_delimiter = ',', allow_hyphen_values = true)]
    pub only: Vec<String>,
    /// Report the time of each pass and analysis
    #[arg(long)]
    pub time_passes: bool,
    /// Report counters, sizes and memory, as `name value` lines
    #[arg(long)]
    pub stats: bool,
    /// Report what the passes that match these regular expressions, or all, did and why they did not
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', num_args = 0.., require_equals = true)]
    pub remarks: Option<Vec<String>>,
    /// Write the remarks to this file instead, as JSON lines
    #[arg(long, value_name = "FILE")]
    pub remarks_file: Option<PathBuf>,
    /// Report only the remarks on code that a profile says ran at least this often
    #[arg(long, value_name = "COUNT")]
    pub remarks_hotness: Option<u64>,
    /// Write each run's time, counters and resulting text as JSON
    #[arg(long, value_name = "FILE")]
    pub dump_json: Option<PathBuf>,
    /// Write a Chrome trace, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Leave shorter events out of the trace, though not out of its totals
    #[arg(long, value_name = "MICROSECONDS", default_value_t = 0, requires = "trace")]
    pub trace_min: u64,
}
