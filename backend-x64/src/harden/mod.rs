//! Makes code harder to reuse or to plant: no chosen constants in it, and nothing where an attacker expects it.
//!
//! Each measure has a random generator of its own for each function, so the output depends only on the seed, and not on
//! the number of threads or on the other measures.

pub(crate) mod blind;
pub(crate) mod shuffle;

use cranelift_entity::EntityRef;
use fastrand::Rng;
use rivus_ir_cfg::{Protection, Symbol, Symbols};
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};

bitflags::bitflags! {
    /// The measures of [`Hardening`].
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Measures: u8 {
        /// Each constant beyond 16 bits is made from two random ones, so its bytes are not in executable memory.
        const BLIND = 1;
        /// No-operations of random length come before random instructions.
        const NOPS = 1 << 1;
        /// Blocks are in a random order.
        const BLOCKS = 1 << 2;
        /// Registers that can stand for each other are permuted.
        const REGS = 1 << 3;
        /// Functions, data and the constants of each function are in a random order. See [`Hardening::apply`].
        const LAYOUT = 1 << 4;
        /// Each target of an indirect call or jump starts with `endbr64`.
        const ENDBR = 1 << 5;
    }
}

/// How to harden code. The default does nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hardening {
    /// What to do.
    pub measures: Measures,
    /// What decides every random choice.
    pub seed: u64,
    /// The chance of a no-operation before an instruction.
    pub nop_percent: u8,
}

impl Hardening {
    /// These measures, with a seed from the system's source of randomness, and a nop before one instruction in ten.
    pub fn new(measures: Measures) -> Hardening {
        Hardening { measures, seed: RandomState::new().hash_one(()), nop_percent: 10 }
    }

    /// Takes the measures that concern a whole module, at any time before it is written or loaded. Symbols that ask for
    /// a section keep their order, since programs read such sections as arrays.
    pub fn apply(&self, symbols: &mut Symbols) {
        if self.measures.contains(Measures::ENDBR) {
            symbols.protection |= Protection::BRANCHES;
        }
        let Some(mut rng) = self.rng(Measures::LAYOUT) else { return };
        for symbol in (0..symbols.len()).map(Symbol::new) {
            if symbols[symbol].section.is_none() {
                symbols[symbol].rank = rng.u32(..);
            }
        }
    }

    /// The same with a seed for one function.
    pub(crate) fn for_function(self, name: &str) -> Hardening {
        if self.measures.is_empty() { self } else { Hardening { seed: self.derive(name), ..self } }
    }

    /// The generator of a measure, if it is taken.
    pub(crate) fn rng(&self, measure: Measures) -> Option<Rng> {
        self.measures.contains(measure).then(|| Rng::with_seed(self.derive(measure)))
    }

    /// The hash is one-way, so what leaks of one function says nothing of another.
    fn derive(&self, purpose: impl Hash) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.seed, purpose).hash(&mut hasher);
        hasher.finish()
    }
}
