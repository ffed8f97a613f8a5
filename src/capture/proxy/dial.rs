//! Opens a byte stream to an API: directly, as `--connect-to` says, or through a parent proxy.
//! Nothing here times out, so that the client's own time-outs decide, as they would without us.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{Duration, Instant};

use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_socks::tcp::Socks5Stream;

use super::failure::{ClientSymptom, ConnectionFault};
use super::parent::{Parent, Protocol};
use super::target::lookup;
use super::{Shared, Target};
use crate::capture::tls::UpstreamTls;
use crate::model::event::Notice;
use crate::model::exchange::{Stage, Timing};

/// How long one of a host's addresses has before the next is tried as well, as in Go.
const HEAD_START: Duration = Duration::from_millis(300);
const REPLY_LIMIT: usize = 64 << 10;

/// How a client's connection came to us.
#[derive(Clone, Copy, PartialEq)]
pub enum Via {
    /// As a request with a whole `http` URL.
    Request,
    Tunnel,
    /// It has looked the server up itself, and wanted no proxy. So ours goes straight there.
    Steering,
}

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub struct Dialled<S = Box<dyn Duplex>> {
    pub stream: S,
    pub timing: Timing,
}

impl Dialled {
    /// Adds TLS, offering these ALPN protocols.
    pub async fn secure(
        self,
        tls: &UpstreamTls,
        name: &str,
        alpn: Vec<Vec<u8>>,
    ) -> io::Result<Dialled<TlsStream<Box<dyn Duplex>>>> {
        let started = Instant::now();
        let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
        let connector = TlsConnector::from(tls.config.clone());
        let stream = connector.with_alpn(alpn).connect(name, self.stream).await?;
        let timing = Timing {
            tls_us: Some(micros_since(started)),
            ..self.timing
        };
        Ok(Dialled { stream, timing })
    }
}

impl<S: Duplex + 'static> Dialled<S> {
    pub fn boxed(self) -> Dialled {
        Dialled {
            stream: Box::new(self.stream),
            timing: self.timing,
        }
    }
}

/// The parent that is sent plain HTTP requests for `target` whole, instead of a `CONNECT`.
pub fn forwarding_parent<'a>(shared: &'a Shared, target: &Target) -> Option<&'a Parent> {
    parent_for(shared, target, Via::Request).filter(|parent| parent.protocol != Protocol::Socks5)
}

pub async fn dial(shared: &Shared, target: &Target, via: Via) -> Result<Dialled, ConnectionFault> {
    let started = Instant::now();
    let stream = match parent_for(shared, target, via) {
        Some(parent) => through(shared, parent, target, via == Via::Tunnel)
            .await
            .map_err(|fault| ConnectionFault {
                message: format!("through the proxy {}: {}", parent.target, fault.message),
                ..fault
            })?,
        None => {
            let route = lookup(&shared.settings.network.connect_to, target)
                .filter(|_| via != Via::Steering);
            Box::new(connect(shared, route.unwrap_or(target)).await?)
        }
    };
    let timing = Timing {
        connect_us: Some(micros_since(started)),
        ..Timing::default()
    };
    Ok(Dialled { stream, timing })
}

fn parent_for<'a>(shared: &'a Shared, target: &Target, via: Via) -> Option<&'a Parent> {
    let network = &shared.settings.network;
    let parent = network.parents.choose(target, via == Via::Tunnel)?;
    let is_direct = via == Via::Steering || lookup(&network.connect_to, target).is_some();
    (!is_direct).then_some(parent)
}

async fn connect(shared: &Shared, target: &Target) -> Result<TcpStream, ConnectionFault> {
    let failed = |cause: &dyn std::fmt::Display| {
        ConnectionFault::new(
            Stage::Connect,
            format!("cannot connect to {target}: {cause}"),
        )
    };
    let stream = first_to_connect(resolve(shared, target).await?)
        .await
        .map_err(|e| failed(&e))?;
    let ends = stream.local_addr().ok().zip(stream.peer_addr().ok());
    let is_us = |(local, peer): (SocketAddr, SocketAddr)| {
        let on_every_address = shared.address.ip().is_unspecified() && local.ip() == peer.ip();
        peer == shared.address || on_every_address && peer.port() == shared.address.port()
    };
    if ends.is_some_and(is_us) {
        return Err(failed(&"that is tfwire itself"));
    }
    let _ = stream.set_nodelay(true);
    // As Go does, so that a firewall does not forget a call that waits long for its answer.
    let keepalive = socket2::TcpKeepalive::new().with_time(Duration::from_secs(30));
    let keepalive = keepalive.with_interval(Duration::from_secs(15));
    let _ = socket2::SockRef::from(&stream).set_tcp_keepalive(&keepalive);
    Ok(stream)
}

async fn resolve(shared: &Shared, target: &Target) -> Result<Vec<SocketAddr>, ConnectionFault> {
    let port = target.port;
    if target.is_localhost() {
        return Ok(vec![
            (Ipv4Addr::LOCALHOST, port).into(),
            (Ipv6Addr::LOCALHOST, port).into(),
        ]);
    }
    match tokio::net::lookup_host((target.host.as_str(), port)).await {
        Ok(addresses) => Ok(addresses.collect()),
        Err(error) => {
            let message = format!("dial tcp: lookup {}: {}", target.host, in_gos_words(&error));
            // Behind a proxy, an SDK cannot tell that trying again is of no use, and may go on for minutes.
            shared.sink.alert(Notice::now(message.clone()));
            Err(ConnectionFault {
                symptom: ClientSymptom::Refusal(format!("502 {message}")),
                ..ConnectionFault::new(Stage::Dns, message)
            })
        }
    }
}

/// Providers look for these words, some to learn that an object is gone. The resolver's own differ
/// from system to system, and std gives no code.
fn in_gos_words(error: &io::Error) -> &'static str {
    let text = error.to_string().to_lowercase();
    match text.contains("temporary") || text.contains("try again") {
        true => "server misbehaving",
        false => "no such host",
    }
}

async fn first_to_connect(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    let mut waiting = addresses.into_iter();
    let mut attempts = JoinSet::new();
    let mut first_error = None;
    loop {
        if let Some(address) = waiting.next() {
            attempts.spawn(TcpStream::connect(address));
        }
        tokio::select! {
            ended = attempts.join_next() => match ended {
                Some(Ok(Ok(stream))) => return Ok(stream),
                Some(Ok(Err(error))) => first_error = first_error.or(Some(error)),
                _ => return Err(first_error.unwrap_or(io::ErrorKind::AddrNotAvailable.into())),
            },
            () = tokio::time::sleep(HEAD_START), if waiting.len() > 0 => {}
        }
    }
}

async fn through(
    shared: &Shared,
    parent: &Parent,
    target: &Target,
    tunnelled: bool,
) -> Result<Box<dyn Duplex>, ConnectionFault> {
    let failed =
        |cause: &dyn std::fmt::Display| ConnectionFault::new(Stage::Connect, cause.to_string());
    let mut stream: Box<dyn Duplex> = Box::new(connect(shared, &parent.target).await?);
    match parent.protocol {
        Protocol::Http => {}
        Protocol::Https => {
            let host = shared.hosts.get(shared, &parent.target)?;
            let timing = Timing::default();
            let secured = Dialled { stream, timing }.secure(&host.tls, &parent.target.host, vec![]);
            stream = secured.await.map_err(|e| failed(&e))?.boxed().stream;
        }
        Protocol::Socks5 => {
            let to = (target.host.as_str(), target.port);
            let connected = match &parent.credentials {
                Some((user, password)) => {
                    Socks5Stream::connect_with_password_and_socket(stream, to, user, password).await
                }
                None => Socks5Stream::connect_with_socket(stream, to).await,
            };
            return Ok(connected.map_err(|e| failed(&e))?.into_inner());
        }
    }
    if tunnelled {
        let status = request_tunnel(&mut stream, parent, target)
            .await
            .map_err(|e| failed(&e))?;
        if !status.starts_with('2') {
            return Err(ConnectionFault {
                symptom: ClientSymptom::Refusal(status.clone()),
                ..failed(&format_args!("it refused to connect to {target}: {status}"))
            });
        }
    }
    Ok(stream)
}

/// Sends `CONNECT`, and returns the reply's status and reason phrase.
async fn request_tunnel(
    stream: &mut impl Duplex,
    parent: &Parent,
    target: &Target,
) -> io::Result<String> {
    let authorization = parent
        .authorization()
        .map(|a| format!("Proxy-Authorization: {a}\r\n"));
    let authorization = authorization.unwrap_or_default();
    let head = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{authorization}\r\n");
    stream.write_all(head.as_bytes()).await?;
    stream.flush().await?;
    // A byte at a time, because what follows the head belongs to the tunnel.
    let mut reply = Vec::new();
    while !reply.ends_with(b"\n\r\n") && !reply.ends_with(b"\n\n") && reply.len() < REPLY_LIMIT {
        reply.push(stream.read_u8().await?);
    }
    let mut headers = [httparse::EMPTY_HEADER; 128];
    let mut response = httparse::Response::new(&mut headers);
    response.parse(&reply).map_err(io::Error::other)?;
    Ok(format!(
        "{} {}",
        response.code.unwrap_or(502),
        response.reason.unwrap_or_default()
    ))
}

fn micros_since(started: Instant) -> u64 {
    u64::try_from(started.elapsed().as_micros()).unwrap_or(u64::MAX)
}
