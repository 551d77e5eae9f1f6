//! Types, operations and the SSA control-flow graph of the Rivus compiler.
