//! What a client's first bytes in a tunnel say about its protocol.

use rustls::server::{Accepted, Acceptor};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use super::client::Client;
use super::dial::Duplex;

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

/// Whether they are meant for another proxy, as `CONNECT host:443` and `GET http://host/` are.
pub fn asks_for_proxy(bytes: &[u8]) -> bool {
    let target = bytes.split(|byte| *byte == b' ').nth(1);
    !matches!(target, Some([b'/' | b'*', ..]))
}

/// Whether a client that named no protocol in its handshake speaks HTTP. Its bytes stay in `client`,
/// and a server's are passed on. `None` if either hangs up first.
pub async fn turns_out_http(
    client: &mut BufReader<impl Duplex>,
    server: &mut impl Duplex,
) -> Option<bool> {
    let mut greeting = [0; 512];
    tokio::select! {
        first = client.fill_buf() => {
            let first = first.ok().filter(|bytes| !bytes.is_empty())?;
            Some(cleartext_http(first) == Some(false) && !asks_for_proxy(first))
        }
        count = server.read(&mut greeting) => {
            let count = count.ok().filter(|count| *count > 0)?;
            client.write_all(&greeting[..count]).await.ok()?;
            client.flush().await.ok().map(|()| false)
        }
    }
}
