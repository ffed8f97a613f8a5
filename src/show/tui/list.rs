//! The lists of findings, resources, the timeline and the totals: each filtered and ordered by itself.

use std::cmp::Reverse;
use std::time::Duration;

use super::app::View;
use super::cursor::Cursor;
use super::tree::{self, Folds};
use crate::diagnosis::finding::Finding;
use crate::recording::filter::{Filter, FilterGroup};
use crate::show::document::CheckedRun;
use crate::show::overview::{Activity, Overview};
use crate::show::report::totals;

#[derive(Default)]
pub struct List {
    pub items: Vec<ListItem>,
    /// How many entries the filter lets through, and how many there are without it.
    pub matched: usize,
    pub total: usize,
    pub cursor: Cursor,
    /// Whether the user has chosen a row. Until then, the cursor is on what most needs attention.
    pub is_held: bool,
    pub filter: Filter,
    /// As typed; empty if there is no filter.
    pub filter_text: String,
    pub slowest_first: bool,
    pub folds: Folds,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ListItem {
    /// An index of the report's findings or operations, or of the overview's activities. One past
    /// the findings is the row on what was checked.
    Entry(usize),
    /// An index of the overview's groups.
    Group(usize),
}

impl ListItem {
    pub fn entry(self) -> Option<usize> {
        match self {
            Self::Entry(index) => Some(index),
            Self::Group(_) => None,
        }
    }
}

impl List {
    pub fn current(&self) -> Option<ListItem> {
        self.items.get(self.cursor.index).copied()
    }

    /// The entry under the cursor.
    pub fn selected(&self) -> Option<usize> {
        self.current()?.entry()
    }

    /// Returns false if it has no row.
    pub fn select(&mut self, item: ListItem) -> bool {
        let position = self.items.iter().position(|own| *own == item);
        self.cursor.index = position.unwrap_or(0);
        position.is_some()
    }

    /// Selects a resource or a group, or else the folded group that it is in.
    pub fn select_nearest(&mut self, item: ListItem, overview: &Overview) {
        if !self.select(item)
            && let Some(parent) = tree::parent(item, overview)
        {
            self.select_nearest(ListItem::Group(parent), overview);
        }
    }

    pub fn step(&mut self, by: isize) {
        self.is_held = true;
        self.cursor.step(by, self.items.len());
    }

    /// Puts the cursor on the resource that most needs attention, or else on the first row.
    pub fn rebuild(&mut self, view: View, run: CheckedRun) {
        let (findings, operations) = (&run.report.findings, &run.report.totals.operations);
        let mut entries: Vec<_> = match view {
            View::Findings => (0..findings.len()).collect(),
            View::Timeline => run.overview.timeline(),
            View::Totals => (0..operations.len()).collect(),
            _ => (0..run.overview.resources().len()).collect(),
        };
        self.total = entries.len();
        let is_filtered = !self.filter_text.is_empty();
        if is_filtered {
            entries.retain(|&entry| {
                self.filter
                    .matches_group(&facts(view, entry, run), run.traffic)
            });
        }
        self.matched = entries.len();
        if view == View::Findings && !is_filtered {
            entries.push(findings.len());
        }
        self.cursor.index = 0;
        if self.slowest_first {
            entries.sort_by_cached_key(|&entry| Reverse(took(view, entry, run)));
        } else if let (View::Resources, Some(&most_urgent)) = (view, entries.first()) {
            self.items = self.folds.rows(&entries, run.overview, is_filtered);
            return self.select_nearest(ListItem::Entry(most_urgent), run.overview);
        }
        self.items = entries.into_iter().map(ListItem::Entry).collect();
        let most_urgent = run.overview.resources().first();
        if view == View::Timeline
            && !self.slowest_first
            && most_urgent.is_some_and(Activity::needs_attention)
        {
            self.select(ListItem::Entry(0));
        }
    }

    /// Folds or unfolds the group under the cursor, or else folds the one that the cursor is in.
    pub fn toggle_fold(&mut self, run: CheckedRun) {
        let (group, is_open) = match self.current() {
            Some(ListItem::Group(group)) => {
                // A filter hides rows too, and unfolding would not bring those back.
                let next = self.items.get(self.cursor.index + 1);
                let is_unfolded = match self.filter_text.is_empty() {
                    true => tree::is_unfolded(group, &self.items, run.overview),
                    false => {
                        next.is_some_and(|next| tree::parent(*next, run.overview) == Some(group))
                    }
                };
                (Some(group), !is_unfolded)
            }
            Some(entry) if !self.slowest_first => (tree::parent(entry, run.overview), false),
            _ => return,
        };
        if let Some(group) = group {
            self.folds.set(&run.overview.groups[group].prefix, is_open);
            self.rebuild(View::Resources, run);
            self.is_held = self.select(ListItem::Group(group));
        }
    }
}

fn took(view: View, entry: usize, run: CheckedRun) -> Duration {
    match view {
        View::Totals => run.report.totals.operations[entry].0.time,
        _ => run.overview.activities[entry].took,
    }
}

/// What a filter is held against.
fn facts(view: View, entry: usize, run: CheckedRun<'_>) -> FilterGroup<'_> {
    let (findings, operations) = (&run.report.findings, &run.report.totals.operations);
    match (view, operations.get_index(entry)) {
        (View::Findings, _) => of_finding(&findings[entry]),
        (View::Totals, Some(((host, operation), (count, types)))) => FilterGroup {
            text: totals::operation_subject(host, operation, types),
            resources: types.iter().map(String::as_str).collect(),
            rules: Vec::new(),
            took: Some(count.time),
            exchanges: &[],
        },
        _ => of_activity(&run.overview.activities[entry], findings),
    }
}

fn of_finding(finding: &Finding) -> FilterGroup<'_> {
    let words = [
        finding.severity.name(),
        finding.rule.name(),
        finding.blame.name(),
        &finding.message,
    ];
    FilterGroup {
        text: words.join(" "),
        resources: finding.resources.iter().map(String::as_str).collect(),
        rules: vec![finding.rule],
        took: None,
        exchanges: &finding.exchanges,
    }
}

fn of_activity<'a>(activity: &'a Activity, findings: &[Finding]) -> FilterGroup<'a> {
    let (text, resources) = match activity.is_host {
        true => (activity.label.clone(), Vec::new()),
        false => (
            format!(
                "{} {}",
                activity.state.name(),
                activity.wait.as_deref().unwrap_or_default()
            ),
            vec![&*activity.label],
        ),
    };
    FilterGroup {
        text,
        resources,
        rules: activity
            .findings
            .iter()
            .map(|at| findings[*at].rule)
            .collect(),
        took: Some(activity.took),
        exchanges: &activity.exchanges,
    }
}
