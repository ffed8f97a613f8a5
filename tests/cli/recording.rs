use std::os::unix::fs::PermissionsExt;

use crate::har::findings;
use crate::peers::{Api, exchange, post};
use crate::support::Sandbox;

const VERSION_1: &str = include_str!("../formats/recording-v1.jsonl");

#[test]
fn secrets_never_reach_the_file_even_if_they_show_before_their_name() {
    let api = Api::answering(
        "HTTP/1.1 200 OK\r\nSet-Cookie: s=cookie-value\r\nContent-Length: 30\r\n\r\n{\"password\": \"seen-early-123\"}",
    );
    let request = post(
        "/t/seen-early-123",
        "Authorization: Bearer bearer-value\r\n",
        r#"{"note": "bearer-value"}"#,
    );
    for (args, is_masked) in [(&[][..], true), (&["--no-redact"], false)] {
        let sandbox = Sandbox::new();
        let proxy = api.behind_proxy(&sandbox, args);
        assert!(
            exchange(&mut proxy.connect(), &request)
                .unwrap()
                .contains("seen-early-123")
        );
        proxy.stop().expect(0);
        let exported = sandbox
            .run(&["export", "r.jsonl", "--format", "har"])
            .expect(0)
            .stdout;
        for secret in ["seen-early-123", "bearer-value", "cookie-value"] {
            assert_eq!(
                sandbox.read("r.jsonl").contains(secret),
                !is_masked,
                "{secret}"
            );
            assert!(!exported.contains(secret), "{secret}");
        }
        assert_eq!(
            sandbox
                .path("r.jsonl")
                .metadata()
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            0o600
        );
    }
}

#[test]
fn the_frozen_version_1_recording_opens_whole() {
    let sandbox = Sandbox::new();
    sandbox.write(".tfwire/old.jsonl", VERSION_1);
    let report = sandbox.run(&["check", "--format", "json"]).expect(1).json();
    assert_eq!(
        findings(&report),
        [
            "error misspelled-field /sizr_limit",
            "error connection-failed -"
        ]
    );
    assert_eq!(report["findings"][0]["resource"], "acme_disk.data");
    let copy = sandbox
        .run(&["export", "--format", "jsonl", "--no-redact"])
        .expect(0)
        .stdout;
    let records = |text: &str| {
        let mut records: Vec<serde_json::Value> = text
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        records.sort_by_key(|record| (record["kind"].to_string(), record["id"].as_u64()));
        records
    };
    assert_eq!(records(&copy), records(VERSION_1));
}

#[test]
fn unknown_records_are_skipped_and_damage_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "later.jsonl",
        format!("{VERSION_1}{{\"kind\": \"later\"}}\n{{\"kind\":\"request\",\"id\""),
    );
    assert_eq!(
        sandbox
            .run(&["show", "later.jsonl"])
            .expect(0)
            .stdout
            .lines()
            .count(),
        3
    );
    sandbox.write(
        "bom.jsonl",
        format!("\u{feff}{}", sandbox.read("later.jsonl")),
    );
    for file in ["later.jsonl", "bom.jsonl"] {
        let ran = sandbox
            .run(&["check", file, "--fail-on", "never"])
            .expect(0);
        let line = VERSION_1.lines().count() + 1;
        let notice = format!("skipped, the first on line {line}.");
        assert!(ran.stdout.contains(&notice), "{ran:?}");
        let ran = sandbox.run(&["show", file]).expect(0);
        assert!(ran.stderr.contains(&notice), "{ran:?}");
    }
    for (content, expected) in [
        (
            VERSION_1.replace('\n', "\r"),
            "bad.jsonl:1: damaged first line",
        ),
        (
            VERSION_1.replacen("\"method\"", "method", 1),
            "bad.jsonl:3:",
        ),
        (
            VERSION_1.replacen("\"tfwire\":1", "\"tfwire\":2", 1),
            "Upgrade tfwire",
        ),
        ("hello".into(), "not a tfwire recording"),
        (String::new(), "is empty"),
    ] {
        sandbox.write("bad.jsonl", content);
        let ran = sandbox.run(&["check", "bad.jsonl"]).expect(2);
        assert!(ran.stderr.contains(expected), "{ran:?}");
    }
    assert!(
        sandbox
            .run(&["check"])
            .expect(2)
            .stderr
            .contains("tfwire run -- terraform apply")
    );
}

#[test]
fn several_files_are_one_timeline_in_the_order_that_they_were_made() {
    let sandbox = Sandbox::new();
    for (name, day, path) in [("apply.jsonl", 1, "first"), ("plan.jsonl", 2, "second")] {
        let time = format!("2026-03-0{day}T09:00:00Z");
        let lines = [
            serde_json::json!({"tfwire": 1, "time": time, "redacted": true}),
            serde_json::json!({"kind": "request", "id": 1, "time": time, "method": "POST", "url": format!("https://api.test/{path}")}),
            serde_json::json!({"kind": "response", "id": 1, "time": time, "status": 399 + day}),
        ];
        sandbox.write(name, lines.map(|line| format!("{line}\n")).concat());
    }
    let said = sandbox
        .run(&["check", "plan.jsonl", "apply.jsonl"])
        .expect(1)
        .stdout;
    for line in [
        "apply.jsonl has #1.",
        "plan.jsonl has #101, as its own #1.",
        "2 exchanges",
    ] {
        assert!(said.contains(line), "{said}");
    }
    let report = sandbox
        .run(&["check", "plan.jsonl", "apply.jsonl", "--format", "json"])
        .json();
    let mut findings = report["findings"].as_array().unwrap().iter();
    let second = findings
        .find(|finding| finding["exchanges"][0] == 101)
        .unwrap();
    assert!(second.to_string().contains("/second"), "{second}");
}

/// One secret is longer than its placeholder, and one is shorter.
#[test]
fn a_secret_that_is_recognised_late_is_out_of_the_file_before_its_answer_arrives() {
    let api = Api::answering("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}");
    let sandbox = Sandbox::new();
    let proxy = api.behind_proxy(&sandbox, &[]);
    let secrets = ["Zk3pQ9vTb27LmXw8RcYd", "k7Qw2z"];
    for name in ["note", "password"] {
        for secret in secrets {
            let request = post("/t", "", format!(r#"{{"{name}": "{secret}"}}"#));
            exchange(&mut proxy.connect(), &request).unwrap();
        }
    }
    drop(proxy);
    let exported = sandbox
        .run(&["export", "r.jsonl", "--format", "har"])
        .expect(0);
    for text in [sandbox.read("r.jsonl"), exported.stdout] {
        assert!(
            !secrets.iter().any(|secret| text.contains(secret)),
            "{text}"
        );
    }
    assert_eq!(sandbox.records("r.jsonl", "request").len(), 4);
}

#[test]
fn listen_says_what_it_can_mask() {
    let ran = Sandbox::new().listen(&[]).stop().expect(0);
    let start = ran.stderr.split("listening on").next().unwrap();
    assert!(start.contains("sees no Terraform"), "{ran:?}");
}
