//! Takes a sandboxed provider's requests, as a proxy or as the server itself. Unlike the proxy of
//! `run`, it has no code that connects anywhere.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio_rustls::LazyConfigAcceptor;

use crate::capture::tls::Authority;
use crate::model::exchange::{Headers, Request, Response, Url};
use crate::wire::body::{self, CAPTURE_LIMIT};

const TLS_HANDSHAKE: u8 = 0x16;
const LONGEST_HEAD: usize = 16 << 10;

/// Each request, with where its answer goes.
pub type ApiRequests = mpsc::UnboundedSender<(Request, oneshot::Sender<Response>)>;

pub async fn listen(listener: TcpListener, authority: Arc<Authority>, requests: ApiRequests) {
    while let Ok((stream, _)) = listener.accept().await {
        tokio::spawn(greet(stream, authority.clone(), requests.clone()));
    }
}

async fn greet(
    mut stream: TcpStream,
    authority: Arc<Authority>,
    requests: ApiRequests,
) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut host = stream.local_addr().ok()?.ip().to_string();
    let mut start = [0; 8];
    stream.peek(&mut start).await.ok()?;
    if start == *b"CONNECT " {
        host = open_tunnel(&mut stream).await?;
        stream.peek(&mut start).await.ok()?;
    }
    if start[0] != TLS_HANDSHAKE {
        return serve(stream, "http", requests).await;
    }
    let hello = LazyConfigAcceptor::new(Default::default(), stream)
        .await
        .ok()?;
    let named = hello.client_hello().server_name().map(str::to_owned);
    let config = authority.server_config(&named.unwrap_or(host), &[b"http/1.1"]);
    serve(
        hello.into_stream(config.ok()?).await.ok()?,
        "https",
        requests,
    )
    .await
}

/// Returns the host that the client asked for.
async fn open_tunnel(stream: &mut TcpStream) -> Option<String> {
    let mut head = Vec::new();
    // The client sends no more until it has our answer.
    while !head.ends_with(b"\r\n\r\n") {
        if stream.read_buf(&mut head).await.ok()? == 0 || head.len() > LONGEST_HEAD {
            return None;
        }
    }
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.ok()?;
    let target = String::from_utf8_lossy(&head).split(' ').nth(1)?.to_owned();
    Some(Url(target).host().to_owned())
}

async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    scheme: &'static str,
    requests: ApiRequests,
) -> Option<()> {
    let service = hyper::service::service_fn(move |request| {
        let requests = requests.clone();
        async move {
            let answered = answer(request, scheme, requests).await;
            answered.ok_or(io::Error::from(io::ErrorKind::ConnectionAborted))
        }
    });
    let server = hyper::server::conn::http1::Builder::new();
    server
        .serve_connection(TokioIo::new(stream), service)
        .await
        .ok()
}

async fn answer(
    request: http::Request<Incoming>,
    scheme: &str,
    requests: ApiRequests,
) -> Option<http::Response<Full<Bytes>>> {
    let (head, content) = request.into_parts();
    let content = Limited::new(content, CAPTURE_LIMIT)
        .collect()
        .await
        .ok()?
        .to_bytes();
    // So that no answer has to be compressed.
    let fields = head
        .headers
        .iter()
        .filter(|(name, _)| *name != http::header::ACCEPT_ENCODING);
    let headers: Headers = fields
        .map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())))
        .collect();
    let (host, target) = (headers.get("host")?, head.uri.path_and_query()?);
    let size = content.len() as u64;
    let request = Request {
        method: head.method.to_string(),
        url: Url(format!("{scheme}://{host}{target}")),
        version: "HTTP/1.1".into(),
        body: body::capture(&headers, content, size),
        headers,
        ..Request::default()
    };
    let (answering, answered) = oneshot::channel();
    requests.send((request, answering)).ok()?;
    let response = answered.await.ok()?;
    let mut reply = http::Response::builder().status(response.status);
    for (name, value) in response.headers.iter() {
        reply = reply.header(name, value);
    }
    reply.body(Full::new(response.body.content)).ok()
}
