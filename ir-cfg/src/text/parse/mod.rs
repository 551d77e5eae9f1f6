//! Parses modules and control-flow graphs. Whatever is returned has passed the verifier.

mod inst;
mod outline;
mod phrases;
mod scanner;
mod sources;

pub use inst::InstParser;
pub use outline::{Outline, kind_of};
pub use scanner::{ParseError, Scanner};

use super::Kind;
use crate::verify::{Place, verify_function};
use crate::{Block, BlockData, Edge, Function, Module, Signature, Symbol, Symbols, Terminator, Type, Values};
use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use scanner::Result;
use smallvec::SmallVec;

/// Parses the text of a module.
pub fn parse_module(text: &str) -> Result<Module> {
    let mut outline = Outline::new(text, Kind::Cfg)?;
    while outline.scanner.peek().is_some() {
        outline.item()?;
    }
    let (symbols, bodies) = outline.finish()?;
    let mut module = Module { symbols, ..Module::default() };
    for (symbol, body) in bodies {
        module.define(parse_body(symbol, body, &module.symbols)?);
    }
    Ok(module)
}

/// Parses the text of one function that `symbols` declares. Its properties stay those in `symbols`.
pub fn parse_function(text: &str, symbols: &Symbols) -> Result<Function> {
    let (symbol, body) = InstParser::lone_body(text, Kind::Cfg, symbols)?;
    parse_body(symbol, body, symbols)
}

fn parse_body(symbol: Symbol, start: Scanner<'_>, symbols: &Symbols) -> Result<Function> {
    let signature = symbols.signature(symbol).expect("only functions have code");
    let text = InstParser::new(start, symbols)?;
    let mut parser =
        BodyParser { text, blocks: PrimaryMap::new(), names: FxHashMap::default(), places: PrimaryMap::new() };
    while parser.text.scanner.peek() != Some(b'}') {
        parser.block()?;
    }
    // Terminators come last, when the blocks that they name, and so the types of their arguments, are known.
    for block in parser.blocks.keys() {
        parser.text.scanner = parser.places[block].terminator;
        parser.blocks[block].terminator = parser.terminator(signature)?;
        parser.blocks[block].loc = parser.text.loc()?;
        parser.text.scanner.end_line()?;
    }

    let function = Function { symbol, signature: signature.clone(), dfg: parser.text.finish()?, blocks: parser.blocks };
    verify_function(&function, symbols).map_err(|error| {
        let place = match error.place {
            Place::Symbol | Place::Part(..) => start,
            Place::Block(block) => parser.places[block].header,
            Place::Inst(value, ..) => parser.text.place_of(value).unwrap_or(start),
            Place::Terminator(block) => parser.places[block].terminator,
        };
        place.error(error.cause)
    })?;
    Ok(function)
}

struct BodyParser<'t, 's> {
    text: InstParser<'t, 's>,
    blocks: PrimaryMap<Block, BlockData>,
    names: FxHashMap<&'t str, Block>,
    places: PrimaryMap<Block, BlockPlaces<'t>>,
}

struct BlockPlaces<'t> {
    header: Scanner<'t>,
    terminator: Scanner<'t>,
}

impl BodyParser<'_, '_> {
    /// Reads a block, and steps over its terminator.
    fn block(&mut self) -> Result<()> {
        let header = self.text.scanner;
        if !is_block_header(header) {
            return Err(header.expected("the start of a block, such as `b0:`"));
        }
        let name = self.text.scanner.word("a block")?;
        if self.names.insert(name, self.blocks.next_key()).is_some() {
            return Err(header.error(format!("the block `{name}` is defined twice")));
        }
        let params = if self.text.scanner.eat("(") { self.text.list(")", InstParser::param)? } else { Values::new() };
        self.text.scanner.expect(":")?;
        self.text.scanner.end_line()?;

        let mut insts = Vec::new();
        while !is_terminator(self.text.scanner) {
            if self.text.scanner.peek() == Some(b'}') || is_block_header(self.text.scanner) {
                return Err(self.text.scanner.error(format!("the block `{name}` has no terminator")));
            }
            insts.push(self.text.inst()?);
            self.text.scanner.end_line()?;
        }
        self.blocks.push(BlockData { params, insts, ..BlockData::default() });
        self.places.push(BlockPlaces { header, terminator: self.text.scanner });
        self.text.scanner.skip_statement()?;
        self.text.scanner.end_line()
    }

    fn terminator(&mut self, signature: &Signature) -> Result<Terminator> {
        Ok(match self.text.scanner.word("a terminator")? {
            "jump" => Terminator::Jump(self.edge()?),
            "branch" => {
                let cond = self.text.operand(Some(Type::Bool))?;
                let mut edge = || self.text.scanner.expect(",").and_then(|()| self.edge());
                Terminator::Branch { cond, edges: [edge()?, edge()?] }
            }
            "switch" => {
                let (value, mut cases, mut edges) = (self.text.operand(None)?, Vec::new(), Vec::new());
                while self.text.scanner.eat(",") {
                    self.text.case_list(self.text.dfg.ty(value), edges.len(), &mut cases)?;
                    edges.push(self.edge()?);
                }
                cases.sort_unstable();
                Terminator::Switch { value, cases: cases.into(), edges }
            }
            "goto" => {
                let (address, mut labels, mut edges) = (self.text.operand(Some(Type::Ptr))?, Vec::new(), Vec::new());
                while self.text.scanner.eat(",") {
                    self.text.scanner.expect("[")?;
                    labels.push(self.text.scanner.label()?);
                    self.text.scanner.expect("]")?;
                    edges.push(self.edge()?);
                }
                Terminator::Goto { address, labels: labels.into(), edges }
            }
            "return" if self.text.scanner.peek() == Some(b'!') => Terminator::Return(Values::new()),
            "return" => Terminator::Return(self.text.operands(signature.results.iter().map(|result| result.ty))?),
            _ => Terminator::Unreachable,
        })
    }

    fn edge(&mut self) -> Result<Edge> {
        let target = self.text.scanner.word_as("a block of this function", |word| self.names.get(word).copied())?;
        let types: SmallVec<[Type; 16]> = self.blocks[target].params.iter().map(|&it| self.text.dfg.ty(it)).collect();
        let has_args = self.text.scanner.peek() == Some(b'(');
        let args = if has_args { self.text.arguments(types.into_iter())? } else { Values::new() };
        Ok(Edge { target, args, weight: self.text.weight()? })
    }
}

fn is_block_header(mut ahead: Scanner<'_>) -> bool {
    let is_name = ahead.eat_word_as(|word| (!matches!(word, "" | "call")).then_some(())).is_some();
    is_name && (ahead.eat("(") || ahead.eat(":") && ahead.at_line_end())
}

fn is_terminator(mut ahead: Scanner<'_>) -> bool {
    let is_keyword = |word| matches!(word, "jump" | "branch" | "switch" | "goto" | "return" | "unreachable");
    ahead.eat_word_as(|word| is_keyword(word).then_some(())).is_some() && !matches!(ahead.peek(), Some(b':' | b'='))
}
