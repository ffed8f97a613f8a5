//! Decides which providers of one Terraform invocation can be tapped.
//!
//! Terraform checks nothing about a provider that it is told to reattach to. So whatever it would
//! have checked is checked here, and a provider in any doubt is left for Terraform to start, or
//! to refuse in its own words.

mod constraints;
mod origin;
mod overrides;
mod package;
mod provisioners;

use std::collections::{BTreeSet, HashSet};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use hcl_edit::structure::Block;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use constraints::ProviderConstraints;
pub use origin::{ProviderOrigin, full_source};
use overrides::Overrides;

use crate::terraform::workspace::{File, Module, Workspace};

const LOCK_FILE: &str = ".terraform.lock.hcl";

/// A provider's entry in the lock file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Locked {
    /// Such as `registry.terraform.io/hashicorp/vault`.
    pub source: String,
    pub version: String,
    hashes: Vec<String>,
}

impl Locked {
    fn all_in(directory: &Path) -> anyhow::Result<Vec<Self>> {
        let lock = File::read(directory.join(LOCK_FILE));
        if !lock.path.exists() {
            return Ok(Vec::new());
        }
        let locked = lock.body()?.get_blocks("provider").map(Self::from_block);
        (locked.collect::<Option<_>>()).with_context(|| format!("cannot understand {LOCK_FILE}"))
    }

    fn from_block(block: &Block) -> Option<Self> {
        let attribute = |name| Some(&block.body.get_attribute(name)?.value);
        let hashes = match attribute("hashes") {
            Some(hashes) => (hashes.as_array()?.iter())
                .map(|hash| hash.as_str().map(str::to_owned))
                .collect::<Option<_>>()?,
            None => Vec::new(),
        };
        Some(Self {
            source: block.labels.first()?.as_str().to_owned(),
            version: attribute("version")?.as_str()?.to_owned(),
            hashes,
        })
    }

    /// Fails if the configuration in `directory` wants another version of this provider.
    pub fn ensure_fits(&self, directory: &Path) -> anyhow::Result<()> {
        for other in Self::all_in(directory).unwrap_or_default() {
            ensure!(
                other.source != self.source || other.version == self.version,
                "its lock file has version {}",
                other.version
            );
        }
        ProviderConstraints::read(files(&Workspace::new(directory, &|_| None).all_modules()?))?
            .ensure_met(self)
    }

    pub fn type_name(&self) -> &str {
        type_name(&self.source)
    }
}

fn type_name(source: &str) -> &str {
    source.rsplit('/').next().unwrap_or(source)
}

/// How the tap reaches a provider.
#[derive(Clone, Serialize, Deserialize)]
pub enum ProviderAccess {
    Program(PathBuf),
    /// Of a process that someone else started.
    Socket(PathBuf),
}

/// A working directory, and what overrides its providers.
pub struct Preflight {
    pub providers: Vec<ProviderOrigin>,
    directory: PathBuf,
    data_dir: PathBuf,
    modules: Vec<Arc<Module>>,
    constraints: ProviderConstraints,
    overrides: Overrides,
}

impl Preflight {
    /// The error says why no provider can be tapped.
    pub fn of(program: &str, workspace: &Workspace) -> anyhow::Result<Self> {
        ensure_local_execution(&workspace.initialised()?)?;
        let (locked, modules) = (Locked::all_in(&workspace.root)?, workspace.all_modules()?);
        let overrides = Overrides::read(program, &workspace.root)?;

        // People keep overrides of providers that this configuration does not use.
        let is_used = |origin: &&ProviderOrigin| {
            let name = type_name(origin.source());
            !matches!(origin, ProviderOrigin::Development { .. })
                || files(&modules).any(|file| file.text().to_lowercase().contains(name))
                || locked.iter().any(|locked| locked.source == origin.source())
        };
        let mut providers = Vec::from_iter(overrides.certain.iter().filter(is_used).cloned());
        providers.extend(locked.into_iter().map(ProviderOrigin::Locked));
        let mut sources = HashSet::new();
        providers.retain(|origin| sources.insert(origin.source().to_owned()));
        Ok(Self {
            providers,
            constraints: ProviderConstraints::read(files(&modules))?,
            directory: workspace.root.clone(),
            data_dir: workspace.data_folder.clone(),
            modules,
            overrides,
        })
    }

    /// The programs on `PATH` below which a provisioner might start another Terraform. Fails if one
    /// might do that in some other way.
    pub fn provisioners_programs(&self) -> anyhow::Result<BTreeSet<String>> {
        let is_on_path = |name: &str| which::which(name).is_ok();
        provisioners::programs(&self.modules, &self.directory, &is_on_path)
    }

    pub fn blocks_mention(&self, provider: &Locked, text: &str) -> bool {
        (self.constraints.blocks(provider)).any(|block| block.contains(text))
    }

    /// What Terraform would have started or connected to, if it certainly would have.
    pub fn reach(&self, provider: &ProviderOrigin) -> anyhow::Result<ProviderAccess> {
        match provider {
            ProviderOrigin::Locked(locked) => {
                self.overrides.ensure_absent(locked.type_name())?;
                self.constraints.ensure_met(locked)?;
                package::verified_executable(&self.data_dir, locked).map(ProviderAccess::Program)
            }
            ProviderOrigin::Development { source, folder } => {
                let program = package::executable(folder, type_name(source))
                    .with_context(|| format!("its program is not in {}", folder.display()))?;
                Ok(ProviderAccess::Program(std::path::absolute(program)?))
            }
            ProviderOrigin::Reattached { entry, .. } => {
                let socket = entry["Addr"]["String"].as_str().map(PathBuf::from);
                let is_usual = entry["Protocol"] == "grpc" && entry["Addr"]["Network"] == "unix";
                let socket = socket
                    .filter(|_| is_usual)
                    .context("it does not speak gRPC on a Unix socket")?;
                UnixStream::connect(&socket).context("it is not running")?;
                Ok(ProviderAccess::Socket(socket))
            }
        }
    }
}

fn ensure_local_execution(settings: &Value) -> anyhow::Result<()> {
    if let Some(backend @ ("cloud" | "remote")) = settings["backend"]["type"].as_str() {
        bail!("the {backend} backend may run providers on another machine");
    }
    ensure!(
        settings["state_store"].is_null(),
        "a provider keeps the state"
    );
    Ok(())
}

fn files(modules: &[Arc<Module>]) -> impl Iterator<Item = &File> {
    modules.iter().flat_map(|module| &module.files)
}
