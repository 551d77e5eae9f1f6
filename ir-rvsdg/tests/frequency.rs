//! The frequencies of blocks and of regions, against counts.

use rivus_ir_cfg::analysis::{self, FlowGraph};
use rivus_ir_cfg::{Dfg, Heat, Module, Op, Value, text};
use rivus_ir_rvsdg::{Frequencies, Lambda, NodeKind, Region};

/// Each block stores the number of times that it ran. The inner loop has a `break` out of both.
const COUNTED: &str = "rivus cfg 1
    hot_count 500
    func @f(ptr, bool) calls 10 {
    entry(p: ptr, c: bool):
        store p, i32 10
        jump outer
    outer:
        store p, i32 100
        branch c, inner weight 50, latch weight 50
    inner:
        store p, i32 1000
        branch c, step weight 996, broken weight 4
    step:
        store p, i32 996
        branch c, inner weight 950, latch weight 46
    latch:
        store p, i32 96
        branch c, outer weight 90, done weight 6
    broken:
        store p, i32 4
        branch c, never weight 0, done weight 4
    never:
        store p, i32 0
        jump done
    done:
        store p, i32 10
        return
    }";

fn check(module: &Module, dfg: &Dfg, store: Value, frequency: f32) {
    assert_eq!(dfg[store].op, Op::Store);
    let (function, ran) = (module.symbols.find("f").unwrap(), dfg.const_bits(dfg[store].args[1]).unwrap() as u64);
    assert_eq!(module.symbols.count(function, frequency), Some(ran));
    let heat = match ran {
        0 => Heat::Cold,
        1..500 => Heat::Warm,
        _ => Heat::Hot,
    };
    assert_eq!(module.symbols.heat(function, frequency), heat);
}

#[test]
fn weights_give_back_the_count_of_each_block() {
    let module = text::parse_module(COUNTED).unwrap();
    let function = module.functions().next().unwrap();
    let frequencies = analysis::Frequencies::new(function, &module.symbols, &FlowGraph::of(function));
    for (block, data) in &function.blocks {
        check(&module, &function.dfg, data.insts[0], frequencies.block(block));
    }
}

#[test]
fn weights_give_back_the_count_of_each_region() {
    let module = text::parse_module(COUNTED).unwrap();
    let lambda = Lambda::from_cfg(module.functions().next().unwrap());
    let frequencies = Frequencies::new(&lambda, &module.symbols);
    let (mut regions, mut checked) = (vec![Region::BODY], 0);
    while let Some(region) = regions.pop() {
        for node in &lambda.regions[region].nodes {
            regions.extend(lambda.subregions(node.kind));
            if let NodeKind::Simple(store) = node.kind {
                check(&module, &lambda.dfg, store, frequencies.region(region));
                checked += 1;
            }
        }
    }
    assert_eq!(checked, 8);
}

#[test]
fn counts_survive_the_text_form() {
    let printed = text::print_module(&text::parse_module(COUNTED).unwrap());
    assert!(printed.contains("\nhot_count 500\n") && printed.contains(" calls 10 {"), "{printed}");
}
