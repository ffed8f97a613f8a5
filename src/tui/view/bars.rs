//! The lines above and below the panes.

use std::sync::atomic::Ordering;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::span;
use crate::document::{Tone, symbol, text};
use crate::finding::Severity;
use crate::traffic::Traffic;
use crate::tui::app::{App, Overlay, Pane, Source, Target, View};
use crate::tui::prompt::Purpose;

pub fn header(frame: &mut Frame, area: Rect, app: &mut App) {
    let report = &app.findings.report;
    let serious = report.findings.len() - report.count(Severity::Note);
    let views = [
        (
            View::Exchanges,
            "1 Exchanges",
            app.recording.summaries().len(),
        ),
        (View::Findings, "2 Findings", serious),
        (View::Resources, "3 Resources", report.resources.len()),
    ];
    let mut line = Line::from(span(Tone::Accent, " tfwire "));
    for (view, name, count) in views {
        let tab = span(Tone::Plain, format!(" {name} ({count}) "));
        let place = Rect::new(area.x + line.width() as u16, area.y, tab.width() as u16, 1);
        app.targets.push((place, Target::View(view)));
        line.push_span(if app.view == view {
            tab.reversed()
        } else {
            tab
        });
    }
    let (tone, status) = match &app.source {
        Source::File => (Tone::Faint, app.recording.name().to_owned()),
        Source::Proxy { .. } => (Tone::Good, "listening".into()),
        Source::Demo { finished, .. } if finished.load(Ordering::Acquire) => {
            (Tone::Caution, "scripted API".into())
        }
        Source::Demo { .. } => (Tone::Caution, "scripted API…".into()),
        Source::Command(console) => match console.pty.status() {
            None => (Tone::Good, "running".into()),
            Some(status) => (
                if status == 0 { Tone::Good } else { Tone::Bad },
                format!("exit {status}"),
            ),
        },
    };
    let room = usize::from(area.width).saturating_sub(line.width() + 2);
    frame.render_widget(line, area);
    frame.render_widget(
        Line::from(span(tone, text::keep_end(&status, room) + " ")).right_aligned(),
        area,
    );
}

pub fn banner(frame: &mut Frame, area: Rect, app: &mut App) {
    let report = &app.findings.report;
    let (tone, content) = match app.featured().and_then(|index| report.findings.get(index)) {
        Some(finding) => {
            app.targets.push((area, Target::Banner));
            (
                Tone::Finding(finding.severity),
                format!(" {} {}", symbol(finding.severity), finding.message),
            )
        }
        None if !app.checked => (Tone::Faint, " Checking…".into()),
        None => {
            let (checked, all) = (report.coverage.checked, report.exchanges);
            (
                Tone::Faint,
                format!(
                    " No errors or warnings. {checked} of {all} checked against a schema. Details: key 2"
                ),
            )
        }
    };
    frame.render_widget(
        span(tone, text::keep_start(&content, area.width.into())),
        area,
    );
}

pub fn footer(frame: &mut Frame, area: Rect, app: &mut App) {
    let width = usize::from(area.width);
    let flash = app
        .flash
        .as_ref()
        .map(|(tone, message)| span(*tone, text::keep_start(&format!(" {message}"), width)));
    if let Some(Overlay::Prompt(prompt)) = &app.overlay {
        let label = match prompt.purpose {
            Purpose::Filter(_) => " Filter: ",
            Purpose::Search => " Search: ",
            Purpose::Save(_) => " Save as: ",
        };
        let before = text::keep_end(&prompt.before, width.saturating_sub(label.len() + 1));
        frame.set_cursor_position((area.x + (label.len() + before.width()) as u16, area.y));
        let is_blank_filter =
            matches!(prompt.purpose, Purpose::Filter(_)) && prompt.text().is_empty();
        let hint = if is_blank_filter {
            " text, status:4xx, -method:GET, host: path: body: rule: resource:"
        } else {
            ""
        };
        let line = [
            span(Tone::Accent, label),
            span(Tone::Plain, before + &prompt.after),
            span(Tone::Faint, hint),
        ];
        frame.render_widget(Line::from(line.to_vec()), area);
        if let Some(flash) = flash {
            let above = Rect {
                y: area.y.saturating_sub(1),
                ..area
            };
            frame.render_widget(ratatui::widgets::Clear, above);
            frame.render_widget(flash, above);
        }
    } else if let Some(flash) = flash {
        frame.render_widget(flash, area);
    } else {
        frame.render_widget(keys(app, width), area);
    }
}

/// As many of the keys that matter here as fit, and always the way out.
fn keys(app: &mut App, width: usize) -> Line<'static> {
    let mut closing = vec![("?", "help"), ("q", "quit")];
    let finding = app.featured().map(|_| {
        (
            "n",
            if app.evidence.is_some() {
                "next finding"
            } else {
                "show finding"
            },
        )
    });
    let source = match app.source {
        Source::Command(_) => Some(("t", "command")),
        Source::Demo { .. } => Some(("t", "story")),
        _ => None,
    };
    let is_typing = app.focus == Pane::Source && app.running_console().is_some();
    let own = match (app.focus, app.view) {
        _ if is_typing => {
            closing = vec![("^c", "interrupt")];
            vec![
                ("Tab", "to the traffic"),
                ("↑↓ PgUp", "scroll"),
                ("", "other keys go to the command"),
            ]
        }
        _ if app.is_searching() => vec![
            ("n", "next match"),
            ("N", "previous"),
            ("Esc", "end search"),
        ],
        (Pane::Source, _) => vec![("Tab", "next pane"), ("↑↓", "scroll"), ("z", "zoom")],
        (Pane::Detail, _) => vec![
            ("Esc", "back"),
            ("←→", "tabs"),
            ("e", "evidence"),
            ("/", "search"),
            ("Space", "fold"),
            ("y", "copy"),
        ],
        (Pane::List, View::Exchanges) => vec![
            ("Enter", "open"),
            ("←→", "tabs"),
            ("/", "filter"),
            ("m", "compare"),
            ("c", "curl"),
        ],
        (Pane::List, View::Findings) => {
            vec![("Enter", "evidence"), ("↑↓", "move"), ("Tab", "read")]
        }
        (Pane::List, View::Resources) => {
            vec![("Enter", "its exchanges"), ("↑↓", "move"), ("Tab", "read")]
        }
    };
    let is_plain = !is_typing && !app.is_searching();
    let leading = finding
        .into_iter()
        .chain(source.filter(|_| app.focus != Pane::Source))
        .filter(|_| is_plain);
    let size = |(key, meaning): &(&str, &str)| key.width() + meaning.width() + 3;
    let mut used: usize = closing.iter().map(size).sum();
    let fitting = leading.chain(own).take_while(|entry| {
        used += size(entry);
        used <= width
    });
    let spans = fitting.chain(closing).flat_map(|(key, meaning)| {
        [
            span(Tone::Accent, format!(" {key}")),
            span(Tone::Plain, format!(" {meaning} ")),
        ]
    });
    spans.collect()
}
