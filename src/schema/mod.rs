//! Schemas as a graph, and the walk that holds a value against one.
//!
//! The `jsonschema` crate judges single values: enums, ranges, lengths, patterns and formats. The
//! walk over objects, arrays and alternatives is ours, because it does what validation does not: it
//! finds fields that a schema merely fails to list, reads forms and XML by what their text can be,
//! tells requests from responses and patches from whole objects, and picks one branch to report.

mod alternatives;
mod compile;
mod constraints;
mod documents;
mod fields;
mod node;
mod patch;
pub mod spelling;
mod types;
mod violation;
mod walk;

pub use compile::{Compiler, Flavor};
pub use constraints::Constraints;
pub use documents::{Documents, Site};
pub use node::{Condition, Node, NodeId, Others, Schemas};
pub use types::Types;
pub use violation::{Problem, Violation};
pub use walk::{Reading, Validator};
