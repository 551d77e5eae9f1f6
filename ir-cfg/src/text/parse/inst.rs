//! Parses instructions and operands.

use super::outline::header;
use super::phrases::label_named;
use super::scanner::{ParseError, Result, Scanner};
use crate::text::syntax::{Kind, flag_named, implied_type};
use crate::{
    Case, Clause, Dfg, Flags, FloatCond, Handler, Inst, IntCond, Lanes, Op, RmwOp, Routine, Signature, Slot, SlotData,
    SourceLoc, Symbol, SymbolKind, Symbols, Type, Typing, Unwinding, Value, Values, Weight,
};
use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;
use std::sync::{Arc, LazyLock};

/// Parses the instructions of one function, whichever IR arranges them. It checks names, and leaves types to the
/// verifier.
#[derive(Debug)]
pub struct InstParser<'t, 's> {
    /// The next token.
    pub scanner: Scanner<'t>,
    /// The values so far.
    pub dfg: Dfg,
    symbols: &'s Symbols,
    names: FxHashMap<&'t str, Value>,
    slots: FxHashMap<&'t str, Slot>,
    /// The first use of each value that is not defined yet. Its row is a placeholder.
    awaited: FxHashMap<Value, Scanner<'t>>,
    places: SecondaryMap<Value, Option<Scanner<'t>>>,
}

static OPERATIONS: LazyLock<FxHashMap<&str, Op>> = LazyLock::new(|| {
    Op::ALL.iter().filter(|&&op| !op.is_leaf() && op != Op::Param).map(|&op| (op.name(), op)).collect()
});

impl<'t, 's> InstParser<'t, 's> {
    /// Reads the `{` of a body, where `scanner` stands, and the declarations of its locations and stack slots.
    pub fn new(mut scanner: Scanner<'t>, symbols: &'s Symbols) -> Result<InstParser<'t, 's>> {
        scanner.expect("{")?;
        scanner.end_line()?;
        let (mut dfg, mut slots) = (Dfg::default(), FxHashMap::default());
        dfg.locations = super::sources::locations(&mut scanner, &symbols.sources)?;
        while let start = scanner
            && let Some(name) = scanner.eat_word_as(|word| is_slot_name(word).then_some(word))
        {
            scanner.expect("=")?;
            scanner.expect_word("slot")?;
            let slot = dfg.slots.push(SlotData { size: scanner.integer()?, align: scanner.alignment()? });
            if slots.insert(name, slot).is_some() {
                return Err(start.error(format!("`{name}` is declared twice")));
            }
            scanner.end_line()?;
        }
        let (names, awaited) = Default::default();
        Ok(InstParser { scanner, dfg, symbols, names, slots, awaited, places: SecondaryMap::new() })
    }

    /// Finds the body in a text that holds one function and nothing else. Gives its symbol and its `{`.
    pub fn lone_body(text: &'t str, kind: Kind, symbols: &Symbols) -> Result<(Symbol, Scanner<'t>)> {
        let mut scanner = Scanner::new(text);
        let start = scanner;
        let data = header(&mut scanner, kind)?;
        let body = scanner;
        scanner.skip_braces()?;
        scanner.skip_blank_lines();
        let is_declared = |&symbol: &Symbol| match (&symbols[symbol].kind, &data.kind) {
            (SymbolKind::Function { signature: known, .. }, SymbolKind::Function { signature, .. }) => {
                known == signature
            }
            _ => false,
        };
        match symbols.find(data.name()).filter(is_declared) {
            None => Err(start.error("the module declares no function of this name and signature")),
            Some(_) if scanner.peek().is_some() => Err(scanner.expected("the end of the text")),
            Some(symbol) => Ok((symbol, body)),
        }
    }

    /// Checks that every name that was used has been defined, and hands over the values.
    pub fn finish(&mut self) -> Result<Dfg> {
        match self.awaited.iter().min_by_key(|&(&value, _)| value) {
            Some((_, place)) => Err(place.error(format!("`{}` is not defined", place.peek_word()))),
            None => Ok(std::mem::take(&mut self.dfg)),
        }
    }

    /// Where a value is defined.
    pub fn place_of(&self, value: Value) -> Option<Scanner<'t>> {
        self.places[value]
    }

    /// Reads the name and type of a parameter: `v1: i32`.
    pub fn param(&mut self) -> Result<Value> {
        let start = self.scanner;
        let name = self.scanner.word("the name of a value")?;
        self.scanner.expect(":")?;
        let ty = self.scanner.ty()?;
        self.define(Some(name), start, Inst::new(Op::Param, ty, &[]))
    }

    /// Reads a whole instruction, but not the end of its line.
    pub fn inst(&mut self) -> Result<Value> {
        let start = self.scanner;
        let mut name = Some(self.scanner.word("an instruction")?);
        let ty = self.scanner.eat(":").then(|| self.scanner.ty()).transpose()?;
        if ty.is_some() {
            self.scanner.expect("=")?;
        } else if !self.scanner.eat("=") {
            (self.scanner, name) = (start, None);
        }
        let inst = self.operation(ty)?;
        self.define(name, start, inst)
    }

    /// Reads the part of an instruction after the `=`. Without `ty`, the type of its result is inferred.
    pub fn operation(&mut self, ty: Option<Type>) -> Result<Inst> {
        let start = self.scanner;
        let op = self.scanner.word_as("an operation", |word| OPERATIONS.get(word).copied())?;
        let lanes = if op.lanes().is_empty() { 0 } else { self.index_in("lanes", Lanes::ALL, Lanes::name)? };
        let detail = match op {
            Op::Icmp | Op::VIcmp => self.index_in("a condition", IntCond::ALL, IntCond::name)?,
            Op::Fcmp | Op::VFcmp => self.index_in("a condition", FloatCond::ALL, FloatCond::name)?,
            Op::AtomicRmw => self.index_in("an operator", RmwOp::ALL, RmwOp::name)?,
            _ => 0,
        };
        let (imm, flags) = (Lanes::ALL[lanes].immediate(detail), self.flags()?);
        let mut inst = if op == Op::Call { self.call()? } else { self.fixed_operands(op, imm, ty)? };
        inst.ty = ty
            .or_else(|| self.inferred_type(&inst))
            .ok_or_else(|| start.error(format!("the type of this `{op}` must be given, as in `v1: i32 = {op} ...`")))?;
        Ok(Inst { flags, loc: self.loc()?, ..inst })
    }

    /// Adds an instruction or parameter that stands at `place`, under a name if it has one.
    pub fn define(&mut self, name: Option<&'t str>, place: Scanner<'t>, inst: Inst) -> Result<Value> {
        let value = match name.map(|name| (name, self.names.get(name).copied())) {
            None => self.dfg.push(inst),
            Some((name, _)) if is_reserved(name) => return Err(place.error(format!("`{name}` cannot name a value"))),
            Some((name, None)) => *self.names.entry(name).or_insert(self.dfg.push(inst)),
            Some((_, Some(value))) if self.awaited.remove(&value).is_some() => {
                self.dfg[value] = inst;
                value
            }
            Some((name, Some(_))) => return Err(place.error(format!("`{name}` is defined twice"))),
        };
        self.places[value] = Some(place);
        Ok(value)
    }

    /// Reads a source location, if one is next.
    pub fn loc(&mut self) -> Result<SourceLoc> {
        let start = self.scanner;
        let loc = SourceLoc(if self.scanner.eat("!") { self.scanner.integer()? } else { 0 });
        let is_missing = !self.dfg.locations.is_empty() && loc.0 as usize > self.dfg.locations.len();
        if is_missing { Err(start.error("this location is not defined")) } else { Ok(loc) }
    }

    /// Reads the weight of an edge or arm, if one is next.
    pub fn weight(&mut self) -> Result<Weight> {
        if self.scanner.eat_word("weight") { self.scanner.integer().map(Weight) } else { Ok(Weight::default()) }
    }

    /// Reads a use of a value. A literal without a type has the one that is `implied` by its place.
    pub fn operand(&mut self, implied: Option<Type>) -> Result<Value> {
        // What follows tells the type `v128` from the value of that name.
        let mut ahead = self.scanner;
        if let Some(ty) = ahead.eat_type()
            && starts_literal(&ahead)
        {
            self.scanner = ahead;
            return self.literal(Some(ty));
        }
        if let Some(value) = self.scanner.eat_word_as(|word| self.names.get(word).copied()) {
            return Ok(value);
        }
        if self.scanner.peek() == Some(b'@') {
            return Ok(self.dfg.symbol_addr(self.scanner.symbol(self.symbols)?, self.scanner.offset()?));
        }

        let start = self.scanner;
        if starts_literal(&start) {
            return self.literal(implied);
        }
        let word = self.scanner.word("an operand")?;
        Ok(match word {
            "true" | "false" => self.dfg.bool(word == "true"),
            "null" => self.dfg.int(Type::Ptr, 0),
            "runtimeaddr" => {
                let index = self.index_in("a routine", Routine::ALL, Routine::name)?;
                self.dfg.runtime_addr(Routine::ALL[index])
            }
            _ if let Some(&slot) = self.slots.get(word) => self.dfg.slot_addr(slot, self.scanner.offset()?),
            _ if let Some(label) = label_named(word) => self.dfg.label_addr(label),
            _ => {
                let placeholder = self.dfg.param(Type::Void);
                self.names.insert(word, placeholder);
                self.awaited.insert(placeholder, start);
                placeholder
            }
        })
    }

    /// Reads operands in parentheses, in places that imply these types.
    pub fn arguments(&mut self, mut implied: impl Iterator<Item = Type>) -> Result<Values> {
        self.scanner.expect("(")?;
        self.list(")", |parser| parser.operand(implied.next()))
    }

    /// Reads operands up to the end of the line, in places that imply these types.
    pub fn operands(&mut self, mut implied: impl Iterator<Item = Type>) -> Result<Values> {
        let mut values = Values::new();
        while if values.is_empty() { !self.scanner.at_line_end() } else { self.scanner.eat(",") } {
            values.push(self.operand(implied.next())?);
        }
        Ok(values)
    }

    /// Reads items with commas between them, and then the punctuation that closes the list.
    pub fn list<T, C: FromIterator<T>>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<C> {
        let mut first = true;
        let mut next = || self.scanner.continues_list(close, &mut first)?.then(|| item(self)).transpose();
        std::iter::from_fn(|| next().transpose()).collect()
    }

    /// Reads the list that leads to one edge or arm of a switch on a `ty`, and adds it to `cases`, unsorted.
    pub fn case_list(&mut self, ty: Type, choice: usize, cases: &mut Vec<Case>) -> Result<()> {
        if !ty.is_int() || ty.bits() > 64 {
            return Err(self.scanner.error("a switch tests an integer of at most 64 bits, which must be defined"));
        }
        self.scanner.expect("[")?;
        if choice == 0 {
            self.scanner.expect_word("default")?;
            self.scanner.eat(",");
        }
        self.scanner.list("]", |scanner| {
            cases.push(Case { value: scanner.literal(ty)? as u64, choice: choice as u32 });
            Ok(())
        })
    }

    fn index_in<T: Copy>(&mut self, what: &str, all: &[T], name: fn(T) -> &'static str) -> Result<usize> {
        self.scanner.word_as(what, |word| all.iter().position(|&item| name(item) == word))
    }

    fn flags(&mut self) -> Result<Flags> {
        let mut flags = Flags::empty();
        while let start = self.scanner
            && let Some(flag) = self.scanner.eat_word_as(flag_named)
        {
            if flag.ordering().is_some() && flags.ordering().is_some() {
                return Err(start.error("an instruction has only one ordering"));
            }
            flags |= flag;
        }
        Ok(flags)
    }

    fn fixed_operands(&mut self, op: Op, imm: u64, ty: Option<Type>) -> Result<Inst> {
        let mut inst = Inst::new(op, Type::Void, &[]).with_imm(imm);
        let mut previous = None;
        for index in 0..op.arity() {
            if index > 0 {
                self.scanner.expect(",")?;
            }
            inst.args[index] = self.operand(implied_type(op, index, ty, previous))?;
            if index == 0 && op.is_access() && self.scanner.eat("[") {
                inst.set_offset(self.scanner.integer()?);
                self.scanner.expect("]")?;
            }
            previous = self.known_type(inst.args[index]);
        }
        match op {
            Op::ThreadAddr => inst.imm = Inst::pack_address(self.scanner.symbol(self.symbols)?.index() as u32, 0),
            Op::Alloca => inst.imm = self.scanner.alignment()?.into(),
            Op::ExtractLane | Op::InsertLane => {
                inst.imm |= u64::from(self.scanner.expect(",").and_then(|()| self.scanner.integer::<u8>())?)
            }
            Op::Trap if self.scanner.peek().is_some_and(|byte| byte.is_ascii_digit()) => {
                inst.imm = self.scanner.integer()?
            }
            Op::Result => inst.imm = self.scanner.expect(",").and_then(|()| self.scanner.integer())?,
            _ => {}
        }
        Ok(inst)
    }

    fn call(&mut self) -> Result<Inst> {
        let written = (self.scanner.peek() == Some(b'(')).then(|| self.scanner.signature()).transpose()?;
        if written.is_some() {
            self.scanner.expect_word("to")?;
        }
        let start = self.scanner;
        let callee = self.operand(Some(Type::Ptr))?;
        let mut signature = written.or_else(|| self.declared_signature(callee)).ok_or_else(|| {
            start.error("this callee is not a function symbol, so give a signature, as in `call (i32) -> i32 to v0(1)`")
        })?;
        let mut operands = self.arguments(signature.params.iter().map(|param| param.ty))?;
        operands.insert(0, callee);
        if self.scanner.eat_word("catch") {
            signature = signature.with_unwinding(Unwinding::Stops(self.handler()?.into()));
        }
        Ok(self.dfg.call_inst(signature, &operands))
    }

    /// Takes what follows `catch`: `@personality [@type, any, filter(@type), cleanup]`.
    fn handler(&mut self) -> Result<Handler> {
        let symbols = self.symbols;
        let mut handler = Handler { personality: self.scanner.symbol(symbols)?, clauses: Vec::new(), cleans_up: false };
        self.scanner.expect("[")?;
        self.scanner.list("]", |scanner| {
            if scanner.eat_word("cleanup") {
                handler.cleans_up = true;
            } else if scanner.eat_word("any") {
                handler.clauses.push(Clause::Catch(None));
            } else if scanner.eat_word("filter") {
                let mut types = Vec::new();
                scanner.expect("(")?;
                scanner.list(")", |scanner| scanner.symbol(symbols).map(|ty| types.push(ty)))?;
                handler.clauses.push(Clause::Filter(types.into()));
            } else {
                handler.clauses.push(Clause::Catch(Some(scanner.symbol(symbols)?)));
            }
            Ok(())
        })?;
        Ok(handler)
    }

    fn declared_signature(&self, callee: Value) -> Option<Arc<Signature>> {
        self.symbols.signature(self.dfg[callee].symbol_of(Op::SymbolAddr)?).cloned()
    }

    fn literal(&mut self, ty: Option<Type>) -> Result<Value> {
        let untyped = || -> ParseError { self.scanner.error("nothing says what type this is; write it as in `i32 1`") };
        let ty = ty.ok_or_else(untyped)?;
        Ok(if self.scanner.eat_word("undef") {
            self.dfg.undef(ty)
        } else {
            self.dfg.constant(ty, self.scanner.literal(ty)?)
        })
    }

    fn known_type(&self, value: Value) -> Option<Type> {
        Some(self.dfg.ty(value)).filter(|&ty| ty != Type::Void)
    }

    fn inferred_type(&self, inst: &Inst) -> Option<Type> {
        match inst.op.typing() {
            Typing::Call => Some(inst.ty),
            Typing::IntPredicate | Typing::IntCompare | Typing::FloatCompare => Some(Type::Bool),
            Typing::Fixed(_, Some(ty)) => Some(ty),
            _ if inst.op == Op::ExtractLane => Some(inst.lanes().ty()),
            Typing::Cast | Typing::Fixed([_], None) => None,
            Typing::Result => {
                Some(self.dfg.try_signature(&self.dfg[inst.args[0]])?.results.get(inst.result_index())?.ty)
            }
            _ => self.known_type(*self.dfg.args_of(inst).last()?),
        }
    }
}

fn is_slot_name(word: &str) -> bool {
    word.strip_prefix("slot").is_some_and(|number| number.parse::<u32>().is_ok())
}

fn starts_literal(scanner: &Scanner<'_>) -> bool {
    is_literal(scanner.peek_word()) || scanner.peek() == Some(b'-')
}

fn is_literal(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit()) || matches!(word, "undef" | "inf" | "nan")
}

/// Whether a word means something else where an operand can stand.
fn is_reserved(word: &str) -> bool {
    matches!(word, "true" | "false" | "null" | "runtimeaddr")
        || is_literal(word)
        || is_slot_name(word)
        || label_named(word).is_some()
        || flag_named(word).is_some()
}
