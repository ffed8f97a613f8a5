//! Every call that failed has one finding.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::{Run, loud, rules};
use crate::diagnosis::conformance::{Ignore, Policy};
use crate::diagnosis::finding::Rule;
use crate::model::resource::{Diagnostic, Phase};
use crate::spec::api::Catalog;

fn refused(name: &str) -> (Value, Value) {
    let resource = json!({"address": format!("acme_pool.{name}"), "configured": {"name": name, "min_size": 0}, "unknown": ["/id"]});
    let call = json!({"request": "POST https://api.test/pools", "body": {"name": name}, "status": 400, "response": {"message": "min_size is required"}});
    (resource, call)
}

#[test]
fn a_refusal_comes_back_when_its_cause_is_ignored() {
    let (resource, call) = refused("web");
    let run = Run::scripted(vec![resource], vec![call]);
    assert_eq!(rules(&run.report()), ["dropped-value"]);
    let ignores = vec![Ignore {
        rule: Some(Rule("dropped-value")),
        resource: None,
        field: None,
    }];
    assert_eq!(
        rules(&run.report_with(
            Catalog::default(),
            Policy {
                ignores,
                ..Policy::default()
            }
        )),
        ["api-error"]
    );
}

#[test]
fn one_breach_explains_every_resource_that_was_refused_for_it() {
    let (resources, calls) = (0..60).map(|n| refused(&format!("web_{n}"))).unzip();
    let schema = br#"{"type": "object", "required": ["min_size"]}"#;
    let catalog = crate::spec::load::catalog_from("schema.json", schema).unwrap();
    let report = Run::scripted(resources, calls).report_with(catalog, Policy::default());
    let breach = loud(&report)[0];
    assert_eq!(
        (breach.rule.name(), breach.resources.len()),
        ("missing-field", 60)
    );
    assert!(!rules(&report).contains(&"api-error"));
}

#[test]
fn a_state_that_is_not_there_yet_is_no_providers_fault() {
    let lock = json!({"ID": "7d1c", "Operation": "OperationTypeApply", "Who": "ci", "Created": "2026-01-02T03:04:05Z"});
    let calls = vec![
        json!({"request": "POST https://state.test/shop", "body": lock}),
        json!({"request": "GET https://state.test/shop", "status": 404}),
    ];
    assert_eq!(Run::scripted(Vec::new(), calls).report().findings, []);
}

fn any_call() -> impl Strategy<Value = Value> {
    let method = prop::sample::select(vec!["GET", "POST", "PUT", "DELETE"]);
    let path = prop::sample::select(vec![
        "/pools",
        "/pools/pool-1",
        "/pools/pool-2",
        "/jobs/1",
        "/login",
    ]);
    let status = prop::sample::select(vec![200, 200, 201, 400, 401, 404, 409, 429, 500]);
    let body = || {
        prop::sample::select(vec![
            json!(null),
            json!({"name": "web"}),
            json!({"id": "pool-1", "name": "web", "size": "3", "status": "pending"}),
            json!({"items": [{"id": "pool-2"}], "next": "2"}),
            json!({"error": {"message": "size is too large"}}),
        ])
    };
    (method, path, body(), status, body()).prop_map(|(method, path, body, status, response)| {
        json!({"request": format!("{method} https://api.test{path}"), "body": body, "status": status, "response": response})
    })
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_failed_call_always_has_a_finding_with_its_address_and_error(
        calls in prop::collection::vec(any_call(), 0..7),
        phase in prop::sample::select(vec![Phase::Validate, Phase::Plan, Phase::Import, Phase::Read, Phase::Apply, Phase::Apply]),
        summary in prop::sample::select(vec!["size is too large", "timeout while waiting", Diagnostic::CRASHED, Diagnostic::UNANSWERED]),
        has in any::<[bool; 4]>(),
    ) {
        let values = |is_there: bool| if is_there { json!({"id": "pool-1", "name": "web", "size": 3}) } else { Value::Null };
        let failed = json!({"address": "acme_pool.web", "prior": values(has[0]), "configured": values(has[1]), "state": values(has[2])});
        let other = json!({"address": "acme_pool.db", "configured": {"name": "db"}, "state": {"id": "pool-2", "name": "db"}});
        let mut run = Run::scripted([failed].into_iter().chain(has[3].then_some(other)).collect(), calls).tapped();
        run.changes[0].phase = phase;
        run.changes[0].diagnostics.push(Diagnostic::error(summary, String::new()));
        let report = run.report();
        let own = loud(&report).into_iter().filter(|finding| finding.is_about("acme_pool.web") && finding.terraform_error.is_some());
        prop_assert!(own.count() > 0, "{:#?}", report.findings);
    }
}
