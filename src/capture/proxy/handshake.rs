//! Our TLS handshake with the API, which decides whether a tunnel can be decrypted.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustls::CertificateError;
use rustls::pki_types::CertificateDer;
use tokio::io::AsyncBufReadExt;

use super::dial::Dialled;
use super::failure::tls_error;
use super::greeting::{HTTP1, HTTP2};
use super::hosts::{Host, TunnelReason};
use crate::capture::tls::CertificateRequest;

/// Why we cannot stand in for the client.
pub struct Obstacle {
    pub reason: TunnelReason,
    /// Whether the next connection would meet it too.
    pub lasting: bool,
}

impl From<io::Error> for Obstacle {
    fn from(error: io::Error) -> Self {
        use rustls::Error::InvalidCertificate;

        let reason = match tls_error(&error) {
            Some(InvalidCertificate(
                CertificateError::UnknownIssuer | CertificateError::Other(_),
            )) => TunnelReason::Unverified("no trusted CA signed it".into()),
            Some(InvalidCertificate(cause)) => TunnelReason::Unverified(cause.to_string()),
            _ => TunnelReason::Incompatible(error.to_string()),
        };
        Self {
            reason,
            lasting: tls_error(&error).is_some(),
        }
    }
}

pub struct Secured {
    pub dialled: Dialled,
    /// The HTTP version that the API chose.
    pub protocol: Option<&'static [u8]>,
    pub chain: Vec<CertificateDer<'static>>,
}

pub async fn handshake(
    dialled: Dialled,
    host: &Host,
    name: &str,
    offered: Vec<Vec<u8>>,
) -> Result<Secured, Obstacle> {
    let lasting = |reason| Obstacle {
        reason,
        lasting: true,
    };
    let secured = dialled.secure(&host.tls, name, offered).await;
    let request = host
        .tls
        .certificate_request()
        .filter(|_| !host.has_identity);
    let mut secured = match (secured, request) {
        (Err(error), None) => return Err(error.into()),
        (Err(error), _)
            if matches!(
                tls_error(&error),
                Some(rustls::Error::InvalidCertificate(_))
            ) =>
        {
            return Err(error.into());
        }
        (Err(_), Some(_)) | (_, Some(CertificateRequest::FromNamedAuthorities)) => {
            return Err(lasting(TunnelReason::ClientCertificate));
        }
        (Ok(secured), _) => secured,
    };
    if request.is_some() && !host.certificate_optional.load(Relaxed) {
        // In TLS 1.3 the server refuses a missing certificate only after our side is done.
        let handshake_time = Duration::from_micros(secured.timing.tls_us.unwrap_or(0));
        let patience = handshake_time * 2 + Duration::from_millis(150);
        if let Ok(Err(_) | Ok([])) = tokio::time::timeout(patience, secured.stream.fill_buf()).await
        {
            return Err(lasting(TunnelReason::ClientCertificate));
        }
        host.certificate_optional.store(true, Relaxed);
    }
    let agreed = match secured.stream.get_ref().1.alpn_protocol() {
        None => None,
        Some(HTTP1) => Some(HTTP1),
        Some(HTTP2) => Some(HTTP2),
        Some(_) => {
            return Err(lasting(TunnelReason::Incompatible(
                "it speaks no HTTP/1.1 or HTTP/2".into(),
            )));
        }
    };
    let chain = secured.stream.get_ref().1.peer_certificates();
    Ok(Secured {
        chain: chain.unwrap_or_default().to_vec(),
        dialled: secured.boxed(),
        protocol: agreed,
    })
}
