//! The processes that a command started, wherever they have been moved since. They are known by
//! the proxy's password in their environment, which is also what lets them use the proxy.

use std::thread::sleep;
use std::time::Duration;

/// A process that is being replaced by another shows no environment for a moment.
const SECOND_LOOK: Duration = Duration::from_millis(10);
const PAUSE: Duration = Duration::from_millis(200);

pub struct Descendants {
    mark: String,
    /// The last one that was found, which spares a search while it lives.
    known: Option<u32>,
}

impl Descendants {
    pub fn with_password(password: &str) -> Self {
        Self {
            mark: format!(":{password}@"),
            known: None,
        }
    }

    pub fn include(&self, process: u32) -> bool {
        is_marked(process, &self.mark)
    }

    pub fn exist(&mut self) -> bool {
        let known = self.known.filter(|process| is_marked(*process, &self.mark));
        self.known = known.or_else(|| find(&self.mark)).or_else(|| {
            sleep(SECOND_LOOK);
            find(&self.mark)
        });
        self.known.is_some()
    }

    /// `is_served` covers a process that hides its environment, as one under `sudo` does.
    pub fn outwait(&mut self, is_served: impl Fn() -> bool) {
        while self.exist() || is_served() {
            sleep(PAUSE);
        }
    }
}

#[cfg(target_os = "linux")]
fn find(mark: &str) -> Option<u32> {
    crate::capture::interception::process::all().find(|process| is_marked(*process, mark))
}

#[cfg(target_os = "linux")]
fn is_marked(process: u32, mark: &str) -> bool {
    std::fs::read(format!("/proc/{process}/environ"))
        .is_ok_and(|environment| memchr::memmem::find(&environment, mark.as_bytes()).is_some())
}

#[cfg(not(target_os = "linux"))]
fn find(mark: &str) -> Option<u32> {
    let mut ps = std::process::Command::new("/bin/ps");
    let listing = ps.args(["axeww", "-o", "pid=,command="]).output().ok()?;
    let listing = String::from_utf8_lossy(&listing.stdout);
    let line = listing.lines().find(|line| line.contains(mark))?;
    line.split_whitespace().next()?.parse().ok()
}

#[cfg(not(target_os = "linux"))]
fn is_marked(_: u32, mark: &str) -> bool {
    find(mark).is_some()
}
