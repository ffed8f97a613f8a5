//! A replay reaches no server, however its provider connects.

use std::io::ErrorKind::WouldBlock;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;

use crate::acme::{Acme, development_overrides, provider_blocks};
use crate::lab::{APPLY, Workspace, lab};
use crate::paired::OTHER_LISTENER;
use crate::support::{Ran, TFWIRE};

const QUEUE: &str = "resource \"acme_queue\" \"orders\" {\n name = \"orders\"\n}\n";

/// A run against `host`, whose port then has a listener in the API's place.
fn recorded(host: &str) -> (Workspace, TcpListener) {
    let (api, workspace) = (Acme::start(), Workspace::empty());
    let endpoint = format!("endpoint = \"https://{host}:{}\"\n client_id ", api.port);
    workspace.write(
        "main.tf",
        provider_blocks(5).replace("client_id ", &endpoint) + QUEUE,
    );
    workspace.write("tfrc", development_overrides(5));
    Ran::of(&mut workspace.through(&["run", "--record", "r.jsonl"], &api.routing(), &APPLY))
        .expect(0);
    workspace.forget_state();
    let port = api.port;
    drop(api);
    let server = TcpListener::bind(("127.0.0.1", port)).unwrap();
    server.set_nonblocking(true).unwrap();
    (workspace, server)
}

#[test]
fn a_provider_that_ignores_the_proxy_is_answered_and_the_server_gets_no_connection() {
    for host in ["127.0.0.1", "api.acme.test"] {
        let (workspace, server) = recorded(host);
        let [mirror, direct] = ["mirror", "acme-direct"].map(|own| lab(own).display().to_string());
        workspace.write("tfrc", development_overrides(5).replace(&mirror, &direct));
        // Should the seal not answer for the name, the question still stays on loopback.
        workspace.write("resolv.conf", "nameserver 127.0.0.1\n");
        let enter = r#"mount --bind resolv.conf /etc/resolv.conf; exec "$0" "$@""#;
        for replay in [
            &["replay", "r.jsonl"][..],
            &["replay", "--no-tap", "r.jsonl"],
        ] {
            let mut command = workspace.command("unshare");
            command.args([
                "--map-root-user",
                "--mount",
                "/bin/sh",
                "-ec",
                enter,
                TFWIRE,
            ]);
            let ran = Ran::of(command.args(replay).arg("--").args(APPLY)).expect(0);
            assert!(
                ran.stdout.contains("1 added") && ran.stderr.contains("missed 0"),
                "{ran:?}"
            );
            workspace.forget_state();
        }
        assert_eq!(server.accept().unwrap_err().kind(), WouldBlock);
    }
}

/// Its arguments are a TCP port, a UDP port and a socket's path.
const CLIENT: &str = r#"
import socket, sys
from socket import AF_INET, AF_UNIX, SOCK_DGRAM
tcp, udp = (("127.0.0.1", int(port)) for port in sys.argv[1:3])
def attempt(name, act):
    try:
        act()
        print(name, "passed")
    except ConnectionRefusedError:
        print(name, "refused")
attempt("connect", lambda: socket.socket(AF_INET, SOCK_DGRAM).connect(udp))
attempt("sendto", lambda: socket.socket(AF_INET, SOCK_DGRAM).sendto(b"a", udp))
attempt("sendmsg", lambda: socket.socket(AF_INET, SOCK_DGRAM).sendmsg([b"a"], [], 0, udp))
attempt("unix", lambda: socket.socket(AF_UNIX).connect(sys.argv[3]))
client = socket.create_connection(tcp)
client.sendall(b"GET /new HTTP/1.1\r\nHost: api.test\r\n\r\n")
print(client.recv(12).decode())
own = socket.create_server(("127.0.0.1", 0))
own.settimeout(10)
client = socket.create_connection(own.getsockname())
attempt("own", own.accept)
"#;

#[test]
fn a_command_reaches_its_own_servers_and_no_other_by_any_kind_of_socket() {
    let workspace = Workspace::empty();
    workspace.write("r.jsonl", include_str!("../formats/recording-v1.jsonl"));
    let (tcp, udp) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        UdpSocket::bind("127.0.0.1:0").unwrap(),
    );
    let unix = UnixListener::bind(workspace.path("daemon")).unwrap();
    let [tcp_port, udp_port] =
        [tcp.local_addr(), udp.local_addr()].map(|own| own.unwrap().port().to_string());
    let python = lab("moto/bin/python3").display().to_string();
    let command = [&*python, "-c", CLIENT, &tcp_port, &udp_port, "daemon"];
    let ran = Ran::of(&mut workspace.through(&["replay", "r.jsonl"], &[], &command));
    assert_eq!(
        ran.stdout,
        "connect refused\nsendto refused\nsendmsg refused\nunix refused\nHTTP/1.1 422\nown passed\n",
        "{ran:?}"
    );
    (tcp.set_nonblocking(true)
        .and(udp.set_nonblocking(true))
        .and(unix.set_nonblocking(true)))
    .unwrap();
    let errors = [
        tcp.accept().err(),
        udp.recv(&mut [0]).err(),
        unix.accept().err(),
    ];
    assert_eq!(
        errors.map(|own| own.map(|error| error.kind())),
        [Some(WouldBlock); 3]
    );
}

#[test]
fn without_a_seal_an_endpoint_that_goes_round_the_proxy_is_refused() {
    let (workspace, server) = recorded("127.0.0.1");
    let replay = |no_proxy| {
        let mut command = workspace.command("unshare");
        command.arg("--map-root-user").arg(lab("moto/bin/python3"));
        command.args(["-c", OTHER_LISTENER, TFWIRE, "replay", "r.jsonl", "--"]);
        Ran::of(command.args(APPLY).env("NO_PROXY", no_proxy))
    };
    for (no_proxy, advice) in [("", "`localhost.`"), ("127.0.0.0/8", "NO_PROXY covers")] {
        let refused = replay(no_proxy).expect(2);
        assert!(
            refused.stdout.is_empty() && refused.stderr.contains(advice),
            "{refused:?}"
        );
    }
    // Only Terraform can work this one out.
    let computed = workspace
        .read("main.tf")
        .replace("127.0.0.1", "${cidrhost(\"127.0.0.0/8\", 1)}");
    workspace.write("main.tf", computed);
    let stopped = replay("").expect(1);
    assert!(
        stopped.stderr.contains("would have reached a real server"),
        "{stopped:?}"
    );
    assert_eq!(server.accept().unwrap_err().kind(), WouldBlock);
}
