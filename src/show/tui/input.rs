//! Routes keys and the mouse to an overlay, the command or an action.

use crossterm::event::{Event, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::app::{App, ClickTarget, LoopEffect, Overlay, Pane, View};
use super::keymap::{self, KeyAction};
use super::list::ListItem;
use super::prompt::{Prompt, PromptPurpose};
use crate::recording::filter::Filter;

const WHEEL_ROWS: isize = 3;

impl App {
    pub fn handle(&mut self, event: Event) -> Option<LoopEffect> {
        match event {
            Event::Key(key) => return self.press(key),
            Event::Mouse(mouse) => self.point(mouse),
            Event::Paste(text) => self.paste(&text),
            _ => {}
        }
        None
    }

    fn press(&mut self, key: KeyEvent) -> Option<LoopEffect> {
        self.flash = None;
        let (name, action) = (keymap::name(key), keymap::action(key));
        match self.overlay.take() {
            Some(Overlay::Prompt(prompt)) => self.type_into(prompt, key),
            Some(Overlay::ConfirmQuit) => return self.confirm_quit(name.as_deref()),
            Some(Overlay::Help(mut help)) => {
                if let Some(rows) = action.and_then(|action| action.distance(10)) {
                    help.scroll(rows);
                    self.overlay = Some(Overlay::Help(help));
                }
            }
            None => {
                let typing = self.focus == Pane::Source;
                match self.running_console() {
                    Some(console) if typing && console.takes(key) => console.press(key),
                    _ => return self.apply(action?),
                }
            }
        }
        None
    }

    fn confirm_quit(&mut self, key: Option<&str>) -> Option<LoopEffect> {
        match key? {
            "i" => self
                .running_console()
                .into_iter()
                .for_each(|c| c.pty.interrupt()),
            "l" => {}
            _ => return None,
        }
        Some(LoopEffect::Quit)
    }

    fn type_into(&mut self, mut prompt: Prompt, key: KeyEvent) {
        let text = prompt.text();
        let outcome = match (keymap::name(key).as_deref(), &prompt.purpose) {
            (Some("Esc" | "^c"), PromptPurpose::Filter(earlier)) => self.filter_by(earlier),
            (Some("Esc" | "^c"), _) => Ok(()),
            (Some("Enter"), PromptPurpose::Filter(_)) => self.filter_by(&text),
            (Some("Enter"), PromptPurpose::Save(content)) => self.save(&text, content),
            (Some("Enter"), PromptPurpose::Search)
                if text.is_empty() || self.page().find(&text) =>
            {
                self.page().search.take_if(|_| text.is_empty());
                Ok(())
            }
            (Some("Enter"), PromptPurpose::Search) => Err(format!("`{text}` is not on this page")),
            _ => {
                prompt.edit(key);
                return self.keep_typing(prompt);
            }
        };
        if let Err(reason) = outcome {
            self.complain(reason);
            self.overlay = Some(Overlay::Prompt(prompt));
        }
    }

    fn keep_typing(&mut self, prompt: Prompt) {
        if matches!(prompt.purpose, PromptPurpose::Filter(_)) {
            // Half a term is no mistake yet.
            let _ = self.filter_by(&prompt.text());
        }
        self.overlay = Some(Overlay::Prompt(prompt));
    }

    /// Filters the list that is on screen.
    pub(super) fn filter_by(&mut self, text: &str) -> Result<(), String> {
        let list = match self.view {
            View::Exchanges => return self.filter_exchanges(text),
            View::Findings => &mut self.finding_list,
            View::Resources => &mut self.resources,
            View::Timeline => &mut self.timeline,
            View::Totals => &mut self.totals,
        };
        let filter = Filter::parse(text).map_err(|error| error.to_string())?;
        if filter.reads_bodies() {
            return Err("`body:` works in the list of exchanges, which 1 shows".into());
        }
        let selected = list.selected();
        let selected = selected.filter(|_| list.is_held || self.view == View::Findings);
        (list.filter, list.filter_text) = (filter, text.trim().into());
        list.rebuild(self.view, self.findings.of(&self.recording));
        match selected.map(ListItem::Entry) {
            Some(item) if list.items.contains(&item) => drop(list.select(item)),
            Some(item) if self.view == View::Resources && list.filter_text.is_empty() => {
                list.select_nearest(item, &self.findings.overview)
            }
            _ => {}
        }
        self.follow_selection();
        Ok(())
    }

    pub(super) fn filter_exchanges(&mut self, text: &str) -> Result<(), String> {
        if text.trim() != self.rows.filter_text {
            let filter = Filter::parse(text).map_err(|error| error.to_string())?;
            self.rows
                .set_filter(text, filter, self.findings.of(&self.recording));
            (self.evidence, self.comparing, self.origin) = (None, None, None);
        }
        Ok(())
    }

    fn paste(&mut self, text: &str) {
        match self.overlay.take() {
            Some(Overlay::Prompt(mut prompt)) => {
                prompt.insert(text);
                self.keep_typing(prompt);
            }
            None if self.focus == Pane::Source => {
                if let Some(console) = self.running_console() {
                    console.type_text(text.into());
                }
            }
            other => self.overlay = other,
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let wheel = match mouse.kind {
            MouseEventKind::ScrollUp => Some(-WHEEL_ROWS),
            MouseEventKind::ScrollDown => Some(WHEEL_ROWS),
            MouseEventKind::Down(MouseButton::Left) => None,
            _ => return,
        };
        match (&mut self.overlay, wheel) {
            (Some(Overlay::Help(help)), Some(rows)) => return help.scroll(rows),
            (Some(Overlay::Help(_)), None) => return self.overlay = None,
            (Some(_), _) => return,
            (None, _) => self.flash = None,
        }
        let position = Position::new(mouse.column, mouse.row);
        let mut targets = self.targets.iter().rev().copied();
        let Some((area, target)) = targets.find(|(area, _)| area.contains(position)) else {
            return;
        };
        self.steered |= !matches!(
            target,
            ClickTarget::Frame(Pane::Source) | ClickTarget::Rows(Pane::Source)
        );
        match (target, wheel) {
            (ClickTarget::Frame(pane) | ClickTarget::Rows(pane), Some(rows)) => {
                self.scroll(pane, rows)
            }
            (_, Some(_)) => {}
            (ClickTarget::Frame(pane), None) => self.focus_on(pane),
            (ClickTarget::Rows(pane), None) => {
                self.click_row(pane, usize::from(mouse.row - area.y))
            }
            (ClickTarget::View(view), None) => self.switch_to(view),
            (ClickTarget::Tab(tab), None) => self.tab = Some(tab),
            (ClickTarget::Banner, None) => self.step_finding(true),
        }
    }

    fn click_row(&mut self, pane: Pane, row: usize) {
        let cursor = match pane {
            Pane::List => self.list_cursor(),
            Pane::Detail => self.page().cursor,
            Pane::Source => return self.focus_on(pane),
        };
        let by = (cursor.top + row) as isize - cursor.index as isize;
        if by == 0 && self.focus == pane {
            self.apply(KeyAction::Open);
        } else {
            self.focus_on(pane);
            self.step(pane, by);
        }
    }
}
