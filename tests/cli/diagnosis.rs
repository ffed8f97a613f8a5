//! `--plan` and `--state`. The rules themselves are covered by `tests/cases`.

use serde_json::{Value, json};

use crate::har::Har;
use crate::support::Sandbox;

pub const ADDRESS: &str = r#"module.db.acme_disk.data["a"]"#;
pub const FACTS: [&str; 4] = ["--plan", "plan.json", "--state", "state.json"];

/// An apply that drops `encrypted = false`, with a sensitive `motto`.
pub fn dropped_flag(sandbox: &Sandbox) -> Har {
    let after = json!({"name": "data", "encrypted": false, "motto": "per aspera"});
    let expressions = json!({"name": {"constant_value": "data"}, "encrypted": {"constant_value": false}, "motto": {"references": ["var.motto"]}});
    let plan = json!({
        "terraform_version": "1.9.0",
        "resource_changes": [{"address": ADDRESS, "type": "acme_disk", "change": {
            "actions": ["create"], "after": after, "after_unknown": {"id": true}, "after_sensitive": {"motto": true},
        }}],
        "configuration": {
            "provider_config": {"acme": {"full_name": "example.com/acme/acme", "version_constraint": "1.2.3"}},
            "root_module": {"module_calls": {"db": {"module": {"resources": [{"address": "acme_disk.data", "expressions": expressions}]}}}},
        },
    });
    let stored = json!({"id": "d-100", "name": "data", "encrypted": true, "motto": "per aspera"});
    let instance = json!({"index_key": "a", "attributes": stored});
    let state = json!({"version": 4, "resources": [{"module": "module.db", "mode": "managed", "type": "acme_disk", "name": "data", "instances": [instance]}]});
    sandbox.write("plan.json", format!("{plan:#}"));
    sandbox.write("state.json", format!("{state:#}"));
    Har::default()
        .call(
            "POST https://api.test/disks",
            json!({"name": "data", "motto": "per aspera"}),
            201,
            json!({"id": "d-100"}),
        )
        .call("GET https://api.test/disks/d-100", "", 200, stored)
        .call(
            "GET https://api.test/account",
            "",
            200,
            json!({"owner": "acme-corp"}),
        )
}

#[test]
fn a_finding_has_its_resource_its_trail_and_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write("main.tf", "module \"db\" {\n  source = \"./db\"\n}\n");
    sandbox.write(
        "db/disk.tf",
        "\nresource \"acme_disk\" \"data\" {\n  name = \"data\"\n  encrypted = false\n}\n",
    );
    let report = sandbox.check(&dropped_flag(&sandbox), &FACTS);
    let finding = &report["findings"][0];
    let fields = [
        "rule",
        "severity",
        "blame",
        "resource",
        "attribute",
        "exchanges",
        "location",
    ]
    .map(|key| finding[key].clone());
    assert_eq!(
        Value::from_iter(fields),
        json!(["dropped-value", "error", "provider", ADDRESS, "encrypted", [1, 2], {"file": "db/disk.tf", "line": 4}])
    );
    let steps: Vec<_> = finding["trail"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| &entry["step"])
        .collect();
    assert_eq!(steps, ["configured", "sent", "returned", "stored"]);
}

#[test]
fn show_prints_a_resources_table_and_never_a_sensitive_value() {
    let sandbox = Sandbox::new();
    sandbox.write("t.har", dropped_flag(&sandbox).text());
    sandbox
        .run(&[
            "export",
            "t.har",
            "--format",
            "jsonl",
            "--no-redact",
            "--output",
            "t.jsonl",
        ])
        .expect(0);
    let run = |args: &[&str]| sandbox.run(&[args, &FACTS].concat()).stdout;
    insta::assert_snapshot!(run(&["show", "t.har", "--resource", ADDRESS]));
    assert_eq!(
        run(&["show", "t.har", "--filter", "-resource:acme_disk"])
            .lines()
            .count(),
        1
    );
    for file in ["t.har", "t.jsonl"] {
        for args in [
            &["show", file, "1"][..],
            &["show", file, "2", "--format", "json"],
            &["check", file, "--notes"],
            &["export", file, "--format", "markdown"],
        ] {
            let stdout = run(args);
            assert!(
                stdout.contains("data") && !stdout.contains("aspera"),
                "{args:?}: {stdout}"
            );
        }
    }
}

#[test]
fn a_failure_that_the_traffic_does_not_explain_is_not_passed_over() {
    let sample = include_str!("../formats/recording-v1.jsonl");
    let lines = sample.lines().filter(|line| !line.contains(r#""id":3"#));
    let healthy = Vec::from_iter(lines)
        .join("\n")
        .replace("sizr_", "size_")
        .replace(r#"limit\":0"#, r#"limit\":5"#)
        .replace(r#"limit":0"#, r#"limit":5"#);
    let sandbox = Sandbox::new();
    let check = |recording: &str, status| {
        sandbox.write("t.jsonl", recording);
        sandbox.run(&["check", "t.jsonl"]).expect(status).stdout
    };
    assert!(check(&healthy, 0).contains("no findings"));
    let failed = check(&healthy.replace(r#""error":false"#, r#""error":true"#), 1);
    assert!(
        failed
            .starts_with("error[unexplained-failure]: the create failed: Deprecated: Use another."),
        "{failed}"
    );
}

#[test]
fn a_binary_plan_gets_the_command_that_converts_it() {
    let sandbox = Sandbox::new();
    sandbox.write("saved", b"PK\x03\x04");
    assert!(
        sandbox
            .run(&["check", "t.har", "--plan", "saved"])
            .expect(2)
            .stderr
            .contains("terraform show -json saved > plan.json")
    );
}

#[test]
fn a_run_given_twice_is_refused_and_a_plan_of_another_run_is_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox.write("t.har", dropped_flag(&sandbox).text());
    let refused = sandbox.run(&["check", "t.har", "t.har"]).expect(2).stderr;
    assert!(refused.contains("hold the same run"), "{refused}");
    let other = Har::default().call(
        "POST https://api.test/queues",
        json!({"title": "x"}),
        201,
        "",
    );
    sandbox.write("other.har", other.text());
    let stdout = sandbox
        .run(&[&["check", "other.har"], &FACTS[..]].concat())
        .stdout;
    assert!(
        stdout.contains("no exchange is about any resource"),
        "{stdout}"
    );
}
