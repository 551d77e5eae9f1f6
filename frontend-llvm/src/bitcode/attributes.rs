//! Attributes and calling conventions. They get the names of the text form, and then mean what they do there.

use super::stream::{Block, Fields, damaged, look_up, text, unknown_record};
use super::types::TypeTable;
use crate::attributes::{self, Meaning, ParamAttributes};
use crate::error::{Result, refuse};
use crate::records::{ParamTraits, Traits, Types};
use rustc_hash::FxHashMap;

/// The attributes by their numbers, from 1.
const NAMES: &str = "align alwaysinline byval inlinehint inreg minsize naked nest noalias nobuiltin nocapture \
    noduplicate noimplicitfloat noinline nonlazybind noredzone noreturn nounwind optsize readnone readonly returned \
    returns_twice signext alignstack ssp sspreq sspstrong sret sanitize_address sanitize_thread sanitize_memory \
    uwtable zeroext builtin cold optnone inalloca nonnull jumptable dereferenceable dereferenceable_or_null \
    convergent safestack argmemonly swiftself swifterror norecurse inaccessiblememonly \
    inaccessiblemem_or_argmemonly allocsize writeonly speculatable strictfp sanitize_hwaddress nocf_check \
    optforfuzzing shadowcallstack speculative_load_hardening immarg willreturn nofree nosync sanitize_memtag \
    preallocated nomerge null_pointer_is_valid noundef byref mustprogress nocallback hot noprofile vscale_range \
    swiftasync nosanitize_coverage elementtype disable_sanitizer_instrumentation nosanitize_bounds allocalign \
    allocptr allockind presplitcoroutine fn_ret_thunk_extern skipprofile memory nofpclass optdebug writable \
    coro_only_destroy_when_complete dead_on_unwind range sanitize_numerical_stability initializes hybrid_patchable \
    sanitize_realtime sanitize_realtime_blocking coro_elide_safe noext nodivergencesource sanitize_type captures \
    dead_on_return sanitize_alloc_token nocreateundeforpoison";

/// The place of a group that is for the function itself. The result's is 0, and the parameters' follow.
const FUNCTION: u64 = u32::MAX as u64;

#[derive(Default)]
pub struct AttributeLists {
    /// A list that Rivus cannot obey is refused where it is used.
    groups: FxHashMap<u64, Result<AttributeList>>,
    lists: Vec<Result<AttributeList>>,
}

/// The attributes of a function or a call.
#[derive(Clone, Default)]
pub struct AttributeList {
    pub traits: Traits,
    /// Sorted by place.
    places: Vec<(u64, ParamTraits)>,
}

impl AttributeList {
    /// Those of the result, then of each parameter.
    #[inline]
    pub fn passings(&self) -> impl Iterator<Item = ParamTraits> {
        let mut places = self.places.iter().peekable();
        (0..).map(move |place| places.next_if(|it| it.0 == place).map(|it| it.1).unwrap_or_default())
    }
}

impl AttributeLists {
    pub fn read_groups(&mut self, block: Block, table: &TypeTable, types: &Types) -> Result<()> {
        const GROUP: u64 = 3;
        let names: Vec<_> = NAMES.split(' ').collect();
        block.for_each_record(|code, mut fields, _| {
            let [id, place] = if code == GROUP { fields.take()? } else { unknown_record(code, "the attributes")? };
            self.groups.insert(id, group(place, fields, &names, table, types));
            Ok(())
        })
    }

    pub fn read_lists(&mut self, block: Block) -> Result<()> {
        const LIST: u64 = 2;
        block.for_each_record(|code, fields, _| {
            let ids = if code == LIST { fields.0 } else { unknown_record(code, "the attributes")? };
            self.lists.push(self.list(ids));
            Ok(())
        })
    }

    /// Lists count from 1.
    #[inline]
    pub fn get(&self, id: u64) -> Result<&AttributeList> {
        static EMPTY: AttributeList = AttributeList { traits: Traits::empty(), places: Vec::new() };
        if id == 0 {
            Ok(&EMPTY)
        } else {
            look_up(&self.lists, id - 1, "attribute list")?.as_ref().map_err(Clone::clone)
        }
    }

    fn list(&self, ids: &[u64]) -> Result<AttributeList> {
        let mut list = AttributeList::default();
        for id in ids {
            let group = self.groups.get(id).ok_or_else(|| damaged("a group of attributes does not exist"))?.clone()?;
            list.traits |= group.traits;
            list.places.extend(group.places);
        }
        list.places.sort_by_key(|it| it.0);
        if !list.places.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(damaged("a parameter has two groups of attributes"));
        }
        Ok(list)
    }
}

fn group(place: u64, mut fields: Fields, names: &[&str], table: &TypeTable, types: &Types) -> Result<AttributeList> {
    let (mut traits, mut param) = (Traits::empty(), ParamAttributes::default());
    while !fields.is_empty() {
        let form = fields.next()?;
        if let form::KEY | form::KEY_AND_VALUE = form {
            let key = string(&mut fields)?;
            let value = if form == form::KEY { Vec::new() } else { string(&mut fields)? };
            traits |= attributes::string_attribute(&key, &value)?;
            continue;
        }
        let number = fields.next()?;
        let Some(&name) = names.get(number.wrapping_sub(1) as usize) else { refuse!("unsupported attribute {number}") };
        match (name, argument(form, &mut fields)?, place == FUNCTION) {
            ("memory", effects, true) => {
                // Each kind of memory has a bit for reading and one for writing.
                traits.set(Traits::NO_READS, effects & 0x5555_5555 == 0);
                traits.set(Traits::NO_WRITES, effects & 0xaaaa_aaaa == 0);
            }
            (_, _, true) => match attributes::function_attribute(name.as_bytes()) {
                Meaning::Known(more) => traits |= more,
                _ => refuse!("unsupported attribute `{name}`"),
            },
            ("align", align, _) => param.align = Some(attributes::alignment(align)?),
            ("byval", ty, _) if form == form::TYPE => param.copied = Some(table.plain(ty)?),
            ("elementtype", ty, _) if let (form::TYPE, Ok(ty)) = (form, table.plain(ty)) => {
                param.add_element(ty, types)
            }
            (_, argument, _) => {
                let word = if (name, argument) == ("captures", 0) { "nocapture" } else { name };
                if !matches!(param.add(word.as_bytes()), Meaning::Known(())) {
                    refuse!("unsupported attribute `{name}`");
                }
            }
        }
    }
    Ok(match place {
        FUNCTION => AttributeList { traits, places: Vec::new() },
        _ => AttributeList { traits: Traits::empty(), places: vec![(place, param.finish(types)?)] },
    })
}

/// The number or type that an attribute takes, or zero. Ranges are passed over.
fn argument(form: u64, fields: &mut Fields) -> Result<u64> {
    let ranges = match form {
        form::BARE | form::NO_TYPE => return Ok(0),
        form::NUMBER | form::TYPE => return fields.next(),
        form::RANGE => 1,
        form::RANGES => fields.next()?,
        _ => refuse!("unsupported form {form} of an attribute"),
    };
    let width = fields.next()?;
    (0..ranges).try_for_each(|_| fields.skip_range(width)).map(|()| 0)
}

fn string(fields: &mut Fields) -> Result<Vec<u8>> {
    let string = fields.slice(fields.0.iter().take_while(|&&field| field != 0).count() as u64)?;
    fields.next().map(|_| text(string))
}

pub fn calling_convention(number: u64) -> Result<Traits> {
    const NAMES: [(u64, &str); 8] = [
        (0, "ccc"),
        (8, "fastcc"),
        (9, "coldcc"),
        (14, "preserve_mostcc"),
        (15, "preserve_allcc"),
        (21, "preserve_nonecc"),
        (78, "x86_64_sysvcc"),
        (79, "win64cc"),
    ];
    match NAMES.iter().find(|it| it.0 == number).and_then(|it| attributes::calling_convention(it.1.as_bytes())) {
        Some(traits) => Ok(traits),
        None => refuse!("unsupported calling convention `cc {number}`"),
    }
}

/// An alignment that is written as one more than its logarithm. Zero stands for none.
pub fn encoded_alignment(field: u64) -> Result<u32> {
    if field == 0 { Ok(0) } else { attributes::alignment(1 << (field - 1).min(63)) }
}

/// What follows in a group.
mod form {
    pub const BARE: u64 = 0;
    pub const NUMBER: u64 = 1;
    pub const KEY: u64 = 3;
    pub const KEY_AND_VALUE: u64 = 4;
    pub const NO_TYPE: u64 = 5;
    pub const TYPE: u64 = 6;
    pub const RANGE: u64 = 7;
    pub const RANGES: u64 = 8;
}
