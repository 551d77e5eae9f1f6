//! Mutable variables, turned into SSA form.
//!
//! Reads and writes are only recorded while the function is built, so blocks may be filled in any order and none needs
//! to be sealed. At the end each variable is traced backwards from its reads, and every block that it passes is given a
//! tentative parameter. Those that only one value reaches are dropped again, as in Braun and others, "Simple and
//! Efficient Construction of Static Single Assignment Form" (2013).
//!
//! Thousands of variables that each live through thousands of blocks would take quadratic time. Those beyond a budget
//! are put in stack slots instead, which scalar replacement takes out again without that walk.

use crate::analysis::FlowGraph;
use crate::{Block, Builder, Emit, Flags, Function, Op, Substitution, Terminator, Type, Value};
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};

/// Each sweep clears one more level of loops of a parameter that they never change. One that stays does no harm.
const MOST_SWEEPS: usize = 12;
/// The budget: how many blocks may be passed for each block and access of the function, and how many in any case.
const STEPS_PER_ITEM: usize = 32;
const FREE_STEPS: usize = 100_000;
const NO_ACCESS: u32 = u32::MAX;

/// A variable of the function that is being built.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable(u32);
entity_impl!(Variable, "var");

/// The variables of one function at a time.
///
/// ```
/// use rivus_ir_cfg::{Builder, Edge, Emit, Function, IntCond, Op, Signature, Symbol, Terminator, Type, Variables};
///
/// let mut function = Function::new(Symbol::from_u32(0), Signature::new(&[Type::I32], &[Type::I32]));
/// let (start, body, exit) = (function.params()[0], function.add_block(), function.add_block());
/// let (mut builder, mut variables) = (Builder::new(&mut function), Variables::default());
/// let x = variables.declare(Type::I32);
/// variables.set(&builder, x, start);
/// builder.jump(body, &[]);
///
/// builder.block = body;
/// let old = variables.get(&mut builder, x);
/// let half = builder.binary_imm(Op::LShr, old, 1);
/// variables.set(&builder, x, half);
/// let is_large = builder.icmp_imm(IntCond::Ugt, half, 9);
/// builder.branch(is_large, Edge::new(body, &[]), Edge::new(exit, &[]));
///
/// builder.block = exit;
/// let result = variables.get(&mut builder, x);
/// builder.terminate(Terminator::Return([result].into_iter().collect()));
///
/// variables.finish(&mut function);
/// assert_eq!(function.blocks[body].params.len(), 1);
/// assert_eq!(function.blocks[exit].terminator.operands(), [half]);
/// ```
#[derive(Debug, Default)]
pub struct Variables {
    variables: PrimaryMap<Variable, History>,
    accesses: Vec<Access>,
}

#[derive(Clone, Copy, Debug)]
struct History {
    ty: Type,
    first: u32,
    last: u32,
}

/// A run of reads and writes of one variable in one block.
#[derive(Clone, Copy, Debug)]
struct Access {
    block: Block,
    /// What stands for the earlier value, if the run starts with a read.
    placeholder: Value,
    /// The value at the end of the run.
    value: Value,
    next: u32,
}

impl Variables {
    /// None yet, with room for this many.
    pub fn with_capacity(variables: usize) -> Variables {
        Variables { variables: PrimaryMap::with_capacity(variables), accesses: Vec::with_capacity(variables) }
    }

    /// Adds a variable. Where it may be read before it is written, it is undefined.
    #[inline]
    pub fn declare(&mut self, ty: Type) -> Variable {
        self.variables.push(History { ty, first: NO_ACCESS, last: NO_ACCESS })
    }

    /// The type of a variable.
    #[inline]
    pub fn ty(&self, variable: Variable) -> Type {
        self.variables[variable].ty
    }

    /// The value of a variable at the end of the builder's block. It may be a placeholder until [`Self::finish`].
    #[inline]
    pub fn get(&mut self, builder: &mut Builder<'_>, variable: Variable) -> Value {
        if let Some(access) = self.current(variable, builder.block) {
            return access.value;
        }
        let placeholder = builder.function.dfg.param(self.ty(variable));
        self.record(variable, builder.block, placeholder, placeholder);
        placeholder
    }

    /// Writes a variable at the end of the builder's block.
    #[inline]
    pub fn set(&mut self, builder: &Builder<'_>, variable: Variable, value: Value) {
        debug_assert_eq!(builder.function.dfg.ty(value), self.ty(variable));
        match self.current(variable, builder.block) {
            Some(access) => access.value = value,
            None => self.record(variable, builder.block, Value::NONE, value),
        }
    }

    /// Once every block has its terminator: adds the block parameters that the variables need, replaces the
    /// placeholders, and forgets the variables.
    pub fn finish(&mut self, function: &mut Function) {
        // Otherwise each read has found a write in its own block.
        if self.accesses.iter().any(|access| access.placeholder != Value::NONE) {
            self.construct(function);
        }
        self.variables.clear();
        self.accesses.clear();
    }

    fn construct(&self, function: &mut Function) {
        let graph = FlowGraph::of(function);
        let blank = BlockState { variable: None, at_start: Origin::Value(Value::NONE), at_end: Value::NONE };
        // A call that returns twice takes values back to what they were, but not memory.
        let returns_twice = |function: &Function| {
            function.insts().any(|inst| {
                function.dfg[inst].op == Op::Call && function.dfg[inst].flags.contains(Flags::RETURNS_TWICE)
            })
        };
        let mut budget = FREE_STEPS + STEPS_PER_ITEM * (function.blocks.len() + self.accesses.len());
        if self.variables.len() * function.blocks.len() > budget && returns_twice(function) {
            budget = usize::MAX;
        }
        let mut construction = Construction {
            budget,
            loads: Vec::new(),
            states: vec![blank; function.blocks.len()],
            function,
            graph: &graph,
            reads: Vec::new(),
            live: Vec::new(),
            substitution: Substitution::default(),
        };
        for (variable, history) in self.variables.iter().filter(|(_, history)| history.first != NO_ACCESS) {
            let next = |access: &&Access| self.accesses.get(access.next as usize);
            let accesses = std::iter::successors(self.accesses.get(history.first as usize), next);
            construction.construct(variable, history.ty, accesses);
        }
        let Construction { mut substitution, mut loads, .. } = construction;
        loads.sort_unstable();
        for own in loads.chunk_by(|a, b| a.0 == b.0) {
            function.blocks[own[0].0].insts.splice(..0, own.iter().map(|&(_, load)| load));
        }
        // No variable was traced through a block that is never reached, so its edges lack the new arguments.
        for (block, data) in &mut function.blocks {
            if !graph.is_reachable(block) && !data.terminator.edges().is_empty() {
                data.terminator = Terminator::Unreachable;
            }
        }
        function.map_uses(|value| substitution.resolve(value));
    }

    #[inline]
    fn current(&mut self, variable: Variable, block: Block) -> Option<&mut Access> {
        self.accesses.get_mut(self.variables[variable].last as usize).filter(|access| access.block == block)
    }

    #[inline]
    fn record(&mut self, variable: Variable, block: Block, placeholder: Value, value: Value) {
        let (history, index) = (&mut self.variables[variable], self.accesses.len() as u32);
        match self.accesses.get_mut(history.last as usize) {
            Some(previous) => previous.next = index,
            None => history.first = index,
        }
        history.last = index;
        self.accesses.push(Access { block, placeholder, value, next: NO_ACCESS });
    }
}

/// Where the value of a variable comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Value(Value),
    /// It is what it is at the start of this block. For that block itself, this means a tentative parameter.
    Start(Block),
}

#[derive(Clone, Copy)]
struct BlockState {
    /// The variable that the other fields are about.
    variable: Option<Variable>,
    /// No value, unless the variable is live there.
    at_start: Origin,
    /// No value, unless the block writes the variable.
    at_end: Value,
}

struct Construction<'a> {
    function: &'a mut Function,
    graph: &'a FlowGraph,
    states: Vec<BlockState>,
    /// The placeholders for the value at the start of a block.
    reads: Vec<(Block, Value)>,
    /// The positions in reverse postorder of the blocks that have a tentative parameter.
    live: Vec<u32>,
    substitution: Substitution,
    /// How many more blocks may be traced through.
    budget: usize,
    /// Loads of the variables in slots, each for the start of its block.
    loads: Vec<(Block, Value)>,
}

impl Construction<'_> {
    fn construct<'a>(&mut self, variable: Variable, ty: Type, accesses: impl Iterator<Item = &'a Access> + Clone) {
        self.reads.clear();
        for access in accesses.clone() {
            let state = self.state(access.block, variable);
            let earlier = state.at_end;
            if access.value != access.placeholder {
                state.at_end = access.value;
            }
            match (access.placeholder, earlier) {
                (Value::NONE, _) => {}
                (placeholder, Value::NONE) => self.reads.push((access.block, placeholder)),
                (placeholder, _) => self.substitution.replace(placeholder, earlier),
            }
        }
        if self.budget == 0 && !self.reads.is_empty() {
            return self.keep_in_slot(ty, accesses.map(|access| access.block));
        }
        self.trace(variable, ty);
        self.budget = self.budget.saturating_sub(self.live.len());
        self.drop_trivial_params();
        self.add_params(ty);
        for index in 0..self.reads.len() {
            let (block, placeholder) = self.reads[index];
            let value = self.value(Origin::Start(block));
            self.substitution.replace(placeholder, value);
        }
    }

    /// Stores the variable at the end of each of the `blocks` that writes it, and loads it for each read.
    fn keep_in_slot(&mut self, ty: Type, blocks: impl Iterator<Item = Block>) {
        let slot = Builder::new(self.function).stack_slot(ty.bytes(), ty.bytes().next_power_of_two());
        for block in blocks {
            let value = std::mem::replace(&mut self.states[block.index()].at_end, Value::NONE);
            if value != Value::NONE && !self.function.edges(block).is_empty() {
                Builder::at_end(self.function, block).store(slot, 0, value, Flags::empty());
            }
        }
        for &(block, placeholder) in &self.reads {
            let load = Builder::at_end(self.function, block).load(ty, slot, 0, Flags::empty());
            self.function.blocks[block].insts.pop();
            self.loads.push((block, load));
            self.substitution.replace(placeholder, load);
        }
    }

    fn state(&mut self, block: Block, variable: Variable) -> &mut BlockState {
        let state = &mut self.states[block.index()];
        if state.variable != Some(variable) {
            *state = BlockState { variable: Some(variable), at_start: Origin::Value(Value::NONE), at_end: Value::NONE };
        }
        state
    }

    /// Finds the blocks at whose start the variable is live.
    fn trace(&mut self, variable: Variable, ty: Type) {
        self.live.clear();
        for index in 0..self.reads.len() {
            self.make_live(self.reads[index].0, ty);
        }
        let mut next = 0;
        while let Some(&position) = self.live.get(next) {
            next += 1;
            for edge in self.graph.predecessors(self.graph.order()[position as usize]) {
                if self.state(edge.from, variable).at_end == Value::NONE {
                    self.make_live(edge.from, ty);
                }
            }
        }
        self.live.sort_unstable();
    }

    fn make_live(&mut self, block: Block, ty: Type) {
        let at_start = &mut self.states[block.index()].at_start;
        if *at_start != Origin::Value(Value::NONE) {
            return;
        }
        if block == Block::ENTRY || !self.graph.is_reachable(block) {
            *at_start = Origin::Value(self.function.dfg.undef(ty));
        } else {
            *at_start = Origin::Start(block);
            self.live.push(self.graph.position(block));
        }
    }

    fn drop_trivial_params(&mut self) {
        let (graph, mut live) = (self.graph, std::mem::take(&mut self.live));
        for _ in 0..MOST_SWEEPS {
            let before = live.len();
            live.retain(|&position| {
                let block = graph.order()[position as usize];
                let arriving = graph.predecessors(block).iter().map(|edge| self.at_end(edge.from));
                let mut others = arriving.filter(|&origin| origin != Origin::Start(block));
                let only = others.next().filter(|&first| others.all(|other| other == first));
                only.map(|only| self.states[block.index()].at_start = only).is_none()
            });
            if live.len() == before {
                break;
            }
        }
        self.live = live;
    }

    fn add_params(&mut self, ty: Type) {
        let (graph, live) = (self.graph, std::mem::take(&mut self.live));
        let blocks = live.iter().map(|&position| graph.order()[position as usize]);
        for block in blocks.clone() {
            self.states[block.index()].at_start = Origin::Value(self.function.add_param(block, ty));
        }
        for &edge in blocks.flat_map(|block| graph.predecessors(block)) {
            let origin = self.at_end(edge.from);
            let argument = self.value(origin);
            self.function.edge_mut(edge).args.push(argument);
        }
        self.live = live;
    }

    #[inline]
    fn at_end(&mut self, block: Block) -> Origin {
        match self.states[block.index()].at_end {
            Value::NONE => self.root(Origin::Start(block)),
            value => Origin::Value(value),
        }
    }

    fn value(&mut self, origin: Origin) -> Value {
        let Origin::Value(value) = self.root(origin) else { unreachable!("each tentative parameter has been made") };
        value
    }

    /// Follows an origin to a value or a tentative parameter, and shortens the way there.
    #[inline]
    fn root(&mut self, mut origin: Origin) -> Origin {
        let mut root = origin;
        while let Origin::Start(block) = root
            && self.states[block.index()].at_start != root
        {
            root = self.states[block.index()].at_start;
        }
        while let Origin::Start(block) = origin
            && origin != root
        {
            origin = std::mem::replace(&mut self.states[block.index()].at_start, root);
        }
        root
    }
}
