//! A C function's type, and the code on both sides of a call of it.

use super::classify::{self, Piece, Pieces, Registers};
use super::types::{CType, Shape};
use crate::{AbiParam, Emit, Flags, Op, Passing, Signature, Type, Value, Values};
use std::sync::Arc;

/// The parameters and the result of a C function, each with its place in a call.
///
/// Arguments that are missing, extra or of a wrong type make a call that the builder then refuses.
#[derive(Clone, Debug)]
pub struct Prototype {
    params: Vec<Placed>,
    result: Option<Placed>,
    signature: Arc<Signature>,
    /// What the parameters leave for variable arguments.
    free: Registers,
}

#[derive(Clone, Debug)]
struct Placed {
    ty: CType,
    way: Way,
}

/// How a value crosses a call.
#[derive(Clone, Debug)]
enum Way {
    /// As one value of the IR, which the backend places.
    Scalar,
    Registers(Pieces),
    Memory,
}

impl Prototype {
    /// A function with these parameters. `None` is a `void` result.
    pub fn new(params: &[CType], result: Option<CType>) -> Prototype {
        Prototype::with(params, result, false)
    }

    /// A function with these parameters and then `...`.
    pub fn variadic(params: &[CType], result: Option<CType>) -> Prototype {
        Prototype::with(params, result, true)
    }

    /// What to declare the function's symbol with.
    pub fn signature(&self) -> &Arc<Signature> {
        &self.signature
    }

    /// Calls the function at the address `callee`. An aggregate result is in a stack slot that belongs to this call.
    pub fn call(&self, b: &mut impl Emit, callee: Value, args: &[Value]) -> Option<Value> {
        let destination = self.result.as_ref().filter(|it| it.ty.scalar().is_none()).map(|it| it.ty.slot(b));
        let mut operands = Values::from_slice(&[callee]);
        operands.extend(destination.filter(|_| self.returns_in_memory()));
        for (index, &arg) in args.iter().enumerate() {
            match self.params.get(index) {
                Some(Placed { ty, way: Way::Registers(pieces) }) => operands.extend(load_pieces(b, ty, pieces, arg)),
                _ => operands.push(arg),
            }
        }
        let results = b.call(&self.signature, &operands, Flags::empty());
        if let Some((Placed { way: Way::Registers(pieces), .. }, address)) = self.result.as_ref().zip(destination) {
            store_pieces(b, pieces, &results, address);
        }
        destination.or(results.first().copied())
    }

    /// [`call`](Self::call) with variable arguments after the fixed ones. They get C's default promotions.
    pub fn call_variadic(
        &self,
        b: &mut impl Emit,
        callee: Value,
        fixed: &[Value],
        variable: &[(CType, Value)],
    ) -> Option<Value> {
        let (mut call, mut args) = (self.clone(), Values::from_slice(fixed));
        for (ty, value) in variable {
            let promoted = ty.promoted();
            args.push(match (&ty.0, promoted.as_ref().and_then(CType::scalar)) {
                (_, None) => *value,
                (Shape::Scalar(_, Passing::SignExtend), Some(wide)) => b.cast(Op::SExt, wide, *value),
                (Shape::Scalar(_, Passing::ZeroExtend), Some(wide)) => b.cast(Op::ZExt, wide, *value),
                (_, Some(wide)) => b.cast(Op::FConvert, wide, *value),
            });
            // Otherwise they are arguments too many.
            if self.signature.variadic {
                call.add_param(promoted.unwrap_or_else(|| ty.clone()));
            }
        }
        call.call(b, callee, &args)
    }

    /// At the start of a function that has this [signature](Self::signature): its C parameters, from its own `params`.
    /// An aggregate is the function's copy, which it may change.
    pub fn receive(&self, b: &mut impl Emit, params: &[Value]) -> Values {
        let mut params = params.iter().copied().skip(self.returns_in_memory().into());
        let receive = |Placed { ty, way }: &Placed| match way {
            Way::Scalar | Way::Memory => params.next(),
            Way::Registers(pieces) => {
                let address = ty.slot(b);
                store_pieces(b, pieces, &params.by_ref().take(pieces.len()).collect::<Values>(), address);
                Some(address)
            }
        };
        self.params.iter().map_while(receive).collect()
    }

    /// At an end of that function: what it must return to give C the `result`.
    pub fn give(&self, b: &mut impl Emit, params: &[Value], result: Option<Value>) -> Values {
        match (&self.result, result, params.first()) {
            (Some(Placed { ty, way: Way::Registers(pieces) }), Some(address), _) => load_pieces(b, ty, pieces, address),
            (Some(Placed { ty, way: Way::Memory }), Some(address), Some(&destination)) => {
                b.copy_memory(destination, address, ty.size());
                Values::new()
            }
            // The function returns nothing, so this is refused in place of the missing result.
            (Some(Placed { way: Way::Memory, .. }), None, _) => params.iter().take(1).copied().collect(),
            _ => result.into_iter().collect(),
        }
    }

    fn with(params: &[CType], result: Option<CType>, variadic: bool) -> Prototype {
        let (mut signature, mut free) = (Signature { variadic, ..Signature::default() }, Registers::ARGUMENTS);
        let result = result.map(|ty| {
            let way = match (&ty.0, classify::as_result(&ty)) {
                (&Shape::Scalar(scalar, passing), _) => {
                    signature.results.push(AbiParam::new(scalar, passing));
                    Way::Scalar
                }
                (_, Some(pieces)) => {
                    signature.results.extend(pieces.iter().map(|piece| piece.ty.into()));
                    Way::Registers(pieces)
                }
                (_, None) => {
                    signature.params.push(AbiParam::new(Type::Ptr, Passing::StructReturn));
                    free.general -= 1;
                    Way::Memory
                }
            };
            Placed { ty, way }
        });
        let mut prototype = Prototype { params: Vec::new(), result, signature: Arc::new(signature), free };
        params.iter().for_each(|ty| prototype.add_param(ty.clone()));
        prototype
    }

    fn add_param(&mut self, ty: CType) {
        let params = &mut Arc::make_mut(&mut self.signature).params;
        let way = match (&ty.0, classify::as_argument(&ty).filter(|pieces| self.free.take(pieces))) {
            (&Shape::Scalar(scalar, passing), _) => {
                params.push(AbiParam::new(scalar, passing));
                Way::Scalar
            }
            (_, Some(pieces)) => {
                params.extend(pieces.iter().map(|piece| piece.ty.into()));
                Way::Registers(pieces)
            }
            (_, None) => {
                params.push(AbiParam::new(Type::Ptr, Passing::ByValue { size: ty.frame_size(), align: ty.align() }));
                Way::Memory
            }
        };
        self.params.push(Placed { ty, way });
    }

    fn returns_in_memory(&self) -> bool {
        matches!(self.result, Some(Placed { way: Way::Memory, .. }))
    }
}

fn load_pieces(b: &mut impl Emit, ty: &CType, pieces: &[Piece], mut address: Value) -> Values {
    // The last load would read past the end.
    if !ty.size().is_multiple_of(8) {
        let copy = ty.slot(b);
        b.copy_memory(copy, address, ty.size());
        address = copy;
    }
    pieces.iter().map(|piece| b.load(piece.ty, address, piece.offset, Flags::empty())).collect()
}

fn store_pieces(b: &mut impl Emit, pieces: &[Piece], values: &[Value], address: Value) {
    pieces.iter().zip(values).for_each(|(piece, &value)| b.store(address, piece.offset, value, Flags::empty()));
}
