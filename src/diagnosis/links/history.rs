//! What earlier applies have shown of each attribute, for judging later calls.

use foldhash::{HashMap, HashSet};

use super::Trace;
use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::fields::Field;
use crate::diagnosis::finding::TrailEntry;
use crate::diagnosis::links::attribute::Attribute;
use crate::diagnosis::links::pairing::Fit;
use crate::diagnosis::links::traffic::ResourceTraffic;
use crate::wire::value::{self, Fingerprint, fingerprint};

#[derive(Default)]
pub struct History {
    /// The attributes that were seen on the wire, by resource type and path.
    sent: HashSet<Fingerprint>,
    /// By resource and path, where a later plan is known.
    applied: HashMap<(usize, Fingerprint), Applied>,
}

/// How the last apply dealt with an attribute.
#[derive(Clone)]
pub struct Applied {
    wanted: Fingerprint,
    /// The request that had it, or that lacked it.
    pub request: Option<TrailEntry>,
    /// `None` if that cannot be told.
    pub was_sent: Option<bool>,
    /// An answer during the apply had the value.
    pub was_returned: bool,
}

impl History {
    pub fn remember(&mut self, call: &ResourceCall, traffic: &ResourceTraffic, traces: &[Trace]) {
        // Without the tap, a resource with no write may be one whose provider logs none.
        let is_all_seen =
            traffic.whole && (call.change.source.is_tap() || !traffic.writes.is_empty());
        for trace in traces {
            let Some(attribute) = trace.attribute else {
                continue;
            };
            if trace.sent.is_some_and(|sent| sent.fit >= Fit::Words) {
                self.sent.insert(fingerprint((
                    &call.change.type_name,
                    attribute.field.path(),
                )));
            }
            if call.next_plan.is_some() && (attribute.configured || attribute.changes()) {
                let is_mentioned = || {
                    attribute.wanted.is_some_and(|wanted| {
                        wanted.values().any(|value| traffic.mentions(value))
                            && wanted.is_distinctive()
                    })
                };
                let applied = Applied {
                    wanted: spelling(attribute.wanted),
                    request: trace.sent_entry(traffic, traces),
                    was_sent: match trace.sent {
                        Some(sent) => (sent.agrees && sent.fit > Fit::Guess).then_some(true),
                        None => (is_all_seen && !is_mentioned()).then_some(false),
                    },
                    was_returned: trace
                        .returned
                        .is_some_and(|seen| seen.agrees && seen.message.digest.is_read()),
                };
                self.applied
                    .insert((call.resource, attribute.field.path()), applied);
            }
        }
    }

    /// Another resource of this type had this attribute sent.
    pub fn is_sent_by_peer(&self, call: &ResourceCall, attribute: &Attribute) -> bool {
        self.sent.contains(&fingerprint((
            &call.change.type_name,
            attribute.field.path(),
        )))
    }

    /// `None` unless an earlier apply was to set the very value that is wanted now.
    pub fn applied(&self, call: &ResourceCall, attribute: &Attribute) -> Option<Applied> {
        let applied = self.applied.get(&(call.resource, attribute.field.path()))?;
        (applied.wanted == spelling(attribute.wanted) && !attribute.unknown)
            .then(|| applied.clone())
    }
}

fn spelling(field: Option<&Field>) -> Fingerprint {
    fingerprint(Vec::from_iter(
        field.into_iter().flat_map(Field::values).map(value::text),
    ))
}
