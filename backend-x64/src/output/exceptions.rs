//! The table from which a personality learns where an exception stops in a function: the *language-specific data area*
//! in the layout of GCC, which the run-time libraries of C, C++ and Rust all read.
//!
//! It follows the function's constants, so it goes wherever the function goes and is dropped with it.

use super::{CompiledFunction, Relocation, RelocationKind, Target};
use gimli::leb128::write::{Leb128, uleb128_size};
use indexmap::{IndexMap, IndexSet};
use rivus_ir_cfg::{Clause, Handler, Symbol};
use rustc_hash::FxBuildHasher;

/// What the handlers of one function ask for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExceptionTable {
    /// The function that reads it. Without one, no call catches and there is no table.
    pub personality: Option<Symbol>,
    /// Where it starts in [`CompiledFunction::bytes`].
    pub offset: u32,
    /// They cover the code from its start to its last call. An exception from any other place ends the program.
    pub sites: Vec<CallSite>,
    /// The chains of selectors that call sites refer to, encoded.
    pub(super) actions: Vec<u8>,
    /// The action that starts with a selector and goes on with another action, or with 0.
    known_actions: IndexMap<(i64, u32), u32, FxBuildHasher>,
    /// The type of each positive selector, from 1 on. `None` is any.
    pub(super) types: IndexSet<Option<Symbol>, FxBuildHasher>,
    /// The lists of types that negative selectors refer to, encoded.
    pub(super) filters: Vec<u8>,
    known_filters: IndexMap<Box<[Symbol]>, i64, FxBuildHasher>,
}

/// A stretch of code whose calls all treat exceptions alike. It starts where the one before ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    /// Where its last call returns to.
    pub end: u32,
    /// Where an exception goes on, or 0 if it passes.
    pub landing_pad: u32,
    /// One more than the offset of its first action, or 0 if it only cleans up.
    pub action: u32,
}

/// No base for landing pads but the function's start, and each type as the distance to a pointer to it.
pub(super) const HEADER: [u8; 2] = [gimli::DW_EH_PE_omit.0, super::unwind::POINTER_TO_POINTER.0];
pub(super) const SITE_ENCODING: u8 = gimli::DW_EH_PE_uleb128.0;
const TYPE_BYTES: usize = 4;

impl ExceptionTable {
    /// The selector that an exception gets from a clause that catches this type.
    pub(crate) fn selector_for(&mut self, ty: Option<Symbol>) -> u32 {
        self.types.insert_full(ty).0 as u32 + 1
    }

    /// The [`CallSite::action`] of a handler.
    pub(crate) fn action_for(&mut self, handler: &Handler) -> u32 {
        self.personality = Some(handler.personality);
        let is_last = handler.clauses.last().is_none_or(Clause::matches_all);
        let last = if handler.cleans_up && !is_last { self.action(0, 0) } else { 0 };
        handler.clauses.iter().rev().fold(last, |next, clause| {
            let selector = match clause {
                Clause::Catch(ty) => self.selector_for(*ty).into(),
                Clause::Filter(types) => self.filter(types),
            };
            self.action(selector, next)
        })
    }

    fn action(&mut self, selector: i64, next: u32) -> u32 {
        *self.known_actions.entry((selector, next)).or_insert_with(|| {
            let action = self.actions.len() as u32 + 1;
            self.actions.extend_from_slice(Leb128::signed(selector).bytes());
            let distance = if next == 0 { 0 } else { i64::from(next - 1) - self.actions.len() as i64 };
            self.actions.extend_from_slice(Leb128::signed(distance).bytes());
            action
        })
    }

    fn filter(&mut self, types: &[Symbol]) -> i64 {
        if let Some(&known) = self.known_filters.get(types) {
            return known;
        }
        let selector = -1 - self.filters.len() as i64;
        for &ty in types {
            let listed = self.selector_for(Some(ty));
            self.filters.extend_from_slice(Leb128::unsigned(listed.into()).bytes());
        }
        self.filters.push(0);
        self.known_filters.insert(types.into(), selector);
        selector
    }

    /// Each site with its start.
    pub(super) fn stretches(&self) -> impl Iterator<Item = (u32, &CallSite)> {
        [0].into_iter().chain(self.sites.iter().map(|site| site.end)).zip(&self.sites)
    }

    /// Appends the table to a function, given a site for each of its calls, and hands it over.
    pub(crate) fn append_to(mut self, sites: Vec<CallSite>, function: &mut CompiledFunction) {
        self.sites = sites;
        self.sites.dedup_by(|next, site| {
            let is_alike = (next.landing_pad, next.action) == (site.landing_pad, site.action);
            site.end = if is_alike { next.end } else { site.end };
            is_alike
        });
        let fields =
            self.stretches().flat_map(|(start, site)| [start, site.end - start, site.landing_pad, site.action]);
        let mut sites = Vec::new();
        fields.for_each(|field| sites.extend_from_slice(Leb128::unsigned(field.into()).bytes()));
        let sites_len = sites.len() as u64;
        let to_filters = 1 + uleb128_size(sites_len) + sites.len() + self.actions.len() + TYPE_BYTES * self.types.len();

        let bytes = &mut function.bytes;
        self.offset = bytes.len() as u32;
        bytes.extend(HEADER);
        bytes.extend_from_slice(Leb128::unsigned(to_filters as u64).bytes());
        bytes.push(SITE_ENCODING);
        bytes.extend_from_slice(Leb128::unsigned(sites_len).bytes());
        bytes.extend(sites.iter().chain(&self.actions));
        for ty in self.types.iter().rev() {
            let (offset, kind) = (bytes.len() as u32, RelocationKind::GotDistance);
            function.relocations.extend(ty.map(|ty| Relocation {
                offset,
                kind,
                target: Target::Symbol(ty),
                addend: 0,
            }));
            bytes.extend([0; TYPE_BYTES]);
        }
        bytes.extend(&self.filters);
        function.exceptions = Some(Box::new(self));
    }
}
