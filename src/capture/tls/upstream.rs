//! Our side of the handshake with an API.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::Context;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{ResolvesClientCert, WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::CertifiedKey;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, DistinguishedName, Error,
    InconsistentKeys, RootCertStore, SignatureScheme,
};
use rustls_platform_verifier::Verifier;

use super::{parse_certificates, provider, read_pem};

/// Which servers are believed.
#[derive(Debug)]
pub struct Trust {
    /// Beside the system's roots; `None` believes everyone.
    extra_roots: Option<Vec<CertificateDer<'static>>>,
    with_system: bool,
    /// Built on first use, because reading the system's roots is most of a start-up.
    verifier: OnceLock<Result<Arc<dyn ServerCertVerifier>, Error>>,
}

impl Trust {
    pub fn system_and(mut extra_roots: Vec<CertificateDer<'static>>) -> Self {
        // One odd certificate in a bundle must not cost the rest.
        extra_roots.retain(|root| RootCertStore::empty().add(root.clone()).is_ok());
        Self {
            extra_roots: Some(extra_roots),
            with_system: true,
            verifier: OnceLock::new(),
        }
    }

    pub fn only(mut roots: Vec<CertificateDer<'static>>) -> Self {
        // Go refuses a root that has expired, and webpki does not look.
        roots.retain(|root| {
            x509_parser::parse_x509_certificate(root).is_ok_and(|(_, own)| own.validity.is_valid())
        });
        Self {
            with_system: false,
            ..Self::system_and(roots)
        }
    }

    pub fn everyone() -> Self {
        Self {
            with_system: true,
            extra_roots: None,
            verifier: OnceLock::new(),
        }
    }

    /// `chain` starts with the server's own certificate.
    pub fn accepts(&self, chain: &[CertificateDer], name: &str) -> bool {
        let verify =
            |((leaf, rest), name)| self.verify_server_cert(leaf, rest, &name, &[], UnixTime::now());
        let asked = chain.split_first().zip(ServerName::try_from(name).ok());
        matches!(asked.map(verify), Some(Ok(_)))
    }

    fn verifier(&self) -> Result<Option<&Arc<dyn ServerCertVerifier>>, Error> {
        let Some(roots) = &self.extra_roots else {
            return Ok(None);
        };
        let build = || -> Result<Arc<dyn ServerCertVerifier>, Error> {
            let roots = roots.iter().cloned();
            if self.with_system {
                return Ok(Arc::new(Verifier::new_with_extra_roots(roots, provider())?));
            }
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(roots);
            let built = WebPkiServerVerifier::builder_with_provider(store.into(), provider());
            Ok(built.build().map_err(|e| Error::General(e.to_string()))?)
        };
        self.verifier
            .get_or_init(build)
            .as_ref()
            .map(Some)
            .map_err(Clone::clone)
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(verifier) = self.verifier()? else {
            return Ok(ServerCertVerified::assertion());
        };
        match verifier.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // `openssl req -x509` marks a self-signed server certificate as a CA. Go accepts it
            // when it is itself the trusted root; webpki refuses it, after checking its dates.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if self.extra_roots.iter().flatten().any(|root| root == leaf) =>
            {
                verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verifier()?
            .map_or(Ok(HandshakeSignatureValid::assertion()), |verifier| {
                verifier.verify_tls12_signature(message, certificate, signature)
            })
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verifier()?
            .map_or(Ok(HandshakeSignatureValid::assertion()), |verifier| {
                verifier.verify_tls13_signature(message, certificate, signature)
            })
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider()
            .signature_verification_algorithms
            .supported_schemes()
    }
}

/// A client certificate with its key.
#[derive(Clone, Debug)]
pub struct Identity(Arc<CertifiedKey>);

impl Identity {
    /// Reads one PEM file that holds both.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        Self::from_pem(&read_pem(path)?, &path.display().to_string())
    }

    /// `name` says where the text is from.
    pub fn from_pem(text: &str, name: &str) -> anyhow::Result<Self> {
        let key = PrivateKeyDer::from_pem_slice(text.as_bytes()).ok();
        let key = key.with_context(|| {
            format!("{name} holds no unencrypted private key. Put the key and the certificate in one file: cat client.key client.pem")
        })?;
        // Not `CertifiedKey::from_der`, which refuses the X.509 v1 certificates that servers accept.
        let key = provider().key_provider.load_private_key(key);
        let key = key.with_context(|| format!("cannot use the key in {name}"))?;
        let chain = parse_certificates(text, name)?;
        Ok(Self(Arc::new(CertifiedKey::new(chain, key))))
    }

    /// Whether the text has a key that can be used, and its certificate. That cannot be told of an
    /// X.509 v1 certificate, which counts if there `is_no_other_key`.
    pub fn is_pair(text: &str, is_no_other_key: bool) -> bool {
        match Self::from_pem(text, "").map(|own| own.0.keys_match()) {
            Ok(Ok(())) => true,
            Err(_) | Ok(Err(Error::InconsistentKeys(InconsistentKeys::KeyMismatch))) => false,
            Ok(Err(_)) => is_no_other_key,
        }
    }

    pub fn is(&self, certificate: &CertificateDer) -> bool {
        self.0.cert.first().map(|own| &own[..]) == Some(certificate)
    }
}

/// How a server asked for a client certificate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CertificateRequest {
    /// It named the CAs that it accepts, so it is set up to identify clients that way.
    FromNamedAuthorities,
    /// It named none, as servers do that ask just in case.
    FromAnyone,
}

/// The TLS settings for one server. Reusing them resumes its sessions.
pub struct UpstreamTls {
    pub config: Arc<ClientConfig>,
    resolver: Arc<Resolver>,
}

impl UpstreamTls {
    pub fn new(trust: Arc<Trust>, identity: Option<Identity>) -> Result<Self, Error> {
        let resolver = Arc::new(Resolver {
            identity,
            request: OnceLock::new(),
        });
        let config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(trust)
            .with_client_cert_resolver(resolver.clone());
        Ok(Self {
            config: Arc::new(config),
            resolver,
        })
    }

    /// Whether the server has asked for a client certificate in any handshake so far.
    pub fn certificate_request(&self) -> Option<CertificateRequest> {
        self.resolver.request.get().map(|named| match &named[..] {
            [] => CertificateRequest::FromAnyone,
            _ => CertificateRequest::FromNamedAuthorities,
        })
    }

    /// The CAs that it named then. A Go client shows no certificate from another.
    pub fn named_authorities(&self) -> Vec<DistinguishedName> {
        self.resolver.request.get().cloned().unwrap_or_default()
    }
}

#[derive(Debug)]
struct Resolver {
    identity: Option<Identity>,
    request: OnceLock<Vec<DistinguishedName>>,
}

impl ResolvesClientCert for Resolver {
    fn resolve(&self, authorities: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let names = authorities.iter().map(|name| name.to_vec().into());
        self.request.get_or_init(|| names.collect());
        self.identity.as_ref().map(|identity| identity.0.clone())
    }

    fn has_certs(&self) -> bool {
        self.identity.is_some()
    }
}
