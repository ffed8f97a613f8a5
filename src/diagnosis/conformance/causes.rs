//! One finding a cause, however often it is retried or polled, in bounded memory.

use indexmap::IndexMap;

use crate::diagnosis::finding::{Finding, Rule, Severity};
use crate::model::exchange::Side;
use crate::spec::api::Guess;

/// Of notes, and again of the rest, so that notes cannot crowd out an error.
const MAX_CAUSES: usize = 1000;
const MAX_EXCHANGES: usize = 50;

/// What makes two findings the same.
#[derive(PartialEq, Eq, Hash)]
pub struct Cause {
    pub rule: Rule,
    pub side: Side,
    /// The operation, for a request that failed, and otherwise the host.
    pub origin: String,
    /// The place without its array indexes, and the value where that is the fault.
    pub what: String,
}

pub struct CausedFinding {
    pub cause: Cause,
    pub finding: Finding,
    pub guess: Option<Guess>,
}

#[derive(Default)]
pub struct Causes {
    /// A finding that rests on a guess is kept apart, since it may be withdrawn.
    seen: IndexMap<(Cause, bool), Seen>,
    notes: usize,
    dropped: usize,
}

struct Seen {
    finding: Finding,
    guess: Option<Guess>,
    exchanges: usize,
}

impl Causes {
    /// Returns the finding if it is news: a new cause, or worse than before.
    pub fn add(&mut self, found: CausedFinding) -> Option<Finding> {
        let CausedFinding {
            cause,
            finding,
            guess,
        } = found;
        let key = (cause, guess.is_some());
        if let Some(seen) = self.seen.get_mut(&key) {
            return seen.repeat(finding);
        }
        let is_note = finding.severity == Severity::Note;
        let peers = if is_note {
            self.notes
        } else {
            self.seen.len() - self.notes
        };
        if peers >= MAX_CAUSES {
            self.dropped += 1;
            return None;
        }
        self.notes += usize::from(is_note);
        let seen = Seen {
            finding: finding.clone(),
            guess,
            exchanges: 1,
        };
        self.seen.insert(key, seen);
        Some(finding)
    }

    pub fn findings(&self) -> Vec<Finding> {
        let standing = self.seen.values();
        let standing = standing.filter(|seen| seen.guess.as_ref().is_none_or(Guess::stands));
        standing.map(Seen::finding).collect()
    }

    pub fn overflow(&self) -> Option<String> {
        let dropped = self.dropped;
        (dropped > 0)
            .then(|| format!("{dropped} schema findings past the first {MAX_CAUSES} were left out"))
    }
}

impl Seen {
    fn repeat(&mut self, mut again: Finding) -> Option<Finding> {
        let id = *again.exchanges.first()?;
        let is_worse = again.severity > self.finding.severity;
        let listed = &mut self.finding.exchanges;
        if let Err(at) = listed.binary_search(&id) {
            self.exchanges += 1;
            // Each refusal needs its explanation, whichever resource it struck.
            if is_worse || again.severity == Severity::Error || listed.len() < MAX_EXCHANGES {
                listed.insert(at, id);
            }
        }
        if !is_worse {
            return None;
        }
        again.exchanges = std::mem::take(listed);
        self.finding = again;
        Some(self.finding())
    }

    fn finding(&self) -> Finding {
        let mut finding = self.finding.clone();
        if self.exchanges > finding.exchanges.len() {
            let listed = finding.exchanges.len();
            finding.notes.push(format!(
                "Only {listed} of the exchanges that show it are listed."
            ));
        }
        finding
    }
}
