//! Decides, before a client's first handshake, whether its connections may be decrypted.
//!
//! A client that refuses our certificate has already failed its call, and one that only looks at
//! the certificate gets a wrong answer. So a client is decrypted only if all that can be seen of it
//! says that it will accept our CA.

mod inspection;
mod known;
mod leniency;
mod own_roots;
mod platform;
pub mod process;

use serde::{Deserialize, Serialize};

pub use inspection::Inspection;
pub use known::{KnownProvider, reads_certificates_below};
pub use platform::{Platform, Runtime, build_information};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Decision {
    /// Why the instance is tunnelled, if it is, and how to see inside.
    pub objection: Option<String>,
    pub terms: Terms,
}

/// How an instance that is decrypted treats servers. The proxy does the same in its place.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Terms {
    pub skips_verification: bool,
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

    /// Adds what a resource's own arguments call for. Returns whether that is anything new.
    pub fn add(&mut self, resource: Self) -> bool {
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
        self.objection = self.objection.take().or(resource.objection);
        self.terms.skips_verification |= resource.terms.skips_verification;
        self.terms.lacks_client_key |= resource.terms.lacks_client_key;
        flags(self) != before
    }
}

impl Terms {
    /// Whether it is like any other client, as far as the proxy's own handshake goes.
    pub fn are_usual(&self) -> bool {
        !self.skips_verification
    }
}

pub const NEVER_DECRYPTED: &str =
    "that provider looks at certificates or runs your own programs, so it is never decrypted.";
