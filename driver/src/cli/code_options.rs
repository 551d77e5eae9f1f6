//! The options that harden code, limit it, or single out functions. The comments are their `--help`.

use clap::{Args, ValueEnum};
use rivus_backend_x64::{Hardening, Measures};

use crate::{FunctionFilter, Level, Options};

#[derive(Args, Clone)]
pub struct CodeOptions {
    /// Harden the code: any of blind, nops, blocks, regs, layout and endbr, or all
    #[arg(long, value_name = "MEASURES", value_parser = measures)]
    harden: Option<Measures>,
    /// Make --harden repeatable [default: from the system]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Refuse a function whose stack frame is larger than this
    #[arg(long, value_name = "BYTES")]
    max_frame: Option<u32>,
    /// Give some functions another level, as in 2=main,4:9,-7
    #[arg(long, value_name = "LEVEL=FUNCS", value_parser = level_of)]
    level_of: Vec<(Level, FunctionFilter)>,
    /// Emit only these functions, and leave the others undefined
    #[arg(long, value_name = "FUNCS", allow_hyphen_values = true)]
    compile_only: Option<FunctionFilter>,
}

impl CodeOptions {
    pub fn apply(&self, options: &mut Options) {
        options.hardening = self.harden.map(Hardening::new).unwrap_or_default();
        options.hardening.seed = self.seed.unwrap_or(options.hardening.seed);
        options.max_frame = self.max_frame;
        (options.function_levels, options.compile_only) = (self.level_of.clone(), self.compile_only.clone());
    }

    /// These, with what they leave open taken from `other`.
    pub fn or(self, other: CodeOptions) -> CodeOptions {
        CodeOptions {
            harden: self.harden.or(other.harden),
            seed: self.seed.or(other.seed),
            max_frame: self.max_frame.or(other.max_frame),
            level_of: [other.level_of, self.level_of].concat(),
            compile_only: self.compile_only.or(other.compile_only),
        }
    }

    /// Records the seed that the system gave.
    pub fn fix_seed(&mut self, options: &Options) {
        self.seed = self.harden.map(|_| options.hardening.seed);
    }

    /// The arguments that they parse from.
    pub fn arguments(&self) -> impl Iterator<Item = String> {
        let names = |it: Measures| it.iter_names().map(|(name, _)| name.to_lowercase()).collect::<Vec<_>>().join(",");
        let single = [
            self.harden.map(|measures| format!("--harden={}", names(measures))),
            self.seed.map(|seed| format!("--seed={seed}")),
            self.max_frame.map(|bytes| format!("--max-frame={bytes}")),
            self.compile_only.as_ref().map(|filter| format!("--compile-only={filter}")),
        ];
        single.into_iter().flatten().chain(self.level_of.iter().map(|(level, it)| format!("--level-of={level}={it}")))
    }
}

fn measures(list: &str) -> Result<Measures, String> {
    let measure = |name: &str| match name {
        "all" => Ok(Measures::all()),
        _ => Measures::from_name(&name.to_uppercase()).ok_or(format!("`{name}` is not a measure; see --help")),
    };
    list.split(',').map(measure).collect()
}

fn level_of(text: &str) -> Result<(Level, FunctionFilter), String> {
    let (level, filter) = text.split_once('=').ok_or("expected LEVEL=FUNCS")?;
    Ok((Level::from_str(level, false)?, filter.parse().map_err(|error| format!("{error}"))?))
}
