//! Decides, before a client's first handshake, whether its connections may be decrypted.
//!
//! A client that refuses our certificate has already failed its call, and one that only looks at
//! the certificate gets a wrong answer. So a client is decrypted only if all that can be seen of it
//! says that it will accept our CA.

mod content;
mod endpoints;
mod inspection;
mod known;
mod leniency;
mod own_roots;
mod platform;
pub mod process;
mod recorded;

use serde::{Deserialize, Serialize};

pub use content::{Form, extendable_roots, gives_only_tokens, is_extendable};
pub use endpoints::{SteeringScope, has_own_proxy};
pub use inspection::{ProviderInspection, settings};
pub use known::{KnownProvider, reads_certificates_below};
pub use platform::{Platform, Runtime, build_information};
pub use recorded::RecordedVariables;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Decision {
    /// Why the instance is tunnelled, if it is, and how to see inside.
    pub objection: Option<String>,
    pub terms: Terms,
    /// Those that a kubeconfig describes, as `HOST:PORT`. The objection does not concern them.
    pub servers: Vec<(String, Terms)>,
}

/// How an instance that is decrypted treats servers. The proxy does the same in its place.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Terms {
    /// As PEM, in place of the system's. It was given our CAs beside them.
    pub roots: Option<String>,
    pub skips_verification: bool,
    /// Each a key and a certificate, as PEM. One is presented only for a client that has shown it.
    pub identities: Vec<String>,
    /// It has a certificate that we cannot present, so it is tunnelled to a server that asks for one.
    pub lacks_client_key: bool,
}

impl Decision {
    pub fn tunnel(why: String) -> Self {
        Self {
            objection: Some(why),
            ..Self::default()
        }
    }

    pub fn decrypts_anything(&self) -> bool {
        self.objection.is_none() || !self.servers.is_empty()
    }

    /// Adds what a resource's own arguments, or an earlier block, call for. Returns whether that is anything new.
    pub fn add(&mut self, other: Self) -> bool {
        let flags = |own: &Self| {
            let Terms {
                skips_verification,
                lacks_client_key,
                ..
            } = own.terms;
            (
                own.objection.is_some(),
                skips_verification,
                lacks_client_key,
            )
        };
        let before = flags(self);
        self.objection = self.objection.take().or(other.objection);
        self.terms.skips_verification |= other.terms.skips_verification;
        self.terms.lacks_client_key |= other.terms.lacks_client_key;
        flags(self) != before
    }
}

impl Terms {
    /// Whether it is like any other client, as far as the proxy's own handshake goes.
    pub fn are_usual(&self) -> bool {
        self.roots.is_none() && !self.skips_verification && self.identities.is_empty()
    }

    /// With what `other` adds.
    pub fn or(mut self, other: Self) -> Self {
        self.roots = self.roots.or(other.roots);
        self.skips_verification |= other.skips_verification;
        self.identities.extend(other.identities);
        self.lacks_client_key |= other.lacks_client_key;
        self
    }
}

pub const NEVER_DECRYPTED: &str =
    "that provider looks at certificates or runs your own programs, so it is never decrypted.";
