//! The programs of a working folder's providers, for a command that runs them without Terraform.

use std::path::{Path, PathBuf};

use anyhow::bail;

use super::preflight::{Preflight, ProviderAccess};
use crate::terraform::workspace::Workspace;

pub struct InstalledProvider {
    pub source: String,
    pub version: Option<String>,
    /// Checked against the lock file, as Terraform would.
    pub program: anyhow::Result<PathBuf>,
}

impl InstalledProvider {
    /// Those in the lock file and in `dev_overrides`.
    pub fn all_in(root: &Path) -> anyhow::Result<Vec<Self>> {
        let preflight = Preflight::of("terraform", &Workspace::at(root))?;
        let program = |origin| match preflight.reach(origin)? {
            ProviderAccess::Program(program) => Ok(program),
            ProviderAccess::Socket(_) => bail!("it is already running, outside the sandbox"),
        };
        let all = preflight.providers.iter().map(|origin| Self {
            source: origin.source().to_owned(),
            version: origin.version().map(str::to_owned),
            program: program(origin),
        });
        Ok(all.collect())
    }
}
