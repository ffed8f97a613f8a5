//! Follows Terraform's own log, which holds the values of `-var`.
//!
//! It is a file and not a pipe, so that Terraform never waits for us. On Linux that file is in
//! memory, and what was read is freed. Its name is removed as soon as Terraform has opened it, which
//! keeps out any other Terraform that inherits the variable.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::addresses::{Addresses, Watched};
use super::lines::Lines;
use crate::model::resource::RemovalManner;
use crate::model::resource::ResourceChange;

/// Terraform logs what became of an answer within milliseconds.
const PATIENCE: Duration = Duration::from_secs(2);
const SHORTEST_PAUSE: Duration = Duration::from_micros(150);
const FREED_AT_ONCE: usize = 64 << 10;

pub struct CoreLog {
    follower: Mutex<Follower>,
    /// Held while an answer is let through alone.
    gate: Mutex<()>,
    /// Plans of replacements that have no address yet, each with the number of its walk.
    held: Mutex<Vec<(usize, ResourceChange)>>,
}

struct Follower {
    file: File,
    /// Until Terraform has opened it.
    name: Option<PathBuf>,
    buffer: Box<[u8]>,
    lines: Lines,
    unfreed: usize,
    addresses: Addresses,
}

impl Follower {
    fn catch_up(&mut self) {
        while let Ok(count @ 1..) = self.file.read(&mut self.buffer) {
            if let Some(name) = self.name.take() {
                let _ = fs::remove_file(name);
            }
            self.lines.feed(&self.buffer[..count], |line| {
                self.addresses.read(&String::from_utf8_lossy(line))
            });
            self.unfreed += count;
            if count < self.buffer.len() {
                break;
            }
        }
        if self.unfreed >= FREED_AT_ONCE {
            self.unfreed = 0;
            let _ = free_what_was_read(&self.file);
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
            file,
            name: None,
            buffer: vec![0; 16 << 10].into(),
            lines: Lines::default(),
            unfreed: 0,
            addresses: Addresses::default(),
        };
        Self {
            follower: Mutex::new(follower),
            gate: Mutex::default(),
            held: Mutex::default(),
        }
    }

    pub fn share(&self) -> io::Result<OwnedFd> {
        Ok(self.follower.lock().file.try_clone()?.into())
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

    pub fn closed_instances(&self) -> usize {
        self.current().closed_instances
    }

    pub fn terraform_version(&self) -> Option<String> {
        self.current().terraform_version.clone()
    }

    /// The address of a call that has just begun, if that is clear already.
    pub fn claim(&self, call: &ResourceChange) -> Option<String> {
        self.current().claim(call)
    }

    /// Gives an answered call its address. If that takes letting the answer through, calls `release`.
    pub fn name(
        &self,
        call: &mut ResourceChange,
        release: &mut dyn FnMut() -> io::Result<()>,
    ) -> io::Result<()> {
        if call.address.is_some() {
            self.follower.lock().addresses.learn(call);
            return Ok(());
        }
        let _gate = self.gate.lock();
        let mut addresses = self.current();
        call.address = addresses.claim(call);
        if call.address.is_none() && addresses.watch(call) {
            drop(addresses);
            release()?;
            addresses = self.await_name(call);
            addresses.end_watch(call);
        }
        addresses.learn(call);
        Ok(())
    }

    fn await_name(&self, call: &mut ResourceChange) -> MappedMutexGuard<'_, Addresses> {
        let started = Instant::now();
        loop {
            std::thread::sleep(SHORTEST_PAUSE + started.elapsed() / 4);
            let addresses = self.current();
            match addresses.watched() {
                Watched::Nothing if started.elapsed() < PATIENCE => continue,
                Watched::Address(address) => call.address = Some(address),
                Watched::Nothing | Watched::Several => {}
            }
            return addresses;
        }
    }

    /// What the last plan destroys, once that plan is final.
    pub fn take_removals(&self, has_ended: bool) -> Vec<(String, RemovalManner)> {
        self.current().take_removals(has_ended)
    }

    /// Keeps the plan of a replacement until the log has said which resources are replaced.
    pub fn hold(&self, call: ResourceChange) {
        let walk = self.walks();
        self.held.lock().push((walk, call));
    }

    /// Those that were held in walks before this one.
    pub fn take_held(&self, walk: usize) -> Vec<ResourceChange> {
        let mut held = self.held.lock();
        let due = held.extract_if(.., |(own, _)| *own < walk);
        due.map(|(_, call)| ResourceChange {
            address: self.current().of_replacement(&call),
            ..call
        })
        .collect()
    }
}
