//! Draws the state, and notes where everything went for the mouse.
//!
//! ```text
//!  header: views and status              header
//!  banner: the current finding           banner
//! ┌list──────────┐┌detail────────┐      ┌list──────────────────┐
//! └──────────────┘│              │      └──────────────────────┘
//! ┌command───────┐│              │      ┌detail, or the command┐
//! └──────────────┘└──────────────┘      └──────────────────────┘
//!  footer: keys, or a prompt             footer
//! ```

mod bars;
mod console;
mod exchanges;
mod lists;
mod overlay;
mod reader;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType};

use super::app::{App, Pane, Source, Target, View};
use crate::document::{Tone, text};

/// From this many columns, the detail stands beside the list.
const WIDE: u16 = 140;

pub fn draw(frame: &mut Frame, app: &mut App) {
    app.targets.clear();
    let [header, banner, body, footer] = rows(frame.area());
    bars::header(frame, header, app);
    bars::banner(frame, banner, app);
    if !app.has_detail_pane() && app.focus == Pane::Detail {
        app.focus = Pane::List;
    }
    for (pane, area) in panes(body, app) {
        app.targets.extend([
            (area, Target::Frame(pane)),
            (inside(area), Target::Rows(pane)),
        ]);
        match (pane, app.view) {
            (Pane::List, View::Exchanges) => exchanges::draw(frame, area, app),
            (Pane::List, View::Findings) => lists::findings(frame, area, app),
            (Pane::List, View::Resources) => lists::resources(frame, area, app),
            (Pane::Detail, _) => reader::detail(frame, area, app),
            (Pane::Source, _) => console::draw(frame, area, app),
        }
    }
    bars::footer(frame, footer, app);
    overlay::draw(frame, app);
}

/// The rows and columns that a command starts with, in a terminal of this many columns and rows.
pub fn console_size((columns, height): (u16, u16)) -> (u16, u16) {
    let [_, _, body, _] = rows(Rect::new(0, 0, columns, height));
    let area = inside(with_source(body)[1]);
    (area.height, area.width)
}

fn rows(area: Rect) -> [Rect; 4] {
    Layout::vertical([Length(1), Length(1), Fill(1), Length(1)]).areas(area)
}

fn columns(body: Rect) -> [Rect; 2] {
    Layout::horizontal([Percentage(52), Fill(1)]).areas(body)
}

/// The list and the source pane.
fn with_source(body: Rect) -> [Rect; 2] {
    let (area, share) = if body.width >= WIDE {
        (columns(body)[0], 42)
    } else {
        (body, 30)
    };
    Layout::vertical([Percentage(share), Fill(1)]).areas(area)
}

fn panes(body: Rect, app: &App) -> Vec<(Pane, Rect)> {
    let (is_wide, has_detail) = (body.width >= WIDE, app.has_detail_pane());
    let awaits_traffic = matches!(app.source, Source::Command(_)) && !has_detail;
    if app.zoomed {
        vec![(app.focus, body)]
    } else if app.has_source_pane() && (is_wide || app.focus == Pane::Source || awaits_traffic) {
        let [list, source] = with_source(body);
        let detail = is_wide.then(|| (Pane::Detail, columns(body)[1]));
        [(Pane::List, list), (Pane::Source, source)]
            .into_iter()
            .chain(detail)
            .collect()
    } else if !has_detail {
        vec![(Pane::List, body)]
    } else {
        let stacked = || Layout::vertical([Percentage(38), Fill(1)]).areas(body);
        let [list, detail] = if is_wide { columns(body) } else { stacked() };
        vec![(Pane::List, list), (Pane::Detail, detail)]
    }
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
