//! What the C standard promises of functions that rustc, unlike clang, declares without attributes.

use crate::records::{Prototype, Traits, TypeId};
use rivus_ir_cfg::Promises;

/// The prototype of an undefined function of this name with all that is known of it, if anything is.
pub fn with_known_promises(name: &str, prototype: &Prototype) -> Option<Prototype> {
    let (result, params): (TypeId, &[TypeId]) = match name {
        "memcmp" | "bcmp" => (TypeId::I32, &[TypeId::PTR, TypeId::PTR, TypeId::I64]),
        "strlen" => (TypeId::I64, &[TypeId::PTR]),
        _ => return None,
    };
    let is_standard = prototype.result.0 == result && prototype.params.iter().map(|param| &param.0).eq(params);
    let mut known = is_standard.then(|| prototype.clone())?;
    known.traits |= Traits::NO_WRITES | Traits::WILL_RETURN | Traits::NO_UNWIND;
    known.params.iter_mut().for_each(|(_, traits)| traits.promises |= Promises::NO_CAPTURE | Promises::READ_ONLY);
    Some(known)
}
