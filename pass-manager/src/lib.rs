//! A pass manager for any compiler, whatever its IRs.
