//! A pager, and the detail pane around one.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::{border, draw_rows, inside, span};
use crate::show::document::Tone;
use crate::show::tui::app::{App, ClickTarget, Pane};
use crate::show::tui::detail::{DetailSubject, Tab};
use crate::show::tui::pager::{Pager, PagerRow};

/// The columns for a finding's symbol or the cursor.
const GUTTER: u16 = 2;

pub fn detail(frame: &mut Frame, area: Rect, app: &mut App) {
    let (focused, within) = (app.focus == Pane::Detail, inside(area));
    let title = match app.subject() {
        DetailSubject::Exchange(id, shown, _) => {
            let mut title = Line::from(span(Tone::Strong, format!(" {id} ")));
            for tab in Tab::ALL {
                let count = app.findings.citing(id).count();
                let name = if tab == Tab::Findings && count > 0 {
                    format!(" {tab:?} ({count}) ")
                } else {
                    format!(" {tab:?} ")
                };
                let name = span(Tone::Plain, name);
                app.targets.push((
                    Rect::new(
                        within.x + title.width() as u16,
                        area.y,
                        name.width() as u16,
                        1,
                    ),
                    ClickTarget::Tab(tab),
                ));
                title.push_span(if tab == shown { name.reversed() } else { name });
            }
            title
        }
        DetailSubject::Comparison([old, new]) => format!(" {old} compared with {new} ").into(),
        DetailSubject::Finding(_) => " Finding ".into(),
        DetailSubject::Coverage => " What was checked ".into(),
        DetailSubject::Resource(_) => " Resource ".into(),
        DetailSubject::Time(_) => " Where its time went ".into(),
        DetailSubject::Group(_) => " Its resources ".into(),
        DetailSubject::ResourceTypes => " By resource type ".into(),
        DetailSubject::Nothing => Line::default(),
    };
    app.detail.size = (
        within.width.saturating_sub(GUTTER).into(),
        within.height.into(),
    );
    let pager = app.page();
    draw(frame, within, pager, focused);
    frame.render_widget(
        border(focused)
            .title(title)
            .title_bottom(position(pager, within)),
        area,
    );
}

/// How far down the text is scrolled, if it does not all show.
pub fn position(pager: &Pager, area: Rect) -> Line<'static> {
    let (seen, all) = (
        pager.cursor.top + usize::from(area.height),
        pager.rows.len(),
    );
    let text = if all > area.height.into() {
        format!(" {}/{all} ", seen.min(all))
    } else {
        String::new()
    };
    Line::from(span(Tone::Faint, text)).right_aligned()
}

pub fn draw(frame: &mut Frame, area: Rect, pager: &mut Pager, focused: bool) {
    let window = pager.window(
        area.width.saturating_sub(GUTTER).max(1).into(),
        area.height.into(),
    );
    let lines = window.map(|index| {
        line(
            pager,
            &pager.rows[index],
            area.width.into(),
            focused && index == pager.cursor.index,
        )
    });
    draw_rows(frame, area, lines, None);
}

fn line(pager: &Pager, row: &PagerRow, width: usize, is_current: bool) -> Line<'static> {
    let document = &pager.document;
    let source = &document.lines[row.line];
    let mark = source
        .mark
        .filter(|_| row.bytes.start == source.bytes.start);
    let is_folded = document.folded.contains(&row.line) && row.bytes.end == source.bytes.end;
    let mut line = Line::from(vec![
        if is_folded && mark.is_none() {
            span(Tone::Faint, "+")
        } else {
            super::mark(mark)
        },
        span(Tone::Accent, if is_current { "›" } else { " " }),
        Span::raw(" ".repeat(row.indent)),
    ]);
    let matches = pager
        .search
        .iter()
        .flat_map(|pattern| pattern.find_iter(&document.text[row.bytes.clone()]));
    let mut done = row.bytes.start;
    let found = matches.map(|found| row.bytes.start + found.start()..row.bytes.start + found.end());
    for found in found.chain(std::iter::once(row.bytes.end..row.bytes.end)) {
        line.extend(
            document
                .runs(done..found.start)
                .map(|(tone, text)| span(tone, text)),
        );
        line.extend(
            document
                .runs(found.clone())
                .map(|(tone, text)| span(tone, text).reversed()),
        );
        done = found.end;
    }
    let remark = span(Tone::Faint, " … (folded)");
    if is_folded && line.width() + remark.width() <= width {
        line.push_span(remark);
    }
    line
}
