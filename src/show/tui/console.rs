//! The pane in which the command runs.

use std::ffi::OsString;
use std::path::Path;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::progress::AnnouncedPlans;
use crate::capture::process::pty::Pty;

pub struct Console {
    pub pty: Pty,
    pub title: String,
    pub plans: AnnouncedPlans,
    /// How many bytes of the output `plans` has been given.
    followed: u64,
}

impl Console {
    pub fn new(pty: Pty, command: &[OsString]) -> Self {
        // Only the program and its subcommand: `-var` arguments may hold secrets.
        let program = command.first().and_then(|path| Path::new(path).file_name());
        let words = program.into_iter().chain(command.get(1).map(|w| &**w));
        let words = words.map(|word| word.to_string_lossy());
        let title: Vec<_> = words.filter(|word| !word.starts_with('-')).collect();
        Self {
            pty,
            title: title.join(" "),
            plans: AnnouncedPlans::default(),
            followed: 0,
        }
    }

    /// Reads the next part of the output. Returns whether there was one.
    pub fn follow(&mut self) -> bool {
        let part = self.pty.transcript(self.followed).unwrap_or_default();
        self.followed += part.len() as u64;
        self.plans.read(&part);
        !part.is_empty()
    }

    pub fn is_silent(&self) -> bool {
        self.followed == 0
    }

    pub fn is_running(&self) -> bool {
        self.pty.status().is_none()
    }

    /// Whether a key is for the command. Arrows scroll, unless it has set up a line editor.
    pub fn takes(&self, key: KeyEvent) -> bool {
        let screen = self.pty.screen();
        self.is_running()
            && match key.code {
                KeyCode::Tab | KeyCode::BackTab => false,
                KeyCode::PageUp | KeyCode::PageDown => screen.alternate_screen(),
                KeyCode::Up | KeyCode::Down | KeyCode::Home | KeyCode::End => {
                    screen.alternate_screen() || screen.bracketed_paste()
                }
                _ => true,
            }
    }

    pub fn press(&mut self, key: KeyEvent) {
        let application_cursor = self.pty.screen().application_cursor();
        self.type_text(encode(key, application_cursor));
    }

    pub fn type_text(&mut self, text: String) {
        self.pty.screen().set_scrollback(0);
        self.pty.send(text.into_bytes());
    }

    /// Moves down by `rows`, or up if that is negative.
    pub fn scroll(&mut self, rows: isize) {
        let mut screen = self.pty.screen();
        let back = screen.scrollback();
        screen.set_scrollback(back.saturating_add_signed(rows.saturating_neg()));
    }
}

/// What an xterm sends for a key.
fn encode(key: KeyEvent, application_cursor: bool) -> String {
    let arrow = |letter| format!("\x1b{}{letter}", if application_cursor { 'O' } else { '[' });
    let control = key.modifiers.contains(KeyModifiers::CONTROL);
    let plain = match key.code {
        KeyCode::Char(letter) if control && letter.is_ascii() => {
            char::from(letter as u8 & 0x1f).into()
        }
        KeyCode::Char(character) => character.into(),
        KeyCode::Enter => "\r".into(),
        KeyCode::Tab => "\t".into(),
        KeyCode::Backspace => "\x7f".into(),
        KeyCode::Esc => "\x1b".into(),
        KeyCode::Delete => "\x1b[3~".into(),
        KeyCode::PageUp => "\x1b[5~".into(),
        KeyCode::PageDown => "\x1b[6~".into(),
        KeyCode::Up => arrow('A'),
        KeyCode::Down => arrow('B'),
        KeyCode::Right => arrow('C'),
        KeyCode::Left => arrow('D'),
        KeyCode::Home => arrow('H'),
        KeyCode::End => arrow('F'),
        _ => return String::new(),
    };
    if key.modifiers.contains(KeyModifiers::ALT) {
        format!("\x1b{plain}")
    } else {
        plain
    }
}
