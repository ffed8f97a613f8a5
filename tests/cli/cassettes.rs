//! go-vcr cassettes, in every command that reads a recording.

use crate::support::Sandbox;

const VERSION_1: &str = r#"---
version: 1
interactions:
- request:
    body: '{"height":-1}'
    form: {}
    headers:
      Authorization:
      - Bearer 9f8e7d6c5b4a39281706
      Content-Type:
      - application/json
    url: https://api.garden.test/v1/hedges
    method: POST
  response:
    body: '{"message":"height must be positive"}'
    headers:
      Content-Type:
      - application/json
    status: 400 Bad Request
    code: 400
    duration: ""
"#;

const VERSION_2: &str = r#"---
version: 2
interactions:
    - id: 0
      request:
        proto: HTTP/1.1
        proto_major: 1
        proto_minor: 1
        content_length: 12
        transfer_encoding: []
        trailer: {}
        host: api.garden.test
        remote_addr: ""
        request_uri: ""
        body: '{"height":2}'
        form: {}
        headers:
            Content-Type:
                - application/json
        url: https://api.garden.test/v1/hedges
        method: POST
      response:
        proto: HTTP/2.0
        proto_major: 2
        proto_minor: 0
        transfer_encoding: []
        trailer: {}
        content_length: -1
        uncompressed: true
        body: |
            {"id":"h-1","height":2}
        headers:
            Content-Type:
                - application/json
        status: 201 Created
        code: 201
        duration: 153.2ms
"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("refused.yaml", VERSION_1);
    sandbox.write("created.yaml", VERSION_2);
    sandbox
}

#[test]
fn both_versions_are_checked() {
    let sandbox = sandbox();
    let refused = sandbox.run(&[
        "check",
        "refused.yaml",
        "--format",
        "json",
        "--fail-on",
        "warning",
    ]);
    assert_eq!(refused.expect(1).json()["findings"][0]["rule"], "api-error");
    let created = sandbox.run(&["check", "created.yaml", "--format", "json"]);
    assert_eq!(created.expect(0).json()["summary"]["exchanges"], 1);
}

#[test]
fn an_export_has_the_call_without_its_secret() {
    let exported = sandbox().run(&["export", "refused.yaml", "--format", "jsonl"]);
    let text = exported.expect(0).stdout;
    assert!(text.contains("height must be positive"), "{text}");
    assert!(!text.contains("9f8e7d6c5b4a39281706"), "{text}");
}

#[test]
fn a_cassette_reads_the_same_in_any_encoding_and_with_any_line_ends() {
    let sandbox = sandbox();
    let text = format!("\u{feff}{}", VERSION_2.replace('\n', "\r\n"));
    let utf_16 = text.encode_utf16().flat_map(u16::to_le_bytes);
    sandbox.write("windows.yaml", Vec::from_iter(utf_16));
    let shown = |file| sandbox.run(&["show", file, "1"]).expect(0).stdout;
    assert!(shown("created.yaml").contains("h-1"));
    assert_eq!(shown("windows.yaml"), shown("created.yaml"));
    sandbox.write("returns.yaml", VERSION_2.replace('\n', "\r"));
    assert_eq!(shown("returns.yaml"), shown("created.yaml"));
}

#[test]
fn a_bad_cassette_is_refused_with_the_cause() {
    let sandbox = Sandbox::new();
    for (old, new, cause) in [
        ("version: 1", "version: 3", "Upgrade tfwire"),
        ("code: 400", "code: many", "line 20"),
        ("url:", "link:", "`url`"),
        (
            "body: '{\"height",
            "body: !!binary '{\"height",
            "interaction 1",
        ),
    ] {
        sandbox.write("bad.yaml", VERSION_1.replace(old, new));
        let said = sandbox.run(&["show", "bad.yaml"]).expect(2).stderr;
        assert!(
            said.contains("as a cassette") && said.contains(cause),
            "{said}"
        );
    }
}

#[test]
fn a_cassette_of_pythons_vcr_is_read_too() {
    let sandbox = Sandbox::new();
    sandbox.write("a.yaml", "interactions:\n- request:\n    body: null\n    headers: {}\n    method: GET\n    uri: https://api.garden.test/v1/hedges\n  \
        response:\n    body:\n      string: !!binary |\n        eyJhIjoxfQ==\n    headers: {}\n    status:\n      code: 200\n      message: OK\nversion: 1\n");
    let shown = sandbox
        .run(&["show", "a.yaml", "1", "--format", "json"])
        .expect(0)
        .json();
    assert_eq!(
        (&shown["status"], &shown["response"]["body"]),
        (&200.into(), &serde_json::json!({"a": 1}))
    );
}
