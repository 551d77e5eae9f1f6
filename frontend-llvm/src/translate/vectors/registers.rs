//! How a vector lies in registers, and how it gets there from its lanes and back.

use crate::error::Result;
use crate::records::{NONE, Operand, Shape, TypeId, Types, Val};
use crate::translate::Translator;
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Emit, EmitVector, Lanes, Op, Type, Value, Values, ZERO_BYTE};

/// A vector in `v128` values. What the last of them holds beyond the vector's lanes means nothing.
///
/// A vector of `i1` is a *mask*. Its lanes are all ones or all zeros, and as wide as those that were compared.
#[derive(Clone)]
pub struct Vector {
    pub lanes: Lanes,
    pub len: usize,
    pub registers: Values,
}

impl Vector {
    /// One that has no registers yet, of a type that has [`lanes_of`].
    pub fn empty(types: &Types, ty: TypeId) -> Vector {
        let lanes = lanes_of(types, ty).expect("the type is kept in registers");
        Vector { lanes, len: types[ty].parts as usize, registers: Values::new() }
    }

    pub fn bytes(&self) -> usize {
        self.len * self.lanes.bytes()
    }
}

/// The lanes of the registers that hold a type, unless it is kept as parts.
/// For a mask these are its usual ones, which it has wherever nothing suggests others.
#[inline]
pub fn lanes_of(types: &Types, ty: TypeId) -> Option<Lanes> {
    let Shape::Vector { element, len: len @ 2.. } = types[ty].shape else { return None };
    if element == TypeId::I1 {
        return Some(usual_mask_lanes(len as usize));
    }
    Lanes::of(element.held_in()).filter(|lanes| lanes.bits() == element.bits())
}

pub(super) fn usual_mask_lanes(len: usize) -> Lanes {
    Lanes::int((16 / len.next_power_of_two()).max(1))
}

/// Where a byte comes from, when a vector is gathered from the registers of others.
#[derive(Clone, Copy)]
pub(super) enum Byte {
    /// It counts through all the registers.
    At(usize),
    Zero,
    Any,
}

impl Translator<'_> {
    pub fn bind_vector(&mut self, local: u32, vector: Vector) {
        if local != NONE {
            self.work.values[local as usize] = Value::new(self.work.vectors.len());
            self.work.vectors.push(vector);
        }
    }

    /// The registers of an operand whose type has [`lanes_of`].
    pub fn vector(&mut self, operand: &Operand) -> Result<Vector> {
        match self.bound_vector(operand)? {
            Some(vector) => Ok(vector),
            None => self.vector_in(operand, Vector::empty(self.types, operand.ty).lanes),
        }
    }

    /// The same with these lanes, which only a mask has a choice of.
    pub fn vector_in(&mut self, operand: &Operand, lanes: Lanes) -> Result<Vector> {
        Ok(match self.bound_vector(operand)? {
            Some(vector) => self.resize_mask(vector, lanes),
            None => self.parts(operand).map(|parts| self.pack_lanes(lanes, &parts))?,
        })
    }

    /// Operands of one type, in the same lanes.
    pub(super) fn alike<const N: usize>(&mut self, operands: [&Operand; N]) -> Result<[Vector; N]> {
        let model = operands.iter().find(|operand| matches!(operand.value, Val::Local(_))).unwrap_or(&operands[0]);
        let model = self.vector(model)?;
        let mut vectors = std::array::from_fn(|_| model.clone());
        for (vector, operand) in vectors.iter_mut().zip(operands) {
            *vector = self.vector_in(operand, model.lanes)?;
        }
        Ok(vectors)
    }

    fn bound_vector(&self, operand: &Operand) -> Result<Option<Vector>> {
        let Val::Local(local) = operand.value else { return Ok(None) };
        Ok(self.local(local)?.map(|index| self.work.vectors[index.index()].clone()))
    }

    /// Computes each register of a vector like the first from the same register of each operand.
    pub(super) fn map<const N: usize>(
        &mut self,
        operands: [&Vector; N],
        mut compute: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Vector {
        let registers = (0..operands[0].registers.len()).map(|at| compute(self, operands.map(|it| it.registers[at])));
        Vector { registers: registers.collect(), ..*operands[0] }
    }

    /// One lane, which has the type `element`.
    pub(super) fn lane_of(&mut self, vector: &Vector, lane: usize, element: TypeId) -> Value {
        let count = vector.lanes.count();
        let value = self.extract_lane(vector.lanes, vector.registers[lane / count], lane % count);
        if element == TypeId::I1 { self.cast(Op::Trunc, Type::Bool, value) } else { value }
    }

    /// All the lanes of a vector of type `ty`. Those that nothing uses cost nothing in the end.
    pub fn unpack_lanes(&mut self, vector: &Vector, ty: TypeId) -> Values {
        (0..vector.len).map(|lane| self.lane_of(vector, lane, self.types.lane(ty))).collect()
    }

    pub fn pack_lanes(&mut self, lanes: Lanes, parts: &[Value]) -> Vector {
        let registers = parts.chunks(lanes.count()).map(|parts| self.pack_register(lanes, parts)).collect();
        Vector { lanes, len: parts.len(), registers }
    }

    fn pack_register(&mut self, lanes: Lanes, parts: &[Value]) -> Value {
        let (dfg, first) = (self.dfg(), self.dfg()[parts[0]]);
        let is_in_place = |(lane, &part): (usize, &Value)| {
            (dfg[part].op, dfg[part].imm, dfg[part].args) == (Op::ExtractLane, lanes.immediate(lane), first.args)
        };
        if parts.iter().enumerate().all(is_in_place) {
            return first.args[0];
        }
        let is_known = |part: &Value| matches!(dfg[*part].op, Op::Const | Op::Undef);
        if !is_known(&parts[0]) && parts.iter().all(|&part| part == parts[0]) {
            let scalar = self.as_lane(lanes, parts[0]);
            return self.on_lanes(Op::Splat, lanes, &[scalar]);
        }

        let variable: Vec<usize> = (0..parts.len()).filter(|&lane| !is_known(&parts[lane])).collect();
        let known = |lane: usize| parts.get(lane).and_then(|&part| dfg.const_bits(part));
        let bits = lanes.build(|lane| known(lane).map_or(0, |bits| first.ty.signed(bits) as u128));
        let has_constant = first.ty == Type::Bool || (0..parts.len()).any(|lane| known(lane).is_some());
        let start = if has_constant { self.vector_constant(bits) } else { self.dfg_mut().undef(Type::V128) };
        variable.into_iter().fold(start, |register, lane| {
            let scalar = self.as_lane(lanes, parts[lane]);
            self.insert_lane(lanes, register, lane, scalar)
        })
    }

    /// Widens a `bool` to the lane of a mask.
    pub(super) fn as_lane(&mut self, lanes: Lanes, scalar: Value) -> Value {
        self.resize(Op::SExt, lanes.ty(), scalar)
    }

    fn resize_mask(&mut self, mut mask: Vector, lanes: Lanes) -> Vector {
        while mask.lanes != lanes {
            let size = mask.lanes.bytes();
            mask = if lanes.bytes() > size || size == 8 {
                let to = if size == 8 { Lanes::I32x4 } else { lanes };
                self.gather(&mask.registers, to, mask.len, |lane, byte| Byte::At(lane * size + byte % size))
            } else {
                let narrow = |pair: &[Value]| self.on_lanes(Op::VSNarrow, mask.lanes, &[pair[0], pair[pair.len() - 1]]);
                Vector {
                    lanes: Lanes::int(size / 2),
                    registers: mask.registers.chunks(2).map(narrow).collect(),
                    ..mask
                }
            };
        }
        mask
    }

    /// A mask of at most 64 lanes as the low bits of an `i64`.
    pub(super) fn mask_bits(&mut self, mask: Vector) -> Value {
        let lanes = if mask.registers.len() > 1 { usual_mask_lanes(mask.len) } else { mask.lanes };
        let mask = self.resize_mask(mask, lanes);
        let mut bits = Value::NONE;
        for (start, &register) in (0..).step_by(lanes.count()).zip(&mask.registers) {
            let signs = self.vsigns(lanes, register);
            let signs = self.cast(Op::ZExt, Type::I64, signs);
            bits = if start == 0 {
                signs
            } else {
                let raised = self.binary_imm(Op::Shl, signs, start);
                self.binary(Op::Or, bits, raised)
            };
        }
        if mask.len.is_multiple_of(lanes.count()) {
            bits
        } else {
            self.binary_imm(Op::And, bits, (u64::MAX >> (64 - mask.len)) as i64)
        }
    }

    /// Makes a vector from the bytes of some registers. `pick` is given a lane and a byte of it.
    pub(super) fn gather(
        &mut self,
        sources: &[Value],
        lanes: Lanes,
        len: usize,
        pick: impl Fn(usize, usize) -> Byte,
    ) -> Vector {
        let size = lanes.bytes();
        let byte = |at: usize| if at < len * size { pick(at / size, at % size) } else { Byte::Any };
        let starts = (0..len * size).step_by(16);
        let registers = starts.map(|start| self.gather_register(sources, std::array::from_fn(|at| byte(start + at))));
        Vector { lanes, len, registers: registers.collect() }
    }

    /// The first shuffle takes two sources, and each further one adds a source.
    fn gather_register(&mut self, sources: &[Value], bytes: [Byte; 16]) -> Value {
        let mut used = Values::new();
        for byte in bytes {
            if let Byte::At(index) = byte
                && !used.contains(&sources[index / 16])
            {
                used.push(sources[index / 16]);
            }
        }
        let is_in_place = |(at, byte): (usize, &Byte)| match byte {
            Byte::At(index) => index % 16 == at,
            _ => matches!(byte, Byte::Any),
        };
        if used.len() == 1 && bytes.iter().enumerate().all(is_in_place) {
            return used[0];
        }
        let any = if used.len() < 2 { 16 } else { 0 };
        used.resize(used.len().max(2), self.dfg_mut().undef(Type::V128));
        (1..used.len()).fold(used[0], |so_far, step| {
            let pattern = std::array::from_fn(|at| match bytes[at] {
                Byte::At(index) if sources[index / 16] == used[0] && step == 1 => (index % 16) as u8,
                Byte::At(index) if sources[index / 16] == used[step] => (index % 16 + 16) as u8,
                Byte::Zero if step == 1 => ZERO_BYTE,
                _ => (at + any) as u8,
            });
            self.shuffle_bytes(so_far, used[step], pattern)
        })
    }
}
