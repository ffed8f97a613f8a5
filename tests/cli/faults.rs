//! Broken upstreams, broken bodies and a broken machine.

use std::io::{Read, Write};
use std::sync::atomic::Ordering;

use crate::har::{Har, findings};
use crate::peers::*;
use crate::support::{Listening, Sandbox, TFWIRE, free_port, wait_until};

fn connection_failure(sandbox: &Sandbox) -> String {
    wait_until("the failure is recorded", || {
        !sandbox.records("r.jsonl", "failure").is_empty()
    });
    let report = sandbox
        .run(&["check", "r.jsonl", "--format", "json"])
        .json();
    assert_eq!(
        report["findings"][0]["rule"], "connection-failed",
        "{report:#}"
    );
    format!(
        "{} {}",
        report["findings"][0]["severity"], report["findings"][0]["message"]
    )
}

#[test]
fn a_refused_connection_gives_the_client_no_response() {
    let sandbox = Sandbox::new();
    let proxy = sandbox.listen(&["--connect-to", &format!("*=127.0.0.1:{}", free_port())]);
    assert_eq!(
        exchange(&mut proxy.connect(), post("/things", "", "{}")),
        None
    );
    let failure = connection_failure(&sandbox);
    assert!(
        failure.starts_with("\"error\"")
            && failure.contains("POST /things")
            && failure.contains("refused"),
        "{failure}"
    );
}

#[test]
fn a_request_that_is_cut_off_on_a_reused_connection_is_not_sent_again() {
    let api = Api::start(|head, stream| match head.starts_with("GET") {
        true => send(stream, OK),
        false => stream.sock.shutdown(std::net::Shutdown::Both).unwrap(),
    });
    let sandbox = Sandbox::new();
    let proxy = api.behind_proxy(&sandbox, &[]);
    let mut client = proxy.connect();
    exchange(&mut client, GET).unwrap();
    assert_eq!(exchange(&mut client, post("/orders", "", "")), None);
    assert!(connection_failure(&sandbox).contains("the API closed the connection"));
    assert_eq!(api.requests.load(Ordering::SeqCst), 2);
}

#[test]
fn a_reset_reaches_the_client_as_a_reset() {
    let address = serve_tcp("127.0.0.1:0", |mut stream| {
        read_head(&mut stream);
        socket2::SockRef::from(&stream)
            .set_linger(Some(std::time::Duration::ZERO))
            .unwrap();
    });
    let sandbox = Sandbox::new();
    let proxy = sandbox.listen(&[]);
    let mut client = proxy.dial();
    send(
        &mut client,
        format!("GET http://{address}/ HTTP/1.1\r\nHost: a\r\n\r\n"),
    );
    assert_eq!(
        client.read(&mut [0]).unwrap_err().kind(),
        std::io::ErrorKind::ConnectionReset
    );
    assert!(connection_failure(&sandbox).contains("reset"));
}

#[test]
fn half_an_answer_stays_half_and_is_recorded() {
    let api = Api::start(|_, stream| {
        send(
            stream,
            "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{\"half\":",
        );
        stream.sock.shutdown(std::net::Shutdown::Write).unwrap();
    });
    let sandbox = Sandbox::new();
    let proxy = api.behind_proxy(&sandbox, &[]);
    assert!(
        exchange(&mut proxy.connect(), GET)
            .unwrap()
            .ends_with("100\r\n\r\n{\"half\":")
    );
    connection_failure(&sandbox);
    let body = &sandbox.records("r.jsonl", "response").pop().unwrap()["body"];
    assert_eq!(
        (&body["text"], &body["flaw"]),
        (&"{\"half\":".into(), &"truncated".into())
    );
}

#[test]
fn a_stall_lasts_until_the_client_gives_up() {
    let (api, sandbox) = (Api::start(|_, _| {}), Sandbox::new());
    let proxy = api.behind_proxy(&sandbox, &[]);
    let mut client = proxy.connect();
    send(&mut client, post("/slow", "", ""));
    wait_until("the API has the request", || {
        api.requests.load(Ordering::SeqCst) == 1
    });
    // Sooner, closing would only mean that the request is complete.
    std::thread::sleep(std::time::Duration::from_millis(500));
    drop(client);
    assert!(connection_failure(&sandbox).contains("the client gave up"));
}

#[test]
fn after_kill_9_the_recording_has_what_was_complete_and_what_was_in_flight() {
    let api =
        Api::start(|head, stream| send(stream, if head.starts_with("GET") { OK } else { "" }));
    let sandbox = Sandbox::new();
    let proxy = api.behind_proxy(&sandbox, &[]);
    let mut client = proxy.connect();
    exchange(&mut client, GET).unwrap();
    send(&mut client, post("/slow", "", ""));
    wait_until("the API has the request", || {
        api.requests.load(Ordering::SeqCst) == 2
    });
    drop(proxy);
    let listed = sandbox.run(&["show", "r.jsonl", "--format", "json"]).json();
    assert_eq!(
        (
            &listed[0]["status"],
            &listed[1]["method"],
            &listed[1]["status"]
        ),
        (&200.into(), &"POST".into(), &().into())
    );
}

#[test]
fn a_recording_that_cannot_grow_is_reported_and_traffic_goes_on() {
    let (api, sandbox) = (Api::answering(OK), Sandbox::new());
    // Makes the CA and its bundle, which are larger than the limit.
    sandbox.run(&["run", "--", "true"]).expect(0);
    let script = format!(
        "ulimit -f 8; exec {TFWIRE} listen --port 0 --record r.jsonl --insecure --connect-to '{}'",
        api.route()
    );
    let proxy = Listening::start(sandbox.command("sh").args(["-c", &script]));
    let mut client = proxy.connect();
    for _ in 0..3 {
        assert_eq!(
            exchange(&mut client, post("/", "", "x ".repeat(10_000))).unwrap(),
            OK
        );
    }
    assert!(
        proxy
            .stop()
            .stderr
            .contains("WARNING: the recording is incomplete")
    );
    sandbox.run(&["show", "r.jsonl"]).expect(0);
}

#[cfg(target_os = "linux")]
#[test]
fn bombs_get_a_remark_or_a_refusal_within_512_mb() {
    let mut megabyte = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    megabyte.write_all(&[b' '; 1 << 20]).unwrap();
    let aliases: String = (1..40)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1))
        .collect();
    let aliases = format!("a0: &a0 [x]\n{aliases}");
    let (api, sandbox) = (Api::answering(OK), Sandbox::new());
    let capped = |args: String| {
        let mut command = sandbox.command("sh");
        command.args(["-c", &format!("ulimit -d 524288; exec {TFWIRE} {args}")]);
        command
    };
    let proxy = Listening::start(&mut capped(format!(
        "listen --port 0 --insecure --connect-to '{}'",
        api.route()
    )));
    for request in [
        post(
            "/",
            "Content-Encoding: gzip\r\n",
            megabyte.finish().unwrap().repeat(1024),
        ),
        post(
            "/",
            "Content-Type: application/json\r\n",
            "[".repeat(100_000) + &"]".repeat(100_000),
        ),
        post("/", "Content-Type: text/xml\r\n", "<a>".repeat(100_000)),
        post("/", "Content-Type: application/yaml\r\n", &aliases),
    ] {
        assert_eq!(exchange(&mut proxy.connect(), request).unwrap(), OK);
    }
    let stderr = proxy.stop().expect(0).stderr;
    for id in ["#1", "#2", "#4"] {
        assert!(stderr.contains(&format!("a body in {id}")), "{stderr}");
    }
    sandbox.write("bomb.yaml", aliases);
    sandbox.write("t.har", Har::default().text());
    let refused =
        crate::support::Ran::of(&mut capped("check t.har --schema bomb.yaml".into())).expect(2);
    assert!(refused.stderr.contains("bomb.yaml"), "{refused:?}");
}

#[test]
fn a_damaged_body_is_reported_and_an_intact_one_is_not() {
    let call = |body| {
        Har::default()
            .call("POST https://api.test/a", body, 200, "")
            .header("Content-Type", "application/json")
    };
    assert_eq!(
        findings(&Sandbox::new().check(&call(r#"{"a": }"#), &[])),
        ["warning malformed-body -"]
    );
    assert_eq!(
        findings(&Sandbox::new().check(&call(r#"{"a": 1}"#), &[])),
        crate::har::NONE
    );
}
