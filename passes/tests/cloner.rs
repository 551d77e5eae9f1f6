//! The superblock cloner: each of its behaviours on a small function, and random requests on generated ones.

use cranelift_entity::EntityRef;
use fastrand::Rng;
use rivus_ir_cfg::analysis::{Dominators, EdgeRef, FlowGraph, Loops};
use rivus_ir_cfg::generate::{self, ENTRY, for_each_seed};
use rivus_ir_cfg::interpret::run;
use rivus_ir_cfg::text::{parse_module, print_function};
use rivus_ir_cfg::verify::verify_module;
use rivus_ir_cfg::{Block, Function, Module, Weight};
use rivus_passes::analysis::Shape;
use rivus_passes::cloner::{Cloner, EdgeSet, Refusal, Request, can_clone};

/// Swaps two values and adds them up, `n` times.
const SWAPS: &str = "
    b0(n: i32):
        jump b1(0, 1, 20, 0)
    b1(i: i32, x: i32, y: i32, sum: i32):
        more: bool = icmp ult i, n
        branch more, b2, b3
    b2:
        next = add i, 1
        tripled = mul sum, 3
        total = add tripled, x
        jump b1(next, y, x, total)
    b3:
        return sum";

const DIAMOND: &str = "
    b0(n: i32):
        small: bool = icmp ult n, 2
        branch small, b1, b2
    b1:
        jump b3(10)
    b2:
        jump b3(n)
    b3(x: i32):
        square = mul x, x
        jump b4
    b4:
        result = add square, 1
        return result";

/// Three loops, of which the innermost, `b3`, also leaves to `EXIT`.
const NEST: &str = "
    b0(n: i32):
        jump b1(0)
    b1(a: i32):
        jump b2(a)
    b2(b: i32):
        jump b3(b)
    b3(c: i32):
        d = add c, 1
        found: bool = icmp eq d, 7
        branch found, EXIT, b4
    b4:
        low = and d, 1
        odd: bool = icmp ne low, 0
        branch odd, b3(d), b5
    b5:
        two = and d, 2
        again: bool = icmp ne two, 0
        branch again, b2(d), b6
    b6:
        more: bool = icmp ult d, n
        branch more, b1(d), b7
    b7:
        return d";

fn block(number: usize) -> Block {
    Block::new(number)
}

fn edge(from: usize, index: u32) -> EdgeRef {
    EdgeRef { from: block(from), index }
}

fn parse(body: &str) -> Module {
    parse_module(&format!("rivus cfg 1\nfunc @setjmp(ptr) -> i32\nfunc @f(i32) -> i32 {{{body}\n}}")).unwrap()
}

fn function_of(module: &mut Module) -> &mut Function {
    let symbol = module.symbols.find("f").unwrap();
    module.functions[symbol].as_mut().unwrap()
}

/// Changes a function, which must stay valid, keep its results, and have the analyses that the cloner says it has.
fn check(body: &str, change: impl FnOnce(&mut Cloner<'_>)) {
    let results = |module: &Module| [0, 1, 2, 3, 9, 20].map(|n| run(module, "f", &[n]).unwrap());
    let mut module = parse(body);
    let expected = results(&module);
    let mut cloner = Cloner::new(function_of(&mut module));
    change(&mut cloner);
    assert_analyses_are_fresh(&cloner);
    verify_module(&module).unwrap();
    assert_eq!(results(&module), expected);
}

fn assert_analyses_are_fresh(cloner: &Cloner<'_>) {
    let graph = FlowGraph::of(cloner.function());
    let dominators = Dominators::new(&graph);
    let loops = Loops::new(&graph, &dominators);
    for &block in graph.order() {
        assert_eq!(cloner.dominator(block), dominators.parent(block), "the dominator of {block}");
        let mut edges = cloner.predecessors(block).to_vec();
        edges.sort_by_key(|edge| (graph.position(edge.from), edge.index));
        assert_eq!(edges, graph.predecessors(block), "the edges to {block}");

        let members = cloner.loop_at(block).ok().map(|found| {
            let mut members = found.blocks.to_vec();
            members.sort_by_key(|&member| graph.position(member));
            members
        });
        let fresh = |id| graph.order().iter().copied().filter(|&member| loops.contains(id, member)).collect();
        assert_eq!(members, loops.headed_by(block).map(fresh), "the loop of {block}");
    }
}

fn targets(cloner: &Cloner<'_>, from: Block) -> Vec<Block> {
    cloner.function().edges(from).iter().map(|edge| edge.target).collect()
}

fn latches(cloner: &Cloner<'_>, header: Block) -> Vec<Block> {
    cloner.loop_at(header).unwrap().back_edges.iter().map(|edge| edge.from).collect()
}

fn headers_around(cloner: &Cloner<'_>, blocks: &[Block]) -> Vec<usize> {
    cloner.loops_around(blocks).map(|found| found.header.index()).collect()
}

#[test]
fn peeling_runs_the_copy_once() {
    check(SWAPS, |cloner| {
        let cloned = cloner.peel(block(1)).unwrap();
        let [header, body] = [1, 2].map(|number| cloned.copy_of_block(block(number)).unwrap());
        assert_eq!(targets(cloner, Block::ENTRY), [header]);
        assert_eq!([targets(cloner, body), targets(cloner, block(2))], [[block(1)]; 2]);
        assert_eq!(latches(cloner, block(1)), [block(2)]);
        assert_eq!(cloner.loop_at(header), Err(Refusal::NoLoop(header)));
        assert_eq!(cloner.function().blocks[block(3)].params.len(), 1, "the sum of either reaches the exit");
    });
}

#[test]
fn unrolling_keeps_the_header_and_both_exits() {
    check(SWAPS, |cloner| {
        let cloned = cloner.unroll(block(1)).unwrap();
        assert_eq!(targets(cloner, block(2)), [cloned.copy_of_block(block(1)).unwrap()]);
        assert_eq!(latches(cloner, block(1)), [cloned.copy_of_block(block(2)).unwrap()]);
        assert_eq!(cloner.loop_at(block(1)).unwrap().exits.len(), 2);
    });
}

#[test]
fn versioning_makes_two_loops_and_the_branch_between_them() {
    check(&SWAPS.replace("jump b1(0,", "small: bool = icmp ult n, 3\njump b1(0,"), |cloner| {
        let small = cloner.function().blocks[Block::ENTRY].insts[0];
        let cloned = cloner.version(block(1), small, [Weight(9), Weight(2)]).unwrap();
        let [header, body] = [1, 2].map(|number| cloned.copy_of_block(block(number)).unwrap());
        let ways: Vec<_> =
            cloner.function().edges(Block::ENTRY).iter().map(|edge| (edge.target, edge.weight)).collect();
        assert_eq!(ways, [(header, Weight(9)), (block(1), Weight(2))]);
        assert_eq!([latches(cloner, header), latches(cloner, block(1))], [[body], [block(2)]]);
    });
}

#[test]
fn each_arm_gets_a_tail_and_later_uses_a_parameter() {
    check(DIAMOND, |cloner| {
        let copy = cloner.clone_block(block(3), &[edge(1, 0)]).unwrap().copy_of_block(block(3)).unwrap();
        assert_eq!([targets(cloner, block(1)), targets(cloner, block(2))], [[copy], [block(3)]]);
        let after = &cloner.function().blocks[block(4)];
        assert_eq!(cloner.function().dfg[after.insts[0]].args[0], after.params[0]);
    });
}

#[test]
fn maps_lead_both_ways_and_copies_match() {
    check(SWAPS, |cloner| {
        cloner.set_weight(edge(1, 0), Weight(50));
        let cloned = cloner.peel(block(1)).unwrap();
        let function = cloner.function();
        assert_eq!((cloned.blocks().count(), cloned.values().count()), (2, 8));
        for (original, copy) in cloned.blocks() {
            assert_eq!((cloned.copy_of_block(original), cloned.original_of_block(copy)), (Some(copy), Some(original)));
            assert_eq!((cloned.copy_of_block(copy), cloned.original_of_block(original)), (None, None));
            assert_eq!(function.edges(copy)[0].weight, function.edges(original)[0].weight);
        }
        for (original, copy) in cloned.values() {
            assert_eq!((cloned.copy_of_value(original), cloned.original_of_value(copy)), (Some(copy), Some(original)));
            let mut expected = function.dfg[original];
            expected.args = expected.args.map(|arg| cloned.copy_of_value(arg).unwrap_or(arg));
            assert_eq!(function.dfg[copy], expected);
        }
    });
}

#[test]
fn values_leave_by_several_exits() {
    check(&NEST.replace("EXIT", "b7"), |cloner| {
        cloner.unroll(block(3)).unwrap();
        cloner.peel(block(2)).unwrap();
        assert_eq!(cloner.function().blocks[block(7)].params.len(), 1);
    });
}

#[test]
fn parallel_edges_are_told_apart() {
    check(&DIAMOND.replace("branch small, b1, b2", "branch small, b3(10), b3(n)"), |cloner| {
        let copy = cloner.clone_block(block(3), &[edge(0, 1)]).unwrap().copy_of_block(block(3)).unwrap();
        assert_eq!(targets(cloner, Block::ENTRY), [block(3), copy]);
    });
}

#[test]
fn a_loop_with_its_preheader_is_a_valid_set() {
    let guarded = SWAPS.replace("jump b1(0, 1, 20, 0)", "small: bool = icmp ult n, 3\nbranch small, b4, b4");
    check(&format!("{guarded}\nb4:\njump b1(0, 1, 20, 0)"), |cloner| {
        let blocks = &[1, 2, 4].map(block);
        let cloned = cloner.run(&Request { blocks, incoming: &[edge(0, 0)], ..Request::default() }).unwrap();
        assert!(cloner.loop_at(cloned.copy_of_block(block(1)).unwrap()).is_ok());
    });
}

#[test]
fn splitting_a_block_makes_an_irreducible_cycle_a_loop() {
    let two_entries = "
        b0(n: i32):
            small: bool = icmp ult n, 2
            branch small, b1(n), b2(n)
        b1(a: i32):
            b = add a, 3
            jump b2(b)
        b2(c: i32):
            more: bool = icmp ult c, 12
            branch more, b1(c), b3
        b3:
            return c";
    check(two_entries, |cloner| {
        assert!(cloner.loop_at(block(1)).is_err());
        cloner.clone_block(block(2), &[edge(0, 1)]).unwrap();
        assert_eq!(latches(cloner, block(1)), [block(2)]);
    });
}

#[test]
fn loops_keep_their_headers_and_their_nesting() {
    for exit in ["b5", "b6"] {
        check(&NEST.replace("EXIT", exit), |cloner| {
            let copy = cloner.peel(block(3)).unwrap().copy_of_block(block(3)).unwrap();
            assert_eq!(headers_around(cloner, &[block(4)]), [3, 2, 1]);
            assert_eq!(headers_around(cloner, &[copy]), [2, 1]);
            assert_eq!(headers_around(cloner, &[block(4), block(6)]), [1]);
            assert_eq!(headers_around(cloner, &[block(4), block(7)]), []);
        });
    }
}

#[test]
fn clean_up_gives_a_regular_form() {
    let two_latches = "
        b0(n: i32):
            jump b1(0, n)
        b1(i: i32, limit: i32):
            next = add i, 1
            first: bool = icmp eq i, 0
            branch first, b1(next, limit), b2
        b2:
            more: bool = icmp ult next, limit
            branch more, b1(next, limit), b3
        b3:
            return next";
    check(two_latches, |cloner| {
        let cloned = cloner.peel(block(1)).unwrap();
        let copy = cloned.copy_of_block(block(1)).unwrap();
        cloner.clean_up(cloned);
        let function = cloner.function();
        assert_eq!(cloner.predecessors(block(1)).len(), 3);
        assert!(cloner.loop_at(block(1)).unwrap().preheader(function).is_some());
        assert_eq!([block(1), copy].map(|block| function.blocks[block].params.len()), [1, 0]);
        for from in function.blocks.keys().filter(|&from| function.edges(from).len() > 1) {
            assert!(targets(cloner, from).iter().all(|&target| cloner.predecessors(target).len() == 1));
        }
    });
}

fn assert_refused(body: &str, request: Request<'_>, refusal: Refusal) {
    let mut module = parse(body);
    let symbols = module.symbols.clone();
    let mut cloner = Cloner::new(function_of(&mut module));
    let state = |function: &Function| (print_function(function, &symbols), function.dfg.len(), function.blocks.len());
    let before = state(cloner.function());
    assert_eq!(cloner.run(&request).unwrap_err(), refusal);
    assert_eq!(state(cloner.function()), before);
    assert_analyses_are_fresh(&cloner);
}

#[test]
fn invalid_requests_are_refused_and_change_nothing() {
    let whole = Request { blocks: &[block(1), block(2)], ..Request::default() };
    let (entry, back, exit) = (edge(0, 0), edge(2, 0), edge(1, 1));
    for (request, refusal) in [
        (Request::default(), Refusal::NoBlocks),
        (Request { blocks: &[block(9)], ..whole }, Refusal::NoSuchBlock(block(9))),
        (Request { blocks: &[block(4)], ..whole }, Refusal::NoSuchBlock(block(4))),
        (Request { blocks: &[Block::ENTRY], ..whole }, Refusal::Entry),
        (Request { incoming: &[edge(0, 1)], ..whole }, Refusal::NoSuchEdge(edge(0, 1))),
        (Request { incoming: &[edge(9, 0)], ..whole }, Refusal::NoSuchEdge(edge(9, 0))),
        (Request { incoming: &[back], ..whole }, Refusal::WrongSet(back, EdgeSet::Incoming)),
        (Request { original_internal: &[entry], ..whole }, Refusal::WrongSet(entry, EdgeSet::OriginalInternal)),
        (Request { copy_internal: &[exit], ..whole }, Refusal::WrongSet(exit, EdgeSet::CopyInternal)),
        (whole, Refusal::UnreachableCopy(block(1))),
        (Request { incoming: &[entry], ..whole }, Refusal::UnreachableOriginal(block(1))),
    ] {
        assert_refused(&format!("{SWAPS}\nb4:\njump b3"), request, refusal);
    }
}

#[test]
fn labels_and_second_returns_are_not_copied() {
    let request = Request { blocks: &[block(3)], incoming: &[edge(1, 0)], ..Request::default() };
    for (end, refusal) in [
        ("goto label0, [label0] b4", Refusal::Labels(block(3))),
        ("again: i32 = call returns_twice @setjmp(@f)\njump b4", Refusal::ReturnsTwice(block(3))),
    ] {
        let body = DIAMOND.replace("jump b4", end);
        assert_eq!(can_clone(function_of(&mut parse(&body)), &[block(3)]), Err(refusal));
        assert_eq!(can_clone(function_of(&mut parse(&body)), &[block(4)]), Ok(()));
        assert_refused(&body, request, refusal);
    }
}

#[test]
fn the_cost_of_a_request_does_not_follow_the_function() {
    let steps = |loops: usize| {
        let link = |k: usize| {
            format!(
                "b{k}(i{k}: i32):\nj{k} = add i{k}, 1\nc{k}: bool = icmp ult j{k}, n\nbranch c{k}, b{k}(j{k}), b{}(j{k})\n",
                k + 1
            )
        };
        let chain: String = (1..=loops).map(link).collect();
        let mut module = parse(&format!("\nb0(n: i32):\njump b1(0)\n{chain}b{}(last: i32):\nreturn last", loops + 1));
        let mut cloner = Cloner::new(function_of(&mut module));
        [1, loops / 2, loops].into_iter().for_each(|header| drop(cloner.peel(block(header)).unwrap()));
        cloner.steps()
    };
    assert_eq!(steps(5000), steps(10));
}

/// A region grown along edges, or scattered blocks, with any of their edges remapped. Returns whether it was valid.
fn clone_at_random(cloner: &mut Cloner<'_>, rng: &mut Rng) -> bool {
    let function = cloner.function();
    let mut blocks = vec![block(rng.usize(..function.blocks.len()))];
    for _ in 0..rng.usize(..8) {
        let from = blocks[rng.usize(..blocks.len())];
        let successor = rng.choice(function.edges(from)).map(|edge| edge.target);
        blocks.extend(if rng.u8(..8) == 0 { Some(block(rng.usize(..function.blocks.len()))) } else { successor });
    }
    let edges = blocks.iter().flat_map(|&block| cloner.predecessors(block).iter().copied());
    let (internal, entering): (Vec<_>, Vec<_>) = edges.partition(|edge| blocks.contains(&edge.from));
    let mut some =
        |edges: &[EdgeRef], odds: u8| edges.iter().copied().filter(|_| rng.u8(..odds) == 0).collect::<Vec<_>>();
    let (original_internal, copy_internal, incoming) = (&some(&internal, 4), &some(&internal, 4), &some(&entering, 2));

    let size = (function.blocks.len(), function.dfg.len());
    match cloner.run(&Request { blocks: &blocks, original_internal, copy_internal, incoming }) {
        Ok(cloned) if rng.u8(..4) == 0 => cloner.clean_up(cloned),
        Ok(_) => {}
        Err(_) => {
            assert_eq!((cloner.function().blocks.len(), cloner.function().dfg.len()), size);
            return false;
        }
    }
    assert_analyses_are_fresh(cloner);
    true
}

#[test]
fn random_requests_keep_the_meaning() {
    let [modules, done, irreducible] = [0; 3].map(std::cell::Cell::new);
    for_each_seed(150, |seed| {
        let checksums = |module: &Module| [0, 5, u128::from(seed) << 20].map(|arg| run(module, ENTRY, &[arg]).unwrap());
        let (mut module, mut rng) = (generate::module(seed), Rng::with_seed(seed));
        let expected = checksums(&module);
        modules.set(modules.get() + 1);
        for function in module.functions.values_mut().flatten() {
            let mut cloner = Cloner::new(function);
            done.set(done.get() + (0..300).filter(|_| clone_at_random(&mut cloner, &mut rng)).take(12).count());
            let graph = FlowGraph::of(function);
            irreducible
                .set(irreducible.get() + usize::from(!Loops::new(&graph, &Dominators::new(&graph)).is_reducible()));
        }
        verify_module(&module).unwrap();
        assert_eq!(checksums(&module), expected);
    });
    assert!(done.get() >= modules.get() / 10 * 70, "only {done:?} requests were valid");
    assert!(irreducible.get() >= modules.get() / 10, "only {irreducible:?} results were irreducible");
}
