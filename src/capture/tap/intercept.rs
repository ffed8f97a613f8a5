//! Gives one provider process the proxy and the CA, and tells the proxy whether to decrypt it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::kubeconfig::{self, Clusters};
use super::link::Message;
use super::options::Options;
use super::plugin::{Launcher, Plugin, StartedWith};
use crate::capture::interception::{Decision, Inspection, KnownProvider, NEVER_DECRYPTED, Runtime};
use crate::capture::process::variables::Environment;
use crate::capture::tls;
use crate::model::resource::{Phase, ResourceChange};

impl Launcher {
    /// Changes `environment` only if it succeeds. `is_own` says that it is that of the host's Terraform.
    pub fn intercept(
        &self,
        instance: &str,
        environment: &mut Environment,
        directory: &Path,
        is_own: bool,
    ) -> anyhow::Result<()> {
        let options = Options::read(&self.places.hub)?;
        if KnownProvider::of(&self.source).is_never_decrypted && !options.takes_all_traffic {
            return Ok(());
        }
        let mut variables = options.proxy_variables(instance, environment, directory)?;
        if let Some(files) = self.kubeconfigs.as_ref().filter(|_| is_own) {
            // Without the overlay, the clusters are tunnelled.
            if let Ok(paths) = self.overlay(files, instance, &options) {
                variables.push((kubeconfig::PATHS.into(), paths));
                environment.remove(kubeconfig::PATH);
            }
        }
        environment.replace(variables);
        Ok(())
    }

    /// Returns the provider's list of kubeconfigs. The files are read anew for each process, since an apply may have written them.
    fn overlay(
        &self,
        files: &[PathBuf],
        instance: &str,
        options: &Options,
    ) -> anyhow::Result<OsString> {
        let ca = tls::read_pem(&options.ca_folder.join(tls::CERTIFICATE_FILE))?;
        let overlay = self.places.sockets.join(format!("{instance}.kubeconfig"));
        Clusters::read(files)?.write_overlay(&overlay, &ca, &options.proxy.url(instance))?;
        let paths = env::join_paths([&overlay].into_iter().chain(files).chain([&overlay]))?;
        let (instance, files) = (instance.to_owned(), files.to_owned());
        (self.witness.link).send(&Message::Kubeconfig { instance, files });
        Ok(paths)
    }

    /// Called before the provider gets `call`, and so before it connects to anything for it.
    pub fn decide(&self, plugin: &Plugin, call: &ResourceChange) {
        let known = KnownProvider::of(&self.source);
        let has_settings = call.phase == Phase::Configure || known.has_roots_in_resources;
        let Some(started) = plugin.started_with.as_ref().filter(|_| has_settings) else {
            return;
        };
        let process = plugin.server;
        let decision = match known.is_never_decrypted {
            true => Ok(Decision::tunnel(NEVER_DECRYPTED.into())),
            false => self.inspect(started, process, call),
        };
        let decision = decision.unwrap_or_else(|why| Decision::tunnel(format!("{why:#}.")));
        let mut decided = plugin.decided.lock();
        if let Some(earlier) = &mut *decided
            && !earlier.add(decision.clone())
        {
            return;
        }
        self.witness.link.send(&Message::Decided {
            instance: plugin.instance.clone(),
            source: self.source.clone(),
            process,
            decision: decided.get_or_insert(decision).clone(),
        });
    }

    fn inspect(
        &self,
        started: &StartedWith,
        process: Option<u32>,
        call: &ResourceChange,
    ) -> anyhow::Result<Decision> {
        let options = Options::read(&self.places.hub)?;
        let running = process.and_then(|id| {
            Some((
                format!("/proc/{id}/exe").into(),
                Environment::of_process(id).ok()?,
            ))
        });
        let (program, environment): (PathBuf, _) =
            running.unwrap_or_else(|| (started.program.clone(), started.environment.clone()));
        let inspection = Inspection {
            source: &self.source,
            program: &program,
            directory: &started.directory,
            variables: &environment.variables(),
            ca: &tls::read_certificates(&options.ca_folder.join(tls::CERTIFICATE_FILE))?
                .swap_remove(0),
        };
        if call.phase == Phase::Configure {
            anyhow::ensure!(!call.configured.is_absent(), "its block could not be read");
            let objection = (options.platform)
                .objection_to_provider(Runtime::of(&program), inspection.has_bundle());
            if let Some(why) = objection {
                return Ok(Decision::tunnel(why));
            }
        }
        let settings = [&call.configured, &call.prior]
            .into_iter()
            .find(|step| !step.is_absent());
        Ok(inspection.decide(&settings.unwrap_or(&call.configured).value))
    }
}
