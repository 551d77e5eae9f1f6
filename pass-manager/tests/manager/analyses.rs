//! When analyses are computed, kept, dropped and freed.

use rivus_pass_manager::{Analysis, AnyForm, Changed, Declare, ModuleAnalysis, ModuleContext, ModuleView};

use crate::support::*;

/// A result that logs its own release.
pub struct Logged(Log, &'static str, pub i64);

impl PartialEq for Logged {
    fn eq(&self, other: &Self) -> bool {
        self.2 == other.2
    }
}

impl Drop for Logged {
    fn drop(&mut self) {
        self.0.push(format!("-{}", self.1));
    }
}

fn logged(log: &Log, name: &'static str, value: i64) -> Logged {
    log.push(format!("+{name}"));
    Logged(log.clone(), name, value)
}

macro_rules! analysis {
    ($type:ident, $name:literal, |$low:ident, $cx:ident| $value:expr $(, $constant:item)?) => {
        pub struct $type;

        impl Analysis<Log> for $type {
            type Form = Low;
            type Output = Logged;
            const NAME: &'static str = $name;
            $($constant)?

            fn compute($low: &Low, $cx: &mut Context<'_>) -> Logged {
                let value = $value;
                logged($cx.shared(), $name, value)
            }
        }
    };
}

analysis!(Value, "value", |low, cx| low.value);
analysis!(Double, "double", |low, cx| cx.analysis::<Value>(low).2 * 2);
analysis!(Calls, "calls", |low, cx| low.calls.len() as i64, const READS: &'static [&'static str] = &["edges"];);
analysis!(Target, "target", |_low, cx| 64, const IMMUTABLE: bool = true;);
analysis!(Hen, "hen", |low, cx| cx.analysis::<Egg>(low).2);
analysis!(Egg, "egg", |low, cx| cx.analysis::<Hen>(low).2);

pub struct Sum;

impl ModuleAnalysis<Log> for Sum {
    type Form = Low;
    type Output = Logged;
    const NAME: &'static str = "sum";

    fn compute(module: &mut ModuleView<'_, Log, Low>) -> Logged {
        logged(module.shared(), "sum", module.units().map(|(_, low)| low.value).sum())
    }
}

/// A pass that changes nothing, and logs the result of `A`.
pub fn reader<'r, A>(registry: &'r mut Registry, name: &'static str) -> Declare<'r, Log>
where
    A: Analysis<Log, Form = Low, Output = Logged>,
{
    registry.pass_fn(name, "", move |low: &mut Low, cx| {
        let value = cx.analysis::<A>(low).2;
        cx.shared().push(format!("{name}={value}"));
        Ok(Changed::Nothing)
    })
}

pub fn sum_reader<'r>(registry: &'r mut Registry, name: &'static str) -> Declare<'r, Log> {
    registry.pass_fn(name, "", |_: &mut Low, cx| {
        cx.shared().push(format!("{}={}", cx.name(), cx.module_analysis::<Sum>().2));
        Ok(Changed::Nothing)
    })
}

#[test]
fn a_result_is_kept_until_a_pass_changes_something() {
    let mut registry = registry();
    reader::<Value>(&mut registry, "r");
    pass(&mut registry, "change");
    pass(&mut registry, "claims").preserves("value");
    pass(&mut registry, "lazy").requires_analysis::<Calls>();
    assert_eq!(run(&registry, "r,r,change,r"), "+value r=0 r=0 change -value +value r=1 -value");
    assert_eq!(run(&registry, "r,claims,r"), "+value r=0 claims r=0 -value");
    assert_eq!(run(&registry, "r,high(),r"), "+value r=0 up -value down +value r=0 -value");
    assert_eq!(run(&registry, "lazy"), "lazy");
    assert_eq!(run(&registry, "calls"), "+calls -calls");
}

#[test]
fn a_result_goes_stale_with_those_that_it_used() {
    let mut registry = registry();
    reader::<Double>(&mut registry, "r");
    pass(&mut registry, "keeps-double").preserves("double");
    registry.pass_fn("updates", "", |low: &mut Low, cx| {
        low.value = 5;
        cx.update::<Value>(Logged(cx.shared().clone(), "value", 5));
        Ok(Changed::AllBut(&["value", "double"]))
    });
    assert!(run(&registry, "r,keeps-double,r").contains("r=2"));
    assert_eq!(run(&registry, "r,updates,r"), "+value +double r=0 -value -double +double r=10 -value -double");
}

#[test]
fn aspects_keep_the_analyses_that_read_nothing_else() {
    let mut registry = registry();
    reader::<Calls>(&mut registry, "r");
    pass(&mut registry, "declared").modifies("numbers");
    pass(&mut registry, "rewires").modifies("edges");
    registry.pass_fn("only", "", |_: &mut Low, _| Ok(Changed::Only(&["numbers"])));
    registry.pass_fn("all-but", "", |_: &mut Low, _| Ok(Changed::AllBut(&["edges"])));
    assert_eq!(run(&registry, "r,declared,only,all-but,r"), "+calls r=0 declared r=0 -calls");
    assert_eq!(run(&registry, "r,rewires,r"), "+calls r=0 rewires -calls +calls r=0 -calls");
}

#[test]
fn the_optional_query_never_gives_a_stale_result() {
    let mut registry = registry();
    registry.analysis::<Value>();
    registry.analysis::<Double>().requires("value");
    pass(&mut registry, "modify").preserves_all().modifies("value");
    registry.pass_fn("peek", "", |_: &mut Low, cx| {
        let is_cached = cx.cached::<Double>().is_some();
        cx.shared().push(is_cached);
        Ok(Changed::Nothing)
    });
    assert_eq!(run(&registry, "peek,double,peek,modify,peek"), "false +value +double -value true modify -double false");
}

#[test]
fn results_are_freed_after_their_last_user() {
    let mut registry = registry();
    registry.analysis::<Value>();
    registry.analysis::<Double>().requires("value");
    reader::<Double>(&mut registry, "r").requires("double");
    pass(&mut registry, "next").preserves_all();
    assert_eq!(run(&registry, "r,r,next"), "+value +double r=0 r=0 -double -value next");
    assert_eq!(run(&registry, "repeat{max=2}(r,next)"), "+value +double r=0 next r=0 next -double -value");

    let expected = "\
function    batch: one function at a time, in parallel
  + value   analysis; computed if r asks and it is not cached
  + double  analysis; computed if r asks and it is not cached
  r         function pass on low; asked for
  - double  freed; r is its last user
  - value   freed; r is its last user
  up        conversion from low to high; inserted to reach the final form
";
    assert_eq!(schedule(&registry, "r", "high").explain(), expected);
}

#[test]
fn a_module_analysis_lasts_for_a_whole_batch() {
    let mut registry = registry();
    sum_reader(&mut registry, "r").requires_module_analysis::<Sum>();
    sum_reader(&mut registry, "undeclared");
    pass(&mut registry, "add");
    let on_three = |pipeline| run_with(&registry, pipeline, &mut program(3), &serial());
    assert_eq!(on_three("r,function(add)"), "+sum f=0 g=0 h=0 -sum add add add");
    assert_eq!(on_three("r,add,r"), "+sum f=0 add g=0 add h=0 add -sum +sum f=3 g=3 h=3 -sum");
    assert_eq!(on_three("function(add,r)"), "+sum add f=0 add g=0 add h=0 -sum");
    assert!(run(&registry, "undeclared").ends_with("the module analysis `sum` was not declared as required"));
}

#[test]
fn an_immutable_result_survives_everything() {
    let mut registry = registry();
    reader::<Target>(&mut registry, "r").requires_analysis::<Target>();
    pass(&mut registry, "wreck").destroys("target");
    assert_eq!(run(&registry, "r,wreck,high(),r"), "+target r=64 wreck up down r=64");
}

#[test]
fn a_provider_can_be_swapped() {
    let mut registry = registry();
    reader::<Double>(&mut registry, "r");
    registry.provide::<Value>(|_, cx| logged(cx.shared(), "other", 21));
    assert_eq!(run(&registry, "r"), "+other +double r=42 -other -double");
}

#[test]
fn a_module_pass_asks_about_one_function_and_a_new_one_starts_afresh() {
    let mut registry = registry();
    reader::<Value>(&mut registry, "r");
    let replace = |module: &mut ModuleContext<'_, Log, Low>| {
        module.analysis::<Value>(1);
        module.remove(1);
        module.insert(1, "new", Low { value: 7, calls: Vec::new() });
        Ok(Changed::Yes)
    };
    registry.module_pass_fn("replace", "", replace).preserves_all();
    registry
        .module_pass_fn("drop-first", "", |module: &mut ModuleContext<'_, Log, AnyForm>| Ok(module.remove(0).into()));
    assert_eq!(
        run_with(&registry, "replace,drop-first,r", &mut program(2), &serial()),
        "+value -value +value r=7 -value"
    );
}

#[test]
fn what_a_module_pass_requires_of_functions_is_computed_in_the_batch_before_it() {
    let mut registry = registry();
    pass(&mut registry, "p");
    let read_all = |module: &mut ModuleContext<'_, Log, Low>| {
        let values = [0, 1].map(|index| module.analysis::<Value>(index).unwrap().2);
        module.shared().push(format!("all={values:?}"));
        Ok(Changed::Nothing)
    };
    registry.module_pass_fn("all", "", read_all).requires_analysis::<Value>();
    assert_eq!(run_with(&registry, "p,all", &mut program(2), &serial()), "p +value p +value all=[1, 1] -value -value");
}

#[test]
fn a_cycle_among_analyses_is_named() {
    let mut registry = registry();
    reader::<Hen>(&mut registry, "r");
    assert_eq!(
        run(&registry, "r"),
        "pass `r` panicked on function `f`: in the analysis `egg`: dependency cycle: hen -> egg -> hen"
    );
}

#[test]
fn a_pass_can_run_a_schedule_with_its_own_cache() {
    let mut registry = registry();
    reader::<Value>(&mut registry, "r");
    pass(&mut registry, "add");
    let inner = std::sync::Arc::new(schedule(&registry, "r,add", "low"));
    registry.pass_fn("outer", "", move |low: &mut Low, cx| cx.run_schedule(&inner, low));
    assert_eq!(run(&registry, "r,outer,r"), "+value r=0 r=0 add -value +value r=1 -value");
}

#[test]
fn one_pass_provides_two_results() {
    let mut registry = registry();
    reader::<Value>(&mut registry, "v");
    reader::<Calls>(&mut registry, "c");
    registry.pass_fn("both", "", |_: &mut Low, cx| {
        cx.update::<Value>(Logged(Log::default(), "value", 7));
        cx.update::<Calls>(Logged(Log::default(), "calls", 8));
        Ok(Changed::Nothing)
    });
    assert_eq!(run(&registry, "both,v,c"), "v=7 c=8");
}
