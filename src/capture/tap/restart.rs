//! Replaces a provider's process by one that is steered.
//!
//! The filter can only be put on a process as it starts, and it ends `sudo` and its like in all that
//! the process runs. Whether it is needed shows only in the provider's block, which comes later.

use std::fs;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Context;
use serde_json::Value;

use super::options::TapOptions;
use super::plugin::{Launcher, Plugin, START};
use crate::capture::interception::{KnownProvider, SteeringScope, has_own_proxy, process};
use crate::capture::process::environment::{is_infrastructure, own_exemptions};
use crate::capture::steering::Course;
use crate::model::resource::{Phase, ResourceChange};
use crate::terraform::protocol::Opening;
use crate::wire::hash::hash;

/// After how many of an instance's calls its sockets are looked at. Each look takes milliseconds.
const LOOKS: usize = 3;

impl Launcher {
    /// Called once the instance has been judged by `block`. Returns the process that takes its place,
    /// ready for that block. Without an `opening` there can be none.
    pub fn restart_if_needed(
        &self,
        plugin: &Plugin,
        block: &Value,
        opening: Option<Opening>,
    ) -> Option<(Plugin, UnixStream)> {
        if plugin.filter.is_some() || KnownProvider::of(&self.source).is_never_decrypted {
            return None;
        }
        let options = TapOptions::read(&self.places.hub).ok()?;
        let is_replay = options.parents.is_none();
        let say = |why: String| {
            if is_replay && !options.is_sealed {
                self.reporter.link.say(format!(
                    "{} was stopped, since it would have reached a real server: {why}",
                    self.source
                ));
                return plugin.kill();
            }
            (self.reporter.link).say_unproxied(&self.source, &anyhow::Error::msg(why))
        };
        let looked = self.inspect(plugin, |own, _| {
            Ok((own.obstacle(block), own.steering_scope(block)))
        });
        let (obstacle, named) = looked.ok()?;
        if let Some(why) = obstacle {
            say(why);
            return None;
        }
        if options.is_sealed {
            return None;
        }
        let seen = fs::read(self.mark()).ok();
        let seen = seen.and_then(|text| serde_json::from_slice::<SteeringScope>(&text).ok());
        let Some(scope) = named.max(seen) else {
            let looks = if has_own_proxy(block) { 0 } else { LOOKS };
            plugin.looks_left.store(looks, Relaxed);
            return None;
        };
        let (cause, advice) = (scope.cause(), scope.advice());
        // A replay must get even the connections that it cannot decrypt.
        let why = match plugin.objection().filter(|_| !is_replay) {
            Some(objection) => objection,
            None => match self.restart(plugin, scope, opening) {
                Ok(successor) => return Some(successor),
                Err(why) => format!(
                    "{cause}, and tfwire cannot steer its connections here ({why:#}).{advice}"
                ),
            },
        };
        say(why);
        None
    }

    fn restart(
        &self,
        plugin: &Plugin,
        scope: SteeringScope,
        opening: Option<Opening>,
    ) -> anyhow::Result<(Plugin, UnixStream)> {
        let opening = opening.context("its block is too large, or came too late")?;
        let options = TapOptions::read(&self.places.hub)?;
        let mut successor = self.start_filtered(plugin)?;
        let stream = successor.connect()?;
        let (process, filter) =
            (successor.server.zip(successor.filter.clone())).context("its process is not known")?;
        let course = Course {
            process,
            instance: successor.instance.clone(),
            scope,
            proxy: options.proxy,
            is_offline: options.parents.is_none(),
        };
        self.reporter.backup.guard(&filter, &course);
        filter.set_course(course)?;
        stream.set_read_timeout(Some(START))?;
        opening
            .repeat(&stream)
            .context("its second process did not answer")?;
        stream.set_read_timeout(None)?;
        Ok((successor, stream))
    }

    /// Nothing says beforehand that an unknown provider ignores the proxy, but a connection that it
    /// keeps open does. Its later instances in this run are steered.
    pub fn look_for_direct_connection(
        &self,
        plugin: &Plugin,
        ended: &ResourceChange,
    ) -> Option<()> {
        matches!(ended.phase, Phase::Configure | Phase::Read | Phase::Apply).then_some(())?;
        let looks = &plugin.looks_left;
        looks
            .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1))
            .ok()?;
        let proxy = TapOptions::read(&self.places.hub).ok()?.proxy.address;
        let environment = &plugin.started_with.as_ref()?.environment;
        // Then a direct connection may be what the user wants.
        let has_exemptions = own_exemptions(&environment.text("NO_PROXY")?)
            .next()
            .is_some();
        let server = process::servers_of(plugin.server?).find(|server| {
            let is_meant = has_exemptions && !server.ip().is_loopback();
            *server != proxy && !is_infrastructure(*server) && !is_meant
        })?;
        looks.store(0, Relaxed);
        let scope = match server.ip().is_loopback() {
            true => SteeringScope::Loopback,
            false => SteeringScope::Everywhere,
        };
        fs::write(self.mark(), serde_json::to_vec(&scope).ok()?).ok()?;
        let why = anyhow::anyhow!(
            "it connected to {server} without the proxy. tfwire steers it from its next start in this run, as for the apply after a plan"
        );
        let what = format!("one instance of {}", self.source);
        self.reporter.link.say_unproxied(&what, &why);
        Some(())
    }

    /// Has the scope that the provider was seen to need.
    fn mark(&self) -> PathBuf {
        let name = format!("direct-{:016x}", hash(&self.source));
        self.places.hub.join(name)
    }
}
