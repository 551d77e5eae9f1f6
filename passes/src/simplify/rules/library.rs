//! Recognises calls of the C library, and has the rules for those that only read or compute.

use super::memory::constant_data;
use super::{NO_FLAGS, Simplifier, fortify, printing};
use rivus_ir_cfg::{Attributes, Emit, Flags, Inst, IntCond, Op, Type, Value};

/// Longer strings are left to `strlen`, so that many calls on one string take linear time.
const LONGEST_MEASURED: usize = 4096;

/// The name of the function that a call leads to, unless it is not the library's or the call must stay.
#[inline]
fn callee_name<'a>(s: &Simplifier<'a>, call: &Inst) -> Option<&'a str> {
    let callee = &s.symbols[s.dfg.direct_callee_of(call)?];
    let is_other = callee.defined || callee.attributes().contains(Attributes::NO_BUILTINS);
    (!is_other && !call.flags.contains(Flags::MUST_TAIL)).then(|| callee.name())
}

/// The same, if the call only reads. `no_inline` marks one that may not be taken for the library's.
#[inline]
fn reader_name<'a>(s: &Simplifier<'a>, call: &Inst) -> Option<&'a str> {
    if call.flags & (Flags::READ_ONLY | Flags::NO_INLINE) == Flags::READ_ONLY { callee_name(s, call) } else { None }
}

/// What takes the place of a call of the C library, if its arguments allow something cheaper.
#[inline]
pub(super) fn call(s: &mut Simplifier<'_>, call: &Inst) -> Option<Value> {
    let name = callee_name(s, call)?;
    match (name, s.dfg.args_of(call)) {
        _ if name.starts_with("__mem") => fortify::checked_call(s, call, name),
        _ if call.flags.contains(Flags::NO_INLINE) => None,
        // Inlining makes many, such as one for each literal that becomes a `std::string`.
        ("strlen", &[_, string]) if call.ty == Type::I64 && call.flags.contains(Flags::READ_ONLY) => {
            constant_string(s, string).map(|text| s.int(Type::I64, text.len() as i64))
        }
        ("pow" | "powf", &[_, base, exponent]) if [base, exponent].iter().all(|&it| s.dfg.ty(it) == call.ty) => {
            square(s, base, exponent)
        }
        ("printf", _) => printing::plain_output(s, call, false),
        ("fprintf", _) => printing::plain_output(s, call, true),
        _ => None,
    }
}

/// The bytes at an address in constant data, up to the zero that ends them.
pub(super) fn constant_string<'a>(s: &Simplifier<'a>, address: Value) -> Option<&'a [u8]> {
    let data = constant_data(s.symbols, &s.dfg[address]).filter(|data| data.relocations.is_empty())?;
    let start = u64::try_from(s.dfg[address].offset()).ok()?;
    let is_end = |offset: u64| data.bytes.get(offset as usize).is_none_or(|&byte| byte == 0);
    let length = (start..data.size).take(LONGEST_MEASURED + 1).position(is_end)?;
    Some(data.bytes.get(start as usize..start as usize + length).unwrap_or_default())
}

/// `pow(x, 2)` is `x * x`. As with gcc and clang, an overflow then leaves `errno` alone.
fn square(s: &mut Simplifier<'_>, base: Value, exponent: Value) -> Option<Value> {
    let two = match s.dfg.ty(base) {
        Type::F32 => 2f32.to_bits().into(),
        Type::F64 => 2f64.to_bits().into(),
        _ => return None,
    };
    (s.dfg.const_bits(exponent)? == two).then(|| s.binary(Op::FMul, base, base))
}

/// Whether `memcmp` has found a few bytes equal, as a comparison of integers.
pub(super) fn short_comparison(s: &mut Simplifier<'_>, cond: IntCond, call: Value) -> Option<Value> {
    let &[function, left, right, length] = s.dfg.args(call) else { return None };
    let length = s.dfg.const_i64(length).filter(|length| (1..=16).contains(length))? as i32;
    let is_standard = matches!(reader_name(s, &s.dfg[call])?, "memcmp" | "bcmp");
    let key = [function, left, right, s.dfg.args(call)[3]];
    let written_before = s.memory.calls.get(&key, &s.scopes).filter(|latest| latest.value == call)?.written_before;
    let is_current =
        |start| s.memory.is_unchanged(&s.aliasing.location(s.dfg, start, 0, length as u32), written_before);
    let reads = |start| s.dfg.ty(start) == Type::Ptr && is_current(start);
    if !is_standard || !reads(left) || !reads(right) {
        return None;
    }
    // Two words, which may overlap.
    let ty = Type::int(8 << length.min(8).ilog2())?;
    let [low, high] = [0, length - ty.bytes() as i32].map(|offset| {
        let [left, right] = [left, right].map(|start| s.load(ty, start, offset, NO_FLAGS));
        s.binary(Op::Xor, left, right)
    });
    let difference = s.binary(Op::Or, low, high);
    Some(s.icmp_imm(cond, difference, 0))
}
