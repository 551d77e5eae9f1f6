//! Cuts one slot into pieces that suit its accesses.

use rivus_ir_cfg::Type;
use smallvec::SmallVec;

/// The most fields that a slot may have. More are better off in memory.
const MOST_FIELDS: usize = 128;

/// The most bytes that are only copied or filled, and never accessed as fields, that a slot may have.
const MOST_UNTYPED_BYTES: u32 = 96;

/// Some bytes of a slot, read as a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Field {
    pub offset: u32,
    pub ty: Type,
}

impl Field {
    pub fn end(self) -> u32 {
        self.offset + self.ty.bytes()
    }

    pub fn overlaps(self, other: Field) -> bool {
        self.offset < other.end() && other.offset < self.end()
    }
}

/// How a slot is used.
#[derive(Clone, Default)]
pub(super) struct Layout {
    pub escapes: bool,
    /// Whether it is given a vector that was computed, and not only copied.
    pub holds_vectors: bool,
    /// What loads and stores touch, sorted.
    fields: SmallVec<[Field; 2]>,
    /// The starts and ends of what is copied or filled.
    ranges: Vec<(u32, u32)>,
}

impl Layout {
    #[inline]
    pub fn add_field(&mut self, field: Field) {
        if let Err(place) = self.fields.binary_search(&field) {
            self.escapes |= self.fields.len() == MOST_FIELDS;
            if !self.escapes {
                self.fields.insert(place, field);
            }
        }
    }

    pub fn add_range(&mut self, start: u32, length: u32) {
        self.escapes |= self.ranges.len() == MOST_FIELDS;
        if !self.escapes && !self.ranges.contains(&(start, start + length)) {
            self.ranges.push((start, start + length));
        }
    }

    /// The fields that lie in a range, with offsets from its start.
    pub fn fields_within(&self, start: u32, length: u32) -> SmallVec<[Field; 8]> {
        let inside = self.fields.iter().filter(|field| field.offset >= start && field.end() <= start + length);
        inside.map(|field| Field { offset: field.offset - start, ..*field }).collect()
    }

    /// Whether it has a field whose size is no integer's.
    pub fn has_odd_field(&self) -> bool {
        self.fields.iter().any(|field| Type::int(field.ty.bits()).is_none())
    }

    /// The type of the slot's accesses, if they are all alike.
    pub fn single_type(&self) -> Option<Type> {
        match self.fields[..] {
            [only] if self.ranges.is_empty() => Some(only.ty),
            _ => None,
        }
    }

    /// Pieces that do not overlap and that cover every access, cut wherever one starts or ends.
    /// `None` if the slot is unused or better off in memory.
    pub fn pieces(&self) -> Option<Vec<Field>> {
        let spans = || self.fields.iter().map(|field| (field.offset, field.end())).chain(self.ranges.iter().copied());
        let mut cuts: Vec<u32> = spans().flat_map(|(start, end)| [start, end]).collect();
        cuts.sort_unstable();
        cuts.dedup();

        // No constant holds a fill of 256 bits.
        if !self.ranges.is_empty() && self.fields.iter().any(|field| field.ty == Type::V256) {
            return None;
        }
        // These are slow to take apart or have no integer of their size, so nothing else may overlap them.
        let is_indivisible = |field: &&Field| match field.ty {
            Type::V128 => self.holds_vectors,
            ty => matches!(ty, Type::F80 | Type::F128 | Type::V256),
        };
        for field in self.fields.iter().filter(is_indivisible) {
            let is_cut = cuts.iter().any(|&cut| cut > field.offset && cut < field.end());
            if is_cut || self.fields.iter().any(|other| other.offset == field.offset && other.ty != field.ty) {
                return None;
            }
        }

        let (mut pieces, mut untyped) = (Vec::new(), 0);
        for (&start, &end) in cuts.iter().zip(cuts.iter().skip(1)) {
            if let Some(exact) = self.fields.iter().find(|field| field.offset == start && field.end() == end) {
                pieces.push(*exact);
            } else if spans().any(|span| span.0 <= start && end <= span.1) {
                untyped += end - start;
                if untyped > MOST_UNTYPED_BYTES {
                    return None;
                }
                pieces.extend(chunks(start, end));
            }
        }
        (!pieces.is_empty()).then_some(pieces)
    }
}

/// Covers a range with as few registers as possible.
fn chunks(mut offset: u32, end: u32) -> impl Iterator<Item = Field> {
    std::iter::from_fn(move || {
        let ty = [Type::V128, Type::I64, Type::I32, Type::I16, Type::I8]
            .into_iter()
            .find(|ty| ty.bytes() <= end - offset)?;
        let field = Field { offset, ty };
        offset = field.end();
        Some(field)
    })
}
