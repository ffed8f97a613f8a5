//! One `CONNECT`: decrypts it where that cannot break it, and relays it untouched otherwise.
//!
//! The handshake with the API comes first, with the client's own server name and ALPN list. Until
//! we answer the ClientHello, the connection can still be handed over as if we had not been there.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio_rustls::server::StartHandshake;

use super::accept::refuse;
use super::client::Client;
use super::dial::{Dialled, Via, dial};
use super::failure::{ClientSymptom, ConnectionFault, tls_error};
use super::greeting::{
    HTTP1, HTTP2, TLS_HANDSHAKE, asks_for_proxy, cleartext_http, read_hello, speaks_http,
    turns_out_http,
};
use super::handshake::{Obstacle, Secured, handshake};
use super::hosts::{Host, TunnelReason};
use super::instances::{Decided, is_tapped};
use super::private::PrivateServer;
use super::relay::{relay, relay_handshake};
use super::serve::{Route, serve};
use super::upstream::{Destination, redial};
use super::{Network, Shared, Target, now};
use crate::capture::interception::{self, Decision, KnownProvider, process};
use crate::capture::tls::Authority;
use crate::model::event::Event;
use crate::model::exchange::{Failure, Request, Stage, Timestamp, Url};

/// Go drops spare connections half made, so only a longer wait counts as a stall.
const STALL: Duration = Duration::from_millis(500);
/// A TLS record holds no more.
const FIRST_LINE: usize = 16 << 10;

pub struct Tunnel {
    shared: Arc<Shared>,
    target: Target,
    instance: Option<String>,
    via: Via,
    private: Option<Arc<PrivateServer>>,
    decided: Option<Arc<Decided>>,
    untapped: Option<KnownProvider>,
    started: Timestamp,
}

/// `None` when a hook stands in for the network.
type Upstream = Option<Result<Dialled, ConnectionFault>>;

impl Tunnel {
    pub async fn open(
        client: Client,
        shared: Arc<Shared>,
        target: Target,
        instance: Option<String>,
        via: Via,
    ) {
        shared.instances.catch_up();
        let started = now();
        shared.instances.note_use(instance.as_deref());
        Self {
            private: (instance.as_ref()).and_then(|own| {
                shared
                    .instances
                    .server(own, &target, &shared.settings.network)
            }),
            decided: (instance.as_ref()).and_then(|own| shared.instances.decided(own)),
            untapped: instance
                .is_none()
                .then(|| shared.untapped_provider(client.ends()))
                .flatten(),
            shared,
            target,
            instance,
            via,
            started,
        }
        .run(client)
        .await;
    }

    async fn run(&self, mut client: Client) -> Option<()> {
        let host = match &self.private {
            Some(server) => server.first_host()?,
            None => self.shared.hosts.get(&self.shared, &self.target).ok()?,
        };
        let upstream = match self.shared.settings.is_offline() {
            true => None,
            false => Some(
                self.unless_gone(&mut client, Stage::Connect, self.dial())
                    .await?,
            ),
        };
        if self.via == Via::Steering && matches!(upstream, Some(Err(_))) {
            // The client then tries for itself, and may have another address to try.
            refuse(&mut client, "502 Bad Gateway").await;
            return None;
        }
        if upstream.is_some() && self.is_passed_through(&self.target.host) {
            host.tunnel_from_now_on(&self.shared, &self.target, TunnelReason::Asked);
        }
        let untouched =
            upstream.is_some() && (host.tunnelled.get().is_some() || self.is_left_alone(&client));
        if let Some(Err(fault)) = &upstream {
            // Otherwise the handshake goes ahead, so that the request that failed is recorded.
            if let ClientSymptom::Refusal(status) = &fault.symptom {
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
            self.intercept(client, upstream, host).await;
        } else if let Some(http2) = cleartext_http(&client.ahead)
            && !(self.via == Via::Steering && asks_for_proxy(&client.ahead))
        {
            let hangup = client.hangup.clone();
            serve(
                client,
                hangup,
                self.shared.clone(),
                self.route(self.destination(None, http2, None)),
                upstream,
            )
            .await;
        } else {
            self.relay_unknown(client, upstream).await;
        }
        None
    }

    fn is_passed_through(&self, host: &str) -> bool {
        let (host, port) = (host.to_owned(), self.target.port);
        let (target, mut patterns) = (
            Target { host, port },
            self.shared.settings.network.passthrough.iter(),
        );
        patterns.any(|pattern| pattern.matches(&target))
    }

    /// Whether this client might not accept our certificate, or must see the server's. Says so if so.
    fn is_left_alone(&self, client: &Client) -> bool {
        let target = &self.target;
        match self.decided.as_deref() {
            Some(Decided { source, process: Some(provider), .. })
                if self.via != Via::Steering && client.ends().is_some_and(|ends| process::is_from_helper(ends, *provider)) =>
            {
                self.shared.notice(format!(
                    "a connection to {target} was tunnelled, not recorded: a program that {source} started made it."
                ));
            }
            _ if self.private.is_some() => return false,
            Some(Decided { source, decision: Decision { objection: Some(why), .. }, .. }) => {
                self.shared.tunnelled(format!("the traffic of {source} is tunnelled, not recorded: {why}"));
            }
            Some(_) => return false,
            None if self.instance.as_deref().is_some_and(is_tapped) => self.shared.tunnelled(format!(
                "a connection to {target} was tunnelled, not recorded: the provider that made it was not seen to be configured."
            )),
            None if self.untapped.is_some_and(|known| known.is_never_decrypted) => self.shared.notice(format!(
                "a connection to {target} was tunnelled, not recorded: {}", interception::NEVER_DECRYPTED
            )),
            None => match &self.shared.settings.objection_to_untapped {
                Some(why) => self.shared.tunnelled(format!("HTTPS from any program that the plugin tap does not start is tunnelled, not recorded: {why}")),
                None => return false,
            },
        }
        true
    }

    /// Whether the server wants a certificate that the client has, and we do not.
    fn lacks_identity(&self, host: &Host) -> bool {
        (self.decided.as_ref()).is_some_and(|own| own.decision.terms.lacks_client_key)
            && !host.has_identity
            && host.tls.certificate_request().is_some()
    }

    async fn intercept(
        &self,
        mut client: Client,
        mut upstream: Upstream,
        mut host: Arc<Host>,
    ) -> Option<()> {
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

        // A steered client's name for the server shows only now.
        if let Some(Ok(dialled)) = upstream.take_if(|own| {
            own.is_ok() && self.via == Via::Steering && self.is_passed_through(&name)
        }) {
            host.tunnel_from_now_on(&self.shared, &self.target, TunnelReason::Asked);
            relay(client, dialled.stream).await;
            return None;
        }
        let mut authority = &self.shared.settings.authority;
        let mut upstream = match upstream {
            Some(Ok(dialled)) => {
                let handshake = self.handshake(dialled, &mut host, &name, offered);
                match self.unless_gone(&mut client, Stage::Tls, handshake).await? {
                    Ok(_) if self.lacks_identity(&host) => {
                        let obstacle = Obstacle {
                            reason: TunnelReason::ClientCertificate,
                            lasting: false,
                        };
                        return self.hand_over(client, &host, obstacle).await;
                    }
                    Ok(secured) => {
                        authority = self.authority_for(&host, &secured, &name)?;
                        protocol = secured.protocol;
                        Some(Ok(secured.dialled))
                    }
                    Err(obstacle) => return self.hand_over(client, &host, obstacle).await,
                }
            }
            other => other,
        };

        let is_unsure = !host.has_identity || self.private.is_some();
        let config = if is_unsure && host.tls.certificate_request().is_some() {
            authority.asking_config(&name, protocol.as_slice(), host.tls.named_authorities())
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
                self.client_refused(&host, authority, &error);
                return None;
            }
        };
        host.accepted.store(true, Relaxed);
        let shown = stream.get_ref().1.peer_certificates();
        let shown = shown.and_then(<[_]>::first);
        let own_host = (self.private.as_ref()).and_then(|server| server.as_client(&host, shown));
        if (own_host.as_ref()).is_some_and(|own| own.approach != host.approach) {
            // Our handshake was made as another client, so the first request gets a new connection.
            upstream = None;
        }
        if shown.is_some() && own_host.is_none() {
            // Without the client's identity the API would answer as to a stranger.
            host.tunnel_from_now_on(&self.shared, &self.target, TunnelReason::ClientCertificate);
            self.record(
                Stage::ClientTls,
                TunnelReason::ClientCertificate.explain(&self.target),
            );
            hangup.reset();
            return None;
        }
        let destination = self.destination(Some(name), protocol == Some(HTTP2), own_host);
        // Whoever asks for a proxy speaks HTTP, but any client may be steered.
        let is_doubtful =
            self.via == Via::Steering && protocol.is_none() && !self.shared.settings.is_offline();
        // Any larger read passes a buffer of one byte by.
        let mut stream = BufReader::with_capacity(if is_doubtful { FIRST_LINE } else { 1 }, stream);
        if is_doubtful {
            let mut server = match upstream {
                Some(dialled) => dialled.ok()?,
                None => redial(&self.shared, &destination).await.ok()?,
            };
            if !turns_out_http(&mut stream, &mut server.stream).await? {
                self.say_not_http();
                let _ = tokio::io::copy_bidirectional(&mut stream, &mut server.stream).await;
                return None;
            }
            upstream = Some(Ok(server));
        }
        let route = self.route(destination);
        serve(stream, hangup, self.shared.clone(), route, upstream).await;
        None
    }

    /// One that the client trusts just if it would trust this server.
    fn authority_for(&self, host: &Host, server: &Secured, name: &str) -> Option<&Authority> {
        let settings = &self.shared.settings;
        let has_own_roots = self.private.as_ref().is_some_and(|own| own.has_own_roots);
        let Network {
            trust,
            common_trust,
            ..
        } = &settings.network;
        let may_have_roots = has_own_roots || (settings.is_for_command && common_trust.is_some());
        if host.approach.is_lenient {
            self.shared.untrusted_authority()
        } else if may_have_roots
            && !common_trust
                .as_ref()
                .unwrap_or(trust)
                .accepts(&server.chain, name)
        {
            Some(&settings.private_authority)
        } else {
            Some(&settings.authority)
        }
    }

    /// Tries each approach that the instance allows, and leaves the last one in `host`.
    async fn handshake(
        &self,
        mut dialled: Dialled,
        host: &mut Arc<Host>,
        name: &str,
        offered: Vec<Vec<u8>>,
    ) -> Result<Secured, Obstacle> {
        loop {
            let obstacle = match handshake(dialled, host, name, offered.clone()).await {
                Err(obstacle) => obstacle,
                secured => return secured,
            };
            let next =
                (self.private.as_ref()).and_then(|own| own.next_host(host, &obstacle.reason));
            let Some(next) = next else {
                let has_own_roots = self.private.as_ref().is_some_and(|own| own.has_own_roots);
                return Err(match obstacle.reason {
                    TunnelReason::Unverified(cause) if has_own_roots => Obstacle {
                        reason: TunnelReason::OutsideOwnRoots(cause),
                        ..obstacle
                    },
                    _ => obstacle,
                });
            };
            let passing = Obstacle {
                lasting: false,
                ..obstacle
            };
            (dialled, *host) = (self.dial().await.or(Err(passing))?, next);
        }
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
            self.shared.tunnelled(format!(
                "a connection to {} was tunnelled, not recorded: {why}",
                self.target
            ));
        }
        relay(client, upstream).await;
        None
    }

    fn client_refused(&self, host: &Host, authority: &Authority, error: &io::Error) {
        // Some clients refuse by hanging up, which once is no different from a cancelled dial.
        let silent = tls_error(error).is_none();
        if silent && (host.accepted.load(Relaxed) || host.abandoned.fetch_add(1, Relaxed) == 0) {
            return;
        }
        let is_public = std::ptr::eq(authority, &self.shared.settings.authority);
        // The client may have roots that we do not know of, so it gets to see the server's certificate.
        if !host.approach.is_lenient && !self.shared.settings.is_offline() {
            let reason = match is_public {
                true => TunnelReason::ClientRefused,
                false => TunnelReason::PrivateCa,
            };
            host.tunnel_from_now_on(&self.shared, &self.target, reason);
        }
        if !is_public {
            let why = "no CA that it trusts signed the server's certificate";
            return self.record(
                Stage::Tls,
                format!("the client refused {}: {why}", self.target),
            );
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
                self.say_not_http();
                relay(client, dialled.stream).await;
            }
            Some(Err(fault)) => self.fail(&client, &fault),
            None => {}
        }
    }

    fn say_not_http(&self) {
        let target = &self.target;
        match &self.decided {
            Some(own) => self.shared.tunnelled(format!(
                "the traffic of {} to {target} is not recorded: it is not HTTP.",
                own.source
            )),
            None => self.shared.notice(format!(
                "a connection to {target} was tunnelled, not recorded: it is not HTTP."
            )),
        }
    }

    async fn dial(&self) -> Result<Dialled, ConnectionFault> {
        dial(&self.shared, &self.target, self.via).await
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

    fn destination(
        &self,
        tls_name: Option<String>,
        http2: bool,
        host: Option<Arc<Host>>,
    ) -> Destination {
        Destination {
            host,
            ..Destination::new(self.target.clone(), self.via, tls_name, http2)
        }
    }

    fn route(&self, destination: Destination) -> Route {
        Route::Tunnel {
            instance: self.instance.clone(),
            destination: destination.into(),
        }
    }

    fn fail(&self, client: &Client, fault: &ConnectionFault) {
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
