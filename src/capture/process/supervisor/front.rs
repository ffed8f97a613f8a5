//! The process that the user started. It holds nothing that the traffic needs.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::{env, thread};

use signal_hook::consts::SIGCHLD;

use super::{Order, Ran, STANDBY, Takeover, WORKER, is_started_as};
use crate::capture::process::channel::Channel;
use crate::capture::process::{child, signals};

/// Runs the command with these further variables, and gives its status.
type RunCommand = fn(&[OsString], &[(OsString, OsString)]) -> anyhow::Result<u8>;

/// Has a worker carry out this process's arguments, and returns the exit status. `None` if this
/// process is to do so itself. `run_command` is given the command and what it adds to the environment.
pub fn run(run_command: RunCommand) -> Option<u8> {
    if is_started_as(WORKER) || is_started_as(STANDBY) {
        return None;
    }
    let (channel, mut worker) = Channel::to_child(WORKER, with_own_arguments).ok()?;
    let channel = Arc::new(channel);
    let orders = follow(channel.clone());
    let (mut status, mut unchecked_status) = (None, 0);
    while let Ok(order) = orders.recv() {
        let ran: Ran = match order {
            Order::Run {
                command,
                environment,
            } => {
                let ran = run_command(&command, &environment).map_err(|error| format!("{error:#}"));
                channel.send(&ran, &[]);
                ran
            }
            Order::ForwardSignals => match forward_signals(&worker, &orders) {
                Some(status) => Ok(status),
                None => continue,
            },
            Order::Exit { status, stays } => {
                if !stays {
                    let _ = worker.wait();
                }
                return Some(status);
            }
            Order::IfUnchecked(status) => {
                unchecked_status = status;
                continue;
            }
            Order::Guard(_) | Order::Ended(_) => continue,
        };
        status = ran.ok();
        signals::exit_on_interrupt(status.unwrap_or(0));
    }
    let ending = worker.wait();
    let _ = writeln!(
        io::stderr(),
        "tfwire: WARNING: the recording process died ({}). The recording is incomplete, and nothing was checked.",
        ending
            .as_ref()
            .map_or_else(ToString::to_string, ToString::to_string)
    );
    // As with a full disk, checks that could not see everything do not pass `--fail-on`.
    let unchecked = |status| {
        if status == 0 {
            unchecked_status
        } else {
            status
        }
    };
    Some(status.map_or_else(|| ending.map_or(1, child::shell_status), unchecked))
}

fn with_own_arguments(command: &mut Command) {
    command.args(env::args_os().skip(1));
}

/// The worker's orders, until it ends. If it had traffic to serve then, a standby takes over.
fn follow(channel: Arc<Channel>) -> mpsc::Receiver<Order> {
    let (sender, orders) = mpsc::channel();
    thread::spawn(move || {
        let mut guarded = None;
        while let Some((order, mut files)) = channel.receive() {
            match order {
                Order::Guard(takeover) => guarded = files.pop().map(|file| (takeover, file)),
                order => {
                    if matches!(order, Order::Exit { .. }) {
                        guarded = None;
                    }
                    let _ = sender.send(order);
                    wake_signal_loop();
                }
            }
        }
        if let Some((takeover, listener)) = guarded {
            start_standby(&takeover, &listener);
        }
        drop(sender);
        wake_signal_loop();
    });
    orders
}

fn wake_signal_loop() {
    let _ = signal_hook::low_level::raise(SIGCHLD);
}

fn start_standby(takeover: &Takeover, listener: &OwnedFd) {
    let started = Channel::to_child(STANDBY, |command| {
        with_own_arguments(command.stdout(Stdio::null()).stderr(Stdio::null()));
    });
    if let Ok((channel, _)) = started {
        channel.send(takeover, &[listener.as_fd()]);
        // The standby serves at least until this closes, which is when we exit.
        std::mem::forget(channel);
    }
}

/// Returns the command's status, unless the worker dies first.
fn forward_signals(worker: &Child, orders: &mpsc::Receiver<Order>) -> Option<u8> {
    let ended = || {
        Ok(match orders.try_recv() {
            Ok(Order::Ended(status)) => Some(Some(status)),
            Err(mpsc::TryRecvError::Disconnected) => Some(None),
            _ => None,
        })
    };
    let mut forwarder = signals::Forwarder::start().ok()?;
    forwarder.serve(worker.id(), ended).ok()?
}
