//! What each action does to the state.

use super::app::{App, ClickTarget, LoopEffect, Overlay, Pane, TrafficSource, View};
use super::cursor::Cursor;
use super::detail::Tab;
use super::guide;
use super::keymap::KeyAction;
use super::pager::Pager;
use super::prompt::{Prompt, PromptPurpose};
use crate::model::exchange::Side;
use crate::model::traffic::Traffic;

impl App {
    pub(super) fn apply(&mut self, action: KeyAction) -> Option<LoopEffect> {
        let stays_with_source = self.focus == Pane::Source && action.distance(0).is_some();
        self.steered |= !stays_with_source
            && !matches!(
                action,
                KeyAction::Help
                    | KeyAction::Repaint
                    | KeyAction::NextPane
                    | KeyAction::PreviousPane
                    | KeyAction::Terminal
                    | KeyAction::Quit
            );
        if let Some(rows) = action.distance(self.page_height()) {
            match action {
                KeyAction::PageUp | KeyAction::PageDown => self.scroll(self.focus, rows),
                _ => self.step(self.focus, rows),
            }
            return None;
        }
        match action {
            KeyAction::Quit if self.running_console().is_some() => {
                self.overlay = Some(Overlay::ConfirmQuit);
            }
            KeyAction::Quit => return Some(LoopEffect::Quit),
            KeyAction::Repaint => return Some(LoopEffect::Repaint),
            KeyAction::Help => self.overlay = Some(Overlay::Help(Pager::new(guide::help()).into())),
            KeyAction::Exchanges => self.switch_to(View::Exchanges),
            KeyAction::Findings => self.switch_to(View::Findings),
            KeyAction::Resources => self.switch_to(View::Resources),
            KeyAction::Timeline => self.switch_to(View::Timeline),
            KeyAction::Totals => self.switch_to(View::Totals),
            KeyAction::NextPane | KeyAction::PreviousPane => {
                self.cycle_pane(action == KeyAction::NextPane)
            }
            KeyAction::Terminal if self.has_source_pane() => self.focus_on(Pane::Source),
            KeyAction::Zoom => self.zoomed = !self.zoomed,
            KeyAction::Back => self.go_back(),
            KeyAction::Next | KeyAction::Previous if self.is_searching() => {
                self.page().next_match(action == KeyAction::Next);
            }
            KeyAction::Next | KeyAction::Previous => self.step_finding(action == KeyAction::Next),
            KeyAction::Evidence => {
                let mark = self.evidence.map_or(0, |mark| mark + 1);
                self.visit(self.featured().unwrap_or(0), mark);
            }
            KeyAction::Search => self.start_search(),
            // Keys meant for a command that has just ended should set nothing off.
            _ if self.focus == Pane::Source => {}
            KeyAction::Open if self.focus == Pane::Detail => match self.page().current_link() {
                Some(link) => self.show_exchange(link),
                None => self.page().toggle_fold(),
            },
            KeyAction::Fold if self.focus == Pane::Detail => self.page().toggle_fold(),
            KeyAction::Fold if self.view == View::Resources => self
                .resources
                .toggle_fold(self.findings.of(&self.recording)),
            KeyAction::Order => self.toggle_order(),
            KeyAction::Open => self.open(),
            _ if self.view == View::Exchanges => return self.apply_to_exchange(action),
            _ => {}
        }
        None
    }

    fn apply_to_exchange(&mut self, action: KeyAction) -> Option<LoopEffect> {
        match action {
            KeyAction::NextTab => self.tab = Some(following(&Tab::ALL, self.shown_tab(), true)),
            KeyAction::PreviousTab => {
                self.tab = Some(following(&Tab::ALL, self.shown_tab(), false))
            }
            KeyAction::Fold => self.rows.toggle_fold(self.findings.of(&self.recording)),
            KeyAction::Raw => self.raw = !self.raw,
            KeyAction::Pin | KeyAction::Diff => self.compare(action == KeyAction::Pin),
            _ => return self.transfer(action),
        }
        None
    }

    pub fn is_searching(&mut self) -> bool {
        self.focus == Pane::Detail && self.page().search.is_some()
    }

    fn page_height(&self) -> isize {
        let mut targets = self.targets.iter();
        let rows = targets.find(|(_, target)| *target == ClickTarget::Rows(self.focus));
        rows.map_or(1, |(area, _)| (area.height as isize - 1).max(1))
    }

    pub(super) fn list_cursor(&self) -> Cursor {
        self.list(self.view)
            .map_or(self.rows.cursor, |list| list.cursor)
    }

    /// Moves a pane's cursor.
    pub(super) fn step(&mut self, pane: Pane, by: isize) {
        match pane {
            Pane::Source => self.scroll(pane, by),
            Pane::Detail => {
                self.hold_selection();
                self.page().step(by);
            }
            Pane::List => {
                match self.list_mut(self.view) {
                    Some(list) => list.step(by),
                    None => self.step_exchanges(by),
                }
                (self.evidence, self.comparing) = (None, None);
                self.follow_selection();
            }
        }
    }

    /// A tab that the user chose stays, as long as there is a body on it.
    fn step_exchanges(&mut self, by: isize) {
        self.rows.step(by);
        let summary = self
            .rows
            .selected()
            .and_then(|id| self.recording.summary(id));
        let size = match self.tab.and_then(Tab::side) {
            Some(Side::Request) => summary.map(|summary| summary.request_size),
            Some(Side::Response) => summary.map(|summary| summary.response_size),
            None => None,
        };
        if size == Some(0) || self.evidence.is_some() {
            self.tab = None;
        }
    }

    fn toggle_order(&mut self) {
        let view = self.view;
        let list = match view {
            View::Exchanges => return self.rows.toggle_order(self.findings.of(&self.recording)),
            View::Findings => return self.say("Findings have no duration. They stay worst first"),
            View::Resources => &mut self.resources,
            View::Timeline => &mut self.timeline,
            View::Totals => &mut self.totals,
        };
        list.slowest_first = !list.slowest_first;
        list.rebuild(view, self.findings.of(&self.recording));
        self.follow_selection();
    }

    /// Moves a pane's text.
    pub(super) fn scroll(&mut self, pane: Pane, by: isize) {
        match (pane, &mut self.source) {
            (Pane::List, _) => self.step(pane, by),
            (Pane::Detail, _) => {
                self.hold_selection();
                self.page().scroll(by);
            }
            (Pane::Source, TrafficSource::Command(console)) => console.scroll(by),
            (Pane::Source, TrafficSource::Demo { about, .. }) => about.scroll(by),
            (Pane::Source, _) => {}
        }
    }

    /// Keeps the cursor on what is being read.
    pub(super) fn hold_selection(&mut self) {
        match self.list_mut(self.view) {
            Some(list) => list.is_held = true,
            None => self.rows.hold(),
        }
    }

    pub(super) fn focus_on(&mut self, pane: Pane) {
        if pane == Pane::Detail {
            // Tab passes through here on its way to the command, which is no choice of a resource.
            if self.view == View::Exchanges {
                self.rows.hold();
            }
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

    fn start_search(&mut self) {
        let prompt = if self.focus == Pane::Detail {
            Prompt::new(PromptPurpose::Search, String::new())
        } else {
            self.focus_on(Pane::List);
            let current = self.filter_text().to_owned();
            let space = if current.is_empty() { "" } else { " " };
            Prompt::new(PromptPurpose::Filter(current.clone()), current + space)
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
}

/// The neighbour of `current` in a ring.
fn following<T: Copy + PartialEq>(ring: &[T], current: T, forward: bool) -> T {
    let at = ring.iter().position(|item| *item == current).unwrap_or(0);
    ring[(at + if forward { 1 } else { ring.len() - 1 }) % ring.len()]
}
