//! The top line: the views, and how far the run has come.

use std::sync::atomic::Ordering;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::span;
use crate::diagnosis::finding::Severity;
use crate::model::traffic::Traffic;
use crate::show::document::{Tone, text};
use crate::show::tui::app::{App, ClickTarget, TrafficSource, View};
use crate::show::tui::progress::Progress;

/// From this many columns, each view has its count.
const ROOMY: u16 = 120;

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let is_roomy = area.width >= ROOMY;
    let mut line = Line::from(span(Tone::Accent, if is_roomy { " tfwire " } else { "" }));
    for (view, name) in views(app, is_roomy) {
        line.push_span(" ");
        let tab = span(Tone::Plain, name);
        let place = Rect::new(area.x + line.width() as u16, area.y, tab.width() as u16, 1);
        app.targets.push((place, ClickTarget::View(view)));
        line.push_span(if app.view == view {
            tab.reversed()
        } else {
            tab
        });
        if area.width >= 100 {
            line.push_span(" ");
        }
    }
    let room = usize::from(area.width).saturating_sub(line.width() + 2);
    frame.render_widget(line, area);
    frame.render_widget(standing(app, room).right_aligned(), area);
}

fn views(app: &App, is_roomy: bool) -> [(View, String); 5] {
    let report = &app.findings.report;
    let notes = report.count(Severity::Note);
    let serious = report.findings.len() - notes;
    let counted = |name: &str, count: usize| match is_roomy {
        true => format!("{name} ({count})"),
        false => name.to_owned(),
    };
    let findings = match notes {
        1.. if is_roomy => format!("2 Findings ({serious}, {})", text::count(notes, "note")),
        _ => format!("2 Findings ({serious})"),
    };
    [
        (
            View::Exchanges,
            counted("1 Exchanges", app.recording.summaries().len()),
        ),
        (View::Findings, findings),
        (
            View::Resources,
            counted("3 Resources", app.findings.overview.managed().count()),
        ),
        (View::Timeline, "4 Timeline".into()),
        (View::Totals, "5 Totals".into()),
    ]
}

/// The progress and the status, as fully as there is room for.
fn standing(app: &App, room: usize) -> Line<'static> {
    let (tone, status) = status(app);
    let Some(progress) = Progress::of(app) else {
        return span(tone, text::keep_end(&status, room) + " ").into();
    };
    let (done, short) = (format!("{progress} done"), progress.to_string());
    let fits = |progress: &str| progress.len() + 2 + status.width() <= room;
    let has_exited =
        matches!(&app.source, TrafficSource::Command(console) if !console.is_running());
    let (progress, status) = match () {
        _ if fits(&done) => (done + "  ", status),
        _ if has_exited && fits(&short) => (short + "  ", status),
        _ if has_exited => (String::new(), text::keep_end(&status, room)),
        _ => (text::keep_start(&done, room), String::new()),
    };
    Line::from(vec![span(Tone::Strong, progress), span(tone, status + " ")])
}

fn status(app: &App) -> (Tone, String) {
    match &app.source {
        TrafficSource::File => (Tone::Faint, app.recording.name().to_owned()),
        TrafficSource::Proxy { .. } => (Tone::Good, "listening".into()),
        TrafficSource::Demo { finished, .. } if finished.load(Ordering::Acquire) => {
            (Tone::Caution, "scripted".into())
        }
        TrafficSource::Demo { .. } => (Tone::Caution, "scripted…".into()),
        TrafficSource::Command(console) => match console.pty.status() {
            None => (Tone::Good, "running".into()),
            Some(0) => (Tone::Good, "exit 0".into()),
            Some(status) => (Tone::Bad, format!("exit {status}")),
        },
    }
}
