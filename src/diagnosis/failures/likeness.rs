//! What a call that failed has in common with one that went well.

use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::evidence::run::Run;
use crate::diagnosis::fields::{Field, Fields};
use crate::diagnosis::vocabulary::EXISTS;
use crate::model::exchange::ExchangeId;
use crate::wire::decoded::DecodedExchange;
use crate::wire::value::id::tail;
use crate::wire::value::text_fingerprint;

/// The accepted request that is the refused one less one field, and that field's pointer.
pub fn only_extra_field(run: &Run, refused: &Digest) -> Option<(ExchangeId, String)> {
    let accepted = run.successes.last_like(refused)?;
    let fields = |id| {
        Some(Fields::of(
            DecodedExchange::new(run.traffic.exchange(id)?)
                .sent()
                .value
                .as_ref()?,
        ))
    };
    let (taken, own) = (fields(accepted)?, fields(refused.id)?);
    let values =
        foldhash::HashMap::from_iter(taken.iter().map(|field| (&field.pointer, &field.value)));
    let mut others = own
        .iter()
        .filter(|field: &&Field| values.get(&field.pointer) != Some(&&field.value));
    let extra = others
        .next()
        .filter(|_| own.len() == taken.len() + 1 && others.next().is_none())?;
    Some((accepted, extra.pointer.to_string()))
}

/// Of a create that fails since its object exists: the other resource that has just made it, and its request.
pub fn maker_of_existing<'a>(
    evidence: &Evidence<'a>,
) -> Option<(&'a ResourceCall<'a>, ExchangeId)> {
    let (run, call) = (evidence.run, evidence.call.filter(|call| call.creates())?);
    evidence.error().filter(|error| EXISTS.occur_in(error))?;
    let is_same_object = |write: &&&Digest| {
        let new_id = write.new_id.as_deref().map(|id| text_fingerprint(tail(id)));
        match evidence.failure {
            Some(failure) => {
                write.route == failure.digest.route
                    && write.asked == failure.digest.asked
                    && !write.asked.is_empty()
            }
            None => evidence
                .digests
                .last()
                .zip(new_id)
                .is_some_and(|(read, id)| read.given.first() == Some(&id)),
        }
    };
    let is_peer = |other: &&ResourceCall| {
        other.creates()
            && other.resource != call.resource
            && other.change.type_name == call.change.type_name
    };
    run.timeline.calls.iter().filter(is_peer).find_map(|other| {
        let mut writes = run.owned[other.index]
            .iter()
            .filter(|own| own.succeeded() && !own.is_read());
        Some((other, writes.find(is_same_object)?.id))
    })
}
