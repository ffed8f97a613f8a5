//! Calls that went wrong: what the API said, whether it mattered, and what it was about.

pub mod crash;
pub mod polling;
pub mod references;
pub mod subject;
pub mod triage;
