//! Follows references through variables, locals, resources and module calls. One that cannot be
//! followed is sensitive.

mod resources;
mod variables;

use std::collections::HashMap;
use std::sync::Arc;

use hcl_edit::expr::Expression;
use hcl_edit::structure::Block;
use serde_json::Value;

use super::SchemaMarks;
use super::expression::{ModuleScope, Tracer};
use crate::terraform::marks::{MarkedBlock, Parts, Traced};
use crate::terraform::workspace::{Arguments, File, Inputs, Module, Workspace};

/// Ends a module that calls itself.
const MAX_CALLS: usize = 5000;
/// How many references in a row are followed.
const MAX_DEPTH: usize = 500;

#[derive(Default)]
pub struct SensitiveReferences {
    /// The literals that are made sensitive.
    pub values: Vec<Value>,
    pub blocks: Vec<MarkedBlock>,
    /// As `MarkedBlocks::unread`.
    pub unread: Vec<String>,
    /// Each sensitive value ends up in the state, or is a variable's own.
    pub stores_every_secret: bool,
}

/// A block's kind and labels, such as `resource`, `vault_policy` and `a`.
type Key = Vec<String>;

/// One call of a module.
struct Call {
    module: Arc<Module>,
    /// Several blocks share a key where an override file has one.
    blocks: Arc<HashMap<Key, Vec<Block>>>,
    /// The call that this one is made from, and the names of all that lead here.
    caller: Option<usize>,
    names: Vec<String>,
    callees: HashMap<String, Option<usize>>,
    traced: HashMap<Key, Traced>,
}

pub struct Follower<'a> {
    workspace: &'a Workspace,
    schemas: SchemaMarks<'a>,
    inputs: &'a Inputs,
    uses_defaults: bool,
    tests: Vec<File>,
    calls: Vec<Call>,
    depth: usize,
    found: SensitiveReferences,
}

/// What an expression in one call refers to.
struct InCall<'f, 'a>(&'f mut Follower<'a>, usize);

impl<'a> Follower<'a> {
    pub fn new(
        workspace: &'a Workspace,
        arguments: &Arguments,
        schemas: SchemaMarks<'a>,
        inputs: &'a Inputs,
    ) -> Self {
        let test_folders = arguments
            .test_folder()
            .into_iter()
            .flat_map(|own| [own, "."]);
        let endings = [".tftest.hcl", ".tftest", ".tofutest.hcl", ".tofutest"];
        let mut follower = Self {
            tests: test_folders
                .flat_map(|own| File::all_in(&workspace.root.join(own), &endings))
                .collect(),
            workspace,
            schemas,
            inputs,
            uses_defaults: true,
            calls: Vec::new(),
            depth: 0,
            found: SensitiveReferences {
                stores_every_secret: true,
                ..SensitiveReferences::default()
            },
        };
        follower.add_call(workspace.root_module(), None, Vec::new());
        follower
    }

    /// A root variable's default is then not taken for its value.
    pub fn without_defaults(self) -> Self {
        Self {
            uses_defaults: false,
            ..self
        }
    }

    pub fn in_root(&mut self, expression: &Expression) -> Traced {
        self.trace(0, expression)
    }

    pub fn finish(mut self) -> SensitiveReferences {
        self.add_tests();
        let mut call = 0;
        while call < self.calls.len() {
            let mut keys = Vec::from_iter(self.calls[call].blocks.keys().cloned());
            keys.sort();
            for key in keys {
                self.get(call, &Vec::from_iter(key.iter().map(String::as_str)));
            }
            let module = self.calls[call].module.clone();
            let unread = module.files.iter().filter(|file| file.body().is_err());
            self.found
                .unread
                .extend(unread.map(|file| file.text().to_owned()));
            call += 1;
        }
        self.found
    }

    fn add_call(
        &mut self,
        module: Arc<Module>,
        caller: Option<usize>,
        names: Vec<String>,
    ) -> usize {
        let earlier = self
            .calls
            .iter()
            .find(|call| Arc::ptr_eq(&call.module, &module));
        let blocks = earlier.map_or_else(|| index(&module).into(), |call| call.blocks.clone());
        self.calls.push(Call {
            module,
            blocks,
            caller,
            names,
            callees: HashMap::new(),
            traced: HashMap::new(),
        });
        self.calls.len() - 1
    }

    /// A test's `run` may apply another module than the root, and a test file has provider blocks.
    fn add_tests(&mut self) {
        let blocks = |kind| {
            Vec::from_iter(
                self.tests
                    .iter()
                    .flat_map(|file| file.blocks(kind))
                    .cloned(),
            )
        };
        let (runs, providers) = (blocks("run"), blocks("provider"));
        for call in runs.iter().flat_map(|run| run.body.get_blocks("module")) {
            let root = self.workspace.root_module();
            if let Some(module) = self.workspace.called(&root, call, "")
                && !self
                    .calls
                    .iter()
                    .any(|own| Arc::ptr_eq(&own.module, &module))
            {
                self.add_call(module, None, Vec::new());
            }
        }
        self.add_provider(0, &providers);
    }

    fn trace(&mut self, call: usize, expression: &Expression) -> Traced {
        Tracer::new(&mut InCall(self, call)).trace(expression)
    }

    fn argument(&mut self, call: usize, blocks: &[Block], name: &str) -> Option<Traced> {
        let written = blocks
            .iter()
            .filter_map(|own| Some((own, own.body.get_attribute(name)?)));
        let values = written.map(|(block, argument)| {
            let mut scope = InCall(self, call);
            let mut tracer = Tracer::new(&mut scope);
            tracer.enter(block);
            tracer.trace(&argument.value)
        });
        values.reduce(|one, other| one.or(&other))
    }

    fn get(&mut self, call: usize, key: &[&str]) -> Traced {
        let owned = Key::from_iter(key.iter().map(|name| (*name).to_owned()));
        if let Some(known) = self.calls[call].traced.get(&owned) {
            return known.clone();
        }
        let all = self.calls[call].blocks.clone();
        let Some(blocks) = all.get(&owned).filter(|_| self.depth < MAX_DEPTH) else {
            return Traced::Secret;
        };
        // What a block that refers to itself finds.
        self.calls[call]
            .traced
            .insert(owned.clone(), Traced::Secret);
        self.depth += 1;
        let traced = match *key {
            ["variable", name] => self.variable(call, name, blocks),
            ["locals", name] => self.argument(call, blocks, name).unwrap_or_default(),
            ["output", _] => self.output(call, blocks),
            ["module", name] => self
                .callee(call, name)
                .map_or(Traced::Secret, |_| Traced::Public),
            ["provider", _] => self.add_provider(call, blocks),
            [kind, type_name, name] => self.resource(call, (kind, type_name, name), blocks),
            _ => Traced::Secret,
        };
        self.depth -= 1;
        self.calls[call].traced.insert(owned, traced.clone());
        traced
    }

    fn callee(&mut self, call: usize, name: &str) -> Option<usize> {
        if let Some(known) = self.calls[call].callees.get(name) {
            return *known;
        }
        let own = &self.calls[call];
        let names = [&own.names[..], &[name.to_owned()]].concat();
        let blocks = own
            .blocks
            .get(&["module".to_owned(), name.to_owned()][..])?;
        let module = blocks
            .iter()
            .find_map(|block| self.workspace.called(&own.module, block, &names.join(".")));
        let module = module.filter(|_| self.calls.len() < MAX_CALLS);
        let callee = module.map(|module| self.add_call(module, Some(call), names));
        self.found.unread.extend(callee.is_none().then(String::new));
        self.calls[call].callees.insert(name.to_owned(), callee);
        callee
    }

    /// Only the outputs among `wanted` are followed, if there is one, since the others may depend on the caller.
    fn outputs(&mut self, call: usize, name: &str, wanted: &[&str]) -> Traced {
        let Some(callee) = self.callee(call, name) else {
            return Traced::Secret;
        };
        let all = self.calls[callee].blocks.clone();
        let declared = all
            .keys()
            .filter(|key| key[0] == "output")
            .map(|key| key[1].as_str());
        let mut names = Vec::from_iter(declared.clone().filter(|name| wanted.contains(name)));
        let mut outputs = Parts::new(false);
        if names.is_empty() {
            names.extend(declared);
            let is_unread = self.calls[callee]
                .module
                .files
                .iter()
                .any(|file| file.body().is_err());
            outputs.others = is_unread.then_some(Traced::Secret);
        }
        for output in names {
            outputs.add(Some(output), self.get(callee, &["output", output]));
        }
        let own = self.calls[call]
            .blocks
            .get(&["module".to_owned(), name.to_owned()][..]);
        instances(own.map_or(&[], Vec::as_slice), outputs.into())
    }
}

impl ModuleScope for InCall<'_, '_> {
    fn resolve(&mut self, names: &[&str]) -> (Traced, usize) {
        let Self(follower, call) = self;
        let path = |folder| {
            Traced::Known(
                std::path::absolute(folder)
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into(),
            )
        };
        match *names {
            ["var", name, ..] => (follower.get(*call, &["variable", name]), 2),
            ["local", name, ..] => (follower.get(*call, &["locals", name]), 2),
            ["module", name, ref wanted @ ..] => (follower.outputs(*call, name, wanted), 2),
            ["path", "module"] if follower.uses_defaults => {
                (path(&follower.calls[*call].module.folder), 2)
            }
            ["path", _] if follower.uses_defaults => (path(&follower.workspace.root), 2),
            ["count" | "path" | "terraform" | "tofu", ..] => (Traced::Public, 1),
            [
                kind @ ("data" | "ephemeral" | "resource"),
                type_name,
                name,
                ..,
            ] => (follower.get(*call, &[kind, type_name, name]), 3),
            [type_name, name, ..] => (follower.get(*call, &["resource", type_name, name]), 2),
            _ => (Traced::Secret, 1),
        }
    }

    fn mark(&mut self, value: &Traced) {
        self.0.learn(value);
    }

    fn read_file(&self, path: &str) -> Option<String> {
        let file = self
            .0
            .uses_defaults
            .then(|| File::read(self.0.workspace.root.join(path)))?;
        Some(file.text().to_owned()).filter(|text| !text.is_empty())
    }
}

/// A module's blocks by their key. Each local value has a `locals` block of its own.
fn index(module: &Module) -> HashMap<Key, Vec<Block>> {
    let mut index = HashMap::<Key, Vec<Block>>::new();
    let all = module
        .files
        .iter()
        .filter_map(|file| file.body().ok())
        .flat_map(|body| body.blocks());
    for block in all.flat_map(|own| {
        own.body
            .get_blocks("data")
            .filter(|_| own.has_ident("check"))
            .chain([own])
    }) {
        let labels = block.labels.iter().map(|label| label.as_str().to_owned());
        let key = Key::from_iter([block.ident.as_str().to_owned()].into_iter().chain(labels));
        match (block.ident.as_str(), block.labels.len()) {
            ("locals", 0) => {
                for local in block.body.attributes() {
                    let alone = Block::builder(block.ident.clone())
                        .attribute(local.clone())
                        .build();
                    index
                        .entry(vec!["locals".into(), local.key.as_str().into()])
                        .or_default()
                        .push(alone);
                }
            }
            ("variable" | "output" | "module" | "provider", 1)
            | ("resource" | "data" | "ephemeral", 2) => {
                index.entry(key).or_default().push(block.clone());
            }
            _ => {}
        }
    }
    index
}

/// What a reference to a block finds, where `one` is what it would without `count` or `for_each`.
fn instances(blocks: &[Block], one: Traced) -> Traced {
    let has = |name| blocks.iter().any(|block| block.body.has_attribute(name));
    match has("count") || has("for_each") {
        true => Traced::collection(one, has("count")),
        false => one,
    }
}
