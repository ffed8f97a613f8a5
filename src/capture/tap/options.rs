//! What the hub leaves in its folder for wrappers and hosts, and the variables that they make of it.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde::{Deserialize, Serialize};

use crate::capture::interception::{Platform, RecordedVariables};
use crate::capture::process::environment;
use crate::capture::process::trust::Bundles;
use crate::capture::process::variables::{Environment, Variables};
use crate::capture::proxy::{Access, Parents};
use crate::capture::tls;

pub const OPTIONS_FILE: &str = "options.json";
/// Marks a process that has none of the proxy's variables as the run's, so that the proxy outlives it.
const RUN: &str = "TFWIRE_RUN";

#[derive(Clone, Serialize, Deserialize)]
pub struct TapOptions {
    pub proxy: Access,
    pub ca_folder: PathBuf,
    /// The certificate of the proxy's `private_authority`, as PEM.
    pub private_ca: String,
    /// Where bundles of roots can be written.
    pub bundle_folder: PathBuf,
    /// The working folder of `tfwire run`, from which units are named. `None` if it is gone,
    /// or if its name is not UTF-8, which JSON cannot hold.
    pub run_folder: Option<PathBuf>,
    pub platform: Platform,
    /// `--force-tap`.
    pub is_forced: bool,
    /// `--keep-values`, or `--no-redact`.
    pub keeps_values: bool,
    /// Terraform and all that it starts get the proxy, and not only the providers.
    pub takes_all_traffic: bool,
    /// Where the proxies are that ours chains through. `None` in a replay, which must get every request.
    pub parents: Option<String>,
    /// The whole command is steered already.
    pub is_sealed: bool,
    pub recorded_variables: RecordedVariables,
}

impl TapOptions {
    pub fn read(hub: &Path) -> io::Result<Self> {
        let text = std::fs::read(hub.join(OPTIONS_FILE))?;
        Ok(serde_json::from_slice(&text)?)
    }

    /// What makes a process with the user's `own` environment use the proxy as `user`, and trust it.
    pub fn proxy_variables(
        &self,
        user: &str,
        own: &Environment,
        directory: &Path,
        hub: &Path,
    ) -> anyhow::Result<Variables> {
        let parents = Parents::from_variables(|name| own.text(name), self.proxy.address)?;
        ensure!(
            self.parents
                .as_ref()
                .is_none_or(|ours| *ours == parents.addresses()),
            "it was given another proxy than tfwire was. Set HTTPS_PROXY and HTTP_PROXY before `tfwire run`, and not within it"
        );
        let bundles = Bundles::new(&self.ca_folder, &self.bundle_folder, directory)?
            .with_private(&self.private_ca, hub)?;
        environment::variables(&self.proxy.url(user), &bundles, &|name| own.get(name))
    }

    /// What a provider's own roots get, as PEM.
    pub fn added_roots(&self) -> anyhow::Result<String> {
        let usual = tls::read_certificates(&self.ca_folder.join(tls::CERTIFICATE_FILE))?;
        Ok(tls::to_pem(&usual[..1]) + &self.private_ca)
    }

    pub fn mark(&self, environment: &mut Environment) {
        environment.set(RUN, self.proxy.url(crate::capture::proxy::USER));
    }

    pub fn unmark(environment: &mut Environment) {
        environment.remove(RUN);
    }
}
