//! The functions that a module needs besides its own: the ways in and out, and the helpers for bulk memory.

use super::emitter::{PLAIN, Sandboxed};
use super::{Bulk, Declarations, KEEPS_FRAME, declare};
use crate::contract::{CELL, Role, Service, header};
use rivus_ir_cfg::{
    AbiParam, Builder, Emit, Function, IntCond, Module, Op, Signature, SlotData, Symbol, Terminator, Type, Value,
    Values,
};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The C library is called directly for up to this many bytes. A time limit cannot stop it, so more go to the host.
const LONGEST_DIRECT_CALL: i64 = 4096;

pub fn define(declarations: &Declarations<'_>, module: &mut Module) {
    let Declarations { outline, signatures, exits, bulk, bulk_signature } = declarations;
    for index in 0..outline.imported_functions as u32 {
        let signature = declarations.signature_of(index);
        build(module, Symbol::from_u32(index), signature, |builder| exit(builder, Service::CallImport, index));
    }
    for (ty, symbol) in (0..).zip(exits).filter_map(|(ty, symbol)| Some((ty, (*symbol)?))) {
        build(module, symbol, &signatures[ty as usize], |builder| exit(builder, Service::CallIndirect, ty));
    }
    let signature = Signature::new(&[Type::Ptr; 2], &[]);
    for &ty in BTreeSet::from_iter(&outline.functions[outline.imported_functions..]) {
        let symbol = declare(module, &Role::Entry(ty).symbol_name(outline), &signature, KEEPS_FRAME);
        build(module, symbol, &signature, |builder| entry(builder, &signatures[ty as usize]));
    }
    if let Some([copy, fill]) = *bulk {
        build(module, copy, bulk_signature, |builder| bulk_helper(builder, Bulk::Copy));
        build(module, fill, bulk_signature, |builder| bulk_helper(builder, Bulk::Fill));
    }
}

/// Defines a function that returns what `body` gives.
fn build(
    module: &mut Module,
    symbol: Symbol,
    signature: &Arc<Signature>,
    body: impl FnOnce(&mut Builder<'_>) -> Values,
) {
    let mut function = Function::new(symbol, signature.clone());
    let mut builder = Builder::new(&mut function);
    let results = body(&mut builder);
    builder.terminate(Terminator::Return(results));
    module.define(function);
}

/// Calls the function that it is given, with arguments from the cells, and leaves the results there.
fn entry(builder: &mut Builder<'_>, signature: &Arc<Signature>) -> Values {
    let [callee, cells] = [0, 1].map(|index| builder.function.params()[index]);
    let mut operands = load_cells(builder, cells, &signature.params);
    operands.insert(0, callee);
    let results = builder.call(signature, &operands, PLAIN);
    store_cells(builder, cells, &results);
    Values::new()
}

/// Puts its arguments in cells on the stack, has the host make the call, and returns what that leaves there.
fn exit(builder: &mut Builder<'_>, service: Service, index: u32) -> Values {
    let (signature, args) = (builder.function.signature.clone(), Values::from_slice(builder.function.params()));
    let size = CELL * args.len().max(signature.results.len()).max(1);
    let slot = builder.dfg_mut().slots.push(SlotData { size: size as u32, align: CELL as u32 });
    let cells = builder.dfg_mut().slot_addr(slot, 0);
    store_cells(builder, cells, &args);
    builder.serve(service, &[index], &[cells], &[]);
    load_cells(builder, cells, &signature.results)
}

fn load_cells(builder: &mut Builder<'_>, cells: Value, types: &[AbiParam]) -> Values {
    (0..).step_by(CELL).zip(types).map(|(offset, param)| builder.load(param.ty, cells, offset, PLAIN)).collect()
}

fn store_cells(builder: &mut Builder<'_>, cells: Value, values: &[Value]) {
    (0..).step_by(CELL).zip(values).for_each(|(offset, &value)| builder.store(cells, offset, value, PLAIN));
}

/// Checks the bounds and calls the C library. What is long or out of bounds is left to the run-time support.
fn bulk_helper(builder: &mut Builder<'_>, bulk: Bulk) -> Values {
    let (service, in_c_library) = match bulk {
        Bulk::Copy => (Service::MemoryCopy, header!(memmove)),
        Bulk::Fill => (Service::MemoryFill, header!(memset)),
    };
    let args = [0, 1, 2].map(|index| builder.function.params()[index]);
    let [to, source, length] = args.map(|arg| builder.cast(Op::ZExt, Type::I64, arg));
    // Of two ranges of one length, the later decides whether both fit.
    let mut start = to;
    if bulk == Bulk::Copy {
        let is_later = builder.icmp(IntCond::Ugt, source, to);
        start = builder.select(is_later, source, to);
    }
    let (end, size) = (builder.binary(Op::Add, start, length), builder.header_load(Type::I64, header!(size)));
    let is_outside = builder.icmp(IntCond::Ugt, end, size);
    let is_long = builder.icmp_imm(IntCond::Ugt, length, LONGEST_DIRECT_CALL);
    let is_unusual = builder.binary(Op::Or, is_outside, is_long);
    let [unusual, usual] = builder.branch_rarely(is_unusual);

    builder.block = unusual;
    builder.serve(service, &[], &args, &[]);
    builder.terminate(Terminator::Return(Values::new()));

    builder.block = usual;
    let base = builder.header_load(Type::Ptr, header!(base));
    let to = builder.binary(Op::PtrAdd, base, to);
    let source = if bulk == Bulk::Copy { builder.binary(Op::PtrAdd, base, source) } else { source };
    builder.call_through(in_c_library, &[to, source, length], &[])
}
