//! Says what a resource waits for, while the command runs.
//!
//! Terraform asks its questions when no provider has a call, so such a line never breaks into one.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use indexmap::IndexMap;

use super::say;
use crate::diagnosis::stalls::{PATIENCE, Stall, StallFinder};
use crate::model::exchange::Timestamp;
use crate::recording::{self, Recorder};
use crate::wire::value::Fingerprint;

const PAUSE: Duration = Duration::from_secs(5);
/// After so long, a reason that has not changed is said again.
const REMINDER: Duration = Duration::from_secs(300);

/// Watches until it is dropped.
pub struct StallWatch(#[allow(dead_code, reason = "its end stops the thread")] mpsc::Sender<()>);

impl StallWatch {
    pub fn start(recorder: Arc<Recorder>) -> Self {
        let (running, stopped) = mpsc::channel();
        let goes_on = move |wait| stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
        let _ = std::thread::Builder::new().spawn(move || -> anyhow::Result<()> {
            // Nothing can have stalled before that, so a short run pays nothing.
            if !goes_on(PATIENCE) {
                return Ok(());
            }
            let mut recording = recording::open(recorder.path(), None)?;
            let (mut finder, mut said) = (StallFinder::default(), SaidStalls::default());
            loop {
                recording.refresh()?;
                let now = SystemTime::now().into();
                for line in said.news(finder.find(&recording, now), now) {
                    say(recorder.masked(line));
                }
                if !goes_on(PAUSE) || recorder.loss().is_some() {
                    return Ok(());
                }
            }
        });
        Self(running)
    }
}

/// For each resource, the last reason that was given, and when.
#[derive(Default)]
pub struct SaidStalls(HashMap<String, (Fingerprint, Timestamp)>);

impl SaidStalls {
    /// One line for all the resources that have the same new reason.
    pub fn news(&mut self, stalls: Vec<Stall>, now: Timestamp) -> Vec<String> {
        let mut news = IndexMap::<_, (Stall, usize)>::new();
        for stall in stalls {
            let is_known = self
                .0
                .get(&stall.label)
                .is_some_and(|(cause, when)| *cause == stall.cause && now.since(*when) < REMINDER);
            if !is_known {
                self.0.insert(stall.label.clone(), (stall.cause, now));
                news.entry(stall.cause).or_insert((stall, 0)).1 += 1;
            }
        }
        let lines = news
            .into_values()
            .map(|(Stall { label, reason, .. }, count)| match count {
                1 => format!("{label}: {reason}"),
                _ => format!("{label} and {} more: {reason}", count - 1),
            });
        lines.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::value::fingerprint;

    #[test]
    fn a_reason_is_said_again_only_when_it_changes_or_much_later() {
        let mut said = SaidStalls::default();
        let mut at = |seconds, reason: &str| {
            let stalls = ["a.b", "a.c"].map(|label| Stall {
                label: label.into(),
                reason: reason.into(),
                cause: fingerprint(reason),
            });
            said.news(
                stalls.into(),
                Timestamp(0).plus(Duration::from_secs(seconds)),
            )
        };
        assert_eq!(at(30, "pending"), ["a.b and 1 more: pending"]);
        assert_eq!(at(60, "pending"), [""; 0]);
        assert_eq!(at(90, "booting"), ["a.b and 1 more: booting"]);
        assert_eq!(at(380, "booting"), [""; 0]);
        assert_eq!(at(390, "booting"), ["a.b and 1 more: booting"]);
    }
}
