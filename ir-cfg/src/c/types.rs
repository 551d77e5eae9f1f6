//! C's types, and their layout.

use crate::{Passing, Type};
use std::sync::Arc;

/// A C type, as far as its layout and its way through a call depend on it.
///
/// Describe a run of bit-fields by the bytes that it covers, and a `float _Complex` or `double _Complex` as a struct
/// of two. `long double _Complex` and 256-bit vectors have rules of their own, and cannot be described.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CType(pub(super) Shape);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// With how a narrow integer is extended.
    Scalar(Type, Passing),
    Aggregate(Arc<Aggregate>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Aggregate {
    /// Sizes saturate, so that an absurd one is refused with its frame.
    pub size: u64,
    pub align: u32,
    pub fields: Vec<CType>,
    pub offsets: Vec<u64>,
    /// How often the fields repeat, one after the other. Only in an array is that not once.
    pub count: u64,
}

macro_rules! scalars {
    ($($name:ident $doc:literal $ty:ident $passing:ident;)*) => {
        impl CType {
            $(#[doc = $doc] pub const $name: CType = CType(Shape::Scalar(Type::$ty, Passing::$passing));)*
        }
    };
}

scalars! {
    BOOL "`_Bool`. Its value is a `bool`, and in memory a byte." Bool ZeroExtend;
    I8 "`char` and `signed char`." I8 SignExtend;
    U8 "`unsigned char`." I8 ZeroExtend;
    I16 "`short`." I16 SignExtend;
    U16 "`unsigned short`." I16 ZeroExtend;
    I32 "`int`, `unsigned` and most enums." I32 Direct;
    I64 "`long` and `size_t`, signed or not." I64 Direct;
    I128 "`__int128`, signed or not." I128 Direct;
    PTR "Any pointer." Ptr Direct;
    F32 "`float`." F32 Direct;
    F64 "`double`." F64 Direct;
    F80 "`long double`." F80 Direct;
    F128 "`__float128`." F128 Direct;
    V128 "A vector of 16 bytes, such as `__m128`." V128 Direct;
}

impl CType {
    /// A struct.
    pub fn structure(fields: &[CType]) -> CType {
        CType::record(fields, CType::align, true)
    }

    /// A struct without padding, as `__attribute__((packed))` makes it.
    pub fn packed(fields: &[CType]) -> CType {
        CType::record(fields, |_| 1, true)
    }

    /// A union.
    pub fn union(members: &[CType]) -> CType {
        CType::record(members, CType::align, false)
    }

    /// An array, as a field. C passes no array by value; here one goes as a struct that holds it would.
    pub fn array(element: CType, count: u64) -> CType {
        let (size, align) = (element.size().saturating_mul(count), element.align());
        CType(Shape::Aggregate(Arc::new(Aggregate { size, align, fields: vec![element], offsets: vec![0], count })))
    }

    /// A struct that holds this type alone and is aligned to at least `align`, rounded up to a power of two.
    pub fn aligned(self, align: u32) -> CType {
        CType::record(&[self], |field| field.align().max(align.min(1 << 31).next_power_of_two()), true)
    }

    /// What `sizeof` gives.
    pub fn size(&self) -> u64 {
        match &self.0 {
            Shape::Scalar(..) => self.align().into(),
            Shape::Aggregate(aggregate) => aggregate.size,
        }
    }

    /// What `_Alignof` gives.
    pub fn align(&self) -> u32 {
        match &self.0 {
            Shape::Scalar(ty, _) => ty.bytes().next_power_of_two(),
            Shape::Aggregate(aggregate) => aggregate.align,
        }
    }

    /// What `offsetof` gives for each field.
    pub fn offsets(&self) -> &[u64] {
        match &self.0 {
            Shape::Scalar(..) => &[],
            Shape::Aggregate(aggregate) => &aggregate.offsets,
        }
    }

    /// The type of its values, unless they are addresses of an aggregate.
    pub fn scalar(&self) -> Option<Type> {
        match self.0 {
            Shape::Scalar(ty, _) => Some(ty),
            Shape::Aggregate(_) => None,
        }
    }

    /// The size as slots and signatures hold it.
    pub(super) fn frame_size(&self) -> u32 {
        self.size().try_into().unwrap_or(u32::MAX)
    }

    /// What it becomes among variable arguments, if that is another type.
    pub(super) fn promoted(&self) -> Option<CType> {
        match self.scalar()? {
            Type::Bool | Type::I8 | Type::I16 => Some(CType::I32),
            Type::F32 => Some(CType::F64),
            _ => None,
        }
    }

    fn record(fields: &[CType], align_of: impl Fn(&CType) -> u32, in_sequence: bool) -> CType {
        let round_up = |size: u64, align: u32| size.checked_next_multiple_of(align.into()).unwrap_or(u64::MAX);
        let (mut end, mut offsets) = (0, Vec::with_capacity(fields.len()));
        for field in fields {
            let offset = if in_sequence { round_up(end, align_of(field)) } else { 0 };
            end = end.max(offset.saturating_add(field.size()));
            offsets.push(offset);
        }
        let align = fields.iter().map(align_of).max().unwrap_or(1);
        let aggregate = Aggregate { size: round_up(end, align), align, fields: fields.to_vec(), offsets, count: 1 };
        CType(Shape::Aggregate(Arc::new(aggregate)))
    }
}
