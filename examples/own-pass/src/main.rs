//! The `rivus` command with one more pass. In a loop, `x / d` becomes `x * (1 / d)` if `d` does not change, and
//! `hoist` then takes the division out. That can round differently, which is why Rivus does not do it itself.

use rivus::cfg::{Inst, Op, Symbols, Type};
use rivus::pass_manager::{Context, PassResult, Remark};
use rivus::rvsdg::{Lambda, NodeKind, Region};

fn main() -> std::process::ExitCode {
    rivus::cli::main(registry())
}

/// `before` puts the pass into every pipeline that has `hoist`.
pub(crate) fn registry() -> rivus::Registry {
    let mut registry = rivus::registry();
    registry.pass_fn("reciprocal", "Multiplies by the reciprocals of invariant divisors.", reciprocal).before("hoist");
    registry
}

fn reciprocal(lambda: &mut Lambda, cx: &mut Context<'_, Symbols>) -> PassResult {
    let mut changed = false;
    for outer in lambda.nodes_within(Region::BODY).collect::<Vec<_>>() {
        let NodeKind::Theta(theta) = outer else { continue };
        let (body, invariant) = (lambda.thetas[theta].body, lambda.entry_variables(outer));
        for node in std::mem::take(&mut lambda.regions[body].nodes) {
            if let NodeKind::Simple(value) = node.kind
                && let division @ Inst { op: Op::FDiv, ty: Type::F64, args: [x, d, _], .. } = lambda.dfg[value]
                && invariant.contains(&d)
            {
                let one = lambda.dfg.constant(Type::F64, 1f64.to_bits().into());
                let inverse = lambda.dfg.push(Inst::new(Op::FDiv, Type::F64, &[one, d]));
                lambda.regions[body].nodes.push(NodeKind::Simple(inverse).into());
                lambda.dfg[value].op = Op::FMul;
                lambda.dfg[value].args[..2].copy_from_slice(&[x, inverse]);
                cx.remark(Remark::Passed, format_args!("the division at !{} is now a product", division.loc.0));
                changed = true;
            }
            lambda.regions[body].nodes.push(node);
        }
    }
    Ok(changed.into())
}
