//! Runs a command on our own terminal, in our own process group.

use std::ffi::OsString;
use std::process::{Command, ExitStatus};

use anyhow::{Context, bail};

/// Fails with one clear line if the command cannot be started.
pub fn ensure_runnable(command: &[OsString]) -> anyhow::Result<()> {
    let Some(program) = command.first() else {
        bail!("no command to run. For example: tfwire run -- terraform apply");
    };
    let name = program.display();
    match which::which(program) {
        Ok(_) => Ok(()),
        Err(_) if name.to_string().contains('/') && std::path::Path::new(program).exists() => {
            bail!("cannot run {name}: it is not an executable file")
        }
        // Without PATH, the system searches its default folders.
        Err(_) if std::env::var_os("PATH").is_none() => Ok(()),
        Err(_) => bail!("cannot run {name}: command not found. Check its name and your PATH"),
    }
}

/// Runs the command to its end, outliving any interrupt, and returns its status as a shell would.
pub fn run(command: &[OsString], environment: &[(OsString, OsString)]) -> anyhow::Result<u8> {
    let (program, arguments) = command.split_first().context("no command to run")?;
    let mut command = Command::new(program);
    command.args(arguments).envs(environment.iter().cloned());
    let status =
        outlive(&mut command).with_context(|| format!("cannot run {}", program.display()))?;
    Ok(shell_status(status))
}

#[cfg(unix)]
fn outlive(command: &mut Command) -> std::io::Result<ExitStatus> {
    super::signals::run_forwarding(command)
}

/// The console sends Ctrl-C to the child by itself.
#[cfg(not(unix))]
fn outlive(command: &mut Command) -> std::io::Result<ExitStatus> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let _handler = runtime.block_on(async { tokio::signal::windows::ctrl_c() })?;
    command.status()
}

pub fn shell_status(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return u8::try_from(128 + signal).unwrap_or(u8::MAX);
    }
    status
        .code()
        .map_or(1, |code| u8::try_from(code).unwrap_or(u8::MAX))
}

/// Blocks until we are asked to stop. `tick` returns how long to wait before its next call.
pub fn until_interrupted(mut tick: impl FnMut() -> std::time::Duration) -> std::io::Result<()> {
    use signal_hook::consts::TERM_SIGNALS;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering};

    let stop = Arc::new(AtomicBool::new(false));
    for &signal in TERM_SIGNALS {
        // The second one ends us at once, should the last checks take too long.
        signal_hook::flag::register_conditional_default(signal, stop.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    while !stop.load(Ordering::Relaxed) {
        std::thread::sleep(tick());
    }
    tick();
    Ok(())
}
