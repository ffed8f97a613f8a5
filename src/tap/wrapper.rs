//! What runs when the command calls `terraform` or `tofu`. It always ends by becoming the real one.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use anyhow::{Context, ensure};
use serde_json::{Map, Value};

use super::host::{self, Offer};
use super::link::{ACCESS_FILE, Link};
use super::survey::Arguments;
use super::{PROGRAMS, REATTACH};

/// Beside a wrapper, a link to the program that it stands for, if that is not on `PATH`.
pub const TARGET: &str = "target";
/// Makes Terraform write its own trace log, whatever `TF_LOG` says, to a file that exists.
const CORE_LOG: &str = "TF_TEMP_LOG_PATH";
/// Holds the variables as they were before a wrapper set them, for a run within a provisioner.
const ORIGINALS: &str = "TFWIRE_TAP_ORIGINALS";
/// Terraform is far larger than any version manager's launcher.
const SMALLEST_PROGRAM: u64 = 30 << 20;

/// Acts as a wrapper or a host, if that is how this process was started.
pub fn run_if_wrapper() -> Option<ExitCode> {
    let arguments: Vec<_> = env::args_os().collect();
    let (invoked, arguments) = arguments.split_first()?;
    if invoked == host::NAME {
        return Some(host::run(arguments));
    }
    let name = PROGRAMS
        .into_iter()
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
    let is_real = |program: &PathBuf| {
        hub_of(program).is_none() && fs::canonicalize(program).ok() != env::current_exe().ok()
    };
    let on_path = || which::which_all(name).ok()?.find(is_real);
    let real = fs::read_link(own.with_file_name(TARGET))
        .ok()
        .or_else(on_path)
        .context("it is not on PATH")?;
    let mut command = Command::new(&real);
    restore_originals(&mut command).args(arguments);
    let parsed = Arguments::parse(arguments);
    if let Some(hub) = hub_of(&own)
        && let Ok(link) = Link::open(hub)
        && parsed.uses_providers()
        && let Err(why) = tap(&mut command, hub, &real, &parsed)
    {
        link.say_untapped(&format!("`{name} {}`", parsed.command), &why);
    }
    Err(command.exec().into())
}

fn hub_of(wrapper: &Path) -> Option<&Path> {
    wrapper
        .ancestors()
        .nth(2)
        .filter(|hub| hub.join(ACCESS_FILE).is_file())
}

fn restore_originals(command: &mut Command) -> &mut Command {
    for (name, value) in originals() {
        match value.as_str() {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command.env_remove(ORIGINALS)
}

fn originals() -> Map<String, Value> {
    env::var(ORIGINALS)
        .ok()
        .and_then(|text| serde_json::from_str(&text).ok())
        .unwrap_or_default()
}

/// Changes `command` only if it succeeds.
fn tap(
    command: &mut Command,
    hub: &Path,
    real: &Path,
    arguments: &Arguments,
) -> anyhow::Result<()> {
    ensure!(
        arguments.can_be_tapped(),
        "tfwire does not know how that command uses providers"
    );
    // A launcher may change the environment, and providers must get what Terraform gets.
    let program = fs::canonicalize(real)?;
    let is_named = PROGRAMS.iter().any(|name| {
        program
            .file_name()
            .is_some_and(|own| own.to_string_lossy().contains(name))
    });
    ensure!(
        is_named && program.metadata()?.len() >= SMALLEST_PROGRAM,
        "{} is a launcher. Put the real program first on PATH, or name it by its path",
        real.display()
    );
    let mut originals = originals();
    for name in [REATTACH, CORE_LOG] {
        originals
            .entry(name)
            .or_insert_with(|| env::var(name).ok().into());
    }
    let mut reattached: Map<_, _> = originals[REATTACH]
        .as_str()
        .filter(|text| !text.is_empty())
        .map(serde_json::from_str)
        .transpose()?
        .unwrap_or_default();

    let mut host = Command::new(env::current_exe()?);
    restore_originals(&mut host)
        .arg0(host::NAME)
        .arg(hub)
        .arg(&arguments.directory)
        .stdout(Stdio::piped());
    let mut line = String::new();
    BufReader::new(host.spawn()?.stdout.context("it has no output")?).read_line(&mut line)?;
    let offer: Result<Offer, String> =
        serde_json::from_str(&line).context("the tap did not start")?;
    let offer = offer.map_err(anyhow::Error::msg)?;

    reattached.extend(offer.providers);
    if originals[CORE_LOG].is_null() {
        command.env(CORE_LOG, offer.core_log);
    }
    command
        .env(REATTACH, Value::from(reattached).to_string())
        .env(ORIGINALS, Value::from(originals).to_string());
    Ok(())
}
