//! The blocks of a function, and the numbers of its values.

use super::globals::Definition;
use super::instructions::record;
use super::outline::check_harmless;
use super::stream::{Entry, Fields, damaged};
use super::{Reader, block};
use crate::error::Result;
use crate::records::{Local, NONE, Operand, Span, TypeId, Val};

/// No instruction is written in fewer bits.
const LEAST_BITS: usize = 2;

/// Few functions have fewer bits for each instruction.
const FEW_BITS: usize = 32;

/// How values map to locals, which are the parameters, then the blocks, then the results.
#[derive(Default)]
pub struct Numbering {
    blocks: u32,
    /// The number of the first result.
    first_result: u32,
    /// The number of the next, which most operands count back from.
    pub next: u32,
    /// The most results that fit in the function's bits.
    limit: usize,
    /// Whether the next call has an operand bundle.
    pub has_bundle: bool,
}

impl Reader<'_> {
    /// Reads a definition into the body, and gives the type of its result.
    pub(super) fn function(&mut self, definition: &Definition) -> Result<TypeId> {
        let (tables, params) = (self.tables, &definition.ty.params);
        self.function = Some(definition.symbol);
        self.constants.clear();
        self.body.clear();
        self.body.reserve(definition.body.bits() / FEW_BITS);
        self.body.param_count = params.len();
        self.body.personality = definition.personality.map(|id| self.typed_constant(id, TypeId::PTR, 0)).transpose()?;
        self.body.locals.extend(params.iter().map(|&ty| Local { ty, block: 0, instruction: NONE }));
        let (next, limit) = ((tables.constants.len() + params.len()) as u32, definition.body.bits() / LEAST_BITS);
        self.numbering = Numbering { blocks: 0, first_result: next, next, limit, has_bundle: false };

        let (mut records, mut fields) = (tables.stream.open(definition.body), Vec::new());
        self.own_metadata = Default::default();
        while let Some(entry) = records.next(&mut fields)? {
            self.position = records.position;
            match entry {
                Entry::Record(code) => self.record(code, Fields(&fields)).map_err(|it| it.at(records.position))?,
                Entry::Block(extent) => match extent.kind {
                    block::CONSTANTS if self.body.instructions.is_empty() => {
                        self.constants.read(tables.stream.open(extent), &tables.types)?;
                        self.numbering.first_result = next + self.constants.len() as u32;
                        self.numbering.next = self.numbering.first_result;
                    }
                    block::METADATA | block::ATTACHMENTS if !tables.needs_metadata => {}
                    block::METADATA => self.own_metadata.read(tables.stream.open(extent))?,
                    block::ATTACHMENTS => self.attach(extent)?,
                    _ => check_harmless(extent)?,
                },
            }
        }

        if self.body.blocks.is_empty() || self.body.blocks.len() != self.numbering.blocks as usize {
            return Err(damaged("a function has fewer blocks than it says"));
        } else if self.body.locals.len() != self.local_of(self.numbering.next) {
            return Err(damaged("a value is used but never defined"));
        }
        for block in self.taken_labels.remove(&definition.symbol).unwrap_or_default() {
            self.body.labels.push(self.block_local(block)?);
        }
        Ok(definition.ty.result)
    }

    #[inline]
    fn record(&mut self, code: u64, mut fields: Fields) -> Result<()> {
        match code {
            record::BLOCK_COUNT => {
                let count = fields.next()?;
                if self.numbering.blocks != 0 || count > self.numbering.limit as u64 {
                    return Err(damaged("a function has an impossible number of blocks"));
                }
                self.numbering.blocks = count as u32;
                self.body.locals.extend((0..count as u32).map(|block| Local {
                    ty: TypeId::LABEL,
                    block,
                    instruction: NONE,
                }));
            }
            record::LOCATION => self.mention_location(Some(fields))?,
            record::SAME_LOCATION => self.mention_location(None)?,
            record::BUNDLE => self.numbering.has_bundle = true,
            record::LABEL_USERS | record::FIRST_DEBUG_RECORD..=record::LAST_DEBUG_RECORD => {}
            _ if self.body.blocks.len() == self.numbering.blocks as usize => {
                return Err(damaged("an instruction is outside all blocks"));
            }
            _ => {
                let mut instruction = self.instruction(code, fields)?;
                if instruction.ty != TypeId::VOID {
                    instruction.result = self.define(instruction.ty)?;
                }
                self.body.instructions.push(instruction);
                if instruction.opcode.is_terminator() {
                    let start = self.body.blocks.last().map_or(0, |previous| previous.end as usize);
                    self.body.blocks.push(Span::since(start, &self.body.instructions));
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn define(&mut self, ty: TypeId) -> Result<u32> {
        let index = self.local_of(self.numbering.next);
        let local =
            Local { ty, block: self.body.blocks.len() as u32, instruction: self.body.instructions.len() as u32 };
        self.numbering.next += 1;
        match self.body.locals.get_mut(index) {
            None => self.body.locals.push(local),
            Some(used) if used.ty == ty || used.ty == TypeId::VOID => *used = local,
            Some(&mut Local { ty: used_as, .. }) => return Err(self.misused(ty, used_as)),
        }
        Ok(index as u32)
    }

    #[inline]
    fn local_of(&self, result: u32) -> usize {
        self.body.param_count + self.numbering.blocks as usize + (result - self.numbering.first_result) as usize
    }

    /// The number of the value that a field counts back to.
    #[inline]
    pub(super) fn relative(&self, field: u64) -> u32 {
        self.numbering.next.wrapping_sub(field as u32)
    }

    /// A value, and then its type if it is not defined yet.
    #[inline]
    pub(super) fn operand(&mut self, fields: &mut Fields) -> Result<Operand> {
        let id = self.relative(fields.next()?);
        if id < self.numbering.next {
            self.earlier(id)
        } else {
            self.value_type(fields).and_then(|ty| self.later(id, ty))
        }
    }

    /// A value whose type is known.
    #[inline]
    pub(super) fn operand_of(&mut self, ty: TypeId, fields: &mut Fields) -> Result<Operand> {
        self.value(self.relative(fields.next()?), ty)
    }

    #[inline]
    pub(super) fn value(&mut self, id: u32, ty: TypeId) -> Result<Operand> {
        if id < self.numbering.next {
            self.earlier(id).and_then(|it| self.require_type(it, ty))
        } else {
            self.later(id, ty)
        }
    }

    /// Whether a value is a global or a constant.
    #[inline]
    pub(super) fn is_constant(&self, id: u32) -> bool {
        id < self.numbering.first_result
            && (id as usize).wrapping_sub(self.tables.constants.len()) >= self.body.param_count
    }

    #[inline(always)]
    fn earlier(&mut self, id: u32) -> Result<Operand> {
        let operand = if self.is_constant(id) {
            self.constant(id.into(), 0)?
        } else {
            let index = if id < self.numbering.first_result {
                id as usize - self.tables.constants.len()
            } else {
                self.local_of(id)
            };
            Operand { ty: self.body.locals[index].ty, value: Val::Local(index as u32) }
        };
        self.types.check_first_class(operand.ty).map(|()| operand)
    }

    fn later(&mut self, id: u32, ty: TypeId) -> Result<Operand> {
        if (id - self.numbering.first_result) as usize > self.numbering.limit {
            return Err(damaged("a value is used but never defined"));
        }
        let (index, locals) = (self.local_of(id), &mut self.body.locals);
        locals.resize(locals.len().max(index + 1), Local { ty: TypeId::VOID, block: NONE, instruction: NONE });
        match std::mem::replace(&mut locals[index].ty, ty) {
            used_as if used_as != ty && used_as != TypeId::VOID => Err(self.misused(used_as, ty)),
            _ => Ok(Operand { ty, value: Val::Local(index as u32) }),
        }
    }

    /// A type that a value can have.
    #[inline]
    pub(super) fn value_type(&self, fields: &mut Fields) -> Result<TypeId> {
        let ty = self.tables.types.plain(fields.next()?)?;
        self.types.check_first_class(ty).map(|()| ty)
    }

    #[inline]
    pub(super) fn block_operand(&self, block: u64) -> Result<Operand> {
        Ok(Operand { ty: TypeId::LABEL, value: Val::Local(self.block_local(block)?) })
    }

    #[inline]
    fn block_local(&self, block: u64) -> Result<u32> {
        let exists = block < self.numbering.blocks.into();
        if exists { Ok(self.body.param_count as u32 + block as u32) } else { Err(damaged("a block does not exist")) }
    }
}
