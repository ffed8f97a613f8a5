use proptest::prelude::*;
use serde_json::{Value, json};

use super::read;
use crate::model::event::Event;
use crate::model::exchange::{Exchange, Flaw, Payload, Stage};
use crate::model::resource::{Action, Diagnostic, Phase, ResourceChange};

const TIME: &str = "2026-03-10T09:00:02.000Z";
const PROVIDER: &str = "provider.terraform-provider-acme_v1.0.0";
const START: &str = "2026-03-10T09:00:00.000Z [INFO]  Terraform version: 1.9.0\n";
const END: &str = "2026-03-10T09:00:09.000Z [DEBUG] provider: plugin exited\n";

#[derive(Debug, Default)]
struct Read {
    exchanges: Vec<Exchange>,
    errors: Vec<ResourceChange>,
    remarks: String,
}

fn parse(log: &str) -> Read {
    let log = read(log).unwrap();
    let mut all = Read {
        errors: log.errors,
        remarks: Vec::from_iter(log.remarks.into_iter().chain(log.unread)).join("\n"),
        ..Read::default()
    };
    for event in log.events {
        match event {
            Event::Request(request) => all.exchanges.push(Exchange {
                request,
                ..Exchange::default()
            }),
            Event::Response(response) => {
                all.exchanges.last_mut().unwrap().response = Some(response)
            }
            Event::Failure(failure) => all.exchanges.last_mut().unwrap().failure = Some(failure),
            _ => {}
        }
    }
    all
}

impl Read {
    /// Such as `GET /a 200`, with `?` after a guess.
    fn calls(&self) -> Vec<String> {
        let call = |Exchange {
                        request,
                        response,
                        failure,
                    }: &Exchange| {
            let ending = match (response, failure) {
                (Some(response), _) => format!(
                    "{}{}",
                    response.status,
                    if response.guessed { "?" } else { "" }
                ),
                (None, Some(_)) => "failed".to_owned(),
                (None, None) => "-".to_owned(),
            };
            format!("{} {} {ending}", request.method, request.url.target())
        };
        self.exchanges.iter().map(call).collect()
    }

    fn answer(&self, index: usize) -> &Payload {
        &self.exchanges[index].response.as_ref().unwrap().body
    }
}

fn json(payload: &Payload) -> Value {
    assert_eq!(payload.flaw, None, "{payload:?}");
    serde_json::from_slice(&payload.content).unwrap()
}

/// As a provider that logs through hclog.
fn record(message: &str) -> String {
    format!("{TIME} [DEBUG] {PROVIDER}: {message}: timestamp={TIME}\n")
}

/// As a provider that writes to its standard error.
fn lines(message: &str) -> String {
    message
        .lines()
        .map(|line| format!("{TIME} [DEBUG] {PROVIDER}: {line}\n"))
        .collect()
}

fn request(line: &str, body: &str) -> String {
    record(&format!(
        "Request:\n{line} HTTP/1.1\r\nHost: api.test\r\n\r\n{body}"
    ))
}

fn response(status: u16, body: &str) -> String {
    record(&format!("Response:\nHTTP/1.1 {status} X\r\n\r\n{body}"))
}

fn vertex(address: &str, error: &str) -> String {
    format!("{TIME} [ERROR] vertex \"{address}\" error: {error}\n")
}

#[test]
fn a_dump_is_read_under_any_heading_and_in_any_framing() {
    let sent = "POST /things HTTP/1.1\r\nHost: api.test\r\nContent-Length: 7\r\n\r\n{\"a\":1}";
    let returned = "HTTP/2.0 201 Created\r\nContent-Length: 7\r\n\r\n{\"b\":2}";
    let guid = "3f9c1b7e-52aa-4d06-9be1-7c40d2e8a615";
    let layouts = [
        [format!("2026/03/10 09:00:02 \n{sent}\n"), format!("2026/03/10 09:00:02 \n{returned}\n")],
        [format!("--- Request:\n{sent}\n\n"), format!("--- Response:\n{returned}\n\n")],
        [format!("[Debug] Request:\n{sent}\n"), format!("[Debug] Response:\n{returned}\nDone.")],
        [format!("DEBUG 2026/03/10 09:00:02 client.go:4: Dump Request {sent}"), format!("DEBUG 2026/03/10 09:00:02 client.go:9: Dump Response {returned}")],
        [format!(">>>>>>>>>> REQUEST:\n{sent}"), format!("<<<<<<<<<< RESULT:\n{returned}")],
        [format!("[DEBUG] Begin AzureAD Request\nRequest ID: {guid}\n\n{sent}\n{} End", "=".repeat(29)), format!("[DEBUG] Begin AzureAD Response\nPOST https://api.test/things\nRequest ID: {guid}\n\n{returned}")],
        ["POST /things HTTP/1.1\n> host: api.test\n>\n\n{\"a\":1}\n\n".into(), "\n< HTTP/2.0 201 Created\n< vary: a\n<\n\n{\"b\":2}\n\n".into()],
        ["POST /things\n> * Host: api.test\n> {\n>   \"a\": 1\n> }\n< HTTP/2.0 201 Created\n< {\n<   \"b\": 2\n< }".into(), String::new()],
        [format!("~~~ REQUEST ~~~\nPOST  /things  HTTP/1.1\nHOST   : api.test\nHEADERS:\n\tAccept: */*\nBODY   :\n{{\"a\":1}}\n{}\n~~~ RESPONSE ~~~\nSTATUS       : 201 Created\nRECEIVED AT  : now\nHEADERS      :\n\tVary: a\nBODY         :\n{{\"b\":2}}\n{}", "-".repeat(78), "=".repeat(78)), String::new()],
    ];
    for messages in layouts {
        let framed = |frame: fn(&str) -> String| {
            messages
                .iter()
                .map(|message| frame(message))
                .collect::<String>()
        };
        let pasted = format!(
            "{{\"my\": \"notes\"}}\n```\n{}\n```\nAny ideas?",
            messages.join("\n")
        );
        for log in [framed(record), framed(lines), pasted] {
            let read = parse(&log);
            assert_eq!(read.calls(), ["POST /things 201"], "{log}");
            let request = &read.exchanges[0].request;
            assert_eq!(request.url.host(), "api.test", "{log}");
            assert_eq!(
                [json(&request.body), json(read.answer(0))],
                [json!({"a": 1}), json!({"b": 2})],
                "{log}"
            );
            assert_eq!(read.remarks, "", "{log}");
        }
    }
}

#[test]
fn an_id_in_a_responses_url_is_no_id_of_the_exchange() {
    let paths = ["a", "b"]
        .map(|name| format!("/subscriptions/3f9c1b7e-52aa-4d06-9be1-7c40d2e8a615/{name}"));
    let requests = paths
        .iter()
        .map(|path| format!("[DEBUG] AzureRM Request: \nGET {path} HTTP/1.1\nHost: api.test\n"));
    let responses = [(&paths[1], 404), (&paths[0], 200)].map(|(path, status)| {
        format!("[DEBUG] AzureRM Response for http://api.test{path}: \nHTTP/2.0 {status} X\n")
    });
    let read = parse(&lines(&requests.chain(responses).collect::<String>()));
    assert_eq!(
        read.calls(),
        [
            format!("GET {} 200", paths[0]),
            format!("GET {} 404", paths[1])
        ]
    );
    assert!(
        read.exchanges[0]
            .request
            .url
            .as_str()
            .starts_with("http://")
    );
}

#[test]
fn a_later_response_that_names_the_id_wins_its_request() {
    let log = [
        request("GET /apps/app-4711", ""),
        request("GET /users/user-99", ""),
        response(200, "{}"),
        response(203, r#"{"id": "app-4711"}"#),
    ];
    assert_eq!(
        parse(&log.concat()).calls(),
        ["GET /apps/app-4711 203", "GET /users/user-99 200"]
    );
}

#[test]
fn a_pair_that_only_order_speaks_for_is_a_guess() {
    let log = [
        request("GET /a", ""),
        request("GET /b", ""),
        response(200, "1"),
        response(500, "2"),
        request("GET /c", ""),
        response(200, "3"),
    ];
    let read = parse(&log.concat());
    assert_eq!(read.calls(), ["GET /a 200?", "GET /b 500?", "GET /c 200"]);
    assert!(
        read.remarks.contains("no ids to pair them by: 2 (#1, #2)"),
        "{}",
        read.remarks
    );
}

#[test]
fn a_request_without_an_answer_is_counted_and_shifts_no_other() {
    let log = [
        request("GET /lost", ""),
        request("POST /b", ""),
        response(201, ""),
        request("DELETE /c", ""),
        response(204, ""),
    ];
    let read = parse(&log.concat());
    assert_eq!(
        read.calls(),
        ["GET /lost -", "POST /b 201", "DELETE /c 204"]
    );
    assert!(
        read.remarks.contains("no answer for: 1 (#1)"),
        "{}",
        read.remarks
    );
}

#[test]
fn a_response_alone_is_read_with_the_body_from_the_next_record() {
    let log = record(
        "[DEBUG] [aws-sdk-go] DEBUG: Response sqs/CreateQueue Details:\n---[ RESPONSE ]---\nHTTP/1.1 400 Bad Request\nContent-Length: 7\n\n\n-----------------------------",
    ) + &record("[DEBUG] [aws-sdk-go] {\"a\":1}");
    let read = parse(&log);
    assert_eq!(read.calls(), ["UNKNOWN / 400"]);
    assert_eq!(
        read.exchanges[0].request.operation.as_deref(),
        Some("CreateQueue")
    );
    assert_eq!(json(read.answer(0)), json!({"a": 1}));
    assert!(read.remarks.contains("whose request is not in the log: 1"));
}

#[test]
fn a_body_that_is_logged_late_still_finds_its_request() {
    let log = [
        "Request URL: GET https://api.test/net-1",
        "Response Code: 200",
        "Request URL: GET https://api.test/net-2",
        "Response Code: 200",
        "Response Body: {\"id\": \"net-1\"}",
        "Response Body: {\"id\": \"net-2\"}",
    ];
    let read = parse(
        &log.map(|part| lines(&format!("[DEBUG] OpenStack {part}")))
            .concat(),
    );
    assert_eq!(read.calls(), ["GET /net-1 200", "GET /net-2 200"]);
    assert_eq!(
        [0, 1].map(|index| json(read.answer(index))),
        [json!({"id": "net-1"}), json!({"id": "net-2"})]
    );
}

#[test]
fn a_response_that_an_error_quotes_is_no_second_one() {
    let log = request("GET /a", "")
        + &response(400, "")
        + &record("[DEBUG] Stopping retries: got code 400 with body: HTTP/1.1 400 X\nVary: a");
    let read = parse(&log);
    assert_eq!(
        (read.calls(), &*read.remarks),
        (vec!["GET /a 400".to_owned()], "")
    );
}

#[test]
fn what_looks_like_http_and_is_not_understood_is_counted() {
    let log = request("GET /a", "")
        + &response(200, "")
        + &record("[DEBUG] GET https://api.test/a")
        + &record("calling POST https://api.test/b");
    assert!(
        parse(&log)
            .remarks
            .contains("not understood: 1 (the first is line 11)"),
        "{}",
        parse(&log).remarks
    );
}

#[test]
fn a_line_that_go_plugin_cut_is_joined_again() {
    let body = json!({"text": "x".repeat(140_000)}).to_string();
    let pieces: Vec<_> = body
        .as_bytes()
        .chunks(64 << 10)
        .map(String::from_utf8_lossy)
        .collect();
    let log = lines(&format!(
        "[DEBUG] Response:\nHTTP/1.1 200 OK\n\n{}\n[DEBUG] done",
        pieces.join("\n")
    ));
    assert_eq!(json(parse(&log).answer(0)).to_string(), body);
}

#[test]
fn a_field_is_read_however_hclog_quoted_it() {
    for (logged, body) in [
        (
            "\n  http.response.body=\n  | {\\r\n  | \\t\"a\": \"b\\tc\"}\n  ",
            "{\r\n\t\"a\": \"b\\tc\"}",
        ),
        (
            r#" http.response.body="{\"a\": \"x=\\"y\\" z\"}""#,
            r#"{"a": "x=\"y\" z"}"#,
        ),
        (
            r#" http.response.body="{"a": "b c=d"}""#,
            r#"{"a": "b c=d"}"#,
        ),
        (
            " http.response.body=\"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<a B=\"1\" C=\"2\"/>\n\"",
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<a B=\"1\" C=\"2\"/>",
        ),
    ] {
        let read = parse(&format!(
            "{TIME} [DEBUG] {PROVIDER}: HTTP Response Received:{logged} http.status_code=200 timestamp={TIME}\n"
        ));
        assert_eq!(*read.answer(0), Payload::whole(body), "{logged}");
    }
}

#[test]
fn azapi_leaves_bodies_out_and_gives_a_transport_error_as_status_0() {
    let traffic = |response: Value| {
        let request = json!({"method": "PUT", "url": "https://api.test/a", "body": "REDACTED"});
        record(&format!(
            "Live traffic: {}",
            json!({"request": request, "response": response})
        ))
    };
    let read = parse(
        &(traffic(json!({"statusCode": 0, "body": "dial tcp: lookup api.test: no such host"}))
            + &traffic(json!({"statusCode": 200, "body": "REDACTED"}))),
    );
    assert_eq!(read.calls(), ["PUT /a failed", "PUT /a 200"]);
    assert_eq!(
        read.exchanges[0].failure.as_ref().unwrap().stage,
        Stage::Dns
    );
    assert_eq!(read.answer(1).flaw, Some(Flaw::Omitted));
}

#[test]
fn terraforms_state_is_not_kept() {
    let read = parse(&request(
        "PUT /s",
        r#"{"version": 4, "terraform_version": "1.9.0", "serial": 1, "lineage": "x"}"#,
    ));
    assert_eq!(
        read.exchanges[0].request.body,
        Payload::missing(0, Flaw::Omitted)
    );
}

#[test]
fn a_connection_error_answers_one_request_however_often_it_is_told() {
    let cause = "dial tcp 192.0.2.1:443: connect: network is unreachable";
    let named = format!("reading: Get \"https://api.test/b\": {cause}");
    let log = [
        START.to_owned(),
        request("GET /a", ""),
        request("GET /b", ""),
        record(&format!("[DEBUG] Stopping retries: {cause}")),
        vertex("acme_thing.b", &named),
        vertex("acme_thing.b (expand)", &named),
        response(200, ""),
        vertex(
            "acme_thing.c",
            &format!("Post \"https://api.test/c\": {cause}"),
        ),
    ];
    let read = parse(&log.concat());
    assert_eq!(
        read.calls(),
        ["GET /a 200", "GET /b failed", "POST /c failed"]
    );
    assert_eq!(read.exchanges[1].failure.as_ref().unwrap().message, cause);
    let tied: Vec<_> = read
        .errors
        .iter()
        .map(|error| error.source.logged_exchanges()[0].0)
        .collect();
    assert_eq!(tied, [2, 3]);
}

#[test]
fn the_three_tellings_of_an_error_are_one() {
    let log = [
        START,
        &format!("{TIME} [DEBUG] acme_thing.a[\"x\"]: applying the planned Update change\n"),
        &request("PUT /a", "{}"),
        &response(400, r#"{"message": "the size is too small"}"#),
        &request("PUT /b", "{}"),
        &response(400, r#"{"message": "try it once more"}"#),
        &format!(
            "{TIME} [ERROR] {PROVIDER}: Response contains error diagnostic: diagnostic_attribute=\"AttributeName(\\\"disk\\\").ElementKeyInt(0)\" diagnostic_detail=\"400: the size is too small\" diagnostic_summary=\"Cannot save\" tf_resource_type=acme_thing tf_rpc=ApplyResourceChange timestamp={TIME}\n"
        ),
        &vertex("acme_thing.a[\\\"x\\\"]", "Cannot save"),
        "╷\n│ Error: Cannot save\n│ \n│   with acme_thing.a[\"x\"],\n│   on main.tf line 1, in resource \"acme_thing\" \"a\":\n│ \n│ 400: the size is too small\n╵\n",
        END,
    ];
    let read = parse(&log.concat());
    let [error] = &read.errors[..] else {
        panic!("{:?}", read.errors)
    };
    assert_eq!(
        (error.address.as_deref(), error.phase, error.action),
        (Some("acme_thing.a[\"x\"]"), Phase::Apply, Action::Update)
    );
    assert_eq!(error.diagnostics[0].pointer.as_deref(), Some("/disk/0"));
    assert_eq!(error.source.logged_exchanges(), [read.exchanges[0].id()]);
    let tolerated = read
        .exchanges
        .iter()
        .map(|exchange| exchange.response.as_ref().unwrap().tolerated);
    assert_eq!(Vec::from_iter(tolerated), [false, true]);
}

#[test]
fn a_refusal_is_tolerated_only_if_the_log_would_show_a_failure() {
    let refusal = request("GET /a", "") + &response(403, "");
    let old = START.replace("1.9.0", "1.0.11");
    for (parts, expected) in [
        ([START, &refusal, END], true),
        ([START, &refusal, ""], false),
        (["", &refusal, END], false),
        ([&old, &refusal, END], false),
    ] {
        assert_eq!(
            parse(&parts.concat()).exchanges[0]
                .response
                .as_ref()
                .unwrap()
                .tolerated,
            expected,
            "{parts:?}"
        );
    }
}

#[test]
fn a_panic_is_one_crash_with_its_trace() {
    let trace = "panic: assignment to entry in nil map\n\ngoroutine 7 [running]:\nmain.create()\n\t/src/thing.go:41 +0x1d";
    for (addresses, named) in [
        (&["acme_thing.a"][..], Some("acme_thing.a")),
        (&["acme_thing.a", "acme_thing.b"], None),
    ] {
        let victims = addresses
            .iter()
            .map(|address| vertex(address, "Plugin did not respond"));
        let console =
            format!("\nStack trace from the terraform-provider-acme_v1.0.0 plugin:\n\n{trace}\n");
        let read = parse(
            &[
                START,
                &lines(trace),
                &victims.collect::<String>(),
                END,
                &console,
            ]
            .concat(),
        );
        let [crash] = &read.errors[..] else {
            panic!("{:?}", read.errors)
        };
        assert_eq!(crash.address.as_deref(), named);
        assert_eq!(
            (
                &*crash.diagnostics[0].summary,
                &*crash.diagnostics[0].detail
            ),
            (Diagnostic::CRASHED, trace)
        );
    }
}

#[test]
fn no_answer_comes_from_a_later_run() {
    let read = parse(
        &[
            START,
            &request("GET /a", ""),
            START,
            &request("GET /b", ""),
            &response(200, ""),
        ]
        .concat(),
    );
    assert_eq!(read.calls(), ["GET /a -", "GET /b 200"]);
    assert_ne!(
        read.exchanges[0].request.instance,
        read.exchanges[1].request.instance
    );
    assert!(
        read.remarks.contains("2 runs, which start at #1, #2"),
        "{}",
        read.remarks
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_request_and_response_is_kept_in_any_order(order in prop::collection::vec((any::<bool>(), 0..4_u8), 1..30)) {
        let half = |&(is_request, name): &(bool, u8)| match is_request {
            true => request(&format!("GET /thing-{name}"), ""),
            false => response(200, &format!("{{\"id\": \"thing-{name}\"}}")),
        };
        let read = parse(&order.iter().map(half).collect::<String>());
        let requests = read.exchanges.iter().filter(|exchange| exchange.request.method == "GET").count();
        let responses = read.exchanges.iter().filter(|exchange| exchange.response.is_some()).count();
        let sent = order.iter().filter(|(is_request, _)| *is_request).count();
        prop_assert_eq!((requests, responses), (sent, order.len() - sent));
    }
}

fn dumped(message: &str) -> String {
    format!("{TIME} [INFO]  {PROVIDER}: HTTP:\n{message}\n")
}

#[test]
fn a_request_that_was_retried_takes_no_later_answer() {
    let request = |line| dumped(&format!("{line} HTTP/1.1\nHost: api.test\n\n"));
    let answer = |body| {
        dumped(&format!(
            "HTTP/1.1 200 OK\nContent-Type: application/json\n\n{body}"
        ))
    };
    let start = request("POST /nodes/alpha/start");
    let list = request("GET /cluster") + &answer(r#"{"nodes": ["alpha"], "start": 1}"#);
    let read = parse(&[START, &start, &start, &answer("{}"), &list].concat());
    assert_eq!(
        read.calls(),
        [
            "POST /nodes/alpha/start -",
            "POST /nodes/alpha/start 200",
            "GET /cluster 200"
        ]
    );
}

#[test]
fn a_call_that_fails_on_an_interrupt_is_one_error() {
    let error = |text| format!("{TIME} [ERROR] vertex \"acme_box.one\" error: {text}\n");
    let read = parse(
        &[
            START,
            &error("creating box: context canceled"),
            &error("execution halted"),
        ]
        .concat(),
    );
    assert_eq!(read.errors.len(), 1);
}
