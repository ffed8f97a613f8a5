//! One `CONNECT`: decrypts it where that cannot break it, and relays it untouched otherwise.
//!
//! The handshake with the API comes first, with the client's own server name and ALPN list. Until
//! we answer the ClientHello, the connection can still be handed over as if we had not been there.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustls::CertificateError;
use rustls::server::{Accepted, Acceptor};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt};
use tokio_rustls::server::StartHandshake;

use super::accept::refuse;
use super::client::Client;
use super::dial::{Dialled, dial};
use super::failure::{Fault, Symptom, tls_error};
use super::hosts::{Host, Reason};
use super::relay::{relay, relay_handshake};
use super::serve::{Route, serve};
use super::upstream::Destination;
use super::{Shared, Target, now};
use crate::event::Event;
use crate::exchange::{Failure, Request, Stage, Timestamp, Url};
use crate::tls::CertificateRequest;

const HTTP2: &[u8] = b"h2";
const HTTP1: &[u8] = b"http/1.1";
const TLS_HANDSHAKE: u8 = 0x16;
/// Go drops spare connections half made, so only a longer wait counts as a stall.
const STALL: Duration = Duration::from_millis(500);

pub struct Tunnel {
    shared: Arc<Shared>,
    target: Target,
    instance: Option<String>,
    started: Timestamp,
}

/// `None` when a responder stands in for the network.
type Upstream = Option<Result<Dialled, Fault>>;

impl Tunnel {
    pub async fn open(
        client: Client,
        shared: Arc<Shared>,
        target: Target,
        instance: Option<String>,
    ) {
        let started = now();
        shared.activity.note(instance.as_deref());
        Self {
            shared,
            target,
            instance,
            started,
        }
        .run(client)
        .await;
    }

    async fn run(&self, mut client: Client) -> Option<()> {
        let host = self.shared.hosts.get(&self.shared, &self.target).ok()?;
        let upstream = match self.shared.settings.responder {
            Some(_) => None,
            None => Some(
                self.unless_gone(&mut client, Stage::Connect, self.dial())
                    .await?,
            ),
        };
        let passthrough = &self.shared.settings.network.passthrough;
        if upstream.is_some() && passthrough.iter().any(|p| p.matches(&self.target)) {
            host.tunnel_from_now_on(&self.shared, &self.target, Reason::Asked);
        }
        let untouched = upstream.is_some() && host.tunnelled.get().is_some();
        if let Some(Err(fault)) = &upstream {
            // Otherwise the handshake goes ahead, so that the request that failed is recorded.
            if let Symptom::Refusal(status) = &fault.symptom {
                self.record(fault.stage, fault.message.clone());
                refuse(&mut client, status).await;
                return None;
            } else if untouched {
                self.fail(&client, fault);
                return None;
            }
        }
        client
            .write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")
            .await
            .ok()?;

        let mut upstream = upstream;
        if let Some(Ok(dialled)) = upstream.take_if(|_| untouched) {
            relay(client, dialled.stream).await;
        } else if !client_speaks_first(&mut client, &mut upstream).await? {
            self.relay_unknown(client, upstream).await;
        } else if client.ahead.first() == Some(&TLS_HANDSHAKE) {
            self.intercept(client, upstream, &host).await;
        } else if let Some(http2) = cleartext_http(&client.ahead) {
            let hangup = client.hangup.clone();
            serve(
                client,
                hangup,
                self.shared.clone(),
                self.route(None, http2),
                upstream,
            )
            .await;
        } else {
            self.relay_unknown(client, upstream).await;
        }
        None
    }

    async fn intercept(&self, mut client: Client, upstream: Upstream, host: &Host) -> Option<()> {
        let Some((hello, length)) = read_hello(&mut client)
            .await
            .filter(|(h, _)| speaks_http(h))
        else {
            self.relay_unknown(client, upstream).await;
            return None;
        };
        let offered: Vec<_> = hello
            .client_hello()
            .alpn()
            .into_iter()
            .flatten()
            .map(Vec::from)
            .collect();
        let name = hello
            .client_hello()
            .server_name()
            .unwrap_or(&self.target.host)
            .to_owned();
        let mut protocol = [HTTP2, HTTP1]
            .into_iter()
            .find(|p| offered.iter().any(|o| o == p));

        let upstream = match upstream {
            Some(Ok(dialled)) => {
                let handshake = handshake(dialled, host, &name, offered);
                match self.unless_gone(&mut client, Stage::Tls, handshake).await? {
                    Ok((secured, agreed)) => {
                        protocol = agreed;
                        Some(Ok(secured))
                    }
                    Err(obstacle) => return self.hand_over(client, host, obstacle).await,
                }
            }
            other => other,
        };

        let authority = &self.shared.settings.authority;
        let config = if !host.has_identity && host.tls.certificate_request().is_some() {
            authority.asking_config(&name, protocol.as_slice())
        } else {
            authority.server_config(&name, protocol.as_slice())
        };
        let hangup = client.hangup.clone();
        let _ = client.ahead.split_to(length);
        let stream = match StartHandshake::from_parts(hello, client)
            .into_stream(config.ok()?)
            .await
        {
            Ok(stream) => stream,
            Err(error) => {
                self.client_refused(host, &error);
                return None;
            }
        };
        host.accepted.store(true, Relaxed);
        if stream.get_ref().1.peer_certificates().is_some() {
            // Without the client's identity the API would answer as to a stranger.
            host.tunnel_from_now_on(&self.shared, &self.target, Reason::ClientCertificate);
            self.record(
                Stage::ClientTls,
                Reason::ClientCertificate.explain(&self.target),
            );
            hangup.reset();
            return None;
        }
        let route = self.route(Some(name), protocol == Some(HTTP2));
        serve(stream, hangup, self.shared.clone(), route, upstream).await;
        None
    }

    /// Lets the client make the handshake that we could not, on a new connection.
    async fn hand_over(&self, mut client: Client, host: &Host, obstacle: Obstacle) -> Option<()> {
        let mut upstream = match self
            .unless_gone(&mut client, Stage::Connect, self.dial())
            .await?
        {
            Ok(dialled) => dialled.stream,
            Err(fault) => {
                self.fail(&client, &fault);
                return None;
            }
        };
        if !relay_handshake(&mut client, &mut upstream).await {
            let why = obstacle.reason.explain(&self.target);
            self.record(
                Stage::Tls,
                format!(
                    "the client's own TLS handshake with {} failed too: {why}",
                    self.target
                ),
            );
            return None;
        }
        if obstacle.lasting {
            host.tunnel_from_now_on(&self.shared, &self.target, obstacle.reason);
        } else {
            let why = obstacle.reason.explain(&self.target);
            self.shared.notice(format!(
                "a connection to {} was tunnelled, not recorded: {why}",
                self.target
            ));
        }
        relay(client, upstream).await;
        None
    }

    fn client_refused(&self, host: &Host, error: &io::Error) {
        // Some clients refuse by hanging up, which once is no different from a cancelled dial.
        let silent = tls_error(error).is_none();
        if silent && (host.accepted.load(Relaxed) || host.abandoned.fetch_add(1, Relaxed) == 0) {
            return;
        }
        if self.shared.settings.responder.is_none() {
            host.tunnel_from_now_on(&self.shared, &self.target, Reason::ClientRefused);
        }
        let advice = "Make it trust the CA: see `tfwire ca trust`";
        self.record(
            Stage::ClientTls,
            format!("the client refused tfwire's certificate ({error}). {advice}"),
        );
    }

    async fn relay_unknown(&self, client: Client, upstream: Upstream) {
        match upstream {
            Some(Ok(dialled)) => {
                let target = &self.target;
                self.shared.notice(format!(
                    "a connection to {target} was tunnelled, not recorded: it is not HTTP."
                ));
                relay(client, dialled.stream).await;
            }
            Some(Err(fault)) => self.fail(&client, &fault),
            None => {}
        }
    }

    async fn dial(&self) -> Result<Dialled, Fault> {
        dial(&self.shared, &self.target, true).await
    }

    /// Waits for `work` as long as the client does.
    async fn unless_gone<T>(
        &self,
        client: &mut Client,
        stage: Stage,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        tokio::select! {
            biased;
            done = work => return Some(done),
            () = client.gone() => {}
        }
        let waited = now().since(self.started);
        if waited >= STALL {
            let step = if stage == Stage::Tls {
                "finish the TLS handshake"
            } else {
                "accept the connection"
            };
            self.record(
                stage,
                format!(
                    "{} did not {step}; the client gave up after {waited:.1?}",
                    self.target
                ),
            );
        }
        None
    }

    fn route(&self, tls_name: Option<String>, http2: bool) -> Route {
        Route::Tunnel {
            instance: self.instance.clone(),
            destination: Arc::new(Destination::new(self.target.clone(), true, tls_name, http2)),
        }
    }

    fn fail(&self, client: &Client, fault: &Fault) {
        self.record(fault.stage, fault.message.clone());
        client.hangup.reset();
    }

    /// Records a failure with no request to show for it, as the `CONNECT` itself.
    fn record(&self, stage: Stage, message: String) {
        let id = self.shared.next_id();
        self.shared.sink.emit(Event::Request(Request {
            id,
            time: self.started,
            method: "CONNECT".into(),
            url: Url(self.target.origin(true)),
            version: "HTTP/1.1".into(),
            instance: self.instance.clone(),
            ..Request::default()
        }));
        self.shared.sink.emit(Event::Failure(Failure {
            id,
            time: now(),
            stage,
            message,
        }));
    }
}

/// Why we cannot stand in for the client.
struct Obstacle {
    reason: Reason,
    /// Whether the next connection would meet it too.
    lasting: bool,
}

impl From<io::Error> for Obstacle {
    fn from(error: io::Error) -> Self {
        use rustls::Error::InvalidCertificate;

        let reason = match tls_error(&error) {
            Some(InvalidCertificate(
                CertificateError::UnknownIssuer | CertificateError::Other(_),
            )) => Reason::Unverified("no trusted CA signed it".into()),
            Some(InvalidCertificate(cause)) => Reason::Unverified(cause.to_string()),
            _ => Reason::Incompatible(error.to_string()),
        };
        Self {
            reason,
            lasting: tls_error(&error).is_some(),
        }
    }
}

/// Our handshake with the API, and the HTTP version that it chose.
async fn handshake(
    dialled: Dialled,
    host: &Host,
    name: &str,
    offered: Vec<Vec<u8>>,
) -> Result<(Dialled, Option<&'static [u8]>), Obstacle> {
    let lasting = |reason| Obstacle {
        reason,
        lasting: true,
    };
    let secured = dialled.secure(&host.tls, name, offered).await;
    let request = host
        .tls
        .certificate_request()
        .filter(|_| !host.has_identity);
    let mut secured = match (secured, request) {
        (Err(error), None) => return Err(error.into()),
        (Err(error), _)
            if matches!(
                tls_error(&error),
                Some(rustls::Error::InvalidCertificate(_))
            ) =>
        {
            return Err(error.into());
        }
        (Err(_), Some(_)) | (_, Some(CertificateRequest::FromNamedAuthorities)) => {
            return Err(lasting(Reason::ClientCertificate));
        }
        (Ok(secured), _) => secured,
    };
    if request.is_some() && !host.certificate_optional.load(Relaxed) {
        // In TLS 1.3 the server refuses a missing certificate only after our side is done.
        let handshake_time = Duration::from_micros(secured.timing.tls_us.unwrap_or(0));
        let patience = handshake_time * 2 + Duration::from_millis(150);
        if let Ok(Err(_) | Ok([])) = tokio::time::timeout(patience, secured.stream.fill_buf()).await
        {
            return Err(lasting(Reason::ClientCertificate));
        }
        host.certificate_optional.store(true, Relaxed);
    }
    let agreed = match secured.stream.get_ref().1.alpn_protocol() {
        None => None,
        Some(HTTP1) => Some(HTTP1),
        Some(HTTP2) => Some(HTTP2),
        Some(_) => {
            return Err(lasting(Reason::Incompatible(
                "it speaks no HTTP/1.1 or HTTP/2".into(),
            )));
        }
    };
    Ok((secured.boxed(), agreed))
}

/// Waits for either side's first bytes. A server's, as in SSH, are passed on at once.
async fn client_speaks_first(client: &mut Client, upstream: &mut Upstream) -> Option<bool> {
    if !client.ahead.is_empty() {
        return Some(true);
    }
    let mut greeting = [0; 512];
    if let Some(Ok(dialled)) = upstream {
        tokio::select! {
            more = client.read_ahead() => return more.then_some(true),
            // A server that hangs up at once shows as a failed handshake.
            Ok(count @ 1..) = dialled.stream.read(&mut greeting) => {
                return client.write_all(&greeting[..count]).await.ok().map(|()| false);
            }
        }
    }
    client.read_ahead().await.then_some(true)
}

/// Parses the ClientHello and says how many bytes of `client.ahead` it took, leaving them there.
async fn read_hello(client: &mut Client) -> Option<(Accepted, usize)> {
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

fn speaks_http(hello: &Accepted) -> bool {
    let offered = hello.client_hello().alpn();
    offered.is_none_or(|mut protocols| protocols.any(|p| p == HTTP1 || p == HTTP2))
}

/// Whether these first bytes are HTTP/2 or HTTP/1; `None` if neither.
fn cleartext_http(bytes: &[u8]) -> Option<bool> {
    let line = bytes.split(|byte| *byte == b'\r').next()?;
    let http2 = line == b"PRI * HTTP/2.0";
    (http2 || line.ends_with(b" HTTP/1.1") || line.ends_with(b" HTTP/1.0")).then_some(http2)
}
