//! Two resources that each read one list, add their item and write it back, at the same time.

use foldhash::HashSet;

use super::run::Run;
use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::fields::{Field, Fields};
use crate::diagnosis::links::Trace;
use crate::model::exchange::ExchangeId;
use crate::wire::decoded::DecodedExchange;
use crate::wire::value::{self, Fingerprint, text_fingerprint};

/// The other writes and the read are looked for among so many exchanges on each side.
const NEARBY: usize = 100;

pub struct LostRace<'a> {
    /// The first configured value that the list lacks.
    pub value: &'a Field,
    pub write: &'a Digest,
    pub winner: &'a ResourceCall<'a>,
    pub winning_write: ExchangeId,
    /// The read that has the winner's item, and not this one.
    pub read: ExchangeId,
}

/// An API that adds to its list, and does not replace it, has both items afterwards.
pub fn lost<'a>(
    run: &'a Run<'a>,
    call: &ResourceCall,
    traces: &[Trace<'a>],
) -> Option<LostRace<'a>> {
    let span = call.change.call().filter(|_| call.is_applied())?;
    let changing = traces.iter().filter(|trace| {
        trace
            .attribute
            .is_some_and(|own| own.configured && own.changes())
    });
    let listed = changing.filter_map(|trace| {
        let sent = trace
            .sent
            .filter(|own| own.field.is_list() || own.field.row.is_some())?;
        let wanted = trace
            .attribute?
            .wanted
            .filter(|own| value::is_distinctive(&own.value))?;
        sent.field.holds(&wanted.value).then_some((sent, wanted))
    });
    let write = listed.clone().next()?.0.message.digest;
    let place = write.place.filter(|_| write.succeeded())?;
    let index = run.digests.partition_point(|own| own.id < write.id);
    let nearby = index.saturating_sub(NEARBY)..run.digests.len().min(index + NEARBY);
    let at_place =
        nearby.filter(|&at| run.digests[at].place == Some(place) && run.digests[at].succeeded());
    let rivals = at_place.clone().filter_map(|at| {
        let other = &run.timeline.calls[run.ownership.owners[at].as_ref()?.call];
        let overlaps = other
            .change
            .call()
            .is_some_and(|own| own.started < span.ended && span.started < own.ended);
        (run.digests[at].route == write.route && other.resource != call.resource && overlaps)
            .then_some((other, &run.digests[at]))
    });
    let rivals = Vec::from_iter(rivals);
    let ended = |own: &Digest| run.traffic.summary(own.id)?.ended;
    let ends = Vec::from_iter(
        rivals
            .iter()
            .map(|(_, own)| *own)
            .chain([write])
            .filter_map(ended),
    );
    let began = rivals
        .iter()
        .filter_map(|(other, _)| other.change.call())
        .map(|own| own.started)
        .min()?;
    let mut reads = at_place
        .map(|at| &run.digests[at])
        .filter(|own| own.is_read());
    // Under a lock, only one reads before the first write has ended.
    let unguarded = began.min(span.started)..*ends.iter().min()?;
    reads
        .clone()
        .filter(|read| unguarded.contains(&read.started))
        .nth(1)?;
    let read = reads.find(|read| ends.iter().all(|end| *end <= read.started))?;
    let answer = fields(run, read)?;
    let is_held = |like: &Field, wanted: &Field| {
        answer
            .iter()
            .any(|own| own.name().key() == like.name().key() && own.holds(&wanted.value))
    };
    let mut lacking = listed.filter(|(sent, wanted)| {
        sent.message.digest.id == write.id && !is_held(sent.field, wanted)
    });
    let (sent, wanted) = lacking.next()?;
    let held = items(&answer, sent.field);
    let own = items(&sent.message.fields, sent.field);
    let (winner, winning_write) = rivals.into_iter().rfind(|(_, other)| {
        fields(run, other).is_some_and(|fields| {
            let listed = items(&fields, sent.field);
            listed.is_subset(&held) && !listed.is_subset(&own)
        })
    })?;
    Some(LostRace {
        value: wanted,
        write,
        winner,
        winning_write: winning_write.id,
        read: read.id,
    })
}

/// Those of a read's answer, or of a write's request.
fn fields(run: &Run, digest: &Digest) -> Option<Fields> {
    let decoded = DecodedExchange::new(run.traffic.exchange(digest.id)?);
    let body = if digest.is_read() {
        decoded.returned()?
    } else {
        decoded.sent()
    };
    Some(Fields::of(body.value.as_ref()?))
}

/// All that the fields with the name of `like` hold.
fn items(fields: &Fields, like: &Field) -> HashSet<Fingerprint> {
    let named = fields
        .iter()
        .filter(|own| own.name().key() == like.name().key());
    named
        .flat_map(Field::items)
        .map(|item| text_fingerprint(&value::text(item)))
        .collect()
}
