//! A debugging proxy for Terraform provider traffic.
//!
//! The command line is the interface; this library exports its entry point alone.
//!
//! An *exchange* is one HTTP request and how it ended. The proxy, the plugin tap and the importers
//! emit *events*, which are masked and appended to a *recording*. *Checks* read a recording and
//! produce *findings*, which reports and the TUI present.
//!
//! A folder uses only those that are listed before it. `docs/architecture.md` says what each holds.

mod model;

mod wire;

mod mask;

mod files;

mod spec;

mod diagnosis;

mod terraform;

mod recording;

mod rerun;

mod capture;

mod show;

mod cli;

#[cfg(fuzzing)]
pub mod fuzz;
#[cfg(test)]
mod tests;

pub use cli::main;
