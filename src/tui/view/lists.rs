//! The lists of findings and of resources.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{border, draw_rows, inside, reader, span};
use crate::document::{self, Tone, symbol, text};
use crate::tui::app::{App, Pane};
use crate::tui::pager::Pager;

pub fn findings(frame: &mut Frame, area: Rect, app: &mut App) {
    frame.render_widget(
        border(app.focus == Pane::List).title(" Findings, worst first "),
        area,
    );
    let (area, all) = (inside(area), app.findings.all());
    let window = app.finding.window(all.len() + 1, area.height.into());
    let lines = window.clone().map(|index| match all.get(index) {
        Some(finding) => {
            let head = span(
                Tone::Finding(finding.severity),
                format!("{} {} ", symbol(finding.severity), finding.rule),
            );
            let message = text::keep_start(
                &finding.message,
                usize::from(area.width).saturating_sub(head.width()),
            );
            Line::from(vec![head, span(Tone::Plain, message)])
        }
        None => span(Tone::Faint, "  What was checked").into(),
    });
    draw_rows(frame, area, lines, Some(app.finding.index - window.start));
}

pub fn resources(frame: &mut Frame, area: Rect, app: &mut App) {
    frame.render_widget(border(app.focus == Pane::List).title(" Resources "), area);
    let (area, all) = (inside(area), &app.findings.report.resources);
    if all.is_empty() {
        let remark = "No resources are known yet. `tfwire run` records them; for other traffic, pass --plan and --state.";
        return reader::draw(
            frame,
            area,
            &mut Pager::new(document::remark(Tone::Faint, remark)),
            false,
        );
    }
    let window = app.resource.window(all.len(), area.height.into());
    let lines = all[window.clone()].iter().map(|resource| {
        let severity = app
            .findings
            .about(&resource.label)
            .next()
            .map(|finding| finding.severity);
        let tail = format!(
            " {:7} {:>13}",
            resource.action.name(),
            text::count(resource.exchanges.len(), "exchange")
        );
        let room = usize::from(area.width).saturating_sub(tail.len() + 2);
        Line::from(vec![
            severity.map_or_else(
                || span(Tone::Plain, " "),
                |severity| span(Tone::Finding(severity), symbol(severity)),
            ),
            span(
                Tone::Plain,
                format!(
                    " {}",
                    text::pad(text::keep_end(&resource.label, room), room)
                ),
            ),
            span(Tone::Faint, tail),
        ])
    });
    draw_rows(frame, area, lines, Some(app.resource.index - window.start));
}
