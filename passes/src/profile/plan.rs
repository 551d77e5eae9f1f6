//! What is counted in a module, and how a function is recognised later.

use indexmap::IndexMap;
use rivus_ir_cfg::analysis::{FlowGraph, Frequencies};
use rivus_ir_cfg::{Block, Effects, Function, Module, Op, Symbol, SymbolKind, Symbols, Terminator, Type, Value};
use rustc_hash::FxBuildHasher;

/// The most functions that one indirect call is compared with.
const MAX_CALLEES: usize = 256;

/// The meaning of a module's counters.
///
/// Each function has one for its calls. Then, block by block, come one for each possible callee of each indirect call,
/// and one for each edge but the derived one.
#[derive(Debug)]
pub(super) struct Plan {
    /// Lists of the functions that an indirect call may reach.
    pub callee_groups: Vec<Vec<String>>,
    pub functions: Vec<FunctionPlan>,
}

#[derive(Debug)]
pub(super) struct FunctionPlan {
    pub name: String,
    /// A hash of its branches, operations and callees.
    pub shape: u64,
    /// In reverse postorder.
    pub blocks: Vec<BlockPlan>,
}

#[derive(Debug)]
pub(super) struct BlockPlan {
    /// The position of each edge's target.
    pub targets: Vec<u32>,
    /// An edge that leads forward and needs no counter, since it is taken whenever the block runs and no other is.
    pub derived_edge: Option<u32>,
    /// The group of callees of each.
    pub indirect_calls: Vec<u32>,
}

impl Plan {
    pub fn counter_count(&self) -> usize {
        let of_block = |block: &BlockPlan| {
            let callees = block.indirect_calls.iter().map(|&group| self.callee_groups[group as usize].len());
            callees.sum::<usize>() + block.targets.len() - usize::from(block.derived_edge.is_some())
        };
        self.functions.iter().map(|function| 1 + function.blocks.iter().map(of_block).sum::<usize>()).sum()
    }
}

impl FunctionPlan {
    /// A plan that counts every edge. `group_of` gives the group of an indirect call.
    pub fn new(
        function: &Function,
        symbols: &Symbols,
        graph: &FlowGraph,
        mut group_of: impl FnMut(Value) -> u32,
    ) -> FunctionPlan {
        let blocks = graph.order().iter().map(|&block| BlockPlan {
            targets: graph.successors(block).iter().map(|&target| graph.position(target)).collect(),
            derived_edge: None,
            indirect_calls: indirect_calls(function, block).map(|(_, call)| group_of(call)).collect(),
        });
        let name = stable_name(symbols[function.symbol].name()).to_owned();
        FunctionPlan { name, shape: shape(function, symbols, graph), blocks: blocks.collect() }
    }

    /// Spares the likeliest edge its counter, in each block that always runs once from its start to its end.
    pub fn derive_edges(&mut self, function: &Function, symbols: &Symbols, graph: &FlowGraph) {
        let frequencies = Frequencies::new(function, symbols, graph);
        let may_leave = |&inst: &Value| function.dfg[inst].effects().contains(Effects::OBSERVABLE);
        for ((position, &block), plan) in (0..).zip(graph.order()).zip(&mut self.blocks) {
            if !function.blocks[block].insts.iter().any(may_leave) {
                let edges = (0..).zip(frequencies.probabilities(block));
                let forward = edges.filter(|&(index, _)| plan.targets[index as usize] > position);
                plan.derived_edge = forward.max_by(|a, b| a.1.total_cmp(b.1)).map(|(index, _)| index);
            }
        }
    }
}

/// The indirect calls of a block, each after its place there.
pub(super) fn indirect_calls(function: &Function, block: Block) -> impl Iterator<Item = (usize, Value)> {
    let dfg = &function.dfg;
    let is_indirect = |call: Value| dfg[call].op == Op::Call && !dfg[dfg.args(call)[0]].op.is_leaf();
    function.blocks[block].insts.iter().copied().enumerate().filter(move |&(_, inst)| is_indirect(inst))
}

/// The functions of a module whose addresses are taken, by the types of their parameters.
pub(super) fn possible_callees(module: &Module) -> IndexMap<Vec<Type>, Vec<Symbol>, FxBuildHasher> {
    let mut taken: Vec<Symbol> = module.symbols.iter().flat_map(|(_, data)| data.kind.references()).collect();
    for function in module.functions() {
        let dfg = &function.dfg;
        let mut note = |value: Value| taken.extend(dfg[value].symbol_of(Op::SymbolAddr));
        for inst in function.insts() {
            dfg.args(inst).iter().skip(usize::from(dfg[inst].op == Op::Call)).copied().for_each(&mut note);
        }
        function.blocks.values().for_each(|block| block.terminator.for_each_use(&mut note));
    }
    taken.sort_unstable();
    taken.dedup();

    let mut groups = IndexMap::<_, Vec<Symbol>, _>::default();
    for symbol in taken.into_iter().filter(|&symbol| module.symbols[symbol].has_own_code()) {
        if let SymbolKind::Function { signature, .. } = &module.symbols[symbol].kind {
            groups.entry(signature.params.iter().map(|param| param.ty).collect()).or_default().push(symbol);
        }
    }
    groups.values_mut().for_each(|group| group.truncate(MAX_CALLEES));
    groups
}

/// A name without the number that joining modules adds to tell private functions apart, as in `helper.17`.
pub(super) fn stable_name(name: &str) -> &str {
    name.rsplit_once('.').filter(|(_, suffix)| suffix.parse::<u32>().is_ok()).map_or(name, |(stem, _)| stem)
}

/// Other constants than cases are left out, so that moving an `assert` to another line keeps a profile fresh.
fn shape(function: &Function, symbols: &Symbols, graph: &FlowGraph) -> u64 {
    let (dfg, mut hash) = (&function.dfg, Hash::default());
    for &block in graph.order() {
        let data = &function.blocks[block];
        for &value in &data.insts {
            let inst = &dfg[value];
            let condition = if matches!(inst.op, Op::Icmp | Op::Fcmp) { inst.imm as u8 } else { 0 };
            hash.add(&[inst.op as u8, inst.ty as u8, condition]);
            dfg.direct_callee(value)
                .into_iter()
                .for_each(|callee| hash.add(stable_name(symbols[callee].name()).as_bytes()));
        }
        if let Terminator::Switch { cases, .. } = &data.terminator {
            cases
                .iter()
                .for_each(|case| hash.add([case.value, case.choice.into()].map(u64::to_le_bytes).as_flattened()));
        }
        hash.add(&[u8::MAX]);
    }
    hash.0
}

/// FNV-1a. Profiles are stored, so the hash must not change with a library's version.
pub(super) struct Hash(pub u64);

impl Default for Hash {
    fn default() -> Hash {
        Hash(0xcbf2_9ce4_8422_2325)
    }
}

impl Hash {
    pub fn add(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    }
}
