//! The note by which an object says that it is fit for the processor's checks of control flow.

use object::elf::{GNU_PROPERTY_X86_FEATURE_1_AND, NT_GNU_PROPERTY_TYPE_0};
use rivus_ir_cfg::Protection;

pub(super) const SECTION: &str = ".note.gnu.property";
pub(super) const ALIGN: u64 = 8;

/// The contents of the section, if there is anything to say. A program gets a check only if all its objects are fit.
pub(super) fn note(protection: Protection) -> Option<Vec<u8>> {
    let features =
        u32::from(protection.contains(Protection::BRANCHES)) | u32::from(protection.contains(Protection::RETURNS)) << 1;
    let header = [4, 16, NT_GNU_PROPERTY_TYPE_0.0, u32::from_le_bytes(*b"GNU\0")];
    let property = [GNU_PROPERTY_X86_FEATURE_1_AND.0, 4, features, 0];
    (features != 0).then(|| header.into_iter().chain(property).flat_map(u32::to_le_bytes).collect())
}
