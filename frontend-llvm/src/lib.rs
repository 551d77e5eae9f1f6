//! Reads LLVM IR into the CFG of the Rivus compiler.
