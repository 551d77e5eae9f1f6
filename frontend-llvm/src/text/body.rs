//! The blocks of a function, and its local names.

use super::cursor::Name;
use super::name_table::NameTable;
use super::{Parser, expect_end};
use crate::error::{Fault, Result, refuse};
use crate::lines::Mention;
use crate::records::{Local, NONE, Operand, Span, TypeId, Val};
use rivus_ir_cfg::{Label, Symbol};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// Few functions have fewer bytes of text for each instruction.
const SHORT_LINE: usize = 24;

/// Which local each name stands for.
#[derive(Default)]
pub struct LocalNames<'t> {
    /// By number, so that the usual names need no hashing.
    numbered: Vec<u32>,
    /// Numbers from here on are too large for this function to have used them all, and count as text.
    dense_limit: u32,
    named: NameTable,
    next_number: u32,
    /// Each local that was used before its definition, and where.
    forward_uses: Vec<(u32, u32)>,
    /// Between functions: the label that data has given to each block name.
    data_labels: FxHashMap<(Symbol, Cow<'t, [u8]>), Label>,
    /// The label of each local block whose address is taken.
    labels: FxHashMap<u32, Label>,
}

impl<'t> LocalNames<'t> {
    fn reset(&mut self, function_size: usize) {
        self.numbered.clear();
        self.dense_limit = function_size as u32;
        self.named.reset(function_size);
        self.next_number = 0;
        self.forward_uses.clear();
        self.labels = FxHashMap::default();
    }

    /// The entry for a name, which is [`NONE`] if it is new.
    #[inline(always)]
    fn entry(&mut self, name: Name<'t>) -> &mut u32 {
        match name {
            Name::Number(number) if (number as usize) < self.numbered.len() => &mut self.numbered[number as usize],
            name => self.rarer_entry(name),
        }
    }

    fn rarer_entry(&mut self, name: Name<'t>) -> &mut u32 {
        match name {
            Name::Number(number) if number < self.dense_limit => {
                self.numbered.resize((number as usize + 64).min(self.dense_limit as usize), NONE);
                &mut self.numbered[number as usize]
            }
            // No name can hold a zero byte, so these keys are distinct.
            Name::Number(number) => self.named.entry(format!("\0{number}").as_bytes()),
            Name::Text(text) => self.named.entry(&text),
        }
    }
}

impl<'t> Parser<'t> {
    /// Reads a definition into the body, and gives the type of its result.
    pub(super) fn function(&mut self, symbol: Symbol) -> Result<TypeId> {
        self.function = Some(symbol);
        self.names.reset(self.at.rest().len());
        self.body.reserve(self.at.rest().len() / SHORT_LINE);
        let (_, prototype) = self.function_header()?;
        self.body.param_count = self.body.locals.len();
        let subprogram = self.body.mentions.drain(..).next_back();

        let header_end = self.at;
        for position in self.taken_labels.remove(&symbol).unwrap_or_default() {
            self.at = self.scope.text.revisit(position);
            self.take_label(symbol)?;
        }
        self.at = header_end;

        self.at.expect(b'{')?;
        loop {
            self.block()?;
            while self.at.eat_word(b"uselistorder") {
                self.at.skip_line();
            }
            if self.at.eat(b'}') {
                break;
            }
        }
        expect_end(&self.at)?;
        let mut undefined =
            self.names.forward_uses.iter().filter(|used| self.body.locals[used.0 as usize].block == NONE);
        if let Some(&(_, position)) = undefined.next() {
            return Err(self.scope.text.revisit(position).undefined());
        }
        if let (Some(lines), Some((_, Mention::Node(subprogram)))) = (&self.scope.lines, subprogram) {
            self.resolver.locate(lines, self.scope, subprogram, &mut self.body)?;
        }
        Ok(prototype.result.ty)
    }

    fn block(&mut self) -> Result<()> {
        let position = self.at.position();
        let name = if self.is_at_label() { Some(self.at.local_name()?) } else { None };
        if name.is_some() {
            self.at.expect(b':')?;
        }
        self.define_local(name, TypeId::LABEL, position)?;

        let start = self.body.instructions.len();
        loop {
            let position = self.at.position();
            let name = match self.at.peek() {
                b'%' => {
                    self.at.skip_sigil();
                    let name = self.at.local_name()?;
                    self.at.expect(b'=')?;
                    Some(name)
                }
                b'#' => {
                    self.skip_debug_record()?;
                    continue;
                }
                _ => None,
            };
            let mut instruction = self.instruction().map_err(|fault| fault.at(position))?;
            if instruction.ty != TypeId::VOID {
                instruction.result = self.define_local(name, instruction.ty, position)?;
                self.body.locals[instruction.result as usize].instruction = self.body.instructions.len() as u32;
            } else if name.is_some() {
                return Err(Fault::new("this instruction has no result to name").at(position));
            }
            self.body.instructions.push(instruction);
            if instruction.opcode.is_terminator() {
                self.body.blocks.push(Span::since(start, &self.body.instructions));
                return Ok(());
            }
        }
    }

    pub(super) fn is_at_label(&self) -> bool {
        let mut after = self.at;
        match after.peek_word().len() {
            0 => after.peek() == b'"' && after.raw_string().is_ok() && after.peek() == b':',
            len => after.peek_at(len) == b':',
        }
    }

    /// Defines a local in the current block. One without a name takes the next number.
    #[inline(always)]
    pub(super) fn define_local(&mut self, name: Option<Name<'t>>, ty: TypeId, position: u32) -> Result<u32> {
        let name = name.unwrap_or(Name::Number(self.names.next_number));
        if let Name::Number(number) = name {
            self.names.next_number = number.saturating_add(1);
        }
        let block = self.body.blocks.len() as u32;
        let entry = self.names.entry(name);
        if *entry == NONE {
            *entry = self.body.locals.len() as u32;
            self.body.locals.push(Local { ty, block, instruction: NONE });
            return Ok(*entry);
        }
        let id = *entry;
        let local = &mut self.body.locals[id as usize];
        if local.block != NONE {
            return Err(self.at.revisit(position).redefined());
        } else if local.ty != ty {
            let used_as = local.ty;
            let first_use = self.names.forward_uses.iter().find(|used| used.0 == id).map_or(position, |used| used.1);
            return Err(self.misused(first_use, ty, used_as));
        }
        local.block = block;
        Ok(id)
    }

    /// Reads a name with a `%`, used at a type.
    #[inline(always)]
    pub(super) fn use_local(&mut self, ty: TypeId) -> Result<u32> {
        let position = self.at.position();
        let name = self.at.sigil(b'%')?.local_name()?;
        let entry = self.names.entry(name);
        match self.body.locals.get(*entry as usize) {
            Some(local) if local.ty == ty => Ok(*entry),
            Some(&Local { ty: actual, .. }) => Err(self.misused(position, actual, ty)),
            None => {
                let id = self.body.locals.len() as u32;
                *entry = id;
                self.body.locals.push(Local { ty, block: NONE, instruction: NONE });
                self.names.forward_uses.push((id, position));
                Ok(id)
            }
        }
    }

    #[cold]
    fn misused(&self, position: u32, actual: TypeId, used_as: TypeId) -> Fault {
        let at = self.scope.text.revisit(position);
        let (actual, used_as) = (self.types.name(actual), self.types.name(used_as));
        at.fault(format_args!("`{}` has type `{actual}`, but is used as `{used_as}`", at.token()))
    }

    /// The name of a block, as an operand.
    #[inline]
    pub(super) fn block_name(&mut self) -> Result<Operand> {
        Ok(Operand { ty: TypeId::LABEL, value: Val::Local(self.use_local(TypeId::LABEL)?) })
    }

    /// Reads the block of a `blockaddress`. Data is read first and numbers its labels; the function goes on from there.
    pub(super) fn take_label(&mut self, function: Symbol) -> Result<Label> {
        let push = |list: &mut Vec<u32>, item| {
            list.push(item);
            Label::from_u32(list.len() as u32 - 1)
        };
        match self.function {
            None => {
                let position = self.at.position();
                let name = self.at.sigil(b'%')?.name()?;
                let entry = self.names.data_labels.entry((function, name));
                Ok(*entry.or_insert_with(|| push(self.taken_labels.entry(function).or_default(), position)))
            }
            Some(current) if current == function => {
                let local = self.use_local(TypeId::LABEL)?;
                Ok(*self.names.labels.entry(local).or_insert_with(|| push(&mut self.body.labels, local)))
            }
            Some(_) => refuse!("unsupported `blockaddress` of another function"),
        }
    }
}
