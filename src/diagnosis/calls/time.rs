//! Where the time of a run went.

use std::time::Duration;

use super::timeline::Timeline;
use crate::model::exchange::Timestamp;
use crate::model::traffic::Traffic;

/// Each moment counts once, for the first of these that was going on.
pub struct TimeSpent {
    /// A request was in flight.
    pub api: Duration,
    /// A provider had a call and no request: it slept between polls or retries, or computed.
    pub provider: Duration,
    pub terraform: Duration,
    /// Before the first call, and in long pauses.
    pub idle: Duration,
    /// The resource with the longest call.
    pub slowest: (String, Duration),
}

/// `None` without the plugin tap, which alone tells a provider's time from Terraform's.
pub fn spent(timeline: &Timeline, traffic: &dyn Traffic) -> Option<TimeSpent> {
    let calls = timeline.calls.iter().filter(|call| call.is_finished);
    let calls: Vec<_> = calls
        .filter_map(|call| Some((call, call.change.call()?)))
        .collect();
    let (slowest, longest) = calls
        .iter()
        .max_by_key(|(_, call)| call.ended.since(call.started))?;
    let summaries = traffic.summaries().iter();
    let mut spans: Vec<_> = summaries
        .filter_map(|summary| Some((summary.started, summary.ended?)))
        .collect();
    let api = covered(&mut spans, Duration::ZERO);
    spans.extend(calls.iter().map(|(_, call)| (call.started, call.ended)));
    let busy = covered(&mut spans, Duration::ZERO);
    let working = covered(&mut spans, LONGEST_PAUSE);
    let first = traffic.started().or(spans.first().map(|span| span.0))?;
    let last = spans.iter().map(|span| span.1).max()?;
    Some(TimeSpent {
        api,
        idle: last.since(first).saturating_sub(working),
        provider: busy.saturating_sub(api),
        terraform: working.saturating_sub(busy),
        slowest: (slowest.label(), longest.ended.since(longest.started)),
    })
}

/// A longer pause is somebody reading a plan, or the time between two commands.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// How long any of the spans lasted, with the gaps between them of up to `bridged`.
fn covered(spans: &mut [(Timestamp, Timestamp)], bridged: Duration) -> Duration {
    spans.sort_unstable();
    let mut total = Duration::ZERO;
    let mut reached = None;
    for &(start, end) in spans.iter() {
        let from = reached
            .filter(|&reached| start.since(reached) <= bridged)
            .unwrap_or(start);
        total += end.since(from);
        reached = reached.max(Some(end));
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlaps_count_once_and_only_short_gaps_are_bridged() {
        let at = |seconds| Timestamp(0).plus(Duration::from_secs(seconds));
        let mut spans = [(0, 4), (1, 2), (3, 5), (7, 8), (100, 101)].map(|(a, b)| (at(a), at(b)));
        assert_eq!(covered(&mut spans, Duration::ZERO).as_secs(), 7);
        assert_eq!(covered(&mut spans, LONGEST_PAUSE).as_secs(), 9);
    }
}
