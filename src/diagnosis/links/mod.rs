//! Ties each of a resource's values to its fields in the requests and the answers.
//!
//! `pairing` finds which columns go together, `alignment` which rows, and `link` records the result.
//! A [`Trace`] is one value with all its links.

mod alignment;
pub mod attribute;
pub mod collections;
pub mod history;
mod link;
mod pairing;
mod read_back;
pub mod symptom;
mod trace;
pub mod traffic;

pub use link::{Certainty, Link};
pub use pairing::Basis;
pub use trace::{Trace, follow};
