//! Prints modules and control-flow graphs.
//!
//! Values, blocks and slots are numbered as they appear, so the text does not depend on a function's history.

/// Appends formatted text to a `String`, which cannot fail.
#[doc(hidden)]
#[macro_export]
macro_rules! put {
    ($out:expr, $($format:tt)+) => {{
        let _ = std::fmt::Write::write_fmt(&mut $out, format_args!($($format)+));
    }};
}

mod inst;
mod sources;
mod symbols;

pub use inst::InstPrinter;
pub(crate) use inst::MARK;
pub use symbols::{SymbolName, SymbolPrinter};

use super::Kind;
use crate::analysis::FlowGraph;
use crate::verify::Place;
use crate::{Block, Edge, Function, Module, Symbols, Terminator, Type};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;

/// The text of a module.
pub fn print_module(module: &Module) -> String {
    let mut printer = SymbolPrinter::module(Kind::Cfg, &module.symbols);
    for (symbol, _) in module.symbols.iter() {
        match &module.functions[symbol] {
            Some(function) => {
                printer.function(symbol, &function.signature, &print_body(function, &module.symbols, Place::Symbol))
            }
            None => printer.symbol(symbol),
        }
    }
    printer.initializers();
    printer.finish()
}

/// The text of one function, as it stands in that of its module.
pub fn print_function(function: &Function, symbols: &Symbols) -> String {
    print_function_marked(function, symbols, Place::Symbol)
}

/// The same with a comment on the line of a place in its body.
pub(crate) fn print_function_marked(function: &Function, symbols: &Symbols, marked: Place) -> String {
    let mut printer = SymbolPrinter::fragment(Kind::Cfg, symbols);
    printer.function(function.symbol, &function.signature, &print_body(function, symbols, marked));
    printer.finish()
}

/// Prints the reachable blocks in reverse postorder, and then the others.
fn print_body(function: &Function, symbols: &Symbols, marked: Place) -> String {
    if function.blocks.is_empty() {
        return String::new();
    }
    let targets = |block| function.edges(block).iter().map(|edge| edge.target);
    let graph =
        FlowGraph::new(function.blocks.len(), |block| targets(block).filter(|&to| function.blocks.is_valid(to)));
    let unreachable = function.blocks.keys().filter(|&block| !graph.is_reachable(block));
    let order: Vec<Block> = graph.order().iter().copied().chain(unreachable).collect();

    let text = InstPrinter::new(&function.dfg, symbols).marking(marked);
    let mut printer = BodyPrinter { function, text, numbers: vec![0; order.len()] };
    for (number, &block) in order.iter().enumerate() {
        printer.numbers[block.index()] = number;
        let data = &function.blocks[block];
        data.params.iter().chain(&data.insts).for_each(|&value| printer.text.number(value));
    }
    order.iter().for_each(|&block| printer.block(block));
    printer.text.finish()
}

struct BodyPrinter<'a> {
    function: &'a Function,
    text: InstPrinter<'a>,
    /// The number that each block has in the text.
    numbers: Vec<usize>,
}

impl BodyPrinter<'_> {
    fn block(&mut self, block: Block) {
        let data = &self.function.blocks[block];
        self.text.reach(Place::Block(block));
        put!(self.text.out, "b{}", self.numbers[block.index()]);
        if !data.params.is_empty() {
            self.text.out.push('(');
            self.text.separated(&data.params, |text, &param| text.definition(param));
            self.text.out.push(')');
        }
        self.text.out.push_str(":\n");
        for &inst in &data.insts {
            self.text.out.push_str("    ");
            self.text.inst(inst);
            self.text.out.push('\n');
        }
        self.text.out.push_str("    ");
        self.text.reach(Place::Terminator(block));
        self.terminator(&data.terminator);
        self.text.loc(data.loc);
        self.text.out.push('\n');
    }

    fn terminator(&mut self, terminator: &Terminator) {
        match terminator {
            Terminator::Jump(edge) => {
                self.text.out.push_str("jump ");
                self.edge(edge);
            }
            Terminator::Branch { cond, edges } => {
                self.text.out.push_str("branch ");
                self.text.operand(*cond, Some(Type::Bool));
                for edge in edges {
                    self.text.out.push_str(", ");
                    self.edge(edge);
                }
            }
            Terminator::Switch { value, cases, edges } => {
                self.text.out.push_str("switch ");
                self.text.operand(*value, None);
                let lists = InstPrinter::case_lists(self.text.type_of(*value), cases, edges.len());
                for (edge, cases) in edges.iter().zip(lists) {
                    put!(self.text.out, ",\n        {cases} ");
                    self.edge(edge);
                }
            }
            Terminator::Goto { address, labels, edges } => {
                self.text.out.push_str("goto ");
                self.text.operand(*address, Some(Type::Ptr));
                for (edge, label) in edges.iter().zip(labels) {
                    put!(self.text.out, ",\n        [{label}] ");
                    self.edge(edge);
                }
            }
            Terminator::Return(values) => {
                self.text.out.push_str(if values.is_empty() { "return" } else { "return " });
                self.text.operands(values, self.function.signature.results.iter().map(|result| result.ty));
            }
            Terminator::Unreachable => self.text.out.push_str("unreachable"),
        }
    }

    fn edge(&mut self, edge: &Edge) {
        let Some(target) = self.function.blocks.get(edge.target) else {
            return put!(self.text.out, "<missing {}>", edge.target);
        };
        put!(self.text.out, "b{}", self.numbers[edge.target.index()]);
        if !edge.args.is_empty() {
            self.text.out.push('(');
            let types: SmallVec<[Type; 16]> = target.params.iter().map(|&param| self.text.type_of(param)).collect();
            self.text.operands(&edge.args, types.into_iter());
            self.text.out.push(')');
        }
        self.text.weight(edge.weight);
    }
}
