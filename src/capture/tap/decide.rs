//! Tells the proxy whether to decrypt one provider process, and on which terms.
//!
//! Each decision is made before the provider gets the call, and so before it connects to anything for it.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Context;
use serde_json::Value;

use super::amendments::Amendments;
use super::kubeconfig;
use super::link::HubMessage;
use super::options::TapOptions;
use super::plugin::{Launcher, Plugin};
use crate::capture::interception::{
    Decision, KnownProvider, NEVER_DECRYPTED, ProviderInspection, Runtime,
};
use crate::capture::process::variables::Environment;
use crate::capture::tls;
use crate::model::resource::ResourceChange;
use crate::terraform::protocol::HeldBlock;

/// What the proxy was last told of an instance, and what that follows from.
#[derive(Default)]
pub struct Configured {
    decision: Decision,
    /// As the provider got it.
    block: Value,
    amendments: Amendments,
}

impl Launcher {
    /// Returns the frames to send in place of those that are `held`, if the block must change.
    pub fn configure(
        &self,
        plugin: &Plugin,
        block: &Value,
        held: Option<&HeldBlock>,
    ) -> Option<Vec<u8>> {
        static BLOCKS: AtomicUsize = AtomicUsize::new(0);
        let started = plugin.started_with.as_ref()?;
        let (mut own, mut frames) = (Configured::default(), None);
        own.decision = self.decide(plugin, |inspection, options| {
            anyhow::ensure!(block.is_object(), "its block could not be read");
            if let Some(held) = held {
                let name = format!("roots-{}", BLOCKS.fetch_add(1, Relaxed));
                let (stem, url) = (
                    self.places.sockets.join(name),
                    options.proxy.url(&plugin.instance),
                );
                own.amendments =
                    Amendments::of(block, inspection, &stem, &options.added_roots()?, &url);
                own.block = own.amendments.applied_to(block);
                if !own.amendments.changes.is_empty()
                    && let Ok(decision) = own.judge(inspection, options)
                    && decision.decrypts_anything()
                {
                    frames = held.with(&own.amendments.changes);
                    if frames.is_some() {
                        return Ok(decision);
                    }
                }
            }
            (own.amendments, own.block) = (Amendments::default(), block.clone());
            own.amendments.overlay.clone_from(&started.overlay);
            own.judge(inspection, options)
        });
        let mut configured = plugin.configured.lock();
        // It may go on with the client that it made for an earlier block.
        if let Some(earlier) = configured.take() {
            own.decision.add(earlier.decision);
        }
        self.report(plugin, &configured.insert(own).decision);
        frames
    }

    /// For any call but the one that brings the block.
    pub fn reconsider(&self, plugin: &Plugin, call: &ResourceChange) {
        let mut configured = plugin.configured.lock();
        let Some(own) = configured.as_mut() else {
            return;
        };
        let mut is_new = own.amendments.are_stale();
        if is_new {
            let current = self.decide(plugin, |inspection, options| own.judge(inspection, options));
            let earlier = std::mem::replace(&mut own.decision, current);
            own.decision.add(earlier);
        }
        if KnownProvider::of(&self.source).has_roots_in_resources {
            let arguments = match call.configured.is_absent() {
                true => &call.prior,
                false => &call.configured,
            };
            is_new |= own.decision.add(self.decide(plugin, |inspection, _| {
                let alone = ProviderInspection {
                    variables: &[],
                    ..*inspection
                };
                Ok(alone.decide_for_resource(&arguments.value))
            }));
        }
        if is_new {
            self.report(plugin, &own.decision);
        }
    }

    fn report(&self, plugin: &Plugin, decision: &Decision) {
        self.reporter.link.send(&HubMessage::Decided {
            instance: plugin.instance.clone(),
            source: self.source.clone(),
            process: plugin.server,
            decision: decision.clone(),
        });
    }

    /// Any failure means a tunnel.
    fn decide(
        &self,
        plugin: &Plugin,
        decide: impl FnOnce(&ProviderInspection, &TapOptions) -> anyhow::Result<Decision>,
    ) -> Decision {
        if KnownProvider::of(&self.source).is_never_decrypted {
            return Decision::tunnel(NEVER_DECRYPTED.into());
        }
        let decided = self.inspect(plugin, decide);
        decided.unwrap_or_else(|why| Decision::tunnel(format!("{why:#}.")))
    }

    pub fn inspect<T>(
        &self,
        plugin: &Plugin,
        look: impl FnOnce(&ProviderInspection, &TapOptions) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let started = plugin.started_with.as_ref().context("it is not ours")?;
        let running = plugin.server.and_then(|id| {
            let environment = Environment::of_process(id).ok()?;
            Some((format!("/proc/{id}/exe").into(), environment))
        });
        let (program, environment): (PathBuf, _) =
            running.unwrap_or_else(|| (started.program.clone(), started.environment.clone()));
        let options = TapOptions::read(&self.places.hub)?;
        let inspection = ProviderInspection {
            source: &self.source,
            program: &program,
            directory: &started.directory,
            variables: &environment.variables(),
            ours: &tls::parse_certificates(&options.added_roots()?, "tfwire's CA")?,
        };
        look(&inspection, &options)
    }
}

impl Plugin {
    /// Why none of its traffic is decrypted, if so.
    pub fn objection(&self) -> Option<String> {
        let configured = self.configured.lock();
        let decision = &configured.as_ref()?.decision;
        (decision.objection.clone()).filter(|_| !decision.decrypts_anything())
    }
}

impl Configured {
    /// Brings the amendments' files up to date first.
    fn judge(
        &mut self,
        inspection: &ProviderInspection,
        options: &TapOptions,
    ) -> anyhow::Result<Decision> {
        let servers = self.amendments.write()?;
        let mut decision = inspection.decide(&self.block);
        if !servers.is_empty() && kubeconfig::is_heeded(&self.block, inspection) {
            let in_block = inspection.terms_of_block(&self.block);
            let with_block = |(server, terms)| (server, in_block.clone().or(terms));
            decision.servers = servers.into_iter().map(with_block).collect();
        }
        // With roots of its own, a Go program asks neither the system nor a variable.
        let runtime = Runtime::of(inspection.program);
        if decision.terms.roots.is_none() || runtime == Runtime::Other {
            let platform = options.platform;
            let objection = platform.objection_to_provider(runtime, inspection.has_bundle());
            decision.objection = objection.or(decision.objection);
        }
        Ok(decision)
    }
}
