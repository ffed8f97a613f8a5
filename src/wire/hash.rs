//! The one hash for things that are only compared.

use std::hash::{BuildHasher, Hash};

/// The same in every run of one build.
pub fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}
