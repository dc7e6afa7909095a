//! The seqcog command.
fn main() {}
