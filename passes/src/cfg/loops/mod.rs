//! Passes that transform loops, one at a time, through the cloner.
//!
//! Each is a [`Transformation`]: a cost model that looks at a [`Site`] and makes a plan, and the few steps that carry
//! that out as a [`Job`]. [`LoopPass`] does the rest: it finds the loops, tidies, and gives the remarks.

mod ahead;
mod delete;
mod forward;
mod idioms;
mod pass;
mod peel;
mod reduce;
mod rotate;
mod site;
mod unroll;
mod unroll_full;
mod unswitch;
mod vectorize;
mod version;
mod work;

use crate::analysis::NaturalLoop;
use crate::cloner::{Cloner, Refusal};
use pass::LoopPass;
use rivus_ir_cfg::{Block, Function, SourceLoc, Symbols};
use rivus_pass_manager::{Changed, Context, PassResult, Registry};
use site::Site;

pub(crate) fn register(registry: &mut Registry<Symbols>) {
    fn add<T: Transformation>(registry: &mut Registry<Symbols>, name: &'static str, about: &'static str) {
        registry.pass(name, about, LoopPass::<T>::new);
    }
    add::<peel::Peel>(registry, "peel", "Runs the first iteration of a loop apart.");
    add::<unroll_full::UnrollFull>(registry, "unroll-full", "Replaces short loops by copies of their bodies.");
    add::<unroll::Unroll>(registry, "unroll", "Runs several iterations for each test of the counter.");
    add::<vectorize::Vectorize>(registry, "vectorize", "Runs several iterations at once, in the lanes of vectors.");
    add::<forward::Forward>(registry, "forward", "Hands a stored value to the next iteration in a register.");
    add::<version::Version>(registry, "version", "Gives loops a version without bounds checks.");
    add::<unswitch::Unswitch>(registry, "unswitch", "Moves invariant branches out of loops.");
    add::<rotate::Rotate>(registry, "rotate", "Moves a loop's test from its top to its bottom.");
    add::<reduce::Reduce>(registry, "reduce", "Takes the arithmetic out of addresses in loops.");
    add::<idioms::Idioms>(registry, "idioms", "Turns loops into fills and copies.");
    add::<delete::Delete>(registry, "delete-loops", "Deletes loops that have no effect.");
}

trait Transformation: Send + 'static {
    /// What is decided about one loop.
    type Plan;
    /// What a remark says of a loop that it has changed.
    const DONE: &'static str;
    /// The default of the option `size`, for one that copies loops. Each says what that limits.
    const SIZE: Option<usize> = None;
    /// Whether the option `all` makes it change loops that seem to have nothing to gain.
    const HAS_OPTION_ALL: bool = false;
    /// How often it may go over a function, where one change makes way for the next.
    const ROUNDS: usize = 1;

    fn plan(site: &Site<'_, '_>) -> Result<Self::Plan, Miss>;

    /// Refuses a loop that has no plan however much it runs. One whose plans are dear makes only the first tests.
    fn screen(site: &Site<'_, '_>) -> Result<(), Miss> {
        Self::plan(site).map(drop)
    }

    /// Changes a loop that has a preheader.
    fn apply(job: &mut Job<'_, '_>, plan: Self::Plan) -> Result<(), Miss>;

    /// Finishes a round, after `clean`, in a function that has changed.
    fn follow_up(_: &mut Function, _: &mut Context<'_, Symbols>) -> PassResult {
        Ok(Changed::Nothing)
    }
}

/// A loop that is being changed.
struct Job<'a, 'f> {
    cloner: &'a mut Cloner<'f>,
    body: &'a NaturalLoop,
    preheader: Block,
    loc: SourceLoc,
}

/// Why a loop stays as it is.
enum Miss {
    /// It is not of the kind that the pass is for, which is not worth a remark.
    Unsuited,
    Because(&'static str),
    Refused(Refusal),
}

impl From<Refusal> for Miss {
    fn from(refusal: Refusal) -> Miss {
        Miss::Refused(refusal)
    }
}

/// Passes over a loop without a remark, unless a condition holds.
fn suits(condition: bool) -> Result<(), Miss> {
    if condition { Ok(()) } else { Err(Miss::Unsuited) }
}
