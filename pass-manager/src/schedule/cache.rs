//! Schedules that are kept, for callers that compile many small programs.

use std::sync::{Arc, Mutex};

use crate::{Registry, Schedule, ScheduleError};

/// More than a compiler has levels and goals.
const MOST_KEPT: usize = 16;

/// The latest schedules, each under its pipeline and its two forms.
pub(crate) struct Schedules<M>(Mutex<Vec<Kept<M>>>);

type Kept<M> = ([String; 3], Arc<Schedule<M>>);

impl<M> Default for Schedules<M> {
    fn default() -> Self {
        Schedules(Mutex::default())
    }
}

impl<M: Sync + 'static> Registry<M> {
    /// Parses and [schedules](Self::schedule) `pipeline`, or gives the result of having done so since the registry last
    /// changed. Scheduling takes longer than compiling a small function does.
    pub fn cached_schedule(&self, pipeline: &str, from: &str, to: &str) -> Result<Arc<Schedule<M>>, ScheduleError> {
        let key = [pipeline, from, to];
        let kept = || self.schedules.0.lock().expect("nothing panics under the lock");
        if let Some((_, schedule)) = kept().iter().find(|(known, _)| *known == key) {
            return Ok(schedule.clone());
        }
        let schedule = Arc::new(self.schedule(&pipeline.parse()?, from, to)?);
        let mut kept = kept();
        kept.truncate(MOST_KEPT - 1);
        kept.insert(0, (key.map(str::to_owned), schedule.clone()));
        Ok(schedule)
    }
}
