//! Loops, and the three classic requests on them.
//!
//! A loop is named by its header and found from the dominators when it is asked for, in time that follows its size. So
//! loops are right after every change, keep their names, and cost nothing to a request that does not look at them.

use super::{Cloned, Cloner, Refusal, Request, can_clone};
use crate::analysis::{NaturalLoop, Shape};
use rivus_ir_cfg::analysis::EdgeRef;
use rivus_ir_cfg::{Block, Value, Weight};

impl Cloner<'_> {
    /// The loop that a block heads.
    pub fn loop_at(&self, header: Block) -> Result<NaturalLoop, Refusal> {
        NaturalLoop::find(self.function, self, header, usize::MAX).map_err(|_| Refusal::NoLoop(header))
    }

    /// The loops that hold all of these blocks, from the innermost outwards.
    pub fn loops_around(&self, blocks: &[Block]) -> impl Iterator<Item = NaturalLoop> {
        let dominators = std::iter::successors(blocks.first().copied(), |&block| self.dominator(block));
        let loops = dominators.filter_map(|header| self.loop_at(header).ok());
        loops.filter(move |around| blocks.iter().all(|&block| around.contains(block)))
    }

    /// The block that alone enters a loop, by a jump. It is made if there is none, and `body` is kept up to date.
    pub fn preheader(&mut self, body: &mut NaturalLoop) -> Block {
        body.preheader(self.function).unwrap_or_else(|| {
            let from = self.split_edges(&body.entries);
            body.entries = smallvec::smallvec![EdgeRef { from, index: 0 }];
            from
        })
    }

    /// Runs the first iteration in a copy. The original remains the loop.
    pub fn peel(&mut self, header: Block) -> Result<Cloned, Refusal> {
        let NaturalLoop { blocks, entries, back_edges, .. } = &self.loop_at(header)?;
        self.run(&Request { blocks, incoming: entries, copy_internal: back_edges, ..Request::default() })
    }

    /// Runs every second iteration in a copy. Both keep their exits.
    pub fn unroll(&mut self, header: Block) -> Result<Cloned, Refusal> {
        let NaturalLoop { blocks, back_edges, .. } = &self.loop_at(header)?;
        self.run(&Request { blocks, original_internal: back_edges, copy_internal: back_edges, ..Request::default() })
    }

    /// Runs a copy of the whole loop if `cond` holds, and else the original. The weights are for these two.
    ///
    /// `cond` must be defined before the loop is entered. It is not frozen.
    pub fn version(&mut self, header: Block, cond: Value, weights: [Weight; 2]) -> Result<Cloned, Refusal> {
        let mut body = self.loop_at(header)?;
        can_clone(self.function, &body.blocks)?;
        let preheader = self.preheader(&mut body);
        let [if_true, _] = self.fork(preheader, cond, weights);
        self.run(&Request { blocks: &body.blocks, incoming: &[if_true], ..Request::default() })
    }
}
