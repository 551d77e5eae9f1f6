//! The small enumerations that instructions carry.

macro_rules! keywords {
    ($(#[$doc:meta])* $enum:ident { $($(#[$variant_doc:meta])* $variant:ident $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $enum { $(#[doc = concat!("`", $name, "`")] $(#[$variant_doc])* $variant),* }

        impl $enum {
            /// Every variant, in the order of their numbers.
            pub const ALL: &[$enum] = &[$($enum::$variant),*];

            /// The name in the text form.
            pub const fn name(self) -> &'static str {
                match self { $($enum::$variant => $name),* }
            }
        }
    };
}

keywords! {
    /// What `icmp` asks.
    IntCond { Eq "eq", Ne "ne", Slt "slt", Sge "sge", Sgt "sgt", Sle "sle", Ult "ult", Uge "uge", Ugt "ugt", Ule "ule", }
}

impl IntCond {
    /// The condition that holds exactly when this one does not.
    pub const fn inverse(self) -> IntCond {
        IntCond::ALL[self as usize ^ 1]
    }

    /// The condition that gives the same answer for swapped operands.
    pub const fn swapped(self) -> IntCond {
        use IntCond::*;
        match self {
            Eq | Ne => self,
            Slt => Sgt,
            Sge => Sle,
            Sgt => Slt,
            Sle => Sge,
            Ult => Ugt,
            Uge => Ule,
            Ugt => Ult,
            Ule => Uge,
        }
    }

    /// Whether it reads its operands as signed numbers.
    pub const fn is_signed(self) -> bool {
        matches!(self, IntCond::Slt | IntCond::Sge | IntCond::Sgt | IntCond::Sle)
    }

    /// Whether it is `eq` or `ne`.
    pub const fn is_equality(self) -> bool {
        matches!(self, IntCond::Eq | IntCond::Ne)
    }
}

keywords! {
    /// What `fcmp` asks. The number of a variant is the set of outcomes for which it holds:
    /// 1 for equal, 2 for greater, 4 for less and 8 for unordered.
    FloatCond {
        False "false", Oeq "oeq", Ogt "ogt", Oge "oge", Olt "olt", Ole "ole", One "one", Ord "ord",
        Uno "uno", Ueq "ueq", Ugt "ugt", Uge "uge", Ult "ult", Ule "ule", Une "une", True "true",
    }
}

impl FloatCond {
    /// The condition that holds exactly when this one does not.
    pub const fn inverse(self) -> FloatCond {
        FloatCond::ALL[self as usize ^ 15]
    }

    /// The condition that gives the same answer for swapped operands.
    pub const fn swapped(self) -> FloatCond {
        let outcomes = self as usize;
        FloatCond::ALL[outcomes & 9 | (outcomes & 2) << 1 | (outcomes & 4) >> 1]
    }
}

keywords! {
    /// How `atomicrmw` combines the old value with its operand.
    RmwOp {
        Xchg "xchg", Add "add", Sub "sub", And "and", Nand "nand", Or "or", Xor "xor",
        SMax "smax", SMin "smin", UMax "umax", UMin "umin",
    }
}

keywords! {
    /// The ordering of an atomic access or a fence, as in C11.
    AtomicOrdering { Relaxed "relaxed", Acquire "acquire", Release "release", AcqRel "acq_rel", SeqCst "seq_cst", }
}
