//! Gives the child each signal exactly once. Terraform stops gracefully on the first interrupt and
//! abandons its work on the second, so forwarding one that it already got would do harm.

use std::io;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::low_level::siginfo::Cause;

/// Runs the command to its end, passing on the signals that were sent to us alone.
pub fn run_forwarding(command: &mut Command) -> io::Result<ExitStatus> {
    // Under `nohup` the child must inherit the ignored hang-up, which a handler would undo.
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    let wanted = [SIGCHLD, SIGINT, SIGTERM, SIGQUIT]
        .into_iter()
        .chain(hangup);
    let mut signals = SignalsInfo::<WithOrigin>::new(wanted)?;
    let mut witness = Witness::start();
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        let received: Vec<_> = signals.wait().filter(|s| s.signal != SIGCHLD).collect();
        if received.is_empty() {
            continue;
        }
        if witness.was_signalled() {
            witness = Witness::start();
            // While there was no witness, more of the same can only have gone to the group too.
            signals.pending().for_each(drop);
            continue;
        }
        for origin in received {
            let from_terminal = origin.signal != SIGHUP && matches!(origin.cause, Cause::Kernel);
            if let Some(signal) = Signal::from_named_raw(origin.signal).filter(|_| !from_terminal) {
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}

/// An idle process in our group. A signal does not say whether it went to the whole group, as
/// from a terminal or a CI runner, but if it did, the witness dies of it.
struct Witness(Option<Child>);

impl Witness {
    fn start() -> Self {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "read line"]).env_clear();
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        Self(command.spawn().ok())
    }

    fn was_signalled(&mut self) -> bool {
        let Some(process) = &mut self.0 else {
            return false;
        };
        (0..50).any(|_| {
            sleep(Duration::from_millis(4));
            matches!(process.try_wait(), Ok(Some(_)))
        })
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.0.as_mut().map(Child::wait);
    }
}

#[allow(unsafe_code, reason = "no safe crate reads a signal's disposition")]
pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with a null action the call only reads.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Makes a file size limit an error to report, instead of our death, and allows two sockets for
/// each of a client's. Go raises its own limit on open files likewise.
pub fn widen_limits() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    // macOS refuses more than this.
    let wanted = maximum.unwrap_or(u64::MAX).min(10_240);
    if current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: Some(wanted),
                maximum,
            },
        );
    }
}
