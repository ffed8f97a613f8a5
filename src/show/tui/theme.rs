//! Colours and symbols. Only the terminal's own palette is used, on its own background, so that
//! light and dark themes both work, and nothing is said by colour alone.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};

use crate::diagnosis::finding::Severity;
use crate::show::document::Tone;

impl From<Tone> for Style {
    fn from(tone: Tone) -> Self {
        let style = Self::new();
        match tone {
            Tone::Plain => style,
            Tone::Faint => style.dim(),
            Tone::Strong => style.bold(),
            Tone::Accent => style.cyan().bold(),
            Tone::Key => style.blue(),
            Tone::Text | Tone::Good => style.green(),
            Tone::Literal => style.magenta(),
            Tone::Bad => style.red(),
            Tone::Caution => style.yellow(),
            Tone::Finding(Severity::Error) => style.red().bold(),
            Tone::Finding(Severity::Warning) => style.yellow().bold(),
            Tone::Finding(Severity::Note) => style.cyan(),
        }
    }
}

/// For `NO_COLOR`. Left to crossterm, each colour would become a reset of bold and reverse too.
pub fn remove_colour(buffer: &mut Buffer) {
    for cell in &mut buffer.content {
        cell.set_fg(Color::Reset).set_bg(Color::Reset);
    }
}
