//! Instructions. Their operands are put in the order of the text form.

use super::Reader;
use super::attributes::{calling_convention, encoded_alignment};
use super::stream::{Fields, damaged, look_up, signed, unknown_record};
use super::types::check_address_space;
use crate::error::{Result, refuse};
use crate::records::{Cast, Instruction, NONE, Opcode, Operand, Span, Traits, TypeId, Update, Val, strongest};
use rivus_ir_cfg::{AtomicOrdering, Flags, FloatCond, IntCond, Op, RmwOp};

impl Reader<'_> {
    /// The caller defines the result.
    #[inline]
    pub(super) fn instruction(&mut self, code: u64, mut fields: Fields) -> Result<Instruction> {
        use record::*;
        let (first, fields, mut flags) = (self.body.operands.len(), &mut fields, Flags::empty());
        let (opcode, ty) = match code {
            LOAD | ATOMIC_LOAD => {
                self.push_operand(fields)?;
                let ty = self.value_type(fields)?;
                flags = access_flags(code == ATOMIC_LOAD, fields)?;
                (Opcode::Load, ty)
            }
            STORE | ATOMIC_STORE => {
                let (address, value) = (self.operand(fields)?, self.operand(fields)?);
                self.body.operands.extend([value, address]);
                flags = access_flags(code == ATOMIC_STORE, fields)?;
                (Opcode::Store, TypeId::VOID)
            }
            ADDRESS => {
                let (promises, source) = (fields.next()?, self.tables.types.plain(fields.next()?)?);
                // From the lowest bit: `inbounds`, `nusw` and `nuw`.
                flags.set(Flags::NSW, promises & 0b011 != 0);
                flags.set(Flags::NUW, promises & 0b100 != 0);
                self.push_operand(fields)?;
                while !fields.is_empty() {
                    self.push_operand(fields)?;
                }
                (Opcode::GetElementPtr { source }, self.types.of_address(&self.body.operands[first..])?)
            }
            BRANCH => {
                let if_true = self.block_operand(fields.next()?)?;
                if fields.is_empty() {
                    self.body.operands.push(if_true);
                } else {
                    let (if_false, cond) = (self.block_operand(fields.next()?)?, self.operand_of(TypeId::I1, fields)?);
                    self.body.operands.extend([cond, if_true, if_false]);
                }
                (Opcode::Br { weights: Span::default() }, TypeId::VOID)
            }
            CALL => {
                let [attributes, marks] = fields.take()?;
                fields.slice(marks >> HAS_FLOAT_FLAGS & 1)?;
                self.call(attributes, marks, fields)?
            }
            BINARY => {
                let ty = self.push_pair(fields)?;
                let (opcode, [promises]) = (binary_opcode(fields.next()?, self.types.lane(ty))?, fields.optional());
                match opcode {
                    Opcode::IntBinary(Op::Add | Op::Sub | Op::Mul | Op::Shl) => {
                        flags.set(Flags::NUW, promises & 1 != 0);
                        flags.set(Flags::NSW, promises & 2 != 0);
                    }
                    Opcode::IntBinary(Op::UDiv | Op::SDiv | Op::LShr | Op::AShr) => {
                        flags.set(Flags::EXACT, promises & 1 != 0)
                    }
                    _ => {}
                }
                (opcode, ty)
            }
            COMPARISON => {
                let compared = self.push_pair(fields)?;
                (comparison_opcode(fields.next()?)?, self.types.with_lanes_of(compared, TypeId::I1)?)
            }
            CAST => {
                self.push_operand(fields)?;
                let ty = self.value_type(fields)?;
                (cast_opcode(fields.next()?)?, ty)
            }
            _ => self.rarer_instruction(code, fields, &mut flags)?,
        };
        let operands = Span::since(first, &self.body.operands);
        Ok(Instruction { opcode, flags, ty, result: NONE, operands, position: self.position, line: 0 })
    }

    fn rarer_instruction(&mut self, code: u64, fields: &mut Fields, flags: &mut Flags) -> Result<(Opcode, TypeId)> {
        use record::*;
        Ok(match code {
            RETURN if fields.is_empty() => (Opcode::Ret, TypeId::VOID),
            RETURN => self.push_operand(fields).map(|_| (Opcode::Ret, TypeId::VOID))?,
            UNREACHABLE => (Opcode::Unreachable, TypeId::VOID),
            ALLOCA => (self.alloca(fields)?, TypeId::PTR),
            PHI => {
                let ty = self.value_type(fields)?;
                for &[value, block] in fields.0.as_chunks().0 {
                    let entry = [self.value(self.relative(signed(value) as u64), ty)?, self.block_operand(block)?];
                    self.body.operands.extend(entry);
                }
                (Opcode::Phi, ty)
            }
            SWITCH => {
                let ty = self.value_type(fields)?;
                self.push_operand_of(ty, fields)?;
                self.push_blocks(fields.slice(1)?)?;
                for &[case, block] in fields.0.as_chunks().0 {
                    let entry = [self.typed_constant(case, ty, 0)?, self.block_operand(block)?];
                    self.body.operands.extend(entry);
                }
                (Opcode::Switch { weights: Span::default() }, TypeId::VOID)
            }
            INDIRECT_BRANCH => {
                self.push_operand_of(self.value_type(fields)?, fields)?;
                self.push_blocks(fields.0).map(|()| (Opcode::IndirectBr, TypeId::VOID))?
            }
            CALL_AND_BRANCH => {
                let [attributes, marks, next, count] = fields.take()?;
                let (others, callee) = (fields.slice(count)?, self.body.operands.len());
                let (_, ty) = self.call(attributes, marks, fields)?;
                let opcode = self.body.call_and_branch(callee)?;
                self.push_blocks(&[next]).and_then(|()| self.push_blocks(others)).map(|()| (opcode, ty))?
            }
            SELECT => {
                let if_true = self.operand(fields)?;
                let (if_false, cond) = (self.operand_of(if_true.ty, fields)?, self.operand(fields)?);
                self.body.operands.extend([cond, if_true, if_false]);
                (Opcode::Select, if_true.ty)
            }
            UNARY => match (self.push_operand(fields)?, fields.next()?) {
                (ty, 0) => (Opcode::FNeg, ty),
                (_, other) => refuse!("unsupported unary operation {other}"),
            },
            FREEZE => (Opcode::Freeze, self.push_operand(fields)?),
            EXTRACT_VALUE => {
                let aggregate = self.push_operand(fields)?;
                (Opcode::ExtractValue, self.member_path(aggregate, fields.0)?)
            }
            INSERT_VALUE => {
                let (aggregate, _) = (self.push_operand(fields)?, self.push_operand(fields)?);
                self.member_path(aggregate, fields.0).map(|_| (Opcode::InsertValue, aggregate))?
            }
            EXTRACT_ELEMENT => {
                let (vector, _) = (self.push_operand(fields)?, self.push_operand(fields)?);
                (Opcode::ExtractElement, self.types.lane(vector))
            }
            INSERT_ELEMENT => {
                let vector = self.push_operand(fields)?;
                self.push_operand_of(self.types.lane(vector), fields)?;
                self.push_operand(fields).map(|_| (Opcode::InsertElement, vector))?
            }
            SHUFFLE => {
                let (vector, mask) = (self.push_pair(fields)?, self.push_operand(fields)?);
                (Opcode::ShuffleVector, self.types.with_lanes_of(mask, self.types.lane(vector))?)
            }
            VA_ARG => {
                self.push_operand_of(self.value_type(fields)?, fields)?;
                (Opcode::VaArg, self.value_type(fields)?)
            }
            FENCE => {
                const ONE_THREAD: u64 = 0;
                let [order, scope] = fields.take()?;
                *flags = Some(ordering(order)?).filter(|_| scope != ONE_THREAD).unwrap_or_default();
                (Opcode::Fence, TypeId::VOID)
            }
            COMPARE_AND_SWAP => {
                let (_, ty) = (self.push_operand(fields)?, self.push_pair(fields)?);
                let [is_volatile, success, _, failure] = fields.take()?;
                *flags = volatile(is_volatile) | strongest(ordering(success)?, ordering(failure)?);
                (Opcode::Cmpxchg, self.types.literal_struct(&[ty, TypeId::I1], false)?)
            }
            ATOMIC_UPDATE => {
                let (_, ty) = (self.push_operand(fields)?, self.push_operand(fields)?);
                let [update, is_volatile, order] = fields.take()?;
                *flags = volatile(is_volatile) | ordering(order)?;
                (Opcode::AtomicRmw(update_kind(update)?), ty)
            }
            INVOKE => {
                let [attributes, convention, normal, unwind] = fields.take()?;
                let (call, ty) = self.call(attributes, (convention & CONVENTION_MASK) << CONVENTION, fields)?;
                self.push_blocks(&[normal, unwind]).map(|()| (call.invoked(), ty))?
            }
            LANDING_PAD => {
                let (ty, [cleans_up, clauses]) = (self.value_type(fields)?, fields.take()?);
                // A clause's type tells its kind.
                (0..clauses).try_for_each(|_| fields.next().and_then(|_kind| self.push_operand(fields).map(drop)))?;
                (Opcode::LandingPad { cleans_up: cleans_up != 0 }, ty)
            }
            RESUME => self.push_operand(fields).map(|_| (Opcode::Resume, TypeId::VOID))?,
            FIRST_FUNCLET..=LAST_FUNCLET => refuse!("unsupported exception handling of Windows"),
            _ => return unknown_record(code, "a function"),
        })
    }

    /// Reads from the function's type on.
    fn call(&mut self, attributes: u64, marks: u64, fields: &mut Fields) -> Result<(Opcode, TypeId)> {
        let (attributes, ty) = (self.tables.attributes.get(attributes)?, self.tables.types.function(fields.next()?)?);
        let mut traits = attributes.traits | calling_convention(marks >> record::CONVENTION & record::CONVENTION_MASK)?;
        traits.set(Traits::MUST_TAIL, marks >> record::MUST_TAIL & 1 != 0);
        traits.set(Traits::VARIADIC, ty.variadic);

        let (first, id) = (self.body.operands.len(), self.relative({ *fields }.next()?));
        let special = if self.is_constant(id) { self.special_callee(id.into())? } else { None };
        let callee = match special {
            Some(value) => fields.next().map(|_| Operand { ty: TypeId::PTR, value })?,
            None => self.operand(fields).and_then(|callee| self.require_type(callee, TypeId::PTR))?,
        };
        // The bundles of an assumption go with it.
        if std::mem::take(&mut self.numbering.has_bundle) && !matches!(callee.value, Val::Intrinsic(_)) {
            refuse!("unsupported operand bundle");
        }
        self.body.operands.push(callee);
        for &ty in &ty.params {
            match ty {
                TypeId::METADATA => {
                    let id = self.numbering.next.wrapping_sub(fields.next()? as u32);
                    self.body.operands.push(Operand::metadata(self.metadata_string(id)));
                }
                _ => self.push_operand_of(ty, fields)?,
            }
        }
        while ty.variadic && !fields.is_empty() {
            self.push_operand(fields)?;
        }
        let passings = self.body.passings.len() as u32;
        self.body.passings.extend(attributes.passings().take(self.body.operands.len() - first));
        Ok((Opcode::Call { traits, passings }, ty.result))
    }

    fn alloca(&mut self, fields: &mut Fields) -> Result<Opcode> {
        /// Neither `inalloca` nor `swifterror`, and its type is that of its elements.
        const ORDINARY: u64 = 0b010;
        let (element, count_type) = (self.tables.types.plain(fields.next()?)?, self.value_type(fields)?);
        let ([count, marks], [space]) = (fields.take()?, fields.optional());
        if marks >> 5 & 0b111 != ORDINARY {
            refuse!("unsupported kind of `alloca`");
        }
        check_address_space(space)?;
        let count = self.value(count as u32, count_type)?;
        self.body.operands.push(count);
        // The alignment has five bits below the kind, and three above it.
        Ok(Opcode::Alloca { element, align: encoded_alignment(marks & 31 | (marks >> 8 & 7) << 5)? })
    }

    /// Gives the type that the indices of `extractvalue` or `insertvalue` lead to.
    fn member_path(&mut self, mut ty: TypeId, indices: &[u64]) -> Result<TypeId> {
        if indices.is_empty() {
            return Err(damaged("a member has no index"));
        }
        for &index in indices {
            ty = self.types.aggregate_member(ty, index)?.ty;
            self.body.operands.push(Operand { ty: TypeId::I64, value: Val::Int(index as i64) });
        }
        self.types.check_first_class(ty).map(|()| ty)
    }

    #[inline(always)]
    fn push_operand(&mut self, fields: &mut Fields) -> Result<TypeId> {
        let operand = self.operand(fields)?;
        self.body.operands.push(operand);
        Ok(operand.ty)
    }

    #[inline]
    fn push_operand_of(&mut self, ty: TypeId, fields: &mut Fields) -> Result<()> {
        self.operand_of(ty, fields).map(|operand| self.body.operands.push(operand))
    }

    /// Two operands of one type.
    #[inline]
    fn push_pair(&mut self, fields: &mut Fields) -> Result<TypeId> {
        let ty = self.push_operand(fields)?;
        self.push_operand_of(ty, fields).map(|()| ty)
    }

    fn push_blocks(&mut self, blocks: &[u64]) -> Result<()> {
        blocks.iter().try_for_each(|&block| self.block_operand(block).map(|block| self.body.operands.push(block)))
    }
}

/// Reads what follows the operands and the type of a load or a store.
#[inline]
fn access_flags(is_atomic: bool, fields: &mut Fields) -> Result<Flags> {
    let [_alignment, is_volatile] = fields.take()?;
    Ok(volatile(is_volatile) | if is_atomic { ordering(fields.next()?)? } else { Flags::empty() })
}

#[inline]
fn volatile(field: u64) -> Flags {
    if field != 0 { Flags::VOLATILE } else { Flags::empty() }
}

fn ordering(field: u64) -> Result<Flags> {
    use AtomicOrdering::*;
    let orderings = [Relaxed, Relaxed, Acquire, Release, AcqRel, SeqCst];
    look_up(&orderings, field.wrapping_sub(1), "atomic ordering").map(|&ordering| Flags::atomic(ordering))
}

#[inline]
pub fn binary_opcode(field: u64, lane: TypeId) -> Result<Opcode> {
    use Op::*;
    let op = *look_up(&[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor], field, "operation")?;
    let floats = [(Add, FAdd), (Sub, FSub), (Mul, FMul), (SDiv, FDiv), (SRem, FRem)];
    let float = floats.into_iter().find(|pair| lane.is_any_float() && pair.0 == op);
    Ok(float.map_or(Opcode::IntBinary(op), |pair| Opcode::FloatBinary(pair.1)))
}

#[inline]
pub fn cast_opcode(field: u64) -> Result<Opcode> {
    use Cast::*;
    const TO_OTHER_SPACE: u64 = 12;
    const TO_ADDRESS: u64 = 13;
    let casts = [Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt, PtrToInt, IntToPtr, Bitcast];
    match casts.get(field as usize) {
        Some(&cast) => Ok(Opcode::Cast(cast)),
        None if field == TO_OTHER_SPACE => Ok(Opcode::Cast(Bitcast)),
        None if field == TO_ADDRESS => Ok(Opcode::Cast(PtrToInt)),
        None => refuse!("unsupported cast {field}"),
    }
}

#[inline]
pub fn comparison_opcode(field: u64) -> Result<Opcode> {
    const FIRST_FOR_INTEGERS: u64 = 32;
    if let Some(index) = field.checked_sub(FIRST_FOR_INTEGERS) {
        use IntCond::*;
        look_up(&[Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle], index, "comparison").map(|&cond| Opcode::Icmp(cond))
    } else {
        use FloatCond::*;
        let conds = [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True];
        look_up(&conds, field, "comparison").map(|&cond| Opcode::Fcmp(cond))
    }
}

fn update_kind(field: u64) -> Result<Update> {
    use RmwOp::*;
    let ints = [Xchg, Add, Sub, And, Nand, Or, Xor, SMax, SMin, UMax, UMin].map(Update::Int);
    let (sums, extremes) =
        ([Op::FAdd, Op::FSub].map(Update::Float), [FloatCond::Olt, FloatCond::Ogt].map(Update::FloatExtreme));
    match ints.into_iter().chain(sums).chain(extremes).nth(field as usize) {
        Some(update) => Ok(update),
        None => refuse!("unsupported atomic operation {field}"),
    }
}

pub mod record {
    pub const BLOCK_COUNT: u64 = 1;
    pub const BINARY: u64 = 2;
    pub const CAST: u64 = 3;
    pub const EXTRACT_ELEMENT: u64 = 6;
    pub const INSERT_ELEMENT: u64 = 7;
    pub const SHUFFLE: u64 = 8;
    pub const RETURN: u64 = 10;
    pub const BRANCH: u64 = 11;
    pub const SWITCH: u64 = 12;
    pub const INVOKE: u64 = 13;
    pub const UNREACHABLE: u64 = 15;
    pub const PHI: u64 = 16;
    pub const ALLOCA: u64 = 19;
    pub const LOAD: u64 = 20;
    pub const VA_ARG: u64 = 23;
    pub const EXTRACT_VALUE: u64 = 26;
    pub const INSERT_VALUE: u64 = 27;
    pub const COMPARISON: u64 = 28;
    pub const SELECT: u64 = 29;
    pub const INDIRECT_BRANCH: u64 = 31;
    pub const SAME_LOCATION: u64 = 33;
    pub const CALL: u64 = 34;
    pub const LOCATION: u64 = 35;
    pub const FENCE: u64 = 36;
    pub const RESUME: u64 = 39;
    pub const ATOMIC_LOAD: u64 = 41;
    pub const ADDRESS: u64 = 43;
    pub const STORE: u64 = 44;
    pub const ATOMIC_STORE: u64 = 45;
    pub const COMPARE_AND_SWAP: u64 = 46;
    pub const LANDING_PAD: u64 = 47;
    pub const FIRST_FUNCLET: u64 = 48;
    pub const LAST_FUNCLET: u64 = 52;
    pub const BUNDLE: u64 = 55;
    pub const UNARY: u64 = 56;
    pub const CALL_AND_BRANCH: u64 = 57;
    pub const FREEZE: u64 = 58;
    pub const ATOMIC_UPDATE: u64 = 59;
    pub const LABEL_USERS: u64 = 60;
    pub const FIRST_DEBUG_RECORD: u64 = 61;
    pub const LAST_DEBUG_RECORD: u64 = 66;

    /// Where things start among the bits of a call's marks.
    pub const CONVENTION: u64 = 1;
    pub const MUST_TAIL: u64 = 14;
    pub const HAS_FLOAT_FLAGS: u64 = 17;
    pub const CONVENTION_MASK: u64 = 0x3ff;
}
