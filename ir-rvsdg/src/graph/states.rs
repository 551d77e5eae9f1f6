//! Draws the state edges.

use crate::{Lambda, NodeKind, Region, State, descend};

impl Lambda {
    /// Gives every node the state edges that its place in the order implies, numbering the states in that order.
    ///
    /// A valid order has each node between the producer and the consumer of its state, so this changes no edge of a
    /// valid lambda. It lets a pass add, delete and move nodes, and bring the edges up to date in one sweep.
    pub fn thread_states(&mut self) {
        self.state_count = 1;
        self.thread_region(Region::BODY, State::ENTRY);
    }

    fn fresh_state(&mut self) -> State {
        self.state_count += 1;
        State::from_u32(self.state_count - 1)
    }

    /// Returns whether the region has an ordered effect or diverges.
    fn thread_region(&mut self, region: Region, start: State) -> bool {
        let mut state = start;
        let mut nodes = std::mem::take(&mut self.regions[region].nodes);
        for node in &mut nodes {
            let (reads, consumes) = match node.kind {
                NodeKind::Simple(value) => {
                    let effects = self.dfg[value].effects();
                    (!effects.is_empty(), effects.is_ordered())
                }
                NodeKind::Gamma(gamma) => {
                    let mut consumes = false;
                    for arm in 0..self.gammas[gamma].arms.len() {
                        consumes |= descend(|| self.thread_region(self.gammas[gamma].arms[arm].region, state));
                    }
                    (true, consumes)
                }
                NodeKind::Theta(theta) => {
                    let head = self.fresh_state();
                    self.thetas[theta].state = head;
                    descend(|| self.thread_region(self.thetas[theta].body, head));
                    (true, true)
                }
            };
            node.input = reads.then_some(state).into();
            if consumes {
                state = self.fresh_state();
            }
            node.output = consumes.then_some(state).into();
        }
        let data = &mut self.regions[region];
        (data.nodes, data.state) = (nodes, state);
        state != start || data.diverges
    }
}
