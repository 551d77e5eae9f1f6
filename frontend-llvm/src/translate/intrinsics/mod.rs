//! Intrinsics. Each is looked up and checked once, at its declaration; a fault in it counts only if it is called.

mod float;
mod instructions;
mod integer;
mod machine;
mod memory;
mod short_forms;
mod strict;
mod table;
mod vector;

pub use table::Action;

use super::values::one;
use super::vectors::lanes_of;
use super::{Translator, exactly};
use crate::error::{Result, excerpt, refuse};
use crate::records::{Operand, Prototype, Shape, Traits, TypeId, Types, Val};
use rivus_ir_cfg::{Emit, Inst, Lanes, Op, Signature, Symbol, SymbolData, Symbols, Type, Values};

pub struct Intrinsic {
    pub action: Action,
    name: String,
    /// Whether it obeys the rounding mode and raises exceptions.
    is_constrained: bool,
    /// The result, then the parameters.
    types: Vec<TypeId>,
    /// The name of the library function that does its work, and later its symbol.
    library_name: Option<String>,
    library: Option<Symbol>,
}

impl Intrinsic {
    /// Takes the place of a declaration that was refused.
    pub const STAND_IN: Intrinsic = Intrinsic {
        action: Action::Drop,
        name: String::new(),
        is_constrained: false,
        types: Vec::new(),
        library_name: None,
        library: None,
    };

    pub fn new(name: &str, prototype: &Prototype, table: &Types) -> Intrinsic {
        let types: Vec<_> = [prototype.result].iter().chain(&prototype.params).map(|param| param.ty).collect();
        let constrained = name.strip_prefix("llvm.experimental.constrained.");
        let (short, is_constrained) =
            (constrained.or(name.strip_prefix("llvm.")).unwrap_or(name), constrained.is_some());
        let (look_up, values): (fn(&str) -> _, _) = match is_constrained {
            true => (strict::look_up, &types[..types.iter().take_while(|&&ty| ty != TypeId::METADATA).count()]),
            false => (table::look_up, &types[..]),
        };
        let stems = std::iter::successors(Some(short), |stem| Some(stem.rsplit_once('.')?.0));
        let action = match stems.filter_map(|stem| Some((stem, look_up(stem)?))).next() {
            Some((stem, _)) if !are_suffixes(stem, &short[stem.len()..]) => Action::Unknown,
            Some((_, (action, pattern))) if matches_pattern(table, values, pattern.as_bytes()) => action,
            Some(_) => Action::Mistyped,
            None => Action::Unknown,
        };
        let library_name = match action {
            Action::Rounding => Some("fegetround".into()),
            Action::SetJump => Some("_setjmp".into()),
            Action::LongJump => Some("_longjmp".into()),
            _ => types.get(1).and_then(|&first| float::library_name(action, table.lane(first))),
        };
        Intrinsic { action, name: name.into(), is_constrained, types, library_name, library: None }
    }

    pub fn declare_library_function(&mut self, symbols: &mut Symbols) {
        self.library = self.library_name.as_ref().and_then(|name| {
            // Each call has its own signature.
            symbols.find(name).or_else(|| symbols.declare(SymbolData::function(name, Signature::new(&[], &[]))).ok())
        });
    }
}

/// Whether the rest of a name only repeats types, and so does not make it another intrinsic.
fn are_suffixes(stem: &str, rest: &str) -> bool {
    let is_harmless =
        |word: &str| word.contains(|c: char| c.is_ascii_digit()) || matches!(word, "with" | "probability");
    stem == "dbg" || rest.split('.').nth(1).is_none_or(is_harmless)
}

/// [`table::look_up`] explains the letters.
fn matches_pattern(table: &Types, types: &[TypeId], pattern: &[u8]) -> bool {
    let fixed = pattern.strip_suffix(b"*").unwrap_or(pattern);
    if types.len() < fixed.len() || types.len() > fixed.len() && fixed == pattern {
        return false;
    }
    let main = fixed.iter().position(u8::is_ascii_uppercase).map_or(TypeId::VOID, |index| types[index]);
    let same_lanes = |ty| table.lanes(ty) == table.lanes(main);
    let pair = |ty: TypeId| match table[ty].shape {
        Shape::Struct { fields, .. } if let [first, second] = table.fields(fields) => {
            Some(second.ty).filter(|_| first.ty == main)
        }
        _ => None,
    };
    fixed.iter().zip(types).all(|(letter, &ty)| match letter {
        b'I' => ty == main && table.lane(ty).is_int(),
        b'W' => ty == main && (table.lane(ty).is_int() || table.is_wide_int(ty)),
        b'F' => ty == main && table.lane(ty).is_float(),
        b'T' => ty == main && table[ty].align != 0,
        b'i' => table.lane(ty).is_int() && same_lanes(ty),
        b'e' => ty == table.lane(main),
        b'o' => pair(ty).is_some_and(|flag| table.lane(flag) == TypeId::I1 && same_lanes(flag)),
        b'2' => main.is_scalar() && pair(ty).is_some_and(|second| second == main || second == TypeId::I32),
        b'R' => ty == main && matches!(ty, TypeId::I32 | TypeId::I64),
        b'c' => table.members(ty).map(|member| member.ty).eq([TypeId::I8, main]),
        b'f' => table.lane(ty).is_float(),
        b'n' => ty.is_int(),
        b'a' => ty.is_pointer(),
        b'p' => ty == TypeId::PTR,
        b'v' => ty == TypeId::VOID,
        letter => {
            let lanes = b"bhwqsd".iter().position(|known| known == letter).map(|index| Lanes::ALL[index]);
            matches!(table.bits(ty), Some(128 | 256 | 512))
                && table.lane(ty) != TypeId::I1
                && lanes_of(table, ty) == lanes
        }
    })
}

impl Translator<'_> {
    #[inline]
    pub fn intrinsic(&mut self, intrinsic: &Intrinsic, result: TypeId, args: &[Operand]) -> Result<Values> {
        let name = || excerpt(intrinsic.name.as_bytes());
        // Only a stand-in has no types.
        let Some((&declared, params)) = intrinsic.types.split_first() else {
            return self.parts(&Operand { ty: result, value: Val::Undef });
        };
        // Of the intrinsics that Rivus knows, only this one is variadic.
        let args = if &*intrinsic.name == "llvm.fake.use" { &[] } else { args };
        if declared != result || !args.iter().map(|arg| &arg.ty).eq(params) {
            refuse!("this call does not match the declaration of `@{}`", name());
        }
        match intrinsic.action {
            Action::Drop => Ok(Values::new()),
            Action::Unknown => refuse!("unsupported intrinsic `@{}`", name()),
            Action::Mistyped => refuse!("unsupported types for the intrinsic `@{}`", name()),
            _ if intrinsic.is_constrained => self.constrained_intrinsic(intrinsic, result, args),
            Action::X86(_) if let Some(form) = self.strict_form(&intrinsic.name) => {
                self.machine_instruction(&intrinsic.name, form, result, args)
            }
            Action::X86(action) => self.x86_intrinsic(action, result, args),
            Action::Instruction => match instructions::look_up(&intrinsic.name["llvm.".len()..]) {
                Some(form) => self.machine_instruction(&intrinsic.name, form, result, args),
                None => refuse!("unsupported intrinsic `@{}`", name()),
            },
            Action::Library("fma") if let Some(form) = self.fused_form(result) => {
                self.machine_instruction(&intrinsic.name, form, result, args)
            }
            action
                if self.types.has_vectors()
                    && let Some(parts) = self.vector_intrinsic(action, result, args)? =>
            {
                Ok(parts)
            }
            _ => self.plain_intrinsic(intrinsic, result, args),
        }
    }

    /// One that the table has an action for, and that is done lane by lane if it is on vectors.
    fn plain_intrinsic(&mut self, intrinsic: &Intrinsic, result: TypeId, args: &[Operand]) -> Result<Values> {
        let constant = |t: &mut Self, value: i64| t.parts(&Operand { ty: result, value: Val::Int(value) });
        match intrinsic.action {
            Action::Identity | Action::Expect => {
                self.has_hints |= intrinsic.action == Action::Expect;
                self.parts(&args[0])
            }
            Action::Constant(value) => constant(self, value.into()),
            Action::IsConstant => constant(self, self.body.number(&args[0]).is_some().into()),
            // Zero is always right as the least size.
            Action::ObjectSize if self.is_set(&args[1])? => constant(self, 0),
            Action::ObjectSize if result != TypeId::I64 => constant(self, -1),
            Action::ObjectSize => {
                let address = self.scalar(&args[0])?;
                Ok(one(self.cast(Op::ObjectSize, Type::I64, address)))
            }
            Action::TypeSelector if result != TypeId::I32 => refuse!("a selector is an `i32`"),
            Action::TypeSelector => self.selector_of(&args[0]).map(one),
            Action::Effect(op) => {
                if op == Op::VaStart && !self.traits.contains(Traits::VARIADIC) {
                    refuse!("`va_start` in a function that is not variadic");
                }
                let operands = args[..op.arity()].iter().map(|arg| self.scalar(arg)).collect::<Result<Values>>()?;
                Ok(one(self.emit(Inst::new(op, result.held_in(), &operands))))
            }
            Action::Memory(op) => self.copy_or_fill(op, exactly(args)).map(|()| Values::new()),
            Action::InlineMemory(op) => self.copy_or_fill_inline(op, exactly(args)).map(|()| Values::new()),
            Action::VaCopy => self.va_copy(exactly(args)).map(|()| Values::new()),
            Action::SetJump | Action::LongJump => {
                let (buffer, library) = (self.scalar(&args[0])?, intrinsic.library.expect("its name is known"));
                Ok(self.nonlocal_jump(library, buffer, result))
            }
            Action::PtrMask => {
                // As an offset from the pointer, so that the result points into the same object.
                let (pointer, mask) = (self.scalar(&args[0])?, self.int64(&args[1], false)?);
                let address = self.as_integer(pointer);
                let masked = self.binary(Op::And, address, mask);
                let change = self.binary(Op::Sub, masked, address);
                Ok(one(self.binary(Op::PtrAdd, pointer, change)))
            }
            Action::LowBits | Action::BitField => self.extract_bits(intrinsic.action, exactly(args)).map(one),
            Action::Carrying(op) => self.carrying(op, exactly(args)),
            Action::LoadRelative => self.load_relative(exactly(args)).map(one),
            Action::FrameAddress => self.frame_address(&args[0]).map(one),
            Action::ReturnAddress => self.return_address(&args[0]).map(one),
            Action::CallerStack => self.caller_stack(&args[0]).map(one),
            Action::Rounding => Ok(one(self.rounding_mode(intrinsic.library.expect("its name is known"), result))),
            Action::Reduce(op) if result.is_int() => self.reduce(args, |t, a, b| t.wrapping(op, result.bits(), a, b)),
            Action::Reduce(op) => self.reduce(args, |t, a, b| t.binary(op, a, b)),
            Action::ReduceFloatExtreme(cond) => self.reduce(args, |t, a, b| t.float_extreme(cond, a, b)),
            Action::ReduceStrictExtreme(cond) => self.reduce(args, |t, a, b| t.strict_extreme(cond, a, b)),
            Action::FirstSetLane => self.first_set_lane(result, &args[0]),
            Action::MaskedLoad(spacing) if args.last().is_some_and(|fallback| fallback.ty == result) => {
                self.masked_load(args, spacing)
            }
            Action::MaskedLoad(_) => refuse!("a masked load must end with a value of its own type"),
            Action::MaskedStore(spacing) => self.masked_store(args, spacing),
            Action::Compress => self.compress(exactly(args)),
            Action::Expand => self.expand(exactly(args)),
            action if self.types.is_wide_int(args[0].ty) => self.wide_intrinsic(action, result, args),
            action if self.types.lane(args[0].ty).is_int() => self.integer_intrinsic(action, result, args),
            action => self.float_intrinsic(action, intrinsic.library, result, args),
        }
    }

    /// An argument that LLVM requires to be a constant.
    pub fn immediate(&self, arg: &Operand) -> Result<u128> {
        match self.body.number(arg) {
            Some(value) => Ok(value),
            None => refuse!("an argument of this intrinsic must be a constant"),
        }
    }

    fn is_set(&self, flag: &Operand) -> Result<bool> {
        self.immediate(flag).map(|value| value != 0)
    }
}
