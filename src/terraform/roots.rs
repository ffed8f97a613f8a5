//! The folders on this machine that hold the configuration of a recorded run.

use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use walkdir::{DirEntry, WalkDir};

use super::workspace::Module;

const TERRAGRUNT_CACHE: &str = ".terragrunt-cache";
/// The original of a file in terragrunt's cache is looked for among so many.
const SEARCHED_FILES: usize = 50_000;

/// `recorded` are the folders that Terraform worked in, and `home` is the recording's own.
pub fn find(recorded: &IndexSet<String>, home: &Path) -> Vec<PathBuf> {
    let nearby = [Path::new("."), home].map(Path::canonicalize);
    let nearby = IndexSet::<_>::from_iter(nearby.into_iter().flatten());
    let repositories = nearby.iter().filter_map(|folder| repository(folder));
    let bases = Vec::from_iter(nearby.iter().map(PathBuf::as_path).chain(repositories));
    let found = recorded.iter().filter_map(|folder| {
        let names = Vec::from_iter(Path::new(folder).iter());
        // The first ending is the whole, absolute path.
        let endings = (0..names.len()).map(|start| PathBuf::from_iter(&names[start..]));
        let mut candidates = endings.flat_map(|end| bases.iter().map(move |base| base.join(&end)));
        candidates.find(|folder| Module::is_in(folder))
    });
    let found = IndexSet::<_>::from_iter(found);
    if found.is_empty() {
        let mut nearby = nearby.into_iter();
        return Vec::from_iter(nearby.find(|folder| Module::is_in(folder)));
    }
    found.into_iter().collect()
}

/// The name of the folder that Terraform works in, as seen from the run's. Both paths are canonical.
/// Terragrunt works in a copy below the unit's own folder, whose name is a hash of the source.
pub fn unit(folder: &Path, run_folder: &Path) -> Option<String> {
    let relative = pathdiff::diff_paths(folder, run_folder)?;
    let names = relative.iter().map(|name| name.to_string_lossy());
    let names = Vec::from_iter(names.take_while(|name| name != TERRAGRUNT_CACHE));
    Some(match names.is_empty() {
        true => ".".into(),
        false => names.join("/"),
    })
}

/// The root of the git repository that the path is in.
pub fn repository(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// For a file in terragrunt's cache, the nearest one outside it with the same name and content.
pub fn original(copy: &Path) -> Option<PathBuf> {
    let mut above = copy.ancestors();
    let unit = above
        .find(|folder| folder.ends_with(TERRAGRUNT_CACHE))?
        .parent()?;
    let top = repository(unit).or(unit.ancestors().take(3).last())?;
    let content = fs::read(copy).ok()?;
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = WalkDir::new(top)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_visible);
    let paths = entries
        .take(SEARCHED_FILES)
        .flatten()
        .map(DirEntry::into_path);
    let same = paths.filter(|path| {
        path.file_name() == copy.file_name() && fs::read(path).is_ok_and(|own| own == content)
    });
    same.min_by_key(|path| unit.ancestors().position(|folder| path.starts_with(folder)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_named_from_the_runs_folder_and_without_terragrunts_copy() {
        for (folder, expected) in [
            ("/repo/live", "."),
            ("/repo/live/eu/app", "eu/app"),
            ("/repo/other", "../other"),
            ("/repo/live/.terragrunt-cache/a/b", "."),
            ("/repo/live/app/.terragrunt-cache/a/b/modules/app", "app"),
        ] {
            let unit = unit(folder.as_ref(), "/repo/live".as_ref());
            assert_eq!(unit.as_deref(), Some(expected));
        }
    }
}
