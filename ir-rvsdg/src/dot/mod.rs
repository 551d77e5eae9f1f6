//! Draws an RVSDG in Graphviz's DOT language.
//!
//! The picture is the textbook's: each region is a cluster, and no value edge crosses into one except through an entry
//! variable, an invariant loop variable or a context variable, which are derived for the purpose. Value edges are
//! black, state edges red and dashed, and selector edges blue and dotted. Values have their names from the text form.

mod canvas;

use crate::text::{arm_headings, put_test};
use crate::{Gamma, Lambda, Module, Node, NodeKind, Region, Repeat, RootNode, Selector, State, Test, Theta, descend};
use canvas::{Canvas, Vertex};
use rivus_ir_cfg::text::{InstPrinter, SymbolName};
use rivus_ir_cfg::{Op, Symbol, Symbols, Value, put};
use rustc_hash::FxHashMap;

const VARIABLE: &str = "style=\"filled,rounded\",fillcolor=gray92";
const VALUE_EDGE: &str = "";
const STATE_EDGE: &str = "color=red,style=dashed";
const SELECTOR_EDGE: &str = "color=blue,style=dotted";

/// The picture of a module.
pub fn print_module(module: &Module) -> String {
    let mut canvas = Canvas::default();
    let mut references = Vec::new();
    let mut sources = FxHashMap::default();
    module.root().iter().for_each(|node| draw_root_node(node, module, &mut canvas, &mut sources, &mut references));
    references.into_iter().for_each(|(symbol, user)| canvas.edge(sources[&symbol], user, VALUE_EDGE));
    canvas.finish()
}

/// The picture of one lambda.
pub fn print_lambda(lambda: &Lambda, symbols: &Symbols) -> String {
    let mut canvas = Canvas::default();
    draw_lambda(lambda, symbols, &mut canvas, &mut Vec::new());
    canvas.finish()
}

/// Notes in `sources` which vertex gives each symbol, and in `references` which vertices use one.
fn draw_root_node(
    node: &RootNode,
    module: &Module,
    canvas: &mut Canvas,
    sources: &mut FxHashMap<Symbol, Vertex>,
    references: &mut Vec<(Symbol, Vertex)>,
) {
    let name = |symbol| SymbolName(&module.symbols, symbol);
    let (symbol, vertex) = match *node {
        RootNode::Lambda(symbol) if let Some(lambda) = &module.lambdas[symbol] => {
            (symbol, draw_lambda(lambda, &module.symbols, canvas, references))
        }
        RootNode::Import(symbol) | RootNode::Lambda(symbol) => {
            (symbol, canvas.vertex(&format!("import {}", name(symbol)), VARIABLE))
        }
        RootNode::Delta(symbol) => {
            let vertex = canvas.vertex(&format!("delta {}", name(symbol)), "fillcolor=khaki");
            references.extend(module.context(symbol).into_iter().map(|named| (named, vertex)));
            (symbol, vertex)
        }
        RootNode::Phi(ref members) => {
            canvas.open_cluster("phi", "thistle");
            members.iter().for_each(|member| draw_root_node(member, module, canvas, sources, references));
            return canvas.close_cluster();
        }
    };
    sources.insert(symbol, vertex);
}

/// Returns the vertex that stands for the function itself.
fn draw_lambda(
    lambda: &Lambda,
    symbols: &Symbols,
    canvas: &mut Canvas,
    references: &mut Vec<(Symbol, Vertex)>,
) -> Vertex {
    let name = SymbolName(symbols, lambda.symbol).to_string();
    canvas.open_cluster(&format!("lambda {name}"), "aliceblue");
    let mut context = FxHashMap::default();
    lambda.for_each_reference(|symbol| {
        context.entry(symbol).or_insert_with(|| {
            let vertex = canvas.vertex(&format!("context {}", SymbolName(symbols, symbol)), VARIABLE);
            references.push((symbol, vertex));
            vertex
        });
    });
    let entry = canvas.vertex("state", VARIABLE);
    let (text, states) = (InstPrinter::new(&lambda.dfg, symbols), [(State::ENTRY, entry)].into_iter().collect());
    let mut drawer = Drawer { lambda, canvas, text, context, values: FxHashMap::default(), states, selector: None };
    lambda.params.iter().for_each(|&param| drawer.define("argument", param));
    if let Some(end) = drawer.region(Region::BODY, "return") {
        lambda.results.iter().for_each(|&result| drawer.use_value(result, end));
    }
    let output = canvas.vertex(&name, VARIABLE);
    canvas.close_cluster();
    output
}

struct Drawer<'a> {
    lambda: &'a Lambda,
    canvas: &'a mut Canvas,
    text: InstPrinter<'a>,
    context: FxHashMap<Symbol, Vertex>,
    /// Where each value and state comes from, as the current region sees it.
    values: FxHashMap<Value, Vertex>,
    states: FxHashMap<State, Vertex>,
    /// Where the latest selector comes from.
    selector: Option<Vertex>,
}

impl<'a> Drawer<'a> {
    /// Draws the nodes of a region and its end, and returns the latter unless the region diverges.
    fn region(&mut self, region: Region, end: &str) -> Option<Vertex> {
        let data = &self.lambda.regions[region];
        for node in &data.nodes {
            match node.kind {
                NodeKind::Simple(value) => self.simple(node, value),
                NodeKind::Gamma(gamma) => descend(|| self.gamma(node, gamma)),
                NodeKind::Theta(theta) => descend(|| self.theta(node, theta)),
            }
        }
        let label = self.label(|text| {
            text.out.push_str(if data.diverges { "diverge" } else { end });
            for binding in &data.results {
                text.out.push('\n');
                text.operand(binding.output, None);
                text.out.push_str(" = ");
                text.operand(binding.value, None);
            }
        });
        let end = self.canvas.vertex(&with_selector(label, data.selector), VARIABLE);
        data.results.iter().for_each(|binding| self.use_value(binding.value, end));
        self.use_state(Some(data.state), end);
        if data.selector == Some(Selector::Pending) {
            self.use_selector(end);
        }
        (!data.diverges).then_some(end)
    }

    fn simple(&mut self, node: &Node, value: Value) {
        let label = self.label(|text| text.inst(value));
        let vertex = self.canvas.vertex(&label, "");
        self.lambda.dfg.args(value).iter().for_each(|&operand| self.use_value(operand, vertex));
        if self.lambda.dfg[value].op == Op::ThreadAddr {
            self.use_value(value, vertex);
        }
        self.use_state(node.input.expand(), vertex);
        self.values.insert(value, vertex);
        self.states.extend(node.output.map(|state| (state, vertex)));
    }

    fn gamma(&mut self, node: &Node, gamma: Gamma) {
        let data = &self.lambda.gammas[gamma];
        data.outputs.iter().for_each(|&output| self.text.number(output));
        self.canvas.open_cluster("gamma", "honeydew");
        let label = self.label(|text| put_test(text, &data.test));
        let head = self.canvas.vertex(&label, "shape=diamond");
        match &data.test {
            Test::Selector(_) => self.use_selector(head),
            test => test.value().into_iter().for_each(|value| self.use_value(value, head)),
        }
        self.use_state(node.input.expand(), head);
        let outer_state = node.input.expand().and_then(|state| Some((state, self.states.insert(state, head)?)));
        let outer_values = self.route_in(node, "entry");

        let mut ends = Vec::new();
        for (arm, heading) in data.arms.iter().zip(arm_headings(&self.text, data)) {
            self.selector = Some(head);
            self.canvas.open_cluster(&heading, "white");
            ends.extend(self.region(arm.region, "yield").map(|end| (arm.region, end)));
            self.canvas.close_cluster();
        }
        self.states.extend(outer_state);
        self.values.extend(outer_values);
        self.route_out(node, &ends);
    }

    fn theta(&mut self, node: &Node, theta: Theta) {
        let data = &self.lambda.thetas[theta];
        data.outputs.iter().for_each(|&output| self.text.number(output));
        self.canvas.open_cluster("theta", "mistyrose");
        let head = self.canvas.vertex(&with_selector("enter".into(), data.entry), VARIABLE);
        self.use_state(node.input.expand(), head);
        if data.entry == Some(Selector::Pending) {
            self.use_selector(head);
        }
        self.states.insert(data.state, head);
        self.selector = Some(head);
        for var in &data.vars {
            let label = self.label(|text| {
                text.out.push_str("loop ");
                text.definition(var.param);
                text.out.push_str(" = ");
                text.operand(var.init, None);
            });
            let vertex = self.canvas.vertex(&label, VARIABLE);
            self.use_value(var.init, vertex);
            self.values.insert(var.param, vertex);
        }
        let outer_values = self.route_in(node, "invariant");

        self.canvas.open_cluster("", "white");
        let end = self.region(data.body, "yield");
        let label = self.label(|text| {
            match &data.repeat {
                Repeat::While(cond) => {
                    text.out.push_str("repeat while ");
                    text.operand(*cond, None);
                }
                Repeat::On(selectors) => put!(text.out, "repeat on {:?}", &selectors[..]),
            }
            for var in &data.vars {
                text.out.push('\n');
                text.operand(var.param, None);
                text.out.push_str(" = ");
                text.operand(var.next, None);
            }
        });
        let repeat = self.canvas.vertex(&label, VARIABLE);
        match (&data.repeat, end) {
            (Repeat::While(cond), _) => self.use_value(*cond, repeat),
            (Repeat::On(_), end) => end.into_iter().for_each(|end| self.canvas.edge(end, repeat, SELECTOR_EDGE)),
        }
        data.vars.iter().for_each(|var| self.use_value(var.next, repeat));
        self.canvas.close_cluster();
        self.values.extend(outer_values);
        self.route_out(node, end.map(|end| (data.body, end)).as_slice());
    }

    /// Draws a variable for each outer value that a node's regions use. Returns what those were known as before.
    fn route_in(&mut self, node: &Node, role: &str) -> Vec<(Value, Vertex)> {
        let variables = self.lambda.entry_variables(node.kind);
        let route = |value| {
            let label = self.label(|text| text.operand(value, None));
            let vertex = self.canvas.vertex(&format!("{role} {label}"), VARIABLE);
            self.use_value(value, vertex);
            Some((value, self.values.insert(value, vertex)?))
        };
        variables.into_iter().filter_map(route).collect()
    }

    /// Draws what comes out of a structural node, from the ends of its regions, and closes its cluster.
    fn route_out(&mut self, node: &Node, ends: &[(Region, Vertex)]) {
        self.lambda.outputs(node.kind).iter().for_each(|&output| self.define("exit", output));
        for &(region, end) in ends {
            for binding in &self.lambda.regions[region].results {
                self.canvas.edge(end, self.values[&binding.output], VALUE_EDGE);
            }
        }
        let gather = |canvas: &mut Canvas, label, style| {
            let vertex = canvas.vertex(label, VARIABLE);
            ends.iter().for_each(|&(_, end)| canvas.edge(end, vertex, style));
            vertex
        };
        self.states.extend(node.output.map(|state| (state, gather(self.canvas, "exit state", STATE_EDGE))));
        let gives = !ends.is_empty() && ends.iter().all(|&(region, _)| self.lambda.regions[region].selector.is_some());
        self.selector = gives.then(|| gather(self.canvas, "exit selector", SELECTOR_EDGE));
        self.canvas.close_cluster();
    }

    fn define(&mut self, role: &str, value: Value) {
        let label = self.label(|text| text.definition(value));
        self.values.insert(value, self.canvas.vertex(&format!("{role} {label}"), VARIABLE));
    }

    /// Constants and the addresses of slots are only written in their users' labels.
    fn use_value(&mut self, value: Value, user: Vertex) {
        let inst = &self.lambda.dfg[value];
        let symbol = || matches!(inst.op, Op::SymbolAddr | Op::ThreadAddr).then(|| &self.context[&inst.symbol()]);
        if let Some(&source) = self.values.get(&value).or_else(symbol) {
            self.canvas.edge(source, user, VALUE_EDGE);
        }
    }

    fn use_state(&mut self, state: Option<State>, user: Vertex) {
        if let Some(&source) = state.and_then(|state| self.states.get(&state)) {
            self.canvas.edge(source, user, STATE_EDGE);
        }
    }

    fn use_selector(&mut self, user: Vertex) {
        if let Some(source) = self.selector {
            self.canvas.edge(source, user, SELECTOR_EDGE);
        }
    }

    fn label(&mut self, print: impl FnOnce(&mut InstPrinter<'a>)) -> String {
        print(&mut self.text);
        std::mem::take(&mut self.text.out)
    }
}

fn with_selector(label: String, selector: Option<Selector>) -> String {
    match selector {
        Some(Selector::Constant(number)) => format!("{label}\nselector {number}"),
        _ => label,
    }
}
