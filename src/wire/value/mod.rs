//! Names and values as Terraform, providers and APIs write them, and when two say the same.

mod compare;
pub mod document;
pub mod id;
mod kind;
mod list;
pub mod name;
pub mod placeholder;
pub mod quantity;
mod scalar;
pub mod spelling;
pub mod tree;

use std::hash::Hash;

pub use compare::{Comparison, Respelling, compare, contains_word, damage, is_json_key_in};
pub use kind::is_plainly_other;
pub use list::{compare_items, joined_items, unmatched};
pub use scalar::{
    is_blank, is_distinctive, is_hash, is_hidden, is_masked, is_words, is_zero, number, quote,
    quote_from, shorten, text, truth,
};

/// A hash that stands in for something that is only ever compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// The same in whichever order the parts come.
    pub fn of_set(parts: impl Iterator<Item = Self>) -> Self {
        Self(parts.fold(0, |sum, part| sum.wrapping_add(part.0)))
    }
}

pub fn fingerprint(of: impl Hash) -> Fingerprint {
    Fingerprint(crate::wire::hash::hash(of))
}

/// The same in every letter case.
pub fn text_fingerprint(text: &str) -> Fingerprint {
    if text
        .bytes()
        .any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii())
    {
        fingerprint(text.to_lowercase())
    } else {
        fingerprint(text)
    }
}
