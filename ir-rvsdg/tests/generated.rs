//! Properties of the RVSDGs of generated modules.

use fastrand::Rng;
use rivus_ir_cfg::generate::{self, ENTRY, for_each_seed};
use rivus_ir_cfg::interpret::{Program, run};
use rivus_ir_cfg::{self as cfg, Value};
use rivus_ir_rvsdg::text::{parse_module, print_module};
use rivus_ir_rvsdg::verify::verify_module;
use rivus_ir_rvsdg::{Lambda, Module, Node, NodeKind, Region, Selector, Test};
use rustc_hash::FxHashSet;

fn checksums(program: &impl Program) -> [Vec<u128>; 3] {
    [0, 7, 0x9e37_79b9_7f4a_7c15].map(|arg| run(program, ENTRY, &[arg]).unwrap())
}

fn convert(module: &cfg::Module) -> Module {
    let converted = Module::from_cfg(module.clone());
    verify_module(&converted).unwrap();
    converted
}

#[test]
fn the_interpreters_agree() {
    for_each_seed(150, |seed| {
        let module = generate::module(seed);
        assert_eq!(checksums(&convert(&module)), checksums(&module));
    });
}

#[test]
fn the_text_form_survives() {
    for_each_seed(100, |seed| {
        let module = convert(&generate::module(seed));
        let text = print_module(&module);
        let parsed = parse_module(&text).unwrap();
        assert!(print_module(&parsed) == text);
        assert_eq!(checksums(&parsed), checksums(&module));
    });
}

#[test]
fn the_round_trip_is_free() {
    let branches = |function: &cfg::Function| function.blocks.keys().filter(|&it| function.edges(it).len() > 1).count();
    let params = |function: &cfg::Function| function.blocks.values().map(|block| block.params.len()).sum::<usize>();
    for_each_seed(150, |seed| {
        let module = generate::module(seed);
        let converted = convert(&module);
        for back in [parse_module(&print_module(&converted)).unwrap().into_cfg(), converted.into_cfg()] {
            cfg::verify::verify_module(&back).unwrap();
            assert_eq!(checksums(&back), checksums(&module));
            for before in module.functions() {
                let name = module.symbols[before.symbol].name();
                let after = back.functions[back.symbols.find(name).unwrap()].as_ref().unwrap();
                assert!(branches(after) <= branches(before), "{name} gains branches");
                assert!(params(after) <= params(before), "{name} gains parameters");
            }
        }
    });
}

#[test]
fn any_order_within_the_edges_means_the_same() {
    for_each_seed(150, |seed| {
        let module = generate::module(seed);
        let (mut shuffled, mut rng) = (convert(&module), Rng::with_seed(seed));
        for lambda in shuffled.lambdas.values_mut().flatten() {
            let inner = lambda.nodes_within(Region::BODY).flat_map(|node| lambda.subregions(node));
            let regions: Vec<Region> = inner.chain([Region::BODY]).collect();
            regions.into_iter().for_each(|region| shuffle(lambda, region, &mut rng));
        }
        verify_module(&shuffled).unwrap();
        assert_eq!(checksums(&shuffled), checksums(&module));
        let back = shuffled.into_cfg();
        cfg::verify::verify_module(&back).unwrap();
        assert_eq!(checksums(&back), checksums(&module));
    });
}

/// Puts a region's nodes in a random order, going only by their edges, and keeps each selector next to its test.
fn shuffle(lambda: &mut Lambda, region: Region, rng: &mut Rng) {
    let data = &lambda.regions[region];
    let uses_selector = |node: &Node| match node.kind {
        NodeKind::Simple(_) => false,
        NodeKind::Gamma(gamma) => matches!(lambda.gammas[gamma].test, Test::Selector(_)),
        NodeKind::Theta(theta) => lambda.thetas[theta].entry == Some(Selector::Pending),
    };
    let mut units: Vec<Unit> =
        data.nodes.chunk_by(|_, next| uses_selector(next)).map(|it| Unit::new(lambda, it)).collect();
    let last = units.pop_if(|_| data.selector == Some(Selector::Pending));
    let mut order = Vec::new();
    if units.first().is_some_and(|first| uses_selector(&first.nodes[0])) {
        order.extend(units.remove(0).nodes);
    }
    while !units.is_empty() {
        let candidate = rng.usize(..units.len());
        let mut others = units.iter().enumerate().filter(|&(index, _)| index != candidate);
        if !others.any(|(_, other)| units[candidate].waits_for(other)) {
            order.extend(units.swap_remove(candidate).nodes);
        }
    }
    order.extend(last.into_iter().flat_map(|unit| unit.nodes));
    lambda.regions[region].nodes = order;
}

/// Nodes that a selector ties together.
struct Unit {
    nodes: Vec<Node>,
    defines: Vec<Value>,
    uses: FxHashSet<Value>,
}

impl Unit {
    fn new(lambda: &Lambda, nodes: &[Node]) -> Unit {
        let mut unit = Unit { nodes: nodes.to_vec(), defines: Vec::new(), uses: FxHashSet::default() };
        for node in nodes {
            lambda.for_each_operand(node.kind, |operand| _ = unit.uses.insert(operand));
            unit.uses.extend(lambda.entry_variables(node.kind));
            unit.defines.extend(lambda.outputs(node.kind));
            if let NodeKind::Simple(value) = node.kind {
                unit.defines.push(value);
            }
        }
        unit
    }

    fn waits_for(&self, other: &Unit) -> bool {
        let by_state = |node: &Node, other: &Node| {
            node.input.is_some() && (node.input == other.output || node.output.is_some() && node.input == other.input)
        };
        other.defines.iter().any(|value| self.uses.contains(value))
            || self.nodes.iter().any(|node| other.nodes.iter().any(|other| by_state(node, other)))
    }
}

/// A function of `count` states, each of which goes to one of two others, or returns.
fn automaton(count: usize, successors: impl Fn(usize) -> [usize; 2]) -> cfg::Module {
    let mut text =
        "rivus cfg 1\nfunc @f(i32) -> i32 {\nb(x: i32):\nc = icmp slt x, 0\nbranch c, s0(x, 0), s1(x, 0)\n".to_owned();
    for at in 0..count {
        let [near, far] = successors(at).map(|to| format!("s{}(y{at}, m{at})", to.min(count - 1)));
        text += &format!(
            "s{at}(x{at}: i32, n{at}: i32):\nw{at} = mul x{at}, 31\ny{at} = xor w{at}, {at}\nm{at} = add n{at}, 1\n\
             e{at} = icmp ugt m{at}, 500\nbranch e{at}, end(y{at}), t{at}\nt{at}:\nc{at} = icmp slt y{at}, 0\n\
             branch c{at}, {near}, {far}\n"
        );
    }
    cfg::text::parse_module(&(text + "end(r: i32):\nreturn r\n}")).unwrap()
}

#[test]
fn irreducible_loops_nest_to_any_depth_within_the_budget() {
    let module = automaton(2500, |at| [at.saturating_sub(1), at + 2]);
    assert!(Lambda::try_from_cfg(module.functions().next().unwrap()).is_some());
    let back = convert(&module).into_cfg();
    assert_eq!(run(&back, "f", &[12345]).unwrap(), run(&module, "f", &[12345]).unwrap());
}

#[test]
fn thousands_of_edges_out_of_thousands_of_loops_are_declined() {
    let module = automaton(5000, |at| [(at / 2).max(1), at + 1]);
    assert!(Lambda::try_from_cfg(module.functions().next().unwrap()).is_none());
}
