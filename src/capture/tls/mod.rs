//! Certificates: our own authority, and what we trust and present upstream.

mod authority;
mod store;
mod upstream;

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, ensure};
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

pub use authority::Authority;
pub use store::{CERTIFICATE_FILE, default_folder, write_whole};
pub use upstream::{CertificateRequest, Identity, Trust, UpstreamTls};

/// X25519 comes first because it makes a new connection much cheaper than the alternatives.
pub fn provider() -> Arc<CryptoProvider> {
    use aws_lc_rs::kx_group::{SECP256R1, SECP384R1, X25519};

    static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
        Arc::new(CryptoProvider {
            kx_groups: vec![X25519, SECP256R1, SECP384R1],
            ..aws_lc_rs::default_provider()
        })
    });
    PROVIDER.clone()
}

/// For our side of a client's handshake. A rustls server that has P-384 insists on it, at the price
/// of a second round trip. Every client has P-256.
fn serving_provider() -> Arc<CryptoProvider> {
    let mut serving = Arc::unwrap_or_clone(provider());
    serving
        .kx_groups
        .retain(|group| group.name() != rustls::NamedGroup::secp384r1);
    serving.into()
}

/// Not rcgen's default, P-384, with which a signature costs as much as the rest of a handshake.
fn new_key() -> Result<rcgen::KeyPair, rcgen::Error> {
    rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

/// Every certificate in a PEM file; at least one.
pub fn read_certificates(path: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    parse_certificates(&read_pem(path)?, &path.display().to_string())
}

/// `name` says where the text is from.
pub fn parse_certificates(text: &str, name: &str) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(text.as_bytes())
        .collect::<Result<_, _>>()
        .with_context(|| format!("{name} is not valid PEM"))?;
    ensure!(
        !certificates.is_empty(),
        "{name} holds no PEM certificate. For a DER file: openssl x509 -inform der -in FILE"
    );
    Ok(certificates)
}

pub fn to_pem(certificates: &[CertificateDer]) -> String {
    let blocks = certificates.iter();
    let blocks = Vec::from_iter(blocks.map(|own| pem::Pem::new("CERTIFICATE", &own[..])));
    let config = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    pem::encode_many_config(&blocks, config)
}

pub fn read_pem(path: &Path) -> anyhow::Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// As providers read the path of a certificate.
pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// Unpredictable bytes.
pub fn random<const N: usize>() -> anyhow::Result<[u8; N]> {
    let mut bytes = [0; N];
    let filled = provider().secure_random.fill(&mut bytes);
    filled
        .ok()
        .context("the system's random generator failed")?;
    Ok(bytes)
}
