//! `.tfwire/`, where recordings go by default.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use time::macros::format_description;

use crate::exchange::Timestamp;

const FOLDER: &str = ".tfwire";

/// The recording that a command reads when it is given none.
pub fn newest() -> anyhow::Result<PathBuf> {
    let entries = fs::read_dir(FOLDER).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|e| e == "jsonl"))
        .max_by_key(|path| {
            (
                fs::metadata(path).and_then(|m| m.modified()).ok(),
                path.clone(),
            )
        })
        .context(
            "no recording in .tfwire/. Name a file, or make one: tfwire run -- terraform apply",
        )
}

/// Creates `path`, or a file in the default folder that is named after the time.
pub(super) fn create(path: Option<&Path>, now: Timestamp) -> anyhow::Result<(PathBuf, File)> {
    if let Some(path) = path {
        return match create_private(path) {
            Ok(file) => Ok((path.to_owned(), file)),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => bail!(
                "{} already exists. Choose another name, or pass --overwrite",
                path.display()
            ),
            Err(error) => Err(error).context(format!("cannot create {}", path.display())),
        };
    }

    let advice = "cannot write to .tfwire/ (use --record FILE to record elsewhere)";
    let folder = Path::new(FOLDER);
    fs::create_dir_all(folder).context(advice)?;
    let ignore = folder.join(".gitignore");
    if !ignore.exists() {
        fs::write(ignore, "*\n").context(advice)?;
    }
    let format = format_description!("[year][month][day]-[hour][minute][second]");
    let stamp = now.calendar().format(format)?;
    let mut path = folder.join(format!("{stamp}.jsonl"));
    let mut attempt = 1;
    loop {
        match create_private(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
            created => return Ok((path, created.context(advice)?)),
        }
        path = folder.join(format!("{stamp}_{attempt}.jsonl"));
    }
}

fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.append(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path)
}
