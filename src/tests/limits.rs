//! A fault is found however many resources, writes or items stand beside it.

use serde_json::{Value, json};

use super::{Run, loud, rules};

fn create(name: &str, configured: Value, state: Value) -> Value {
    json!({"address": format!("acme_pool.{name}"), "configured": configured, "unknown": ["/id"], "state": state})
}

#[test]
fn every_resource_that_is_read_through_one_list_is_judged() {
    let pool = |n: u32, is_public: bool| json!({"id": format!("pool-{n}"), "name": format!("web-{n}"), "is_public": is_public});
    let resources = (0..40).map(|n| {
        create(
            &format!("web[{n}]"),
            json!({"name": format!("web-{n}"), "is_public": false}),
            pool(n, false),
        )
    });
    let creates = (0..40).map(|n| json!({"request": "POST https://api.test/pools", "body": {"name": format!("web-{n}")}, "response": {"id": format!("pool-{n}")}}));
    let list = json!({"request": "GET https://api.test/pools", "response": Vec::from_iter((0..40).map(|n| pool(n, true)))});
    let report = Run::scripted(resources.collect(), creates.chain([list]).collect()).report();
    assert_eq!(rules(&report), ["dropped-value"]);
    assert_eq!(loud(&report)[0].resources.len(), 40);
}

#[test]
fn a_dropped_value_is_found_among_many_writes() {
    let stored = json!({"id": "pool-1", "name": "web", "is_public": true});
    let first = json!({"request": "POST https://api.test/pools", "body": {"name": "web"}, "response": {"id": "pool-1"}});
    let members = (0..100).map(|n| json!({"request": format!("PUT https://api.test/pools/pool-1/members/m{n}"), "body": {"weight": n}}));
    let read = json!({"request": "GET https://api.test/pools/pool-1", "response": stored});
    let resource = create("web", json!({"name": "web", "is_public": false}), stored);
    let run = Run::scripted(
        vec![resource],
        [first].into_iter().chain(members).chain([read]).collect(),
    );
    assert_eq!(rules(&run.tapped().report()), ["dropped-value"]);
}

/// The state keeps what was sent, and the API answers with `returned`.
fn list_run(sent: Vec<String>, returned: Vec<String>) -> Run {
    let body = json!({"name": "web", "hosts": sent});
    let calls = vec![
        json!({"request": "POST https://api.test/pools", "body": body, "response": {"id": "pool-1"}}),
        json!({"request": "GET https://api.test/pools/pool-1", "response": {"id": "pool-1", "name": "web", "hosts": returned}}),
    ];
    Run::scripted(
        vec![create(
            "web",
            body,
            json!({"id": "pool-1", "name": "web", "hosts": sent}),
        )],
        calls,
    )
}

#[test]
fn a_long_list_may_come_back_reversed() {
    let hosts = || (0..150).map(|n| format!("host-{n}.test"));
    let report = list_run(hosts().collect(), hosts().rev().collect()).report();
    assert_eq!((report.findings, report.coverage.remarks), (vec![], vec![]));
}

#[test]
fn lists_that_are_too_long_to_compare_get_a_remark() {
    let hosts = |prefix| Vec::from_iter((0..300).map(|n| format!("{prefix}{n}.test")));
    let report = list_run(hosts("a"), hosts("b")).report();
    assert_eq!(
        report.coverage.remarks,
        ["the lists in `hosts` are too long and too unlike to be compared item by item"]
    );
}

#[test]
fn a_value_that_becomes_a_longer_one_is_another_value() {
    for (sent, kept) in [
        ("public-read", "public-read-write"),
        ("standard", "standard-ia"),
        ("10.0.0.1", "10.0.0.1/8"),
    ] {
        let (body, object) = (
            json!({"name": "web", "choice": sent}),
            json!({"id": "pool-1", "name": "web", "choice": kept}),
        );
        let call =
            json!({"request": "POST https://api.test/pools", "body": body, "response": object});
        assert_eq!(
            rules(&Run::scripted(vec![create("web", body, object)], vec![call]).report()),
            ["ignored-value"],
            "{sent}"
        );
    }
}
