//! Joins the bodies of the blocks with their jumps and padding, appends the jump tables, the constants and the table of
//! exceptions, and settles all that depended on their places.

use super::relax::{Piece, Placement, relax};
use super::{INT3, NOPS, Note, NoteKind};
use crate::harden::shuffle;
use crate::mir::{MachineFunction, Place};
use crate::output::{CallSite, CompiledFunction, JumpTable, LiveSite, Relocation};
use rivus_ir_cfg::SourceLoc;

/// `locations` has each change of the source location, by its offset in `bodies`.
pub fn assemble(
    function: &MachineFunction,
    bodies: &[u8],
    mut pieces: Vec<Piece>,
    notes: Vec<Note>,
    locations: &[(u32, SourceLoc)],
) -> CompiledFunction {
    let placement = relax(function, &mut pieces);
    let out = CompiledFunction {
        align: placement.alignment,
        code_size: placement.size,
        location_table: function.locations.clone(),
        ..CompiledFunction::new(function.symbol)
    };
    let mut assembler = Assembler { function, pieces, placement, constants: vec![0; function.pool.len()], out };
    assembler.write_code(bodies, locations);
    assembler.write_tables();
    assembler.write_constants();
    assembler.place_labels();
    assembler.settle(notes);
    assembler.out
}

struct Assembler<'a> {
    function: &'a MachineFunction,
    pieces: Vec<Piece>,
    placement: Placement,
    /// Where each constant of the pool is.
    constants: Vec<u32>,
    out: CompiledFunction,
}

impl Assembler<'_> {
    fn write_code(&mut self, bodies: &[u8], locations: &[(u32, SourceLoc)]) {
        let Assembler { out, placement, .. } = self;
        out.bytes.reserve(placement.size as usize);
        out.locations.reserve(locations.len());
        let mut located = 0;
        for piece in &self.pieces {
            let start = placement.start_of(piece.block);
            while let padding @ 1.. = start as usize - out.bytes.len() {
                out.bytes.extend_from_slice(NOPS[padding.min(NOPS.len()) - 1]);
            }
            for &(offset, loc) in &locations[located..piece.locations as usize] {
                let offset = offset - piece.body.start + start;
                // An instruction can take no bytes.
                out.locations.pop_if(|last| last.0 == offset);
                out.locations.push((offset, loc));
            }
            located = piece.locations as usize;
            out.bytes.extend_from_slice(&bodies[piece.body.start as usize..piece.body.end as usize]);
            piece.jumps.iter().flatten().for_each(|jump| jump.write(&mut out.bytes, placement.start_of(jump.target)));
        }
    }

    fn write_tables(&mut self) {
        for entries in &self.function.tables {
            let offset = align(&mut self.out.bytes, 4);
            for &edge in entries {
                let distance = self.target_of(edge).wrapping_sub(offset);
                self.out.bytes.extend(distance.to_le_bytes());
            }
            self.out.jump_tables.push(JumpTable { offset, entries: entries.len() as u32 });
        }
    }

    fn write_constants(&mut self) {
        for index in shuffle::order_of_constants(self.function) {
            let (bits, size) = self.function.pool[index];
            self.constants[index] = align(&mut self.out.bytes, size);
            self.out.bytes.extend_from_slice(&bits.to_le_bytes()[..size as usize]);
        }
    }

    fn place_labels(&mut self) {
        self.out.labels = self.function.labels.iter().map(|&(label, edge)| (label, self.target_of(edge))).collect();
        self.out.labels.sort_unstable();
    }

    fn settle(&mut self, notes: Vec<Note>) {
        let mut sites = Vec::new();
        for Note { piece, offset, kind } in notes {
            let piece = &self.pieces[piece as usize];
            let offset = offset - piece.body.start + self.placement.start_of(piece.block);
            match kind {
                NoteKind::Relocation(relocation) => self.out.relocations.push(Relocation { offset, ..relocation }),
                NoteKind::Unwind(step) => self.out.unwind.push((offset, step)),
                NoteKind::Return(site) => self.out.live_sites.push(LiveSite { offset, ..site }),
                NoteKind::CallSite => sites.push(CallSite { end: offset, landing_pad: 0, action: 0 }),
                NoteKind::Landing(pad, action) => {
                    let site = sites.last_mut().expect("a call comes first");
                    (site.landing_pad, site.action) = (self.placement.start_of(pad), action);
                }
                NoteKind::Jump(block) => self.fill_in(offset, self.placement.start_of(block), -4),
                NoteKind::Reference(place, entity, addend) => self.fill_in(offset, self.locate(place, entity), addend),
            }
        }
        if !sites.is_empty() {
            self.function.exceptions.clone().append_to(sites, &mut self.out);
        }
    }

    /// Where a constant, a jump table or a label is. A label that no edge has stands for the start.
    fn locate(&self, place: Place, entity: u32) -> u32 {
        let labels = &self.out.labels;
        match place {
            Place::Pool => self.constants[entity as usize],
            Place::Table => self.out.jump_tables[entity as usize].offset,
            _ => labels.binary_search_by_key(&entity, |(label, _)| label.as_u32()).map_or(0, |at| labels[at].1),
        }
    }

    /// Writes the distance from a field to a target, as a linker would.
    fn fill_in(&mut self, field: u32, target: u32, addend: i32) {
        let distance = target.wrapping_add_signed(addend).wrapping_sub(field);
        self.out.bytes[field as usize..][..4].copy_from_slice(&distance.to_le_bytes());
    }

    fn target_of(&self, edge: u32) -> u32 {
        self.placement.start_of(self.function.code.edges[edge as usize].to)
    }
}

/// Pads to a multiple of `to`, and gives the new length.
fn align(bytes: &mut Vec<u8>, to: u32) -> u32 {
    bytes.resize(bytes.len().next_multiple_of(to as usize), INT3);
    bytes.len() as u32
}
