//! Reads the text, JSON, YAML and TOML files that users write.

pub mod lazy;
pub mod toml_error;
pub mod user_file;
mod yaml;
