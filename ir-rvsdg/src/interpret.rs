//! Runs an RVSDG as it stands, region by region.
//!
//! This module only says which node is next. Values, memory and calls are those of [`rivus_ir_cfg::interpret`], whose
//! entry points take a [`Module`] of this crate too.

use crate::{Lambda, Module, Node, NodeKind, Region, Repeat, Selector, Test};
use rivus_ir_cfg::interpret::{Code, Frame, Program, Step};
pub use rivus_ir_cfg::interpret::{Datum, Error, Interpreter, Stop, run};
use rivus_ir_cfg::{Dfg, Signature, Symbol, Symbols, Value};

impl Program for Module {
    type Code = Lambda;

    fn symbols(&self) -> &Symbols {
        &self.symbols
    }

    fn code(&self, symbol: Symbol) -> Option<&Lambda> {
        self.lambdas[symbol].as_ref()
    }
}

/// How far a call of a lambda has got.
#[derive(Clone, Debug)]
pub struct Cursor<'c> {
    /// The innermost region that is running, and what is left of its nodes.
    region: Region,
    rest: &'c [Node],
    /// The structural nodes that are running, outermost first, each with its region and the nodes after it.
    around: Vec<(NodeKind, Region, &'c [Node])>,
    /// The latest selector. The verifier makes sure that it is read only while it is pending.
    selector: u32,
}

impl Cursor<'_> {
    fn give(&mut self, selector: Option<Selector>) {
        if let Some(Selector::Constant(number)) = selector {
            self.selector = number;
        }
    }
}

impl Code for Lambda {
    type Cursor<'c> = Cursor<'c>;

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn dfg(&self) -> &Dfg {
        &self.dfg
    }

    fn params(&self) -> &[Value] {
        &self.params
    }

    fn start(&self) -> Cursor<'_> {
        Cursor { region: Region::BODY, rest: &self.regions[Region::BODY].nodes, around: Vec::new(), selector: 0 }
    }

    fn advance<'c>(&'c self, cursor: &mut Cursor<'c>, frame: &mut Frame<'_>) -> Result<Step<'c>, Stop> {
        let Some(node) = cursor.rest.split_off_first() else { return end_region(self, cursor, frame) };
        let inner = match node.kind {
            NodeKind::Simple(value) => return Ok(Step::Execute(value)),
            NodeKind::Gamma(gamma) => {
                let gamma = &self.gammas[gamma];
                let arm = match &gamma.test {
                    Test::Goto(address, labels) => frame.choose_label(*address, labels)?,
                    test => {
                        let bits = test.value().map_or(Ok(cursor.selector.into()), |value| frame.test(value))?;
                        test.choose(bits).expect("bits decide every test but a goto")
                    }
                };
                gamma.arms[arm].region
            }
            NodeKind::Theta(theta) => {
                let theta = &self.thetas[theta];
                frame.assign(theta.vars.iter().map(|var| (var.param, var.init)));
                cursor.give(theta.entry);
                theta.body
            }
        };
        cursor.around.push((node.kind, cursor.region, cursor.rest));
        (cursor.region, cursor.rest) = (inner, &self.regions[inner].nodes);
        Ok(Step::Continue)
    }
}

fn end_region<'c>(lambda: &'c Lambda, cursor: &mut Cursor<'c>, frame: &mut Frame<'_>) -> Result<Step<'c>, Stop> {
    let region = &lambda.regions[cursor.region];
    if region.diverges {
        return Err(Stop::undefined("the end of a region that diverges is reached"));
    }
    let Some(&(owner, outer, rest)) = cursor.around.last() else { return Ok(Step::Return(&lambda.results)) };
    cursor.give(region.selector);
    if let NodeKind::Theta(theta) = owner {
        let theta = &lambda.thetas[theta];
        let repeats = match &theta.repeat {
            Repeat::While(cond) => frame.test(*cond)? != 0,
            Repeat::On(selectors) => selectors.contains(&cursor.selector),
        };
        if repeats {
            frame.assign(theta.vars.iter().map(|var| (var.param, var.next)));
            cursor.rest = &region.nodes;
            return Ok(Step::Continue);
        }
    }
    lambda.outputs(owner).iter().for_each(|&output| frame.clear(output));
    frame.assign(region.results.iter().map(|binding| (binding.output, binding.value)));
    cursor.around.pop();
    (cursor.region, cursor.rest) = (outer, rest);
    Ok(Step::Continue)
}
