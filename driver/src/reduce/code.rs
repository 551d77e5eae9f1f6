//! Edits inside functions. A value that goes is replaced by zero.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::{
    Block, BlockData, Dfg, Edge, Function, Module, Op, SourceLoc, Substitution, Terminator, Type, Value,
};

use super::Sites;

fn functions(module: &mut Module) -> impl Iterator<Item = &mut Function> {
    module.functions.values_mut().flatten()
}

fn blocks(module: &mut Module) -> impl Iterator<Item = &mut BlockData> {
    functions(module).flat_map(|function| function.blocks.values_mut())
}

fn replace_by_zero(value: Value, dfg: &mut Dfg, substitution: &mut Substitution) {
    let ty = dfg.ty(value);
    if ty != Type::Void {
        substitution.replace(value, dfg.constant(ty, 0));
    }
}

/// Ends a block with a return.
pub fn return_early(module: &mut Module, sites: &mut Sites) {
    for Function { blocks, dfg, signature, .. } in functions(module) {
        for block in blocks.values_mut().filter(|block| !block.terminator.edges().is_empty() && sites.take()) {
            block.terminator = Terminator::Return(signature.results.iter().map(|it| dfg.constant(it.ty, 0)).collect());
        }
    }
}

pub fn take_first_edge(module: &mut Module, sites: &mut Sites) {
    take_edge(module, sites, <[Edge]>::first);
}

pub fn take_last_edge(module: &mut Module, sites: &mut Sites) {
    take_edge(module, sites, <[Edge]>::last);
}

/// Turns a choice into a jump.
fn take_edge(module: &mut Module, sites: &mut Sites, choose: fn(&[Edge]) -> Option<&Edge>) {
    for block in blocks(module).filter(|block| !matches!(block.terminator, Terminator::Jump(_))) {
        if let Some(edge) = choose(block.terminator.edges()).filter(|_| sites.take()) {
            block.terminator = Terminator::jump(edge.target, &edge.args);
        }
    }
}

/// Removes an edge of a computed goto, or of a switch with the cases that lead there.
pub fn drop_cases(module: &mut Module, sites: &mut Sites) {
    for block in blocks(module) {
        for choice in (1..block.terminator.edges().len()).rev() {
            match &mut block.terminator {
                Terminator::Switch { cases, edges, .. } if sites.take() => {
                    edges.remove(choice);
                    *cases = cases.iter().copied().filter(|case| case.choice as usize != choice).collect();
                    cases.iter_mut().filter(|case| case.choice as usize > choice).for_each(|case| case.choice -= 1);
                }
                Terminator::Goto { labels, edges, .. } if sites.take() => {
                    edges.remove(choice);
                    *labels = [&labels[..choice], &labels[choice + 1..]].concat().into();
                }
                _ => {}
            }
        }
    }
}

pub fn drop_instructions(module: &mut Module, sites: &mut Sites) {
    for function in functions(module) {
        let (mut substitution, mut dropped) = (Substitution::default(), SecondaryMap::<Value, bool>::new());
        for block in function.blocks.values_mut() {
            block.insts.retain(|&inst| {
                let is_orphan = function.dfg[inst].op == Op::Result && dropped[function.dfg.args(inst)[0]];
                dropped[inst] = sites.take() || is_orphan;
                if dropped[inst] {
                    replace_by_zero(inst, &mut function.dfg, &mut substitution);
                }
                !dropped[inst]
            });
        }
        function.map_uses(|value| substitution.resolve(value));
    }
}

/// Replaces an instruction by its first operand of the same type that is not a constant or an address.
pub fn forward_operands(module: &mut Module, sites: &mut Sites) {
    for function in functions(module) {
        let (dfg, mut substitution) = (&function.dfg, Substitution::default());
        for block in function.blocks.values_mut() {
            block.insts.retain(|&inst| {
                let operand = dfg.args(inst).iter().find(|&&arg| dfg.ty(arg) == dfg.ty(inst) && !dfg[arg].op.is_leaf());
                operand.filter(|_| sites.take()).map(|&operand| substitution.replace(inst, operand)).is_none()
            });
        }
        function.map_uses(|value| substitution.resolve(value));
    }
}

pub fn drop_parameters(module: &mut Module, sites: &mut Sites) {
    for function in functions(module) {
        let (graph, mut substitution) = (FlowGraph::of(function), Substitution::default());
        for &block in &graph.order()[1..] {
            for param in function.blocks[block].params.clone().into_iter().filter(|_| sites.take()) {
                replace_by_zero(param, &mut function.dfg, &mut substitution);
            }
            function.retain_params(&graph, block, |param| !substitution.is_replaced(param));
        }
        function.map_uses(|value| substitution.resolve(value));
    }
}

/// Appends a block to the only one that leads to it.
pub fn merge_blocks(module: &mut Module, sites: &mut Sites) {
    for function in functions(module) {
        let (graph, mut substitution) = (FlowGraph::of(function), Substitution::default());
        for &block in graph.order().iter().rev() {
            if let Terminator::Jump(edge) = function.blocks[block].terminator.clone()
                && graph.predecessors(edge.target).len() == 1
                && sites.take()
            {
                let next = std::mem::take(&mut function.blocks[edge.target]);
                next.params.iter().zip(edge.args).for_each(|(&param, arg)| substitution.replace(param, arg));
                function.blocks[block].insts.extend(next.insts);
                function.blocks[block].terminator = next.terminator;
            }
        }
        function.map_uses(|value| substitution.resolve(value));
    }
}

pub fn drop_locations(module: &mut Module, sites: &mut Sites) {
    for function in functions(module) {
        let has_any = function.insts().any(|inst| function.dfg[inst].loc != SourceLoc::NONE);
        if (has_any || !function.dfg.locations.is_empty()) && sites.take() {
            function.dfg.values().for_each(|value| function.dfg[value].loc = SourceLoc::NONE);
            function.blocks.values_mut().for_each(|block| block.loc = SourceLoc::NONE);
            function.dfg.locations = Default::default();
        }
    }
    if !module.symbols.sources.is_empty() && module.functions().all(|it| it.dfg.locations.is_empty()) && sites.take() {
        module.symbols.sources = Default::default();
    }
}

pub fn drop_unreachable_blocks(function: &mut Function) {
    let graph = FlowGraph::of(function);
    if graph.order().len() < function.blocks.len() {
        let mut kept: PrimaryMap<Block, _> =
            graph.order().iter().map(|&block| std::mem::take(&mut function.blocks[block])).collect();
        for edge in kept.values_mut().flat_map(|block| block.terminator.edges_mut()) {
            edge.target = Block::from_u32(graph.position(edge.target));
        }
        function.blocks = kept;
    }
}
