//! A wait that never ended.

use std::time::Duration;

use foldhash::HashMap;

use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::problem::ProblemSource;
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::vocabulary::GAVE_UP;
use crate::model::resource::Diagnostic;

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
    let since_write = evidence
        .digests
        .rsplit(|digest| !digest.is_read() && digest.succeeded())
        .next()?;
    let mut repeats = HashMap::<_, Vec<&Digest>>::default();
    for &read in since_write
        .iter()
        .filter(|read| read.is_read() && read.succeeded() && read.page.is_none())
    {
        repeats
            .entry((read.route, read.subject))
            .or_default()
            .push(read);
    }
    let polls = repeats
        .into_values()
        .max_by_key(|polls| (polls.len(), polls.last().map(|last| last.id)))?;
    let (first, last) = (*polls.first()?, *polls.last()?);
    let answer = evidence
        .traffic
        .reads
        .iter()
        .find(|read| read.digest.id == last.id);
    let gave_up = was_interrupted || GAVE_UP.occur_in(&error);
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
