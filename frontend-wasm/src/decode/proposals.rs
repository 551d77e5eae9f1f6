//! Tells a module that needs a later proposal from one that is wrong.

use crate::Error;
use wasmparser::{Parser, Validator, WasmFeatures};

/// By the names of their repositories. One that builds on another comes before it.
const PROPOSALS: &[(WasmFeatures, &str)] = &[
    (WasmFeatures::STACK_SWITCHING, "stack-switching"),
    (WasmFeatures::SHARED_EVERYTHING_THREADS, "shared-everything-threads"),
    (WasmFeatures::CUSTOM_DESCRIPTORS, "custom-descriptors"),
    (WasmFeatures::ACQUIRE_RELEASE_ATOMICS, "acquire-release-atomics"),
    (WasmFeatures::MULTIBYTE_ARRAY_ACCESS, "multibyte-array-access"),
    (WasmFeatures::GC, "gc"),
    (WasmFeatures::FUNCTION_REFERENCES, "function-references"),
    (WasmFeatures::LEGACY_EXCEPTIONS, "legacy exception-handling"),
    (WasmFeatures::EXCEPTIONS, "exception-handling"),
    (WasmFeatures::TAIL_CALL, "tail-call"),
    (WasmFeatures::THREADS, "threads"),
    (WasmFeatures::MEMORY_CONTROL, "memory-control"),
    (WasmFeatures::CUSTOM_PAGE_SIZES, "custom-page-sizes"),
    (WasmFeatures::MEMORY64, "memory64"),
    (WasmFeatures::MULTI_MEMORY, "multi-memory"),
    (WasmFeatures::EXTENDED_CONST, "extended-const"),
    (WasmFeatures::RELAXED_SIMD, "relaxed-simd"),
    (WasmFeatures::WIDE_ARITHMETIC, "wide-arithmetic"),
    (WasmFeatures::COMPACT_IMPORTS, "compact-import-section"),
];

/// Adds to the validator's error the proposals that would make the module valid, if there are such.
pub fn name_proposals(error: Error, bytes: &[u8]) -> Error {
    let Error::Invalid { offset, cause } = error else { return error };
    let is_valid = |features| Validator::new_with_features(features).validate_all(bytes).is_ok();
    let mut features = PROPOSALS.iter().fold(super::FEATURES, |all, &(feature, _)| all | feature);
    let mut needed = Vec::new();
    if Parser::is_component(bytes) {
        needed.push("component-model");
    } else if is_valid(features) {
        for &(feature, name) in PROPOSALS {
            match is_valid(features - feature) {
                true => features -= feature,
                false => needed.push(name),
            }
        }
    }
    let cause = match needed[..] {
        [] => cause,
        [only] => format!("unsupported: the {only} proposal is not in WebAssembly 2.0 ({cause})"),
        _ => format!("unsupported: the proposals {} are not in WebAssembly 2.0 ({cause})", needed.join(", ")),
    };
    Error::Invalid { offset, cause }
}
