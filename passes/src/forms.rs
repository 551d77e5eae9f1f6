//! Tells the pass manager about the two IRs, and how to get from one to the other.

use crate::cfg::renumber::in_walking_order;
use cranelift_entity::EntityRef;
use rivus_ir_cfg::{Function, Symbols};
use rivus_ir_rvsdg::{Lambda, NodeKind, Region, Threading};
use rivus_pass_manager::{Context, Conversion, PassError, PassOptions, Registry, Remark};

pub(crate) fn register(registry: &mut Registry<Symbols>) {
    registry
        .form::<Function>("cfg")
        .print(|function, symbols, _| rivus_ir_cfg::text::print_function(function, symbols))
        .local_names(&["v", "b", "slot"])
        .verify(|function, symbols, _| Ok(rivus_ir_cfg::verify::verify_function(function, symbols)?))
        .size(Function::size)
        .references(|function, out| function.for_each_reference(|symbol| out.push(symbol.index())))
        .calls(|function, out| {
            out.extend(function.insts().filter_map(|inst| function.dfg.direct_callee(inst)).map(|it| it.index()))
        });
    registry
        .form::<Lambda>("rvsdg")
        .print(|lambda, symbols, _| rivus_ir_rvsdg::text::print_lambda(lambda, symbols))
        .local_names(&["v", "s", "slot"])
        .verify(|lambda, symbols, _| Ok(rivus_ir_rvsdg::verify::verify_lambda(lambda, symbols)?))
        .size(Lambda::size)
        .references(|lambda, out| lambda.for_each_reference(|symbol| out.push(symbol.index())))
        .calls(|lambda, out| {
            for node in lambda.nodes_within(Region::BODY) {
                if let NodeKind::Simple(value) = node {
                    out.extend(lambda.dfg.direct_callee(value).map(|it| it.index()));
                }
            }
        });

    registry.conversion("to-rvsdg", "Structures a CFG into regions.", || ToRvsdg { accepted: None });
    registry.conversion("to-cfg", "Flattens regions into a CFG; with `thread`, threads jumps on the way.", || {
        ToCfg(Threading::Off)
    });
}

struct ToRvsdg {
    /// The only sure way to learn what a conversion costs is to make it.
    accepted: Option<Lambda>,
}

impl Conversion<Symbols> for ToRvsdg {
    type From = Function;
    type To = Lambda;

    fn accepts(&mut self, function: &Function, cx: &mut Context<'_, Symbols>) -> bool {
        self.accepted = Lambda::try_from_cfg(function);
        if self.accepted.is_none() {
            cx.remark(Remark::Missed, "the function skips the RVSDG: too many edges and values leave too many regions");
        }
        self.accepted.is_some()
    }

    fn run(&mut self, function: Function, _: &mut Context<'_, Symbols>) -> Result<Lambda, PassError> {
        Ok(self.accepted.take().unwrap_or_else(|| Lambda::from_cfg(&function)))
    }
}

struct ToCfg(Threading);

impl Conversion<Symbols> for ToCfg {
    type From = Lambda;
    type To = Function;

    fn configure(&mut self, options: &mut PassOptions<'_>) -> Result<(), PassError> {
        self.0 = if options.get("thread", false)? { Threading::On } else { Threading::Off };
        Ok(())
    }

    fn run(&mut self, lambda: Lambda, _: &mut Context<'_, Symbols>) -> Result<Function, PassError> {
        Ok(in_walking_order(lambda.to_cfg(self.0)))
    }
}
