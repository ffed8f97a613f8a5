//! A recording opened for reading: summaries in memory, bodies left in the file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use anyhow::{Context, anyhow};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::line::{self, Header};
use crate::model::event::{Event, Notice};
use crate::model::exchange::{Exchange, ExchangeId, Failure, Flaw, Timestamp, Url};
use crate::model::resource::Removal;
use crate::model::resource::{Provider, ResourceChange};
use crate::model::traffic::{Summary, Traffic, digest};

/// A longer line is refused. Two bodies at the capture limit, escaped, stay below it.
pub(super) const LINE_LIMIT: u64 = 256 << 20;

pub struct Recording {
    name: String,
    header: Header,
    file: Arc<File>,
    /// Where the next unread line starts, and how many came before it.
    position: u64,
    lines: u64,
    summaries: Vec<Summary>,
    /// One for each summary.
    locations: Vec<Locations>,
    resources: Vec<ResourceChange>,
    calls_in_flight: Vec<ResourceChange>,
    removals: Vec<Removal>,
    providers: Vec<Provider>,
    notices: Vec<Notice>,
    has_unknown_kind: bool,
}

#[derive(Clone, Copy, Default)]
struct Locations {
    request: Span,
    response: Span,
    failure: Span,
}

/// A line of the file; empty where there is none.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u64,
    length: usize,
}

impl Recording {
    /// Nothing is indexed until the first `refresh`.
    pub(super) fn new(name: String, header: Header, file: Arc<File>) -> Self {
        Self {
            name,
            header,
            file,
            position: 0,
            lines: 0,
            summaries: Vec::new(),
            locations: Vec::new(),
            resources: Vec::new(),
            calls_in_flight: Vec::new(),
            removals: Vec::new(),
            providers: Vec::new(),
            notices: Vec::new(),
            has_unknown_kind: false,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Whether it was converted from a HAR file or a log, which have no time of their own.
    pub fn is_imported(&self) -> bool {
        self.header.time == Timestamp::default()
    }

    /// The whole file, from its start.
    pub(super) fn text(&self) -> impl BufRead + use<> {
        BufReader::with_capacity(
            128 << 10,
            Cursor {
                file: self.file.clone(),
                position: 0,
            },
        )
    }

    /// A second reader of the same file, for another thread. It is empty until its own `refresh`.
    pub fn reopen(&self) -> Self {
        Self::new(self.name.clone(), self.header.clone(), self.file.clone())
    }

    /// Indexes what was appended since the last call. Returns `None` if nothing was, and
    /// otherwise the exchanges that appeared or changed.
    pub fn refresh(&mut self) -> anyhow::Result<Option<Vec<ExchangeId>>> {
        let start = self.position;
        let cursor = Cursor {
            file: self.file.clone(),
            position: start,
        };
        let mut reader = BufReader::with_capacity(128 << 10, cursor);
        let (mut line, mut changed) = (Vec::new(), Vec::new());
        loop {
            line.clear();
            let length = (&mut reader)
                .take(LINE_LIMIT)
                .read_until(b'\n', &mut line)
                .with_context(|| format!("cannot read {}", self.name))?;
            if length == 0 {
                break;
            }
            let whole = line.ends_with(b"\n");
            if self.lines > 0 && !line.trim_ascii().is_empty() {
                let span = Span {
                    start: self.position,
                    length,
                };
                match self.index(&line, span) {
                    Ok(id) => changed.extend(id),
                    // A torn last line: the writer is not done with it, or never will be.
                    Err(_) if !whole && (length as u64) < LINE_LIMIT => break,
                    Err(error) => return Err(damaged(&self.name, self.lines + 1, &error)),
                }
            }
            self.position += length as u64;
            self.lines += u64::from(whole);
        }
        changed.sort_unstable();
        changed.dedup();
        Ok((self.position > start).then_some(changed))
    }

    fn index(&mut self, line: &[u8], span: Span) -> serde_json::Result<Option<ExchangeId>> {
        Ok(match &*line::kind(line)? {
            "request" => Some(self.index_request(serde_json::from_slice(line)?, span)),
            "response" => self.index_response(&serde_json::from_slice(line)?, span),
            _ => match line::parse_event(line)? {
                Some(Event::Failure(failure)) => self.index_failure(&failure, span),
                Some(event) => {
                    self.keep(event);
                    None
                }
                None => {
                    self.note_unknown_kind();
                    None
                }
            },
        })
    }

    fn index_request(&mut self, request: RequestOutline, span: Span) -> ExchangeId {
        let id = request.id;
        // Ids are given on arrival and written a moment later, so they may be slightly out of order.
        let at = self.find(id).unwrap_or_else(|at| {
            self.summaries.insert(at, Summary::default());
            self.locations.insert(at, Locations::default());
            at
        });
        self.locations[at].request = span;
        let summary = &mut self.summaries[at];
        summary.id = id;
        summary.method = request.method;
        summary.url = request.url;
        summary.operation = request.operation;
        summary.started = request.time;
        summary.request_size = request.body.size;
        summary.request_digest = digest(request.body.text.map_or("", RawValue::get).as_bytes());
        id
    }

    fn index_response(&mut self, response: &ResponseOutline, span: Span) -> Option<ExchangeId> {
        let at = self.find(response.id).ok()?;
        self.locations[at].response = span;
        let summary = &mut self.summaries[at];
        summary.status = Some(response.status);
        summary.response_size = response.body.size;
        if response.body.flaw != Some(Flaw::Pending) {
            summary.ended = Some(response.time);
        }
        Some(response.id)
    }

    fn index_failure(&mut self, failure: &Failure, span: Span) -> Option<ExchangeId> {
        let at = self.find(failure.id).ok()?;
        self.locations[at].failure = span;
        self.summaries[at].failed = true;
        self.summaries[at].ended = Some(failure.time);
        Some(failure.id)
    }

    fn keep(&mut self, event: Event) {
        match event {
            Event::Call(change) => self.calls_in_flight.push(*change),
            Event::Resource(change)
                if !change.remembered.is_empty()
                    && let Some(earlier) = self
                        .resources
                        .iter_mut()
                        .rfind(|own| own.is_same_call(&change)) =>
            {
                earlier.remembered = change.remembered;
            }
            Event::Resource(change)
                if change.setup.is_some()
                    && let Some(earlier) = self
                        .resources
                        .iter_mut()
                        .find(|own| own.is_same_call(&change)) =>
            {
                earlier.setup = change.setup;
            }
            Event::Resource(mut change) => {
                change.share_equal_steps();
                let mut begun = self.calls_in_flight.iter();
                if let Some(at) = begun.position(|begun| begun.is_same_call(&change)) {
                    self.calls_in_flight.remove(at);
                }
                self.resources.push(*change);
            }
            Event::Provider(provider) if !self.providers.contains(&provider) => {
                self.providers.push(provider);
            }
            Event::Removal(removal) => self.removals.push(removal),
            Event::Notice(notice) => self.notices.push(notice),
            _ => {}
        }
    }

    fn note_unknown_kind(&mut self) {
        if !std::mem::replace(&mut self.has_unknown_kind, true) {
            self.notices.push(unknown_kind(self.lines + 1));
        }
    }

    fn find(&self, id: ExchangeId) -> Result<usize, usize> {
        self.summaries
            .binary_search_by_key(&id, |summary| summary.id)
    }

    fn load<T: DeserializeOwned>(&self, span: Span) -> Option<T> {
        if span.length == 0 {
            return None;
        }
        let mut line = vec![0; span.length];
        let mut cursor = Cursor {
            file: self.file.clone(),
            position: span.start,
        };
        cursor.read_exact(&mut line).ok()?;
        serde_json::from_slice(&line).ok()
    }
}

impl Traffic for Recording {
    fn summaries(&self) -> &[Summary] {
        &self.summaries
    }

    fn exchange(&self, id: ExchangeId) -> Option<Exchange> {
        let locations = self.locations[self.find(id).ok()?];
        Some(Exchange {
            request: self.load(locations.request)?,
            response: self.load(locations.response),
            failure: self.load(locations.failure),
        })
    }

    fn resources(&self) -> &[ResourceChange] {
        &self.resources
    }

    fn calls_in_flight(&self) -> &[ResourceChange] {
        &self.calls_in_flight
    }

    fn removals(&self) -> &[Removal] {
        &self.removals
    }

    fn started(&self) -> Option<Timestamp> {
        (!self.is_imported()).then_some(self.header.time)
    }

    fn providers(&self) -> &[Provider] {
        &self.providers
    }

    fn notices(&self) -> &[Notice] {
        &self.notices
    }
}

pub(super) fn damaged(name: &str, line: u64, error: &serde_json::Error) -> anyhow::Error {
    let (column, cause) = (error.column(), cause(error));
    anyhow!("{name}:{line}:{column}: damaged record: {cause}. Delete that line to open the rest")
}

/// Given once a file, for the first such record.
pub(super) fn unknown_kind(line: u64) -> Notice {
    Notice::now(format!(
        "records of an unknown kind were skipped, the first on line {line}. A newer tfwire may read them."
    ))
}

/// The error without its place, which counts from the start of the record.
pub(super) fn cause(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.split(" at line ").next().unwrap_or_default().into()
}

/// Reads at a position of its own in a file that other readers share.
struct Cursor {
    file: Arc<File>,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(&*self.file, buffer, self.position)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(&*self.file, buffer, self.position)?;
        self.position += count as u64;
        Ok(count)
    }
}

#[derive(Deserialize)]
struct RequestOutline<'a> {
    id: ExchangeId,
    time: Timestamp,
    method: Box<str>,
    url: Url,
    operation: Option<Box<str>>,
    #[serde(default, borrow)]
    body: BodyOutline<'a>,
}

#[derive(Deserialize)]
struct ResponseOutline<'a> {
    id: ExchangeId,
    time: Timestamp,
    status: u16,
    #[serde(default, borrow)]
    body: BodyOutline<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BodyOutline<'a> {
    #[serde(borrow, alias = "base64")]
    text: Option<&'a RawValue>,
    size: u64,
    flaw: Option<Flaw>,
}
