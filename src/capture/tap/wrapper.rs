//! What runs when the command calls Terraform or OpenTofu. It always ends by becoming the real program.

use std::convert::Infallible;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::Context;

use super::invocation::{self, Invocation};
use super::link::HubLink;
use super::options::TapOptions;
use super::stand_ins::{self, hub_of};
use super::{PROGRAMS, TERRAGRUNT, backup, hand_over, host, managers};
use crate::capture::process::program::{is_launcher, usual_name};
use crate::capture::process::signals;
use crate::capture::process::variables::Environment;
use crate::terraform::workspace::Arguments;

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
    let own = started_by(invoked)?;
    hub_of(&own).map(drop).or(wrapped_name(&own).map(drop))?;
    let (program, Err(error)) = match arguments {
        [program, rest @ ..] if own.ends_with(hand_over::WRAPPER) => {
            let real = match Path::new(program).components().count() {
                1 => which::which(program).unwrap_or(program.into()),
                _ => program.into(),
            };
            (program, wrap(&own, Some(real), rest))
        }
        _ if stand_ins::is_for_provisioners(&own) => (invoked, shield(&own, invoked, arguments)),
        _ => (invoked, wrap(&own, stand_ins::target(&own), arguments)),
    };
    let name = Path::new(program).file_name().unwrap_or(program).display();
    let _ = writeln!(std::io::stderr(), "tfwire: cannot run {name}: {error:#}");
    Some(ExitCode::from(127))
}

/// The path that this process was started by, which may be a link.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "std gives only the file that the link leads to")]
fn started_by(_: &OsStr) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: the kernel puts a C string there that lasts as long as the process, or else nothing.
    let path = unsafe {
        let path = libc::getauxval(libc::AT_EXECFN) as *const libc::c_char;
        (!path.is_null()).then(|| std::ffi::CStr::from_ptr(path))?
    };
    Some(OsStr::from_bytes(path.to_bytes()).into())
}

#[cfg(not(target_os = "linux"))]
fn started_by(invoked: &OsStr) -> Option<PathBuf> {
    which::which(invoked).ok()
}

fn wrapped_name(program: &Path) -> Option<&'static str> {
    let mut names = PROGRAMS.into_iter().chain([TERRAGRUNT]);
    names.find(|name| program.ends_with(name))
}

/// Runs a provisioner's program without what would lead a Terraform below it to this one's providers.
fn shield(own: &Path, invoked: &OsStr, arguments: &[OsString]) -> anyhow::Result<Infallible> {
    let (mut path, mut environment) = (SearchPath::of(own), Environment::inherited());
    environment.restore(&invocation::TAP_VARIABLES);
    let mut real = stand_ins::target(own);
    if let Some(position) = path.own {
        path.folders.remove(position);
        let path = env::join_paths(&path.folders)?;
        real = which::which_in(own.file_name().unwrap_or(invoked), Some(&path), ".").ok();
        environment.set("PATH", path);
    }
    let mut command = Command::new(real.context("it is not on PATH")?);
    if invoked != own {
        command.arg0(invoked);
    }
    environment.give_to(command.args(arguments));
    Err(command.exec().into())
}

/// Without `real`, the wrapper stands for the next program of its name on `PATH`.
fn wrap(own: &Path, real: Option<PathBuf>, arguments: &[OsString]) -> anyhow::Result<Infallible> {
    let (path, hub) = (SearchPath::of(own), hub_of(own));
    let (mut real, arguments) = match env::var(RESUMED) {
        Ok(resumed) => serde_json::from_str(&resumed)?,
        Err(_) => {
            let real = real.or_else(|| path.later_programs(own).next());
            (real.context("it is not on PATH")?, arguments.to_vec())
        }
    };
    let mut environment = Environment::inherited();
    let name = usual_name(&real).or(wrapped_name(&real));
    let Some(name) = name.filter(|_| hub_of(&real).is_none()) else {
        let mut command = hand_over::command(&real, hub, &environment);
        return Err(command.args(arguments).exec().into());
    };
    let parsed = Arguments::parse(&arguments, &|name| env::var_os(name));
    let launchers_path = path.for_launcher(own);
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
    environment = environment.restored();
    environment.remove(RESUMED);
    if is_launcher(&real) {
        environment.set("PATH", launchers_path);
    }
    if let Some(hub) = hub
        && let Ok(options) = TapOptions::read(hub)
    {
        let invocation = Invocation {
            link: HubLink::open(hub).unwrap_or_else(|_| HubLink::silent()),
            hub,
            options,
            name,
            program: &real,
            arguments: &arguments,
        };
        invocation.prepare(&mut environment, &parsed);
    }
    let hub = hub.filter(|_| parsed.uses_providers());
    let mut command = hand_over::command(&real, hub, &environment);
    Err(command.args(arguments).exec().into())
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
    fn later_programs(&self, wrapper: &Path) -> impl Iterator<Item = PathBuf> {
        let later = env::join_paths(&self.folders[self.own.map_or(0, |own| own + 1)..]).ok();
        let name = wrapper.file_name().unwrap_or_default().to_owned();
        let found = which::which_in_global(name, later).into_iter().flatten();
        found.filter(|program| {
            hub_of(program).is_none() && fs::canonicalize(program).ok() != env::current_exe().ok()
        })
    }

    /// With the wrapper behind the launcher. One that looks for the next program of its name then
    /// finds the wrapper in place of that, and does not start over.
    fn for_launcher(mut self, wrapper: &Path) -> OsString {
        if let Some(own) = self.own {
            let programs = Vec::from_iter(self.later_programs(wrapper));
            let launcher = programs.first().and_then(|own| own.canonicalize().ok());
            let mut others = programs.iter();
            let next = others.find(|own| own.canonicalize().ok() != launcher);
            let folder = self.folders.remove(own);
            let mut later = self.folders.iter().skip(own);
            if let Some(offset) = next.and_then(|next| later.position(|f| next.parent() == Some(f)))
            {
                self.folders.insert(own + offset, folder);
            }
        }
        env::join_paths(&self.folders).unwrap_or_default()
    }
}
