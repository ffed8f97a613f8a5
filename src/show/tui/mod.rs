//! The terminal interface.
//!
//! It reads the recording like any other consumer, so the proxy never waits for it. `app` holds
//! the state, `keymap` turns keys into actions, `update` and `navigate` apply them and `view` draws. Whatever
//! is read rather than picked from is a `Document`, written by `document` and shown by a `Pager`.

mod app;
mod console;
mod cursor;
mod detail;
mod event_loop;
mod findings;
mod guide;
mod input;
mod instructions;
mod keymap;
mod list;
mod navigate;
mod pager;
mod progress;
mod prompt;
mod rows;
mod screen;
#[cfg(test)]
mod tests;
mod theme;
mod transfer;
mod tree;
mod update;
mod view;
mod workers;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};

use anyhow::ensure;

use crate::capture::process::pty::Pty;
use crate::diagnosis::check::Checker;
use crate::recording::Recording;
use app::{App, TrafficSource};
use console::Console;
use pager::Pager;
use workers::{Checks, InputForwarder, LoopMessage};

/// What feeds the recording.
pub enum Feed {
    /// Nothing, or another process.
    View,
    /// The proxy alone. `instructions` are commands that set `environment`, which sends it traffic.
    Listen {
        instructions: Vec<String>,
        environment: Vec<(OsString, OsString)>,
    },
    /// A command, run in a pane with `environment` added to the inherited one.
    Run {
        command: Vec<OsString>,
        environment: Vec<(OsString, OsString)>,
    },
    /// A scenario that plays on another thread until it sets `finished`.
    Demo {
        about: String,
        configuration: String,
        finished: Arc<AtomicBool>,
    },
}

pub struct TuiOutcome {
    pub checker: Checker,
    /// The command's exit status, or 128 plus the signal that ended it.
    pub status: Option<u8>,
}

/// Whether there is a terminal to draw on and to read keys from.
pub fn is_available() -> bool {
    let dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    io::stdout().is_terminal() && io::stdin().is_terminal() && !dumb
}

/// Shows the recording until the user quits and the command, if there is one, has ended.
pub fn run(recording: Recording, checker: Checker, mode: Feed) -> anyhow::Result<TuiOutcome> {
    let (checks, status) = show(recording, checker, mode)?;
    let checker = checks.finish()?;
    Ok(TuiOutcome { checker, status })
}

/// As `run` with `Feed::View`, but quitting does not wait for the checks.
pub fn view(recording: Recording, checker: Checker) -> anyhow::Result<()> {
    show(recording, checker, Feed::View).map(drop)
}

fn show(
    recording: Recording,
    checker: Checker,
    mode: Feed,
) -> anyhow::Result<(Checks, Option<u8>)> {
    ensure!(
        is_available(),
        "the TUI needs a terminal. Without one, use `tfwire show` and `tfwire check`, or `tfwire run` without --tui"
    );
    let (sender, messages) = mpsc::channel();
    let _inputs = InputForwarder::start(&sender)?;
    let source = source(mode, &sender)?;
    let mut checks = Checks::start(recording.reopen(), checker, sender);
    let mut app = App::new(recording, source);

    // Whatever becomes of the TUI, a command that has started runs to its end.
    let panics = screen::HeldPanics::hold();
    let shown = catch_unwind(AssertUnwindSafe(|| {
        event_loop::interact(&mut app, &mut checks, &messages)
    }));
    drop(panics);
    let status = match &mut app.source {
        TrafficSource::Command(console) => Some(event_loop::finish_plainly(console, &messages)),
        _ => {
            shown.map_err(|_| anyhow::anyhow!("the TUI failed. The recording is whole"))??;
            None
        }
    };
    Ok((checks, status))
}

fn source(mode: Feed, sender: &mpsc::Sender<LoopMessage>) -> anyhow::Result<TrafficSource> {
    Ok(match mode {
        Feed::View => TrafficSource::File,
        Feed::Listen {
            instructions,
            environment,
        } => TrafficSource::Proxy {
            instructions,
            environment,
        },
        Feed::Run {
            command,
            environment,
        } => {
            let sender = sender.clone();
            let wake = move || drop(sender.send(LoopMessage::Output));
            let size = view::console_size(crossterm::terminal::size()?);
            let pty = Pty::spawn(&command, &environment, size, wake)?;
            TrafficSource::Command(Console::new(pty, &command))
        }
        Feed::Demo {
            about,
            configuration,
            finished,
        } => TrafficSource::Demo {
            about: Pager::new(guide::about(&about, &configuration)),
            finished,
        },
    })
}
