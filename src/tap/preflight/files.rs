//! The files of a configuration and its modules.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use hcl_edit::structure::Body;
use serde_json::Value;

use super::{parse_hcl, read_json, read_text};

pub struct File {
    pub path: PathBuf,
    pub text: String,
}

pub enum Syntax {
    Hcl(Body),
    Json(Value),
}

impl File {
    pub fn all(root: &Path, data_dir: &Path) -> anyhow::Result<Vec<Self>> {
        let mut files = Vec::new();
        for module in modules(root, data_dir)? {
            let entries = fs::read_dir(module).into_iter().flatten().flatten();
            for path in entries.map(|e| e.path()).filter(|p| is_configuration(p)) {
                let text = read_text(&path)?;
                files.push(Self { path, text });
            }
        }
        Ok(files)
    }

    pub fn parse(&self) -> anyhow::Result<Syntax> {
        if self.path.extension().is_some_and(|end| end == "json") {
            let parsed = serde_json::from_str(&self.text).map(Syntax::Json);
            parsed.with_context(|| format!("cannot parse {}", self.path.display()))
        } else {
            parse_hcl(&self.text, &self.path).map(Syntax::Hcl)
        }
    }
}

fn is_configuration(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem = name.strip_suffix(".json").unwrap_or(&name);
    (stem.ends_with(".tf") || stem.ends_with(".tofu")) && !name.starts_with('.') && !path.is_dir()
}

/// In JSON syntax, a block is an object or an array of them.
pub fn blocks(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn modules(root: &Path, data_dir: &Path) -> anyhow::Result<BTreeSet<PathBuf>> {
    let mut modules = BTreeSet::from([root.to_owned()]);
    let manifest = data_dir.join("modules/modules.json");
    if manifest.exists() {
        for module in blocks(&read_json(&manifest)?["Modules"])
            .iter()
            .filter(|m| !m.is_null())
        {
            modules.insert(root.join(module["Dir"].as_str().context("a module has no folder")?));
        }
    }
    Ok(modules)
}
