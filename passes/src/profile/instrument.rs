//! Makes a module count its edges, and the callees of its indirect calls.

use super::format;
use super::plan::{FunctionPlan, Plan, indirect_calls, possible_callees};
use crate::cfg::edges::split_edge;
use cranelift_entity::{EntityRef, PrimaryMap};
use rivus_ir_cfg::analysis::{EdgeRef, FlowGraph};
use rivus_ir_cfg::{
    AtomicOrdering, Block, Builder, Data, DataRelocation, Emit, Flags, Function, Initializer, Inst, Linkage, Module,
    Op, RmwOp, Signature, Symbol, SymbolData, SymbolKind, Symbols, Type, Value, text,
};
use std::sync::Arc;

const PAGE_SIZE: u64 = 4096;

/// A module cannot be instrumented, because it uses a name that the counting needs.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot count blocks in a module that defines `{0}`")]
pub struct NameTaken(pub String);

/// Adds atomic counters to every function, and a destructor that adds them to the file which the environment variable
/// `RIVUS_PROFILE` names, or else to `default_path`. That needs only `getenv` and `syscall` of the C library.
pub fn instrument(module: &mut Module, default_path: &[u8]) -> Result<(), NameTaken> {
    let counted: Vec<Symbol> = module.functions().map(|function| function.symbol).collect();
    if counted.is_empty() {
        return Ok(());
    }
    let mut groups = possible_callees(module);
    add_runtime(module)?;
    let Module { symbols, functions } = module;

    let mut planned = Vec::new();
    for function in counted.iter().filter_map(|&symbol| functions[symbol].as_ref()) {
        let graph = FlowGraph::of(function);
        let mut plan = FunctionPlan::new(function, symbols, &graph, |call| {
            let params = &function.dfg.signature(&function.dfg[call]).params;
            let group = groups.entry(params.iter().map(|param| param.ty).collect());
            let index = group.index();
            group.or_default();
            index as u32
        });
        plan.derive_edges(function, symbols, &graph);
        planned.push((plan, graph));
    }

    let tables = groups.values().enumerate().map(|(index, group)| Ok((add_table(symbols, index, group)?, group.len())));
    let tables = tables.collect::<Result<_, NameTaken>>()?;
    let count_callee = runtime_symbol(symbols, "count_callee");
    let signature = functions[count_callee].as_ref().expect("the runtime defines it").signature.clone();
    let mut counters =
        Counters { symbol: runtime_symbol(symbols, "counters"), used: 0, tables, count_callee, signature };
    for (&symbol, (plan, graph)) in counted.iter().zip(&planned) {
        counters.add_to(functions[symbol].as_mut().expect("it was planned"), plan, graph);
    }

    let names = |group: &Vec<Symbol>| group.iter().map(|&callee| symbols[callee].name().to_owned()).collect();
    let callee_groups = groups.values().map(names).collect();
    let plan = Plan { callee_groups, functions: planned.into_iter().map(|(plan, _)| plan).collect() };
    debug_assert_eq!(counters.used, plan.counter_count());
    let (record, size) = (format::record_start(&plan), counters.used as u64 * 8);
    fill(symbols, "record", record.len() as u64, record);
    fill(symbols, "counters", size.next_multiple_of(PAGE_SIZE), Vec::new());
    fill(symbols, "totals", size, Vec::new());
    fill(symbols, "path", default_path.len() as u64 + 1, default_path.to_vec());
    Ok(())
}

/// Hands out counters in the order that [`Plan`] describes.
struct Counters {
    symbol: Symbol,
    used: usize,
    /// For each group of callees, the table of their addresses and their number.
    tables: Vec<(Symbol, usize)>,
    count_callee: Symbol,
    signature: Arc<Signature>,
}

impl Counters {
    fn add_to(&mut self, function: &mut Function, plan: &FunctionPlan, graph: &FlowGraph) {
        let mut builder = Builder::new(function);
        self.count(&mut builder);
        builder.function.blocks[Block::ENTRY].insts.rotate_right(1);
        for (&block, plan) in graph.order().iter().zip(&plan.blocks) {
            builder.block = block;
            self.count_callees(&mut builder, &plan.indirect_calls);
            for index in (0..plan.targets.len() as u32).filter(|&index| plan.derived_edge != Some(index)) {
                if plan.targets.len() > 1 {
                    builder.block = split_edge(builder.function, EdgeRef { from: block, index });
                }
                self.count(&mut builder);
            }
        }
    }

    fn count(&mut self, builder: &mut Builder<'_>) {
        let operands = [self.take(1, builder), builder.int(Type::I64, 1)];
        let increment = Inst::new(Op::AtomicRmw, Type::I64, &operands).with_imm(RmwOp::Add as u64);
        builder.emit(increment.with_flags(Flags::atomic(AtomicOrdering::Relaxed)));
    }

    fn count_callees(&mut self, builder: &mut Builder<'_>, groups: &[u32]) {
        if groups.is_empty() {
            return;
        }
        let calls: Vec<(usize, Value)> = indirect_calls(builder.function, builder.block).collect();
        let insts = std::mem::take(&mut builder.function.blocks[builder.block].insts);
        let mut copied = 0;
        for ((place, call), &group) in calls.into_iter().zip(groups) {
            builder.function.blocks[builder.block].insts.extend(&insts[copied..place]);
            copied = place;
            if let (table, length @ 1..) = self.tables[group as usize] {
                let [routine, table] =
                    [self.count_callee, table].map(|symbol| builder.dfg_mut().symbol_addr(symbol, 0));
                let operands = [routine, builder.dfg().args(call)[0], table, self.take(length, builder)];
                builder.call(&self.signature, &operands, Flags::empty());
            }
        }
        builder.function.blocks[builder.block].insts.extend(&insts[copied..]);
    }

    /// The address of the first of some new counters.
    fn take(&mut self, count: usize, builder: &mut Builder<'_>) -> Value {
        let (start, offset) = (builder.dfg_mut().symbol_addr(self.symbol, 0), self.used as i64 * 8);
        self.used += count;
        builder.ptr_offset(start, offset)
    }
}

/// Copies the symbols and the code of `runtime.riv` into the module.
fn add_runtime(module: &mut Module) -> Result<(), NameTaken> {
    let runtime = text::parse_module(include_str!("runtime.riv")).expect("the runtime is valid");
    let mut copies = PrimaryMap::<Symbol, Symbol>::new();
    for (_, data) in runtime.symbols.iter() {
        let is_library = |&own: &Symbol| !data.defined && module.symbols[own].linkage != Linkage::Internal;
        let existing = module.symbols.find(data.name()).filter(is_library);
        copies.push(existing.map_or_else(|| declare(&mut module.symbols, data.clone()), Ok)?);
    }
    for function in runtime.functions() {
        let mut copy = Function { symbol: copies[function.symbol], ..function.clone() };
        let relinked = function.dfg.values().map(|value| match function.dfg[value].symbol_of(Op::SymbolAddr) {
            Some(symbol) => copy.dfg.symbol_addr(copies[symbol], function.dfg[value].offset()),
            None => value,
        });
        let relinked: Vec<Value> = relinked.collect();
        copy.map_uses(|value| relinked[value.index()]);
        module.define(copy);
    }
    let copy = |initializer: &Initializer| Initializer { function: copies[initializer.function], ..*initializer };
    module.symbols.constructors.splice(..0, runtime.symbols.constructors.iter().map(copy));
    module.symbols.destructors.splice(..0, runtime.symbols.destructors.iter().map(copy));
    Ok(())
}

/// Defines a table of the addresses of some functions, with a null after them.
fn add_table(symbols: &mut Symbols, index: usize, functions: &[Symbol]) -> Result<Symbol, NameTaken> {
    let entry = |(index, &symbol)| DataRelocation { offset: index as u64 * 8, symbol, label: None, addend: 0 };
    let relocations = functions.iter().enumerate().map(entry).collect();
    let contents = Data { size: (functions.len() as u64 + 1) * 8, read_only: true, bytes: Vec::new(), relocations };
    let mut table = SymbolData::new(&format!("rivus.profile.callees.{index}"), SymbolKind::Data(contents));
    (table.defined, table.linkage, table.align) = (true, Linkage::Internal, 8);
    declare(symbols, table)
}

fn declare(symbols: &mut Symbols, data: SymbolData) -> Result<Symbol, NameTaken> {
    symbols.declare(data).map_err(|duplicate| NameTaken(duplicate.0.to_string()))
}

fn runtime_symbol(symbols: &Symbols, name: &str) -> Symbol {
    symbols.find(&format!("rivus.profile.{name}")).expect("the runtime has been added")
}

fn fill(symbols: &mut Symbols, name: &str, size: u64, bytes: Vec<u8>) {
    let symbol = runtime_symbol(symbols, name);
    if let SymbolKind::Data(data) = &mut symbols[symbol].kind {
        (data.size, data.bytes) = (size, bytes);
    }
}
