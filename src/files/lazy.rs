//! Description files that are read only when a request needs them.

use std::path::{Path, PathBuf};

use serde_json::Value;

/// Files of one kind. Whoever has the disk supplies the reading.
pub struct LazyFiles {
    pub paths: Vec<PathBuf>,
    /// The start of a file's text; empty if it cannot be read.
    pub head: fn(&Path) -> String,
    pub read: fn(&Path) -> anyhow::Result<Value>,
}

/// The value after the first `"key":` in the start of a JSON text.
pub fn peek(head: &str, key: &str) -> Option<Value> {
    let (_, rest) = head.split_once(&format!("\"{key}\""))?;
    let rest = rest.trim_start().strip_prefix(':')?;
    serde_json::Deserializer::from_str(rest)
        .into_iter()
        .next()?
        .ok()
}
