//! The files of one module, each parsed when it is first needed, and as HCL whatever its syntax.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::anyhow;
use hcl_edit::structure::{Block, Body};

use super::json;
use crate::files::user_file;
use crate::terraform::hcl;

pub struct Module {
    pub folder: PathBuf,
    /// In the order of their names.
    pub files: Vec<File>,
}

pub struct File {
    pub path: PathBuf,
    /// `None` if it cannot be read.
    text: Option<String>,
    body: OnceLock<Result<Body, String>>,
}

impl Module {
    pub fn read(folder: &Path) -> Self {
        Self {
            files: File::all_in(folder, &[".tf", ".tofu"]),
            folder: folder.to_owned(),
        }
    }

    pub fn is_in(folder: &Path) -> bool {
        !paths_in(folder, &[".tf", ".tofu"]).is_empty()
    }

    /// Those of this kind, such as `resource`, in the files that can be read.
    pub fn blocks<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (&'a File, &'a Block)> {
        let files = self.files.iter().filter(move |file| file.may_mention(kind));
        files.flat_map(move |file| file.blocks(kind).map(move |block| (file, block)))
    }
}

impl File {
    /// Those whose name has one of the endings, with or without `.json` after it.
    pub fn all_in(folder: &Path, endings: &[&str]) -> Vec<Self> {
        paths_in(folder, endings)
            .into_iter()
            .map(Self::read)
            .collect()
    }

    /// Only a regular file is read. What is in a pipe, as in `-var-file=<(sops ...)`, is Terraform's.
    pub fn read(path: PathBuf) -> Self {
        Self {
            text: path
                .is_file()
                .then(|| user_file::text(&path).ok())
                .flatten(),
            body: OnceLock::new(),
            path,
        }
    }

    pub fn text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    /// True too if it cannot be read.
    pub fn may_mention(&self, word: &str) -> bool {
        self.text.as_ref().is_none_or(|text| text.contains(word))
    }

    pub fn is_json(&self) -> bool {
        self.path.extension().is_some_and(|ending| ending == "json")
    }

    /// The error quotes nothing, since the file may hold a secret.
    pub fn body(&self) -> anyhow::Result<&Body> {
        let parse = || match &self.text {
            None => Err("it is not a regular file that may be read".to_owned()),
            Some(text) if self.is_json() => json::body(text),
            Some(text) => hcl::parse(text).map_err(|why| why.to_string()),
        };
        let body = self.body.get_or_init(parse).as_ref();
        body.map_err(|why| anyhow!("cannot read {}: {why}", self.path.display()))
    }

    pub fn blocks<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Block> {
        self.body()
            .into_iter()
            .flat_map(move |body| body.get_blocks(kind))
    }
}

/// Terraform passes over hidden files, which editors leave behind.
fn paths_in(folder: &Path, endings: &[&str]) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.path()).filter(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.strip_suffix(".json").unwrap_or(&name);
        endings.iter().any(|end| stem.ends_with(end)) && !name.starts_with('.') && !path.is_dir()
    }));
    paths.sort();
    paths
}
