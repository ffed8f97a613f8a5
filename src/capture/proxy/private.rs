//! A server as one provider instance sees it, where that has TLS settings of its own.
//!
//! The instance must accept the servers that it would accept alone, and no others. So who signs the
//! certificate that it is shown follows from how the server's own was verified.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rustls::pki_types::CertificateDer;

use super::hosts::{Approach, Host, TunnelReason};
use super::target::lookup;
use super::{Network, Target};
use crate::capture::interception::Terms;
use crate::capture::tls::{Identity, Trust, parse_certificates};

pub struct PrivateServer {
    trust: Arc<Trust>,
    pub has_own_roots: bool,
    skips_verification: bool,
    identities: Vec<Identity>,
    /// As `Host::new` takes it, for a client that shows none of `identities`.
    otherwise: Option<Option<Identity>>,
    /// The one that a new connection starts with.
    first: Mutex<Approach>,
    hosts: Mutex<HashMap<Approach, Arc<Host>>>,
}

impl PrivateServer {
    pub fn new(terms: &Terms, target: &Target, network: &Network) -> Self {
        let roots =
            (terms.roots.as_ref()).map(|text| parse_certificates(text, "").unwrap_or_default());
        let identities = terms.identities.iter();
        let identities = Vec::from_iter(identities.flat_map(|own| Identity::from_pem(own, "")));
        let is_lacking = terms.lacks_client_key;
        let lent =
            lookup(&network.identities, target).filter(|_| is_lacking || identities.is_empty());
        Self {
            has_own_roots: roots.is_some(),
            trust: roots.map_or(network.trust.clone(), |own| Trust::only(own).into()),
            skips_verification: terms.skips_verification,
            otherwise: lent.cloned().or((!is_lacking).then_some(None)),
            identities,
            first: Mutex::default(),
            hosts: Mutex::default(),
        }
    }

    pub fn first_host(&self) -> Option<Arc<Host>> {
        let first = *self.first.lock();
        self.host(first)
    }

    /// Another way to make the handshake that has failed, if the instance allows one.
    pub fn next_host(&self, failed: &Host, reason: &TunnelReason) -> Option<Arc<Host>> {
        let mut approach = failed.approach;
        match reason {
            TunnelReason::Unverified(_) if self.skips_verification => approach.is_lenient = true,
            // Under TLS 1.2, a server that insists on a certificate ends the handshake.
            TunnelReason::Incompatible(_)
                if failed.tls.certificate_request().is_some() && !self.identities.is_empty() =>
            {
                approach.identity = Some(0)
            }
            _ => {}
        }
        (approach != failed.approach).then(|| {
            *self.first.lock() = approach;
            self.host(approach)
        })?
    }

    /// The server as it is reached by a client that has shown this. `None` if we lack its key.
    pub fn as_client(&self, reached: &Host, shown: Option<&CertificateDer>) -> Option<Arc<Host>> {
        let mut identities = self.identities.iter();
        let identity = shown.and_then(|shown| identities.position(|own| own.is(shown)));
        if shown.is_some() && identity.is_none() && !matches!(self.otherwise, Some(Some(_))) {
            return None;
        }
        self.host(Approach {
            identity,
            ..reached.approach
        })
    }

    fn host(&self, approach: Approach) -> Option<Arc<Host>> {
        let mut hosts = self.hosts.lock();
        if let Some(host) = hosts.get(&approach) {
            return Some(host.clone());
        }
        let trust = match approach.is_lenient {
            true => Trust::everyone().into(),
            false => self.trust.clone(),
        };
        let identity = match approach.identity {
            Some(number) => Some(self.identities.get(number).cloned()),
            None => self.otherwise.clone(),
        };
        let host = Host::new(trust, identity).ok()?;
        let host = Arc::new(Host { approach, ..host });
        hosts.insert(approach, host.clone());
        Some(host)
    }
}
