//! Recordings: append-only JSON Lines. The format is in `docs/recordings.md`.

mod folder;
mod import;
mod index;
mod line;
mod recorder;

pub use folder::{FOLDER, newest};
pub use import::open;
pub use index::Recording;
pub use line::{Header, write_event, write_header};
pub use recorder::{Loss, Recorder};
