//! Branches and loops. Every cycle passes a counter and tests it, so every function ends.

use super::body::{Body, SUM, Target};
use super::{Features, interesting_bits};
use crate::{Block, Case, Edge, Emit, Flags, Inst, IntCond, Label, Op, Terminator, Type, Value};

/// The most iterations of one loop.
pub(super) const MAX_TRIPS: u32 = 8;

impl Body<'_> {
    pub fn conditional(&mut self) {
        let cond = self.expression(Type::Bool, 2);
        self.choose(2, |edges| Terminator::Branch { cond, edges: [edges[0].clone(), edges[1].clone()] });
    }

    pub fn switch(&mut self) {
        let ty = self.plan.pick(&[Type::I8, Type::I16, Type::I32, Type::I32, Type::I64]);
        let (value, span) = (self.expression(ty, 1), self.plan.pick(&[4, 8, 16]));
        let base = if self.plan.one_in(3) { interesting_bits(&mut self.plan.rng, ty) } else { 0 };
        let stride = self.plan.pick(&[1, 1, 1, 3, 1000]);
        let value = self.binary_imm(Op::And, value, span as i64 - 1);
        let value = if stride == 1 { value } else { self.binary_imm(Op::Mul, value, stride as i64) };
        let value = if base == 0 { value } else { self.binary_imm(Op::Add, value, base as i64) };

        let arms = self.plan.rng.u32(1..6);
        let mut cases = Vec::new();
        for index in 0..span {
            let case = Case { value: ((base + index * stride) & ty.mask()) as u64, choice: self.plan.rng.u32(0..arms) };
            cases.extend((!self.plan.one_in(4)).then_some(case));
        }
        cases.sort_unstable();
        cases.dedup_by_key(|case| case.value);
        self.choose(arms as usize, |edges| Terminator::Switch { value, cases: cases.into(), edges });
    }

    /// Paths that store where to go on, meet, and part again by a switch on that, as they do at the end of a scope in C.
    pub fn scope_exit(&mut self) {
        let (cell, cond) = (self.new_slot(4), self.expression(Type::Bool, 1));
        let [first, second, dispatch] = [(); 3].map(|()| self.function.add_block());
        self.branch(cond, Edge::new(first, &[]), Edge::new(second, &[]));
        for block in [first, second] {
            self.block = block;
            let destination = self.plan.rng.i64(0..4);
            let destination = self.int(Type::I32, destination);
            self.store(cell, 0, destination, Flags::empty());
            self.terminate(Terminator::jump(dispatch, &[]));
        }
        self.block = dispatch;
        let value = self.load(Type::I32, cell, 0, Flags::empty());
        if self.plan.one_in(4) {
            self.available.push(value);
        }
        let cases = [1, 2].map(|choice| Case { value: choice.into(), choice }).into();
        self.choose(3, |edges| Terminator::Switch { value, cases, edges });
    }

    /// Ends the block with a choice among arms. Each is empty, or ends at their join or in the next arm.
    fn choose(&mut self, arms: usize, terminator: impl FnOnce(Vec<Edge>) -> Terminator) {
        let available = self.available.clone();
        let join = self.open_join();
        let entries: Vec<usize> =
            (0..arms).map(|_| if self.plan.one_in(4) { join } else { self.open_join() }).collect();
        let edges = entries.iter().rev().map(|&entry| self.edge_to(entry)).collect();
        self.terminate(terminator(edges));
        while self.targets.len() > join + 1 {
            self.close_join();
            self.available.clone_from(&available);
            self.statements();
            let next = if self.plan.one_in(6) { self.targets.len() - 1 } else { join };
            self.jump_to(next);
        }
        self.close_join();
        self.available = available;
    }

    /// Runs `arm`, which must end its block, if `cond` holds, and otherwise goes on.
    pub fn branch_off(&mut self, cond: Value, arm: impl FnOnce(&mut Self)) {
        let (taken, rest) = (self.function.add_block(), self.function.add_block());
        self.branch(cond, Edge::new(taken, &[]), Edge::new(rest, &[]));
        let saved = (self.variables.clone(), self.available.clone());
        self.block = taken;
        arm(self);
        (self.block, (self.variables, self.available)) = (rest, saved);
    }

    /// Runs `arm` if `cond` holds, and then goes on.
    pub fn only_if(&mut self, cond: Value, arm: impl FnOnce(&mut Self)) {
        let (available, join) = (self.available.clone(), self.open_join());
        self.branch_off(cond, |body| {
            arm(body);
            body.jump_to(join);
        });
        self.jump_to(join);
        self.close_join();
        self.available = available;
    }

    /// A branch in either sense.
    fn branch(&mut self, cond: Value, if_true: Edge, if_false: Edge) {
        let terminator = if self.plan.one_in(4) {
            Terminator::Branch { cond: self.binary_imm(Op::Xor, cond, 1), edges: [if_false, if_true] }
        } else {
            Terminator::Branch { cond, edges: [if_true, if_false] }
        };
        self.terminate(terminator);
    }

    /// Takes an edge if `cond` holds, and otherwise goes on.
    fn exit_if(&mut self, cond: Value, target: usize) {
        let (edge, rest) = (self.edge_to(target), self.function.add_block());
        self.branch(cond, edge, Edge::new(rest, &[]));
        self.block = rest;
    }

    /// A `break`, `continue`, forward `goto` or `return`, which is seldom taken if it would skip much.
    pub fn early_exit(&mut self) {
        let nearest = self.targets.len().saturating_sub(self.plan.pick(&[2, 4, 100]));
        let target = self.plan.rng.usize(nearest..self.targets.len());
        let mut cond = self.expression(Type::Bool, 2);
        if target == 0 || self.plan.rng.bool() {
            let low_bits = self.binary_imm(Op::And, self.variables[SUM], if target == 0 { 15 } else { 3 });
            let seldom = self.icmp_imm(IntCond::Eq, low_bits, 1);
            cond = self.binary(Op::And, cond, seldom);
        }
        if self.plan.rng.bool() {
            return self.exit_if(cond, target);
        }
        self.branch_off(cond, |body| {
            body.statements();
            if target == 0 && body.plan.rng.bool() { body.leave() } else { body.jump_to(target) }
        });
    }

    /// An arm that is never taken and never returns.
    pub fn dead_end(&mut self) {
        // No square is 2 modulo 4.
        let value = self.expression(Type::I32, 1);
        let square = self.binary(Op::Mul, value, value);
        let residue = self.binary_imm(Op::And, square, 3);
        let never = self.icmp_imm(IntCond::Eq, residue, 2);
        self.branch_off(never, |body| {
            body.statements();
            let terminator = match body.plan.rng.u32(0..4) {
                0 => {
                    let forever = body.function.add_block();
                    body.terminate(Terminator::jump(forever, &[]));
                    body.block = forever;
                    Terminator::jump(forever, &[])
                }
                1 => Terminator::Unreachable,
                _ => {
                    body.emit(Inst::new(Op::Trap, Type::Void, &[]));
                    Terminator::Unreachable
                }
            };
            body.terminate(terminator);
        });
    }

    /// An operation that would be undefined without the test before it.
    pub fn guarded_operation(&mut self) {
        if self.plan.rng.bool() {
            let ty = self.plan.int_type();
            let (dividend, divisor) = (self.expression(ty, 1), self.expression(ty, 1));
            let divisor = self.binary_imm(Op::And, divisor, 5);
            let (op, is_safe) = (self.plan.pick(&[Op::UDiv, Op::SRem]), self.icmp_imm(IntCond::Ne, divisor, 0));
            return self.only_if(is_safe, |body| {
                let result = body.binary(op, dividend, divisor);
                body.keep(result);
            });
        }
        let (cond, pointer, null) =
            (self.expression(Type::Bool, 1), self.expression(Type::Ptr, 1), self.int(Type::Ptr, 0));
        let pointer = self.select(cond, pointer, null);
        let is_safe = self.icmp(IntCond::Ne, pointer, null);
        self.only_if(is_safe, |body| {
            let loaded = body.load(Type::I32, pointer, 4, Flags::empty());
            body.keep(loaded);
        });
    }

    /// A loop that is tested at the top, where it may have several latches, or at the bottom.
    pub fn counted_loop(&mut self) {
        let (ty, trips) =
            (self.plan.pick(&[Type::I8, Type::I32, Type::I32, Type::I64]), self.plan.rng.u32(1..=MAX_TRIPS));
        let bound = if self.plan.rng.bool() { self.int(ty, trips.into()) } else { self.below(ty, trips + 1) };
        let (available, carried, exit) = (self.available.clone(), self.carried_variables(), self.open_join());
        let (head, zero) = (self.add_head(ty, &carried), self.int(ty, 0));
        self.terminate(Terminator::Jump(self.edge_into_loop(head, zero, &carried)));
        let (counter, next) = self.enter_head(head, &carried);

        let tests_first = self.plan.rng.bool();
        if tests_first {
            let cond = self.plan.pick(&[IntCond::Sge, IntCond::Uge, IntCond::Eq]);
            let is_done = self.icmp(cond, counter, bound);
            self.exit_if(is_done, exit);
            self.targets.push(Target::Head { block: head, counter: next, carried: carried.clone() });
        }
        self.loop_body(counter, trips);
        let again = self.edge_into_loop(head, next, &carried);
        if tests_first {
            self.targets.pop();
            self.terminate(Terminator::Jump(again));
        } else {
            let (goes_on, out) = (self.icmp(IntCond::Slt, next, bound), self.edge_to(exit));
            self.branch(goes_on, again, out);
        }
        self.close_join();
        self.available = available;
    }

    /// States that lead to each other, by direct branches that make the loop irreducible or through a computed goto.
    pub fn automaton(&mut self) {
        let uses_goto = !self.plan.has(Features::IRREDUCIBLE) || self.plan.has(Features::GOTO) && self.plan.rng.bool();
        let (available, carried, exit) = (self.available.clone(), self.carried_variables(), self.open_join());
        let states: Vec<Block> = (0..self.plan.rng.u32(2..5)).map(|_| self.add_head(Type::I32, &carried)).collect();
        let dispatch = uses_goto.then(|| self.add_head(Type::I32, &carried));
        let outside = self.variables.clone();
        let go_on = |body: &mut Self, counter: Value, choices: &[Block]| match dispatch {
            Some(dispatch) => body.terminate(Terminator::Jump(body.edge_into_loop(dispatch, counter, &carried))),
            None => body.branch_among(choices, counter, &carried),
        };

        let zero = self.int(Type::I32, 0);
        go_on(self, zero, &states);
        if let Some(dispatch) = dispatch {
            let (counter, _) = self.enter_head(dispatch, &carried);
            self.goto_among(&states, counter, &carried);
        }
        for &state in &states {
            (self.variables, self.available) = (outside.clone(), available.clone());
            let (counter, next) = self.enter_head(state, &carried);
            self.loop_body(counter, MAX_TRIPS);
            let limit = self.plan.rng.i64(2..=MAX_TRIPS.into());
            let is_done = self.icmp_imm(IntCond::Uge, next, limit);
            self.exit_if(is_done, exit);
            let choices: Vec<Block> = (0..self.plan.rng.u32(1..4)).map(|_| self.plan.pick(&states)).collect();
            go_on(self, next, &choices);
        }
        self.close_join();
        self.available = available;
    }

    fn branch_among(&mut self, heads: &[Block], counter: Value, carried: &[usize]) {
        let edges: Vec<Edge> = heads.iter().map(|&head| self.edge_into_loop(head, counter, carried)).collect();
        let terminator = match &edges[..] {
            [only] => Terminator::Jump(only.clone()),
            [a, b] => Terminator::Branch { cond: self.expression(Type::Bool, 1), edges: [a.clone(), b.clone()] },
            _ => {
                let cases = (1..edges.len() as u32).map(|choice| Case { value: choice.into(), choice }).collect();
                Terminator::Switch { value: self.below(Type::I32, edges.len() as u32), cases, edges }
            }
        };
        self.terminate(terminator);
    }

    fn goto_among(&mut self, heads: &[Block], counter: Value, carried: &[usize]) {
        let first = self.labels_used;
        self.labels_used += heads.len() as u32;
        let labels: Box<[Label]> = (first..self.labels_used).map(Label::from_u32).collect();
        let address = if self.plan.rng.bool() {
            let table = self.plan.add_table(labels.iter().map(|&label| (self.function.symbol, Some(label))));
            self.load_from_table(table, labels.len() as u32)
        } else {
            let [a, b] = [labels[0], labels[labels.len() - 1]].map(|label| self.function.dfg.label_addr(label));
            let cond = self.expression(Type::Bool, 1);
            self.select(cond, a, b)
        };
        let edges = heads.iter().map(|&head| self.edge_into_loop(head, counter, carried)).collect();
        self.terminate(Terminator::Goto { address, labels, edges });
    }

    /// The variables that a loop changes. What it assigns to the others does not reach the next iteration.
    fn carried_variables(&mut self) -> Vec<usize> {
        (0..self.variables.len()).filter(|&variable| variable == SUM || self.plan.rng.bool()).collect()
    }

    fn add_head(&mut self, counter: Type, carried: &[usize]) -> Block {
        let head = self.function.add_block();
        self.function.add_param(head, counter);
        carried.iter().for_each(|&variable| _ = self.function.add_param(head, self.ty(self.variables[variable])));
        head
    }

    /// Goes on in the head of a loop, and gives its counter and the next one.
    fn enter_head(&mut self, head: Block, carried: &[usize]) -> (Value, Value) {
        self.block = head;
        let params = self.function.blocks[head].params.clone();
        carried.iter().zip(&params[1..]).for_each(|(&variable, &param)| self.variables[variable] = param);
        let next = self.binary_imm(Op::Add, params[0], 1);
        self.function.dfg[next].flags = self.plan.pick(&[Flags::empty(), Flags::NSW, Flags::NSW | Flags::NUW]);
        (params[0], next)
    }

    fn loop_body(&mut self, counter: Value, trips: u32) {
        self.counters.push(counter);
        self.repeats *= trips;
        self.statements();
        self.statements();
        if self.plan.rng.bool() {
            self.observe(counter);
        }
        self.repeats /= trips;
        self.counters.pop();
    }
}
