//! Counts in 64 bits where a narrower loop counter would be extended again in every iteration.
//!
//! `for (int i = 0; i < n; i++) a[i] = 0;` becomes `for (long w = 0; (int)w < n; w++) a[w] = 0;`.
//!
//! A counter is a parameter of a loop header that comes back round the loop only through joins and additions of
//! constants that do not wrap. Sign extension commutes with those, so each of these values gets a wide twin, which
//! stands for its extension, and becomes a truncation of that twin, which costs nothing.

use crate::analysis::{Cycle, Flow, kept_control_flow};
use cranelift_entity::SecondaryMap;
use rivus_ir_cfg::analysis::{EdgeRef, FlowGraph};
use rivus_ir_cfg::{Block, Builder, Emit, Flags, Function, Inst, Op, Substitution, Symbols, Type, Value};
use rivus_pass_manager::{Changed, Context, PassResult};

/// The pass `widen`.
pub(crate) fn widen(function: &mut Function, cx: &mut Context<'_, Symbols>) -> PassResult {
    let graph = cx.analysis::<Flow>(function);
    let headers: Vec<Block> = graph.order().iter().copied().filter(|&block| graph.is_header(block)).collect();
    if headers.is_empty() {
        return Ok(Changed::Nothing);
    }

    let Some(mut counters) = Counters::survey(function, &graph) else { return Ok(Changed::Nothing) };
    let mut widened = 0;
    for header in headers {
        for index in 0..function.blocks[header].params.len() {
            if let Some(cycle) = counters.cycle(function, header, function.blocks[header].params[index]) {
                counters.add_twins(function, header, &cycle.values);
                widened += 1;
            }
        }
    }
    if widened > 0 {
        counters.use_twins(function);
        cx.count("counters", widened);
    }
    Ok(if graph.is_all_reachable() { kept_control_flow(widened > 0) } else { (widened > 0).into() })
}

struct Counters<'g> {
    graph: &'g FlowGraph,
    /// The block of each parameter, and its place there.
    places: SecondaryMap<Value, Option<(Block, u32)>>,
    /// Whether a value is extended with its sign somewhere.
    extended: SecondaryMap<Value, bool>,
    twins: SecondaryMap<Value, Option<Value>>,
}

impl<'g> Counters<'g> {
    /// Gives nothing if no value is extended that could belong to a counter.
    fn survey(function: &Function, graph: &'g FlowGraph) -> Option<Counters<'g>> {
        let blocks = || graph.order()[1..].iter().map(|&block| (block, &function.blocks[block]));
        let extensions =
            blocks().flat_map(|(_, data)| &data.insts).filter_map(|&inst| extension_of(&function.dfg[inst]));
        let (mut extended, mut has_any) = (SecondaryMap::new(), false);
        for narrow in extensions.filter(|&narrow| matches!(function.dfg[narrow].op, Op::Param | Op::Add)) {
            (extended[narrow], has_any) = (true, true);
        }
        has_any.then(|| {
            let mut places = SecondaryMap::new();
            places.resize(function.dfg.len());
            for (block, data) in blocks() {
                (0..).zip(&data.params).for_each(|(index, &param)| places[param] = Some((block, index)));
            }
            Counters { graph, places, extended, twins: SecondaryMap::new() }
        })
    }

    /// The values that a parameter passes through on its way round the loop, if it is a counter that is extended.
    fn cycle(&self, function: &Function, header: Block, param: Value) -> Option<Cycle> {
        if function.dfg.ty(param) != Type::I32 {
            return None;
        }
        let cycle = Cycle::trace(&function.dfg, param, |join| {
            let (block, index) = self.places[join]?;
            let inside = self.graph.predecessors(block).iter().filter(move |&&edge| !self.enters(edge, block, header));
            Some(inside.map(move |&edge| function.edge(edge).args[index as usize]))
        })?;
        let is_new = cycle.values.iter().all(|&value| self.twins[value].is_none());
        let is_extended = cycle.values.iter().any(|&value| self.extended[value]);
        (cycle.promises.contains(Flags::NSW) && is_new && is_extended).then_some(cycle)
    }

    /// Whether an edge to `block` comes into the loop from outside.
    fn enters(&self, edge: EdgeRef, block: Block, header: Block) -> bool {
        block == header && !self.graph.is_retreating(edge.from, header)
    }

    /// Makes the wide values of a cycle. [`Counters::use_twins`] places the additions among them.
    fn add_twins(&mut self, function: &mut Function, header: Block, cycle: &[Value]) {
        for &value in cycle {
            self.twins[value] = Some(match self.places[value] {
                Some((block, _)) => function.add_param(block, Type::I64),
                None => function.dfg.duplicate(value),
            });
        }
        for &value in cycle {
            let Some((block, index)) = self.places[value] else {
                let [operand, step, _] = function.dfg[value].args;
                let step = function.dfg.const_i64(step).map(|step| function.dfg.int(Type::I64, step));
                let operands = [self.twin(operand), step.expect("a step is a constant")];
                function.dfg[self.twin(value)] =
                    Inst::new(Op::Add, Type::I64, &operands).with_flags(Flags::NSW).at(function.dfg[value].loc);
                continue;
            };
            for &edge in self.graph.predecessors(block) {
                let narrow = function.edge(edge).args[index as usize];
                let wide = match self.enters(edge, block, header) {
                    true => Builder { block: edge.from, loc: function.dfg[narrow].loc, function }.cast(
                        Op::SExt,
                        Type::I64,
                        narrow,
                    ),
                    false => self.twin(narrow),
                };
                function.edge_mut(edge).args.push(wide);
            }
        }
    }

    /// Defines each narrow value by its twin, and replaces its extensions. Then the narrow parameters are dead.
    fn use_twins(&self, function: &mut Function) {
        let mut substitution = Substitution::default();
        for &block in self.graph.order() {
            let old = std::mem::take(&mut function.blocks[block].insts);
            let values = function.blocks[block].params.clone().into_iter().chain(old);
            let mut builder = Builder { block, ..Builder::new(function) };
            for value in values {
                let inst = builder.dfg()[value];
                if let Some(twin) = extension_of(&inst).and_then(|narrow| self.twins[narrow]) {
                    substitution.replace(value, twin);
                    continue;
                }
                if inst.op != Op::Param {
                    builder.function.blocks[block].insts.push(self.twins[value].unwrap_or(value));
                }
                if let Some(twin) = self.twins[value] {
                    builder.loc = inst.loc;
                    substitution.replace(value, builder.cast(Op::Trunc, Type::I32, twin));
                }
            }
        }
        function.map_uses(|value| substitution.resolve(value));
        function.remove_dead_values(self.graph);
    }

    fn twin(&self, value: Value) -> Value {
        self.twins[value].expect("every value of a cycle has a twin")
    }
}

/// The operand of a sign extension to 64 bits.
fn extension_of(inst: &Inst) -> Option<Value> {
    (inst.op == Op::SExt && inst.ty == Type::I64).then_some(inst.args[0])
}
