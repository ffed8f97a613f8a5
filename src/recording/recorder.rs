//! Masks live events and appends them to a recording, each with a single write.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use anyhow::Context;
use parking_lot::Mutex;

use super::folder;
use super::held::{Held, Wait, Withholding};
use super::import::{self, write_all};
use super::index::Recording;
use super::late::{self, Written};
use super::line::{self, Header};
use super::room::Room;
use super::tail::{Backlog, Tail};
use crate::event::{Event, EventSink, Gap, Notice};
use crate::exchange::Flaw;
use crate::redact::Redactor;
use crate::resource::ResourceChange;
use crate::sensitive::Sensitive;

/// A line buffer that grew beyond this is given back.
const KEPT_BUFFER: usize = 256 << 10;

pub struct Recorder {
    path: PathBuf,
    header: Header,
    header_length: u64,
    state: Mutex<State>,
    observer: OnceLock<Observer>,
}

struct State {
    /// `None` if the disk had no room even for an empty file.
    file: Option<File>,
    room: Room,
    /// It has given way to Terraform's state.
    has_stopped: bool,
    /// The length of the whole lines in the file.
    length: u64,
    /// For a recording that keeps its secrets, it only learns them, for the report.
    redactor: Redactor,
    is_masked: bool,
    keeps_values: bool,
    held: Held,
    written: Written,
    /// What `close` masks and writes in place of the line that starts there.
    originals: HashMap<u64, Event>,
    /// The lines that only stand for an answer until it is written.
    superseded: HashSet<u64>,
    line: Vec<u8>,
    notices: HashSet<String>,
    backlog: Option<Arc<Mutex<Backlog>>>,
    loss: Option<Loss>,
    /// Called at the first loss.
    alarm: Option<Alarm>,
}

type Alarm = Box<dyn FnOnce(&str) + Send>;
type Observer = Box<dyn Fn(&ResourceChange) + Send + Sync>;

/// Records that could not be written.
#[derive(Clone, Debug)]
pub struct Loss {
    pub records: usize,
    pub cause: String,
}

impl Recorder {
    /// Records to `path`, or to a new file in `.tfwire/`. A full disk is a `loss`, not an error.
    /// Unless the file `is_masked`, `redactor` serves only `open_masked`.
    pub fn create(
        path: Option<&Path>,
        overwrite: bool,
        redactor: Redactor,
        is_masked: bool,
    ) -> anyhow::Result<Self> {
        let header = Header::new(SystemTime::now().into(), is_masked);
        let (path, file) = folder::create(path, overwrite, header.time)?;
        let mut state = State {
            file,
            room: Room::for_path(&path),
            has_stopped: false,
            length: 0,
            redactor,
            is_masked,
            keeps_values: false,
            held: Held::default(),
            written: Written::default(),
            originals: HashMap::new(),
            superseded: HashSet::new(),
            line: Vec::new(),
            notices: HashSet::new(),
            backlog: None,
            loss: None,
            alarm: None,
        };
        line::write_header(&mut state.line, &header)?;
        if let Err(error) = state.append() {
            state.file = None;
            state.lose(&error);
        }
        Ok(Self {
            path,
            header,
            header_length: state.length,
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
        let tail = Tail::new(file, self.header_length..state.length);
        state.backlog = Some(tail.backlog.clone());
        Ok(tail)
    }

    pub fn loss(&self) -> Option<Loss> {
        self.state.lock().loss.clone()
    }

    /// Has `alarm` called with the cause as soon as a record is lost.
    pub fn on_loss(&self, alarm: impl FnOnce(&str) + Send + 'static) {
        let mut state = self.state.lock();
        match &state.loss {
            Some(loss) => alarm(&loss.cause),
            None => state.alarm = Some(Box::new(alarm)),
        }
    }

    /// Shows `observer` each provider call before it is masked, at its start and at its end.
    pub fn on_provider_call(&self, observer: impl Fn(&ResourceChange) + Send + Sync + 'static) {
        self.observer.get_or_init(|| Box::new(observer));
    }

    fn show_to_observer(&self, event: &Event) {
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

    /// Has nothing withheld for want of Terraform's marks.
    pub fn keep_values(&self) {
        self.state.lock().keeps_values = true;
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
        events().any(|event| matches!(event, Event::Request(own) if own.method != "GET" && !accepted.contains(&own.id)))
    }

    /// The marks are known now, so `close` writes what was withheld.
    pub fn release_values(&self) {
        let state = &mut *self.state.lock();
        if state.held.withholding == Withholding::Untapped {
            state.originals.extend(state.held.until_the_end.drain());
        }
    }

    /// Ends the recording. If a line was written before all of its secrets were known, the file is
    /// replaced by a copy that is masked throughout.
    pub fn close(&self) -> anyhow::Result<()> {
        let state = &mut *self.state.lock();
        for answer in state.held.abandon() {
            state.record(answer, Some(Flaw::Altered));
        }
        let was_open = state.file.take().is_some();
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
        self.show_to_observer(&event);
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
        let due = state.follow_calls(&mut event);
        let flaw = state.hold(&event);
        state.record(event, flaw);
        state.catch_up(due, &self.path);
    }

    fn learn_secrets(&self, mut event: Event) {
        self.show_to_observer(&event);
        let state = &mut *self.state.lock();
        let due = state.follow_calls(&mut event);
        state.redactor.mask(&mut event);
        state.catch_up(due, &self.path);
    }

    fn learn_sensitive(&self, sensitive: Sensitive) {
        let state = &mut *self.state.lock();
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
        let is_replaced = matches!(wait, Wait::Calls(..));
        let is_kept = self.held.keep(event.clone(), wait, self.length);
        self.superseded
            .extend((is_kept && is_replaced).then_some(self.length));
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
        let start = self.length;
        let written = masked
            .map_err(|_| io::Error::other("masking failed"))
            .and_then(|()| line::write_event(&mut self.line, &event))
            .and_then(|()| self.claim_room())
            .and_then(|()| self.append());
        if let Err(error) = written {
            self.held.until_the_end.remove(&start);
            self.superseded.remove(&start);
            self.lose(&error);
        } else if let Some(backlog) = &self.backlog {
            backlog.lock().push(start..self.length, event);
        }
    }

    /// Writes the answers that are due, and takes what has just been learned out of earlier lines.
    fn catch_up(&mut self, due: Vec<Event>, path: &Path) {
        for answer in due {
            self.record(answer, None);
        }
        let mut learned = self.redactor.take_new_secrets();
        learned.retain(|secret| self.is_masked && self.written.may_hold(secret));
        if !learned.is_empty() && self.file.is_some() {
            // Should this fail, `close` tries again, and says so.
            let mask =
                || late::mask_in_place(path, &learned, &mut self.redactor, &mut self.originals);
            let _ = catch_unwind(AssertUnwindSafe(mask));
        }
    }

    /// Without room, the recording ends with a line that says so.
    fn claim_room(&mut self) -> io::Result<()> {
        if self.has_stopped {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let claimed = self.room.claim(self.length, self.line.len() as u64);
        if let Err(why) = &claimed {
            let notice = Notice::of_gap(Gap::Records, format!("the recording stops here: {why}"));
            self.line.clear();
            let _ = line::write_event(&mut self.line, &Event::Notice(notice))
                .and_then(|()| self.append());
            self.has_stopped = true;
        }
        claimed
    }

    fn append(&mut self) -> io::Result<()> {
        let file = self.file.as_mut().ok_or(io::ErrorKind::StorageFull)?;
        if let Err(error) = file.write_all(&self.line) {
            // Half a line would damage the next one, should space come free.
            if file.set_len(self.length).is_err() {
                self.file = None;
            }
            return Err(error);
        }
        self.length += self.line.len() as u64;
        if self.is_masked {
            self.written.add(&self.line);
        }
        self.line.clear();
        self.line.shrink_to(KEPT_BUFFER);
        Ok(())
    }

    fn lose(&mut self, error: &io::Error) {
        self.line = Vec::new();
        let loss = self.loss.get_or_insert_with(|| Loss {
            records: 0,
            cause: error.to_string(),
        });
        loss.records += 1;
        if let Some(alarm) = self.alarm.take() {
            alarm(&loss.cause);
        }
    }
}
