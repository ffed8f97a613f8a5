//! A client and an API that speak raw bytes, so that tests see exactly what crosses the proxy.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::server::WebPkiClientVerifier;
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection, StreamOwned,
};

use crate::pki::{Issued, Pki};
use crate::support::{Listening, Sandbox};

pub const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
pub const GET: &str = "GET /things HTTP/1.1\r\nHost: api.test\r\n\r\n";

pub type Served = StreamOwned<ServerConnection, TcpStream>;
pub type Client = StreamOwned<ClientConnection, TcpStream>;

/// Serves each connection on a thread of its own, for the rest of the test run.
pub fn serve_tcp(address: &str, handle: impl Fn(TcpStream) + Send + Sync + 'static) -> SocketAddr {
    let (listener, handle) = (TcpListener::bind(address).unwrap(), Arc::new(handle));
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for stream in listener.incoming().take(100).flatten() {
            let handle = handle.clone();
            std::thread::spawn(move || handle(stream));
        }
    });
    address
}

/// A TLS server for `api.test`.
pub struct Api {
    pub address: SocketAddr,
    pub ca: String,
    /// How many request heads it has read.
    pub requests: Arc<AtomicUsize>,
}

impl Api {
    /// `answer` is given each request's head, and the connection with the body still unread.
    pub fn start(answer: impl Fn(&str, &mut Served) + Send + Sync + 'static) -> Self {
        Self::with(&Pki::new(), false, answer)
    }

    pub fn answering(response: &'static str) -> Self {
        Self::start(move |head, stream| {
            read_body(head, stream);
            send(stream, response);
        })
    }

    pub fn with(
        pki: &Pki,
        needs_certificate: bool,
        answer: impl Fn(&str, &mut Served) + Send + Sync + 'static,
    ) -> Self {
        let (config, requests) = (
            Arc::new(server_config(pki, needs_certificate)),
            Arc::new(AtomicUsize::new(0)),
        );
        let counter = requests.clone();
        let address = serve_tcp("127.0.0.1:0", move |socket| {
            let mut stream =
                StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            while let Some(head) = read_head(&mut stream) {
                counter.fetch_add(1, Ordering::SeqCst);
                answer(&head, &mut stream);
            }
        });
        Self {
            address,
            ca: pki.pem(),
            requests,
        }
    }

    /// A proxy that sends everything here, and trusts this server.
    pub fn behind_proxy(&self, sandbox: &Sandbox, args: &[&str]) -> Listening {
        sandbox.write("api-ca.pem", &self.ca);
        sandbox.listen(
            &[
                &["--connect-to", &self.route(), "--upstream-ca", "api-ca.pem"],
                args,
            ]
            .concat(),
        )
    }

    pub fn route(&self) -> String {
        format!("*={}", self.address)
    }
}

fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}

fn roots(pem: &str) -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
    roots
}

fn chain_and_key(issued: &Issued) -> (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>) {
    let certificate = CertificateDer::from_pem_slice(issued.certificate.as_bytes()).unwrap();
    (
        vec![certificate],
        PrivateKeyDer::from_pem_slice(issued.key.as_bytes()).unwrap(),
    )
}

pub fn server_config(pki: &Pki, needs_certificate: bool) -> ServerConfig {
    let builder = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .unwrap();
    let verifier = match needs_certificate {
        true => WebPkiClientVerifier::builder_with_provider(roots(&pki.pem()).into(), provider())
            .build()
            .unwrap(),
        false => WebPkiClientVerifier::no_client_auth(),
    };
    let (chain, key) = chain_and_key(&pki.issue(&["api.test", "127.0.0.1"]));
    builder
        .with_client_cert_verifier(verifier)
        .with_single_cert(chain, key)
        .unwrap()
}

pub fn client_config(trusted: &str, identity: Option<&Issued>) -> ClientConfig {
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .unwrap();
    let builder = builder.with_root_certificates(roots(trusted));
    match identity.map(chain_and_key) {
        Some((chain, key)) => builder.with_client_auth_cert(chain, key).unwrap(),
        None => builder.with_no_client_auth(),
    }
}

impl Listening {
    /// The roots that it tells clients to trust.
    pub fn roots(&self) -> String {
        std::fs::read_to_string(&self.variables["SSL_CERT_FILE"]).unwrap()
    }

    pub fn dial(&self) -> TcpStream {
        let socket = TcpStream::connect(self.address).unwrap();
        socket
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        socket
    }

    /// The socket, and the head of the answer to its `CONNECT`.
    pub fn ask_for_tunnel(&self, target: &str, credentials: Option<&str>) -> (TcpStream, String) {
        use base64::prelude::{BASE64_STANDARD, Engine};
        let header = credentials.map(|pair| {
            format!(
                "Proxy-Authorization: Basic {}\r\n",
                BASE64_STANDARD.encode(pair)
            )
        });
        let mut socket = self.dial();
        send(
            &mut socket,
            format!(
                "CONNECT {target} HTTP/1.1\r\n{}\r\n",
                header.unwrap_or_default()
            ),
        );
        let head = read_head(&mut socket).unwrap_or_default();
        (socket, head)
    }

    pub fn tunnel(&self, target: &str) -> TcpStream {
        let credentials = self.variables["HTTPS_PROXY"]["http://".len()..].rsplit_once('@');
        let (socket, head) = self.ask_for_tunnel(target, credentials.map(|(pair, _)| pair));
        assert!(head.starts_with("HTTP/1.1 200"), "{head}");
        socket
    }

    pub fn connect_with(&self, name: &str, config: ClientConfig) -> Client {
        let connection = ClientConnection::new(
            config.into(),
            ServerName::try_from(name.to_owned()).unwrap(),
        );
        let host = if name.contains(':') {
            format!("[{name}]")
        } else {
            name.to_owned()
        };
        StreamOwned::new(connection.unwrap(), self.tunnel(&format!("{host}:443")))
    }

    pub fn connect(&self) -> Client {
        self.connect_with("api.test", client_config(&self.roots(), None))
    }
}

pub fn send(stream: &mut impl Write, bytes: impl AsRef<[u8]>) {
    let _ = stream
        .write_all(bytes.as_ref())
        .and_then(|()| stream.flush());
}

/// Reads no further than `end`; `None` if the connection ends first.
pub fn read_through(stream: &mut impl Read, end: &str) -> Option<String> {
    let (mut bytes, mut byte) = (Vec::new(), [0]);
    while !bytes.ends_with(end.as_bytes()) {
        stream.read_exact(&mut byte).ok()?;
        bytes.push(byte[0]);
    }
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn read_head(stream: &mut impl Read) -> Option<String> {
    read_through(stream, "\r\n\r\n")
}

pub fn read_body(head: &str, stream: &mut impl Read) -> Vec<u8> {
    let length = head
        .to_lowercase()
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = Vec::new();
    let _ = stream.take(length.unwrap_or(0)).read_to_end(&mut body);
    body
}

/// The whole response as text; `None` if none came.
pub fn exchange(stream: &mut (impl Read + Write), request: impl AsRef<[u8]>) -> Option<String> {
    send(stream, request);
    let head = read_head(stream)?;
    let body = read_body(&head, stream);
    Some(head + &String::from_utf8_lossy(&body))
}

pub fn post(path: &str, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let head = format!(
        "POST {path} HTTP/1.1\r\nHost: api.test\r\n{headers}Content-Length: {}\r\n\r\n",
        body.as_ref().len()
    );
    [head.as_bytes(), body.as_ref()].concat()
}
