//! The bitstream container: nested blocks of records, each a code and a list of numbers.

use crate::error::{Fault, Result, refuse};

/// The block that defines abbreviations for all blocks of some kind.
pub const BLOCK_INFO: u64 = 0;

/// What each entry of a block starts with.
mod id {
    pub const END_OF_BLOCK: usize = 0;
    pub const BLOCK: usize = 1;
    pub const ABBREVIATION: usize = 2;
    pub const PLAIN_RECORD: usize = 3;
    /// A record in the first abbreviation. Those that a kind of block shares come before the block's own.
    pub const FIRST_ABBREVIATED: usize = 4;
}

/// A file, and the abbreviations that its kinds of block start with.
pub struct Stream<'b> {
    bytes: &'b [u8],
    shared: Vec<(u64, Vec<Abbreviation>)>,
}

/// Where a block is. Each states its length, so it can be passed over and read later, on any thread.
#[derive(Clone, Copy)]
pub struct Extent {
    pub kind: u64,
    id_width: u32,
    start: usize,
    end: usize,
}

impl Extent {
    pub fn position(self) -> u32 {
        (self.start / 8) as u32
    }

    pub fn bits(self) -> usize {
        self.end - self.start
    }
}

pub enum Entry {
    Block(Extent),
    /// The code of a record.
    Record(u64),
}

/// How the code of a record is written, and then each field.
type Abbreviation = Vec<Encoding>;

#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Letter,
    /// Of the encoding that follows it.
    Array,
    Blob,
}

impl<'b> Stream<'b> {
    pub fn new(bytes: &'b [u8]) -> Stream<'b> {
        Stream { bytes, shared: Vec::new() }
    }

    /// The blocks after the magic number. Zeros may pad the file.
    pub fn top_level(&self) -> Result<Vec<Extent>> {
        let mut top = self.open(Extent { kind: u64::MAX, id_width: 2, start: 32, end: 8 * self.bytes.len() });
        let mut blocks = Vec::new();
        while self.bytes[top.bits.position / 8..].iter().any(|&byte| byte != 0) {
            match top.next(&mut Vec::new())? {
                Some(Entry::Block(extent)) => blocks.push(extent),
                _ => return Err(damaged("something other than a block is at the top level").at(top.position)),
            }
        }
        Ok(blocks)
    }

    pub fn open(&self, extent: Extent) -> Block<'_, 'b> {
        let shared = self.shared.iter().find(|(kind, _)| *kind == extent.kind).map_or(&[][..], |(_, list)| list);
        let bits = Bits { bytes: self.bytes, position: extent.start, end: extent.end };
        Block { bits, id_width: extent.id_width, shared, own: Vec::new(), position: extent.position(), blob: &[] }
    }

    pub fn read_block_info(&mut self, extent: Extent) -> Result<()> {
        const SET_KIND: u64 = 1;
        let (mut block, mut fields) = (self.open(extent), Vec::new());
        let (mut found, mut kind) = (Vec::new(), None);
        loop {
            let entry = block.next(&mut fields)?;
            found.extend(kind.filter(|_| !block.own.is_empty()).map(|kind| (kind, std::mem::take(&mut block.own))));
            match entry {
                Some(Entry::Record(SET_KIND)) => kind = fields.first().copied(),
                Some(_) => {}
                None => break,
            }
        }
        self.shared = found;
        Ok(())
    }
}

/// A block that is being read.
pub struct Block<'s, 'b> {
    bits: Bits<'b>,
    id_width: u32,
    shared: &'s [Abbreviation],
    own: Vec<Abbreviation>,
    /// The byte at which the last entry starts.
    pub position: u32,
    /// The last string of bytes that a record has had.
    pub blob: &'b [u8],
}

impl<'b> Block<'_, 'b> {
    /// Hands each record to `read`, and places its faults. Inner blocks are passed over.
    pub fn for_each_record(mut self, mut read: impl FnMut(u64, Fields, &'b [u8]) -> Result<()>) -> Result<()> {
        let mut fields = Vec::new();
        while let Some(entry) = self.next(&mut fields)? {
            if let Entry::Record(code) = entry {
                read(code, Fields(&fields), self.blob).map_err(|fault| fault.at(self.position))?;
            }
        }
        Ok(())
    }

    /// Passes over an inner block, or reads a record into `fields`.
    #[inline]
    pub fn next(&mut self, fields: &mut Vec<u64>) -> Result<Option<Entry>> {
        fields.clear();
        let entry = self.entry(fields).and_then(|entry| self.bits.check(0).map(|()| entry));
        entry.map_err(|fault| fault.at(self.position))
    }

    #[inline]
    fn entry(&mut self, fields: &mut Vec<u64>) -> Result<Option<Entry>> {
        let bits = &mut self.bits;
        loop {
            self.position = (bits.position / 8) as u32;
            match bits.fixed(self.id_width) as usize {
                id::END_OF_BLOCK if bits.position.next_multiple_of(32) == bits.end => return Ok(None),
                id::END_OF_BLOCK => return Err(damaged("a block does not end where it says")),
                id::BLOCK => return bits.block().map(|extent| Some(Entry::Block(extent))),
                id::ABBREVIATION => self.own.push(bits.abbreviation()?),
                id::PLAIN_RECORD => {
                    let (code, count) = (bits.variable(6), bits.length()?);
                    fields.extend((0..count).map(|_| bits.variable(6)));
                    return Ok(Some(Entry::Record(code)));
                }
                id => {
                    let index = id - id::FIRST_ABBREVIATED;
                    let known = self.shared.get(index).or_else(|| self.own.get(index - self.shared.len()));
                    let encodings = known.ok_or_else(|| damaged("an abbreviation is not defined"))?;
                    let code = bits.scalar(encodings[0]);
                    for &encoding in &encodings[1..] {
                        match encoding {
                            Encoding::Array => {
                                let (count, element) = (bits.length()?, encodings[encodings.len() - 1]);
                                fields.extend((0..count).map(|_| bits.scalar(element)));
                                break;
                            }
                            Encoding::Blob => self.blob = bits.blob()?,
                            _ => fields.push(bits.scalar(encoding)),
                        }
                    }
                    return Ok(Some(Entry::Record(code)));
                }
            }
        }
    }
}

/// Reads bits, lowest first. Past the end of the file they are zeros, and [`Bits::check`] fails.
pub struct Bits<'b> {
    bytes: &'b [u8],
    position: usize,
    end: usize,
}

impl<'b> Bits<'b> {
    pub fn new(bytes: &'b [u8]) -> Bits<'b> {
        Bits { bytes, position: 0, end: 8 * bytes.len() }
    }

    /// Up to 32 bits.
    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        #[cold]
        fn near_end(bytes: &[u8], start: usize) -> [u8; 8] {
            std::array::from_fn(|index| bytes.get(start + index).copied().unwrap_or(0))
        }
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8) {
            Some(bytes) => bytes.try_into().expect("the range has eight"),
            None => near_end(self.bytes, start),
        };
        let value = u64::from_le_bytes(word) >> (self.position % 8) & ((1 << width) - 1);
        self.position += width as usize;
        value
    }

    /// A number in chunks, whose top bit says that another follows.
    #[inline(always)]
    pub fn variable(&mut self, width: u32) -> u64 {
        let more = 1 << (width - 1);
        let mut chunk = self.fixed(width);
        let (mut value, mut shift) = (chunk & !more, width - 1);
        while chunk & more != 0 && shift < 64 {
            chunk = self.fixed(width);
            (value, shift) = (value | (chunk & !more) << shift, shift + width - 1);
        }
        value
    }

    #[inline(always)]
    fn scalar(&mut self, encoding: Encoding) -> u64 {
        const LETTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match encoding {
            Encoding::Literal(value) => value,
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Variable(width) => self.variable(width),
            Encoding::Letter => LETTERS[self.fixed(6) as usize].into(),
            Encoding::Array | Encoding::Blob => unreachable!("an abbreviation has these only at its end"),
        }
    }

    /// Checks that this many bits are left.
    #[inline]
    fn check(&self, needed: u64) -> Result<()> {
        let fits = (self.position as u64).saturating_add(needed) <= self.end as u64;
        if fits { Ok(()) } else { Err(damaged("the file or a block is cut short")) }
    }

    /// A number of things that each take at least a bit.
    #[inline]
    fn length(&mut self) -> Result<usize> {
        let count = self.variable(6);
        self.check(count).map(|()| count as usize)
    }

    fn blob(&mut self) -> Result<&'b [u8]> {
        let len = self.length()?;
        self.position = self.position.next_multiple_of(32);
        self.check(8 * len as u64)?;
        let bytes = &self.bytes[self.position / 8..][..len];
        self.position += (8 * len).next_multiple_of(32);
        Ok(bytes)
    }

    fn block(&mut self) -> Result<Extent> {
        let (kind, id_width) = (self.variable(8), self.variable(4));
        self.position = self.position.next_multiple_of(32);
        let len = 32 * self.fixed(32);
        self.check(len)?;
        if !(2..=32).contains(&id_width) {
            return Err(damaged("a block has an impossible width"));
        }
        let start = self.position;
        self.position += len as usize;
        Ok(Extent { kind, id_width: id_width as u32, start, end: self.position })
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        /// Literals take no bits, so this bounds the work for each record.
        const MOST_FIELDS: u64 = 256;
        const FIXED: u64 = 1;
        const VARIABLE: u64 = 2;
        const ARRAY: u64 = 3;
        const LETTER: u64 = 4;
        const BLOB: u64 = 5;

        let (count, mut encodings) = (self.variable(5), Vec::new());
        let impossible = || Err(damaged("an abbreviation is impossible"));
        if !(1..=MOST_FIELDS).contains(&count) {
            return impossible();
        }
        for after in (0..count).rev() {
            let may_be_list = !matches!(encodings.last(), None | Some(Encoding::Array));
            encodings.push(match if self.fixed(1) == 1 { None } else { Some(self.fixed(3)) } {
                None => Encoding::Literal(self.variable(8)),
                Some(kind @ (FIXED | VARIABLE)) => match (kind, self.variable(5)) {
                    (_, 0) => Encoding::Literal(0),
                    (FIXED, width @ ..=32) => Encoding::Fixed(width as u32),
                    (VARIABLE, width @ 2..=32) => Encoding::Variable(width as u32),
                    _ => return impossible(),
                },
                Some(ARRAY) if may_be_list && after == 1 => Encoding::Array,
                Some(LETTER) => Encoding::Letter,
                Some(BLOB) if may_be_list && after == 0 => Encoding::Blob,
                _ => return impossible(),
            });
        }
        Ok(encodings)
    }
}

/// The fields of a record that are still to be read.
#[derive(Clone, Copy)]
pub struct Fields<'r>(pub &'r [u64]);

impl<'r> Fields<'r> {
    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.0.split_off_first().copied().ok_or_else(too_short)
    }

    #[inline]
    pub fn take<const N: usize>(&mut self) -> Result<[u64; N]> {
        self.slice(N as u64).map(|fields| fields.try_into().expect("it has that many"))
    }

    #[inline]
    pub fn slice(&mut self, len: u64) -> Result<&'r [u64]> {
        self.0.split_off(..len as usize).ok_or_else(too_short)
    }

    /// Fields that a record may leave out when they are zero.
    #[inline]
    pub fn optional<const N: usize>(&mut self) -> [u64; N] {
        std::array::from_fn(|_| self.0.split_off_first().copied().unwrap_or(0))
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Passes over a range of integers of this width.
    pub fn skip_range(&mut self, width: u64) -> Result<()> {
        let counts = if width > 64 { self.next()? } else { 2 };
        self.slice((counts >> 32) + (counts & 0xffff_ffff)).map(drop)
    }
}

/// Fields that each hold a byte.
pub fn text(fields: &[u64]) -> Vec<u8> {
    fields.iter().map(|&field| field as u8).collect()
}

/// A number whose lowest bit is its sign. Minus zero stands for the least.
#[inline]
pub fn signed(field: u64) -> i64 {
    match field {
        1 => i64::MIN,
        _ if field & 1 == 1 => -((field >> 1) as i64),
        _ => (field >> 1) as i64,
    }
}

/// The entry of a table that a field names.
#[inline]
pub fn look_up<'t, T>(table: &'t [T], index: u64, what: &str) -> Result<&'t T> {
    table.get(index as usize).ok_or_else(|| damaged(format_args!("{what} {index} does not exist")))
}

#[cold]
pub fn damaged(cause: impl std::fmt::Display) -> Fault {
    Fault::new(format_args!("damaged bitcode: {cause}"))
}

#[cold]
fn too_short() -> Fault {
    damaged("a record is too short")
}

pub fn unknown_record<T>(code: u64, block: &str) -> Result<T> {
    refuse!("unsupported record {code} in {block}: Rivus reads the bitcode of LLVM 14 to 22")
}
