//! Adds our CAs to the roots that a provider's block gives or names.
//!
//! The block is changed in memory alone. The files that are written have no credential: they are
//! copies of CA certificates, and a kubeconfig's clusters.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::kubeconfig::{self, KubeconfigOverlay};
use crate::capture::interception::{Form, ProviderInspection, Terms, extendable_roots};
use crate::capture::tls;

#[derive(Default)]
pub struct Amendments {
    /// The block's new values, by their pointers.
    pub changes: Vec<(String, Value)>,
    /// Each file or folder of roots, with the file that has them and ours.
    copies: Vec<(PathBuf, PathBuf)>,
    pub overlay: Option<KubeconfigOverlay>,
    /// Our CAs, as PEM.
    added: String,
    /// When each original was modified, as of the last `write`.
    stamps: Vec<Option<SystemTime>>,
}

impl Amendments {
    /// The names of their files start with `stem`.
    pub fn of(
        block: &Value,
        inspection: &ProviderInspection,
        stem: &Path,
        added: &str,
        proxy_url: &str,
    ) -> Self {
        let mut own = Self {
            added: added.to_owned(),
            ..Self::default()
        };
        for (at, form, text) in inspection.root_settings(block) {
            let place = stem.with_added_extension(own.changes.len().to_string());
            let value = match form {
                Form::Text => json!(format!("{text}\n{added}")),
                Form::Base64 => json!(BASE64_STANDARD.encode(format!("{text}\n{added}"))),
                Form::File(original) => {
                    own.copies.push((original, place.clone()));
                    json!(place.to_string_lossy())
                }
                Form::Folder(original) => {
                    own.copies.push((original, place.join("roots.pem")));
                    json!(place.to_string_lossy())
                }
            };
            own.changes.push((at, value));
        }
        if own.changes.is_empty()
            && let Some(named) = kubeconfig::in_block(block, inspection)
            && let Some(overlay) =
                KubeconfigOverlay::new(named.files.clone(), stem, added, proxy_url)
        {
            own.changes = named.changes(&overlay);
            own.overlay = Some(overlay);
        }
        own
    }

    pub fn applied_to(&self, block: &Value) -> Value {
        let mut block = block.clone();
        for (at, value) in &self.changes {
            if let Some(old) = block.pointer_mut(at) {
                old.clone_from(value);
            }
        }
        block
    }

    /// An apply may write the originals anew, and a provider may read them only when it first needs them.
    pub fn are_stale(&self) -> bool {
        self.stamps != self.current_stamps()
    }

    fn current_stamps(&self) -> Vec<Option<SystemTime>> {
        let kubeconfigs = self.overlay.iter().flat_map(|overlay| &overlay.files);
        let originals = self.copies.iter().map(|own| &own.0).chain(kubeconfigs);
        Vec::from_iter(originals.map(|file| file.metadata().ok()?.modified().ok()))
    }

    /// Returns the kubeconfig's servers. A file that can no longer be extended gives way to its original.
    pub fn write(&mut self) -> anyhow::Result<Vec<(String, Terms)>> {
        self.stamps = self.current_stamps();
        for (original, copy) in &self.copies {
            fs::create_dir_all(copy.parent().unwrap_or(copy))?;
            match extendable_roots(original) {
                Some(roots) => tls::write_whole(copy, &format!("{roots}\n{}", self.added), 0o600)?,
                None => fs::remove_file(copy).and_then(|()| symlink(original, copy))?,
            }
        }
        self.overlay
            .as_ref()
            .map_or(Ok(Vec::new()), KubeconfigOverlay::write)
    }
}
