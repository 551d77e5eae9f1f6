//! The table of a module's types.
//!
//! A *scalar* is a type that one value of the CFG holds. Any other sized type has *members*, and flattens to a list of
//! scalars, its *parts*.

mod id;
mod layout;
mod spelling;

pub use id::TypeId;

use super::{MAX_PARTS, Span};
use crate::error::{Result, refuse};
use rustc_hash::FxHashMap;
use std::ops::Index;

/// The width of the pieces that an integer of more than 128 bits is split into. The last may be narrower.
pub const LIMB_BITS: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Scalar,
    /// `void`, `label`, `metadata` or an opaque struct.
    Unsized,
    WideInt {
        bits: u32,
    },
    Array {
        element: TypeId,
        len: u64,
    },
    Vector {
        element: TypeId,
        len: u32,
    },
    Struct {
        fields: Span,
        packed: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct TypeData {
    pub shape: Shape,
    /// The distance between elements of an array.
    pub size: u64,
    /// Zero if the type has no size.
    pub align: u32,
    /// How many scalars it flattens to, saturating.
    pub parts: u32,
    /// One more than that of its deepest member, or zero until it is laid out.
    depth: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub ty: TypeId,
    pub offset: u64,
    /// How many scalars the fields before it flatten to.
    pub first_part: u32,
}

/// Each thread extends a copy of the module's table with the types that only its functions mention.
#[derive(Clone)]
pub struct Types {
    table: Vec<TypeData>,
    fields: Vec<Field>,
    interned: FxHashMap<Shape, TypeId>,
    /// Unpacked structs, then packed ones.
    literal_structs: [FxHashMap<Box<[TypeId]>, TypeId>; 2],
    names: FxHashMap<TypeId, Box<[u8]>>,
    /// Whether every named struct has its fields, so that a new type can be laid out at once.
    is_sealed: bool,
    has_vectors: bool,
}

impl Types {
    /// The scalar types. LLVM 18 raised the alignment of `i128` from 8 to 16.
    pub fn new(i128_align: u32) -> Types {
        Types {
            table: (0..TypeId::FIXED).map(|id| TypeData::fixed(TypeId(id), i128_align)).collect(),
            fields: Vec::new(),
            interned: FxHashMap::default(),
            literal_structs: Default::default(),
            names: FxHashMap::default(),
            is_sealed: false,
            has_vectors: false,
        }
    }

    pub fn int(&mut self, bits: u64) -> Result<TypeId> {
        match bits {
            0 => refuse!("an integer type needs at least one bit"),
            1..=128 => Ok(TypeId(bits as u32)),
            _ if bits > u64::from(MAX_PARTS * LIMB_BITS) => refuse!("unsupported integer width {bits}"),
            _ => self.intern(Shape::WideInt { bits: bits as u32 }),
        }
    }

    pub fn array(&mut self, element: TypeId, len: u64) -> Result<TypeId> {
        self.intern(Shape::Array { element, len })
    }

    pub fn vector(&mut self, element: TypeId, len: u64) -> Result<TypeId> {
        if !element.is_scalar()
            || matches!(element, TypeId::X86_FP80 | TypeId::GS_PTR | TypeId::FS_PTR)
            || len == 0
            || len > MAX_PARTS.into()
        {
            refuse!("unsupported vector type `<{len} x {}>`", self.name(element));
        }
        self.has_vectors = true;
        self.intern(Shape::Vector { element, len: len as u32 })
    }

    pub fn literal_struct(&mut self, fields: &[TypeId], packed: bool) -> Result<TypeId> {
        if let Some(&known) = self.literal_structs[usize::from(packed)].get(fields) {
            return self.ready(known);
        }
        let shape = self.struct_shape(fields, packed);
        let ty = self.add(shape)?;
        self.literal_structs[usize::from(packed)].insert(fields.into(), ty);
        Ok(ty)
    }

    /// Adds a named struct, which is opaque until [`Types::define_struct`].
    pub fn declare_struct(&mut self, name: &[u8]) -> TypeId {
        let ty = TypeId(self.table.len() as u32);
        self.table.push(TypeData::pending(Shape::Unsized));
        self.names.insert(ty, name.into());
        ty
    }

    pub fn define_struct(&mut self, ty: TypeId, fields: &[TypeId], packed: bool) {
        self.table[ty.0 as usize].shape = self.struct_shape(fields, packed);
    }

    /// Lays out a named struct, once all of them are defined.
    pub fn complete(&mut self, ty: TypeId) -> Result<()> {
        self.lay_out(ty, 0).map(drop)
    }

    /// Says that [`Types::complete`] has seen every named struct.
    pub fn seal(&mut self) {
        self.is_sealed = true;
    }

    #[inline]
    pub fn fields(&self, fields: Span) -> &[Field] {
        fields.of(&self.fields)
    }

    /// A vector's element type, and any other type itself.
    #[inline]
    pub fn lane(&self, ty: TypeId) -> TypeId {
        if ty.is_scalar() {
            return ty;
        }
        if let Shape::Vector { element, .. } = self[ty].shape { element } else { ty }
    }

    /// Whether any type so far is a vector.
    #[inline]
    pub fn has_vectors(&self) -> bool {
        self.has_vectors
    }

    /// The length of a vector.
    #[inline]
    pub fn lanes(&self, ty: TypeId) -> Option<u32> {
        if let Shape::Vector { len, .. } = self[ty].shape { Some(len) } else { None }
    }

    /// The width of a scalar, a wide integer or a vector.
    pub fn bits(&self, ty: TypeId) -> Option<u32> {
        match self[ty].shape {
            Shape::Scalar => Some(ty.bits()),
            Shape::WideInt { bits } => Some(bits),
            Shape::Vector { element, len } => Some(element.bits() * len),
            _ => None,
        }
    }

    pub fn is_wide_int(&self, ty: TypeId) -> bool {
        matches!(self[ty].shape, Shape::WideInt { .. })
    }

    /// How many members a type has: fields, elements or limbs.
    pub fn member_count(&self, ty: TypeId) -> u64 {
        match self[ty].shape {
            Shape::Scalar | Shape::Unsized => 0,
            Shape::WideInt { .. } | Shape::Vector { .. } => self[ty].parts.into(),
            Shape::Array { len, .. } => len,
            Shape::Struct { fields, .. } => (fields.end - fields.start).into(),
        }
    }

    /// One of those members. The offset of a lane means something only if lanes are whole bytes.
    pub fn member(&self, ty: TypeId, index: u64) -> Option<Field> {
        let at = |ty, stride: u64| Field {
            ty,
            offset: index * stride,
            first_part: (index as u32).wrapping_mul(self[ty].parts),
        };
        match self[ty].shape {
            _ if index >= self.member_count(ty) => None,
            Shape::Scalar | Shape::Unsized => None,
            Shape::WideInt { bits } => Some(at(TypeId((bits - index as u32 * LIMB_BITS).min(LIMB_BITS)), 8)),
            Shape::Array { element, .. } => Some(at(element, self[element].size)),
            Shape::Vector { element, .. } => Some(at(element, (element.bits() / 8).into())),
            Shape::Struct { fields, .. } => Some(self.fields(fields)[index as usize]),
        }
    }

    /// The members of a first-class type that hold any scalars.
    pub fn members(&self, ty: TypeId) -> impl Iterator<Item = Field> + '_ {
        let count = if self[ty].parts == 0 { 0 } else { self.member_count(ty) };
        (0..count).filter_map(move |index| self.member(ty, index))
    }

    /// The member that `extractvalue` and `insertvalue` name by one index.
    pub fn aggregate_member(&self, ty: TypeId, index: u64) -> Result<Field> {
        match (self[ty].shape, self.member(ty, index)) {
            (Shape::Array { .. } | Shape::Struct { .. }, Some(member)) => Ok(member),
            _ => refuse!("`{}` has no member {index}", self.name(ty)),
        }
    }

    /// Visits the scalars that a first-class type flattens to.
    pub fn for_each_part(&self, ty: TypeId, visit: &mut impl FnMut(TypeId)) {
        if ty.is_scalar() {
            return visit(ty);
        }
        self.members(ty).for_each(|member| self.for_each_part(member.ty, visit));
    }

    #[inline]
    pub fn check_sized(&self, ty: TypeId) -> Result<&TypeData> {
        if self[ty].align == 0 {
            refuse!("`{}` has no size", self.name(ty));
        }
        Ok(&self[ty])
    }

    /// Refuses a type that values cannot have.
    #[inline(always)]
    pub fn check_first_class(&self, ty: TypeId) -> Result<()> {
        if !ty.is_scalar() && self.check_sized(ty)?.parts > MAX_PARTS {
            refuse!("unsupported value of type `{}`, which has more than {MAX_PARTS} scalars", self.name(ty));
        }
        Ok(())
    }

    fn struct_shape(&mut self, fields: &[TypeId], packed: bool) -> Shape {
        let start = self.fields.len();
        self.fields.extend(fields.iter().map(|&ty| Field { ty, offset: 0, first_part: 0 }));
        Shape::Struct { fields: Span::since(start, &self.fields), packed }
    }

    fn intern(&mut self, shape: Shape) -> Result<TypeId> {
        if let Some(&known) = self.interned.get(&shape) {
            return self.ready(known);
        }
        let ty = self.add(shape)?;
        self.interned.insert(shape, ty);
        Ok(ty)
    }

    fn add(&mut self, shape: Shape) -> Result<TypeId> {
        self.table.push(TypeData::pending(shape));
        self.ready(TypeId(self.table.len() as u32 - 1))
    }

    /// Lays out a type if that is possible yet. A known one may need it too, since nothing has laid out what a
    /// named struct mentions only behind a typed pointer.
    fn ready(&mut self, ty: TypeId) -> Result<TypeId> {
        if self.is_sealed {
            self.lay_out(ty, 0)?;
        }
        Ok(ty)
    }
}

impl Index<TypeId> for Types {
    type Output = TypeData;

    #[inline]
    fn index(&self, ty: TypeId) -> &TypeData {
        &self.table[ty.0 as usize]
    }
}
