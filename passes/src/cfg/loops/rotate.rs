//! Moves the test at the top of a loop to its bottom, by giving the way in its own copy of the header.
//!
//! `while (c) body` becomes `if (c) do body while (c)`. The body is then sure to run once the loop is entered, so that
//! `hoist` may take loads out of it. The backend's layout saves the jump without this.

use super::{Job, Miss, Site, Transformation, suits};
use rivus_ir_cfg::Terminator;

/// The pass `rotate`. `size` limits the header.
pub(super) struct Rotate;

impl Transformation for Rotate {
    type Plan = ();
    const DONE: &'static str = "rotated";
    const SIZE: Option<usize> = Some(8);

    fn plan(site: &Site<'_, '_>) -> Result<(), Miss> {
        let exits_from = |block| site.body.exits.iter().any(|exit| exit.from == block);
        let header = &site.function.blocks[site.body.header];
        suits(matches!(header.terminator, Terminator::Branch { .. }) && exits_from(site.body.header))?;
        suits(!site.body.back_edges.iter().any(|edge| exits_from(edge.from)))?;
        site.affords(header.insts.len())
    }

    fn apply(job: &mut Job<'_, '_>, (): ()) -> Result<(), Miss> {
        job.cloner.clone_block(job.body.header, &job.body.entries)?;
        Ok(())
    }
}
