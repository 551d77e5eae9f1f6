//! A schedule as an indented tree that says why each step is there.

use std::fmt::Write;

use super::{Action, Group, Reason, Rounds, Run, Schedule, Step, Trigger};
use crate::Item;
use crate::entry::{Entry, Kind};

impl<M: 'static> Schedule<M> {
    /// The nested schedule: what each step is and why it is there, where analyses are computed unless they are still
    /// cached, and where each is freed.
    pub fn explain(&self) -> String {
        let mut rows = Vec::new();
        self.explain_steps(&self.steps, 0, &mut rows);
        let width = rows.iter().map(|(what, _)| what.chars().count()).max().unwrap_or(0);
        rows.iter().fold(String::new(), |mut text, (what, why)| {
            let _ = writeln!(text, "{what:width$}  {why}");
            text
        })
    }

    fn explain_steps(&self, steps: &[Step], depth: usize, rows: &mut Vec<(String, String)>) {
        let indented = |what: &str| format!("{}{what}", "  ".repeat(depth));
        let name = |entry: usize| self.registry.entries[entry].name;
        for step in steps {
            let user = match &step.action {
                Action::Run(run) => {
                    let user = name(run.entry);
                    for &analysis in &run.computes {
                        let why = format!("analysis; computed if {user} asks and it is not cached");
                        rows.push((indented(&format!("+ {}", name(analysis))), why));
                    }
                    let item = Item { options: run.options.clone(), ..Item::named(user) };
                    rows.push((indented(&item.to_string()), self.justify(run)));
                    user
                }
                Action::Group(group, steps) => {
                    let user = group.name(&self.registry);
                    let why = match group {
                        Group::Functions => "batch: one function at a time, in parallel".to_owned(),
                        Group::CalleesFirst => "batch: each function after its callees, in parallel".to_owned(),
                        Group::Parts(_) => format!("batch: one {user} at a time"),
                        Group::Repeat(Rounds { max, by: Trigger::AnyStep }) => {
                            format!("until nothing changes, at most {max} times")
                        }
                        Group::Repeat(Rounds { max, by: Trigger::Calls }) => {
                            format!("again for functions that gain a call, at most {max} times")
                        }
                        Group::Repeat(Rounds { max, by: Trigger::LastStep }) => {
                            format!("until the last step changes nothing, at most {max} times")
                        }
                    };
                    rows.push((indented(user), why));
                    self.explain_steps(steps, depth + 1, rows);
                    user
                }
            };
            for &freed in &step.frees {
                rows.push((indented(&format!("- {}", name(freed))), format!("freed; {user} is its last user")));
            }
        }
    }

    fn justify(&self, run: &Run) -> String {
        let entry: &Entry<M> = &self.registry.entries[run.entry];
        let why = match run.reason {
            Reason::Asked => "asked for".to_owned(),
            Reason::RequiredBy(user) => format!("required by {user}"),
            Reason::ScheduledBefore(later) => format!("scheduled before {later}"),
            Reason::FormFor(user) => format!("inserted for {user}"),
            Reason::LeavesGroup(group) => format!("inserted at the end of {group}(...)"),
            Reason::FinalForm => "inserted to reach the final form".to_owned(),
        };
        let mandatory = !run.optional && matches!(entry.kind, Kind::Pass(_) | Kind::ModulePass(_));
        format!("{}; {why}{}", self.registry.role(entry), if mandatory { "; never skipped" } else { "" })
    }
}
