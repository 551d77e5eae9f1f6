//! Blocks, loops and branches. A construct gets a block of the CFG only if something branches to it.

use super::emitter::Sandboxed;
use super::function::Translator;
use super::ir_type;
use crate::decode::value_type;
use crate::{Result, Trap};
use rivus_ir_cfg::{Block, Case, Edge, Terminator, Type, Values};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use wasmparser::{BlockType, BrTable, Operator};

type Types = SmallVec<[Type; 4]>;

/// A construct that is open.
pub struct Frame {
    ty: BlockType,
    is_loop: bool,
    /// The height of the stack below its parameters.
    height: usize,
    /// Where a branch to it leads.
    label: Option<Block>,
    /// For an `if` before its `else`: the block that tests, whose second edge has no target yet, and the parameters.
    untaken: Option<(Block, Values)>,
}

impl Frame {
    pub fn body(ty: u32) -> Frame {
        Frame { ty: BlockType::FuncType(ty), is_loop: false, height: 0, label: None, untaken: None }
    }
}

impl Translator<'_> {
    pub fn open_block(&mut self, ty: BlockType) {
        let frame = self.frame(ty);
        self.frames.push(frame);
    }

    pub fn open_loop(&mut self, ty: BlockType) {
        let frame = Frame { is_loop: true, ..self.frame(ty) };
        let height = frame.height;
        self.frames.push(frame);
        let edge = self.edge_to(0);
        let header = edge.target;
        self.builder.terminate(Terminator::Jump(edge));
        self.resume(header, height);
    }

    pub fn open_if(&mut self, ty: BlockType) {
        let cond = self.pop_condition();
        let frame = self.frame(ty);
        let params = self.peek(self.stack.len() - frame.height);
        self.frames.push(Frame { untaken: Some((self.builder.block, params)), ..frame });
        let taken = self.builder.function.add_block();
        // `open_else` or `close` gives the second edge its real target.
        self.builder.branch(cond, Edge::new(taken, &[]), Edge::new(taken, &[]));
        self.builder.block = taken;
    }

    pub fn open_else(&mut self) {
        if self.dead_depth.is_none() {
            self.jump_to(0);
        }
        let frame = self.frames.last_mut().expect("an `if` is open");
        let (height, (test, params)) = (frame.height, frame.untaken.take().expect("an `if` has one `else`"));
        let block = self.builder.function.add_block();
        self.builder.function.blocks[test].terminator.edges_mut()[1].target = block;
        self.resume(block, height);
        self.stack.extend(params);
    }

    pub fn close(&mut self) {
        let top = self.frames.len() - 1;
        if let Some((test, params)) = self.frames[top].untaken.take() {
            let edge = Edge::new(self.label(top), &params);
            self.builder.function.blocks[test].terminator.edges_mut()[1] = edge;
        }
        let Frame { is_loop, height, label, .. } = self.frames[top];
        if let Some(join) = label.filter(|_| !is_loop) {
            if self.dead_depth.is_none() {
                self.jump_to(0);
            }
            self.resume(join, height);
        }
        self.frames.pop();
        if self.frames.is_empty() && self.dead_depth.is_none() {
            self.leave();
        }
    }

    pub fn br(&mut self, depth: u32) {
        self.jump_to(depth);
        self.dead_depth = Some(0);
    }

    pub fn br_if(&mut self, depth: u32) {
        let cond = self.pop_condition();
        let (taken, onward) = (self.edge_to(depth), self.builder.function.add_block());
        self.builder.branch(cond, taken, Edge::new(onward, &[]));
        self.builder.block = onward;
    }

    pub fn br_table(&mut self, table: &BrTable<'_>) -> Result<()> {
        let [value] = self.pop();
        let (mut edges, mut cases) = (vec![self.edge_to(table.default())], Vec::new());
        let mut choices = FxHashMap::from_iter([(table.default(), 0)]);
        for (index, depth) in (0..).zip(table.targets()) {
            let choice = *choices.entry(depth?).or_insert_with_key(|&depth| {
                edges.push(self.edge_to(depth));
                edges.len() as u32 - 1
            });
            if choice != 0 {
                cases.push(Case { value: index, choice });
            }
        }
        self.builder.terminate(Terminator::Switch { value, cases: cases.into(), edges });
        self.dead_depth = Some(0);
        Ok(())
    }

    pub fn leave(&mut self) {
        let results = self.peek(self.builder.function.signature.results.len());
        self.builder.terminate(Terminator::Return(results));
        self.dead_depth = Some(0);
    }

    pub fn unreachable(&mut self) {
        self.builder.trap(Trap::Unreachable);
        self.dead_depth = Some(0);
    }

    /// Passes over an instruction that cannot be reached, unless it ends such code.
    pub fn skip(&mut self, operator: &Operator<'_>) {
        match (operator, &mut self.dead_depth) {
            (Operator::Else, Some(0)) => self.open_else(),
            (Operator::End, Some(0)) => self.close(),
            (Operator::End, Some(depth)) => *depth -= 1,
            (Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. }, Some(depth)) => *depth += 1,
            _ => {}
        }
    }

    fn frame(&self, ty: BlockType) -> Frame {
        let params = if let BlockType::FuncType(ty) = ty { self.outline.types[ty as usize].params.len() } else { 0 };
        Frame { ty, is_loop: false, height: self.stack.len() - params, label: None, untaken: None }
    }

    /// Goes on in a block whose parameters take the place of the stack above `height`.
    fn resume(&mut self, block: Block, height: usize) {
        self.stack.truncate(height);
        self.stack.extend(&self.builder.function.blocks[block].params);
        (self.builder.block, self.dead_depth) = (block, None);
    }

    fn jump_to(&mut self, depth: u32) {
        let edge = self.edge_to(depth);
        self.builder.terminate(Terminator::Jump(edge));
    }

    fn edge_to(&mut self, depth: u32) -> Edge {
        let target = self.label(self.frames.len() - 1 - depth as usize);
        Edge { args: self.peek(self.builder.function.blocks[target].params.len()), ..Edge::new(target, &[]) }
    }

    /// The block that a branch to a construct leads to, which is made when it is first asked for.
    fn label(&mut self, frame: usize) -> Block {
        let Frame { ty, is_loop, label, .. } = self.frames[frame];
        label.unwrap_or_else(|| {
            let types: Types = match ty {
                BlockType::Type(ty) if !is_loop => smallvec![ir_type(value_type(ty))],
                BlockType::Type(_) | BlockType::Empty => Types::new(),
                BlockType::FuncType(ty) => {
                    let ty = &self.outline.types[ty as usize];
                    if is_loop { &ty.params } else { &ty.results }.iter().map(|&ty| ir_type(ty)).collect()
                }
            };
            let block = self.builder.function.add_block();
            types.into_iter().for_each(|ty| _ = self.builder.function.add_param(block, ty));
            *self.frames[frame].label.insert(block)
        })
    }
}
