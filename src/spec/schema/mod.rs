//! Schemas as a graph, and the walk that holds a value against one.
//!
//! A general validator would not do. The walk finds fields that a schema merely fails to list, reads
//! forms and XML by what their text can be, tells requests from responses and patches from whole
//! objects, and picks one branch to report. `tests.rs` holds its verdicts to the `jsonschema` crate.

mod alternatives;
mod compile;
mod conditions;
mod constraints;
mod documents;
mod dynamic;
mod fields;
mod formats;
mod keywords;
mod node;
mod patch;
mod pattern;
mod resources;
#[cfg(test)]
mod tests;
mod types;
mod unevaluated;
mod violation;
mod walk;

pub use compile::{Compiler, Flavor};
pub use constraints::Constraints;
pub use documents::{Documents, Site};
pub use keywords::asserts;
pub use node::{Condition, Node, NodeId, Others, Schemas};
pub use pattern::Pattern;
pub use types::Types;
pub use violation::{Violation, ViolationKind};
pub use walk::{Reading, Validator};
