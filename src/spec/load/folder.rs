//! The descriptions in a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use crate::files::user_file;
use crate::spec::api::{Discovery, OpenApi};

/// Text that may be parsed up front. AWS's and Google's folders are read lazily and do not count.
const MAX_TOTAL: usize = 128 << 20;

#[derive(Default)]
pub struct DescriptionFolder {
    pub openapi: Vec<(PathBuf, Value)>,
    /// The newest model of each AWS service.
    pub aws: Vec<PathBuf>,
    pub discovery: Vec<PathBuf>,
}

impl DescriptionFolder {
    pub fn scan(root: &Path) -> anyhow::Result<Self> {
        let mut folder = Self::default();
        let mut total = 0;
        let files = data_files(root)?;
        for model in files.iter().filter(|path| {
            path.file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with("service-2.json"))
        }) {
            // Models are in `SERVICE/VERSION/`, and come in order of name.
            let service = |path: &Path| path.ancestors().nth(2).map(Path::to_owned);
            folder.aws.pop_if(|older| {
                service(older) == service(model)
                    && model
                        .strip_prefix(root)
                        .is_ok_and(|within| within.components().count() > 2)
            });
            folder.aws.push(model.clone());
        }
        let beside_models: HashSet<_> = folder
            .aws
            .iter()
            .filter_map(|model| model.ancestors().nth(2))
            .filter(|service| *service != root)
            .map(Path::to_owned)
            .collect();
        for path in files {
            if path
                .ancestors()
                .nth(2)
                .is_some_and(|service| beside_models.contains(service))
            {
                continue;
            }
            if Discovery::starts(&user_file::head(&path)?) {
                folder.discovery.push(path);
                continue;
            }
            let text = user_file::text(&path)?;
            // Other files are fragments or strangers, and need not even be valid.
            if !["openapi", "swagger"]
                .iter()
                .any(|word| text.contains(word))
            {
                continue;
            }
            total += text.len();
            let (name, limit) = (root.display(), MAX_TOTAL >> 20);
            ensure!(
                total <= MAX_TOTAL,
                "{name} holds over {limit} MiB of descriptions; name a folder within it"
            );
            let document = user_file::parse(&path, &text)?;
            if OpenApi::describes(&document) {
                folder.openapi.push((path, document));
            }
        }
        Ok(folder)
    }
}

/// JSON and YAML files at any depth, in order of name.
fn data_files(root: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || !(name.starts_with('.') || name == "examples" || name == "node_modules")
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted)
    {
        let entry = entry.with_context(|| format!("cannot read {}", root.display()))?;
        let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
        let name = name.trim_end_matches(".gz");
        let is_data = [".json", ".yaml", ".yml"]
            .iter()
            .any(|end| name.ends_with(end));
        if is_data && (entry.file_type().is_file() || entry.path().is_file()) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}
