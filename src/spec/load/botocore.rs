//! Finds the service models that the AWS CLI or botocore has installed. Nothing is executed.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use super::folder::DescriptionFolder;
use crate::files::lazy::LazyFiles;

/// Names the folder to use; set but empty, it turns the search off.
const VARIABLE: &str = "TFWIRE_BOTOCORE";
const PACKAGES: [&str; 2] = ["awscli/botocore/data", "botocore/data"];

pub fn search() -> Option<(PathBuf, LazyFiles)> {
    let folder = match env::var_os(VARIABLE) {
        Some(folder) => PathBuf::from(folder),
        None => package_folders()
            .iter()
            .flat_map(|folder| PACKAGES.map(|package| folder.join(package)))
            .find(|data| data.join("sts").is_dir())?,
    };
    let models = DescriptionFolder::scan(&folder).ok()?.aws;
    (!models.is_empty()).then(|| (folder, crate::files::user_file::lazy(models)))
}

/// Where Python packages may be, those of the user's own environment first.
fn package_folders() -> Vec<PathBuf> {
    let programs = ["aws", "python3", "python"]
        .into_iter()
        .filter_map(|name| which::which(name).ok());
    let programs = programs.flat_map(|link| [fs::canonicalize(&link).unwrap_or_default(), link]);
    let beside: Vec<_> = programs
        .filter_map(|program| program.parent().map(Path::to_owned))
        .collect();
    let prefixes = (env::var_os("VIRTUAL_ENV").map(PathBuf::from).into_iter())
        .chain(
            beside
                .iter()
                .filter_map(|bin| bin.parent().map(Path::to_owned)),
        )
        .chain(env::home_dir().map(|home| home.join(".local")))
        .chain(["/usr/local", "/usr"].map(PathBuf::from));
    let pythons = prefixes.flat_map(|prefix| {
        fs::read_dir(prefix.join("lib"))
            .into_iter()
            .flatten()
            .flatten()
    });
    let pythons =
        pythons.filter(|entry| entry.file_name().to_string_lossy().starts_with("python3"));
    let sites = pythons
        .flat_map(|python| ["site-packages", "dist-packages"].map(|site| python.path().join(site)));
    let python_path = env::var_os("PYTHONPATH").unwrap_or_default();
    // Version 2 of the CLI keeps its packages beside the program.
    env::split_paths(&python_path)
        .filter(|path| path.is_absolute())
        .chain(beside.clone())
        .chain(sites)
        .collect()
}
