//! The values of one call.

use super::Stop;
use super::memory::{Memory, Origin, UNDEFINED_BYTE, label_address};
use crate::{Dfg, Label, Op, Symbol, Type, Value};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use std::rc::Rc;

/// A value at run time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Datum {
    /// Its bits, extended with zeros. For poison, those that the machine would have.
    pub bits: u128,
    /// The upper half of a `v256`.
    pub upper: u128,
    /// Whether it depends on a broken promise.
    pub poison: bool,
}

impl Datum {
    /// The bits, for a use that is undefined on poison.
    #[inline]
    pub fn defined(self, role: &str) -> Result<u128, Stop> {
        if self.poison { Err(Stop::undefined(format!("{role} is poison"))) } else { Ok(self.bits) }
    }

    /// The value of `undef`, which is also what memory holds before it is written.
    fn undefined(ty: Type) -> Datum {
        let pattern = u128::from_le_bytes([UNDEFINED_BYTE; 16]);
        Datum { bits: pattern & ty.mask(), upper: if ty == Type::V256 { pattern } else { 0 }, poison: false }
    }
}

impl From<u128> for Datum {
    #[inline]
    fn from(bits: u128) -> Datum {
        Datum { bits, upper: 0, poison: false }
    }
}

/// What each value of a function is in one call of it.
#[derive(Debug)]
pub struct Frame<'p> {
    pub(super) dfg: &'p Dfg,
    pub(super) symbol: Symbol,
    pub(super) values: Vec<Datum>,
    slots: Vec<u64>,
    symbol_addresses: Rc<[u64]>,
}

impl<'p> Frame<'p> {
    pub(super) fn new(symbol: Symbol, dfg: &'p Dfg, memory: &mut Memory) -> Result<Frame<'p>, Stop> {
        let slots = dfg.slots.values().map(|slot| memory.allocate(slot.size.into(), Origin::Stack));
        let (slots, values) = (slots.collect::<Result<_, _>>()?, vec![Datum::default(); dfg.len()]);
        Ok(Frame { dfg, symbol, values, slots, symbol_addresses: memory.symbol_addresses() })
    }

    /// What a value is now.
    #[inline]
    pub fn get(&self, value: Value) -> Datum {
        let inst = &self.dfg[value];
        let offset_from = |base: u64| u128::from(base.wrapping_add_signed(inst.offset().into())).into();
        match inst.op {
            Op::Const => self.dfg.const_bits(value).unwrap_or_default().into(),
            Op::Undef => Datum::undefined(inst.ty),
            Op::SymbolAddr => offset_from(self.symbol_addresses[inst.symbol().index()]),
            Op::SlotAddr => offset_from(self.slots[inst.slot().index()]),
            Op::LabelAddr => offset_from(self.label_address(inst.label())),
            _ => self.values[value.index()],
        }
    }

    /// Gives each variable the value that it is paired with, all at once.
    pub fn assign(&mut self, pairs: impl Iterator<Item = (Value, Value)>) {
        let updates: SmallVec<[_; 8]> = pairs.map(|(variable, value)| (variable, self.get(value))).collect();
        updates.into_iter().for_each(|(variable, datum)| self.set(variable, datum));
    }

    /// Gives a variable the undefined value.
    pub fn clear(&mut self, variable: Value) {
        self.set(variable, Datum::undefined(self.dfg.ty(variable)));
    }

    /// The bits of a value that control flow depends on.
    #[inline]
    pub fn test(&self, value: Value) -> Result<u64, Stop> {
        Ok(self.get(value).defined("the value that a branch tests")? as u64)
    }

    /// Which of a computed goto's labels an address is that of.
    pub fn choose_label(&self, address: Value, labels: &[Label]) -> Result<usize, Stop> {
        let address = self.test(address)?;
        let found = labels.iter().position(|&label| self.label_address(label) == address);
        found.ok_or_else(|| Stop::undefined("a goto's address is not that of one of its labels"))
    }

    #[inline]
    pub(super) fn set(&mut self, value: Value, datum: Datum) {
        self.values[value.index()] = datum;
    }

    fn label_address(&self, label: Label) -> u64 {
        label_address(self.symbol_addresses[self.symbol.index()], label)
    }
}
