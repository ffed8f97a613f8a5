//! What earlier applies have shown, for judging later calls of this run or of a later one.

use foldhash::{HashMap, HashSet};

use super::attribute::Attribute;
use super::link::Certainty;
use super::symptom::difference;
use super::trace::{SeenColumns, Trace};
use super::traffic::ResourceTraffic;
use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::fields::Field;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::finding::{Step, TrailEntry};
use crate::model::exchange::Timestamp;
use crate::model::resource::PastOutcome;
use crate::wire::value::{self, Comparison, Fingerprint, fingerprint, placeholder};

#[derive(Default)]
pub struct History {
    /// By resource type.
    seen: HashMap<String, SeenColumns>,
    /// By resource.
    applies: HashMap<Fingerprint, LastApply>,
    /// By the URL that was written to.
    writes: HashMap<Fingerprint, LastWrite>,
}

/// What last became of an attribute.
#[derive(Clone)]
pub struct Past {
    pub outcome: PastOutcome,
    pub time: Timestamp,
    /// The request that had it, or that lacked it, if that is in this recording.
    pub request: Option<TrailEntry>,
    /// The other resource that wrote it.
    pub by: Option<String>,
}

struct LastApply {
    id: Option<String>,
    configuration: u64,
    time: Timestamp,
    /// By attribute, each with what was asked of it and what was stored. An import has none.
    attributes: Option<HashMap<Fingerprint, (Situation, Past)>>,
}

/// What is asked of an attribute, and what the state has.
#[derive(Clone, Copy)]
struct Situation {
    exact: Fingerprint,
    /// With all secrets alike, since each recording numbers its own.
    blind: Fingerprint,
}

/// The values of an object, by the keys of their names.
type Snapshot = HashMap<Fingerprint, Fingerprint>;

struct LastWrite {
    resource: Fingerprint,
    label: String,
    time: Timestamp,
    before: Option<Snapshot>,
    after: Snapshot,
    /// The keys of the names that it sent configured values under.
    configured: HashSet<Fingerprint>,
}

impl History {
    /// Learns where the values of the resource's type go on the wire.
    pub fn learn_columns(&mut self, call: &ResourceCall, traces: &[Trace]) {
        let seen = self.seen.entry(call.change.type_name.clone()).or_default();
        for trace in traces {
            let Some(attribute) = trace.attribute.filter(|own| own.configured) else {
                continue;
            };
            for link in trace.sent.into_iter().chain(trace.returned) {
                if link.is_sure()
                    && link.certainty == Certainty::Seen
                    && link.comparison == Comparison::Same
                {
                    seen[link.message.side as usize]
                        .insert(attribute.field.column(), link.field.column());
                }
            }
        }
    }

    pub fn seen_columns(&self, call: &ResourceCall) -> Option<&SeenColumns> {
        self.seen.get(&call.change.type_name)
    }

    /// Another resource of this type had this attribute sent.
    pub fn is_sent_by_peer(&self, call: &ResourceCall, attribute: &Attribute) -> bool {
        self.seen_columns(call)
            .is_some_and(|[sent, _]| sent.contains_key(&attribute.field.column()))
    }

    /// Of an apply or an import. One that failed leaves nothing to go by.
    pub fn remember(&mut self, call: &ResourceCall, traffic: &ResourceTraffic, traces: &[Trace]) {
        if call.error().is_some() {
            self.applies.remove(&resource(call));
            return;
        }
        let time = call
            .change
            .call()
            .map(|own| own.started)
            .unwrap_or_default();
        let each = traces.iter().filter_map(|trace| {
            let attribute = trace.attribute?;
            let request = match trace.sent {
                Some(sent) => Some(trace.entry(Step::Sent, sent)),
                None => traffic
                    .likeliest_write(trace.returned)
                    .map(Message::entry_without_field),
            };
            let past = Past {
                outcome: outcome(call, &attribute, trace, traffic),
                time,
                request,
                by: None,
            };
            Some((
                attribute.id(),
                (situation(call, &attribute, attribute.stored), past),
            ))
        });
        let attributes = call.is_applied().then(|| each.collect());
        let id = call.change.id().map(str::to_owned);
        self.applies.insert(
            resource(call),
            LastApply {
                id,
                configuration: call.configuration(),
                time,
                attributes,
            },
        );
        self.remember_writes(call, traffic, traces, time);
    }

    fn remember_writes(
        &mut self,
        call: &ResourceCall,
        traffic: &ResourceTraffic,
        traces: &[Trace],
        time: Timestamp,
    ) {
        let written =
            HashSet::from_iter(traffic.writes.iter().filter_map(|write| write.digest.place));
        for after in traffic.reads.iter().filter(|read| read.whole) {
            let Some(place) = after.digest.place.filter(|place| written.contains(place)) else {
                continue;
            };
            let configured = traces
                .iter()
                .filter(|trace| trace.is_configured())
                .filter_map(|trace| trace.sent);
            let write = LastWrite {
                resource: resource(call),
                label: call.label(),
                time,
                before: traffic
                    .earlier
                    .iter()
                    .rfind(|read| read.digest.place == Some(place))
                    .map(snapshot),
                after: snapshot(after),
                configured: configured.map(|link| link.field.name().key()).collect(),
            };
            self.writes.insert(place, write);
        }
    }

    /// Placeholders and exchanges are numbered anew in each recording.
    pub fn leave_recording(&mut self) {
        let all = self
            .applies
            .values_mut()
            .flat_map(|apply| apply.attributes.iter_mut().flatten());
        for (_, (_, past)) in all {
            past.request = None;
            // After a time, a value that no read contradicted may as well have been changed outside.
            past.outcome = match past.outcome {
                PastOutcome::Echoed => PastOutcome::Held,
                PastOutcome::Unread => PastOutcome::Unknown,
                outcome => outcome,
            };
        }
    }

    /// When the resource was last applied, if that was with the configuration that it has now.
    pub fn applied_as_it_is(&self, call: &ResourceCall) -> Option<Timestamp> {
        let apply = self.applies.get(&resource(call))?;
        (apply.attributes.is_some() && apply.configuration == call.configuration())
            .then_some(apply.time)
    }

    /// For an attribute that a plan changes. `None` if the configuration or the state is another by now.
    pub fn past(
        &self,
        call: &ResourceCall,
        trace: &Trace,
        own_read: Option<&Message>,
    ) -> Option<Past> {
        let attribute = trace.attribute?;
        let is_same_object = |apply: &&LastApply| {
            apply
                .id
                .as_deref()
                .zip(call.change.id())
                .is_none_or(|(a, b)| a == b)
        };
        let own = self
            .applies
            .get(&resource(call))
            .filter(is_same_object)
            .and_then(|apply| match &apply.attributes {
                None => Some(Past {
                    outcome: PastOutcome::Imported,
                    time: apply.time,
                    request: None,
                    by: None,
                }),
                Some(attributes) => {
                    let (then, past) = attributes.get(&attribute.id())?;
                    let is_decided = attribute.written.is_some() || !attribute.unknown;
                    let now = situation(call, &attribute, attribute.prior);
                    // A secret that the state has as it is wanted has not been edited.
                    let is_same = match difference(attribute.wanted, attribute.prior) {
                        Comparison::Same => then.blind == now.blind,
                        _ => then.exact == now.exact,
                    };
                    (is_decided && is_same).then(|| past.clone())
                }
            });
        let read = trace.returned.map(|link| link.message).or(own_read);
        read.and_then(|read| self.overwriting(call, trace, read, own.as_ref()))
            .or(own)
    }

    /// The write of another resource after which the object first had what the refresh finds.
    fn overwriting(
        &self,
        call: &ResourceCall,
        trace: &Trace,
        read: &Message,
        own: Option<&Past>,
    ) -> Option<Past> {
        let write = self
            .writes
            .get(&read.digest.place?)
            .filter(|write| write.resource != resource(call))?;
        let name = trace
            .returned
            .map_or(trace.attribute?.field, |link| link.field)
            .name()
            .key();
        let named = read
            .fields
            .iter()
            .filter(|field| field.name().key() == name && !field.is_zero());
        let now = named
            .map(Field::spelling)
            .reduce(|a, b| Fingerprint::of_set([a, b].into_iter()));
        let was_other = match &write.before {
            Some(before) => before.get(&name) != now.as_ref(),
            None => own.is_some_and(|own| own.outcome == PastOutcome::Held),
        };
        (was_other && write.after.get(&name) == now.as_ref()).then(|| Past {
            outcome: if write.configured.contains(&name) {
                PastOutcome::Overwritten
            } else {
                PastOutcome::Wiped
            },
            time: write.time,
            request: None,
            by: Some(write.label.clone()),
        })
    }
}

fn resource(call: &ResourceCall) -> Fingerprint {
    fingerprint((&call.change.unit, &call.address))
}

/// An attribute that is not set may follow from any other.
fn situation(call: &ResourceCall, attribute: &Attribute, state: Option<&Field>) -> Situation {
    let steps =
        [attribute.written, attribute.wanted, state].map(|own| own.filter(|own| !own.is_blank()));
    let blind = |own: &Field| {
        Vec::from_iter(
            own.items()
                .iter()
                .map(|item| placeholder::without_numbers(&value::text(item))),
        )
    };
    let rest = (!attribute.configured).then(|| call.configuration());
    Situation {
        exact: fingerprint((steps.map(|own| own.map(Field::spelling)), rest)),
        blind: fingerprint((steps.map(|own| own.map(blind)), rest)),
    }
}

fn snapshot(read: &Message) -> Snapshot {
    let mut values = Snapshot::default();
    for field in read.fields.iter().filter(|field| !field.is_zero()) {
        let known = values.entry(field.name().key()).or_default();
        *known = Fingerprint::of_set([*known, field.spelling()].into_iter());
    }
    values
}

fn outcome(
    call: &ResourceCall,
    attribute: &Attribute,
    trace: &Trace,
    traffic: &ResourceTraffic,
) -> PastOutcome {
    use PastOutcome::*;

    let returned = trace.returned.filter(|link| link.is_sure());
    let sent = trace
        .sent
        .filter(|sent| sent.certainty > Certainty::Guessed);
    let Some(wanted) = attribute
        .wanted
        .filter(|own| attribute.configured || (attribute.changes() && !own.is_blank()))
    else {
        let has_value = returned
            .map(|link| link.field)
            .into_iter()
            .chain(attribute.stored)
            .any(|own| !own.is_zero());
        return match has_value {
            true if attribute.wanted.is_some_and(|own| !own.is_zero()) => Unknown,
            true if attribute.changes() && attribute.prior.is_some() && trace.sent.is_none() => {
                NotCleared
            }
            true => FilledIn,
            false if traffic.answers().any(|answer| answer.is_identified) => Held,
            false => Unknown,
        };
    };
    if let Some((prior, held)) = attribute.prior.zip(returned.map(|link| link.field))
        && wanted.is_list()
        && wanted.lost_in(held).is_empty()
        && prior
            .beyond(Some(wanted))
            .into_iter()
            .any(|item| held.holds(item))
    {
        return NotCleared;
    }
    // Without the tap, a resource with no write may be one whose provider logs none.
    let is_all_seen = traffic.whole && (call.change.source.is_tap() || !traffic.writes.is_empty());
    match (
        sent,
        trace
            .returned
            .map(|link| (wanted.compare(link.field), link.is_read())),
    ) {
        (_, Some((comparison, true))) if comparison.is_same() => Held,
        (Some(sent), _) if !sent.comparison.is_same() => Unknown,
        (Some(_), _) if trace.omitted_by.is_some() && !wanted.is_zero() => Contradicted,
        (Some(_), Some((comparison, _))) if comparison.is_same() => Echoed,
        (Some(_), Some((Comparison::Different, _))) if returned.is_some() => Contradicted,
        (Some(_), _) => Unread,
        (None, _) if trace.sent.is_none() && is_all_seen && !traffic.mentions(wanted) => NotSent,
        (None, _) => Unknown,
    }
}
