//! `diff` on runs that know their resources.

use serde_json::{Value, json};

use crate::har::Har;
use crate::support::Sandbox;

/// A tapped run that creates `acme_disk.d[KEY]` for each key, one after the other.
fn recording(disks: &[(&str, Value)]) -> String {
    let mut records = vec![json!({"tfwire": 1, "time": "2026-01-01T00:00:00Z"})];
    for (id, (key, values)) in (1..).zip(disks) {
        let [started, time, ended] =
            [1, 2, 3].map(|part| format!("2026-01-01T00:00:0{id}.{part}Z"));
        let body = json!({"text": values.to_string(), "size": values.to_string().len()});
        records.extend([
            json!({"kind": "request", "id": id, "time": time, "method": "POST", "url": "https://api.test/disks", "instance": "1", "body": body}),
            json!({"kind": "response", "id": id, "time": time, "status": 201, "body": body}),
            json!({"kind": "resource", "address": format!("acme_disk.d[\"{key}\"]"), "type": "acme_disk", "action": "create",
                "configured": {"value": values}, "planned": {"value": values}, "new": {"value": values},
                "call": {"instance": "1", "started": started, "ended": ended}}),
        ]);
    }
    records.iter().map(|record| format!("{record}\n")).collect()
}

#[test]
fn each_instance_of_a_for_each_is_compared_with_itself_and_named() {
    let disk = |size| json!({"zone": "north", "size": size});
    let sandbox = Sandbox::new();
    sandbox.write("old.jsonl", recording(&[("a", disk(10)), ("b", disk(20))]));
    sandbox.write(
        "reordered.jsonl",
        recording(&[("b", disk(20)), ("a", disk(10))]),
    );
    sandbox.write("new.jsonl", recording(&[("b", disk(30)), ("a", disk(20))]));
    sandbox
        .run(&["diff", "old.jsonl", "reordered.jsonl"])
        .expect(0);
    let report = sandbox
        .run(&["diff", "old.jsonl", "new.jsonl", "--format", "json"])
        .json();
    let sent = report["changes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|c| c["side"] != "response");
    assert_eq!(
        Value::from_iter(sent.map(|c| json!([c["resource"], c["old"], c["new"]]))),
        json!([
            ["acme_disk.d[\"b\"]", 20, 30],
            ["acme_disk.d[\"a\"]", 10, 20]
        ])
    );
    let text = sandbox
        .run(&["diff", "old.jsonl", "new.jsonl"])
        .expect(1)
        .stdout;
    assert!(
        text.contains("(old #1, new #2)  acme_disk.d[\"a\"]"),
        "{text}"
    );
}

#[test]
fn counters_are_left_out_and_a_long_text_is_shown_where_it_differs() {
    let sandbox = Sandbox::new();
    for (name, count, verb) in [("old.har", 7, "read"), ("new.har", 31, "write")] {
        let rules = format!(
            "{} policy is {verb} {}",
            "some rule, ".repeat(30),
            "more ".repeat(30)
        );
        let answer = json!({"ModifyIndex": count, "observedGeneration": count, "deviceIndex": count, "Rules": rules});
        sandbox.write(
            name,
            Har::default()
                .call("GET https://api.test/acl", "", 200, answer)
                .text(),
        );
    }
    let text = sandbox
        .run(&["diff", "old.har", "new.har"])
        .expect(1)
        .stdout;
    for part in [
        "2 differences",
        "/deviceIndex  7 → 31",
        "policy is read",
        "policy is write",
    ] {
        assert!(text.contains(part), "{part}: {text}");
    }
}
