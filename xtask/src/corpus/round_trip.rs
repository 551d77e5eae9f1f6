//! Counts what a trip through the RVSDG, with no passes there, does to a program's control flow.

use std::fmt;
use std::path::Path;

use anyhow::Result;
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::text;

use super::{Prepared, Size};
use crate::rivus::{Rivus, Route};
use crate::tools::Flavour;
use crate::workspace;

pub const WITHOUT_TRIP: &str = "--passes=sroa";
pub const WITH_TRIP: &str = "--passes=sroa,rvsdg()";
const NO_PASSES: &str = "--passes=";

/// The shape of one program on three paths from the same input.
#[derive(Clone, Copy)]
pub struct RoundTrip {
    pub without: Shape,
    pub in_memory: Shape,
    /// The RVSDG is printed, and parsed by another process.
    pub through_text: Shape,
}

/// Counts over a module's reachable blocks.
#[derive(Clone, Copy, Default, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Terminators with more than one edge.
    pub branches: usize,
    /// A function's own parameters are not counted.
    pub block_parameters: usize,
}

/// Measures the three shapes, and checks that the program still runs after its trip through text.
pub fn measure(rivus: &Rivus, program: &Prepared, scratch: &Path) -> Result<RoundTrip> {
    let shape = |input: &Path, passes, name| {
        let cfg = scratch.join(name);
        rivus.compile(input, &[passes, "--emit=cfg"], &cfg)?;
        Shape::of(&workspace::read(&cfg)?)
    };
    let module = program.module(Flavour::ForOptimiser);
    let graph = scratch.join("graph.riv");
    rivus.compile(&module, &[WITHOUT_TRIP, "--emit=rvsdg"], &graph)?;
    program.run(rivus.runner(&graph, &[NO_PASSES], Route::Object, scratch)?, Size::Quick)?;
    Ok(RoundTrip {
        without: shape(&module, WITHOUT_TRIP, "without.riv")?,
        in_memory: shape(&module, WITH_TRIP, "in-memory.riv")?,
        through_text: shape(&graph, NO_PASSES, "through-text.riv")?,
    })
}

impl RoundTrip {
    /// Neither trip added a branch or a block parameter.
    pub fn is_free(&self) -> bool {
        [self.in_memory, self.through_text].iter().all(|after| {
            after.branches <= self.without.branches && after.block_parameters <= self.without.block_parameters
        })
    }
}

impl Shape {
    fn of(text: &str) -> Result<Shape> {
        let mut shape = Shape::default();
        for function in text::parse_module(text)?.functions() {
            for &block in FlowGraph::of(function).order() {
                shape.branches += usize::from(function.edges(block).len() > 1);
                shape.block_parameters += function.blocks[block].params.len();
            }
            shape.block_parameters -= function.params().len();
        }
        Ok(shape)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} branches and {} block parameters", self.branches, self.block_parameters)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_reachable_blocks_are_counted() {
        let text = "rivus cfg 1
            func @f(bool) -> i32 {
            b0(v0: bool):
                branch v0, b1(1), b1(2)
            b1(v1: i32):
                return v1
            b2(v2: bool):
                branch v2, b1(3), b2(v2)
            }
        ";
        assert_eq!(Shape::of(text).unwrap(), Shape { branches: 1, block_parameters: 1 });
    }
}
