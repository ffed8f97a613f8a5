//! Makes a child trust our CA beside the roots that it already trusted.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::tool_roots;
use crate::capture::tls::{self, read_certificates};
use crate::wire::hash::hash;

/// Variables that name a PEM file and replace `SSL_CERT_FILE` for some client. They are extended
/// only when set: `AWS_CA_BUNDLE`, for one, changes how the AWS SDK builds its client.
const FILE_VARIABLES: &[&str] = &[
    "AWS_CA_BUNDLE",
    "BAO_CACERT",
    "BOUNDARY_CACERT",
    "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
    "CONSUL_CACERT",
    "CONSUL_CA_FILE",
    "NIX_SSL_CERT_FILE",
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

/// Where Go and OpenSSL look for the system's bundle. The first that exists counts.
const SYSTEM_BUNDLES: &[&str] = &[
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/tls/cacert.pem",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

type Roots = Vec<CertificateDer<'static>>;
pub type TrustLookup<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// Writes bundles of some roots plus our CA. They are named after their content and stay in the
/// CA's folder, so that exported variables outlive a restart of `listen`.
pub struct Bundles {
    ca: CertificateDer<'static>,
    folder: PathBuf,
    /// Where the child works, which relative paths in its variables start from.
    directory: PathBuf,
    /// A further CA for the variables of single providers, and the folder for those bundles.
    private: Option<(CertificateDer<'static>, PathBuf)>,
}

impl Bundles {
    /// The bundles go below `parent`, which is the CA's folder unless that is read-only.
    pub fn new(ca_folder: &Path, parent: &Path, directory: &Path) -> anyhow::Result<Self> {
        let ca = read_certificates(&ca_folder.join(tls::CERTIFICATE_FILE))?.swap_remove(0);
        let folder = std::path::absolute(parent)?.join("bundles");
        let directory = directory.to_owned();
        Ok(Self {
            ca,
            folder,
            directory,
            private: None,
        })
    }

    /// That CA signs for the servers that only such a variable vouches for, so that a client which does not
    /// read the variable still refuses them.
    pub fn with_private(self, pem: &str, folder: &Path) -> anyhow::Result<Self> {
        let ca = tls::parse_certificates(pem, "")?.swap_remove(0);
        Ok(Self {
            private: Some((ca, folder.join("bundles"))),
            ..self
        })
    }

    /// Every variable that a child needs, given what `inherited` holds.
    pub fn variables(&self, inherited: TrustLookup) -> anyhow::Result<Vec<(OsString, OsString)>> {
        let roots_in = |name| roots_in(inherited, name, &self.directory);
        let mut system = rustls_native_certs::load_native_certs().certs;
        system.extend(hidden_system_roots(inherited));
        let with_system = |own: Roots| self.write([&system[..], &own[..]].concat());
        let plain = with_system(Roots::new())?;
        let mut variables = self.overrides(inherited)?;
        for &name in GENERAL_VARIABLES {
            let own = roots_in(name).filter(|_| name != "SSL_CERT_FILE");
            let path = match (own, name) {
                (Some(own), _) => self.write(own)?,
                (None, "GIT_SSL_CAINFO") => match roots_in_files(&tool_roots::git_files()) {
                    own if own.is_empty() => plain.clone(),
                    own => with_system(own)?,
                },
                // Python's requests falls back on curl's variable.
                (None, "REQUESTS_CA_BUNDLE") => {
                    roots_in("CURL_CA_BUNDLE").map_or(Ok(plain.clone()), |own| self.write(own))?
                }
                (None, _) => plain.clone(),
            };
            variables.push((name.into(), path));
        }
        let profiles = roots_in_files(&tool_roots::aws_files(inherited));
        if !profiles.is_empty() && inherited("AWS_CA_BUNDLE").is_none_or(|file| file.is_empty()) {
            variables.push((
                "AWS_CA_BUNDLE".into(),
                self.write_for_provider([system, profiles].concat())?,
            ));
        }
        Ok(variables)
    }

    /// New values for the variables that would hide our CA from a provider. One that names an
    /// unreadable file is left alone, so that the provider reports it as it would have.
    fn overrides(&self, inherited: TrustLookup) -> anyhow::Result<Vec<(OsString, OsString)>> {
        let roots_in = |name| roots_in(inherited, name, &self.directory);
        let mut variables = Vec::new();
        for &name in FILE_VARIABLES.iter().chain(TEXT_VARIABLES) {
            let lacks_ours = |roots: &Roots| self.private.is_some() || !roots.contains(&self.ca);
            let Some(roots) = roots_in(name).filter(lacks_ours) else {
                continue;
            };
            let value = if holds_text(inherited, name) {
                self.text(self.with_private_ca(roots)).into()
            } else {
                self.write_for_provider(roots)?
            };
            variables.push((name.into(), value));
        }
        for &(folder, file) in FOLDER_VARIABLES {
            if let (Some(roots), None) = (roots_in(folder), inherited(file)) {
                variables.push((file.into(), self.write_for_provider(roots)?));
            }
        }
        Ok(variables)
    }

    fn text(&self, mut roots: Roots) -> String {
        roots.push(self.ca.clone());
        let mut seen = std::collections::HashSet::new();
        roots.retain(|root| seen.insert(root.clone()));
        tls::to_pem(&roots)
    }

    fn with_private_ca(&self, mut roots: Roots) -> Roots {
        roots.extend(self.private.iter().map(|(ca, _)| ca.clone()));
        roots
    }

    fn write_for_provider(&self, roots: Roots) -> anyhow::Result<OsString> {
        let folder = self
            .private
            .as_ref()
            .map_or(&self.folder, |(_, folder)| folder);
        self.write_to(folder, self.with_private_ca(roots))
    }

    fn write(&self, roots: Roots) -> anyhow::Result<OsString> {
        self.write_to(&self.folder, roots)
    }

    fn write_to(&self, folder: &Path, roots: Roots) -> anyhow::Result<OsString> {
        let text = self.text(roots);
        let path = folder.join(format!("{:016x}.pem", hash(&text)));
        if !fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
            let written = fs::create_dir_all(folder).map_err(Into::into);
            written
                .and_then(|()| tls::write_whole(&path, &text, 0o644))
                .with_context(|| format!("cannot write to {} (see --ca-dir)", folder.display()))?;
        }
        Ok(path.into())
    }
}

/// The roots that the environment gives to single providers. We verify APIs with them in their place.
pub fn providers_roots(inherited: TrustLookup) -> Roots {
    let folders = FOLDER_VARIABLES.iter().map(|(folder, _)| folder);
    let names = FILE_VARIABLES.iter().chain(TEXT_VARIABLES).chain(folders);
    let mut roots: Roots = names
        .filter_map(|name| roots_in(inherited, name, Path::new(".")))
        .flatten()
        .collect();
    roots.extend(roots_in_files(&tool_roots::aws_files(inherited)));
    roots
}

/// With either variable set, rustls reads nothing else. Go still reads the system's bundle or its
/// folder, and git and Python's requests heed neither variable.
pub fn hidden_system_roots(inherited: TrustLookup) -> Roots {
    if inherited("SSL_CERT_FILE").is_none() && inherited("SSL_CERT_DIR").is_none() {
        return Roots::new();
    }
    let bundle = SYSTEM_BUNDLES.iter().map(Path::new).find(|p| p.exists());
    let folder = Path::new("/etc/ssl/certs");
    let folder = inherited("SSL_CERT_DIR").is_none().then_some(folder);
    rustls_native_certs::load_certs_from_paths(bundle, folder).certs
}

fn roots_in_files(files: &[PathBuf]) -> Roots {
    let readable = files.iter().filter_map(|file| read_certificates(file).ok());
    readable.flatten().collect()
}

fn roots_in(inherited: TrustLookup, name: &str, directory: &Path) -> Option<Roots> {
    let value = inherited(name).filter(|value| !value.is_empty())?;
    let path = &directory.join(&value);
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
fn holds_text(inherited: TrustLookup, name: &str) -> bool {
    inherited(name).is_some_and(|value| value.to_string_lossy().contains("-----BEGIN"))
}

fn roots_in_folder(folder: &Path) -> Roots {
    rustls_native_certs::load_certs_from_paths(None, Some(folder)).certs
}
