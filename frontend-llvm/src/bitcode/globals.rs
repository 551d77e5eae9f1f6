//! Variables, aliases and the headers of functions.

use super::attributes::{AttributeList, calling_convention, encoded_alignment};
use super::outline::{GlobalRecord, Kind, Outline};
use super::stream::{Extent, Fields, damaged, look_up};
use super::types::{FunctionType, check_address_space};
use super::{Reader, block, within};
use crate::error::{Result, refuse};
use crate::records::{Comdat, Global, GlobalNumbers, Header, Param, Prototype, Traits, TypeId};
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
    let (mut numbers, mut unnamed) = (GlobalNumbers::default(), 0u32..);
    let declare = |(value, record): (usize, &'b GlobalRecord)| {
        let name = match outline.name(Fields(&record.fields).optional()).map_err(|fault| fault.at(record.position))? {
            [] => unnamed.next().expect("a range without an end goes on").to_string().into_bytes().into(),
            name => Cow::Borrowed(name),
        };
        let global = numbers.next(&name, record.kind == Kind::Function);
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
        for declaration @ Declaration { record, name, .. } in declarations {
            self.body.clear();
            self.position = record.position;
            let definition = self.declare(outline, declaration, &mut bodies, globals);
            definitions.extend(definition.map_err(|fault| within(fault.at(record.position), record.kind, name))?);
        }
        bodies.next().map_or(Ok(definitions), |body| Err(damaged("a body has no function").at(body.position())))
    }

    /// A function that is defined takes the next of the bodies.
    fn declare(
        &mut self,
        outline: &Outline,
        declaration: &'b Declaration,
        bodies: &mut impl Iterator<Item = Extent>,
        globals: &mut Globals,
    ) -> Result<Option<Definition<'b>>> {
        let Ok(name) = str::from_utf8(&declaration.name) else { refuse!("unsupported name, which is not UTF-8") };
        let mut fields = Fields(&declaration.record.fields);
        let [_name_start, _name_len, ty] = fields.take()?;
        let head = Head { outline, declaration, name, ty };
        match declaration.record.kind {
            Kind::Variable => self.declare_variable(head, fields, globals).map(|()| None),
            Kind::Alias | Kind::Ifunc => self.declare_alias_or_ifunc(head, fields, globals).map(|()| None),
            Kind::Function => self.declare_function(head, fields, bodies, globals),
        }
    }

    fn declare_variable(&mut self, head: Head, mut fields: Fields, globals: &mut Globals) -> Result<()> {
        let [flags, initializer, linkage, align, section] = fields.take()?;
        let [visibility, thread_local, _, set_elsewhere, dll, comdat, attributes, dso_local] = fields.optional();
        let [_partition_start, partition_len, _sanitizers, code_model] = fields.optional();
        if partition_len | code_model != 0 {
            refuse!("unsupported partition or code model of a variable");
        }
        let (is_constant, space) = (flags & 1 != 0, flags >> 2);
        check_address_space(space)?;
        self.tables.attributes.get(attributes)?;
        let header =
            head.header(Properties { linkage, align, section, visibility, thread_local, dll, comdat, dso_local })?;
        let ty = self.tables.types.plain(head.ty)?;
        let initializer = initializer.checked_sub(1).map(|id| self.typed_constant(id, ty, 0)).transpose()?;
        let variable = Variable { header, ty, is_constant, is_set_elsewhere: set_elsewhere != 0, initializer };
        match head.declaration.global {
            Global::Symbol(_) => globals.declare_variable(head.name, variable, &self.types, &self.body),
            _ => globals.obey_reserved(head.name, variable, &self.types, &self.body),
        }
    }

    fn declare_alias_or_ifunc(&mut self, head: Head, mut fields: Fields, globals: &mut Globals) -> Result<()> {
        if matches!(head.declaration.global, Global::Reserved) {
            refuse!("this name is reserved");
        }
        let is_alias = head.declaration.record.kind == Kind::Alias;
        let [space, target, linkage, visibility] = fields.take()?;
        let [dll, thread_local, _unnamed_addr] = if is_alias { fields.optional() } else { [0; 3] };
        let [dso_local] = fields.optional();
        check_address_space(space)?;
        let header =
            head.header(Properties { linkage, visibility, thread_local, dll, dso_local, ..Properties::default() })?;
        let target = self.typed_constant(target, TypeId::PTR, 0)?;
        let declare = if is_alias { Globals::declare_alias } else { Globals::declare_ifunc };
        declare(globals, head.name, header, &target, &self.types, &self.body)
    }

    fn declare_function(
        &mut self,
        head: Head<'_, 'b>,
        mut fields: Fields,
        bodies: &mut impl Iterator<Item = Extent>,
        globals: &mut Globals,
    ) -> Result<Option<Definition<'b>>> {
        let [convention, is_declaration, linkage, attributes, align, section, visibility] = fields.take()?;
        let [collector, _, prologue, dll, comdat, prefix, personality, dso_local, space] = fields.optional();
        if collector | prologue | prefix != 0 {
            refuse!("unsupported attribute `gc`, `prologue` or `prefix`");
        }
        check_address_space(space)?;
        let (is_defined, thread_local) = (is_declaration == 0, 0);
        let header =
            head.header(Properties { linkage, align, section, visibility, thread_local, dll, comdat, dso_local })?;
        let ty = self.tables.types.function(head.ty)?;
        let prototype = prototype(ty, self.tables.attributes.get(attributes)?, calling_convention(convention)?);
        let Global::Symbol(symbol) = head.declaration.global else {
            globals.declare_intrinsic(head.name, &prototype, &self.types);
            if is_defined {
                refuse!("an intrinsic cannot be defined");
            }
            return Ok(None);
        };
        globals.declare_function(head.name, header, &prototype, is_defined, &self.types)?;
        if !is_defined {
            return Ok(None);
        }
        let body = bodies.next().ok_or_else(|| damaged("a body is missing"))?;
        Ok(Some(Definition { symbol, name: head.name.as_bytes(), ty, personality: personality.checked_sub(1), body }))
    }
}

fn prototype(ty: &FunctionType, attributes: &AttributeList, mut traits: Traits) -> Prototype {
    traits.set(Traits::VARIADIC, ty.variadic);
    let types = [&ty.result].into_iter().chain(&ty.params);
    let mut all = types.zip(attributes.passings()).map(|(&ty, traits)| Param { ty, traits });
    let result = all.next().expect("the result comes first");
    Prototype { result, params: all.collect(), traits: traits | attributes.traits }
}

/// What the record of every kind of global starts with.
#[derive(Clone, Copy)]
struct Head<'o, 'b> {
    outline: &'o Outline<'o>,
    declaration: &'b Declaration<'b>,
    name: &'b str,
    ty: u64,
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

impl Head<'_, '_> {
    fn header(self, properties: Properties) -> Result<Header> {
        use linkage::*;
        /// `initialexec`. Only `localexec` has a higher number.
        const INITIAL_EXEC: u64 = 3;
        let Head { outline, declaration, .. } = self;
        let linkage = match properties.linkage {
            _ if properties.dll != 0 => refuse!("unsupported linkage `dllimport` or `dllexport`"),
            EXTERNAL => Linkage::External,
            APPENDING if matches!(declaration.global, Global::Reserved) => Linkage::External,
            INTERNAL | PRIVATE => Linkage::Internal,
            EXTERN_WEAK | WEAK | LINK_ONCE => Linkage::Weak,
            COMMON => Linkage::Common,
            AVAILABLE_EXTERNALLY => Linkage::AvailableExternally,
            WEAK_ODR => Linkage::WeakOdr,
            LINK_ONCE_ODR => Linkage::LinkOnceOdr,
            other => refuse!("unsupported linkage {other}"),
        };
        let visibility = *look_up(
            &[Visibility::Default, Visibility::Hidden, Visibility::Protected],
            properties.visibility,
            "visibility",
        )?;
        // The text form leaves out what is implied.
        let is_implied =
            linkage == Linkage::Internal || properties.visibility != 0 && properties.linkage != EXTERN_WEAK;
        let mut header = Header {
            linkage,
            visibility,
            dso_local: properties.dso_local != 0 && !is_implied,
            thread_local: properties.thread_local != 0,
            has_exec_model: properties.thread_local >= INITIAL_EXEC,
            comdat: None,
            align: encoded_alignment(properties.align)?,
            section: None,
            position: declaration.record.position,
        };
        if let Some(index) = properties.section.checked_sub(1) {
            header.set_section(look_up(&outline.sections, index, "section")?)?;
        }
        if let Some(index) = properties.comdat.checked_sub(1) {
            header.comdat = Some(Comdat::named(outline.name(*look_up(&outline.comdats, index, "comdat")?)?)?);
        }
        Ok(header)
    }
}

mod linkage {
    pub const EXTERNAL: u64 = 0;
    pub const APPENDING: u64 = 2;
    pub const INTERNAL: u64 = 3;
    pub const EXTERN_WEAK: u64 = 7;
    pub const COMMON: u64 = 8;
    pub const PRIVATE: u64 = 9;
    pub const AVAILABLE_EXTERNALLY: u64 = 12;
    pub const WEAK: u64 = 16;
    pub const WEAK_ODR: u64 = 17;
    pub const LINK_ONCE: u64 = 18;
    pub const LINK_ONCE_ODR: u64 = 19;
}
