//! Issues the certificates that clients see. The extensions are those that Go, Apple's platforms
//! and OpenSSL's strict mode (Python 3.13) insist on.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Context;
use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{NoClientAuth, NoServerSessionStorage};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{DigitallySignedStruct, ServerConfig, SignatureScheme};
use time::{Duration, OffsetDateTime};

use super::{Trust, provider, random};

const CACHED_LEAVES: usize = 4096;
/// X.509's upper bound for a common name.
const COMMON_NAME_LIMIT: usize = 64;

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    /// One key serves every leaf and never leaves memory.
    leaf_key: KeyPair,
    leaves: Mutex<HashMap<String, Arc<CertifiedKey>>>,
}

impl Authority {
    pub(super) fn new(certificate_pem: String, key: KeyPair) -> anyhow::Result<Self> {
        let certificate = CertificateDer::from_pem_slice(certificate_pem.as_bytes())?;
        pair(certificate.clone(), &key).context("the key does not belong to the certificate")?;
        Ok(Self {
            issuer: Issuer::from_ca_cert_der(&certificate, key)?,
            leaf_key: super::new_key()?,
            leaves: Mutex::default(),
        })
    }

    /// One whose key never leaves memory, with its certificate as PEM.
    pub fn temporary() -> anyhow::Result<(Self, String)> {
        let key = super::new_key()?;
        let certificate = self_signed(&key)?;
        Ok((Self::new(certificate.clone(), key)?, certificate))
    }

    /// Serves `host`, a name or an IP address, with these ALPN protocols.
    pub fn server_config(&self, host: &str, alpn: &[&[u8]]) -> anyhow::Result<Arc<ServerConfig>> {
        self.config(host, alpn, Arc::new(NoClientAuth))
    }

    /// As `server_config`, and asks whether the client has a certificate from one of `authorities`.
    pub fn asking_config(
        &self,
        host: &str,
        alpn: &[&[u8]],
        authorities: Vec<rustls::DistinguishedName>,
    ) -> anyhow::Result<Arc<ServerConfig>> {
        self.config(host, alpn, Arc::new(AnyClientCertificate(authorities)))
    }

    /// Whether this system's own verifier accepts our certificates.
    pub fn is_installed(&self) -> bool {
        const HOST: &str = "tfwire.invalid";
        let is_trusted =
            |leaf: Arc<CertifiedKey>| Trust::system_and(Vec::new()).accepts(&leaf.cert, HOST);
        self.leaf(HOST).is_ok_and(is_trusted)
    }

    fn config(
        &self,
        host: &str,
        alpn: &[&[u8]],
        clients: Arc<dyn ClientCertVerifier>,
    ) -> anyhow::Result<Arc<ServerConfig>> {
        let mut config = ServerConfig::builder_with_provider(super::serving_provider())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(clients)
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(self.leaf(host)?)));
        config.alpn_protocols = alpn.iter().map(|protocol| protocol.to_vec()).collect();
        // Go does not resume sessions, so tickets would be wasted work.
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        Ok(Arc::new(config))
    }

    fn leaf(&self, host: &str) -> anyhow::Result<Arc<CertifiedKey>> {
        let mut leaves = self.leaves.lock();
        if let Some(leaf) = leaves.get(host) {
            return Ok(leaf.clone());
        }
        let mut params = parameters(&[host], host, Duration::days(199))?;
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let certificate = params.signed_by(&self.leaf_key, &self.issuer)?;
        let leaf = Arc::new(pair(certificate.into(), &self.leaf_key)?);
        if leaves.len() >= CACHED_LEAVES {
            leaves.clear();
        }
        leaves.insert(host.to_owned(), leaf.clone());
        Ok(leaf)
    }
}

/// A CA certificate for `key`, as PEM.
pub(super) fn self_signed(key: &KeyPair) -> anyhow::Result<String> {
    // Verifiers look roots up by name, so two of our CAs in one bundle must not share one.
    let name = format!("tfwire CA {:08x}", u32::from_be_bytes(random()?));
    let mut params = parameters(&[], &name, Duration::days(3650))?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    // Once it is installed, it can vouch for no signed code or mail.
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    Ok(params.self_signed(key)?.pem())
}

fn parameters(hosts: &[&str], name: &str, life: Duration) -> anyhow::Result<CertificateParams> {
    let mut params = CertificateParams::new(Vec::from_iter(hosts.iter().map(|&h| h.to_owned())))?;
    params.distinguished_name = DistinguishedName::new();
    params
        .distinguished_name
        .push(DnType::OrganizationName, "tfwire");
    if name.len() < COMMON_NAME_LIMIT {
        params.distinguished_name.push(DnType::CommonName, name);
    }
    params.serial_number = Some(random::<16>()?.to_vec().into());
    // Backdated for clients whose clock is behind.
    params.not_before = OffsetDateTime::now_utc() - Duration::days(2);
    params.not_after = params.not_before + life;
    Ok(params)
}

fn pair(
    certificate: CertificateDer<'static>,
    key: &KeyPair,
) -> Result<CertifiedKey, rustls::Error> {
    let key = PrivatePkcs8KeyDer::from(key.serialize_der());
    CertifiedKey::from_der(vec![certificate], key.into(), &provider())
}

/// Only learns which certificate a client has. The proxy's password is what lets it use one.
#[derive(Debug)]
struct AnyClientCertificate(Vec<rustls::DistinguishedName>);

impl ClientCertVerifier for AnyClientCertificate {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[rustls::DistinguishedName] {
        &self.0
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider()
            .signature_verification_algorithms
            .supported_schemes()
    }
}
