//! Finds the parts of a module without reading its inner blocks, so that they can be read in any order.

use super::block;
use super::stream::{BLOCK_INFO, Entry, Extent, Fields, Stream, damaged, text, unknown_record};
use crate::error::{Fault, Result, refuse};
use crate::target;

#[derive(Default)]
pub struct Outline<'b> {
    blocks: Vec<Extent>,
    /// In the order of their values.
    pub globals: Vec<GlobalRecord>,
    pub layout: Vec<u8>,
    pub assembly: String,
    pub sections: Vec<Vec<u8>>,
    /// Where the name of each is in `strings`.
    pub comdats: Vec<[u64; 2]>,
    /// What the names of globals are cut from.
    strings: &'b [u8],
    has_version: bool,
}

pub struct GlobalRecord {
    pub kind: Kind,
    pub fields: Vec<u64>,
    pub position: u32,
}

/// In the order of the text form.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Variable,
    Alias,
    Ifunc,
    Function,
}

impl<'b> Outline<'b> {
    pub fn read(stream: &mut Stream<'b>) -> Result<Outline<'b>> {
        const EPOCH: u64 = 2;
        let (mut outline, mut modules, mut strings) = (Outline::default(), Vec::new(), None);
        for extent in stream.top_level()? {
            match extent.kind {
                block::MODULE => modules.push(extent),
                block::STRINGS => stream.open(extent).for_each_record(|_, _, blob| {
                    strings = Some(blob);
                    Ok(())
                })?,
                block::IDENTIFICATION => {
                    stream.open(extent).for_each_record(|code, fields, _| match (code, fields.0) {
                        (EPOCH, &[epoch]) if epoch != 0 => refuse!("unsupported epoch {epoch} of bitcode"),
                        _ => Ok(()),
                    })?
                }
                _ => check_harmless(extent)?,
            }
        }
        let module = match modules[..] {
            [] => return Err(damaged("it has no module")),
            [only] => only,
            _ => refuse!("unsupported bitcode with several modules"),
        };
        let (mut module, mut fields) = (stream.open(module), Vec::new());
        while let Some(entry) = module.next(&mut fields)? {
            match entry {
                Entry::Block(extent) => outline.add_block(extent)?,
                Entry::Record(code) => {
                    outline.add_record(code, &fields, module.position).map_err(|fault| fault.at(module.position))?
                }
            }
        }
        if !outline.has_version {
            refuse!("unsupported bitcode of a version before LLVM 5");
        }
        outline.strings = strings.ok_or_else(|| damaged("it has no table of names"))?;
        outline.blocks(BLOCK_INFO).try_for_each(|extent| stream.read_block_info(extent))?;
        Ok(outline)
    }

    pub fn blocks(&self, kind: u64) -> impl Iterator<Item = Extent> {
        self.blocks.iter().copied().filter(move |extent| extent.kind == kind)
    }

    pub fn name(&self, [start, len]: [u64; 2]) -> Result<&'b [u8]> {
        let name = self.strings.get(start as usize..).and_then(|rest| rest.get(..len as usize));
        name.ok_or_else(|| damaged("a name is outside the table of names"))
    }

    fn add_block(&mut self, extent: Extent) -> Result<()> {
        use block::*;
        match extent.kind {
            BLOCK_INFO | ATTRIBUTE_LISTS | ATTRIBUTE_GROUPS | CONSTANTS | FUNCTION | METADATA | TYPES => {
                self.blocks.push(extent)
            }
            _ => check_harmless(extent)?,
        }
        Ok(())
    }

    fn add_record(&mut self, code: u64, fields: &[u64], position: u32) -> Result<()> {
        use record::*;
        let mut global = |kind| self.globals.push(GlobalRecord { kind, fields: fields.to_vec(), position });
        match code {
            VARIABLE => global(Kind::Variable),
            FUNCTION => global(Kind::Function),
            ALIAS => global(Kind::Alias),
            IFUNC => global(Kind::Ifunc),
            VERSION => self.has_version = fields == [2],
            TRIPLE => target::check_triple(&text(fields))?,
            LAYOUT => self.layout = text(fields),
            ASSEMBLY => text(fields)
                .split(|&byte| byte == b'\n')
                .try_for_each(|line| target::add_assembly(line, &mut self.assembly))?,
            SECTION => self.sections.push(text(fields)),
            COMDAT if let [start, len, ANY_COPY] = Fields(fields).take()? => self.comdats.push([start, len]),
            COMDAT => refuse!("unsupported kind of comdat"),
            COLLECTOR | NAMES_OFFSET | SOURCE_FILE | HASH => {}
            _ => return unknown_record(code, "the module"),
        }
        Ok(())
    }
}

/// Refuses a block that may have a meaning.
pub fn check_harmless(extent: Extent) -> Result<()> {
    if block::says_nothing(extent.kind) {
        return Ok(());
    }
    Err(Fault::new(format_args!("unsupported block {} of bitcode", extent.kind)).at(extent.position()))
}

mod record {
    pub const VERSION: u64 = 1;
    pub const TRIPLE: u64 = 2;
    pub const LAYOUT: u64 = 3;
    pub const ASSEMBLY: u64 = 4;
    pub const SECTION: u64 = 5;
    pub const VARIABLE: u64 = 7;
    pub const FUNCTION: u64 = 8;
    pub const COLLECTOR: u64 = 11;
    pub const COMDAT: u64 = 12;
    pub const NAMES_OFFSET: u64 = 13;
    pub const ALIAS: u64 = 14;
    pub const SOURCE_FILE: u64 = 16;
    pub const HASH: u64 = 17;
    pub const IFUNC: u64 = 18;

    /// The kind of comdat of which the linker keeps any one copy.
    pub const ANY_COPY: u64 = 1;
}
