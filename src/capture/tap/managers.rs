//! Version managers, whose shims stand for Terraform on `PATH`.
//!
//! The tap must know the real program, and must run in the environment that it gets. So the manager
//! is asked for the program, and then starts the wrapper again in place of it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use super::hand_over::read_script;
use crate::terraform::workspace::Arguments;

pub struct Managed {
    pub program: PathBuf,
    /// Runs the program that is added as its last argument, in the environment that the shim gives.
    pub launcher: Option<Command>,
}

/// `None` for an unknown launcher, and where the manager has no version installed to give.
/// `search_path` is the `PATH` that the shim would get.
pub fn resolve(
    shim: &Path,
    name: &str,
    arguments: &Arguments,
    search_path: &std::ffi::OsStr,
) -> Option<Managed> {
    let shim = fs::canonicalize(shim).ok()?;
    let command = |program: &Path, words: &[&str]| {
        let mut command = Command::new(program);
        command.args(words).env("PATH", search_path);
        command
    };
    let ask = |manager: &Path, launch: &[&str]| {
        Some(Managed {
            program: answer(&mut command(manager, &["which", name]))?.into(),
            launcher: Some(command(manager, launch)),
        })
    };
    if shim.ends_with("mise") {
        return ask(&shim, &["exec", "--"]);
    }
    let script = read_script(&shim)?;
    if let Some(asdf) = script.lines().find_map(asdf_in) {
        return ask(Path::new(&asdf), &["env", name]);
    }
    let manager = ["tfenv", "tofuenv"]
        .into_iter()
        .find(|manager| script.contains(&format!("{manager}-exec")))?;
    let mut version = command(&shim.with_file_name(manager), &["version-name"]);
    let version = answer(version.current_dir(&arguments.directory))?;
    let chosen = env::var_os(format!("{}_CONFIG_DIR", manager.to_uppercase()));
    let usual = [
        shim.ancestors().nth(2).map(PathBuf::from),
        dirs::home_dir().map(|home| home.join(".config").join(manager)),
    ];
    let folders = chosen
        .map(PathBuf::from)
        .into_iter()
        .chain(usual.into_iter().flatten());
    let mut programs = folders.map(|folder| folder.join("versions").join(&version).join(name));
    Some(Managed {
        program: programs.find(|program| program.is_file())?,
        launcher: None,
    })
}

/// The program in `exec asdf exec "terraform" "$@"`. Older shims name it by its path.
fn asdf_in(line: &str) -> Option<String> {
    match &shlex::split(line)?[..] {
        [exec, asdf, command, ..]
            if exec == "exec" && command == "exec" && Path::new(asdf).ends_with("asdf") =>
        {
            Some(asdf.clone())
        }
        _ => None,
    }
}

fn answer(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let last = text.lines().next_back()?.trim();
    output.status.success().then(|| last.to_owned())
}
