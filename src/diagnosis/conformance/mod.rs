//! Checks each exchange alone against the API's description and the user's expectations.

mod bodies;
mod causes;
mod coverage;
mod inspection;
mod parameters;
mod policy;
mod usage;

pub use coverage::Coverage;
pub use policy::{Ignore, Policy, without_indexes};
pub use usage::{Usage, UsageReport};

use foldhash::HashSet;

use crate::diagnosis::finding::Finding;
use crate::diagnosis::rules::breach::Breach;
use crate::diagnosis::rules::malformed_body;
use crate::model::exchange::{ExchangeId, Side};
use crate::spec::api::BareSchema;
use crate::spec::api::Catalog;
use crate::spec::api::CatalogMiss;
use crate::spec::schema::Validator;
use crate::wire::decoded::DecodedExchange;
use crate::wire::value::Fingerprint;
use causes::Causes;
use coverage::Tally;
use inspection::Inspection;
use std::sync::Arc;

pub struct Conformance {
    catalog: Arc<Catalog>,
    policy: Arc<Policy>,
    /// Kept only if it is there.
    pub usage: Option<Usage>,
    validator: Validator,
    causes: Causes,
    tally: Tally,
    checked_refusals: HashSet<ExchangeId>,
}

impl Conformance {
    pub fn new(mut catalog: Catalog, mut policy: Policy) -> Self {
        for expectation in policy.expectations.drain(..) {
            catalog.add_schema(expectation);
        }
        Self::sharing(Arc::new(catalog), Arc::new(policy))
    }

    /// With the same descriptions and settings, for other traffic, in which the API takes the `accepted` breaches.
    pub fn for_other_traffic(&self, accepted: HashSet<Fingerprint>) -> Self {
        let mut other = Self::sharing(Arc::clone(&self.catalog), Arc::clone(&self.policy));
        other.causes.accepted = accepted;
        other
    }

    pub fn accepted_breaches(&self) -> &HashSet<Fingerprint> {
        &self.causes.accepted
    }

    /// Whether a finding would be withdrawn if the API had accepted its breach in other traffic.
    pub fn has_suspects(&self) -> bool {
        self.causes.has_suspects()
    }

    fn sharing(catalog: Arc<Catalog>, policy: Arc<Policy>) -> Self {
        let mut validator = Validator::default();
        for reason in catalog.schemas().iter().flat_map(BareSchema::unchecked) {
            validator.note_unchecked(reason);
        }
        Self {
            catalog,
            policy,
            validator,
            usage: None,
            causes: Causes::default(),
            tally: Tally::default(),
            checked_refusals: HashSet::default(),
        }
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The refused requests that were held against the API's own description.
    pub fn checked_refusals(&self) -> &HashSet<ExchangeId> {
        &self.checked_refusals
    }

    /// Whether `observe` would look at anything but malformed bodies.
    pub fn may_describe(&self, host: &str) -> bool {
        self.catalog.may_describe(host)
    }

    /// Checks one call, and returns the findings whose cause had not been seen before.
    pub fn observe(&mut self, call: &DecodedExchange) -> Vec<Finding> {
        let request = &call.exchange.request;
        if request.method == "CONNECT" {
            self.tally.skip("the connection was not decrypted".into());
            return Vec::new();
        }
        let lookup = self.catalog.find(request, &|| call.sent().value.as_ref());
        let described = lookup.as_ref().ok();
        let mut inspection = Inspection::new(call, &mut self.validator);
        if let Some(found) = described {
            inspection.guess.clone_from(&found.guess);
            inspection.check_parameters(&found.contract, &found.captures);
            inspection.check_bodies(&found.contract);
            inspection.guess = None;
            if let Some(usage) = &mut self.usage {
                usage.add(&found.contract, call.sent().value.as_ref());
            }
            self.checked_refusals
                .extend(Breach::is_refusal(&call.exchange).then_some(request.id));
        }
        let mut has_schema = false;
        for contract in self
            .catalog
            .schemas()
            .iter()
            .filter_map(|s| s.contract(request))
        {
            has_schema = true;
            inspection.check_bodies(contract);
        }
        for side in [Side::Request, Side::Response] {
            let contract = described.map(|found| &*found.contract);
            if let Some(finding) = malformed_body::detect(call, side, contract) {
                inspection.keep_for_host(finding, side);
            }
            self.tally
                .note_unread(call, side, inspection.was_unreadable(side));
        }
        let is_unread = inspection.unreadable.contains(&true) && !inspection.has_checked_body;
        match &lookup {
            _ if is_unread => self
                .tally
                .skip("no body could be read as the schema describes it".into()),
            _ if has_schema => self.tally.count(None, request),
            Ok(found) => self.tally.count(found.guess.as_ref(), request),
            Err(miss) => self.tally.skip(reason(miss, &self.catalog, call)),
        }
        let found = inspection.found.into_iter();
        let mut fresh: Vec<_> = found.filter_map(|found| self.causes.add(found)).collect();
        // Whether the API's own departure did any harm shows only later.
        let is_departure =
            |finding: &Finding| finding.breach.as_ref().is_some_and(|own| own.is_departure);
        fresh.retain(|finding| !self.policy.silences(finding) && !is_departure(finding));
        fresh
    }

    /// Everything found so far, one finding a cause.
    pub fn findings(&self) -> Vec<Finding> {
        self.causes.findings()
    }

    pub fn coverage(&self) -> Coverage {
        let mut coverage = self.tally.coverage();
        coverage.remarks.extend(self.catalog.remarks());
        coverage
            .remarks
            .extend(coverage::unchecked_parts(self.validator.unchecked()));
        coverage.remarks.extend(self.causes.overflow());
        coverage
    }
}

fn reason(miss: &CatalogMiss, catalog: &Catalog, call: &DecodedExchange) -> String {
    let request = &call.exchange.request;
    let host = request.url.host();
    match miss {
        CatalogMiss::Host if catalog.schemas().iter().any(|s| s.is_for_everything()) => {
            "the request has no body".to_owned()
        }
        CatalogMiss::Host if catalog.schemas().is_empty() => coverage::undescribed(host),
        CatalogMiss::Host => format!("no schema's scope covers the request to {host}"),
        CatalogMiss::Operation => match call.operation().name {
            Some(name) => format!("the schema for {host} lacks {name}"),
            None => format!(
                "the schema for {host} lacks {} {}",
                request.method,
                request.url.path()
            ),
        },
        CatalogMiss::Version(version) => format!("no schema for {host} has api-version {version}"),
    }
}
