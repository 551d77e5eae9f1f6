//! Rules for `printf` and `fprintf` with formats that need no formatting. Each keeps the call's result.

use super::library::constant_string;
use super::{NO_FLAGS, Simplifier};
use rivus_ir_cfg::{Emit, Inst, IntCond, Linkage, Op, Routine, Signature, SymbolData, Type, Value};

/// Writes one character or a fixed text directly. `printf` has no stream to name, so only for one character.
pub(super) fn plain_output(s: &mut Simplifier<'_>, call: &Inst, has_stream: bool) -> Option<Value> {
    let (stream, &[format, ref values @ ..]) = s.dfg.args_of(call)[1..].split_at_checked(has_stream.into())? else {
        return None;
    };
    let (stream, signature) = (stream.first().copied(), s.dfg.signature(call));
    let is_as_in_c = signature.variadic && call.ty == Type::I32 && stream.is_none_or(|it| s.dfg.ty(it) == Type::Ptr);
    let text = constant_string(s, format).filter(|_| is_as_in_c && !signature.has_live_values())?;
    let character = match (text, values) {
        (b"%c", &[character]) if s.dfg.ty(character) == Type::I32 => character,
        _ if text.is_empty() || text.contains(&b'%') => return None,
        (&[only], _) => s.int(Type::I32, only.into()),
        _ => return write_text(s, call, stream?, format, text.len() as i64),
    };
    let outcome = match stream {
        Some(stream) => call_instead(s, call, Routine::PutCharToFile, &[character, stream], Type::I32),
        None => call_instead(s, call, Routine::PutChar, &[character], Type::I32),
    }?;
    let has_failed = s.binary_imm(Op::AShr, outcome, 31);
    Some(s.binary_imm(Op::Or, has_failed, 1))
}

fn write_text(s: &mut Simplifier<'_>, call: &Inst, stream: Value, text: Value, length: i64) -> Option<Value> {
    let [size, count] = [length, 1].map(|number| s.int(Type::I64, number));
    let written = call_instead(s, call, Routine::WriteToFile, &[text, size, count, stream], Type::I64)?;
    let [length, failure] = [length, -1].map(|number| s.int(Type::I32, number));
    let has_failed = s.icmp_imm(IntCond::Eq, written, 0);
    Some(s.select(has_failed, failure, length))
}

/// Calls a routine, unless the module has its own function of that name, which might be made of the call in question.
fn call_instead(s: &mut Simplifier<'_>, call: &Inst, routine: Routine, args: &[Value], result: Type) -> Option<Value> {
    // The C library's header lends its `putchar` for inlining.
    let is_own = |data: &SymbolData| data.defined && data.linkage != Linkage::AvailableExternally;
    if s.symbols.find(routine.name()).is_some_and(|symbol| is_own(&s.symbols[symbol])) {
        return None;
    }
    let signature = Signature {
        params: args.iter().map(|&arg| s.dfg.ty(arg).into()).collect(),
        results: [result.into()].into(),
        unwinding: s.dfg.signature(call).unwinding.clone(),
        ..Signature::default()
    };
    let operands = [&[s.dfg.runtime_addr(routine)], args].concat();
    Some(s.call(&signature.into(), &operands, NO_FLAGS)[0])
}
