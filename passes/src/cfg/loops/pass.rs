//! Runs a transformation on the loops of a function.
//!
//! Plans are first made on cached analyses, so a function in which nothing pays never gets a cloner. They are made again
//! before they are carried out, since a change to one loop renames the values that the next one uses.

use super::site::{Options, Round, Site, Usage};
use super::work::Work;
use super::{Job, Miss, Transformation};
use crate::analysis::{Flow, Frequency, NaturalLoop, SmallLoops};
use crate::cfg::clean::Clean;
use crate::cfg::clone_and_tidy;
use crate::cloner::{Cloner, can_clone};
use rivus_ir_cfg::{Block, Function, Heat, SourceLoc, Symbols};
use rivus_pass_manager::{Changed, Context, Details, Pass, PassError, PassOptions, PassResult, Remark};
use std::cell::OnceCell;
use std::marker::PhantomData;

/// The pass of a transformation.
pub(super) struct LoopPass<T> {
    transformation: PhantomData<T>,
    options: Options,
    clean: Clean,
}

impl<T: Transformation> Pass<Symbols> for LoopPass<T> {
    type Form = Function;

    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        self.options = Options {
            size: T::SIZE.map_or(Ok(0), |default| options.get("size", default))?,
            only_hot: T::SIZE.is_some() && options.get("hot", false)?,
            all: T::HAS_OPTION_ALL && options.get("all", false)?,
        };
        Ok(())
    }

    fn run(&mut self, function: &mut Function, cx: &mut Context<'_, Symbols>) -> PassResult {
        if self.options.only_hot && cx.shared()[function.symbol].calls.is_none() {
            return Ok(Changed::Nothing);
        }
        let mut changed = false;
        for number in 0..T::ROUNDS {
            let round = &Round::new(cx.shared(), self.options);
            // Later rounds would repeat the remarks of the first.
            let reports_misses = number == 0;
            let candidates = Self::survey(function, round, cx, reports_misses);
            if candidates.is_empty() {
                break;
            }
            let is_complete =
                clone_and_tidy(function, &mut self.clean, cx, candidates, |cloner, (header, usage), cx| {
                    Self::transform(cloner, header, usage, round, cx)
                })?;
            if T::follow_up(function, cx)? != Changed::Nothing {
                self.clean.tidy(function, cx)?;
            }
            changed = true;
            if !is_complete {
                break;
            }
        }
        Ok(changed.into())
    }
}

impl<T: Transformation> LoopPass<T> {
    pub fn new() -> LoopPass<T> {
        LoopPass { transformation: PhantomData, options: Options::default(), clean: Clean::default() }
    }

    /// The headers of the loops that have a plan. Inner and later ones come first.
    fn survey(
        function: &Function,
        round: &Round<'_>,
        cx: &mut Context<'_, Symbols>,
        reports_misses: bool,
    ) -> Vec<(Block, Usage)> {
        let best_heat = if cx.shared()[function.symbol].calls.is_some() { Heat::Hot } else { Heat::Warm };
        let (mut candidates, work) = (Vec::new(), OnceCell::new());
        for found in cx.analysis::<SmallLoops>(function).iter().rev() {
            // Frequencies are only worth computing for a loop that might have a plan at best.
            let mut usage = Usage { heat: best_heat, frequency: f32::INFINITY, share: 1.0, trips: None, count: None };
            let planned = found.as_ref().map_err(|_| Miss::Because("it is too large to look at")).and_then(|body| {
                T::screen(&Site { function, body, usage, round })?;
                if T::SIZE.is_some() {
                    can_clone(function, &body.blocks)?;
                    usage = usage_of(function, body, &work, cx);
                    T::plan(&Site { function, body, usage, round })?;
                }
                Ok(())
            });
            let header = found.as_ref().map_or_else(|&header| header, |body| body.header);
            match planned {
                Ok(()) => candidates.push((header, usage)),
                Err(miss) if reports_misses => Self::report(cx, function, location(function, header), usage, Err(miss)),
                Err(_) => {}
            }
        }
        candidates
    }

    fn transform(cloner: &mut Cloner<'_>, header: Block, usage: Usage, round: &Round<'_>, cx: &Context<'_, Symbols>) {
        let loc = location(cloner.function(), header);
        let outcome = cloner.loop_at(header).map_err(Miss::from).and_then(|mut body| {
            let preheader = cloner.preheader(&mut body);
            let plan = T::plan(&Site { function: cloner.function(), body: &body, usage, round })?;
            T::apply(&mut Job { cloner, body: &body, preheader, loc }, plan)
        });
        cx.count("loops", outcome.is_ok().into());
        Self::report(cx, cloner.function(), loc, usage, outcome);
    }

    fn report(cx: &Context<'_, Symbols>, function: &Function, loc: SourceLoc, usage: Usage, outcome: Result<(), Miss>) {
        let hotness = usage.count.as_ref().map(|count| (Details::HOTNESS, count as _));
        let name = Some(if outcome.is_ok() { "changed" } else { "unchanged" });
        let source = function.dfg.locations.describe(loc, &cx.shared().sources);
        let source = source.as_ref().map(|it| it as _);
        let details = Details { name, location: loc.known(), source, arguments: hotness.as_slice() };
        let cause: &dyn std::fmt::Display = match &outcome {
            Ok(()) => return cx.remark_with(Remark::Passed, details, format_args!("a loop is {}", T::DONE)),
            Err(Miss::Unsuited) => return,
            Err(Miss::Because(cause)) => cause,
            Err(Miss::Refused(refusal)) => refusal,
        };
        cx.remark_with(Remark::Missed, details, format_args!("a loop is not {}: {cause}", T::DONE));
    }
}

fn usage_of(function: &Function, body: &NaturalLoop, work: &OnceCell<Work>, cx: &mut Context<'_, Symbols>) -> Usage {
    let (symbols, frequencies) = (cx.shared(), cx.analysis::<Frequency>(function));
    let frequency = frequencies.block(body.header);
    let count = symbols.count(function.symbol, frequency);
    let work = work.get_or_init(|| Work::new(function, &cx.analysis::<Flow>(function), &frequencies));
    Usage {
        heat: symbols.heat(function.symbol, frequency),
        frequency,
        share: work.share_of(body),
        trips: count.map(|_| frequencies.trips(body.header)),
        count,
    }
}

/// Where a loop is in the source: at the last instruction of its header that has a place, which is mostly its test.
fn location(function: &Function, header: Block) -> SourceLoc {
    let mut places = function.blocks[header].insts.iter().map(|&inst| function.dfg[inst].loc);
    places.rfind(|&loc| loc != SourceLoc::NONE).unwrap_or_default()
}
