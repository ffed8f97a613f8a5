//! The CA's files: `ca.pem`, and `ca-key.pem` in PKCS #8.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use rcgen::KeyPair;

use super::authority::{Authority, self_signed};
use super::read_pem;

pub const CERTIFICATE_FILE: &str = "ca.pem";
const KEY_FILE: &str = "ca-key.pem";

pub fn default_folder() -> anyhow::Result<PathBuf> {
    let data = dirs::data_local_dir().context("no home folder for the CA; pass --ca-dir DIR")?;
    Ok(data.join("tfwire"))
}

impl Authority {
    /// Loads the CA in `folder`, and creates it there on first use.
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        let (certificate, key) = (folder.join(CERTIFICATE_FILE), folder.join(KEY_FILE));
        if !certificate.exists() {
            create(folder).with_context(|| {
                format!("cannot create a CA in {} (see --ca-dir)", folder.display())
            })?;
        }
        let load = || {
            Self::new(
                read_pem(&certificate)?,
                KeyPair::from_pem(&read_pem(&key)?)?,
            )
        };
        load().with_context(|| {
            format!(
                "the CA in {} is unusable (move {CERTIFICATE_FILE} and {KEY_FILE} away to get a new one)",
                folder.display()
            )
        })
    }
}

/// The certificate is written last, so that whoever sees it also finds its key.
fn create(folder: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(folder)?;
    let lock = File::create(folder.join("ca.lock"))?;
    lock.lock()?;
    if folder.join(CERTIFICATE_FILE).exists() {
        return Ok(());
    }
    let key_path = folder.join(KEY_FILE);
    if !key_path.exists() {
        write_whole(&key_path, &super::new_key()?.serialize_pem(), 0o600)?;
    }
    let key = KeyPair::from_pem(&read_pem(&key_path)?)?;
    write_whole(&folder.join(CERTIFICATE_FILE), &self_signed(&key)?, 0o644)
}

/// Other processes see the whole file or none.
pub fn write_whole(path: &Path, text: &str, mode: u32) -> anyhow::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    #[cfg(unix)]
    file.as_file()
        .set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))?;
    #[cfg(not(unix))]
    let _ = mode;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}
