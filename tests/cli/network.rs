//! Company networks: parent proxies, private CAs, client certificates, and who may use the proxy.

use std::net::TcpStream;
use std::sync::mpsc;

use crate::peers::*;
use crate::pki::Pki;
use crate::support::{Listening, Sandbox, wait_until};

fn recorded(sandbox: &Sandbox) -> usize {
    sandbox.records("r.jsonl", "response").len()
}

#[test]
fn the_users_own_proxy_is_chained_with_its_credentials_except_for_no_proxy() {
    let api = Api::answering(OK);
    let (target, (seen, heads)) = (api.address, mpsc::channel());
    let parent = serve_tcp("127.0.0.1:0", move |mut client| {
        seen.send(read_head(&mut client).unwrap()).unwrap();
        send(&mut client, "HTTP/1.1 200 OK\r\n\r\n");
        let mut upstream = TcpStream::connect(target).unwrap();
        let (mut from, mut to) = (client.try_clone().unwrap(), upstream.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        let _ = std::io::copy(&mut upstream, &mut client);
    });
    for (no_proxy, routing, is_chained) in [
        ("other.test", vec![], true),
        (".test", vec!["--connect-to".into(), api.route()], false),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("api-ca.pem", &api.ca);
        let mut command = sandbox.tfwire(&[
            "listen",
            "--port",
            "0",
            "--record",
            "r.jsonl",
            "--upstream-ca",
            "api-ca.pem",
        ]);
        command
            .args(routing)
            .env("HTTPS_PROXY", format!("http://me:p%40ss@{parent}"))
            .env("NO_PROXY", no_proxy);
        let proxy = Listening::start(&mut command);
        assert_eq!(exchange(&mut proxy.connect(), GET).unwrap(), OK);
        let head = heads.try_recv().unwrap_or_default();
        assert_eq!(
            head.starts_with("CONNECT api.test:443") && head.contains("Basic bWU6cEBzcw=="),
            is_chained,
            "{head}"
        );
    }
}

#[test]
fn a_proxy_variable_that_points_at_ourselves_is_not_followed() {
    let (api, sandbox, port) = (
        Api::answering(OK),
        Sandbox::new(),
        crate::support::free_port().to_string(),
    );
    let mut command = sandbox.tfwire(&[
        "listen",
        "--port",
        &port,
        "--insecure",
        "--connect-to",
        &api.route(),
    ]);
    let proxy = Listening::start(command.env("HTTPS_PROXY", format!("http://127.0.0.1:{port}")));
    assert_eq!(exchange(&mut proxy.connect(), GET).unwrap(), OK);
    assert!(proxy.stop().stderr.contains("NOT verified"));
}

#[test]
fn a_server_with_an_unknown_ca_is_tunnelled_and_the_client_does_the_verifying() {
    let (api, sandbox) = (Api::answering(OK), Sandbox::new());
    let proxy = sandbox.listen(&["--connect-to", &api.route()]);
    assert_eq!(
        exchange(
            &mut proxy.connect_with("api.test", client_config(&api.ca, None)),
            GET
        )
        .unwrap(),
        OK
    );
    assert_eq!(exchange(&mut proxy.connect(), GET), None);
    assert_eq!(recorded(&sandbox), 0);
    let stderr = proxy.stop().stderr;
    assert!(
        stderr.contains("api.test:443 was tunnelled") && stderr.contains("--upstream-ca"),
        "{stderr}"
    );
}

#[test]
fn a_server_that_needs_a_certificate_is_tunnelled_unless_we_have_one() {
    let pki = Pki::new();
    let (api, identity) = (
        Api::with(&pki, true, |_, stream| send(stream, OK)),
        pki.issue(&["me"]),
    );
    let sandbox = Sandbox::new();
    let proxy = api.behind_proxy(&sandbox, &[]);
    assert_eq!(
        exchange(
            &mut proxy.connect_with("api.test", client_config(&api.ca, Some(&identity))),
            GET
        )
        .unwrap(),
        OK
    );
    assert!(proxy.stop().stderr.contains("--client-cert api.test=FILE"));

    let sandbox = Sandbox::new();
    sandbox.write("me.pem", identity.key + &identity.certificate);
    let proxy = api.behind_proxy(&sandbox, &["--client-cert", "*.test=me.pem"]);
    assert_eq!(exchange(&mut proxy.connect(), GET).unwrap(), OK);
    assert_eq!(recorded(&sandbox), 1);
    // Whoever can use this proxy has the certificate's rights.
    assert!(
        proxy
            .ask_for_tunnel("api.test:443", None)
            .1
            .starts_with("HTTP/1.1 407")
    );
    assert!(
        proxy
            .ask_for_tunnel("api.test:443", Some("tfwire:guess"))
            .1
            .starts_with("HTTP/1.1 407")
    );
}

#[test]
fn a_client_that_refuses_our_certificate_is_told_how_to_trust_it_and_tunnelled_from_then_on() {
    let (api, sandbox) = (Api::answering(OK), Sandbox::new());
    let proxy = api.behind_proxy(&sandbox, &[]);
    let attempt = || {
        exchange(
            &mut proxy.connect_with("api.test", client_config(&api.ca, None)),
            GET,
        )
    };
    assert_eq!(attempt(), None);
    wait_until("the refusal is recorded", || {
        sandbox.read("r.jsonl").contains("client-tls")
    });
    assert_eq!(attempt().unwrap(), OK);
    assert!(proxy.stop().stderr.contains("tfwire ca trust"));
}

#[test]
fn passthrough_leaves_a_host_undecrypted() {
    let (api, sandbox) = (Api::answering(OK), Sandbox::new());
    let proxy = api.behind_proxy(&sandbox, &["--passthrough", "*.test"]);
    assert_eq!(
        exchange(
            &mut proxy.connect_with("api.test", client_config(&api.ca, None)),
            GET
        )
        .unwrap(),
        OK
    );
    assert_eq!(recorded(&sandbox), 0);
}

#[test]
fn long_names_and_ip_addresses_get_valid_certificates() {
    let (api, sandbox) = (Api::answering(OK), Sandbox::new());
    let proxy = sandbox.listen(&["--connect-to", &api.route(), "--insecure"]);
    for name in [&format!("{0}.{0}.test", "a".repeat(60)), "127.0.0.9", "::1"] {
        assert_eq!(
            exchange(
                &mut proxy.connect_with(name, client_config(&proxy.roots(), None)),
                GET
            )
            .unwrap(),
            OK,
            "{name}"
        );
    }
    assert_eq!(
        sandbox.records("r.jsonl", "request")[2]["url"],
        "https://[::1]/things"
    );
}

/// As the tap asks for a provider that it steers.
fn steered(proxy: &Listening, server: std::net::SocketAddr) -> (TcpStream, String) {
    let mut socket = proxy.dial();
    send(
        &mut socket,
        format!("CONNECT {server} HTTP/1.1\r\ntfwire-steered: yes\r\n\r\n"),
    );
    let head = read_head(&mut socket).unwrap();
    (socket, head)
}

#[test]
fn a_steered_connection_goes_where_it_was_meant_to_and_need_not_be_http() {
    let (pki, sandbox) = (Pki::new(), Sandbox::new());
    let config = std::sync::Arc::new(server_config(&pki, false));
    let echo = serve_tcp("127.0.0.1:0", move |socket| {
        let connection = rustls::ServerConnection::new(config.clone()).unwrap();
        let mut stream = rustls::StreamOwned::new(connection, socket);
        let line = read_through(&mut stream, "\n").unwrap();
        send(&mut stream, line);
    });
    let proxy = Api::with(&pki, false, |_, _| {}).behind_proxy(&sandbox, &[]);
    for line in ["PING\r\n", "CONNECT api.test:443 HTTP/1.1\r\n"] {
        let config = client_config(&proxy.roots(), None).into();
        let connection = rustls::ClientConnection::new(config, "api.test".try_into().unwrap());
        let mut stream = rustls::StreamOwned::new(connection.unwrap(), steered(&proxy, echo).0);
        send(&mut stream, line);
        assert_eq!(read_through(&mut stream, "\n").unwrap(), line);
    }
    let closed = ([127, 0, 0, 1], crate::support::free_port()).into();
    assert!(steered(&proxy, closed).1.starts_with("HTTP/1.1 502"));
    assert!(proxy.stop().stderr.contains("it is not HTTP"));
    assert!(sandbox.records("r.jsonl", "request").is_empty());
}
