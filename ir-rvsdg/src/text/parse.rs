//! Parses modules and lambdas. Whatever is returned has passed the verifier.

use crate::verify::verify_lambda;
use crate::{
    Arm, Binding, GammaData, Lambda, LoopVar, Module, NodeKind, Region, Repeat, RootNode, Selector, State, Test,
    ThetaData, descend,
};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::text::{InstParser, Kind, Outline, ParseError, Scanner};
use rivus_ir_cfg::verify::Place;
use rivus_ir_cfg::{Symbol, Symbols, Type, Value, Values};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

type Result<T> = std::result::Result<T, ParseError>;

/// Parses the text of a module.
pub fn parse_module(text: &str) -> Result<Module> {
    let mut outline = Outline::new(text, Kind::Rvsdg)?;
    let mut phis = Vec::new();
    while outline.scanner.peek().is_some() {
        let start = outline.scanner;
        if outline.scanner.eat_word("phi") {
            phis.push((start, phi_members(&mut outline)?));
        } else {
            outline.item()?;
        }
    }
    let (symbols, bodies) = outline.finish()?;
    let mut module = Module { symbols, ..Module::default() };
    for (symbol, body) in bodies {
        module.define(parse_body(symbol, body, &module.symbols)?);
    }
    if !phis.is_empty() {
        check_phis(&phis, &module)?;
    }
    Ok(module)
}

/// Parses the text of one lambda that `symbols` declares. Its properties stay those in `symbols`.
pub fn parse_lambda(text: &str, symbols: &Symbols) -> Result<Lambda> {
    let (symbol, body) = InstParser::lone_body(text, Kind::Rvsdg, symbols)?;
    parse_body(symbol, body, symbols)
}

fn phi_members(outline: &mut Outline<'_>) -> Result<Vec<Symbol>> {
    let mut members = Vec::new();
    outline.scanner.expect("{")?;
    outline.scanner.end_line()?;
    while !outline.scanner.eat("}") {
        members.extend(outline.item()?);
    }
    outline.scanner.end_line().map(|()| members)
}

fn check_phis(written: &[(Scanner<'_>, Vec<Symbol>)], module: &Module) -> Result<()> {
    let members = |node: &RootNode| matches!(node, RootNode::Phi(_)).then(|| node.symbols());
    let derived: FxHashSet<Vec<Symbol>> = module.root().iter().filter_map(members).collect();
    match written.iter().find(|(_, members)| !derived.contains(members)) {
        Some((place, _)) => Err(place.error("a phi must hold symbols that all lead to each other, and all of those")),
        None => Ok(()),
    }
}

fn parse_body(symbol: Symbol, start: Scanner<'_>, symbols: &Symbols) -> Result<Lambda> {
    let signature = symbols.signature(symbol).expect("only functions have code");
    let mut parser = BodyParser {
        text: InstParser::new(start, symbols)?,
        lambda: Lambda::new(symbol, signature.clone()),
        states: Vec::new(),
        places: FxHashMap::default(),
    };
    parser.body()?;
    parser.lambda.dfg = parser.text.finish()?;
    parser.lambda.thread_states();
    verify_lambda(&parser.lambda, symbols).map_err(|error| {
        let place = match error.place {
            Place::Inst(value, ..) => parser.text.place_of(value),
            place => parser.places.get(&place).copied(),
        };
        place.unwrap_or(start).error(error.cause)
    })?;
    parser.check_states()?;
    Ok(parser.lambda)
}

struct BodyParser<'t, 's> {
    text: InstParser<'t, 's>,
    lambda: Lambda,
    /// Where the text names a state, and which one it should be.
    states: Vec<(Scanner<'t>, StateEdge)>,
    /// Where structural nodes start and regions end.
    places: FxHashMap<Place, Scanner<'t>>,
}

#[derive(Clone, Copy)]
enum StateEdge {
    Entry,
    /// Of the node at this index of a region.
    Input(Region, usize),
    Output(Region, usize),
    /// Of the theta at this index of a region.
    Head(Region, usize),
    End(Region),
}

impl<'t> BodyParser<'t, '_> {
    fn body(&mut self) -> Result<()> {
        self.lambda.separate_returns = self.text.scanner.eat_word("separate_returns");
        self.text.scanner.skip_blank_lines();
        self.text.scanner.expect_word("enter")?;
        self.lambda.params = self.items(|parser| parser.text.param())?;
        self.end_line(StateEdge::Entry)?;
        if self.nodes(Region::BODY, "return")? {
            let signature = self.lambda.signature.clone();
            let mut types = signature.results.iter().map(|result| result.ty);
            let has_results = !self.at_states() && self.text.scanner.peek() != Some(b'!');
            while if self.lambda.results.is_empty() { has_results } else { self.text.scanner.eat(",") } {
                self.lambda.results.push(self.text.operand(types.next())?);
            }
            self.lambda.return_loc = self.text.loc()?;
            self.end_line(StateEdge::End(Region::BODY))?;
        }
        self.text.scanner.expect("}")
    }

    /// Reads the nodes of a region and then `diverge` or the keyword `end`. Returns whether it was the latter.
    fn nodes(&mut self, region: Region, end: &str) -> Result<bool> {
        loop {
            let start = self.text.scanner;
            match statement_keyword(start) {
                "gamma" | "theta" => descend(|| self.structural_node(region))?,
                keyword if keyword == end || keyword == "diverge" => {
                    self.text.scanner.expect_word(keyword)?;
                    self.places.insert(region.place(), start);
                    self.lambda.regions[region].diverges = keyword != end;
                    return if keyword == end { Ok(true) } else { self.text.scanner.end_line().map(|()| false) };
                }
                "" | "yield" | "return" | "repeat" => {
                    return Err(start.expected(&format!("a node, `{end}` or `diverge`")));
                }
                _ => {
                    let value = self.text.inst()?;
                    self.state_edges(region)?;
                    self.lambda.regions[region].nodes.push(NodeKind::Simple(value).into());
                }
            }
            self.text.scanner.end_line()?;
        }
    }

    fn inner_region(&mut self) -> Result<Region> {
        let region = self.lambda.add_region();
        if self.nodes(region, "yield")? {
            let results = self.items(|parser| parser.binding().map(|(output, value)| Binding { output, value }))?;
            (self.lambda.regions[region].results, self.lambda.regions[region].selector) = (results, self.selector()?);
            self.end_line(StateEdge::End(region))?;
        }
        Ok(region)
    }

    fn structural_node(&mut self, region: Region) -> Result<()> {
        let start = self.text.scanner;
        let outputs: Values = self.items(|parser| parser.text.param())?;
        if !outputs.is_empty() {
            self.text.scanner.expect("=")?;
        }
        let node = if self.text.scanner.eat_word("theta") {
            self.theta(region, outputs)?
        } else {
            self.gamma(region, outputs)?
        };
        self.places.insert(node.place(&self.lambda.dfg), start);
        self.lambda.regions[region].nodes.push(node.into());
        Ok(())
    }

    fn open_brace(&mut self, region: Region) -> Result<()> {
        self.state_edges(region)?;
        self.text.scanner.expect("{")?;
        self.text.scanner.end_line()
    }

    fn gamma(&mut self, region: Region, outputs: Values) -> Result<NodeKind> {
        self.text.scanner.expect_word("gamma")?;
        let known = |word| matches!(word, "if" | "switch" | "goto" | "selector").then_some(word);
        let kind = self.text.scanner.word_as("`if`, `switch`, `goto` or `selector`", known)?;
        let value = match kind {
            "selector" => Value::NONE,
            "if" => self.text.operand(Some(Type::Bool))?,
            "goto" => self.text.operand(Some(Type::Ptr))?,
            _ => self.text.operand(None)?,
        };
        let loc = self.text.loc()?;
        self.open_brace(region)?;

        let (mut arms, mut cases, mut labels) = (SmallVec::new(), Vec::new(), Vec::new());
        while !self.text.scanner.eat("}") {
            match kind {
                "switch" => self.text.case_list(self.text.dfg.ty(value), arms.len(), &mut cases)?,
                "selector" => self.text.case_list(Type::I32, arms.len(), &mut cases)?,
                _ => {
                    self.text.scanner.expect("[")?;
                    match kind {
                        "goto" => labels.push(self.text.scanner.label()?),
                        _ => self.text.scanner.expect_word(if arms.is_empty() { "true" } else { "false" })?,
                    }
                    self.text.scanner.expect("]")?;
                }
            }
            let weight = self.text.weight()?;
            self.text.scanner.expect(":")?;
            self.text.scanner.end_line()?;
            arms.push(Arm { region: self.inner_region()?, weight });
        }
        cases.sort_unstable();
        let test = match kind {
            "if" => Test::Bool(value),
            "switch" => Test::Switch(value, cases.into()),
            "goto" => Test::Goto(value, labels.into()),
            _ => Test::Selector(cases.into()),
        };
        Ok(NodeKind::Gamma(self.lambda.gammas.push(GammaData { test, arms, outputs, loc })))
    }

    fn theta(&mut self, region: Region, outputs: Values) -> Result<NodeKind> {
        self.open_brace(region)?;
        self.text.scanner.expect_word("enter")?;
        let mut vars: Vec<LoopVar> = self.items(|parser| {
            let param = parser.text.param()?;
            Ok(LoopVar { param, init: parser.assigned_to(param)?, next: Value::NONE })
        })?;
        let entry = self.selector()?;
        self.end_line(StateEdge::Head(region, self.lambda.regions[region].nodes.len()))?;
        let body = self.inner_region()?;

        let start = self.text.scanner;
        self.text.scanner.expect_word("repeat")?;
        let updates: Vec<(Value, Value)> = self.items(Self::binding)?;
        if !updates.iter().map(|&(param, _)| param).eq(vars.iter().map(|var| var.param)) {
            return Err(start.error("`repeat` must give the next value of each loop variable, in their order"));
        }
        vars.iter_mut().zip(updates).for_each(|(var, (_, next))| var.next = next);
        let repeat = if self.text.scanner.eat_word("on") {
            self.text.scanner.expect("[")?;
            Repeat::On(self.text.list("]", |text| text.scanner.integer())?)
        } else {
            self.text.scanner.expect_word("while")?;
            Repeat::While(self.text.operand(Some(Type::Bool))?)
        };
        self.text.scanner.end_line()?;
        self.text.scanner.expect("}")?;
        let theta = ThetaData { body, repeat, entry, vars, outputs, state: State::ENTRY };
        Ok(NodeKind::Theta(self.lambda.thetas.push(theta)))
    }

    /// Reads declarations or bindings, if any are next.
    fn items<T, C: Default + Extend<T>>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<C> {
        let mut items = C::default();
        let mut ahead = self.text.scanner;
        let mut more = ahead.eat_any_word() && matches!(ahead.peek(), Some(b':' | b'='));
        while more {
            items.extend([item(self)?]);
            more = self.text.scanner.eat(",");
        }
        Ok(items)
    }

    fn binding(&mut self) -> Result<(Value, Value)> {
        let variable = self.text.operand(None)?;
        Ok((variable, self.assigned_to(variable)?))
    }

    fn assigned_to(&mut self, variable: Value) -> Result<Value> {
        self.text.scanner.expect("=")?;
        self.text.operand(Some(self.text.dfg.ty(variable)))
    }

    fn selector(&mut self) -> Result<Option<Selector>> {
        let scanner = &mut self.text.scanner;
        Ok(match scanner.eat_word("selector") {
            true if scanner.eat_word("pending") => Some(Selector::Pending),
            true => Some(Selector::Constant(scanner.integer()?)),
            false => None,
        })
    }

    fn at_states(&self) -> bool {
        self.text.scanner.at_line_end() || self.text.scanner.peek() == Some(b'|')
    }

    /// Reads the state edges of the node that is about to be added to a region.
    fn state_edges(&mut self, region: Region) -> Result<()> {
        let index = self.lambda.regions[region].nodes.len();
        self.state("|", StateEdge::Input(region, index))?;
        self.state("->", StateEdge::Output(region, index))
    }

    fn state(&mut self, lead: &str, edge: StateEdge) -> Result<()> {
        if self.text.scanner.eat(lead) {
            self.states.push((self.text.scanner, edge));
            self.text.scanner.word("the name of a state")?;
        }
        Ok(())
    }

    fn end_line(&mut self, edge: StateEdge) -> Result<()> {
        self.state("|", edge)?;
        self.text.scanner.end_line()
    }

    /// Checks that the names in the text and the states that the order implies go together one to one.
    fn check_states(&self) -> Result<()> {
        let node = |region: Region, index: usize| self.lambda.regions[region].nodes[index];
        let mut by_name = FxHashMap::default();
        let mut names = vec![None; self.lambda.state_count as usize];
        for &(place, edge) in &self.states {
            let state = match edge {
                StateEdge::Entry => Ok(State::ENTRY),
                StateEdge::Input(region, index) => node(region, index).input.expand().ok_or("this node is pure"),
                StateEdge::Output(region, index) => {
                    node(region, index).output.expand().ok_or("this node produces no state")
                }
                StateEdge::Head(region, index) => match node(region, index).kind {
                    NodeKind::Theta(theta) => Ok(self.lambda.thetas[theta].state),
                    _ => unreachable!("only a theta has a head"),
                },
                StateEdge::End(region) => Ok(self.lambda.regions[region].state),
            };
            let (state, name) = (state.map_err(|cause| place.error(cause))?, place.peek_word());
            let known = *names[state.index()].get_or_insert(name);
            if known != name {
                return Err(place.expected(&format!("the latest state, `{known}`")));
            } else if *by_name.entry(name).or_insert(state) != state {
                return Err(place.error(format!("`{name}` names another state")));
            }
        }
        Ok(())
    }
}

/// The first word of a statement after the names that it defines.
fn statement_keyword<'t>(mut ahead: Scanner<'t>) -> &'t str {
    loop {
        let word = ahead.peek_word();
        ahead.eat_any_word();
        if ahead.eat(":") {
            ahead.eat_any_word();
        }
        if ahead.eat("=") {
            return ahead.peek_word();
        } else if !ahead.eat(",") {
            return word;
        }
    }
}
