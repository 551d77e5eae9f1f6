//! How the accesses of a loop move through memory.
//!
//! A lane cannot be switched off, and no byte may be touched that the original would leave alone. So a store must run in
//! every iteration and leave no gaps. A load may leave gaps, and its elements are then fetched one by one.

use crate::analysis::{Induction, Linear};
use crate::cfg::loops::{Miss, Site};
use rivus_ir_cfg::{Block, Edge, Op, Terminator, Value};

/// A longer stride counts as unknown, which keeps the arithmetic of the tests for overlap from wrapping.
const LONGEST_STRIDE: u64 = 1 << 12;

/// Each further field makes every shuffle dearer.
const MOST_FIELDS: i64 = 4;

const CONDITIONAL: Miss = Miss::Because("an access depends on a condition");

#[derive(Default)]
pub(super) struct Memory {
    pub streams: Vec<Stream>,
    /// In the order in which each iteration makes them.
    pub accesses: Vec<Access>,
}

/// The accesses whose addresses differ only by constants.
pub(super) struct Stream {
    pub address: Linear,
    /// What it grows by in each iteration, if that is a constant of moderate size.
    pub stride: Option<i64>,
    /// If each iteration touches all fields of one record, such as a pixel, the offset of the first.
    pub record: Option<i32>,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub inst: Value,
    pub block: Block,
    pub stream: usize,
    pub offset: i32,
    pub size: i32,
    pub is_store: bool,
    /// For a store that stands for those which end all arms of a branch, the block where the arms join.
    pub join: Option<Block>,
}

impl Memory {
    pub fn of(site: &Site<'_, '_>, induction: &Induction<'_>) -> Result<Memory, Miss> {
        let mut memory = Memory::default();
        for &block in &site.body.blocks {
            for &inst in &site.function.blocks[block].insts {
                if matches!(site.function.dfg[inst].op, Op::Load | Op::Store) {
                    memory.add(site, induction, block, inst)?;
                }
            }
        }
        memory.make_unconditional(site)?;
        for stream in 0..memory.streams.len() {
            memory.streams[stream].record = memory.record(stream);
        }
        let has_gaps = |access: &Access| {
            let stream = &memory.streams[access.stream];
            stream.record.is_none() && stream.stride.map(i64::abs) != Some(access.size.into())
        };
        if memory.accesses.iter().any(|access| access.is_store && has_gaps(access)) {
            return Err(Miss::Because("its stores do not fill an array"));
        }
        Ok(memory)
    }

    fn add(&mut self, site: &Site<'_, '_>, induction: &Induction<'_>, block: Block, inst: Value) -> Result<(), Miss> {
        const SCATTERED: Miss = Miss::Because("an address does not follow the counters");
        let dfg = &site.function.dfg;
        let ([pointer, stored, _], is_store) = (dfg[inst].args, dfg[inst].op == Op::Store);
        let (address, constant) = induction.linear(pointer).ok_or(SCATTERED)?.split_constant();
        let offset = constant.saturating_add(dfg[inst].offset().into()).try_into().or(Err(SCATTERED))?;
        let stream = self.streams.iter().position(|stream| stream.address == address).unwrap_or(self.streams.len());
        if stream == self.streams.len() {
            let stride = address.constant_stride().filter(|stride| stride.unsigned_abs() <= LONGEST_STRIDE);
            self.streams.push(Stream { address, stride, record: None });
        }
        let size = dfg.ty(if is_store { stored } else { inst }).bytes() as i32;
        self.accesses.push(Access { inst, block, stream, offset, size, is_store, join: None });
        Ok(())
    }

    /// Merges the stores of `if (c) a[i] = x; else a[i] = y;` into the last. A load in an arm can run always if the
    /// iteration touches its bytes anyway.
    fn make_unconditional(&mut self, site: &Site<'_, '_>) -> Result<(), Miss> {
        let (Site { function, body, .. }, all) = (site, std::mem::take(&mut self.accesses));
        let is_sure = |access: &Access| body.spine.contains(&access.block);
        for &access in &all {
            if is_sure(&access) || !access.is_store {
                let is_touched = is_sure(&access) || is_always_touched(site, &all, &access);
                self.accesses.push(is_touched.then_some(access).ok_or(CONDITIONAL)?);
                continue;
            }
            let join = match &function.blocks[access.block].terminator {
                Terminator::Jump(edge) if body.spine.contains(&edge.target) => edge.target,
                _ => return Err(CONDITIONAL),
            };
            let mut stores = Vec::new();
            for &arm in body.blocks.iter().filter(|&&arm| function.edges(arm).iter().any(|edge| edge.target == join)) {
                let last = all.iter().rfind(|other| other.block == arm);
                let store = last.filter(|last| last.is_store && last.is_at(&access) && !is_sure(last));
                stores.push(store.ok_or(CONDITIONAL)?.inst);
            }
            if stores.last() == Some(&access.inst) {
                self.accesses.push(Access { join: Some(join), ..access });
            } else if !stores.contains(&access.inst) {
                return Err(CONDITIONAL);
            }
        }
        Ok(())
    }

    /// Records are read whole before they are written whole, so a field's store must be its last access.
    fn record(&self, stream: usize) -> Option<i32> {
        let accesses = || self.accesses.iter().filter(move |access| access.stream == stream);
        let (first, length) = (accesses().min_by_key(|access| access.offset)?, self.streams[stream].stride?.abs());
        let (size, is_written) = (i64::from(first.size), accesses().any(|access| access.is_store));
        let fields =
            Some(length / size).filter(|fields| fields * size == length && (2..=MOST_FIELDS).contains(fields))?;
        let mut found = 0;
        for offset in (0..fields).map(|field| i64::from(first.offset) + field * size) {
            let mut uses = accesses().filter(|access| i64::from(access.offset) == offset && access.size == first.size);
            found += uses.clone().count();
            if uses.next_back()?.is_store != is_written || uses.any(|access| access.is_store) {
                return None;
            }
        }
        (found == accesses().count()).then_some(first.offset)
    }
}

/// Whether each way through the body that goes on to another iteration has an access to the same bytes.
fn is_always_touched(&Site { function, body, .. }: &Site<'_, '_>, all: &[Access], access: &Access) -> bool {
    // The blocks from which a way leads back to the header without one.
    let mut missing: Vec<Block> = Vec::new();
    for &block in body.blocks.iter().rev() {
        let touches = all.iter().any(|other| other.block == block && other.is_at(access));
        let can_miss = |edge: &Edge| edge.target == body.header || missing.contains(&edge.target);
        if !touches && function.edges(block).iter().any(can_miss) {
            missing.push(block);
        }
    }
    !missing.contains(&body.header)
}

impl Access {
    fn is_at(&self, other: &Access) -> bool {
        (self.stream, self.offset, self.size) == (other.stream, other.offset, other.size)
    }
}
