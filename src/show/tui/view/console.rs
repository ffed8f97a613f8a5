//! The pane with the command's terminal, or the demo's story.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::Line;

use super::{border, inside, reader, span};
use crate::show::document::{self, Tone};
use crate::show::tui::app::{App, Pane, TrafficSource};
use crate::show::tui::pager::Pager;

const SILENCE: &str = "No output yet. Terraform is silent while its providers are verified and started, and a large one takes a while.";

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let (focused, within) = (app.focus == Pane::Source, inside(area));
    let block = match &mut app.source {
        TrafficSource::Command(console) => {
            console.pty.resize(within.height, within.width);
            let (is_running, screen) = (console.is_running(), console.pty.screen());
            if is_running && console.is_silent() {
                let remark = document::remark(Tone::Faint, SILENCE);
                reader::draw(frame, within, &mut Pager::new(remark), false);
            } else {
                copy(frame, within, &screen);
            }
            let (row, column) = screen.cursor_position();
            if focused
                && is_running
                && screen.scrollback() == 0
                && !screen.hide_cursor()
                && app.overlay.is_none()
            {
                frame.set_cursor_position((
                    within.x + column.min(within.width),
                    within.y + row.min(within.height),
                ));
            }
            let back = if screen.scrollback() > 0 {
                format!(" {} rows back ", screen.scrollback())
            } else {
                String::new()
            };
            let back = Line::from(span(Tone::Caution, back)).right_aligned();
            border(focused)
                .title(span(Tone::Plain, format!(" {} ", console.title)))
                .title_bottom(back)
        }
        TrafficSource::Demo { about, .. } => {
            reader::draw(frame, within, about, false);
            border(focused)
                .title(" The story, played against a scripted API ")
                .title_bottom(reader::position(about, within))
        }
        TrafficSource::File | TrafficSource::Proxy { .. } => return,
    };
    frame.render_widget(block, area);
}

fn copy(frame: &mut Frame, area: Rect, screen: &vt100::Screen) {
    for position in area.positions() {
        let cell = screen
            .cell(position.y - area.y, position.x - area.x)
            .filter(|cell| !cell.is_wide_continuation());
        if let Some((cell, target)) = cell.zip(frame.buffer_mut().cell_mut(position)) {
            let effects = [
                (cell.bold(), Modifier::BOLD),
                (cell.italic(), Modifier::ITALIC),
                (cell.underline(), Modifier::UNDERLINED),
                (cell.inverse(), Modifier::REVERSED),
            ];
            let effects = effects
                .into_iter()
                .filter(|(is_on, _)| *is_on)
                .map(|(_, effect)| effect)
                .collect();
            target.set_style(
                Style::new()
                    .fg(colour(cell.fgcolor()))
                    .bg(colour(cell.bgcolor()))
                    .add_modifier(effects),
            );
            target.set_symbol(if cell.has_contents() {
                cell.contents()
            } else {
                " "
            });
        }
    }
}

fn colour(colour: vt100::Color) -> Color {
    match colour {
        vt100::Color::Default => Color::Reset,
        vt100::Color::Idx(index) => Color::Indexed(index),
        vt100::Color::Rgb(red, green, blue) => Color::Rgb(red, green, blue),
    }
}
