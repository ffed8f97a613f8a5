//! The events of a recording that this process is writing, in order and each once.
//!
//! They are handed over in memory, which spares parsing them. A reader that falls behind finds
//! the rest in the file, so it neither holds up the writer nor loses anything.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::import::recorded_events;
use crate::model::event::Event;

/// How many bytes of lines may wait in memory.
const BACKLOG_LIMIT: u64 = 4 << 20;

#[derive(Default)]
pub(super) struct Backlog {
    /// Each with the place of its line.
    events: Vec<(Range<u64>, Event)>,
    size: u64,
    /// Where the last line ends, whether its event is here or not.
    end: u64,
}

impl Backlog {
    pub fn push(&mut self, line: Range<u64>, event: Event) {
        let size = self.size + (line.end - line.start);
        self.end = line.end;
        if size <= BACKLOG_LIMIT {
            self.size = size;
            self.events.push((line, event));
        }
    }
}

pub struct Tail {
    file: File,
    position: u64,
    pub(super) backlog: Arc<Mutex<Backlog>>,
}

impl Tail {
    /// `written` holds the events so far.
    pub(super) fn new(file: File, written: Range<u64>) -> Self {
        let backlog = Backlog {
            end: written.end,
            ..Backlog::default()
        };
        Self {
            file,
            position: written.start,
            backlog: Arc::new(Mutex::new(backlog)),
        }
    }

    /// Visits what was recorded since the last call.
    pub fn read(&mut self, visit: &mut impl FnMut(Event)) -> anyhow::Result<()> {
        let Backlog { events, end, .. } = std::mem::take(&mut *self.backlog.lock());
        for (line, event) in events {
            self.catch_up(line.start, visit)?;
            self.position = line.end;
            visit(event);
        }
        self.catch_up(end, visit)
    }

    fn catch_up(&mut self, end: u64, visit: &mut impl FnMut(Event)) -> anyhow::Result<()> {
        let start = self.position;
        if end <= start {
            return Ok(());
        }
        self.position = end;
        self.file.seek(SeekFrom::Start(start))?;
        let lines = BufReader::with_capacity(128 << 10, (&self.file).take(end - start));
        recorded_events("the recording", lines).try_for_each(|event| event.map(&mut *visit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::event::{EventSink, Notice};
    use crate::recording::Recorder;

    #[test]
    fn a_reader_that_starts_late_or_falls_behind_gets_every_event_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let recorder = Recorder::create(
            Some(&folder.path().join("r")),
            false,
            Default::default(),
            crate::recording::Header::new(Default::default(), false),
        )
        .unwrap();
        let emit = |length| recorder.emit(Event::Notice(Notice::now("x".repeat(length))));
        let large = BACKLOG_LIMIT as usize;
        emit(1);
        let (mut tail, mut lengths) = (recorder.tail().unwrap(), Vec::new());
        for batch in [&[2, large, 3, large + 1][..], &[], &[4]] {
            batch.iter().copied().for_each(emit);
            let mut visit = |event| match event {
                Event::Notice(notice) => lengths.push(notice.message.len()),
                _ => unreachable!(),
            };
            tail.read(&mut visit).unwrap();
        }
        assert_eq!(lengths, [1, 2, large, 3, large + 1, 4]);
    }
}
