//! What earlier applies have shown of each attribute, for judging later calls.

use foldhash::HashMap;

use super::attribute::Attribute;
use super::link::Certainty;
use super::trace::{SeenColumns, Trace};
use super::traffic::ResourceTraffic;
use crate::diagnosis::calls::timeline::ResourceCall;
use crate::diagnosis::fields::Field;
use crate::diagnosis::finding::{Step, TrailEntry};
use crate::wire::value::{self, Comparison, Fingerprint, fingerprint};

#[derive(Default)]
pub struct History {
    /// By resource type.
    seen: HashMap<String, SeenColumns>,
    /// By resource and attribute, where a later plan is known.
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
    /// A read during the apply had the value.
    pub was_returned: bool,
}

impl History {
    pub fn remember(&mut self, call: &ResourceCall, traffic: &ResourceTraffic, traces: &[Trace]) {
        let seen = self.seen.entry(call.change.type_name.clone()).or_default();
        // Without the tap, a resource with no write may be one whose provider logs none.
        let is_all_seen =
            traffic.whole && (call.change.source.is_tap() || !traffic.writes.is_empty());
        for trace in traces {
            let Some(attribute) = trace.attribute else {
                continue;
            };
            for link in trace.sent.into_iter().chain(trace.returned) {
                if link.is_sure()
                    && link.certainty == Certainty::Seen
                    && link.comparison == Comparison::Same
                    && attribute.configured
                {
                    seen[link.message.side as usize]
                        .insert(attribute.field.column(), link.field.column());
                }
            }
            if call.next_plan.is_none() || !(attribute.configured || attribute.changes()) {
                continue;
            }
            let is_mentioned = || {
                attribute
                    .wanted
                    .is_some_and(|wanted| traffic.mentions(wanted))
            };
            let applied = Applied {
                wanted: spelling(attribute.wanted),
                request: match trace.sent {
                    Some(sent) => Some(sent.entry(Step::Sent, attribute.sensitive)),
                    None => traffic
                        .likeliest_write(trace.returned)
                        .map(|write| write.entry_without_field()),
                },
                was_sent: match trace.sent {
                    Some(sent) => (sent.comparison.is_same()
                        && sent.certainty > Certainty::Guessed)
                        .then_some(true),
                    None => (is_all_seen && !is_mentioned()).then_some(false),
                },
                was_returned: trace
                    .returned
                    .is_some_and(|link| link.comparison.is_same() && link.is_read()),
            };
            self.applied
                .insert((call.resource, attribute.id()), applied);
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

    /// `None` unless an earlier apply was to set the very value that is wanted now.
    pub fn applied(&self, call: &ResourceCall, attribute: &Attribute) -> Option<Applied> {
        let applied = self.applied.get(&(call.resource, attribute.id()))?;
        (applied.wanted == spelling(attribute.wanted) && !attribute.unknown)
            .then(|| applied.clone())
    }
}

fn spelling(field: Option<&Field>) -> Fingerprint {
    fingerprint(Vec::from_iter(
        field.into_iter().flat_map(Field::items).map(value::text),
    ))
}
