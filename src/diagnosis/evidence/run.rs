//! What is known of a whole run, and the walk that shows each call's evidence to the rules.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Evidence, loading, race};
use crate::diagnosis::calls::digest::Digest;
use crate::diagnosis::calls::ownership::profile::Profile;
use crate::diagnosis::calls::ownership::{Ownership, objects};
use crate::diagnosis::calls::timeline::{ResourceCall, Role, Timeline};
use crate::diagnosis::calls::triage::{self, Successes};
use crate::diagnosis::calls::{ownership, paging, unseen};
use crate::diagnosis::evidence::references::Directory;
use crate::diagnosis::evidence::workplaces::Workplaces;
use crate::diagnosis::finding::{Finding, Location};
use crate::diagnosis::links;
use crate::diagnosis::links::attribute::Steps;
use crate::diagnosis::links::collections::Collections;
use crate::diagnosis::links::history::History;
use crate::diagnosis::links::traffic::ResourceTraffic;
use crate::model::exchange::ExchangeId;
use crate::model::resource::{Mode, Phase, Provider, ResourceChange};
use crate::model::traffic::Traffic;
use crate::wire::decoded::DecodedExchange;
use crate::wire::value::Fingerprint;
use crate::wire::value::document;
use crate::wire::value::tree::scalars;
use crate::wire::value::{self, text_fingerprint};

/// What only the text of the configuration can tell.
pub trait Configuration: Send {
    /// Takes note of the folders that Terraform worked in.
    fn follow(&mut self, providers: &[Provider]);

    /// Where the attribute is written, or else its resource.
    fn locate(&self, unit: Option<&str>, address: &str, attribute: &str) -> Option<Location>;

    /// The user's own line that gives the attribute this value, if that is not where the attribute is written.
    fn locate_source(
        &self,
        unit: Option<&str>,
        address: &str,
        attribute: &str,
        value: Option<&str>,
    ) -> Option<Location>;

    /// The function, such as `timestamp`, by which the attribute gets a new value in each run.
    fn changing_function(&self, change: &ResourceChange, attribute: &str) -> Option<&'static str>;

    /// Whether it is a data source within a `check` block, whose failure Terraform only warns of.
    fn is_in_check_block(&self, change: &ResourceChange) -> bool;
}

/// What the API's descriptions say of single exchanges.
#[derive(Default)]
pub struct SchemaResults<'a> {
    /// One finding for each cause, with every exchange that shows it.
    pub breaches: &'a [Finding],
    /// The refused requests that were held against a description.
    pub checked_refusals: HashSet<ExchangeId>,
    /// The traffic is that of a test, which has passed whatever answer it ends on.
    pub is_of_suite: bool,
}

/// What is known of all the traffic, before any one resource is looked at.
pub struct Run<'a> {
    pub traffic: &'a dyn Traffic,
    /// Sorted by id.
    pub digests: &'a [Digest],
    pub timeline: Timeline<'a>,
    pub ownership: Ownership,
    pub configuration: Option<&'a dyn Configuration>,
    /// One for each call of the timeline.
    pub profiles: Vec<Profile>,
    /// The exchanges of each call of the timeline.
    pub owned: Vec<Vec<&'a Digest>>,
    /// What earlier calls have shown.
    pub history: RefCell<History>,
    /// The index of the last call that can ask what came before it.
    pub last_plan: Option<usize>,
    pub schemas: SchemaResults<'a>,
    /// The providers whose traffic never came through, each with its number of calls.
    pub unseen: IndexMap<&'a str, usize>,
    pub unread_pages: Vec<&'a Digest>,
    /// The provider processes that have a request on record.
    pub(super) recorded_instances: HashSet<Fingerprint>,
    /// For each resource, its first call that got an answer which was recorded for another request.
    pub(super) first_substitution: HashMap<usize, usize>,
    breaches_in: HashMap<ExchangeId, Vec<usize>>,
    configurers: OnceCell<HashMap<Fingerprint, Vec<usize>>>,
    holders: OnceCell<HashMap<Fingerprint, Vec<usize>>>,
    pub successes: Successes,
    pub(super) collections: Collections<'a>,
    directory: OnceCell<Directory>,
    workplaces: OnceCell<Workplaces>,
}

/// The label of each exchange's resource, where that is known, without any further diagnosis.
pub fn owners(traffic: &dyn Traffic) -> HashMap<ExchangeId, String> {
    let digests = digests(traffic);
    let run = Run::of_recording(&digests, traffic);
    let calls = run.timeline.calls.iter().zip(&run.owned);
    calls
        .flat_map(|(call, owned)| owned.iter().map(|digest| (digest.id, call.label())))
        .collect()
}

/// None if there is no resource to tie them to.
pub fn digests(traffic: &dyn Traffic) -> Vec<Digest> {
    let exchanges = traffic
        .exchanges()
        .take_while(|_| !traffic.resources().is_empty());
    exchanges
        .map(|exchange| Digest::new(&DecodedExchange::new(exchange), true))
        .collect()
}

impl<'a> Run<'a> {
    /// With no schemas, no configuration and no calls in flight.
    pub fn of_recording(digests: &'a [Digest], traffic: &'a dyn Traffic) -> Self {
        Self::new(
            digests,
            traffic.resources(),
            0,
            traffic,
            None,
            SchemaResults::default(),
        )
    }

    /// The last so many `changes` are `in_flight`.
    pub fn new(
        digests: &'a [Digest],
        changes: &'a [ResourceChange],
        in_flight: usize,
        traffic: &'a dyn Traffic,
        configuration: Option<&'a dyn Configuration>,
        schemas: SchemaResults<'a>,
    ) -> Self {
        let mut breaches_in = HashMap::<_, Vec<_>>::default();
        for (index, breach) in schemas.breaches.iter().enumerate() {
            breach
                .exchanges
                .iter()
                .for_each(|id| breaches_in.entry(*id).or_default().push(index));
        }
        let profiles: Vec<_> = changes.iter().map(Profile::new).collect();
        let finished = changes.len() - in_flight;
        let ownership = ownership::assign(digests, changes, finished, &profiles);
        let mut owned = vec![Vec::new(); changes.len()];
        for (digest, owner) in digests.iter().zip(&ownership.owners) {
            if let Some(owner) = owner {
                owned[owner.call].push(digest);
            }
        }
        let timeline = Timeline::new(changes, finished, &owned);
        let calls = timeline.calls.iter().rev();
        let substituted =
            calls.filter(|call| owned[call.index].iter().any(|digest| digest.is_substituted));
        Self {
            traffic,
            digests,
            first_substitution: substituted
                .map(|call| (call.resource, call.index))
                .collect(),
            timeline,
            ownership,
            configuration,
            profiles,
            owned,
            history: RefCell::default(),
            last_plan: changes
                .iter()
                .rposition(|change| change.phase == Phase::Plan),
            schemas,
            unseen: unseen::providers(&changes[..finished]),
            unread_pages: paging::unread(digests),
            recorded_instances: digests.iter().filter_map(Digest::instance).collect(),
            breaches_in,
            configurers: OnceCell::new(),
            holders: OnceCell::new(),
            successes: Successes::new(digests),
            collections: Collections::new(digests),
            directory: OnceCell::new(),
            workplaces: OnceCell::new(),
        }
    }

    /// Shows `judge` the evidence on each call of the timeline, and then on each other object.
    /// The refusals of a call in flight are judged only once the run has `ended`: a retry may yet get past them.
    pub fn examine(&'a self, ended: bool, judge: &mut dyn FnMut(&Evidence)) {
        // A refused request is read beside those of its kind that went through.
        let is_refused = |call: &&ResourceCall| {
            let mut own = self.owned[call.index].iter();
            own.any(|digest| !digest.is_read() && !digest.succeeded())
                && self.last_plan < Some(call.index)
        };
        let (refused, others): (Vec<_>, Vec<_>) = self.timeline.calls.iter().partition(is_refused);
        for call in others.into_iter().chain(refused) {
            let digests = &self.owned[call.index];
            let incidents = match call.is_finished || ended {
                true => triage::incidents(digests, Some(call), &self.successes),
                false => Vec::new(),
            };
            let traffic = match call.is_finished {
                true => loading::of_call(self, call, &incidents),
                false => ResourceTraffic::default(),
            };
            self.present(Some(call), digests, &incidents, &traffic, judge);
        }
        for digests in objects::group(self.digests, &self.ownership) {
            self.examine_object(&digests, judge);
        }
    }

    /// Shows `judge` a call in flight with the values that it has sent and read so far.
    pub fn examine_in_flight(&'a self, call: &ResourceCall, judge: &mut dyn FnMut(&Evidence)) {
        let traffic = loading::of_call(self, call, &[]);
        self.present(Some(call), &self.owned[call.index], &[], &traffic, judge);
    }

    /// With no configuration to go by, each write is judged by the reads up to the next one.
    fn examine_object(&'a self, digests: &[&'a Digest], judge: &mut dyn FnMut(&Evidence)) {
        let incidents = triage::incidents(digests, None, &self.successes);
        let (mut incidents, mut earlier) = (&incidents[..], &[][..]);
        for own in digests.chunk_by(|_, next| next.is_read()) {
            let count =
                incidents.partition_point(|incident| incident.digest.id <= own[own.len() - 1].id);
            let own_incidents = incidents.split_off(..count).unwrap_or_default();
            let traffic = loading::of_write(self, earlier, own, own_incidents);
            self.present(None, own, own_incidents, &traffic, judge);
            earlier = own;
        }
    }

    fn present(
        &'a self,
        call: Option<&ResourceCall>,
        digests: &[&Digest],
        incidents: &[triage::Incident],
        traffic: &ResourceTraffic,
        judge: &mut dyn FnMut(&Evidence),
    ) {
        let failure = triage::decisive(incidents, call);
        let was_refused = failure.is_some_and(|failure| !failure.digest.is_read());
        let finished = call.filter(|call| call.is_finished);
        let followed = call.filter(|call| call.is_finished || !traffic.writes.is_empty());
        let steps = followed.map(|call| Steps::new(call, &self.timeline, was_refused));
        let kind = call.map_or(&[][..], |call| &self.profiles[call.index].kind);
        let traces = {
            let history = self.history.borrow();
            links::follow(
                steps.as_ref(),
                traffic,
                kind,
                call.and_then(|call| history.seen_columns(call)),
            )
        };
        let breaches = digests
            .iter()
            .filter_map(|digest| self.breaches_in.get(&digest.id))
            .flatten();
        let breaches = BTreeSet::from_iter(breaches)
            .into_iter()
            .map(|&index| &self.schemas.breaches[index]);
        judge(&Evidence {
            breaches: &Vec::from_iter(breaches),
            run: self,
            call,
            digests,
            incidents,
            failure,
            traffic,
            traces: &traces,
            lost_race: finished.and_then(|call| race::lost(self, call, &traces)),
        });
        let Some(call) = finished else { return };
        let mut history = self.history.borrow_mut();
        if call.role == Role::Apply {
            history.learn_columns(call, &traces);
        }
        let is_import = call.is_import() && call.change.phase == Phase::Read;
        if (call.role == Role::Apply || is_import) && self.last_plan > Some(call.index) {
            history.remember(call, traffic, &traces);
        }
    }

    /// Whether the value stands in the exchange's path, as a whole segment or several.
    pub fn has_in_path(&self, digest: &Digest, value: &str) -> bool {
        self.traffic.summary(digest.id).is_some_and(|summary| {
            let path = percent_decode_str(summary.url.path()).decode_utf8_lossy();
            format!("{path}/").contains(&format!("/{value}/"))
        })
    }

    pub fn digest(&self, exchange: ExchangeId) -> Option<&'a Digest> {
        let index = self
            .digests
            .binary_search_by_key(&exchange, |digest| digest.id);
        self.digests.get(index.ok()?)
    }

    /// Such as `PUT /v1/keys/orders`.
    pub fn label(&self, exchange: ExchangeId) -> String {
        let summary = self.traffic.summary(exchange);
        summary.map(|summary| summary.label()).unwrap_or_default()
    }

    /// `other` has the id or name of `call`, or a path within it, as one key is within a folder of keys.
    pub fn refers_to(&self, other: &ResourceCall, call: &ResourceCall) -> bool {
        let is_within = |folder: &str| {
            let configured = scalars(Some(&other.change.configured.value));
            folder.ends_with('/')
                && configured.iter().any(|own| {
                    own.value
                        .as_str()
                        .is_some_and(|text| text.starts_with(folder))
                })
        };
        let mut keys = self.profiles[call.index].keys.iter();
        other.change.mode == Mode::Managed
            && (keys.any(|key| self.profiles[other.index].values.contains_key(key))
                || call.change.id().is_some_and(is_within))
    }

    pub fn workplaces(&self) -> &Workplaces {
        self.workplaces.get_or_init(|| Workplaces::of(self))
    }

    pub fn directory(&self) -> &Directory {
        self.directory.get_or_init(|| Directory::new(self.digests))
    }

    /// The reviews whose state has the value, from which another resource may have taken it.
    pub fn holders(&self, value: &Value) -> impl Iterator<Item = &ResourceCall<'a>> + use<'_, 'a> {
        let holders = self.holders.get_or_init(|| {
            let mut holders = HashMap::<_, Vec<_>>::default();
            for call in self
                .timeline
                .calls
                .iter()
                .filter(|call| call.role == Role::Review)
            {
                for scalar in scalars(Some(&call.change.prior.value)) {
                    holders
                        .entry(scalar.fingerprint())
                        .or_default()
                        .push(call.index);
                }
            }
            holders
        });
        let indexes = holders.get(&text_fingerprint(&value::text(value)));
        indexes
            .into_iter()
            .flatten()
            .map(|&index| &self.timeline.calls[index])
    }

    /// The calls whose configuration has the value, by its fingerprint alone or with its name.
    pub fn configurers(&self, value: Fingerprint) -> impl Iterator<Item = &ResourceCall<'a>> {
        let configurers = self.configurers.get_or_init(|| {
            let mut configurers = HashMap::<_, Vec<_>>::default();
            for call in self
                .timeline
                .calls
                .iter()
                .filter(|call| matches!(call.change.mode, Mode::Managed | Mode::Provider))
            {
                for scalar in scalars(Some(&call.change.configured.value)) {
                    let embedded = scalar.value.as_str().and_then(document::json);
                    for own in scalars(embedded.as_ref()).iter().chain([&scalar]) {
                        for key in [own.fingerprint(), own.named_fingerprint()] {
                            configurers.entry(key).or_default().push(call.index);
                        }
                    }
                }
            }
            configurers
        });
        configurers
            .get(&value)
            .into_iter()
            .flatten()
            .map(|&index| &self.timeline.calls[index])
    }
}
