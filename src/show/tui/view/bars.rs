//! The banner above the panes, and the footer below them.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::span;
use crate::show::document::{Tone, summary, symbol, text};
use crate::show::overview::{Activity, State};
use crate::show::tui::app::{App, ClickTarget, Overlay, Pane, TrafficSource, View};
use crate::show::tui::list::ListItem;
use crate::show::tui::prompt::PromptPurpose;

pub fn banner(frame: &mut Frame, area: Rect, app: &mut App) {
    let report = &app.findings.report;
    let selected = app
        .selected_activity()
        .map(|at| &app.findings.overview.activities[at]);
    let (tone, content) = match app.featured().and_then(|index| report.findings.get(index)) {
        _ if let Some(stalled) = selected.filter(|own| own.is_stalled) => {
            (Tone::Caution, format!(" {}", waiting(stalled, app)))
        }
        Some(finding) => {
            app.targets.push((area, ClickTarget::Banner));
            (
                Tone::Finding(finding.severity),
                format!(" {} {}", symbol(finding.severity), finding.message),
            )
        }
        None => {
            let (tone, content) = situation(app);
            (tone, format!(" {content}"))
        }
    };
    frame.render_widget(
        span(tone, text::keep_start(&content, area.width.into())),
        area,
    );
}

fn waiting(activity: &Activity, app: &App) -> String {
    let name = app.findings.overview.name_in_group(activity);
    format!("{name}: {}", activity.wait.as_deref().unwrap_or_default())
}

/// What the banner says when there is no error or warning.
fn situation(app: &App) -> (Tone, String) {
    let overview = &app.findings.overview;
    let in_flight = overview
        .resources()
        .iter()
        .filter(|a| a.state.is_in_flight());
    let failed = overview
        .resources()
        .iter()
        .find(|a| matches!(a.state, State::Failed(_) | State::Unfinished(_)));
    let status = match &app.source {
        TrafficSource::Command(console) => console.pty.status(),
        _ => None,
    };
    if super::awaits_client(app) {
        let advice =
            "No traffic yet. Run these in the shell that will run Terraform; c copies them.";
        (Tone::Plain, advice.into())
    } else if !app.checked {
        (Tone::Faint, "Checking…".into())
    } else if let Some(failed) = failed {
        let error = failed
            .error
            .as_ref()
            .or(failed.wait.as_ref())
            .map(|error| format!(": {error}"));
        (
            Tone::Bad,
            format!(
                "{} {}{}",
                failed.label,
                failed.state.name(),
                error.unwrap_or_default()
            ),
        )
    } else if let Some(longest) = in_flight.max_by_key(|own| (own.is_stalled, own.took)) {
        (Tone::Caution, waiting(longest, app))
    } else if status.is_some_and(|status| status != 0) {
        let advice = "The command failed, but no provider call did. Its output (t) says why.";
        (Tone::Bad, advice.into())
    } else if app.findings.ended
        && let Some(doubt) = summary::doubt(app.findings.of(&app.recording))
    {
        (Tone::Caution, format!("Nothing was found, but {doubt}."))
    } else {
        let so_far = if app.findings.ended { "" } else { " so far" };
        let states = match summary::states(overview.resources().iter()) {
            none if none.is_empty() => none,
            states => format!(" Resources: {states}."),
        };
        (
            Tone::Faint,
            format!("No errors or warnings{so_far}.{states}"),
        )
    }
}

pub fn footer(frame: &mut Frame, area: Rect, app: &mut App) {
    let width = usize::from(area.width);
    let flash = app
        .flash
        .as_ref()
        .map(|(tone, message)| span(*tone, text::keep_start(&format!(" {message}"), width)));
    if let Some(Overlay::Prompt(prompt)) = &app.overlay {
        let label = match prompt.purpose {
            PromptPurpose::Filter(_) => " Filter: ",
            PromptPurpose::Search => " Search: ",
            PromptPurpose::Save(_) => " Save as: ",
        };
        let before = text::keep_end(&prompt.before, width.saturating_sub(label.len() + 1));
        frame.set_cursor_position((area.x + (label.len() + before.width()) as u16, area.y));
        let is_blank_filter =
            matches!(prompt.purpose, PromptPurpose::Filter(_)) && prompt.text().is_empty();
        let hint = match app.view {
            _ if !is_blank_filter => "",
            View::Exchanges => {
                " text, status:4xx, time:>1s, -method:GET, host: path: body: resource:"
            }
            View::Findings => " text, rule:, resource:, status:4xx, -note",
            View::Resources | View::Timeline => " text, failed, time:>1s, status:4xx, rule:, -read",
            View::Totals => " text, time:>1s",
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
                "evidence"
            },
        )
    });
    let source = match app.source {
        TrafficSource::Command(_) => Some(("t", "command")),
        TrafficSource::Demo { .. } => Some(("t", "story")),
        _ => None,
    };
    let is_typing = app.focus == Pane::Source && app.running_console().is_some();
    let is_ordered = app
        .list(app.view)
        .map_or(app.rows.slowest_first, |list| list.slowest_first);
    let order = ("o", if is_ordered { "unsort" } else { "slowest" });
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
        _ if super::awaits_client(app) => vec![("c", "copy")],
        (Pane::Detail, View::Findings | View::Resources | View::Timeline | View::Totals) => vec![
            ("Esc", "back"),
            ("Enter", "open or unfold"),
            ("/", "search"),
            ("z", "zoom"),
        ],
        (Pane::Detail, _) => vec![
            ("Esc", "back"),
            ("←→", "tabs"),
            ("e", "evidence"),
            ("/", "search"),
            ("Space", "fold"),
            ("y", "copy"),
        ],
        (Pane::List, View::Exchanges) => {
            let back = app.origin.map(|_| ("Esc", "back"));
            let usual = [
                ("Enter", "open"),
                ("←→", "tabs"),
                ("/", "filter"),
                order,
                ("m", "compare"),
                ("c", "curl"),
            ];
            back.into_iter().chain(usual).collect()
        }
        (Pane::List, View::Findings) => {
            vec![("Enter", "evidence"), ("Tab", "read"), ("/", "filter")]
        }
        (Pane::List, View::Resources) if let Some(ListItem::Group(_)) = app.resources.current() => {
            vec![
                ("Space", "fold or unfold"),
                order,
                ("/", "filter"),
                ("Tab", "read"),
            ]
        }
        (Pane::List, View::Resources | View::Timeline | View::Totals) => {
            vec![
                ("Enter", "exchanges"),
                order,
                ("/", "filter"),
                ("Tab", "read"),
            ]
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
