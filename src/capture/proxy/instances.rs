//! What is known about each provider instance, which goes by its proxy user name.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::private::PrivateServer;
use super::{Network, REATTACHED, Target, now};
use crate::capture::interception::Decision;
use crate::model::exchange::Timestamp;
use crate::model::resource::ProviderCall;

#[derive(Clone, Default)]
pub struct Instances {
    by_name: Arc<Mutex<HashMap<String, Instance>>>,
    update: Arc<OnceLock<Box<dyn Fn() + Send + Sync>>>,
    /// The Terraform processes whose providers came without the tap.
    pub(super) untapped: Arc<Mutex<HashSet<u32>>>,
}

#[derive(Default)]
struct Instance {
    last_used: Option<Timestamp>,
    /// Of `REATTACHED` alone: when each of its calls in flight began.
    calls: HashSet<Timestamp>,
    servers: HashMap<Target, Arc<PrivateServer>>,
    decided: Option<Arc<Decided>>,
}

/// What the tap has made of an instance that it started.
pub(super) struct Decided {
    pub source: String,
    pub process: Option<u32>,
    pub decision: Decision,
}

const TAPPED: &str = "tap-";

/// The name of an instance that the tap starts, by which a standby knows it too.
pub fn tapped_instance(host: u32, number: usize) -> String {
    format!("{TAPPED}{host}-{number}")
}

pub(super) fn is_tapped(instance: &str) -> bool {
    instance.starts_with(TAPPED)
}

impl Instances {
    /// Has `update` called before each request and tunnel, to pass on what the tap has seen by then.
    pub fn before_traffic(&self, update: impl Fn() + Send + Sync + 'static) {
        self.update.get_or_init(|| Box::new(update));
    }

    pub(super) fn catch_up(&self) {
        self.update.get().iter().for_each(|update| update());
    }

    /// Replaces any earlier decision.
    pub fn decide(&self, instance: &str, source: String, process: Option<u32>, decision: Decision) {
        let mut instances = self.by_name.lock();
        let instance = instances.entry(instance.to_owned()).or_default();
        instance.servers.clear();
        instance.decided = Some(Arc::new(Decided {
            source,
            process,
            decision,
        }));
    }

    pub(super) fn decided(&self, instance: &str) -> Option<Arc<Decided>> {
        self.by_name.lock().get(instance)?.decided.clone()
    }

    pub fn untapped_terraforms(&self) -> Vec<u32> {
        self.untapped.lock().iter().copied().collect()
    }

    /// Tunnels count too.
    pub fn last_used(&self, instance: &str) -> Option<Timestamp> {
        self.by_name.lock().get(instance)?.last_used
    }

    /// `None` where the instance treats the server as any client does, or is tunnelled to it.
    pub(super) fn server(
        &self,
        instance: &str,
        target: &Target,
        network: &Network,
    ) -> Option<Arc<PrivateServer>> {
        let mut instances = self.by_name.lock();
        let instance = instances.get_mut(instance)?;
        if let Some(server) = instance.servers.get(target) {
            return Some(server.clone());
        }
        let (decision, name) = (&instance.decided.as_ref()?.decision, target.to_string());
        let terms = match decision.servers.iter().find(|(own, _)| *own == name) {
            Some((_, terms)) => terms,
            None if decision.objection.is_some() || decision.terms.are_usual() => return None,
            None => &decision.terms,
        };
        let server = Arc::new(PrivateServer::new(terms, target, network));
        instance.servers.insert(target.clone(), server.clone());
        Some(server)
    }

    /// While a reattached provider has a call in flight, requests without an instance count as its own.
    pub fn note_call(&self, call: &ProviderCall, is_in_flight: bool) {
        if call.instance == REATTACHED {
            let mut instances = self.by_name.lock();
            let calls = &mut instances.entry(REATTACHED.into()).or_default().calls;
            if is_in_flight {
                calls.insert(call.started);
            } else {
                calls.remove(&call.started);
            }
        }
    }

    pub(super) fn of_shared_user(&self) -> Option<String> {
        let is_busy = !self.by_name.lock().get(REATTACHED)?.calls.is_empty();
        is_busy.then(|| REATTACHED.into())
    }

    pub(super) fn note_use(&self, instance: Option<&str>) {
        if let Some(instance) = instance {
            let mut instances = self.by_name.lock();
            instances.entry(instance.to_owned()).or_default().last_used = Some(now());
        }
    }
}
