//! Finds the object that each pointer leads into, and the objects whose address gets out.
//!
//! Variables that pass pointers to one another form classes, as in union-find. A class into which only one object's
//! addresses flow leads into that object. If several do, they all count as captured, and the class as foreign.

use crate::slots::has_slots;
use cranelift_entity::SecondaryMap;
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::{Dfg, Flags, Function, Op, Passing, Promises, Signature, Slot, Symbol, Type, Value};
use rivus_ir_rvsdg::{Lambda, NodeKind, Region};

/// The most additions that a query follows from an address back to its object.
const LONGEST_DERIVATION: usize = 8;

/// What a pointer leads into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    /// A stack slot.
    Slot(Slot),
    /// What a `no_alias` or by-value parameter, or a call with a `no_alias` result, points to.
    Fresh(Value),
    /// What any other parameter points to.
    Argument(Value),
    /// A symbol.
    Symbol(Symbol),
    /// Anything whose address can have come from memory, a call or an integer.
    Foreign,
    /// Anything.
    Unknown,
}

#[derive(Clone, Copy, Default)]
enum Link {
    #[default]
    Unseen,
    /// It leads where this value does.
    To(Value),
    /// It is a parameter, or stands for a class.
    Into(Object),
}

pub(super) struct Origins {
    /// Where each pointer leads. A sum is linked to the pointer that it starts from.
    links: SecondaryMap<Value, Link>,
    has_fresh_params: bool,
    /// Until the walk is done, every object counts as captured.
    is_surveyed: bool,
    hides_any: bool,
    slots: SecondaryMap<Slot, Fate>,
    /// That of the object of each parameter, and of each call with a `no_alias` result.
    values: SecondaryMap<Value, Fate>,
    /// The classes whose object gets out, whichever it turns out to be.
    captured_variables: Vec<Value>,
    /// The pointers that may be given several values: parameters of blocks and regions, selects and freezes.
    variables: Vec<Value>,
    returns_twice: bool,
}

/// How far an object's address has got. It only rises.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    #[default]
    Unused,
    Private,
    Captured,
}

/// Queries.
impl Origins {
    pub fn new(params: &[Value], signature: &Signature) -> Origins {
        let (mut links, mut has_fresh_params) = (SecondaryMap::new(), false);
        for (&param, abi) in params.iter().zip(&signature.params).filter(|(_, abi)| abi.ty == Type::Ptr) {
            let is_fresh = abi.promises.contains(Promises::NO_ALIAS) || matches!(abi.passing, Passing::ByValue { .. });
            links[param] = Link::Into(if is_fresh { Object::Fresh(param) } else { Object::Argument(param) });
            has_fresh_params |= is_fresh;
        }
        Origins {
            links,
            has_fresh_params,
            is_surveyed: false,
            hides_any: false,
            slots: SecondaryMap::new(),
            values: SecondaryMap::new(),
            captured_variables: Vec::new(),
            variables: Vec::new(),
            returns_twice: false,
        }
    }

    /// Whether a walk is likely to find a private object. What a function allocates nearly always gets out.
    pub fn may_hide_any(&self, dfg: &Dfg) -> bool {
        self.has_fresh_params || has_slots(dfg)
    }

    /// Asks that what a call does through its arguments be told apart from the rest, as if some object were private.
    pub fn tell_arguments_apart(&mut self) {
        self.hides_any = self.is_surveyed;
    }

    /// Whether some object is private.
    #[inline]
    pub fn hides_any(&self) -> bool {
        self.hides_any
    }

    #[inline]
    pub fn object(&self, dfg: &Dfg, mut pointer: Value) -> Object {
        for _ in 0..LONGEST_DERIVATION {
            if dfg[pointer].op != Op::PtrAdd {
                return match (named_object(dfg, pointer), self.links[pointer]) {
                    (Some(object), _) | (None, Link::Into(object)) => object,
                    _ => Object::Unknown,
                };
            }
            pointer = dfg[pointer].args[0];
        }
        Object::Unknown
    }

    #[inline]
    pub fn is_captured(&self, object: Object) -> bool {
        match object {
            _ if !self.is_surveyed => true,
            Object::Slot(slot) => self.slots[slot] != Fate::Private,
            Object::Fresh(value) => !self.hides_any || self.values[value] != Fate::Private,
            Object::Argument(value) => self.values[value] == Fate::Captured,
            _ => true,
        }
    }
}

/// The object of a pointer that is neither a variable nor a sum.
#[inline]
fn named_object(dfg: &Dfg, pointer: Value) -> Option<Object> {
    let inst = &dfg[pointer];
    Some(match inst.op {
        Op::Param | Op::Select | Op::Freeze => return None,
        Op::SlotAddr => Object::Slot(inst.slot()),
        Op::SymbolAddr | Op::ThreadAddr => Object::Symbol(inst.symbol()),
        Op::Call if dfg.signature(inst).results[0].promises.contains(Promises::NO_ALIAS) => Object::Fresh(pointer),
        _ => Object::Foreign,
    })
}

/// The walk, which meets each sum before its uses.
impl Origins {
    pub fn survey_function(&mut self, function: &Function, graph: &FlowGraph) {
        let dfg = &function.dfg;
        self.links.resize(dfg.len());
        for data in graph.order().iter().map(|&block| &function.blocks[block]) {
            data.insts.iter().for_each(|&inst| self.note_inst(dfg, inst));
            data.terminator.operands().iter().for_each(|&operand| self.capture(dfg, operand));
            for edge in data.terminator.edges() {
                for (index, &arg) in edge.args.iter().enumerate().filter(|(_, arg)| dfg.ty(**arg) == Type::Ptr) {
                    self.flow(dfg, arg, function.blocks[edge.target].params[index]);
                }
            }
        }
        self.finish(function.params());
    }

    pub fn survey_lambda(&mut self, lambda: &Lambda) {
        let dfg = &lambda.dfg;
        self.links.resize(dfg.len());
        let mut structural = Vec::new();
        for node in lambda.nodes_within(Region::BODY) {
            match node {
                NodeKind::Simple(value) => self.note_inst(dfg, value),
                _ => structural.push(node),
            }
        }
        for node in structural {
            if let NodeKind::Theta(theta) = node {
                for var in &lambda.thetas[theta].vars {
                    [var.init, var.next].into_iter().for_each(|source| self.flow(dfg, source, var.param));
                }
            }
            for region in lambda.subregions(node) {
                lambda.regions[region].results.iter().for_each(|it| self.flow(dfg, it.value, it.output));
            }
        }
        lambda.results.iter().for_each(|&result| self.capture(dfg, result));
        self.finish(&lambda.params);
    }

    #[inline]
    fn note_inst(&mut self, dfg: &Dfg, value: Value) {
        let inst = &dfg[value];
        let [first, second, third] = inst.args;
        match inst.op {
            Op::PtrAdd => self.links[value] = Link::To(self.start(dfg, first)),
            Op::Load | Op::MemSet if inst.flags.is_plain() => self.access(dfg, first),
            Op::Store if inst.flags.is_plain() => {
                self.access(dfg, first);
                self.capture(dfg, second);
            }
            Op::MemCopy | Op::MemMove if inst.flags.is_plain() => {
                [first, second].into_iter().for_each(|address| self.access(dfg, address));
            }
            Op::Select => [second, third].into_iter().for_each(|source| self.flow(dfg, source, value)),
            Op::Freeze => self.flow(dfg, first, value),
            Op::Icmp | Op::Prefetch | Op::Result => {}
            Op::Call => {
                self.returns_twice |= inst.flags.contains(Flags::RETURNS_TWICE);
                let params = &dfg.signature(inst).params;
                for (index, &argument) in dfg.args_of(inst)[1..].iter().enumerate() {
                    let is_lent = params.get(index).is_some_and(|param| {
                        param.promises.contains(Promises::NO_CAPTURE)
                            || matches!(param.passing, Passing::ByValue { .. })
                    });
                    if is_lent { self.access(dfg, argument) } else { self.capture(dfg, argument) }
                }
            }
            _ => dfg.args_of(inst).iter().for_each(|&operand| self.capture(dfg, operand)),
        }
    }

    /// The pointer that a sum starts from.
    #[inline]
    fn start(&self, dfg: &Dfg, pointer: Value) -> Value {
        match self.links[pointer] {
            Link::To(start) if dfg[pointer].op == Op::PtrAdd => start,
            _ => pointer,
        }
    }

    #[inline]
    fn access(&mut self, dfg: &Dfg, pointer: Value) {
        if let Some(object) = named_object(dfg, self.start(dfg, pointer)) {
            self.raise(object, Fate::Private);
        }
    }

    #[inline]
    fn capture(&mut self, dfg: &Dfg, value: Value) {
        if dfg.ty(value) == Type::Ptr {
            let start = self.start(dfg, value);
            match named_object(dfg, start) {
                Some(object) => self.raise(object, Fate::Captured),
                None => self.captured_variables.push(start),
            }
        }
    }

    #[inline]
    fn raise(&mut self, object: Object, fate: Fate) {
        let known = match object {
            Object::Slot(slot) => &mut self.slots[slot],
            Object::Fresh(value) | Object::Argument(value) => &mut self.values[value],
            _ => return,
        };
        *known = fate.max(*known);
    }

    /// Notes that a variable may be given a value.
    #[inline]
    fn flow(&mut self, dfg: &Dfg, source: Value, variable: Value) {
        if dfg.ty(variable) != Type::Ptr || dfg[source].op == Op::Undef {
            return;
        }
        self.variables.push(variable);
        let (source, class) = (self.start(dfg, source), self.class_of(variable));
        let arriving = match named_object(dfg, source) {
            Some(object) => Link::Into(object),
            None => match self.class_of(source) {
                other if other == class => return,
                // A parameter of the function is an object in its own right, and joins no class.
                other if self.is_parameter(other) => self.links[other],
                other => std::mem::replace(&mut self.links[other], Link::To(class)),
            },
        };
        if let Link::Into(object) = arriving {
            self.raise(object, Fate::Private);
            self.links[class] = match self.links[class] {
                Link::Into(known) if known != object => {
                    [known, object].into_iter().for_each(|mixed| self.raise(mixed, Fate::Captured));
                    Link::Into(Object::Foreign)
                }
                _ => arriving,
            };
        }
    }

    fn is_parameter(&self, value: Value) -> bool {
        matches!(self.links[value], Link::Into(Object::Fresh(own) | Object::Argument(own)) if own == value)
    }

    fn class_of(&mut self, mut variable: Value) -> Value {
        while let Link::To(parent) = self.links[variable] {
            if let Link::To(_) = self.links[parent] {
                self.links[variable] = self.links[parent];
            }
            variable = parent;
        }
        variable
    }

    /// Links each variable straight to the object of its class, and settles which objects are private.
    fn finish(&mut self, params: &[Value]) {
        for variable in std::mem::take(&mut self.variables) {
            let class = self.class_of(variable);
            self.links[variable] = self.links[class];
        }
        for variable in std::mem::take(&mut self.captured_variables) {
            if let Link::Into(object) = self.links[variable] {
                self.raise(object, Fate::Captured);
            }
        }
        for &param in params {
            if let Link::Into(object @ Object::Fresh(_)) = self.links[param] {
                self.raise(object, Fate::Private);
            }
        }
        // A second return is an edge that the IR does not show, from every call that follows.
        self.is_surveyed = !self.returns_twice;
        let is_private = |fate: &Fate| *fate == Fate::Private;
        let has_private_fresh = params
            .iter()
            .any(|&param| matches!(self.links[param], Link::Into(Object::Fresh(_))) && is_private(&self.values[param]));
        self.hides_any = self.is_surveyed && (has_private_fresh || self.slots.values().any(is_private));
    }
}
