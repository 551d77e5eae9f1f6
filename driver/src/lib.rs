//! An optimising compiler toolkit with a CFG, an RVSDG and an x86-64 backend.
