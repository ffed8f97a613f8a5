//! Recordings: append-only JSON Lines. The format is in `docs/recordings.md`.

pub mod filter;
mod folder;
pub mod formats;
mod held;
mod import;
mod index;
mod join;
mod late;
mod line;
mod overwritten;
mod pasted;
mod recorder;
mod room;
mod tail;
#[cfg(test)]
mod tests;
mod writer;

pub use folder::{FOLDER, create_private, newest, newest_first};
pub use import::{NotTraffic, open, remask};
pub use index::Recording;
pub use join::join;
pub use line::Header;
pub use line::{write, write_event};
pub use recorder::Recorder;
pub use room::Room;
pub use tail::Tail;
pub use writer::Loss;
