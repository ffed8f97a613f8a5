//! `.tfwire/`, where recordings go by default.

use std::cmp::Reverse;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use time::macros::format_description;

use crate::model::exchange::Timestamp;

pub const FOLDER: &str = ".tfwire";

/// The recording that a command reads when it is given none.
pub fn newest() -> anyhow::Result<PathBuf> {
    let first = newest_first().into_iter().next();
    first.context(
        "no recording in .tfwire/. Name a file, or make one: tfwire run -- terraform apply",
    )
}

pub fn newest_first() -> Vec<PathBuf> {
    let entries = fs::read_dir(FOLDER).into_iter().flatten().flatten();
    let paths = entries.map(|entry| entry.path());
    let mut paths =
        Vec::from_iter(paths.filter(|path| path.extension().is_some_and(|e| e == "jsonl")));
    paths.sort_by_cached_key(|path| {
        Reverse((
            fs::metadata(path).and_then(|m| m.modified()).ok(),
            path.clone(),
        ))
    });
    paths
}

/// Creates `path`, or a file in the default folder that is named after the time. There is no file
/// if the disk is full, which must not keep an apply from starting.
pub(super) fn create(
    path: Option<&Path>,
    overwrite: bool,
    now: Timestamp,
) -> anyhow::Result<(PathBuf, Option<File>)> {
    use io::ErrorKind::{AlreadyExists, QuotaExceeded, StorageFull};

    let (path, created) = match path {
        Some(path) => {
            if overwrite && fs::metadata(path).is_ok_and(|old| old.is_file()) {
                fs::remove_file(path)
                    .with_context(|| format!("cannot replace {}", path.display()))?;
            }
            (path.to_owned(), create_private(path))
        }
        None => create_default(now)?,
    };
    let name = path.display();
    match created {
        Ok(file) => Ok((path, Some(file))),
        Err(error) => match error.kind() {
            StorageFull | QuotaExceeded => Ok((path, None)),
            AlreadyExists if path.is_file() => {
                bail!("{name} already exists. Choose another name, or pass --overwrite")
            }
            AlreadyExists => bail!("cannot record to {name}: it is not a regular file"),
            _ => bail!("cannot create {name}: {error}. Choose another place with --record FILE"),
        },
    }
}

fn create_default(now: Timestamp) -> anyhow::Result<(PathBuf, io::Result<File>)> {
    let folder = Path::new(FOLDER);
    let ignore = folder.join(".gitignore");
    let prepared = fs::create_dir_all(folder).and_then(|()| match fs::metadata(&ignore) {
        Ok(existing) if existing.len() > 0 => Ok(()),
        _ => fs::write(&ignore, "*\n"),
    });
    let format = format_description!("[year][month][day]-[hour][minute][second]");
    let stamp = now.calendar().format(format)?;
    let mut path = folder.join(format!("{stamp}.jsonl"));
    if let Err(error) = prepared {
        return Ok((path, Err(error)));
    }
    let mut attempt = 1;
    loop {
        match create_private(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
            created => return Ok((path, created)),
        }
        path = folder.join(format!("{stamp}_{attempt}.jsonl"));
    }
}

pub fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.append(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.open(path)
}
