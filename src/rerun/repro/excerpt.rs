//! The part of a recording that some of its resources need in order to be replayed.
//!
//! A provider logs in and looks things up once, during whichever resource's call comes first. So a
//! neighbour's call may have made an exchange that is needed, and is told from its own by what it names.

use std::collections::{BTreeSet, HashSet};

use percent_encoding::percent_decode;

use crate::diagnosis::check::Report;
use crate::mask::ShownTexts;
use crate::model::event::Event;
use crate::model::exchange::{Exchange, ExchangeId, Timestamp};
use crate::model::resource::{Mode, ProviderSetup, ResourceChange};
use crate::model::traffic::Traffic;
use crate::wire::operation::{self, Effect};
use crate::wire::value::name::{self, Words};
use crate::wire::value::{contains_word, placeholder};
use crate::wire::walk;

/// A shorter name would turn up by chance.
const SHORTEST_NAME: usize = 3;
/// The last words of the attributes that say which object is meant.
const NAMING: Words = Words("alias arn bucket email id identifier key name path url username");

pub struct RecordingExcerpt {
    /// The chosen calls, after those that configured their providers.
    pub calls: Vec<ResourceChange>,
    /// Those that the chosen resources are known to have made.
    pub own: BTreeSet<ExchangeId>,
    /// The logins and look-ups that they seem to need.
    pub shared: BTreeSet<ExchangeId>,
    /// All else that their providers had asked by then.
    pub spare: BTreeSet<ExchangeId>,
}

impl RecordingExcerpt {
    pub fn new(
        chosen: &[&ResourceChange],
        all: &[ResourceChange],
        traffic: &dyn Traffic,
        report: &Report,
    ) -> Self {
        let labels: HashSet<_> = chosen.iter().map(|change| report.label(change)).collect();
        let instances: HashSet<_> = chosen.iter().map(|change| instance(change)).collect();
        let (configuring, neighbours): (Vec<_>, Vec<_>) = (all.iter())
            .filter(|change| {
                instances.contains(&instance(change)) && !labels.contains(&report.label(change))
            })
            .partition(|change| change.mode == Mode::Provider);
        let calls = configuring.iter().chain(chosen);
        let mut excerpt = Self {
            calls: calls
                .map(|call| without_neighbours_options(call, chosen))
                .collect(),
            own: BTreeSet::new(),
            shared: BTreeSet::new(),
            spare: BTreeSet::new(),
        };
        let own_reports = report
            .resources
            .iter()
            .filter(|own| labels.contains(&own.label));
        let last_own = own_reports.flat_map(|own| &own.exchanges).max();
        let last_end = chosen
            .iter()
            .filter_map(|own| Some(own.call()?.ended))
            .max();
        let mut looked_up = HashSet::new();
        for summary in traffic.summaries() {
            let Some(exchange) = traffic.exchange(summary.id) else {
                continue;
            };
            let (id, request) = (summary.id, &exchange.request);
            let owner = report.resource_of(id).map(|owner| &owner.label);
            let is_in_flight = |change: &&ResourceChange| {
                was_in_flight(change, request.time)
                    && instance(change).is_none_or(|own| request.instance.as_ref() == Some(own))
            };
            if owner.is_some_and(|label| labels.contains(label)) {
                let is_of_command = chosen.iter().any(|own| was_in_flight(own, request.time));
                excerpt.own.extend(is_of_command.then_some(id));
                continue;
            }
            let is_in_reach = match last_end {
                Some(end) => request.time <= end && instances.contains(&request.instance.as_ref()),
                // Without the plugin tap, only a resource's own values tie an exchange to it.
                None => owner.is_none() && Some(&id) < last_own,
            };
            if !is_in_reach {
                continue;
            }
            let [ours, theirs] = [chosen, &neighbours]
                .map(|calls| Vec::from_iter(calls.iter().copied().filter(is_in_flight)));
            let asked = (
                request.instance.clone(),
                &summary.method,
                summary.url.to_string(),
                summary.request_digest,
            );
            let is_shared = theirs.is_empty()
                || !Mention::of(&exchange).is_neighbours(&ours, &theirs)
                    && (looked_up.insert(asked) || !ours.is_empty());
            match is_shared {
                true => excerpt.shared.insert(id),
                false => excerpt.spare.insert(id),
            };
        }
        excerpt.add_logins(traffic);
        excerpt
    }

    pub fn exchanges(&self) -> impl Iterator<Item = ExchangeId> {
        self.own.union(&self.shared).copied()
    }

    /// Returns the texts that it shows, of its own set-ups and of the `others`.
    pub fn withhold_unshown_settings(
        &mut self,
        others: &[ProviderSetup],
        traffic: &dyn Traffic,
    ) -> ShownTexts {
        let exchanges = self.exchanges().filter_map(|id| traffic.exchange(id));
        let calls = self.calls.iter().filter(|call| call.mode != Mode::Provider);
        let events = exchanges
            .flat_map(Event::of)
            .chain(calls.map(|call| Event::Resource(call.clone().into())));
        let setups = self.calls.iter().filter_map(|call| call.setup.as_deref());
        let shown = ShownTexts::search(
            setups.chain(others),
            events.flat_map(|event| serde_json::to_vec(&event)),
        );
        for setup in self.calls.iter_mut().flat_map(|call| &mut call.setup) {
            shown.withhold_others(setup);
        }
        shown
    }

    /// An answer that first gave a secret which a kept request has in a header is a login, whatever it names.
    fn add_logins(&mut self, traffic: &dyn Traffic) {
        let presented = |exchange: &Exchange| {
            let values = exchange
                .request
                .headers
                .iter()
                .map(|(_, value)| value.as_bytes());
            Vec::from_iter(
                values
                    .flat_map(placeholder::all_in)
                    .map(|(_, secret)| secret),
            )
        };
        let kept = self.exchanges().filter_map(|id| traffic.exchange(id));
        let mut needed = HashSet::<_>::from_iter(kept.flat_map(|own| presented(&own)));
        let all = BTreeSet::from_iter(self.exchanges().chain(self.spare.iter().copied()));
        for exchange in all.into_iter().filter_map(|id| traffic.exchange(id)) {
            let sent =
                placeholder::all_in(&exchange.request.body.content).map(|(_, secret)| secret);
            for secret in sent.chain(presented(&exchange)) {
                needed.remove(&secret);
            }
            let answer = exchange.response.iter().map(|own| &own.body.content);
            let given = answer.flat_map(|content| placeholder::all_in(content));
            if given.filter(|(_, secret)| needed.remove(secret)).count() > 0
                && self.spare.remove(&exchange.id())
            {
                self.shared.insert(exchange.id());
            }
        }
    }
}

fn instance(change: &ResourceChange) -> Option<&String> {
    Some(&change.call()?.instance)
}

/// An option such as `-target` has an address.
fn without_neighbours_options(call: &ResourceChange, chosen: &[&ResourceChange]) -> ResourceChange {
    let mut call = call.clone();
    if let Some(setup) = &mut call.setup {
        setup.command.retain(|word| {
            let address = word
                .split_once('=')
                .map(|(_, value)| value)
                .filter(|value| value.contains('.'));
            address.is_none() || chosen.iter().any(|own| own.address.as_deref() == address)
        });
    }
    call
}

/// A change from a plan file has no time, so it may have been.
fn was_in_flight(change: &ResourceChange, time: Timestamp) -> bool {
    change
        .call()
        .is_none_or(|call| (call.started..=call.ended).contains(&time))
}

/// The text of an exchange in which it may name an object.
struct Mention {
    request: String,
    answer: String,
    is_read: bool,
}

impl Mention {
    fn of(exchange: &Exchange) -> Self {
        let request = &exchange.request;
        let body = crate::wire::body::decode(&request.headers, &request.body).value;
        let answer = exchange.response.as_ref();
        let text = |bytes: &[u8]| percent_decode(bytes).decode_utf8_lossy().into_owned();
        Self {
            // S3 has the bucket in the host.
            request: text(
                &[request.url.to_string().as_bytes(), &request.body.content].join(&b'\n'),
            ),
            answer: text(answer.map_or(&[], |response| &response.body.content)),
            is_read: operation::identify(request, body.as_ref()).effect == Effect::Read,
        }
    }

    /// Given the calls that were in flight. A name that both have, as a queue and its policy do, tells nothing.
    fn is_neighbours(&self, ours: &[&ResourceChange], theirs: &[&ResourceChange]) -> bool {
        let own_names = Vec::from_iter(ours.iter().flat_map(|change| names(change)));
        let mut other_names = Vec::from_iter(theirs.iter().flat_map(|change| names(change)));
        other_names.retain(|name| !own_names.iter().any(|own| contains_word(own, name)));
        let has = |text: &str, names: &[&str]| names.iter().any(|name| contains_word(text, name));
        if self.is_read {
            // The answer to a read may list everything.
            return has(&self.request, &other_names)
                || !has(&self.request, &own_names) && has(&self.answer, &other_names);
        }
        for change in theirs {
            walk::each_leaf(&change.configured.value, &mut |_, leaf| {
                other_names.extend(leaf.as_str().filter(|text| text.len() >= SHORTEST_NAME));
            });
        }
        has(&self.request, &other_names) || has(&self.answer, &other_names)
    }
}

fn names(change: &ResourceChange) -> impl Iterator<Item = &str> {
    let steps = [&change.configured, &change.prior, &change.new];
    let attributes = steps.into_iter().filter_map(|step| step.value.as_object());
    let naming = attributes
        .flatten()
        .filter(|(key, _)| name::ends_with(key, NAMING));
    let texts = naming.filter_map(|(_, value)| value.as_str());
    texts.filter(|text| text.len() >= SHORTEST_NAME)
}
