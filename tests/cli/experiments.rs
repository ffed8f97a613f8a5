//! `--experiment` on the wire.

use std::io::{Read, Write};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::diagnosis::{FACTS, dropped_flag};
use crate::har::Har;
use crate::peers::{Api, GET, OK, exchange, post, read_body, read_head, read_through, send};
use crate::support::{Listening, Sandbox};

const OVER_THE_LIMIT: usize = 17 << 20;

fn with_experiment(api: &Api, text: &str) -> (Sandbox, Listening) {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", text);
    let proxy = api.behind_proxy(&sandbox, &["--experiment", "e.toml"]);
    (sandbox, proxy)
}

/// Answers with the request as it arrived.
fn echo() -> Api {
    Api::start(|head, stream| {
        let body = match head.contains("chunked") {
            true => read_through(stream, "0\r\n\r\n").unwrap().into_bytes(),
            false => read_body(head, stream),
        };
        let seen = format!("{head}{}", String::from_utf8_lossy(&body));
        let length = seen.len();
        send(
            stream,
            format!("HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n{seen}"),
        );
    })
}

const EDIT: &str = r#"
[[request]]
match = "method:POST path:/disks"
rename = { "/sise" = "size" }
remove = ["/status"]
set = { "/spec/fast" = false }

[[request]]
match = "path:/never"
remove = ["/a"]
"#;

#[test]
fn a_request_is_edited_loudly_and_both_bodies_are_recorded_masked() {
    let (sandbox, proxy) = with_experiment(&echo(), EDIT);
    let body = r#"{"sise": 1, "status": "up", "password": "Plum7Otter"}"#;
    let edited = r#"{"size": 1, "password": "Plum7Otter","spec":{"fast":false}}"#;
    let mut client = proxy.connect();
    let answer = exchange(&mut client, post("/disks", "X-Odd-CASE: 1\r\n", body)).unwrap();
    let expected = String::from_utf8(post("/disks", "X-Odd-CASE: 1\r\n", edited)).unwrap();
    assert!(answer.ends_with(&expected), "{answer}");
    let answer = exchange(&mut client, post("/images", "", body)).unwrap();
    assert!(answer.ends_with(body));

    let said = proxy.stop().expect(0).stderr;
    for text in [
        "EXPERIMENT: e.toml changes the traffic",
        "line 2, rename /sise to /size: applied once.",
        "line 8 matched nothing: `path:/never`",
    ] {
        assert!(said.contains(text), "{said}");
    }
    let requests = sandbox.records("r.jsonl", "request");
    let masked = |text: &str| text.replace("Plum7Otter", "REDACTED00000001");
    assert_eq!(requests[0]["body"]["text"], masked(edited));
    assert_eq!(requests[0]["experiment"]["original"]["text"], masked(body));
    assert_eq!(requests[1]["experiment"], json!(null));

    let export = ["export", "r.jsonl", "--format", "har", "-o", "r.har"];
    sandbox.run(&export).expect(0);
    let shown = sandbox.run(&["show", "r.har", "1"]).stdout;
    assert!(shown.contains("Experiment: remove /status"), "{shown}");
    assert!(shown.contains(r#""status": "up""#), "{shown}");
}

#[test]
fn a_chunked_request_that_expects_a_continue_is_edited() {
    let (_sandbox, proxy) = with_experiment(&echo(), EDIT);
    let mut client = proxy.connect();
    let head = "POST /disks HTTP/1.1\r\nHost: api.test\r\nTransfer-Encoding: chunked\r\n";
    send(&mut client, format!("{head}Expect: 100-continue\r\n\r\n"));
    assert!(read_head(&mut client).unwrap().contains("100 Continue"));
    let answer = exchange(&mut client, "4\r\n{\"si\r\n7\r\nse\": 1}\r\n0\r\n\r\n").unwrap();
    let edited = r#"{"size": 1,"spec":{"fast":false}}"#;
    assert!(
        answer.ends_with(&format!("{edited}\r\n0\r\n\r\n")),
        "{answer}"
    );
}

#[test]
fn a_request_that_does_not_match_streams() {
    let (started, has_started) = mpsc::channel();
    let api = Api::start(move |_, stream| {
        read_through(stream, "first");
        started.send(()).unwrap();
        read_through(stream, "last");
        send(stream, OK);
    });
    let (_sandbox, proxy) = with_experiment(&api, EDIT);
    let (mut client, request) = (proxy.connect(), post("/images", "", "firstlast"));
    send(&mut client, &request[..request.len() - 4]);
    has_started.recv_timeout(Duration::from_secs(60)).unwrap();
    assert_eq!(exchange(&mut client, "last").unwrap(), OK);
}

#[test]
fn signed_and_oversized_bodies_cross_whole_and_the_summary_says_why() {
    let both = format!("{EDIT}[[response]]\nmatch = 'path:/disks/large'\nremove = ['/a']");
    let (_sandbox, proxy) = with_experiment(&echo(), &both);
    let signature = "Authorization: AWS4-HMAC-SHA256 Credential=a/b, Signature=00\r\n";
    let large = format!(r#"{{"sise": "{}"}}"#, "x".repeat(OVER_THE_LIMIT));
    for (path, header, body) in [
        ("/disks", signature, r#"{"sise": 1}"#),
        ("/disks/large", "", &large),
    ] {
        let answer = exchange(&mut proxy.connect(), post(path, header, body)).unwrap();
        assert!(answer.ends_with(body));
    }
    let said = proxy.stop().stderr;
    for text in [
        "never applied; left alone once: the request's signature covers its body",
        "remove /a: never applied; left alone once: the body is too large",
    ] {
        assert!(said.contains(text), "{said}");
    }
}

#[test]
fn an_edited_response_keeps_its_coding_length_and_checksum_right() {
    let api = Api::start(|_, stream| {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        packer.write_all(br#"{"id": 7, "name": "a"}"#).unwrap();
        let body = packer.finish().unwrap();
        let head = "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nX-Amz-Crc32: 1";
        let head = format!("{head}\r\nContent-Length: {}\r\n\r\n", body.len());
        send(stream, [head.as_bytes(), &body].concat());
    });
    let text = "[[response]]\nmatch = 'status:2xx body:name'\nremove = ['/id']\nnull = ['/name']";
    let (sandbox, proxy) = with_experiment(&api, text);
    let mut client = proxy.connect();
    send(&mut client, GET);
    let head = read_head(&mut client).unwrap();
    let (wire, mut plain) = (read_body(&head, &mut client), String::new());
    let mut unpacker = flate2::read::GzDecoder::new(&wire[..]);
    unpacker.read_to_string(&mut plain).unwrap();
    assert_eq!(plain, r#"{"name": null}"#);
    let sum = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&wire);
    assert!(head.contains(&format!("X-Amz-Crc32: {sum}\r\n")), "{head}");
    let response = sandbox.records("r.jsonl", "response").pop().unwrap();
    assert_eq!(response["body"]["text"], plain);
    let original = &response["experiment"]["original"]["text"];
    assert_eq!(original, r#"{"id": 7, "name": "a"}"#);
}

#[test]
fn a_status_and_a_reset_keep_a_request_from_the_api_and_a_delay_does_not() {
    let api = Api::answering(OK);
    let text = r#"
        fault = [
          { match = "things", status = 429, headers = { Retry-After = 1 }, body = { error = "slow" }, times = 1 },
          { match = "things", reset = true, times = 1 },
          { match = "things", delay = "200ms" },
        ]"#;
    let (_sandbox, proxy) = with_experiment(&api, text);
    let mut client = proxy.connect();
    let refusal = exchange(&mut client, post("/things", "", "{}")).unwrap();
    assert!(refusal.starts_with("HTTP/1.1 429") && refusal.ends_with(r#"{"error":"slow"}"#));
    assert!(refusal.contains("retry-after: 1\r\n"), "{refusal}");
    assert_eq!(exchange(&mut client, GET), None);
    assert_eq!(api.requests.load(SeqCst), 0);
    let started = Instant::now();
    assert_eq!(exchange(&mut proxy.connect(), GET).unwrap(), OK);
    assert!(started.elapsed() >= Duration::from_millis(200));
}

#[test]
fn under_replay_a_fault_uses_up_no_answer_and_an_answer_can_be_edited() {
    let har = Har::default()
        .call(
            "GET https://api.test/things",
            "",
            200,
            r#"{"n": 1, "a": 0}"#,
        )
        .call("GET https://api.test/things", "", 200, r#"{"n": 2}"#);
    let sandbox = Sandbox::new();
    sandbox.write("t.har", har.text());
    let text = "[[fault]]\nmatch = 'GET'\nstatus = 500\ntimes = 1\n\
        [[response]]\nmatch = 'GET'\nremove = ['/a']";
    sandbox.write("e.toml", text);
    let replay = ["replay", "t.har", "--port", "0", "--experiment", "e.toml"];
    let proxy = Listening::start(&mut sandbox.tfwire(&replay));
    let mut client = proxy.connect();
    assert!(
        exchange(&mut client, GET)
            .unwrap()
            .starts_with("HTTP/1.1 500")
    );
    assert!(exchange(&mut client, GET).unwrap().ends_with(r#"{"n": 1}"#));
}

#[test]
fn a_bad_experiment_stops_before_the_command_and_settings_cannot_name_one() {
    let sandbox = Sandbox::new();
    sandbox.write("e.toml", "[[fault]]\nmatch = 'a'\nstauts = 404");
    let run = ["run", "--experiment", "e.toml", "--", "touch", "started"];
    let said = sandbox.run(&run).expect(2).stderr;
    assert!(
        said.contains("e.toml:3: unknown key `stauts`. Did you mean `status`?"),
        "{said}"
    );
    assert!(!sandbox.path("started").exists() && !sandbox.path(".tfwire").exists());

    sandbox.write("tfwire.toml", "experiment = 'e.toml'");
    let said = sandbox.run(&["run", "--", "true"]).expect(2).stderr;
    assert!(said.contains("Pass --experiment instead"), "{said}");
}

#[test]
fn the_exported_experiment_makes_the_edits_that_the_findings_imply() {
    let sandbox = Sandbox::new();
    sandbox.write("t.har", dropped_flag(&sandbox).text());
    let export = ["export", "t.har", "--format", "experiment"];
    let refused = sandbox.run(&export).expect(2).stderr;
    assert!(refused.contains("no finding implies an edit"), "{refused}");
    let written = sandbox
        .run(&[&export[..], &FACTS].concat())
        .expect(0)
        .stdout;
    assert!(
        written.contains("# dropped-value: the provider never sent"),
        "{written}"
    );

    let (_sandbox, proxy) = with_experiment(&echo(), &written);
    let mut client = proxy.connect();
    for (path, name, is_edited) in [("/disks", "data", true), ("/disks", "logs", false)] {
        let body = json!({"name": name}).to_string();
        let answer = exchange(&mut client, post(path, "", &body)).unwrap();
        assert_eq!(
            answer.contains(r#""encrypted":false"#),
            is_edited,
            "{written}"
        );
    }
}
