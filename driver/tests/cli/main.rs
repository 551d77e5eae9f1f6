//! The `rivus` command, as a user meets it.

mod building;
mod functions;
mod hardening;
mod own_pass;
mod profiles;
mod reports;
mod running;
mod support;
mod wasm;
