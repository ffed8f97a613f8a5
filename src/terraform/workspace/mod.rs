//! The one reader of a Terraform working folder: the command's arguments, the modules, and the
//! values that are given to the root module's variables.

mod arguments;
mod inputs;
mod json;
mod module;

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use hcl_edit::structure::Block;
use parking_lot::Mutex;
use serde_json::Value;

use crate::files::user_file;
pub use arguments::Arguments;
pub use inputs::{Input, Inputs};
pub use module::{File, Module};

/// Gives the value of an environment variable.
pub type VariableLookup<'a> = &'a dyn Fn(&str) -> Option<OsString>;

pub struct Workspace {
    pub root: PathBuf,
    /// Where `terraform init` keeps modules, providers and the backend's settings.
    pub data_folder: PathBuf,
    /// The folder of each installed module call, by its names joined with dots.
    installed: OnceLock<Result<HashMap<String, PathBuf>, String>>,
    modules: Mutex<HashMap<PathBuf, Arc<Module>>>,
}

impl Workspace {
    /// Nothing is read until it is asked for.
    pub fn new(root: &Path, variable: VariableLookup) -> Self {
        let data_folder = variable("TF_DATA_DIR").filter(|name| !name.is_empty());
        Self {
            root: root.to_owned(),
            data_folder: root.join(data_folder.unwrap_or(".terraform".into())),
            installed: OnceLock::new(),
            modules: Mutex::default(),
        }
    }

    /// With this process's environment.
    pub fn at(root: &Path) -> Self {
        Self::new(root, &|name| std::env::var_os(name))
    }

    pub fn root_module(&self) -> Arc<Module> {
        self.module(&self.root)
    }

    pub fn module(&self, folder: &Path) -> Arc<Module> {
        let key = folder.canonicalize().unwrap_or(folder.to_owned());
        let read = || Arc::new(Module::read(folder));
        self.modules.lock().entry(key).or_insert_with(read).clone()
    }

    /// The module that a `module` block in `caller` names. `key` is the names of the calls that lead
    /// to it, joined with dots.
    pub fn called(&self, caller: &Module, call: &Block, key: &str) -> Option<Arc<Module>> {
        let folder = match local_source(call) {
            Some(local) => caller.folder.join(local),
            None => self.installed().ok()?.get(key)?.clone(),
        };
        Some(self.module(&folder.canonicalize().ok()?))
    }

    /// The root module, and every one that `terraform init` installed or noted.
    pub fn all_modules(&self) -> anyhow::Result<Vec<Arc<Module>>> {
        let others = self.installed()?.iter().filter(|(key, _)| !key.is_empty());
        let folders = BTreeSet::from_iter(others.map(|(_, folder)| folder).chain([&self.root]));
        Ok(folders.into_iter().map(|own| self.module(own)).collect())
    }

    /// What `terraform init` noted of the backend. Null for the default one.
    pub fn initialised(&self) -> anyhow::Result<Value> {
        read_json_if_there(&self.data_folder.join("terraform.tfstate"))
    }

    fn installed(&self) -> anyhow::Result<&HashMap<String, PathBuf>> {
        let read = || {
            let manifest = read_json_if_there(&self.data_folder.join("modules/modules.json"));
            let manifest = manifest.map_err(|error| format!("{error:#}"))?;
            let modules = manifest["Modules"].as_array().into_iter().flatten();
            let folders = modules.filter_map(|own| {
                Some((
                    own["Key"].as_str()?.into(),
                    self.root.join(own["Dir"].as_str()?),
                ))
            });
            Ok(folders.collect())
        };
        let installed = self.installed.get_or_init(read).as_ref();
        installed.map_err(|why| anyhow::anyhow!("{why}"))
    }
}

/// The path in a `module` block's source, unless that module is downloaded.
pub fn local_source(call: &Block) -> Option<&str> {
    let source = call.body.get_attribute("source")?.value.as_str()?;
    source.starts_with('.').then_some(source)
}

fn read_json_if_there(path: &Path) -> anyhow::Result<Value> {
    match path.exists() {
        true => Ok(serde_json::from_str(&user_file::text(path)?)
            .map_err(|_| anyhow::anyhow!("cannot parse {}", path.display()))?),
        false => Ok(Value::Null),
    }
}

#[cfg(test)]
pub fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}
