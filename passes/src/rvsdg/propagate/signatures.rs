//! Takes constant and dead parameters, and dead results, out of functions and their calls.

use super::Module;
use super::facts::Passed;
use super::uses::{SymbolUses, Uses};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Flags, Passing, Signature, Substitution, Symbol, SymbolKind, Type, Values};
use std::sync::Arc;

/// Returns how many parameters and results went.
pub(super) fn narrow(module: Module<'_, '_>, uses: &Uses) -> usize {
    let is_open = |symbol: Symbol, used: &SymbolUses| {
        let has_pair = |signature: &Signature| signature.params.iter().any(|param| param.passing == Passing::Pair);
        !used.is_out_of_sight
            && !used.calls.is_empty()
            && module.unit(symbol.index()).is_some_and(|lambda| !has_pair(&lambda.signature))
    };
    let open: Vec<Symbol> =
        uses.symbols.iter().filter(|(symbol, used)| is_open(*symbol, used)).map(|it| it.0).collect();
    let mut may_go = vec![false; uses.params.len()];
    open.iter().for_each(|&symbol| may_go[uses.symbols[symbol].params.clone()].fill(true));
    let passed = solve_constants(uses, &may_go);
    let stays = solve_liveness(uses, &may_go, &passed);

    let mut removed = 0;
    for symbol in open {
        let used = &uses.symbols[symbol];
        removed += narrow_one(module, symbol, used, &passed[used.params.clone()], &stays[used.params.clone()]);
    }
    module.count("parameters-and-results", removed);
    removed
}

/// What each parameter can be given, also by way of other parameters.
fn solve_constants(uses: &Uses, may_go: &[bool]) -> Vec<Passed> {
    let own =
        uses.params.iter().zip(may_go).map(|(param, &may_go)| if may_go { param.passed } else { Passed::Anything });
    let mut passed: Vec<Passed> = own.collect();
    let mut work: Vec<usize> = (0..passed.len()).collect();
    while let Some(source) = work.pop() {
        let given = passed[source];
        work.extend(uses.params[source].passed_on.iter().filter(|&&target| passed[target].add(given)));
    }
    passed
}

/// Whether each parameter stays: it varies, and is used or passed to one that stays.
fn solve_liveness(uses: &Uses, may_go: &[bool], passed: &[Passed]) -> Vec<bool> {
    let mut sources = vec![Vec::new(); passed.len()];
    for (source, param) in uses.params.iter().enumerate() {
        param.passed_on.iter().for_each(|&target| sources[target].push(source));
    }
    let mut stays = vec![false; passed.len()];
    let mut work: Vec<usize> =
        (0..passed.len()).filter(|&index| !may_go[index] || uses.params[index].is_used).collect();
    while let Some(index) = work.pop() {
        if passed[index] == Passed::Anything && !std::mem::replace(&mut stays[index], true) {
            work.extend(&sources[index]);
        }
    }
    stays
}

fn narrow_one(module: Module<'_, '_>, symbol: Symbol, used: &SymbolUses, passed: &[Passed], stays: &[bool]) -> usize {
    let old = &module.unit(symbol.index()).expect("an open function has a lambda").signature;
    let results = if used.is_read { old.results.clone() } else { Default::default() };
    let signature =
        Arc::new(Signature { params: staying(&old.params, stays).collect(), results, ..Signature::clone(old) });
    let removed = old.params.len() + old.results.len() - signature.params.len() - signature.results.len();
    if removed == 0 {
        return 0;
    }

    let lambda = module.unit_mut(symbol.index()).expect("an open function has a lambda");
    let (mut substitution, mut broken_promise) = (Substitution::default(), Flags::empty());
    for ((&param, &passed), _) in lambda.params.iter().zip(passed).zip(stays).filter(|(_, stays)| !**stays) {
        let ty = lambda.dfg.ty(param);
        let replacement = match passed {
            Passed::Constant(bits) => lambda.dfg.constant(ty, bits),
            Passed::Address(named, offset) => lambda.dfg.symbol_addr(named, offset),
            Passed::Nothing | Passed::Anything => lambda.dfg.undef(ty),
        };
        substitution.replace(param, replacement);
        // What the function writes through this pointer is no longer among the arguments of its calls.
        if ty == Type::Ptr && matches!(passed, Passed::Constant(_) | Passed::Address(..)) {
            broken_promise = Flags::WRITES_ARGUMENTS;
        }
    }
    lambda.map_uses(|value| substitution.resolve(value));
    lambda.params = staying(&lambda.params, stays).collect();
    lambda.results.truncate(signature.results.len());
    lambda.signature = signature.clone();
    if let SymbolKind::Function { signature: declared, .. } = &mut module.shared_mut()[symbol].kind {
        *declared = signature.clone();
    }

    for &(caller, call) in &used.calls {
        let dfg = &mut module.unit_mut(caller.index()).expect("a call is in a lambda").dfg;
        let (old, operands) = (dfg[call], dfg.args(call));
        let operands: Values = std::iter::once(operands[0]).chain(staying(&operands[1..], stays)).collect();
        let passed = match &dfg.signature(&old).unwinding {
            same if *same == signature.unwinding => signature.clone(),
            own => signature.with_unwinding(own.clone()),
        };
        dfg[call] = dfg.call_inst(passed, &operands).with_flags(old.flags - broken_promise).at(old.loc);
    }
    removed
}

fn staying<T: Copy>(items: &[T], stays: &[bool]) -> impl Iterator<Item = T> {
    items.iter().zip(stays).filter(|(_, stays)| **stays).map(|(&item, _)| item)
}
