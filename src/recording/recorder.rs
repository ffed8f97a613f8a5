//! Masks live events, holds back those whose secrets are not known yet, and records them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Context;
use parking_lot::Mutex;

use super::folder;
use super::held::{Held, HeldUntil, Withholding};
use super::import::{self, write_all};
use super::index::Recording;
use super::late;
use super::line::{self, Header};
use super::tail::{Backlog, Tail};
use super::writer::{Loss, Writer};
use crate::mask::{Redactor, ShownTexts};
use crate::model::event::Notice;
use crate::model::event::{Event, EventSink, Gap};
use crate::model::exchange::{Flaw, Request};
use crate::model::resource::ResourceChange;
use crate::model::sensitive::Sensitive;
use crate::wire::body;
use crate::wire::operation::{self, Effect};

pub struct Recorder {
    path: PathBuf,
    header: Header,
    header_length: u64,
    state: Mutex<State>,
    observer: OnceLock<Observer>,
}

struct State {
    writer: Writer,
    /// For a recording that keeps its secrets, it only learns them, for the report.
    redactor: Redactor,
    is_masked: bool,
    keeps_values: bool,
    has_traffic: bool,
    held: Held,
    /// What `close` masks and writes in place of the line that starts there.
    originals: HashMap<u64, Event>,
    /// The lines that only stand for an answer until it is written.
    superseded: HashSet<u64>,
    /// Calls with nothing but a provider's set-up. Only the whole traffic shows what of it may be written.
    setups: Vec<ResourceChange>,
    notices: HashSet<String>,
    backlog: Option<Arc<Mutex<Backlog>>>,
}

type Observer = Box<dyn Fn(&mut ResourceChange) + Send + Sync>;

impl Recorder {
    /// Records to `path`, or to a new file in `.tfwire/`. A full disk is a `loss`, not an error.
    /// Unless the file is `redacted`, `redactor` serves only `open_masked`.
    pub fn create(
        path: Option<&Path>,
        overwrite: bool,
        redactor: Redactor,
        header: Header,
    ) -> anyhow::Result<Self> {
        let (path, file) = folder::create(path, overwrite, header.time)?;
        let state = State {
            writer: Writer::start(file, &path, &header),
            redactor,
            is_masked: header.redacted,
            keeps_values: false,
            has_traffic: false,
            held: Held::default(),
            originals: HashMap::new(),
            superseded: HashSet::new(),
            setups: Vec::new(),
            notices: HashSet::new(),
            backlog: None,
        };
        Ok(Self {
            path,
            header,
            header_length: state.writer.length,
            state: Mutex::new(state),
            observer: OnceLock::new(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Follows the recording from its start. There is one tail at a time.
    pub fn tail(&self) -> io::Result<Tail> {
        let file = File::open(&self.path)?;
        let mut state = self.state.lock();
        let tail = Tail::new(file, self.header_length..state.writer.length);
        state.backlog = Some(tail.backlog.clone());
        Ok(tail)
    }

    pub fn loss(&self) -> Option<Loss> {
        self.state.lock().writer.loss.clone()
    }

    /// Has `alarm` called with the cause as soon as a record is lost.
    pub fn on_loss(&self, alarm: impl FnOnce(&str) + Send + 'static) {
        let writer = &mut self.state.lock().writer;
        match &writer.loss {
            Some(loss) => alarm(&loss.cause),
            None => writer.alarm = Some(Box::new(alarm)),
        }
    }

    /// Shows `observer` each provider call before it is masked, at its start and at its end. It may add to it.
    pub fn on_provider_call(&self, observer: impl Fn(&mut ResourceChange) + Send + Sync + 'static) {
        self.observer.get_or_init(|| Box::new(observer));
    }

    fn show_to_observer(&self, event: &mut Event) {
        if let (Event::Call(change) | Event::Resource(change), Some(observer)) =
            (event, self.observer.get())
        {
            observer(change);
        }
    }

    /// The closed recording, masked even if its file is not.
    pub fn open_masked(&self) -> anyhow::Result<Recording> {
        let recording = import::open(&self.path, None)?;
        if self.header.redacted {
            return Ok(recording);
        }
        import::remask(&recording, &mut self.state.lock().redactor)
    }

    /// A text for the terminal, without the secrets that are known by now.
    pub fn masked(&self, text: String) -> String {
        let mut event = Event::Notice(Notice::now(text));
        self.state.lock().redactor.mask(&mut event);
        match event {
            Event::Notice(notice) => notice.message,
            _ => String::new(),
        }
    }

    /// Has nothing withheld for want of Terraform's marks.
    pub fn keep_values(&self) {
        self.state.lock().keeps_values = true;
    }

    pub fn has_traffic(&self) -> bool {
        self.state.lock().has_traffic
    }

    pub fn has_withheld(&self) -> bool {
        self.state.lock().held.has_withheld
    }

    /// Whether a write that was withheld was refused, or got no answer.
    pub fn has_withheld_failure(&self) -> bool {
        let state = self.state.lock();
        let events = || state.held.until_the_end.values();
        let accepted = HashSet::<_>::from_iter(events().filter_map(|event| match event {
            Event::Response(response) if response.status < 400 => Some(response.id),
            _ => None,
        }));
        let is_write = |request: &Request| {
            let body = body::decode(&request.headers, &request.body).value;
            operation::identify(request, body.as_ref()).effect != Effect::Read
        };
        events().any(|event| matches!(event, Event::Request(own) if !accepted.contains(&own.id) && is_write(own)))
    }

    /// The marks are known now, so `close` writes what was withheld.
    pub fn release_values(&self) {
        let state = &mut *self.state.lock();
        if state.held.withholding == Withholding::Untapped {
            let mut messages = std::mem::take(&mut state.held.until_the_end);
            state.held.marked_ids.remove_overwritten(&mut messages);
            state.originals.extend(messages);
        }
    }

    /// Ends the recording. If a line was written before all of its secrets were known, the file is
    /// replaced by a copy that is masked throughout.
    pub fn close(&self) -> anyhow::Result<()> {
        let state = &mut *self.state.lock();
        for answer in state.held.abandon() {
            state.record(answer, Some(Flaw::Altered));
        }
        // Without them a recording lacks only what a reproduction needs.
        let _ = catch_unwind(AssertUnwindSafe(|| state.record_setups(&self.path)));
        let was_open = state.writer.file.take().is_some();
        if !(was_open && state.is_masked) {
            return Ok(());
        }
        self.sweep(state).with_context(|| {
            format!(
                "{} may hold a secret that was recognised late",
                self.path.display()
            )
        })
    }

    fn sweep(&self, state: &mut State) -> anyhow::Result<()> {
        let (originals, redactor) = (&mut state.originals, &mut state.redactor);
        let lines = || {
            let mut text = BufReader::with_capacity(128 << 10, File::open(&self.path)?);
            text.skip_until(b'\n')?;
            io::Result::Ok(text.split(b'\n'))
        };
        let mut written = lines()?.map_while(Result::ok);
        if originals.is_empty()
            && state.superseded.is_empty()
            && !(redactor.knows_secrets() && written.any(|line| redactor.finds_known(&line)))
        {
            return Ok(());
        }
        // With the marks known, a later request may show that a field of an earlier answer is secret.
        for event in BTreeMap::from_iter(originals.iter()).into_values() {
            redactor.mask(&mut event.clone());
        }
        let mut end = self.header_length;
        let events = lines()?.filter_map(|line| {
            let parsed = line.and_then(|line| {
                let start = end;
                end += line.len() as u64 + 1;
                match originals.remove(&start) {
                    _ if state.superseded.contains(&start) => Ok(None),
                    None if !line.trim_ascii().is_empty() => Ok(line::parse_event(&line)?),
                    original => Ok(original),
                }
            });
            parsed.map_err(Into::into).transpose()
        });
        let path = fs::canonicalize(&self.path)?;
        let copy = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        write_all(copy.as_file(), &self.header, events, Some(redactor))?;
        copy.persist(path)?;
        Ok(())
    }
}

impl EventSink for Recorder {
    fn emit(&self, mut event: Event) {
        self.show_to_observer(&mut event);
        let state = &mut *self.state.lock();
        if let Event::Notice(notice) = &event {
            if !state.notices.insert(notice.message.clone()) {
                return;
            }
            // The calls that were lost had the marks.
            if notice.gap == Some(Gap::Records) {
                state.withhold(Withholding::Everything);
            }
        }
        state.has_traffic |= matches!(event, Event::Request(_));
        state.take_setup(&mut event);
        let due = state.follow_calls(&mut event);
        let flaw = state.hold(&event);
        state.record(event, flaw);
        state.catch_up(due, &self.path);
    }

    fn learn_secrets(&self, mut event: Event) {
        self.show_to_observer(&mut event);
        let state = &mut *self.state.lock();
        let due = state.follow_calls(&mut event);
        state.redactor.mask(&mut event);
        state.catch_up(due, &self.path);
    }

    fn learn_sensitive(&self, sensitive: Sensitive) {
        let state = &mut *self.state.lock();
        state.held.marked_ids.add(&sensitive.resources);
        state.redactor.learn(sensitive);
        state.catch_up(Vec::new(), &self.path);
    }

    fn withhold_values(&self) {
        self.state.lock().withhold(Withholding::Untapped);
    }
}

impl State {
    fn withhold(&mut self, what: Withholding) {
        if !self.keeps_values && what > self.held.withholding {
            self.held.withholding = what;
        }
    }

    fn take_setup(&mut self, event: &mut Event) {
        if let Event::Resource(change) = event
            && let Some(setup) = change.setup.take()
        {
            self.setups.push(ResourceChange {
                mode: change.mode,
                phase: change.phase,
                provider: change.provider.clone(),
                source: change.source.clone(),
                unit: change.unit.clone(),
                setup: Some(setup),
                ..ResourceChange::default()
            });
        }
    }

    fn record_setups(&mut self, path: &Path) -> io::Result<()> {
        let mut calls = std::mem::take(&mut self.setups);
        if calls.is_empty() || self.writer.file.is_none() || !path.is_file() {
            return Ok(());
        }
        for setup in calls.iter_mut().flat_map(|call| &mut call.setup) {
            self.redactor.mask_setup(setup);
        }
        let lines = BufReader::with_capacity(128 << 10, File::open(path)?).split(b'\n');
        let lines = lines.map_while(Result::ok).filter(|line| {
            line::kind(line).is_ok_and(|kind| matches!(&*kind, "request" | "response" | "resource"))
        });
        let shown =
            ShownTexts::search(calls.iter().filter_map(|call| call.setup.as_deref()), lines);
        for mut call in calls {
            if let Some(setup) = &mut call.setup {
                shown.withhold_others(setup);
            }
            self.record(Event::Resource(call.into()), None);
        }
        Ok(())
    }

    /// Returns the answers that a call's end lets through.
    fn follow_calls(&mut self, event: &mut Event) -> Vec<Event> {
        match event {
            Event::Call(change) => self.held.begin_call(change),
            Event::Resource(change) => return self.held.end_call(change),
            _ => {}
        }
        Vec::new()
    }

    /// Keeps an event whose secrets are not known yet, and returns the flaw that its shape gets.
    fn hold(&mut self, event: &Event) -> Option<Flaw> {
        let wait = self.is_masked.then(|| self.held.admit(event))??;
        let is_replaced = matches!(wait, HeldUntil::Calls(..));
        let is_kept = self.held.keep(event.clone(), wait, self.writer.length);
        self.superseded
            .extend((is_kept && is_replaced).then_some(self.writer.length));
        Some(if is_kept && is_replaced {
            Flaw::Pending
        } else {
            Flaw::Altered
        })
    }

    /// With a flaw, only the event's shape is written.
    fn record(&mut self, mut event: Event, flaw: Option<Flaw>) {
        if let (Event::Response(response), Some(Flaw::Pending)) = (&mut event, flaw) {
            response.body.flaw = flaw;
        }
        // Even a bug in masking must neither reach the traffic nor let a secret through.
        let masked = catch_unwind(AssertUnwindSafe(|| match &mut event {
            event if self.is_masked => {
                self.redactor.mask(event);
                flaw.inspect(|flaw| self.redactor.keep_shape_only(event, *flaw));
            }
            // With these marks, the file can be masked later and without the configuration.
            Event::Call(change) | Event::Resource(change) => self.redactor.mark(change),
            _ => {}
        }));
        let start = self.writer.length;
        let written = masked
            .map_err(|_| io::Error::other("masking failed"))
            .and_then(|()| self.writer.write(&event));
        if let Err(error) = written {
            self.held.until_the_end.remove(&start);
            self.superseded.remove(&start);
            self.writer.lose(&error);
        } else if let Some(backlog) = &self.backlog {
            backlog.lock().push(start..self.writer.length, event);
        }
    }

    /// Writes the answers that are due, and takes what has just been learned out of earlier lines.
    fn catch_up(&mut self, due: Vec<Event>, path: &Path) {
        for answer in due {
            self.record(answer, None);
        }
        let mut learned = self.redactor.take_new_secrets();
        learned.retain(|secret| self.is_masked && self.writer.written.may_hold(secret));
        if !learned.is_empty() && self.writer.file.is_some() {
            // Should this fail, `close` tries again, and says so.
            let mask =
                || late::mask_in_place(path, &learned, &mut self.redactor, &mut self.originals);
            let _ = catch_unwind(AssertUnwindSafe(mask));
        }
    }
}
