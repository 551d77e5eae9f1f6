//! The rules for one instruction, wherever it stands.

use super::Fault;
use crate::{
    AbiParam, AtomicOrdering, Case, Caught, Dfg, Flags, FloatCond, Inst, IntCond, Label, Lanes, Op, Passing, RmwOp,
    Signature, Symbol, Symbols, Type, Typing, Value, require,
};
use cranelift_entity::EntityRef;

/// Checks the types, flags and immediate of an instruction of `dfg`, and the leaves among its operands.
/// If it passes, [`Dfg::args`] gives rows of `dfg`. `signature` is that of the function around it.
pub fn verify_inst(dfg: &Dfg, value: Value, signature: &Signature, symbols: &Symbols) -> Result<(), Fault> {
    let inst = &dfg[value];
    require!(!inst.op.is_leaf() && inst.op != Op::Param, "a leaf or a parameter is listed as an instruction");
    require!(
        inst.args[inst.op.arity()..].iter().all(|&arg| arg == Value::NONE)
            && (inst.op == Op::Call || inst.list.is_empty()),
        "it has too many operands"
    );
    verify_flags(inst)?;
    match inst.op {
        Op::Call => verify_call(dfg, inst, symbols),
        Op::Result => verify_result(dfg, inst),
        Op::TypeId if !is_type(dfg, inst.args[0]) => Err("the operand of `typeid` is a symbol or null".into()),
        _ => {
            let mut types = [Type::Void; 3];
            for (ty, &arg) in types.iter_mut().zip(dfg.args(value)) {
                *ty = verify_operand(dfg, arg, symbols)?;
            }
            let types = &types[..inst.op.arity()];
            require!(
                is_well_typed(inst, types),
                "`{}` cannot take ({}) and give {}",
                inst.op,
                list(types.iter().copied()),
                inst.ty
            );
            verify_details(inst, types, signature, symbols)
        }
    }
}

/// Checks that a value can be an operand, and gives its type. A leaf is checked in full.
pub fn verify_operand(dfg: &Dfg, value: Value, symbols: &Symbols) -> Result<Type, Fault> {
    require!(value.index() < dfg.len(), "an operand does not exist");
    let inst = &dfg[value];
    require!(inst.op != Op::RuntimeAddr, "a routine of the run-time library can only be called");
    require!(inst.ty != Type::Void, "an operand has no value");
    require!(!inst.op.is_leaf() || dfg.is_intact_leaf(value), "a leaf was changed in place");
    match inst.op {
        Op::SymbolAddr => verify_reference(inst.symbol(), false, symbols)?,
        Op::LabelAddr => verify_label(inst.label())?,
        Op::SlotAddr => {
            let slot = dfg.slots.get(inst.slot()).ok_or("a stack slot does not exist")?;
            verify_alignment(slot.align.into())?;
        }
        _ => {}
    }
    Ok(inst.ty)
}

/// Checks that values can be operands and have the expected types. `what` names them in a fault.
pub fn verify_operands(
    dfg: &Dfg,
    values: &[Value],
    expected: impl Iterator<Item = Type> + Clone,
    what: &str,
    symbols: &Symbols,
) -> Result<(), Fault> {
    values.iter().try_for_each(|&value| verify_operand(dfg, value, symbols).map(drop))?;
    let found = values.iter().map(|&value| dfg.ty(value));
    require!(found.clone().eq(expected.clone()), "{what} must be ({}), not ({})", list(expected), list(found));
    Ok(())
}

/// Checks the table of a switch on a value of type `ty` that has this many edges or arms.
pub fn verify_cases(cases: &[Case], ty: Type, choices: usize) -> Result<(), Fault> {
    require!(ty.is_int() && ty.bits() <= 64, "a switch cannot test {ty}");
    require!(choices > 0, "a switch needs a default");
    require!(cases.is_sorted_by(|a, b| a.value < b.value), "the cases must be sorted, each value once");
    for case in cases {
        require!(u128::from(case.value) <= ty.mask(), "the case {} does not fit {ty}", case.value);
        require!((case.choice as usize) < choices, "the case {} leads nowhere", case.value);
    }
    Ok(())
}

/// Checks that the line information of a function names only what exists.
pub fn verify_locations(dfg: &Dfg, symbols: &Symbols) -> Result<(), Fault> {
    dfg.locations.iter().try_for_each(|(loc, _)| dfg.locations.check(loc, &symbols.sources))
}

/// Checks that each parameter and result can be passed as it asks.
pub(super) fn verify_signature(signature: &Signature) -> Result<(), Fault> {
    require!(signature.fits_convention(), "the calling convention has no place for a parameter or a result");
    for &AbiParam { ty, passing, promises } in signature.params.iter().chain(&signature.results) {
        require!(ty != Type::Void, "a parameter or result cannot be void");
        require!(ty == Type::Ptr || promises.is_empty(), "promises are about pointers, not {ty}");
        match passing {
            Passing::Direct => {}
            Passing::ZeroExtend | Passing::SignExtend => {
                require!(ty.is_int() || ty == Type::Bool, "{ty} cannot be extended");
            }
            Passing::ZeroExtend64 => {
                require!(ty == Type::I32, "only an i32 is extended to 64 bits, not {ty}");
            }
            Passing::Live => {
                require!(ty.half().is_none(), "a live value cannot be {ty}");
            }
            Passing::Pair => {
                require!(matches!(ty, Type::I64 | Type::V128), "the half of a pair is i64 or v128, not {ty}");
            }
            Passing::ByValue { .. } | Passing::StructReturn => {
                require!(ty == Type::Ptr, "a struct is passed as ptr, not as {ty}");
            }
        }
        if let Passing::ByValue { align, .. } = passing {
            verify_alignment(align.into())?;
        }
    }
    for list in [&signature.params[..], &signature.results[..]] {
        for (index, low) in list.iter().enumerate().filter(|(_, low)| low.passing == Passing::Pair) {
            require!(
                list.get(index + 1) == Some(&low.ty.into()),
                "the low half of a pair needs a plain high half next"
            );
        }
    }
    let (params, results) = signature.passed_counts();
    let (live, returned) = (&signature.params[params..], &signature.returned()[results..]);
    require!(live.iter().all(|it| it.passing == Passing::Live), "live values come after all other parameters");
    require!(live.starts_with(returned), "live results come last, and repeat the first live parameters");
    if signature.handler().is_some() {
        let caught = Caught::TYPES.map(AbiParam::from);
        require!(signature.results.ends_with(&caught), "the last results of a call that catches are ptr, i32 and bool");
        require!(returned.is_empty(), "a call that catches cannot give live values back");
    }
    let is_struct = |result: &AbiParam| matches!(result.passing, Passing::ByValue { .. } | Passing::StructReturn);
    require!(!signature.results.iter().any(is_struct), "only a parameter can point to a passed struct");
    Ok(())
}

pub(super) fn verify_reference(symbol: Symbol, thread_local: bool, symbols: &Symbols) -> Result<(), Fault> {
    let data = symbols.get(symbol).ok_or_else(|| format!("{symbol} does not exist"))?;
    require!(!data.is_removed(), "`{}` is internal but not defined", data.name());
    let negation = if thread_local { " not" } else { "" };
    require!(data.thread_local == thread_local, "`{}` is{negation} thread-local", data.name());
    Ok(())
}

pub(super) fn verify_alignment(align: u64) -> Result<(), Fault> {
    require!(align.is_power_of_two() && align <= 1 << 30, "the alignment {align} is not a power of two up to 2^30");
    Ok(())
}

/// Checks that a label is within the limit.
pub fn verify_label(label: Label) -> Result<(), Fault> {
    require!(label.index() < 1 << 24, "{label} is past the limit of 2^24 labels");
    Ok(())
}

fn verify_flags(inst: &Inst) -> Result<(), Fault> {
    use Op::*;
    let atomic = inst.flags.ordering().map_or(Flags::empty(), Flags::atomic);
    let allowed = match inst.op {
        Add | Sub | Mul | Shl => Flags::NSW | Flags::NUW,
        SDiv | UDiv | LShr | AShr => Flags::EXACT,
        Clz | Ctz => Flags::NONZERO,
        Load | Store | AtomicRmw | Cmpxchg => Flags::VOLATILE | atomic,
        MemCopy | MemMove | MemSet => Flags::VOLATILE,
        Fence => atomic,
        Call => Flags::CALL,
        _ => Flags::empty(),
    };
    require!(allowed.contains(inst.flags), "`{}` has a flag that is not meant for it", inst.op);
    Ok(())
}

fn is_well_typed(inst: &Inst, operands: &[Type]) -> bool {
    let ty = inst.ty;
    let all_are = |ty: Type| operands.iter().all(|&operand| operand == ty);
    let compares = |allowed: fn(Type) -> bool| ty == Type::Bool && all_are(operands[0]) && allowed(operands[0]);
    match inst.op.typing() {
        Typing::IntUnary | Typing::IntBinary => all_are(ty) && ty.is_int(),
        Typing::Bitwise => all_are(ty) && (is_int_or_bool(ty) || ty.is_vector()),
        Typing::FloatUnary | Typing::FloatBinary => all_are(ty) && ty.is_float(),
        Typing::Identity => all_are(ty),
        Typing::IntPredicate => compares(Type::is_int),
        Typing::IntCompare => compares(|ty| is_int_or_bool(ty) || ty == Type::Ptr),
        Typing::FloatCompare => compares(Type::is_float),
        Typing::Select => operands == [Type::Bool, ty, ty],
        Typing::Cast => can_cast(inst.op, operands[0], ty),
        Typing::Fixed(expected, result) => {
            let mut chosen = None;
            expected.iter().zip(operands).chain([(&result, &ty)]).all(|(&expected, &found)| match expected {
                Some(expected) => found == expected,
                None => found == *chosen.get_or_insert(found) && found.bits() >= 8,
            })
        }
        Typing::Leaf | Typing::Param | Typing::Call | Typing::Result => false,
    }
}

fn can_cast(op: Op, from: Type, to: Type) -> bool {
    match op {
        Op::ZExt | Op::SExt => is_int_or_bool(from) && to.is_int() && from.bits() < to.bits(),
        Op::Trunc => from.is_int() && is_int_or_bool(to) && from.bits() > to.bits(),
        Op::Bitcast => from.bits() == to.bits() && from.bits() >= 8,
        Op::FConvert => from.is_float() && to.is_float() && from != to,
        Op::FToS | Op::FToU => from.is_float() && to.is_int(),
        Op::SToF | Op::UToF => from.is_int() && to.is_float(),
        _ => false,
    }
}

fn is_int_or_bool(ty: Type) -> bool {
    ty.is_int() || ty == Type::Bool
}

/// What the table of operations cannot say.
fn verify_details(inst: &Inst, operands: &[Type], signature: &Signature, symbols: &Symbols) -> Result<(), Fault> {
    use AtomicOrdering::*;
    let is_below = |count: usize| inst.imm < count as u64;
    match (inst.op, inst.flags.ordering()) {
        (Op::Icmp, _) => {
            require!(is_below(IntCond::ALL.len()), "the condition does not exist");
            require!(operands[0] != Type::Bool || inst.int_cond().is_equality(), "booleans compare only for equality");
        }
        (Op::Fcmp, _) => {
            require!(is_below(FloatCond::ALL.len()), "the condition does not exist");
        }
        (Op::AtomicRmw | Op::Cmpxchg, _) => {
            require!(inst.ty.is_int(), "`{}` works on integers, not on {}", inst.op, inst.ty);
            require!(inst.op == Op::Cmpxchg || is_below(RmwOp::ALL.len()), "the operator does not exist");
        }
        (Op::Load | Op::Store, Some(ordering)) => {
            let (ty, unfit) = if inst.op == Op::Load { (inst.ty, Release) } else { (operands[1], Acquire) };
            require!(ordering != unfit && ordering != AcqRel, "a {} cannot be {}", inst.op, ordering.name());
            require!(ty.is_int() || ty.bits() <= 64, "an access to {ty} cannot be atomic");
        }
        (Op::SegmentLoad | Op::SegmentStore, _) => {
            let ty = if inst.op == Op::SegmentLoad { inst.ty } else { operands[1] };
            require!(ty.bits() <= 64 || ty == Type::V128, "a segment cannot be accessed as {ty}");
        }
        (Op::Trap, _) => {
            require!(is_below(128), "the code of a trap is below 128");
        }
        (Op::Crc32, _) => {
            require!(operands[0].is_int() && operands[0].bits() <= 64, "`crc32c` cannot read {}", operands[0]);
        }
        (op, _) if !op.lanes().is_empty() => verify_lanes(inst, operands)?,
        (Op::Alloca, _) => verify_alignment(inst.imm)?,
        (Op::ThreadAddr, _) => {
            verify_reference(inst.symbol(), true, symbols)?;
            require!(inst.offset() == 0, "`threadaddr` has no offset");
        }
        (Op::VaStart, _) => {
            require!(signature.variadic, "the function is not variadic");
        }
        _ => {}
    }
    Ok(())
}

fn verify_lanes(inst: &Inst, operands: &[Type]) -> Result<(), Fault> {
    let lanes = *Lanes::ALL.get((inst.imm >> 8) as usize).ok_or("the lanes do not exist")?;
    require!(inst.op.lanes().contains(&lanes), "`{}` does not work on {}", inst.op, lanes.name());
    let (details, scalar) = match inst.op {
        Op::VIcmp => (IntCond::ALL.len(), None),
        Op::VFcmp => (FloatCond::ALL.len(), None),
        Op::Splat => (1, Some(operands[0])),
        Op::ExtractLane => (lanes.count(), Some(inst.ty)),
        Op::InsertLane => (lanes.count(), Some(operands[1])),
        _ => (1, None),
    };
    require!(inst.lane() < details, "the lane or condition does not exist");
    require!(scalar.is_none_or(|ty| ty == lanes.ty()), "a lane of {} is {}", lanes.name(), lanes.ty());
    Ok(())
}

fn verify_call(dfg: &Dfg, call: &Inst, symbols: &Symbols) -> Result<(), Fault> {
    let signature = dfg.try_signature(call).ok_or("the call has no signature")?;
    verify_signature(signature)?;
    require!(call.ty == signature.call_type(), "the call gives {}, not {}", signature.call_type(), call.ty);
    let is_ordinary = !call.flags.intersects(Flags::MUST_TAIL | Flags::RETURNS_TWICE);
    require!(is_ordinary || !signature.has_live_values(), "a `must_tail` or `returns_twice` call has no live values");
    if let Some(handler) = signature.handler() {
        let unfit = Flags::MUST_TAIL | Flags::READ_ONLY | Flags::READ_NONE;
        require!(
            !call.flags.intersects(unfit),
            "a call that catches cannot be `must_tail`, `read_only` or `read_none`"
        );
        require!(dfg.personality() == Some(handler.personality), "the handlers of a function share one personality");
        require!(handler.cleans_up || !handler.clauses.is_empty(), "a handler needs a clause, or must clean up");
        handler.references().try_for_each(|symbol| verify_reference(symbol, false, symbols))?;
    }
    let (callee, args) = dfg.args_of(call).split_at_checked(1).ok_or("the call has no callee")?;
    if callee[0].index() >= dfg.len() || dfg[callee[0]].op != Op::RuntimeAddr {
        verify_operands(dfg, callee, [Type::Ptr].into_iter(), "the callee", symbols)?;
    }
    verify_operands(dfg, args, signature.params.iter().map(|param| param.ty), "the arguments", symbols)
}

/// Whether a value can name the type of an exception.
fn is_type(dfg: &Dfg, value: Value) -> bool {
    value.index() < dfg.len()
        && matches!(dfg[value].op, Op::SymbolAddr | Op::Const)
        && dfg[value].offset() == 0
        && dfg.const_bits(value).is_none_or(|bits| bits == 0)
}

fn verify_result(dfg: &Dfg, inst: &Inst) -> Result<(), Fault> {
    require!(inst.args[0].index() < dfg.len(), "an operand does not exist");
    let results = dfg.try_signature(&dfg[inst.args[0]]).map_or(&[][..], |signature| &signature.results);
    require!(results.len() > 1, "the operand of `result` must be a call with several results");
    let result = results.get(inst.result_index()).ok_or_else(|| format!("the call has no result {}", inst.imm))?;
    require!(result.ty == inst.ty, "result {} of the call is {}, not {}", inst.imm, result.ty, inst.ty);
    Ok(())
}

fn list(types: impl Iterator<Item = Type>) -> String {
    types.map(Type::name).collect::<Vec<_>>().join(", ")
}
