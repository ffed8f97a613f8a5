//! The ways from one view to another: to a finding's evidence, to a resource's exchanges, and back.

use super::app::{App, Pane, View};
use super::detail::Tab;
use super::list::ListItem;
use crate::recording::filter::Filter;
use crate::show::document::ExchangeLink;

impl App {
    pub(super) fn switch_to(&mut self, view: View) {
        self.focus_on(Pane::List);
        // The filter that came with a resource goes with it.
        if self.origin.take().is_some() && view != View::Exchanges {
            let _ = self.filter_exchanges("");
        }
        let (activity, entering) = (self.selected_activity(), view != self.view);
        (self.view, self.comparing) = (view, None);
        match (view, activity) {
            (View::Findings, _) => drop(self.finding_list.select(ListItem::Entry(self.finding))),
            (View::Resources, Some(activity)) if entering && self.timeline.is_held => {
                let run = self.findings.of(&self.recording);
                self.resources.folds.kept = Some(run.overview.activities[activity].label.clone());
                self.resources.rebuild(view, run);
                self.resources
                    .select_nearest(ListItem::Entry(activity), run.overview);
                self.resources.is_held = true;
            }
            _ => {}
        }
        self.follow_selection();
    }

    /// Makes the banner show the finding of the row under the cursor.
    pub(super) fn follow_selection(&mut self) {
        let found = &self.findings;
        let own = match self.view {
            View::Findings => self.finding_list.selected(),
            View::Exchanges => self.rows.selected().and_then(|id| found.worst_citing(id)),
            _ => (self.selected_activity())
                .and_then(|at| found.overview.activities[at].findings.first().copied()),
        };
        let is_shown = |own: &usize| self.view == View::Findings || found.is_serious(*own);
        let stays = self.view == View::Exchanges && self.evidence.is_some();
        if let Some(own) = own
            .filter(is_shown)
            .filter(|own| *own != self.finding && !stays)
        {
            (self.finding, self.evidence) = (own, None);
        }
    }

    pub(super) fn open(&mut self) {
        match (self.view, self.selected_activity()) {
            (View::Findings, _)
                if self
                    .finding_list
                    .selected()
                    .is_some_and(|at| at < self.findings.all().len()) =>
            {
                self.visit(self.finding, 0);
            }
            (_, Some(activity)) => self.list_exchanges_of(activity),
            (View::Resources, None) => self
                .resources
                .toggle_fold(self.findings.of(&self.recording)),
            (View::Totals, _) => self.list_calls_of_operation(),
            _ if self.has_detail_pane() => self.focus_on(Pane::Detail),
            _ => {}
        }
    }

    fn list_calls_of_operation(&mut self) {
        let operations = &self.findings.report.totals.operations;
        let Some(((host, name), _)) = self
            .totals
            .selected()
            .and_then(|at| operations.get_index(at))
        else {
            return;
        };
        let text = match name.split_once(' ') {
            Some((method, path)) => {
                let path = path.split('?').next().unwrap_or(path).replace("{id}", "*");
                format!("host:{host} method:{method} path:{path}")
            }
            None => format!("host:{host} path:{name}"),
        };
        self.hold_selection();
        self.switch_to(View::Exchanges);
        match self.filter_exchanges(&text) {
            Ok(()) => self.origin = Some(View::Totals),
            Err(reason) => self.complain(reason),
        }
    }

    fn list_exchanges_of(&mut self, index: usize) {
        self.hold_selection();
        let activity = &self.findings.overview.activities[index];
        let Some(main) = activity.main_exchange(&self.findings.report, &self.recording) else {
            return self.focus_on(Pane::Detail);
        };
        let (label, quote) = match activity.label.contains([' ', ',']) {
            true => (&activity.label, "'"),
            false => (&activity.label, ""),
        };
        let (text, filter) = if activity.is_host {
            let text = format!("host:{quote}{label}{quote} -resource:*");
            (text.clone(), Filter::parse(&text))
        } else {
            (
                format!("resource:{quote}{label}{quote}"),
                Filter::resource(label),
            )
        };
        if let Ok(filter) = filter {
            let (origin, finding) = (self.view, self.finding);
            self.switch_to(View::Exchanges);
            self.rows.choose(Some(main));
            self.rows
                .set_filter(&text, filter, self.findings.of(&self.recording));
            (self.origin, self.evidence, self.tab) = (Some(origin), None, None);
            self.finding = finding;
        }
    }

    pub(super) fn go_back(&mut self) {
        let is_filtered = !self.filter_text().is_empty();
        if self.is_searching() {
            self.page().search = None;
        } else if self.focus != Pane::List || self.zoomed || self.comparing.is_some() {
            (self.zoomed, self.comparing) = (false, None);
            self.focus_on(Pane::List);
        } else if let Some(origin) = self.origin {
            self.switch_to(origin);
        } else if is_filtered {
            let _ = self.filter_by("");
        } else if self.view != View::Exchanges {
            self.switch_to(View::Exchanges);
        } else {
            self.pinned = None;
        }
    }

    /// Goes to the finding in the banner or, from there, to its neighbour.
    pub(super) fn step_finding(&mut self, forward: bool) {
        let count = self.findings.all().len();
        let current = self.featured().unwrap_or(0);
        // Elsewhere, the user has yet to look at the evidence.
        let is_at_evidence =
            self.focus != Pane::Source && matches!(self.view, View::Exchanges | View::Findings);
        let index = match self.evidence.filter(|_| is_at_evidence) {
            Some(_) if forward => current + 1,
            None if forward => current,
            _ => current + count.saturating_sub(1),
        };
        self.visit(index.checked_rem(count).unwrap_or(0), 0);
    }

    pub(super) fn visit(&mut self, finding: usize, mark: usize) {
        if finding >= self.findings.all().len() {
            return self.say("No findings. Press 2 to see what was checked");
        }
        self.show_evidence(finding, mark);
        self.focus_on(match self.view {
            View::Exchanges => Pane::Detail,
            _ => Pane::List,
        });
    }

    /// Selects one of the places that a finding marks, or the finding itself if it has none.
    pub(super) fn show_evidence(&mut self, index: usize, mark: usize) {
        let Some(finding) = self.findings.all().get(index) else {
            return;
        };
        let number = mark.checked_rem(finding.marks.len()).unwrap_or(0);
        match (finding.marks.get(number), finding.exchanges.last()) {
            (Some(mark), _) => self.show_exchange(ExchangeLink {
                exchange: mark.exchange,
                place: Some(mark.place.clone()),
            }),
            (None, Some(&exchange)) => {
                self.show_exchange(ExchangeLink {
                    exchange,
                    place: None,
                });
                self.tab = Some(Tab::Findings);
            }
            (None, None) => {
                self.switch_to(View::Findings);
                if !self.finding_list.select(ListItem::Entry(index)) {
                    let _ = self.filter_by("");
                    self.finding_list.select(ListItem::Entry(index));
                }
            }
        }
        (self.finding, self.evidence) = (index, Some(number));
    }

    pub(super) fn show_exchange(&mut self, ExchangeLink { exchange, place }: ExchangeLink) {
        if !self
            .rows
            .select(exchange, self.findings.of(&self.recording))
        {
            let _ = self.filter_exchanges("");
            self.rows
                .select(exchange, self.findings.of(&self.recording));
        }
        if self.view != View::Exchanges {
            self.origin = Some(self.view);
        }
        (self.view, self.comparing, self.raw) = (View::Exchanges, None, false);
        self.tab = place.as_ref().map(Tab::showing);
        self.detail.destination = place;
    }
}
