//! 128-bit integer arithmetic on pairs of 64-bit halves.

use rivus_ir_cfg::{Builder, Dfg, Emit, Inst, IntCond, Op, Type, Value};

/// The low half, then the high one.
pub(super) type Pair = [Value; 2];

/// A builder that drops operations on a zero half, which most wide arithmetic has.
pub(super) struct PairBuilder<'f>(pub Builder<'f>);

impl PairBuilder<'_> {
    pub fn extend(&mut self, op: Op, operand: Value) -> Pair {
        let low = self.resize(op, Type::I64, operand);
        [low, if op == Op::SExt { self.sign_of(low) } else { self.zero() }]
    }

    pub fn unary_pair(&mut self, op: Op, [low, high]: Pair) -> Pair {
        let (of_low, of_high) = (self.unary(op, low), self.unary(op, high));
        let count = match op {
            Op::Bswap => return [of_high, of_low],
            Op::Clz => self.count_across(high, of_high, of_low),
            Op::Ctz => self.count_across(low, of_low, of_high),
            _ => self.binary(Op::Add, of_low, of_high),
        };
        [count, self.zero()]
    }

    pub fn binary_pair(&mut self, op: Op, left: Pair, right: Pair) -> Pair {
        match op {
            Op::Add | Op::Sub => self.add_or_subtract(op, left, right),
            Op::Mul => self.multiply(left, right),
            Op::Shl | Op::LShr | Op::AShr => self.shift(op, left, right[0]),
            Op::Rotl | Op::Rotr => {
                let (forward, back) = if op == Op::Rotl { (Op::Shl, Op::LShr) } else { (Op::LShr, Op::Shl) };
                let zero = self.zero();
                let rest = self.binary(Op::Sub, zero, right[0]);
                let (kept, wrapped) = (self.shift(forward, left, right[0]), self.shift(back, left, rest));
                self.binary_pair(Op::Or, kept, wrapped)
            }
            _ => [0, 1].map(|half| self.binary(op, left[half], right[half])),
        }
    }

    pub fn compare(&mut self, cond: IntCond, left: Pair, right: Pair) -> Value {
        let low_cond = match cond {
            IntCond::Eq | IntCond::Ne => {
                let [low, high] = self.binary_pair(Op::Xor, left, right);
                let differences = self.binary(Op::Or, low, high);
                return self.icmp_imm(cond, differences, 0);
            }
            IntCond::Slt | IntCond::Ult => IntCond::Ult,
            IntCond::Sge | IntCond::Uge => IntCond::Uge,
            IntCond::Sgt | IntCond::Ugt => IntCond::Ugt,
            IntCond::Sle | IntCond::Ule => IntCond::Ule,
        };
        let by_high = self.icmp(cond, left[1], right[1]);
        let low_is_moot = if matches!(low_cond, IntCond::Ult | IntCond::Uge) { 0 } else { -1 };
        if self.dfg().const_i64(right[0]) == Some(low_is_moot) {
            return by_high;
        }
        let by_low = self.icmp(low_cond, left[0], right[0]);
        let is_tied = self.icmp(IntCond::Eq, left[1], right[1]);
        self.select(is_tied, by_low, by_high)
    }

    pub fn select_pair(&mut self, cond: Value, if_true: Pair, if_false: Pair) -> Pair {
        [0, 1].map(|half| self.select(cond, if_true[half], if_false[half]))
    }

    /// The zeros counted in `first`, and on into the other half if that is all that it has.
    fn count_across(&mut self, first: Value, in_first: Value, in_second: Value) -> Value {
        let in_both = self.binary_imm(Op::Add, in_second, 64);
        let goes_on = self.icmp_imm(IntCond::Eq, first, 0);
        self.select(goes_on, in_both, in_first)
    }

    fn add_or_subtract(&mut self, op: Op, left: Pair, right: Pair) -> Pair {
        let [low, high] = [0, 1].map(|half| self.binary(op, left[half], right[half]));
        let carries = self.icmp(IntCond::Ult, if op == Op::Add { low } else { left[0] }, right[0]);
        let carry = self.cast(Op::ZExt, Type::I64, carries);
        [low, self.binary(op, high, carry)]
    }

    fn multiply(&mut self, left: Pair, right: Pair) -> Pair {
        let low = self.binary(Op::Mul, left[0], right[0]);
        if self.is_sign_extended(left) && self.is_sign_extended(right) {
            return [low, self.binary(Op::SMulHi, left[0], right[0])];
        }
        let mut high = self.binary(Op::UMulHi, left[0], right[0]);
        for half in [0, 1] {
            let cross = self.binary(Op::Mul, left[half], right[1 - half]);
            high = self.binary(Op::Add, high, cross);
        }
        [low, high]
    }

    fn is_sign_extended(&self, [low, high]: Pair) -> bool {
        let dfg = self.dfg();
        match dfg.const_i64(low) {
            Some(low) => dfg.const_i64(high) == Some(low >> 63),
            None => {
                dfg[high].op == Op::AShr && dfg[high].args[0] == low && dfg.const_i64(dfg[high].args[1]) == Some(63)
            }
        }
    }

    /// Bits leave one half, the giver, and enter the other, the taker.
    fn shift(&mut self, op: Op, [low, high]: Pair, count: Value) -> Pair {
        let (giver, taker, forward, back) = match op {
            Op::Shl => (low, high, Op::Shl, Op::LShr),
            _ => (high, low, Op::LShr, Op::Shl),
        };
        let known = self.dfg().const_i64(count).map(|count| count & 127);
        let count = known.map_or(count, |count| self.int(Type::I64, count & 63));
        let given = self.binary(op, giver, count);
        let far = |this: &mut Self| [if op == Op::AShr { this.sign_of(giver) } else { this.zero() }, given];
        let near = |this: &mut Self, crossing: Value| {
            let kept = this.binary(forward, taker, count);
            [given, this.binary(Op::Or, kept, crossing)]
        };
        let [giver, taker] = match known {
            Some(0) => [giver, taker],
            Some(count @ 1..64) => {
                let crossing = self.binary_imm(back, giver, 64 - count);
                near(self, crossing)
            }
            Some(_) => far(self),
            None => {
                // Two steps make up `64 - count`, which one shift cannot do when the count is zero.
                let once = self.binary_imm(back, giver, 1);
                let rest = self.binary_imm(Op::Xor, count, 63);
                let crossing = self.binary(back, once, rest);
                let (near, far) = (near(self, crossing), far(self));
                let whole_half = self.binary_imm(Op::And, count, 64);
                let is_far = self.icmp_imm(IntCond::Ne, whole_half, 0);
                self.select_pair(is_far, far, near)
            }
        };
        if op == Op::Shl { [giver, taker] } else { [taker, giver] }
    }

    fn sign_of(&mut self, half: Value) -> Value {
        self.binary_imm(Op::AShr, half, 63)
    }

    fn zero(&mut self) -> Value {
        self.int(Type::I64, 0)
    }
}

impl Emit for PairBuilder<'_> {
    fn dfg(&self) -> &Dfg {
        self.0.dfg()
    }

    fn dfg_mut(&mut self) -> &mut Dfg {
        self.0.dfg_mut()
    }

    fn emit(&mut self, inst: Inst) -> Value {
        use Op::*;
        let [left, right, _] = inst.args;
        if inst.op.arity() != 2 || inst.ty != Type::I64 {
            return self.0.emit(inst);
        }
        match (inst.op, self.dfg().const_i64(left), self.dfg().const_i64(right)) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, _, Some(0)) | (And, _, Some(-1)) => left,
            (Add | Or | Xor, Some(0), _) | (And | Mul | UMulHi, _, Some(0)) => right,
            (And | Mul | UMulHi | Shl | LShr | AShr, Some(0), _) => left,
            (Sub, Some(left), Some(right)) => self.int(Type::I64, left.wrapping_sub(right)),
            _ => self.0.emit(inst),
        }
    }
}
