//! Phis become block parameters. Edges get their arguments last, when every value is known.

use crate::error::{Result, refuse};
use crate::records::{Instruction, NONE, Opcode};
use crate::translate::Translator;
use crate::translate::function::phi_count;
use crate::translate::vectors::{Vector, lanes_of};
use cranelift_entity::EntityRef;
use rivus_ir_cfg::analysis::EdgeRef;
use rivus_ir_cfg::{Block, SourceLoc, Type, Values};

/// One way into a block that has phis.
#[derive(Clone, Copy)]
pub struct Arrival {
    target: Block,
    /// The block of the input that it comes from.
    source: Block,
    /// The edge that it became, if it can be taken.
    edge: Option<EdgeRef>,
}

impl Translator<'_> {
    pub fn add_phi_params(&mut self, phi: &Instruction) -> Result<()> {
        if self.source == Block::ENTRY {
            refuse!("the entry block cannot have a phi");
        }
        if lanes_of(self.types, phi.ty).is_some() {
            let mut vector = Vector::empty(self.types, phi.ty);
            let params = (0..vector.bytes().div_ceil(16)).map(|_| self.function.add_param(self.block, Type::V128));
            vector.registers.extend(params);
            self.bind_vector(phi.result, vector);
            return Ok(());
        }
        let mut parts = Values::new();
        self.types.for_each_part(phi.ty, &mut |part| parts.push(self.function.add_param(self.block, part.held_in())));
        self.bind(phi.result, phi.ty, &parts);
        Ok(())
    }

    /// Notes that the current block leads to `target`, along its edge of this index if it has one.
    #[inline]
    pub fn note_arrival(&mut self, target: Block, index: Option<u32>) {
        if matches!(self.body.instructions[self.body.blocks[target.index()].start as usize].opcode, Opcode::Phi) {
            let edge =
                index.filter(|_| self.graph.is_reachable(self.source)).map(|index| EdgeRef { from: self.block, index });
            self.work.arrivals.push(Arrival { target, source: self.source, edge });
        }
    }

    pub fn pass_phi_values(&mut self) -> Result<()> {
        let mut arrivals = std::mem::take(&mut self.work.arrivals);
        arrivals.sort_unstable_by_key(|arrival| (arrival.target, arrival.source, arrival.edge.map(|edge| edge.index)));
        for group in arrivals.chunk_by(|a, b| a.target == b.target) {
            let instructions = self.body.instructions_of(group[0].target);
            for phi in &instructions[..phi_count(instructions)] {
                self.pass_values_of(phi, group).map_err(|fault| fault.at(phi.position))?;
            }
        }
        self.work.arrivals = arrivals;
        Ok(())
    }

    fn pass_values_of(&mut self, phi: &Instruction, arrivals: &[Arrival]) -> Result<()> {
        let body = self.body;
        let entries = phi.operands.of(&body.operands).as_chunks().0;
        let source_of = |[_, block]: &[_; 2]| body.block(block).expect("a phi lists blocks") as usize;
        let mut listed = 0;
        for (index, entry) in (0..).zip(entries) {
            match std::mem::replace(&mut self.work.marks[source_of(entry)], index) {
                NONE => listed += 1,
                earlier => {
                    let [first, second] = [&entries[earlier as usize][0], &entry[0]];
                    if !body.same_value(first, second) {
                        refuse!("this phi has two values for one predecessor");
                    }
                }
            }
        }

        self.loc = if body.locs.is_empty() { SourceLoc(phi.line) } else { SourceLoc::NONE };
        for arrival in arrivals {
            let Some([value, _]) = entries.get(self.work.marks[arrival.source.index()] as usize) else {
                match body.terminator(arrival.source).line {
                    0 => refuse!("this phi has no value for one of its predecessors"),
                    line => refuse!("this phi has no value for the branch on line {line}"),
                }
            };
            if let Some(edge) = arrival.edge {
                (self.source, self.block) = (arrival.source, edge.from);
                let parts = match lanes_of(self.types, phi.ty) {
                    Some(lanes) => self.vector_in(value, lanes)?.registers,
                    None => self.parts(value)?,
                };
                self.flush();
                self.function.edge_mut(edge).args.extend_from_slice(&parts);
            }
        }
        if listed != arrivals.chunk_by(|a, b| a.source == b.source).count() {
            refuse!("this phi lists a block that is not a predecessor");
        }
        entries.iter().for_each(|entry| self.work.marks[source_of(entry)] = NONE);
        Ok(())
    }
}
