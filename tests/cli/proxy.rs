//! What crosses the proxy, and what is recorded of it.

use std::io::{Read, Write};
use std::sync::{Arc, mpsc};

use bytes::Bytes;

use crate::peers::*;
use crate::pki::Pki;
use crate::support::{Sandbox, wait_until};

#[test]
fn http1_crosses_byte_for_byte_and_is_recorded_decompressed() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(br#"{"size": 1}"#).unwrap();
    let request = post(
        "/a/../b%2f?z=1&a",
        "x-odd-CASE: 1\r\nContent-Encoding: gzip\r\n",
        gzip.finish().unwrap(),
    );
    let response = "HTTP/1.1 201 Made It\r\nX-Mixed-case: 1\r\nContent-Length: 2\r\n\r\n{}";
    let (seen, received) = mpsc::channel();
    let api = Api::start(move |head, stream| {
        seen.send([head.as_bytes(), &read_body(head, stream)].concat())
            .unwrap();
        send(stream, response);
    });
    let sandbox = Sandbox::new();
    let proxy = api.behind_proxy(&sandbox, &[]);
    let mut client = proxy.connect();
    for _ in 0..2 {
        assert_eq!(exchange(&mut client, &request).unwrap(), response);
        assert_eq!(received.recv().unwrap(), request);
    }
    let recorded = &sandbox.records("r.jsonl", "request")[1];
    assert_eq!(recorded["url"], "https://api.test/a/../b%2f?z=1&a");
    assert_eq!(recorded["body"]["text"], r#"{"size": 1}"#);
    assert!(proxy.stop().expect(0).stdout.contains("#2    201"));
}

#[tokio::test]
async fn http2_crosses_with_its_trailers() {
    let (pki, sandbox) = (Pki::new(), Sandbox::new());
    let mut config = server_config(&pki, false);
    config.alpn_protocols = vec![b"h2".into()];
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let api = Api {
        address: listener.local_addr().unwrap(),
        ca: pki.pem(),
        requests: Arc::default(),
    };
    tokio::spawn(async move {
        let stream = tokio_rustls::TlsAcceptor::from(Arc::new(config))
            .accept(listener.accept().await.unwrap().0)
            .await;
        let mut connection = h2::server::handshake(stream.unwrap()).await.unwrap();
        while let Some(Ok((request, mut respond))) = connection.accept().await {
            tokio::spawn(async move {
                let message = request.into_body().data().await.unwrap().unwrap();
                let mut body = respond
                    .send_response(http::Response::new(()), false)
                    .unwrap();
                body.send_data(message, false).unwrap();
                body.send_trailers(
                    [("grpc-status".parse().unwrap(), 0.into())]
                        .into_iter()
                        .collect(),
                )
                .unwrap();
            });
        }
    });
    let proxy = api.behind_proxy(&sandbox, &[]);
    let mut config = client_config(&proxy.roots(), None);
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    let socket = proxy.tunnel("api.test:443");
    socket.set_nonblocking(true).unwrap();
    let socket = tokio::net::TcpStream::from_std(socket).unwrap();
    let stream = tokio_rustls::TlsConnector::from(Arc::new(config))
        .connect("api.test".try_into().unwrap(), socket)
        .await;
    let (mut client, connection) = h2::client::handshake(stream.unwrap()).await.unwrap();
    tokio::spawn(connection);

    let request = http::Request::post("https://api.test/shop.Orders/CreateOrder")
        .header("content-type", "application/grpc");
    let (response, mut body) = client
        .send_request(request.header("te", "trailers").body(()).unwrap(), false)
        .unwrap();
    let message = Bytes::from_static(b"\0\0\0\0\x02\x08\x07");
    body.send_data(message.clone(), true).unwrap();
    let mut body = response.await.unwrap().into_body();
    assert_eq!(body.data().await.unwrap().unwrap(), message);
    assert_eq!(body.trailers().await.unwrap().unwrap()["grpc-status"], "0");
    let shown = sandbox
        .run(&["show", "r.jsonl", "1", "--format", "json"])
        .json();
    assert_eq!(
        (&shown["operation"], &shown["request"]["body"]["1"]),
        (&"CreateOrder".into(), &7.into())
    );
    assert_eq!(
        sandbox.records("r.jsonl", "request").last().unwrap()["version"],
        "HTTP/2.0"
    );
}

#[test]
fn plain_http_is_forwarded_without_the_proxys_own_headers() {
    let address = serve_tcp("127.0.0.1:0", |mut stream| {
        let head = read_head(&mut stream).unwrap();
        send(
            &mut stream,
            format!(
                "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{head}",
                head.len()
            ),
        );
    });
    let sandbox = Sandbox::new();
    let proxy = sandbox.listen(&["--connect-to", &format!("*.test={address}")]);
    let request = "GET http://api.test/things HTTP/1.1\r\nHost: api.test\r\nProxy-Connection: keep-alive\r\n\r\n";
    assert!(exchange(&mut proxy.dial(), request).unwrap().ends_with(GET));
    assert_eq!(
        sandbox.records("r.jsonl", "request")[0]["url"],
        "http://api.test/things"
    );
}

#[test]
fn a_body_waits_for_the_apis_own_100_continue() {
    let api = Api::start(|head, stream| {
        if head.contains("/refused") {
            return send(
                stream,
                "HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n",
            );
        }
        send(stream, "HTTP/1.1 100 Continue\r\n\r\n");
        assert_eq!(read_body(head, stream), b"data");
        send(stream, OK);
    });
    let sandbox = Sandbox::new();
    let proxy = api.behind_proxy(&sandbox, &[]);
    let head = |path| {
        format!(
            "PUT {path} HTTP/1.1\r\nHost: api.test\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n"
        )
    };
    let mut client = proxy.connect();
    assert!(
        exchange(&mut client, head("/taken"))
            .unwrap()
            .starts_with("HTTP/1.1 100")
    );
    assert_eq!(exchange(&mut client, "data").unwrap(), OK);
    assert!(
        exchange(&mut proxy.connect(), head("/refused"))
            .unwrap()
            .starts_with("HTTP/1.1 403")
    );
}

#[test]
fn a_websocket_is_joined_after_its_upgrade() {
    let api = Api::start(|_, stream| {
        send(
            stream,
            "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n",
        );
        let frame = read_through(stream, "!").unwrap();
        send(stream, frame.to_uppercase());
    });
    let sandbox = Sandbox::new();
    let proxy = api.behind_proxy(&sandbox, &[]);
    let mut client = proxy.connect();
    let upgrade =
        "GET /ws HTTP/1.1\r\nHost: api.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
    assert!(
        exchange(&mut client, upgrade)
            .unwrap()
            .starts_with("HTTP/1.1 101")
    );
    send(&mut client, "hello!");
    assert_eq!(read_through(&mut client, "!").unwrap(), "HELLO!");
}

#[test]
fn an_event_stream_flows_before_it_ends_and_leaving_it_is_no_failure() {
    let api = Api::start(|_, stream| {
        send(
            stream,
            "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n9\r\ndata: 1\n\n\r\n",
        );
    });
    let sandbox = Sandbox::new();
    let proxy = api.behind_proxy(&sandbox, &[]);
    let mut client = proxy.connect();
    send(&mut client, GET);
    assert!(read_through(&mut client, "data: 1\n\n").is_some());
    drop(client);
    wait_until("the stream is recorded", || {
        sandbox.read("r.jsonl").contains("data: 1")
    });
    proxy.stop().expect(0);
    assert!(sandbox.records("r.jsonl", "failure").is_empty());
}

#[test]
fn large_and_numerous_headers_cross() {
    let many: String = (0..300)
        .map(|n| format!("X-{n}: {}\r\n", "v".repeat(300)))
        .collect();
    let response = format!("HTTP/1.1 200 OK\r\n{many}Content-Length: 0\r\n\r\n");
    let (expected, answer) = (many.clone(), response.clone());
    let api = Api::start(move |head, stream| {
        send(
            stream,
            if head.contains(&expected) {
                &answer
            } else {
                OK
            },
        )
    });
    let sandbox = Sandbox::new();
    let proxy = api.behind_proxy(&sandbox, &[]);
    assert_eq!(
        exchange(&mut proxy.connect(), post("/", &many, "")).unwrap(),
        response
    );
}

#[test]
fn a_body_past_the_limit_crosses_whole_and_is_marked() {
    const SIZE: usize = 17 << 20;
    let api = Api::start(|head, stream| {
        let body = read_body(head, stream);
        send(
            stream,
            format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()),
        );
        send(stream, body);
    });
    let sandbox = Sandbox::new();
    let proxy = api.behind_proxy(&sandbox, &[]);
    let mut client = proxy.connect();
    send(&mut client, post("/", "", vec![b'x'; SIZE]));
    assert_eq!(
        read_body(&read_head(&mut client).unwrap(), &mut client).len(),
        SIZE
    );
    assert!(
        proxy
            .stop()
            .stderr
            .contains("it was cut short, or is over 16 MiB")
    );
    assert!(sandbox.read("r.jsonl").len() < 1 << 20);
}

#[test]
fn a_state_and_a_provider_download_are_not_kept() {
    let (api, sandbox) = (
        Api::answering("HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nPK-data"),
        Sandbox::new(),
    );
    let proxy = api.behind_proxy(&sandbox, &[]);
    let state = r#"{"version": 4, "terraform_version": "1.9.0", "serial": 1, "lineage": "x", "resources": ["plain-secret"]}"#;
    exchange(&mut proxy.connect(), post("/any/backend", "", state)).unwrap();
    let download =
        "GET /terraform-provider-acme_1.0.0_linux_amd64.zip HTTP/1.1\r\nHost: api.test\r\n\r\n";
    assert!(
        exchange(&mut proxy.connect(), download)
            .unwrap()
            .ends_with("PK-data")
    );
    assert!(!sandbox.read("r.jsonl").contains("plain-secret"));
    assert_eq!(
        sandbox.records("r.jsonl", "response")[1]["body"]["flaw"],
        "omitted"
    );
}

#[test]
fn a_tunnel_that_is_not_tls_is_relayed_whoever_speaks_first() {
    let address = serve_tcp("127.0.0.1:0", |mut stream| {
        send(&mut stream, "SSH-2.0\n");
        let line = read_through(&mut stream, "\n").unwrap();
        send(&mut stream, line.to_uppercase());
    });
    let sandbox = Sandbox::new();
    let proxy = sandbox.listen(&[]);
    let mut socket = proxy.tunnel(&address.to_string());
    assert_eq!(read_through(&mut socket, "\n").unwrap(), "SSH-2.0\n");
    send(&mut socket, "hi\n");
    let mut rest = String::new();
    socket.read_to_string(&mut rest).unwrap();
    assert_eq!(rest, "HI\n");
    assert!(proxy.stop().stderr.contains("it is not HTTP"));
}
