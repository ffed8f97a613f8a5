//! The lists of findings, of resources and of the timeline: each filtered and ordered by itself.

use std::cmp::Reverse;

use super::app::View;
use super::cursor::Cursor;
use crate::diagnosis::finding::Finding;
use crate::recording::filter::{Filter, FilterGroup};
use crate::show::document::CheckedRun;
use crate::show::overview::Activity;

#[derive(Default)]
pub struct List {
    /// Indexes of the report's findings, or of the overview's activities. One past the findings
    /// is the row on what was checked.
    pub items: Vec<usize>,
    /// How many there are without the filter.
    pub total: usize,
    pub cursor: Cursor,
    pub filter: Filter,
    /// As typed; empty if there is no filter.
    pub filter_text: String,
    pub slowest_first: bool,
}

impl List {
    pub fn selected(&self) -> Option<usize> {
        self.items.get(self.cursor.index).copied()
    }

    /// Returns false if the filter hides it.
    pub fn select(&mut self, item: usize) -> bool {
        let position = self.items.iter().position(|own| *own == item);
        self.cursor.index = position.unwrap_or(0);
        position.is_some()
    }

    pub fn step(&mut self, by: isize) {
        self.cursor.step(by, self.items.len());
    }

    /// Puts the cursor on the first row.
    pub fn rebuild(&mut self, view: View, run: CheckedRun) {
        let (findings, activities) = (&run.report.findings, &run.overview.activities);
        self.items = match view {
            View::Findings => (0..findings.len()).collect(),
            View::Timeline => run.overview.timeline(),
            _ => (0..run.overview.resources().len()).collect(),
        };
        self.total = self.items.len();
        if !self.filter_text.is_empty() {
            self.items.retain(|&item| {
                let group = match view {
                    View::Findings => of_finding(&findings[item]),
                    _ => of_activity(&activities[item], findings),
                };
                self.filter.matches_group(&group, run.traffic)
            });
        } else if view == View::Findings {
            self.items.push(findings.len());
        }
        if self.slowest_first {
            self.items
                .sort_by_key(|&item| Reverse(activities[item].took));
        }
        self.cursor.index = 0;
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
        false => (activity.state.name(), vec![&*activity.label]),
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
