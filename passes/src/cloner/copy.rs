//! Makes the copies and leads the edges. A copy still names the originals of values from other blocks.

use super::request::{Checked, Side};
use super::{BlockSet, Cloner};
use cranelift_entity::EntityRef;
use indexmap::IndexSet;
use rivus_ir_cfg::analysis::EdgeRef;
use rivus_ir_cfg::{Block, BlockData, Value};
use rustc_hash::FxBuildHasher;

/// Which copy belongs to which original. Parameters that the repair added have no counterpart.
#[derive(Clone, Debug)]
pub struct Cloned {
    /// Copies are numbered in the order of their originals, so one table answers both ways.
    pub(super) blocks: BlockSet,
    pub(super) values: IndexSet<Value, FxBuildHasher>,
    first_block: Block,
    first_value: Value,
}

impl Cloned {
    /// Each block of the set, with its copy.
    pub fn blocks(&self) -> impl Iterator<Item = (Block, Block)> {
        self.blocks.iter().copied().zip((self.first_block.index()..).map(Block::new))
    }

    /// Each parameter and instruction of the set, with its copy, block by block.
    pub fn values(&self) -> impl Iterator<Item = (Value, Value)> {
        self.values.iter().copied().zip((self.first_value.index()..).map(Value::new))
    }

    /// The copy of a block of the set.
    pub fn copy_of_block(&self, original: Block) -> Option<Block> {
        self.blocks.get_index_of(&original).map(|index| Block::new(self.first_block.index() + index))
    }

    /// [`Cloned::copy_of_block`], for a block that is known to be in the set.
    pub(crate) fn block(&self, original: Block) -> Block {
        self.copy_of_block(original).expect("the block has been cloned")
    }

    /// The block that this one is the copy of.
    pub fn original_of_block(&self, copy: Block) -> Option<Block> {
        self.blocks.get_index(copy.index().checked_sub(self.first_block.index())?).copied()
    }

    /// The copy of a value that the set defines.
    pub fn copy_of_value(&self, original: Value) -> Option<Value> {
        self.values.get_index_of(&original).map(|index| Value::new(self.first_value.index() + index))
    }

    /// The value that this one is the copy of.
    pub fn original_of_value(&self, copy: Value) -> Option<Value> {
        self.values.get_index(copy.index().checked_sub(self.first_value.index())?).copied()
    }
}

impl Cloner<'_> {
    pub(super) fn copy(&mut self, checked: Checked) -> Cloned {
        let size = |&block: &Block| self.function.blocks[block].params.len() + self.function.blocks[block].insts.len();
        let mut cloned = Cloned {
            blocks: checked.blocks.clone(),
            values: IndexSet::with_capacity_and_hasher(checked.blocks.iter().map(size).sum(), FxBuildHasher),
            first_block: self.function.blocks.next_key(),
            first_value: Value::new(self.function.dfg.len()),
        };
        checked.blocks.iter().for_each(|&block| self.copy_block(block, &mut cloned));

        for (original, copy) in cloned.blocks() {
            for edge in std::mem::take(&mut self.links[original].predecessors) {
                let target = if checked.target_side(edge, Side::Original) == Side::Copy { copy } else { original };
                self.lead(edge, target);
            }
        }
        for (original, copy) in cloned.blocks() {
            for index in 0..self.function.edges(copy).len() as u32 {
                let [model, edge] = [original, copy].map(|from| EdgeRef { from, index });
                let target = self.function.edge(edge).target;
                let copied = cloned.copy_of_block(target);
                self.lead(
                    edge,
                    copied.filter(|_| checked.target_side(model, Side::Copy) == Side::Copy).unwrap_or(target),
                );
            }
            self.uses.add_block(self.function, copy);
        }
        cloned
    }

    fn copy_block(&mut self, block: Block, cloned: &mut Cloned) {
        let (original, dfg) = (&self.function.blocks[block], &mut self.function.dfg);
        let mut duplicate = |&value: &Value| {
            cloned.values.insert(value);
            dfg.duplicate(value)
        };
        let mut copy = BlockData {
            params: original.params.iter().map(&mut duplicate).collect(),
            insts: original.insts.iter().map(&mut duplicate).collect(),
            terminator: original.terminator.clone(),
            loc: original.loc,
        };
        let local = |value: Value| match self.uses.home(value) == Some(block) {
            true => cloned.copy_of_value(value).expect("the block has been copied"),
            false => value,
        };
        for &inst in &copy.insts {
            dfg.args_mut(inst).iter_mut().for_each(|arg| *arg = local(*arg));
        }
        copy.terminator.map_uses(local);
        self.function.blocks.push(copy);
    }
}
