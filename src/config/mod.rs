//! Settings and API descriptions, read from files.

mod botocore;
mod catalog;
mod expectation;
pub mod file;
mod folder;
pub mod hcl;
pub mod literals;
pub mod provider_blocks;
pub mod roots;
pub mod sensitive;
mod settings;
pub mod source;
pub mod workspace;
mod yaml;

pub use catalog::{catalog_from, load_catalog};
pub use settings::Settings;
