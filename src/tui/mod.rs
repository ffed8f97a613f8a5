//! The terminal interface.

use std::ffi::OsString;

use crate::check::Checker;
use crate::recording::Recording;

/// What feeds the recording.
pub enum Mode {
    /// Nothing, or another process.
    View,
    /// The proxy alone. `instructions` are lines that say how to send it traffic.
    Listen { instructions: Vec<String> },
    /// A command, run in a pane with `environment` added to the inherited one.
    Run {
        command: Vec<OsString>,
        environment: Vec<(OsString, OsString)>,
    },
    /// A script that plays on another thread. `about` is a paragraph on what it shows.
    Demo { about: String },
}

pub struct Outcome {
    pub checker: Checker,
    /// The command's exit status, or 128 plus the signal that ended it.
    pub status: Option<u8>,
}

/// Whether there is a terminal to draw on and to read keys from.
pub fn is_available() -> bool {
    use std::io::IsTerminal;
    std::io::stdout().is_terminal() && std::io::stdin().is_terminal()
}

/// Shows the recording until the user quits and the command, if there is one, has ended.
pub fn run(_recording: Recording, _checker: Checker, _mode: Mode) -> anyhow::Result<Outcome> {
    anyhow::bail!("the TUI is not built yet")
}
