//! Where in the Terraform configuration a finding's attribute is written.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use hcl_edit::Span;
use hcl_edit::structure::Block;

use indexmap::IndexSet;

use super::roots;
use crate::diagnosis::Configuration;
use crate::diagnosis::finding::Location;
use crate::files::toml_error::line_at;
use crate::model::resource::{Provider, without_keys};
use crate::terraform::workspace::{File, Module, Workspace, local_source};
use crate::wire::value::contains_word;

/// Functions whose result is new in every run.
const CHANGING: [&str; 4] = ["plantimestamp", "timestamp", "uuid", "bcrypt"];
/// How many local values deep an expression is followed.
const LOCAL_DEPTH: usize = 3;

/// The modules of a run's configuration, each read when it is first needed.
pub struct Sources {
    /// The folder that the recording belongs to.
    home: PathBuf,
    recorded: IndexSet<String>,
    roots: Vec<Workspace>,
    /// For each file that has been named, the one that terragrunt copied it from, or else itself.
    originals: RefCell<HashMap<PathBuf, PathBuf>>,
}

/// A resource's block.
struct Found<'a> {
    module: &'a Module,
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
            self.roots = workspaces(&self.recorded, &self.home);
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
                let (path, line) = (
                    self.original(file),
                    line_at(file.text(), position(block, attribute)?.start),
                );
                let (committed, committed_line) = caller.unwrap_or((path.clone(), line));
                let in_repository =
                    roots::repository(&committed).and_then(|top| committed.strip_prefix(top).ok());
                let relative = pathdiff::diff_paths(&path, std::env::current_dir().ok()?)?;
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
            let expression = found.file.text().get(position(found.block, attribute)?)?;
            changing_function(expression, found.module, LOCAL_DEPTH)
        })
    }
}

fn changing_function(expression: &str, module: &Module, depth: usize) -> Option<&'static str> {
    let called = CHANGING
        .into_iter()
        .find(|function| contains_word(expression, &format!("{function}(")));
    called.or_else(|| {
        let mut blocks = module.blocks("locals").filter(|_| depth > 0);
        blocks.find_map(|(file, block)| {
            let is_used = |name: &str| contains_word(expression, &format!("local.{name}"));
            let mut used = block.body.attributes().filter(|local| is_used(&local.key));
            used.find_map(|local| {
                changing_function(file.text().get(local.value.span()?)?, module, depth - 1)
            })
        })
    })
}

fn workspaces(recorded: &IndexSet<String>, home: &Path) -> Vec<Workspace> {
    roots::find(recorded, home)
        .iter()
        .map(|root| Workspace::at(root))
        .collect()
}

impl Sources {
    pub fn new(home: &Path) -> Self {
        Self {
            roots: workspaces(&IndexSet::new(), home),
            home: home.to_owned(),
            recorded: IndexSet::new(),
            originals: RefCell::default(),
        }
    }

    pub fn into_roots(self) -> Vec<PathBuf> {
        self.roots.into_iter().map(|own| own.root).collect()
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
        root: &Workspace,
        mut names: &[&str],
        read: impl Fn(Found) -> Option<T>,
    ) -> Option<T> {
        let (mut module, mut key, mut caller) = (root.root_module(), Vec::new(), None);
        loop {
            let (kind, labels) = match names {
                ["module", name, _, ..] => ("module", std::slice::from_ref(name)),
                ["data", labels @ ..] => ("data", labels),
                labels => ("resource", labels),
            };
            let (file, block) = module
                .blocks(kind)
                .find(|(_, own)| own.has_exact_labels(labels))?;
            if kind != "module" {
                let module = &*module;
                return read(Found {
                    module,
                    file,
                    block,
                    caller,
                });
            }
            key.push(labels[0]);
            if local_source(block).is_none() && caller.is_none() {
                caller = Some((
                    self.original(file),
                    line_at(file.text(), block.ident.span()?.start),
                ));
            }
            (module, names) = (root.called(&module, block, &key.join("."))?, &names[2..]);
        }
    }

    fn original(&self, file: &File) -> PathBuf {
        let find = || roots::original(&file.path).unwrap_or(file.path.clone());
        self.originals
            .borrow_mut()
            .entry(file.path.clone())
            .or_insert_with(find)
            .clone()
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
