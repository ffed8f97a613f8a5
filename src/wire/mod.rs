//! What is in a request or an answer: its format, its operation, its values and how they compare.

pub mod body;
pub mod decoded;
pub mod duration;
pub mod hash;
pub mod listing;
pub mod operation;
pub mod pattern;
pub mod signature;
pub mod tree_diff;
pub mod value;
pub mod walk;
