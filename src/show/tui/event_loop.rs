//! Moves messages into the state and the state onto the terminal.

use std::io::{self, Write};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant, SystemTime};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::Event;
use crossterm::execute;

use super::app::{App, LoopEffect, TrafficSource};
use super::console::Console;
use super::screen::{RawMode, Screen};
use super::workers::{Checks, LoopMessage};
use super::{theme, view};
use crate::model::traffic::Traffic;

/// How often the recording is looked at.
const TICK: Duration = Duration::from_millis(100);
/// The least time between two pictures.
const FRAME: Duration = Duration::from_millis(16);

/// Runs the TUI until the user or a signal ends it.
pub fn interact(
    app: &mut App,
    checks: &mut Checks,
    messages: &Receiver<LoopMessage>,
) -> io::Result<()> {
    let mut screen = Screen::enter()?;
    let colourless = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let mut changed = true;
    loop {
        let now = SystemTime::now().into();
        changed |= app.catch_up(now);
        let has_open_calls = !app.recording.calls_in_flight().is_empty();
        checks.keep_up(app.revision, app.has_ended(now), has_open_calls);
        if std::mem::take(&mut changed) {
            screen.terminal.draw(|frame| {
                view::draw(frame, app);
                if colourless {
                    theme::remove_colour(frame.buffer_mut());
                }
            })?;
        }

        let next_frame = Instant::now() + FRAME;
        let mut wait = if app.is_busy() { Duration::ZERO } else { TICK };
        while let Ok(message) = messages.recv_timeout(wait) {
            changed = true;
            match receive(app, checks, message) {
                Some(LoopEffect::Quit) => return Ok(()),
                Some(LoopEffect::Copy(text)) => {
                    execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?;
                }
                Some(LoopEffect::Repaint) => {
                    let area = screen.terminal.size()?.into();
                    screen.terminal.resize(area)?;
                }
                None => {}
            }
            wait = next_frame.saturating_duration_since(Instant::now());
            if next_frame.elapsed() > TICK {
                break;
            }
        }
    }
}

fn receive(app: &mut App, checks: &mut Checks, message: LoopMessage) -> Option<LoopEffect> {
    match message {
        LoopMessage::Terminal(event) => return app.handle(event),
        LoopMessage::Output => {}
        LoopMessage::Checked(findings) => {
            checks.answered();
            match findings {
                Some(findings) => app.adopt(*findings),
                None => app.complain("The checks failed, so findings may be missing"),
            }
        }
        signal => {
            if let TrafficSource::Command(console) = &mut app.source {
                pass_on(console, signal);
            }
            return Some(LoopEffect::Quit);
        }
    }
    None
}

/// Prints the command's output on the normal screen, and stays its terminal until it ends.
pub fn finish_plainly(console: &mut Console, messages: &Receiver<LoopMessage>) -> u8 {
    let _raw = RawMode::enter();
    let (mut out, mut printed) = (io::stdout(), 0);
    let mut at_line_start = true;
    loop {
        let status = console.pty.status();
        let part = console.pty.transcript(printed).unwrap_or_default();
        printed += part.len() as u64;
        // A terminal that has gone is no reason to abandon the command.
        let _ = out.write_all(&part).and_then(|()| out.flush());
        at_line_start = part.last().map_or(at_line_start, |last| *last == b'\n');
        match status {
            Some(status) if part.is_empty() => {
                let _ = out.write_all(if at_line_start { b"" } else { b"\r\n" });
                return status;
            }
            None if part.is_empty() => messages.recv_timeout(TICK).ok(),
            _ => messages.try_recv().ok(),
        }
        .into_iter()
        .for_each(|message| pass_on(console, message));
    }
}

fn pass_on(console: &mut Console, message: LoopMessage) {
    match message {
        LoopMessage::Terminal(Event::Key(key)) => console.press(key),
        LoopMessage::Terminal(Event::Resize(columns, rows)) => console.pty.resize(rows, columns),
        LoopMessage::Interrupt => console.pty.interrupt(),
        #[cfg(unix)]
        LoopMessage::Terminate => console.pty.terminate(),
        _ => {}
    }
}
