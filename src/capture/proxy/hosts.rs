//! What has been learned about each host during this run.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::failure::ConnectionFault;
use super::target::lookup;
use super::{Shared, Target};
use crate::capture::tls::{Identity, Trust, UpstreamTls};
use crate::model::exchange::Stage;

const REMEMBERED_HOSTS: usize = 4096;

#[derive(Default)]
pub struct Hosts(Mutex<HashMap<Target, Arc<Host>>>);

pub struct Host {
    pub tls: UpstreamTls,
    pub approach: Approach,
    /// `--client-cert` names it, so its request for a certificate is no reason to tunnel.
    pub has_identity: bool,
    /// Why its connections are relayed without decrypting.
    pub tunnelled: OnceLock<TunnelReason>,
    /// It asks for a client certificate, but was seen to do without.
    pub certificate_optional: AtomicBool,
    /// Some client has accepted our certificate for it.
    pub accepted: AtomicBool,
    /// How many clients left in the middle of our handshake without saying why.
    pub abandoned: AtomicUsize,
}

/// How our handshake differs from the usual one, for an instance with settings of its own.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Approach {
    /// The server is not verified.
    pub is_lenient: bool,
    /// Which of the instance's client certificates is presented.
    pub identity: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TunnelReason {
    Asked,
    Unverified(String),
    /// As `Unverified`, for an instance with roots of its own.
    OutsideOwnRoots(String),
    Incompatible(String),
    ClientCertificate,
    ClientRefused,
    PrivateCa,
}

impl Hosts {
    pub fn get(&self, shared: &Shared, target: &Target) -> Result<Arc<Host>, ConnectionFault> {
        let mut hosts = self.0.lock();
        if let Some(host) = hosts.get(target) {
            return Ok(host.clone());
        }
        let network = &shared.settings.network;
        let identity = lookup(&network.identities, target).cloned();
        let host = Host::new(network.trust.clone(), identity);
        let host =
            Arc::new(host.map_err(|error| ConnectionFault::new(Stage::Tls, error.to_string()))?);
        if hosts.len() >= REMEMBERED_HOSTS {
            hosts.retain(|_, host| host.tunnelled.get().is_some());
        }
        hosts.insert(target.clone(), host.clone());
        Ok(host)
    }
}

impl Host {
    /// `Some(None)` answers a request for a client certificate with none.
    pub fn new(trust: Arc<Trust>, identity: Option<Option<Identity>>) -> anyhow::Result<Self> {
        Ok(Self {
            approach: Approach::default(),
            has_identity: identity.is_some(),
            tls: UpstreamTls::new(trust, identity.flatten())?,
            tunnelled: OnceLock::new(),
            certificate_optional: AtomicBool::new(false),
            accepted: AtomicBool::new(false),
            abandoned: AtomicUsize::new(0),
        })
    }

    /// Stops decrypting this host, and says so once.
    pub fn tunnel_from_now_on(&self, shared: &Shared, target: &Target, reason: TunnelReason) {
        let (why, is_asked) = (reason.explain(target), reason == TunnelReason::Asked);
        if self.tunnelled.set(reason).is_ok() {
            let message = format!("{target} was tunnelled, not recorded: {why}");
            match is_asked {
                true => shared.notice(message),
                false => shared.tunnelled(message),
            }
        }
    }
}

impl TunnelReason {
    pub fn explain(&self, target: &Target) -> String {
        let host = &target.host;
        match self {
            Self::Asked => "--passthrough names it.".into(),
            Self::Unverified(cause) => format!(
                "tfwire cannot verify its certificate ({cause}). To decrypt it, pass its CA with --upstream-ca FILE."
            ),
            Self::OutsideOwnRoots(cause) => {
                format!("the CA in the provider's settings does not vouch for it ({cause}).")
            }
            Self::Incompatible(cause) => {
                format!("tfwire's TLS handshake with it failed ({cause}).")
            }
            Self::ClientCertificate => format!(
                "it asks for a client certificate. To decrypt it, pass --client-cert {host}=FILE, or {host}=none if the client has none."
            ),
            Self::PrivateCa => "a client does not trust the CA that signed its certificate.".into(),
            Self::ClientRefused => format!(
                "a client refused tfwire's certificate. To decrypt it, make the client trust the CA (see `tfwire ca trust`); to spare the failed first call, pass --passthrough {host}."
            ),
        }
    }
}
