//! A debugging proxy for Terraform provider traffic.
//!
//! The command line is the interface; this library exports its entry point alone.
//!
//! An *exchange* is one HTTP request and how it ended. The proxy, the plugin tap and the importers
//! emit *events*, which are masked and appended to a *recording*. *Checks* read a recording and
//! produce *findings*, which reports and the TUI present.
//!
//! A module uses only its own group and those above it. Groups 1 to 4 do no I/O.

// 1. Values
mod event;
mod exchange;
mod resource;
mod sensitive;
mod traffic;

// 2. Pure building blocks
mod body;
mod finding;
mod marks;
mod route;
mod schema;
mod toml_text;
mod value;

// 3. Pure knowledge about traffic
mod api;
mod diff;
mod operation;
mod redact;
mod signature;

// 4. Pure features
mod check;
mod diagnose;
mod experiment;
mod filter;
mod infer;
mod interchange;
mod overview;
mod replay;
mod repro;

// 5. Files and keys
mod config;
mod recording;
mod scenario;
mod tls;

// 6. Sockets and processes
mod interception;
mod player;
mod proxy;
#[cfg(unix)]
mod tap;
mod terraform;

// 7. Presentation
mod document;
mod report;
mod tui;

// 8. Wiring
mod cli;
#[cfg(fuzzing)]
pub mod fuzz;
#[cfg(test)]
mod tests;

pub use cli::main;
