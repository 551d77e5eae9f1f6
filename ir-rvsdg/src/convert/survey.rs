//! Finds where each value of a lambda is last used, so that on the way back to a CFG no path carries it further.

use crate::{Gamma, Lambda, NodeKind, Region, Repeat, Theta, descend};
use cranelift_entity::{EntityRef, SecondaryMap};
use rivus_ir_cfg::Value;

/// A point in a walk over the whole lambda. It advances at the borders of regions only.
pub(super) type Position = u32;

/// The positions of a structural node: its test and initial values are used at `start`, and all else before `end`.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub start: Position,
    pub end: Position,
}

#[derive(Default)]
pub(super) struct Spans {
    pub gammas: SecondaryMap<Gamma, Span>,
    pub thetas: SecondaryMap<Theta, Span>,
}

/// Gives the position of the last use of each value, which is 0 for an unused one, and the span of each node.
pub(super) fn survey(lambda: &Lambda) -> (Vec<Position>, Spans) {
    let mut survey = Survey { lambda, last_uses: vec![0; lambda.dfg.len()], spans: Spans::default(), now: 1 };
    survey.region(Region::BODY);
    lambda.results.iter().for_each(|&result| survey.note_use(result));
    (survey.last_uses, survey.spans)
}

struct Survey<'l> {
    lambda: &'l Lambda,
    last_uses: Vec<Position>,
    spans: Spans,
    now: Position,
}

impl Survey<'_> {
    fn note_use(&mut self, value: Value) {
        self.last_uses[value.index()] = self.now;
    }

    fn advance(&mut self) -> Position {
        self.now += 1;
        self.now
    }

    fn region(&mut self, region: Region) {
        let lambda = self.lambda;
        self.advance();
        for node in &lambda.regions[region].nodes {
            let start = self.now;
            match node.kind {
                NodeKind::Simple(value) => lambda.dfg.args(value).iter().for_each(|&arg| self.note_use(arg)),
                NodeKind::Gamma(gamma) => {
                    let data = &lambda.gammas[gamma];
                    data.test.value().into_iter().for_each(|value| self.note_use(value));
                    descend(|| data.arms.iter().for_each(|arm| self.region(arm.region)));
                    self.spans.gammas[gamma] = Span { start, end: self.advance() };
                }
                NodeKind::Theta(theta) => {
                    let data = &lambda.thetas[theta];
                    data.vars.iter().for_each(|var| self.note_use(var.init));
                    descend(|| self.region(data.body));
                    data.vars.iter().for_each(|var| self.note_use(var.next));
                    if let Repeat::While(cond) = data.repeat {
                        self.note_use(cond);
                    }
                    self.spans.thetas[theta] = Span { start, end: self.advance() };
                }
            }
        }
        lambda.regions[region].results.iter().for_each(|binding| self.note_use(binding.value));
    }
}
