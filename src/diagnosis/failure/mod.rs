//! Calls that went wrong: what the API said, whether it mattered, and what it was about.

pub mod crash;
mod hidden;
pub mod polling;
pub mod problem;
pub mod references;
pub mod subject;
mod texts;
pub mod triage;
