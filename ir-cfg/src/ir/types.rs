//! The types of values.

use std::fmt;

macro_rules! types {
    ($($(#[$doc:meta])* $variant:ident $name:literal $bits:literal;)*) => {
        /// The type of a value. There are no aggregates: front ends flatten them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Type { $($(#[$doc])* $variant),* }

        impl Type {
            /// Every type.
            pub const ALL: &[Type] = &[$(Type::$variant),*];

            /// The name in the text form.
            pub const fn name(self) -> &'static str {
                match self { $(Type::$variant => $name),* }
            }

            /// The number of bits that carry meaning.
            #[inline]
            pub const fn bits(self) -> u32 {
                match self { $(Type::$variant => $bits),* }
            }
        }
    };
}

types! {
    /// The type of an instruction with no result, or with several, which [`Op::Result`](crate::Op::Result) picks out.
    Void "void" 0;
    /// True or false. It is never loaded or stored, and its only arithmetic is `and`, `or`, `xor` and equality.
    Bool "bool" 1;
    /// An 8-bit integer.
    I8 "i8" 8;
    /// A 16-bit integer.
    I16 "i16" 16;
    /// A 32-bit integer.
    I32 "i32" 32;
    /// A 64-bit integer.
    I64 "i64" 64;
    /// A 128-bit integer.
    I128 "i128" 128;
    /// An address.
    Ptr "ptr" 64;
    /// IEEE half precision.
    F16 "f16" 16;
    /// IEEE single precision.
    F32 "f32" 32;
    /// IEEE double precision.
    F64 "f64" 64;
    /// The x87 extended format.
    F80 "f80" 80;
    /// IEEE quadruple precision.
    F128 "f128" 128;
    /// A 128-bit vector. Operations say how it divides into lanes.
    V128 "v128" 128;
    /// A 256-bit vector.
    V256 "v256" 256;
}

impl Type {
    /// The integer type of exactly this many bits.
    pub const fn int(bits: u32) -> Option<Type> {
        match bits {
            8 => Some(Type::I8),
            16 => Some(Type::I16),
            32 => Some(Type::I32),
            64 => Some(Type::I64),
            128 => Some(Type::I128),
            _ => None,
        }
    }

    /// The number of bytes that a load or store touches.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether this is one of `i8` to `i128`.
    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::I128)
    }

    /// Whether this is a scalar floating-point type.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Type::F16 | Type::F32 | Type::F64 | Type::F80 | Type::F128)
    }

    /// Whether this is a vector type.
    #[inline]
    pub const fn is_vector(self) -> bool {
        matches!(self, Type::V128 | Type::V256)
    }

    /// The type of each half of an `i128` or a `v256`, which are too wide for one register.
    #[inline]
    pub const fn half(self) -> Option<Type> {
        match self {
            Type::I128 => Some(Type::I64),
            Type::V256 => Some(Type::V128),
            _ => None,
        }
    }

    /// All of the type's bits set, up to 128.
    #[inline]
    pub const fn mask(self) -> u128 {
        if self.bits() >= 128 { u128::MAX } else { (1 << self.bits()) - 1 }
    }

    /// Reads the low bits of `bits` as a signed number of this type.
    #[inline]
    pub const fn signed(self, bits: u128) -> i128 {
        let unused = 128u32.saturating_sub(self.bits()) % 128;
        (bits << unused) as i128 >> unused
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
