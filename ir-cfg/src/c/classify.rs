//! Which registers a type takes: section 3.2.3 of the System V ABI for x86-64.

use super::types::{CType, Shape};
use crate::Type;
use smallvec::SmallVec;

/// The part of a value that goes in one register.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub ty: Type,
    pub offset: i32,
}

pub(super) type Pieces = SmallVec<[Piece; 2]>;

/// A number of general and of vector registers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Registers {
    pub general: u32,
    pub vector: u32,
}

impl Registers {
    pub const ARGUMENTS: Registers = Registers { general: 6, vector: 8 };

    pub fn of(pieces: &[Piece]) -> Registers {
        let general = pieces.iter().filter(|piece| piece.ty == Type::I64).count() as u32;
        Registers { general, vector: pieces.len() as u32 - general }
    }

    /// Takes registers for all the pieces, or for none.
    pub fn take(&mut self, pieces: &[Piece]) -> bool {
        let needed = Registers::of(pieces);
        let left = self.general.checked_sub(needed.general).zip(self.vector.checked_sub(needed.vector));
        left.map(|(general, vector)| *self = Registers { general, vector }).is_some()
    }
}

/// The pieces of an argument if registers are left for it, or `None` if it always goes in memory.
pub(super) fn as_argument(ty: &CType) -> Option<Pieces> {
    as_result(ty).filter(|pieces| pieces.iter().all(|piece| piece.ty != Type::F80))
}

/// The pieces of a result, or `None` if it goes in memory.
pub(super) fn as_result(ty: &CType) -> Option<Pieces> {
    let piece = |ty, offset| Some(Piece { ty, offset });
    let eightbyte = |class, offset| match class {
        Class::Integer => piece(Type::I64, offset),
        Class::Sse => piece(Type::F64, offset),
        _ => None,
    };
    let pieces = match classes(ty, 0)? {
        [Class::Sse, Class::SseUp] => [piece(Type::V128, 0), None],
        [Class::X87, Class::X87Up] => [piece(Type::F80, 0), None],
        [low, high] => [eightbyte(low, 0), eightbyte(high, 8)],
    };
    Some(pieces.into_iter().flatten().collect())
}

/// The class of eight bytes. The ABI's class MEMORY is `None` here.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Padding,
    Integer,
    Sse,
    SseUp,
    X87,
    X87Up,
}

/// What a field at `offset` makes of the two halves of the value around it.
fn classes(ty: &CType, offset: u64) -> Option<[Class; 2]> {
    use Class::*;
    let aggregate = match &ty.0 {
        _ if ty.size() > 16 => return None,
        _ if ty.size() == 0 => return Some([Padding; 2]),
        Shape::Aggregate(aggregate) => aggregate,
        Shape::Scalar(..) if !offset.is_multiple_of(ty.size()) => return None,
        Shape::Scalar(Type::I128, _) => return Some([Integer; 2]),
        Shape::Scalar(Type::F80, _) => return Some([X87, X87Up]),
        Shape::Scalar(Type::F128 | Type::V128, _) => return Some([Sse, SseUp]),
        Shape::Scalar(scalar, _) => {
            let class = if scalar.is_float() { Sse } else { Integer };
            return Some(if offset < 8 { [class, Padding] } else { [Padding, class] });
        }
    };
    let mut merged = [Padding; 2];
    for start in (0..aggregate.count).map(|index| offset + index * (aggregate.size / aggregate.count)) {
        for (field, offset) in aggregate.fields.iter().zip(&aggregate.offsets) {
            let [low, high] = classes(field, start + offset)?;
            merged = [merge(merged[0], low)?, merge(merged[1], high)?];
        }
    }
    match merged {
        [low, X87Up] if low != X87 => None,
        [low, SseUp] if low != Sse => Some([low, Sse]),
        _ => Some(merged),
    }
}

fn merge(first: Class, second: Class) -> Option<Class> {
    use Class::*;
    match (first, second) {
        _ if first == second => Some(first),
        (Padding, other) | (other, Padding) => Some(other),
        (Integer, _) | (_, Integer) => Some(Integer),
        (X87 | X87Up, _) | (_, X87 | X87Up) => None,
        _ => Some(Sse),
    }
}
