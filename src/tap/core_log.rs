//! Follows Terraform's own log. It is a file and not a pipe, so Terraform never waits for us.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::addresses::Addresses;
use crate::resource::ResourceChange;

/// Terraform writes a resource's state within milliseconds of the provider's answer.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct CoreLog {
    follower: Mutex<Follower>,
    /// Held while one apply's answer is let through. It has the types whose addresses were lost track of.
    gate: Mutex<HashSet<String>>,
    failures: Mutex<Vec<ResourceChange>>,
}

struct Follower {
    file: BufReader<File>,
    line: Vec<u8>,
    addresses: Addresses,
}

impl CoreLog {
    pub fn create(path: &Path) -> io::Result<Self> {
        let follower = Follower {
            file: BufReader::new(File::create_new(path)?),
            line: Vec::new(),
            addresses: Addresses::default(),
        };
        Ok(Self {
            follower: Mutex::new(follower),
            gate: Mutex::default(),
            failures: Mutex::default(),
        })
    }

    /// With all that Terraform has written so far.
    fn current(&self) -> MappedMutexGuard<'_, Addresses> {
        MutexGuard::map(
            self.follower.lock(),
            |Follower {
                 file,
                 line,
                 addresses,
             }| {
                while file.read_until(b'\n', line).is_ok() && line.ends_with(b"\n") {
                    addresses.read(&String::from_utf8_lossy(line));
                    line.clear();
                }
                addresses
            },
        )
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
