//! `repeat{by-calls}`: further rounds for just the functions that have gained a call.

use super::Runner;
use crate::program::Unit;
use crate::schedule::Step;

impl<M: Sync + 'static> Runner<'_, M> {
    /// Says whether a pass changed anything, or `None` if the run cannot go on.
    pub(super) fn repeat_by_calls(&mut self, rounds: usize, steps: &[Step]) -> Option<bool> {
        let (mut changed, mut settled) = (false, Vec::new());
        let mut before = self.calls();
        for _ in 0..rounds {
            // They still go through conversions, so that their callers find them in the right form.
            settled.iter().for_each(|&index| self.set_optimize(index, false));
            let round = self.steps(steps);
            settled.iter().for_each(|&index| self.set_optimize(index, true));
            changed |= round?;

            let after = self.calls();
            let has_gained = |&index: &usize| gains(before.get(index).map_or(&[], Vec::as_slice), &after[index]);
            let optimized =
                self.program.indices().filter(|&index| self.program.unit(index).is_some_and(|it| it.optimize));
            let requeued: Vec<_>;
            (requeued, settled) = optimized.partition(has_gained);
            if requeued.is_empty() {
                break;
            }
            before = after;
        }
        Some(changed)
    }

    fn set_optimize(&mut self, index: usize, optimize: bool) {
        self.program.units[index].iter_mut().for_each(|unit| unit.optimize = optimize);
    }

    /// By unit: the units that it calls, sorted, once for each call.
    fn calls(&self) -> Vec<Vec<usize>> {
        let of = |unit: &Unit<M>| {
            let (form, mut callees) = (self.schedule.registry.form_of(&*unit.body), Vec::new());
            if let Some(calls) = form.calls.as_ref().or(form.references.as_ref()) {
                calls(&*unit.body, &mut callees);
            }
            callees.retain(|&callee| self.program.unit(callee).is_some());
            callees.sort_unstable();
            callees
        };
        self.program.units.iter().map(|unit| unit.as_ref().map(of).unwrap_or_default()).collect()
    }
}

/// Whether some callee is in `after` more often than in `before`. Both are sorted.
fn gains(before: &[usize], after: &[usize]) -> bool {
    let mut before = before.iter();
    !after.iter().all(|callee| before.any(|old| old == callee))
}
