//! Shrinks a module while it stays interesting.
//!
//! Each kind of edit is tried on all of its sites at once, then on halves, and so on down to single sites, as in
//! Zeller and Hildebrandt, "Simplifying and isolating failure-inducing input" (2002). Coarse kinds come first, and the
//! round is repeated until none helps. Only candidates that pass the verifier are tested.

mod code;
mod symbols;

use std::ops::Range;

use rivus_ir_cfg::Module;
use rivus_ir_cfg::verify::verify_module;

/// Makes one kind of edit at each site that it is allowed. It must leave fewer sites, or less of the module.
type Edit = fn(&mut Module, &mut Sites);

const EDITS: &[Edit] = &[
    symbols::export_functions,
    symbols::drop_bodies,
    symbols::drop_initializers,
    symbols::clear_data,
    symbols::drop_unused,
    code::return_early,
    code::take_first_edge,
    code::take_last_edge,
    code::drop_cases,
    code::drop_instructions,
    code::drop_parameters,
    code::merge_blocks,
    code::forward_operands,
    code::drop_locations,
];

/// The smallest version of `module` that was found for which `is_interesting` holds. It must hold for `module`.
///
/// The result passes the verifier, but need not mean what `module` did, and may have undefined behaviour.
pub fn reduce<E>(mut module: Module, mut is_interesting: impl FnMut(&Module) -> Result<bool, E>) -> Result<Module, E> {
    loop {
        let mut shrunk = false;
        for &edit in EDITS {
            shrunk |= apply_widely(edit, &mut module, &mut is_interesting)?;
        }
        if !shrunk {
            return Ok(module);
        }
    }
}

fn apply_widely<E>(
    edit: Edit,
    module: &mut Module,
    is_interesting: &mut impl FnMut(&Module) -> Result<bool, E>,
) -> Result<bool, E> {
    let count = |module: &mut Module| Sites::visit(edit, module, 0..0);
    let (mut sites, mut shrunk) = (count(module), false);
    let mut width = sites;
    while width > 0 {
        let mut start = 0;
        while start < sites {
            let mut candidate = module.clone();
            Sites::visit(edit, &mut candidate, start..start + width);
            candidate.functions.values_mut().flatten().for_each(code::drop_unreachable_blocks);
            if verify_module(&candidate).is_ok() && is_interesting(&candidate)? {
                (*module, shrunk) = (candidate, true);
                sites = count(module);
            } else {
                start += width;
            }
        }
        width = if width == 1 { 0 } else { width.div_ceil(2).min(sites) };
    }
    Ok(shrunk)
}

/// Numbers the places where an edit could be made, and chooses a range of them.
struct Sites {
    seen: usize,
    chosen: Range<usize>,
}

impl Sites {
    /// Makes `edit` at the `chosen` sites, and returns how many sites there are.
    fn visit(edit: Edit, module: &mut Module, chosen: Range<usize>) -> usize {
        let mut sites = Sites { seen: 0, chosen };
        edit(module, &mut sites);
        sites.seen
    }

    /// Whether to make the edit at the next site.
    fn take(&mut self) -> bool {
        self.seen += 1;
        self.chosen.contains(&(self.seen - 1))
    }
}
