//! Makes random modules that are valid, end, and have no undefined behaviour, for testing passes and back ends.
//!
//! Each has a function [`ENTRY`] of type `(i64) -> i64`, whose result depends on most of what the module computes and
//! never on an address or on the bits of a NaN. It needs nothing from outside but the unwinder. It changes the
//! module's data, so calls are only comparable between fresh copies.
//!
//! ```
//! use rivus_ir_cfg::{generate, interpret};
//!
//! let module = generate::module(7);
//! assert_eq!(interpret::run(&module, generate::ENTRY, &[1]).unwrap().len(), 1);
//! ```

mod body;
mod calls;
mod control;
mod exceptions;
mod expression;
mod memory;
mod mutate;
mod vector;

pub use mutate::mutate;

use crate::{
    AbiParam, Attributes, Data, DataRelocation, Linkage, Module, Passing, Signature, Symbol, SymbolData, SymbolKind,
    Type,
};
use body::Body;
use fastrand::Rng;
use std::sync::Arc;

/// The name of the function to call.
pub const ENTRY: &str = "checksum";

/// The module of a seed.
pub fn module(seed: u64) -> Module {
    module_with(seed, Features::all())
}

/// A module that uses only some features. Each seed leaves out more of them, which makes the rest denser.
pub fn module_with(seed: u64, allowed: Features) -> Module {
    let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let features = allowed.iter().filter(|_| rng.bool()).collect();
    let mut plan =
        Plan { rng, features, module: Module::default(), globals: Vec::new(), callees: Vec::new(), unwinder: None };
    plan.unwinder = plan.has(Features::EXCEPTIONS).then(|| plan.add_unwinder());
    for _ in 0..plan.rng.usize(2..5) {
        plan.add_global();
    }
    for _ in 0..plan.rng.usize(0..6) {
        plan.add_functions();
    }
    let entry = plan.declare(SymbolData::function(ENTRY, Signature::new(&[Type::I64], &[Type::I64])));
    let size = plan.rng.u32(4..60);
    Body::define(&mut plan, entry, size, &[]);
    plan.module
}

/// Runs a test on the first `count` seeds, or on those that the variable `RIVUS_SEEDS` gives as `FIRST..END`.
///
/// # Panics
///
/// If the test panics on any seed. The message lists the first few of those.
pub fn for_each_seed(count: u64, test: impl Fn(u64)) {
    let seeds = std::env::var("RIVUS_SEEDS").map_or(0..count, |range| {
        let bounds = range.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
        bounds.expect("RIVUS_SEEDS should look like 0..1000")
    });
    let fails = |&seed: &u64| std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| test(seed))).is_err();
    let failed: Vec<u64> = seeds.filter(fails).take(5).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

/// An edge value or a random one: bits that are likely to show a mistake in an operation on `ty`.
pub fn interesting_bits(rng: &mut Rng, ty: Type) -> u128 {
    let power = 1u128 << rng.u32(0..ty.bits().min(128));
    let top = ty.mask() / 2 + 1;
    ty.mask()
        & match rng.u32(0..12) {
            0..=3 => rng.u128(0..10),
            4 => rng.u128(1..10).wrapping_neg(),
            5 => power,
            6 => power - 1,
            7 => power.wrapping_neg(),
            8 => top.wrapping_sub(rng.u128(0..2)),
            9 => rng.u128(0..300),
            _ => rng.u128(..),
        }
}

bitflags::bitflags! {
    /// What a module may use besides integers of up to 64 bits, memory, calls and reducible control flow.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Features: u16 {
        /// `i128`.
        const WIDE_INTEGERS = 1;
        /// `f32` and `f64`.
        const FLOATS = 1 << 1;
        /// `f16`, `f80` and `f128`.
        const OTHER_FLOATS = 1 << 2;
        /// `v128`.
        const VECTORS = 1 << 3;
        /// Loops with several entries.
        const IRREDUCIBLE = 1 << 4;
        /// Computed goto.
        const GOTO = 1 << 5;
        /// Atomic and volatile accesses, and fences.
        const ATOMICS = 1 << 6;
        /// Thread-local data.
        const THREAD_LOCALS = 1 << 7;
        /// `alloca`, `stacksave` and `stackrestore`.
        const ALLOCA = 1 << 8;
        /// Structs passed by value.
        const BY_VALUE = 1 << 9;
        /// Functions that call themselves or each other.
        const RECURSION = 1 << 10;
        /// Variadic functions.
        const VARIADICS = 1 << 11;
        /// Guaranteed tail calls.
        const TAIL_CALLS = 1 << 12;
        /// Calls that throw, catch and clean up.
        const EXCEPTIONS = 1 << 13;
    }
}

/// Every pointer that a variable or parameter holds has at least this many bytes behind it, all written and writable.
const WINDOW: u32 = 16;

/// The module so far.
struct Plan {
    rng: Rng,
    features: Features,
    module: Module,
    globals: Vec<Global>,
    /// The functions that are finished, and so can be called.
    callees: Vec<Callee>,
    unwinder: Option<exceptions::Unwinder>,
}

#[derive(Clone, Copy)]
struct Global {
    symbol: Symbol,
    size: u32,
    writable: bool,
}

#[derive(Clone)]
struct Callee {
    symbol: Symbol,
    signature: Arc<Signature>,
    /// A bound on the number of statements that a call runs.
    cost: u32,
    /// Whether the first parameter says how many more times it may recurse.
    recursive: bool,
}

/// The greatest depth that a recursive function is asked for. With two calls in each, 15 calls result.
const MAX_RECURSION: i64 = 3;

impl Plan {
    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(0..odds) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(0..choices.len())].clone()
    }

    fn has(&self, feature: Features) -> bool {
        self.features.contains(feature)
    }

    fn int_type(&mut self) -> Type {
        use Type::*;
        let choices = [I128, I8, I16, I32, I32, I32, I64, I64, I64];
        self.pick(&choices[usize::from(!self.has(Features::WIDE_INTEGERS))..])
    }

    fn float_type(&mut self) -> Option<Type> {
        let mut choices = Vec::new();
        choices.extend(self.has(Features::FLOATS).then_some([Type::F32, Type::F64, Type::F64]).into_iter().flatten());
        choices.extend(
            self.has(Features::OTHER_FLOATS).then_some([Type::F16, Type::F80, Type::F128]).into_iter().flatten(),
        );
        self.rng.choice(choices)
    }

    /// Any type but `ptr`.
    fn data_type(&mut self) -> Type {
        match self.rng.u32(0..16) {
            0 => Type::Bool,
            1 | 6..=8 if self.has(Features::VECTORS) => Type::V128,
            2..=5 if let Some(float) = self.float_type() => float,
            _ => self.int_type(),
        }
    }

    fn any_type(&mut self) -> Type {
        if self.one_in(8) { Type::Ptr } else { self.data_type() }
    }

    fn declare(&mut self, data: SymbolData) -> Symbol {
        self.module.symbols.declare(data).expect("generated names are distinct")
    }

    fn declare_internal(&mut self, kind: SymbolKind) -> Symbol {
        let is_data = matches!(kind, SymbolKind::Data(_));
        let name = format!("{}{}", if is_data { "data" } else { "function" }, self.module.symbols.len());
        let mut data = SymbolData::new(&name, kind);
        (data.linkage, data.defined, data.align) = (Linkage::Internal, true, if is_data { 16 } else { 1 });
        self.declare(data)
    }

    /// A constant table of the addresses of symbols and labels.
    fn add_table(&mut self, entries: impl Iterator<Item = (Symbol, Option<crate::Label>)>) -> Symbol {
        let relocation = |(offset, (symbol, label))| DataRelocation { offset, symbol, label, addend: 0 };
        let relocations: Vec<_> = (0..).step_by(8).zip(entries).map(relocation).collect();
        let size = relocations.len() as u64 * 8;
        self.declare_internal(SymbolKind::Data(Data { size, read_only: true, bytes: Vec::new(), relocations }))
    }

    fn add_global(&mut self) {
        let size = WINDOW * self.rng.u32(1..5);
        let writable = self.globals.is_empty() || !self.one_in(3);
        let bytes = (0..self.pick(&[0, size / 2, size, size])).map(|_| self.rng.u8(..)).collect();
        let contents = Data { size: size.into(), read_only: !writable, bytes, relocations: Vec::new() };
        let symbol = self.declare_internal(SymbolKind::Data(contents));
        self.module.symbols[symbol].thread_local = writable && self.has(Features::THREAD_LOCALS) && self.one_in(3);
        self.globals.push(Global { symbol, size, writable });
    }

    /// Adds a function, or two with one signature, which may call each other.
    fn add_functions(&mut self) {
        let recursive = self.has(Features::RECURSION) && self.one_in(3);
        let signature = self.signature(recursive);
        let mut group = Vec::new();
        for _ in 0..self.rng.usize(1..3) {
            let hints = [Attributes::ALWAYS_INLINE, Attributes::INLINE_HINT, Attributes::NO_INLINE, Attributes::COLD];
            let mut attributes = if self.one_in(3) { self.pick(&hints) } else { Attributes::empty() };
            attributes.set(Attributes::MUST_PROGRESS, self.rng.bool());
            let symbol = self.declare_internal(SymbolKind::Function { signature: signature.clone(), attributes });
            if self.one_in(4) {
                self.module.symbols[symbol].linkage = Linkage::External;
            }
            group.push(Callee { symbol, signature: signature.clone(), cost: 0, recursive });
        }
        let (first, mut cost) = (self.callees.len(), 0);
        for member in &group {
            let size = self.pick(&[0, 1, 2, 4, 8, 25]);
            cost = cost.max(Body::define(self, member.symbol, size, if recursive { &group } else { &[] }));
            self.callees.extend((!recursive).then(|| Callee { cost, ..member.clone() }));
        }
        self.callees.truncate(first);
        let cost = if recursive { cost << (MAX_RECURSION + 1) } else { cost };
        self.callees.extend(group.into_iter().map(|member| Callee { cost, ..member }));
    }

    fn signature(&mut self, recursive: bool) -> Arc<Signature> {
        let mut signature =
            Signature { variadic: self.has(Features::VARIADICS) && self.one_in(4), ..Signature::default() };
        signature.params.extend(recursive.then_some(Type::I32.into()));
        for _ in 0..self.pick(&[0, 1, 1, 2, 2, 3, 4, 12]) {
            let ty = self.any_type();
            let passing = match ty {
                Type::Ptr if self.has(Features::BY_VALUE) && self.rng.bool() => {
                    Passing::ByValue { size: WINDOW, align: 8 }
                }
                Type::I8 | Type::I16 => self.pick(&[Passing::Direct, Passing::ZeroExtend, Passing::SignExtend]),
                Type::Bool => self.pick(&[Passing::Direct, Passing::ZeroExtend]),
                _ => Passing::Direct,
            };
            signature.params.push(AbiParam::new(ty, passing));
        }
        for _ in 0..self.pick(&[0, 1, 1, 1, 1, 2, 2, 4]) {
            signature.results.push(self.data_type().into());
        }
        Arc::new(signature)
    }
}
