//! Analyses, transformations and standard pipelines of the Rivus compiler.
