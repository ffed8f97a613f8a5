//! The list of exchanges.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::{draw_rows, inside, legend, list_border, list_title, mark, reader, span};
use crate::model::traffic::{Summary, Traffic};
use crate::show::document::{self, Tone, outcome, text};
use crate::show::overview::Series;
use crate::show::tui::app::{App, TrafficSource};
use crate::show::tui::pager::Pager;
use crate::show::tui::rows::ListRow;

/// How many rows around the cursor the columns are fitted to. With more than a screen, they seldom move.
const MEASURED: usize = 400;
/// A host or a resource in fewer columns says too little.
const LEAST_COLUMN: usize = 18;

/// Each with the space after it. A column of width zero is left out.
struct Widths {
    id: usize,
    start: usize,
    method: usize,
    host: usize,
    target: usize,
    size: usize,
    resource: usize,
}

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let (rows, within) = (&app.rows, inside(area));
    let title = match rows.is_filtering() {
        true => format!(" {}: searching… ", rows.filter_text),
        false => {
            let matched = (rows.shown_count(), app.recording.summaries().len());
            list_title("Exchanges", &rows.filter_text, matched, rows.slowest_first)
        }
    };
    let mut block = list_border(app).title(span(Tone::Plain, title));
    if rows.rows.is_empty() {
        frame.render_widget(block, area);
        let remark = document::remark(Tone::Faint, explain_emptiness(app));
        return reader::draw(frame, within, &mut Pager::new(remark), false);
    }
    if rows.detached && !rows.slowest_first && !matches!(app.source, TrafficSource::File) {
        block = block.title_bottom(Line::from(span(Tone::Faint, " G follows ")).right_aligned());
    }
    frame.render_widget(
        block.title_bottom(legend(&[("×", "repeats"), ("*", "marked")])),
        area,
    );
    let widths = Widths::new(within.width.into(), app);
    let rows = &mut app.rows;
    let window = rows.cursor.window(rows.rows.len(), within.height.into());
    let cursor = rows.cursor.index - window.start;
    let lines = app.rows.rows[window]
        .iter()
        .map(|row| line(row, &widths, app));
    draw_rows(frame, within, lines, Some(cursor));
}

fn explain_emptiness(app: &App) -> &'static str {
    match &app.source {
        _ if !app.rows.filter_text.is_empty() => "Nothing matches the filter. Esc clears it.",
        TrafficSource::Command(console) if console.is_running() => {
            "No traffic yet. The providers' calls will appear here."
        }
        TrafficSource::Proxy { .. } => "No traffic yet.",
        TrafficSource::Command(_) | TrafficSource::Demo { .. } => "No calls were made.",
        TrafficSource::File => {
            "No traffic in this recording. To record some: tfwire run -- terraform apply"
        }
    }
}

impl Widths {
    fn new(total: usize, app: &App) -> Self {
        let rows = app
            .rows
            .rows
            .iter()
            .skip(app.rows.cursor.index.saturating_sub(MEASURED / 2));
        let rows = rows
            .take(MEASURED)
            .filter_map(|row| Some((&row.series, app.recording.summary(row.series.last())?)));
        let rows: Vec<_> = rows.collect();
        let widest = |measure: &dyn Fn(&Series, &Summary) -> usize| {
            let widths = rows
                .iter()
                .map(|(series, summary)| measure(series, summary));
            widths
                .max()
                .filter(|width| *width > 0)
                .map_or(0, |width| width + 1)
        };
        let id = widest(&|series, _| series.first().0.to_string().len());
        let start = widest(&|series, _| start(series, app).len());
        let method = widest(&|_, summary| summary.method.len().min(7));
        let size = if total >= 120 { 8 } else { 0 };
        // The marks, the status and the duration.
        let flexible = total.saturating_sub(id + start + method + size + 2 + 4 + 8);

        let target = widest(&|series, summary| target(series, summary, usize::MAX).width());
        let resource = widest(&|series, _| owner(series, app).width());
        let host = widest(&|_, summary| summary.url.host().width());
        // Where all rows have the same host or resource, it is shown only if nothing is cut for it.
        let varies = |part: &dyn Fn(&(&Series, &Summary)) -> String| {
            rows.windows(2).any(|pair| part(&pair[0]) != part(&pair[1]))
        };
        let mut wanted = [target, 0, 0];
        let optional = [
            (1, resource, varies(&|row| owner(row.0, app).to_owned())),
            (2, host, varies(&|row| row.1.url.host().to_owned())),
        ];
        for (column, width, varies) in optional {
            wanted[column] = width;
            let shares = text::share(flexible, &wanted);
            let is_legible = shares[column] >= width.min(LEAST_COLUMN)
                && shares[0] >= target.min(LEAST_COLUMN * 3 / 2);
            if shares != wanted && !(varies && is_legible) {
                wanted[column] = 0;
            }
        }
        let shares = text::share(flexible, &wanted);
        Self {
            id,
            start,
            method,
            host: shares[2],
            target: shares[0],
            size,
            resource: shares[1],
        }
    }
}

fn start(series: &Series, app: &App) -> String {
    text::offset(app.findings.overview.axis.offset(series.span.start))
}

fn owner<'a>(series: &Series, app: &'a App) -> &'a str {
    let owner = app.findings.overview.owner(series.first());
    owner.map_or("", |resource| &resource.label)
}

fn target(series: &Series, summary: &Summary, width: usize) -> String {
    let repeats = text::repeats(series.members.len());
    let room = width.saturating_sub(repeats.width());
    let target = match (&summary.operation, summary.url.path()) {
        (Some(name), "/") => text::keep_start(name, room),
        (Some(name), path) => text::keep_end(&format!("{path} {name}"), room),
        // A long query would push the end of the path out.
        (None, path) if summary.url.target().len() > room => text::keep_end(path, room),
        (None, _) => text::keep_end(summary.url.target(), room),
    };
    target + &repeats
}

/// A folded row has the id and the start of its first exchange, and the outcome of its last.
fn line(ListRow { series, .. }: &ListRow, widths: &Widths, app: &App) -> Line<'static> {
    let Some(summary) = app.recording.summary(series.last()) else {
        return Line::default();
    };
    let latest = series.members.iter().rev().take(200);
    let worst = latest.filter_map(|id| app.findings.worst_citing(*id)).min();
    let pin = if app.pinned == Some(summary.id) {
        "*"
    } else {
        " "
    };
    let column = |content: &str, width: usize| {
        text::pad(text::keep_start(content, width.saturating_sub(1)), width)
    };
    let right = |content: String, width: usize| match width.checked_sub(1) {
        Some(width) => format!("{content:>width$} "),
        None => String::new(),
    };
    let (tone, status) = outcome(summary);
    let is_timed = summary.ended.is_some() || !series.took.is_zero();
    let took = if is_timed {
        text::duration(series.took)
    } else {
        String::new()
    };
    let target = target(series, summary, widths.target.saturating_sub(1));
    let resource = text::keep_end(owner(series, app), widths.resource.saturating_sub(1));
    Line::from(vec![
        mark(worst.map(|index| app.findings.all()[index].severity)),
        span(
            Tone::Faint,
            format!("{pin}{}", right(series.first().0.to_string(), widths.id)),
        ),
        span(Tone::Faint, right(start(series, app), widths.start)),
        span(Tone::Strong, column(&summary.method, widths.method)),
        span(Tone::Faint, column(summary.url.host(), widths.host)),
        span(Tone::Plain, text::pad(target, widths.target)),
        span(tone, format!("{status:>4}")),
        span(Tone::Plain, format!("{took:>8}")),
        span(
            Tone::Faint,
            format!(" {}", right(text::size(summary.response_size), widths.size)),
        ),
        span(Tone::Key, resource),
    ])
}
