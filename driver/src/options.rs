//! What to compile for, and how.

use std::fmt;

use rivus_backend_x64::Hardening;
use rivus_backend_x64::output::OwnSections;
use rivus_pass_manager::{Pipeline, RunOptions};

use crate::FunctionFilter;

/// The settings of a [`Compiler`](crate::Compiler).
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How hard to optimise.
    pub level: Level,
    /// The instruction set. By default it is x86-64-v2 for objects, and the host's for the JIT.
    pub cpu: Option<Cpu>,
    /// Whether each function keeps its frame's address in `rbp`, for profilers that walk the stack by it.
    pub frame_pointers: bool,
    /// Which symbols get a section each, so that the linker can drop the unused ones.
    pub own_sections: OwnSections,
    /// Functions that get another level. A later entry wins. Those at -O0 are not inlined either.
    pub function_levels: Vec<(Level, FunctionFilter)>,
    /// The functions to emit. The others can still be inlined, and are otherwise left for another object to define.
    pub compile_only: Option<FunctionFilter>,
    /// A function whose frame takes more bytes than this is refused.
    pub max_frame: Option<u32>,
    /// What to do against attacks on the code.
    pub hardening: Hardening,
    /// Replaces the level's optional mid-end.
    pub passes: Option<Pipeline>,
    /// Threads, verification, printing and bisection.
    pub run: RunOptions,
}

/// An optimisation level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Level {
    /// No optimisation, and the backend on its cheapest settings.
    #[cfg_attr(feature = "cli", value(name = "0"))]
    O0,
    /// Passes on the CFG only.
    #[cfg_attr(feature = "cli", value(name = "1"))]
    O1,
    /// Everything, with the RVSDG.
    #[default]
    #[cfg_attr(feature = "cli", value(name = "2"))]
    O2,
}

/// A set of x86-64 instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Cpu {
    /// SSE4.2 and POPCNT.
    #[default]
    #[cfg_attr(feature = "cli", value(name = "x86-64-v2"))]
    V2,
    /// Also AVX2, BMI, FMA and LZCNT.
    #[cfg_attr(feature = "cli", value(name = "x86-64-v3"))]
    V3,
    /// What this machine has.
    Native,
}

/// As after `-O`.
impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", *self as u8)
    }
}

/// As after `--cpu`, or clang's `-march=`.
impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Cpu::V2 => "x86-64-v2",
            Cpu::V3 => "x86-64-v3",
            Cpu::Native => "native",
        })
    }
}
