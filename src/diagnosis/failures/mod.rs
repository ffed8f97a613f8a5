//! Calls that failed with no refusal to explain it.

pub mod crash;
pub mod polling;
