//! What each action does to the state.

use super::app::{App, Effect, Overlay, Pane, Source, Target, View};
use super::cursor::Cursor;
use super::detail::Tab;
use super::guide;
use super::keymap::Action;
use super::pager::Pager;
use super::prompt::{Prompt, Purpose};
use crate::filter::Filter;

impl App {
    pub(super) fn apply(&mut self, action: Action) -> Option<Effect> {
        if let Some(rows) = action.distance(self.page_height()) {
            match action {
                Action::PageUp | Action::PageDown => self.scroll(self.focus, rows),
                _ => self.step(self.focus, rows),
            }
            return None;
        }
        match action {
            Action::Quit if self.running_console().is_some() => {
                self.overlay = Some(Overlay::ConfirmQuit);
            }
            Action::Quit => return Some(Effect::Quit),
            Action::Repaint => return Some(Effect::Repaint),
            Action::Help => self.overlay = Some(Overlay::Help(Pager::new(guide::help()).into())),
            Action::Exchanges => self.switch_to(View::Exchanges),
            Action::Findings => self.switch_to(View::Findings),
            Action::Resources => self.switch_to(View::Resources),
            Action::NextPane | Action::PreviousPane => self.cycle_pane(action == Action::NextPane),
            Action::Terminal if self.has_source_pane() => self.focus_on(Pane::Source),
            Action::Zoom => self.zoomed = !self.zoomed,
            Action::Back => self.go_back(),
            Action::Next | Action::Previous if self.is_searching() => {
                self.page().next_match(action == Action::Next);
            }
            Action::Next | Action::Previous => self.step_finding(action == Action::Next),
            Action::Evidence => {
                let mark = self.evidence.map_or(0, |mark| mark + 1);
                self.visit(self.featured().unwrap_or(0), mark);
            }
            Action::Search => self.start_search(),
            // Keys meant for a command that has just ended should set nothing off.
            _ if self.focus == Pane::Source => {}
            Action::Open | Action::Fold if self.focus == Pane::Detail => self.page().toggle_fold(),
            Action::Open => self.open(),
            _ if self.view == View::Exchanges => return self.apply_to_exchange(action),
            _ => {}
        }
        None
    }

    fn apply_to_exchange(&mut self, action: Action) -> Option<Effect> {
        match action {
            Action::NextTab => self.tab = following(&Tab::ALL, self.tab, true),
            Action::PreviousTab => self.tab = following(&Tab::ALL, self.tab, false),
            Action::Fold => self.rows.toggle_fold(&self.recording),
            Action::Raw => self.raw = !self.raw,
            Action::Pin | Action::Diff => self.compare(action == Action::Pin),
            _ => return self.transfer(action),
        }
        None
    }

    pub fn is_searching(&mut self) -> bool {
        self.focus == Pane::Detail && self.page().search.is_some()
    }

    fn page_height(&self) -> isize {
        let mut targets = self.targets.iter();
        let rows = targets.find(|(_, target)| *target == Target::Rows(self.focus));
        rows.map_or(1, |(area, _)| (area.height as isize - 1).max(1))
    }

    pub(super) fn list_cursor(&mut self) -> &mut Cursor {
        match self.view {
            View::Exchanges => &mut self.rows.cursor,
            View::Findings => &mut self.finding,
            View::Resources => &mut self.resource,
        }
    }

    /// Moves a pane's cursor.
    pub(super) fn step(&mut self, pane: Pane, by: isize) {
        match (pane, self.view) {
            (Pane::Source, _) => self.scroll(pane, by),
            (Pane::Detail, _) => self.page().step(by),
            (Pane::List, View::Findings) => {
                self.finding.step(by, self.findings.all().len() + 1);
                self.evidence = None;
            }
            (Pane::List, View::Resources) => {
                self.resource.step(by, self.findings.report.resources.len());
            }
            (Pane::List, View::Exchanges) => {
                self.rows.step(by);
                (self.evidence, self.comparing) = (None, None);
                let cited = self
                    .rows
                    .selected()
                    .map(|id| self.findings.worst_citing(id));
                let serious = cited.flatten().filter(|at| self.findings.is_serious(*at));
                self.finding.index = serious.unwrap_or(self.finding.index);
            }
        }
    }

    /// Moves a pane's text.
    pub(super) fn scroll(&mut self, pane: Pane, by: isize) {
        match (pane, &mut self.source) {
            (Pane::List, _) => self.step(pane, by),
            (Pane::Detail, _) => {
                self.hold_exchange();
                self.page().scroll(by);
            }
            (Pane::Source, Source::Command(console)) => console.scroll(by),
            (Pane::Source, Source::Demo { about, .. }) => about.scroll(by),
            (Pane::Source, _) => {}
        }
    }

    fn hold_exchange(&mut self) {
        if self.view == View::Exchanges {
            self.rows.hold();
        }
    }

    pub(super) fn focus_on(&mut self, pane: Pane) {
        if pane == Pane::Detail {
            self.hold_exchange();
        } else if self.focus == Pane::Detail && self.view == View::Exchanges {
            // On the last row, this follows again.
            self.rows.step(0);
        }
        self.focus = pane;
    }

    fn cycle_pane(&mut self, forward: bool) {
        let mut panes = vec![Pane::List];
        panes.extend(self.has_detail_pane().then_some(Pane::Detail));
        panes.extend(self.has_source_pane().then_some(Pane::Source));
        self.focus_on(following(&panes, self.focus, forward));
    }

    pub(super) fn switch_to(&mut self, view: View) {
        self.focus_on(Pane::List);
        (self.view, self.comparing) = (view, None);
    }

    fn open(&mut self) {
        match self.view {
            View::Findings if self.finding.index < self.findings.all().len() => {
                self.visit(self.finding.index, 0);
            }
            View::Resources => self.list_resource(),
            _ if self.has_detail_pane() => self.focus_on(Pane::Detail),
            _ => {}
        }
    }

    fn list_resource(&mut self) {
        if let Some(resource) = self.findings.report.resources.get(self.resource.index)
            && let Ok(filter) = Filter::resource(&resource.label)
        {
            let quote = if resource.label.contains([' ', ',']) {
                "'"
            } else {
                ""
            };
            let text = format!("resource:{quote}{}{quote}", resource.label);
            self.rows.set_filter(&text, filter, &self.recording);
            self.evidence = None;
            self.switch_to(View::Exchanges);
        }
    }

    fn go_back(&mut self) {
        if self.is_searching() {
            self.page().search = None;
        } else if self.focus != Pane::List || self.zoomed || self.comparing.is_some() {
            self.zoomed = false;
            self.switch_to(self.view);
        } else if self.view != View::Exchanges {
            self.switch_to(View::Exchanges);
        } else if self.rows.filter_text.is_empty() {
            self.pinned = None;
        } else {
            let _ = self.filter_by("");
        }
    }

    fn start_search(&mut self) {
        let prompt = if self.focus == Pane::Detail {
            Prompt::new(Purpose::Search, String::new())
        } else {
            self.switch_to(View::Exchanges);
            let current = self.rows.filter_text.clone();
            let space = if current.is_empty() { "" } else { " " };
            Prompt::new(Purpose::Filter(current.clone()), current + space)
        };
        self.overlay = Some(Overlay::Prompt(prompt));
    }

    fn compare(&mut self, pin: bool) {
        match (self.pinned, self.rows.selected()) {
            (Some(pinned), Some(id)) if pinned != id => {
                self.comparing = Some([pinned.min(id), pinned.max(id)]);
                self.pinned.take_if(|_| pin);
                self.focus_on(Pane::Detail);
            }
            (None, Some(id)) if pin => {
                self.pinned = Some(id);
                self.say(format!(
                    "Marked {id}. Press m on another exchange to compare them"
                ));
            }
            (Some(_), _) if pin => self.pinned = None,
            _ if self.comparing.is_some() => {}
            _ => self.complain("Mark one exchange with m, then press m or d on another"),
        }
    }

    /// Goes to the finding in the banner or, from there, to its neighbour.
    pub(super) fn step_finding(&mut self, forward: bool) {
        let count = self.findings.all().len();
        let current = self.featured().unwrap_or(0);
        // In the command's pane, the user has yet to look at the evidence.
        let index = match self.evidence.filter(|_| self.focus != Pane::Source) {
            Some(_) if forward => current + 1,
            None if forward => current,
            _ => current + count.saturating_sub(1),
        };
        self.visit(index.checked_rem(count).unwrap_or(0), 0);
    }

    fn visit(&mut self, finding: usize, mark: usize) {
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
        let mark = finding.marks.get(number).cloned();
        let exchange = mark.as_ref().map(|mark| mark.exchange);
        let exchange = exchange.or(finding.exchanges.last().copied());
        self.view = View::Findings;
        if let Some(id) = exchange {
            if !self.rows.select(id, &self.recording) {
                let _ = self.filter_by("");
                self.rows.select(id, &self.recording);
            }
            (self.view, self.comparing, self.raw) = (View::Exchanges, None, false);
            self.tab = mark
                .as_ref()
                .map_or(Tab::Findings, |m| Tab::showing(&m.place));
            self.detail.destination = mark.map(|mark| mark.place);
        }
        (self.finding.index, self.evidence) = (index, Some(number));
    }
}

/// The neighbour of `current` in a ring.
fn following<T: Copy + PartialEq>(ring: &[T], current: T, forward: bool) -> T {
    let at = ring.iter().position(|item| *item == current).unwrap_or(0);
    ring[(at + if forward { 1 } else { ring.len() - 1 }) % ring.len()]
}
