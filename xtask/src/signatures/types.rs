//! Random C types of every class of the System V ABI.

use fastrand::Rng;

/// A C type, with the scalars in it whose values must survive a call.
#[derive(Clone)]
pub struct Type {
    pub name: String,
    /// Each has a path from the whole value, such as `.m0[2]`.
    pub leaves: Vec<(String, Leaf)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leaf {
    Boolean,
    /// Used as a number, so that a wrong extension shows.
    Integer,
    /// So many bytes matter. They are only copied, so any bits will do.
    Bytes(usize),
    ComplexLongDouble,
}

/// Makes types, and collects the declarations that they need.
pub struct Types {
    pub rng: Rng,
    pub declarations: Vec<String>,
    pub has_avx: bool,
}

/// The default argument promotions change these, so none can be a variadic argument.
const PROMOTED: [&str; 6] = ["_Bool", "signed char", "unsigned char", "short", "unsigned short", "float"];
const INTEGERS: [(&str, u32); 8] = [
    ("signed char", 8),
    ("unsigned char", 8),
    ("short", 16),
    ("unsigned short", 16),
    ("int", 32),
    ("unsigned", 32),
    ("long", 64),
    ("unsigned long", 64),
];
const FLOATS: [(&str, usize); 2] = [("float", 4), ("double", 8)];
const OTHER_SCALARS: [(&str, Leaf); 11] = [
    ("_Bool", Leaf::Boolean),
    ("void *", Leaf::Bytes(8)),
    ("__int128", Leaf::Bytes(16)),
    ("long double", Leaf::Bytes(10)),
    ("_Float16", Leaf::Bytes(2)),
    ("__float128", Leaf::Bytes(16)),
    ("_Complex _Float16", Leaf::Bytes(4)),
    ("_Complex float", Leaf::Bytes(8)),
    ("_Complex double", Leaf::Bytes(16)),
    ("_Complex int", Leaf::Bytes(8)),
    ("_Complex long double", Leaf::ComplexLongDouble),
];
const LANES: [(&str, usize); 7] =
    [("char", 1), ("short", 2), ("int", 4), ("long", 8), ("_Float16", 2), ("float", 4), ("double", 8)];

impl Types {
    /// Any type with aggregates nested at most `depth` deep.
    pub fn any(&mut self, depth: u32) -> Type {
        match self.rng.u8(..if depth == 0 { 10 } else { 15 }) {
            0..=3 => self.integer(),
            4..=6 => self.float(),
            7..=8 => {
                let (name, leaf) = self.pick(&OTHER_SCALARS);
                Type::scalar(name, leaf)
            }
            9 => self.vector(),
            _ => self.aggregate(depth - 1),
        }
    }

    /// A type that `va_arg` can take.
    pub fn variadic(&mut self) -> Type {
        if self.rng.u8(..10) == 0 {
            return self.vector();
        }
        // gcc 12 crashes on a union that holds a 256-bit vector.
        let has_avx = std::mem::replace(&mut self.has_avx, false);
        let mut ty = self.any(2);
        while PROMOTED.contains(&ty.name.as_str()) {
            ty = self.any(2);
        }
        self.has_avx = has_avx;
        ty
    }

    pub fn integer(&mut self) -> Type {
        Type::scalar(self.pick(&INTEGERS).0, Leaf::Integer)
    }

    pub fn float(&mut self) -> Type {
        let (name, size) = self.pick(&FLOATS);
        Type::scalar(name, Leaf::Bytes(size))
    }

    pub fn vector(&mut self) -> Type {
        let size = self.pick(if self.has_avx { &[8, 16, 16, 32] } else { &[8, 16, 16] });
        // The compilers do not agree on vectors of one lane.
        let (lane, _) = self.pick(&Vec::from_iter(LANES.into_iter().filter(|&(_, lane_size)| lane_size < size)));
        Type::scalar(&self.declare(&format!("{lane} __attribute__((vector_size({size})))")), Leaf::Bytes(size))
    }

    /// Most have few members, since only small aggregates go in registers.
    fn aggregate(&mut self, depth: u32) -> Type {
        let mut members = Vec::from_iter((0..self.pick(&[1, 1, 2, 2, 2, 3, 4, 6])).map(|n| self.member(n, depth)));
        let body: String = members.iter().map(|member| format!("{}; ", member.name)).collect();
        let keyword = match self.rng.u8(..20) {
            0..=3 => {
                members = vec![members.swap_remove(self.rng.usize(..members.len()))];
                "union"
            }
            4 => "struct __attribute__((packed))",
            5 => self.pick(&["struct __attribute__((aligned(16)))", "struct __attribute__((aligned(64)))"]),
            _ => "struct",
        };
        let name = self.declare(&format!("{keyword} {{ {body}}}"));
        Type { name, leaves: members.into_iter().flat_map(|member| member.leaves).collect() }
    }

    /// The `name` of the result is the member's declaration.
    fn member(&mut self, index: usize, depth: u32) -> Type {
        let (element, suffix, paths) = match self.rng.u8(..10) {
            0 => {
                let (name, bits) = self.pick(&INTEGERS);
                (Type::scalar(name, Leaf::Integer), format!(" : {}", self.rng.u32(1..=bits)), vec![String::new()])
            }
            1 => {
                let length = self.rng.usize(1..=4);
                (self.any(0), format!("[{length}]"), (0..length).map(|index| format!("[{index}]")).collect())
            }
            _ => (self.any(depth), String::new(), vec![String::new()]),
        };
        let leaves_at = |path| element.leaves.iter().map(move |(rest, leaf)| (format!(".m{index}{path}{rest}"), *leaf));
        Type { name: format!("{} m{index}{suffix}", element.name), leaves: paths.iter().flat_map(leaves_at).collect() }
    }

    fn declare(&mut self, definition: &str) -> String {
        let name = format!("T{}", self.declarations.len());
        self.declarations.push(format!("typedef {definition} {name};\n"));
        name
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }
}

impl Type {
    fn scalar(name: &str, leaf: Leaf) -> Type {
        Type { name: name.to_owned(), leaves: vec![(String::new(), leaf)] }
    }
}
