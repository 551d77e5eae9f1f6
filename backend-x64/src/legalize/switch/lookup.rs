//! Lowers a switch that only chooses among small constants to shifts of a table that is held in immediates.
//!
//! `x == 0 ? 3 : x == 1 ? 9 : x == 2 ? 2 : 4` becomes `2 + (0x2071 >> 4 * min(x, 3) & 15)`, which has no jump to
//! mispredict.

use super::Tree;
use super::clusters::{Run, weight_of};
use rivus_ir_cfg::{Builder, Dfg, Edge, Emit, IntCond, Op, Type, Value, Values};

/// With fewer runs, comparisons are as quick.
const FEWEST_RUNS: usize = 3;

/// The most words that the tables of one switch may fill. Each after the first costs a comparison and a select.
const MOST_WORDS: usize = 4;

/// What one parameter of the target gets.
enum Column {
    Same(Value),
    Table(Table),
}

/// Integers less the least of them, each in a field of one width. That is a power of two, so none straddles two words.
struct Table {
    ty: Type,
    least: i64,
    width: usize,
    words: Vec<u64>,
}

impl Tree<'_, '_> {
    /// Does the whole switch by tables, if it can, and says whether it did.
    pub(super) fn look_up(&mut self, runs: &[Run]) -> bool {
        let (low, high) = (runs[0].low, runs[runs.len() - 1].high);
        if runs.len() < FEWEST_RUNS || high - low >= 64 * MOST_WORDS as i128 {
            return false;
        }
        let (first, default) = (&self.edges[runs[0].choice as usize], &self.edges[0]);
        let mut rows = vec![if self.is_exhaustive { first } else { default }; (high - low + 1) as usize];
        for run in runs {
            rows[(run.low - low) as usize..=(run.high - low) as usize].fill(&self.edges[run.choice as usize]);
        }
        let outside = rows.len() as i64;
        let with_default =
            (!self.is_exhaustive).then(|| columns(self.builder.dfg(), &[&rows[..], &[default]].concat()));
        let has_default = matches!(with_default, Some(Some(_)));
        let Some(columns) = with_default.flatten().or_else(|| columns(self.builder.dfg(), &rows)) else { return false };

        let mut index = self.index_from(low);
        if !self.is_exhaustive {
            let is_inside = self.builder.icmp_imm(IntCond::Ult, index, outside);
            if has_default {
                let last = self.builder.int(self.builder.dfg().ty(index), outside);
                index = self.builder.select(is_inside, index, last);
            } else {
                let inside = self.new_exit(runs.iter().map(|run| run.weight).sum());
                let next = inside.0.target;
                self.branch(is_inside, inside, self.exit(0, weight_of(default)));
                self.builder.block = next;
            }
        }
        let index = self.builder.resize(Op::ZExt, Type::I64, index);
        let args = columns.iter().map(|column| match column {
            Column::Same(value) => *value,
            Column::Table(table) => table.read(&mut self.builder, index),
        });
        let args: Values = args.collect();
        self.builder.jump(first.target, &args);
        true
    }
}

/// The arguments of edges that all lead to one block, unless the tables would be too large.
fn columns(dfg: &Dfg, rows: &[&Edge]) -> Option<Vec<Column>> {
    if rows.iter().any(|row| row.target != rows[0].target) {
        return None;
    }
    let mut room = MOST_WORDS;
    let column = |(param, &first): (usize, &Value)| {
        if rows.iter().all(|row| row.args[param] == first) {
            return Some(Column::Same(first));
        }
        let table = Table::of(dfg, rows.iter().map(|row| row.args[param]))?;
        room = room.checked_sub(table.words.len())?;
        Some(Column::Table(table))
    };
    rows[0].args.iter().enumerate().map(column).collect()
}

impl Table {
    fn of(dfg: &Dfg, values: impl Iterator<Item = Value> + Clone) -> Option<Table> {
        let ty = dfg.ty(values.clone().next()?);
        if ty != Type::Bool && !(ty.is_int() && ty.bits() <= 64) {
            return None;
        }
        let numbers: Vec<i128> = values.map(|value| Some(ty.signed(dfg.const_bits(value)?))).collect::<Option<_>>()?;
        let (least, greatest) = (*numbers.iter().min()?, *numbers.iter().max()?);
        let width = ((greatest - least).max(1).ilog2() as usize + 1).next_power_of_two();
        let word =
            |fields: &[i128]| fields.iter().rfold(0, |word, field| word << width | (field - least) as u128) as u64;
        Some(Table { ty, least: least as i64, width, words: numbers.chunks(64 / width).map(word).collect() })
    }

    fn read(&self, builder: &mut Builder<'_>, index: Value) -> Value {
        let mut word = builder.int(Type::I64, self.words[0] as i64);
        for (number, &bits) in self.words.iter().enumerate().skip(1) {
            let is_before = builder.icmp_imm(IntCond::Ult, index, (number * 64 / self.width) as i64);
            let next = builder.int(Type::I64, bits as i64);
            word = builder.select(is_before, word, next);
        }
        // The count of a shift is taken modulo 64.
        let position = builder.binary_imm(Op::Shl, index, self.width.ilog2().into());
        let shifted = builder.binary(Op::LShr, word, position);
        let field = builder.binary_imm(Op::And, shifted, (u64::MAX >> (64 - self.width)) as i64);
        let number = if self.least == 0 { field } else { builder.binary_imm(Op::Add, field, self.least) };
        builder.resize(Op::ZExt, self.ty, number)
    }
}
