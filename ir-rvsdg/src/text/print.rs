//! Prints modules and lambdas. Values and states are numbered as they appear.

use crate::{
    Gamma, GammaData, Lambda, Module, Node, NodeKind, Region, Repeat, RootNode, Selector, State, Test, Theta, descend,
};
use rivus_ir_cfg::text::{InstPrinter, Kind, SymbolPrinter};
use rivus_ir_cfg::verify::Place;
use rivus_ir_cfg::{Symbols, Type, Value, put};
use rustc_hash::FxHashMap;

/// The text of a module, with the nodes of its root region in an order that respects their edges.
pub fn print_module(module: &Module) -> String {
    let mut printer = SymbolPrinter::module(Kind::Rvsdg, &module.symbols);
    module.root().iter().for_each(|node| print_root_node(node, module, &mut printer));
    printer.initializers();
    printer.finish()
}

/// The text of one lambda, as it stands in that of its module.
pub fn print_lambda(lambda: &Lambda, symbols: &Symbols) -> String {
    print_lambda_marked(lambda, symbols, Place::Symbol)
}

/// The same with a comment on the line of a place in its body.
pub(crate) fn print_lambda_marked(lambda: &Lambda, symbols: &Symbols, marked: Place) -> String {
    let mut printer = SymbolPrinter::fragment(Kind::Rvsdg, symbols);
    printer.function(lambda.symbol, &lambda.signature, &print_body(lambda, symbols, marked));
    printer.finish()
}

fn print_root_node(node: &RootNode, module: &Module, printer: &mut SymbolPrinter<'_>) {
    match *node {
        RootNode::Lambda(symbol) if let Some(lambda) = &module.lambdas[symbol] => {
            printer.function(symbol, &lambda.signature, &print_body(lambda, &module.symbols, Place::Symbol));
        }
        RootNode::Import(symbol) | RootNode::Delta(symbol) | RootNode::Lambda(symbol) => printer.symbol(symbol),
        RootNode::Phi(ref members) => {
            printer.line("phi {");
            members.iter().for_each(|member| print_root_node(member, module, printer));
            printer.line("}");
        }
    }
}

fn print_body(lambda: &Lambda, symbols: &Symbols, marked: Place) -> String {
    let text = InstPrinter::new(&lambda.dfg, symbols).marking(marked);
    let mut printer = BodyPrinter { lambda, text, states: FxHashMap::default(), depth: 1 };
    if lambda.separate_returns {
        printer.start_line("separate_returns\n");
    }
    printer.start_list("enter", &lambda.params, |text, &param| text.definition(param));
    printer.end_line(State::ENTRY);
    if printer.nodes(Region::BODY) {
        printer.start_line(if lambda.results.is_empty() { "return" } else { "return " });
        printer.text.operands(&lambda.results, lambda.signature.results.iter().map(|result| result.ty));
        printer.text.loc(lambda.return_loc);
        printer.end_line(lambda.regions[Region::BODY].state);
    }
    printer.text.finish()
}

/// Deeper regions are not indented further, which keeps the text linear in size.
const MAX_INDENT: usize = 40;

struct BodyPrinter<'a> {
    lambda: &'a Lambda,
    text: InstPrinter<'a>,
    /// The number that each state has in the text.
    states: FxHashMap<State, usize>,
    depth: usize,
}

impl<'a> BodyPrinter<'a> {
    /// Prints the nodes of a region, and returns whether its end is reached.
    fn nodes(&mut self, region: Region) -> bool {
        let data = &self.lambda.regions[region];
        for node in &data.nodes {
            self.start_line("");
            self.text.reach(node.kind.place(&self.lambda.dfg));
            match node.kind {
                NodeKind::Simple(value) => {
                    self.text.inst(value);
                    self.state_edges(node);
                }
                NodeKind::Gamma(gamma) => descend(|| self.gamma(node, gamma)),
                NodeKind::Theta(theta) => descend(|| self.theta(node, theta)),
            }
            self.text.out.push('\n');
        }
        self.text.reach(region.place());
        if data.diverges {
            self.start_line("diverge\n");
        }
        !data.diverges
    }

    fn inner_region(&mut self, region: Region) {
        if self.nodes(region) {
            let data = &self.lambda.regions[region];
            self.start_line("yield");
            self.bindings(data.results.iter().map(|binding| (binding.output, binding.value)));
            self.selector(data.selector);
            self.end_line(data.state);
        }
    }

    fn gamma(&mut self, node: &Node, gamma: Gamma) {
        let data = &self.lambda.gammas[gamma];
        self.outputs(&data.outputs);
        put_test(&mut self.text, &data.test);
        self.text.loc(data.loc);
        self.state_edges(node);
        self.text.out.push_str(" {\n");
        for (arm, heading) in data.arms.iter().zip(arm_headings(&self.text, data)) {
            self.start_line(&heading);
            self.text.weight(arm.weight);
            self.text.out.push_str(":\n");
            self.depth += 1;
            self.inner_region(arm.region);
            self.depth -= 1;
        }
        self.start_line("}");
    }

    fn theta(&mut self, node: &Node, theta: Theta) {
        let (data, dfg) = (&self.lambda.thetas[theta], &self.lambda.dfg);
        self.outputs(&data.outputs);
        self.text.out.push_str("theta");
        self.state_edges(node);
        self.text.out.push_str(" {\n");

        self.depth += 1;
        self.start_list("enter", &data.vars, |text, var| {
            text.definition(var.param);
            text.out.push_str(" = ");
            text.operand(var.init, Some(dfg.ty(var.param)));
        });
        self.selector(data.entry);
        self.end_line(data.state);
        self.inner_region(data.body);
        self.start_line("repeat");
        self.bindings(data.vars.iter().map(|var| (var.param, var.next)));
        match &data.repeat {
            Repeat::While(cond) => {
                self.text.out.push_str(" while ");
                self.text.operand(*cond, Some(Type::Bool));
            }
            Repeat::On(selectors) => put!(self.text.out, " on {:?}", &selectors[..]),
        }
        self.text.out.push('\n');
        self.depth -= 1;
        self.start_line("}");
    }

    fn outputs(&mut self, outputs: &[Value]) {
        self.text.separated(outputs, |text, &output| text.definition(output));
        if !outputs.is_empty() {
            self.text.out.push_str(" = ");
        }
    }

    fn bindings(&mut self, pairs: impl ExactSizeIterator<Item = (Value, Value)>) {
        if pairs.len() > 0 {
            self.text.out.push(' ');
        }
        self.text.separated(pairs, |text, (variable, value)| {
            text.operand(variable, None);
            text.out.push_str(" = ");
            text.operand(value, Some(self.lambda.dfg.ty(variable)));
        });
    }

    fn selector(&mut self, selector: Option<Selector>) {
        match selector {
            Some(Selector::Constant(number)) => put!(self.text.out, " selector {number}"),
            Some(Selector::Pending) => self.text.out.push_str(" selector pending"),
            None => {}
        }
    }

    fn state_edges(&mut self, node: &Node) {
        for (lead, state) in [(" | ", node.input), (" -> ", node.output)] {
            if let Some(state) = state.expand() {
                self.state(lead, state);
            }
        }
    }

    fn state(&mut self, lead: &str, state: State) {
        let next = self.states.len();
        put!(self.text.out, "{lead}s{}", self.states.entry(state).or_insert(next));
    }

    fn start_line(&mut self, start: &str) {
        self.text.out.extend(std::iter::repeat_n("    ", self.depth.min(MAX_INDENT)));
        self.text.out.push_str(start);
    }

    fn start_list<T>(&mut self, keyword: &str, items: &[T], print: impl FnMut(&mut InstPrinter<'a>, &T)) {
        self.start_line(keyword);
        if !items.is_empty() {
            self.text.out.push(' ');
        }
        self.text.separated(items, print);
    }

    fn end_line(&mut self, state: State) {
        self.state(" | ", state);
        self.text.out.push('\n');
    }
}

/// Prints what a gamma tests: `gamma if v1`.
pub(crate) fn put_test(text: &mut InstPrinter<'_>, test: &Test) {
    let (keywords, implied) = match test {
        Test::Bool(_) => ("gamma if ", Some(Type::Bool)),
        Test::Switch(..) => ("gamma switch ", None),
        Test::Goto(..) => ("gamma goto ", Some(Type::Ptr)),
        Test::Selector(_) => ("gamma selector", None),
    };
    text.out.push_str(keywords);
    if let Some(value) = test.value() {
        text.operand(value, implied);
    }
}

/// What leads to each arm: `[true]`, `[default, 2]`, `[label0]`.
pub(crate) fn arm_headings(text: &InstPrinter<'_>, gamma: &GammaData) -> Vec<String> {
    match &gamma.test {
        Test::Bool(_) => vec!["[true]".into(), "[false]".into()],
        Test::Switch(value, cases) => InstPrinter::case_lists(text.type_of(*value), cases, gamma.arms.len()),
        Test::Selector(cases) => InstPrinter::case_lists(Type::I64, cases, gamma.arms.len()),
        Test::Goto(_, labels) => labels.iter().map(|label| format!("[{label}]")).collect(),
    }
}
