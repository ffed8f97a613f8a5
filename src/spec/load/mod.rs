//! API descriptions, read from files.

mod botocore;
mod catalog;
pub mod expectation;
mod folder;

pub use catalog::{catalog_from, load_catalog};
