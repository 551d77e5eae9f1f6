//! The module's names. They are all known before any item is parsed, so there are no forward references to patch.

use super::attributes::attribute_group;
use super::cursor::Cursor;
use super::metadata::Metadata;
use super::outline::{Item, Kind, skip_to_name};
use crate::error::{FirstFault, Result};
use crate::lines::Lines;
use crate::records::{Global, GlobalNumbers, Traits, TypeId, Types};

use rustc_hash::{FxBuildHasher, FxHashMap};
use std::borrow::Cow;

pub struct Scope<'t> {
    pub text: Cursor<'t>,
    pub type_definitions: Vec<(Item<'t>, TypeId)>,
    /// Functions, variables and aliases, in the order of the input and of their symbols.
    pub declarations: Vec<(Item<'t>, Cow<'t, [u8]>, Global)>,
    pub types: FxHashMap<Cow<'t, [u8]>, TypeId>,
    pub globals: FxHashMap<Cow<'t, [u8]>, Global>,
    pub attribute_groups: FxHashMap<u64, Traits>,
    pub metadata: Metadata,
    pub lines: Option<Lines>,
}

impl<'t> Scope<'t> {
    /// Fails if a name is unusable. Faults that leave the rest of the module readable go to `faults`.
    pub fn new(text: &'t [u8], items: &[Item<'t>], types: &mut Types, faults: &mut FirstFault) -> Result<Scope<'t>> {
        let count =
            items.iter().filter(|item| matches!(item.kind, Kind::Global | Kind::Declare | Kind::Define)).count();
        let mut scope = Scope {
            text: Cursor::new(text),
            type_definitions: Vec::new(),
            declarations: Vec::with_capacity(count),
            types: FxHashMap::default(),
            globals: FxHashMap::with_capacity_and_hasher(count, FxBuildHasher),
            attribute_groups: FxHashMap::default(),
            metadata: Metadata::default(),
            lines: None,
        };
        let mut numbers = GlobalNumbers::default();
        for &item in items {
            let mut at = item.start;
            match item.kind {
                Kind::Setting => {}
                Kind::Metadata => _ = faults.note(scope.metadata.declare(at)),
                Kind::Attributes => {
                    at.word();
                    let start = at;
                    let number = at.sigil(b'#')?.unsigned()?;
                    let traits = faults.note(attribute_group(at)).unwrap_or_default();
                    if scope.attribute_groups.insert(number, traits).is_some() {
                        return Err(start.redefined());
                    }
                }
                Kind::Type => {
                    let name = at.sigil(b'%')?.name()?;
                    let ty = types.declare_struct(&name);
                    scope.type_definitions.push((item, ty));
                    if scope.types.insert(name, ty).is_some() {
                        return Err(item.start.redefined());
                    }
                }
                Kind::Global | Kind::Declare | Kind::Define => {
                    skip_to_name(&mut at)?;
                    let start = at;
                    let name = at.sigil(b'@')?.name()?;
                    let global = numbers.next(&name, item.kind != Kind::Global);
                    if item.kind == Kind::Define && matches!(global, Global::Intrinsic(_)) {
                        return Err(start.fault("an intrinsic cannot be defined"));
                    }
                    scope.declarations.push((item, name.clone(), global));
                    if scope.globals.insert(name, global).is_some() {
                        return Err(start.redefined());
                    }
                }
            }
        }
        faults.note(scope.metadata.finish(scope.text));
        scope.lines = faults.note(scope.read_lines()).flatten();
        Ok(scope)
    }
}
