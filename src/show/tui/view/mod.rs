//! Draws the state, and notes where everything went for the mouse.
//!
//! ```text
//!  header: views and status       header                      header
//!  banner: the current finding    banner                      banner
//! ┌list──────────────────┐       ┌list──────────────────┐    ┌list──────────┐┌detail────────┐
//! └──────────────────────┘       └──────────────────────┘    └──────────────┘│              │
//! ┌detail, or the command┐       ┌command───┐┌detail────┐    ┌command───────┐│              │
//! └──────────────────────┘       └──────────┘└──────────┘    └──────────────┘└──────────────┘
//!  footer: keys, or a prompt      footer                      footer
//!         narrow                       wide and tall                   wide and low
//! ```

mod bars;
mod console;
mod exchanges;
mod header;
mod lists;
mod overlay;
mod reader;
mod resources;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType};

use super::app::{App, ClickTarget, Overlay, Pane, TrafficSource, View};
use super::instructions;
use super::progress::Progress;
use crate::diagnosis::finding::Severity;
use crate::model::traffic::Traffic;
use crate::show::document::{Tone, symbol, text};

/// From this many columns, two panes can stand side by side.
const WIDE: u16 = 140;

pub fn draw(frame: &mut Frame, app: &mut App) {
    app.targets.clear();
    let [header, banner, body, footer] = rows(frame.area());
    header::draw(frame, header, app);
    bars::banner(frame, banner, app);
    if !app.has_detail_pane() && app.focus == Pane::Detail {
        app.focus = Pane::List;
    }
    for (pane, area) in panes(body, app) {
        app.targets.extend([
            (area, ClickTarget::Frame(pane)),
            (rows_within(area, pane, app.view), ClickTarget::Rows(pane)),
        ]);
        match (pane, app.view) {
            (Pane::List, View::Exchanges) if awaits_client(app) => {
                draw_instructions(frame, area, app)
            }
            (Pane::List, View::Exchanges) => exchanges::draw(frame, area, app),
            (Pane::List, _) => lists::draw(frame, area, app),
            (Pane::Detail, _) => reader::detail(frame, area, app),
            (Pane::Source, _) => console::draw(frame, area, app),
        }
    }
    bars::footer(frame, footer, app);
    overlay::draw(frame, app);
}

fn awaits_client(app: &App) -> bool {
    matches!(app.source, TrafficSource::Proxy { .. }) && app.recording.summaries().is_empty()
}

/// With no border, so that the lines can be selected with the mouse.
fn draw_instructions(frame: &mut Frame, area: Rect, app: &App) {
    let TrafficSource::Proxy {
        instructions,
        environment,
    } = &app.source
    else {
        return;
    };
    let commands = match cfg!(windows) {
        true => instructions.clone(),
        false => instructions::exports(environment, area.width.into()),
    };
    let lines = commands
        .iter()
        .map(|command| span(Tone::Text, command).into());
    draw_rows(
        frame,
        area,
        std::iter::once(Line::default()).chain(lines),
        None,
    );
}

/// The rows and columns that a command starts with, in a terminal of this many columns and rows.
pub fn console_size((columns, height): (u16, u16)) -> (u16, u16) {
    let [_, _, body, _] = rows(Rect::new(0, 0, columns, height));
    let area = inside(with_source(body, false)[1]);
    (area.height, area.width)
}

fn rows(area: Rect) -> [Rect; 4] {
    Layout::vertical([Length(1), Length(1), Fill(1), Length(1)]).areas(area)
}

/// A list needs width more than height, so it gives up half of it only on a low screen.
fn is_low(body: Rect) -> bool {
    body.width >= WIDE && body.width / 5 >= body.height
}

fn columns(body: Rect) -> [Rect; 2] {
    Layout::horizontal([Percentage(52), Fill(1)]).areas(body)
}

/// The list, the source pane and, on a wide screen, the detail.
fn with_source(body: Rect, favours_list: bool) -> [Rect; 3] {
    let stacked = |area, share| Layout::vertical([Percentage(share), Fill(1)]).areas(area);
    if is_low(body) {
        let [left, detail] = columns(body);
        let [list, source] = stacked(left, if favours_list { 65 } else { 42 });
        return [list, source, detail];
    }
    let [list, rest] = stacked(body, if favours_list { 65 } else { 30 });
    let [source, detail] = if body.width >= WIDE {
        columns(rest)
    } else {
        [rest; 2]
    };
    [list, source, detail]
}

fn panes(body: Rect, app: &App) -> Vec<(Pane, Rect)> {
    let (is_wide, has_detail) = (body.width >= WIDE, app.has_detail_pane());
    let awaits_traffic = matches!(app.source, TrafficSource::Command(_)) && !has_detail;
    if app.zoomed {
        vec![(app.focus, body)]
    } else if app.has_source_pane() && (is_wide || app.focus == Pane::Source || awaits_traffic) {
        // The plan needs room until it is approved. The share is fixed, since a change resizes the command's terminal.
        let is_long = app.resources.total + 2 > usize::from(body.height) * 3 / 10;
        let favours_list = is_long && Progress::of(app).is_some();
        let panes = [Pane::List, Pane::Source, Pane::Detail].into_iter();
        panes
            .zip(with_source(body, favours_list))
            .take(if is_wide { 3 } else { 2 })
            .collect()
    } else if !has_detail {
        vec![(Pane::List, body)]
    } else {
        let stacked = || Layout::vertical([Length(list_height(body, app)), Fill(1)]).areas(body);
        let [list, detail] = if is_low(body) {
            columns(body)
        } else {
            stacked()
        };
        vec![(Pane::List, list), (Pane::Detail, detail)]
    }
}

/// A short list leaves its room to the detail, except while typing a filter changes its length. A long
/// one gives way when the user moves into the detail.
fn list_height(body: Rect, app: &App) -> u16 {
    let is_reading = app.view == View::Exchanges || app.focus == Pane::Detail;
    let most = usize::from(body.height) * if is_reading { 40 } else { 67 } / 100;
    let rows = match (&app.overlay, app.list(app.view)) {
        (Some(Overlay::Prompt(_)), _) if app.focus == Pane::List => most,
        (_, Some(list)) => list.items.len() + usize::from(app.view == View::Totals),
        (_, None) => app.rows.rows.len(),
    };
    (rows.max(1) + 2).min(most) as u16
}

/// Where a pane's rows go: within its border, and below the heading of the totals.
fn rows_within(area: Rect, pane: Pane, view: View) -> Rect {
    let heading = u16::from(pane == Pane::List && view == View::Totals);
    Layout::vertical([Length(heading), Fill(1)]).areas::<2>(inside(area))[1]
}

fn inside(area: Rect) -> Rect {
    area.inner(Margin::new(1, 1))
}

/// The focus shows in the border's weight as well as its colour.
fn border<'a>(focused: bool) -> Block<'a> {
    let (kind, tone) = if focused {
        (BorderType::Thick, Tone::Accent)
    } else {
        (BorderType::Plain, Tone::Faint)
    };
    Block::bordered()
        .border_type(kind)
        .border_style(tone)
        .title_style(Style::reset())
}

fn list_border<'a>(app: &App) -> Block<'a> {
    border(app.focus == Pane::List)
}

fn list_title(
    name: &str,
    filter: &str,
    (matched, all): (usize, usize),
    slowest_first: bool,
) -> String {
    let order = if slowest_first { ", slowest first" } else { "" };
    match filter {
        "" => format!(" {name}{order} "),
        _ => format!(" {filter}: {matched} of {all}{order} "),
    }
}

/// What the findings' symbols mean, and `more` marks.
fn legend(more: &[(&'static str, &'static str)]) -> Line<'static> {
    let severities = Severity::ALL.iter().rev();
    let entries = severities.map(|&own| (Tone::Finding(own), symbol(own), own.name()));
    let entries = entries.chain(
        more.iter()
            .map(|&(sign, meaning)| (Tone::Plain, sign, meaning)),
    );
    let spans = entries.flat_map(|(tone, sign, meaning)| {
        [
            span(tone, format!(" {sign}")),
            span(Tone::Faint, format!(" {meaning} ")),
        ]
    });
    spans.collect()
}

/// A finding's symbol, or a space.
fn mark(severity: Option<Severity>) -> Span<'static> {
    match severity {
        Some(severity) => span(Tone::Finding(severity), symbol(severity)),
        None => span(Tone::Plain, " "),
    }
}

fn span(tone: Tone, content: impl AsRef<str>) -> Span<'static> {
    Span::styled(text::printable(content.as_ref()).into_owned(), tone)
}

/// Draws a list's rows, with the one at `cursor` highlighted.
fn draw_rows(
    frame: &mut Frame,
    area: Rect,
    lines: impl Iterator<Item = Line<'static>>,
    cursor: Option<usize>,
) {
    for (index, (line, row)) in lines.zip(area.rows()).enumerate() {
        frame.render_widget(line, row);
        if cursor == Some(index) {
            frame.buffer_mut().set_style(row, Style::reset().reversed());
        }
    }
}
