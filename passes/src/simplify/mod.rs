//! Folding, algebraic rewrites, value numbering and load forwarding in one step per instruction, for both IRs.
//!
//! A pass walks its IR so that definitions come before uses, opens a scope wherever what follows is not always run, and
//! [visits](Simplifier::visit) each instruction. What a rule builds is simplified as it is made, so one walk is enough.

mod memory;
mod rules;
mod scoped_map;

use crate::analysis::{Aliasing, Base, Footprint, Location};
use cranelift_entity::SecondaryMap;
use memory::{CallKey, Memory};
use rivus_ir_cfg::{Case, Dfg, Effects, Emit, Flags, Inst, IntCond, Op, SourceLoc, Substitution, Symbols, Type, Value};
use scoped_map::{Scope, ScopedMap, Scopes};

/// Each arm of a switch searches its table, so a larger one is not searched.
const MOST_CASES_SEARCHED: usize = 256;

/// A rule can lead to itself once for each link of a chain, so what it builds this deep is left as it is.
const DEEPEST_REWRITE: u32 = 16;

pub(crate) struct Simplifier<'a> {
    pub dfg: &'a mut Dfg,
    pub substitution: Substitution,
    /// The instructions that stay or are new, in order, until the pass takes them.
    pub placed: Vec<Value>,
    pub changed: bool,
    pub aliasing: Aliasing<'a>,
    symbols: &'a Symbols,
    scopes: Scopes,
    /// The scope that defines each value.
    homes: SecondaryMap<Value, Scope>,
    computed: ScopedMap<Expression, Value>,
    /// The constant that a tested value is known to be, and the scope in which that holds.
    assumed: SecondaryMap<Value, Option<(Value, Scope)>>,
    memory: Memory,
    loc: SourceLoc,
    /// How many rules are under way, each building on the next.
    depth: u32,
}

/// What two instructions must share to give the same value, packed for hashing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Expression(u64, u64);

impl Expression {
    #[inline]
    fn of(inst: &Inst) -> Expression {
        let [first, second, third] = inst.args.map(|arg| u64::from(arg.as_bits()));
        // An operation with three operands has no immediate, and any other's fits in one half or the other.
        let rest = if inst.op.arity() == 3 { third } else { inst.imm >> 32 | inst.imm & 0xffff_ffff };
        Expression(first << 32 | second, rest << 32 | (inst.op as u64) << 8 | inst.ty as u64)
    }
}

/// An open scope.
pub(crate) struct Entered {
    outer: Scope,
    writes: usize,
}

/// Instructions.
impl<'a> Simplifier<'a> {
    /// Starts on a function of about `size` instructions.
    pub fn new(dfg: &'a mut Dfg, aliasing: Aliasing<'a>, symbols: &'a Symbols, size: usize) -> Simplifier<'a> {
        let (mut homes, mut assumed) = (SecondaryMap::new(), SecondaryMap::new());
        homes.resize(dfg.len());
        assumed.resize(dfg.len());
        Simplifier {
            dfg,
            substitution: Substitution::default(),
            placed: Vec::with_capacity(size.min(32)),
            changed: false,
            aliasing,
            symbols,
            scopes: Scopes::new(),
            homes,
            computed: ScopedMap::with_capacity(size / 2),
            assumed,
            memory: Memory::with_capacity(size / 3),
            loc: SourceLoc::NONE,
            depth: 0,
        }
    }

    /// Places an instruction, or else replaces it by a simpler or earlier value.
    #[inline]
    pub fn visit(&mut self, value: Value) {
        if self.dfg[value].op == Op::Call {
            for index in 0..self.dfg.args(value).len() {
                self.dfg.args_mut(value)[index] = self.resolve(self.dfg.args(value)[index]);
            }
        } else {
            self.dfg[value].args =
                self.dfg[value].args.map(|arg| if arg == Value::NONE { arg } else { self.resolve(arg) });
        }
        self.loc = self.dfg[value].loc;
        let simplified = self.simplify(value);
        if simplified != value {
            self.replace(value, simplified);
        }
    }

    /// What stands for a value here.
    #[inline]
    pub fn resolve(&mut self, value: Value) -> Value {
        let resolved = self.substitution.resolve(value);
        match self.assumed[resolved] {
            Some((constant, scope)) if self.scopes.is_open(scope) => {
                self.changed = true;
                constant
            }
            _ => resolved,
        }
    }

    pub fn replace(&mut self, old: Value, new: Value) {
        self.substitution.replace(old, new);
        self.changed = true;
    }

    /// Returns `value` if it is placed, or what stands for it.
    fn simplify(&mut self, value: Value) -> Value {
        let mut inst = self.dfg[value];
        if rules::canonicalize(self.dfg, &mut inst) {
            (self.dfg[value], self.changed) = (inst, true);
        }
        let rewritten = if self.depth < DEEPEST_REWRITE { rules::rewrite(self, &inst) } else { None };
        if let Some(simpler) = rewritten.or_else(|| self.number(value, &inst)) {
            return simpler;
        }
        self.define(value);
        self.placed.push(value);
        value
    }

    /// Finds an earlier value that makes an instruction needless, or else remembers it.
    #[inline]
    fn number(&mut self, value: Value, inst: &Inst) -> Option<Value> {
        if inst.op == Op::Load && inst.flags.is_plain() {
            let location = self.aliasing.accessed_by(self.dfg, inst);
            let known = self.contents(&location);
            if known.is_none() {
                self.memory.note(&location, value, &self.scopes);
            }
            return known.map(|known| self.bitcast(inst.ty, known));
        }
        if inst.op == Op::Store && inst.flags.is_plain() {
            let location = self.aliasing.accessed_by(self.dfg, inst);
            // A store of what is there already does nothing. The value that stands for it is unused.
            if !inst.effects().contains(Effects::OBSERVABLE) && self.contents(&location) == Some(inst.args[1]) {
                return Some(inst.args[1]);
            }
            self.memory.writes.push(location);
            self.memory.note(&location, inst.args[1], &self.scopes);
            return None;
        }
        if inst.effects().is_ordered() {
            self.aliasing.writes(self.dfg, inst, |write| self.memory.writes.push(write));
            if matches!(inst.op, Op::MemCopy | Op::MemMove) && inst.flags.is_plain() {
                self.note_copy(value, inst);
            }
            return None;
        }
        match inst.op {
            Op::Call => return self.same_call(value, inst),
            // It must stay with its call.
            Op::Result => return None,
            _ => {}
        }
        let Some(earlier) = self.computed.get_or_insert(Expression::of(inst), value, &self.scopes) else {
            return self.known_inverse(inst);
        };
        // It now stands for both, so it may promise only what both did.
        self.dfg[earlier].flags &= inst.flags | !Flags::POISONING;
        Some(self.resolve(earlier))
    }

    fn note_copy(&mut self, value: Value, copy: &Inst) {
        let [target, source] = [0, 1].map(|index| self.aliasing.range(self.dfg, copy.args[index], copy.args[2]));
        if let Base::Slot(slot) = target.base
            && !source.may_overlap(&target.whole_object())
        {
            self.memory.copies.insert(slot, self.memory.now(value), &self.scopes);
        }
    }

    /// An earlier call that gives the same result as one that writes nothing.
    fn same_call(&mut self, value: Value, call: &Inst) -> Option<Value> {
        let mut key: CallKey = [Value::NONE; _];
        let operands = self.dfg.args(value);
        key.get_mut(..operands.len()).filter(|_| call.ty != Type::Void)?.copy_from_slice(operands);
        let note = self.memory.now(value);
        if let Some(earlier) = self.memory.calls.get(&key, &self.scopes)
            && (earlier.written_before == note.written_before || !call.effects().contains(Effects::READS))
            && self.dfg.signature(&self.dfg[earlier.value]) == self.dfg.signature(call)
        {
            return Some(earlier.value);
        }
        self.memory.calls.insert(key, note, &self.scopes);
        None
    }

    /// The value that is known to be at a location.
    #[inline]
    fn contents(&self, location: &Location) -> Option<Value> {
        self.memory.contents(location, &self.scopes)
    }

    /// The outcome of a comparison whose opposite has been tested.
    fn known_inverse(&mut self, inst: &Inst) -> Option<Value> {
        if inst.op != Op::Icmp {
            return None;
        }
        let opposite =
            self.computed.get(&Expression::of(&inst.with_imm(inst.int_cond().inverse() as u64)), &self.scopes)?;
        let opposite = self.resolve(opposite);
        let outcome = self.dfg.const_bits(opposite)? == 0;
        let outcome = self.dfg.bool(outcome);
        // The comparison itself is not placed, so later ones must not be led to it.
        self.computed.insert(Expression::of(inst), outcome, &self.scopes);
        Some(outcome)
    }
}

/// Scopes, and what is known in them.
impl Simplifier<'_> {
    pub fn enter(&mut self) -> Entered {
        Entered { outer: self.scopes.enter(), writes: self.memory.writes.len() }
    }

    /// Closes a scope, and gives the writes that were made in it.
    pub fn leave(&mut self, entered: Entered) -> std::vec::Drain<'_, Location> {
        self.memory.restore(&self.scopes);
        self.scopes.leave(entered.outer);
        self.memory.writes.drain(entered.writes..)
    }

    /// Says that a parameter or variable is defined in the current scope.
    #[inline]
    pub fn define(&mut self, value: Value) {
        self.homes[value] = self.scopes.current();
    }

    pub fn is_in_scope(&self, value: Value) -> bool {
        self.scopes.is_open(self.homes[value])
    }

    /// Whether anything has been noted that a write could make stale.
    pub fn knows_memory(&self) -> bool {
        self.memory.has_notes()
    }

    /// Says that these writes may have happened.
    pub fn add_writes(&mut self, writes: &Footprint) {
        self.memory.writes.extend_from_slice(writes.locations());
    }

    /// Says that a tested value has these bits in the current scope.
    pub fn assume(&mut self, tested: Value, bits: u128) {
        let inst = self.dfg[tested];
        if inst.op.is_leaf() {
            return;
        }
        self.assumed[tested] = Some((self.dfg.constant(inst.ty, bits), self.scopes.current()));
        if inst.ty == Type::Bool && inst.op == Op::Icmp {
            let holds = if bits == 0 { inst.int_cond().inverse() } else { inst.int_cond() };
            let [left, right, _] = inst.args;
            // A fixed address cannot stand for a pointer, whose object alias queries would then miss. Null has none.
            let is_substitute = self.dfg.const_bits(right).is_some_and(|it| it == 0 || self.dfg.ty(right) != Type::Ptr);
            if holds == IntCond::Eq && is_substitute && self.resolve(left) == left {
                self.assumed[left] = Some((right, self.scopes.current()));
            }
        }
    }

    /// Says that a switch made this choice in the current scope.
    pub fn assume_case(&mut self, tested: Value, cases: &[Case], choice: u32) {
        let mut leading_here = cases.iter().filter(|case| case.choice == choice);
        if choice != 0
            && cases.len() <= MOST_CASES_SEARCHED
            && let (Some(only), None) = (leading_here.next(), leading_here.next())
        {
            self.assume(tested, only.value.into());
        }
    }

    /// Resolves a condition and strips a negation from it. Returns whether it did.
    pub fn condition(&mut self, cond: &mut Value) -> bool {
        *cond = self.resolve(*cond);
        let negated = rules::negated(self.dfg, *cond);
        if let Some(plain) = negated {
            (*cond, self.changed) = (self.resolve(plain), true);
        }
        negated.is_some()
    }
}

impl Emit for Simplifier<'_> {
    #[inline]
    fn dfg(&self) -> &Dfg {
        self.dfg
    }

    #[inline]
    fn dfg_mut(&mut self) -> &mut Dfg {
        self.dfg
    }

    fn emit(&mut self, inst: Inst) -> Value {
        let value = self.dfg.push(inst.at(self.loc));
        self.depth += 1;
        let simplified = self.simplify(value);
        self.depth -= 1;
        simplified
    }
}
