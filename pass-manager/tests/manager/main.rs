//! The pass manager, driven through its public interface with a made-up IR.

mod analyses;
mod batches;
mod callees;
mod checks;
mod pipelines;
mod properties;
mod reports;
mod scheduling;
mod streaming;
mod support;
