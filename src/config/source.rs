//! Where in the Terraform configuration a finding's attribute is written.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use hcl_edit::Span;
use hcl_edit::structure::{Block, Body};

use super::{file, hcl};
use crate::finding::{Finding, Location};
use crate::resource::without_keys;

struct File {
    path: PathBuf,
    text: String,
    body: Body,
}

/// Gives each finding the line of its attribute, or else of its resource, if `root` has that resource.
pub fn locate(root: &Path, findings: &mut [Finding]) {
    let mut modules = HashMap::new();
    for finding in findings {
        let address = finding.resource.as_deref().map(without_keys);
        finding.location = address
            .and_then(|address| find(root, &address, finding.attribute.as_deref(), &mut modules));
    }
}

fn find(
    root: &Path,
    address: &str,
    attribute: Option<&str>,
    modules: &mut HashMap<PathBuf, Vec<File>>,
) -> Option<Location> {
    let names: Vec<_> = address.split('.').collect();
    let (mut folder, mut rest, mut key) = (root.to_owned(), &names[..], Vec::new());
    loop {
        let files = modules
            .entry(folder.clone())
            .or_insert_with(|| read_module(&folder));
        let (kind, labels) = match rest {
            ["module", name, _, ..] => ("module", std::slice::from_ref(name)),
            ["data", labels @ ..] => ("data", labels),
            labels => ("resource", labels),
        };
        let is_wanted = |block: &&Block| block.has_exact_labels(labels);
        let (file, block) = files
            .iter()
            .find_map(|file| Some((file, file.body.get_blocks(kind).find(is_wanted)?)))?;
        if kind != "module" {
            let start = position(block, attribute.unwrap_or_default())?;
            let path = file.path.strip_prefix(".").unwrap_or(&file.path);
            return Some(Location {
                file: path.display().to_string(),
                line: file.text.get(..start)?.matches('\n').count() + 1,
            });
        }
        key.push(labels[0]);
        folder = match block.body.get_attribute("source")?.value.as_str()? {
            local if local.starts_with('.') => folder.join(local).components().collect(),
            _ => root.join(".terraform/modules").join(key.join(".")),
        };
        rest = &rest[2..];
    }
}

/// Follows a dotted path through nested blocks as far as it is written.
fn position(mut block: &Block, attribute: &str) -> Option<usize> {
    let mut keys = attribute.split('.').peekable();
    while let Some(name) = keys.next() {
        if let Some(attribute) = block.body.get_attribute(name) {
            return Some(attribute.key.span()?.start);
        }
        let index = keys
            .next_if(|key| key.parse::<usize>().is_ok())
            .and_then(|key| key.parse().ok());
        let dynamic = block
            .body
            .get_blocks("dynamic")
            .filter(|dynamic| dynamic.has_exact_labels(&[name]));
        let mut generated = dynamic.flat_map(|dynamic| dynamic.body.get_blocks("content"));
        let mut written = block.body.blocks().filter(|nested| nested.has_ident(name));
        match written.nth(index.unwrap_or(0)).or_else(|| generated.next()) {
            Some(nested) => block = nested,
            None => break,
        }
    }
    Some(block.ident.span()?.start)
}

/// A file that cannot be read or parsed costs only its locations.
fn read_module(folder: &Path) -> Vec<File> {
    let paths = hcl::files_in(folder).into_iter();
    let paths = paths.filter(|path| path.extension().is_some_and(|e| e == "tf" || e == "tofu"));
    let files = paths.filter_map(|path| {
        let text = file::text(&path).ok()?;
        Some(File {
            body: hcl::parse(&text).ok()?,
            path,
            text,
        })
    });
    files.collect()
}
