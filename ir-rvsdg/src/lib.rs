//! The regionalised value state dependence graph of the Rivus compiler.
