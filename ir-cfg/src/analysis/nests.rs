//! Union-find over loops that are being found from the inside out.

use cranelift_entity::{EntityRef, PrimaryMap};

/// For each loop found so far, itself or one around it.
pub(super) struct Nests<L: EntityRef>(PrimaryMap<L, L>);

impl<L: EntityRef> Nests<L> {
    pub fn new() -> Nests<L> {
        Nests(PrimaryMap::new())
    }

    /// Adds a loop that is in no other yet.
    #[inline]
    pub fn add(&mut self) -> L {
        self.0.push(self.0.next_key())
    }

    /// Puts the outermost loop around `inner` into `outer`, and gives it. Gives nothing if that is `outer` already.
    #[inline]
    pub fn absorb(&mut self, outer: L, mut inner: L) -> Option<L> {
        let around = &mut self.0;
        while around[inner] != inner {
            around[inner] = around[around[inner]];
            inner = around[inner];
        }
        around[inner] = outer;
        (inner != outer).then_some(inner)
    }
}
