//! The list of exchanges.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{border, draw_rows, inside, reader, span};
use crate::document::{self, Tone, outcome, symbol, text};
use crate::traffic::Traffic;
use crate::tui::app::{App, Pane, Source};
use crate::tui::guide;
use crate::tui::pager::Pager;
use crate::tui::rows::Row;

/// A column of width zero is left out.
struct Widths {
    id: usize,
    host: usize,
    target: usize,
    size: usize,
    resource: usize,
}

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let rows = &app.rows;
    let title = match rows.filter_text.as_str() {
        "" => " Exchanges ".to_owned(),
        filter if rows.is_filtering() => format!(" {filter}: searching… "),
        filter => format!(
            " {filter}: {} of {} ",
            rows.shown_count(),
            app.recording.summaries().len()
        ),
    };
    let position = if rows.detached && !matches!(app.source, Source::File) {
        " G follows "
    } else {
        ""
    };
    let block = border(app.focus == Pane::List).title(span(Tone::Plain, title));
    frame.render_widget(
        block.title_bottom(Line::from(span(Tone::Faint, position)).right_aligned()),
        area,
    );
    let area = inside(area);
    if rows.rows.is_empty() {
        return reader::draw(frame, area, &mut Pager::new(explain_emptiness(app)), false);
    }
    let widths = Widths::new(area.width.into(), app);
    let window = app
        .rows
        .cursor
        .window(app.rows.rows.len(), area.height.into());
    let cursor = app.rows.cursor.index - window.start;
    draw_rows(
        frame,
        area,
        app.rows.rows[window]
            .iter()
            .map(|row| line(row, &widths, app)),
        Some(cursor),
    );
}

fn explain_emptiness(app: &App) -> document::Document {
    let remark = match &app.source {
        _ if !app.recording.summaries().is_empty() => "Nothing matches the filter. Esc clears it.",
        Source::Proxy { instructions } => return guide::waiting(instructions),
        Source::Command(console) if console.is_running() => {
            "No traffic yet. The providers' calls will appear here."
        }
        Source::Command(_) | Source::Demo { .. } => "No calls were made.",
        Source::File => {
            "No traffic in this recording. To record some: tfwire run -- terraform apply"
        }
    };
    document::remark(Tone::Faint, remark)
}

impl Widths {
    fn new(total: usize, app: &App) -> Self {
        let id = app
            .recording
            .summaries()
            .last()
            .map_or(1, |last| last.id.0.to_string().len());
        let size = if total >= 90 { 7 } else { 0 };
        // The marks, the method, the status and the duration.
        let flexible = total.saturating_sub(id + size + 3 + 8 + 5 + 8);
        let labels = app
            .findings
            .report
            .resources
            .iter()
            .take(1000)
            .map(|resource| resource.label.len() + 1);
        let resource = if flexible >= 68 {
            labels.max().unwrap_or(0).min(flexible * 3 / 10)
        } else {
            0
        };
        let host = if flexible >= 44 {
            (app.rows.host_width + 1).min(flexible / 4)
        } else {
            0
        };
        Self {
            id,
            host,
            target: flexible - resource - host,
            size,
            resource,
        }
    }
}

fn line(row: &Row, widths: &Widths, app: &App) -> Line<'static> {
    let Some(summary) = app.recording.summary(row.shown()) else {
        return Line::default();
    };
    let worst = row
        .members
        .iter()
        .rev()
        .take(200)
        .filter_map(|id| app.findings.worst_citing(*id))
        .min();
    let severity = worst.map(|index| app.findings.all()[index].severity);
    let pin = if app.pinned == Some(summary.id) {
        "*"
    } else {
        " "
    };
    let repeats = if row.members.len() > 1 {
        format!(" ×{}", row.members.len())
    } else {
        String::new()
    };
    let room = widths.target.saturating_sub(repeats.chars().count());
    let target = match (&summary.operation, summary.url.path()) {
        (Some(name), "/") => text::keep_start(name, room),
        (Some(name), path) => text::keep_end(&format!("{path} {name}"), room),
        // A long query would push the end of the path out.
        (None, path) if summary.url.target().len() > room => text::keep_end(path, room),
        (None, _) => text::keep_end(summary.url.target(), room),
    };
    let column = |content: &str, width: usize| {
        text::pad(text::keep_start(content, width.saturating_sub(1)), width)
    };
    let (tone, status) = outcome(summary);
    let resource = app
        .findings
        .report
        .resource_of(summary.id)
        .map_or("", |resource| &resource.label);
    let size = if widths.size > 0 {
        format!("{:>7}", text::size(summary.response_size))
    } else {
        String::new()
    };
    Line::from(vec![
        severity.map_or_else(
            || span(Tone::Plain, " "),
            |severity| span(Tone::Finding(severity), symbol(severity)),
        ),
        span(
            Tone::Faint,
            format!("{pin}{:>1$} ", summary.id.0, widths.id),
        ),
        span(Tone::Strong, column(&summary.method, 8)),
        span(Tone::Faint, column(summary.url.host(), widths.host)),
        span(Tone::Plain, text::pad(target + &repeats, widths.target)),
        span(tone, format!("{status:>5}")),
        span(
            Tone::Faint,
            format!(
                "{:>8}{size}",
                summary.duration().map(text::duration).unwrap_or_default()
            ),
        ),
        span(
            Tone::Key,
            format!(
                " {}",
                text::keep_end(resource, widths.resource.saturating_sub(1))
            ),
        ),
    ])
}
