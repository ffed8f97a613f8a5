//! Adds to a finished recording what the earlier ones in `.tfwire/` know of its plans.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use crate::diagnosis::memory;
use crate::model::event::{Event, Gap};
use crate::model::traffic::Traffic;
use crate::recording::{self, Recording};

/// So many of the latest recordings are opened, with so many bytes in all.
const MOST_FILES: usize = 30;
const MOST_BYTES: u64 = 128 << 20;

/// Returns whether it has added anything.
pub fn remember(recorded: &Recording, path: &Path) -> anyhow::Result<bool> {
    if !memory::has_questions(recorded) {
        return Ok(false);
    }
    let earlier = earlier(recorded);
    if earlier.is_empty() {
        return Ok(false);
    }
    // The file may keep secrets that `recorded` has masked.
    let current = recording::open(path, None)?;
    let mut lines = Vec::new();
    for plan in memory::recall(
        earlier.iter().rev().map(|own| own as &dyn Traffic),
        &current,
    ) {
        recording::write_event(&mut lines, &Event::Resource(plan.into()))?;
    }
    OpenOptions::new()
        .append(true)
        .open(path)?
        .write_all(&lines)?;
    Ok(!lines.is_empty())
}

/// The newest first. They end at one that cannot be used, since that may have changed what the older ones show.
fn earlier(current: &Recording) -> Vec<Recording> {
    let (mut found, mut bytes) = (Vec::new(), 0);
    for path in recording::newest_first().into_iter().take(MOST_FILES) {
        if path == Path::new(current.name()) {
            continue;
        }
        bytes += path.metadata().map_or(0, |file| file.len());
        let opened = (bytes <= MOST_BYTES).then(|| recording::open(&path, None).ok());
        let Some(recording) = opened.flatten() else {
            break;
        };
        if recording.header().time < current.header().time && memory::has_answers(&recording) {
            if !shows_the_api(&recording) {
                break;
            }
            found.push(recording);
        }
    }
    found
}

/// A replay and an experiment do not show what the API does, nor a recording that has lost something.
fn shows_the_api(recording: &Recording) -> bool {
    let is_whole = recording
        .notices()
        .iter()
        .all(|notice| notice.gap.is_none_or(|gap| gap == Gap::Traffic));
    is_whole && !recording.header().staged
}
