//! Temporary folders that do not depend on `TMPDIR` being usable.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::Context;
use tempfile::TempDir;

/// A socket's path holds 104 bytes on macOS. This leaves room for our folder and a provider's name.
const LONGEST_PARENT: usize = 64;

/// A folder that only this user can enter, with some space, and a path short enough for sockets.
pub fn private_folder() -> anyhow::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("tfwire");
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let others = ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from);
    let parents = [env::temp_dir()].into_iter().chain(others);
    parents
        .filter_map(|parent| std::path::absolute(parent).ok())
        .filter(|parent| cfg!(windows) || parent.as_os_str().len() <= LONGEST_PARENT)
        .filter_map(|parent| builder.tempdir_in(parent).ok())
        .find(has_space)
        .context("no temporary folder can be written. Set TMPDIR to one that can")
}

fn has_space(folder: &TempDir) -> bool {
    let probe = folder.path().join("probe");
    fs::write(&probe, [0]).is_ok() && fs::remove_file(probe).is_ok()
}
