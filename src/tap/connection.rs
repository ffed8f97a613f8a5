//! Copies the bytes of one connection between Terraform and a provider, and reads along.

use std::collections::HashMap;
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use parking_lot::Mutex;

use super::backup::{Backup, Update};
use super::conduit::{Conduit, peek};
use super::core_log::CoreLog;
use super::link::{Link, Message};
use super::plugin::{Launcher, Plugin};
use super::preflight::Locked;
use super::protocol::{Conversation, Progress, Schemas};
use crate::exchange::{Side, Timestamp};
use crate::resource::{Phase, ProviderCall, ResourceChange};

/// Where all of a host's connections report, and learn addresses.
pub struct Witness {
    pub link: Link,
    pub log: CoreLog,
    pub backup: Backup,
}

/// What the connections to one provider share.
pub struct Station {
    pub locked: Locked,
    pub launcher: Launcher,
    pub has_crashed: AtomicBool,
    schemas: Arc<OnceLock<Schemas>>,
}

impl Station {
    pub fn new(locked: Locked, launcher: Launcher) -> Self {
        Self {
            locked,
            launcher,
            has_crashed: AtomicBool::new(false),
            schemas: Arc::default(),
        }
    }
}

pub struct Connection {
    number: usize,
    terraform: UnixStream,
    station: Arc<Station>,
    witness: Arc<Witness>,
    /// Whether the core log is that of the Terraform at the other end.
    is_logged: bool,
    is_retired: AtomicBool,
    reading: Mutex<Reading>,
}

#[derive(Default)]
struct Reading {
    /// `None` once decoding has failed.
    conversation: Option<Conversation>,
    started: HashMap<u32, Timestamp>,
    is_configured: bool,
}

/// What a frame meant.
enum Step {
    Began(Option<Box<ResourceChange>>),
    Ended(Box<ResourceChange>),
    /// Terraform takes this instance for a configured one that crashed.
    Mistaken,
}

impl Connection {
    pub fn new(
        terraform: UnixStream,
        station: Arc<Station>,
        witness: Arc<Witness>,
        is_logged: bool,
    ) -> Self {
        static OPENED: AtomicUsize = AtomicUsize::new(0);
        let number = OPENED.fetch_add(1, SeqCst);
        let accepted = Update::Accepted {
            connection: number,
            source: station.locked.source.clone(),
        };
        witness.backup.tell(&accepted, &[terraform.as_fd()]);
        let reading = Reading {
            conversation: Some(Conversation::new(station.schemas.clone())),
            ..Reading::default()
        };
        Self {
            number,
            terraform,
            station,
            witness,
            is_logged,
            is_retired: AtomicBool::new(false),
            reading: Mutex::new(reading),
        }
    }

    /// False if that cannot be told.
    pub fn is_idle(&self) -> bool {
        let reading = self.reading.lock();
        reading
            .conversation
            .as_ref()
            .is_some_and(Conversation::is_idle)
    }

    pub fn retire(&self) {
        self.is_retired.store(true, SeqCst);
        let connection = self.number;
        let _ = self.terraform.shutdown(Shutdown::Both);
        (self.witness.backup).tell(&Update::Closed { connection }, &[]);
    }

    /// Returns when the provider has ended.
    pub fn run(&self, plugin: anyhow::Result<Plugin>) {
        let connected = plugin
            .and_then(|plugin| Ok((plugin.connect()?, Conduit::new()?, Conduit::new()?, plugin)));
        let (provider, requests, responses, plugin) = match connected {
            Ok(connected) => connected,
            Err(error) => {
                self.station.has_crashed.store(true, SeqCst);
                let _ = writeln!(
                    io::stderr(),
                    "tfwire: cannot start {}: {error:#}. Try --no-tap",
                    self.station.locked.source
                );
                return self.retire();
            }
        };
        let (instance, connection) = (&plugin.instance, self.number);
        let files = [provider.as_fd(), requests.outlet(), responses.outlet()];
        (self.witness.backup).tell(&Update::Joined { connection }, &files);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let _ = self.pump(
                    Side::Request,
                    &self.terraform,
                    &requests,
                    &provider,
                    instance,
                );
                self.is_retired.store(true, SeqCst);
                let _ = provider.shutdown(Shutdown::Both);
            });
            let _ = self.pump(
                Side::Response,
                &provider,
                &responses,
                &self.terraform,
                instance,
            );
            self.station
                .has_crashed
                .fetch_or(!self.is_retired.load(SeqCst), SeqCst);
            self.retire();
        });
        let mut reading = self.reading.lock();
        for (stream, call) in reading
            .conversation
            .as_mut()
            .map(Conversation::hang_up)
            .unwrap_or_default()
        {
            let change = self.complete(call.change, reading.started.remove(&stream), instance);
            self.witness.link.send(&Message::Ended(change));
        }
    }

    fn pump(
        &self,
        side: Side,
        from: &UnixStream,
        conduit: &Conduit,
        to: &UnixStream,
        instance: &str,
    ) -> io::Result<()> {
        let mut buffer = vec![0; 64 << 10];
        loop {
            let mut unread = peek(from, &mut buffer)?;
            let mut unsent = unread.len();
            if unsent == 0 {
                return Ok(());
            }
            while let Some(step) = self.next_step(side, &mut unread, instance) {
                let mut forward = || {
                    let count = std::mem::replace(&mut unsent, unread.len()) - unread.len();
                    conduit.pass(from, to, count)
                };
                match step {
                    Step::Mistaken => return Ok(()),
                    Step::Began(secrets) => secrets
                        .into_iter()
                        .for_each(|change| self.witness.link.send(&Message::Secrets(change))),
                    Step::Ended(mut change) if change.phase == Phase::Apply && self.is_logged => {
                        change.address = self
                            .witness
                            .log
                            .address_of_apply(&change.type_name, &mut forward)?;
                        self.witness.link.send(&Message::Ended(change));
                    }
                    Step::Ended(change)
                        if change.diagnostics.iter().any(|d| d.error) && self.is_logged =>
                    {
                        self.witness.log.hold_failure(*change)
                    }
                    Step::Ended(change) => self.witness.link.send(&Message::Ended(change)),
                }
            }
            conduit.pass(from, to, unsent)?;
        }
    }

    /// A fault in decoding ends the reading along, and nothing else.
    fn next_step(&self, side: Side, unread: &mut &[u8], instance: &str) -> Option<Step> {
        let mut reading = self.reading.lock();
        let step = catch_unwind(AssertUnwindSafe(|| {
            while !unread.is_empty() && reading.conversation.is_some() {
                if let Some(step) = self.read_frame(&mut reading, side, unread, instance) {
                    return Some(step);
                }
            }
            None
        }));
        step.inspect_err(|_| reading.conversation = None)
            .ok()
            .flatten()
    }

    fn read_frame(
        &self,
        reading: &mut Reading,
        side: Side,
        unread: &mut &[u8],
        instance: &str,
    ) -> Option<Step> {
        Some(match reading.conversation.as_mut()?.read(side, unread)? {
            Progress::Started(stream, call) => {
                let change = &call.change;
                reading.is_configured |= change.phase == Phase::Configure;
                if change.phase != Phase::Validate
                    && !reading.is_configured
                    && self.station.has_crashed.load(SeqCst)
                {
                    return Some(Step::Mistaken);
                }
                reading.started.insert(stream, SystemTime::now().into());
                Step::Began((change.phase != Phase::Validate).then(|| change.clone().into()))
            }
            Progress::Ended(stream, call) => {
                Step::Ended(self.complete(call.change, reading.started.remove(&stream), instance))
            }
        })
    }

    fn complete(
        &self,
        change: ResourceChange,
        started: Option<Timestamp>,
        instance: &str,
    ) -> Box<ResourceChange> {
        let ended = SystemTime::now().into();
        let call = ProviderCall {
            instance: instance.to_owned(),
            started: started.unwrap_or(ended),
            ended,
            used_proxy: false,
        };
        Box::new(ResourceChange {
            provider: self.station.locked.source.clone(),
            call: Some(call),
            ..change
        })
    }
}
