//! Zeros that a provider sends for what nobody set, as Go does with a field that lacks `omitempty`.

use super::{Break, Fault, Harm, Proof};
use crate::diagnosis::calls::problem::ProblemKind;
use crate::diagnosis::evidence::ValueEvidence;
use crate::diagnosis::fields::Field;
use crate::diagnosis::finding::Severity;
use crate::diagnosis::links::{Certainty, Link, Trace};
use crate::diagnosis::vocabulary::{OWN_KEYS, SERVER_OWNED};
use crate::wire::value::id::is_id;
use crate::wire::value::name;

pub fn check<'a>(value: &ValueEvidence<'a>) -> Option<Break<'a>> {
    let sent = unasked_zero(value.trace).filter(|sent| !is_asked_for_otherwise(value, *sent))?;
    let is_left_open = value.attribute().is_some_and(|own| own.wanted.is_none());
    let (harm, proof) = if !sent.message.digest.succeeded() {
        let is_objection = value
            .of
            .objection()
            .is_some_and(|problem| problem.kind != ProblemKind::Server);
        let is_to_blame = (is_objection && value.is_objected_to(sent.field))
            || (is_left_open && is_only_suspect(value));
        is_to_blame.then_some((Harm::Refused, Proof::Failure))?
    } else if let Some(before) = overwritten(value, sent) {
        (Harm::Overwrote(before), Proof::Contradiction)
    } else if sent.field.is_list() && sent.field.items() == [""] {
        (Harm::EmptyItem, Proof::Contradiction)
    } else if value.attribute()?.unknown
        && sent.field.is_flag()
        && like_flags_default_on(value, sent.field)
    {
        (Harm::PreemptedServer, Proof::Contradiction)
    } else {
        return None;
    };
    Fault::Unrequested(harm).by(proof)
}

fn unasked_zero<'a>(trace: &Trace<'a>) -> Option<Link<'a>> {
    let sent = trace
        .sent
        .filter(|sent| sent.is_sure() && sent.is_by_name())?;
    (!trace.is_configured() && sent.field.is_zero() && !sent.field.value.is_null()).then_some(sent)
}

/// Whether the zero may be how the provider sends something that the plan does ask for.
fn is_asked_for_otherwise(value: &ValueEvidence, sent: Link) -> bool {
    let traces = value.of.traces;
    if let Some(attribute) = value.attribute() {
        // Sending a zero is how a removed attribute is cleared.
        if attribute.changes() && attribute.prior.is_some_and(|prior| !prior.is_zero()) {
            return true;
        }
    } else {
        // A provider may log in or look things up in the middle of a resource's calls.
        let is_in_same_request = |other: &Trace| {
            other.attribute.is_some()
                && other.sent.is_some_and(|own| {
                    own.message.digest.id == sent.message.digest.id
                        && own.is_sure()
                        && !own.field.is_zero()
                })
        };
        if !traces.iter().any(is_in_same_request) {
            return true;
        }
    }
    // `emails_enabled` may be how a change of `emails_disabled` is sent, or of a flag of any name.
    traces.iter().any(|other| {
        let Some(changed) = other
            .attribute
            .filter(|own| own.configured && own.changes())
        else {
            return false;
        };
        let (a, b) = (changed.field.name(), sent.field.name());
        let is_unsent_flag = changed.field.is_flag()
            && changed.prior.is_some()
            && other
                .sent
                .is_none_or(|own| own.certainty == Certainty::Guessed);
        (a.core == b.core && a.key() != b.key())
            || (value.attribute().is_none() && sent.field.is_flag() && is_unsent_flag)
    })
}

/// What the object had before, if the zero took its place.
fn overwritten<'a>(value: &ValueEvidence<'a>, sent: Link<'a>) -> Option<&'a Field> {
    let on_api = value
        .trace
        .earlier
        // Before a create, the items of a list are other objects.
        .filter(|link| {
            link.is_by_name()
                && !(link.field.row.is_some() && value.of.call.is_some_and(|call| call.creates()))
        })
        .map(|link| link.field);
    let before = on_api.or(value.attribute().and_then(|own| own.prior))?;
    // A time or a counter moves on by itself, whatever is sent.
    let is_settable =
        value.attribute().is_some() || !name::ends_with(&sent.field.name().text, SERVER_OWNED);
    // No API lets a request empty an object's id or URL.
    let is_identity = OWN_KEYS.has(&sent.field.name().text) && sent.field.name().text != "name"
        || value.trace.returned.is_none() && is_id(&sent.field.name().text);
    let took_effect = match value.trace.returned {
        // To the API, a zero may stand for its default.
        Some(returned) => {
            returned.field.is_zero()
                || (is_settable && returned.is_by_name() && !before.may_survive_in(returned.field))
        }
        None => {
            value.is_lost()
                || (is_settable && on_api.is_some() && value.of.traffic.reads.is_empty())
        }
    };
    (took_effect
        && !is_identity
        && !before.is_zero()
        && before.name().negated == sent.field.name().negated)
        .then_some(before)
}

/// The API refused the call with no reason, and nothing else in it is amiss.
fn is_only_suspect(value: &ValueEvidence) -> bool {
    let evidence = value.of;
    let is_suspect = |trace: &&Trace| {
        trace
            .attribute
            .is_some_and(|attribute| match attribute.wanted {
                Some(_) => {
                    attribute.configured
                        && trace.sent.is_none_or(|sent| sent.comparison.is_different())
                }
                None => unasked_zero(trace).is_some(),
            })
    };
    let mut sent = evidence.traces.iter().filter_map(|trace| trace.sent);
    evidence
        .objection()
        .is_some_and(|problem| problem.kind == ProblemKind::Invalid && problem.gives_no_reason())
        && evidence
            .breaches
            .iter()
            .all(|breach| breach.severity < Severity::Error)
        && evidence.traces.iter().filter(is_suspect).count() == 1
        && !sent.any(|sent| value.is_objected_to(sent.field))
}

/// Whether the flag came back off, and the API turned on, unasked, most of those beside it.
fn like_flags_default_on(value: &ValueEvidence, sent: &Field) -> bool {
    let Some(returned) = value.trace.returned.filter(|link| link.field.is_zero()) else {
        return false;
    };
    let written = value
        .of
        .traffic
        .writes
        .iter()
        .flat_map(|write| write.fields.iter());
    let written = foldhash::HashSet::from_iter(written.map(|field| field.name().key()));
    let beside = returned.message.fields.iter().filter(|field| {
        field.home() == returned.field.home()
            && field.is_flag()
            && !written.contains(&field.name().key())
    });
    let (off, on): (Vec<_>, Vec<_>) = beside.partition(|field| field.is_zero());
    let shares_word = |field: &&Field| {
        field
            .name()
            .core
            .iter()
            .any(|word| sent.name().core.contains(word))
    };
    on.len() > off.len().max(1) || on.iter().any(shares_word)
}
