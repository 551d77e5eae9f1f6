//! A profile's file: one record for each module, which is a header, the module's [`Plan`] and its counters.
//!
//! All numbers are little-endian. `runtime.riv` writes the file, and so knows the header too.
//!
//! | offset | the header's 64-bit words |
//! |---|---|
//! | 0 | `RIVUSPRF` |
//! | 8 | The version |
//! | 16 | The hash of the plan, which identifies the module |
//! | 24 | The size of the plan in bytes |
//! | 32 | The size of the counters in bytes |
//! | 40 | The [checksum] of the counters |

use super::plan::{BlockPlan, FunctionPlan, Hash, Plan};

const MAGIC: &[u8; 8] = b"RIVUSPRF";
const VERSION: u64 = 1;
const NO_EDGE: u32 = u32::MAX;

/// Why a file cannot be used as a profile.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProfileError {
    /// It does not start as a profile does.
    #[error("this is not a Rivus profile, or its start is damaged")]
    Foreign,
    /// It has this other version.
    #[error("unsupported version {0} of the profile format, or a damaged profile; this Rivus reads version {VERSION}")]
    Version(u64),
    /// It has been changed or cut short.
    #[error("the profile is damaged: {0}")]
    Damaged(&'static str),
}

type Result<T> = std::result::Result<T, ProfileError>;

const CUT_SHORT: ProfileError = ProfileError::Damaged("it ends too early");
const BAD_PLAN: ProfileError = ProfileError::Damaged("the description of a module is not the one that was written");

/// The start of a module's record: all but its counters, which are taken to be zero.
pub(super) fn record_start(plan: &Plan) -> Vec<u8> {
    let mut writer = Writer(Vec::new());
    writer.list(&plan.callee_groups, |writer, group| writer.list(group, |writer, name| writer.name(name)));
    writer.list(&plan.functions, |writer, function| {
        writer.name(&function.name);
        writer.0.extend(function.shape.to_le_bytes());
        writer.list(&function.blocks, |writer, block| {
            writer.list(&block.targets, |writer, &target| writer.number(target));
            writer.number(block.derived_edge.unwrap_or(NO_EDGE));
            writer.list(&block.indirect_calls, |writer, &group| writer.number(group));
        });
    });
    let header = [VERSION, identity(&writer.0), writer.0.len() as u64, plan.counter_count() as u64 * 8, 0];
    [MAGIC, header.map(u64::to_le_bytes).as_flattened(), &writer.0].concat()
}

/// The plan and the counters of each record.
pub(super) fn read(bytes: &[u8]) -> Result<Vec<(Plan, Vec<u64>)>> {
    if !bytes.starts_with(MAGIC) {
        return Err(ProfileError::Foreign);
    }
    let (mut file, mut records) = (Reader(bytes), Vec::new());
    while !file.0.is_empty() {
        if file.array()? != *MAGIC {
            return Err(ProfileError::Damaged("a record does not start where the last one ends"));
        }
        let version = file.word()?;
        if version != VERSION {
            return Err(ProfileError::Version(version));
        }
        let [id, plan_size, counters_size, sum] = [file.word()?, file.word()?, file.word()?, file.word()?];
        let (plan, counters) = (file.bytes(plan_size)?, file.bytes(counters_size)?);
        if identity(plan) != id {
            return Err(BAD_PLAN);
        }
        let plan = Reader(plan).plan().ok().filter(is_consistent).ok_or(BAD_PLAN)?;
        let counters: Vec<u64> = counters.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        if counters_size != plan.counter_count() as u64 * 8 || checksum(&counters) != sum {
            return Err(ProfileError::Damaged("the counts of a module do not match their checksum"));
        }
        records.push((plan, counters));
    }
    Ok(records)
}

fn identity(plan: &[u8]) -> u64 {
    let mut hash = Hash::default();
    hash.add(plan);
    hash.0
}

/// The sum of each counter times one more than its offset. Those factors are odd, so a change to any one counter shows.
/// The sum is linear, so a run adds that of its own counts, and earlier damage stays visible.
fn checksum(counters: &[u64]) -> u64 {
    (0u64..).zip(counters).fold(0, |sum, (index, counter)| sum.wrapping_add(counter.wrapping_mul(index * 8 + 1)))
}

fn is_consistent(plan: &Plan) -> bool {
    plan.functions.iter().all(|FunctionPlan { blocks, .. }| {
        let fits = |(position, block): (u32, &BlockPlan)| {
            let leads_forward = |edge: u32| block.targets.get(edge as usize).is_some_and(|&target| target > position);
            block.targets.iter().all(|&target| (target as usize) < blocks.len())
                && block.derived_edge.is_none_or(leads_forward)
                && block.indirect_calls.iter().all(|&group| (group as usize) < plan.callee_groups.len())
        };
        !blocks.is_empty() && (0..).zip(blocks).all(fits)
    })
}

struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: u32) {
        self.0.extend(number.to_le_bytes());
    }

    fn name(&mut self, name: &str) {
        self.number(name.len() as u32);
        self.0.extend(name.bytes());
    }

    fn list<T>(&mut self, items: &[T], write: impl Fn(&mut Writer, &T)) {
        self.number(items.len() as u32);
        items.iter().for_each(|item| write(self, item));
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn plan(&mut self) -> Result<Plan> {
        let callee_groups = self.list(|this| this.list(Reader::name))?;
        let block = |this: &mut Self| {
            Ok(BlockPlan {
                targets: this.list(Reader::number)?,
                derived_edge: Some(this.number()?).filter(|&edge| edge != NO_EDGE),
                indirect_calls: this.list(Reader::number)?,
            })
        };
        let function =
            |this: &mut Self| Ok(FunctionPlan { name: this.name()?, shape: this.word()?, blocks: this.list(block)? });
        Ok(Plan { callee_groups, functions: self.list(function)? })
    }

    fn list<T>(&mut self, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.number()?).map(|_| read(self)).collect()
    }

    fn name(&mut self) -> Result<String> {
        let length = self.number()?;
        String::from_utf8(self.bytes(length.into())?.to_vec()).map_err(|_| BAD_PLAN)
    }

    fn number(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    fn word(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.bytes(N as u64)?.try_into().map_err(|_| CUT_SHORT)
    }

    fn bytes(&mut self, length: u64) -> Result<&'a [u8]> {
        self.0.split_off(..length as usize).ok_or(CUT_SHORT)
    }
}
