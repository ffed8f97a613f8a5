//! Splits a run over two processes, so that the command's traffic outlives either of them.
//!
//! ```text
//! front (the process that the user started) -+-> the command
//!                                            +-> worker: proxy, recording, checks
//!                                            +-> standby: a proxy alone, should the worker die
//! ```
//!
//! The front passes on signals and gives the exit status. The worker stays behind it for as long
//! as anything that the command started lives.

pub mod front;
pub mod worker;

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// From the worker to the front.
#[derive(Serialize, Deserialize)]
enum Order {
    /// With the proxy's listener attached.
    Guard(Takeover),
    Run {
        command: Vec<OsString>,
        environment: Vec<(OsString, OsString)>,
    },
    /// The worker runs the command itself, in the TUI, and wants the signals until `Ended`.
    ForwardSignals,
    Ended(u8),
    /// The exit status in place of 0, should the worker die.
    IfUnchecked(u8),
    /// The run's exit status, and whether the worker stays behind.
    Exit {
        status: u8,
        stays: bool,
    },
}

/// The answer to `Order::Run`: the command's status, or why it could not be started.
type Ran = Result<u8, String>;

/// What a standby needs beside the run's own arguments.
#[derive(Serialize, Deserialize)]
pub struct Takeover {
    pub password: String,
    pub ca_folder: PathBuf,
    pub objection_to_untapped: Option<String>,
    /// Temporary folders that the worker would have removed.
    pub leftovers: Vec<PathBuf>,
}

const WORKER: &str = "tfwire-proxy";
const STANDBY: &str = "tfwire-standby";

fn is_started_as(name: &str) -> bool {
    std::env::args_os().next().is_some_and(|own| own == name)
}
