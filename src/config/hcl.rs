//! HCL, parsed within limits.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{anyhow, ensure};
use hcl_edit::expr::Expression;
use hcl_edit::parser;
use hcl_edit::structure::Body;
use hcl_edit::template::Template;

/// The parser recurses, so text with more open brackets than this is left alone.
const MAX_NESTING: usize = 40;
const MAX_BYTES: usize = 4 << 20;

/// The error names a line and does not quote it, since it may hold a secret.
pub fn parse(text: &str) -> anyhow::Result<Body> {
    ensure!(
        is_within_limits(text),
        "it is over {} MiB or {MAX_NESTING} levels",
        MAX_BYTES >> 20
    );
    parser::parse_body(text).map_err(|e| anyhow!("line {} is not valid HCL", e.location().line()))
}

pub fn parse_expression(text: &str) -> Option<Expression> {
    is_within_limits(text).then(|| parser::parse_expr(text.trim()).ok())?
}

pub fn parse_template(text: &str) -> Option<Template> {
    is_within_limits(text).then(|| parser::parse_template(text).ok())?
}

/// The regular files in a folder, in the order of their names.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let paths = entries.map(|entry| entry.path());
    let mut files: Vec<_> = paths.filter(|path| path.is_file()).collect();
    files.sort();
    files
}

/// Those that hold a module in HCL's own syntax.
pub fn module_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = files_in(folder);
    files.retain(|path| {
        path.extension()
            .is_some_and(|end| end == "tf" || end == "tofu")
    });
    files
}

/// The folder of each module call that `terraform init` installed, by its names joined with dots.
pub fn installed_modules(root: &Path, data_folder: &Path) -> HashMap<String, PathBuf> {
    let manifest = super::file::read(&data_folder.join("modules/modules.json")).unwrap_or_default();
    let modules = manifest["Modules"].as_array().into_iter().flatten();
    let folders = modules
        .filter_map(|own| Some((own["Key"].as_str()?.into(), root.join(own["Dir"].as_str()?))));
    folders.collect()
}

fn is_within_limits(text: &str) -> bool {
    let mut depths = text.bytes().scan(0_usize, |depth, byte| {
        *depth = match byte {
            b'{' | b'[' | b'(' => *depth + 1,
            b'}' | b']' | b')' => depth.saturating_sub(1),
            _ => *depth,
        };
        Some(*depth)
    });
    text.len() <= MAX_BYTES && depths.all(|depth| depth <= MAX_NESTING)
}
