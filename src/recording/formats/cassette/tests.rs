use super::*;
use crate::wire::body;

/// A cassette of one `GET`, with these fields in its response.
fn answer(fields: &str) -> Response {
    let text = format!(
        "interactions:\n- request: {{method: GET, url: 'https://api.test/'}}\n  response: {{{fields}}}"
    );
    match read(&text).unwrap().pop() {
        Some(Event::Response(response)) => response,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_body_is_text_whatever_yaml_would_make_of_it() {
    for (written, meant) in [
        ("12.50", "12.50"),
        ("true", "true"),
        ("'null'", "null"),
        ("''", ""),
    ] {
        let body = answer(&format!("code: 200, body: {written}")).body;
        assert_eq!(body, Payload::whole(meant));
    }
}

#[test]
fn a_binary_body_is_unpacked_and_decompressed() {
    assert_eq!(
        answer("code: 200, body: !!binary '/wD /'").body.content[..],
        [255, 0, 255]
    );

    let headers = Headers::from_iter([("Content-Encoding", "gzip")]);
    let packed = BASE64_STANDARD.encode(body::apply_codings(&headers, "{}".into()).unwrap());
    let fields =
        format!("code: 200, headers: {{Content-Encoding: [gzip]}}, body: !!binary {packed}");
    assert_eq!(answer(&fields).body.content, "{}");
}

#[test]
fn a_body_that_a_hook_removed_is_no_evidence() {
    let flaw = |fields| answer(fields).body.flaw;
    assert_eq!(
        flaw("code: 200, content_length: 9, body: ''"),
        Some(Flaw::Omitted)
    );
    assert_eq!(flaw("code: 200, content_length: 9, body: '{}'"), None);
    assert_eq!(flaw("code: 200, content_length: -1, body: ''"), None);
    assert_eq!(flaw("code: 304, content_length: 9, body: ''"), None);
}

#[test]
fn repeated_headers_and_an_unusual_reason_are_kept() {
    let response =
        answer("code: 400, status: 400 No Such Zone, headers: {Vary: [a, 1], Gone: null}");
    assert_eq!(
        response.headers,
        Headers::from_iter([("Vary", "a"), ("Vary", "1")])
    );
    assert_eq!(response.reason.as_deref(), Some("No Such Zone"));
    assert_eq!(answer("code: 200, status: 200 OK").reason, None);
}

#[test]
fn calls_keep_their_order_and_follow_the_dates() {
    let call = |second, duration| {
        format!(
            "- request: {{method: GET, url: 'https://api.test/'}}\n  response: {{code: 200, duration: {duration}, headers: {{Date: ['Mon, 17 Nov 2025 10:06:{second} GMT']}}}}\n"
        )
    };
    let text = format!(
        "interactions:\n{}{}{}",
        call(40, "1.5s"),
        call(39, "''"),
        call(50, "250ms")
    );
    let start = Timestamp::parse("2025-11-17T10:06:40Z").unwrap();
    let millis = read(&text).unwrap().into_iter().map(|event| match event {
        Event::Request(request) => request.time.since(start).as_millis(),
        Event::Response(response) => response.time.since(start).as_millis(),
        other => panic!("{other:?}"),
    });
    assert_eq!(Vec::from_iter(millis), [0, 1500, 1500, 1500, 9750, 10_000]);
}

#[test]
fn durations_are_read_as_go_writes_them() {
    let micros = |text| go_duration(text).map(|duration| duration.as_micros());
    assert_eq!(micros("1h1m2.5s"), Some(3_662_500_000));
    assert_eq!(micros("812µs"), Some(812));
    assert_eq!(micros("5000"), Some(5));
    assert_eq!(micros("soon"), None);
}

#[test]
fn only_the_start_of_a_file_makes_it_a_cassette() {
    assert!(is_cassette(
        "# edited\r\n---\r\nversion: 2\r\ninteractions: []"
    ));
    assert!(is_cassette("interactions: []\nversion: 2"));
    assert!(!is_cassette("[DEBUG] body:\nversion: 2\ninteractions: []"));
    assert!(!is_cassette("version: 2\njobs: []"));
}

#[test]
fn aliases_cannot_multiply_a_large_body() {
    let call = |body: &str| {
        format!("- request: {{method: PUT, url: 'https://api.test/', body: {body}}}\n")
    };
    let first = call(&format!("&large {}", "x".repeat(100_000)));
    let text = |copies| format!("interactions:\n{first}{}", call("*large").repeat(copies));
    assert!(read(&text(2)).is_ok());
    assert!(read(&text(100)).is_err());
}
