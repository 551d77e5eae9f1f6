//! One function, as statements that assign to variables.
//!
//! A variable is only a name for whichever value it has now. Where paths meet, it becomes a parameter if its values
//! differ, so the result is in SSA form from the start.

use super::memory::Object;
use super::{Callee, Features, Plan};
use crate::{Block, Dfg, Edge, Emit, Function, Inst, Op, SourceLoc, Symbol, Terminator, Type, Value};

/// The variable that collects the checksum.
pub(super) const SUM: usize = 0;

pub(super) struct Body<'p> {
    pub plan: &'p mut Plan,
    pub function: Function,
    pub block: Block,
    /// The value of each variable.
    pub variables: Vec<Value>,
    /// Values that dominate this point and are not poison, and which can be computed again.
    pub available: Vec<Value>,
    /// The counters of the loops around this point, each below [`MAX_TRIPS`](super::control::MAX_TRIPS).
    pub counters: Vec<Value>,
    pub objects: Vec<Object>,
    /// Where statements can jump to, innermost last.
    pub targets: Vec<Target>,
    /// The functions that it may call with a lower depth, and how many more such calls it may have.
    pub group: &'p [Callee],
    pub recursive_calls_left: u32,
    pub labels_used: u32,
    /// How many more statements it should have.
    pub size_left: u32,
    /// A bound on how often this point runs in one call.
    pub repeats: u32,
    /// A bound on how many statements have been run so far.
    pub cost: u32,
}

pub(super) enum Target {
    /// A block that comes later. Its parameters are chosen once every edge is known.
    Join { block: Block, arrivals: Vec<Arrival> },
    /// The head of a loop, which takes its counter and then these variables.
    Head { block: Block, counter: Value, carried: Vec<usize> },
}

/// An edge to a join, and the variables on it.
pub(super) struct Arrival {
    pub from: Block,
    pub edge: usize,
    pub variables: Vec<Value>,
}

impl<'p> Body<'p> {
    /// Gives a declared function code of about `size` statements, and returns its cost.
    pub fn define(plan: &'p mut Plan, symbol: Symbol, size: u32, group: &'p [Callee]) -> u32 {
        let signature = plan.module.symbols.signature(symbol).expect("it is a function");
        let mut body = Body {
            function: Function::new(symbol, signature.clone()),
            plan,
            block: Block::ENTRY,
            variables: Vec::new(),
            available: Vec::new(),
            counters: Vec::new(),
            objects: Vec::new(),
            targets: Vec::new(),
            group,
            recursive_calls_left: if group.is_empty() { 0 } else { 2 },
            labels_used: 0,
            size_left: size,
            repeats: 1,
            cost: 1,
        };
        body.prologue(size);
        body.open_join();
        while body.size_left > 0 {
            body.statement();
        }
        body.jump_to(0);
        body.close_join();
        body.epilogue();
        body.plan.module.define(body.function);
        body.cost
    }

    fn prologue(&mut self, size: u32) {
        let word = self.function.params().iter().copied().find(|&param| self.ty(param) == Type::I64);
        let seed = word.unwrap_or_else(|| self.constant(Type::I64));
        self.variables.push(seed);
        self.variables.extend(self.function.blocks[Block::ENTRY].params.clone());
        self.add_objects(size);
        if self.function.signature.variadic {
            self.read_variadics();
        }
        let count = if size > 4 && self.plan.one_in(4) { 24 } else { self.plan.rng.u32(1..3 + size.min(6)) };
        for _ in 0..count {
            let ty = self.plan.any_type();
            let value = self.expression(ty, 1);
            self.variables.push(value);
        }
    }

    fn epilogue(&mut self) {
        let is_entry = self.is_entry();
        // Most functions should run at least once.
        for callee in self.plan.callees.clone() {
            if is_entry && !self.plan.one_in(3) {
                self.call_finished(&callee);
            }
        }

        for variable in 1..self.variables.len() {
            if !self.plan.one_in(5) {
                self.observe(self.variables[variable]);
            }
        }

        self.observe_objects(is_entry);
        self.leave();
    }

    /// Returns values that depend on the checksum.
    pub fn leave(&mut self) {
        if self.plan.has(Features::TAIL_CALLS) && self.plan.rng.bool() && self.try_tail_call() {
            return;
        }
        let (sum, signature) = (self.variables[SUM], self.function.signature.clone());
        if signature.results.is_empty() {
            self.store_somewhere(sum);
        }
        let result = |(index, result): (usize, &crate::AbiParam)| match result.ty {
            ty if index == 0 && ty.is_int() => self.resize(Op::SExt, ty, sum),
            ty => self.expression(ty, 1),
        };
        let results = signature.results.iter().enumerate().map(result).collect();
        self.terminate(Terminator::Return(results));
    }

    pub fn statements(&mut self) {
        for _ in 0..self.plan.rng.u32(0..4).min(self.size_left) {
            self.statement();
        }
    }

    fn statement(&mut self) {
        self.size_left = self.size_left.saturating_sub(1);
        self.cost += self.repeats;
        let may_loop = self.repeats <= 40;
        match self.plan.rng.u32(0..36) {
            0..=2 => self.conditional(),
            3 => self.switch(),
            4..=6 => self.early_exit(),
            7..=9 if may_loop => self.counted_loop(),
            10 if may_loop && self.plan.features.intersects(Features::IRREDUCIBLE | Features::GOTO) => self.automaton(),
            11 => self.guarded_operation(),
            12 => self.dead_end(),
            13..=16 => self.call_statement(),
            17..=22 => self.memory_statement(),
            23..=25 => {
                let ty = self.plan.data_type();
                let value = self.expression(ty, 2);
                self.observe(value);
            }
            26 => self.scope_exit(),
            27..=29 if self.plan.unwinder.is_some() => self.throw_statement(),
            _ => {
                let variable = self.plan.rng.usize(1..self.variables.len());
                self.variables[variable] = self.expression(self.ty(self.variables[variable]), 2);
            }
        }
    }

    /// Puts a value in a variable of its type, or else in the checksum.
    pub fn keep(&mut self, value: Value) {
        let fitting = (1..self.variables.len()).filter(|&index| self.ty(self.variables[index]) == self.ty(value));
        let fitting: Vec<usize> = fitting.collect();
        match self.plan.rng.choice(fitting) {
            Some(variable) if self.plan.rng.bool() => self.variables[variable] = value,
            _ => self.observe(value),
        }
    }

    /// Mixes a value into the checksum.
    pub fn observe(&mut self, value: Value) {
        let word = self.digest(value);
        let sum = match self.plan.rng.bool() {
            true => self.binary_imm(Op::Mul, self.variables[SUM], 31),
            false => self.binary_imm(Op::Rotl, self.variables[SUM], 7),
        };
        self.variables[SUM] = self.binary(Op::Add, sum, word);
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.dfg.ty(value)
    }

    /// Ends the current block, and notes the edges that lead to open joins.
    pub fn terminate(&mut self, terminator: Terminator) {
        for (edge, &Edge { target, .. }) in terminator.edges().iter().enumerate() {
            for open in &mut self.targets {
                if let Target::Join { block, arrivals } = open
                    && *block == target
                {
                    arrivals.push(Arrival { from: self.block, edge, variables: self.variables.clone() });
                }
            }
        }
        self.function.blocks[self.block].terminator = terminator;
    }

    /// Makes a block that later statements can jump to, and gives its index among the targets.
    pub fn open_join(&mut self) -> usize {
        self.targets.push(Target::Join { block: self.function.add_block(), arrivals: Vec::new() });
        self.targets.len() - 1
    }

    /// Goes on in the innermost join, which some edge must lead to.
    pub fn close_join(&mut self) {
        let Some(Target::Join { block, arrivals }) = self.targets.pop() else { unreachable!("targets nest") };
        self.block = block;
        self.available.clear();
        for (variable, &first) in arrivals[0].variables.iter().enumerate() {
            self.variables[variable] = first;
            if arrivals.iter().all(|arrival| arrival.variables[variable] == first) && !self.plan.one_in(20) {
                continue;
            }
            self.variables[variable] = self.function.add_param(block, self.ty(first));
            for arrival in &arrivals {
                // Now and then an edge passes a constant, so that parallel edges differ and branches can be threaded.
                let is_constant = variable != SUM && self.ty(first) != Type::Ptr && self.plan.one_in(5);
                let arg = if is_constant { self.constant(self.ty(first)) } else { arrival.variables[variable] };
                self.function.blocks[arrival.from].terminator.edges_mut()[arrival.edge].args.push(arg);
            }
        }
    }

    pub fn edge_to(&mut self, target: usize) -> Edge {
        let mut edge = match &self.targets[target] {
            Target::Join { block, .. } => Edge::new(*block, &[]),
            Target::Head { block, counter, carried } => self.edge_into_loop(*block, *counter, carried),
        };
        if self.plan.one_in(8) {
            edge.weight = crate::Weight::LIKELY;
        }
        edge
    }

    pub fn edge_into_loop(&self, head: Block, counter: Value, carried: &[usize]) -> Edge {
        let mut edge = Edge::new(head, &[counter]);
        edge.args.extend(carried.iter().map(|&variable| self.variables[variable]));
        edge
    }

    pub fn jump_to(&mut self, target: usize) {
        let edge = self.edge_to(target);
        self.terminate(Terminator::Jump(edge));
    }
}

impl Emit for Body<'_> {
    fn dfg(&self) -> &Dfg {
        &self.function.dfg
    }

    fn dfg_mut(&mut self) -> &mut Dfg {
        &mut self.function.dfg
    }

    fn emit(&mut self, inst: Inst) -> Value {
        let loc = SourceLoc(self.function.dfg.len() as u32);
        let value = self.function.dfg.push(Inst { loc, ..inst });
        self.function.blocks[self.block].insts.push(value);
        value
    }
}
