//! A pass that runs a schedule of its own.

use std::any::TypeId;

use super::probe::Probe;
use super::worker::{Batch, Worker};
use crate::context::Environment;
use crate::program::Unit;
use crate::schedule::{Action, Group};
use crate::{Changed, Context, Form, PassResult, RunOptions, Schedule};

impl<M: 'static> Context<'_, M> {
    /// Runs `schedule` on this pass's unit, with the same cache, checks and reports. On failure the unit is as it was.
    ///
    /// The schedule must hold function passes only, and start and end in the form `F`.
    pub fn run_schedule<F: Form + Clone>(&mut self, schedule: &Schedule<M>, unit: &mut F) -> PassResult {
        let steps = match &schedule.steps[..] {
            [] => return Ok(Changed::Nothing),
            [only] if schedule.from == TypeId::of::<F>() => match &only.action {
                Action::Group(Group::Functions, steps) => steps,
                _ => return Err("a pass can only run function passes".into()),
            },
            _ => return Err("a pass can only run one batch of function passes, from its own form".into()),
        };
        let quiet = RunOptions::default();
        let own_probe = Probe::new(&quiet);
        let probe = self.environment.probe.unwrap_or(&own_probe);
        let environment = Environment { registry: &schedule.registry, ..*self.environment };
        let batch = Batch { environment, probe, steps, step_count: schedule.step_count, of_callees: Vec::new() };

        let mut slot = Some(Unit { cache: std::mem::take(self.cache), ..Unit::new(self.name, unit.clone()) });
        let mut worker = Worker::new(&batch);
        worker.run_unit(self.index, &mut slot, None);
        let report = worker.finish();
        if let Some(failure) = report.failures.pop() {
            return Err(failure.into());
        }
        let done = slot.expect("only a failure takes the unit away");
        *unit = *done.body.downcast().map_err(|_| "the schedule does not end in the pass's form")?;
        *self.cache = done.cache;
        // Going to another form and back is no change to a repetition, but it is one to this unit.
        Ok((report.changed || !done.route.is_empty()).into())
    }
}
