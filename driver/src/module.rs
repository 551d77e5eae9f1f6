//! A module in either IR, and its way into and out of the pass manager.

use cranelift_entity::EntityRef;
use rivus_ir_cfg::text::Kind;
use rivus_ir_cfg::{Attributes, Function, Symbol, Symbols};
use rivus_ir_rvsdg::Lambda;
use rivus_pass_manager::{Form, Program};

/// A translation unit in one of the two IRs.
#[derive(Clone, Debug)]
pub enum Module {
    /// As control-flow graphs.
    Cfg(rivus_ir_cfg::Module),
    /// As an RVSDG.
    Rvsdg(rivus_ir_rvsdg::Module),
}

impl Module {
    /// Which IR it is in. The kind's name is that of the pass manager's form.
    pub fn kind(&self) -> Kind {
        match self {
            Module::Cfg(_) => Kind::Cfg,
            Module::Rvsdg(_) => Kind::Rvsdg,
        }
    }

    /// Its symbols.
    pub fn symbols(&self) -> &Symbols {
        match self {
            Module::Cfg(module) => &module.symbols,
            Module::Rvsdg(module) => &module.symbols,
        }
    }

    /// Its symbols, for changing.
    pub fn symbols_mut(&mut self) -> &mut Symbols {
        match self {
            Module::Cfg(module) => &mut module.symbols,
            Module::Rvsdg(module) => &mut module.symbols,
        }
    }

    /// Its text form, as in a `.riv` file.
    pub fn print(&self) -> String {
        match self {
            Module::Cfg(module) => rivus_ir_cfg::text::print_module(module),
            Module::Rvsdg(module) => rivus_ir_rvsdg::text::print_module(module),
        }
    }

    /// The module as the pass manager takes it: a unit for each function, at the index of its symbol.
    pub fn into_program(self) -> Program<Symbols> {
        self.into_program_with(Vec::new())
    }

    /// The same, where the `promised` functions with their sizes are still to be read.
    pub(crate) fn into_program_with(self, promised: Vec<(Symbol, usize)>) -> Program<Symbols> {
        match self {
            Module::Cfg(mut module) => program(module.symbols, module.functions.iter_mut(), promised),
            Module::Rvsdg(mut module) => program(module.symbols, module.lambdas.iter_mut(), promised),
        }
    }

    pub(crate) fn cfg_of(program: Program<Symbols>) -> rivus_ir_cfg::Module {
        let (symbols, functions) = program.into_parts::<Function>();
        let mut module = rivus_ir_cfg::Module { symbols, ..Default::default() };
        functions.into_iter().for_each(|(_, function)| module.define(function));
        module
    }

    pub(crate) fn rvsdg_of(program: Program<Symbols>) -> rivus_ir_rvsdg::Module {
        let (symbols, lambdas) = program.into_parts::<Lambda>();
        let mut module = rivus_ir_rvsdg::Module { symbols, ..Default::default() };
        lambdas.into_iter().for_each(|(_, lambda)| module.define(lambda));
        module
    }
}

fn program<'m, F: Form>(
    symbols: Symbols,
    code: impl Iterator<Item = (Symbol, &'m mut Option<F>)>,
    promised: Vec<(Symbol, usize)>,
) -> Program<Symbols> {
    let mut program = Program::new(Symbols::default());
    for (symbol, unit) in code.filter_map(|(symbol, unit)| Some((symbol, unit.take()?))) {
        program.insert(symbol.index(), symbols[symbol].name(), unit);
    }
    promised.into_iter().for_each(|(symbol, size)| program.promise(symbol.index(), symbols[symbol].name(), size));
    let unoptimized = symbols.iter().filter(|(_, data)| data.attributes().contains(Attributes::NO_OPTIMIZE));
    unoptimized.for_each(|(symbol, _)| program.skip_optional_passes(symbol.index()));
    program.shared = symbols;
    program
}

impl From<rivus_ir_cfg::Module> for Module {
    fn from(module: rivus_ir_cfg::Module) -> Module {
        Module::Cfg(module)
    }
}

impl From<rivus_ir_rvsdg::Module> for Module {
    fn from(module: rivus_ir_rvsdg::Module) -> Module {
        Module::Rvsdg(module)
    }
}
