//! Finds the conversions that a function can do without.

use std::any::TypeId;

use super::{Action, Group, Run, Step};
use crate::Registry;
use crate::entry::{Entry, Kind};

/// Walks backwards. `way_back` is the form that the next conversion makes, if all the steps before that can be skipped.
pub(super) fn mark<M>(registry: &Registry<M>, steps: &mut [Step], way_back: &mut Option<TypeId>) {
    for step in steps.iter_mut().rev() {
        let converts = |run: &Run| matches!(registry.entries[run.entry].kind, Kind::Conversion(..));
        if matches!(step.action, Action::Group(Group::Repeat(_), _)) && step.any_run(converts) {
            // What follows its end may be its start.
            *way_back = None;
        }
        match &mut step.action {
            Action::Group(_, steps) => mark(registry, steps, way_back),
            Action::Run(run) => match &registry.entries[run.entry] {
                Entry { kind: Kind::Conversion(_, to), form, .. } => {
                    run.may_decline = way_back.replace(*to) == *form;
                }
                Entry { form: None, .. } | Entry { kind: Kind::Analysis(..), .. } => {}
                Entry { kind: Kind::Pass(_) | Kind::ModulePass(_), .. } if run.optional => {}
                _ => *way_back = None,
            },
        }
    }
}
