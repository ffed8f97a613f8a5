//! Makes a child trust our CA beside the roots that it already trusted.

use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::Context;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::tls::{self, read_certificates};

/// Variables that name a PEM file and replace `SSL_CERT_FILE` for some client. They are extended
/// only when set: `AWS_CA_BUNDLE`, for one, changes how the AWS SDK builds its client.
const FILE_VARIABLES: &[&str] = &[
    "AWS_CA_BUNDLE",
    "BAO_CACERT",
    "BOUNDARY_CACERT",
    "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
    "CONSUL_CACERT",
    "CONSUL_CA_FILE",
    "NOMAD_CACERT",
    "OS_CACERT",
    "VAULT_CACERT",
];
/// Variables that hold the PEM text itself.
const TEXT_VARIABLES: &[&str] = &[
    "BAO_CACERT_BYTES",
    "CONSUL_CACERT_PEM",
    "KUBE_CLUSTER_CA_CERT_DATA",
    "VAULT_CACERT_BYTES",
];
/// Folders of roots, each with the file variable that takes precedence over it.
const FOLDER_VARIABLES: &[(&str, &str)] = &[
    ("BAO_CAPATH", "BAO_CACERT"),
    ("CONSUL_CAPATH", "CONSUL_CACERT"),
    ("NOMAD_CAPATH", "NOMAD_CACERT"),
    ("VAULT_CAPATH", "VAULT_CACERT"),
];
/// Always set, since the programs that read them do not all read `SSL_CERT_FILE`.
const GENERAL_VARIABLES: &[&str] = &[
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
];

type Roots = Vec<CertificateDer<'static>>;
pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// Writes bundles of some roots plus our CA. They are named after their content and stay in the
/// CA's folder, so that exported variables outlive a restart of `listen`.
pub struct Bundles {
    ca: CertificateDer<'static>,
    folder: PathBuf,
}

impl Bundles {
    pub fn new(ca_folder: &Path) -> anyhow::Result<Self> {
        let ca = read_certificates(&ca_folder.join(tls::CERTIFICATE_FILE))?.swap_remove(0);
        let folder = std::path::absolute(ca_folder)?.join("bundles");
        Ok(Self { ca, folder })
    }

    /// Every variable that a child needs, given what `inherited` holds.
    pub fn variables(&self, inherited: Lookup) -> anyhow::Result<Vec<(OsString, OsString)>> {
        let system = self.write(rustls_native_certs::load_native_certs().certs)?;
        let mut variables = self.overrides(inherited)?;
        for &name in GENERAL_VARIABLES {
            let own = roots_in(inherited, name).filter(|_| name != "SSL_CERT_FILE");
            let path = own.map_or(Ok(system.clone()), |roots| self.write(roots))?;
            variables.push((name.into(), path));
        }
        Ok(variables)
    }

    /// New values for the variables that would hide our CA from a provider. One that names an
    /// unreadable file is left alone, so that the provider reports it as it would have.
    pub fn overrides(&self, inherited: Lookup) -> anyhow::Result<Vec<(OsString, OsString)>> {
        let mut variables = Vec::new();
        for &name in FILE_VARIABLES.iter().chain(TEXT_VARIABLES) {
            let Some(roots) = roots_in(inherited, name).filter(|r| !r.contains(&self.ca)) else {
                continue;
            };
            let value = if holds_text(inherited, name) {
                self.text(roots).into()
            } else {
                self.write(roots)?
            };
            variables.push((name.into(), value));
        }
        for &(folder, file) in FOLDER_VARIABLES {
            if let (Some(roots), None) = (roots_in(inherited, folder), inherited(file)) {
                variables.push((file.into(), self.write(roots)?));
            }
        }
        Ok(variables)
    }

    fn text(&self, mut roots: Roots) -> String {
        if !roots.contains(&self.ca) {
            roots.push(self.ca.clone());
        }
        let blocks: Vec<_> = roots
            .iter()
            .map(|root| pem::Pem::new("CERTIFICATE", &root[..]))
            .collect();
        pem::encode_many_config(
            &blocks,
            pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF),
        )
    }

    fn write(&self, roots: Roots) -> anyhow::Result<OsString> {
        let text = self.text(roots);
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        let path = self.folder.join(format!("{:016x}.pem", hasher.finish()));
        if !fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
            let written = fs::create_dir_all(&self.folder).map_err(Into::into);
            written
                .and_then(|()| tls::write_whole(&path, &text, 0o644))
                .with_context(|| {
                    format!("cannot write to {} (see --ca-dir)", self.folder.display())
                })?;
        }
        Ok(path.into())
    }
}

/// The roots that the environment has a child trust beyond the system's. We verify APIs with them
/// in its place.
pub fn inherited_roots(inherited: Lookup) -> Roots {
    let folders = FOLDER_VARIABLES.iter().map(|(folder, _)| folder);
    let names = FILE_VARIABLES.iter().chain(TEXT_VARIABLES).chain(folders);
    let mut roots: Roots = names
        .filter_map(|name| roots_in(inherited, name))
        .flatten()
        .collect();
    // Go reads the system's folder even when `SSL_CERT_FILE` is set; rustls does not.
    if inherited("SSL_CERT_FILE").is_some() && inherited("SSL_CERT_DIR").is_none() {
        roots.extend(roots_in_folder(Path::new("/etc/ssl/certs")));
    }
    roots
}

fn roots_in(inherited: Lookup, name: &str) -> Option<Roots> {
    let value = inherited(name)?;
    let path = Path::new(&value);
    let roots = if holds_text(inherited, name) {
        CertificateDer::pem_slice_iter(value.as_encoded_bytes())
            .flatten()
            .collect()
    } else if path.is_dir() {
        roots_in_folder(path)
    } else {
        read_certificates(path).ok()?
    };
    (!roots.is_empty()).then_some(roots)
}

/// By the value rather than the name, because `OS_CACERT` takes either.
fn holds_text(inherited: Lookup, name: &str) -> bool {
    inherited(name).is_some_and(|value| value.to_string_lossy().contains("-----BEGIN"))
}

fn roots_in_folder(folder: &Path) -> Roots {
    rustls_native_certs::load_certs_from_paths(None, Some(folder)).certs
}
