//! The lists of findings and of resources, the timeline and the totals.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::resources::{self, TOOK, took};
use super::{draw_rows, inside, legend, list_border, list_title, mark, reader, span};
use crate::diagnosis::finding::Finding;
use crate::show::document::timeline::{self, Cell};
use crate::show::document::{self, Tone, text};
use crate::show::overview::{Activity, Axis};
use crate::show::report::totals;
use crate::show::tui::app::{App, Pane, TrafficSource, View};
use crate::show::tui::pager::Pager;

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let (view, within) = (app.view, super::rows_within(area, Pane::List, app.view));
    let Some(list) = app.list_mut(view) else {
        return;
    };
    let window = list.cursor.window(list.items.len(), within.height.into());
    let Some(list) = app.list(view) else { return };
    let name = match view {
        View::Findings => "Findings, worst first",
        View::Timeline => "Timeline",
        View::Totals => "Totals",
        _ => "Resources",
    };
    let matched = (list.matched, list.total);
    let title = list_title(name, &list.filter_text, matched, list.slowest_first);
    let block = list_border(app).title(span(Tone::Plain, &title));

    let (width, overview) = (usize::from(within.width), &app.findings.overview);
    let entries = Vec::from_iter(
        list.items[window.clone()]
            .iter()
            .filter_map(|item| item.entry()),
    );
    let (block, lines): (_, Vec<_>) = match view {
        View::Findings => (
            block.title_bottom(legend(&[])),
            findings(&entries, width, app),
        ),
        View::Timeline => {
            let all = list.items.iter().filter_map(|item| item.entry());
            let labels = all.map(|index| overview.activities[index].label.width());
            let label = labels.max().unwrap_or(0).min(width * 2 / 5);
            let bar = width.saturating_sub(label + TOOK + 3);
            // The scale stands in the border, so a long title covers its start.
            let scale = scale(&overview.axis, bar, width.saturating_sub(title.width()));
            let block = block.title(Line::from(span(Tone::Faint, scale)).right_aligned());
            let lines = entries
                .iter()
                .map(|item| lane(&overview.activities[*item], &overview.axis, label, bar));
            (
                block.title_bottom(timeline_legend(&overview.axis)),
                lines.collect(),
            )
        }
        View::Totals => {
            let heading = span(Tone::Faint, format!("  {}", totals::heading("operation")));
            frame.render_widget(heading, inside(area));
            (
                block,
                entries
                    .iter()
                    .map(|at| operation(*at, width, app))
                    .collect(),
            )
        }
        _ => {
            let run = app.findings.of(&app.recording);
            let lines = resources::lines(list, window.clone(), width, run);
            let folds: &[_] = if overview.groups.is_empty() {
                &[]
            } else {
                &[("+", "folded")]
            };
            (block.title_bottom(legend(folds)), lines)
        }
    };
    let block = match list.items.len() {
        // The legend of the timeline fills its border.
        all if all > window.len() && view != View::Timeline => {
            let position = span(Tone::Faint, format!(" {}/{all} ", window.end));
            block.title_bottom(Line::from(position).right_aligned())
        }
        _ => block,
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
        _ if matches!(app.view, View::Timeline | View::Totals) => "Nothing has happened yet.",
        TrafficSource::Command(console) if console.is_running() => {
            "No resource yet. Each appears when Terraform calls its provider."
        }
        _ => {
            "No resources are known. `tfwire run` records them; for other traffic, pass --plan and --state."
        }
    }
}

/// The columns of the rule and of the resource are as wide as the list needs, within reason.
fn findings(entries: &[usize], width: usize, app: &App) -> Vec<Line<'static>> {
    let all = app.findings.all();
    let rule = all
        .iter()
        .map(|own| own.rule.name().len())
        .max()
        .unwrap_or(0);
    let names = all.iter().map(|own| resources_of(own, usize::MAX).width());
    let name = names.max().unwrap_or(0).min(width * 3 / 7);
    let line = |index: &usize| {
        let Some(finding) = all.get(*index) else {
            return span(Tone::Faint, "  What was checked").into();
        };
        let mut line = Line::from(vec![
            mark(Some(finding.severity)),
            span(
                Tone::Finding(finding.severity),
                format!(" {:rule$} ", finding.rule),
            ),
        ]);
        if name > 0 {
            line.push_span(span(
                Tone::Key,
                text::pad(resources_of(finding, name), name + 1),
            ));
        }
        let message = text::keep_start(&finding.message, width.saturating_sub(line.width()));
        line.push_span(span(Tone::Plain, message));
        line
    };
    entries.iter().map(line).collect()
}

/// Such as `aws_subnet.a[0] +2`.
fn resources_of(finding: &Finding, width: usize) -> String {
    let others = match finding.resources.len() {
        0 | 1 => String::new(),
        all => format!(" +{}", all - 1),
    };
    let first = finding.labels().next().unwrap_or_default();
    text::keep_end(&first, width.saturating_sub(others.len())) + &others
}

fn operation(index: usize, width: usize, app: &App) -> Line<'static> {
    let operations = &app.findings.report.totals.operations;
    let Some(((host, name), (count, types))) = operations.get_index(index) else {
        return Line::default();
    };
    let row = totals::row(count, &totals::operation_subject(host, name, types));
    let tone = if count.refused > 0 {
        Tone::Caution
    } else {
        Tone::Plain
    };
    span(tone, text::keep_start(&format!("  {row}"), width)).into()
}

fn name(activity: &Activity, width: usize) -> String {
    format!(
        " {}",
        text::pad(text::keep_end(&activity.label, width), width)
    )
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
