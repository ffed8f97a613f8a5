//! Where in the Terraform configuration a finding's attribute is written.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use hcl_edit::Span;
use hcl_edit::structure::Block;

use indexmap::IndexSet;

use super::assignments::{Assignment, InputFiles, Level};
use super::roots;
use crate::diagnosis::Configuration;
use crate::diagnosis::finding::Location;
use crate::files::toml_error::line_at;
use crate::model::resource::{Mode, Provider, ResourceChange, without_keys};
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
    /// Finding them lists `home`, which may hold a whole suite.
    roots: OnceCell<Vec<Workspace>>,
    /// For each file that has been named, the one that terragrunt copied it from, or else itself.
    originals: RefCell<HashMap<PathBuf, PathBuf>>,
}

/// A resource's block.
struct Found<'a> {
    module: &'a Module,
    /// The modules that lead to it, with its own.
    levels: &'a [Level],
    file: &'a File,
    block: &'a Block,
    /// The file and line of the `module` block that leads into a downloaded module, if it is in one.
    caller: Option<(PathBuf, usize)>,
    is_in_check: bool,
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
            self.roots.take();
        }
    }

    fn locate(&self, unit: Option<&str>, address: &str, attribute: &str) -> Option<Location> {
        self.with_block(unit, address, |found| {
            let line = line_at(found.file.text(), position(found.block, attribute)?.start);
            self.location(found.file, line, found.caller)
        })
    }

    fn locate_source(
        &self,
        unit: Option<&str>,
        address: &str,
        attribute: &str,
        value: Option<&str>,
    ) -> Option<Location> {
        let key = attribute
            .rsplit('.')
            .find(|key| key.parse::<usize>().is_err())?;
        let assignment = Assignment { key, value };
        self.with_block(
            unit,
            address,
            |Found {
                 levels,
                 file,
                 block,
                 ..
             }| {
                let (inputs, span) = (
                    InputFiles::of(&levels.first()?.module),
                    position(block, attribute)?,
                );
                let provider = block.labels.first()?.split('_').next()?;
                let (file, line) = match Some(&span) == block.ident.span().as_ref() {
                    true => assignment.in_provider_block(levels, &inputs, provider),
                    false => assignment.in_modules(levels, &inputs, file, block, span),
                }?;
                self.location(file, line, None)
            },
        )
    }

    fn is_in_check_block(&self, change: &ResourceChange) -> bool {
        let address = change
            .address
            .as_deref()
            .filter(|_| change.mode == Mode::Data);
        let found = address.and_then(|address| {
            self.with_block(change.unit.as_deref(), address, |found| {
                Some(found.is_in_check)
            })
        });
        found == Some(true)
    }

    fn changing_function(&self, change: &ResourceChange, attribute: &str) -> Option<&'static str> {
        self.with_block(
            change.unit.as_deref(),
            change.address.as_deref()?,
            |found| {
                let expression = found.file.text().get(position(found.block, attribute)?)?;
                changing_function(expression, found.module, LOCAL_DEPTH)
            },
        )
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

impl Sources {
    pub fn new(home: &Path) -> Self {
        Self {
            roots: OnceCell::new(),
            home: home.to_owned(),
            recorded: IndexSet::new(),
            originals: RefCell::default(),
        }
    }

    pub fn into_roots(self) -> Vec<PathBuf> {
        roots::find(&self.recorded, &self.home)
    }

    fn roots(&self) -> &[Workspace] {
        self.roots.get_or_init(|| {
            let found = roots::find(&self.recorded, &self.home);
            found.iter().map(|root| Workspace::at(root)).collect()
        })
    }

    /// `caller` stands for it in the repository, if it is in a downloaded module.
    fn location(
        &self,
        file: &File,
        line: usize,
        caller: Option<(PathBuf, usize)>,
    ) -> Option<Location> {
        let path = self.original(file);
        let (committed, committed_line) = caller.unwrap_or((path.clone(), line));
        let in_repository =
            roots::repository(&committed).and_then(|top| committed.strip_prefix(top).ok());
        let relative = pathdiff::diff_paths(&path, std::env::current_dir().ok()?)?;
        Some(Location {
            file: relative.display().to_string(),
            line,
            in_repository: in_repository.map(|path| (path.display().to_string(), committed_line)),
        })
    }

    /// `None` if the unit is not known and the roots disagree.
    fn with_block<T: PartialEq>(
        &self,
        unit: Option<&str>,
        address: &str,
        read: impl Fn(Found) -> Option<T>,
    ) -> Option<T> {
        let address = without_keys(address);
        let names: Vec<_> = address.split('.').collect();
        // Terragrunt works in a copy, below the unit's folder.
        let is_of_unit = |root: &&Workspace| {
            let own = root
                .root
                .ancestors()
                .find(|above| above.ends_with(".terragrunt-cache"));
            let own = own.and_then(Path::parent).unwrap_or(&root.root);
            unit.is_some_and(|unit| own.ends_with(unit))
        };
        let is_unit_known = self.roots().iter().any(|root| is_of_unit(&root));
        let roots = self
            .roots()
            .iter()
            .filter(|root| !is_unit_known || is_of_unit(root));
        let mut answers = roots.filter_map(|root| self.in_root(root, &names, &read));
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
        let mut levels = Vec::new();
        loop {
            levels.push(Level {
                module: module.clone(),
                call: key.last().copied().map(str::to_owned).unwrap_or_default(),
                is_users: caller.is_none(),
            });
            let (kind, labels) = match names {
                ["module", name, _, ..] => ("module", std::slice::from_ref(name)),
                ["data", labels @ ..] => ("data", labels),
                labels => ("resource", labels),
            };
            let is_it = |(_, own): &(&File, &Block)| own.has_exact_labels(labels);
            let outside_checks = module.blocks(kind).find(is_it);
            let checks = module.blocks("check");
            let in_checks = checks
                .flat_map(|(file, check)| check.body.get_blocks(kind).map(move |own| (file, own)));
            let (file, block) = outside_checks.into_iter().chain(in_checks).find(is_it)?;
            if kind != "module" {
                let module = &*module;
                return read(Found {
                    module,
                    levels: &levels,
                    file,
                    block,
                    caller,
                    is_in_check: outside_checks.is_none(),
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
