//! Prints instructions and operands.

use super::symbols::{SymbolName, put_keywords, put_offset, put_signature};
use crate::text::syntax::implied_type;
use crate::verify::Place;
use crate::{
    Case, Clause, Dfg, FloatCond, Handler, Inst, IntCond, Lanes, Op, RmwOp, Slot, SourceLoc, Symbol, Symbols, Type,
    Unwinding, Value, Weight,
};
use cranelift_entity::EntityRef;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// Prints the instructions of one function, whichever IR arranges them. An operand that is not defined prints as
/// something that does not parse, so a function that a pass broke can still be looked at.
#[derive(Debug)]
pub struct InstPrinter<'a> {
    /// The text so far.
    pub out: String,
    dfg: &'a Dfg,
    symbols: &'a Symbols,
    /// The number that each value has in the text.
    numbers: Vec<u32>,
    numbered: u32,
    /// The definitions of the numbers below this one have been printed.
    defined: u32,
    slots: IndexSet<Slot, FxBuildHasher>,
    /// The place to point at, and where in `out` it was reached.
    marked: Place,
    mark_offset: Option<usize>,
}

const UNNUMBERED: u32 = u32::MAX;
/// What stands for a value or an immediate that does not exist.
const MISSING: &str = "<missing>";
/// What ends the line of a marked place.
pub(crate) const MARK: &str = "  ; <-- here";

impl<'a> InstPrinter<'a> {
    /// A printer that has numbered nothing yet.
    pub fn new(dfg: &'a Dfg, symbols: &'a Symbols) -> InstPrinter<'a> {
        let numbers = vec![UNNUMBERED; dfg.len()];
        InstPrinter {
            out: String::new(),
            dfg,
            symbols,
            numbers,
            numbered: 0,
            defined: 0,
            slots: IndexSet::default(),
            marked: Place::Symbol,
            mark_offset: None,
        }
    }

    /// The same, which ends the line of `place` with a comment that points at it.
    pub fn marking(self, place: Place) -> InstPrinter<'a> {
        InstPrinter { marked: place, ..self }
    }

    /// Says that the current line is that of `place`.
    pub fn reach(&mut self, place: Place) {
        if place == self.marked {
            self.mark_offset = Some(self.out.len());
        }
    }

    /// The locations, the declarations of the stack slots that the text names, and then the text.
    pub fn finish(mut self) -> String {
        if let Some(end) = self.mark_offset.and_then(|start| Some(start + self.out[start..].find('\n')?)) {
            self.out.insert_str(end, MARK);
        }
        let mut text = String::new();
        super::sources::put_locations(&mut text, &self.dfg.locations);
        for (number, &slot) in self.slots.iter().enumerate() {
            let data = self.dfg.slots[slot];
            put!(text, "    slot{number} = slot {}, align {}\n", data.size, data.align);
        }
        if text.is_empty() { self.out } else { text + &self.out }
    }

    /// Gives the next number to a value that needs a name and has none.
    /// If a use can be printed before its definition, call this for all definitions first, in their order.
    pub fn number(&mut self, value: Value) {
        if self.needs_name(value) && self.numbers[value.index()] == UNNUMBERED {
            self.numbers[value.index()] = self.numbered;
            self.numbered += 1;
        }
    }

    /// The name and type of a value, where it is defined: `v1: i32`.
    pub fn definition(&mut self, value: Value) {
        self.number(value);
        let Some(&number) = self.numbers.get(value.index()) else { return self.out.push_str(MISSING) };
        self.defined = number.saturating_add(1);
        put!(self.out, "v{number}");
        if self.dfg.ty(value) != Type::Void {
            self.out.push_str(": ");
            self.out.push_str(self.dfg.ty(value).name());
        }
    }

    /// A whole instruction, without the end of the line.
    pub fn inst(&mut self, value: Value) {
        if self.needs_name(value) {
            self.definition(value);
            self.out.push_str(" = ");
        }
        self.operation(value);
    }

    /// The part of an instruction after the `=`.
    pub fn operation(&mut self, value: Value) {
        let Some(inst) = self.row(value) else { return self.out.push_str(MISSING) };
        self.reach(Place::Inst(value, inst.op, inst.loc));
        self.out.push_str(inst.op.name());
        if !inst.op.lanes().is_empty() {
            self.keyword(Lanes::ALL, inst.imm >> 8, Lanes::name);
        }
        match inst.op {
            Op::Icmp | Op::VIcmp => self.keyword(IntCond::ALL, inst.imm & 0xff, IntCond::name),
            Op::Fcmp | Op::VFcmp => self.keyword(FloatCond::ALL, inst.imm & 0xff, FloatCond::name),
            Op::AtomicRmw => self.keyword(RmwOp::ALL, inst.imm, RmwOp::name),
            _ => {}
        }
        put_keywords(&mut self.out, inst.flags);
        if let Some(ordering) = inst.flags.ordering() {
            put!(self.out, " {}", ordering.name());
        }
        match inst.op {
            Op::Call => self.call(inst),
            Op::ThreadAddr => put!(self.out, " {}", SymbolName(self.symbols, inst.symbol())),
            _ => self.fixed_operands(inst),
        }
        match inst.op {
            Op::Result => put!(self.out, ", {}", inst.imm),
            Op::ExtractLane | Op::InsertLane => put!(self.out, ", {}", inst.lane()),
            Op::Trap if inst.imm != 0 => put!(self.out, " {}", inst.imm),
            Op::Alloca => put!(self.out, ", align {}", inst.imm),
            _ => {}
        }
        self.loc(inst.loc);
    }

    /// A source location, if it is known.
    pub fn loc(&mut self, loc: SourceLoc) {
        if loc != SourceLoc::NONE {
            put!(self.out, " !{}", loc.0);
        }
    }

    /// The weight of an edge or arm, unless it is the default.
    pub fn weight(&mut self, weight: Weight) {
        if weight != Weight::default() {
            put!(self.out, " weight {}", weight.0);
        }
    }

    /// A use of a value. A literal is printed with its type, unless that is `implied` by its place.
    pub fn operand(&mut self, value: Value, implied: Option<Type>) {
        let Some(&number) = self.numbers.get(value.index()) else { return self.out.push_str(MISSING) };
        let inst = &self.dfg[value];
        match inst.op {
            op if op.is_leaf() && !self.dfg.is_intact_leaf(value) => put!(self.out, "<changed {op}>"),
            Op::Const | Op::Undef => self.literal(value, implied),
            Op::SymbolAddr => {
                put!(self.out, "{}", SymbolName(self.symbols, inst.symbol()));
                put_offset(&mut self.out, inst.offset().into());
            }
            Op::SlotAddr if self.dfg.slots.is_valid(inst.slot()) => {
                put!(self.out, "slot{}", self.slots.insert_full(inst.slot()).0);
                put_offset(&mut self.out, inst.offset().into());
            }
            Op::LabelAddr => put!(self.out, "{}", inst.label()),
            Op::RuntimeAddr => put!(self.out, "runtimeaddr {}", inst.routine().name()),
            op if number == UNNUMBERED => put!(self.out, "<unplaced {op}>"),
            _ => put!(self.out, "v{number}"),
        }
    }

    /// Operands with commas between them, in places that imply these types.
    pub fn operands(&mut self, values: &[Value], mut implied: impl Iterator<Item = Type>) {
        self.separated(values, |printer, &value| printer.operand(value, implied.next()));
    }

    /// Prints each item, with commas between them.
    pub fn separated<T>(&mut self, items: impl IntoIterator<Item = T>, mut print: impl FnMut(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.out.push_str(", ");
            }
            print(self, item);
        }
    }

    /// The type of a value, or `i64` if it is missing.
    pub fn type_of(&self, value: Value) -> Type {
        self.row(value).map_or(Type::I64, |inst| inst.ty)
    }

    /// For each edge or arm of a switch on a `ty`, the list that leads to it: `[default]`, `[1, -2]`.
    pub fn case_lists(ty: Type, cases: &[Case], choices: usize) -> Vec<String> {
        let mut lists: Vec<String> =
            (0..choices).map(|choice| if choice == 0 { "[default" } else { "[" }.into()).collect();
        for case in cases {
            if let Some(list) = lists.get_mut(case.choice as usize) {
                let separator = if list.len() > 1 { ", " } else { "" };
                put!(*list, "{separator}{}", ty.signed(case.value.into()));
            }
        }
        lists.iter_mut().for_each(|list| list.push(']'));
        lists
    }

    fn row(&self, value: Value) -> Option<&'a Inst> {
        (value.index() < self.dfg.len()).then(|| &self.dfg[value])
    }

    /// The variant of an enumeration that an immediate chooses.
    fn keyword<T: Copy>(&mut self, all: &[T], index: u64, name: fn(T) -> &'static str) {
        put!(self.out, " {}", all.get(index as usize).map_or(MISSING, |&variant| name(variant)));
    }

    fn needs_name(&self, value: Value) -> bool {
        let Some(inst) = self.row(value) else { return false };
        inst.ty != Type::Void || self.dfg.try_signature(inst).is_some_and(|signature| !signature.results.is_empty())
    }

    /// The type of a value, if a reader of the text so far knows it.
    fn known_type(&self, value: Value) -> Option<Type> {
        let is_defined = *self.numbers.get(value.index())? < self.defined;
        (is_defined || self.dfg[value].op.is_leaf()).then(|| self.dfg.ty(value))
    }

    fn fixed_operands(&mut self, inst: &Inst) {
        let mut previous = None;
        for (index, &arg) in inst.args[..inst.op.arity()].iter().enumerate() {
            self.out.push_str(if index == 0 { " " } else { ", " });
            self.operand(arg, implied_type(inst.op, index, Some(inst.ty), previous));
            if index == 0 && inst.op.is_access() && inst.offset() != 0 {
                put!(self.out, "[{}]", inst.offset());
            }
            previous = self.known_type(arg);
        }
    }

    fn call(&mut self, call: &Inst) {
        let (Some(signature), [callee, args @ ..]) = (self.dfg.try_signature(call), self.dfg.args_of(call)) else {
            return put!(self.out, " {MISSING}");
        };
        let declared = self.row(*callee).and_then(|address| self.symbols.signature(address.symbol_of(Op::SymbolAddr)?));
        self.out.push(' ');
        let plain = signature.handler().map_or(signature.clone(), |_| signature.with_unwinding(Unwinding::Passes));
        if declared != Some(&plain) {
            put_signature(&mut self.out, signature);
            self.out.push_str(" to ");
        }
        self.operand(*callee, Some(Type::Ptr));
        self.out.push('(');
        self.operands(args, signature.params.iter().map(|param| param.ty));
        self.out.push(')');
        if let Some(handler) = signature.handler() {
            self.handler(handler);
        }
    }

    fn handler(&mut self, handler: &Handler) {
        let name = |symbol: &Symbol| SymbolName(self.symbols, *symbol).to_string();
        let text = |clause: &Clause| match clause {
            Clause::Catch(ty) => ty.as_ref().map_or("any".into(), name),
            Clause::Filter(types) => format!("filter({})", Vec::from_iter(types.iter().map(name)).join(", ")),
        };
        let clauses = handler.clauses.iter().map(text).chain(handler.cleans_up.then(|| "cleanup".into()));
        put!(self.out, " catch {} [{}]", name(&handler.personality), Vec::from_iter(clauses).join(", "));
    }

    fn literal(&mut self, value: Value, implied: Option<Type>) {
        let ty = self.dfg.ty(value);
        let bits = self.dfg.const_bits(value);
        match (ty, bits) {
            (Type::Bool, Some(bits)) => return put!(self.out, "{}", bits != 0),
            (Type::Ptr, Some(0)) => return self.out.push_str("null"),
            _ if implied != Some(ty) => put!(self.out, "{ty} "),
            _ => {}
        }
        let Some(bits) = bits else { return self.out.push_str("undef") };
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits as u64));
        match ty {
            Type::F32 if !single.is_nan() => put!(self.out, "{single:?}"),
            Type::F64 if !double.is_nan() => put!(self.out, "{double:?}"),
            _ if ty.is_int() => put!(self.out, "{}", ty.signed(bits)),
            _ => put!(self.out, "{bits:#x}"),
        }
    }
}
