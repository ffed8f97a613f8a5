//! Runs a session's command, and keeps what it depends on alive for as long as it needs that.

use std::collections::HashSet;
use std::ffi::OsString;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use parking_lot::RwLock;

use super::sealing;
use super::surroundings::Certificates;
use super::untapped::UntappedRuns;
use crate::capture::process::child;
use crate::capture::process::descendants::Descendants;
#[cfg(unix)]
use crate::capture::process::supervisor::{Takeover, worker};
use crate::capture::proxy::Proxy;
#[cfg(unix)]
use crate::capture::tap::{self, Tap};
use crate::model::event::Gap;
use crate::model::event::{Event, EventSink, Notice};
use crate::model::sensitive::Sensitive;

/// How long the connections of a process that has ended may take to close.
const CLOSING_TIME: Duration = Duration::from_millis(300);

/// The command's status; `None` if the process that would have learned it was killed.
pub fn run(
    command: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
) -> Option<anyhow::Result<u8>> {
    #[cfg(unix)]
    if let Some(front) = worker::front() {
        return front.run(command, environment);
    }
    Some(run_here(&command, &environment))
}

/// As a child of this process.
pub fn run_here(command: &[OsString], environment: &[(OsString, OsString)]) -> anyhow::Result<u8> {
    sealing::close(environment)?;
    child::run(command, environment)
}

pub fn run_in_tui(show: impl FnOnce() -> anyhow::Result<u8>) -> anyhow::Result<u8> {
    #[cfg(unix)]
    if let Some(front) = worker::front() {
        return front.run_in_tui(show);
    }
    show()
}

/// Passes events to the recording until that ends. Traffic may go on for longer.
#[derive(Default)]
pub struct Outlet {
    sink: RwLock<Option<Arc<dyn EventSink>>>,
    /// To the thread that prints alerts, since the proxy must not wait for a terminal.
    alerts: OnceLock<mpsc::Sender<Notice>>,
}

impl Outlet {
    pub fn to(sink: Arc<dyn EventSink>) -> Arc<Self> {
        Arc::new(Self {
            sink: RwLock::new(Some(sink)),
            alerts: OnceLock::new(),
        })
    }

    /// From now on, each alert is printed once. If `quiet`, not those that only tell of what goes unrecorded.
    pub fn print_alerts(&self, quiet: bool) {
        let (sender, alerts) = mpsc::channel::<Notice>();
        self.alerts.get_or_init(|| sender);
        std::thread::spawn(move || {
            let mut said = HashSet::new();
            for alert in alerts {
                let is_harmless = matches!(alert.gap, Some(Gap::Traffic | Gap::Values));
                if !(quiet && is_harmless) && said.insert(alert.message.clone()) {
                    super::say(alert.message);
                }
            }
        });
    }
}

impl EventSink for Outlet {
    fn emit(&self, event: Event) {
        if let Some(sink) = &*self.sink.read() {
            sink.emit(event);
        }
    }

    fn alert(&self, notice: Notice) {
        if let Some(alerts) = self.alerts.get() {
            let _ = alerts.send(notice.clone());
        }
        self.emit(Event::Notice(notice));
    }

    fn learn_secrets(&self, event: Event) {
        if let Some(sink) = &*self.sink.read() {
            sink.learn_secrets(event);
        }
    }

    fn learn_sensitive(&self, sensitive: Sensitive) {
        if let Some(sink) = &*self.sink.read() {
            sink.learn_sensitive(sensitive);
        }
    }

    fn withhold_values(&self) {
        if let Some(sink) = &*self.sink.read() {
            sink.withhold_values();
        }
    }
}

/// Everything that the command's environment points at.
pub struct Services {
    proxy: Proxy,
    #[cfg(unix)]
    tap: Option<Tap>,
    pub outlet: Arc<Outlet>,
    pub certificates: Certificates,
    /// Those that the command left running.
    survivors: Option<Descendants>,
}

impl Services {
    pub fn new(proxy: Proxy, outlet: Arc<Outlet>, certificates: Certificates) -> Self {
        Self {
            proxy,
            #[cfg(unix)]
            tap: None,
            outlet,
            certificates,
            survivors: None,
        }
    }

    #[cfg(unix)]
    pub fn start_tap(
        &mut self,
        command: &mut [OsString],
        environment: &mut Vec<(OsString, OsString)>,
        options: tap::TapOptions,
    ) -> anyhow::Result<()> {
        let (sink, instances) = (self.outlet.clone(), self.proxy.instances());
        self.tap = Some(Tap::start(command, environment, &options, sink, instances)?);
        Ok(())
    }

    /// The folder with the tap's socket.
    pub fn hub(&self) -> Option<PathBuf> {
        #[cfg(unix)]
        return Some(self.tap.as_ref()?.folder().to_owned());
        #[cfg(not(unix))]
        None
    }

    /// Has a standby serve `listener`, should this process die. `is_gate` is for `--fail-on`.
    pub fn guard(
        &self,
        listener: Option<TcpListener>,
        password: &str,
        objection_to_untapped: Option<String>,
        is_gate: bool,
    ) {
        #[cfg(unix)]
        if let Some(front) = worker::front() {
            let folders = self.tap.iter().map(Tap::folder);
            let folders = folders.chain(self.certificates.temporary_folder());
            let takeover = Takeover {
                password: password.to_owned(),
                ca_folder: self.certificates.folder.clone(),
                objection_to_untapped,
                leftovers: folders.map(Into::into).collect(),
            };
            let if_unchecked = if is_gate {
                super::ended::FOUND_FAULT
            } else {
                0
            };
            front.begin_serving(Some(takeover).zip(listener.as_ref()), if_unchecked);
        }
    }

    /// Looks for what the command left running. If nobody waits for us, that is recorded to its end.
    pub fn settle(&mut self, password: &str, is_unattended: bool) {
        let mut descendants = Descendants::with_password(password);
        if is_unattended {
            descendants.outwait(|| !self.proxy.falls_idle_within(Duration::ZERO));
        }
        #[cfg(unix)]
        if let Some(tap) = &self.tap {
            tap.settle();
        }
        if descendants.exist() || !self.proxy.falls_idle_within(CLOSING_TIME) {
            let message = "the command left a process running. Its traffic is passed on until it ends, but no longer recorded.";
            self.outlet.emit(Event::Notice(Notice::now(message.into())));
            self.survivors = Some(descendants);
        }
    }

    /// Adds those that the wrappers and the proxy have seen.
    pub fn add_untapped(&self, runs: &mut UntappedRuns) {
        #[cfg(unix)]
        runs.announced
            .extend(self.tap.iter().flat_map(Tap::take_untapped));
        runs.noticed = self.proxy.instances().untapped_terraforms();
    }

    /// The folder of a Terraform that was too old for the tap.
    pub fn folder_of_too_old(&self) -> Option<PathBuf> {
        #[cfg(unix)]
        return self.tap.as_ref()?.folder_of_too_old();
        #[cfg(not(unix))]
        None
    }

    /// Ends the events and calls `close_recording`. Survivors are served after the report.
    pub fn stop(mut self, close_recording: impl FnOnce()) {
        let outlet = self.outlet.clone();
        let remainder: Option<Box<dyn FnOnce() + Send>> = match self.survivors.take() {
            Some(mut survivors) => Some(Box::new(move || {
                survivors.outwait(|| !self.proxy.falls_idle_within(Duration::ZERO));
                drop(self);
            })),
            None => {
                drop(self);
                None
            }
        };
        outlet.sink.write().take();
        close_recording();
        #[cfg(unix)]
        if let Some(front) = worker::front() {
            front.end_serving(remainder);
        }
    }
}
