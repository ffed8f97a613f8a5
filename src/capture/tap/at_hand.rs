//! The Terraform and the providers that a working folder on this machine would run.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use super::managers;
use super::preflight::{Preflight, ProviderAccess};
use crate::capture::process::program::is_launcher;
use crate::model::resource::Provider;
use crate::terraform::workspace::{Arguments, Workspace};

/// `name` is `terraform` or `tofu`. A version manager is asked for the real one.
pub fn terraform(name: &str) -> anyhow::Result<PathBuf> {
    let found = which::which(name)
        .ok()
        .with_context(|| format!("{name} is not on PATH"))?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let managed =
        is_launcher(&found).then(|| managers::resolve(&found, name, &Arguments::default(), &path));
    Ok(std::path::absolute(
        managed.flatten().map_or(found, |own| own.program),
    )?)
}

/// Its program in the recorded version, checked as the Terraform of this name would check it.
pub fn provider(name: &str, root: &Path, wanted: &Provider) -> anyhow::Result<PathBuf> {
    let preflight = Preflight::of(name, &Workspace::at(root))?;
    let origin = preflight
        .providers
        .iter()
        .find(|own| own.source() == wanted.source);
    let origin = origin.context("it is not installed")?;
    if let Some((installed, recorded)) = origin.version().zip(wanted.version.as_deref()) {
        ensure!(
            installed == recorded,
            "{installed} is installed, and not {recorded}"
        );
    }
    match preflight.reach(origin)? {
        ProviderAccess::Program(program) => Ok(program),
        ProviderAccess::Socket(_) => bail!("it is one that you have started yourself"),
    }
}
