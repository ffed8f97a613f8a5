//! One finding a cause, however often it is retried or polled, in bounded memory.

use indexmap::IndexMap;

use crate::diagnosis::finding::{Finding, Severity};
use crate::spec::api::Guess;
use crate::wire::body::pointer;
use crate::wire::value::{Fingerprint, shorten};
use foldhash::HashSet;
use indexmap::IndexSet;

/// Of notes, and again of the rest, so that notes cannot crowd out an error.
const MAX_CAUSES: usize = 1000;
const MAX_EXCHANGES: usize = 50;
const MAX_HABITS: usize = 100_000;

/// So many other fields are named in a finding that stands for them.
const NAMED_FIELDS: usize = 6;

pub struct CausedFinding {
    /// What makes two findings the same.
    pub cause: Fingerprint,
    pub finding: Finding,
    pub guess: Option<Guess>,
    pub reception: Reception,
}

/// How the API took a request that breaks its description. Each has what stands for that breach.
#[derive(Clone, Copy)]
pub enum Reception {
    Accepted(Fingerprint),
    /// It refused the request, perhaps for another reason.
    RefusedWithIt(Fingerprint),
    Other,
}

#[derive(Default)]
pub struct Causes {
    /// A finding that rests on a guess is kept apart, since it may be withdrawn.
    seen: IndexMap<(Fingerprint, bool), Seen>,
    /// The breaches that the API has let pass, which therefore explain no refusal.
    pub accepted: HashSet<Fingerprint>,
    notes: usize,
    dropped: usize,
}

struct Seen {
    finding: Finding,
    guess: Option<Guess>,
    exchanges: usize,
    reception: Reception,
    /// The last keys of the pointers that it stands for.
    fields: IndexSet<String>,
}

impl Causes {
    /// Returns the finding if it is news: a new cause, or worse than before.
    pub fn add(&mut self, found: CausedFinding) -> Option<Finding> {
        let CausedFinding {
            cause,
            finding,
            guess,
            reception,
        } = found;
        match reception {
            Reception::Accepted(habit) if self.accepted.len() < MAX_HABITS => {
                self.accepted.insert(habit);
            }
            Reception::RefusedWithIt(habit) if self.accepted.contains(&habit) => return None,
            _ => {}
        }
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
            reception,
            fields: IndexSet::from_iter(key_of(&finding)),
        };
        self.seen.insert(key, seen);
        Some(finding)
    }

    pub fn findings(&self) -> Vec<Finding> {
        let standing = self.seen.values();
        let standing = standing.filter(|seen| seen.guess.as_ref().is_none_or(Guess::stands));
        let is_harmless = |seen: &&Seen| matches!(seen.reception, Reception::RefusedWithIt(habit) if self.accepted.contains(&habit));
        standing
            .filter(|seen| !is_harmless(seen))
            .map(Seen::finding)
            .collect()
    }

    /// Whether a breach is taken for the cause of a refusal.
    pub fn has_suspects(&self) -> bool {
        self.seen
            .values()
            .any(|seen| matches!(seen.reception, Reception::RefusedWithIt(_)))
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
        if self.fields.len() <= NAMED_FIELDS + 1 {
            self.fields.extend(key_of(&again));
        }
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
        if self.fields.len() > 1 {
            let others = Vec::from_iter(
                self.fields
                    .iter()
                    .skip(1)
                    .take(NAMED_FIELDS)
                    .map(|name| format!("`{}`", shorten(name))),
            );
            let more = if self.fields.len() > NAMED_FIELDS + 1 {
                " and more"
            } else {
                ""
            };
            finding
                .notes
                .push(format!("The same goes for {}{more}.", others.join(", ")));
        }
        if self.exchanges > finding.exchanges.len() {
            let listed = finding.exchanges.len();
            finding.notes.push(format!(
                "Only {listed} of the exchanges that show it are listed."
            ));
        }
        finding
    }
}

fn key_of(finding: &Finding) -> Option<String> {
    let mut keys = pointer::segments(finding.pointer.as_deref()?);
    Some(
        keys.rfind(|key| key.parse::<usize>().is_err())?
            .into_owned(),
    )
}
