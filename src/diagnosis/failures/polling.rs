//! A wait that never ended.

use std::time::Duration;

use foldhash::HashMap;

use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::problem::ProblemSource;
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::Field;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::vocabulary::GAVE_UP;
use crate::model::resource::Diagnostic;
use crate::wire::value::{Comparison, Respelling};

/// A create is often read back twice with no waiting meant.
const FEWEST_POLLS: usize = 3;

pub struct Wait<'a> {
    pub first: &'a Digest,
    pub last: &'a Digest,
    pub polls: usize,
    pub lasted: Duration,
    pub answer: Option<&'a Message<'a>>,
    pub was_interrupted: bool,
}

/// The reads that the provider was repeating when it gave up or was stopped.
pub fn unfinished<'a>(evidence: &Evidence<'a>) -> Option<Wait<'a>> {
    let call = evidence.call?;
    let was_interrupted =
        call.has(Diagnostic::INTERRUPTED) || (call.has_died() && !call.has_crashed());
    let error = call.error()?;
    let broke_off = |source| matches!(source, ProblemSource::Connection(_));
    if evidence
        .failure
        .is_some_and(|failure| !broke_off(failure.problem.source))
    {
        return None;
    }
    // After a wait that took most of the call, a provider may still write down that it failed.
    let lasted = call.change.call().map(|own| own.ended.since(own.started));
    let is_long = |polls: &Vec<&Digest>| {
        polls
            .first()
            .zip(polls.last())
            .zip(lasted)
            .is_some_and(|((first, last), all)| last.started.since(first.started) > all / 2)
    };
    let polls = between_writes(evidence)
        .filter_map(most_repeated)
        .find(is_long)
        .or_else(|| latest_polls(evidence))?;
    let (first, last) = (*polls.first()?, *polls.last()?);
    let answer = evidence
        .traffic
        .reads
        .iter()
        .find(|read| read.digest.id == last.id);
    let awaited = || {
        evidence
            .values()
            .any(|value| awaited_value(value).is_some())
    };
    let gave_up =
        was_interrupted || GAVE_UP.occur_in(&error) || (polls.len() >= FEWEST_POLLS && awaited());
    let is_wait = polls.len() >= FEWEST_POLLS || answer.is_some_and(Message::is_in_transition);
    (gave_up && is_wait).then(|| Wait {
        first,
        last,
        polls: polls.len(),
        lasted: last.started.since(first.started),
        answer,
        was_interrupted,
    })
}

/// The read that was repeated most often since the last write.
pub fn latest_polls<'a>(evidence: &Evidence<'a>) -> Option<Vec<&'a Digest>> {
    most_repeated(between_writes(evidence).next()?)
}

/// The latest first.
fn between_writes<'a>(evidence: &Evidence<'a>) -> impl Iterator<Item = &'a [&'a Digest]> {
    evidence
        .digests
        .rsplit(|digest| !digest.is_read() && digest.succeeded())
}

fn most_repeated<'a>(digests: &[&'a Digest]) -> Option<Vec<&'a Digest>> {
    let mut repeats = HashMap::<_, Vec<&Digest>>::default();
    for &read in digests
        .iter()
        .filter(|read| read.is_read() && read.succeeded() && read.page.is_none())
    {
        repeats
            .entry((read.route, read.subject))
            .or_default()
            .push(read);
    }
    repeats
        .into_values()
        .max_by_key(|polls| (polls.len(), polls.last().map(|last| last.id)))
}

/// Says how a configured value that was sent differs in the latest answer.
pub fn awaited_value(value: ValueEvidence) -> Option<String> {
    let sent = value.sent().filter(|sent| {
        value.trace.is_configured() && !sent.field.is_zero() && !sent.field.is_hidden()
    })?;
    let (name, wanted) = (value.name(), value.show_sent());
    // A provider that waits for a text compares it letter by letter.
    let differs = |returned: &Field| match sent.field.compare(returned) {
        Comparison::Respelled(how) => matches!(
            how,
            Respelling::Case | Respelling::Punctuation | Respelling::Spacing
        ),
        comparison => comparison.is_different(),
    };
    match value.returned() {
        Some(returned) => differs(returned.field)
            .then(|| format!("; `{name}` is {}, not {wanted}", value.show_returned())),
        None => value
            .trace
            .omitted_by
            .map(|_| format!("; `{name} = {wanted}` does not come back")),
    }
}
