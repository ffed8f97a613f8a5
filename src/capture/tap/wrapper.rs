//! What runs when the command calls `terraform` or `tofu`. It always ends by becoming the real one.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::Context;

use super::invocation::Invocation;
use super::link::Link;
use super::options::{OPTIONS_FILE, Options};
use super::{PROGRAMS, TERRAGRUNT, backup, host, managers};
use crate::capture::process::child::is_launcher;
use crate::capture::process::signals;
use crate::capture::process::variables::Environment;
use crate::terraform::workspace::Arguments;

/// Beside a wrapper, a link to the program that it stands for, if that is not on `PATH`.
pub const TARGET: &str = "target";
/// Holds the real program and its arguments, for a wrapper that a version manager starts again.
const RESUMED: &str = "TFWIRE_TAP_RESUMED";

/// Acts as a wrapper, a host or its backup, if that is how this process was started.
pub fn run_if_wrapper() -> Option<ExitCode> {
    let arguments: Vec<_> = env::args_os().collect();
    let (invoked, arguments) = arguments.split_first()?;
    if invoked == host::NAME || invoked == backup::NAME {
        // Providers share Terraform's process group, so that they get its signals and its terminal.
        signals::survive_all();
        if invoked == host::NAME {
            host::run(arguments);
        } else {
            backup::run();
        }
        return Some(ExitCode::SUCCESS);
    }
    let name = PROGRAMS
        .into_iter()
        .chain([TERRAGRUNT])
        .find(|name| Path::new(invoked).ends_with(name))?;
    let Err(error) = wrap(name, invoked, arguments);
    let _ = writeln!(std::io::stderr(), "tfwire: cannot run {name}: {error:#}");
    Some(ExitCode::from(127))
}

fn wrap(
    name: &str,
    invoked: &OsStr,
    arguments: &[OsString],
) -> anyhow::Result<std::convert::Infallible> {
    let own = which::which(invoked).unwrap_or_default();
    let path = SearchPath::of(&own);
    let resumed = env::var(RESUMED).ok();
    let (mut real, arguments) = match resumed.as_deref().map(serde_json::from_str) {
        Some(resumed) => resumed?,
        None => {
            let named = fs::read_link(own.with_file_name(TARGET)).ok();
            let real = named.or_else(|| path.next_program(name));
            (real.context("it is not on PATH")?, arguments.to_vec())
        }
    };
    let (arguments, parsed): (&[OsString], _) = (
        &arguments,
        Arguments::parse(&arguments, &|name| env::var_os(name)),
    );
    let launchers_path = path.for_launcher();
    if name != TERRAGRUNT
        && is_launcher(&real)
        && parsed.uses_providers()
        && parsed.can_be_tapped()
        && let Some(managed) = managers::resolve(&real, name, &parsed, &launchers_path)
        && !is_launcher(&managed.program)
    {
        if let Some(mut launcher) = managed.launcher {
            let resumed = serde_json::to_string(&(managed.program, arguments))?;
            return Err(launcher.arg(own).env(RESUMED, resumed).exec().into());
        }
        real = managed.program;
    }
    let mut environment = Environment::inherited().restored();
    environment.remove(RESUMED);
    if is_launcher(&real) {
        environment.set("PATH", launchers_path);
    }
    if let Some(hub) = hub_of(&own)
        && let Ok(options) = Options::read(hub)
    {
        let invocation = Invocation {
            link: Link::open(hub).unwrap_or_else(|_| Link::silent()),
            hub,
            options,
            name,
            program: &real,
            arguments,
        };
        invocation.prepare(&mut environment, &parsed);
    }
    let mut command = Command::new(&real);
    environment.give_to(command.args(arguments));
    Err(command.exec().into())
}

/// `PATH`, as one wrapper sees it.
struct SearchPath {
    folders: Vec<PathBuf>,
    /// Where the wrapper's own folder is in it.
    own: Option<usize>,
}

impl SearchPath {
    fn of(wrapper: &Path) -> Self {
        let folders = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
        let own = (folders.iter()).position(|folder| Some(&**folder) == wrapper.parent());
        Self { folders, own }
    }

    /// Whatever is before the wrapper has been passed over, and may be the shim that called it.
    fn next_program(&self, name: &str) -> Option<PathBuf> {
        let later = env::join_paths(&self.folders[self.own.map_or(0, |own| own + 1)..]).ok()?;
        let is_real = |program: &PathBuf| {
            hub_of(program).is_none() && fs::canonicalize(program).ok() != env::current_exe().ok()
        };
        which::which_in_global(name, Some(later))
            .ok()?
            .find(is_real)
    }

    /// Without the wrapper, so that a launcher which looks for the next program
    /// of its name does not start over.
    fn for_launcher(mut self) -> OsString {
        if let Some(own) = self.own {
            self.folders.remove(own);
        }
        env::join_paths(&self.folders).unwrap_or_default()
    }
}

/// The names that lead to a wrapper.
pub fn wrapped_programs() -> Vec<&'static str> {
    let is_wrapped = |name: &&str| which::which(name).is_ok_and(|own| hub_of(&own).is_some());
    PROGRAMS.into_iter().filter(is_wrapped).collect()
}

fn hub_of(wrapper: &Path) -> Option<&Path> {
    wrapper
        .ancestors()
        .nth(2)
        .filter(|hub| hub.join(OPTIONS_FILE).is_file())
}
