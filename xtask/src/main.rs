//! Tests and benchmarks for Rivus.

fn main() {}
