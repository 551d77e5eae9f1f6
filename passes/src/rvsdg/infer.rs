//! Tells each call what its callee was seen to do: what it reads and writes, whether it returns or unwinds, and which pointers
//! it keeps. The facts become flags and promises of the call, so they serve every later pass in either IR.

use crate::analysis::{Aliasing, Location, Object};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{
    Attributes, Dfg, Effects, Flags, Linkage, Op, Passing, Promises, Signature, SourceLoc, Substitution, Symbols, Type,
    Unwinding, Value, Values, Weight,
};
use rivus_ir_rvsdg::{Arm, GammaData, Lambda, Node, NodeKind, Region, RegionData, Test};
use rivus_pass_manager::{Analysis, Context, PassResult};
use rustc_hash::FxHashSet;
use smallvec::smallvec;
use std::sync::Arc;

/// The pass `infer`.
pub(crate) fn infer(lambda: &mut Lambda, cx: &mut Context<'_, Symbols>) -> PassResult {
    let (mut improved, mut last_calls, mut uncaught) = (0, FxHashSet::default(), FxHashSet::default());
    // Going through the rows is quicker than walking the regions, and telling a dead call does no harm.
    for call in lambda.dfg.values() {
        let Some(callee) = lambda.dfg.direct_callee(call) else { continue };
        if let Some(Some(behaviour)) = cx.callee_analysis::<Behave>(callee.index()) {
            let caught = lambda.dfg.handler(call).is_some();
            improved += usize::from(behaviour.tell(&mut lambda.dfg, call));
            if lambda.dfg.handler(call).is_none() {
                last_calls.extend(behaviour.never_returns.then_some(call));
                uncaught.extend(caught.then_some(call));
            }
        }
    }
    if !uncaught.is_empty() {
        drop_caught_results(lambda, &uncaught);
    }
    if !last_calls.is_empty() {
        improved += mark_dead_ends(lambda, &last_calls);
    }
    if improved > 0 {
        lambda.thread_states();
        cx.count("calls", improved);
    }
    Ok((improved > 0).into())
}

/// Replaces the nodes that pick results which these calls have lost along with their handlers.
fn drop_caught_results(lambda: &mut Lambda, calls: &FxHashSet<Value>) {
    let (dfg, mut substitution) = (&mut lambda.dfg, Substitution::default());
    for region in lambda.regions.values_mut() {
        region.nodes.retain(|node| {
            let NodeKind::Simple(value) = node.kind else { return true };
            let (inst, call) = (dfg[value], dfg[value].args[0]);
            if inst.op != Op::Result || !calls.contains(&call) {
                return true;
            }
            let replacement = match dfg.signature(&dfg[call]).results.len() {
                count if inst.result_index() >= count => dfg.int(inst.ty, 0),
                1 => call,
                _ => return true,
            };
            if !substitution.is_replaced(value) {
                substitution.replace(value, replacement);
            }
            false
        });
    }
    lambda.map_uses(|value| substitution.resolve(value));
}

/// Puts a gamma whose one arm diverges after each of these calls. `cne` then drops all that follows.
fn mark_dead_ends(lambda: &mut Lambda, calls: &FxHashSet<Value>) -> usize {
    let (mut marked, mut work) = (0, vec![Region::BODY]);
    while let Some(region) = work.pop() {
        let data = &lambda.regions[region];
        work.extend(data.nodes.iter().flat_map(|node| lambda.subregions(node.kind)));
        let is_last = |node: &Node| matches!(node.kind, NodeKind::Simple(value) if calls.contains(&value));
        let after = data.nodes.iter().position(is_last).map(|index| index + 1);
        if let Some(after) = after.filter(|&after| !data.diverges || after < data.nodes.len()) {
            let never = lambda.regions.push(RegionData { diverges: true, ..RegionData::default() });
            let test = Test::Switch(lambda.dfg.int(Type::I8, 0), Box::default());
            let arms = smallvec![Arm { region: never, weight: Weight::default() }];
            let gamma = lambda.gammas.push(GammaData { test, arms, outputs: Values::new(), loc: SourceLoc::NONE });
            lambda.regions[region].nodes.insert(after, NodeKind::Gamma(gamma).into());
            marked += 1;
        }
    }
    marked
}

/// What every call of a lambda may promise.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Behaviour {
    flags: Flags,
    signature: Arc<Signature>,
    never_returns: bool,
}

impl Behaviour {
    /// Returns whether the call learned anything.
    fn tell(&self, dfg: &mut Dfg, call: Value) -> bool {
        let old = dfg[call];
        let passed = dfg.signature(&old);
        if old.flags.intersects(Flags::MUST_TAIL | Flags::RETURNS_TWICE) || !passed.agrees_with(&self.signature) {
            return false;
        }
        let signature = match (&self.signature.unwinding, &passed.unwinding) {
            (Unwinding::Never, _) | (_, Unwinding::Passes) => self.signature.clone(),
            (_, own) => self.signature.with_unwinding(own.clone()),
        };
        if old.flags.contains(self.flags) && *passed == signature {
            return false;
        }
        dfg.set_signature(call, signature);
        dfg[call].flags |= self.flags;
        true
    }
}

/// Asks for the [`Behaviour`], if there is anything to say.
pub(crate) struct Behave;

impl Analysis<Symbols> for Behave {
    type Form = Lambda;
    type Output = Option<Behaviour>;
    const NAME: &'static str = "behaviour";

    fn compute(lambda: &Lambda, cx: &mut Context<'_, Symbols>) -> Option<Behaviour> {
        // Another object's copy of a mergeable function means the same, but may have been optimised less.
        let declaration = &cx.shared()[lambda.symbol];
        if !matches!(declaration.linkage, Linkage::Internal | Linkage::External) {
            return None;
        }
        let (dfg, aliasing) = (&lambda.dfg, Aliasing::for_callers(lambda, cx.shared()));
        let mut seen = Seen::default();
        for node in lambda.nodes_within(Region::BODY) {
            match node {
                NodeKind::Simple(value) => {
                    seen.may_not_return |= dfg[value].effects().contains(Effects::OBSERVABLE);
                    seen.unwinds |= dfg.may_unwind(value);
                    seen.returns_by_call |= dfg[value].flags.contains(Flags::MUST_TAIL);
                    aliasing.writes(dfg, &dfg[value], |location| seen.write(location));
                    if !seen.reads {
                        aliasing.reads(dfg, &dfg[value], |location| seen.read(location));
                    }
                }
                NodeKind::Theta(_) => seen.loops = true,
                NodeKind::Gamma(_) => {}
            }
        }

        let mut signature = Signature::clone(&lambda.signature);
        for (&param, abi) in lambda.params.iter().zip(&mut signature.params) {
            if matches!(abi.passing, Passing::ByValue { .. }) {
                // The call reads the struct, and the callee has a copy of its own.
                seen.reads = true;
                seen.written.remove(&param);
            } else if abi.ty == Type::Ptr && !aliasing.is_captured(dfg, param) {
                abi.promises |= Promises::NO_CAPTURE;
                if !seen.writes_untraced && !seen.written.contains(&param) {
                    abi.promises |= Promises::READ_ONLY;
                }
            }
        }
        if !seen.unwinds {
            signature.unwinding = Unwinding::Never;
        }
        let flags = seen.flags(declaration.attributes());
        let never_returns = lambda.regions[Region::BODY].diverges && !seen.returns_by_call;
        let is_news = !flags.is_empty() || signature != *lambda.signature || never_returns;
        is_news.then(|| Behaviour { flags, signature: Arc::new(signature), never_returns })
    }
}

/// What the nodes of a lambda do outside its frame.
#[derive(Default)]
struct Seen {
    reads: bool,
    /// The parameters, and the new objects from calls, that it writes through.
    written: FxHashSet<Value>,
    writes_shared: bool,
    /// Whether a write may be through any parameter.
    writes_untraced: bool,
    may_not_return: bool,
    unwinds: bool,
    returns_by_call: bool,
    loops: bool,
}

impl Seen {
    fn read(&mut self, location: Location) {
        self.reads |= !location.is_constant() && !matches!(location.object, Object::Slot(_));
    }

    fn write(&mut self, location: Location) {
        match location.object {
            Object::Slot(_) => {}
            Object::Fresh(pointer) | Object::Argument(pointer) => _ = self.written.insert(pointer),
            Object::Symbol(_) | Object::Foreign => self.writes_shared = true,
            Object::Unknown => (self.writes_shared, self.writes_untraced) = (true, true),
        }
    }

    fn flags(&self, attributes: Attributes) -> Flags {
        let returns = !self.may_not_return && (!self.loops || attributes.contains(Attributes::MUST_PROGRESS));
        match () {
            () if self.writes_shared => Flags::empty(),
            () if !self.written.is_empty() || !returns => Flags::WRITES_ARGUMENTS,
            () if self.reads => Flags::READ_ONLY,
            () => Flags::READ_NONE,
        }
    }
}
