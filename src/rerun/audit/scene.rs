//! The calls and exchanges of one trial, as a recording would have them.

use std::time::Duration;

use crate::diagnosis::check::Checker;
use crate::diagnosis::conformance::{Conformance, Policy};
use crate::diagnosis::finding::{Blame, Finding, Severity};
use crate::model::exchange::{Exchange, ExchangeId, Request, Response, Timestamp};
use crate::model::resource::{Mode, Phase, ProviderCall, ResourceChange, Source};
use crate::model::traffic::{Summary, Traffic};
use crate::spec::api::Catalog;

#[derive(Clone, Default)]
pub struct Scene {
    summaries: Vec<Summary>,
    pub exchanges: Vec<Exchange>,
    pub calls: Vec<ResourceChange>,
    /// It moves only with the events, so that no result depends on the machine's speed.
    clock: Timestamp,
    /// When the last call ended.
    idle_since: Timestamp,
    /// Terraform starts a provider anew for each command.
    instance: usize,
}

impl Scene {
    pub(super) fn of(exchanges: impl Iterator<Item = Exchange>) -> Self {
        let exchanges = Vec::from_iter(exchanges);
        Self {
            summaries: exchanges.iter().map(Summary::of).collect(),
            exchanges,
            ..Self::default()
        }
    }

    pub(super) fn next_command(&mut self) {
        self.instance += 1;
    }

    pub(super) fn add_exchange(&mut self, request: Request, response: Response) {
        let id = ExchangeId(self.exchanges.len() as u64 + 1);
        let instance = Some(self.instance.to_string());
        let exchange = Exchange {
            request: Request {
                id,
                time: self.tick(),
                instance,
                ..request
            },
            response: Some(Response {
                id,
                time: self.tick(),
                ..response
            }),
            failure: None,
        };
        self.summaries.push(Summary::of(&exchange));
        self.exchanges.push(exchange);
    }

    /// It made the exchanges since the last call.
    pub(super) fn add_call(&mut self, mut change: ResourceChange) {
        let prefix = if change.mode == Mode::Data {
            "data."
        } else {
            ""
        };
        change.address = Some(format!("{prefix}{}.audit", change.type_name));
        change.source = Source::Tap(ProviderCall {
            instance: self.instance.to_string(),
            started: self.idle_since,
            ended: self.tick(),
            used_proxy: true,
            may_return_secret: false,
        });
        self.idle_since = self.tick();
        self.calls.push(change);
    }

    /// Those of the last apply, or of a data source's read.
    pub(super) fn applied_exchanges(&self) -> impl Iterator<Item = &Exchange> {
        let mut calls = self.calls.iter();
        let last = calls.rfind(|own| own.phase == Phase::Apply || own.mode == Mode::Data);
        let span = last
            .and_then(ResourceChange::call)
            .map(|call| call.started..call.ended);
        let is_within = move |own: &&Exchange| {
            span.as_ref()
                .is_some_and(|span| span.contains(&own.request.time))
        };
        self.exchanges.iter().filter(is_within)
    }

    /// The errors and warnings for which the diagnosis blames the provider.
    pub(super) fn faults(&self) -> Vec<Finding> {
        let conformance = Conformance::new(Catalog::default(), Policy::default());
        let mut findings = Checker::new(conformance, Vec::new())
            .report(self, true)
            .findings;
        findings.retain(|own| own.blame == Blame::Provider && own.severity > Severity::Note);
        findings
    }

    fn tick(&mut self) -> Timestamp {
        self.clock = self.clock.plus(Duration::from_millis(10));
        self.clock
    }
}

impl Traffic for Scene {
    fn summaries(&self) -> &[Summary] {
        &self.summaries
    }

    fn exchange(&self, id: ExchangeId) -> Option<Exchange> {
        self.exchanges.iter().find(|own| own.id() == id).cloned()
    }

    fn resources(&self) -> &[ResourceChange] {
        &self.calls
    }
}
