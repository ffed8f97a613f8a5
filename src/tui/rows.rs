//! The list of exchanges: filtered, with repeats folded, and a selection that follows the tail.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::cursor::Cursor;
use super::findings::Findings;
use crate::exchange::ExchangeId;
use crate::filter::{Context, Filter};
use crate::traffic::{Summary, Traffic};

/// How long filtering may keep a key waiting.
const SLICE: Duration = Duration::from_millis(25);

#[derive(Default)]
pub struct Rows {
    pub rows: Vec<Row>,
    pub cursor: Cursor,
    /// Whether the user has left the tail.
    pub detached: bool,
    /// Kept while a filter hides it, so that clearing the filter returns there.
    chosen: Option<ExchangeId>,
    filter: Filter,
    /// As typed; empty if there is no filter.
    pub filter_text: String,
    /// Exchanges that the filter has yet to judge, and those that it has let through.
    untested: BTreeSet<ExchangeId>,
    matched: HashSet<ExchangeId>,
    /// The first exchange of each series of repeats that is shown in full.
    unfolded: HashSet<ExchangeId>,
    /// Of the widest host among the rows.
    pub host_width: usize,
}

pub struct Row {
    /// One exchange, or all the repeats of one request.
    pub members: Vec<ExchangeId>,
    /// The first exchange of its series.
    pub series: ExchangeId,
}

impl Row {
    /// The exchange that it stands for: the last one tells how things ended.
    pub fn shown(&self) -> ExchangeId {
        self.members.last().copied().unwrap_or(self.series)
    }
}

impl Rows {
    pub fn current(&self) -> Option<&Row> {
        self.rows.get(self.cursor.index)
    }

    pub fn selected(&self) -> Option<ExchangeId> {
        self.current().map(Row::shown)
    }

    pub fn is_filtering(&self) -> bool {
        !self.untested.is_empty()
    }

    pub fn shown_count(&self) -> usize {
        self.matched.len()
    }

    pub fn step(&mut self, by: isize) {
        self.cursor.step(by, self.rows.len());
        self.chosen = self.selected();
        self.detached = self.cursor.index + 1 < self.rows.len();
    }

    /// Stops following, so that what is being read stays put.
    pub fn hold(&mut self) {
        (self.chosen, self.detached) = (self.selected(), true);
    }

    /// Selects one exchange, unfolding it if need be. Returns false if the filter hides it.
    pub fn select(&mut self, id: ExchangeId, traffic: &dyn Traffic) -> bool {
        let Some(row) = self.position(id).map(|at| &self.rows[at]) else {
            return false;
        };
        if row.shown() != id {
            self.unfolded.insert(row.series);
            self.rebuild(traffic);
        }
        self.cursor.index = self.position(id).unwrap_or_default();
        self.hold();
        true
    }

    pub fn toggle_fold(&mut self, traffic: &dyn Traffic) {
        let Some(row) = self.current() else { return };
        let (series, repeated) = (row.series, row.members.len() > 1);
        if self.unfolded.remove(&series) || repeated && self.unfolded.insert(series) {
            (self.chosen, self.detached) = (Some(series), true);
            self.rebuild(traffic);
        }
    }

    pub fn set_filter(&mut self, text: &str, filter: Filter, traffic: &dyn Traffic) {
        (self.filter_text, self.filter) = (text.trim().into(), filter);
        self.matched.clear();
        self.untested.clear();
        self.note_changes(traffic.summaries().iter().map(|s| s.id), traffic);
    }

    pub fn note_changes(&mut self, ids: impl Iterator<Item = ExchangeId>, traffic: &dyn Traffic) {
        if !self.filter_text.is_empty() {
            self.untested.extend(ids);
        }
        if !self.is_filtering() {
            self.rebuild(traffic);
        }
    }

    pub fn note_report(&mut self, traffic: &dyn Traffic) {
        if self.filter.needs_report() {
            self.note_changes(traffic.summaries().iter().map(|s| s.id), traffic);
        }
    }

    /// Filters for a moment, newest first. Returns whether there was anything to do.
    pub fn work(&mut self, traffic: &dyn Traffic, findings: &Findings) -> bool {
        if !self.is_filtering() {
            return false;
        }
        let started = Instant::now();
        while started.elapsed() < SLICE
            && let Some(id) = self.untested.pop_last()
        {
            let rules: Vec<_> = findings.citing(id).map(|finding| finding.rule).collect();
            let context = Context {
                rules: &rules,
                resource: findings.report.resource_of(id).map(|r| r.label.as_str()),
            };
            match traffic.summary(id) {
                Some(s) if self.filter.matches(s, traffic, context) => self.matched.insert(id),
                _ => self.matched.remove(&id),
            };
        }
        self.rebuild(traffic);
        true
    }

    fn position(&self, id: ExchangeId) -> Option<usize> {
        self.rows.iter().rposition(|row| row.members.contains(&id))
    }

    fn rebuild(&mut self, traffic: &dyn Traffic) {
        let all = traffic.summaries().iter();
        let shown = all.filter(|s| self.filter_text.is_empty() || self.matched.contains(&s.id));
        let shown: Vec<_> = shown.collect();
        let hosts = shown.iter().map(|summary| summary.url.host().len());
        self.host_width = hosts.max().unwrap_or(0);
        self.rows = fold(&shown, &self.unfolded);

        let last = self.rows.len().saturating_sub(1);
        self.cursor.index = match self.chosen.filter(|_| self.detached) {
            Some(id) => self.position(id).unwrap_or(0),
            None => last,
        };
    }
}

/// Joins a request to the row of an equal one, unless a different write to that host came between
/// them: the read before a change and the read after it are two facts.
fn fold(summaries: &[&Summary], unfolded: &HashSet<ExchangeId>) -> Vec<Row> {
    let mut rows = Vec::<Row>::new();
    let mut open = HashMap::<&str, HashMap<_, usize>>::default();
    for summary in summaries {
        let id = summary.id;
        let on_host = open.entry(summary.url.host()).or_default();
        let request = (&summary.method, &summary.url, &summary.operation);
        let request = (request, summary.request_digest);
        let series = match on_host.get(&request).map(|at| &mut rows[*at]) {
            Some(row) if unfolded.contains(&row.series) => row.series,
            Some(row) => {
                row.members.push(id);
                continue;
            }
            None => {
                if !is_read(summary) {
                    *on_host = HashMap::default();
                }
                on_host.insert(request, rows.len());
                id
            }
        };
        let members = vec![id];
        rows.push(Row { members, series });
    }
    rows
}

fn is_read(summary: &Summary) -> bool {
    matches!(&*summary.method, "GET" | "HEAD")
}
