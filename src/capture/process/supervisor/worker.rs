//! The front, as the worker and the standby see it.

use std::ffi::OsString;
use std::fs::File;
use std::net::TcpListener;
use std::os::fd::AsFd;
use std::process::{self, ExitCode};
use std::sync::{OnceLock, mpsc};
use std::thread;

use parking_lot::Mutex;
use signal_hook::consts::SIGHUP;

use super::{Order, Ran, STANDBY, Takeover, WORKER, is_started_as};
use crate::capture::process::channel::Channel;
use crate::capture::process::signals;

static FRONT: OnceLock<Front> = OnceLock::new();

pub struct Front {
    channel: Channel,
    answers: Mutex<mpsc::Receiver<Ran>>,
    state: Mutex<State>,
    /// What is left to do once the front has exited.
    remainder: Mutex<Option<Box<dyn FnOnce() + Send>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Neither traffic nor a recording depends on this process.
    Dispensable,
    Serving,
    ShowingTui,
    FrontHasGone,
}

/// Connects to the front, if this process is a worker.
pub fn attach() {
    if !is_started_as(WORKER) {
        return;
    }
    signals::survive_all();
    let Some(channel) = Channel::to_parent() else {
        process::exit(1);
    };
    let (sender, answers) = mpsc::channel();
    let front = FRONT.get_or_init(|| Front {
        channel,
        answers: Mutex::new(answers),
        state: Mutex::new(State::Dispensable),
        remainder: Mutex::default(),
    });
    thread::spawn(move || {
        while let Some((ran, _)) = front.channel.receive() {
            let _ = sender.send(ran);
        }
        let mut state = front.state.lock();
        match std::mem::replace(&mut *state, State::FrontHasGone) {
            State::Dispensable => process::exit(1),
            // The shell has taken the terminal back.
            State::ShowingTui => drop(signal_hook::low_level::raise(SIGHUP)),
            State::Serving | State::FrontHasGone => detach(),
        }
    });
}

/// `None` unless this process is a worker.
pub fn front() -> Option<&'static Front> {
    FRONT.get()
}

impl Front {
    /// From here on this process outlives the front, and the front replaces it if it dies.
    pub fn begin_serving(&self, standby: Option<(Takeover, &TcpListener)>, if_unchecked: u8) {
        self.enter(State::Serving);
        self.channel.send(&Order::IfUnchecked(if_unchecked), &[]);
        if let Some((takeover, listener)) = standby {
            self.channel
                .send(&Order::Guard(takeover), &[listener.as_fd()]);
        }
    }

    /// Has the front run the command. `None` if the front died first.
    pub fn run(
        &self,
        command: Vec<OsString>,
        environment: Vec<(OsString, OsString)>,
    ) -> Option<anyhow::Result<u8>> {
        let order = Order::Run {
            command,
            environment,
        };
        self.channel.send(&order, &[]);
        let ran = self.answers.lock().recv().ok()?;
        Some(ran.map_err(anyhow::Error::msg))
    }

    /// This process gets the front's signals while `show` runs the command in the TUI.
    pub fn run_in_tui(&self, show: impl FnOnce() -> anyhow::Result<u8>) -> anyhow::Result<u8> {
        self.enter(State::ShowingTui);
        self.channel.send(&Order::ForwardSignals, &[]);
        let status = show();
        self.enter(State::Serving);
        let ended = Order::Ended(*status.as_ref().unwrap_or(&1));
        self.channel.send(&ended, &[]);
        status
    }

    /// The recording is closed. Without a `remainder`, this process now ends with the front.
    pub fn end_serving(&self, remainder: Option<Box<dyn FnOnce() + Send>>) {
        if remainder.is_some() {
            *self.remainder.lock() = remainder;
        } else if !self.enter(State::Dispensable) {
            process::exit(1);
        }
    }

    /// Gives the front its exit status, and then does what remains.
    pub fn conclude(&self, code: ExitCode) {
        let remainder = self.remainder.lock().take();
        let stays = remainder.is_some();
        if stays {
            detach();
        }
        let status = (0..=u8::MAX).find(|status| ExitCode::from(*status) == code);
        let status = status.unwrap_or(1);
        self.channel.send(&Order::Exit { status, stays }, &[]);
        if let Some(remainder) = remainder {
            remainder();
        }
    }

    /// False if the front has gone.
    fn enter(&self, next: State) -> bool {
        let mut state = self.state.lock();
        let is_there = *state != State::FrontHasGone;
        if is_there {
            *state = next;
        }
        is_there
    }
}

/// Lets go of the terminal and of any pipe, so that nobody waits for this process.
fn detach() {
    let _ = rustix::process::setsid();
    if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
        let _ = rustix::stdio::dup2_stdin(&null);
        let _ = rustix::stdio::dup2_stdout(&null);
        let _ = rustix::stdio::dup2_stderr(&null);
    }
}

/// A process that serves in a dead worker's place.
pub struct Standby {
    pub takeover: Takeover,
    pub listener: TcpListener,
    channel: Channel,
}

impl Standby {
    /// `None` unless this process is one.
    pub fn attach() -> Option<Self> {
        if !is_started_as(STANDBY) {
            return None;
        }
        signals::survive_all();
        let attached = Channel::to_parent().and_then(|channel| {
            let (takeover, mut files) = channel.receive()?;
            Some(Self {
                takeover,
                listener: files.pop()?.into(),
                channel,
            })
        });
        detach();
        // Going on would run the command a second time.
        Some(attached.unwrap_or_else(|| process::exit(1)))
    }

    pub fn wait_for_front(&self) {
        while self.channel.receive::<()>().is_some() {}
    }
}
