//! Runs several iterations of a counted loop at once, one in each lane of a 128-bit vector.
//!
//! ```text
//! for (; i < n; i++)       becomes    if (n - i >= 4 && !(0 < y - x < 4))
//!     y[i] += a * x[i];                   for (; n - i >= 4; i += 4)
//!                                             y[i..i + 4] += splat(a) * x[i..i + 4];
//!                                     for (; i < n; i++)
//!                                         y[i] += a * x[i];
//! ```
//!
//! The vector loop runs only iterations that the original is sure to finish, so it touches no other memory and has no
//! exit but its own. The original stays: it runs what is left, or everything if a test before the vector loop fails.
//!
//! | module | its question |
//! |---|---|
//! | [`legality`] | Is it known how often the loop runs, and what stays the same meanwhile? |
//! | [`streams`] | How does each access move through memory? |
//! | [`kernel`] | What does one iteration compute, as straight code? |
//! | [`carried`] | Can lanes do without waiting for what one iteration hands to the next? |
//! | [`overlap`] | May the accesses of neighbouring iterations change places? |
//! | [`lanes`] | What is the kernel as vector code, for one width of lanes? |
//! | [`cost`] | Which width is best, and does it pay? |
//! | [`rewrite`] | How does that code get into the function? |

mod carried;
mod cost;
mod kernel;
mod lanes;
mod legality;
mod overlap;
mod rewrite;
mod streams;

use super::{Job, Miss, Site, Transformation};
use cost::Otherwise;
use kernel::Kernel;
use lanes::VectorCode;
use legality::Candidate;
use overlap::Check;
use rivus_ir_cfg::Lanes;

/// The pass `vectorize`. `size` limits the code that it adds.
pub(super) struct Vectorize;

pub(super) struct Plan {
    candidate: Candidate,
    kernel: Kernel,
    code: VectorCode,
    checks: Vec<Check>,
    /// How many steps the vector loop makes for each test of its counter.
    interleaving: usize,
}

impl Transformation for Vectorize {
    type Plan = Plan;
    const DONE: &'static str = "vectorised";
    const SIZE: Option<usize> = Some(200);
    const HAS_OPTION_ALL: bool = true;

    fn plan(site: &Site<'_, '_>) -> Result<Plan, Miss> {
        let plan = Plan::best(site, Otherwise::Stays)?;
        site.affords(cost::size(&plan))?;
        Ok(plan)
    }

    fn screen(site: &Site<'_, '_>) -> Result<(), Miss> {
        Candidate::of(site).map(drop)
    }

    fn apply(job: &mut Job<'_, '_>, plan: Plan) -> Result<(), Miss> {
        rewrite::add_vector_loop(job, &plan)
    }
}

/// Whether a loop would gain more from vectors than from being unrolled fully.
pub(super) fn is_promising(site: &Site<'_, '_>) -> bool {
    Plan::best(site, Otherwise::Unrolled).is_ok()
}

impl Plan {
    fn best(site: &Site<'_, '_>, otherwise: Otherwise) -> Result<Plan, Miss> {
        let candidate = Candidate::of(site)?;
        if !site.options().all {
            cost::matters(site, &candidate)?;
        }
        let kernel = Kernel::of(site.function, &candidate)?;
        let trips = cost::expected_trips(site, &candidate);
        let can_fill = |lanes: &Lanes| lanes.count() as f32 <= trips.max(2.0);
        let (code, checks) = cost::cheapest(kernel.possible_lanes().filter(can_fill).map(|lanes| {
            let code = VectorCode::of(&kernel, lanes)?;
            Ok((code, overlap::checks(site, &candidate.memory, lanes.count())?))
        }))?;
        let interleaving = cost::interleaving(&code, trips);
        let plan = Plan { candidate, kernel, code, checks, interleaving };
        if !site.options().all {
            cost::pays(site, &plan, trips, otherwise)?;
        }
        Ok(plan)
    }

    /// How many iterations of the original make one of the vector loop. It is a power of two.
    fn batch(&self) -> usize {
        self.code.lanes.count() * self.interleaving
    }
}
