//! Rules for integer and pointer comparisons.

use super::Simplifier;
use rivus_ir_cfg::analysis::compare_by_bits;
use rivus_ir_cfg::{Emit, Inst, IntCond, Linkage, Op, Type, Value};

pub(super) fn icmp(s: &mut Simplifier<'_>, inst: &Inst) -> Option<Value> {
    let (cond, [x, y, _]) = (inst.int_cond(), inst.args);
    if x == y {
        return Some(s.dfg.bool(cond.holds(Type::I8, 0, 0)));
    }
    match (s.dfg.ty(x), s.constant(y)) {
        (Type::Ptr, Some(0)) => against_null(s, cond, x),
        (Type::Ptr, _) => equal_addresses(s, cond, x, y),
        (Type::Bool, Some(constant)) => Some(if (constant == 1) == (cond == IntCond::Eq) { x } else { s.not(x) }),
        (_, Some(constant)) => match compare_by_bits(s.dfg, cond, x, constant) {
            Some(outcome) => Some(s.dfg.bool(outcome)),
            None => against_constant(s, cond, x, constant),
        },
        (_, None) => both_extended(s, cond, x, y).or_else(|| equal_addresses(s, cond, x, y)),
    }
}

/// The start of an object is not null, unless the linker may find no definition.
fn against_null(s: &mut Simplifier<'_>, cond: IntCond, x: Value) -> Option<Value> {
    let address = &s.dfg[x];
    let exists = address.op == Op::SlotAddr
        || address.symbol_of(Op::SymbolAddr).is_some_and(|symbol| s.symbols[symbol].linkage != Linkage::Weak);
    (exists && address.offset() == 0 && cond.is_equality()).then(|| s.dfg.bool(cond == IntCond::Ne))
}

fn against_constant(s: &mut Simplifier<'_>, cond: IntCond, x: Value, constant: u128) -> Option<Value> {
    let Inst { op, ty, args: [a, b, c], .. } = s.dfg[x];
    match (cond, constant) {
        (IntCond::Ugt, 0) | (IntCond::Uge, 1) => return Some(s.icmp_imm(IntCond::Ne, x, 0)),
        (IntCond::Ule, 0) | (IntCond::Ult, 1) => return Some(s.icmp_imm(IntCond::Eq, x, 0)),
        _ => {}
    }
    match op {
        Op::ZExt | Op::SExt if s.dfg.ty(a) == Type::Bool => two_values(
            s,
            a,
            [if op == Op::ZExt { 1 } else { ty.mask() }, 0].map(|value| cond.holds(ty, value, constant)),
        ),
        Op::Sub if let Some(order) = Order::of(s, x) => Some(order.test(s, cond, constant)),
        Op::Select if Order::of(s, b).is_some() && Order::of(s, c).is_some() => {
            let constant = s.dfg.constant(ty, constant);
            let [b, c] = [b, c].map(|order| s.icmp(cond, order, constant));
            Some(s.select(a, b, c))
        }
        Op::Call if constant == 0 && cond.is_equality() => super::library::short_comparison(s, cond, x),
        Op::Select => {
            let values = [s.dfg.const_bits(b)?, s.dfg.const_bits(c)?];
            two_values(s, a, values.map(|value| cond.holds(ty, value, constant)))
        }
        Op::ZExt | Op::SExt => {
            let narrow = s.dfg.ty(a);
            let widened =
                if op == Op::ZExt { constant & narrow.mask() } else { narrow.signed(constant) as u128 & ty.mask() };
            let constant = (widened == constant).then(|| s.dfg.constant(narrow, constant))?;
            Some(s.icmp(narrowed(cond, op), a, constant))
        }
        Op::Sub | Op::Xor if constant == 0 && cond.is_equality() => Some(s.icmp(cond, a, b)),
        Op::Bitcast if constant == 0 && cond.is_equality() && s.dfg.ty(a) == Type::Ptr => Some(s.icmp_imm(cond, a, 0)),
        _ => None,
    }
}

/// Two addresses, or their bits, are equal if they are equally far from one pointer.
fn equal_addresses(s: &mut Simplifier<'_>, cond: IntCond, x: Value, y: Value) -> Option<Value> {
    let [x, y] = super::address::offsets_from_one_base(s, x, y).filter(|_| cond.is_equality())?;
    Some(s.icmp(cond, x, y))
}

/// A three-way comparison: `(x > y) - (x < y)`.
struct Order {
    ty: Type,
    greater: IntCond,
    operands: [Value; 2],
}

impl Order {
    fn of(s: &Simplifier<'_>, value: Value) -> Option<Order> {
        let [plus, minus, _] = s.operands(Op::Sub, value)?;
        let test = |bit: Value| Some(&s.dfg[s.operands(Op::ZExt, bit)?[0]]).filter(|test| test.op == Op::Icmp);
        let (above, below) = (test(plus)?, test(minus)?);
        let greater = above.int_cond();
        let is_strict = matches!(greater, IntCond::Sgt | IntCond::Ugt | IntCond::Slt | IntCond::Ult);
        let order = Order { ty: s.dfg.ty(value), greater, operands: [above.args[0], above.args[1]] };
        (is_strict && below.args == above.args && below.int_cond() == greater.swapped()).then_some(order)
    }

    /// The comparison of the operands that says how the order compares with a constant.
    fn test(&self, s: &mut Simplifier<'_>, cond: IntCond, constant: u128) -> Value {
        let direct = match [self.ty.mask(), 0, 1].map(|order| cond.holds(self.ty, order, constant)) {
            [false, false, true] => self.greater,
            [true, true, false] => self.greater.inverse(),
            [true, false, false] => self.greater.swapped(),
            [false, true, true] => self.greater.swapped().inverse(),
            [false, true, false] => IntCond::Eq,
            [true, false, true] => IntCond::Ne,
            [always, ..] => return s.dfg.bool(always),
        };
        s.icmp(direct, self.operands[0], self.operands[1])
    }
}

/// The boolean that is `outcomes[0]` if `cond` holds, and `outcomes[1]` otherwise.
fn two_values(s: &mut Simplifier<'_>, cond: Value, outcomes: [bool; 2]) -> Option<Value> {
    let [if_true, if_false] = outcomes.map(|outcome| s.dfg.bool(outcome));
    Some(s.select(cond, if_true, if_false))
}

fn both_extended(s: &mut Simplifier<'_>, cond: IntCond, x: Value, y: Value) -> Option<Value> {
    let op = Some(s.dfg[x].op).filter(|op| matches!(op, Op::ZExt | Op::SExt))?;
    let (a, [b, ..]) = (s.dfg[x].args[0], s.operands(op, y)?);
    (s.dfg.ty(a) == s.dfg.ty(b) && s.dfg.ty(a) != Type::Bool).then(|| s.icmp(narrowed(cond, op), a, b))
}

/// The condition for two operands before they were extended.
fn narrowed(cond: IntCond, extension: Op) -> IntCond {
    match (extension, cond) {
        (Op::ZExt, IntCond::Slt) => IntCond::Ult,
        (Op::ZExt, IntCond::Sle) => IntCond::Ule,
        (Op::ZExt, IntCond::Sgt) => IntCond::Ugt,
        (Op::ZExt, IntCond::Sge) => IntCond::Uge,
        _ => cond,
    }
}
