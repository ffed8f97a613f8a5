//! Defaults from the provider block, rival resources, and the reasons of an operator's everyday failures.

use serde_json::{Value, json};

use super::{Run, loud, moment, verdicts};
use crate::diagnosis::stalls::StallFinder;
use crate::model::exchange::Response;
use crate::model::resource::{Action, Diagnostic};

/// The refresh and the plan of a resource, which the refresh finds as `found`.
fn review(
    address: &str,
    prior: &Value,
    found: &Value,
    configured: Value,
    planned: &Value,
) -> [Value; 2] {
    [
        json!({"address": address, "phase": "read", "prior": prior, "state": found}),
        json!({"address": address, "prior": found, "configured": configured, "defaults": planned}),
    ]
}

fn get(path: &str, response: &Value) -> Value {
    json!({"request": format!("GET https://api.test/{path}"), "response": response})
}

#[test]
fn an_edited_default_tag_is_one_note_for_all_resources() {
    let (mut resources, mut calls) = (Vec::new(), Vec::new());
    for kind in ["pool", "queue", "topic"] {
        let id = format!("{kind}-1");
        let state = |tags: Value, team| json!({"id": id, "tags": tags, "tags_all": {"Team": team}});
        let (prior, found) = (
            state(json!(null), "platform"),
            state(json!({"Team": "platform"}), "platform"),
        );
        resources.extend(review(
            &format!("acme_{kind}.a"),
            &prior,
            &found,
            json!({"id": id}),
            &state(json!(null), "core"),
        ));
        calls.push(get(
            &format!("{kind}s/{id}"),
            &json!({"id": id, "tags": {"Team": "platform"}}),
        ));
    }
    let report = Run::scripted(resources, calls).report();
    let [only] = &report.findings[..] else {
        panic!("{:#?}", report.findings)
    };
    assert_eq!(
        (
            only.rule.name(),
            only.attribute.as_deref(),
            only.resources.len()
        ),
        ("planned-change", Some("tags_all.Team"), 3)
    );
}

#[test]
fn two_resources_that_only_hold_the_same_url_are_no_rivals() {
    let hook = |id, url| json!({"id": id, "name": id, "url": url});
    let (old, new) = ("https://old.test/in", "https://new.test/in");
    let [prior, found, other] = [
        hook("orders", old),
        hook("orders", new),
        hook("refunds", new),
    ];
    let resources = [
        review("acme_hook.a", &prior, &found, prior.clone(), &prior),
        review("acme_hook.b", &other, &other, other.clone(), &other),
    ];
    let run = Run::scripted(
        resources.concat(),
        vec![get("hooks/orders", &found), get("hooks/refunds", &other)],
    );
    assert_eq!(verdicts(&run), ["outside-change unknown url"]);
}

#[test]
fn two_resources_that_write_one_policy_or_one_label_are_rivals() {
    let policy = |sid| json!({"id": "assets", "bucket": "assets", "policy": json!({"Statement": [{"Sid": sid}]}).to_string()});
    let label = |team| json!({"id": "kind=Map,name=assets", "metadata": [{"name": "assets"}], "labels": {"team": team}});
    for ([own, rivals], attribute) in [
        (["Cdn", "Backup"].map(policy), "policy"),
        (["shop", "billing"].map(label), "labels.team"),
    ] {
        let resources = [
            review("acme_part.a", &own, &rivals, own.clone(), &own),
            review("acme_part.b", &rivals, &rivals, rivals.clone(), &rivals),
        ];
        let run = Run::scripted(resources.concat(), vec![get("objects/assets", &rivals)]);
        assert_eq!(
            verdicts(&run),
            [format!("contested-value config {attribute}")]
        );
    }
}

/// Refreshes in the project `test`, of disks that the state has in these projects. Those in `test` are found.
fn refreshes(projects: &[&str]) -> Run {
    let (mut resources, mut calls) = (Vec::new(), Vec::new());
    for (index, project) in projects.iter().enumerate() {
        let name = format!("disk-{index}");
        let prior = json!({"id": format!("projects/{project}/disks/{name}"), "name": name});
        let (state, status) = if *project == "test" {
            (prior.clone(), 200)
        } else {
            (Value::Null, 404)
        };
        resources.push(json!({"address": format!("acme_disk.d{index}"), "phase": "read", "prior": prior, "state": state}));
        calls.push(json!({"request": format!("GET https://api.test/projects/test/disks/{name}"), "status": status, "response": state}));
    }
    let mut run = Run::scripted(resources, calls);
    run.changes
        .iter_mut()
        .for_each(|change| change.action = Action::Read);
    run
}

#[test]
fn a_state_from_another_project_is_one_finding_unless_it_has_an_object_here() {
    assert_eq!(
        verdicts(&refreshes(&["prod", "prod"])),
        ["wrong-account config -"]
    );
    assert_eq!(
        verdicts(&refreshes(&["prod", "test"])),
        ["outside-change unknown -"]
    );
}

fn refused(messages: &[&str]) -> Run {
    let (mut resources, mut calls) = (Vec::new(), Vec::new());
    for (index, message) in messages.iter().enumerate() {
        let body = json!({"name": format!("pool-{index}")});
        resources.push(json!({"address": format!("acme_pool.p{index}"), "configured": body}));
        calls.push(json!({"request": "POST https://api.test/pools", "body": body, "status": 403, "response": {"message": message}}));
    }
    let mut run = Run::scripted(resources, calls).tapped();
    for (change, message) in run.changes.iter_mut().zip(messages) {
        change
            .diagnostics
            .push(Diagnostic::error(message, String::new()));
    }
    run
}

#[test]
fn an_expired_token_is_one_finding_and_denied_actions_are_listed_together() {
    let report = refused(&["The token has expired"; 3]).report();
    assert_eq!(
        Vec::from_iter(loud(&report).iter().map(|own| own.resources.len())),
        [3]
    );

    let [create, tag] = ["pool:Create", "pool:Tag on it with an explicit deny"]
        .map(|action| format!("not authorized to perform: {action}"));
    let report = refused(&[&create, &tag, &create]).report();
    assert_eq!(loud(&report).len(), 2);
    assert_eq!(
        report.coverage.remarks,
        ["denied: pool:Create, pool:Tag (an explicit deny)."]
    );
}

#[test]
fn a_header_is_a_warning_only_if_something_was_ignored() {
    for (header, text, expected) in [
        (
            "Warning",
            r#"299 - "unknown field \"spec.sise\"""#,
            Some("warning unknown"),
        ),
        (
            "Warning",
            r#"299 - "v1beta1 Pool is deprecated""#,
            Some("note unknown"),
        ),
        (
            "Sunset",
            "Fri, 01 Jan 2100 00:00:00 GMT",
            Some("note provider"),
        ),
        ("Warning", r#"110 cache "Response is Stale""#, None),
    ] {
        let mut run = Run::scripted(
            Vec::new(),
            vec![json!({"request": "POST https://api.test/pools", "body": {"name": "web"}})],
        );
        let response = run.exchanges[0].response.as_mut().unwrap();
        response.headers.0.push((header.into(), text.into()));
        let found = run
            .report()
            .findings
            .pop()
            .map(|own| format!("{} {}", own.severity, own.blame));
        assert_eq!(found.as_deref(), expected, "{text}");
    }
}

#[test]
fn a_set_up_that_gets_nowhere_is_a_stall_while_the_provider_keeps_at_it() {
    let reasons = |statuses: [Option<u16>; 2], now| {
        let mut run = Run::scripted(Vec::new(), vec![get("me", &Value::Null); 2]).tapped();
        run.exchanges[1].request.time = moment(20_000);
        for (exchange, status) in run.exchanges.iter_mut().zip(statuses) {
            exchange.response = status
                .zip(exchange.response.take())
                .map(|(status, own)| Response { status, ..own });
        }
        let stalls = StallFinder::default().find(&Run::new(run.exchanges, Vec::new()), moment(now));
        String::from_iter(stalls.into_iter().map(|stall| stall.reason))
    };
    assert_eq!(
        reasons([Some(503); 2], 31_000),
        "GET /me was refused 2 times, and the provider keeps trying: 503"
    );
    assert_eq!(
        reasons([Some(503), None], 31_000),
        "api.test has not answered GET /me for 11 s"
    );
    assert_eq!(reasons([Some(503); 2], 29_000), "");
    assert_eq!(reasons([Some(503); 2], 60_000), "");
    assert_eq!(reasons([Some(503), Some(200)], 31_000), "");
}
