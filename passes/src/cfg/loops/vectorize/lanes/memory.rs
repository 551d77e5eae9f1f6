//! Loads and stores. Each touches just the bytes of its step, and shuffles go between their order and the lanes.

use super::{Input, Widener};
use crate::analysis::View;
use crate::cfg::loops::Miss;
use rivus_ir_cfg::{Emit, EmitVector, Flags, Lanes, Op, Type, Value, ZERO_BYTE};
use std::array::from_fn;

/// The memory that a step touches without a gap: for each lane an element, or a record of several.
#[derive(Clone, Copy)]
struct Span {
    address: Value,
    offset: i32,
    /// The size of an element or a record, negated if the first lane has the last one.
    stride: i64,
}

/// A vector whose lowest bytes are those of a span from `start` on.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    start: usize,
    vector: Value,
}

/// Accesses.
impl Widener<'_> {
    /// Makes the stores in their order, each after the loads that come before it. A record waits for its last field.
    pub(super) fn make_stores(&mut self) -> Result<(), Miss> {
        let (dfg, accesses) = (&self.kernel.dfg, &self.kernel.accesses);
        for (position, &store) in accesses.iter().enumerate().filter(|&(_, &access)| dfg[access].op == Op::Store) {
            let (span, is_record) = (self.span(store).expect("stores leave no gaps"), self.record(store).is_some());
            let is_field = |&other: &Value| dfg[other].op == Op::Store && dfg[other].args[0] == span.address;
            if is_record && accesses[position + 1..].iter().any(is_field) {
                continue;
            }
            let mut fields = if is_record { accesses.iter().copied().filter(is_field).collect() } else { vec![store] };
            fields.sort_by_key(|&field| dfg[field].offset());
            let fields: Vec<Value> =
                fields.iter().map(|&field| self.low(dfg[field].args[1])).collect::<Result<_, _>>()?;
            self.loc = dfg[store].loc;
            for &load in accesses[..position].iter().filter(|&&access| dfg[access].op == Op::Load) {
                self.elements(load);
            }
            self.store_span(span, &fields);
        }
        Ok(())
    }

    fn store_span(&mut self, span: Span, fields: &[Value]) {
        let (lanes, size) = (self.lanes, span.record_size() / fields.len());
        for (start, bytes) in span.pieces(lanes) {
            let vector = self.assemble(bytes, |at| {
                let (lane, within) =
                    (span.turn(lanes, (start + at) / span.record_size()), (start + at) % span.record_size());
                (fields[within / size], lane * lanes.bytes() + within % size)
            });
            let stored = first_lane(bytes).map_or(vector, |piece| self.extract_lane(piece, vector, 0));
            let address = self.ptr_offset(span.address, span.lowest(lanes) + start as i64);
            self.store(address, span.offset, stored, Flags::empty());
        }
    }

    pub(super) fn load_lanes(&mut self, load: Value, view: View) -> Value {
        let (elements, element) = (self.elements(load), self.element(load));
        if view != View::Signed {
            return self.spread(elements, element);
        }
        let narrower = &Lanes::ALL[element as usize..self.lanes as usize];
        narrower.iter().fold(elements, |vector, &lanes| self.on_lanes(Op::VSExt, lanes, &[vector]))
    }

    /// What a load reads, side by side in the order of the iterations.
    fn elements(&mut self, load: Value) -> Value {
        if let Some(&known) = self.loaded.get(&load) {
            return known;
        }
        let elements = match self.span(load) {
            Some(span) => self.load_field(load, span),
            None => self.gather(load),
        };
        self.loaded.insert(load, elements);
        elements
    }

    fn load_field(&mut self, load: Value, span: Span) -> Value {
        let (lanes, size) = (self.lanes, self.element(load).bytes());
        let pieces = self.records.get(&span.address).cloned().unwrap_or_else(|| self.load_span(span));
        if self.record(load).is_some() {
            self.records.insert(span.address, pieces.clone());
        }
        let field = (self.dfg[load].offset() - span.offset) as usize;
        self.assemble(lanes.count() * size, |at| {
            let place = span.turn(lanes, at / size) * span.record_size() + field + at % size;
            let piece = pieces.iter().rfind(|piece| piece.start <= place).expect("the first piece starts the span");
            (piece.vector, place - piece.start)
        })
    }

    fn load_span(&mut self, span: Span) -> Vec<Piece> {
        let (lanes, undefined) = (self.lanes, self.dfg.undef(Type::V128));
        let load = |(start, bytes): (usize, usize)| {
            let address = self.ptr_offset(span.address, span.lowest(lanes) + start as i64);
            let loaded =
                self.load(first_lane(bytes).map_or(Type::V128, Lanes::ty), address, span.offset, Flags::empty());
            Piece { start, vector: first_lane(bytes).map_or(loaded, |it| self.insert_lane(it, undefined, 0, loaded)) }
        };
        span.pieces(lanes).map(load).collect()
    }

    /// Loads elements that have gaps between them, one by one.
    fn gather(&mut self, load: Value) -> Value {
        let (inst, element, stride) = (&self.kernel.dfg[load], self.element(load), self.stream(load).0);
        let (mut address, mut elements) = (inst.args[0], self.dfg.undef(Type::V128));
        for lane in 0..self.lanes.count() {
            if lane > 0 {
                address = self.binary(Op::PtrAdd, address, stride);
            }
            let scalar = self.load(element.ty(), address, inst.offset(), Flags::empty());
            elements = self.insert_lane(element, elements, lane, scalar);
        }
        elements
    }

    fn span(&self, access: Value) -> Option<Span> {
        let (inst, (stride, record)) = (&self.dfg[access], self.stream(access));
        let span = Span {
            address: inst.args[0],
            offset: record.unwrap_or(inst.offset()),
            stride: self.dfg.const_i64(stride)?,
        };
        (record.is_some() || span.record_size() == self.element(access).bytes()).then_some(span)
    }

    /// The integer lanes that have the size of an access.
    fn element(&self, access: Value) -> Lanes {
        Lanes::int(self.kernel.accessed_type(access).bytes() as usize)
    }

    fn record(&self, access: Value) -> Option<i32> {
        self.stream(access).1
    }

    /// The stride and the record of an access.
    fn stream(&self, access: Value) -> (Value, Option<i32>) {
        match self.kernel.input(self.dfg[access].args[0]) {
            Input::Address { stride, record, .. } => (stride, record),
            _ => unreachable!("an access has a stream"),
        }
    }
}

/// Shuffles.
impl Widener<'_> {
    /// Gives each of the lowest elements a lane, and fills that with zeros.
    pub(super) fn spread(&mut self, elements: Value, element: Lanes) -> Value {
        let (size, width, undefined) = (element.bytes(), self.lanes.bytes(), self.dfg.undef(Type::V128));
        let source = |at: usize| if at % width < size { (at / width * size + at % width) as u8 } else { ZERO_BYTE };
        if size == width {
            return elements;
        }
        let spread = self.shuffle_bytes(elements, undefined, from_fn(source));
        self.spread_from.insert(spread, (elements, element));
        spread
    }

    /// The reverse of [`Widener::spread`].
    pub(super) fn pack(&mut self, vector: Value, element: Lanes) -> Value {
        let (size, width) = (element.bytes(), self.lanes.bytes());
        match self.spread_from.get(&vector) {
            Some(&(elements, lanes)) if lanes == element => elements,
            _ => self.assemble(self.lanes.count() * size, |at| (vector, at / size * width + at % size)),
        }
    }

    /// A vector whose lowest bytes each come from some byte of some vector. The others are unspecified.
    pub(super) fn assemble(&mut self, bytes: usize, origin: impl Fn(usize) -> (Value, usize)) -> Value {
        let (mut origins, undefined) = ((0..bytes).map(origin).collect::<Vec<_>>(), self.dfg.undef(Type::V128));
        let mut result = origins[0].0;
        while origins.iter().enumerate().any(|(at, &origin)| origin != (result, at)) {
            let other = origins.iter().map(|&(vector, _)| vector).find(|&vector| vector != result);
            let pattern = from_fn(|at| match origins.get(at) {
                Some(&(vector, byte)) if vector == result => byte as u8,
                Some(&(vector, byte)) if Some(vector) == other => 16 + byte as u8,
                _ => at as u8 + if other.is_none() { 16 } else { 0 },
            });
            let merged = self.shuffle_bytes(result, other.unwrap_or(undefined), pattern);
            for (at, origin) in origins.iter_mut().enumerate().filter(|(_, it)| it.0 == result || Some(it.0) == other) {
                *origin = (merged, at);
            }
            result = merged;
        }
        result
    }
}

impl Span {
    fn record_size(self) -> usize {
        self.stride.unsigned_abs() as usize
    }

    /// Where it starts, from the address of the first lane.
    fn lowest(self, lanes: Lanes) -> i64 {
        self.stride.min(0) * (lanes.count() as i64 - 1)
    }

    /// Goes between the number of a lane and that of its record in memory.
    fn turn(self, lanes: Lanes, number: usize) -> usize {
        if self.stride < 0 { lanes.count() - 1 - number } else { number }
    }

    /// The start and the size of each machine access, the large ones first.
    fn pieces(self, lanes: Lanes) -> impl Iterator<Item = (usize, usize)> {
        let total = self.record_size() * lanes.count();
        let piece = move |start: usize| Some((start, 1 << (total - start).checked_ilog2()?.min(4)));
        std::iter::successors(piece(0), move |&(start, bytes)| piece(start + bytes))
    }
}

/// The lanes of which so many bytes are the first, unless they fill a vector. A float needs no general register.
fn first_lane(bytes: usize) -> Option<Lanes> {
    [Lanes::I16x8, Lanes::F32x4, Lanes::F64x2].into_iter().find(|lanes| lanes.bytes() == bytes)
}
