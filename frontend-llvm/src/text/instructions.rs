//! Instructions.

use super::Parser;
use crate::error::{Result, refuse};
use crate::records::{Cast, Instruction, NONE, Opcode, Operand, Span, Traits, TypeId, Update, Val, strongest};
use rivus_ir_cfg::{AtomicOrdering, Flags, FloatCond, IntCond, Op, RmwOp};

impl Parser<'_> {
    /// Reads from the opcode to the end of an instruction. The caller defines the result.
    #[inline]
    pub(super) fn instruction(&mut self) -> Result<Instruction> {
        let start = self.at;
        let first = self.body.operands.len();
        let mut flags = Flags::empty();
        let (mut opcode, ty) = match self.at.word() {
            b"load" => {
                let atomic = self.access_flags(&mut flags);
                let ty = self.value_type()?;
                self.next_operand()?;
                if atomic {
                    flags |= self.ordering()?;
                }
                (Opcode::Load, ty)
            }
            b"store" => {
                let atomic = self.access_flags(&mut flags);
                self.push_operand()?;
                self.next_operand()?;
                if atomic {
                    flags |= self.ordering()?;
                }
                (Opcode::Store, TypeId::VOID)
            }
            b"getelementptr" => {
                flags = self.flags();
                let source = self.ty()?;
                self.next_operand()?;
                while self.list_goes_on() {
                    self.push_operand()?;
                }
                (Opcode::GetElementPtr { source }, self.types.of_address(&self.body.operands[first..])?)
            }
            b"br" => (self.branch()?, TypeId::VOID),
            b"call" => self.call(Traits::empty())?,
            b"icmp" => {
                self.at.eat_word(b"samesign");
                (Opcode::Icmp(self.int_condition()?), self.comparison()?)
            }
            b"alloca" => (self.alloca()?, TypeId::PTR),
            word => {
                if let Some(opcode) = binary_op(word) {
                    flags = self.flags();
                    (opcode, self.operand_pair()?)
                } else if let Some(cast) = cast_kind(word) {
                    self.flags();
                    self.push_operand()?;
                    self.at.expect_word(b"to")?;
                    (Opcode::Cast(cast), self.value_type()?)
                } else {
                    self.at = start;
                    self.rarer_instruction(&mut flags)?
                }
            }
        };
        self.instruction_end(&mut opcode)?;
        let operands = Span::since(first, &self.body.operands);
        Ok(Instruction { opcode, flags, ty, result: NONE, operands, position: start.position(), line: start.line() })
    }

    /// Reads the alignment and the metadata that may follow the operands.
    #[inline(always)]
    fn instruction_end(&mut self, opcode: &mut Opcode) -> Result<()> {
        loop {
            let is_alignment = match self.at.eat_exactly(b", align ") {
                true => true,
                false if self.at.eat(b',') => self.at.eat_word(b"align"),
                false => return Ok(()),
            };
            if is_alignment {
                match opcode {
                    Opcode::Alloca { align, .. } => *align = self.at.alignment()?,
                    // An access may have any alignment. LLVM gives one at address zero that of 2^32.
                    Opcode::Load | Opcode::Store | Opcode::Cmpxchg | Opcode::AtomicRmw(_) => _ = self.at.unsigned()?,
                    _ => refuse!("this instruction has no alignment"),
                }
            } else if let (Some(found), Opcode::Br { weights } | Opcode::Switch { weights }) =
                (self.attachment()?, &mut *opcode)
            {
                *weights = found;
            }
        }
    }

    fn rarer_instruction(&mut self, flags: &mut Flags) -> Result<(Opcode, TypeId)> {
        let start = self.at;
        Ok(match self.at.word() {
            b"ret" => {
                let mut after_void = self.at;
                if after_void.eat_word(b"void") && after_void.peek() != b'(' {
                    self.at = after_void;
                } else {
                    self.push_operand()?;
                }
                (Opcode::Ret, TypeId::VOID)
            }
            b"phi" => (Opcode::Phi, self.phi()?),
            b"switch" => (self.switch()?, TypeId::VOID),
            b"indirectbr" => (self.indirect_branch()?, TypeId::VOID),
            b"unreachable" => (Opcode::Unreachable, TypeId::VOID),
            word @ (b"tail" | b"notail" | b"musttail") => {
                self.at.expect_word(b"call")?;
                self.call(if word == b"musttail" { Traits::MUST_TAIL } else { Traits::empty() })?
            }
            b"select" => {
                self.flags();
                self.push_operand()?;
                let ty = self.next_operand()?;
                self.next_operand()?;
                (Opcode::Select, ty)
            }
            b"fcmp" => {
                self.flags();
                (Opcode::Fcmp(self.float_condition()?), self.comparison()?)
            }
            b"fneg" => {
                self.flags();
                (Opcode::FNeg, self.push_operand()?)
            }
            b"freeze" => (Opcode::Freeze, self.push_operand()?),
            b"extractvalue" => {
                let aggregate = self.push_operand()?;
                (Opcode::ExtractValue, self.member_path(aggregate)?)
            }
            b"insertvalue" => {
                let aggregate = self.push_operand()?;
                self.next_operand()?;
                self.member_path(aggregate)?;
                (Opcode::InsertValue, aggregate)
            }
            b"extractelement" => {
                let vector = self.push_operand()?;
                self.next_operand()?;
                (Opcode::ExtractElement, self.types.lane(vector))
            }
            b"insertelement" => {
                let vector = self.push_operand()?;
                self.next_operand()?;
                self.next_operand()?;
                (Opcode::InsertElement, vector)
            }
            b"shufflevector" => {
                let vector = self.push_operand()?;
                self.next_operand()?;
                let mask = self.next_operand()?;
                (Opcode::ShuffleVector, self.types.with_lanes_of(mask, self.types.lane(vector))?)
            }
            b"va_arg" => {
                self.push_operand()?;
                self.at.expect(b',')?;
                (Opcode::VaArg, self.value_type()?)
            }
            b"fence" => {
                let binds_processor = !self.at.starts_with(b"syncscope(\"singlethread\")");
                *flags = Some(self.ordering()?).filter(|_| binds_processor).unwrap_or_default();
                (Opcode::Fence, TypeId::VOID)
            }
            b"cmpxchg" => {
                self.at.eat_word(b"weak");
                self.access_flags(flags);
                self.push_operand()?;
                let ty = self.next_operand()?;
                self.next_operand()?;
                *flags |= strongest(self.ordering()?, self.ordering()?);
                (Opcode::Cmpxchg, self.types.literal_struct(&[ty, TypeId::I1], false)?)
            }
            b"atomicrmw" => {
                self.access_flags(flags);
                let update = self.at.keyword(update_kind).ok_or_else(|| self.at.unsupported("atomic operation"))?;
                self.push_operand()?;
                let ty = self.next_operand()?;
                *flags |= self.ordering()?;
                (Opcode::AtomicRmw(update), ty)
            }
            b"invoke" => self.invoke()?,
            b"landingpad" => self.landing_pad()?,
            b"resume" => self.push_operand().map(|_| (Opcode::Resume, TypeId::VOID))?,
            b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad" | b"cleanupret" => {
                return Err(
                    start.fault(format_args!("unsupported exception handling of Windows (`{}`)", start.token()))
                );
            }
            b"callbr" => self.call_and_branch()?,
            _ => {
                self.at = start;
                let ends_block = start.peek() == b'}' || self.is_at_label();
                return Err(start.expected(if ends_block {
                    "a terminator to end the block"
                } else {
                    "an instruction"
                }));
            }
        })
    }

    /// Reads a type and a value into the operands, and gives the type.
    fn push_operand(&mut self) -> Result<TypeId> {
        let operand = self.operand()?;
        self.body.operands.push(operand);
        Ok(operand.ty)
    }

    #[inline]
    fn next_operand(&mut self) -> Result<TypeId> {
        self.at.expect(b',')?;
        self.push_operand()
    }

    /// Reads `T a, b`.
    fn operand_pair(&mut self) -> Result<TypeId> {
        let ty = self.push_operand()?;
        self.at.expect(b',')?;
        let second = self.operand_of(ty)?;
        self.body.operands.push(second);
        Ok(ty)
    }

    fn comparison(&mut self) -> Result<TypeId> {
        let compared = self.operand_pair()?;
        self.types.with_lanes_of(compared, TypeId::I1)
    }

    /// Steps over a comma, unless an alignment or metadata follows it.
    #[inline]
    fn list_goes_on(&mut self) -> bool {
        let mut after = self.at;
        let goes_on = after.eat(b',') && !matches!(after.peek(), b'!' | b'a');
        if goes_on {
            self.at = after;
        }
        goes_on
    }

    #[inline]
    pub(super) fn push_label(&mut self) -> Result<()> {
        self.at.expect_word(b"label")?;
        let block = self.block_name()?;
        self.body.operands.push(block);
        Ok(())
    }

    fn branch(&mut self) -> Result<Opcode> {
        if self.at.peek() != b'l' {
            self.push_operand()?;
            self.at.expect(b',')?;
            self.push_label()?;
            self.at.expect(b',')?;
        }
        self.push_label().map(|()| Opcode::Br { weights: Span::default() })
    }

    fn switch(&mut self) -> Result<Opcode> {
        self.push_operand()?;
        self.at.expect(b',')?;
        self.push_label()?;
        self.at.expect(b'[')?;
        while !self.at.eat(b']') {
            self.push_operand()?;
            self.at.expect(b',')?;
            self.push_label()?;
        }
        Ok(Opcode::Switch { weights: Span::default() })
    }

    fn indirect_branch(&mut self) -> Result<Opcode> {
        self.push_operand()?;
        self.at.expect(b',')?;
        self.push_label_list().map(|()| Opcode::IndirectBr)
    }

    pub(super) fn push_label_list(&mut self) -> Result<()> {
        self.at.expect(b'[')?;
        let mut more = !self.at.eat(b']');
        while more {
            self.push_label()?;
            more = self.at.list_continues(b']')?;
        }
        Ok(())
    }

    fn phi(&mut self) -> Result<TypeId> {
        self.flags();
        let ty = self.value_type()?;
        let mut more = self.at.peek() == b'[';
        while more {
            self.at.expect(b'[')?;
            let value = self.operand_of(ty)?;
            self.at.expect(b',')?;
            let block = self.block_name()?;
            self.at.expect(b']')?;
            self.body.operands.extend([value, block]);
            more = self.list_goes_on();
        }
        Ok(ty)
    }

    fn alloca(&mut self) -> Result<Opcode> {
        if matches!(self.at.peek_word(), b"inalloca" | b"swifterror") {
            return Err(self.at.unsupported("kind of `alloca`"));
        }
        let element = self.ty()?;
        let count = if self.list_goes_on() { self.operand()? } else { Operand { ty: TypeId::I32, value: Val::Int(1) } };
        self.body.operands.push(count);
        Ok(Opcode::Alloca { element, align: 0 })
    }

    /// Reads the indices of `extractvalue` or `insertvalue`, and gives the type that they lead to.
    fn member_path(&mut self, mut ty: TypeId) -> Result<TypeId> {
        self.at.expect(b',')?;
        loop {
            let index = self.at.unsigned()?;
            ty = self.types.aggregate_member(ty, index)?.ty;
            self.body.operands.push(Operand { ty: TypeId::I64, value: Val::Int(index as i64) });
            if !self.list_goes_on() {
                return self.types.check_first_class(ty).map(|()| ty);
            }
        }
    }

    /// Reads the promises of any instruction. Those that Rivus has no flag for are safe to forget.
    #[inline]
    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = if self.at.eat_exactly(b"inbounds nuw ") { Flags::NSW | Flags::NUW } else { Flags::empty() };
        while !self.at.peek_at(1).is_ascii_digit()
            && self.at.peek() != b'%'
            && let Some(flag) = self.at.keyword(flag)
        {
            flags |= flag;
        }
        flags
    }

    /// Reads `atomic` and `volatile`, and says whether an ordering will follow.
    #[inline(always)]
    fn access_flags(&mut self, flags: &mut Flags) -> bool {
        if !matches!(self.at.peek(), b'a' | b'v') {
            return false;
        }
        let atomic = self.at.eat_word(b"atomic");
        flags.set(Flags::VOLATILE, self.at.eat_word(b"volatile"));
        atomic
    }

    fn ordering(&mut self) -> Result<Flags> {
        if self.at.eat_word(b"syncscope") {
            self.at.skip_tree()?;
        }
        let ordering = self.at.keyword(|word| match word {
            b"unordered" | b"monotonic" => Some(AtomicOrdering::Relaxed),
            b"acquire" => Some(AtomicOrdering::Acquire),
            b"release" => Some(AtomicOrdering::Release),
            b"acq_rel" => Some(AtomicOrdering::AcqRel),
            b"seq_cst" => Some(AtomicOrdering::SeqCst),
            _ => None,
        });
        ordering.map(Flags::atomic).ok_or_else(|| self.at.expected("an atomic ordering"))
    }

    pub(super) fn int_condition(&mut self) -> Result<IntCond> {
        let find = |word: &[u8]| IntCond::ALL.iter().copied().find(|cond| cond.name().bytes().eq(word.iter().copied()));
        self.at.keyword(find).ok_or_else(|| self.at.expected("an integer comparison"))
    }

    pub(super) fn float_condition(&mut self) -> Result<FloatCond> {
        let find = |word: &[u8]| FloatCond::ALL.iter().copied().find(|cond| cond.name().as_bytes() == word);
        self.at.keyword(find).ok_or_else(|| self.at.expected("a floating-point comparison"))
    }
}

fn flag(word: &[u8]) -> Option<Flags> {
    match word {
        b"nsw" | b"inbounds" | b"nusw" => Some(Flags::NSW),
        b"nuw" => Some(Flags::NUW),
        b"exact" => Some(Flags::EXACT),
        b"disjoint" | b"nneg" | b"fast" | b"nnan" | b"ninf" | b"nsz" | b"arcp" | b"contract" | b"afn" | b"reassoc" => {
            Some(Flags::empty())
        }
        _ => None,
    }
}

#[inline]
pub fn binary_op(word: &[u8]) -> Option<Opcode> {
    Some(match word {
        b"add" => Opcode::IntBinary(Op::Add),
        b"sub" => Opcode::IntBinary(Op::Sub),
        b"mul" => Opcode::IntBinary(Op::Mul),
        b"sdiv" => Opcode::IntBinary(Op::SDiv),
        b"udiv" => Opcode::IntBinary(Op::UDiv),
        b"srem" => Opcode::IntBinary(Op::SRem),
        b"urem" => Opcode::IntBinary(Op::URem),
        b"and" => Opcode::IntBinary(Op::And),
        b"or" => Opcode::IntBinary(Op::Or),
        b"xor" => Opcode::IntBinary(Op::Xor),
        b"shl" => Opcode::IntBinary(Op::Shl),
        b"lshr" => Opcode::IntBinary(Op::LShr),
        b"ashr" => Opcode::IntBinary(Op::AShr),
        b"fadd" => Opcode::FloatBinary(Op::FAdd),
        b"fsub" => Opcode::FloatBinary(Op::FSub),
        b"fmul" => Opcode::FloatBinary(Op::FMul),
        b"fdiv" => Opcode::FloatBinary(Op::FDiv),
        b"frem" => Opcode::FloatBinary(Op::FRem),
        _ => return None,
    })
}

#[inline]
pub fn cast_kind(word: &[u8]) -> Option<Cast> {
    Some(match word {
        b"trunc" => Cast::Trunc,
        b"zext" => Cast::ZExt,
        b"sext" => Cast::SExt,
        b"fptrunc" => Cast::FpTrunc,
        b"fpext" => Cast::FpExt,
        b"fptoui" => Cast::FpToUi,
        b"fptosi" => Cast::FpToSi,
        b"uitofp" => Cast::UiToFp,
        b"sitofp" => Cast::SiToFp,
        b"ptrtoint" | b"ptrtoaddr" => Cast::PtrToInt,
        b"inttoptr" => Cast::IntToPtr,
        b"bitcast" | b"addrspacecast" => Cast::Bitcast,
        _ => return None,
    })
}

fn update_kind(word: &[u8]) -> Option<Update> {
    Some(match word {
        b"max" => Update::Int(RmwOp::SMax),
        b"min" => Update::Int(RmwOp::SMin),
        b"fadd" => Update::Float(Op::FAdd),
        b"fsub" => Update::Float(Op::FSub),
        b"fmax" => Update::FloatExtreme(FloatCond::Olt),
        b"fmin" => Update::FloatExtreme(FloatCond::Ogt),
        _ => Update::Int(*RmwOp::ALL.iter().find(|op| op.name().as_bytes() == word)?),
    })
}
