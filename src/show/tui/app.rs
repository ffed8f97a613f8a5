//! The TUI's state, and how it keeps up with the recording and the checks.

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ratatui::layout::Rect;

use super::console::Console;
use super::detail::{Detail, DetailSubject, Tab};
use super::findings::Findings;
use super::list::{List, ListItem};
use super::pager::Pager;
use super::prompt::Prompt;
use super::rows::Rows;
use crate::model::exchange::{ExchangeId, Timestamp};
use crate::model::traffic::Traffic;
use crate::recording::Recording;
use crate::show::document::{self, Tone};
use crate::show::overview::Overview;

/// What is in flight in a file that has been silent for longer is taken for abandoned.
const ABANDONED: Duration = Duration::from_secs(600);

/// How often the durations of what is in flight are brought up to date.
const CLOCK: Duration = Duration::from_secs(1);

pub struct App {
    pub recording: Recording,
    /// Goes up whenever the recording has grown.
    pub revision: u64,
    readable: bool,
    notices_seen: usize,
    pub source: TrafficSource,
    pub findings: Findings,
    /// Whether a report has arrived.
    pub checked: bool,

    /// The time at the last `catch_up`.
    now: Timestamp,

    pub view: View,
    /// Where Esc leads from the exchanges, if the user came from a resource or a finding.
    pub origin: Option<View>,
    /// Whether the user has used the lists. Until then, a report may choose what is on screen.
    pub steered: bool,
    pub focus: Pane,
    pub zoomed: bool,
    pub rows: Rows,
    pub finding_list: List,
    pub resources: List,
    pub timeline: List,
    pub totals: List,
    /// The index of the current finding.
    pub finding: usize,
    /// Which of the current finding's marks is on screen, if one is.
    pub evidence: Option<usize>,
    /// `None` leaves the choice to the exchange.
    pub tab: Option<Tab>,
    pub raw: bool,
    pub pinned: Option<ExchangeId>,
    pub comparing: Option<[ExchangeId; 2]>,
    pub detail: Detail,

    pub overlay: Option<Overlay>,
    /// Shown until the next key.
    pub flash: Option<(Tone, String)>,
    /// What the last picture put where, for the mouse. Later entries lie on top.
    pub targets: Vec<(Rect, ClickTarget)>,
}

pub enum TrafficSource {
    File,
    Proxy {
        instructions: Vec<String>,
        environment: Vec<(OsString, OsString)>,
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
    Timeline,
    Totals,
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
pub enum ClickTarget {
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
pub enum LoopEffect {
    Copy(String),
    Repaint,
    Quit,
}

impl App {
    pub fn new(recording: Recording, source: TrafficSource) -> Self {
        let starts_from_resources =
            matches!(source, TrafficSource::File) && !recording.resources().is_empty();
        let mut app = Self {
            revision: 0,
            readable: true,
            notices_seen: 0,
            findings: Findings::default(),
            checked: false,
            now: Timestamp::default(),
            view: if starts_from_resources {
                View::Resources
            } else {
                View::Exchanges
            },
            origin: None,
            steered: false,
            focus: match source {
                TrafficSource::Command(_) => Pane::Source,
                _ => Pane::List,
            },
            zoomed: false,
            rows: Rows::default(),
            finding_list: List::default(),
            resources: List::default(),
            timeline: List::default(),
            totals: List::default(),
            finding: 0,
            evidence: None,
            tab: None,
            raw: false,
            pinned: None,
            comparing: None,
            detail: Detail::default(),
            overlay: None,
            flash: None,
            targets: Vec::new(),
            recording,
            source,
        };
        app.renew_overview([None, None]);
        app
    }

    /// Does the work that no key asks for. Returns whether the picture has changed.
    pub fn catch_up(&mut self, now: Timestamp) -> bool {
        self.now = now;
        let followed = self.follow();
        let is_stale = match self.findings.overview.now {
            Some(then) => now.since(then) >= CLOCK,
            None => !self.has_ended(now),
        };
        if is_stale {
            self.renew_overview(self.selected_labels());
        }
        let filtered = self.rows.work(self.findings.of(&self.recording));
        let has_output = match &mut self.source {
            TrafficSource::Command(console) => console.follow(),
            _ => false,
        };
        followed | has_output | is_stale | filtered | self.detail.is_ready()
    }

    /// Whether `catch_up` has more to do at once.
    pub fn is_busy(&self) -> bool {
        self.rows.is_filtering()
    }

    fn follow(&mut self) -> bool {
        match self.readable.then(|| self.recording.refresh()) {
            Some(Ok(Some(changed))) => {
                self.revision += 1;
                self.rows
                    .note_changes(changed.into_iter(), self.findings.of(&self.recording));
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
            TrafficSource::Command(console) => !console.is_running(),
            TrafficSource::Demo { finished, .. } => finished.load(Ordering::Acquire),
            TrafficSource::File | TrafficSource::Proxy { .. } => {
                let latest = self.recording.summaries().iter().rev().take(1000);
                let requests = latest.filter(|s| s.ended.is_none()).map(|s| s.started);
                let calls = self.recording.calls_in_flight().iter();
                let calls = calls.filter_map(|change| Some(change.call()?.started));
                let mut starts = requests.chain(calls).peekable();
                let last_request = self.recording.summaries().last().map(|s| s.started);
                starts.peek().is_none()
                    || starts
                        .chain(last_request)
                        .all(|start| now.since(start) > ABANDONED)
            }
        }
    }

    /// Takes a new report, keeping the cursors on what they were on.
    pub fn adopt(&mut self, findings: Findings) {
        let labels = self.selected_labels();
        let operations = &self.findings.report.totals.operations;
        let operation = self
            .totals
            .selected()
            .and_then(|at| operations.get_index(at));
        let operation = operation.map(|(key, _)| key.clone());
        let earlier = std::mem::replace(&mut self.findings, findings);
        let attended = self.evidence.is_some() || self.view == View::Findings;
        let kept = match earlier.all().get(self.finding) {
            Some(finding) => self.findings.position(finding),
            None => (self.finding > 0).then_some(self.findings.all().len()),
        };
        self.finding = kept.filter(|_| attended).unwrap_or(0);
        self.evidence.take_if(|_| kept.is_none());
        self.renew_overview(labels);
        let run = self.findings.of(&self.recording);
        self.totals.rebuild(View::Totals, run);
        let operation = operation.and_then(|key| run.report.totals.operations.get_index_of(&key));
        if let (true, Some(index)) = (self.totals.is_held, operation) {
            self.totals.select(ListItem::Entry(index));
        }

        let just_ended = match self.source {
            TrafficSource::File => !self.checked && self.findings.ended,
            TrafficSource::Proxy { .. } => false,
            _ => self.findings.ended && !earlier.ended,
        };
        self.checked = true;
        if !self.steered && self.overlay.is_none() {
            // The demo is there to show a field on the wire.
            let has_resources =
                self.resources.total > 0 && !matches!(self.source, TrafficSource::Demo { .. });
            if has_resources {
                self.view = View::Resources;
            } else if self.evidence.is_none() {
                self.view = View::Exchanges;
                if just_ended && self.findings.is_serious(0) {
                    self.show_evidence(0, 0);
                }
            }
        }
        if self.view != View::Exchanges {
            self.follow_selection();
        }
    }

    /// Of the rows under the cursors of the resources and the timeline, if the user put them there.
    fn selected_labels(&self) -> [Option<String>; 2] {
        [&self.resources, &self.timeline].map(|list| {
            let overview = &self.findings.overview;
            match list.current()? {
                _ if !list.is_held => None,
                ListItem::Entry(index) => Some(overview.activities[index].label.clone()),
                ListItem::Group(index) => Some(overview.groups[index].prefix.clone()),
            }
        })
    }

    fn renew_overview(&mut self, labels: [Option<String>; 2]) {
        let now = (!self.has_ended(self.now)).then_some(self.now);
        let found = &mut self.findings;
        found.overview = Overview::with_stalls(&found.report, &self.recording, now, &found.stalls);
        let run = self.findings.of(&self.recording);
        self.finding_list.rebuild(View::Findings, run);
        self.finding_list.select(ListItem::Entry(self.finding));
        let lists = [
            (&mut self.resources, View::Resources),
            (&mut self.timeline, View::Timeline),
        ];
        for ((list, view), label) in lists.into_iter().zip(labels) {
            list.folds.kept.clone_from(&label);
            list.rebuild(view, run);
            let Some(label) = label else { continue };
            let (activities, groups) = (&run.overview.activities, &run.overview.groups);
            if let Some(index) = activities.iter().position(|own| own.label == label) {
                list.select_nearest(ListItem::Entry(index), run.overview);
            } else if let Some(index) = groups.iter().position(|own| own.prefix == label) {
                list.select_nearest(ListItem::Group(index), run.overview);
            }
        }
        self.rows.note_overview(run);
        self.detail.note_report();
    }

    /// `None` for the exchanges, which are `rows`.
    pub fn list(&self, view: View) -> Option<&List> {
        match view {
            View::Exchanges => None,
            View::Findings => Some(&self.finding_list),
            View::Resources => Some(&self.resources),
            View::Timeline => Some(&self.timeline),
            View::Totals => Some(&self.totals),
        }
    }

    pub fn list_mut(&mut self, view: View) -> Option<&mut List> {
        match view {
            View::Exchanges => None,
            View::Findings => Some(&mut self.finding_list),
            View::Resources => Some(&mut self.resources),
            View::Timeline => Some(&mut self.timeline),
            View::Totals => Some(&mut self.totals),
        }
    }

    /// The index of the activity under the cursor, in the views that list those.
    pub fn selected_activity(&self) -> Option<usize> {
        match self.view {
            View::Resources => self.resources.selected(),
            View::Timeline => self.timeline.selected(),
            _ => None,
        }
    }

    pub fn filter_text(&self) -> &str {
        self.list(self.view)
            .map_or(&self.rows.filter_text, |list| &list.filter_text)
    }

    /// The tab that the user chose, or else the one with the body that matters.
    pub fn shown_tab(&self) -> Tab {
        let fitting = || {
            let id = self.rows.selected()?;
            let annotations = document::annotations(self.findings.citing(id), id);
            let marked = annotations
                .first()
                .map(|annotation| Tab::showing(&annotation.place));
            marked.or_else(|| self.recording.summary(id).map(Tab::telling))
        };
        self.tab.or_else(fitting).unwrap_or(Tab::Request)
    }

    /// What the detail pane is about.
    pub fn subject(&self) -> DetailSubject {
        let selected = self.list(self.view).and_then(List::selected);
        match (self.view, selected) {
            (View::Exchanges, _) => match (self.comparing, self.rows.selected()) {
                (Some(pair), _) => DetailSubject::Comparison(pair),
                (None, Some(id)) => DetailSubject::Exchange(id, self.shown_tab(), self.raw),
                (None, None) => DetailSubject::Nothing,
            },
            (View::Totals, _) => DetailSubject::ResourceTypes,
            (View::Resources, _) if let Some(ListItem::Group(at)) = self.resources.current() => {
                DetailSubject::Group(at)
            }
            (_, None) => DetailSubject::Nothing,
            (View::Findings, Some(at)) if at < self.findings.all().len() => {
                DetailSubject::Finding(at)
            }
            (View::Findings, _) => DetailSubject::Coverage,
            (View::Resources, Some(at)) => DetailSubject::Resource(at),
            (View::Timeline, Some(at)) => DetailSubject::Time(at),
        }
    }

    /// The detail pane's pager, brought up to date.
    pub fn page(&mut self) -> &mut Pager {
        let subject = self.subject();
        self.detail.show(subject, &self.recording, &self.findings)
    }

    /// The finding that the banner shows, and that the next `n` goes to.
    pub fn featured(&self) -> Option<usize> {
        let current = self.finding;
        if self.evidence.is_some() || self.findings.is_serious(current) {
            return Some(current);
        }
        self.findings.is_serious(0).then_some(0)
    }

    pub fn running_console(&mut self) -> Option<&mut Console> {
        match &mut self.source {
            TrafficSource::Command(console) if console.is_running() => Some(console),
            _ => None,
        }
    }

    pub fn has_source_pane(&self) -> bool {
        matches!(
            self.source,
            TrafficSource::Command(_) | TrafficSource::Demo { .. }
        )
    }

    /// Whether there is anything to show beside the list.
    pub fn has_detail_pane(&self) -> bool {
        match self.view {
            View::Exchanges => !self.recording.summaries().is_empty(),
            View::Findings => true,
            View::Resources => self.resources.total > 0,
            View::Timeline => self.timeline.total > 0,
            View::Totals => !self.findings.report.totals.resource_types.is_empty(),
        }
    }

    pub fn say(&mut self, message: impl Into<String>) {
        self.flash = Some((Tone::Good, message.into()));
    }

    pub fn complain(&mut self, message: impl Into<String>) {
        self.flash = Some((Tone::Bad, message.into()));
    }
}
