//! The small changes that passes make between requests.
//!
//! None removes an edge, because that can change dominators anywhere. A test is [decided](Cloner::decide) instead, and
//! the pass `clean` later removes the edges that it no longer takes.

use super::Cloner;
use super::uses::User;
use crate::analysis::Shape;
use rivus_ir_cfg::analysis::EdgeRef;
use rivus_ir_cfg::{Block, Dfg, Edge, Emit, Inst, SourceLoc, Terminator, Type, Value, Values, Weight};
use rustc_hash::FxHashSet;

/// Places instructions in a block, one after the other. [`Emit`] has the constructors.
pub struct Inserter<'c, 'f> {
    cloner: &'c mut Cloner<'f>,
    block: Block,
    position: usize,
    loc: SourceLoc,
}

impl Emit for Inserter<'_, '_> {
    fn dfg(&self) -> &Dfg {
        &self.cloner.function.dfg
    }

    fn dfg_mut(&mut self) -> &mut Dfg {
        &mut self.cloner.function.dfg
    }

    fn emit(&mut self, inst: Inst) -> Value {
        let Cloner { function, uses, .. } = self.cloner;
        let value = function.dfg.push(inst.at(self.loc));
        function.blocks[self.block].insts.insert(self.position, value);
        self.position += 1;
        uses.define(value, self.block);
        uses.add_user(function, User::inst(self.block, value));
        value
    }
}

/// Values.
impl<'f> Cloner<'f> {
    /// Adds instructions before another, from the same place in the source.
    pub fn before(&mut self, inst: Value) -> Inserter<'_, 'f> {
        let (block, position) = self.place_of(inst);
        Inserter { block, position, loc: self.function.dfg[inst].loc, cloner: self }
    }

    /// Adds instructions after those of a block.
    pub fn at_end(&mut self, block: Block, loc: SourceLoc) -> Inserter<'_, 'f> {
        Inserter { block, position: self.function.blocks[block].insts.len(), loc, cloner: self }
    }

    /// Takes out an instruction that nothing uses.
    pub fn remove(&mut self, inst: Value) {
        let (block, position) = self.place_of(inst);
        self.function.blocks[block].insts.remove(position);
    }

    fn place_of(&self, inst: Value) -> (Block, usize) {
        let find =
            |home: Block| Some((home, self.function.blocks[home].insts.iter().position(|&other| other == inst)?));
        self.uses.home(inst).and_then(find).expect("an instruction stands in a block")
    }

    /// The blocks other than its own that use a value, and perhaps some that once did.
    pub fn using_blocks(&self, value: Value) -> impl Iterator<Item = Block> {
        self.uses.users(value).map(|user| user.block)
    }

    /// Replaces every use of a parameter or an instruction, by a value that dominates them all.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        let home = self.uses.home(old).expect("a leaf is not replaced");
        let users: Vec<User> = self.uses.users(old).chain(User::all_in(self.function, home)).collect();
        self.uses.forget_users(old);
        for user in users {
            let mut is_used = false;
            user.for_each_use(self.function, |value| is_used |= value == old);
            if is_used {
                user.replace(self.function, old, new);
                self.uses.add(new, user);
            }
        }
    }

    /// Adds a parameter to a block. The caller [adds an argument](Cloner::add_arg) to each edge that leads there.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.function.add_param(block, ty);
        self.uses.define(param, block);
        param
    }

    /// Adds an argument to an edge.
    pub fn add_arg(&mut self, edge: EdgeRef, arg: Value) {
        self.function.edge_mut(edge).args.push(arg);
        self.uses.add(arg, User::terminator(edge.from));
    }

    /// Changes an argument of an edge.
    pub fn set_arg(&mut self, edge: EdgeRef, index: usize, arg: Value) {
        self.function.edge_mut(edge).args[index] = arg;
        self.uses.add(arg, User::terminator(edge.from));
    }
}

/// Control flow.
impl Cloner<'_> {
    /// Changes what the branch or switch of a block tests.
    pub fn set_test(&mut self, block: Block, tested: Value) {
        self.function.blocks[block].terminator.operands_mut()[0] = tested;
        self.uses.add(tested, User::terminator(block));
    }

    /// Makes the branch or switch of a block test a constant.
    pub fn decide(&mut self, block: Block, bits: u128) {
        let ty = self.function.dfg.ty(self.function.blocks[block].terminator.operands()[0]);
        let constant = self.function.dfg.constant(ty, bits);
        self.set_test(block, constant);
    }

    /// Changes how likely an edge is.
    pub fn set_weight(&mut self, edge: EdgeRef, weight: Weight) {
        self.function.edge_mut(edge).weight = weight;
    }

    /// Turns the jump of a block into a branch whose two edges are alike, for a request to tell apart.
    ///
    /// # Panics
    /// If the block does not end in a jump.
    pub fn fork(&mut self, block: Block, cond: Value, weights: [Weight; 2]) -> [EdgeRef; 2] {
        let terminator = &mut self.function.blocks[block].terminator;
        let Terminator::Jump(edge) = &*terminator else { panic!("{block} does not end in a jump") };
        let target = edge.target;
        *terminator = Terminator::Branch { cond, edges: weights.map(|weight| Edge { weight, ..edge.clone() }) };
        self.uses.add(cond, User::terminator(block));
        let edges = [0, 1].map(|index| EdgeRef { from: block, index });
        self.lead(edges[1], target);
        edges
    }

    /// Makes a block that ends in a jump start again, with these arguments, until a condition holds.
    ///
    /// # Panics
    /// If the block does not end in a jump.
    pub fn repeat_until(&mut self, block: Block, cond: Value, args: &[Value]) {
        let terminator = &mut self.function.blocks[block].terminator;
        let Terminator::Jump(onward) = &*terminator else { panic!("{block} does not end in a jump") };
        *terminator = Terminator::Branch { cond, edges: [onward.clone(), Edge::new(block, args)] };
        self.uses.add_user(self.function, User::terminator(block));
        self.lead(EdgeRef { from: block, index: 1 }, block);
    }

    /// Leads edges that share a target through one new block, which has a parameter for each argument that differs.
    ///
    /// # Panics
    /// If there is no edge, or the targets differ.
    pub fn split_edges(&mut self, edges: &[EdgeRef]) -> Block {
        let Edge { target, mut args, .. } = self.function.edge(edges[0]).clone();
        let moved: FxHashSet<EdgeRef> = edges.iter().copied().collect();
        assert!(edges.iter().all(|&edge| self.function.edge(edge).target == target), "the edges share a target");
        let block = self.function.add_block();
        let passed: Vec<Values> = edges.iter().map(|&edge| self.function.edge(edge).args.clone()).collect();
        edges.iter().for_each(|&edge| self.function.edge_mut(edge).args.clear());
        for (index, arg) in args.iter_mut().enumerate() {
            if passed.iter().any(|passed| passed[index] != *arg) {
                *arg = self.add_param(block, self.function.dfg.ty(*arg));
                edges.iter().zip(&passed).for_each(|(&edge, passed)| self.add_arg(edge, passed[index]));
            }
        }
        self.function.blocks[block].terminator = Terminator::jump(target, &args);
        self.uses.add_user(self.function, User::terminator(block));

        self.steps += self.predecessors(target).len();
        self.links[target].predecessors.retain(|edge| !moved.contains(edge));
        let dominator = self.common_dominator(edges.iter().map(|edge| edge.from));
        let others = self.links[target].predecessors.clone();
        if others.iter().all(|edge| self.common_dominator([edge.from, target]) == target) {
            self.set_dominator(target, block);
        }
        self.set_dominator(block, dominator);
        edges.iter().for_each(|&edge| self.lead(edge, block));
        self.lead(EdgeRef { from: block, index: 0 }, target);
        block
    }

    /// Gives a target to an edge that no block lists among its predecessors.
    pub(super) fn lead(&mut self, edge: EdgeRef, target: Block) {
        self.function.edge_mut(edge).target = target;
        self.links[target].predecessors.push(edge);
    }
}
