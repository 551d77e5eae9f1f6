//! Dead store elimination: removes writes that nothing can read.
//!
//! In `*p = 1; if (c) *p = 2; else *p = 3;` the first store goes.
//!
//! The walk is backwards, and carries what the future holds for memory. A write is dead if every path overwrites its
//! bytes before it may read them, or if it goes to a stack slot that no path reads before the function returns.

use super::LARGEST_LOOP_SEARCHED;
use crate::analysis::{Aliasing, Footprint, Location, Object};
use crate::slots::has_slots;
use rivus_ir_cfg::{Effects, Flags, Symbols, Value};
use rivus_ir_rvsdg::{Lambda, NodeKind, Region, descend};
use rivus_pass_manager::{Changed, Context, PassResult};
use smallvec::SmallVec;

/// The most pending overwrites that are remembered. The furthest go first.
const MOST_OVERWRITES: usize = 16;

/// The pass `dse`.
pub(crate) fn dse(lambda: &mut Lambda, cx: &mut Context<'_, Symbols>) -> PassResult {
    // After a second return, anything may be read again.
    if lambda.dfg.values().any(|value| lambda.dfg[value].flags.contains(Flags::RETURNS_TWICE)) {
        return Ok(Changed::Nothing);
    }
    let mut future = Future::default();
    if !has_slots(&lambda.dfg) {
        future.reads.add(Location::ANYWHERE);
    }
    let mut walk = Walk { aliasing: Aliasing::of_lambda(lambda, cx.shared()), lambda, removed: 0 };
    walk.region(Region::BODY, &mut future);
    let removed = walk.removed;
    if removed > 0 {
        lambda.thread_states();
        cx.count("writes", removed);
    }
    Ok((removed > 0).into())
}

/// What happens to memory from some point on.
#[derive(Clone, Default)]
struct Future {
    /// What every path writes before it may read it.
    overwritten: SmallVec<[Location; 4]>,
    /// What some path may read of the frame.
    reads: Footprint,
}

impl Future {
    fn needs(&self, written: &Location) -> bool {
        !self.overwritten.iter().any(|later| later.covers(written))
            && (!matches!(written.object, Object::Slot(_)) || self.reads.may_overlap(written))
    }

    fn read(&mut self, location: Location) {
        self.overwritten.retain(|later| !later.may_overlap(&location));
        if !self.reads.is_everything() {
            match location.object {
                Object::Slot(_) => self.reads.add(location.in_any_iteration()),
                Object::Foreign => self.reads.add(Location::SHARED),
                Object::Unknown => self.reads.add(Location::ANYWHERE),
                Object::Fresh(_) | Object::Argument(_) | Object::Symbol(_) => {}
            }
        }
    }

    /// Makes this the future of a point from which either may follow.
    fn join(&mut self, other: &Future) {
        let common = |ours: &Location, theirs: &Location| {
            if ours.covers(theirs) { Some(*theirs) } else { theirs.covers(ours).then_some(*ours) }
        };
        self.overwritten.retain_mut(|ours| {
            other.overwritten.iter().find_map(|theirs| common(ours, theirs)).map(|both| *ours = both).is_some()
        });
        if !self.reads.is_everything() {
            self.reads.extend(other.reads.locations().iter().copied());
        }
    }
}

struct Walk<'a> {
    lambda: &'a mut Lambda,
    aliasing: Aliasing<'a>,
    removed: usize,
}

impl Walk<'_> {
    /// Takes the future from the end of a region to its start.
    fn region(&mut self, region: Region, future: &mut Future) {
        let mut nodes = std::mem::take(&mut self.lambda.regions[region].nodes);
        let mut kept = nodes.len();
        for index in (0..nodes.len()).rev() {
            match nodes[index].kind {
                NodeKind::Simple(_) if nodes[index].input.is_none() => {}
                NodeKind::Simple(value) if !self.simple(value, future) => continue,
                NodeKind::Simple(_) => {}
                kind @ NodeKind::Gamma(_) => descend(|| self.gamma(kind, future)),
                NodeKind::Theta(theta) => descend(|| self.theta(self.lambda.thetas[theta].body, future)),
            }
            kept -= 1;
            nodes[kept] = nodes[index];
        }
        self.removed += nodes.drain(..kept).len();
        self.lambda.regions[region].nodes = nodes;
    }

    /// Returns whether the node stays.
    #[inline]
    fn simple(&mut self, value: Value, future: &mut Future) -> bool {
        let (dfg, inst) = (&self.lambda.dfg, &self.lambda.dfg[value]);
        if inst.effects().contains(Effects::OBSERVABLE) {
            // The function may be left here, and then only its frame is out of sight.
            future.overwritten.retain(|later| matches!(later.object, Object::Slot(_)));
        } else if let Some(written) = self.aliasing.overwritten_by(dfg, inst) {
            if !future.needs(&written) {
                return false;
            }
            if future.overwritten.len() == MOST_OVERWRITES {
                future.overwritten.remove(0);
            }
            future.overwritten.push(written);
        }
        if !future.overwritten.is_empty() || !future.reads.is_everything() {
            self.aliasing.reads(dfg, inst, |location| future.read(location));
        }
        true
    }

    fn gamma(&mut self, gamma: NodeKind, future: &mut Future) {
        let arms: SmallVec<[Region; 2]> = self.lambda.subregions(gamma).collect();
        let mut joined: Option<Future> = None;
        for arm in arms {
            let mut own = future.clone();
            self.region(arm, &mut own);
            match &mut joined {
                Some(joined) => joined.join(&own),
                None => joined = Some(own),
            }
        }
        *future = joined.expect("a gamma has an arm");
    }

    /// At the end of the body the loop may go on, for ever too.
    fn theta(&mut self, body: Region, future: &mut Future) {
        future.overwritten.clear();
        for (count, node) in self.lambda.nodes_within(body).enumerate() {
            if count > LARGEST_LOOP_SEARCHED {
                future.read(Location::ANYWHERE);
            }
            if future.reads.is_everything() {
                break;
            }
            if let NodeKind::Simple(value) = node {
                self.aliasing.reads(&self.lambda.dfg, &self.lambda.dfg[value], |location| future.read(location));
            }
        }
        self.region(body, future);
    }
}
