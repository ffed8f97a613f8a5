//! Keeps a recording from taking the disk space that Terraform needs to save its state.

use std::io;
use std::path::{Path, PathBuf};

/// Left free beside twice the recording's size. That grows with the state, whose values it holds,
/// and Terraform writes a backup too.
const RESERVE: u64 = 256 << 20;
/// How much is written between two looks at the disk.
const STEP: u64 = 1 << 20;

pub struct Room {
    folder: PathBuf,
    /// The length that the file may reach without another look.
    granted: u64,
}

impl Room {
    /// For a file, or a folder, that need not exist yet.
    pub fn for_path(path: &Path) -> Self {
        let path = std::path::absolute(path).unwrap_or_default();
        let folder = path.ancestors().find(|above| above.is_dir());
        Self {
            folder: folder.unwrap_or(&path).to_owned(),
            granted: 0,
        }
    }

    /// Fails if the file may not grow from `length` by `more`. A disk that does not tell is believed to have room.
    pub fn claim(&mut self, length: u64, more: u64) -> io::Result<()> {
        if length + more > self.granted {
            let free = fs4::available_space(&self.folder).unwrap_or(u64::MAX);
            self.granted = grant(free, length, more).ok_or_else(|| {
                let why = format!(
                    "the last {} MiB of its disk are left for Terraform's state",
                    free >> 20
                );
                io::Error::new(io::ErrorKind::StorageFull, why)
            })?;
        }
        Ok(())
    }
}

fn grant(free: u64, length: u64, more: u64) -> Option<u64> {
    let granted = length + more + STEP;
    (free >= more + STEP + RESERVE + 2 * granted).then_some(granted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recording_stops_while_the_reserve_and_twice_its_own_size_are_free() {
        let (disk, line) = (1 << 30, 100 << 10);
        let mut length = 0;
        while let Some(granted) = grant(disk - length, length, line) {
            length = granted;
        }
        assert!(disk - length >= RESERVE + 2 * length);
        assert!(length > 250 << 20);
        assert_eq!(grant(RESERVE, 0, 1), None);
    }
}
