//! The registers that constraints and templates name.

use std::fmt;

/// A general register, by its hardware number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct General(pub u8);

impl General {
    pub const AX: General = General(0);
    pub const CX: General = General(1);
    pub const DX: General = General(2);
    pub const BX: General = General(3);
    pub const SP: General = General(4);
    pub const BP: General = General(5);
    pub const SI: General = General(6);
    pub const DI: General = General(7);

    /// Those that a stub must give back as it found them.
    pub const PRESERVED: [General; 6] = [General::BX, General(12), General(13), General(14), General(15), General::BP];

    /// The register that any part of is called this.
    pub fn named(name: &str) -> Option<General> {
        let is_it =
            |it: &General| [8, 16, 32, 64].iter().any(|&bits| it.name(bits) == name) || it.high_byte() == Some(name);
        (0..16).map(General).find(is_it)
    }

    /// The name of its smallest low part that holds this many bits.
    pub fn name(self, bits: u32) -> String {
        let (number, size) = (usize::from(self.0), [8, 16, 32].iter().filter(|&&part| part < bits).count());
        let Some(word) = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"].get(number) else {
            return format!("r{number}{}", ["b", "w", "d", ""][size]);
        };
        match size {
            0 => format!("{}l", word.trim_end_matches('x')),
            _ => format!("{}{word}", ["", "e", "r"][size - 1]),
        }
    }

    pub fn high_byte(self) -> Option<&'static str> {
        ["ah", "ch", "dh", "bh"].get(usize::from(self.0)).copied()
    }
}

/// The whole register, as an operand.
impl fmt::Display for General {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.name(64))
    }
}

/// The number of an SSE or AVX register.
pub fn vector_named(name: &str) -> Option<u8> {
    name.strip_prefix(['x', 'y', 'z'])?.strip_prefix("mm")?.parse().ok().filter(|&number| number < 32)
}

/// The name of the smallest part of a vector register that holds this many bits.
pub fn vector_name(number: u8, bits: u32) -> String {
    format!("{}mm{number}", ["x", "y", "z"][usize::from(bits > 128) + usize::from(bits > 256)])
}

/// The depth of a register in the x87 stack.
pub fn x87_named(name: &str) -> Option<u8> {
    match name.as_bytes() {
        b"st" => Some(0),
        &[b's', b't', b'(', digit @ b'0'..=b'7', b')'] => Some(digit - b'0'),
        _ => None,
    }
}
