//! Masks live events and appends them to a recording, each with a single write.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use anyhow::Context;
use parking_lot::Mutex;

use super::folder;
use super::import::{self, recorded_events, write_all};
use super::index::Recording;
use super::line::{self, Header};
use super::room::Room;
use super::tail::{Backlog, Tail};
use crate::event::{Event, EventSink, Gap, Notice};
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

    /// Ends the recording. A secret can show up before the field that gives it away; if one did,
    /// the file is replaced by a copy that is masked throughout.
    pub fn close(&self) -> anyhow::Result<()> {
        let mut state = self.state.lock();
        let was_open = state.file.take().is_some();
        let redactor = &mut state.redactor;
        if !(was_open && self.header.redacted && redactor.knows_secrets()) {
            return Ok(());
        }
        self.sweep(redactor).with_context(|| {
            format!(
                "{} may hold a secret that was recognised late",
                self.path.display()
            )
        })
    }

    fn sweep(&self, redactor: &mut Redactor) -> anyhow::Result<()> {
        let name = self.path.display().to_string();
        let events = || {
            let mut text = BufReader::with_capacity(128 << 10, File::open(&self.path)?);
            text.skip_until(b'\n')?;
            io::Result::Ok(text)
        };
        let mut lines = events()?.split(b'\n').map_while(Result::ok);
        if !lines.any(|line| redactor.finds_known(&line)) {
            return Ok(());
        }
        let path = fs::canonicalize(&self.path)?;
        let copy = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        write_all(
            copy.as_file(),
            &self.header,
            recorded_events(&name, events()?),
            Some(redactor),
        )?;
        copy.persist(path)?;
        Ok(())
    }
}

impl EventSink for Recorder {
    fn emit(&self, mut event: Event) {
        self.show_to_observer(&event);
        let state = &mut *self.state.lock();
        if matches!(&event, Event::Notice(notice) if !state.notices.insert(notice.message.clone()))
        {
            return;
        }
        // Even a bug in masking must neither reach the traffic nor let a secret through.
        let masked = catch_unwind(AssertUnwindSafe(|| match &mut event {
            event if self.header.redacted => state.redactor.mask(event),
            // With these marks, the file can be masked later and without the configuration.
            Event::Call(change) | Event::Resource(change) => state.redactor.mark(change),
            _ => {}
        }));
        let start = state.length;
        let written = masked
            .map_err(|_| io::Error::other("masking failed"))
            .and_then(|()| line::write_event(&mut state.line, &event))
            .and_then(|()| state.claim_room())
            .and_then(|()| state.append());
        if let Err(error) = written {
            state.lose(&error);
        } else if let Some(backlog) = &state.backlog {
            backlog.lock().push(start..state.length, event);
        }
    }

    fn learn_secrets(&self, mut event: Event) {
        self.show_to_observer(&event);
        self.state.lock().redactor.mask(&mut event);
    }

    fn learn_sensitive(&self, mut sensitive: Sensitive) {
        let warnings = std::mem::take(&mut sensitive.warnings);
        self.state.lock().redactor.learn(sensitive);
        for warning in warnings {
            self.emit(Event::Notice(Notice::now(warning)));
        }
    }
}

impl State {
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
