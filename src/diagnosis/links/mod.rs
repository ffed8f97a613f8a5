//! One value on its way from the configuration, over the wire and back, into the state.

pub mod attribute;
pub mod collections;
pub mod history;
pub mod pairing;
mod read_back;
pub mod symptom;
pub mod traffic;

use foldhash::{HashMap, HashSet};

use super::fields::message::Message;
use super::fields::{Field, Origin};
use crate::diagnosis::calls::ownership::profile::kind_words;
use crate::diagnosis::finding::{Step, TrailEntry};
use crate::diagnosis::links::attribute::{Attribute, Steps};
use crate::diagnosis::links::pairing::{Fit, Pair};
use crate::diagnosis::links::traffic::ResourceTraffic;
use crate::wire::value::Fingerprint;
use read_back::ReadBack;

#[derive(Clone, Copy)]
pub struct Trace<'a> {
    /// `None` for a field that was sent, and that no attribute accounts for.
    pub attribute: Option<Attribute<'a>>,
    pub sent: Option<Sighting<'a>>,
    /// Its fit is with `sent` if that has a name, and otherwise with the attribute.
    pub returned: Option<Sighting<'a>>,
    /// As the API had it before the first write.
    pub earlier: Option<Sighting<'a>>,
    /// A later read that has the fields that were sent beside this one, but lacks it.
    pub omitted_by: Option<&'a Message<'a>>,
}

/// A field in one message.
#[derive(Clone, Copy)]
pub struct Sighting<'a> {
    pub message: &'a Message<'a>,
    pub field: &'a Field,
    pub fit: Fit,
    /// It holds the value of the step before.
    pub agrees: bool,
}

impl<'a> Sighting<'a> {
    fn new(message: &'a Message<'a>, pair: Pair<'a>) -> Self {
        Self {
            message,
            field: pair.field,
            fit: pair.fit,
            agrees: pair.agrees,
        }
    }

    /// It is surely the same field, and has another value.
    pub fn contradicts(&self) -> bool {
        !self.agrees && self.fit >= Fit::Words
    }

    pub fn entry(&self, step: Step, sensitive: bool) -> TrailEntry {
        let (label, name) = (&self.message.label, &self.field.name.text);
        let text = format!("{label}   \"{name}\": {}", self.field.show(sensitive));
        TrailEntry::new(step, Some(self.message.digest.id), text)
    }

    fn address(&self) -> *const Field {
        std::ptr::from_ref(self.field)
    }
}

impl<'a> Trace<'a> {
    pub fn is_configured(&self) -> bool {
        self.attribute.is_some_and(|attribute| attribute.configured)
    }

    pub fn is_sensitive(&self) -> bool {
        self.attribute.is_some_and(|attribute| attribute.sensitive)
    }

    /// The request that had the value, or else the one that it belonged in.
    pub fn sent_entry(&self, traffic: &ResourceTraffic, all: &[Trace]) -> Option<TrailEntry> {
        if let Some(sent) = self.sent {
            return Some(sent.entry(Step::Sent, self.is_sensitive()));
        }
        let write = self.likeliest_write(traffic, all)?;
        let text = format!("{}   (not in the request)", write.label);
        Some(TrailEntry::new(Step::Sent, Some(write.digest.id), text))
    }

    /// A request that was refused, or else the one to where it is read, or with its siblings.
    pub fn likeliest_write<'t>(
        &self,
        traffic: &'t ResourceTraffic,
        all: &[Trace],
    ) -> Option<&'t Message<'t>> {
        let home = |trace: &Trace| trace.attribute.map(|attribute| attribute.field.home);
        let mut beside = HashMap::<_, usize>::default();
        for sent in all
            .iter()
            .filter(|other| home(other) == home(self))
            .filter_map(|other| other.sent)
        {
            *beside.entry(sent.message.digest.id).or_default() += 1;
        }
        let read_at = self.returned.and_then(|seen| seen.message.digest.place);
        let writes = traffic.writes.iter().filter(|write| !write.digest.removes);
        writes.max_by_key(|write| {
            let digest = write.digest;
            let is_read_there = read_at.is_some() && digest.place == read_at;
            (
                !digest.succeeded(),
                is_read_there,
                beside.get(&digest.id),
                write.fields.len(),
            )
        })
    }
}

/// The trace of every attribute, and of every other field that was sent.
pub fn follow<'a>(
    steps: Option<&'a Steps<'a>>,
    traffic: &'a ResourceTraffic<'a>,
) -> Vec<Trace<'a>> {
    let context = steps
        .map(|steps| kind_words(steps.call.change))
        .unwrap_or_default();
    let writes = traffic.writes.iter().filter(|write| !write.digest.removes);
    let read_back = writes
        .clone()
        .flat_map(|write| read_back::of(write, traffic, &context));
    let read_back: HashMap<_, _> = read_back.collect();
    let of_sent = |sent: &Sighting| read_back.get(&sent.address()).copied().unwrap_or_default();
    let attributes = steps.map(Steps::attributes).unwrap_or_default();
    let fields: Vec<_> = attributes.iter().map(|attribute| attribute.field).collect();
    let sent = sightings(&fields, writes.clone(), &context);
    let read = sightings(&fields, traffic.reads.iter(), &context);
    let echoed = sightings(&fields, traffic.echoes.iter(), &context);
    let earlier = sightings(
        &fields,
        traffic.earlier.iter().filter(|answer| answer.is_identified),
        &context,
    );

    let mut traces = Vec::new();
    for (index, attribute) in attributes.into_iter().enumerate() {
        let returned = best(&read[index]).or_else(|| best(&echoed[index]));
        // What counts is the last write, unless the API ended up with the right value anyway.
        let last = sent[index].last().copied();
        let overwritten =
            last.filter(|last| last.contradicts() && returned.is_some_and(|r| r.contradicts()));
        let sent = overwritten.or_else(|| best(&sent[index]));
        let on_wire = sent.as_ref().map(of_sent).unwrap_or_default();
        let named =
            sent.filter(|sent| sent.fit > Fit::Guess && sent.field.origin != Origin::Nameless);
        let by_attribute = returned.map(|seen| Sighting {
            agrees: named.map_or(seen.agrees, |sent| sent.field.survives_in(seen.field)),
            ..seen
        });
        let by_wire = on_wire
            .returned
            .filter(|_| named.is_some() || returned.is_none());
        let returned = best(&Vec::from_iter(by_attribute.into_iter().chain(by_wire)));
        traces.push(Trace {
            attribute: Some(attribute),
            sent,
            returned,
            earlier: on_wire.earlier.or_else(|| best(&earlier[index])),
            omitted_by: on_wire
                .omitted_by
                .filter(|_| returned.is_none_or(|seen| !seen.message.digest.is_read())),
        });
    }

    let attribute_count = traces.len();
    let claimed = sent.iter().flatten().filter(|seen| seen.fit > Fit::Guess);
    let claimed: HashSet<_> = claimed.map(Sighting::address).collect();
    let mut superseded = HashSet::default();
    for message in writes.rev() {
        let fields = message.fields.iter().filter(|field| field.is_in_body());
        for field in fields.filter(|field| !superseded.contains(&field.name.key)) {
            let sent = Sighting {
                message,
                field,
                fit: Fit::Name,
                agrees: true,
            };
            if !claimed.contains(&sent.address()) {
                let ReadBack {
                    returned,
                    earlier,
                    omitted_by,
                } = of_sent(&sent);
                // The blocks of one list may go out under a key each.
                let in_blocks = |trace: &&Trace| {
                    let (attribute, first) = (
                        trace.attribute,
                        trace.sent.filter(|first| first.fit == Fit::Name),
                    );
                    attribute.zip(first).is_some_and(|(attribute, first)| {
                        first.field.name.key == field.name.key
                            && attribute.field.leaves.len() > first.field.leaves.len()
                            && field.beyond(attribute.wanted).is_empty()
                            && !field.is_zero()
                    })
                };
                let attribute = traces[..attribute_count]
                    .iter()
                    .find(in_blocks)
                    .and_then(|trace| trace.attribute);
                traces.push(Trace {
                    attribute: attribute.map(|attribute| Attribute {
                        symptom: None,
                        ..attribute
                    }),
                    sent: Some(sent),
                    returned,
                    earlier,
                    omitted_by,
                });
            }
        }
        superseded.extend(message.fields.iter().map(|field| field.name.key));
    }
    traces
}

/// For each attribute, its counterparts in the messages, oldest first.
///
/// An answer about something else, such as the caller's own token, can share a field's name with
/// the resource. So an answer that is not known to be the object's may confirm a value, and never
/// contradict one.
fn sightings<'a>(
    fields: &[&Field],
    messages: impl Iterator<Item = &'a Message<'a>>,
    context: &[Fingerprint],
) -> Vec<Vec<Sighting<'a>>> {
    let mut sightings = vec![Vec::new(); fields.len()];
    for message in messages.filter(|message| !fields.is_empty() && !message.fields.is_empty()) {
        let pairs = pairing::pair(fields, &message.fields, context);
        let is_request = message.side == crate::model::exchange::Side::Request;
        let may_contradict =
            is_request || message.is_identified || read_back::mostly_agree(fields, &pairs);
        for (found, pair) in sightings.iter_mut().zip(pairs) {
            let pair = pair.filter(|pair| may_contradict || (pair.agrees && !pair.field.is_zero()));
            found.extend(pair.map(|pair| Sighting::new(message, pair)));
        }
    }
    sightings
}

/// A read outweighs a write's own answer. Among reads, one that agrees gets the benefit of the doubt.
fn best<'a>(sightings: &[Sighting<'a>]) -> Option<Sighting<'a>> {
    let merit = |seen: &&Sighting| {
        let is_sure = seen.fit > Fit::Guess && seen.field.origin != Origin::Nameless;
        let digest = seen.message.digest;
        (
            is_sure,
            digest.is_read(),
            seen.agrees,
            digest.succeeded(),
            seen.fit,
            digest.id,
        )
    };
    sightings.iter().max_by_key(merit).copied()
}
