//! Variables, aliases and the headers of functions.

use super::attributes::{AttributeList, calling_convention, encoded_alignment};
use super::outline::{GlobalRecord, Kind, Outline};
use super::stream::{Extent, Fields, damaged, look_up};
use super::types::{FunctionType, check_address_space};
use super::{Reader, block, within};
use crate::error::{Result, refuse};
use crate::records::{Comdat, Global, Header, Prototype, Traits, TypeId};
use crate::translate::{Globals, Variable};
use rivus_ir_cfg::{Linkage, Symbol, Visibility};
use std::borrow::Cow;

pub struct Declaration<'b> {
    record: &'b GlobalRecord,
    name: Cow<'b, [u8]>,
    pub global: Global,
    /// The number of its value.
    pub value: usize,
}

pub struct Definition<'b> {
    pub symbol: Symbol,
    pub name: &'b [u8],
    pub ty: &'b FunctionType,
    /// The number of that value.
    pub personality: Option<u64>,
    pub body: Extent,
}

/// The globals in the order of the text form, which also gives numbers to those that have no name.
pub fn name_all<'b>(outline: &'b Outline) -> Result<Vec<Declaration<'b>>> {
    let mut records: Vec<_> = outline.globals.iter().enumerate().collect();
    records.sort_by_key(|(_, record)| record.kind);
    let (mut symbols, mut intrinsics, mut unnamed) = (0.., 0.., 0u32..);
    let next = |numbers: &mut std::ops::RangeFrom<u32>| numbers.next().expect("a range without an end goes on");
    let declare = |(value, record): (usize, &'b GlobalRecord)| {
        let name = match outline.name(Fields(&record.fields).optional()).map_err(|fault| fault.at(record.position))? {
            [] => next(&mut unnamed).to_string().into_bytes().into(),
            name => Cow::Borrowed(name),
        };
        let global = match record.kind {
            _ if !name.starts_with(b"llvm.") => Global::Symbol(Symbol::from_u32(next(&mut symbols))),
            Kind::Function => Global::Intrinsic(next(&mut intrinsics)),
            _ => Global::Reserved,
        };
        Ok(Declaration { record, name, global, value })
    };
    records.into_iter().map(declare).collect()
}

impl<'b> Reader<'b> {
    /// Declares every global, and pairs the functions that are defined with their bodies.
    pub(super) fn declare_all(
        &mut self,
        outline: &Outline,
        declarations: &'b [Declaration],
        globals: &mut Globals,
    ) -> Result<Vec<Definition<'b>>> {
        let (mut bodies, mut definitions) = (outline.blocks(block::FUNCTION), Vec::new());
        for declaration @ Declaration { record, name, global, .. } in declarations {
            self.body.clear();
            self.position = record.position;
            let defined = self.declare(outline, declaration, globals).and_then(|defined| match (defined, *global) {
                (None, _) => Ok(None),
                (Some((ty, personality)), Global::Symbol(symbol)) => {
                    let body = bodies.next().ok_or_else(|| damaged("a body is missing"))?;
                    Ok(Some(Definition { symbol, name, ty, personality, body }))
                }
                _ => refuse!("an intrinsic cannot be defined"),
            });
            definitions.extend(defined.map_err(|fault| within(fault.at(record.position), record.kind, name))?);
        }
        bodies.next().map_or(Ok(definitions), |body| Err(damaged("a body has no function").at(body.position())))
    }

    /// Gives the type and the personality of a function that is defined.
    fn declare(
        &mut self,
        outline: &Outline,
        it: &Declaration,
        globals: &mut Globals,
    ) -> Result<Option<(&'b FunctionType, Option<u64>)>> {
        let Ok(name) = str::from_utf8(&it.name) else { refuse!("unsupported name, which is not UTF-8") };
        let mut fields = Fields(&it.record.fields);
        let [_, _, ty] = fields.take()?;
        let header = |properties: Properties| properties.header(outline, it);
        match it.record.kind {
            Kind::Variable => {
                let [flags, initializer, linkage, align, section] = fields.take()?;
                let [visibility, thread_local, _, set_elsewhere, dll, comdat, attributes, dso_local] =
                    fields.optional();
                if !matches!(fields.optional(), [_, 0, _, 0]) {
                    refuse!("unsupported partition or code model of a variable");
                }
                check_address_space(flags >> 2)?;
                self.tables.attributes.get(attributes)?;
                let header =
                    header(Properties { linkage, align, section, visibility, thread_local, dll, comdat, dso_local })?;
                let (ty, is_constant, is_set_elsewhere) =
                    (self.tables.types.plain(ty)?, flags & 1 != 0, set_elsewhere != 0);
                let initializer = initializer.checked_sub(1).map(|id| self.typed_constant(id, ty, 0)).transpose()?;
                let variable = Variable { header, ty, is_constant, is_set_elsewhere, initializer };
                match it.global {
                    Global::Symbol(_) => globals.declare_variable(name, variable, &self.types, &self.body)?,
                    _ => globals.obey_reserved(name, variable, &self.types, &self.body)?,
                }
            }
            Kind::Alias | Kind::Ifunc if matches!(it.global, Global::Reserved) => refuse!("this name is reserved"),
            kind @ (Kind::Alias | Kind::Ifunc) => {
                let [space, target, linkage, visibility] = fields.take()?;
                let [dll, thread_local, _, dso_local] = match kind {
                    Kind::Alias => fields.optional(),
                    _ => [0, 0, 0, fields.optional::<1>()[0]],
                };
                check_address_space(space)?;
                let header =
                    header(Properties { linkage, visibility, thread_local, dll, dso_local, ..Properties::default() })?;
                let target = self.typed_constant(target, TypeId::PTR, 0)?;
                let declare = if kind == Kind::Alias { Globals::declare_alias } else { Globals::declare_ifunc };
                declare(globals, name, header, &target, &self.types, &self.body)?;
            }
            Kind::Function => {
                let [convention, is_declaration, linkage, attributes, align, section, visibility] = fields.take()?;
                let [collector, _, prologue, dll, comdat, prefix, personality, dso_local, space] = fields.optional();
                if collector | prologue | prefix != 0 {
                    refuse!("unsupported attribute `gc`, `prologue` or `prefix`");
                }
                check_address_space(space)?;
                let header = header(Properties {
                    linkage,
                    align,
                    section,
                    visibility,
                    thread_local: 0,
                    dll,
                    comdat,
                    dso_local,
                })?;
                let ty = self.tables.types.function(ty)?;
                let prototype = prototype(ty, self.tables.attributes.get(attributes)?, calling_convention(convention)?);
                match it.global {
                    Global::Intrinsic(_) => globals.declare_intrinsic(name, &prototype, &self.types)?,
                    _ => globals.declare_function(name, header, &prototype, is_declaration == 0, &self.types)?,
                }
                return Ok((is_declaration == 0).then_some((ty, personality.checked_sub(1))));
            }
        }
        Ok(None)
    }
}

fn prototype(ty: &FunctionType, attributes: &AttributeList, mut traits: Traits) -> Prototype {
    traits.set(Traits::VARIADIC, ty.variadic);
    let mut all = [&ty.result].into_iter().chain(&ty.params).copied().zip(attributes.passings());
    let result = all.next().expect("the result comes first");
    Prototype { result, params: all.collect(), traits: traits | attributes.traits }
}

/// The fields that every kind of global may have.
#[derive(Default)]
struct Properties {
    linkage: u64,
    align: u64,
    section: u64,
    visibility: u64,
    thread_local: u64,
    dll: u64,
    comdat: u64,
    dso_local: u64,
}

impl Properties {
    fn header(self, outline: &Outline, declaration: &Declaration) -> Result<Header> {
        const EXTERN_WEAK: u64 = 7;
        const APPENDING: u64 = 2;
        const INITIAL_EXEC: u64 = 3;
        let linkage = match self.linkage {
            _ if self.dll != 0 => refuse!("unsupported linkage `dllimport` or `dllexport`"),
            0 => Linkage::External,
            APPENDING if matches!(declaration.global, Global::Reserved) => Linkage::External,
            3 | 9 => Linkage::Internal,
            EXTERN_WEAK | 16 | 18 => Linkage::Weak,
            8 => Linkage::Common,
            12 => Linkage::AvailableExternally,
            17 => Linkage::WeakOdr,
            19 => Linkage::LinkOnceOdr,
            other => refuse!("unsupported linkage {other}"),
        };
        let visibility =
            *look_up(&[Visibility::Default, Visibility::Hidden, Visibility::Protected], self.visibility, "visibility")?;
        // The text form leaves out what is implied.
        let is_implied = linkage == Linkage::Internal || self.visibility != 0 && self.linkage != EXTERN_WEAK;
        let mut header = Header {
            linkage,
            visibility,
            dso_local: self.dso_local != 0 && !is_implied,
            thread_local: self.thread_local != 0,
            has_exec_model: self.thread_local >= INITIAL_EXEC,
            comdat: None,
            align: encoded_alignment(self.align)?,
            section: None,
            position: declaration.record.position,
        };
        if let Some(index) = self.section.checked_sub(1) {
            header.set_section(look_up(&outline.sections, index, "section")?)?;
        }
        if let Some(index) = self.comdat.checked_sub(1) {
            header.comdat = Some(Comdat::named(outline.name(*look_up(&outline.comdats, index, "comdat")?)?)?);
        }
        Ok(header)
    }
}
