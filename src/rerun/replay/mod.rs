//! Chooses the recorded answer to a live request, and pairs the exchanges of two runs.
//!
//! A *call* is a request reduced to its meaning. A *variable* is a piece of recorded text that may
//! be another in this run: a masked secret, or a value that the client generated. Recorded
//! requests with one meaning form a *class*, whose answers are served in order.

mod added;
mod bindings;
mod call;
mod catalog;
mod clock;
mod fates;
mod miss;
mod order;
mod reply;
pub mod runs;
mod secrets;
mod variables;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use regex::Regex;

use crate::model::exchange::{Exchange, ExchangeId, Request, Response};
use crate::model::resource::{Phase, ResourceChange};
use crate::model::traffic::{Summary, Traffic};
use bindings::{Bindings, Pairs};
pub use call::{Call, locate};
use catalog::RequestCatalog;
pub use fates::{Fate, JudgedRun, ReplayComparison, Shortfall};
pub use miss::{Miss, MissCause};
pub use reply::refusal;
use secrets::MaskedSteps;
use variables::Lexicon;

/// Finding the nearest request takes a look at the whole recording, so further misses are only
/// counted.
const MISSES_EXPLAINED: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct ReplayOptions {
    /// Answer a repeated read with the last answer before the next write.
    pub skip_polls: bool,
    /// Give a request that has no equal the answer of the nearest one.
    pub lenient: bool,
    /// Text that the client makes up anew in each run, beyond the built-in kinds.
    pub generated: Vec<Regex>,
}

/// What to do with a live request.
#[derive(Clone, Debug, Default)]
pub struct Served {
    /// Its body is as it goes on the wire. `None` drops the connection.
    pub response: Option<Response>,
    /// The connection broke before the response was whole.
    pub cut_short: bool,
    /// How long the recorded exchange took.
    pub took: Duration,
}

/// How a replay went.
#[derive(Clone, Debug, Default)]
pub struct ReplayOutcome {
    pub answered: usize,
    pub missed: usize,
    /// How many of those that were answered got the answer to another request.
    pub substituted: usize,
    /// For each live request, the recorded exchange whose answer it got.
    pub served: HashMap<ExchangeId, ExchangeId>,
    /// One for each distinct request, up to a limit.
    pub misses: Vec<Miss>,
    /// Recorded writes that never came.
    pub unplayed: Vec<ExchangeId>,
    /// Where the client got a placeholder in place of a value: attributes, or else exchanges.
    pub masked: BTreeSet<String>,
}

pub struct Player<T> {
    traffic: T,
    skip_polls: bool,
    lenient: bool,
    /// The class that stands in for the call with each fingerprint.
    stand_ins: HashMap<u64, (usize, MissCause)>,
    /// The classes that were asked for as they were recorded.
    asked: HashSet<usize>,
    /// The refusals that were given, each with the instance that got it.
    refusals: HashSet<(ExchangeId, Option<String>)>,
    bindings: Bindings,
    catalog: RequestCatalog,
    masked_steps: MaskedSteps,
    /// The attributes that came out masked; `None` until the tap has shown a provider call.
    masked_attributes: Option<BTreeSet<String>>,
    outcome: ReplayOutcome,
    /// Where in `outcome.misses` the call with each fingerprint is.
    explained: HashMap<u64, usize>,
}

impl<T: Traffic> Player<T> {
    pub fn new(traffic: T, options: &ReplayOptions) -> Result<Self, regex::Error> {
        let mut bindings = Bindings::new(Lexicon::new(&options.generated, traffic.resources())?);
        Ok(Self {
            catalog: RequestCatalog::new(&traffic, &mut bindings),
            masked_steps: MaskedSteps::new(traffic.resources(), bindings.lexicon()),
            masked_attributes: None,
            traffic,
            skip_polls: options.skip_polls,
            lenient: options.lenient,
            stand_ins: HashMap::new(),
            asked: HashSet::new(),
            refusals: HashSet::new(),
            bindings,
            outcome: ReplayOutcome::default(),
            explained: HashMap::new(),
        })
    }

    pub fn answer(&mut self, request: &Request) -> Served {
        let live = Call::new(request);
        let found = self.catalog.find(&live, &self.traffic, &self.bindings);
        self.asked.extend(found.as_ref().map(|(class, _)| *class));
        let found = found
            .map(|(class, pairs)| (class, pairs, None))
            .or_else(|| self.stand_in(&live));
        let taken = found.and_then(|(class, pairs, differences)| {
            let recorded = self.take(class, pairs, &live)?;
            let is_retried = self.is_new_retry(class, &recorded, request);
            Some((
                recorded,
                differences.or(is_retried.then_some(MissCause::Retried)),
            ))
        });
        let Some((recorded, differences)) = taken else {
            let improvised = self.lenient.then(|| self.improvise(request, &live));
            return improvised
                .flatten()
                .unwrap_or_else(|| self.miss(request, &live, None));
        };
        match reply::replayed(&recorded, request, &self.bindings) {
            Ok(mut served) => {
                self.outcome.answered += 1;
                self.outcome.served.insert(request.id, recorded.id());
                if let Some(differences) = differences {
                    self.note_substitute(request, &live, (recorded.id(), differences), &mut served);
                }
                let content = recorded.response.as_ref().map(|r| &r.body.content[..]);
                if self.bindings.leaves_masked(content.unwrap_or_default()) {
                    self.outcome
                        .masked
                        .insert(format!("the answer to {}", recorded.id()));
                }
                served
            }
            Err(cause) => self.miss(request, &live, Some((recorded.id(), cause))),
        }
    }

    /// Takes note of a live call from Terraform to a provider, with its secrets in it. A plan gets
    /// what the recorded one remembered of earlier runs.
    pub fn observe(&mut self, live: &mut ResourceChange) {
        if live.phase == Phase::Plan && live.address.is_some() {
            let mut plans = self
                .traffic
                .resources()
                .iter()
                .filter(|own| !own.remembered.is_empty());
            if let Some(plan) =
                plans.find(|own| own.address == live.address && own.unit == live.unit)
            {
                live.remembered.clone_from(&plan.remembered);
            }
        }
        let found = self
            .masked_steps
            .counterparts(live, self.bindings.lexicon());
        self.bindings.see(found);
        let masked = self.masked_attributes.get_or_insert_default();
        masked.extend(secrets::masked_attributes(live));
    }

    pub fn outcome(&self) -> ReplayOutcome {
        ReplayOutcome {
            unplayed: self.catalog.unplayed_writes(),
            masked: (self.masked_attributes.as_ref())
                .unwrap_or(&self.outcome.masked)
                .clone(),
            ..self.outcome.clone()
        }
    }

    /// In a lenient replay, the nearest class with the same method, and how the call differs from it.
    fn stand_in(&mut self, live: &Call) -> Option<(usize, Pairs, Option<MissCause>)> {
        let fingerprint = live.fingerprint();
        if self.lenient && !self.stand_ins.contains_key(&fingerprint) {
            let nearest = miss::nearest(live, &self.catalog, &self.traffic, &self.bindings)?;
            self.stand_ins.insert(fingerprint, nearest);
        }
        let (class, cause) = self.stand_ins.get(&fingerprint)?;
        let recorded = catalog::load(&self.traffic, self.catalog.classes()[*class].first)?;
        if added::is_another_call(live, &recorded, cause, self.asked.contains(class)) {
            return None;
        }
        let pairs = self.bindings.fit(recorded, live).into_partial_pairs();
        Some((*class, pairs, Some(cause.clone())))
    }

    /// In a lenient replay, whether the client asks again after a refusal that it took for final then.
    fn is_new_retry(&mut self, class: usize, recorded: &Exchange, request: &Request) -> bool {
        let Some(status) = recorded
            .status()
            .filter(|status| self.lenient && *status >= 400)
        else {
            return false;
        };
        let is_alike = |id: &ExchangeId| {
            self.traffic
                .summary(*id)
                .is_some_and(|own| own.status == Some(status))
        };
        self.catalog.classes()[class]
            .answers()
            .filter(is_alike)
            .count()
            == 1
            && !self
                .refusals
                .insert((recorded.id(), request.instance.clone()))
    }

    /// For a call that is none of the recorded ones.
    fn improvise(&mut self, request: &Request, live: &Call) -> Option<Served> {
        let (model, is_whole) = added::model(request, live, &self.catalog, &self.traffic)?;
        let mut served = match is_whole {
            true => reply::replayed(&model, request, &self.bindings).ok()?,
            false => reply::empty(&model, request),
        };
        self.outcome.answered += 1;
        self.note_substitute(
            request,
            live,
            (model.id(), MissCause::Added { is_whole }),
            &mut served,
        );
        Some(served)
    }

    fn note_substitute(
        &mut self,
        request: &Request,
        live: &Call,
        source: (ExchangeId, MissCause),
        served: &mut Served,
    ) {
        self.outcome.substituted += 1;
        self.list(request, live, Some(source), true);
        if let Some(response) = &mut served.response {
            let header = (Response::REPLAY_HEADER.into(), Response::SUBSTITUTED.into());
            response.headers.0.push(header);
        }
    }

    /// The exchange whose turn it is, with its variables bound to those of the live call.
    fn take(&mut self, class: usize, mut pairs: Pairs, live: &Call) -> Option<Exchange> {
        let id = self.catalog.advance(class, live.time, self.skip_polls)?;
        let recorded = self.traffic.exchange(id)?;
        let call = Call::new(&recorded.request);
        pairs.extend(call.tokens().into_iter().zip(live.tokens()));
        self.bindings.echo_times(&call, live);
        self.bind(pairs);
        let mut found = Vec::new();
        secrets::align(&call.parts["body"], &live.parts["body"], &mut found);
        self.bindings.see_if_bound_alike(found);
        Some(recorded)
    }

    fn bind(&mut self, pairs: Vec<(String, String)>) {
        let changed = self.bindings.bind(pairs);
        self.catalog.rekey(&changed, &self.traffic, &self.bindings);
    }

    fn miss(
        &mut self,
        request: &Request,
        live: &Call,
        unanswered: Option<(ExchangeId, MissCause)>,
    ) -> Served {
        self.outcome.missed += 1;
        let miss = self.list(request, live, unanswered, false);
        reply::refusal(request, live, &miss::message(miss))
    }

    /// Counts a request that has no equal, and returns its entry unless the list is full.
    fn list(
        &mut self,
        request: &Request,
        live: &Call,
        nearest: Option<(ExchangeId, MissCause)>,
        is_answered: bool,
    ) -> Option<&Miss> {
        let misses = &mut self.outcome.misses;
        let fingerprint = live.fingerprint();
        if misses.len() < MISSES_EXPLAINED && !self.explained.contains_key(&fingerprint) {
            let nearest = nearest.or_else(|| {
                let (class, cause) =
                    miss::nearest(live, &self.catalog, &self.traffic, &self.bindings)?;
                Some((self.catalog.classes()[class].first, cause))
            });
            self.explained.insert(fingerprint, misses.len());
            misses.push(Miss {
                request: request.id,
                times: 0,
                is_answered,
                nearest,
            });
        }
        let miss = misses.get_mut(*self.explained.get(&fingerprint)?)?;
        miss.times += 1;
        Some(miss)
    }
}

/// The exchanges in the order that they began, without tunnels that were never opened.
fn in_order(traffic: &impl Traffic) -> impl Iterator<Item = Exchange> {
    let requests = traffic.summaries().iter();
    let mut requests: Vec<&Summary> = requests.filter(|s| &*s.method != "CONNECT").collect();
    requests.sort_by_key(|summary| summary.started);
    requests.into_iter().filter_map(|s| traffic.exchange(s.id))
}
