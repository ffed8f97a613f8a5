//! One value on its way from the configuration, over the wire and back, into the state.

use foldhash::{HashMap, HashSet};

use super::attribute::{Attribute, Steps};
use super::link::{self, Certainty, Link};
use super::pairing::{Basis, Hints};
use super::read_back::{self, ReadBack};
use super::traffic::ResourceTraffic;
use crate::diagnosis::fields::message::Message;
use crate::diagnosis::fields::{Field, Origin};
use crate::diagnosis::finding::{Step, TrailEntry};
use crate::model::exchange::{ExchangeId, Side};
use crate::wire::value::{Comparison, Fingerprint};

#[derive(Clone, Copy)]
pub struct Trace<'a> {
    /// `None` for a field that was sent, and that no attribute accounts for.
    pub attribute: Option<Attribute<'a>>,
    pub sent: Option<Link<'a>>,
    pub returned: Option<Link<'a>>,
    /// As the API had it before the first write.
    pub earlier: Option<Link<'a>>,
    /// A later read that has the fields that were sent beside this one, but lacks it.
    pub omitted_by: Option<&'a Message<'a>>,
}

impl Trace<'_> {
    pub fn is_configured(&self) -> bool {
        self.attribute.is_some_and(|attribute| attribute.configured)
    }

    /// One of its values on one line. A long one is shown where the steps first differ.
    pub fn show(&self, field: &Field) -> String {
        let (wanted, stored) = self
            .attribute
            .map_or((None, None), |own| (own.wanted, own.stored));
        let on_wire = [self.sent, self.returned].map(|link| link.map(|link| link.field));
        let mut steps = [wanted, on_wire[0], on_wire[1], stored]
            .into_iter()
            .flatten();
        let focus = steps
            .next()
            .and_then(|first| steps.find_map(|later| first.parting_from(later)));
        field.show_from(focus.unwrap_or(0), self.is_sensitive())
    }

    /// A line of its trail.
    pub fn entry(&self, step: Step, link: Link) -> TrailEntry {
        let (label, name) = (&link.message.label, &link.field.name().text);
        let within = if link.field.origin == Origin::Embedded {
            "   (within a JSON text)"
        } else {
            ""
        };
        let text = format!("{label}   \"{name}\": {}{within}", self.show(link.field));
        TrailEntry {
            place: Some(link.place()),
            ..TrailEntry::new(step, Some(link.message.digest.id), text)
        }
    }

    pub fn is_sensitive(&self) -> bool {
        self.attribute.is_some_and(|attribute| attribute.sensitive)
    }
}

/// For each side, the column on the wire that an attribute's value was seen to go to.
pub type SeenColumns = [HashMap<Fingerprint, Fingerprint>; 2];

type ReadBacks<'a> = HashMap<*const Field, ReadBack<'a>>;

/// The trace of every attribute, and of every other field that was sent. `kind` has the words of
/// the resource's type.
pub fn follow<'a>(
    steps: Option<&'a Steps<'a>>,
    traffic: &'a ResourceTraffic<'a>,
    kind: &[Fingerprint],
    seen: Option<&SeenColumns>,
) -> Vec<Trace<'a>> {
    let mut read_backs = ReadBacks::default();
    for write in traffic.settings() {
        let found = read_back::of(write, traffic, &Hints { kind, seen: None });
        read_backs.extend(write.fields.iter().map(std::ptr::from_ref).zip(found));
    }
    let (mut traces, mut claimed) = (Vec::new(), HashSet::default());
    if let Some(steps) = steps {
        let search = Search { steps, kind, seen };
        let sent = search.links(traffic.settings());
        let returned = search.links(traffic.echoes.iter().chain(&traffic.reads));
        let earlier = search.links(traffic.earlier.iter().filter(|answer| answer.is_identified));
        claimed.extend(
            sent.iter()
                .flatten()
                .filter(|link| link.is_sure())
                .map(|link| (link.message.digest.id, link.field.column())),
        );
        for (index, attribute) in steps.attributes().into_iter().enumerate() {
            let [sent, returned, earlier] = [&sent, &returned, &earlier]
                .map(|all| all.get(index).map_or(&[][..], Vec::as_slice));
            traces.push(of_attribute(
                attribute,
                sent,
                returned,
                earlier,
                &read_backs,
            ));
        }
    }
    traces.extend(of_other_fields(traffic, &claimed, &read_backs));
    traces
}

/// For the fields whose request and column no attribute has `claimed`. Of several requests that set one, the last counts.
fn of_other_fields<'a>(
    traffic: &'a ResourceTraffic<'a>,
    claimed: &HashSet<(ExchangeId, Fingerprint)>,
    read_backs: &ReadBacks<'a>,
) -> Vec<Trace<'a>> {
    let (mut traces, mut superseded) = (Vec::new(), HashSet::default());
    for message in traffic.settings().rev() {
        for field in message.fields.iter().filter(|field| field.is_in_body()) {
            if superseded.contains(&field.name().key())
                || claimed.contains(&(message.digest.id, field.column()))
            {
                continue;
            }
            let sent = Link {
                message,
                field,
                basis: Basis::Name,
                certainty: Certainty::Named,
                comparison: Comparison::Same,
            };
            let read_back = read_backs[&sent.address()];
            traces.push(Trace {
                attribute: None,
                sent: Some(sent),
                returned: read_back.returned,
                earlier: read_back.earlier,
                omitted_by: read_back.omitted_by,
            });
        }
        superseded.extend(message.fields.iter().map(|field| field.name().key()));
    }
    traces
}

fn of_attribute<'a>(
    attribute: Attribute<'a>,
    sent: &[Link<'a>],
    returned: &[Link<'a>],
    earlier: &[Link<'a>],
    read_backs: &ReadBacks<'a>,
) -> Trace<'a> {
    let returned = link::best(returned.iter().copied());
    // What counts is the last write, unless the API ended up with the right value anyway.
    let contradicts = |link: &Link| link.is_by_name() && link.comparison.is_different();
    let overwritten = sent
        .last()
        .filter(|last| contradicts(last) && returned.as_ref().is_some_and(contradicts));
    let sent = overwritten
        .copied()
        .or_else(|| link::best(sent.iter().copied()));
    let on_wire = sent
        .and_then(|sent| read_backs.get(&sent.address()))
        .copied()
        .unwrap_or_default();
    // An answer may have the field under the request's name for it, and not the attribute's.
    let by_wire = on_wire
        .returned
        .filter(|_| sent.is_some_and(|sent| sent.is_sure()) || returned.is_none());
    let returned = link::best(by_wire.into_iter().chain(returned));
    Trace {
        attribute: Some(attribute),
        sent,
        returned,
        earlier: on_wire
            .earlier
            .filter(|_| sent.is_some_and(|sent| sent.is_sure()))
            .or_else(|| link::best(earlier.iter().copied())),
        omitted_by: on_wire
            .omitted_by
            .filter(|_| returned.is_none_or(|link| !link.is_read())),
    }
}

struct Search<'a, 's> {
    steps: &'a Steps<'a>,
    kind: &'s [Fingerprint],
    seen: Option<&'s SeenColumns>,
}

impl<'a> Search<'a, '_> {
    /// For each attribute, its links into the messages, in their order.
    ///
    /// An answer about something else, such as the caller's own token, can share a field's name with
    /// the resource. So an answer that is not known to be the object's may only confirm a value.
    fn links(&self, messages: impl Iterator<Item = &'a Message<'a>>) -> Vec<Vec<Link<'a>>> {
        let probes = &self.steps.probes;
        let mut all = vec![Vec::new(); probes.len()];
        for message in messages.filter(|message| !probes.is_empty() && !message.fields.is_empty()) {
            let hints = Hints {
                kind: self.kind,
                seen: self.seen.map(|seen| &seen[message.side as usize]),
            };
            let links = link::find(probes, message, &hints, &|row| self.steps.is_set(row));
            let is_own = message.side == Side::Request
                || message.is_identified
                || read_back::mostly_agree(probes, &links);
            for (own, link) in all.iter_mut().zip(links) {
                own.extend(
                    link.filter(|link| {
                        is_own || (link.comparison.is_same() && !link.field.is_zero())
                    }),
                );
            }
        }
        all
    }
}
