//! Tests that span the crate, and run in process.

mod blame;
mod exactness;
mod failures;
mod interference;
mod invariance;
mod layering;
mod limits;
mod operations;
mod reads;
mod reports;

use std::time::Duration;

use serde_json::Value;

use crate::cli::demo::scenario::Scenario;
use crate::diagnosis::check::{Checker, Report};
use crate::diagnosis::conformance::{Conformance, Policy};
use crate::diagnosis::finding::{Finding, Severity};
use crate::model::exchange::{
    Exchange, ExchangeId, Headers, Payload, Request, Response, Timestamp,
};
use crate::model::resource::{ProviderCall, ResourceChange, Source};
use crate::model::traffic::{Summary, Traffic};
use crate::spec::api::Catalog;

const INSTANCE: &str = "provider-1";

#[derive(Clone, Default)]
struct Run {
    exchanges: Vec<Exchange>,
    changes: Vec<ResourceChange>,
    summaries: Vec<Summary>,
}

impl Run {
    fn new(exchanges: Vec<Exchange>, changes: Vec<ResourceChange>) -> Self {
        Self {
            summaries: exchanges.iter().map(Summary::of).collect(),
            exchanges,
            changes,
        }
    }

    fn of(scenario: &Scenario) -> Self {
        let message = |body: &Value| match body {
            Value::Null => Default::default(),
            Value::String(text) => (Headers::default(), Payload::whole(text.clone())),
            json => (
                Headers(vec![("content-type".into(), "application/json".into())]),
                Payload::whole(json.to_string()),
            ),
        };
        let exchanges = (1..).zip(&scenario.calls).map(|(number, call)| {
            let (id, time, (method, url)) =
                (ExchangeId(number), moment(number), call.target().unwrap());
            let ((mut headers, body), answer) = (message(&call.body), message(&call.response));
            headers.0.splice(..0, call.headers.clone());
            let mut request = Request {
                id,
                time,
                method: method.into(),
                url,
                headers,
                body,
                ..Request::default()
            };
            request.operation = crate::wire::operation::name(&request);
            let response = Response {
                id,
                time,
                status: call.status.unwrap_or(200),
                headers: answer.0,
                body: answer.1,
                ..Response::default()
            };
            Exchange {
                request,
                response: Some(response),
                ..Exchange::default()
            }
        });
        Self::new(exchanges.collect(), scenario.changes().collect())
    }

    /// From the fields of a `scenario.yaml`.
    fn scripted(resources: Vec<Value>, calls: Vec<Value>) -> Self {
        let script = serde_json::json!({"title": "", "resources": resources, "calls": calls});
        Self::of(&serde_json::from_value(script).unwrap())
    }

    /// As the plugin tap sees it when one provider process works on every resource at once.
    fn tapped(mut self) -> Self {
        for (number, exchange) in (1..).zip(&mut self.exchanges) {
            (exchange.request.time, exchange.request.instance) =
                (moment(number), Some(INSTANCE.into()));
            exchange
                .response
                .iter_mut()
                .for_each(|response| response.time = moment(number));
        }
        let ended = moment(self.exchanges.len() as u64 + 1);
        for change in self
            .changes
            .iter_mut()
            .filter(|change| !change.source.is_tap())
        {
            change.source = Source::Tap(ProviderCall {
                instance: INSTANCE.into(),
                started: moment(0),
                ended,
                used_proxy: true,
                may_return_secret: false,
            });
        }
        Self::new(self.exchanges, self.changes)
    }

    fn report(&self) -> Report {
        self.report_with(Catalog::default(), Policy::default())
    }

    fn report_with(&self, catalog: Catalog, policy: Policy) -> Report {
        Checker::new(Conformance::new(catalog, policy), Vec::new()).report(self, true)
    }
}

fn moment(number: u64) -> Timestamp {
    Timestamp(0).plus(Duration::from_millis(number))
}

fn loud(report: &Report) -> Vec<&Finding> {
    report
        .findings
        .iter()
        .filter(|finding| finding.severity > Severity::Note)
        .collect()
}

fn rules(report: &Report) -> Vec<&'static str> {
    loud(report)
        .iter()
        .map(|finding| finding.rule.name())
        .collect()
}

/// Each error and warning as `rule blame attribute`.
fn verdicts(run: &Run) -> Vec<String> {
    let report = run.report();
    let each = loud(&report).into_iter();
    each.map(|own| {
        format!(
            "{} {} {}",
            own.rule,
            own.blame,
            own.attribute.as_deref().unwrap_or("-")
        )
    })
    .collect()
}

impl Traffic for Run {
    fn summaries(&self) -> &[Summary] {
        &self.summaries
    }

    fn exchange(&self, id: ExchangeId) -> Option<Exchange> {
        self.exchanges
            .iter()
            .find(|exchange| exchange.id() == id)
            .cloned()
    }

    fn resources(&self) -> &[ResourceChange] {
        &self.changes
    }
}
