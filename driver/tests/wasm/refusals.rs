//! Modules and objects that are turned down, and what is said of them.

use rivus::wasm::{self, Error};
use rivus::{Language, Level, Source};

use crate::compiler;

/// A function that adds one to its parameter, and a memory with three bytes of data.
const BINARY: &[u8] = b"\0asm\x01\0\0\0\x01\x06\x01\x60\x01\x7f\x01\x7f\x03\x02\x01\0\x05\x03\x01\0\x01\
    \x0a\x09\x01\x07\0\x20\0\x41\x01\x6a\x0b\x0b\x09\x01\0\x41\0\x0b\x03abc";

#[test]
fn a_later_proposal_is_named() {
    let modules = [
        ("tail-call", "(func (return_call 0))"),
        ("multi-memory", "(memory 1) (memory 1)"),
        ("memory64", "(memory i64 1)"),
        ("threads", "(memory 1 1 shared)"),
        ("exception-handling", "(tag) (func (throw 0))"),
        ("gc", "(type (struct))"),
        ("function-references", "(type (func)) (func (param (ref 0)))"),
        ("extended-const", "(global i32 (i32.add (i32.const 1) (i32.const 2)))"),
        ("relaxed-simd", "(func (param v128) (drop (i32x4.relaxed_trunc_f32x4_s (local.get 0))))"),
    ];
    for (proposal, fields) in modules {
        let message = wasm::translate(format!("(module {fields})").as_bytes()).unwrap_err().to_string();
        assert!(message.contains(&format!("unsupported: the {proposal} proposal")), "{message}");
    }
    assert!(wasm::translate(b"\0asm\x0d\0\x01\0").unwrap_err().to_string().contains("component-model"));
}

#[test]
fn an_invalid_module_gives_the_place_and_the_cause() {
    let add = BINARY.iter().position(|&byte| byte == 0x6a).unwrap();
    let mut bytes = BINARY.to_vec();
    bytes[add] = 0x7c;
    let message = wasm::translate(&bytes).unwrap_err().to_string();
    assert!(message.starts_with(&format!("at offset {add:#x}: type mismatch")), "{message}");
    assert!(matches!(wasm::translate(b"(module\n  (fun))"), Err(Error::Syntax { line: 2, column: 4, .. })));
}

#[test]
fn a_cut_or_changed_module_is_compiled_or_refused_with_an_offset() {
    let cut = (0..BINARY.len()).map(|length| BINARY[..length].to_vec());
    let changed = (1..BINARY.len())
        .flat_map(|at| [0, 1, 0x0b, 0x7f, 0x80, 0xff].map(|byte| [&BINARY[..at], &[byte], &BINARY[at + 1..]].concat()));
    let (compiler, mut refused) = (compiler(Level::O1), 0);
    for bytes in cut.chain(changed) {
        match compiler.wasm(&bytes) {
            Ok(_) => {}
            Err(rivus::Error::Wasm(Error::Invalid { offset, .. })) if offset <= bytes.len() as u64 => refused += 1,
            Err(error) => panic!("{bytes:x?}: {error}"),
        }
    }
    assert!(refused > 4 * BINARY.len());
}

#[test]
fn an_object_of_another_version_or_cut_short_is_refused() {
    let object = compiler(Level::O1).object(Source::new("a.wasm", Language::Wasm, BINARY).parse().unwrap()).unwrap();
    // SAFETY: none of the code is run.
    let refusal = |bytes: &[u8]| unsafe { wasm::Module::from_object(bytes) }.err().map(|error| error.to_string());
    assert_eq!(refusal(&object), None);
    assert!(refusal(&object[..object.len() / 2]).unwrap().contains("damaged"));

    let version = env!("CARGO_PKG_VERSION").as_bytes();
    let mut other = object.clone();
    other[object.windows(version.len()).position(|bytes| bytes == version).unwrap()] = b'9';
    assert!(refusal(&other).unwrap().contains("built by version 9"));
}
