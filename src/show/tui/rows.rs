//! The list of exchanges: filtered, with repeats folded, and a selection that follows the tail.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use foldhash::HashSet;

use super::cursor::Cursor;
use crate::model::exchange::ExchangeId;
use crate::recording::filter::{Context, Filter};
use crate::show::document::CheckedRun;
use crate::show::overview::Series;

/// How long filtering may keep a key waiting.
const SLICE: Duration = Duration::from_millis(25);

#[derive(Default)]
pub struct Rows {
    pub rows: Vec<ListRow>,
    pub cursor: Cursor,
    /// Whether the user has left the tail.
    pub detached: bool,
    /// Kept while a filter hides it, so that clearing the filter returns there.
    chosen: Option<ExchangeId>,
    filter: Filter,
    /// As typed; empty if there is no filter.
    pub filter_text: String,
    pub slowest_first: bool,
    /// Exchanges that the filter has yet to judge, and those that it has let through.
    untested: BTreeSet<ExchangeId>,
    matched: HashSet<ExchangeId>,
    /// The first exchange of each series of repeats that is shown in full.
    unfolded: HashSet<ExchangeId>,
}

pub struct ListRow {
    pub series: Series,
    /// The first exchange of the series that it is, or was unfolded from.
    head: ExchangeId,
}

impl Rows {
    pub fn current(&self) -> Option<&ListRow> {
        self.rows.get(self.cursor.index)
    }

    pub fn selected(&self) -> Option<ExchangeId> {
        self.current().map(|row| row.series.last())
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
        self.detached = self.slowest_first || self.cursor.index + 1 < self.rows.len();
    }

    /// Stops following, so that what is being read stays put.
    pub fn hold(&mut self) {
        self.choose(self.selected());
    }

    /// Where the cursor goes when the list is next rebuilt; the top if `None`.
    pub fn choose(&mut self, id: Option<ExchangeId>) {
        (self.chosen, self.detached) = (id, true);
    }

    /// Selects one exchange, unfolding it if need be. Returns false if the filter hides it.
    pub fn select(&mut self, id: ExchangeId, run: CheckedRun) -> bool {
        let Some(row) = self.position(id).map(|at| &self.rows[at]) else {
            return false;
        };
        if row.series.last() != id {
            self.unfolded.insert(row.head);
            self.rebuild(run);
        }
        self.cursor.index = self.position(id).unwrap_or_default();
        self.hold();
        true
    }

    pub fn toggle_fold(&mut self, run: CheckedRun) {
        let Some(row) = self.current() else { return };
        let (head, repeated) = (row.head, row.series.members.len() > 1);
        if self.unfolded.remove(&head) || repeated && self.unfolded.insert(head) {
            self.choose(Some(head));
            self.rebuild(run);
        }
    }

    pub fn toggle_order(&mut self, run: CheckedRun) {
        self.slowest_first = !self.slowest_first;
        self.choose(self.selected().filter(|_| !self.slowest_first));
        self.rebuild(run);
    }

    pub fn set_filter(&mut self, text: &str, filter: Filter, run: CheckedRun) {
        (self.filter_text, self.filter) = (text.trim().into(), filter);
        self.matched.clear();
        self.untested.clear();
        self.note_changes(run.traffic.summaries().iter().map(|s| s.id), run);
        self.work(run);
    }

    pub fn note_changes(&mut self, ids: impl Iterator<Item = ExchangeId>, run: CheckedRun) {
        if !self.filter_text.is_empty() {
            self.untested.extend(ids);
        }
        if !self.is_filtering() {
            self.rebuild(run);
        }
    }

    pub fn note_overview(&mut self, run: CheckedRun) {
        let all = run.traffic.summaries();
        let stale = if self.filter.needs_report() { all } else { &[] };
        self.note_changes(stale.iter().map(|summary| summary.id), run);
    }

    /// Filters for a moment, newest first. Returns whether there was anything to do.
    pub fn work(&mut self, run: CheckedRun) -> bool {
        if !self.is_filtering() {
            return false;
        }
        let started = Instant::now();
        while started.elapsed() < SLICE
            && let Some(id) = self.untested.pop_last()
        {
            let rules: Vec<_> = run.citing(id).map(|finding| finding.rule).collect();
            let context = Context {
                rules: &rules,
                resource: run.overview.owner(id).map(|owner| owner.label.as_str()),
            };
            match run.traffic.summary(id) {
                Some(s) if self.filter.matches(s, run.traffic, context) => self.matched.insert(id),
                _ => self.matched.remove(&id),
            };
        }
        self.rebuild(run);
        true
    }

    fn position(&self, id: ExchangeId) -> Option<usize> {
        self.rows
            .iter()
            .rposition(|row| row.series.members.contains(&id))
    }

    fn rebuild(&mut self, run: CheckedRun) {
        let all = run.traffic.summaries().iter();
        let shown = all.filter(|s| self.filter_text.is_empty() || self.matched.contains(&s.id));
        self.rows.clear();
        for series in run.overview.fold(shown) {
            let head = series.first();
            if self.unfolded.contains(&head) {
                let members = series
                    .members
                    .iter()
                    .filter_map(|id| run.traffic.summary(*id));
                let singles = members.map(|summary| Series::single(summary, run.overview.now));
                self.rows
                    .extend(singles.map(|series| ListRow { series, head }));
            } else {
                self.rows.push(ListRow { series, head });
            }
        }
        self.rows.sort_by_key(|row| row.series.first());
        if self.slowest_first {
            self.rows.sort_by_key(|row| Reverse(row.series.took));
        }
        self.cursor.index = match self.detached {
            true => self.chosen.and_then(|id| self.position(id)).unwrap_or(0),
            false => self.rows.len().saturating_sub(1),
        };
    }
}
