//! Where each value is defined, and its uses in other blocks. The IR itself has no use lists.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rivus_ir_cfg::{Block, Function, Value};

/// An instruction or a terminator.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct User {
    pub block: Block,
    inst: PackedOption<Value>,
}

impl User {
    pub fn inst(block: Block, inst: Value) -> User {
        User { block, inst: inst.into() }
    }

    pub fn terminator(block: Block) -> User {
        User { block, inst: None.into() }
    }

    /// Everything in a block.
    pub fn all_in(function: &Function, block: Block) -> impl Iterator<Item = User> {
        function.blocks[block].insts.iter().map(move |&inst| User::inst(block, inst)).chain([User::terminator(block)])
    }

    #[inline]
    pub fn for_each_use(self, function: &Function, visit: impl FnMut(Value)) {
        match self.inst.expand() {
            Some(inst) => function.dfg.args(inst).iter().copied().for_each(visit),
            None => function.blocks[self.block].terminator.for_each_use(visit),
        }
    }

    pub fn replace(self, function: &mut Function, old: Value, new: Value) {
        let map = |value: Value| if value == old { new } else { value };
        match self.inst.expand() {
            Some(inst) => function.dfg.args_mut(inst).iter_mut().for_each(|arg| *arg = map(*arg)),
            None => function.blocks[self.block].terminator.map_uses(map),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Entry(u32);
entity_impl!(Entry);

#[derive(Clone, Copy, Default)]
struct Definition {
    /// A leaf has none.
    home: PackedOption<Block>,
    latest_user: PackedOption<Entry>,
}

/// A linked list for each value, which may also hold some that no longer use it.
#[derive(Default)]
pub(super) struct Uses {
    definitions: SecondaryMap<Value, Definition>,
    entries: PrimaryMap<Entry, (User, PackedOption<Entry>)>,
}

impl Uses {
    /// `order` has each block after its dominators.
    pub fn of(function: &Function, order: &[Block]) -> Uses {
        let mut uses = Uses::default();
        uses.definitions.resize(function.dfg.len());
        order.iter().for_each(|&block| uses.add_block(function, block));
        uses
    }

    pub fn add_block(&mut self, function: &Function, block: Block) {
        let data = &function.blocks[block];
        data.params.iter().chain(&data.insts).for_each(|&value| self.define(value, block));
        User::all_in(function, block).for_each(|user| self.add_user(function, user));
    }

    #[inline]
    pub fn define(&mut self, value: Value, home: Block) {
        self.definitions[value].home = home.into();
    }

    pub fn home(&self, value: Value) -> Option<Block> {
        self.definitions[value].home.expand()
    }

    #[inline]
    pub fn add_user(&mut self, function: &Function, user: User) {
        user.for_each_use(function, |value| self.add(value, user));
    }

    #[inline]
    pub fn add(&mut self, value: Value, user: User) {
        let Definition { home, latest_user } = self.definitions[value];
        let is_foreign = home.expand().is_some_and(|home| home != user.block);
        if is_foreign && latest_user.expand().is_none_or(|latest| self.entries[latest].0 != user) {
            self.definitions[value].latest_user = self.entries.push((user, latest_user)).into();
        }
    }

    pub fn users(&self, value: Value) -> impl Iterator<Item = User> {
        let latest = self.definitions[value].latest_user.expand();
        std::iter::successors(latest, |&entry| self.entries[entry].1.expand()).map(|entry| self.entries[entry].0)
    }

    pub fn forget_users(&mut self, value: Value) {
        self.definitions[value].latest_user = None.into();
    }
}
