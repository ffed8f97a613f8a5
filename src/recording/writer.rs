//! Appends whole lines to a recording's file, each with a single write, and counts those that it cannot.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use super::late::Written;
use super::line::{self, Header};
use super::room::Room;
use crate::model::event::{Event, Gap, Notice};

/// A line buffer that grew beyond this is given back.
const KEPT_BUFFER: usize = 256 << 10;

pub struct Writer {
    /// `None` if the disk had no room even for an empty file, and once it is closed.
    pub file: Option<File>,
    room: Room,
    /// It has given way to Terraform's state.
    has_stopped: bool,
    /// The length of the whole lines in the file.
    pub length: u64,
    pub written: Written,
    line: Vec<u8>,
    pub loss: Option<Loss>,
    /// Called at the first loss.
    pub alarm: Option<Alarm>,
}

type Alarm = Box<dyn FnOnce(&str) + Send>;

/// Records that could not be written.
#[derive(Clone, Debug)]
pub struct Loss {
    pub records: usize,
    pub cause: String,
}

impl Writer {
    /// A header that cannot be written is a `loss`, not an error.
    pub fn start(file: Option<File>, path: &Path, header: &Header) -> Self {
        let mut writer = Self {
            file,
            room: Room::for_path(path),
            has_stopped: false,
            length: 0,
            written: Written::default(),
            line: Vec::new(),
            loss: None,
            alarm: None,
        };
        if let Err(error) =
            line::write_header(&mut writer.line, header).and_then(|()| writer.append())
        {
            writer.file = None;
            writer.lose(&error);
        }
        writer
    }

    pub fn write(&mut self, event: &Event) -> io::Result<()> {
        line::write_event(&mut self.line, event)?;
        self.claim_room()?;
        self.append()
    }

    /// Without room, the recording ends with a line that says so.
    fn claim_room(&mut self) -> io::Result<()> {
        if self.has_stopped {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let claimed = self.room.claim(self.length, self.line.len() as u64);
        if let Err(why) = &claimed {
            let notice = Notice::of_gap(Gap::Records, format!("the recording stops here: {why}"));
            self.line.clear();
            let _ = line::write_event(&mut self.line, &Event::Notice(notice))
                .and_then(|()| self.append());
            self.has_stopped = true;
        }
        claimed
    }

    fn append(&mut self) -> io::Result<()> {
        let file = self.file.as_mut().ok_or(io::ErrorKind::StorageFull)?;
        if let Err(error) = file.write_all(&self.line) {
            // Half a line would damage the next one, should space come free.
            if file.set_len(self.length).is_err() {
                self.file = None;
            }
            return Err(error);
        }
        self.length += self.line.len() as u64;
        self.written.add(&self.line);
        self.line.clear();
        self.line.shrink_to(KEPT_BUFFER);
        Ok(())
    }

    pub fn lose(&mut self, error: &io::Error) {
        self.line = Vec::new();
        let loss = self.loss.get_or_insert_with(|| Loss {
            records: 0,
            cause: error.to_string(),
        });
        loss.records += 1;
        if let Some(alarm) = self.alarm.take() {
            alarm(&loss.cause);
        }
    }
}
