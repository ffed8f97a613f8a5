//! Which exchanges belong to a resource, and which field to an attribute.
//!
//! Each exchange is reduced to a [`Fact`](fact::Fact). Facts are grouped by the resource that
//! [`owners`] finds for them, or else into [`threads`] about one object. Only then are one group's
//! bodies loaded into a [`Story`](story::Story), whose [`Journey`](journey::Journey)s follow each
//! value from the configuration to the state.

pub mod attribute;
pub mod call;
pub mod case;
pub mod fact;
pub mod field;
pub mod flatten;
pub mod journey;
pub mod listings;
pub mod message;
pub mod name;
pub mod owners;
mod pairing;
pub mod problem;
pub mod profile;
mod quantity;
pub mod references;
pub mod story;
pub mod threads;
pub mod triage;
pub mod value;

use std::hash::{BuildHasher, Hash};

pub use pairing::Fit;

/// Stands in for a text that is only ever compared.
pub type Token = u64;

pub fn token(of: impl Hash) -> Token {
    foldhash::quality::FixedState::default().hash_one(of)
}
