//! Callees-first batches.

use proptest::prelude::*;
use rivus_pass_manager::{Analysis, Changed, ModuleContext, Program};

use crate::support::*;

struct Value;

impl Analysis<Log> for Value {
    type Form = Low;
    type Output = i64;
    const NAME: &'static str = "value";

    fn compute(low: &Low, _: &mut Context<'_>) -> i64 {
        low.value
    }
}

fn with_inliner() -> Registry {
    let mut registry = registry();
    let inline = |low: &mut Low, cx: &mut Context<'_>| {
        low.value += low.calls.iter().filter_map(|&callee| cx.callee_analysis::<Value>(callee)).sum::<i64>();
        Ok(Changed::Yes)
    };
    registry.pass_fn("inline", "", inline).requires_of_callees::<Value>();
    pass(&mut registry, "add");
    high_pass(&mut registry, "high-add");
    registry
}

/// Each function has a value, which is its size too, and its callees.
fn graph(functions: impl IntoIterator<Item = (i64, Vec<usize>)>) -> Program<Log> {
    let mut program = program(0);
    for (index, (value, calls)) in functions.into_iter().enumerate() {
        program.insert(index, &index.to_string(), Low { value, calls });
    }
    program
}

fn values(registry: &Registry, pipeline: &str, mut program: Program<Log>, threads: usize) -> Vec<i64> {
    let schedule = schedule(registry, pipeline, "low");
    schedule.run(&mut program, &on_threads(threads)).unwrap();
    program.into_parts::<Low>().1.iter().map(|(_, low)| low.value).collect()
}

#[test]
fn a_callee_has_been_through_the_whole_batch() {
    let chain = || graph([(0, vec![1, 9]), (0, vec![2]), (0, vec![])]);
    for pipeline in ["inline,add", "callees-first(inline,high-add)"] {
        assert_eq!(values(&with_inliner(), pipeline, chain(), 1), [3, 2, 1]);
    }
    assert_eq!(values(&with_inliner(), "callees-first(inline),add", chain(), 1), [1, 1, 1]);
    assert_eq!(run(&with_inliner(), "function(inline)"), "`inline` cannot run inside `function`");
}

#[test]
fn a_cycle_is_cut_where_it_enters_its_largest_member() {
    assert_eq!(
        values(&with_inliner(), "inline", graph([(1, vec![1]), (100, vec![2]), (10, vec![0])]), 1),
        [1, 111, 11]
    );
}

#[test]
fn each_batch_sees_the_references_as_they_are_now() {
    let mut registry = with_inliner();
    let reverse = |index: usize, low: &mut Low| low.calls = if index == 1 { vec![0] } else { Vec::new() };
    registry.pass_fn("reverse", "", move |low: &mut Low, cx| {
        reverse(cx.index(), low);
        Ok(Changed::Yes)
    });
    registry.module_pass_fn("reverse-all", "", move |module: &mut ModuleContext<'_, Log, Low>| {
        module.references(1, &mut Vec::new());
        module.parts_mut().1.for_each(|(index, low)| reverse(index, low));
        Ok(Changed::Yes)
    });
    for pipeline in ["inline,function(reverse),inline", "inline,reverse-all,inline"] {
        assert_eq!(values(&registry, pipeline, graph([(1, vec![1]), (10, vec![])]), 1), [11, 21]);
    }
}

#[test]
fn only_a_function_that_gains_a_call_is_visited_again() {
    let mut registry = with_inliner();
    registry.pass_fn("resolve", "", |low: &mut Low, cx| {
        low.calls = if cx.index() == 0 { vec![2] } else { Vec::new() };
        Ok(Changed::Yes)
    });
    for threads in [1, 4] {
        let program = graph([(0, vec![]), (10, vec![0]), (100, vec![])]);
        let pipeline = "repeat{by-calls}(callees-first(inline,resolve,high-add))";
        assert_eq!(values(&registry, &format!("{pipeline},add"), program, threads), [104, 13, 102]);
    }
    assert_eq!(run(&registry, "function(repeat{by-calls}(add))"), "`repeat{by-calls}` cannot run inside `function`");
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let length = 100_000;
    for (threads, last_calls) in [(1, vec![]), (2, vec![0])] {
        let chain = (1..length).map(|next| (1, vec![next])).chain([(1, last_calls)]);
        assert_eq!(values(&with_inliner(), "inline", graph(chain), threads)[0], length as i64);
    }
}

/// By function: the functions that it reaches by one or more calls.
fn closure(calls: &[Vec<usize>]) -> Vec<Vec<bool>> {
    let count = calls.len();
    let mut reaches: Vec<Vec<_>> =
        calls.iter().map(|calls| (0..count).map(|to| calls.contains(&to)).collect()).collect();
    for via in 0..count {
        for from in 0..count {
            reaches[from] =
                (0..count).map(|to| reaches[from][to] || (reaches[from][via] && reaches[via][to])).collect();
        }
    }
    reaches
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn what_a_function_sees_is_decided_by_the_call_graph_alone(
        functions in prop::collection::vec((0..9i64, prop::collection::vec(0..14usize, 0..4)), 1..13),
    ) {
        let count = functions.len();
        let reaches = closure(&functions.iter().map(|(_, calls)| calls.clone()).collect::<Vec<_>>());
        let mut registry = registry();
        let look = move |low: &mut Low, cx: &mut Context<'_>| {
            let own = cx.index();
            for other in (0..count).rev() {
                let (below, beside) = (cx.callee::<Low>(other), cx.callee_in_cycle::<Low>(other));
                let is_below = reaches[own][other] && !reaches[other][own];
                assert!(if low.calls.contains(&other) { below.is_some() == is_below } else { below.is_none() || is_below });
                assert!(beside.is_none() || (other != own && reaches[own][other] && reaches[other][own]));
                low.value = (low.value * 31 + below.or(beside).map_or(0, |seen| seen.value + 1)) % 1_000_003;
            }
            Ok(Changed::Yes)
        };
        registry.pass_fn("look", "", look).callees_first();
        let on = |threads| values(&registry, "look", graph(functions.clone()), threads);
        prop_assert_eq!(on(1), on(4));
    }
}
