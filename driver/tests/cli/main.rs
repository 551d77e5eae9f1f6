//! The `rivus` command, as a user meets it.

mod building;
mod code;
mod functions;
mod hardening;
mod own_pass;
mod profiles;
mod reports;
mod running;
mod streaming;
mod support;
mod wasm;
