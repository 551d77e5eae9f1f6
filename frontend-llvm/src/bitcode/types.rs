//! The table of types.

use super::stream::{Block, Fields, damaged, look_up, text, unknown_record};
use crate::error::{Fault, Result, refuse};
use crate::records::{TypeId, Types};

/// A type that Rivus lacks is refused where it is used.
pub struct TypeTable(Vec<Result<Entry>>);

enum Entry {
    Plain(TypeId),
    Function(FunctionType),
}

pub struct FunctionType {
    pub result: TypeId,
    pub params: Vec<TypeId>,
    pub variadic: bool,
}

impl TypeTable {
    /// With typed pointers a named struct can be mentioned before its record, so those are all declared first.
    pub fn read<'s, 'b: 's>(mut blocks: impl Iterator<Item = Block<'s, 'b>>, types: &mut Types) -> Result<TypeTable> {
        let (mut table, mut records, mut name) = (TypeTable(Vec::new()), Vec::new(), Vec::new());
        let mut declare = |code, fields: Fields, _| {
            match code {
                record::COUNT => {}
                record::NAME => name = text(fields.0),
                _ => {
                    let is_named = matches!(code, record::NAMED_STRUCT | record::OPAQUE);
                    let declared = is_named.then(|| Entry::Plain(types.declare_struct(&std::mem::take(&mut name))));
                    table.0.push(declared.ok_or_else(|| damaged("a type is used before its record")));
                    records.push((code, fields.0.to_vec()));
                }
            }
            Ok(())
        };
        blocks.try_for_each(|block| block.for_each_record(&mut declare))?;
        for (id, (code, fields)) in records.iter().enumerate() {
            table.0[id] = table.entry(id as u64, *code, Fields(fields), types);
        }
        for entry in &mut table.0 {
            let checked = match entry {
                Ok(Entry::Plain(ty)) => types.complete(*ty),
                Ok(Entry::Function(FunctionType { result, params, .. })) => {
                    let values = params.iter().filter(|&&ty| ty != TypeId::METADATA);
                    let mut values = values.chain(Some(&*result).filter(|&&ty| ty != TypeId::VOID));
                    values.try_for_each(|&ty| types.complete(ty).and_then(|()| types.check_first_class(ty)))
                }
                Err(_) => Ok(()),
            };
            if let Err(fault) = checked {
                *entry = Err(fault);
            }
        }
        types.seal();
        Ok(table)
    }

    #[inline]
    pub fn plain(&self, id: u64) -> Result<TypeId> {
        match self.get(id)? {
            Entry::Plain(ty) => Ok(*ty),
            Entry::Function(_) => Err(damaged("the type of a function is used for a value")),
        }
    }

    #[inline]
    pub fn function(&self, id: u64) -> Result<&FunctionType> {
        match self.get(id)? {
            Entry::Function(function) => Ok(function),
            Entry::Plain(_) => Err(damaged("a function has the type of a value")),
        }
    }

    #[inline]
    fn get(&self, id: u64) -> Result<&Entry> {
        look_up(&self.0, id, "type")?.as_ref().map_err(Fault::clone)
    }

    fn entry(&self, id: u64, code: u64, mut fields: Fields, types: &mut Types) -> Result<Entry> {
        use record::*;
        let list = |fields: Fields| fields.0.iter().map(|&id| self.plain(id)).collect::<Result<Vec<_>>>();
        Ok(Entry::Plain(match code {
            VOID => TypeId::VOID,
            HALF => TypeId::HALF,
            BFLOAT => TypeId::BFLOAT,
            FLOAT => TypeId::FLOAT,
            DOUBLE => TypeId::DOUBLE,
            X86_FP80 => TypeId::X86_FP80,
            FP128 => TypeId::FP128,
            METADATA => TypeId::METADATA,
            LABEL => TypeId::LABEL,
            INTEGER => types.int(fields.next()?)?,
            POINTER => TypeId::pointer_in(fields.next()?)?,
            TYPED_POINTER => TypeId::pointer_in(fields.optional::<2>()[1])?,
            ARRAY | VECTOR => match (fields.next()?, self.plain(fields.next()?)?, fields.optional()) {
                (len, element, _) if code == ARRAY => types.array(element, len)?,
                (len, element, [0]) => types.vector(element, len)?,
                _ => refuse!("unsupported scalable vector"),
            },
            STRUCT => {
                let packed = fields.next()? != 0;
                types.literal_struct(&list(fields)?, packed)?
            }
            NAMED_STRUCT | OPAQUE => {
                let (ty, packed) = (self.plain(id)?, fields.next()? != 0);
                if code == NAMED_STRUCT {
                    types.define_struct(ty, &list(fields)?, packed);
                }
                ty
            }
            FUNCTION => {
                let (variadic, result, params) = (fields.next()? != 0, self.plain(fields.next()?)?, list(fields)?);
                return Ok(Entry::Function(FunctionType { result, params, variadic }));
            }
            _ => match LACKING.iter().find(|lacking| lacking.0 == code) {
                Some((_, name)) => refuse!("unsupported type `{name}`"),
                None => return unknown_record(code, "the table of types"),
            },
        }))
    }
}

pub fn check_address_space(space: u64) -> Result<()> {
    if space != 0 {
        refuse!("{}", crate::target::SYMBOL_IN_SEGMENT);
    }
    Ok(())
}

mod record {
    pub const COUNT: u64 = 1;
    pub const VOID: u64 = 2;
    pub const FLOAT: u64 = 3;
    pub const DOUBLE: u64 = 4;
    pub const LABEL: u64 = 5;
    pub const OPAQUE: u64 = 6;
    pub const INTEGER: u64 = 7;
    pub const TYPED_POINTER: u64 = 8;
    pub const HALF: u64 = 10;
    pub const ARRAY: u64 = 11;
    pub const VECTOR: u64 = 12;
    pub const X86_FP80: u64 = 13;
    pub const FP128: u64 = 14;
    pub const METADATA: u64 = 16;
    pub const STRUCT: u64 = 18;
    pub const NAME: u64 = 19;
    pub const NAMED_STRUCT: u64 = 20;
    pub const FUNCTION: u64 = 21;
    pub const BFLOAT: u64 = 23;
    pub const POINTER: u64 = 25;
    pub const LACKING: [(u64, &str); 5] =
        [(15, "ppc_fp128"), (17, "x86_mmx"), (22, "token"), (24, "x86_amx"), (26, "target")];
}
