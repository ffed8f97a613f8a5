//! Awkward turns of HTTP, which must reach the client as they would directly.

use std::io::Write;
use std::net::Shutdown;
use std::sync::mpsc;
use std::time::Duration;

use rustls::{ServerConnection, StreamOwned};

use crate::peers::*;
use crate::pki::Pki;
use crate::support::{Sandbox, wait_until};

const PREFACE: &str = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
const HEADERS: u8 = 1;
const SETTINGS: u8 = 4;
const PING: u8 = 6;

fn frame(kind: u8, flags: u8, stream: u8, payload: &[u8]) -> Vec<u8> {
    let header = [0, 0, payload.len() as u8, kind, flags, 0, 0, 0, stream];
    [&header, payload].concat()
}

/// The payload of the next frame of this kind.
fn next_frame(stream: &mut impl std::io::Read, kind: u8) -> Option<Vec<u8>> {
    loop {
        let mut header = [0; 9];
        stream.read_exact(&mut header).ok()?;
        let mut payload =
            vec![0; u32::from_be_bytes([0, header[0], header[1], header[2]]) as usize];
        stream.read_exact(&mut payload).ok()?;
        if header[3] == kind {
            return Some(payload);
        }
    }
}

#[test]
fn a_ping_is_answered_by_the_api_or_not_at_all() {
    let (pki, sandbox) = (Pki::new(), Sandbox::new());
    let mut config = server_config(&pki, false);
    config.alpn_protocols = vec![b"h2".into()];
    let config = std::sync::Arc::new(config);
    let address = serve_tcp("127.0.0.1:0", move |socket| {
        let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
        read_through(&mut stream, PREFACE);
        send(&mut stream, frame(SETTINGS, 0, 0, &[]));
        next_frame(&mut stream, HEADERS);
        send(&mut stream, frame(HEADERS, 5, 1, &[0x88]));
        while let Some(payload) = next_frame(&mut stream, PING) {
            if payload != b"unheard!" {
                send(&mut stream, frame(PING, 1, 0, &payload));
            }
        }
    });
    let api = Api {
        address,
        ca: pki.pem(),
        requests: Default::default(),
    };
    let proxy = api.behind_proxy(&sandbox, &[]);
    let mut config = client_config(&proxy.roots(), None);
    config.alpn_protocols = vec![b"h2".into()];
    let mut client = proxy.connect_with("api.test", config);
    send(&mut client, PREFACE);
    send(&mut client, frame(SETTINGS, 0, 0, &[]));
    send(
        &mut client,
        frame(HEADERS, 5, 1, b"\x82\x87\x84\x01\x08api.test"),
    );
    next_frame(&mut client, HEADERS).unwrap();
    send(&mut client, frame(PING, 0, 0, b"unheard!"));
    send(&mut client, frame(PING, 0, 0, b"answered"));
    assert_eq!(next_frame(&mut client, PING).unwrap(), b"answered");
}

#[test]
fn an_early_refusal_of_an_upload_arrives() {
    const REFUSAL: &str =
        "HTTP/1.1 403 Forbidden\r\nConnection: close\r\nContent-Length: 2\r\n\r\nno";
    let address = serve_tcp("127.0.0.1:0", |mut stream| {
        read_head(&mut stream);
        // Closing with the upload unread resets the connection.
        send(&mut stream, REFUSAL);
    });
    let sandbox = Sandbox::new();
    let proxy = sandbox.listen(&[]);
    let upload = post(&format!("http://{address}/"), "", vec![b'x'; 4 << 20]);
    for _ in 0..40 {
        let mut client = proxy.dial();
        let mut writer = client.try_clone().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| writer.write_all(&upload));
            let answer = exchange(&mut client, "");
            let _ = client.shutdown(Shutdown::Both);
            assert_eq!(answer.as_deref(), Some(REFUSAL));
        });
    }
}

#[test]
fn a_client_that_closes_its_sending_side_gets_its_answer() {
    let address = serve_tcp("127.0.0.1:0", |mut stream| {
        read_head(&mut stream);
        std::thread::sleep(Duration::from_millis(300));
        send(&mut stream, OK);
    });
    let sandbox = Sandbox::new();
    let proxy = sandbox.listen(&[]);
    let request = format!("GET http://{address}/ HTTP/1.1\r\nHost: a\r\n\r\n");
    // Only a prompt close counts, which a loaded machine may delay.
    assert!((0..5).any(|_| {
        let mut client = proxy.dial();
        send(&mut client, &request);
        client.shutdown(Shutdown::Write).unwrap();
        exchange(&mut client, "").as_deref() == Some(OK)
    }));
}

#[test]
fn an_odd_or_long_url_reaches_the_api_and_the_recording_as_it_is() {
    let (seen, received) = mpsc::channel();
    let api = Api::start(move |head, stream| {
        seen.send(head.to_owned()).unwrap();
        send(stream, OK);
    });
    let sandbox = Sandbox::new();
    let proxy = api.behind_proxy(&sandbox, &[]);
    let mut client = proxy.connect();
    let long = format!("/find?q={}", "a,".repeat(35_000));
    for target in ["/find?q=\"a\"", "/plain", "/find?size=<3>", &long, "/plain"] {
        let request = GET.replace("/things", target);
        assert_eq!(exchange(&mut client, &request).unwrap(), OK);
        assert_eq!(received.recv().unwrap(), request);
        let recorded = sandbox.records("r.jsonl", "request").pop().unwrap();
        assert_eq!(recorded["url"], format!("https://api.test{target}"));
    }
}

#[test]
fn a_small_answer_that_the_client_does_not_read_is_recorded_whole() {
    let (left, has_left) = mpsc::channel();
    let has_left = std::sync::Mutex::new(has_left);
    let api = Api::start(move |_, stream| {
        send(stream, "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n");
        has_left.lock().unwrap().recv().unwrap();
        std::thread::sleep(Duration::from_millis(20));
        send(stream, "unread");
    });
    let sandbox = Sandbox::new();
    let proxy = api.behind_proxy(&sandbox, &[]);
    // The rest is waited for only briefly, which a loaded machine may miss.
    assert!((1..=5).any(|count| {
        let mut client = proxy.connect();
        send(&mut client, GET);
        read_head(&mut client).unwrap();
        drop(client);
        left.send(()).unwrap();
        let responses = || sandbox.records("r.jsonl", "response");
        wait_until("it is recorded", || responses().len() >= count);
        responses().pop().unwrap()["body"]["text"] == "unread"
    }));
}
