//! Which memory an instruction may touch, and whether two accesses can share a byte.
//!
//! There is no graph of pointers to keep up to date. One walk finds the [object](Object) that each pointer leads into
//! and the objects that outside code cannot reach. After that, each query looks at two [`Location`]s and nothing else.

mod location;
mod origins;

pub use location::{Base, Footprint, Location};
pub use origins::Object;

use location::Reach;
use origins::Origins;
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::{Dfg, Effects, Flags, Function, Inst, Op, Passing, Promises, SymbolKind, Symbols, Type, Value};
use rivus_ir_rvsdg::Lambda;

/// The most constant additions to an address that become part of its offset.
const MOST_DISPLACEMENTS: usize = 3;

/// What a call is asked about doing through its arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Read,
    Write,
}

/// Answers questions about the memory of one function.
///
/// It stays right while a pass replaces, moves and deletes instructions, and adds new ones that let no address out.
/// A pointer may only be replaced by one that came from the same object, and not by any that is merely equal.
pub struct Aliasing<'s> {
    symbols: &'s Symbols,
    origins: Origins,
}

impl<'s> Aliasing<'s> {
    /// For a CFG.
    pub fn of_function(function: &Function, graph: &FlowGraph, symbols: &'s Symbols) -> Aliasing<'s> {
        let mut origins = Origins::new(function.params(), &function.signature);
        if origins.may_hide_any(&function.dfg) {
            origins.survey_function(function, graph);
        }
        Aliasing { symbols, origins }
    }

    /// For a lambda.
    pub fn of_lambda(lambda: &Lambda, symbols: &'s Symbols) -> Aliasing<'s> {
        let mut origins = Origins::new(&lambda.params, &lambda.signature);
        if origins.may_hide_any(&lambda.dfg) {
            origins.survey_lambda(lambda);
        }
        Aliasing { symbols, origins }
    }

    /// For a lambda, with answers about its parameters that only its callers have a use for.
    pub fn for_callers(lambda: &Lambda, symbols: &'s Symbols) -> Aliasing<'s> {
        let mut origins = Origins::new(&lambda.params, &lambda.signature);
        origins.survey_lambda(lambda);
        origins.tell_arguments_apart();
        Aliasing { symbols, origins }
    }

    /// Whether a copy of a pointer parameter may be kept anywhere.
    pub fn is_captured(&self, dfg: &Dfg, param: Value) -> bool {
        self.origins.is_captured(self.origins.object(dfg, param))
    }

    /// The bytes at `address + offset`.
    #[inline]
    pub fn location(&self, dfg: &Dfg, address: Value, offset: i32, size: u32) -> Location {
        let (mut start, mut offset) = (address, i64::from(offset));
        for _ in 0..MOST_DISPLACEMENTS {
            let displacement = (dfg[start].op == Op::PtrAdd).then(|| dfg.const_i64(dfg[start].args[1])).flatten();
            let Some(Ok(displacement)) = displacement.map(i32::try_from) else { break };
            (start, offset) = (dfg[start].args[0], offset + i64::from(displacement));
        }
        let inst = &dfg[start];
        let (base, offset) = match inst.op {
            Op::SlotAddr => (Base::Slot(inst.slot()), offset + i64::from(inst.offset())),
            Op::SymbolAddr => (Base::Symbol(inst.symbol()), offset + i64::from(inst.offset())),
            _ => (Base::Pointer(start), offset),
        };
        let object = self.origins.object(dfg, start);
        Location { base, offset, size, object, reach: self.reach(object) }
    }

    /// What a `load` reads or a `store` writes.
    #[inline]
    pub fn accessed_by(&self, dfg: &Dfg, access: &Inst) -> Location {
        let ty = if access.op == Op::Store { dfg.ty(access.args[1]) } else { access.ty };
        self.location(dfg, access.args[0], access.offset(), ty.bytes())
    }

    /// All that a plain store, copy or fill writes, if it is known exactly.
    #[inline]
    pub fn overwritten_by(&self, dfg: &Dfg, inst: &Inst) -> Option<Location> {
        match inst.op {
            _ if !inst.flags.is_plain() => None,
            Op::Store => Some(self.accessed_by(dfg, inst)),
            Op::MemCopy | Op::MemMove | Op::MemSet => {
                Some(self.range(dfg, inst.args[0], inst.args[2])).filter(|range| range.base != Base::Unknown)
            }
            _ => None,
        }
    }

    /// Visits what an instruction may write. A volatile or atomic access counts as writing all that is shared.
    #[inline]
    pub fn writes(&self, dfg: &Dfg, inst: &Inst, mut visit: impl FnMut(Location)) {
        if !inst.effects().contains(Effects::WRITES) {
            return;
        }
        match inst.op {
            _ if !inst.flags.is_plain() => visit(self.shared()),
            Op::Store => visit(self.accessed_by(dfg, inst)),
            Op::MemCopy | Op::MemMove | Op::MemSet => visit(self.range(dfg, inst.args[0], inst.args[2])),
            Op::Call if inst.flags.contains(Flags::WRITES_ARGUMENTS) => self.arguments(dfg, inst, Use::Write, visit),
            _ => self.shared_and_arguments(dfg, inst, Use::Write, visit),
        }
    }

    /// Visits what an instruction may read.
    #[inline]
    pub fn reads(&self, dfg: &Dfg, inst: &Inst, mut visit: impl FnMut(Location)) {
        if !inst.effects().contains(Effects::READS) {
            return;
        }
        match inst.op {
            _ if !inst.flags.is_plain() => visit(self.shared()),
            Op::Load => visit(self.accessed_by(dfg, inst)),
            Op::MemCopy | Op::MemMove => visit(self.range(dfg, inst.args[1], inst.args[2])),
            _ => self.shared_and_arguments(dfg, inst, Use::Read, visit),
        }
    }

    /// Whether a location can be read at any time without a fault.
    pub fn is_always_readable(&self, dfg: &Dfg, location: &Location) -> bool {
        let size = self.size_of(dfg, location.base).unwrap_or(0);
        u64::try_from(location.offset).is_ok_and(|offset| offset + u64::from(location.size) <= size)
    }

    /// The bytes of a slot, or of data that the linker cannot replace.
    pub fn size_of(&self, dfg: &Dfg, base: Base) -> Option<u64> {
        match base {
            Base::Slot(slot) => Some(dfg.slots[slot].size.into()),
            Base::Symbol(symbol) => match &self.symbols[symbol].kind {
                SymbolKind::Data(data) if self.symbols[symbol].is_definitive() => Some(data.size),
                _ => None,
            },
            Base::Pointer(_) | Base::Unknown => None,
        }
    }

    /// All that code elsewhere can reach. Where that is everything, saying so lets searches stop early.
    #[inline]
    fn shared(&self) -> Location {
        if self.origins.hides_any() { Location::SHARED } else { Location::ANYWHERE }
    }

    /// Visits all that is shared, and those objects lent to a call that this does not cover or that callers ask about.
    #[inline]
    fn shared_and_arguments(&self, dfg: &Dfg, inst: &Inst, usage: Use, mut visit: impl FnMut(Location)) {
        visit(self.shared());
        if inst.op == Op::Call && self.origins.hides_any() {
            self.arguments(dfg, inst, usage, |object| {
                if !object.is_shared() || matches!(object.object, Object::Argument(_)) {
                    visit(object);
                }
            });
        }
    }

    /// Visits the objects that the arguments of a call point into.
    fn arguments(&self, dfg: &Dfg, call: &Inst, usage: Use, mut visit: impl FnMut(Location)) {
        for (&argument, param) in dfg.args_of(call)[1..].iter().zip(&dfg.signature(call).params) {
            let is_only_read =
                param.promises.contains(Promises::READ_ONLY) || matches!(param.passing, Passing::ByValue { .. });
            if param.ty == Type::Ptr && !(usage == Use::Write && is_only_read) {
                visit(self.location(dfg, argument, 0, 0).whole_object());
            }
        }
    }

    /// The bytes from `address` on, of which there are `length`.
    pub fn range(&self, dfg: &Dfg, address: Value, length: Value) -> Location {
        match dfg.const_bits(length).and_then(|length| u32::try_from(length).ok()) {
            Some(size) => self.location(dfg, address, 0, size),
            None => self.location(dfg, address, 0, 0).whole_object(),
        }
    }

    #[inline]
    fn reach(&self, object: Object) -> Reach {
        match object {
            Object::Slot(_) | Object::Fresh(_) if self.origins.is_captured(object) => Reach::Captured,
            Object::Slot(_) | Object::Fresh(_) => Reach::Private,
            Object::Symbol(symbol) => match &self.symbols[symbol].kind {
                SymbolKind::Data(data) if data.read_only => Reach::Constant,
                SymbolKind::Data(_) if self.symbols[symbol].is_definitive() => Reach::Unique,
                // An alias, or a symbol of another object file, may be a second name for something.
                _ => Reach::Outer,
            },
            Object::Argument(_) => Reach::Outer,
            Object::Foreign => Reach::Foreign,
            Object::Unknown => Reach::Unknown,
        }
    }
}
