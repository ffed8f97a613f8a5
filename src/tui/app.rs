//! The TUI's state, and how it keeps up with the recording and the checks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ratatui::layout::Rect;

use super::console::Console;
use super::cursor::Cursor;
use super::detail::{Detail, Subject, Tab};
use super::findings::Findings;
use super::pager::Pager;
use super::prompt::Prompt;
use super::rows::Rows;
use crate::document::Tone;
use crate::exchange::{ExchangeId, Timestamp};
use crate::recording::Recording;
use crate::traffic::Traffic;

/// An exchange in a file that has been in flight for longer is taken for abandoned.
const ABANDONED: Duration = Duration::from_secs(600);

pub struct App {
    pub recording: Recording,
    /// Goes up whenever the recording has grown.
    pub revision: u64,
    readable: bool,
    notices_seen: usize,
    pub source: Source,
    pub findings: Findings,
    /// Whether a report has arrived.
    pub checked: bool,

    pub view: View,
    pub focus: Pane,
    pub zoomed: bool,
    pub rows: Rows,
    /// One past the findings is the row on what was checked.
    pub finding: Cursor,
    /// Which of the current finding's marks is on screen, if one is.
    pub evidence: Option<usize>,
    pub resource: Cursor,
    pub tab: Tab,
    pub raw: bool,
    pub pinned: Option<ExchangeId>,
    pub comparing: Option<[ExchangeId; 2]>,
    pub detail: Detail,

    pub overlay: Option<Overlay>,
    /// Shown until the next key.
    pub flash: Option<(Tone, String)>,
    /// What the last picture put where, for the mouse. Later entries lie on top.
    pub targets: Vec<(Rect, Target)>,
}

pub enum Source {
    File,
    Proxy {
        instructions: Vec<String>,
    },
    Command(Console),
    Demo {
        about: Pager,
        finished: Arc<AtomicBool>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum View {
    Exchanges,
    Findings,
    Resources,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pane {
    List,
    Detail,
    /// The command's terminal, or the demo's description.
    Source,
}

/// What takes the keys before the panes do.
pub enum Overlay {
    Help(Box<Pager>),
    Prompt(Prompt),
    ConfirmQuit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    /// A pane with its border.
    Frame(Pane),
    /// A pane's rows.
    Rows(Pane),
    View(View),
    Tab(Tab),
    Banner,
}

/// What only the event loop can do.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Copy(String),
    Repaint,
    Quit,
}

impl App {
    pub fn new(recording: Recording, source: Source) -> Self {
        let mut rows = Rows::default();
        rows.note_changes(std::iter::empty(), &recording);
        Self {
            revision: 0,
            readable: true,
            notices_seen: 0,
            findings: Findings::default(),
            checked: false,
            view: View::Exchanges,
            focus: match source {
                Source::Command(_) => Pane::Source,
                _ => Pane::List,
            },
            zoomed: false,
            rows,
            finding: Cursor::default(),
            evidence: None,
            resource: Cursor::default(),
            tab: Tab::Request,
            raw: false,
            pinned: None,
            comparing: None,
            detail: Detail::default(),
            overlay: None,
            flash: None,
            targets: Vec::new(),
            recording,
            source,
        }
    }

    /// Does the work that no key asks for. Returns whether the picture has changed.
    pub fn catch_up(&mut self) -> bool {
        self.follow() | self.rows.work(&self.recording, &self.findings) | self.detail.is_ready()
    }

    /// Whether `catch_up` has more to do at once.
    pub fn is_busy(&self) -> bool {
        self.rows.is_filtering()
    }

    fn follow(&mut self) -> bool {
        match self.readable.then(|| self.recording.refresh()) {
            Some(Ok(Some(changed))) => {
                self.revision += 1;
                self.rows.note_changes(changed.into_iter(), &self.recording);
            }
            Some(Err(error)) => {
                self.readable = false;
                self.complain(format!("{error:#}"));
            }
            _ if self.notices_seen == self.recording.notices().len() => return false,
            _ => {}
        }
        let notices = self.recording.notices();
        if let Some(notice) = notices[self.notices_seen..].last() {
            self.flash = Some((Tone::Caution, notice.message.clone()));
        }
        self.notices_seen = notices.len();
        true
    }

    /// Whether the checks may take the traffic so far for all there is.
    pub fn has_ended(&self, now: Timestamp) -> bool {
        match &self.source {
            Source::Command(console) => !console.is_running(),
            Source::Demo { finished, .. } => finished.load(Ordering::Acquire),
            Source::File | Source::Proxy { .. } => {
                let latest = self.recording.summaries().iter().rev().take(1000);
                let mut in_flight = latest.filter(|summary| summary.ended.is_none());
                in_flight.all(|summary| now.since(summary.started) > ABANDONED)
            }
        }
    }

    /// Takes a new report, keeping the cursors on what they were on.
    pub fn adopt(&mut self, findings: Findings) {
        let earlier = std::mem::replace(&mut self.findings, findings);
        let attended = self.evidence.is_some() || self.view == View::Findings;
        let kept = match earlier.all().get(self.finding.index) {
            Some(finding) => self.findings.position(finding),
            None => (self.finding.index > 0).then_some(self.findings.all().len()),
        };
        self.finding.index = kept.filter(|_| attended).unwrap_or(0);
        self.evidence.take_if(|_| kept.is_none());
        if let Some(resource) = earlier.report.resources.get(self.resource.index) {
            let mut resources = self.findings.report.resources.iter();
            self.resource.index = resources
                .position(|other| other.label == resource.label)
                .unwrap_or(0);
        }
        self.rows.note_report(&self.recording);
        self.detail.note_report();

        let just_ended = match self.source {
            Source::File => !self.checked && self.findings.ended,
            Source::Proxy { .. } => false,
            _ => self.findings.ended && !earlier.ended,
        };
        self.checked = true;
        let idle = !self.rows.detached && self.view == View::Exchanges && self.overlay.is_none();
        if just_ended && idle && self.rows.filter_text.is_empty() && self.findings.is_serious(0) {
            self.show_evidence(0, 0);
        }
    }

    /// What the detail pane is about.
    pub fn subject(&self) -> Subject {
        match (self.view, self.comparing, self.rows.selected()) {
            (View::Exchanges, Some(pair), _) => Subject::Comparison(pair),
            (View::Exchanges, None, Some(id)) => Subject::Exchange(id, self.tab, self.raw),
            (View::Exchanges, None, None) => Subject::Nothing,
            (View::Findings, ..) if self.finding.index < self.findings.all().len() => {
                Subject::Finding(self.finding.index)
            }
            (View::Findings, ..) => Subject::Coverage,
            (View::Resources, ..) => Subject::Resource(self.resource.index),
        }
    }

    /// The detail pane's pager, brought up to date.
    pub fn page(&mut self) -> &mut Pager {
        let subject = self.subject();
        self.detail.show(subject, &self.recording, &self.findings)
    }

    /// The finding that the banner shows, and that the next `n` goes to.
    pub fn featured(&self) -> Option<usize> {
        let current = self.finding.index;
        if self.evidence.is_some() || self.findings.is_serious(current) {
            return Some(current);
        }
        self.findings.is_serious(0).then_some(0)
    }

    pub fn running_console(&mut self) -> Option<&mut Console> {
        match &mut self.source {
            Source::Command(console) if console.is_running() => Some(console),
            _ => None,
        }
    }

    pub fn has_source_pane(&self) -> bool {
        matches!(self.source, Source::Command(_) | Source::Demo { .. })
    }

    /// Whether there is anything to show beside the list.
    pub fn has_detail_pane(&self) -> bool {
        match self.view {
            View::Exchanges => !self.recording.summaries().is_empty(),
            View::Findings => true,
            View::Resources => !self.findings.report.resources.is_empty(),
        }
    }

    pub fn say(&mut self, message: impl Into<String>) {
        self.flash = Some((Tone::Good, message.into()));
    }

    pub fn complain(&mut self, message: impl Into<String>) {
        self.flash = Some((Tone::Bad, message.into()));
    }
}
