//! Copies the bytes of one connection between Terraform and a provider, and reads along.

use std::io::{self, Write};
use std::net::Shutdown;
use std::ops::ControlFlow;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

use super::backup::{Backup, Update};
use super::conduit::{Conduit, peek};
use super::core_log::CoreLog;
use super::link::{HubLink, HubMessage};
use super::marking::Marking;
use super::plugin::{Launcher, Plugin};
use super::preflight::ProviderOrigin;
use crate::model::exchange::Side;
use crate::model::resource::{Diagnostic, Phase, ProviderCall, ResourceChange, Source};
use crate::terraform::protocol::{
    self, Arrival, CallProgress, Conversation, HeldBlock, Opening, ProviderSchemas,
};

const SLOW_START: Duration = Duration::from_secs(5);
/// Terraform sends a provider's block right after the call's headers.
const SLOW_BLOCK: Duration = Duration::from_secs(5);

/// Where all of a host's connections report, and learn addresses.
pub struct Reporter {
    pub link: HubLink,
    pub log: CoreLog,
    pub backup: Backup,
    /// A backup has none, and reports nothing.
    pub marking: Option<Marking>,
}

impl Reporter {
    /// Reports the calls that waited for their address in walks before this one.
    pub fn report_held(&self, walk: usize) {
        for change in self.log.take_held(walk) {
            self.link.send(&HubMessage::Ended(change.into()));
        }
    }
}

/// What the connections to one provider share.
pub struct ProviderService {
    pub origin: ProviderOrigin,
    pub launcher: Launcher,
    pub has_crashed: AtomicBool,
    schemas: Arc<OnceLock<ProviderSchemas>>,
}

impl ProviderService {
    pub fn new(origin: ProviderOrigin, launcher: Launcher) -> Self {
        let schemas = Arc::<OnceLock<_>>::default();
        if let Some(marking) = &launcher.reporter.marking {
            marking.add_provider(schemas.clone());
        }
        Self {
            origin,
            launcher,
            has_crashed: AtomicBool::new(false),
            schemas,
        }
    }
}

pub struct Connection {
    number: usize,
    terraform: UnixStream,
    service: Arc<ProviderService>,
    reporter: Arc<Reporter>,
    /// Whether the core log is that of the Terraform at the other end.
    is_logged: bool,
    unit: Option<String>,
    is_retired: AtomicBool,
    reading: Mutex<Reading>,
}

#[derive(Default)]
struct Reading {
    /// `None` once decoding has failed.
    conversation: Option<Conversation>,
    is_configured: bool,
}

/// A process that takes the place of the first, and the stream on which it gets its block.
struct Successor {
    plugin: Plugin,
    provider: UnixStream,
    stream: u32,
}

/// What a frame meant.
enum Step {
    /// The provider's block comes next, on this stream.
    Configuring(u32, Option<Opening>),
    Began(Box<ResourceChange>),
    Ended(Box<ResourceChange>),
    /// Terraform takes this instance for a configured one that crashed.
    Mistaken,
}

impl Connection {
    pub fn new(
        terraform: UnixStream,
        service: Arc<ProviderService>,
        reporter: Arc<Reporter>,
        is_logged: bool,
        unit: Option<String>,
    ) -> Self {
        static OPENED: AtomicUsize = AtomicUsize::new(0);
        let number = OPENED.fetch_add(1, SeqCst);
        let accepted = Update::Accepted {
            connection: number,
            source: service.origin.source().to_owned(),
        };
        reporter.backup.tell(&accepted, &[terraform.as_fd()]);
        let reading = Reading {
            conversation: Some(Conversation::new(service.schemas.clone())),
            ..Reading::default()
        };
        Self {
            number,
            terraform,
            service,
            reporter,
            is_logged,
            unit,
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

    pub fn is_retired(&self) -> bool {
        self.is_retired.load(SeqCst)
    }

    pub fn retire(&self) {
        self.is_retired.store(true, SeqCst);
        let connection = self.number;
        let _ = self.terraform.shutdown(Shutdown::Both);
        (self.reporter.backup).tell(&Update::Closed { connection }, &[]);
    }

    /// gRPC gives a server 20 s to send its settings, and Terraform gives a provider 60 s to start.
    /// So for one that is slow, settings that change nothing go first.
    fn keep_waiting<T>(&self, start: impl FnOnce() -> T) -> T {
        let (starting, started) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                if started.recv_timeout(SLOW_START) == Err(RecvTimeoutError::Timeout) {
                    let _ = (&self.terraform).write_all(&protocol::empty_settings());
                }
            });
            let _until_started = starting;
            start()
        })
    }

    /// Returns when the provider has ended.
    pub fn run(&self, start: impl FnOnce() -> anyhow::Result<Plugin>) {
        let connected = self.keep_waiting(start).and_then(|mut plugin| {
            Ok((plugin.connect()?, Conduit::new()?, Conduit::new()?, plugin))
        });
        let (mut provider, requests, responses, mut plugin) = match connected {
            Ok(connected) => connected,
            Err(error) => {
                self.service.has_crashed.store(true, SeqCst);
                let _ = writeln!(
                    io::stderr(),
                    "tfwire: cannot start {}: {error:#}. Try --no-tap",
                    self.service.origin.source()
                );
                return self.retire();
            }
        };
        let (conduits, mut configuring) = ([requests, responses], None);
        self.tell_backup(&provider, &conduits);
        let has_died = loop {
            match self.converse(&plugin, &provider, &conduits, configuring) {
                ControlFlow::Break(has_died) => break has_died,
                ControlFlow::Continue(next) => {
                    (plugin, provider, configuring) =
                        (next.plugin, next.provider, Some(next.stream))
                }
            }
        };
        let (ended, trace) = (SystemTime::now().into(), plugin.stop());
        let failure = if has_died || !trace.is_empty() {
            Diagnostic::error(Diagnostic::CRASHED, trace)
        } else {
            Diagnostic::error(Diagnostic::UNANSWERED, Diagnostic::HUNG_UP.into())
        };
        let conversation = self.reading.lock().conversation.take();
        for mut change in conversation.into_iter().flat_map(Conversation::hang_up) {
            change.diagnostics.push(failure.clone());
            if let Some(call) = change.call_mut() {
                call.ended = ended;
            }
            self.complete(&mut change);
            self.reporter.link.send(&HubMessage::Ended(change.into()));
        }
    }

    fn tell_backup(&self, provider: &UnixStream, [requests, responses]: &[Conduit; 2]) {
        let connection = self.number;
        let files = [provider.as_fd(), requests.outlet(), responses.outlet()];
        (self.reporter.backup).tell(&Update::Joined { connection }, &files);
    }

    /// Until one process ends, with whether it has died, or until another takes its place.
    fn converse(
        &self,
        plugin: &Plugin,
        provider: &UnixStream,
        conduits: &[Conduit; 2],
        configuring: Option<u32>,
    ) -> ControlFlow<bool, Successor> {
        let ([requests, responses], successor) = (conduits, Mutex::new(None));
        let is_broken = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
        std::thread::scope(|scope| {
            scope.spawn(|| {
                match self.pump(Side::Request, requests, provider, plugin, configuring) {
                    Ok(Some(next)) => {
                        self.tell_backup(&next.provider, conduits);
                        *successor.lock() = Some(next);
                    }
                    // A broken pipe is the provider's end, and not Terraform's.
                    Err(error) if is_broken(&error) => {}
                    _ => self.is_retired.store(true, SeqCst),
                }
                let _ = provider.shutdown(Shutdown::Both);
            });
            let pumped = self.pump(Side::Response, responses, provider, plugin, None);
            if let Some(next) = successor.lock().take() {
                return ControlFlow::Continue(next);
            }
            let has_died = !self.is_retired.load(SeqCst) && !pumped.as_ref().is_err_and(is_broken);
            self.service.has_crashed.fetch_or(has_died, SeqCst);
            self.retire();
            ControlFlow::Break(has_died)
        })
    }

    /// Returns whether the call may return a secret.
    fn mark(&self, change: &mut ResourceChange) -> bool {
        let known = self
            .reporter
            .marking
            .as_ref()
            .zip(self.service.schemas.get());
        known.is_some_and(|(marking, schemas)| marking.mark(change, schemas, self.is_logged))
    }

    /// For a call that has ended.
    fn complete(&self, change: &mut ResourceChange) {
        self.mark(change);
        if self.is_logged
            && let (Some(marking), Some(schemas)) =
                (&self.reporter.marking, self.service.schemas.get())
        {
            marking.add_rerun_notes(change, schemas);
        }
    }

    /// `configuring` is the stream of a block that has yet to be read.
    fn pump(
        &self,
        side: Side,
        conduit: &Conduit,
        provider: &UnixStream,
        plugin: &Plugin,
        mut configuring: Option<u32>,
    ) -> io::Result<Option<Successor>> {
        let (from, to) = match side {
            Side::Request => (&self.terraform, provider),
            Side::Response => (provider, &self.terraform),
        };
        let (launcher, mut buffer, mut opening) = (&self.service.launcher, vec![0; 64 << 10], None);
        loop {
            let (mut held, mut changed) = (None, None);
            if let Some(stream) = configuring.take()
                && let Some(whole) = await_block(from, &mut buffer, stream)
            {
                let block = whole.value();
                changed = launcher.configure(plugin, &block, Some(&whole));
                if let Some((plugin, provider)) =
                    launcher.restart_if_needed(plugin, &block, opening.take())
                {
                    return Ok(Some(Successor {
                        plugin,
                        provider,
                        stream,
                    }));
                }
                held = Some(whole);
            }
            let room = held.as_ref().map_or(buffer.len(), |held| held.length);
            let mut unread = peek(from, &mut buffer[..room])?;
            let mut unsent = unread.len();
            if unsent == 0 {
                return Ok(None);
            }
            while let Some(step) = self.next_step(side, &mut unread, &plugin.instance) {
                let mut forward = || {
                    let count = std::mem::replace(&mut unsent, unread.len()) - unread.len();
                    conduit.pass(from, to, count)
                };
                match step {
                    Step::Mistaken => return Ok(None),
                    Step::Configuring(..) if held.is_some() => {}
                    Step::Configuring(stream, before) => {
                        (configuring, opening) = (Some(stream), before);
                        unsent -= unread.len();
                        break;
                    }
                    Step::Began(mut change) => {
                        let may_return_secret = self.mark(&mut change);
                        if let Some(call) = change.call_mut() {
                            call.may_return_secret = may_return_secret;
                        }
                        if change.phase != Phase::Configure {
                            launcher.reconsider(plugin, &change);
                        } else if held.is_none() {
                            launcher.configure(plugin, &change.configured.value, None);
                            launcher.restart_if_needed(plugin, &change.configured.value, None);
                        }
                        self.reporter.link.send(&HubMessage::Began(change));
                    }
                    Step::Ended(mut change) => {
                        launcher.look_for_direct_connection(plugin, &change);
                        // A call that Terraform cancelled has no answer to let through.
                        let is_logged = self.is_logged && side == Side::Response;
                        let named = match is_logged {
                            true => self.reporter.log.name(&mut change, &mut forward),
                            false => Ok(()),
                        };
                        self.report(change, is_logged);
                        named?;
                    }
                }
            }
            match changed {
                Some(frames) => Conduit::replace(from, to, unsent, &frames)?,
                None => conduit.pass(from, to, unsent)?,
            }
        }
    }

    fn report(&self, mut change: Box<ResourceChange>, is_logged: bool) {
        if change.phase.matters_only_if_failed() && !change.has_failed() {
            return;
        }
        self.complete(&mut change);
        if is_logged && change.address.is_none() && !change.forces_replacement.is_empty() {
            self.reporter.log.hold(*change);
        } else {
            self.reporter.link.send(&HubMessage::Ended(change));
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
                if let Some((stream, opening)) = reading.conversation.as_mut()?.take_configuring() {
                    return Some(Step::Configuring(stream, opening));
                }
            }
            None
        }));
        if step.is_err()
            || reading
                .conversation
                .as_ref()
                .is_some_and(Conversation::is_lost)
        {
            reading.conversation = None;
            let source = self.service.origin.source();
            let what = format!("Terraform's calls to {source} could not be decoded");
            self.reporter.link.send(&HubMessage::loss(&what));
        }
        step.ok().flatten()
    }

    fn read_frame(
        &self,
        reading: &mut Reading,
        side: Side,
        unread: &mut &[u8],
        instance: &str,
    ) -> Option<Step> {
        let now = || SystemTime::now().into();
        match reading.conversation.as_mut()?.read(side, unread)? {
            CallProgress::Started(change) => {
                reading.is_configured |= change.phase == Phase::Configure;
                if !matches!(
                    change.phase,
                    Phase::Schema | Phase::Validate | Phase::Function
                ) && !reading.is_configured
                    && self.service.has_crashed.load(SeqCst)
                {
                    return Some(Step::Mistaken);
                }
                change.provider = self.service.origin.source().to_owned();
                change.unit.clone_from(&self.unit);
                change.source = Source::Tap(ProviderCall {
                    instance: instance.to_owned(),
                    started: now(),
                    ended: now(),
                    ..ProviderCall::default()
                });
                if matches!(change.phase, Phase::Schema | Phase::Validate) {
                    return None;
                }
                if self.is_logged {
                    change.address = self.reporter.log.claim(change);
                }
                (!change.phase.matters_only_if_failed()).then(|| {
                    // The schema is large, and is needed only with the answer.
                    let schema = std::mem::take(&mut change.schema);
                    let began = Step::Began(change.clone().into());
                    change.schema = schema;
                    began
                })
            }
            CallProgress::Ended(mut change) => {
                if let Some(call) = change.call_mut() {
                    call.ended = now();
                }
                Some(Step::Ended(change))
            }
        }
    }
}

/// Leaves its bytes in the socket. `None` if it must go on as it comes.
fn await_block(terraform: &UnixStream, buffer: &mut [u8], stream: u32) -> Option<HeldBlock> {
    let started = Instant::now();
    loop {
        match HeldBlock::read(peek(terraform, buffer).ok()?, stream) {
            Arrival::Whole(held) => return Some(held),
            Arrival::Partial if started.elapsed() < SLOW_BLOCK => {}
            _ => return None,
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}
