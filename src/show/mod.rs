//! Presents a run: in the terminal, in the TUI and as files.

pub mod document;
pub mod overview;
pub mod report;
pub mod tui;
