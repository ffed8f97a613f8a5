//! `check FOLDER`.

use serde_json::{Value, json};

use crate::support::Sandbox;

/// Of calls as (method and path, body, status, answer). JSON is YAML too.
fn cassette(calls: &[(&str, Value, u16, Value)]) -> String {
    let interactions = calls.iter().map(|(line, sent, code, returned)| {
        let (method, path) = line.split_once(' ').unwrap();
        let headers = json!({"Content-Type": ["application/json"], "Date": ["Tue, 06 May 2025 10:00:00 GMT"]});
        let sent = if sent.is_null() { String::new() } else { sent.to_string() };
        let request = json!({"method": method, "url": format!("https://api.garden.test{path}"), "body": sent, "headers": headers});
        format!("- {}\n", json!({"request": request, "response": {"code": code, "body": returned.to_string(), "headers": headers}}))
    });
    format!(
        "version: 2\ninteractions:\n{}",
        String::from_iter(interactions)
    )
}

fn with_description() -> Sandbox {
    let sandbox = Sandbox::new();
    let content = |schema: Value| json!({"content": {"application/json": {"schema": schema}}});
    let hedge = json!({"type": "object", "additionalProperties": false, "properties": {"id": {"type": "string"}}});
    let request = json!({"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}, "height": {"type": "integer"}, "tags": {"type": "object"}, "shape": {"type": "string"}}});
    let answers = json!({"200": content(hedge)});
    let paths = json!({"/hedges": {"post": {"requestBody": content(request), "responses": answers}, "get": {}}, "/hedges/{id}": {"get": {"responses": answers}, "delete": {}}, "/ponds": {"get": {}}});
    sandbox.write("suite/api.json", json!({"openapi": "3.0.3", "servers": [{"url": "https://api.garden.test"}], "paths": paths}).to_string());
    sandbox
}

fn passing(sent: Value) -> String {
    let hedge = json!({"id": "h1", "planted": 2020, "trimmed": true});
    cassette(&[
        ("POST /hedges", sent, 200, hedge.clone()),
        ("GET /hedges/h1", Value::Null, 200, hedge),
    ])
}

fn check(sandbox: &Sandbox, status: i32) -> Value {
    sandbox
        .run(&[
            "check",
            "suite",
            "--schema",
            "suite/api.json",
            "--format",
            "json",
        ])
        .expect(status)
        .json()
}

fn listed(report: &Value) -> Vec<String> {
    let line = |own: &Value| {
        format!(
            "{} {} {} {}",
            own["severity"], own["rule"], own["pointer"], own["files"]
        )
        .replace('"', "")
    };
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[test]
fn a_slip_in_one_request_comes_first_and_the_apis_departures_are_one_note() {
    let sandbox = with_description();
    sandbox.write("suite/a.yaml", passing(json!({"name": "a", "height": 1})));
    sandbox.write("suite/deep/b.YML", passing(json!({"name": "b"})));
    let healthy = check(&sandbox, 0);
    assert_eq!(
        listed(&healthy),
        ["note unknown-field /planted [suite/a.yaml,suite/deep/b.YML]"]
    );
    assert_eq!(
        healthy["suite"],
        json!({"files": 2, "unreadable": [], "coverage": {
        "called": 2, "uncalled": ["DELETE /hedges/{id}", "GET /hedges"], "sent": 2, "unsent": {"POST /hedges": ["shape", "tags"]}}})
    );
    sandbox.write("suite/c.yaml", passing(json!({"name": "c", "height": "1"})));
    assert_eq!(
        listed(&check(&sandbox, 1))[0],
        "warning wrong-type /height [suite/c.yaml]"
    );
    for format in ["text", "markdown", "sarif", "junit"] {
        let said = sandbox
            .run(&[
                "check",
                "suite",
                "--schema",
                "suite/api.json",
                "--format",
                format,
            ])
            .expect(1)
            .stdout;
        assert!(said.contains("suite/c.yaml"), "{said}");
    }
}

#[test]
fn a_breach_that_another_file_shows_accepted_does_not_explain_a_refusal() {
    let sandbox = with_description();
    let sent = json!({"name": "a", "height": "1"});
    sandbox.write(
        "suite/a.yaml",
        cassette(&[(
            "POST /hedges",
            sent.clone(),
            400,
            json!({"message": "no room there"}),
        )]),
    );
    assert_eq!(
        listed(&check(&sandbox, 1)),
        ["error wrong-type /height [suite/a.yaml]"]
    );
    sandbox.write("suite/b.yaml", passing(sent));
    assert_eq!(
        listed(&check(&sandbox, 1))[..2],
        [
            "warning wrong-type /height [suite/b.yaml]",
            "error api-error /message [suite/a.yaml]"
        ]
    );
}

#[test]
fn a_bad_file_is_named_and_does_not_stop_the_rest() {
    let sandbox = with_description();
    let said = sandbox.run(&["check", "suite"]).expect(2).stderr;
    assert!(said.contains("holds no recording"), "{said}");
    sandbox.write("suite/a.yaml", "interactions:\n- request: 5\n");
    sandbox.write("suite/b.yaml", passing(json!({"name": "b"})));
    let report = check(&sandbox, 2);
    assert_eq!(report["suite"]["files"], 1);
    assert!(
        report["suite"]["unreadable"][0]
            .as_str()
            .unwrap()
            .contains("suite/a.yaml")
    );
}

#[test]
fn what_a_passing_test_goes_past_draws_no_error() {
    let (sandbox, none, hedge) = (Sandbox::new(), Value::Null, json!({"id": "h1"}));
    let ask = json!({"params": hedge});
    let tests = [
        vec![
            (
                "POST /hedges",
                json!({"name": ""}),
                400,
                json!({"message": "a name is needed"}),
            ),
            ("POST /hedges", json!({"name": "a"}), 200, hedge.clone()),
        ],
        vec![
            ("POST /hedge?delete", ask.clone(), 200, json!({})),
            (
                "POST /hedge?get",
                ask.clone(),
                200,
                json!({"error": "NotFound"}),
            ),
        ],
        vec![(
            "POST /hedges.info",
            ask.clone(),
            200,
            json!({"ok": false, "error": "hedge_not_found"}),
        )],
        vec![(
            "GET /hedges/h1",
            none.clone(),
            200,
            json!({"id": "h1", "errors": ["It needs water."]}),
        )],
        vec![
            (
                "POST /hedges",
                json!({"name": "a"}),
                200,
                json!({"name": "a"}),
            ),
            ("PUT /kept/a", json!({"kept": false}), 200, json!({})),
            ("GET /kept/a", none, 404, json!({})),
        ],
    ];
    for (number, calls) in tests.iter().enumerate() {
        sandbox.write(&format!("suite/{number}.yaml"), cassette(calls));
    }
    let said = sandbox.run(&["check", "suite"]).expect(0).stdout;
    assert!(said.contains("5 files, 9 exchanges"), "{said}");
}
