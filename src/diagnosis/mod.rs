//! Turns a run's traffic into findings.
//!
//! ```text
//! calls  ->  exact values  ->  links  ->  first break  ->  finding
//! ```
//!
//! 1. `calls` strings Terraform's calls together by resource, and gives each exchange to one of them.
//! 2. `fields` flattens that call's values and bodies, keeping every name, index and type.
//! 3. `links` ties each attribute to its fields in the requests and the answers.
//! 4. `verdict` finds in that `evidence` the first step at which a value changed, and `failures` why a call failed.
//! 5. `rules` gives that its rule, blame and words. `conformance` adds what schemas say.
//!
//! `check` drives it all, and `docs/architecture.md` follows one value through.

mod calls;
pub mod check;
pub mod conformance;
mod evidence;
mod failures;
mod fields;
pub mod finding;
pub mod invalid_plan;
mod links;
pub mod memory;
pub mod rules;
pub mod stalls;
mod verdict;
mod vocabulary;

pub use evidence::run::{Configuration, owners};
