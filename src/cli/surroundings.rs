//! What a session needs of the machine, and what it falls back on where that is missing.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::TempDir;

use super::proxy_args::ProxyArgs;
use super::say;
use crate::capture::process::trust::Bundles;
use crate::capture::process::variables::Variables;
use crate::capture::process::{environment, scratch};
use crate::capture::tls::{self, Authority};
use crate::recording::{self, Recorder, Room};

/// With fewer, a command's idle connections could use up all that the proxy can hold.
const FEWEST_FILES: u64 = 256;
/// For the recording, name lookups and the like.
const RESERVED_FILES: u64 = 32;

/// Marks a failure that is the machine's and not the user's. `run` goes on without a session.
#[derive(Debug, thiserror::Error)]
#[error("tfwire cannot work here")]
pub struct Unavailable;

/// How many clients the proxy can serve at once, with a socket to the API for each.
pub fn connection_limit(is_for_command: bool) -> anyhow::Result<usize> {
    #[cfg(unix)]
    let files = crate::capture::process::signals::widen_limits();
    #[cfg(not(unix))]
    let files = u64::MAX;
    if is_for_command && files < FEWEST_FILES {
        let advice = format!(
            "only {files} files may be open, and it needs {FEWEST_FILES}. Raise `ulimit -n`"
        );
        return Err(anyhow::Error::msg(advice).context(Unavailable));
    }
    let connections = files.saturating_sub(RESERVED_FILES) / 2;
    Ok(connections.clamp(1, 1 << 20) as usize)
}

/// Where the CA is. What could not be written to its usual place lasts until this is dropped.
pub struct Certificates {
    pub folder: PathBuf,
    temporary: Option<TempDir>,
}

impl Certificates {
    /// Also returns the variables that make a client use the proxy at `url`, and trust it. Those of
    /// single providers also get `private_ca`, which lasts for one run.
    pub fn open(
        args: &ProxyArgs,
        url: &str,
        private_ca: Option<&str>,
    ) -> anyhow::Result<(Self, Authority, Variables)> {
        let mut temporary = None;
        let usual = args.ca_folder();
        let must_be_used = args.ca_dir.is_some()
            || (usual.as_ref()).is_ok_and(|folder| folder.join(tls::CERTIFICATE_FILE).exists());
        let opened = usual.and_then(|folder| Ok((Authority::open(&folder)?, folder)));
        let (authority, folder) = match opened {
            Err(why) if !must_be_used => {
                let folder = temporary.insert(temporary_folder()?).path().to_owned();
                say(format_args!("using a CA for this run alone: {why:#}"));
                (Authority::open(&folder).context(Unavailable)?, folder)
            }
            opened => opened?,
        };
        let variables_below = |parent: &Path| {
            let mut bundles = Bundles::new(&folder, parent, Path::new("."))?;
            if let Some(pem) = private_ca {
                bundles = bundles.with_private(pem, parent)?;
            }
            environment::variables(url, &bundles, &|name| env::var_os(name))
        };
        if private_ca.is_some() && temporary.is_none() {
            temporary = Some(temporary_folder()?);
        }
        let parent = temporary.as_ref().map_or(&*folder, TempDir::path);
        let variables = match variables_below(parent) {
            Err(_) if temporary.is_none() => {
                variables_below(temporary.insert(temporary_folder()?).path())
            }
            variables => variables,
        };
        let variables = variables.context(Unavailable)?;
        let folder = std::path::absolute(folder)?;
        Ok((Self { folder, temporary }, authority, variables))
    }

    pub fn bundle_folder(&self) -> &Path {
        self.temporary_folder().unwrap_or(&self.folder)
    }

    pub fn temporary_folder(&self) -> Option<&Path> {
        self.temporary.as_ref().map(TempDir::path)
    }
}

/// Records to `path`. Without one, a working folder that is read-only or nearly full gives way to a
/// temporary one.
pub fn recorder(
    path: Option<&Path>,
    create: impl Fn(Option<&Path>) -> anyhow::Result<Recorder>,
) -> anyhow::Result<Recorder> {
    let has_room = |folder: &Path| Room::for_path(folder).claim(0, 1);
    let created = match has_room(recording::FOLDER.as_ref()) {
        Err(why) if path.is_none() && has_room(&env::temp_dir()).is_ok() => Err(why.into()),
        _ => create(path),
    };
    match created {
        Err(why) if path.is_none() => {
            let path = temporary_folder()?.keep().join("recording.jsonl");
            say(format_args!("recording to {}: {why:#}", path.display()));
            create(Some(&path)).context(Unavailable)
        }
        created => created,
    }
}

fn temporary_folder() -> anyhow::Result<TempDir> {
    scratch::private_folder().context(Unavailable)
}
