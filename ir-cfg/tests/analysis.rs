//! Dominators, loops and components against their definitions, on random graphs.

use fastrand::Rng;
use rivus_ir_cfg::Block;
use rivus_ir_cfg::analysis::{Components, Dominators, FlowGraph, HUGE_FUNCTION, Loops};
use rivus_ir_cfg::generate::for_each_seed;

/// The successors of each node. No edge leads to node 0.
struct Graph(Vec<Vec<usize>>);

fn block(node: usize) -> Block {
    Block::from_u32(node as u32)
}

impl Graph {
    fn random(seed: u64) -> Graph {
        let mut rng = Rng::with_seed(seed);
        let (count, reach) = (rng.usize(2..30), rng.choice([2, 4, 30]).unwrap());
        let successors = |from: usize| {
            let near = from.saturating_sub(reach).max(1)..(from + reach + 1).min(count);
            let mut targets: Vec<usize> = (0..rng.usize(0..3)).map(|_| rng.usize(near.clone())).collect();
            targets.extend((from + 1 < count && rng.bool()).then_some(from + 1));
            targets
        };
        Graph((0..count).map(successors).collect())
    }

    fn flow_graph(&self) -> FlowGraph {
        FlowGraph::new(self.0.len(), |from| self.0[from.as_u32() as usize].iter().map(|&to| block(to)))
    }

    /// Whether a path, perhaps empty, leads from one node to another without touching `avoided`.
    fn leads(&self, from: usize, to: usize, avoided: Option<usize>) -> bool {
        let (mut seen, mut work) = (vec![false; self.0.len()], vec![from]);
        while let Some(node) = work.pop() {
            if Some(node) != avoided && !std::mem::replace(&mut seen[node], true) {
                work.extend(&self.0[node]);
            }
        }
        seen[to]
    }

    fn reachable(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&node| self.leads(0, node, None)).collect()
    }

    fn dominates(&self, above: usize, below: usize) -> bool {
        !self.leads(0, below, Some(above))
    }
}

#[test]
fn a_huge_graph_keeps_its_own_order_if_that_is_a_reverse_postorder() {
    let mut rng = Rng::with_seed(0);
    let successors = |from: usize| {
        let mut targets = vec![rng.usize(1..HUGE_FUNCTION), (from + 1).min(HUGE_FUNCTION - 1)];
        rng.shuffle(&mut targets);
        targets
    };
    let graph = Graph((0..HUGE_FUNCTION).map(successors).collect()).flow_graph();
    assert!(graph.order().iter().copied().eq((0..HUGE_FUNCTION).map(block)));
}

#[test]
fn a_huge_graph_has_the_dominators_of_its_parts() {
    for_each_seed(20, |seed| {
        // The entry leads to each part, and unreachable nodes make the whole huge.
        let parts: Vec<Graph> = (0..50).map(|part| Graph::random(seed * 50 + part)).collect();
        let mut whole = vec![Vec::new()];
        for part in &parts {
            let first = whole.len();
            whole[0].push(first);
            whole.extend(part.0.iter().map(|targets| targets.iter().map(|to| first + to).collect()));
        }
        let firsts = whole[0].clone();
        whole.resize(HUGE_FUNCTION, Vec::new());
        let dominators = Dominators::new(&Graph(whole).flow_graph());
        for (part, first) in parts.iter().zip(firsts) {
            let own = Dominators::new(&part.flow_graph());
            for node in 1..part.0.len() {
                let expected = own.parent(block(node)).map(|parent| block(first + parent.as_u32() as usize));
                assert_eq!(dominators.parent(block(first + node)), expected);
            }
        }
    });
}

#[test]
fn a_dominator_lies_on_every_path() {
    for_each_seed(1000, |seed| {
        let graph = Graph::random(seed);
        let (dominators, nodes) = (Dominators::new(&graph.flow_graph()), graph.reachable());
        assert_eq!(dominators.preorder().len(), nodes.len());
        for &below in &nodes {
            let strict: Vec<usize> =
                nodes.iter().copied().filter(|&it| it != below && graph.dominates(it, below)).collect();
            for &above in &nodes {
                assert_eq!(dominators.dominates(block(above), block(below)), above == below || strict.contains(&above));
            }
            let closest = strict.iter().find(|&&near| strict.iter().all(|&far| graph.dominates(far, near)));
            assert_eq!(dominators.parent(block(below)), closest.map(|&node| block(node)));
            assert_eq!(dominators.depth(block(below)) as usize, strict.len());
            assert!(closest.is_none_or(|&parent| dominators.children(block(parent)).any(|it| it == block(below))));
        }
    });
}

#[test]
fn a_loop_is_what_leads_back_to_its_header() {
    for_each_seed(1000, |seed| {
        let graph = Graph::random(seed);
        let (flow, nodes) = (graph.flow_graph(), graph.reachable());
        let loops = Loops::new(&flow, &Dominators::new(&flow));
        let mut depths = vec![0; graph.0.len()];
        let mut forward = Graph(graph.0.clone());
        for &header in &nodes {
            let is_latch = |&node: &usize| graph.0[node].contains(&header) && graph.dominates(header, node);
            let latches: Vec<usize> = nodes.iter().copied().filter(is_latch).collect();
            latches.iter().for_each(|&latch| forward.0[latch].retain(|&to| to != header));
            assert_eq!(loops.headed_by(block(header)).is_some(), !latches.is_empty());
            let Some(found) = loops.headed_by(block(header)) else { continue };
            for &node in &nodes {
                let inside = node == header || latches.iter().any(|&latch| graph.leads(node, latch, Some(header)));
                assert_eq!(loops.contains(found, block(node)), inside);
                depths[node] += u32::from(inside);
            }
        }
        assert!(nodes.iter().all(|&node| loops.depth(block(node)) == depths[node]));
        let is_on_cycle = |&node: &usize| forward.0[node].iter().any(|&next| forward.leads(next, node, None));
        assert_eq!(loops.is_reducible(), !nodes.iter().any(is_on_cycle));
    });
}

#[test]
fn a_component_is_what_leads_both_ways() {
    for_each_seed(300, |seed| {
        let graph = Graph::random(seed);
        let components = Components::new(graph.0.len(), |node| graph.0[node].clone());
        let rank = |node| components.iter().position(|members| members.contains(&node)).unwrap();
        for (a, b) in (0..graph.0.len()).flat_map(|a| (0..graph.0.len()).map(move |b| (a, b))) {
            assert_eq!(rank(a) == rank(b), graph.leads(a, b, None) && graph.leads(b, a, None));
            assert!(rank(a) <= rank(b) || !graph.leads(a, b, None));
        }
    });
}
