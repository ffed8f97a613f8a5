//! Gives the child each signal exactly once. Terraform stops gracefully on the first interrupt and
//! abandons its work on the second, so forwarding one that it already got would do harm.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{
    SIGABRT, SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGPROF, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
    SIGVTALRM, SIGXCPU,
};
use signal_hook::iterator::exfiltrator::WithOrigin;
use signal_hook::iterator::{Signals, SignalsInfo};
use signal_hook::low_level::siginfo::Cause;

/// How far apart two processes may notice one signal to their group.
const SAME_MOMENT: Duration = Duration::from_millis(50);

/// The signals that people and programs send to stop or to nudge a process.
fn sent_signals() -> impl Iterator<Item = i32> {
    // Under `nohup` a provider too must inherit the ignored hang-up, which a handler would undo.
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    let always = [SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM];
    always.into_iter().chain(hangup)
}

/// For a helper process, which is in the command's group and must outlast it. A handler, unlike
/// ignoring, is not inherited.
pub fn survive_all() {
    let others = [SIGABRT, SIGPROF, SIGVTALRM, SIGXCPU];
    for signal in sent_signals().chain(others) {
        let _ = signal_hook::flag::register(signal, std::sync::Arc::default());
    }
}

/// Once the command has ended with `status`, an interrupt ends us too. A failure's status is kept.
pub fn exit_on_interrupt(status: u8) {
    let Ok(mut signals) = Signals::new(sent_signals()) else {
        return;
    };
    let ended = Instant::now();
    std::thread::spawn(move || {
        // The signal that ended the command may reach us only now.
        if let Some(signal) = signals.forever().find(|_| ended.elapsed() > SAME_MOMENT) {
            std::process::exit(if status == 0 {
                128 + signal
            } else {
                status.into()
            });
        }
    });
}

/// Runs the command to its end, passing on the signals that were sent to us alone.
pub fn run_forwarding(command: &mut Command) -> io::Result<ExitStatus> {
    keep_ignored(command);
    let mut forwarder = Forwarder::start()?;
    let mut child = command.spawn()?;
    forwarder.serve(child.id(), || child.try_wait())
}

pub struct Forwarder {
    signals: SignalsInfo<WithOrigin>,
    probe: SignalProbe,
}

impl Forwarder {
    pub fn start() -> io::Result<Self> {
        Ok(Self {
            signals: SignalsInfo::new(sent_signals().chain([SIGCHLD]))?,
            probe: SignalProbe::start(),
        })
    }

    /// Passes signals to `process` until `ended` has a result. That is asked after each `SIGCHLD`.
    pub fn serve<T>(
        &mut self,
        process: u32,
        mut ended: impl FnMut() -> io::Result<Option<T>>,
    ) -> io::Result<T> {
        let process = i32::try_from(process).ok().and_then(Pid::from_raw);
        loop {
            if let Some(result) = ended()? {
                return Ok(result);
            }
            let mut received = Vec::from_iter(self.signals.wait().filter(|s| s.signal != SIGCHLD));
            if self.probe.has_ended() || !received.is_empty() && self.probe.was_signalled() {
                // Either the group was signalled, or the probe alone. The rest of that is ours.
                sleep(SAME_MOMENT);
                self.probe = SignalProbe::start();
                self.signals.pending().for_each(drop);
                continue;
            }
            received.retain(|s| s.signal == SIGHUP || !matches!(s.cause, Cause::Kernel));
            for origin in received {
                if let Some((process, signal)) = process.zip(Signal::from_named_raw(origin.signal))
                {
                    let _ = kill_process(process, signal);
                }
            }
        }
    }
}

/// An idle process in our group. A signal does not say whether it went to the whole group, as
/// from a terminal or a CI runner, but if it did, the probe dies of it.
struct SignalProbe(Option<Child>);

impl SignalProbe {
    fn start() -> Self {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "read line"]).env_clear();
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        Self(command.spawn().ok())
    }

    fn has_ended(&mut self) -> bool {
        let status = self.0.as_mut().map(Child::try_wait);
        matches!(status, Some(Ok(Some(_))))
    }

    fn was_signalled(&mut self) -> bool {
        (0..50).any(|_| {
            sleep(Duration::from_millis(4));
            self.has_ended()
        })
    }
}

impl Drop for SignalProbe {
    fn drop(&mut self) {
        if let Some(process) = &mut self.0 {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}

/// Has the command ignore the signals that we ignore now, as a shell's background job does, though
/// we are about to handle them. They are still passed on, since Terraform handles them regardless.
#[allow(unsafe_code, reason = "std cannot set a child's dispositions")]
fn keep_ignored(command: &mut Command) {
    let ignored = Vec::from_iter(sent_signals().filter(|signal| is_ignored(*signal)));
    if ignored.is_empty() {
        return;
    }
    // SAFETY: `signal` is async-signal-safe, and nothing is allocated after the fork.
    unsafe {
        command.pre_exec(move || {
            for &signal in &ignored {
                libc::signal(signal, libc::SIG_IGN);
            }
            Ok(())
        });
    }
}

#[allow(unsafe_code, reason = "no safe crate reads a signal's disposition")]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with a null action the call only reads.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Makes a file size limit an error to report, instead of our death, and allows two sockets for
/// each of a client's. Go raises its own limit on open files likewise. Returns that limit.
pub fn widen_limits() -> u64 {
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
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX)
}
