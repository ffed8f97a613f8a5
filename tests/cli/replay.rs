//! `replay` and `diff`.

use serde_json::json;

use crate::har::Har;
use crate::peers::{exchange, post};
use crate::support::{Listening, Sandbox};

fn replay(sandbox: &Sandbox, har: &Har, args: &[&str]) -> Listening {
    sandbox.write("t.har", har.text());
    Listening::start(
        sandbox
            .tfwire(&["replay", "t.har", "--port", "0"])
            .args(args),
    )
}

/// The status and the body.
fn ask(proxy: &Listening, request: impl AsRef<[u8]>) -> String {
    let response = exchange(&mut proxy.connect(), request).unwrap();
    format!(
        "{} {}",
        &response[9..12],
        response.split_once("\r\n\r\n").unwrap().1
    )
}

fn get(path: &str) -> String {
    format!("GET {path} HTTP/1.1\r\nHost: api.test\r\n\r\n")
}

#[test]
fn a_lenient_replay_gives_a_changed_request_the_nearest_answer_and_lists_the_change() {
    let har = Har::default()
        .call(
            "POST https://api.test/disks",
            json!({"name": "a", "old": 1}),
            201,
            "a",
        )
        .call(
            "POST https://api.test/disks",
            json!({"name": "b"}),
            201,
            "b",
        );
    let sandbox = Sandbox::new();
    let proxy = replay(&sandbox, &har, &["--lenient"]);
    assert_eq!(
        ask(
            &proxy,
            post("/disks", "", r#"{"name": "b", "spec": {"fast": false}}"#)
        ),
        "201 b"
    );
    assert_eq!(ask(&proxy, post("/disks", "", r#"{"name": "a"}"#)), "201 a");
    assert!(ask(&proxy, get("/disks")).starts_with("422"));
    let said = proxy.stop().stderr;
    for text in [
        r#"now sends `spec: {"fast":false}`"#,
        "no longer sends `old`",
        "2 of them changed, and missed 1",
    ] {
        assert!(said.contains(text), "{said}");
    }
}

#[test]
fn order_and_tokens_do_not_matter_but_a_real_value_does() {
    let har = Har::default()
        .call(
            "POST https://api.test/disks",
            r#"{"name": "a", "tags": [1, 2], "ClientToken": "first-1"}"#,
            201,
            "a",
        )
        .call(
            "POST https://api.test/disks",
            r#"{"name": "b", "size": 1}"#,
            409,
            "taken",
        )
        .call("POST https://api.test/never", "{}", 200, "");
    let sandbox = Sandbox::new();
    let proxy = replay(&sandbox, &har, &[]);
    assert_eq!(
        ask(&proxy, post("/disks", "", r#"{"size": 1, "name": "b"}"#)),
        "409 taken"
    );
    assert_eq!(
        ask(
            &proxy,
            post(
                "/disks",
                "",
                r#"{"ClientToken": "other-2", "tags": [2, 1], "name": "a"}"#
            )
        ),
        "201 a"
    );
    assert!(ask(&proxy, post("/disks", "", r#"{"name": "b", "size": 2}"#)).starts_with("422"));
    let stderr = proxy.stop().expect(3).stderr;
    assert!(
        stderr.contains("body /size  1 → 2") && stderr.contains("#3 POST /never"),
        "{stderr}"
    );
    assert_eq!(
        stderr.matches("[api-error]").count(),
        1,
        "a miss is no refusal: {stderr}"
    );
}

#[test]
fn generated_names_and_masked_secrets_are_carried_into_later_calls() {
    let (then, now) = (
        "web-20260101000000000100000001",
        "web-20261225120000000100000001",
    );
    let har = Har::default()
        .call(
            "POST https://api.test/users",
            json!({"name": then, "password": "REDACTED00000001"}),
            201,
            "",
        )
        .call(
            &format!("GET https://api.test/users/{then}"),
            "",
            200,
            json!({"name": then, "password": "REDACTED00000001"}),
        )
        .header_on("response", "Retry-After", "30");
    let sandbox = Sandbox::new();
    let proxy = replay(&sandbox, &har, &[]);
    let user = json!({"name": now, "password": "a longer live one"}).to_string();
    assert_eq!(ask(&proxy, post("/users", "", &user)), "201 ");
    let response = exchange(&mut proxy.connect(), get(&format!("/users/{now}"))).unwrap();
    assert!(
        response.ends_with(&user) && response.to_lowercase().contains("retry-after: 0\r"),
        "{response}"
    );
    proxy.stop().expect(0);
}

#[test]
fn a_read_never_runs_ahead_of_its_write_and_the_last_answer_repeats() {
    let read = |har: Har, status, body| har.call("GET https://api.test/jobs/a", "", status, body);
    let har = read(Har::default(), 404, "none").call(
        "POST https://api.test/jobs",
        r#"{"name": "a"}"#,
        201,
        "made",
    );
    let har = read(read(read(har, 200, "1"), 200, "2"), 200, "done");
    for (args, polls) in [
        (&[][..], ["200 1", "200 2", "200 done", "200 done"]),
        (&["--skip-polls"], ["200 done"; 4]),
    ] {
        let sandbox = Sandbox::new();
        let proxy = replay(&sandbox, &har, args);
        assert_eq!(
            [(); 2].map(|()| ask(&proxy, get("/jobs/a"))),
            ["404 none"; 2]
        );
        ask(&proxy, post("/jobs", "", r#"{"name": "a"}"#));
        assert_eq!([(); 4].map(|()| ask(&proxy, get("/jobs/a"))), polls);
    }
}

#[test]
fn a_recorded_connection_failure_replays_as_one() {
    let sandbox = Sandbox::new();
    sandbox.write("r.jsonl", include_str!("../formats/recording-v1.jsonl"));
    let proxy = Listening::start(&mut sandbox.tfwire(&["replay", "r.jsonl", "--port", "0"]));
    assert_eq!(
        exchange(&mut proxy.connect(), post("/uploads", "", b"\0\x01")),
        None
    );
    assert!(
        proxy
            .stop()
            .stderr
            .contains("answered 1 request and missed 0")
    );
}

#[test]
fn diff_shows_changes_without_the_noise_of_ids_times_and_order() {
    let run = |id: &str, time: &str, body: serde_json::Value| {
        let answer =
            json!({"id": id, "created": time, "endpoint": format!("https://{id}x9.api.test/")});
        Har::default()
            .call("POST https://api.test/disks", body, 201, &answer)
            .call(&format!("GET https://api.test/disks/{id}"), "", 200, answer)
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "old.har",
        run(
            "3fa9c1d2e7",
            "2026-01-01T00:00:00Z",
            json!({"name": "a", "size": 1, "zone": "x", "tags": [1, 2]}),
        )
        .text(),
    );
    sandbox.write(
        "same.har",
        run(
            "b81e44a0c9",
            "2026-02-02T00:00:00Z",
            json!({"tags": [2, 1], "zone": "x", "size": 1, "name": "a"}),
        )
        .text(),
    );
    let new = run(
        "b81e44a0c9",
        "2026-02-02T00:00:00Z",
        json!({"name": "a", "size": "1", "_cluster": 1, "tags": [1, 2]}),
    );
    sandbox.write(
        "new.har",
        new.call("POST https://api.test/audit", "{}", 200, "")
            .text(),
    );
    sandbox.run(&["diff", "old.har", "same.har"]).expect(0);
    insta::assert_snapshot!(
        sandbox
            .run(&["diff", "old.har", "new.har"])
            .expect(1)
            .stdout
    );
    let changes = sandbox
        .run(&["diff", "old.har", "new.har", "--format", "json"])
        .json()["changes"]
        .clone();
    let kinds: Vec<_> = changes
        .as_array()
        .unwrap()
        .iter()
        .map(|change| &change["kind"])
        .collect();
    assert_eq!(kinds, ["retyped", "gone", "added", "added"]);
}

#[test]
fn a_poll_does_not_wait_for_the_create_of_another_member() {
    for (status, id) in [(200, "a"), (200, "j-1"), (202, "j-1"), (201, "unnamed")] {
        let path = format!("/v1/jobs/{id}");
        let read = |har: Har, body| har.call(&format!("GET https://api.test{path}"), "", 200, body);
        let create = |har: Har, body, answer| {
            har.call("POST https://api.test/v1/jobs", body, status, answer)
        };
        let har = read(
            create(Har::default(), r#"{"name": "a"}"#, r#"{"id": "j-1"}"#),
            "1",
        );
        let har = read(create(har, r#"{"name": "b"}"#, r#"{"id": "j-2"}"#), "done");
        let sandbox = Sandbox::new();
        let proxy = replay(&sandbox, &har, &[]);
        ask(&proxy, post("/v1/jobs", "", r#"{"name": "a"}"#));
        let polls = [(); 2].map(|()| ask(&proxy, get(&path)));
        assert_eq!(polls, ["200 1", "200 done"], "{status} {id}");
    }
}
