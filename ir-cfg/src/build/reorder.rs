//! Changes the order in which blocks are stored.

use crate::analysis::HUGE_FUNCTION;
use crate::{Block, Function};
use cranelift_entity::EntityRef;

impl Function {
    /// Whether it is [so large](HUGE_FUNCTION) that it pays to store it in reverse postorder, in which passes walk.
    pub fn is_huge(&self) -> bool {
        self.blocks.len() >= HUGE_FUNCTION
    }

    /// Numbers these distinct blocks from zero, the entry first. The others follow in the order that they had.
    pub fn reorder_blocks(&mut self, order: &[Block]) {
        assert_eq!(order.first(), Some(&Block::ENTRY));
        const UNLISTED: u32 = u32::MAX;
        let mut numbers = vec![UNLISTED; self.blocks.len()];
        (0..).zip(order).for_each(|(number, block)| numbers[block.index()] = number);
        let unlisted = numbers.iter_mut().filter(|number| **number == UNLISTED);
        unlisted.zip(order.len() as u32..).for_each(|(number, next)| *number = next);
        for edge in self.blocks.values_mut().flat_map(|block| block.terminator.edges_mut()) {
            edge.target = Block::from_u32(numbers[edge.target.index()]);
        }

        let blocks = self.blocks.values_mut().into_slice();
        for place in 0..blocks.len() {
            while numbers[place] as usize != place {
                let home = numbers[place] as usize;
                blocks.swap(place, home);
                numbers.swap(place, home);
            }
        }
    }
}
