//! Runs Terraform again: against a recording, with edited traffic, or from an exported folder.

pub mod audit;
pub mod experiment;
pub mod replay;
pub mod repro;
