//! Where in the Terraform configuration a finding's attribute is written.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use hcl_edit::Span;
use hcl_edit::structure::{Block, Body};

use indexmap::IndexSet;

use super::{file, hcl, roots};
use crate::diagnose::Configuration;
use crate::finding::Location;
use crate::resource::{Provider, without_keys};
use crate::toml_text;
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

/// The modules of a run's configuration, each read when it is first needed.
pub struct Sources {
    /// The folder that the recording belongs to.
    home: PathBuf,
    recorded: IndexSet<String>,
    roots: Vec<PathBuf>,
    modules: RefCell<HashMap<PathBuf, Vec<File>>>,
}

/// A resource's block.
struct Found<'a> {
    module: &'a [File],
    file: &'a File,
    block: &'a Block,
    /// The file and line of the `module` block that leads into a downloaded module, if it is in one.
    caller: Option<(PathBuf, usize)>,
}

impl Configuration for Sources {
    fn follow(&mut self, providers: &[Provider]) {
        let known = self.recorded.len();
        (self.recorded).extend(
            providers
                .iter()
                .filter_map(|provider| provider.folder.clone()),
        );
        if self.recorded.len() > known {
            self.roots = roots::find(&self.recorded, &self.home);
        }
    }

    fn locate(&self, address: &str, attribute: &str) -> Option<Location> {
        self.with_block(
            address,
            |Found {
                 file,
                 block,
                 caller,
                 ..
             }| {
                let line = file.line_at(position(block, attribute)?.start);
                let (committed, committed_line) = caller.unwrap_or((file.path.clone(), line));
                let in_repository =
                    roots::repository(&committed).and_then(|top| committed.strip_prefix(top).ok());
                let relative = pathdiff::diff_paths(&file.path, std::env::current_dir().ok()?)?;
                Some(Location {
                    file: relative.display().to_string(),
                    line,
                    in_repository: in_repository
                        .map(|path| (path.display().to_string(), committed_line)),
                })
            },
        )
    }

    fn changing_function(&self, address: &str, attribute: &str) -> Option<&'static str> {
        self.with_block(address, |found| {
            let expression = found.file.text.get(position(found.block, attribute)?)?;
            changing_function(expression, found.module, LOCAL_DEPTH)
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
    pub fn new(home: &Path) -> Self {
        Self {
            roots: roots::find(&IndexSet::new(), home),
            home: home.to_owned(),
            recorded: IndexSet::new(),
            modules: RefCell::default(),
        }
    }

    pub fn into_roots(self) -> Vec<PathBuf> {
        self.roots
    }

    /// `None` if the roots disagree, as the units of a terragrunt run with one address may.
    fn with_block<T: PartialEq>(
        &self,
        address: &str,
        read: impl Fn(Found) -> Option<T>,
    ) -> Option<T> {
        let address = without_keys(address);
        let names: Vec<_> = address.split('.').collect();
        let mut answers = self
            .roots
            .iter()
            .filter_map(|root| self.in_root(root, &names, &read));
        answers
            .next()
            .filter(|first| answers.all(|other| other == *first))
    }

    fn in_root<T>(
        &self,
        root: &Path,
        mut names: &[&str],
        read: impl Fn(Found) -> Option<T>,
    ) -> Option<T> {
        let mut modules = self.modules.borrow_mut();
        let (mut folder, mut key, mut caller) = (root.to_owned(), Vec::new(), None);
        loop {
            let module = modules
                .entry(folder.clone())
                .or_insert_with(|| read_module(&folder));
            let (kind, labels) = match names {
                ["module", name, _, ..] => ("module", std::slice::from_ref(name)),
                ["data", labels @ ..] => ("data", labels),
                labels => ("resource", labels),
            };
            let is_wanted = |block: &&Block| block.has_exact_labels(labels);
            let (file, block) = module
                .iter()
                .find_map(|file| Some((file, file.body.get_blocks(kind).find(is_wanted)?)))?;
            if kind != "module" {
                return read(Found {
                    module,
                    file,
                    block,
                    caller,
                });
            }
            key.push(labels[0]);
            let called = match block.body.get_attribute("source")?.value.as_str()? {
                local if local.starts_with('.') => folder.join(local),
                _ => {
                    let line = file.line_at(block.ident.span()?.start);
                    caller.get_or_insert((file.path.clone(), line));
                    hcl::installed_modules(root, &root.join(".terraform")).remove(&key.join("."))?
                }
            };
            (folder, names) = (called.canonicalize().ok()?, &names[2..]);
        }
    }
}

impl File {
    fn line_at(&self, offset: usize) -> usize {
        toml_text::line_at(&self.text, offset)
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
    let files = hcl::module_files(folder).into_iter().filter_map(|path| {
        let text = file::text(&path).ok()?;
        Some(File {
            body: hcl::parse(&text).ok()?,
            path: roots::original(&path).unwrap_or(path),
            text,
        })
    });
    files.collect()
}
