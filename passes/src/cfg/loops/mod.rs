//! Passes that transform loops, one at a time, through the cloner.
//!
//! Each is a [`Transformation`]: a cost model that makes a plan, and the few steps that carry it out. Plans are first
//! made on cached analyses, so a function in which nothing pays never gets a cloner. They are made again before they are
//! carried out, since a change to one loop renames the values that the next one uses.

mod delete;
mod idioms;
mod peel;
mod reduce;
mod rotate;
mod unroll;
mod unroll_full;
mod unswitch;
mod version;

use super::clean::Clean;
use super::clone_and_tidy;
use crate::analysis::{Aliasing, Frequency, Induction, NaturalLoop, SmallLoops};
use crate::cloner::{Cloner, Refusal, can_clone};
use rivus_ir_cfg::analysis::FlowGraph;
use rivus_ir_cfg::{Block, Function, Heat, Op, SourceLoc, Symbols, Terminator, Value};
use rivus_pass_manager::{Changed, Context, Details, Pass, PassError, PassOptions, PassResult, Registry, Remark};
use std::cell::OnceCell;
use std::marker::PhantomData;

/// How far back the operands of an invariant condition are followed.
const INVARIANT_DEPTH: u32 = 3;

pub(crate) fn register(registry: &mut Registry<Symbols>) {
    fn add<T: Transformation>(registry: &mut Registry<Symbols>, name: &'static str, about: &'static str) {
        registry.pass(name, about, || LoopPass::<T> {
            transformation: PhantomData,
            size: None,
            only_hot: false,
            all: false,
            clean: Clean::default(),
        });
    }
    add::<peel::Peel>(registry, "peel", "Runs the first iteration of a loop apart.");
    add::<unroll_full::UnrollFull>(registry, "unroll-full", "Replaces short loops by copies of their bodies.");
    add::<unroll::Unroll>(registry, "unroll", "Runs several iterations for each test of the counter.");
    add::<version::Version>(registry, "version", "Gives loops a version without bounds checks.");
    add::<unswitch::Unswitch>(registry, "unswitch", "Moves invariant branches out of loops.");
    add::<rotate::Rotate>(registry, "rotate", "Moves a loop's test from its top to its bottom.");
    add::<reduce::Reduce>(registry, "reduce", "Takes the arithmetic out of addresses in loops.");
    add::<idioms::Idioms>(registry, "idioms", "Turns loops into fills and copies.");
    add::<delete::Delete>(registry, "delete-loops", "Deletes loops that have no effect.");
}

trait Transformation: Send + 'static {
    /// What is decided about one loop.
    type Plan;
    /// What a remark says of a loop that it has changed.
    const DONE: &'static str;
    /// The default of the option `size`, for one that copies loops. Each says what that limits.
    const SIZE: Option<usize> = None;
    /// Whether the option `all` makes it change loops that seem to have nothing to gain.
    const HAS_OPTION_ALL: bool = false;
    /// How often it may go over a function, where one change makes way for the next.
    const ROUNDS: usize = 1;

    fn plan(site: &Site<'_, '_>) -> Result<Self::Plan, Miss>;

    /// Changes a loop that has a preheader.
    fn apply(job: &mut Job<'_, '_>, plan: Self::Plan) -> Result<(), Miss>;

    /// Finishes a round, after `clean`, in a function that has changed.
    fn follow_up(_: &mut Function, _: &mut Context<'_, Symbols>) -> PassResult {
        Ok(Changed::Nothing)
    }
}

/// Why a loop stays as it is.
enum Miss {
    /// It is not of the kind that the pass is for, which is not worth a remark.
    Unsuited,
    Because(&'static str),
    Refused(Refusal),
}

impl From<Refusal> for Miss {
    fn from(refusal: Refusal) -> Miss {
        Miss::Refused(refusal)
    }
}

/// A loop, as a cost model sees it.
struct Site<'a, 's> {
    function: &'a Function,
    body: &'a NaturalLoop,
    usage: Usage,
    round: &'a Round<'s>,
}

/// What the loops of a function share while a pass goes over them once.
struct Round<'s> {
    symbols: &'s Symbols,
    /// The pass's options.
    size: usize,
    only_hot: bool,
    all: bool,
    aliasing: OnceCell<Aliasing<'s>>,
}

/// How much a loop runs.
#[derive(Clone, Copy)]
struct Usage {
    heat: Heat,
    /// How often its header runs for each entry, if a profile says so.
    trips: Option<f32>,
    count: Option<u64>,
}

/// A loop that is being changed.
struct Job<'a, 'f> {
    cloner: &'a mut Cloner<'f>,
    body: &'a NaturalLoop,
    preheader: Block,
    loc: SourceLoc,
}

/// The pass of a transformation.
struct LoopPass<T> {
    transformation: PhantomData<T>,
    size: Option<usize>,
    /// The option `hot`: only loops that a profile calls hot are copied.
    only_hot: bool,
    all: bool,
    clean: Clean,
}

impl<T: Transformation> Pass<Symbols> for LoopPass<T> {
    type Form = Function;

    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        self.size = T::SIZE.map(|default| options.get("size", default)).transpose()?;
        self.only_hot = T::SIZE.is_some() && options.get("hot", false)?;
        self.all = T::HAS_OPTION_ALL && options.get("all", false)?;
        Ok(())
    }

    fn run(&mut self, function: &mut Function, cx: &mut Context<'_, Symbols>) -> PassResult {
        if self.only_hot && cx.shared()[function.symbol].calls.is_none() {
            return Ok(Changed::Nothing);
        }
        let mut changed = false;
        for number in 0..T::ROUNDS {
            let round = &Round {
                symbols: cx.shared(),
                size: self.size.unwrap_or_default(),
                only_hot: self.only_hot,
                all: self.all,
                aliasing: OnceCell::new(),
            };
            let candidates = Self::survey(function, round, cx, number == 0);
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
    /// The headers of the loops that have a plan. Inner and later ones come first.
    fn survey(
        function: &Function,
        round: &Round<'_>,
        cx: &mut Context<'_, Symbols>,
        remarks: bool,
    ) -> Vec<(Block, Usage)> {
        let symbols = round.symbols;
        let is_profiled = symbols[function.symbol].calls.is_some();
        let mut candidates = Vec::new();
        for found in cx.analysis::<SmallLoops>(function).iter().rev() {
            // Frequencies are only worth computing for a loop that would have a plan at best.
            let mut usage = Usage { heat: if is_profiled { Heat::Hot } else { Heat::Warm }, trips: None, count: None };
            let planned = found.as_ref().map_err(|_| Miss::Because("it is too large to look at")).and_then(|body| {
                T::plan(&Site { function, body, usage, round })?;
                if T::SIZE.is_some() {
                    can_clone(function, &body.blocks)?;
                    let frequencies = cx.analysis::<Frequency>(function);
                    let frequency = frequencies.block(body.header);
                    usage = Usage {
                        heat: symbols.heat(function.symbol, frequency),
                        trips: is_profiled.then(|| frequencies.trips(body.header)),
                        count: symbols.count(function.symbol, frequency),
                    };
                    T::plan(&Site { function, body, usage, round })?;
                }
                Ok(())
            });
            let header = found.as_ref().map_or_else(|&header| header, |body| body.header);
            match planned {
                Ok(()) => candidates.push((header, usage)),
                Err(miss) if remarks => Self::report(cx, function, location(function, header), usage, Err(miss)),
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
        let hotness = usage.count.as_ref().map(|count| ("hotness", count as _));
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

fn location(function: &Function, header: Block) -> SourceLoc {
    let mut places = function.blocks[header].insts.iter().map(|&inst| function.dfg[inst].loc);
    places.rfind(|&loc| loc != SourceLoc::NONE).unwrap_or_default()
}

impl<'a, 's> Site<'a, 's> {
    fn symbols(&self) -> &'s Symbols {
        self.round.symbols
    }

    fn aliasing(&self) -> &Aliasing<'s> {
        let find = || Aliasing::of_function(self.function, &FlowGraph::of(self.function), self.symbols());
        self.round.aliasing.get_or_init(find)
    }

    /// The induction variables of a loop that has no other inside it.
    fn induction(&self) -> Result<Induction<'a>, Miss> {
        suits(self.body.is_innermost)?;
        Ok(Induction::new(self.function, self.body))
    }

    /// Whether code of this size is within the option `size`, or three times that if the loop is hot.
    fn affords(&self, size: usize) -> Result<(), Miss> {
        match self.usage.heat {
            Heat::Cold => Err(Miss::Because("it is cold")),
            Heat::Warm if self.round.only_hot => Err(Miss::Because("it is not hot")),
            Heat::Warm if size <= self.round.size => Ok(()),
            Heat::Hot if size <= 3 * self.round.size => Ok(()),
            _ => Err(Miss::Because("the code would grow too much")),
        }
    }

    /// Beside a call, the few instructions that a copy saves do not matter.
    fn has_no_calls(&self) -> Result<(), Miss> {
        let dfg = &self.function.dfg;
        let is_call = |inst: Value| match dfg[inst].op {
            Op::MemCopy | Op::MemMove | Op::MemSet => dfg.const_bits(dfg[inst].args[2]).is_none(),
            op => op == Op::Call,
        };
        if self.body.insts(self.function).any(is_call) { Err(Miss::Because("it makes a call")) } else { Ok(()) }
    }

    /// The blocks that end in a branch that is not decided, with their conditions.
    fn branches(&self) -> impl Iterator<Item = (Block, Value)> {
        self.body.blocks.iter().filter_map(|&block| match self.function.blocks[block].terminator {
            Terminator::Branch { cond, .. } if !self.function.dfg[cond].op.is_leaf() => Some((block, cond)),
            _ => None,
        })
    }

    /// Whether a value comes from outside, or by a few pure instructions from values that do.
    fn is_invariant(&self, value: Value) -> bool {
        self.is_invariant_within(value, INVARIANT_DEPTH)
    }

    fn is_invariant_within(&self, value: Value, depth: u32) -> bool {
        let (dfg, inst) = (&self.function.dfg, &self.function.dfg[value]);
        match inst.op {
            Op::Undef => false,
            _ if !self.body.defines(value) => true,
            Op::Param | Op::Result | Op::Freeze => false,
            _ if depth == 0 || !inst.effects().is_empty() => false,
            _ => dfg.args(value).iter().all(|&operand| self.is_invariant_within(operand, depth - 1)),
        }
    }
}

fn suits(condition: bool) -> Result<(), Miss> {
    if condition { Ok(()) } else { Err(Miss::Unsuited) }
}
