//! The help, and the question before quitting in mid-apply.

use ratatui::Frame;
use ratatui::layout::Constraint::Max;
use ratatui::widgets::Clear;

use super::{border, inside, reader};
use crate::show::document::{Document, Tone};
use crate::show::tui::app::{App, Overlay};
use crate::show::tui::pager::Pager;

const CHOICES: [(&str, &str); 3] = [
    ("l", "leave the TUI, and let it go on in this terminal"),
    ("i", "interrupt it as Ctrl-C does, and wait for it to stop"),
    ("Esc", "stay"),
];

pub fn draw(frame: &mut Frame, app: &mut App) {
    let mut question;
    let (title, pager) = match &mut app.overlay {
        Some(Overlay::Help(help)) => (" Keys: ↑↓ scroll, any other key closes ", &mut **help),
        Some(Overlay::ConfirmQuit) => {
            let mut document = Document::default();
            for (key, meaning) in CHOICES {
                document
                    .line(0)
                    .add(Tone::Accent, format!("{key:5}"))
                    .hang()
                    .add(Tone::Plain, meaning);
            }
            question = Pager::new(document);
            (" The command is still running ", &mut question)
        }
        _ => return,
    };
    let height = u16::try_from(pager.rows.len() + 2).unwrap_or(u16::MAX);
    let area = frame.area().centered(Max(80), Max(height));
    frame.render_widget(Clear, area);
    reader::draw(frame, inside(area), pager, false);
    frame.render_widget(
        border(true)
            .title(title)
            .title_bottom(reader::position(pager, inside(area))),
        area,
    );
}
