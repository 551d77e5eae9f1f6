//! Where in the order of a region's nodes one may be put in or taken out.

use rivus_ir_rvsdg::{Lambda, Node, NodeKind, Region, Selector};
use std::ops::Range;

/// Nodes that nothing may come between, since each uses the selector of the one before. Most are a single node.
pub(super) struct Chain {
    pub nodes: Range<usize>,
    /// Whether its first node uses the selector that the region starts with.
    pub is_fed: bool,
}

/// Cuts the nodes of a region into chains.
pub(super) fn selector_chains(lambda: &Lambda, region: Region) -> impl Iterator<Item = Chain> {
    let mut end = 0;
    lambda.regions[region].nodes.chunk_by(|_, next| uses_selector(lambda, next.kind)).map(move |nodes| {
        end += nodes.len();
        Chain { nodes: end - nodes.len()..end, is_fed: uses_selector(lambda, nodes[0].kind) }
    })
}

/// Whether a node uses the pending selector.
#[inline]
pub(super) fn uses_selector(lambda: &Lambda, node: NodeKind) -> bool {
    match node {
        NodeKind::Simple(_) => false,
        NodeKind::Gamma(gamma) => lambda.gammas[gamma].test.value().is_none(),
        NodeKind::Theta(theta) => lambda.thetas[theta].entry == Some(Selector::Pending),
    }
}

/// Puts each arrival, in order, before the node whose index it names. Returns how many there were.
pub(super) fn insert_nodes(nodes: &mut Vec<Node>, mut arrivals: Vec<(usize, Node)>) -> usize {
    let count = arrivals.len();
    if count > 0 {
        arrivals.extend(nodes.drain(..).enumerate());
        arrivals.sort_by_key(|&(index, _)| index);
        nodes.extend(arrivals.into_iter().map(|(_, node)| node));
    }
    count
}

/// Takes out the nodes that these regions have at these indices.
pub(super) fn remove_nodes(lambda: &mut Lambda, mut places: Vec<(Region, usize)>) {
    places.sort_unstable();
    for own in places.chunk_by(|a, b| a.0 == b.0) {
        let (mut gone, mut indices) = (own.iter().map(|&(_, index)| index).peekable(), 0..);
        lambda.regions[own[0].0].nodes.retain(|_| indices.next().and_then(|index| gone.next_if_eq(&index)).is_none());
    }
}
