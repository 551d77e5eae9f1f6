//! The backend as passes of the pass manager.

use crate::output::{CompiledFunction, write_listing};
use crate::{
    AllocatedFunction, ArrangedFunction, MachineFunction, Settings, allocate, emit, layout, legalize, select,
    statistics,
};
use rivus_ir_cfg::{Function, Symbol, Symbols, text, verify};
use rivus_pass_manager::{Context, Details, Registry, Remark, targets};

/// Registers the phases, and the pipeline `codegen` that leads through them from the form `cfg` to the form `code`,
/// which is a [`CompiledFunction`]. They follow the program's [`Settings`], or else the default ones.
///
/// The allocator's checker is the verifier of its output.
pub fn register(registry: &mut Registry<Symbols>) {
    registry
        .form::<Function>("cfg")
        .print(|function, symbols, _| text::print_function(function, symbols))
        .verify(|function, symbols, _| Ok(verify::verify_function(function, symbols)?))
        .size(Function::size);
    registry
        .form::<MachineFunction>("mir")
        .print(|function, symbols, _| print(function, symbols))
        .size(MachineFunction::size);
    registry
        .form::<AllocatedFunction>("allocated")
        .print(|AllocatedFunction { function, .. }, symbols, _| {
            format!("{}:\n{function:#}", name(function.symbol, symbols))
        })
        .verify(|allocated, _, _| Ok(allocate::check(allocated)?))
        .size(|allocated| allocated.function.size());
    registry
        .form::<ArrangedFunction>("arranged")
        .print(|arranged, symbols, _| {
            let order: Vec<_> = arranged.order.iter().map(|placed| placed.block).collect();
            format!("{}; order {order:?}\n", print(&arranged.function, symbols))
        })
        .size(|arranged| arranged.function.size());
    registry
        .form::<CompiledFunction>("code")
        .print(|code, symbols, _| format!("{}:\n{}", name(code.symbol, symbols), write_listing(code, symbols)));

    registry
        .pass_fn("legalize", "Rewrites what x86-64 has no instruction for.", |function: &mut Function, cx| {
            let changed = legalize::legalize(function);
            Ok(changed.map_err(|error| error.placed(&function.dfg.locations, &cx.shared().sources))?.into())
        })
        .mandatory();
    registry
        .conversion_fn("select", "Selects machine instructions.", |mut function: Function, cx| {
            let selected = select::select(&mut function, cx.shared(), &settings(cx));
            Ok(selected.map_err(|error| error.placed(&function.dfg.locations, &cx.shared().sources))?)
        })
        .requires("legalize");
    registry.conversion_fn("allocate", "Allocates registers.", |function: MachineFunction, cx| {
        let allocated = allocate::allocate(function, &settings(cx));
        if let values @ 1.. = allocated.untraced {
            let details = Details { name: Some("too-large"), arguments: &[("values", &values)], ..Details::default() };
            let message = format_args!("{values} values stay in memory: too many are live in too many blocks");
            cx.remark_with(Remark::Missed, details, message);
        }
        Ok(allocated)
    });
    registry.conversion_fn(
        "layout",
        "Lays out the frame and orders the blocks.",
        |allocated: AllocatedFunction, cx| {
            let locations = allocated.function.locations.clone();
            let arranged = layout::arrange(allocated, &settings(cx));
            Ok(arranged.map_err(|error| error.placed(&locations, &cx.shared().sources))?)
        },
    );
    registry.conversion_fn("emit", "Encodes machine code.", |arranged: ArrangedFunction, cx| {
        let code = emit::emit(&arranged);
        if tracing::enabled!(target: targets::COUNTER, tracing::Level::DEBUG) {
            statistics::of(&arranged, &code).into_iter().for_each(|(counter, amount)| cx.count(counter, amount));
        }
        Ok(code)
    });
    registry.pipeline("codegen", "The x86-64 backend.", "legalize,select,allocate,layout,emit");
}

fn settings(cx: &Context<'_, Symbols>) -> Settings {
    let attributes = cx.shared()[Symbol::from_u32(cx.index() as u32)].attributes();
    cx.setting::<Settings>().copied().unwrap_or_default().for_function(attributes)
}

fn name(symbol: Symbol, symbols: &Symbols) -> String {
    format!("@{}", symbols[symbol].name().escape_debug())
}

fn print(function: &MachineFunction, symbols: &Symbols) -> String {
    format!("{}:\n{function}", name(function.symbol, symbols))
}
