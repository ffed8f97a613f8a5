//! The count of what was checked, so that silence is never mistaken for health.

use indexmap::{IndexMap, IndexSet};

use crate::model::exchange::{ExchangeId, Flaw, Request, Side};
use crate::spec::api::Guess;
use crate::wire::body::{CAPTURE_LIMIT, Format};
use crate::wire::decoded::DecodedExchange;

/// Further reasons are counted together.
const MAX_REASONS: usize = 12;
const NAMED_KEYWORDS: usize = 8;
const NAMED_HOSTS: usize = 3;
const UNDESCRIBED: &str = "no schema describes ";

/// How many exchanges matched an operation, and why the rest did not.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Coverage {
    pub checked: usize,
    /// A reason, such as `no schema describes api.test`, and how many exchanges it covers.
    pub unchecked: Vec<(String, usize)>,
    /// Sentences about the descriptions used, such as where AWS's models were found.
    pub remarks: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Tally {
    checked: usize,
    /// By host.
    guessed: IndexMap<String, (Guess, usize)>,
    unchecked: IndexMap<String, usize>,
    /// Why bodies went unread, with the first of them and their number.
    unread: IndexMap<String, (ExchangeId, usize)>,
}

impl Tally {
    pub fn count(&mut self, guess: Option<&Guess>, request: &Request) {
        let host = request.url.host();
        match (guess, self.guessed.len()) {
            (Some(_), _) if self.guessed.contains_key(host) => self.guessed[host].1 += 1,
            (Some(guess), ..MAX_REASONS) => {
                self.guessed.insert(host.to_owned(), (guess.clone(), 1));
            }
            _ => self.checked += 1,
        }
    }

    pub fn skip(&mut self, reason: String) {
        self.skip_many(reason, 1);
    }

    fn skip_many(&mut self, mut reason: String, count: usize) {
        if self.unchecked.len() >= MAX_REASONS && !self.unchecked.contains_key(&reason) {
            reason = "no schema describes their hosts or operations".to_owned();
        }
        *self.unchecked.entry(reason).or_default() += count;
    }

    /// `unreadable` says that a schema was at hand, but the body could not be held against it.
    pub fn note_unread(&mut self, call: &DecodedExchange, side: Side, unreadable: bool) {
        let Some((_, payload)) = call.exchange.message(side) else {
            return;
        };
        let Some(body) = super::bodies::decoded(call, side) else {
            return;
        };
        let why = match payload.flaw {
            Some(Flaw::Truncated) => {
                format!("it was cut short, or is over {} MiB", CAPTURE_LIMIT >> 20)
            }
            Some(Flaw::Undecodable) => "its content coding is damaged or unknown".to_owned(),
            Some(Flaw::Omitted | Flaw::Pending) if unreadable => "it was not recorded".to_owned(),
            _ => match (&body.refusal, body.format) {
                (Some(refusal), _) => refusal.clone(),
                _ if !unreadable => return,
                (_, Format::Protobuf) => {
                    "it is protobuf, whose field names are not known".to_owned()
                }
                (_, format) => format!("the schema does not describe it as {}", format.name()),
            },
        };
        self.unread.entry(why).or_insert((call.exchange.id(), 0)).1 += 1;
    }

    pub fn coverage(&self) -> Coverage {
        let mut tally = self.clone();
        for (host, (guess, count)) in &self.guessed {
            if guess.stands() {
                tally.checked += count;
            } else {
                tally.skip_many(undescribed(host), *count);
            }
        }
        let mut unchecked: Vec<_> = tally.unchecked.into_iter().collect();
        let hosts: Vec<_> = unchecked
            .extract_if(.., |(reason, _)| reason.starts_with(UNDESCRIBED))
            .collect();
        let mut names: Vec<_> = hosts
            .iter()
            .map(|(reason, _)| &reason[UNDESCRIBED.len()..])
            .collect();
        if names.len() > NAMED_HOSTS {
            names.splice(NAMED_HOSTS - 1.., ["and other hosts"]);
        }
        let total = hosts.iter().map(|(_, count)| count).sum();
        unchecked.extend((total > 0).then(|| (undescribed(&names.join(", ")), total)));
        unchecked.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let remarks = self
            .unread
            .iter()
            .map(|(why, (first, count))| match count - 1 {
                0 => format!("a body in {first} was not checked: {why}"),
                more => format!("a body in {first} (and {more} more) was not checked: {why}"),
            });
        Coverage {
            checked: tally.checked,
            unchecked,
            remarks: remarks.collect(),
        }
    }
}

pub fn undescribed(host: &str) -> String {
    format!("{UNDESCRIBED}{host}")
}

/// Remarks on the parts of schemas that were not checked, from the reason for each.
pub fn unchecked_parts(reasons: &IndexSet<String>) -> impl Iterator<Item = String> {
    let more = reasons.len().saturating_sub(NAMED_KEYWORDS);
    let named = reasons.iter().take(NAMED_KEYWORDS);
    let named = named.map(|reason| format!("a part of the schema was not checked: {reason}"));
    named.chain((more > 0).then(|| format!("{more} more parts of the schema were not checked")))
}
