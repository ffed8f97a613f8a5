//! The links to this program that stand for others. Each is in a folder of the hub's own.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::Context;

use super::options::OPTIONS_FILE;
use super::{PROGRAMS, TERRAGRUNT, hand_over};
use crate::capture::process::program::usual_name;
use crate::capture::process::variables::Variables;

/// Other programs on `PATH` are not looked into. Atlantis has names such as `terraform1.15.5`.
const NAME_STARTS: [&str; 4] = ["terraform", "tofu", "opentofu", "tf"];
/// The wrappers of GitHub's `setup-terraform` and `setup-opentofu` run the program in this folder.
const ACTIONS: [(&str, &str); 2] = [
    ("TERRAFORM_CLI_PATH", "terraform-bin"),
    ("TOFU_CLI_PATH", "tofu-bin"),
];
const FOR_PROVISIONERS: &str = "provisioners-";

/// Puts a wrapper wherever the command may look for Terraform. Returns the variables that lead there.
pub fn for_command(hub: &Path, command: &mut [OsString]) -> anyhow::Result<Variables> {
    let path = env::var_os("PATH").context("PATH is not set")?;
    let (mut folders, mut variables) = (BTreeSet::new(), Variables::new());
    create(&hub.join(hand_over::WRAPPER), None)?;
    // A wrapper for a program that is not installed would make scripts think that it is.
    // These may be launchers, so each has a folder to itself, which it can move along `PATH`.
    let usual = Vec::from_iter(PROGRAMS.into_iter().chain([TERRAGRUNT]));
    for name in usual.iter().filter(|name| which::which(name).is_ok()) {
        let folder = hub.join(format!("{name}-bin"));
        create(&folder.join(name), None)?;
        folders.insert(folder);
    }
    for name in other_names(&path) {
        create(&hub.join("renamed").join(name), None)?;
        folders.insert(hub.join("renamed"));
    }
    for (variable, name) in ACTIONS {
        let real = env::var_os(variable).map(PathBuf::from);
        if let Some(real) = real.filter(|own| own.is_absolute() && own.join(name).is_file()) {
            let folder = hub.join(variable);
            create(&folder.join(name), Some(&real.join(name)))?;
            for other in names_in(&real).filter(|other| other != name) {
                symlink(real.join(&other), folder.join(other))?;
            }
            variables.push((variable.into(), folder.into()));
        }
    }
    if let Some(program) = command.first_mut()
        && let Some(name) = Path::new(program).file_name()
        && let Ok(found) = which::which(&program)
    {
        let is_path = name != program;
        let real = if is_path { Path::new(program) } else { &found };
        let is_wrapped = match usual.iter().any(|usual| name == *usual) {
            true => is_path,
            false => usual_name(real).is_some() || hand_over::changed_script(real, hub).is_some(),
        };
        if is_wrapped {
            let wrapper = hub.join("direct").join(name);
            create(&wrapper, Some(real))?;
            *program = wrapper.into();
        }
    }
    let path = env::join_paths(folders.into_iter().chain(env::split_paths(&path)))?;
    variables.push(("PATH".into(), path));
    Ok(variables)
}

/// The names on `PATH` that Terraform or OpenTofu has beside its usual one.
fn other_names(path: &OsStr) -> BTreeSet<OsString> {
    let names = env::split_paths(path).flat_map(|folder| names_in(&folder));
    let mut names = BTreeSet::from_iter(names.filter(|name| {
        let name = name.to_string_lossy();
        NAME_STARTS.iter().any(|start| name.starts_with(start)) && !PROGRAMS.contains(&&*name)
    }));
    names.retain(|name| which::which(name).is_ok_and(|found| usual_name(&found).is_some()));
    names
}

fn names_in(folder: &Path) -> impl Iterator<Item = OsString> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name())
}

/// Returns the folder that must come first on the `PATH` of this host's Terraform.
pub fn for_provisioners(hub: &Path, programs: &BTreeSet<String>) -> io::Result<PathBuf> {
    let mut builder = tempfile::Builder::new();
    let folder = builder.prefix(FOR_PROVISIONERS).tempdir_in(hub)?.keep();
    for name in programs {
        if let Ok(real) = which::which(name) {
            create(&folder.join(name), Some(&real))?;
        }
    }
    Ok(folder)
}

pub fn is_for_provisioners(stand_in: &Path) -> bool {
    let folder = stand_in.parent().and_then(Path::file_name);
    folder.is_some_and(|name| name.to_string_lossy().starts_with(FOR_PROVISIONERS))
}

fn create(stand_in: &Path, target: Option<&Path>) -> io::Result<()> {
    fs::create_dir_all(stand_in.parent().unwrap_or(stand_in))?;
    symlink(env::current_exe()?, stand_in)?;
    target.map_or(Ok(()), |target| symlink(target, target_link(stand_in)))
}

/// The program that it stands for, where `PATH` does not tell.
pub fn target(stand_in: &Path) -> Option<PathBuf> {
    fs::read_link(target_link(stand_in)).ok()
}

fn target_link(stand_in: &Path) -> PathBuf {
    stand_in.with_added_extension("target")
}

pub fn hub_of(stand_in: &Path) -> Option<&Path> {
    let hub = stand_in.ancestors().nth(2)?;
    // Any folder may have a file of that name.
    (hub.join(OPTIONS_FILE).is_file() && hub.join(hand_over::WRAPPER).is_symlink()).then_some(hub)
}
