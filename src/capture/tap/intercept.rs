//! Gives one provider process the proxy and the CA.

use std::env;
use std::path::Path;

use super::kubeconfig::{self, KubeconfigOverlay};
use super::options::TapOptions;
use super::plugin::Launcher;
use crate::capture::interception::KnownProvider;
use crate::capture::process::variables::Environment;

impl Launcher {
    /// Changes `environment` only if it succeeds. `is_own` says that it is that of the host's Terraform.
    /// Returns the overlay of the kubeconfigs that it names. Without one, their clusters are tunnelled.
    pub fn intercept(
        &self,
        instance: &str,
        environment: &mut Environment,
        directory: &Path,
        is_own: bool,
    ) -> anyhow::Result<Option<KubeconfigOverlay>> {
        let options = TapOptions::read(&self.places.hub)?;
        if KnownProvider::of(&self.source).is_never_decrypted && !options.takes_all_traffic {
            return Ok(None);
        }
        let mut variables =
            options.proxy_variables(instance, environment, directory, &self.places.sockets)?;
        let recorded = &options.recorded_variables;
        let given = (recorded.for_provider(&self.source))
            .filter(|(name, _)| recorded.override_own || environment.get(name).is_none());
        variables.splice(..0, given.map(|(name, value)| (name.into(), value.into())));
        let (stem, url) = (
            self.places.sockets.join(instance),
            options.proxy.url(instance),
        );
        let files = self.kubeconfigs.clone().filter(|_| is_own);
        let overlay = files
            .and_then(|files| {
                KubeconfigOverlay::new(files, &stem, &options.added_roots().ok()?, &url)
            })
            .filter(|overlay| overlay.write().is_ok());
        if let Some(overlay) = &overlay {
            variables.push((kubeconfig::PATHS.into(), env::join_paths(overlay.paths())?));
            environment.remove(kubeconfig::PATH);
        }
        environment.replace(variables);
        Ok(overlay)
    }
}
