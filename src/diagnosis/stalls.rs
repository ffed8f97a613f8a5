//! What the calls in flight are waiting for, while the run goes on.

use std::time::Duration;

use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::problem::{ProblemKind, ProblemSource};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::evidence::run::{Run, SchemaResults};
use crate::diagnosis::failures::polling;
use crate::model::exchange::Timestamp;
use crate::model::resource::ResourceChange;
use crate::model::traffic::{Summary, Traffic};
use crate::wire::decoded::DecodedExchange;
use crate::wire::value::{Fingerprint, fingerprint};

/// A call that has written nothing for so long has stalled.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// A request that has had no answer for so long is what its call waits for.
const SLOW_ANSWER: Duration = Duration::from_secs(10);

pub struct Stall {
    pub label: String,
    pub reason: String,
    /// Stands for the reason without its counts and times.
    pub cause: Fingerprint,
}

/// Keeps the digests of the exchanges that have ended, from one look at a growing recording to the next.
#[derive(Default)]
pub struct StallFinder {
    digests: Vec<Digest>,
}

impl StallFinder {
    pub fn find(&mut self, traffic: &dyn Traffic, now: Timestamp) -> Vec<Stall> {
        let in_flight = traffic.calls_in_flight();
        let Some(start) = in_flight
            .iter()
            .map(started)
            .min()
            .filter(|start| now.since(*start) >= PATIENCE)
        else {
            return Vec::from_iter(outside_calls(traffic, now).filter(|_| in_flight.is_empty()));
        };
        self.read_since(start, traffic);
        let overlapping = traffic
            .resources()
            .iter()
            .filter(|change| change.call().is_some_and(|call| call.ended >= start));
        let changes = Vec::from_iter(overlapping.chain(in_flight).cloned());
        let mut stalls = Vec::new();
        {
            let run = Run::new(
                &self.digests,
                &changes,
                in_flight.len(),
                traffic,
                None,
                SchemaResults::default(),
            );
            for call in run.timeline.calls.iter().filter(|call| !call.is_finished) {
                let last_write = run.owned[call.index]
                    .iter()
                    .rfind(|digest| !digest.is_read() && digest.succeeded());
                if now.since(last_write.map_or(started(call.change), |write| write.started))
                    >= PATIENCE
                {
                    run.examine_in_flight(call, &mut |evidence| {
                        let reason = reason(evidence, now);
                        stalls.extend(reason.map(|(cause, reason)| Stall {
                            label: call.label(),
                            reason,
                            cause,
                        }));
                    });
                }
            }
        }
        self.digests.retain(|digest| {
            traffic
                .summary(digest.id)
                .is_some_and(|own| own.ended.is_some())
        });
        stalls
    }

    fn read_since(&mut self, start: Timestamp, traffic: &dyn Traffic) {
        self.digests.retain(|digest| digest.started >= start);
        let known = self.digests.len();
        for summary in traffic
            .summaries()
            .iter()
            .filter(|own| own.started >= start)
        {
            if self.digests[..known]
                .binary_search_by_key(&summary.id, |digest| digest.id)
                .is_err()
                && let Some(exchange) = traffic.exchange(summary.id)
            {
                self.digests
                    .push(Digest::new(&DecodedExchange::new(exchange), true));
            }
        }
        self.digests.sort_unstable_by_key(|digest| digest.id);
    }
}

/// A provider's set-up and its plans are on record only once they end, so its last requests have to tell.
fn outside_calls(traffic: &dyn Traffic, now: Timestamp) -> Option<Stall> {
    let last = traffic.summaries().last()?;
    let exchange = DecodedExchange::new(traffic.exchange(last.id)?);
    let instance = exchange.exchange.request.instance.as_ref()?;
    let mut calls = traffic.resources().iter().filter_map(ResourceChange::call);
    let idle_since = calls
        .rfind(|call| call.instance == *instance)
        .map(|call| call.ended);
    let is_in_vain = |own: &&Summary| {
        Some(own.started) > idle_since
            && own
                .status
                .is_none_or(|status| status == 429 || status >= 500)
    };
    let attempts = Vec::from_iter(traffic.summaries().iter().rev().take_while(is_in_vain));
    if now.since(attempts.last()?.started) < PATIENCE {
        return None;
    }
    let (cause, reason) = silence(last, now).or_else(|| {
        let digest = Digest::new(&exchange, false);
        retries(last, &digest, attempts.len()).filter(|_| now.since(last.started) < PATIENCE)
    })?;
    Some(Stall {
        label: "a provider's set-up or plan".into(),
        reason,
        cause,
    })
}

fn started(change: &ResourceChange) -> Timestamp {
    change.call().map(|call| call.started).unwrap_or_default()
}

type Reason = (Fingerprint, String);

/// `None` for a call with no request, such as that of a resource which only sleeps.
fn reason(evidence: &Evidence, now: Timestamp) -> Option<Reason> {
    let last = evidence.digests.last()?;
    let summary = evidence.run.traffic.summary(last.id)?;
    let (label, quiet) = (summary.label(), now.since(last.started));
    silence(summary, now)
        .or_else(|| refusals(evidence))
        .or_else(|| polls(evidence))
        .or_else(|| {
            let reason = format!(
                "the provider has made no request for {} s, since {label}",
                quiet.as_secs()
            );
            (quiet >= PATIENCE).then(|| (fingerprint(&label), reason))
        })
}

fn silence(request: &Summary, now: Timestamp) -> Option<Reason> {
    let (host, quiet) = (request.url.authority(), now.since(request.started));
    let reason = format!(
        "{host} has not answered {} for {} s",
        request.label(),
        quiet.as_secs()
    );
    (request.status.is_none() && !request.failed && quiet >= SLOW_ANSWER)
        .then(|| (fingerprint(host), reason))
}

/// A write that has not gone through yet, or else a read whose last attempt failed.
fn refusals(evidence: &Evidence) -> Option<Reason> {
    let mut ended = evidence
        .digests
        .iter()
        .filter(|digest| digest.answered || digest.problem.is_some());
    let last_write = ended.clone().rfind(|digest| !digest.is_read());
    let refused = last_write
        .filter(|write| !write.succeeded())
        .or(ended.next_back())?;
    let attempts = evidence
        .digests
        .iter()
        .filter(|other| other.route == refused.route && other.problem.is_some())
        .count();
    retries(evidence.run.traffic.summary(refused.id)?, refused, attempts)
}

fn retries(summary: &Summary, refused: &Digest, attempts: usize) -> Option<Reason> {
    let problem = refused
        .problem
        .as_deref()
        .filter(|own| own.source != ProblemSource::Outcome)?;
    let label = summary.label();
    let reason = match problem.source {
        _ if attempts < 2 => return None,
        ProblemSource::Connection(_) => format!(
            "{} was tried {attempts} times with no answer: {problem}",
            summary.url.authority()
        ),
        _ if problem.kind == ProblemKind::NotFound && refused.is_read() => {
            format!("{label} was asked {attempts} times, and does not find it yet")
        }
        _ => format!(
            "{label} was refused {attempts} times, and the provider keeps trying: {problem}"
        ),
    };
    Some((
        fingerprint((refused.route, problem.source, &problem.code)),
        reason,
    ))
}

fn polls(evidence: &Evidence) -> Option<Reason> {
    let polls = polling::latest_polls(evidence).filter(|polls| polls.len() > 1)?;
    let last = polls.last()?;
    let answer = evidence
        .traffic
        .reads
        .iter()
        .find(|read| read.digest.id == last.id);
    let status = answer
        .and_then(|answer| answer.status())
        .map(|(field, status)| format!("; `{}` is \"{status}\"", field.name().text));
    let missing = evidence
        .values()
        .find_map(polling::awaited_value)
        .filter(|_| answer.is_some_and(|answer| !answer.is_in_transition()));
    let detail = missing.or(status).unwrap_or_default();
    let reason = format!(
        "the provider has polled {} {} times{detail}",
        evidence.run.label(last.id),
        polls.len()
    );
    Some((fingerprint((last.route, detail)), reason))
}
