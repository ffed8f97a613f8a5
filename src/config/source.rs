//! Where in the Terraform configuration a finding's attribute is written.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use hcl_edit::Span;
use hcl_edit::structure::{Block, Body};

use super::{file, hcl};
use crate::diagnose::Configuration;
use crate::finding::{Finding, Location};
use crate::resource::without_keys;
use crate::value::contains_word;

struct File {
    path: PathBuf,
    text: String,
    body: Body,
}

/// Functions whose result is new in every run.
const CHANGING: [&str; 4] = ["plantimestamp", "timestamp", "uuid", "bcrypt"];
/// How many local values deep an expression is followed.
const LOCAL_DEPTH: usize = 3;

/// The modules below a root, each read when it is first needed.
pub struct Sources {
    root: PathBuf,
    modules: RefCell<HashMap<PathBuf, Vec<File>>>,
}

/// Gives each finding the line of its attribute, or else of its resource, if `root` has that resource.
pub fn locate(root: &Path, findings: &mut [Finding]) {
    let sources = Sources::new(root);
    for finding in findings {
        let attribute = finding.attribute.as_deref().unwrap_or_default();
        let location = |_: &[File], file: &File, block: &Block| {
            let start = position(block, attribute)?.start;
            let path = file.path.strip_prefix(".").unwrap_or(&file.path);
            Some(Location {
                file: path.display().to_string(),
                line: file.text.get(..start)?.matches('\n').count() + 1,
            })
        };
        finding.location = finding
            .resource
            .as_deref()
            .and_then(|address| sources.with_block(address, location));
    }
}

impl Configuration for Sources {
    fn changing_function(&self, address: &str, attribute: &str) -> Option<&'static str> {
        self.with_block(address, |files, file, block| {
            changing_function(
                file.text.get(position(block, attribute)?)?,
                files,
                LOCAL_DEPTH,
            )
        })
    }
}

fn changing_function(expression: &str, module: &[File], depth: usize) -> Option<&'static str> {
    let called = CHANGING
        .into_iter()
        .find(|function| contains_word(expression, &format!("{function}(")));
    called.or_else(|| {
        module.iter().filter(|_| depth > 0).find_map(|file| {
            let locals = file
                .body
                .get_blocks("locals")
                .flat_map(|block| block.body.attributes());
            let mut used = locals.filter(|local| {
                contains_word(expression, &format!("local.{}", local.key.as_str()))
            });
            used.find_map(|local| {
                changing_function(file.text.get(local.value.span()?)?, module, depth - 1)
            })
        })
    })
}

impl Sources {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            modules: RefCell::default(),
        }
    }

    /// `read` is given the files of the resource's module, its own file and its block.
    fn with_block<T>(
        &self,
        address: &str,
        read: impl Fn(&[File], &File, &Block) -> Option<T>,
    ) -> Option<T> {
        let (root, mut modules) = (&self.root, self.modules.borrow_mut());
        let address = without_keys(address);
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
                return read(files, file, block);
            }
            key.push(labels[0]);
            folder = match block.body.get_attribute("source")?.value.as_str()? {
                local if local.starts_with('.') => folder.join(local).components().collect(),
                _ => root.join(".terraform/modules").join(key.join(".")),
            };
            rest = &rest[2..];
        }
    }
}

/// Follows a dotted path through nested blocks as far as it is written.
fn position(mut block: &Block, attribute: &str) -> Option<Range<usize>> {
    let mut keys = attribute.split('.').peekable();
    while let Some(name) = keys.next() {
        if let Some(attribute) = block.body.get_attribute(name) {
            return Some(attribute.key.span()?.start..attribute.value.span()?.end);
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
    block.ident.span()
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
