//! Decides, before a client's first handshake, whether its connections may be decrypted.
//!
//! A client that refuses our certificate has already failed its call, and one that only looks at
//! the certificate gets a wrong answer. So a client is decrypted only if all that can be seen of it
//! says that it will accept our CA.

mod known;
mod own_roots;
mod platform;
pub mod process;

use serde::{Deserialize, Serialize};

pub use known::{KnownProvider, reads_certificates_below};
pub use own_roots::Inspection;
pub use platform::{Platform, Runtime, build_information};

/// From the least careful to the most.
#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub enum Decision {
    /// A client with a certificate of its own is still tunnelled to a server that asks for one.
    Decrypt { has_client_certificate: bool },
    /// With the reason, and how to see inside.
    Tunnel(String),
}

pub const NEVER_DECRYPTED: &str =
    "that provider looks at certificates or runs your own programs, so it is never decrypted.";
