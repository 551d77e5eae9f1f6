//! Random declarations and pipelines. The passes themselves keep track of what is true, and complain if the manager
//! starts one whose requirements do not hold or hands one a stale result.

use std::collections::BTreeSet;

use proptest::prelude::*;
use rivus_pass_manager::{
    Analysis, Changed, Item, ModuleAnalysis, ModuleContext, ModuleView, Pipeline, Program, RunOptions, ScheduleError,
};

use crate::support::{Context, Log, Registry, seeded, serial};

const PASSES: [&str; 7] = ["p0", "p1", "p2", "p3", "p4", "p5", "p6"];
const ASPECTS: [&str; 2] = ["left", "right"];

/// A unit in the form numbered `FORM`.
#[derive(Clone, Debug, Default, PartialEq)]
struct Body<const FORM: usize>(Facts);

#[derive(Clone, Debug, Default, PartialEq)]
struct Facts {
    /// By aspect: how often it has changed.
    versions: [u32; 2],
    up_to_date: BTreeSet<usize>,
    history: Vec<usize>,
}

#[derive(Clone, Debug)]
struct Declared {
    is_module_pass: bool,
    form: usize,
    enabled: bool,
    /// By aspect: whether a run changes it.
    writes: [bool; 2],
    style: Style,
    reads_total: bool,
    relations: Vec<(Relation, usize)>,
}

/// How a pass tells the manager which aspects it has changed.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    /// Its result gives one name: the aspect that has changed, or the analysis that has not.
    OneName,
    /// Its result names an aspect and an analysis that have not changed.
    TwoNames,
    Declaration,
    /// It says only that something has changed.
    Vague,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Relation {
    Requires,
    Modifies,
    Destroys,
    RunsBefore,
    After,
    Before,
}

struct Model(Vec<Declared>);

impl Model {
    fn says(&self, pass: usize, relation: Relation, other: usize) -> bool {
        self.0[pass].enabled && self.0[pass].relations.contains(&(relation, other))
    }

    fn requires(&self, pass: usize, other: usize) -> bool {
        self.says(pass, Relation::Requires, other) || self.says(other, Relation::RunsBefore, pass)
    }

    /// Checks that `pass` may run now, and then does what it declares.
    fn run(&self, pass: usize, facts: &mut Facts) -> Changed {
        let all = 0..PASSES.len();
        assert!(self.0[pass].enabled);
        for other in all.clone() {
            assert!(!self.requires(pass, other) || facts.up_to_date.contains(&other), "p{other} is stale");
            let follows = self.says(pass, Relation::After, other) || self.says(other, Relation::Before, pass);
            assert!(!follows || !self.0[other].enabled || facts.history.contains(&other), "p{other} has not run");
        }
        let modified = |&other: &usize| self.says(pass, Relation::Modifies, other) && facts.up_to_date.contains(&other);
        let mut different: Vec<_> = all.clone().filter(modified).collect();
        different.extend(
            all.clone().filter(|&other| self.says(pass, Relation::Destroys, other) && facts.up_to_date.remove(&other)),
        );
        while let Some(changed) = different.pop() {
            different
                .extend(all.clone().filter(|&user| self.requires(user, changed) && facts.up_to_date.remove(&user)));
        }
        facts.up_to_date.insert(pass);
        facts.history.push(pass);

        let Declared { writes, style, .. } = self.0[pass];
        (0..2).for_each(|aspect| facts.versions[aspect] += u32::from(writes[aspect]));
        match (writes, style) {
            ([false, false], _) => Changed::Nothing,
            ([true, false], Style::OneName) => Changed::Only(&["left"]),
            ([true, false], Style::TwoNames) => Changed::AllBut(&["right", "both"]),
            ([false, true], Style::OneName) => Changed::AllBut(&["left-version"]),
            _ => Changed::Yes,
        }
    }
}

struct Version<const FORM: usize, const ASPECT: usize>;

impl<const FORM: usize, const ASPECT: usize> Analysis<Log> for Version<FORM, ASPECT> {
    type Form = Body<FORM>;
    type Output = u32;
    const NAME: &'static str = ["left-version", "right-version"][ASPECT];
    const READS: &'static [&'static str] = &[ASPECTS[ASPECT]];

    fn compute(body: &Body<FORM>, _: &mut Context<'_>) -> u32 {
        body.0.versions[ASPECT]
    }
}

/// Reads the unit only through other analyses, so it is right for a pass to say that it preserves this one.
struct Both<const FORM: usize>;

impl<const FORM: usize> Analysis<Log> for Both<FORM> {
    type Form = Body<FORM>;
    type Output = [u32; 2];
    const NAME: &'static str = "both";

    fn compute(body: &Body<FORM>, cx: &mut Context<'_>) -> [u32; 2] {
        [*cx.analysis::<Version<FORM, 0>>(body), *cx.analysis::<Version<FORM, 1>>(body)]
    }
}

/// The versions of each unit.
struct Total;

impl ModuleAnalysis<Log> for Total {
    type Form = Body<0>;
    type Output = Vec<[u32; 2]>;
    const NAME: &'static str = "total";

    fn compute(module: &mut ModuleView<'_, Log, Body<0>>) -> Self::Output {
        module.units().map(|(_, body)| body.0.versions).collect()
    }
}

fn register<const FORM: usize>(registry: &mut Registry, model: &std::sync::Arc<Model>, pass: usize, exact: bool) {
    let Declared { is_module_pass, enabled, writes, style, reads_total, relations, .. } = model.0[pass].clone();
    let model = model.clone();
    let mut declare = if is_module_pass {
        registry.module_pass_fn(PASSES[pass], "", move |module: &mut ModuleContext<'_, Log, Body<FORM>>| {
            assert_eq!(*module.analysis::<Both<FORM>>(0).unwrap(), module.unit(0).unwrap().0.versions);
            if reads_total {
                assert_eq!(module.module_analysis::<Total>()[0], module.unit(0).unwrap().0.versions);
            }
            Ok(module.parts_mut().1.fold(Changed::Nothing, |_, (_, body)| model.run(pass, &mut body.0)))
        })
    } else {
        registry.pass_fn(PASSES[pass], "", move |body: &mut Body<FORM>, cx| {
            assert_eq!(*cx.analysis::<Both<FORM>>(body), body.0.versions);
            if reads_total {
                let seen = cx.module_analysis::<Total>()[cx.index()];
                assert!(!exact || seen == body.0.versions);
            }
            Ok(model.run(pass, &mut body.0))
        })
    };
    declare = declare.enabled(enabled);
    if pass.is_multiple_of(2) {
        declare = declare.requires_analysis::<Both<FORM>>().requires_analysis::<Version<FORM, 0>>();
    }
    if reads_total {
        declare = declare.requires_module_analysis::<Total>();
    }
    // A pass that names anything as modified names all the aspects that it changes.
    let is_complete =
        style == Style::Declaration || relations.iter().any(|&(relation, _)| relation == Relation::Modifies);
    for aspect in (0..2).filter(|&aspect| is_complete && writes[aspect]) {
        declare = declare.modifies(ASPECTS[aspect]);
    }
    for (relation, other) in relations {
        declare = match relation {
            Relation::Requires => declare.requires(PASSES[other]),
            Relation::Modifies => declare.modifies(PASSES[other]),
            Relation::Destroys => declare.destroys(PASSES[other]),
            Relation::RunsBefore => declare.runs_before(PASSES[other]),
            Relation::After => declare.after(PASSES[other]),
            Relation::Before => declare.before(PASSES[other]),
        };
    }
}

/// `exact` says that module analyses are not merely as of the start of a written batch or repetition.
fn registry_of(declared: &[Declared], exact: bool) -> Registry {
    let model = std::sync::Arc::new(Model(declared.to_vec()));
    let mut registry = Registry::new();
    registry.form::<Body<0>>("zero").references(|_, out| out.push(0));
    registry.form::<Body<1>>("one").references(|_, out| out.push(0));
    let entering = |form: usize| {
        let model = model.clone();
        move |mut facts: Facts| {
            facts.up_to_date.retain(|&pass| model.0[pass].form != form);
            facts
        }
    };
    let (to_zero, to_one) = (entering(0), entering(1));
    registry.conversion_fn("to-one", "", move |body: Body<0>, _| Ok(Body::<1>(to_one(body.0))));
    registry.conversion_fn("to-zero", "", move |body: Body<1>, _| Ok(Body::<0>(to_zero(body.0))));
    for (pass, declared) in declared.iter().enumerate() {
        [register::<0>, register::<1>][declared.form](&mut registry, &model, pass, exact);
    }
    registry
}

fn declarations() -> impl Strategy<Value = Vec<Declared>> {
    use Relation::*;
    let relation =
        prop::sample::select(vec![Requires, Requires, Modifies, Destroys, Destroys, RunsBefore, After, Before]);
    let relations = prop::collection::vec((relation, 0..PASSES.len()), 0..3);
    let style = prop::sample::select(vec![Style::OneName, Style::TwoNames, Style::Declaration, Style::Vague]);
    let rarely = || prop::bool::weighted(0.15);
    let declared = (rarely(), rarely(), prop::bool::weighted(0.95), any::<[bool; 2]>(), style, rarely(), relations);
    let declared = declared.prop_map(|(is_module_pass, in_one, enabled, writes, style, reads_total, relations)| {
        Declared { is_module_pass, form: in_one.into(), enabled, writes, style, reads_total, relations }
    });
    prop::collection::vec(declared, PASSES.len())
}

fn pipelines() -> impl Strategy<Value = Pipeline> {
    let pass = prop::sample::select(&PASSES[..]).prop_map(Item::named);
    let item = pass.prop_recursive(3, 8, 3, |inner| {
        let name = prop::sample::select(vec!["zero", "one", "repeat", "repeat", "function", "callees-first"]);
        (name, prop::collection::vec(inner, 0..3)).prop_map(|(name, items)| {
            let options = if name == "repeat" { vec![("max".into(), "2".into())] } else { Vec::new() };
            Item { name: name.into(), options, group: Some(Pipeline { items }) }
        })
    });
    prop::collection::vec(item, 0..5).prop_map(|items| Pipeline { items })
}

fn outcome(schedule: &rivus_pass_manager::Schedule<Log>, options: &RunOptions) -> Result<Vec<Facts>, TestCaseError> {
    let mut program = Program::new(Log::default());
    (0..2).for_each(|index| program.insert(index, "f", Body::<0>::default()));
    schedule
        .run(&mut program, options)
        .map_err(|error| TestCaseError::fail(format!("{error}\n{}", schedule.explain())))?;
    Ok(program.into_parts::<Body<0>>().1.into_iter().map(|(_, body)| body.0).collect())
}

/// Checks that an error is one that these declarations can cause, and that a cycle is a real one.
fn check_refusal(error: &ScheduleError, declared: &[Declared]) -> Result<(), TestCaseError> {
    match error {
        ScheduleError::Cycle { chain } => {
            let model = Model(declared.to_vec());
            let chain: Vec<_> = chain.iter().map(|name| PASSES.iter().position(|pass| pass == name).unwrap()).collect();
            prop_assert_eq!(chain.first(), chain.last());
            for (&pass, &other) in chain.iter().zip(&chain[1..]) {
                let follows = model.says(pass, Relation::After, other) || model.says(other, Relation::Before, pass);
                prop_assert!(follows || model.requires(pass, other));
            }
        }
        ScheduleError::Endless { chain, .. } => prop_assert!(chain.len() >= 2),
        other => {
            prop_assert!(matches!(other, ScheduleError::Disabled { .. } | ScheduleError::Nesting { .. }), "{other}")
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_derived_schedule_meets_every_declaration(declared in declarations()) {
        match registry_of(&declared, true).schedule_set(&PASSES, "zero", "zero") {
            Err(error) => check_refusal(&error, &declared)?,
            Ok(schedule) => {
                let facts = outcome(&schedule, &serial())?.remove(0);
                prop_assert!((0..PASSES.len()).all(|pass| facts.history.contains(&pass) == declared[pass].enabled));
            }
        }
    }

    #[test]
    fn a_completed_pipeline_meets_every_declaration(declared in declarations(), pipeline in pipelines(), limit in 0..9usize) {
        let registry = registry_of(&declared, !["function", "callees-first"].iter().any(|it| pipeline.to_string().contains(it)));
        match registry.schedule(&pipeline, "zero", "zero") {
            Err(error) => check_refusal(&error, &declared)?,
            Ok(schedule) => {
                let facts = outcome(&schedule, &serial())?;
                let again = registry.schedule(&schedule.to_pipeline(), "zero", "zero").unwrap();
                prop_assert_eq!(again.to_pipeline(), schedule.to_pipeline());
                prop_assert_eq!(outcome(&again, &RunOptions { verify_each: true, ..serial() })?, facts);
                // Skipping breaks no requirement. It may break an order, which promises nothing.
                let is_order = |&(relation, _): &(Relation, usize)| matches!(relation, Relation::After | Relation::Before);
                if !declared.iter().flat_map(|it| &it.relations).any(is_order) {
                    outcome(&schedule, &RunOptions { bisect: Some(limit), ..serial() })?;
                }
            }
        }
    }

    #[test]
    fn pipelines_print_and_parse_back(pipeline in pipelines()) {
        prop_assert_eq!(pipeline.to_string().parse(), Ok(pipeline));
    }
}

/// The properties above would say little if most random declarations were refused.
#[test]
fn random_declarations_reach_every_outcome() {
    use proptest::strategy::ValueTree;
    let mut runner = proptest::test_runner::TestRunner::new(seeded(1));
    let (mut scheduled, mut cycles, mut endless) = (0, 0, 0);
    for _ in 0..2000 {
        let declared = declarations().new_tree(&mut runner).unwrap().current();
        match registry_of(&declared, true).schedule_set(&PASSES, "zero", "zero") {
            Ok(_) => scheduled += 1,
            Err(ScheduleError::Cycle { .. }) => cycles += 1,
            Err(ScheduleError::Endless { .. }) => endless += 1,
            Err(_) => {}
        }
    }
    assert!(scheduled > 500 && cycles > 100 && endless > 0, "{scheduled} {cycles} {endless}");
}
