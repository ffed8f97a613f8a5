//! Follows Terraform's own log, which holds the values of `-var`.
//!
//! It is a file and not a pipe, so that Terraform never waits for us. On Linux that file is in
//! memory, and what was read is freed. Its name is removed as soon as Terraform has opened it, which
//! keeps out any other Terraform that inherits the variable.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::addresses::Addresses;
use crate::resource::ResourceChange;

/// Terraform writes a resource's state within milliseconds of the provider's answer.
const PATIENCE: Duration = Duration::from_secs(1);
const FREED_AT_ONCE: usize = 64 << 10;

pub struct CoreLog {
    follower: Mutex<Follower>,
    /// Held while one apply's answer is let through. It has the types whose addresses were lost track of.
    gate: Mutex<HashSet<String>>,
    failures: Mutex<Vec<ResourceChange>>,
}

struct Follower {
    file: BufReader<File>,
    /// Until Terraform has opened it.
    name: Option<PathBuf>,
    line: Vec<u8>,
    unfreed: usize,
    addresses: Addresses,
}

impl Follower {
    fn catch_up(&mut self) {
        while self.file.read_until(b'\n', &mut self.line).is_ok() && self.line.ends_with(b"\n") {
            if let Some(name) = self.name.take() {
                let _ = fs::remove_file(name);
            }
            self.addresses.read(&String::from_utf8_lossy(&self.line));
            self.unfreed += self.line.len();
            self.line.clear();
        }
        if self.unfreed >= FREED_AT_ONCE {
            self.unfreed = 0;
            let _ = free_what_was_read(self.file.get_ref());
        }
    }
}

#[cfg(target_os = "linux")]
fn create_file(path: &Path) -> io::Result<File> {
    use std::os::fd::AsRawFd;

    let file = rustix::fs::memfd_create("terraform-log", rustix::fs::MemfdFlags::CLOEXEC)?;
    let (process, number) = (std::process::id(), file.as_raw_fd());
    std::os::unix::fs::symlink(format!("/proc/{process}/fd/{number}"), path)?;
    Ok(file.into())
}

#[cfg(target_os = "linux")]
fn free_what_was_read(mut file: &File) -> io::Result<()> {
    use rustix::fs::{FallocateFlags, fallocate};

    let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
    let read = io::Seek::stream_position(&mut file)?;
    Ok(fallocate(file, hole, 0, read)?)
}

#[cfg(not(target_os = "linux"))]
fn create_file(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

#[cfg(not(target_os = "linux"))]
fn free_what_was_read(_: &File) -> io::Result<()> {
    Ok(())
}

impl CoreLog {
    pub fn create(path: &Path) -> io::Result<Self> {
        let log = Self::resume(create_file(path)?);
        log.follower.lock().name = Some(path.to_owned());
        Ok(log)
    }

    /// Reads on where the process that shared `file` left off.
    pub fn resume(file: File) -> Self {
        let follower = Follower {
            file: BufReader::new(file),
            name: None,
            line: Vec::new(),
            unfreed: 0,
            addresses: Addresses::default(),
        };
        Self {
            follower: Mutex::new(follower),
            gate: Mutex::default(),
            failures: Mutex::default(),
        }
    }

    pub fn share(&self) -> io::Result<OwnedFd> {
        Ok(self.follower.lock().file.get_ref().try_clone()?.into())
    }

    /// With all that Terraform has written so far.
    fn current(&self) -> MappedMutexGuard<'_, Addresses> {
        MutexGuard::map(self.follower.lock(), |follower| {
            follower.catch_up();
            &mut follower.addresses
        })
    }

    pub fn walks(&self) -> usize {
        self.current().walks
    }

    pub fn terraform_version(&self) -> Option<String> {
        self.current().terraform_version.clone()
    }

    /// Lets an apply's answer through with `release`, one at a time, and sees whose state is written next.
    pub fn address_of_apply(
        &self,
        type_name: &str,
        release: &mut dyn FnMut() -> io::Result<()>,
    ) -> io::Result<Option<String>> {
        let mut lost = self.gate.lock();
        let mut addresses = self.current();
        addresses.forget_written();
        let candidates = if lost.contains(type_name) {
            0
        } else {
            addresses.count_open(type_name)
        };
        let only = (candidates == 1)
            .then(|| addresses.take_open(type_name))
            .flatten();
        drop(addresses);
        release()?;
        if candidates <= 1 {
            return Ok(only);
        }
        let started = Instant::now();
        loop {
            match self.current().written(type_name)[..] {
                [address] => return Ok(Some(address.clone())),
                [] if started.elapsed() < PATIENCE => {}
                _ => {
                    lost.insert(type_name.to_owned());
                    return Ok(None);
                }
            }
            std::thread::sleep(Duration::from_micros(500));
        }
    }

    /// Keeps a failed call until the log has said which resources failed.
    pub fn hold_failure(&self, change: ResourceChange) {
        self.failures.lock().push(change);
    }

    pub fn take_failures(&self) -> Vec<ResourceChange> {
        let (mut failures, addresses) =
            (std::mem::take(&mut *self.failures.lock()), self.current());
        failures
            .iter_mut()
            .for_each(|change| change.address = addresses.of_failure(change));
        failures
    }
}
