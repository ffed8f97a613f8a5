//! Recordings: append-only JSON Lines. The format is in `docs/recordings.md`.

mod folder;
mod import;
mod index;
mod line;
mod recorder;

pub use folder::{FOLDER, create_private, newest};
pub use import::{open, remask};
pub use index::Recording;
pub use line::write;
pub use recorder::{Loss, Recorder};
