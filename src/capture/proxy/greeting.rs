//! What a client's first bytes in a tunnel say about its protocol.

use rustls::server::{Accepted, Acceptor};

use super::client::Client;

pub const HTTP2: &[u8] = b"h2";
pub const HTTP1: &[u8] = b"http/1.1";
pub const TLS_HANDSHAKE: u8 = 0x16;

/// Parses the ClientHello and says how many bytes of `client.ahead` it took, leaving them there.
pub async fn read_hello(client: &mut Client) -> Option<(Accepted, usize)> {
    let mut acceptor = Acceptor::default();
    let mut length = 0;
    loop {
        if length == client.ahead.len() && !client.read_ahead().await {
            return None;
        }
        length += acceptor.read_tls(&mut &client.ahead[length..]).ok()?;
        if let Some(hello) = acceptor.accept().ok()? {
            return Some((hello, length));
        }
    }
}

pub fn speaks_http(hello: &Accepted) -> bool {
    let offered = hello.client_hello().alpn();
    offered.is_none_or(|mut protocols| protocols.any(|p| p == HTTP1 || p == HTTP2))
}

/// Whether these first bytes are HTTP/2 or HTTP/1; `None` if neither.
pub fn cleartext_http(bytes: &[u8]) -> Option<bool> {
    let line = bytes.split(|byte| *byte == b'\r').next()?;
    let http2 = line == b"PRI * HTTP/2.0";
    (http2 || line.ends_with(b" HTTP/1.1") || line.ends_with(b" HTTP/1.0")).then_some(http2)
}
