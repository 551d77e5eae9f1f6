//! What a pass says about itself, from which schedules are derived.

use crate::analysis::Key;
use crate::supply::Reach;
use crate::{Analysis, Changed, ModuleAnalysis, Registry};

type Names = Vec<&'static str>;

#[derive(Clone, Default)]
pub(crate) struct Declaration {
    pub requires: Names,
    pub requires_of_callees: Names,
    pub runs_before: Names,
    pub after: Names,
    pub before: Names,
    pub effects: Effects,
    pub mandatory: bool,
    pub disabled: bool,
    pub callees_first: bool,
    pub level: Option<&'static str>,
}

/// What a run that changes something does to the results of others.
#[derive(Clone, Default)]
pub(crate) struct Effects {
    pub preserves_all: bool,
    pub preserves: Names,
    pub modifies: Names,
    pub destroys: Names,
}

impl Effects {
    /// Whether it names anything that it destroys or modifies. Few passes do.
    pub fn spoils_by_name(&self) -> bool {
        !self.destroys.is_empty() || !self.modifies.is_empty()
    }

    /// Whether the analysis `key` survives a run, if the analyses that it used do.
    pub fn keeps(&self, key: &Key, changed: Changed) -> bool {
        let (only, all_but): (&[&str], &[&str]) = match changed {
            Changed::Nothing => return true,
            // The rest gives the same answer, but slowly, and this is the usual case.
            Changed::Yes if !self.preserves_all && self.preserves.is_empty() && self.modifies.is_empty() => {
                return key.immutable;
            }
            Changed::Only(aspects) => (aspects, &[]),
            Changed::AllBut(preserved) => (&[], preserved),
            Changed::Yes => (&[], &[]),
        };
        let destroyed = |name| self.destroys.contains(name);
        let preserved = |name| self.preserves_all || self.preserves.contains(name) || all_but.contains(name);
        let modified = |name| self.modifies.contains(name) || only.contains(name);
        let modifies_is_complete = !self.modifies.is_empty() || !only.is_empty();
        let untouched = |aspect| !modified(aspect) && (preserved(aspect) || modifies_is_complete);

        if key.immutable {
            true
        } else if destroyed(&key.name) || key.reads.iter().any(destroyed) {
            false
        } else if self.preserves.contains(&key.name) || all_but.contains(&key.name) || modified(&key.name) {
            true
        } else if key.reads.is_empty() {
            self.preserves_all
        } else {
            key.reads.iter().all(untouched)
        }
    }

    /// Whether the run brought the analysis `key` up to date itself, which spoils what was derived from it.
    pub fn updates(&self, key: &Key, changed: Changed) -> bool {
        let reported = matches!(changed, Changed::Only(names) if names.contains(&key.name));
        reported || changed != Changed::Nothing && self.modifies.contains(&key.name)
    }
}

/// Declares how a pass, conversion or analysis relates to others. All of it is optional.
///
/// A name stands for a pass or an analysis. A pass is *up to date* from the time that it runs until it is destroyed,
/// something that it requires goes stale or is modified, or the unit is converted back into the pass's form.
pub struct Declare<'r, M> {
    pub(crate) registry: &'r mut Registry<M>,
    pub(crate) entry: usize,
}

impl<M: Sync + 'static> Declare<'_, M> {
    fn with(self, edit: impl FnOnce(&mut Declaration)) -> Self {
        edit(&mut self.registry.entries[self.entry].declaration);
        self
    }

    /// The output is wrong or impossible without this pass, so bisecting never skips it.
    pub fn mandatory(self) -> Self {
        self.with(|it| it.mandatory = true)
    }

    /// The pass reads [finished callees](crate::Context::callee), so it runs in a callees-first batch.
    pub fn callees_first(self) -> Self {
        self.with(|it| it.callees_first = true)
    }

    /// The pass runs once on each [part](crate::Context::part) of a function at a [level](Registry::level).
    pub fn on_each(self, level: &'static str) -> Self {
        self.with(|it| it.level = Some(level))
    }

    /// The module pass only removes what is not reached: it asks nothing of a unit but its references, and changes
    /// nothing for those that `roots` lead to. `references` appends what the shared data at an index leads to.
    /// [Supplied](crate::Schedule::run_supplied) units then need not wait for the pass.
    pub fn keeps_what_is_reached(
        self,
        roots: fn(&M) -> Vec<usize>,
        references: fn(&M, usize, &mut Vec<usize>),
    ) -> Self {
        self.registry.entries[self.entry].reach = Some(Reach { roots, references });
        self
    }

    /// A disabled pass is left out of every schedule, and its relations are not read.
    pub fn enabled(self, enabled: bool) -> Self {
        self.with(|it| it.disabled = !enabled)
    }

    /// `name` is up to date whenever this starts, and is run again if need be.
    pub fn requires(self, name: &'static str) -> Self {
        self.with(|it| it.requires.push(name))
    }

    /// Registers and requires `A`. A pass can ask for any analysis without this; declaring lets the schedule show
    /// the use, and free the result after its last user. For a module pass it is then computed ahead, on all threads.
    pub fn requires_analysis<A: Analysis<M>>(self) -> Self {
        self.registry.analysis::<A>();
        self.requires(A::NAME)
    }

    /// Registers and requires `A`, which lets a function pass [read it](crate::Context::module_analysis).
    pub fn requires_module_analysis<A: ModuleAnalysis<M>>(self) -> Self {
        self.registry.module_analysis::<A>();
        self.requires(A::NAME)
    }

    /// Has `A` computed for each function as the callees-first batch finishes it, for its callers to
    /// [read](crate::Context::callee_analysis).
    pub fn requires_of_callees<A: Analysis<M>>(self) -> Self {
        self.registry.analysis::<A>();
        self.callees_first().with(|it| it.requires_of_callees.push(A::NAME))
    }

    /// The analysis or aspect `name` still holds after any run.
    pub fn preserves(self, name: &'static str) -> Self {
        self.with(|it| it.effects.preserves.push(name))
    }

    /// Every analysis still holds after any run, except as `modifies` and `destroys` say.
    pub fn preserves_all(self) -> Self {
        self.with(|it| it.effects.preserves_all = true)
    }

    /// The pass, analysis or aspect `name` stays valid but is different, so what depends on it goes stale.
    /// A pass that declares this leaves alone all aspects that it does not name.
    pub fn modifies(self, name: &'static str) -> Self {
        self.with(|it| it.effects.modifies.push(name))
    }

    /// The pass, analysis or aspect `name` goes stale, and so does what depends on it.
    pub fn destroys(self, name: &'static str) -> Self {
        self.with(|it| it.effects.destroys.push(name))
    }

    /// `name` requires this.
    pub fn runs_before(self, name: &'static str) -> Self {
        self.with(|it| it.runs_before.push(name))
    }

    /// `name` has run at least once before this starts, unless it is disabled. It need not be up to date.
    pub fn after(self, name: &'static str) -> Self {
        self.with(|it| it.after.push(name))
    }

    /// `name` is scheduled after this. That is how a pass joins a pipeline that does not mention it.
    pub fn before(self, name: &'static str) -> Self {
        self.with(|it| it.before.push(name))
    }
}
