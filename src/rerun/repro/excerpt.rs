//! The part of a recording that some of its resources need in order to be replayed.

use std::collections::{BTreeSet, HashSet};

use percent_encoding::percent_decode;

use crate::diagnosis::check::Report;
use crate::model::exchange::{Exchange, ExchangeId, Timestamp};
use crate::model::resource::{Mode, ResourceChange};
use crate::model::traffic::Traffic;
use crate::wire::operation::{self, Effect};

/// A shorter name would turn up by chance.
const SHORTEST_NAME: usize = 3;

pub struct RecordingExcerpt<'a> {
    /// The chosen calls, after those that configured their providers.
    pub calls: Vec<&'a ResourceChange>,
    pub exchanges: BTreeSet<ExchangeId>,
}

impl<'a> RecordingExcerpt<'a> {
    /// A provider logs in and looks things up once, during whichever resource's call comes first.
    /// So beside the exchanges of the `chosen` calls, this keeps all that their provider asked
    /// earlier and that is not about another resource.
    pub fn new(
        chosen: &[&'a ResourceChange],
        all: &'a [ResourceChange],
        traffic: &dyn Traffic,
        report: &Report,
    ) -> Self {
        let labels: HashSet<_> = chosen.iter().map(|change| report.label(change)).collect();
        let last_end = chosen.iter().filter_map(|c| Some(c.call()?.ended)).max();
        let is_by_same_provider = |change: &&ResourceChange| {
            let same = |own: &&ResourceChange| {
                own.provider == change.provider && command(own) == command(change)
            };
            chosen.iter().any(same)
        };
        let (mut calls, others): (Vec<_>, Vec<_>) = (all.iter().filter(is_by_same_provider))
            .filter(|change| !labels.contains(&report.label(change)))
            .partition(|change| change.mode == Mode::Provider);
        calls.extend(chosen);
        let instances: HashSet<_> = (calls.iter().chain(&others))
            .filter_map(|change| Some(&change.call()?.instance))
            .collect();

        let own = report
            .resources
            .iter()
            .filter(|own| labels.contains(&own.label));
        let last_own = own.flat_map(|own| &own.exchanges).max();
        let is_needed = |exchange: &Exchange| {
            let (request, time) = (&exchange.request, exchange.request.time);
            let owner = report.resource_of(exchange.id()).map(|owner| &owner.label);
            if owner.is_some_and(|label| labels.contains(label)) {
                return chosen.iter().any(|change| was_in_flight(change, time));
            }
            let is_in_reach = match last_end {
                Some(end) => {
                    time <= end
                        && request
                            .instance
                            .as_ref()
                            .is_some_and(|own| instances.contains(own))
                }
                // Without the plugin tap, only a resource's own values tie an exchange to it.
                None => owner.is_none() && Some(&exchange.id()) < last_own,
            };
            let mention = Mention::of(exchange);
            let is_for = |changes: &[&ResourceChange]| {
                let mut in_flight = changes.iter().filter(|change| was_in_flight(change, time));
                in_flight.any(|change| mention.names(change))
            };
            is_in_reach && (mention.is_read && is_for(chosen) || !is_for(&others))
        };
        let exchanges = traffic.exchanges().filter(is_needed);
        Self {
            exchanges: exchanges.map(|exchange| exchange.id()).collect(),
            calls,
        }
    }
}

/// The instances of one Terraform command share the start of their names.
fn command(change: &ResourceChange) -> Option<&str> {
    change.call()?.instance.split('-').next()
}

/// A change from a plan file has no time, so it may have been.
pub fn was_in_flight(change: &ResourceChange, time: Timestamp) -> bool {
    change
        .call()
        .is_none_or(|call| (call.started..=call.ended).contains(&time))
}

/// The text of an exchange in which it may name its object.
pub struct Mention {
    text: String,
    is_read: bool,
}

impl Mention {
    pub fn of(exchange: &Exchange) -> Self {
        let request = &exchange.request;
        let body = crate::wire::body::decode(&request.headers, &request.body).value;
        let is_read = operation::identify(request, body.as_ref()).effect == Effect::Read;
        // The answer to a read may list everything.
        let answer = exchange.response.as_ref().filter(|_| !is_read);
        let answer = answer.map_or(&[][..], |response| &response.body.content);
        let parts = [
            request.url.target().as_bytes(),
            &request.body.content,
            answer,
        ];
        let text = percent_decode(&parts.join(&b'\n'))
            .decode_utf8_lossy()
            .into_owned();
        Self { text, is_read }
    }

    fn names(&self, change: &ResourceChange) -> bool {
        let steps = [&change.configured, &change.prior, &change.new];
        let attributes = steps
            .into_iter()
            .filter_map(|step| step.value.as_object())
            .flatten();
        let naming = attributes
            .filter(|(key, _)| matches!(&***key, "id" | "name" | "path") || key.ends_with("_name"));
        let mut names = naming.filter_map(|(_, value)| value.as_str());
        names.any(|name| name.len() >= SHORTEST_NAME && self.text.contains(name))
    }
}
