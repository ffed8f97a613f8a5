//! Values keep their place, their type and their meaning.

use serde_json::{Value, json};

use super::{Run, loud, verdicts};
use crate::model::exchange::{Failure, Stage};
use crate::model::resource::Phase;

/// A create, and the read after it.
fn create(configured: Value, sent: Value, mut returned: Value, mut stored: Value) -> Run {
    (returned["id"], stored["id"]) = ("pool-1".into(), "pool-1".into());
    let resource = json!({"address": "acme_pool.web", "configured": configured, "unknown": ["/id"], "state": stored});
    let calls = vec![
        json!({"request": "POST https://api.test/pools", "body": sent, "response": {"id": "pool-1"}}),
        json!({"request": "GET https://api.test/pools/pool-1", "response": returned}),
    ];
    Run::scripted(vec![resource], calls).tapped()
}

/// The API has `kept` in place of what was sent.
fn changed_by_api(sent: Value, kept: Value) -> Vec<String> {
    verdicts(&create(sent.clone(), sent, kept.clone(), kept))
}

#[test]
fn a_finding_has_the_true_index_of_its_block() {
    let flags = |all: [bool; 3]| json!({"attribute": Value::from_iter(["cn", "mail", "uid"].iter().zip(all).map(|(name, flag)| json!({"label": name, "multi_valued": flag})))});
    let found = changed_by_api(flags([false, true, true]), flags([false, true, false]));
    assert_eq!(found, ["ignored-value api attribute.2.multi_valued"]);
}

#[test]
fn a_plural_is_not_its_singular() {
    let configured = json!({"policy": "base", "policies": ["audit"]});
    let kept = json!({"policy": "base", "policies": []});
    let run = create(configured, json!({"policy": "base"}), kept.clone(), kept);
    assert_eq!(verdicts(&run), ["dropped-value provider policies"]);
}

#[test]
fn a_stated_unit_an_added_item_and_any_word_count() {
    for (sent, kept) in [
        (json!("1h"), json!(86400)),
        (json!("reader"), json!("reader,admin")),
        (json!(["a"]), json!(["a", "b"])),
        (json!("private"), json!("hidden")),
    ] {
        let found = changed_by_api(
            json!({"name": "web", "choice": sent}),
            json!({"name": "web", "choice": kept, "state": "Wyoming"}),
        );
        assert_eq!(found, ["ignored-value api choice"], "{sent}");
    }
}

#[test]
fn a_namesake_at_another_depth_is_not_the_field() {
    let configured = json!({"name": "web", "parameters": r#"{"region":"all"}"#});
    let sent = json!({"name": "web", "parameters": {"region": "all"}});
    let returned =
        json!({"name": "web", "schedules": [{"parameters": {}}], "parameters": {"region": "all"}});
    assert_eq!(
        create(configured.clone(), sent, returned, configured)
            .report()
            .findings,
        []
    );
}

#[test]
fn a_value_is_sent_as_a_name_and_value_pair_and_the_apis_version_is_none() {
    let configured = json!({"name": "web", "signature_version": 2, "version": 3});
    let sent = json!(
        "Action=SetPoolAttributes&Version=2010-03-31&Name=web&AttributeName=SignatureVersion&AttributeValue=2"
    );
    let kept = json!({"name": "web", "signature_version": 1, "version": 3});
    assert_eq!(
        verdicts(&create(configured, sent, kept.clone(), kept)),
        ["ignored-value api signature_version"]
    );
}

#[test]
fn tfwires_own_advice_is_no_objection_of_the_apis() {
    let mut run = create(json!({"name": "web"}), json!({}), json!({}), json!({}));
    run.exchanges.truncate(1);
    let exchange = &mut run.exchanges[0];
    exchange.response = None;
    exchange.failure = Some(Failure {
        id: exchange.id(),
        time: exchange.request.time,
        stage: Stage::Tls,
        message: "the certificate is not valid for this name".into(),
    });
    run.changes[0].new = Default::default();
    assert_eq!(
        verdicts(&Run::new(run.exchanges, run.changes)),
        ["connection-failed unknown -"]
    );
}

#[test]
fn a_changed_value_is_named_among_thousands() {
    let labels = |last: &str| json!({"labels": Value::from_iter((0..5000).map(|n| (format!("key_{n}"), if n == 4999 { last } else { "same" })))});
    let resource = json!({"address": "acme_pool.web", "phase": "plan", "prior": labels("old"), "configured": labels("new")});
    let report = Run::scripted(vec![resource], Vec::new()).report();
    assert_eq!(
        report.findings[0].message,
        r#"`labels.key_4999` will change from "old" to "new""#
    );
}

#[test]
fn a_plan_with_no_address_is_not_one_more_resource() {
    let state = json!({"id": "pool-1", "size": 1});
    let refresh =
        json!({"address": "acme_pool.web", "phase": "read", "prior": state, "state": state});
    let plan = json!({"address": "acme_pool.web", "phase": "plan", "prior": state, "configured": {"size": 2}, "defaults": {"id": "pool-1"}});
    let mut run = Run::scripted(vec![refresh, plan.clone(), plan], Vec::new()).tapped();
    run.changes[1].address = None;
    assert_eq!(
        Vec::from_iter(run.report().resources.iter().map(|own| &own.label)),
        ["acme_pool.web"]
    );
}

#[test]
fn units_that_share_an_address_are_judged_apart_in_any_order() {
    let calls_of = |unit: &str, size: u8| {
        let [prior, state] = [1, size].map(|size| json!({"id": "pool-1", "size": size}));
        let refresh =
            json!({"address": "acme_pool.web", "phase": "read", "prior": prior, "state": state});
        let plan = json!({"address": "acme_pool.web", "phase": "plan", "prior": state, "configured": {"size": 1}, "defaults": {"id": "pool-1"}});
        let mut changes = Run::scripted(vec![refresh, plan], Vec::new())
            .tapped()
            .changes;
        for change in &mut changes {
            change.unit = Some(unit.into());
        }
        changes
    };
    let mut changes = [
        calls_of("a", 1),
        calls_of("b", 7),
        calls_of("c", 1),
        calls_of("d", 9),
    ]
    .concat();
    for _ in 0..2 {
        let report = Run::new(Vec::new(), changes.clone()).report();
        let dirty = Vec::from_iter(loud(&report).iter().flat_map(|finding| finding.labels()));
        assert_eq!(dirty, ["b:acme_pool.web", "d:acme_pool.web"]);
        changes.sort_by_key(|change| change.phase == Phase::Plan);
    }
}
