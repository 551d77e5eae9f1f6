//! LLVM's types, and their layout on x86-64.

use super::{MAX_NESTING, MAX_PARTS, Opcode, Operand, Span};
use crate::error::{Result, excerpt, refuse};
use rivus_ir_cfg::Type;
use rustc_hash::FxHashMap;
use std::ops::Index;

/// An interned type. That of an integer of up to 128 bits is its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(u32);

impl TypeId {
    pub const VOID: TypeId = TypeId(0);
    pub const I1: TypeId = TypeId(1);
    pub const I8: TypeId = TypeId(8);
    pub const I32: TypeId = TypeId(32);
    pub const I64: TypeId = TypeId(64);
    pub const PTR: TypeId = TypeId(129);
    pub const HALF: TypeId = TypeId(130);
    pub const FLOAT: TypeId = TypeId(131);
    pub const DOUBLE: TypeId = TypeId(132);
    pub const X86_FP80: TypeId = TypeId(133);
    pub const FP128: TypeId = TypeId(134);
    /// The CFG has no such float. Its bits are held in an `f16`, which is passed in the same way.
    pub const BFLOAT: TypeId = TypeId(135);
    /// Offsets from the bases of two segments.
    pub const GS_PTR: TypeId = TypeId(136);
    pub const FS_PTR: TypeId = TypeId(137);
    pub const LABEL: TypeId = TypeId(138);
    pub const METADATA: TypeId = TypeId(139);

    /// The type of pointers into an address space.
    pub fn pointer_in(space: u64) -> Result<TypeId> {
        match space {
            0 => Ok(TypeId::PTR),
            256 => Ok(TypeId::GS_PTR),
            257 => Ok(TypeId::FS_PTR),
            _ => refuse!("unsupported address space {space}"),
        }
    }

    /// The integer type of 1 to 128 bits.
    #[inline]
    pub fn int(bits: u32) -> TypeId {
        debug_assert!((1..=128).contains(&bits));
        TypeId(bits)
    }

    /// Whether it is an integer that one value can hold.
    #[inline]
    pub fn is_int(self) -> bool {
        (1..=128).contains(&self.0)
    }

    /// Whether it is a float that the CFG has too.
    #[inline]
    pub fn is_float(self) -> bool {
        (TypeId::HALF.0..=TypeId::FP128.0).contains(&self.0)
    }

    #[inline]
    pub fn is_any_float(self) -> bool {
        self.is_float() || self == TypeId::BFLOAT
    }

    /// Whether it is a pointer, into any address space.
    #[inline]
    pub fn is_pointer(self) -> bool {
        matches!(self, TypeId::PTR | TypeId::GS_PTR | TypeId::FS_PTR)
    }

    /// Whether one value holds it: an integer, a pointer or a float.
    #[inline]
    pub fn is_scalar(self) -> bool {
        (1..=TypeId::FS_PTR.0).contains(&self.0)
    }

    /// The type of the value that holds a scalar. An integer of an odd width takes the next larger one.
    #[inline]
    pub fn held_in(self) -> Type {
        const HELD_IN: [Type; 138] = {
            let mut table = [Type::Void; 138];
            let mut bits = 2u32;
            while bits <= 128 {
                table[bits as usize] = Type::int(if bits < 8 { 8 } else { bits.next_power_of_two() }).unwrap();
                bits += 1;
            }
            table[1] = Type::Bool;
            (table[129], table[130], table[131]) = (Type::Ptr, Type::F16, Type::F32);
            (table[132], table[133], table[134]) = (Type::F64, Type::F80, Type::F128);
            (table[135], table[136], table[137]) = (Type::F16, Type::Ptr, Type::Ptr);
            table
        };
        HELD_IN.get(self.0 as usize).copied().unwrap_or(Type::Void)
    }

    /// The width of a scalar.
    #[inline]
    pub fn bits(self) -> u32 {
        if self.is_int() { self.0 } else { self.held_in().bits() }
    }
}

/// The width of the pieces that an integer of more than 128 bits is split into. The last may be narrower.
pub const LIMB_BITS: u32 = 64;

const MAX_SIZE: u64 = 1 << 62;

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

/// The table of types. Each thread extends a copy of the module's with those that only its functions mention.
#[derive(Clone)]
pub struct Types {
    table: Vec<TypeData>,
    fields: Vec<Field>,
    interned: FxHashMap<Shape, TypeId>,
    /// Unpacked structs, then packed ones.
    literal_structs: [FxHashMap<Box<[TypeId]>, TypeId>; 2],
    names: FxHashMap<TypeId, Box<[u8]>>,
    /// Whether every named struct has its fields, so that a new type can be laid out at once.
    complete: bool,
    has_vectors: bool,
}

impl Types {
    /// The scalar types. LLVM 18 raised the alignment of `i128` from 8 to 16.
    pub fn new(i128_align: u32) -> Types {
        let table = (0..=TypeId::METADATA.0).map(TypeId).map(|ty| {
            let size = ty.held_in().bytes().next_power_of_two();
            let align = if ty.is_int() { size.min(i128_align) } else { size };
            let scalar = TypeData { shape: Shape::Scalar, size: size.into(), align, parts: 1, depth: 1 };
            if ty.is_scalar() { scalar } else { TypeData { depth: 1, ..TypeData::pending(Shape::Unsized) } }
        });
        Types {
            table: table.collect(),
            fields: Vec::new(),
            interned: FxHashMap::default(),
            literal_structs: Default::default(),
            names: FxHashMap::default(),
            complete: false,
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
        self.complete = true;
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

    /// `lane`, or a vector of it if `model` is a vector.
    #[inline]
    pub fn with_lanes_of(&mut self, model: TypeId, lane: TypeId) -> Result<TypeId> {
        self.lanes(model).map_or(Ok(lane), |len| self.vector(lane, len.into()))
    }

    /// What `getelementptr` gives: a pointer, or a vector of them if any operand is a vector.
    #[inline]
    pub fn of_address(&mut self, operands: &[Operand]) -> Result<TypeId> {
        let vector = operands.iter().find(|operand| !operand.ty.is_scalar());
        let scalar = operands.first().map(|base| base.ty).filter(|ty| ty.is_pointer()).unwrap_or(TypeId::PTR);
        vector.map_or(Ok(scalar), |vector| self.with_lanes_of(vector.ty, TypeId::PTR))
    }

    /// What a constant expression other than a cast gives, if it can take these operands.
    pub fn of_expression(&mut self, opcode: Opcode, operands: &[Operand]) -> Result<Option<TypeId>> {
        Ok(Some(match (opcode, operands) {
            (Opcode::GetElementPtr { .. }, [_, ..]) => self.of_address(operands)?,
            (Opcode::IntBinary(_) | Opcode::FloatBinary(_), [a, b]) | (Opcode::Select, [_, a, b]) if a.ty == b.ty => {
                a.ty
            }
            (Opcode::Icmp(_) | Opcode::Fcmp(_), [a, b]) if a.ty == b.ty => self.with_lanes_of(a.ty, TypeId::I1)?,
            _ => return Ok(None),
        }))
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

    /// The type as LLVM spells it, for messages.
    #[cold]
    pub fn name(&self, ty: TypeId) -> String {
        const FIXED: [&str; 11] = [
            "ptr",
            "half",
            "float",
            "double",
            "x86_fp80",
            "fp128",
            "bfloat",
            "ptr addrspace(256)",
            "ptr addrspace(257)",
            "label",
            "metadata",
        ];
        if let Some(name) = self.names.get(&ty) {
            return format!("%{}", excerpt(name));
        }
        match self[ty].shape {
            _ if ty == TypeId::VOID => "void".into(),
            _ if ty.is_int() => format!("i{}", ty.0),
            Shape::Scalar | Shape::Unsized => FIXED[(ty.0 - TypeId::PTR.0) as usize].into(),
            Shape::WideInt { bits } => format!("i{bits}"),
            Shape::Array { element, len } => format!("[{len} x {}]", self.name(element)),
            Shape::Vector { element, len } => format!("<{len} x {}>", self.name(element)),
            Shape::Struct { fields, packed } => {
                let fields: Vec<_> = self.fields(fields).iter().map(|field| self.name(field.ty)).collect();
                let fields = excerpt(fields.join(", ").as_bytes());
                if packed { format!("<{{ {fields} }}>") } else { format!("{{ {fields} }}") }
            }
        }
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

    /// Also needed for a known type, since one that a named struct mentions behind a typed pointer has no layout yet.
    fn ready(&mut self, ty: TypeId) -> Result<TypeId> {
        if self.complete {
            self.lay_out(ty, 0)?;
        }
        Ok(ty)
    }

    fn lay_out(&mut self, ty: TypeId, nesting: u32) -> Result<TypeData> {
        let mut data = self[ty];
        if nesting + data.depth > MAX_NESTING {
            refuse!("a type contains itself, or nests deeper than the limit of {MAX_NESTING}");
        } else if data.depth != 0 {
            return Ok(data);
        }
        match data.shape {
            Shape::Scalar | Shape::Unsized => {}
            Shape::WideInt { bits } => {
                data.align = self[TypeId(128)].align;
                data.size = bits.div_ceil(8).next_multiple_of(data.align).into();
                data.parts = bits.div_ceil(LIMB_BITS);
            }
            Shape::Vector { element, len } => {
                data.align = (element.bits() * len).div_ceil(8).next_power_of_two();
                (data.size, data.parts) = (data.align.into(), len);
            }
            Shape::Array { element, len } => {
                let element = self.lay_out(element, nesting + 1)?;
                data = TypeData { shape: data.shape, size: element.size.saturating_mul(len), ..element };
                data.parts = element.parts.saturating_mul(len.try_into().unwrap_or(u32::MAX));
            }
            Shape::Struct { fields, packed } => {
                let mut sized = true;
                data.align = 1;
                for index in fields.start as usize..fields.end as usize {
                    let field = self.lay_out(self.fields[index].ty, nesting + 1)?;
                    let align = if packed { 1 } else { field.align.max(1) };
                    let offset = data.size.min(MAX_SIZE).next_multiple_of(align.into());
                    (self.fields[index].offset, self.fields[index].first_part) = (offset, data.parts);
                    data.size = offset + field.size;
                    data.align = data.align.max(align);
                    data.parts = data.parts.saturating_add(field.parts);
                    data.depth = data.depth.max(field.depth);
                    sized &= field.align != 0;
                }
                data.size = data.size.next_multiple_of(data.align.into());
                data.align *= u32::from(sized);
            }
        }
        if data.size >= MAX_SIZE {
            refuse!("the type `{}` is too large", self.name(ty));
        }
        data.depth += 1;
        self.table[ty.0 as usize] = data;
        Ok(data)
    }
}

impl TypeData {
    fn pending(shape: Shape) -> TypeData {
        TypeData { shape, size: 0, align: 0, parts: 0, depth: 0 }
    }
}

impl Index<TypeId> for Types {
    type Output = TypeData;

    #[inline]
    fn index(&self, ty: TypeId) -> &TypeData {
        &self.table[ty.0 as usize]
    }
}
