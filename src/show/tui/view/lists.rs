//! The lists of findings and of resources, and the timeline.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::{draw_rows, inside, legend, list_border, list_title, mark, reader, span};
use crate::show::document::timeline::{self, Cell};
use crate::show::document::{self, Tone, state_tone, text};
use crate::show::overview::{Activity, Axis};
use crate::show::tui::app::{App, TrafficSource, View};
use crate::show::tui::pager::Pager;

/// The columns of a duration, with the space before it.
const TOOK: usize = 8;
const COUNT: usize = 14;

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let (view, within) = (app.view, inside(area));
    let Some(list) = app.list_mut(view) else {
        return;
    };
    let window = list.cursor.window(list.items.len(), within.height.into());
    let Some(list) = app.list(view) else { return };
    let name = match view {
        View::Findings => "Findings, worst first",
        View::Timeline => "Timeline",
        _ => "Resources",
    };
    let matched = (list.items.len(), list.total);
    let title = list_title(name, &list.filter_text, matched, list.slowest_first);
    let block = list_border(app).title(span(Tone::Plain, &title));

    let (width, overview) = (usize::from(within.width), &app.findings.overview);
    let (items, all) = (list.items[window.clone()].iter(), list.items.iter());
    let widest = |measure: fn(&Activity) -> usize| {
        all.clone()
            .map(|item| measure(&overview.activities[*item]))
            .max()
            .unwrap_or(0)
    };
    let (block, lines): (_, Vec<_>) = match view {
        View::Findings => {
            let lines = items.map(|item| finding(*item, width, app));
            (block.title_bottom(legend(&[])), lines.collect())
        }
        View::Timeline => {
            let label = widest(|activity| activity.label.width()).min(width * 2 / 5);
            let bar = width.saturating_sub(label + TOOK + 3);
            // The scale stands in the border, so a long title covers its start.
            let scale = scale(&overview.axis, bar, width.saturating_sub(title.width()));
            let block = block.title(Line::from(span(Tone::Faint, scale)).right_aligned());
            let lines =
                items.map(|item| lane(&overview.activities[*item], &overview.axis, label, bar));
            (
                block.title_bottom(timeline_legend(&overview.axis)),
                lines.collect(),
            )
        }
        _ => {
            let state = widest(|activity| activity.state.name().len()) + 2;
            let room = width.saturating_sub(state + TOOK + 2);
            let label = widest(|activity| activity.label.width()).min(room);
            let lines = items.map(|item| {
                resource(
                    &overview.activities[*item],
                    [label, state, room - label],
                    app,
                )
            });
            (block.title_bottom(legend(&[])), lines.collect())
        }
    };
    frame.render_widget(block, area);
    if lines.is_empty() {
        let remark = document::remark(Tone::Faint, explain_emptiness(app, list.total));
        return reader::draw(frame, within, &mut Pager::new(remark), false);
    }
    draw_rows(
        frame,
        within,
        lines.into_iter(),
        Some(list.cursor.index - window.start),
    );
}

fn explain_emptiness(app: &App, total: usize) -> &'static str {
    match &app.source {
        _ if total > 0 || app.view == View::Findings => {
            "Nothing matches the filter. Esc clears it."
        }
        _ if !app.checked => "Checking…",
        _ if app.view == View::Timeline => "Nothing has happened yet.",
        TrafficSource::Command(console) if console.is_running() => {
            "No resource yet. Each appears when Terraform calls its provider."
        }
        _ => {
            "No resources are known. `tfwire run` records them; for other traffic, pass --plan and --state."
        }
    }
}

fn finding(index: usize, width: usize, app: &App) -> Line<'static> {
    let Some(finding) = app.findings.all().get(index) else {
        return span(Tone::Faint, "  What was checked").into();
    };
    let rule = span(
        Tone::Finding(finding.severity),
        format!(" {} ", finding.rule),
    );
    let message = text::keep_start(&finding.message, width.saturating_sub(rule.width() + 1));
    Line::from(vec![
        mark(Some(finding.severity)),
        rule,
        span(Tone::Plain, message),
    ])
}

/// What is left after the label and the state goes to the count of exchanges, then to the reason.
fn resource(activity: &Activity, [label, state, rest]: [usize; 3], app: &App) -> Line<'static> {
    let mut line = Line::from(vec![
        mark(activity.severity),
        span(Tone::Plain, name(activity, label)),
        span(
            state_tone(activity.state),
            text::pad(format!("  {}", activity.state.name()), state),
        ),
        span(Tone::Plain, took(activity)),
    ]);
    if let Some(rest) = rest.checked_sub(COUNT) {
        let exchanges = activity.exchanges.len();
        let count = format!(
            "{exchanges:>4} exchange{}",
            if exchanges == 1 { " " } else { "s" }
        );
        line.push_span(span(Tone::Faint, count));
        let first = activity
            .findings
            .first()
            .map(|at| &app.findings.all()[*at].message);
        if let Some(reason) = first.or(activity.error.as_ref()).filter(|_| rest >= 20) {
            line.push_span(span(
                Tone::Plain,
                format!("  {}", text::keep_start(reason, rest - 2)),
            ));
        }
    }
    line
}

fn name(activity: &Activity, width: usize) -> String {
    format!(
        " {}",
        text::pad(text::keep_end(&activity.label, width), width)
    )
}

fn took(activity: &Activity) -> String {
    let took = activity.start().map(|_| text::duration(activity.took));
    format!("{:>TOOK$}", took.unwrap_or_default())
}

fn lane(activity: &Activity, axis: &Axis, label: usize, bar: usize) -> Line<'static> {
    let tone = if activity.is_host {
        Tone::Faint
    } else {
        Tone::Plain
    };
    let mut line = Line::from(vec![
        mark(activity.severity),
        span(tone, name(activity, label)),
        span(Tone::Plain, took(activity) + " "),
    ]);
    line.extend(
        timeline::bar(activity, axis, bar)
            .into_iter()
            .map(|(cell, length)| {
                let (tone, symbol) = look(cell);
                span(tone, symbol.repeat(length))
            }),
    );
    line
}

/// No full block, which the cursor's reversed row would turn into a gap.
fn look(cell: Cell) -> (Tone, &'static str) {
    match cell {
        Cell::Idle => (Tone::Plain, " "),
        Cell::Wait => (Tone::Caution, "·"),
        Cell::Request => (Tone::Accent, "■"),
    }
}

/// The labels of an axis `width` wide, of which at most the last `room` columns are returned.
fn scale(axis: &Axis, width: usize, room: usize) -> String {
    let ticks = timeline::ticks(axis, (width / 20 + 1).max(2));
    let mut scale = String::new();
    for (index, tick) in ticks.iter().enumerate() {
        let at = (index * width / (ticks.len() - 1)).min(width.saturating_sub(tick.len() + 1));
        let tick = if index + 1 == ticks.len() {
            format!("{tick}╷")
        } else {
            format!("╷{tick}")
        };
        scale = text::pad(scale, at) + &tick;
    }
    scale.chars().skip(width.saturating_sub(room)).collect()
}

fn timeline_legend(axis: &Axis) -> Line<'static> {
    let entries = [
        (Cell::Request, "request in flight"),
        (Cell::Wait, "provider waits or works"),
    ];
    let entries = entries.into_iter().flat_map(|(cell, meaning)| {
        let (tone, symbol) = look(cell);
        [
            span(tone, format!(" {symbol}")),
            span(Tone::Faint, format!(" {meaning} ")),
        ]
    });
    let remark =
        timeline::pause_remark(axis).map(|remark| span(Tone::Faint, format!(" {remark} ")));
    entries.chain(remark).collect()
}
